/* The MPI function behind each collective and form. */
#include "call.h"

/* The ways in which MPI's functions take a buffer. */
#define ONE(b) (b)->address, (b)->count, (b)->datatype
#define V(b) (b)->address, (b)->counts, (b)->displacements, (b)->datatype
#define W(b) (b)->address, (b)->counts, (b)->displacements, (b)->datatypes
#define NEIGHBOR_W(b) (b)->address, (b)->counts, (b)->offsets, (b)->datatypes
#define REDUCTION(call, count)                                                                     \
    (call)->send.address, (call)->receive.address, count, (call)->send.datatype, (call)->op

static int call_blocking(const call_t *call, const buffer_t *s, const buffer_t *r)
{
    switch (call->spec.on[AXIS_COLLECTIVE]) {
    case BARRIER:
        return MPI_Barrier(call->comm);
    case BCAST:
        return MPI_Bcast(ONE(r), call->root, call->comm);
    case GATHER:
        return MPI_Gather(ONE(s), ONE(r), call->root, call->comm);
    case GATHERV:
        return MPI_Gatherv(ONE(s), V(r), call->root, call->comm);
    case SCATTER:
        return MPI_Scatter(ONE(s), ONE(r), call->root, call->comm);
    case SCATTERV:
        return MPI_Scatterv(V(s), ONE(r), call->root, call->comm);
    case ALLGATHER:
        return MPI_Allgather(ONE(s), ONE(r), call->comm);
    case ALLGATHERV:
        return MPI_Allgatherv(ONE(s), V(r), call->comm);
    case ALLTOALL:
        return MPI_Alltoall(ONE(s), ONE(r), call->comm);
    case ALLTOALLV:
        return MPI_Alltoallv(V(s), V(r), call->comm);
    case ALLTOALLW:
        return MPI_Alltoallw(W(s), W(r), call->comm);
    case REDUCE:
        return MPI_Reduce(REDUCTION(call, s->count), call->root, call->comm);
    case ALLREDUCE:
        return MPI_Allreduce(REDUCTION(call, s->count), call->comm);
    case REDUCE_SCATTER:
        return MPI_Reduce_scatter(REDUCTION(call, call->shares), call->comm);
    case REDUCE_SCATTER_BLOCK:
        return MPI_Reduce_scatter_block(REDUCTION(call, call->shares[0]), call->comm);
    case SCAN:
        return MPI_Scan(REDUCTION(call, s->count), call->comm);
    case EXSCAN:
        return MPI_Exscan(REDUCTION(call, s->count), call->comm);
    case NEIGHBOR_ALLGATHER:
        return MPI_Neighbor_allgather(ONE(s), ONE(r), call->comm);
    case NEIGHBOR_ALLGATHERV:
        return MPI_Neighbor_allgatherv(ONE(s), V(r), call->comm);
    case NEIGHBOR_ALLTOALL:
        return MPI_Neighbor_alltoall(ONE(s), ONE(r), call->comm);
    case NEIGHBOR_ALLTOALLV:
        return MPI_Neighbor_alltoallv(V(s), V(r), call->comm);
    default:
        return MPI_Neighbor_alltoallw(NEIGHBOR_W(s), NEIGHBOR_W(r), call->comm);
    }
}

static int call_nonblocking(const call_t *call, const buffer_t *s, const buffer_t *r,
                            MPI_Request *request)
{
    switch (call->spec.on[AXIS_COLLECTIVE]) {
    case BARRIER:
        return MPI_Ibarrier(call->comm, request);
    case BCAST:
        return MPI_Ibcast(ONE(r), call->root, call->comm, request);
    case GATHER:
        return MPI_Igather(ONE(s), ONE(r), call->root, call->comm, request);
    case GATHERV:
        return MPI_Igatherv(ONE(s), V(r), call->root, call->comm, request);
    case SCATTER:
        return MPI_Iscatter(ONE(s), ONE(r), call->root, call->comm, request);
    case SCATTERV:
        return MPI_Iscatterv(V(s), ONE(r), call->root, call->comm, request);
    case ALLGATHER:
        return MPI_Iallgather(ONE(s), ONE(r), call->comm, request);
    case ALLGATHERV:
        return MPI_Iallgatherv(ONE(s), V(r), call->comm, request);
    case ALLTOALL:
        return MPI_Ialltoall(ONE(s), ONE(r), call->comm, request);
    case ALLTOALLV:
        return MPI_Ialltoallv(V(s), V(r), call->comm, request);
    case ALLTOALLW:
        return MPI_Ialltoallw(W(s), W(r), call->comm, request);
    case REDUCE:
        return MPI_Ireduce(REDUCTION(call, s->count), call->root, call->comm, request);
    case ALLREDUCE:
        return MPI_Iallreduce(REDUCTION(call, s->count), call->comm, request);
    case REDUCE_SCATTER:
        return MPI_Ireduce_scatter(REDUCTION(call, call->shares), call->comm, request);
    case REDUCE_SCATTER_BLOCK:
        return MPI_Ireduce_scatter_block(REDUCTION(call, call->shares[0]), call->comm, request);
    case SCAN:
        return MPI_Iscan(REDUCTION(call, s->count), call->comm, request);
    case EXSCAN:
        return MPI_Iexscan(REDUCTION(call, s->count), call->comm, request);
    case NEIGHBOR_ALLGATHER:
        return MPI_Ineighbor_allgather(ONE(s), ONE(r), call->comm, request);
    case NEIGHBOR_ALLGATHERV:
        return MPI_Ineighbor_allgatherv(ONE(s), V(r), call->comm, request);
    case NEIGHBOR_ALLTOALL:
        return MPI_Ineighbor_alltoall(ONE(s), ONE(r), call->comm, request);
    case NEIGHBOR_ALLTOALLV:
        return MPI_Ineighbor_alltoallv(V(s), V(r), call->comm, request);
    default:
        return MPI_Ineighbor_alltoallw(NEIGHBOR_W(s), NEIGHBOR_W(r), call->comm, request);
    }
}

