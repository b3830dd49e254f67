#include "job.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/clock.h"
#include "weft/base/hash.h"
#include "weft/bcol/planner.h"
#include "weft/core/epoch.h"

enum {
    HANDED_BACK = 0xee,
    RECURRING_CALLS = 1000, /* so that each call has a packed schedule */
    IDLE_TURNS = 17,        /* an idle engine skips all but one of these */
};

typedef struct rank rank_t;

/* One rank's part in a call. */
typedef struct operation {
    rank_t *rank;
    int index;
    weft_shape_t shape;
    weft_plan_t *plan;
    weft_plan_t *detour;
    weft_plan_t *update_plan;
    weft_run_t run;
    weft_epoch_update_t update;
    int unfinished_runs;
    weft_status_t status;
    uint32_t *input;
    uint32_t *result;
    size_t input_bytes;
    size_t result_bytes;
} operation_t;

struct rank {
    weft_comm_t comm;
    weft_planner_t *planner;
    weft_engine_t *engine;
    weft_epoch_chain_t chains[2]; /* of the blocking calls, and of the others */
    operation_t operations[MAX_CALLS];
    int started;
    int finished;
    uint64_t started_at;
    bool blocked;
};

static struct {
    weft_table_t *table;
    weft_setting_t setting;
    int job_ranks[MAX_RANKS];
    rank_t ranks[MAX_RANKS];
    call_t calls[MAX_CALLS];
    int call_count;
    int errors;
} job;

/* The linker gives the engine the simulator's clock, and lets it treat the fake ports as UCX's. */
__typeof__(clock_gettime) __wrap_clock_gettime;
__typeof__(weft_net_descriptor) __wrap_weft_net_descriptor;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void) clock;
    *now = (struct timespec){(time_t) (wires.now / WEFT_SECOND), (long) (wires.now % WEFT_SECOND)};
    return 0;
}

int __wrap_weft_net_descriptor(const weft_net_t *net)
{
    (void) net;
    return job.setting.source_routed ? 0 : -1;
}

static void require_ok(weft_status_t status)
{
    if (status != WEFT_OK) {
        abort();
    }
}

static uint32_t word_of(int call, int rank, size_t at)
{
    return (uint32_t) (at * 2654435761U) + (uint32_t) (call * MAX_RANKS + rank + 1) * 40503U;
}

/* In [1, 2), with all the digits in use. */
static uint32_t float_of(int rank, size_t at)
{
    return 0x3f800000 | word_of(0, rank, at) >> 9;
}

static uint32_t expected(const operation_t *operation, size_t at)
{
    const weft_shape_t *shape = &operation->shape;
    const weft_comm_t *comm = &operation->rank->comm;
    const size_t block = shape->bytes / sizeof(uint32_t);
    if (shape->collective == WEFT_BCAST) {
        return word_of(operation->index, shape->root, at);
    }
    if (shape->collective != WEFT_ALLREDUCE) {
        const size_t mine = shape->collective == WEFT_ALLTOALL ? (size_t) comm->rank * block : 0;
        return word_of(operation->index, (int) (at / block), mine + at % block);
    }
    uint32_t sum = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        sum += word_of(operation->index, rank, at);
    }
    return sum;
}

static bool is_right(const operation_t *operation, size_t at)
{
    if (!operation->shape.inexact) {
        return operation->result[at] == expected(operation, at);
    }
    float value;
    double sum = 0;
    for (int rank = 0; rank < operation->rank->comm.size; rank++) {
        memcpy(&value, &(uint32_t){float_of(rank, at)}, sizeof value);
        sum += value;
    }
    memcpy(&value, &operation->result[at], sizeof value);
    return value > sum * (1 - 1e-6) && value < sum * (1 + 1e-6);
}

/* The buffers are spoiled at once, so that a late read shows. */
static void run_finished(operation_t *operation, weft_status_t status)
{
    operation->status = status != WEFT_OK ? status : operation->status;
    if (--operation->unfinished_runs > 0) {
        return;
    }
    bool right = true;
    for (size_t at = 0; at < operation->result_bytes / sizeof(uint32_t); at++) {
        right &= is_right(operation, at);
    }
    wires_require(right || operation->status != WEFT_OK, "a call succeeded with wrong data");

    rank_t *rank = operation->rank;
    call_t *call = &job.calls[operation->index];
    if (call->rounds) {
        call->result_digests[rank->comm.rank] =
            weft_hash_bytes(0, operation->result, operation->result_bytes);
    }
    memset(operation->input, HANDED_BACK, operation->input_bytes);
    memset(operation->result, HANDED_BACK, operation->result_bytes);
    call->statuses[rank->comm.rank] = operation->status;
    job.errors += operation->status != WEFT_OK;
    rank->finished++;
    rank->blocked &= call->overlaps;
}

