/* scripted SCRIPT...: each rank follows its script, so that some can be late or out of step.
 * Ranks past the last script follow the last. A script is words joined by commas:
 *
 *   barrier  allreduce=COUNT  reduce=ROOT  bcast=ROOT  allgather  alltoallv    blocking calls
 *   iallreduce=COUNT  start=COUNT  wait    a nonblocking or a persistent allreduce, and its end
 *   ibcast=ROOT  length=COUNT              a nonblocking broadcast, and the length of later ones
 *   tolerate                               errors are returned, and ignored
 *   send=RANK  recv=RANK                   an empty message
 *   ring=COUNT                             sends to the next rank, and receives from the last
 *   other                                  later calls use a communicator in reverse order
 *   nap=MILLISECONDS                       stays outside MPI
 *   sleep=COUNT                            the same, until $WEFT_SAID has so many hang reports
 *   test=COUNT                             waits for those too, but polls MPI meanwhile
 *   pause                                  stays outside MPI until tap.sh's at_pause has acted
 *   repeat=COUNT                           runs what follows, up to `done`, so many times
 *   veto                                   MPI_Finalize will meet a delete callback that fails
 *   say  chdir  spawn  abort  kill
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/support.h"

enum { MAX_COUNT = 1 << 20, POLL_MICROSECONDS = 2000 };

static MPI_Comm comm;
static MPI_Comm other;
static MPI_Request request;
static int ones[MAX_COUNT];
static int sums[MAX_COUNT];
static int bcast_length = 1;
static char *program;

static int hang_reports(void)
{
    const char *path = getenv("WEFT_SAID");
    FILE *said = path != NULL ? fopen(path, "r") : NULL;
    if (said == NULL) {
        fail("cannot read $WEFT_SAID");
    }
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, said) != NULL;) {
        count += strstr(line, "weft: hang: ") != NULL;
    }
    fclose(said);
    return count;
}

static void await_reports(int count, bool polls)
{
    for (int found = 0; hang_reports() < count; usleep(POLL_MICROSECONDS)) {
        if (polls) {
            MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        }
    }
}

static void await_release(void)
{
    const char *directory = getenv("WEFT_PAUSE");
    if (directory == NULL || chdir(directory) != 0) {
        fail("cannot enter $WEFT_PAUSE");
    }
    mkdir("reached", 0700);
    while (access("released", F_OK) != 0) {
        usleep(POLL_MICROSECONDS);
    }
}

/* Each rank sends its rank plus one numbers to every rank. */
static void alltoallv(void)
{
    const int size = size_of(comm);
    int *lists = allocate(4 * (size_t) size, sizeof *lists);
    int *counts[] = {lists, lists + size};
    int *offsets[] = {counts[1] + size, counts[1] + size + size};
    for (int i = 0; i < size; i++) {
        counts[0][i] = rank_in(comm) + 1;
        counts[1][i] = i + 1;
        offsets[1][i] = i * size;
    }
    MPI_Alltoallv(ones, counts[0], offsets[0], MPI_INT, sums, counts[1], offsets[1], MPI_INT, comm);
    free(lists);
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): another word waits for the request
static bool call_collective(const char *word, int number)
{
    if (strcmp(word, "barrier") == 0) {
        MPI_Barrier(comm);
    } else if (strcmp(word, "allreduce") == 0) {
        MPI_Allreduce(ones, sums, number, MPI_INT, MPI_SUM, comm);
        expect(sums[number - 1] == size_of(comm), "the sum is %d", sums[number - 1]);
    } else if (strcmp(word, "reduce") == 0) {
        MPI_Reduce(ones, sums, 1, MPI_INT, MPI_SUM, number, comm);
    } else if (strcmp(word, "bcast") == 0) {
        MPI_Bcast(sums, bcast_length, MPI_INT, number, comm);
    } else if (strcmp(word, "ibcast") == 0) {
        MPI_Ibcast(sums, bcast_length, MPI_INT, number, comm, &request);
    } else if (strcmp(word, "allgather") == 0) {
        MPI_Allgather(ones, number, MPI_INT, sums, number, MPI_INT, comm);
    } else if (strcmp(word, "alltoallv") == 0) {
        alltoallv();
    } else if (strcmp(word, "iallreduce") == 0) {
        MPI_Iallreduce(ones, sums, number, MPI_INT, MPI_SUM, comm, &request);
    } else if (strcmp(word, "start") == 0) {
        PERSISTENT(Allreduce)(ones, sums, number, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
        MPI_Start(&request);
    } else if (strcmp(word, "wait") == 0) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (request != MPI_REQUEST_NULL) {
            MPI_Request_free(&request);
        }
    } else {
        return false;
    }
    return true;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static int refuse_deletion(MPI_Comm self, int key, void *value, void *state)
{
    (void) self, (void) key, (void) value, (void) state;
    return MPI_ERR_OTHER;
}

static void veto(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, refuse_deletion, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void act(const char *word, int number)
{
    if (strcmp(word, "send") == 0) {
        MPI_Send(NULL, 0, MPI_INT, number, 0, MPI_COMM_WORLD);
    } else if (strcmp(word, "recv") == 0) {
        MPI_Recv(NULL, 0, MPI_INT, number, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (strcmp(word, "ring") == 0) {
        const int size = size_of(comm);
        MPI_Sendrecv(ones, number, MPI_INT, (rank_in(comm) + 1) % size, 0, sums, number, MPI_INT,
                     (rank_in(comm) + size - 1) % size, 0, comm, MPI_STATUS_IGNORE);
    } else if (strcmp(word, "kill") == 0) {
        raise(SIGKILL);
    } else if (strcmp(word, "other") == 0) {
        comm = comm == other ? MPI_COMM_WORLD : other;
    } else if (strcmp(word, "length") == 0) {
        bcast_length = number;
    } else if (strcmp(word, "tolerate") == 0) {
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    } else if (strcmp(word, "nap") == 0) {
        usleep(1000 * (unsigned) number);
    } else if (strcmp(word, "sleep") == 0 || strcmp(word, "test") == 0) {
        await_reports(number, word[0] == 't');
    } else if (strcmp(word, "pause") == 0) {
        await_release();
    } else if (strcmp(word, "veto") == 0) {
        veto();
    } else if (strcmp(word, "say") == 0) {
        puts("here");
        fflush(stdout);
    } else if (strcmp(word, "chdir") == 0) {
        expect(chdir("/") == 0, "cannot change directory");
    } else if (strcmp(word, "spawn") == 0) {
        MPI_Comm children = MPI_COMM_NULL;
        MPI_Comm_spawn(program, (char *[]){"barrier", NULL}, 2, MPI_INFO_NULL, 0, comm, &children,
                       MPI_ERRCODES_IGNORE);
        MPI_Comm_disconnect(&children);
    } else if (strcmp(word, "abort") == 0) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    } else {
        expect(call_collective(word, number), "there is no word '%s'", word);
    }
}

static void follow(const char *script)
{
    const char *loop = script;
    int rounds = 0;
    while (*script != '\0') {
        char word[32];
        const size_t length = strcspn(script, ",");
        snprintf(word, sizeof word, "%.*s", (int) length, script);
        script += length + (script[length] == ',');
        char *value = word;
        strsep(&value, "=");
        const int number = value != NULL ? (int) parse_number(value) : 1;
        expect(number <= MAX_COUNT, "%d is too many", number);
        if (strcmp(word, "repeat") == 0) {
            loop = script;
            rounds = number;
        } else if (strcmp(word, "done") == 0) {
            script = --rounds > 0 ? loop : script;
        } else {
            act(word, number);
        }
    }
}

int main(int argc, char **argv)
{
    for (int i = 0; i < MAX_COUNT; i++) { /* before a report would count the time */
        ones[i] = 1;
    }
    MPI_Init(&argc, &argv);
    expect(argc > 1, "give a script");
    program = argv[0];
    comm = MPI_COMM_WORLD;
    const int rank = rank_in(comm);
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&parent);
    }
    bool needs_other = false;
    for (int i = 1; i < argc; i++) {
        needs_other |= strstr(argv[i], "other") != NULL;
    }
    if (needs_other) {
        MPI_Comm_split(comm, 0, -rank, &other);
        MPI_Comm_set_name(other, "reversed");
    }
    follow(argv[rank + 1 < argc ? rank + 1 : argc - 1]);
    if (needs_other) {
        MPI_Comm_free(&other);
    }
    MPI_Finalize();
    return 0;
}
