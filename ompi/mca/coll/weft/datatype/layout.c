#include "layout.h"

#include "neighbors.h"
#include "weft/base/log.h"
#include "weft/base/minmax.h"
#include "weft/plan/plan.h"

/* Open MPI returns early from the other neighbour collectives on a rank that has no data. */
enum {
    NEIGHBORS_WITH_LISTS = WEFT_BIT(WEFT_NEIGHBOR_ALLGATHERV) | WEFT_BIT(WEFT_NEIGHBOR_ALLTOALLV) |
                           WEFT_BIT(WEFT_NEIGHBOR_ALLTOALLW)
};

/* In place, no more than this is copied; or this much for each rank of an alltoall. */
enum { MAX_COPIED_IN_PLACE = 256 << 10, MAX_COPIED_BLOCK = 4 << 10 };

/* A vector that is kept whole cannot be pipelined. */
enum { MAX_WHOLE_VECTOR = 64 << 10, MAX_WHOLE_COMMUTING = 8 << 10 };

/* What the functions for each kind of collective work from. */
typedef struct draft {
    weft_layout_t *layout;
    const weft_mpi_args_t *mpi_args;
    ompi_communicator_t *comm;
    int size;
    int rank;
    bool in_place;
    bool pads_input;
    weft_placement_t input_placement;
    weft_placement_t result_placement;
} draft_t;

static size_t side_bytes(const weft_side_t *side)
{
    return side->count == 0 ? 0 : (size_t) side->count * weft_coll_type_size(side->type);
}

static weft_status_t add_whole(weft_view_t *view, int peer, const weft_side_t *side, size_t count)
{
    const weft_status_t status = weft_coll_view_reserve(view, 1);
    if (status == WEFT_OK) {
        weft_coll_view_add(view, peer, (weft_piece_t){(char *) side->buffer, count, side->type});
    }
    return status;
}

static weft_status_t add_one(weft_view_t *view, int peer, const weft_side_t *side)
{
    return add_whole(view, peer, side, (size_t) side->count);
}

/* The side's `index`-th block. */
static inline weft_piece_t piece_at(const weft_side_t *side, const weft_lists_t *lists, int index)
{
    const size_t count = weft_coll_count_at(side, lists, index);
    if (count == 0) {
        return (weft_piece_t){0};
    }
    if (lists != NULL && lists->types != NULL) {
        const ptrdiff_t bytes = lists->has_addresses
                                    ? weft_compat_address_at(lists->addresses, index)
                                    : weft_compat_displacement_at(lists->displacements, index);
        return (weft_piece_t){weft_coll_displace(side->buffer, bytes), count, lists->types[index]};
    }
    const ptrdiff_t extents = lists != NULL
                                  ? weft_compat_displacement_at(lists->displacements, index)
                                  : index * (ptrdiff_t) count;
    return (weft_piece_t){
        weft_coll_displace(side->buffer, extents * weft_coll_type_extent(side->type)), count,
        side->type};
}

/* A block for each rank. Without lists they are all one piece. */
static weft_status_t add_all(const draft_t *draft, weft_view_t *view, const weft_side_t *side,
                             const weft_lists_t *lists)
{
    if (lists == NULL) {
        return add_whole(view, 0, side, (size_t) side->count * (size_t) draft->size);
    }
    const weft_status_t status = weft_coll_view_reserve(view, draft->size);
    for (int rank = 0; rank < draft->size && status == WEFT_OK; rank++) {
        weft_coll_view_add(view, rank, piece_at(side, lists, rank));
    }
    return status;
}

static size_t total_bytes(const weft_view_t *view)
{
    size_t bytes = 0;
    for (int i = 0; i < view->count; i++) {
        bytes += view->blocks[i].bytes;
    }
    return bytes;
}

static weft_status_t bcast(draft_t *draft)
{
    weft_layout_t *layout = draft->layout;
    layout->shape.bytes = side_bytes(&draft->mpi_args->receive);
    layout->result.loads = draft->rank == layout->shape.root;
    layout->result.stores = !layout->result.loads;
    return add_one(&layout->result, 0, &draft->mpi_args->receive);
}

/* Whether a rank keeps its own block at the start of the buffer that is for all the blocks, though
 * another belongs there. MPI forbids that, but Open MPI lets it pass. */
static bool is_in_the_way(const draft_t *draft, const weft_side_t *own, const weft_side_t *each,
                          const weft_lists_t *lists)
{
    return own->buffer == each->buffer && own->buffer != MPI_BOTTOM &&
           piece_at(each, lists, draft->rank).buffer != own->buffer;
}