static void main_run_finished(weft_run_t *run, weft_status_t status)
{
    run_finished(WEFT_OWNER(run, operation_t, run), status);
}

static void update_finished(weft_epoch_update_t *update, weft_status_t status)
{
    run_finished(WEFT_OWNER(update, operation_t, update), status);
}

static void note_epoch(call_t *call, const weft_epoch_t *epoch)
{
    const int count = weft_fabric_epoch_count(epoch);
    const uint64_t digest = weft_fabric_epoch_id(epoch);
    wires_require(!call->launched || digest == call->epoch_digest || job.errors > 0 ||
                      wires_said("cannot reach") > 0,
                  "ranks planned one call around different links");
    call->launched = true;
    call->links_avoided = count;
    call->epoch_digest = digest;
}

static void launch(weft_epoch_update_t *update, weft_aged_epoch_t epoch)
{
    operation_t *operation = WEFT_OWNER(update, operation_t, update);
    note_epoch(&job.calls[operation->index], epoch.epoch);
    weft_shape_t shape = operation->shape;
    shape.epoch = epoch.epoch;
    require_ok(weft_bcol_planner_get(operation->rank->planner, &shape, &operation->detour));
    operation->run.args.plan = operation->detour;
    weft_engine_start(operation->rank->engine, &operation->run);
}

static uint32_t *filled(const operation_t *operation, size_t bytes)
{
    uint32_t *words = malloc(bytes + 1);
    if (words == NULL) {
        abort();
    }
    const int rank = operation->rank->comm.rank;
    for (size_t at = 0; at < bytes / sizeof *words; at++) {
        words[at] =
            operation->shape.inexact ? float_of(rank, at) : word_of(operation->index, rank, at);
    }
    return words;
}

static void prepare(operation_t *operation, const call_t *call)
{
    const rank_t *rank = operation->rank;
    const weft_comm_t *comm = &rank->comm;
    operation->shape = (weft_shape_t){.collective = call->collective,
                                      .root = call->collective == WEFT_BCAST ? call->root : 0,
                                      .bytes = call->bytes,
                                      .calls = RECURRING_CALLS,
                                      .inexact = call->rounds,
                                      .unit = call->collective == WEFT_ALLREDUCE ? 4 : 1};
    operation->input_bytes = weft_plan_shape_input_bytes(&operation->shape, comm->size, comm->rank);
    operation->result_bytes =
        weft_plan_shape_result_bytes(&operation->shape, comm->size, comm->rank);
    operation->input = filled(operation, operation->input_bytes);
    operation->result = filled(operation, operation->result_bytes);
    require_ok(weft_bcol_planner_get(rank->planner, &operation->shape, &operation->plan));
    operation->run.finished = main_run_finished;
    operation->run.args = (weft_run_args_t){
        .plan = operation->plan,
        .comm = comm,
        .sequence = weft_hash(comm->name, call->overlaps),
        .call = (uint32_t) operation->index,
        .buffers = {[WEFT_BUFFER_INPUT].base = (char *) operation->input,
                    [WEFT_BUFFER_RESULT].base = (char *) operation->result},
        .reducer = weft_engine_reducer_kernel(
            WEFT_OP_SUM, call->rounds ? WEFT_FLOATING : WEFT_UNSIGNED, sizeof(uint32_t))};
}

static void start_next(rank_t *rank)
{
    const call_t *call = &job.calls[rank->started];
    operation_t *operation = &rank->operations[rank->started];
    *operation = (operation_t){.rank = rank, .index = rank->started++, .unfinished_runs = 1};
    rank->started_at = wires.now;
    rank->blocked = !call->overlaps;
    prepare(operation, call);
    if (!operation->plan->follows_faults || !job.setting.source_routed) {
        weft_engine_start(rank->engine, &operation->run);
        return;
    }
    const weft_shape_t shape = weft_core_epoch_shape();
    operation->unfinished_runs = 2;
    operation->update = (weft_epoch_update_t){.launch = launch, .finished = update_finished};
    require_ok(weft_bcol_planner_get(rank->planner, &shape, &operation->update_plan));
    require_ok(
        weft_core_epoch_update_prepare(&operation->update, &rank->comm, operation->update_plan));
    weft_core_epoch_update_start(&operation->update, &rank->chains[call->overlaps], rank->engine,
                                 wires.nets[rank->comm.rank], &operation->run.args);
}

