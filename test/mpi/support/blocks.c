/* The meaning of each collective: which items a rank brings, and which it must end up with. */
#include <sys/param.h>

#include "call.h"
#include "comm.h"
#include "weft/base/hash.h"

enum { ANYONE = -1 };

static content_t *add_blocks(buffer_t *buffer, int count)
{
    buffer->block_count = count;
    buffer->blocks = allocate(count, sizeof(block_t));
    return &buffer->blocks[0].content;
}

/* The items that `from` sends `to`. A quarter of uneven blocks are empty, and some are tiny. */
static size_t items_between(const call_t *call, int from, int to, int label)
{
    const int *on = call->spec.on;
    int count = on[AXIS_LAYOUT] == LAYOUT_EMPTY ? 0 : on[AXIS_COUNT];
    if (spec_has(&call->spec, UNEVEN)) {
        /* In place, two ranks exchange equal amounts. */
        const bool swap = on[AXIS_IN_PLACE] && !spec_has(&call->spec, NEIGHBORLY) && to < from;
        const uint64_t pair = swap ? weft_hash(to, from) : weft_hash(from, to);
        const int choices[] = {0,     0,     MIN(count, 1), count / 3, count - count / 3,
                               count, count, count};
        const uint64_t seed = weft_hash(on[AXIS_SEED], count);
        count = choices[weft_hash(seed, pair + label) % LENGTH(choices)];
    }
    return (size_t) count * on[AXIS_GROUP];
}

static content_t message(const call_t *call, int from, int to, int label)
{
    if (!spec_has(&call->spec, PERSONAL)) {
        to = ANYONE;
        label = 0;
    }
    return (content_t){
        .items = items_between(call, from, to, label),
        .stream = to * MAX_NEIGHBORS + label,
        .from = from,
        .until = from == MPI_PROC_NULL ? from : from + 1,
    };
}

static void send_to_all(call_t *call)
{
    add_blocks(&call->send, spec_has(&call->spec, PERSONAL) ? call->size : 1);
    for (int peer = 0; peer < call->send.block_count; peer++) {
        call->send.blocks[peer].content = message(call, call->rank, peer, 0);
    }
}

static void receive_from_all(call_t *call)
{
    add_blocks(&call->receive, call->size);
    for (int peer = 0; peer < call->size; peer++) {
        call->receive.blocks[peer].content = message(call, peer, call->rank, 0);
    }
}

static void list_neighborly(call_t *call)
{
    neighbors_t sources;
    neighbors_t destinations;
    comm_neighbors(call->comm, &sources, &destinations);
    if (spec_has(&call->spec, PERSONAL)) {
        add_blocks(&call->send, destinations.count);
        for (int i = 0; i < destinations.count; i++) {
            call->send.blocks[i].content =
                message(call, call->rank, destinations.ranks[i], destinations.labels[i]);
        }
    } else {
        send_to_all(call);
    }
    /* Open MPI compares these even on a rank that has no neighbours on one side. */
    call->send.count = call->receive.count = (int) message(call, call->rank, call->rank, 0).items;

    add_blocks(&call->receive, sources.count);
    for (int i = 0; i < sources.count; i++) {
        call->receive.blocks[i].content =
            message(call, sources.ranks[i], call->rank, sources.labels[i]);
    }
}

static void list_reduction(call_t *call)
{
    const collective_t collective = call->spec.on[AXIS_COLLECTIVE];
    content_t result = {.items = items_between(call, 0, 0, 0), .until = call->size};
    size_t total = result.items;
    if (spec_has(&call->spec, PERSONAL)) {
        call->shares = allocate(call->size, sizeof(int));
        total = 0;
        for (int rank = 0; rank < call->size; rank++) {
            const size_t items = items_between(call, ANYONE, rank, 0);
            if (rank == call->rank) {
                result.first = total;
                result.items = items;
            }
            call->shares[rank] = (int) (items / call->spec.on[AXIS_GROUP]);
            total += items;
        }
    } else if (collective == SCAN || (collective == EXSCAN && call->rank == 0 && call->in_place)) {
        result.until = call->rank + 1;
    } else if (collective == EXSCAN) {
        result.until = call->rank;
    }

    *add_blocks(&call->send, 1) =
        (content_t){.items = total, .from = call->rank, .until = call->rank + 1};
    if (collective != REDUCE || call->rank == call->root) {
        *add_blocks(&call->receive, 1) = result;
    }
}

void call_list_blocks(call_t *call)
{
    const collective_t collective = call->spec.on[AXIS_COLLECTIVE];
    const bool is_root = call->rank == call->root;
    if (spec_has(&call->spec, REDUCES)) {
        list_reduction(call);
    } else if (spec_has(&call->spec, NEIGHBORLY)) {
        list_neighborly(call);
    } else if (collective == BCAST || collective == SCATTER || collective == SCATTERV) {
        if (is_root) {
            send_to_all(call);
        }
        if (!is_root || (collective != BCAST && !call->in_place)) {
            *add_blocks(&call->receive, 1) = message(call, call->root, call->rank, 0);
        }
    } else if (collective != BARRIER) {
        send_to_all(call);
        if (is_root || !spec_has(&call->spec, ROOTED)) {
            receive_from_all(call);
        }
    }
}
