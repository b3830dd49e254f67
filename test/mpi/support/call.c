#include "call.h"

#include <stdlib.h>
#include <string.h>

#include "comm.h"
#include "device.h"
#include "weft/base/hash.h"

enum { PERSISTENT_ROUNDS = 2, NONSENSE_COUNT = 7 };

static layout_t choose_layout(uint64_t *random, bool is_empty, int choices)
{
    return is_empty && draw(random, 2) == 0 ? LAYOUT_EMPTY : (layout_t) draw(random, choices);
}

static void choose_layouts(const call_t *call, buffer_t *buffer)
{
    const int *on = call->spec.on;
    uint64_t random = weft_hash(on[AXIS_SEED], on[AXIS_COUNT]);
    if (!spec_has(&call->spec, REDUCES)) { /* where all ranks must pass the same datatype */
        random = weft_hash(random, 2 * call->rank + (buffer == &call->send));
    }
    const bool mixed = on[AXIS_LAYOUT] == LAYOUT_MIXED;
    const layout_t common = mixed ? choose_layout(&random, on[AXIS_COUNT] == 0, LAYOUT_ABSOLUTE + 1)
                                  : (layout_t) on[AXIS_LAYOUT];
    for (block_t *block = buffer->blocks; block < buffer->blocks + buffer->block_count; block++) {
        block->layout = common;
        if (mixed && spec_has(&call->spec, TYPED_BLOCKS) && common != LAYOUT_ABSOLUTE) {
            block->layout = choose_layout(&random, block->content.items == 0, LAYOUT_ABSOLUTE);
        }
    }
}

/* Whether the buffer's blocks have displacements, and if so which. */
static placement_t choose_placement(const call_t *call, const buffer_t *buffer)
{
    const spec_t *spec = &call->spec;
    const bool is_send = buffer == &call->send;
    if (spec_has(spec, TYPED_BLOCKS)) {
        return PLACE_BY_BYTES;
    }
    const bool is_list = is_send ? spec_has(spec, PERSONAL) : spec->on[AXIS_COLLECTIVE] != SCATTERV;
    const bool displaced = spec_has(spec, UNEVEN) && !spec_has(spec, REDUCES) && is_list;
    const uint64_t random =
        weft_hash(weft_hash(spec->on[AXIS_SEED], spec->on[AXIS_COUNT]), buffer->poison);
    return displaced && random % 2 == 0 ? PLACE_SCATTERED : PLACE_IN_ORDER;
}

static void place(call_t *call, buffer_t *buffer)
{
    if (buffer->blocks != NULL) {
        choose_layouts(call, buffer);
        buffer_place(buffer, choose_placement(call, buffer));
    }
}

static void describe(call_t *call, buffer_t *buffer, const void *anchor)
{
    if (buffer->memory != NULL) {
        buffer_describe(buffer, choose_placement(call, buffer), anchor);
    }
}

/* Lays the blocks of `guest` over those of `host`, from block `first` on. */
static void overlay(buffer_t *guest, const buffer_t *host, int first)
{
    guest->origin = host->origin;
    guest->poison = host->poison;
    for (int i = 0; i < guest->block_count; i++) {
        guest->blocks[i].layout = host->blocks[first + i].layout;
        guest->blocks[i].offset = host->blocks[first + i].offset;
    }
}

static void prepare_movement(call_t *call)
{
    place(call, &call->receive);
    describe(call, &call->receive, call->receive.origin);
    if (call->in_place && call->receive.blocks != NULL) {
        overlay(&call->send, &call->receive, spec_has(&call->spec, PERSONAL) ? 0 : call->rank);
        call->send.address = MPI_IN_PLACE;
        return;
    }
    place(call, &call->send);
    describe(call, &call->send, call->send.origin);
    if (call->in_place) {
        call->receive.address = MPI_IN_PLACE;
    }
}