static void drive(int index)
{
    rank_t *rank = &job.ranks[index];
    for (int idle = 0; idle < IDLE_TURNS && wires.now >= wires.stopped_until[index];) {
        if (!rank->blocked && rank->started < job.call_count &&
            wires.now >= rank->started_at + job.calls[rank->started].delay) {
            start_next(rank);
            idle = 0;
        } else if (weft_engine_progress(rank->engine) > 0) {
            idle = 0;
        } else {
            idle += rank->finished < rank->started && idle > 0 ? IDLE_TURNS : 1;
        }
    }
}

void job_open(const char *fabric, int ranks_per_host, bool source_routed, uint64_t seed)
{
    wires_open(fabric, ranks_per_host, source_routed, seed);
    wires.partition_timeout = 0;
    memset(&job, 0, sizeof job);
    weft_error_t error;
    require_ok(weft_bcol_table_create(&(weft_table_sources_t){0}, &job.table, &error));
    job.setting = (weft_setting_t){
        .table = job.table, .fabric = wires.fabric, .source_routed = source_routed};
    require_ok(weft_bcol_levels_parse(NULL, &job.setting.levels, &error));

    const int size = wires.members.size;
    weft_place_t places[MAX_RANKS];
    for (int i = 0; i < size; i++) {
        places[i] = (weft_place_t){
            {WEFT_ANYWHERE, WEFT_ANYWHERE, WEFT_ANYWHERE, wires.hosts[i], WEFT_ANYWHERE}};
        job.job_ranks[i] = i;
    }
    for (int i = 0; i < size; i++) {
        rank_t *rank = &job.ranks[i];
        rank->comm = (weft_comm_t){1, size, i, job.job_ranks};
        rank->engine = weft_engine_create(size, i, wires.nets[i], false);
        require_ok(rank->engine != NULL ? WEFT_OK : WEFT_NO_MEMORY);
        require_ok(weft_bcol_planner_create(&job.setting, places, size, i, &rank->planner));
    }
}

void job_close(void)
{
    for (rank_t *rank = job.ranks; rank < job.ranks + wires.members.size; rank++) {
        weft_engine_destroy(rank->engine);
        for (operation_t *at = rank->operations; at < rank->operations + rank->started; at++) {
            weft_engine_run_trim(&at->run, 0);
            weft_core_epoch_update_free(&at->update);
            weft_plan_release(at->plan);
            weft_plan_release(at->detour);
            weft_plan_release(at->update_plan);
            free(at->input);
            free(at->result);
        }
        weft_core_epoch_chain_clear(&rank->chains[0]);
        weft_core_epoch_chain_clear(&rank->chains[1]);
        weft_bcol_planner_destroy(rank->planner);
    }
    weft_bcol_table_destroy(job.table);
    wires_close();
}

void job_reproduce(void)
{
    job.setting.reproducible = true;
}

const call_t *job_add(call_t call)
{
    for (int rank = 0; rank < MAX_RANKS; rank++) {
        call.statuses[rank] = WEFT_PENDING;
    }
    job.calls[job.call_count] = call;
    return &job.calls[job.call_count++];
}

static bool is_finished(void)
{
    bool all = true;
    for (int rank = 0; rank < wires.members.size; rank++) {
        all &= job.ranks[rank].finished == job.call_count;
    }
    return all;
}

/* A rank is driven when its net has an event, and every few milliseconds for the engine's timers.
 */
static bool run(uint64_t duration, bool stops_early)
{
    const uint64_t end = wires.now + duration;
    for (uint64_t turn = 0;
         wires.now < end && wires.violation == NULL && !(stops_early && is_finished());) {
        if (wires.now >= turn) {
            turn = wires.now + 5 * MS;
            for (int rank = 0; rank < wires.members.size; rank++) {
                drive(rank);
            }
        }
        wires_step(weft_min(turn, end), drive);
    }
    return is_finished() && wires.violation == NULL;
}

bool job_run_for(uint64_t duration)
{
    return run(duration, false);
}

bool job_finish(uint64_t patience)
{
    return run(patience, true);
}

int job_errors(void)
{
    return job.errors;
}
