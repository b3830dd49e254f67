#include "world.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "../support/random.h"

enum { STREAM_WINDOW = 4 };

static uint64_t state;

void seed(uint64_t value)
{
    state = value;
}

uint64_t draw(uint64_t limit)
{
    return random_below(&state, limit);
}

typedef struct flight {
    weft_node_t node;
    weft_fragment_t fragment;
    void *copy; /* NULL if the data is borrowed */
} flight_t;

struct weft_stream {
    weft_net_t *net;
    weft_node_t flying;
    weft_node_t landed; /* and yet to be released */
    int in_flight;
};

struct weft_net {
    world_t *world;
    int rank;
    int lost; /* a peer to report, or -1 */
    int polls;
    size_t bytes;
    weft_net_client_t client;
    weft_net_lock_t lock;
    weft_stream_t streams[MAX_RANKS];
};

void weft_net_attach(weft_net_t *net, weft_net_client_id_t id, const weft_net_client_t *client)
{
    assert_int_equal(id, WEFT_NET_CLIENT_COLL);
    net->client = *client;
}

weft_net_lock_t *weft_net_get_lock(weft_net_t *net)
{
    return &net->lock;
}

void weft_net_monitor_wake(weft_net_t *net)
{
    (void) net;
}

weft_status_t weft_net_stream_get(weft_net_t *net, weft_net_client_id_t client, int peer,
                                  const weft_route_t *route, weft_stream_t **stream)
{
    (void) client, (void) route;
    *stream = &net->streams[peer];
    return WEFT_OK;
}

weft_wait_queue_t *weft_net_stream_wait_queue(weft_stream_t *stream)
{
    (void) stream;
    return NULL;
}

size_t weft_net_stream_fragment_bytes(const weft_stream_t *stream)
{
    (void) stream;
    return 256 + draw(9000);
}

size_t weft_net_stream_rendezvous_bytes(const weft_stream_t *stream, size_t ready)
{
    (void) stream;
    return draw(8) == 0 ? ready : 0;
}

bool weft_net_can_offer(const weft_net_t *net)
{
    return net->world->can_offer;
}

static void assert_within(weft_region_t region, const char *data, size_t bytes)
{
    const char *base = region.base;
    assert_true(data >= base && data + bytes <= base + region.bytes);
}

weft_status_t weft_net_stream_send(weft_stream_t *stream, const weft_fragment_t *fragment)
{
    if (stream->in_flight >= STREAM_WINDOW && !fragment->urgent) {
        return WEFT_AGAIN;
    }
    assert_null(fragment->fill);
    flight_t *flight = calloc(1, sizeof *flight);
    flight->fragment = *fragment;
    if (fragment->region.bytes != 0) {
        assert_within(fragment->region, fragment->data, fragment->bytes);
        stream->net->world->offered_bytes += fragment->bytes;
    } else if (fragment->bytes == 0 || draw(2) == 0) {
        flight->copy = malloc(fragment->bytes + 1);
        flight->fragment.data = flight->copy;
    }
    if (flight->copy != NULL && fragment->bytes != 0) {
        memcpy(flight->copy, fragment->data, fragment->bytes);
    }
    weft_list_append(&stream->flying, &flight->node);
    stream->in_flight++;
    stream->net->bytes += fragment->bytes;
    return flight->copy != NULL ? WEFT_OK : WEFT_PENDING;
}

static void deliver(weft_net_t *net, int from, weft_stream_t *stream)
{
    flight_t *flight = WEFT_OWNER(weft_list_pop(&stream->flying), flight_t, node);
    const weft_fragment_t *fragment = &flight->fragment;
    const weft_net_client_t *client = &net->client;
    void *place = NULL;
    weft_net_loan_t loan = {0};
    const uint64_t way = fragment->bytes != 0 ? draw(3) : 0;
    if (way == 1) {
        place = client->landing(client->context, from, &fragment->label, fragment->bytes, NULL);
    } else if (way == 2) {
        place = client->landing(client->context, from, &fragment->label, fragment->bytes, &loan);
    }
    if (place != NULL) {
        memcpy(place, fragment->data, fragment->bytes);
    }
    if (loan.token != NULL) {
        assert_within(loan.region, place, fragment->bytes);
        client->released(client->context, loan.token, 0);
    }
    client->arrived(client->context, from, &fragment->label, place != NULL ? place : fragment->data,
                    fragment->bytes);
    stream->in_flight--;
    weft_list_append(&stream->landed, &flight->node);
}

