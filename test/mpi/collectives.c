/* Runs every combination of the values given, and checks each result.
 *
 *   collectives [AXIS=VALUE,...]... [together=N] [verbose] [+ ANOTHER SWEEP]...
 *
 * The axes are those of spec.h; `collectives help` lists their values. `all` is every named value,
 * or every root. `together` keeps N calls under way at once. Combinations that MPI forbids are
 * left out. A failure prints the arguments that run its case alone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support/call.h"
#include "support/comm.h"

enum { MAX_VALUES = 256, MAX_TOGETHER = 256 };

typedef struct sweep {
    int lengths[AXES];
    int values[AXES][MAX_VALUES];
    int together;
    bool verbose;
} sweep_t;

static const char *const defaults[AXES] = {
    [AXIS_COMM] = "world",    [AXIS_COLLECTIVE] = "all", [AXIS_FORM] = "all",
    [AXIS_TYPE] = "unsigned", [AXIS_OP] = "sum",         [AXIS_LAYOUT] = "plain",
    [AXIS_GROUP] = "1",       [AXIS_COUNT] = "5",        [AXIS_ROOT] = "1",
    [AXIS_IN_PLACE] = "all",  [AXIS_FREE_EARLY] = "no",  [AXIS_SEED] = "0",
};

static void print_help(void)
{
    for (axis_t axis = 0; axis < AXES; axis++) {
        printf("%s=%s\n   ", axis_name(axis), defaults[axis]);
        for (int value = 0; axis_value_name(axis, value) != NULL; value++) {
            printf(" %s", axis_value_name(axis, value));
        }
        puts(axis_value_name(axis, 0) == NULL ? " numbers" : "");
    }
}

static void add_value(sweep_t *sweep, axis_t axis, int value)
{
    expect(sweep->lengths[axis] < MAX_VALUES, "too many values of %s", axis_name(axis));
    sweep->values[axis][sweep->lengths[axis]++] = value;
}

static bool word_selects(const char *word, axis_t axis, int value)
{
    const spec_t spec = {.on[AXIS_COLLECTIVE] = value};
    if (axis == AXIS_COLLECTIVE && strcmp(word, "reductions") == 0) {
        return spec_has(&spec, REDUCES);
    }
    if (axis == AXIS_COLLECTIVE && strcmp(word, "neighbors") == 0) {
        return spec_has(&spec, NEIGHBORLY);
    }
    return strcmp(word, "all") == 0 || strcasecmp(word, axis_value_name(axis, value)) == 0;
}

static void add_word(sweep_t *sweep, axis_t axis, const char *word)
{
    const int before = sweep->lengths[axis];
    if (axis == AXIS_ROOT && strcmp(word, "all") == 0) {
        for (int root = 0; root < size_of(MPI_COMM_WORLD); root++) {
            add_value(sweep, axis, root);
        }
    } else if (axis_value_name(axis, 0) == NULL) {
        add_value(sweep, axis, (int) parse_number(word));
    }
    for (int value = 0; axis_value_name(axis, value) != NULL; value++) {
        if (word_selects(word, axis, value)) {
            add_value(sweep, axis, value);
        }
    }
    expect(sweep->lengths[axis] > before, "no %s is called '%s'", axis_name(axis), word);
}

static void set_axis(sweep_t *sweep, axis_t axis, const char *list)
{
    sweep->lengths[axis] = 0;
    do {
        char word[64];
        const int length = (int) strcspn(list, ",");
        snprintf(word, sizeof word, "%.*s", length, list);
        add_word(sweep, axis, word);
        list += length;
    } while (*list++ == ',');
}

static void apply_argument(sweep_t *sweep, const char *argument)
{
    for (axis_t axis = 0; axis < AXES; axis++) {
        if (value_of(argument, axis_name(axis)) != NULL) {
            set_axis(sweep, axis, value_of(argument, axis_name(axis)));
            return;
        }
    }
    if (value_of(argument, "together") != NULL) {
        sweep->together = (int) parse_number(value_of(argument, "together"));
        expect(sweep->together >= 1 && sweep->together <= MAX_TOGETHER, "together is 1 to %d",
               MAX_TOGETHER);
    } else {
        expect(strcmp(argument, "verbose") == 0, "unknown argument '%s'; try help", argument);
        sweep->verbose = true;
    }
}

/* Counts through the combinations of all axes but the communicator. False after the last. */
static bool advance(const sweep_t *sweep, int *position)
{
    for (axis_t axis = AXES - 1; axis > AXIS_COMM; axis--) {
        if (++position[axis] < sweep->lengths[axis]) {
            return true;
        }
        position[axis] = 0;
    }
    return false;
}

/* False if the case is forbidden, or is the same call as an earlier one. */
static bool find_case(const sweep_t *sweep, const int *position, spec_t *spec)
{
    for (axis_t axis = 0; axis < AXES; axis++) {
        spec->on[axis] = sweep->values[axis][position[axis]];
    }
    for (axis_t axis = 0; axis < AXES; axis++) {
        if (position[axis] > 0 && !spec_depends_on(spec, axis)) {
            return false;
        }
    }
    return spec_is_valid(spec);
}

static long run_cases(const sweep_t *sweep, int comm_position, MPI_Comm comm)
{
    int position[AXES] = {[AXIS_COMM] = comm_position};
    call_t *calls[MAX_TOGETHER];
    int waiting = 0;
    long cases = 0;
    for (bool more = true; more;) {
        spec_t spec;
        if (find_case(sweep, position, &spec)) {
            if (sweep->verbose && rank_in(MPI_COMM_WORLD) == 0) {
                fprintf(stderr, "%s\n", spec_format(&spec).text);
            }
            calls[waiting++] = call_create(&spec, comm);
            cases++;
        }
        more = advance(sweep, position);
        if (waiting == sweep->together || (waiting > 0 && !more)) {
            calls_run(calls, waiting);
            waiting = 0;
        }
    }
    return cases;
}

static long run_sweep(const sweep_t *sweep)
{
    long cases = 0;
    for (int i = 0; i < sweep->lengths[AXIS_COMM]; i++) {
        MPI_Comm comm = comm_derive(MPI_COMM_WORLD, sweep->values[AXIS_COMM][i], 0);
        cases += run_cases(sweep, i, comm);
        if (comm != MPI_COMM_WORLD) {
            MPI_Comm_free(&comm);
        }
    }
    expect(cases > 0, "MPI allows none of the combinations in a sweep");
    return cases;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "help") == 0) {
        print_help();
        return EXIT_SUCCESS;
    }
    start_mpi(false);
    long cases = 0;
    for (int next = 1; next <= argc; next++) {
        sweep_t sweep = {.together = 1};
        for (axis_t axis = 0; axis < AXES; axis++) {
            set_axis(&sweep, axis, defaults[axis]);
        }
        for (; next < argc && strcmp(argv[next], "+") != 0; next++) {
            apply_argument(&sweep, argv[next]);
        }
        cases += run_sweep(&sweep);
    }
    if (rank_in(MPI_COMM_WORLD) == 0) {
        printf("%ld cases\n", cases);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
