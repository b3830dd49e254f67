#include "ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RECORDS = 8, MAX_LINES = 256, PATIENCE_SECONDS = 300 };

/* What a rank has published. */
typedef struct record {
    char key[32];
    int fence;
    void *data;
    size_t bytes;
} record_t;

typedef struct oob_message {
    weft_node_t node;
    int sender;
    size_t length;
    char bytes[];
} oob_message_t;

rank_t ranks[MAX_RANKS];
int rank_count;
bool ranks_fence_locally;

static const char *const host_names[MAX_RANKS] = {"n0", "n1", "n2", "n3"};
static pthread_barrier_t barrier;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the rest */
static record_t records[MAX_RANKS][MAX_RECORDS];
static weft_node_t oob_queues[MAX_RANKS][WEFT_OOB_TOPIC_COUNT];
static char *lines[MAX_LINES];
static int line_count;

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    require(memory != NULL, "out of memory");
    return memory;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's name
__typeof__(weft_log) __wrap_weft_log;
__typeof__(weft_shm_file_open) __wrap_weft_shm_file_open, __real_weft_shm_file_open;

int __wrap_weft_shm_file_open(weft_segment_address_t address)
{
    return ranks[ports_rank].lacks_store ? -1 : __real_weft_shm_file_open(address);
}

void __wrap_weft_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&lock);
    if (line_count < MAX_LINES) {
        require(vasprintf(&lines[line_count], format, arguments) >= 0, "out of memory");
        fprintf(stderr, "weft: %s\n", lines[line_count++]);
    }
    pthread_mutex_unlock(&lock);
    va_end(arguments);
}
// NOLINTEND(bugprone-reserved-identifier)

int ranks_said(const char *text)
{
    int count = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < line_count; i++) {
        count += strstr(lines[i], text) != NULL;
    }
    pthread_mutex_unlock(&lock);
    return count;
}

static void publish(const weft_runtime_t *runtime, const char *key, const void *data, size_t bytes)
{
    const rank_t *rank = &ranks[runtime->rank];
    if (rank->lost_fence == rank->fences + 1) {
        return;
    }
    pthread_mutex_lock(&lock);
    record_t *record = records[runtime->rank];
    while (record->data != NULL) {
        require(++record < records[runtime->rank] + MAX_RECORDS, "too many records");
    }
    *record = (record_t){"", rank->fences + 1, memcpy(allocate(bytes), data, bytes), bytes};
    snprintf(record->key, sizeof record->key, "%s", key);
    pthread_mutex_unlock(&lock);
}

static void fence(const weft_runtime_t *runtime)
{
    pthread_barrier_wait(&barrier);
    ranks[runtime->rank].fences++;
}

static void *lookup(const weft_runtime_t *runtime, int rank, const char *key, size_t *bytes)
{
    const bool is_local = ranks[rank].runtime.first_local_rank == runtime->first_local_rank;
    const int last_fence = ranks_fence_locally && !is_local ? 1 : ranks[runtime->rank].fences;
    void *copy = NULL;
    ranks[runtime->rank].lookups++;
    *bytes = 0;
    pthread_mutex_lock(&lock);
    for (const record_t *record = records[rank]; record < records[rank] + MAX_RECORDS; record++) {
        if (copy == NULL && record->fence <= last_fence && strcmp(record->key, key) == 0) {
            *bytes = record->bytes;
            copy = memcpy(allocate(*bytes), record->data, *bytes);
        }
    }
    pthread_mutex_unlock(&lock);
    return copy;
}

static char *host_of(const weft_runtime_t *runtime, int rank)
{
    (void) runtime;
    char *name = NULL;
    return asprintf(&name, "node%d", ranks[rank].runtime.first_local_rank) < 0 ? NULL : name;
}

static void oob_send(const weft_runtime_t *runtime, weft_oob_topic_t topic, int rank,
                     const void *data, size_t bytes)
{
    oob_message_t *message = allocate(sizeof *message + bytes);
    message->sender = runtime->rank;
    message->length = bytes;
    memcpy(message->bytes, data, bytes);
    pthread_mutex_lock(&lock);
    weft_list_append(&oob_queues[rank][topic], &message->node);
    pthread_mutex_unlock(&lock);
}

