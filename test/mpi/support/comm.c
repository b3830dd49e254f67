#include "comm.h"

#include <stdlib.h>

#include "weft/base/hash.h"

enum { MAX_REPEATS = 2 };

static MPI_Comm split(MPI_Comm parent, bool in_two, uint64_t seed)
{
    const int size = size_of(parent);
    int *order = allocate(size, sizeof(int));
    shuffle(&seed, order, size);
    const int place = order[rank_in(parent)];
    free(order);

    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(parent, in_two && place < (size - 1) / 2, place, &comm);
    return comm;
}

static MPI_Comm create_cartesian(MPI_Comm parent, comm_kind_t kind)
{
    const int size = size_of(parent);
    const int pair = size % 2 == 0 ? 2 : 1;
    MPI_Comm comm = MPI_COMM_NULL;
    if (kind == COMM_TORUS) {
        MPI_Cart_create(parent, 3, (int[]){1, pair, size / pair}, (int[]){1, 1, 1}, 0, &comm);
    } else {
        MPI_Cart_create(parent, 1, &size, (int[]){kind == COMM_RING}, 0, &comm);
    }
    return comm;
}

/* Appends the far ends of the edges that leave `rank`, or of those that enter it. Undirected
 * graphs ignore `entering`. Rank 0 always has a repeated self-loop and a repeated edge to rank 1,
 * and of three or more ranks the last has no edges. */
static int list_edges(int size, int rank, bool directed, bool entering, uint64_t seed, int *ends)
{
    const int connected = size > 2 ? size - 1 : size;
    int count = 0;
    for (int repeat = 0; repeat < MAX_REPEATS && rank < connected; repeat++) {
        for (int peer = connected - 1; peer >= 0; peer--) {
            const bool swap = directed ? entering : peer < rank;
            const int from = swap ? peer : rank;
            const int to = swap ? rank : peer;
            const int repeats = (int) (weft_hash(seed, from * size + to) % (MAX_REPEATS + 1));
            if (repeat < repeats || (from == 0 && to <= 1)) {
                ends[count++] = peer;
            }
        }
    }
    return count;
}

static MPI_Comm create_graph(MPI_Comm parent, uint64_t seed)
{
    const int size = size_of(parent);
    int *index = allocate(size, sizeof(int));
    int *edges = allocate((size_t) size * size * MAX_REPEATS, sizeof(int));
    int count = 0;
    for (int rank = 0; rank < size; rank++) {
        count += list_edges(size, rank, false, false, seed, &edges[count]);
        index[rank] = count;
    }
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Graph_create(parent, size, index, edges, 0, &comm);
    free(index);
    free(edges);
    return comm;
}

static MPI_Comm create_dist_graph(MPI_Comm parent, uint64_t seed)
{
    const int size = size_of(parent);
    int sources[MAX_NEIGHBORS];
    int destinations[MAX_NEIGHBORS];
    const int weights[MAX_NEIGHBORS] = {0};
    const int in = list_edges(size, rank_in(parent), true, true, seed, sources);
    const int out = list_edges(size, rank_in(parent), true, false, seed, destinations);

    /* Open MPI 5.0 would leave the new communicator marked with its parent's topology as well. */
    MPI_Comm plain = MPI_COMM_NULL;
    MPI_Comm_split(parent, 0, 0, &plain);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Dist_graph_create_adjacent(plain, in, sources, weights, out, destinations, weights,
                                   MPI_INFO_NULL, 0, &comm);
    MPI_Comm_free(&plain);
    return comm;
}

MPI_Comm comm_derive(MPI_Comm parent, comm_kind_t kind, uint64_t seed)
{
    expect(kind < COMM_GRAPH || size_of(parent) * MAX_REPEATS <= MAX_NEIGHBORS,
           "graphs have at most %d ranks", MAX_NEIGHBORS / MAX_REPEATS);
    MPI_Comm comm = parent;
    switch (kind) {
    case COMM_SAME:
        return comm;
    case COMM_DUPLICATE:
        MPI_Comm_dup(parent, &comm);
        return comm;
    case COMM_SHUFFLED:
    case COMM_PARTS:
        return split(parent, kind == COMM_PARTS, seed);
    case COMM_GRAPH:
        return create_graph(parent, seed);
    case COMM_DIST_GRAPH:
        return create_dist_graph(parent, seed);
    default:
        return create_cartesian(parent, kind);
    }
}

/* What leaves downwards arrives from above, even where both neighbours are the same rank. */
static void list_cartesian(MPI_Comm comm, neighbors_t *sources, neighbors_t *destinations)
{
    int dimensions = 0;
    MPI_Cartdim_get(comm, &dimensions);
    sources->count = 2 * dimensions;
    for (int i = 0; i < sources->count; i += 2) {
        MPI_Cart_shift(comm, i / 2, 1, &sources->ranks[i], &sources->ranks[i + 1]);
    }
    *destinations = *sources;
    for (int i = 0; i < sources->count; i++) {
        destinations->labels[i] = i;
        sources->labels[i] = i ^ 1;
    }
}

/* In a graph, repeated edges match in the order in which they are listed. */
static void label_repeats(neighbors_t *neighbors)
{
    for (int i = 0; i < neighbors->count; i++) {
        neighbors->labels[i] = 0;
        for (int earlier = 0; earlier < i; earlier++) {
            neighbors->labels[i] += neighbors->ranks[earlier] == neighbors->ranks[i];
        }
    }
}

void comm_neighbors(MPI_Comm comm, neighbors_t *sources, neighbors_t *destinations)
{
    int topology = MPI_UNDEFINED;
    MPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        list_cartesian(comm, sources, destinations);
        return;
    }
    if (topology == MPI_GRAPH) {
        MPI_Graph_neighbors_count(comm, rank_in(comm), &sources->count);
        MPI_Graph_neighbors(comm, rank_in(comm), sources->count, sources->ranks);
        *destinations = *sources;
    } else {
        int weighted = 0;
        int weights[MAX_NEIGHBORS];
        MPI_Dist_graph_neighbors_count(comm, &sources->count, &destinations->count, &weighted);
        MPI_Dist_graph_neighbors(comm, sources->count, sources->ranks, weights, destinations->count,
                                 destinations->ranks, weights);
    }
    label_repeats(sources);
    label_repeats(destinations);
}