static int call_persistent(const call_t *call, const buffer_t *s, const buffer_t *r, MPI_Info info,
                           MPI_Request *request)
{
    switch (call->spec.on[AXIS_COLLECTIVE]) {
    case BARRIER:
        return PERSISTENT(Barrier)(call->comm, info, request);
    case BCAST:
        return PERSISTENT(Bcast)(ONE(r), call->root, call->comm, info, request);
    case GATHER:
        return PERSISTENT(Gather)(ONE(s), ONE(r), call->root, call->comm, info, request);
    case GATHERV:
        return PERSISTENT(Gatherv)(ONE(s), V(r), call->root, call->comm, info, request);
    case SCATTER:
        return PERSISTENT(Scatter)(ONE(s), ONE(r), call->root, call->comm, info, request);
    case SCATTERV:
        return PERSISTENT(Scatterv)(V(s), ONE(r), call->root, call->comm, info, request);
    case ALLGATHER:
        return PERSISTENT(Allgather)(ONE(s), ONE(r), call->comm, info, request);
    case ALLGATHERV:
        return PERSISTENT(Allgatherv)(ONE(s), V(r), call->comm, info, request);
    case ALLTOALL:
        return PERSISTENT(Alltoall)(ONE(s), ONE(r), call->comm, info, request);
    case ALLTOALLV:
        return PERSISTENT(Alltoallv)(V(s), V(r), call->comm, info, request);
    case ALLTOALLW:
        return PERSISTENT(Alltoallw)(W(s), W(r), call->comm, info, request);
    case REDUCE:
        return PERSISTENT(Reduce)(REDUCTION(call, s->count), call->root, call->comm, info, request);
    case ALLREDUCE:
        return PERSISTENT(Allreduce)(REDUCTION(call, s->count), call->comm, info, request);
    case REDUCE_SCATTER:
        return PERSISTENT(Reduce_scatter)(REDUCTION(call, call->shares), call->comm, info, request);
    case REDUCE_SCATTER_BLOCK:
        return PERSISTENT(Reduce_scatter_block)(REDUCTION(call, call->shares[0]), call->comm, info,
                                                request);
    case SCAN:
        return PERSISTENT(Scan)(REDUCTION(call, s->count), call->comm, info, request);
    case EXSCAN:
        return PERSISTENT(Exscan)(REDUCTION(call, s->count), call->comm, info, request);
    case NEIGHBOR_ALLGATHER:
        return PERSISTENT(Neighbor_allgather)(ONE(s), ONE(r), call->comm, info, request);
    case NEIGHBOR_ALLGATHERV:
        return PERSISTENT(Neighbor_allgatherv)(ONE(s), V(r), call->comm, info, request);
    case NEIGHBOR_ALLTOALL:
        return PERSISTENT(Neighbor_alltoall)(ONE(s), ONE(r), call->comm, info, request);
    case NEIGHBOR_ALLTOALLV:
        return PERSISTENT(Neighbor_alltoallv)(V(s), V(r), call->comm, info, request);
    default:
        return PERSISTENT(Neighbor_alltoallw)(NEIGHBOR_W(s), NEIGHBOR_W(r), call->comm, info,
                                              request);
    }
}

int call_invoke(call_t *call)
{
    const bool broadcasts = call->spec.on[AXIS_COLLECTIVE] == BCAST && call->rank == call->root;
    const buffer_t *receive = broadcasts ? &call->send : &call->receive;
    switch (call->spec.on[AXIS_FORM]) {
    case FORM_BLOCKING:
        return call_blocking(call, &call->send, receive);
    case FORM_NONBLOCKING:
        return call_nonblocking(call, &call->send, receive, &call->request);
    default:
        return call_persistent(call, &call->send, receive, MPI_INFO_NULL, &call->request);
    }
}
