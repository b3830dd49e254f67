/* The transport over the net's streams. It reaches every peer, on this host too. */
#include "weft/engine/state.h"
#include "weft/engine/threads.h"

enum {
    /* A fast link has long fragments, and would carry many while credit is on its way. */
    EAGER_FRAGMENTS = 16,
    MIN_EAGER_BYTES = 256 << 10,
    MAX_EAGER_BYTES = 1 << 20,
    /* The net delivers whatever comes, so nothing would stop a sender that runs many calls ahead.
     * Each has an allowance, its share of this much. Past that, even a small flow needs credit. */
    ALLOWANCES_PER_RECEIVER = 128 << 20,
    MIN_ALLOWANCE = 32 << 10,
    MAX_ALLOWANCE = 4 << 20,
    PIPELINE_FRAGMENTS = 16,
};

static bool net_reaches(const weft_engine_peer_t *peer, weft_direction_t direction)
{
    (void) peer, (void) direction;
    return true;
}

static size_t net_eager_limit(const weft_task_t *task)
{
    const weft_engine_peer_t *peer = task->peer;
    const size_t share = ALLOWANCES_PER_RECEIVER / (size_t) task->run->engine->job_size;
    const size_t allowance = weft_max(MIN_ALLOWANCE, weft_min(share, MAX_ALLOWANCE));
    const size_t bytes = weft_min(EAGER_FRAGMENTS * peer->net.fragment_bytes, MAX_EAGER_BYTES);
    const size_t limit = weft_min(weft_max(bytes, MIN_EAGER_BYTES),
                                  allowance - weft_min(allowance, peer->eager_sent));
    /* Over RDMA credit comes soon, and what went before it might find no place, and be copied. */
    const bool awaits_place =
        task->step->bytes > limit && weft_net_can_offer(task->run->engine->net);
    return awaits_place ? weft_min(limit, WEFT_MIN_EAGER) : limit;
}

/* Does nothing if *stream is open already. */
static weft_status_t open_stream(const weft_engine_t *engine, const weft_engine_peer_t *peer,
                                 const weft_route_t *route, weft_stream_t **stream)
{
    if (!weft_engine_owns_net(engine)) {
        return WEFT_AGAIN;
    }
    if (*stream != NULL) {
        return WEFT_OK;
    }
    return weft_net_stream_get(engine->net, WEFT_NET_CLIENT_COLL,
                               weft_engine_peer_rank(engine, peer), route, stream);
}

/* How much could go by rendezvous. Nothing of a block that must not wait for its receiver, or of a
 * reduction, whose short fragments stay in the cache. And a receiver that may pass the data on
 * needs several fragments, to fill the pipeline. */
static size_t rendezvous_limit(const weft_task_t *task)
{
    const weft_plan_t *plan = task->run->args.plan;
    if (weft_engine_send_is_small(task) ||
        weft_plan_collective_in(plan->collective, WEFT_REDUCTIONS)) {
        return 0;
    }
    if (plan->fragment != 0) {
        return plan->fragment;
    }
    const bool is_relayed =
        task->run->args.comm->size > 2 &&
        weft_plan_collective_in(plan->collective, WEFT_BIT(WEFT_BCAST) | WEFT_ALLGATHERS);
    return task->step->bytes / (is_relayed ? PIPELINE_FRAGMENTS : 1);
}

static weft_status_t net_prepare(weft_task_t *task, size_t ready, size_t *fragment_bytes)
{
    const int index = task->step->route;
    const weft_route_t *route =
        index == WEFT_SHORTEST_ROUTE ? NULL : &task->run->args.plan->routes[index];
    const weft_status_t status = open_stream(task->run->engine, task->peer, route, &task->stream);
    if (status == WEFT_OK) {
        task->peer->net.fragment_bytes = weft_net_stream_fragment_bytes(task->stream);
        *fragment_bytes = task->peer->net.fragment_bytes;
        if (ready > *fragment_bytes) {
            const size_t longest = weft_min(ready, rendezvous_limit(task));
            *fragment_bytes =
                weft_max(*fragment_bytes, weft_net_stream_rendezvous_bytes(task->stream, longest));
        }
    }
    return status;
}

