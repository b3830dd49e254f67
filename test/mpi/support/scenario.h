/* A program that runs the scenarios which its arguments name, in order, on MPI_COMM_WORLD. */
#ifndef TEST_SCENARIO_H
#define TEST_SCENARIO_H

typedef struct scenario {
    const char *name;
    void (*run)(void);
} scenario_t;

/* The body of main. Starts MPI, unless the program has. */
int run_scenarios(const scenario_t *scenarios, int count, char **argv);

#endif