static void *oob_receive(const weft_runtime_t *runtime, weft_oob_topic_t topic, int *rank)
{
    pthread_mutex_lock(&lock);
    oob_message_t *message = (oob_message_t *) weft_list_pop(&oob_queues[runtime->rank][topic]);
    pthread_mutex_unlock(&lock);
    if (message == NULL) {
        return NULL;
    }
    *rank = message->sender;
    return memmove(message, message->bytes, message->length);
}

static weft_port_t *open_pml(const weft_runtime_t *runtime)
{
    return ranks[runtime->rank].lacks_pml ? NULL : ports_pml(runtime->rank);
}

static void abort_job(const weft_runtime_t *runtime)
{
    (void) runtime;
    _exit(ABORTED);
}

void ranks_create(int count, int per_host)
{
    static const weft_runtime_ops_t ops = {.publish = publish,
                                           .fence = fence,
                                           .lookup = lookup,
                                           .host_of = host_of,
                                           .oob_send = oob_send,
                                           .oob_receive = oob_receive,
                                           .open_pml = open_pml,
                                           .abort = abort_job};
    alarm(PATIENCE_SECONDS); /* ranks that disagree wait for each other for ever */
    unsetenv("UCX_NET_DEVICES");
    ports_open();
    rank_count = count;
    ranks_fence_locally = false;
    pthread_barrier_init(&barrier, NULL, (unsigned) count);
    for (int i = 0; i < count; i++) {
        for (int topic = 0; topic < WEFT_OOB_TOPIC_COUNT; topic++) {
            weft_node_init(&oob_queues[i][topic]);
        }
        ranks[i] = (rank_t){.runtime = {.ops = &ops,
                                        .rank = i,
                                        .size = count,
                                        .first_local_rank = i - i % per_host,
                                        .spans_hosts = per_host < count,
                                        .job_number = 77,
                                        .host = host_names[i / per_host],
                                        .build = "this build",
                                        .pml = "ob1"},
                            .config = {.priority = 70,
                                       .enable = true,
                                       .progress_polls = 8,
                                       .reinject = (1 << WEFT_TRAFFIC_COUNT) - 1,
                                       .reroute_timeout = 250,
                                       .drop_timeout = 15000,
                                       .hang_timeout = 600000},
                            .hang = {.context = &ranks[i].context, .stats = &ranks[i].stats}};
    }
}

static void *start_rank(void *argument)
{
    rank_t *rank = argument;
    ports_rank = rank->runtime.rank;
    if (!rank->lacks_weft) {
        weft_core_context_open(&rank->context, &rank->runtime, &rank->config, rank->objection);
    }
    fence(&rank->runtime);
    rank->active = !rank->lacks_weft &&
                   weft_core_context_start(&rank->context, &rank->speaker, &rank->why_not);
    if (rank->active) {
        char everybody[] = "0123";
        everybody[rank_count] = '\0';
        require(ranks_open_comm(rank, &rank->world, everybody, 0, "world") == NULL, "no world");
    }
    return NULL;
}