static weft_traffic_t traffic_of(weft_collective_t collective)
{
    if (weft_plan_collective_in(collective,
                                WEFT_BIT(WEFT_BCAST) | WEFT_SCATTERS | WEFT_ALLGATHERS)) {
        return WEFT_TRAFFIC_MULTICAST;
    }
    if (weft_plan_collective_in(collective, WEFT_ALLTOALLS)) {
        return WEFT_TRAFFIC_POINT_TO_POINT;
    }
    return weft_plan_collective_in(collective, WEFT_NEIGHBOR_COLLECTIVES)
               ? WEFT_TRAFFIC_NEIGHBOR
               : WEFT_TRAFFIC_FIXED_ROUTE;
}

/* The value of a fragment with data is its offset in its flow. */
static weft_label_t label_of(weft_key_t key, unsigned flags, uint64_t value)
{
    return (weft_label_t){{key.sequence, (uint64_t) key.call << 32 | key.tag, flags, value}};
}

static weft_key_t key_of(const weft_label_t *label)
{
    return (weft_key_t){label->words[0], (uint32_t) (label->words[1] >> 32),
                        (uint32_t) label->words[1]};
}

static void pack_fragment(const weft_fragment_t *fragment, void *copy)
{
    const weft_buffer_desc_t *data = fragment->data;
    weft_engine_typemap_pack(data->map, data->offset, copy, fragment->bytes);
}

static const weft_operand_t *moved_operand(const weft_step_t *step)
{
    return step->action == WEFT_SEND ? &step->source : &step->target;
}

static weft_region_t region_of_step(const weft_run_args_t *args, const weft_step_t *step)
{
    const weft_operand_t *operand = moved_operand(step);
    return (weft_region_t){weft_engine_operand_address(args, operand, 0),
                           weft_engine_operand_span(operand, 0, step->bytes)};
}

/* Empty if the steps leave most of it out, since the gaps may not be the call's memory. */
static weft_region_t region_of_buffer(const weft_run_args_t *args, weft_buffer_t buffer)
{
    size_t start = SIZE_MAX;
    size_t end = 0;
    size_t covered = 0;
    for (int i = 0; i < args->plan->step_count; i++) {
        const weft_step_t *step = &args->plan->steps[i];
        const weft_operand_t *operand = moved_operand(step);
        if ((step->action == WEFT_SEND || step->action == WEFT_RECV) && operand->buffer == buffer) {
            const size_t bytes = weft_engine_operand_span(operand, 0, step->bytes);
            start = weft_min(start, operand->offset);
            end = weft_max(end, operand->offset + bytes);
            covered += bytes;
        }
    }
    return covered == 0 || (end - start) / 2 > covered || args->buffers[buffer].base == NULL
               ? (weft_region_t){0}
               : (weft_region_t){args->buffers[buffer].base + start, end - start};
}

/* For a send or a receive of contiguous host memory. */
static weft_region_t region_of(const weft_task_t *task)
{
    weft_run_t *run = task->run;
    for (int i = 0; !run->has_regions && i < WEFT_BUFFER_COUNT; i++) {
        run->regions[i] = region_of_buffer(&run->args, (weft_buffer_t) i);
    }
    run->has_regions = true;
    const weft_region_t whole = run->regions[moved_operand(task->step)->buffer];
    return whole.bytes != 0 ? whole : region_of_step(&run->args, task->step);
}

/* A small send is copied, so that it ends without its receiver. */
static bool may_offer(const weft_task_t *task, const weft_buffer_desc_t *data, size_t bytes)
{
    return weft_net_can_offer(task->run->engine->net) && bytes != 0 && data->map == NULL &&
           task->deferred == NULL && !weft_engine_send_is_small(task);
}

