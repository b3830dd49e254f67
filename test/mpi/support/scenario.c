#include "scenario.h"

#include <stdlib.h>
#include <string.h>

#include "support.h"

int run_scenarios(const scenario_t *scenarios, int count, char **argv)
{
    expect(argv[1] != NULL, "name a scenario, such as %s", scenarios[0].name);
    int started = 0;
    MPI_Initialized(&started);
    if (!started) {
        start_mpi(false);
    }
    for (char **name = &argv[1]; *name != NULL; name++) {
        int i = 0;
        while (i < count && strcmp(*name, scenarios[i].name) != 0) {
            i++;
        }
        expect(i < count, "no scenario is called '%s'", *name);
        scenarios[i].run();
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
