/* How start-up grows with the job. For 1,000 to 1,000,000 ranks, the 128 of one host start as
 * processes, open MPI_COMM_WORLD, and begin a small allreduce. With one rail a job takes the PML,
 * and with two it takes UCX. `startup RANKS...` runs only those sizes.
 * Exits with 1 if, up to 100,000 ranks, the host keeps over 64 MiB or a rank over 2 MiB, or if a
 * record is looked up more than twice, apart from the card that leads the ranks to their store. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "one_host.h"
#include "weft/core/communicator.h"

enum { TARGET_RANKS = 100000, MAX_HOST_MIB = 64, MAX_RANK_MIB = 2, MAX_LOOKUPS = 2 };

typedef struct usage {
    double mib; /* that only this process has */
    double store_mib;
    double seconds;
} usage_t;

/* Resident, with the page tables. */
static double private_mib(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    require(status != NULL, "cannot read /proc/self/status");
    double kib = 0;
    for (char line[256]; fgets(line, sizeof line, status) != NULL;) {
        if (strncmp(line, "RssAnon:", 8) == 0 || strncmp(line, "VmPTE:", 6) == 0) {
            kib += strtod(strchr(line, ':') + 1, NULL);
        }
    }
    fclose(status);
    return kib / 1024;
}

static int same_rank(void *group, int rank)
{
    (void) group;
    return rank;
}

static void never_finishes(weft_run_t *run, weft_status_t status)
{
    (void) run, (void) status;
}

/* No other host answers, but the rank plans the call and meets its first peers. */
static void begin_allreduce(weft_context_t *context)
{
    static weft_communicator_t world;
    static double operand;
    static double sum;
    static weft_run_t run;
    const weft_rank_map_t ranks = {context->job.size, context->job.rank, same_rank, NULL};
    const weft_shape_t shape = {
        .collective = WEFT_ALLREDUCE, .bytes = sizeof sum, .unit = sizeof sum};
    weft_plan_t *plan = NULL;
    require(weft_core_comm_open(&world, context, &ranks, 0, NULL) == NULL &&
                weft_core_comm_plan(&world, &shape, &plan) == WEFT_OK,
            "planning failed");
    run.args = (weft_run_args_t){
        .plan = plan,
        .comm = &world.base,
        .bytes = sizeof sum,
        .buffers = {[WEFT_BUFFER_INPUT].base = (char *) &operand,
                    [WEFT_BUFFER_RESULT].base = (char *) &sum},
        .reducer = weft_engine_reducer_kernel(WEFT_OP_SUM, WEFT_UNSIGNED, sizeof sum)};
    run.finished = never_finishes;
    require(weft_engine_run_reserve(&run) == WEFT_OK, "out of memory");
    weft_engine_start(context->engine, &run);
    weft_engine_progress(context->engine);
}

/* Frees nothing, since its process ends with it. */
static usage_t run_rank(int rank, int rails)
{
    static const weft_config_t config = {.priority = 70,
                                         .enable = true,
                                         .adapt = true,
                                         .progress_polls = 8,
                                         .point_to_point = WEFT_P2P_AUTO,
                                         .reroute_timeout = 600000,
                                         .drop_timeout = 600000};
    static weft_context_t context;
    const weft_runtime_t *runtime = one_host_join(rank);
    const double mib_before = private_mib();
    weft_core_context_open(&context, runtime, &config, NULL);
    runtime->ops->fence(runtime);
    int speaker = 0;
    weft_error_t why_not;
    require(weft_core_context_start(&context, &speaker, &why_not), why_not.text);
    require((context.p2p != NULL) == (rails > 1), context.path.summary);
    const double seconds = (double) clock() / CLOCKS_PER_SEC;
    begin_allreduce(&context);
    runtime->ops->fence(runtime);
    struct stat store = {0};
    require(context.store.is_shared && fstat(context.store.descriptor, &store) == 0,
            "the ranks cannot share their store");
    return (usage_t){private_mib() - mib_before, (double) store.st_blocks / 2048, seconds};
}

static void run_ranks(int rails, usage_t *usages)
{
    const pid_t parent = getpid();
    for (int rank = 0; rank < RANKS_PER_HOST; rank++) {
        const pid_t child = fork();
        require(child >= 0, "cannot fork");
        if (child == 0) {
            one_host_end_with(parent);
            usages[rank] = run_rank(rank, rails);
            _exit(0);
        }
    }
    for (int status = 0; wait(&status) > 0;) {
        require(status == 0, "a rank failed");
    }
}

static bool run_row(int size, int rails, usage_t *usages)
{
    one_host_open(size, rails);
    run_ranks(rails, usages);
    double most_mib = 0;
    double total_mib = 0;
    double seconds = 0;
    for (const usage_t *usage = usages; usage < usages + RANKS_PER_HOST; usage++) {
        most_mib = usage->mib > most_mib ? usage->mib : most_mib;
        total_mib += usage->mib;
        seconds += usage->seconds;
    }
    const one_host_lookups_t lookups = one_host_close();
    printf("%-4s %8d %9.1f %9.2f %9.2f %10.3f %10d %9.2f\n", rails > 1 ? "UCX" : "PML", size,
           usages->store_mib, total_mib / RANKS_PER_HOST, most_mib, (double) lookups.total / size,
           lookups.most, seconds);
    return lookups.most <= MAX_LOOKUPS &&
           (size > TARGET_RANKS || (usages->store_mib <= MAX_HOST_MIB && most_mib <= MAX_RANK_MIB));
}

int main(int argc, char **argv)
{
    static const char *const defaults[] = {"1000", "10000", "100000", "1000000", NULL};
    const char *const *sizes = argc > 1 ? (const char *const *) argv + 1 : defaults;
    usage_t *usages = one_host_share(RANKS_PER_HOST * sizeof *usages);
    bool held = true;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%-4s %8s %9s %9s %9s %10s %10s %9s\n", "path", "ranks", "host MiB", "rank MiB",
           "at most", "lookups", "at most", "CPU secs");
    for (int rails = 1; rails <= 2; rails++) {
        for (const char *const *text = sizes; *text != NULL; text++) {
            const long size = strtol(*text, NULL, 10);
            require(size >= 1000 && size <= 1000000, "give sizes from 1000 to 1000000");
            held &= run_row((int) size, rails, usages);
        }
    }
    return held ? 0 : 1;
}