static weft_status_t net_send(weft_task_t *task, unsigned flags, const weft_buffer_desc_t *data,
                              size_t bytes)
{
    return weft_net_stream_send(
        task->stream,
        &(weft_fragment_t){.label = label_of(task->key, flags, task->moved),
                           .data = data->map != NULL ? (const void *) data : data->base,
                           .fill = data->map != NULL ? pack_fragment : NULL,
                           .bytes = bytes,
                           .traffic = traffic_of(task->run->args.plan->collective),
                           .region =
                               may_offer(task, data, bytes) ? region_of(task) : (weft_region_t){0},
                           .token = task});
}

static weft_status_t net_send_control(weft_engine_t *engine, weft_engine_peer_t *peer,
                                      weft_key_t key, unsigned flags, uint64_t value)
{
    weft_stream_t *stream = NULL;
    weft_status_t status = open_stream(engine, peer, NULL, &stream);
    if (status == WEFT_OK) {
        status =
            weft_net_stream_send(stream, &(weft_fragment_t){.label = label_of(key, flags, value),
                                                            .traffic = WEFT_TRAFFIC_POINT_TO_POINT,
                                                            .urgent = true});
    }
    return status == WEFT_PENDING ? WEFT_OK : status;
}

static weft_wait_queue_t *net_wait_queue(weft_task_t *task)
{
    return task->stream != NULL ? weft_net_stream_wait_queue(task->stream) : NULL;
}

/* The net notices a lost peer only while something for it is unacknowledged. Credit for no flow
 * will do. */
static void net_keepalive(weft_engine_t *engine, weft_engine_peer_t *peer)
{
    net_send_control(engine, peer, (weft_key_t){0}, WEFT_FLAG_CREDIT, 0);
}

const weft_transport_t weft_transport_net = {
    .name = "net",
    .attr = &weft_transport_attr_net,
    .reaches = net_reaches,
    .eager_limit = net_eager_limit,
    .prepare = net_prepare,
    .send = net_send,
    .send_control = net_send_control,
    .wait_queue = net_wait_queue,
    .keepalive = net_keepalive,
};

static void on_arrived(void *context, int peer, const weft_label_t *label, const void *data,
                       size_t bytes)
{
    weft_engine_t *engine = context;
    const weft_arrival_t arrival = {key_of(label), (unsigned) label->words[2], label->words[3],
                                    data, bytes};
    weft_engine_receive(engine, weft_engine_peer_get(engine, peer), &arrival, true);
}

static void *on_landing(void *context, int peer, const weft_label_t *label, size_t bytes,
                        weft_net_loan_t *loan)
{
    weft_engine_t *engine = context;
    void *place =
        weft_engine_receive_landing(weft_engine_peer_get(engine, peer), key_of(label),
                                    label->words[3], bytes, loan != NULL ? &loan->token : NULL);
    if (place != NULL && loan != NULL) {
        loan->region = region_of(loan->token);
    }
    return place;
}

static void on_released(void *context, void *token, size_t bytes)
{
    (void) context;
    weft_task_t *task = token;
    if (task == NULL) { /* a control message */
        return;
    }
    if (task->step->action == WEFT_SEND) {
        weft_engine_send_released(task, bytes);
    } else {
        task->lent--;
    }
}

static void on_unreachable(void *engine, int peer)
{
    weft_engine_peer_lost(engine, peer);
}

static void on_reply(void *engine)
{
    weft_engine_tasks_send(engine);
}

void weft_transport_net_attach(weft_engine_t *engine)
{
    weft_net_attach(engine->net, WEFT_NET_CLIENT_COLL,
                    &(weft_net_client_t){.context = engine,
                                         .arrived = on_arrived,
                                         .landing = on_landing,
                                         .released = on_released,
                                         .unreachable = on_unreachable,
                                         .reply = on_reply,
                                         .background = weft_engine_background});
}
