/* A runtime for the first host of a large job, whose ranks are processes. The other hosts are
 * imagined: each publishes what this one does, under its own ranks, name and addresses, and echoes
 * every probe. By the linker's --wrap it also stands in for UCX and the host's interfaces. */
#ifndef BENCH_ONE_HOST_H
#define BENCH_ONE_HOST_H

#include <sys/types.h>

#include "weft/core/runtime.h"

enum { RANKS_PER_HOST = 128 };

typedef struct one_host_lookups {
    long total;
    int most; /* of any one record. Those that only seek the store are left out */
} one_host_lookups_t;

/* In the parent, before and after the ranks run. */
void one_host_open(int size, int rails);
one_host_lookups_t one_host_close(void);

/* In a rank's process. */
const weft_runtime_t *one_host_join(int rank);
void one_host_end_with(pid_t parent);

/* Zeros that children will share. */
void *one_host_share(size_t bytes);

/* Ends the process unless `holds`. */
void require(bool holds, const char *violation);

#endif