void ranks_start(void)
{
    pthread_t threads[MAX_RANKS];
    const int count = rank_count;
    for (int i = 0; i < count; i++) {
        require(pthread_create(&threads[i], NULL, start_rank, &ranks[i]) == 0, "no thread");
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

int ranks_destroy(void **state)
{
    (void) state;
    for (rank_t *rank = ranks; rank < ranks + rank_count; rank++) {
        if (rank->active) {
            weft_net_retire(rank->context.path.net);
        }
    }
    for (int i = 0; i < rank_count; i++) {
        weft_core_comm_close(&ranks[i].world);
        weft_diag_hang_close(&ranks[i].hang);
        weft_core_context_close(&ranks[i].context);
        for (int j = 0; j < MAX_RECORDS; j++) {
            free(records[i][j].data);
            records[i][j] = (record_t){0};
        }
        for (int topic = 0; topic < WEFT_OOB_TOPIC_COUNT; topic++) {
            for (weft_node_t *message; (message = weft_list_pop(&oob_queues[i][topic])) != NULL;) {
                free(message);
            }
        }
    }
    while (line_count > 0) {
        free(lines[--line_count]);
    }
    pthread_barrier_destroy(&barrier);
    ports_close();
    return 0;
}

static int job_rank_of(void *members, int rank)
{
    const char member = ((const char *) members)[rank];
    return member == 'x' ? -1 : member - '0';
}

const char *ranks_open_comm(rank_t *rank, weft_communicator_t *comm, const char *members,
                            uint64_t context_id, const char *label)
{
    const weft_rank_map_t map = {(int) strlen(members),
                                 (int) (strchr(members, '0' + rank->runtime.rank) - members),
                                 job_rank_of, (void *) members};
    *comm = (weft_communicator_t){0};
    return weft_core_comm_open(comm, &rank->context, &map, context_id, label);
}

static void allreduce_finished(weft_core_call_t *call)
{
    allreduce_t *allreduce = WEFT_OWNER(call, allreduce_t, call);
    allreduce->finished_in_background = weft_net_in_background;
    require(!atomic_exchange_explicit(&allreduce->finished, true, memory_order_release),
            "a call finished twice");
}

void allreduce_prepare(allreduce_t *allreduce, weft_communicator_t *comm, size_t words)
{
    const size_t bytes = words * sizeof(uint32_t);
    *allreduce = (allreduce_t){
        .call = {.comm = comm, .shape = &allreduce->shape, .finished = allreduce_finished},
        .shape = {.collective = WEFT_ALLREDUCE, .bytes = bytes, .unit = sizeof(uint32_t)},
        .rank = &ranks[comm->context->job.rank],
        .input = allocate(bytes),
        .result = allocate(bytes)};
    weft_core_call_t *call = &allreduce->call;
    require(weft_core_comm_plan(comm, call->shape, &call->plan) == WEFT_OK, "no plan");
    call->run.args = (weft_run_args_t){
        .plan = call->plan,
        .bytes = bytes,
        .buffers = {[WEFT_BUFFER_INPUT].base = (char *) allreduce->input,
                    [WEFT_BUFFER_RESULT].base = (char *) allreduce->result},
        .reducer = weft_engine_reducer_kernel(WEFT_OP_SUM, WEFT_UNSIGNED, sizeof(uint32_t))};
    require(weft_core_call_prepare(call) == WEFT_OK, "out of memory");
}

/* Rank r gives r + 1 times this. */
static uint32_t word_of(uint64_t sequence, uint32_t call, size_t at)
{
    return (uint32_t) (at * 2654435761U + sequence) * (2 * call + 1);
}

void allreduce_start(allreduce_t *allreduce, weft_sequence_t *sequence)
{
    const uint32_t factor = (uint32_t) allreduce->call.comm->base.rank + 1;
    for (size_t at = 0; at < allreduce->shape.bytes / sizeof(uint32_t); at++) {
        allreduce->input[at] = factor * word_of(sequence->name, sequence->calls, at);
    }
    atomic_store_explicit(&allreduce->finished, false, memory_order_relaxed);
    allreduce->started =
        weft_diag_stats_start(&allreduce->rank->stats, &allreduce->call.run.args,
                              sequence == &allreduce->call.comm->sequences[WEFT_BLOCKING_CALLS]);
    weft_core_call_start(&allreduce->call, sequence);
}

weft_status_t allreduce_end(allreduce_t *allreduce)
{
    const weft_run_args_t *args = &allreduce->call.run.args;
    const weft_status_t status = allreduce->call.status;
    weft_diag_stats_end(&allreduce->rank->stats, args, allreduce->started);
    weft_diag_hang_end(&allreduce->rank->hang.reported, args, status);
    const uint32_t factor = (uint32_t) (args->comm->size * (args->comm->size + 1) / 2);
    for (size_t at = 0; status == WEFT_OK && at < args->bytes / sizeof(uint32_t); at++) {
        require(allreduce->result[at] == factor * word_of(args->sequence, args->call, at),
                "a sum is wrong");
    }
    return status;
}

weft_status_t allreduce_wait(allreduce_t *allreduce)
{
    for (int i = 0; !allreduce->finished; i = (i + 1) % rank_count) {
        weft_engine_progress(ranks[i].context.engine);
    }
    return allreduce_end(allreduce);
}

void allreduce_free(allreduce_t *allreduce)
{
    weft_core_call_clear(&allreduce->call);
    weft_core_call_free(&allreduce->call);
    free(allreduce->input);
    free(allreduce->result);
}

void ranks_allreduce(weft_sequence_id_t sequence, size_t words)
{
    allreduce_t parts[MAX_RANKS];
    const int count = rank_count;
    for (int i = 0; i < count; i++) {
        allreduce_prepare(&parts[i], &ranks[i].world, words);
        allreduce_start(&parts[i], &ranks[i].world.sequences[sequence]);
    }
    for (int i = 0; i < count; i++) {
        assert_int_equal(allreduce_wait(&parts[i]), WEFT_OK);
        allreduce_free(&parts[i]);
    }
}