/* Gather and scatter are mirrors: the root has a block for `each` rank, and each rank its `own`. */
static weft_status_t rooted(draft_t *draft, weft_view_t *each, const weft_side_t *each_side,
                            const weft_lists_t *lists, weft_view_t *own,
                            const weft_side_t *own_side)
{
    weft_shape_t *shape = &draft->layout->shape;
    const bool is_root = draft->rank == shape->root;
    shape->in_place = is_root && own_side->buffer == MPI_IN_PLACE;
    if (lists == NULL) {
        shape->bytes = side_bytes(is_root ? each_side : own_side);
    }
    if (is_root && is_in_the_way(draft, own_side, each_side, lists)) {
        *(own == &draft->layout->input ? &draft->input_placement : &draft->result_placement) =
            WEFT_STAGED;
    }
    const weft_status_t status = is_root ? add_all(draft, each, each_side, lists) : WEFT_OK;
    return status != WEFT_OK || shape->in_place ? status : add_one(own, shape->root, own_side);
}

static weft_status_t allgather(draft_t *draft)
{
    weft_layout_t *layout = draft->layout;
    const weft_mpi_args_t *mpi_args = draft->mpi_args;
    const weft_status_t status =
        add_all(draft, &layout->result, &mpi_args->receive, mpi_args->receive_lists);
    layout->shape.in_place = draft->in_place;
    layout->shape.bytes = mpi_args->receive_lists != NULL ? total_bytes(&layout->result)
                                                          : side_bytes(&mpi_args->receive);
    if (is_in_the_way(draft, &mpi_args->send, &mpi_args->receive, mpi_args->receive_lists)) {
        draft->input_placement = WEFT_STAGED;
    }
    return status != WEFT_OK || draft->in_place ? status
                                                : add_one(&layout->input, 0, &mpi_args->send);
}

/* In place, a large buffer is swapped as it goes. A smaller one is first copied to serve as the
 * input, so that any algorithm can take it. */
static weft_status_t alltoall(draft_t *draft)
{
    weft_layout_t *layout = draft->layout;
    const weft_mpi_args_t *mpi_args = draft->mpi_args;
    if (mpi_args->receive_lists == NULL) {
        layout->shape.bytes = side_bytes(&mpi_args->receive);
    }
    const weft_status_t status =
        add_all(draft, &layout->result, &mpi_args->receive, mpi_args->receive_lists);
    layout->shape.in_place =
        draft->in_place &&
        total_bytes(&layout->result) >
            weft_max(MAX_COPIED_IN_PLACE, (size_t) draft->size * MAX_COPIED_BLOCK);
    if (status != WEFT_OK || layout->shape.in_place) {
        return status;
    }
    const bool is_overwritten =
        draft->in_place || (mpi_args->send.buffer == mpi_args->receive.buffer &&
                            mpi_args->receive_lists == NULL && mpi_args->send.buffer != MPI_BOTTOM);
    draft->input_placement = is_overwritten ? WEFT_STAGED : WEFT_ANYWHERE_IN_BUFFER;
    return add_all(draft, &layout->input, draft->in_place ? &mpi_args->receive : &mpi_args->send,
                   draft->in_place ? mpi_args->receive_lists : mpi_args->send_lists);
}

static weft_status_t reduce(draft_t *draft)
{
    weft_layout_t *layout = draft->layout;
    const weft_mpi_args_t *mpi_args = draft->mpi_args;
    const bool has_result = mpi_args->collective != WEFT_REDUCE || draft->rank == mpi_args->root;
    layout->shape.bytes = side_bytes(&mpi_args->receive);
    layout->shape.in_place = draft->in_place && has_result;
    layout->result.stores = mpi_args->collective != WEFT_EXSCAN || draft->rank != 0;

    const weft_status_t status =
        has_result ? add_one(&layout->result, 0, &mpi_args->receive) : WEFT_OK;
    return status != WEFT_OK || layout->shape.in_place
               ? status
               : add_one(&layout->input, 0, draft->in_place ? &mpi_args->receive : &mpi_args->send);
}