/* One datatype serves both buffers, so only the lower can be MPI_BOTTOM. */
static void prepare_reduction(call_t *call)
{
    buffer_t *send = &call->send;
    buffer_t *receive = &call->receive;
    place(call, send);
    if (call->in_place) {
        overlay(receive, send, 0);
    } else {
        place(call, receive);
    }
    const bool receive_is_lower =
        receive->origin != NULL && (uintptr_t) receive->origin < (uintptr_t) send->origin;
    describe(call, send, receive_is_lower ? receive->origin : send->origin);
    if (receive->origin != NULL) {
        receive->address =
            displace(send->address, (MPI_Aint) receive->origin - (MPI_Aint) send->origin);
    }
    if (call->in_place) {
        send->address = MPI_IN_PLACE;
    }

    for (int rank = 0; call->shares != NULL && rank < call->size; rank++) {
        if (send->blocks[0].layout == LAYOUT_PLAIN) {
            call->shares[rank] *= send->group;
        } else if (send->blocks[0].layout == LAYOUT_EMPTY) {
            call->shares[rank] = send->count;
        }
    }
    call->op = op_create(call->spec.on[AXIS_OP]);
}

static filling_t filling_of(const call_t *call)
{
    const spec_t *spec = &call->spec;
    return (filling_t){
        .op = spec_has(spec, REDUCES) ? (op_t) spec->on[AXIS_OP] : OP_SUM,
        .key = weft_hash_bytes(call->round, spec, sizeof *spec),
    };
}

static void write_input(const call_t *call)
{
    for (int i = 0; i < call->send.block_count; i++) {
        buffer_write(&call->send, &call->send.blocks[i], filling_of(call));
    }
}

/* $WEFT_MEMORY is "device", or "mixed" for buffers that differ between ranks, sides and calls. */
static void choose_memory(const call_t *call, buffer_t *buffer)
{
    const char *memory = getenv("WEFT_MEMORY");
    const uint64_t random = weft_hash_bytes(buffer->poison + 256 * (buffer == &call->send),
                                            &call->spec, sizeof call->spec);
    if (memory != NULL && buffer->origin != NULL && buffer->address != MPI_IN_PLACE &&
        (strcmp(memory, "device") == 0 || random % 2 == 0)) {
        buffer->address = on_device(buffer->address);
    }
}

call_t *call_create(const spec_t *spec, MPI_Comm comm)
{
    call_t *call = allocate(1, sizeof *call);
    call->spec = *spec;
    call->comm = comm;
    call->rank = rank_in(comm);
    call->size = size_of(comm);
    call->root = spec->on[AXIS_ROOT] % call->size;
    call->in_place = spec->on[AXIS_IN_PLACE] && spec_has(spec, HAS_IN_PLACE) &&
                     (call->rank == call->root || !spec_has(spec, ROOTED));
    call->request = MPI_REQUEST_NULL;
    call->send = (buffer_t){
        .type = &item_types[spec->on[AXIS_TYPE]],
        .group = spec->on[AXIS_GROUP],
        .poison = (unsigned char) (0xa0 + 2 * call->rank),
        .count = NONSENSE_COUNT,
        .datatype = MPI_DATATYPE_NULL,
    };
    call->receive = call->send;
    call->receive.poison++;

    call_list_blocks(call);
    if (spec_has(spec, REDUCES)) {
        prepare_reduction(call);
    } else {
        prepare_movement(call);
    }
    choose_memory(call, &call->send);
    choose_memory(call, &call->receive);
    write_input(call);
    return call;
}

static void free_handles(call_t *call)
{
    buffer_free_datatypes(&call->send);
    buffer_free_datatypes(&call->receive);
    if (spec_has(&call->spec, REDUCES) && op_is_user(call->spec.on[AXIS_OP])) {
        MPI_Op_free(&call->op);
    }
}

static void complain(const call_t *call, const char *subject, const char *complaint)
{
    if (complaint != NULL) {
        fail("%s\n  on rank %d of %d, round %d, %s: %s", spec_format(&call->spec).text, call->rank,
             call->size, call->round, subject, complaint);
    }
}

