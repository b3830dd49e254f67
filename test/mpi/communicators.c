/* Communicators that Weft leaves to Open MPI, and the unusual ones that it serves. */
#include <stdlib.h>

#include "support/call.h"
#include "support/comm.h"
#include "support/scenario.h"

enum { COUNT = 100 };

static void use_intercommunicator(MPI_Comm inter)
{
    int remote_size = 0;
    MPI_Comm_remote_size(inter, &remote_size);
    const int mine = rank_in(inter) + 1;
    int sums[2] = {0};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Allreduce(&mine, &sums[0], 1, MPI_INT, MPI_SUM, inter);
    MPI_Iallreduce(&mine, &sums[1], 1, MPI_INT, MPI_SUM, inter, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(sums); i++) {
        expect(sums[i] == remote_size * (remote_size + 1) / 2, "the other group's sum is %d",
               sums[i]);
    }
}

/* A merged communicator may be served by another component, so this keeps to what all get right. */
static void use_merged(MPI_Comm inter, bool is_high)
{
    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Intercomm_merge(inter, is_high, &merged);
    run_every_collective(merged, COUNT);

    /* Its parts lie within one job again. */
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(merged, is_high, 0, &part);
    run_every_collective(part, COUNT);
    MPI_Comm_free(&part);
    MPI_Comm_free(&merged);
}

static void inter(void)
{
    const int side = rank_in(MPI_COMM_WORLD) % 2;
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &both);
    use_intercommunicator(both);
    use_merged(both, side == 0);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

static void spawn(void)
{
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Comm_get_parent(&both);
    const bool is_child = both != MPI_COMM_NULL;
    if (!is_child) {
        char *program = realpath("/proc/self/exe", NULL);
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &both, MPI_ERRCODES_IGNORE);
        free(program);
    }
    use_intercommunicator(both);
    use_merged(both, is_child);
    run_every_collective(MPI_COMM_WORLD, COUNT);
    MPI_Comm_disconnect(&both);
}

static void self(void)
{
    run_every_collective(MPI_COMM_SELF, COUNT);
}

/* Each rank in turn is left out, and knows nothing of the others' communicator. */
static void groups(void)
{
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int outsider = 0; outsider < size_of(MPI_COMM_WORLD); outsider++) {
        if (outsider != rank_in(MPI_COMM_WORLD)) {
            MPI_Group group = MPI_GROUP_NULL;
            MPI_Comm comm = MPI_COMM_NULL;
            MPI_Group_excl(world, 1, &outsider, &group);
            MPI_Comm_create_group(MPI_COMM_WORLD, group, outsider, &comm);
            run_every_collective(comm, COUNT);
            MPI_Comm_free(&comm);
            MPI_Group_free(&group);
        }
    }
    MPI_Group_free(&world);

    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    run_every_collective(host, COUNT);
    MPI_Comm_free(&host);
}

/* Counts need only match between neighbours. So a call can be empty on some ranks, where Open MPI
 * may return without asking Weft, and not on others. */
static void one_empty_rank(void)
{
    MPI_Comm graph = comm_derive(MPI_COMM_WORLD, COMM_DIST_GRAPH, 0);
    const bool is_alone = rank_in(graph) == size_of(graph) - 1;
    for (collective_t collective = NEIGHBOR_ALLGATHER; collective < COLLECTIVE_COUNT;
         collective++) {
        for (form_t form = 0; form < FORM_COUNT; form++) {
            const spec_t spec = spec_plain(collective, form, is_alone ? 0 : COUNT);
            run_case(&spec, graph);
            run_every_collective(graph, 1);
        }
    }
    MPI_Comm_free(&graph);
}

/* The same, with data on each set of a chain's edges. */
static void empty_edges(void)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    const int edges = size_of(MPI_COMM_WORLD) - 1;
    MPI_Comm chain = MPI_COMM_NULL;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank > 0, (int[]){rank - 1}, (int[]){1},
                                   rank < edges, (int[]){rank + 1}, (int[]){1}, MPI_INFO_NULL, 0,
                                   &chain);
    for (int used = 0; used < 1 << edges; used++) {
        const int sends = (used >> rank) % 2;
        const int receives = (2 * used >> rank) % 2;
        int received = -1;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Ineighbor_allgather(&used, sends, MPI_INT, &received, receives, MPI_INT, chain,
                                &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(received == (receives ? used : -1), "received %d in round %d", received, used);
    }
    MPI_Comm_free(&chain);
}

/* Programs leave communicators and persistent requests for MPI_Finalize to clean up. */
static void never_freed(void)
{
    MPI_Comm comm = comm_derive(MPI_COMM_WORLD, COMM_SHUFFLED, 0);
    MPI_Request request = MPI_REQUEST_NULL;
    run_every_collective(comm, COUNT);
    PERSISTENT(Barrier)(comm, MPI_INFO_NULL, &request);
}

static int run_at_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void) comm, (void) key, (void) value, (void) state;
    run_every_collective(MPI_COMM_WORLD, COUNT);
    return MPI_SUCCESS;
}

/* Libraries shut down from an attribute of MPI_COMM_SELF, inside MPI_Finalize. */
static void during_finalize(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, run_at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void reduce_locally(const item_type_t *type, op_t op)
{
    unsigned char *lower = allocate(COUNT, type->extent);
    unsigned char *higher = allocate(COUNT, type->extent);
    for (int i = 0; i < COUNT; i++) {
        item_compute(type, op, i, 0, 1, lower + i * type->extent);
        item_compute(type, op, i, 1, 2, higher + i * type->extent);
    }
    MPI_Op handle = op_create(op);
    MPI_Reduce_local(lower, higher, COUNT, type->handle, handle);
    for (int i = 0; i < COUNT; i++) {
        item_compute(type, op, i, 0, 2, lower);
        expect(item_equal(type, lower, higher + i * type->extent),
               "MPI_Reduce_local: item %d of %s on %s is wrong", i, op_name(op), type->name);
    }
    if (op_is_user(op)) {
        MPI_Op_free(&handle);
    }
    free(lower);
    free(higher);
}

/* MPI_Reduce_local has no communicator, but Open MPI hands it to a coll component. */
static void none(void)
{
    for (int type = 0; type < item_type_count; type++) {
        for (op_t op = 0; op < OP_COUNT; op++) {
            if (op_allows(op, &item_types[type])) {
                reduce_locally(&item_types[type], op);
            }
        }
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"inter", inter},
        {"spawn", spawn},
        {"self", self},
        {"groups", groups},
        {"none", none},
        {"one_empty_rank", one_empty_rank},
        {"empty_edges", empty_edges},
        {"never_freed", never_freed},
        {"during_finalize", during_finalize},
    };
    (void) argc;
    return run_scenarios(scenarios, LENGTH(scenarios), argv);
}