/* The blocks of a reduce-scatter's whole vector. */
static weft_status_t add_vector(const draft_t *draft, weft_view_t *view, const weft_side_t *side)
{
    const weft_lists_t *lists = draft->mpi_args->receive_lists;
    if (lists == NULL) {
        return add_all(draft, view, side, NULL);
    }
    const weft_status_t status = weft_coll_view_reserve(view, draft->size);
    char *next = (char *) side->buffer;
    for (int rank = 0; rank < draft->size && status == WEFT_OK; rank++) {
        const size_t count = weft_coll_count_at(side, lists, rank);
        weft_coll_view_add(view, rank, (weft_piece_t){next, count, side->type});
        next = weft_coll_displace(next, (ptrdiff_t) count * weft_coll_type_extent(side->type));
    }
    return status;
}

/* In place, a small result is kept apart until the input has been read. */
static weft_status_t reduce_scatter(draft_t *draft)
{
    weft_layout_t *layout = draft->layout;
    const weft_mpi_args_t *mpi_args = draft->mpi_args;
    const weft_lists_t *lists = mpi_args->receive_lists;
    const weft_side_t *from = draft->in_place ? &mpi_args->receive : &mpi_args->send;
    const size_t count = weft_coll_count_at(from, lists, draft->rank);
    layout->shape.in_place =
        draft->in_place && count * weft_coll_type_size(from->type) > MAX_COPIED_IN_PLACE;
    weft_view_t *vector = layout->shape.in_place ? &layout->result : &layout->input;
    const weft_status_t status = add_vector(draft, vector, from);
    layout->shape.bytes = lists != NULL ? total_bytes(vector) : side_bytes(from);
    draft->input_placement = draft->result_placement = WEFT_END_TO_END;
    if (status != WEFT_OK || layout->shape.in_place) {
        return status;
    }
    /* Open MPI lets a result replace the rank's own block. Wide elements would be received there.
     */
    const bool replaces_input =
        draft->in_place ||
        (weft_coll_type_size(from->type) > WEFT_MAX_FUSED_UNIT &&
         (lists != NULL ? vector->pieces[draft->rank] : piece_at(from, NULL, draft->rank)).buffer ==
             mpi_args->receive.buffer);
    draft->result_placement = replaces_input ? WEFT_STAGED : WEFT_END_TO_END;
    return add_whole(&layout->result, 0, &mpi_args->receive, count);
}

static weft_status_t add_neighbors(const draft_t *draft, weft_view_t *view, bool sends)
{
    const weft_mpi_args_t *mpi_args = draft->mpi_args;
    const bool repeats = sends && mpi_args->collective <= WEFT_NEIGHBOR_ALLGATHERV;
    const weft_side_t *side = sends ? &mpi_args->send : &mpi_args->receive;
    const weft_lists_t *lists = sends ? mpi_args->send_lists : mpi_args->receive_lists;

    const int count = weft_coll_neighbor_count(draft->comm, sends);
    const weft_status_t status = weft_coll_view_reserve(view, count);
    for (int turn = 0; turn < count && status == WEFT_OK; turn++) {
        const weft_neighbor_t neighbor = weft_coll_neighbor_at(draft->comm, sends, turn);
        if (neighbor.rank != MPI_PROC_NULL) {
            weft_coll_view_add(view, neighbor.rank,
                               piece_at(side, lists, repeats ? 0 : neighbor.block));
        }
    }
    return status;
}

static weft_status_t neighbors(draft_t *draft)
{
    const weft_status_t status = add_neighbors(draft, &draft->layout->input, true);
    return status != WEFT_OK ? status : add_neighbors(draft, &draft->layout->result, false);
}

static weft_status_t add_pieces(draft_t *draft)
{
    weft_layout_t *layout = draft->layout;
    const weft_mpi_args_t *mpi_args = draft->mpi_args;
    switch (mpi_args->collective) {
    case WEFT_BARRIER:
        return WEFT_OK;
    case WEFT_BCAST:
        return bcast(draft);
    case WEFT_GATHER:
    case WEFT_GATHERV:
        return rooted(draft, &layout->result, &mpi_args->receive, mpi_args->receive_lists,
                      &layout->input, &mpi_args->send);
    case WEFT_SCATTER:
    case WEFT_SCATTERV:
        return rooted(draft, &layout->input, &mpi_args->send, mpi_args->send_lists, &layout->result,
                      &mpi_args->receive);
    case WEFT_ALLGATHER:
    case WEFT_ALLGATHERV:
        return allgather(draft);
    case WEFT_ALLTOALL:
    case WEFT_ALLTOALLV:
    case WEFT_ALLTOALLW:
        return alltoall(draft);
    case WEFT_REDUCE:
    case WEFT_ALLREDUCE:
    case WEFT_SCAN:
    case WEFT_EXSCAN:
        return reduce(draft);
    case WEFT_REDUCE_SCATTER:
    case WEFT_REDUCE_SCATTER_BLOCK:
        return reduce_scatter(draft);
    default:
        return neighbors(draft);
    }
}