static int release(weft_net_t *net, weft_node_t *flights)
{
    weft_node_t *node = weft_list_pop(flights);
    if (node == NULL) {
        return 0;
    }
    flight_t *flight = WEFT_OWNER(node, flight_t, node);
    if (flight->copy == NULL && net != NULL) {
        net->client.released(net->client.context, flight->fragment.token, flight->fragment.bytes);
    }
    free(flight->copy);
    free(flight);
    return 1;
}

int weft_net_progress(weft_net_t *net)
{
    int events = 0;
    net->polls++;
    if (net->lost >= 0) {
        net->client.unreachable(net->client.context, net->lost);
        weft_stream_t *given_up = &net->streams[net->lost];
        while (release(net, &given_up->landed) + release(net, &given_up->flying) != 0) {
        }
        net->lost = -1;
    }
    for (int peer = 0; peer < net->world->size; peer++) {
        weft_stream_t *incoming = &net->world->nets[peer]->streams[net->rank];
        for (; !weft_node_alone(&incoming->flying) && draw(3) != 0; events++) {
            deliver(net, peer, incoming);
        }
        events += release(net, &net->streams[peer].landed);
    }
    return events;
}

uint64_t weft_net_arm(weft_net_t *net)
{
    (void) net;
    return 0;
}

int weft_net_descriptor(const weft_net_t *net)
{
    return net->world->has_ports ? 0 : -1;
}

int world_net_polls(const world_t *world, int rank)
{
    return world->nets[rank]->polls;
}

static weft_net_t *net_create(world_t *world, int rank)
{
    weft_net_t *net = calloc(1, sizeof *net);
    *net = (weft_net_t){
        .world = world, .rank = rank, .lost = -1, .lock.mutex = PTHREAD_MUTEX_INITIALIZER};
    for (int peer = 0; peer < MAX_RANKS; peer++) {
        net->streams[peer].net = net;
        weft_node_init(&net->streams[peer].flying);
        weft_node_init(&net->streams[peer].landed);
    }
    return net;
}

static weft_fabric_t *star(int hosts)
{
    weft_fabric_t *fabric = weft_fabric_create();
    int vertex = 0;
    for (int i = 0; i <= hosts; i++) {
        const char name[] = {(char) ('a' + i), '\0'};
        weft_fabric_add_vertex(fabric, name, i < hosts ? WEFT_VERTEX_HOST : WEFT_VERTEX_SWITCH,
                               &vertex);
    }
    for (int host = 0; host < hosts; host++) {
        weft_fabric_add_link(fabric, &(weft_link_t){.vertex = {host, hosts}, .port = {"eth0"}});
    }
    assert_int_equal(weft_fabric_finish(fabric), WEFT_OK);
    return fabric;
}

static void connect_host(world_t *world, int rank, int hosts, weft_ring_size_t size)
{
    for (int peer = rank % hosts; peer < world->size; peer += hosts) {
        weft_ring_t to = {0};
        if (peer != rank) {
            assert_int_equal(
                weft_shm_segment_attach(world->segments[peer].address, rank, size, &to), WEFT_OK);
            weft_engine_connect(world->engines[rank], peer,
                                weft_shm_segment_ring(&world->segments[rank], peer, size), to);
        }
    }
}

static void create(world_t *world, int job_size, int size, int hosts, uint32_t bank_bytes,
                   bool threaded)
{
    *world = (world_t){.size = size, .fabric = hosts > 1 ? star(hosts) : NULL};
    weft_error_t error;
    assert_int_equal(weft_bcol_table_create(&(weft_table_sources_t){0}, &world->table, &error),
                     WEFT_OK);
    world->setting =
        (weft_setting_t){.table = world->table, .fabric = world->fabric, .levels = ~0U};

    weft_place_t places[MAX_RANKS];
    for (int rank = 0; rank < size; rank++) {
        places[rank] = (weft_place_t){{0, 0, 0, rank % hosts, hosts > 1 ? hosts : WEFT_ANYWHERE}};
        world->job_ranks[rank] = rank;
        world->nets[rank] = net_create(world, rank);
        assert_int_equal(weft_shm_segment_create(&world->segments[rank]), WEFT_OK);
    }
    for (int rank = 0; rank < size; rank++) {
        world->engines[rank] =
            weft_engine_create(job_size, rank, hosts > 1 ? world->nets[rank] : NULL, threaded);
        weft_engine_assume_cores(world->engines[rank], NULL);
        connect_host(world, rank, hosts, (weft_ring_size_t){.cells = 8, .bank_bytes = bank_bytes});
        assert_int_equal(
            weft_bcol_planner_create(&world->setting, places, size, rank, &world->planners[rank]),
            WEFT_OK);
    }
}

