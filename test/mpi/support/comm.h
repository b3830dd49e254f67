/* Communicators of awkward shapes. */
#ifndef TEST_COMM_H
#define TEST_COMM_H

#include "spec.h"

enum { MAX_NEIGHBORS = 256 };

/* Two ranks give the same `label` to the two ends of one edge, and no other edge between them in
 * that direction has it. */
typedef struct neighbors {
    int count;
    int ranks[MAX_NEIGHBORS];
    int labels[MAX_NEIGHBORS];
} neighbors_t;

/* Collective. The caller frees the result, unless it is `parent` itself. */
MPI_Comm comm_derive(MPI_Comm parent, comm_kind_t kind, uint64_t seed);

void comm_neighbors(MPI_Comm comm, neighbors_t *sources, neighbors_t *destinations);

#endif