/* Whether the call moves no data, and every rank can tell that from its own arguments. */
static bool is_empty(const weft_mpi_args_t *mpi_args, const weft_shape_t *shape)
{
    switch (mpi_args->collective) {
    case WEFT_BARRIER:
    case WEFT_GATHERV:
    case WEFT_SCATTERV:
    case WEFT_ALLTOALLV:
    case WEFT_ALLTOALLW:
    case WEFT_NEIGHBOR_ALLGATHERV:
    case WEFT_NEIGHBOR_ALLTOALLV:
    case WEFT_NEIGHBOR_ALLTOALLW:
        return false;
    case WEFT_NEIGHBOR_ALLGATHER:
    case WEFT_NEIGHBOR_ALLTOALL:
        return side_bytes(&mpi_args->send) == 0 && side_bytes(&mpi_args->receive) == 0;
    default:
        return shape->bytes == 0;
    }
}

static size_t own_bytes(const draft_t *draft, const weft_side_t *side, const weft_lists_t *lists)
{
    const weft_piece_t piece = piece_at(side, lists, draft->rank);
    return piece.count == 0 ? 0 : piece.count * weft_coll_type_size(piece.type);
}

static weft_status_t refuse_own_block(const draft_t *draft, size_t sent, size_t room)
{
    weft_log("%s: rank %d sends itself %zu bytes, but receives %zu. Give counts and types that "
             "match.",
             weft_plan_collective_name(draft->mpi_args->collective), draft->rank, sent, room);
    return WEFT_MISMATCH;
}

/* Where a rank is its own neighbour, its k-th send to itself must fit its k-th such receive. */
static weft_status_t fit_own_neighbors(const draft_t *draft)
{
    const weft_view_t *input = &draft->layout->input;
    const weft_view_t *result = &draft->layout->result;
    for (int i = 0, own = 0; i < result->count; i++) {
        weft_block_t *block = &result->blocks[i];
        if (block->peer != draft->rank) {
            continue;
        }
        while (own < input->count && input->blocks[own].peer != draft->rank) {
            own++;
        }
        const size_t sent = own < input->count ? input->blocks[own++].bytes : 0;
        if (sent > block->bytes) {
            return refuse_own_block(draft, sent, block->bytes);
        }
        block->bytes = sent;
    }
    return WEFT_OK;
}

/* The other ranks of an allgatherv plan by the room, and may bundle blocks. So, as in Open MPI's
 * own, all of it is sent: the input is staged on top of what this rank's block holds. */
static weft_status_t pad_input(draft_t *draft)
{
    weft_view_t *input = &draft->layout->input;
    const weft_piece_t sent = input->pieces[0];
    weft_coll_view_clear(input);
    const weft_status_t status = weft_coll_view_reserve(input, 2);
    if (status == WEFT_OK) {
        weft_coll_view_add(input, 0, draft->layout->result.pieces[draft->rank]);
        weft_coll_view_add(input, 0, sent);
        draft->input_placement = WEFT_STAGED;
        draft->pads_input = true;
    }
    return status;
}

/* Plans copy a rank's block to itself unchecked, where others' blocks are checked on arrival. */
static weft_status_t fit_own_block(draft_t *draft)
{
    const weft_mpi_args_t *mpi_args = draft->mpi_args;
    weft_layout_t *layout = draft->layout;
    if (mpi_args->op != NULL || draft->in_place || layout->input.count == 0 ||
        layout->result.count == 0) {
        return WEFT_OK;
    }
    if (mpi_args->collective >= WEFT_NEIGHBOR_ALLGATHER) {
        return fit_own_neighbors(draft);
    }
    const size_t sent = own_bytes(draft, &mpi_args->send, mpi_args->send_lists);
    const size_t room = own_bytes(draft, &mpi_args->receive, mpi_args->receive_lists);
    if (room == 0 && mpi_args->collective == WEFT_GATHERV) { /* as in Open MPI's own */
        layout->input.blocks[0].bytes = 0;
        return WEFT_OK;
    }
    if (sent >= room) {
        return sent == room ? WEFT_OK : refuse_own_block(draft, sent, room);
    }
    if (mpi_args->collective == WEFT_ALLGATHERV) {
        return pad_input(draft);
    }
    if (weft_plan_collective_in(mpi_args->collective, WEFT_SCATTERS)) {
        layout->result.blocks[0].bytes = sent;
    } else if (mpi_args->receive_lists != NULL) {
        layout->result.blocks[draft->rank].bytes = sent;
    } else if (sent != 0) {
        layout->shape.bytes = sent;
        layout->room = room;
    } else {
        return refuse_own_block(draft, sent, room);
    }
    return WEFT_OK;
}