void world_create(world_t *world, int size, int hosts, uint32_t bank_bytes, bool threaded)
{
    create(world, size, size, hosts, bank_bytes, threaded);
}

void world_create_pair(world_t *world, int job_size)
{
    create(world, job_size, 2, 2, 4096, false);
}

void world_destroy(world_t *world)
{
    for (int rank = 0; rank < world->size; rank++) {
        for (int peer = 0; peer < world->size; peer++) {
            weft_stream_t *stream = &world->nets[rank]->streams[peer];
            while (release(NULL, &stream->flying) + release(NULL, &stream->landed) != 0) {
            }
        }
        weft_engine_destroy(world->engines[rank]);
        weft_bcol_planner_destroy(world->planners[rank]);
        weft_shm_segment_destroy(&world->segments[rank]);
        free(world->nets[rank]);
    }
    weft_bcol_table_destroy(world->table);
    weft_fabric_destroy(world->fabric);
}

void world_lose(world_t *world, int rank, int peer)
{
    world->nets[rank]->lost = peer;
}

size_t world_net_bytes(const world_t *world)
{
    size_t bytes = 0;
    for (int rank = 0; rank < world->size; rank++) {
        bytes += world->nets[rank]->bytes;
    }
    return bytes;
}

static uint32_t value(const trial_t *trial, int rank, size_t index)
{
    return (uint32_t) (index * 2654435761U + (size_t) rank * 40503U + trial->run.args.call);
}

static void finished(weft_run_t *run, weft_status_t status)
{
    WEFT_OWNER(run, trial_t, run)->status = status;
}

void trial_create(trial_t *trial, world_t *world, int rank, weft_collective_t collective,
                  size_t count, uint64_t name, uint32_t call)
{
    *trial = (trial_t){.comm = {name, world->size, rank, world->job_ranks},
                       .count = count,
                       .input = calloc(count, sizeof(uint32_t)),
                       .result = calloc(count, sizeof(uint32_t)),
                       .status = WEFT_PENDING};
    const weft_shape_t shape = {.collective = collective,
                                .bytes = count * sizeof(uint32_t),
                                .unit = collective == WEFT_BCAST ? 1 : sizeof(uint32_t)};
    assert_int_equal(weft_bcol_planner_get(world->planners[rank], &shape, &trial->plan), WEFT_OK);
    trial->run.finished = finished;
    trial->run.args = (weft_run_args_t){
        .plan = trial->plan,
        .comm = &trial->comm,
        .sequence = name,
        .call = call,
        .buffers = {{.base = (char *) trial->input}, {.base = (char *) trial->result}},
        .reducer = weft_engine_reducer_kernel(WEFT_OP_SUM, WEFT_UNSIGNED, 4)};
    uint32_t *own = collective == WEFT_BCAST && rank == 0 ? trial->result : trial->input;
    for (size_t i = 0; i < count; i++) {
        own[i] = value(trial, rank, i);
    }
}

void trial_check(const trial_t *trial)
{
    assert_int_equal(trial->status, WEFT_OK);
    const int contributors = trial->plan->collective == WEFT_BCAST ? 1 : trial->comm.size;
    for (size_t i = 0; i < trial->count; i++) {
        uint32_t sum = 0;
        for (int rank = 0; rank < contributors; rank++) {
            sum += value(trial, rank, i);
        }
        if (trial->result[i] != sum) {
            fail_msg("rank %d has a wrong element %zu of %zu", trial->comm.rank, i, trial->count);
        }
    }
}

void trial_destroy(trial_t *trial)
{
    weft_engine_run_trim(&trial->run, 0);
    weft_plan_release(trial->run.args.shortened);
    weft_plan_release(trial->plan);
    free(trial->input);
    free(trial->result);
}
