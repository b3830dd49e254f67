/* What Weft takes from a process, and how it does without. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/call.h"
#include "support/comm.h"
#include "support/scenario.h"

enum { SMALL = 5, LARGE = 100000, SHARED_BYTES_PER_RANK = 16 << 20 };

typedef struct footprint {
    size_t threads;
    size_t descriptors;
    size_t shared_mappings;
} footprint_t;

static size_t count_paths(const char *pattern)
{
    glob_t found;
    expect(glob(pattern, GLOB_NOSORT, NULL, &found) == 0, "nothing matches %s", pattern);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static footprint_t measure(void)
{
    footprint_t footprint = {.threads = count_paths("/proc/self/task/*"),
                             .descriptors = count_paths("/proc/self/fd/*")};
    FILE *maps = fopen("/proc/self/maps", "r");
    expect(maps != NULL, "cannot read /proc/self/maps");
    char line[1024];
    while (fgets(line, sizeof line, maps) != NULL) {
        footprint.shared_mappings += strstr(line, " rw-s ") != NULL;
    }
    fclose(maps);
    return footprint;
}

static void use(void)
{
    run_every_collective(MPI_COMM_WORLD, SMALL);
    run_every_collective(MPI_COMM_WORLD, LARGE);
}

static void print_footprint(void)
{
    const footprint_t footprint = measure();
    printf("rank %d: %zu threads, %zu descriptors, %zu shared mappings\n", rank_in(MPI_COMM_WORLD),
           footprint.threads, footprint.descriptors, footprint.shared_mappings);
}

static void churn_communicators(int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm comm = comm_derive(MPI_COMM_WORLD, i % 4 == 0 ? COMM_SHUFFLED : COMM_DUPLICATE, i);
        const spec_t spec = spec_plain(i % NEIGHBOR_ALLGATHER, i % FORM_COUNT, SMALL);
        run_case(&spec, comm);
        MPI_Comm_free(&comm);
    }
}

static void churn(void)
{
    /* The least that could leak with each is one 16-byte allocation. */
    enum { COMMUNICATORS = 20000, ALLOWED_GROWTH = COMMUNICATORS * 16 / 2 };
    churn_communicators(COMMUNICATORS / 10);
    const footprint_t before = measure();
    const size_t heap_before = heap_in_use();
    churn_communicators(COMMUNICATORS);
    const size_t heap_after = heap_in_use();
    const footprint_t after = measure();
    expect(heap_after < heap_before + ALLOWED_GROWTH, "the heap grew from %zu to %zu bytes",
           heap_before, heap_after);
    expect(memcmp(&before, &after, sizeof before) == 0, "threads, descriptors or mappings leaked");
}

/* Fills in the path and status of the one file of shared memory that this rank holds for Weft. */
static void find_segment(char *path, size_t size, struct stat *status)
{
    int found = 0;
    for (int descriptor = 0; descriptor < FD_SETSIZE; descriptor++) {
        char link[64];
        char target[256] = "";
        snprintf(link, sizeof link, "/proc/%d/fd/%d", getpid(), descriptor);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "memfd:weft") != NULL) {
            snprintf(path, size, "%s", link);
            found += fstat(descriptor, status) == 0;
        }
    }
    expect(found == 1, "this rank has %d segments", found);
}

static void shared_budget(void)
{
    MPI_Comm comms[200];
    const spec_t spec = spec_plain(ALLTOALL, FORM_NONBLOCKING, LARGE / 10);
    use();
    const footprint_t before = measure();
    for (int i = 0; i < LENGTH(comms); i++) {
        comms[i] = comm_derive(MPI_COMM_WORLD, COMM_SHUFFLED, i);
        run_case(&spec, comms[i]);
    }
    expect(measure().shared_mappings == before.shared_mappings, "communicators took shared memory");

    char path[64];
    struct stat status = {0};
    find_segment(path, sizeof path, &status);
    expect(status.st_size <= SHARED_BYTES_PER_RANK, "the segment has %ld bytes",
           (long) status.st_size);
    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Comm_free(&comms[i]);
    }
}