/* MPI lets a program's op be given any part of a vector. But where Open MPI gives it the whole,
 * programs merge sorted lists with one, or pass a struct as bytes. */
static bool keeps_vector_whole(const weft_mpi_args_t *mpi_args, size_t bytes)
{
    const bool is_split_early =
        mpi_args->collective == WEFT_ALLREDUCE && ompi_op_is_commute(mpi_args->op);
    return !ompi_op_is_intrinsic(mpi_args->op) &&
           !weft_plan_collective_in(mpi_args->collective, WEFT_REDUCE_SCATTERS) &&
           bytes <= (is_split_early ? MAX_WHOLE_COMMUTING : MAX_WHOLE_VECTOR);
}

weft_status_t weft_coll_layout_build(weft_layout_t *layout, ompi_communicator_t *comm,
                                     const weft_mpi_args_t *mpi_args)
{
    weft_shape_t *shape = &layout->shape;
    *shape = (weft_shape_t){.collective = mpi_args->collective, .root = mpi_args->root, .unit = 1};
    layout->room = 0;
    layout->result.loads = false;
    layout->result.stores = true;
    draft_t draft = {.layout = layout,
                     .mpi_args = mpi_args,
                     .comm = comm,
                     .size = ompi_comm_size(comm),
                     .rank = ompi_comm_rank(comm),
                     .in_place = mpi_args->send.buffer == MPI_IN_PLACE};
    weft_status_t status = add_pieces(&draft);
    layout->empty = status == WEFT_OK && is_empty(mpi_args, shape);
    if (status != WEFT_OK || layout->empty) {
        return status;
    }

    shape->sends_empty = mpi_args->sends_empty ||
                         weft_plan_collective_in(mpi_args->collective, NEIGHBORS_WITH_LISTS);
    layout->input.loads = true;
    layout->result.loads |= shape->in_place;
    if (mpi_args->op != NULL) {
        shape->unit = keeps_vector_whole(mpi_args, shape->bytes)
                          ? shape->bytes
                          : weft_coll_type_size(mpi_args->receive.type);
    }
    if (shape->unit > WEFT_MAX_MAPPED_UNIT) {
        draft.input_placement = WEFT_STAGED_UNLESS_DENSE;
        draft.result_placement =
            (weft_placement_t) weft_max(draft.result_placement, WEFT_STAGED_UNLESS_DENSE);
    }
    status = fit_own_block(&draft);
    if (mpi_args->send_lists != NULL || mpi_args->receive_lists != NULL ||
        mpi_args->collective >= WEFT_NEIGHBOR_ALLGATHER) {
        const weft_view_t *sent =
            shape->in_place && weft_plan_collective_in(shape->collective, WEFT_SENT_FROM_RESULT)
                ? &layout->result
                : &layout->input;
        shape->sends = (weft_blocks_t){sent->count, sent->blocks};
        shape->receives = (weft_blocks_t){layout->result.count, layout->result.blocks};
    }
    if (status == WEFT_OK) {
        status = weft_coll_view_place(&layout->input, draft.input_placement);
    }
    if (status == WEFT_OK && draft.pads_input) {
        weft_coll_view_overlay(&layout->input);
    }
    return status != WEFT_OK ? status
                             : weft_coll_view_place(&layout->result, draft.result_placement);
}

weft_status_t weft_coll_layout_narrow(weft_layout_t *layout, ompi_communicator_t *comm,
                                      const weft_mpi_args_t *mpi_args)
{
    weft_view_t *result = &layout->result;
    weft_coll_view_clear(result);
    const weft_status_t status = weft_coll_view_reserve(result, ompi_comm_size(comm));
    if (status != WEFT_OK) {
        return status;
    }
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        weft_coll_view_add(result, rank, piece_at(&mpi_args->receive, NULL, rank));
        result->blocks[rank].bytes = layout->shape.bytes;
    }
    return weft_coll_view_place(result, WEFT_END_TO_END);
}

void weft_coll_layout_clear(weft_layout_t *layout)
{
    weft_coll_view_clear(&layout->input);
    weft_coll_view_clear(&layout->result);
}