static void note_activity(const call_t *call)
{
    memcpy(activity, spec_format(&call->spec).text, sizeof activity);
}

static void issue(call_t *call)
{
    note_activity(call);
    complain(call, "the call", call_invoke(call) == MPI_SUCCESS ? NULL : "it returned an error");
    if (call->spec.on[AXIS_FREE_EARLY]) {
        free_handles(call);
    }
}

static void check_and_erase(const call_t *call, const buffer_t *buffer, const char *subject)
{
    const bool overwritten = buffer == &call->send && call->send.address == MPI_IN_PLACE;
    for (int i = 0; i < buffer->block_count; i++) {
        if (!overwritten) {
            complain(call, subject, buffer_compare(buffer, &buffer->blocks[i], filling_of(call)));
        }
        buffer_erase(buffer, &buffer->blocks[i]);
    }
}

/* Then prepares the next round. */
static void check(call_t *call)
{
    check_and_erase(call, &call->receive, "the result");
    check_and_erase(call, &call->send, "the input");
    complain(call, "the receive buffer", buffer_find_damage(&call->receive));
    complain(call, "the send buffer", buffer_find_damage(&call->send));
    call->round++;
    if (call->spec.on[AXIS_FORM] == FORM_PERSISTENT) {
        write_input(call);
    }
}

void call_destroy(call_t *call)
{
    if (call->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&call->request);
    }
    if (!call->spec.on[AXIS_FREE_EARLY]) {
        free_handles(call);
    }
    buffer_free(&call->send);
    buffer_free(&call->receive);
    free(call->shares);
    free(call);
}

void call_start(call_t *call)
{
    issue(call);
    if (call->spec.on[AXIS_FORM] == FORM_PERSISTENT) {
        MPI_Start(&call->request);
    }
}

static void complete(call_t *call, bool by_polling)
{
    note_activity(call);
    int status = MPI_SUCCESS;
    for (int done = 0; by_polling && !done && status == MPI_SUCCESS;) {
        status = MPI_Test(&call->request, &done, MPI_STATUS_IGNORE);
    }
    if (!by_polling) {
        status = MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    }
    complain(call, "the request", status == MPI_SUCCESS ? NULL : "it ended in an error");
    check(call);
}

void call_finish(call_t *call)
{
    complete(call, false);
    call_destroy(call);
}

void calls_run(call_t **calls, int count)
{
    int *order = allocate(count, sizeof(int));
    uint64_t random = weft_hash(filling_of(calls[0]).key, calls[0]->rank);
    for (int i = 0; i < count; i++) {
        issue(calls[i]);
        if (calls[i]->spec.on[AXIS_FORM] == FORM_BLOCKING) {
            check(calls[i]);
        }
    }
    for (int round = 0; round < PERSISTENT_ROUNDS; round++) {
        shuffle(&random, order, count);
        for (int i = 0; i < count; i++) {
            if (calls[order[i]]->spec.on[AXIS_FORM] == FORM_PERSISTENT) {
                MPI_Start(&calls[order[i]]->request);
            }
        }
        shuffle(&random, order, count);
        for (int i = 0; i < count; i++) {
            call_t *call = calls[order[i]];
            if (call->round == 0 || call->spec.on[AXIS_FORM] == FORM_PERSISTENT) {
                complete(call, draw(&random, 4) == 0);
            }
        }
    }
    for (int i = 0; i < count; i++) {
        call_destroy(calls[i]);
    }
    free(order);
}

void run_case(const spec_t *spec, MPI_Comm comm)
{
    call_t *call = call_create(spec, comm);
    calls_run(&call, 1);
}

void run_every_collective(MPI_Comm parent, int count)
{
    MPI_Comm line = comm_derive(parent, COMM_LINE, 0);
    for (collective_t collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        for (form_t form = 0; form < FORM_COUNT; form++) {
            const spec_t spec = spec_plain(collective, form, count);
            run_case(&spec, spec_has(&spec, NEIGHBORLY) ? line : parent);
        }
    }
    MPI_Comm_free(&line);
}