static void privacy(void)
{
    enum { NOBODY = 65534 };
    char path[64];
    struct stat status = {0};
    find_segment(path, sizeof path, &status);
    expect((status.st_mode & (S_IRWXG | S_IRWXO)) == 0, "the segment's mode is %o", status.st_mode);
    expect(status.st_nlink == 0, "the segment has a name");

    /* Only root can try it as somebody else. */
    const pid_t child = fork();
    if (child == 0) {
        const bool is_stranger = getuid() == 0 && setuid(NOBODY) == 0;
        _exit(is_stranger && open(path, O_RDONLY) >= 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int outcome = -1;
    waitpid(child, &outcome, 0);
    expect(outcome == 0, "another user opened the segment");
}

static void use_without_descriptors(void)
{
    MPI_Comm line = comm_derive(MPI_COMM_WORLD, COMM_LINE, 0); /* loads Open MPI's topologies */
    MPI_Comm_free(&line);

    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (rank_in(MPI_COMM_WORLD) == 1) {
        const int lowest_free = dup(STDERR_FILENO);
        close(lowest_free);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free, limit.rlim_max});
        expect(dup(STDERR_FILENO) < 0, "there are still descriptors");
    }
    use();
    setrlimit(RLIMIT_NOFILE, &limit);
}

static double cpu_seconds(void)
{
    return (double) clock() / CLOCKS_PER_SEC;
}

/* The last rank is late twice: for a small call, and as one reader of a large one. */
static void late_rank(void)
{
    static const int counts[] = {SMALL, 10 * LARGE};
    for (int i = 0; i < LENGTH(counts); i++) {
        const spec_t spec = spec_plain(i == 0 ? ALLREDUCE : BCAST, FORM_BLOCKING, counts[i]);
        call_t *call = call_create(&spec, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        const double before = cpu_seconds();
        sleep(call->rank == size_of(MPI_COMM_WORLD) - 1 ? 2 : 0);
        call_start(call);
        MPI_Barrier(MPI_COMM_WORLD);
        expect(cpu_seconds() - before < 0.5, "it spun for %g s", cpu_seconds() - before);
        call_finish(call);
    }
}

static void late_for_requests(void)
{
    enum { ONE, ANY, SOME, ALL, WAYS };
    for (int way = 0; way < WAYS; way++) {
        MPI_Request requests[3] = {MPI_REQUEST_NULL};
        const double before = cpu_seconds();
        sleep(rank_in(MPI_COMM_WORLD) == 0 ? 1 : 0);
        MPI_Ibarrier(MPI_COMM_WORLD, &requests[1]);
        MPI_Ibarrier(MPI_COMM_WORLD, &requests[2]);
        if (way == ONE) {
            MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
        } else if (way == ANY) {
            MPI_Waitany(3, requests, &(int){0}, MPI_STATUS_IGNORE);
        } else if (way == SOME) {
            MPI_Waitsome(3, requests, &(int){0}, (int[3]){0}, MPI_STATUSES_IGNORE);
        }
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        expect(cpu_seconds() - before < 0.25, "it spun for %g s", cpu_seconds() - before);
    }
}

/* The others join the barrier only once rank 0 has seen its receive fail. */
static void waitall_ends_on_an_error(void)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    int data[2] = {0};
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) {
        MPI_Status statuses[2];
        MPI_Ibarrier(MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
        expect(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS, "there was no error");
    } else if (rank == 1) {
        MPI_Send(data, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(other);
    MPI_Comm_free(&other);
    if (rank != 0) {
        MPI_Ibarrier(MPI_COMM_WORLD, &requests[0]);
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

/* Rank 1 reaches the barrier only once rank 0, which sleeps in it, has served its receive. */
static void sleeper_serves_messages(void)
{
    int *data = allocate(10 * LARGE, sizeof *data);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank_in(MPI_COMM_WORLD) == 0) {
        MPI_Irecv(data, 10 * LARGE, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    } else if (rank_in(MPI_COMM_WORLD) == 1) {
        usleep(100 * 1000);
        MPI_Ssend(data, 10 * LARGE, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(data);
}

/* As a container's default profile does. */
static void deny_single_copy(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    const struct sock_fprog program = {LENGTH(filter), filter};
    expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
               prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
           "cannot install a filter: %m");
}

/* Rank 1 dies with a call under way, which the others can never finish. */
static void die(void)
{
    const spec_t spec = spec_plain(ALLREDUCE, FORM_NONBLOCKING, 40 * LARGE);
    call_t *call = call_create(&spec, MPI_COMM_WORLD);
    call_start(call);
    if (call->rank == 1) {
        raise(SIGKILL);
    }
    call_finish(call);
    fail("an allreduce finished without rank 1");
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"use", use},
        {"print_footprint", print_footprint},
        {"churn", churn},
        {"shared_budget", shared_budget},
        {"privacy", privacy},
        {"late_rank", late_rank},
        {"late_for_requests", late_for_requests},
        {"waitall_error", waitall_ends_on_an_error},
        {"sleeper_serves_messages", sleeper_serves_messages},
        {"use_without_descriptors", use_without_descriptors},
        {"deny_single_copy", deny_single_copy},
        {"die", die},
    };
    (void) argc;
    return run_scenarios(scenarios, LENGTH(scenarios), argv);
}
