#include "dups.h"

#include <pthread.h>
#include <stdlib.h>

/* A round's call number is its duplicate's number, and then so many bits that count the rounds. */
enum { ROUND_BITS = 16 };

/* The value of the attribute. */
typedef struct dup_state {
    weft_node_t unnumbered;   /* its children that have had no round yet, the oldest first */
    uint32_t numbered;        /* how many have had one */
    struct dup_state *parent; /* NULL once it needs no number */
    weft_node_t node;         /* in its parent's `unnumbered` */
    pthread_t creator;
    weft_node_t agreeing;     /* from its first round until it has an id */
    weft_sequence_t sequence; /* of its own rounds */
} dup_state_t;

static int keyval = MPI_KEYVAL_INVALID;
static weft_node_t agreeing = {&agreeing, &agreeing};
static weft_request_t *held;                             /* rounds whose turn has not come */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the lists */

static dup_state_t *create_dup_state(void)
{
    dup_state_t *dup = calloc(1, sizeof *dup);
    if (dup != NULL) {
        weft_node_init(&dup->unnumbered);
        weft_node_init(&dup->node);
        weft_node_init(&dup->agreeing);
        dup->creator = pthread_self();
    }
    return dup;
}

static dup_state_t *dup_state_of(ompi_communicator_t *comm)
{
    void *value = NULL;
    int found = 0;
    ompi_attr_get_c(comm->c_keyhash, keyval, &value, &found);
    return found ? value : NULL;
}

static void leave_parent(dup_state_t *dup)
{
    weft_node_remove(&dup->node);
    dup->parent = NULL;
}

static void assign_number(dup_state_t *dup)
{
    dup->sequence.calls = dup->parent->numbered++ << ROUND_BITS;
    leave_parent(dup);
}

static int copy_attribute(MPI_Comm comm, int key, void *state, void *value, void *copy, int *copied)
{
    (void) comm, (void) key, (void) state;
    dup_state_t *parent = value;
    dup_state_t *child = create_dup_state();
    if (child == NULL) {
        return MPI_ERR_NO_MEM;
    }
    child->parent = parent;
    pthread_mutex_lock(&lock);
    weft_list_append(&parent->unnumbered, &child->node);
    pthread_mutex_unlock(&lock);
    *(void **) copy = child;
    *copied = 1;
    return MPI_SUCCESS;
}

static int delete_attribute(MPI_Comm comm, int key, void *value, void *state)
{
    (void) comm, (void) key, (void) state;
    dup_state_t *dup = value;
    pthread_mutex_lock(&lock);
    leave_parent(dup);
    weft_node_remove(&dup->agreeing);
    for (weft_node_t *node; (node = weft_list_pop(&dup->unnumbered)) != NULL;) {
        assign_number(WEFT_OWNER(node, dup_state_t, node));
    }
    pthread_mutex_unlock(&lock);
    free(dup);
    return MPI_SUCCESS;
}

static bool attach(ompi_communicator_t *comm)
{
    dup_state_t *dup = create_dup_state();
    if (dup == NULL ||
        ompi_attr_set_c(COMM_ATTR, comm, &comm->c_keyhash, keyval, dup, false) != OMPI_SUCCESS) {
        free(dup);
        return false;
    }
    return true;
}

/* The key is freed at once, or 5.0 would never finalize. MPI_COMM_WORLD's attribute keeps it. */
static bool attach_to_world(void)
{
    const ompi_attribute_fn_ptr_union_t copy = {
        .attr_communicator_copy_fn = (weft_attr_copy_fn_t *) (void (*)(void)) copy_attribute};
    const ompi_attribute_fn_ptr_union_t delete = {.attr_communicator_delete_fn = delete_attribute};
    int key = MPI_KEYVAL_INVALID;
    if (ompi_attr_create_keyval(COMM_ATTR, copy, delete, &key, NULL, 0, NULL) != OMPI_SUCCESS) {
        return false;
    }
    keyval = key;
    const bool attached = attach(MPI_COMM_WORLD);
    ompi_attr_free_keyval(COMM_ATTR, &key, false);
    return attached;
}

bool weft_coll_dups_track(ompi_communicator_t *comm)
{
    if (comm == MPI_COMM_WORLD) {
        return attach_to_world();
    }
    dup_state_t *dup = dup_state_of(comm);
    if (dup == NULL) {
        return attach(comm);
    }
    /* MPI_Comm_create_group copies attributes too. It involves only some of the parent's ranks and
     * has no rounds there, so it must take no number. */
    pthread_mutex_lock(&lock);
    leave_parent(dup);
    pthread_mutex_unlock(&lock);
    return true;
}

/* Open MPI may hold back an older duplicate's first round on some ranks, so older ones are numbered
 * first. Not those of other threads, which may be inside MPI_Comm_create_group. */
static void number_up_to(const dup_state_t *child)
{
    weft_node_t *next = child->parent->unnumbered.next;
    while (child->parent != NULL) {
        dup_state_t *sibling = WEFT_OWNER(next, dup_state_t, node);
        next = next->next;
        if (pthread_equal(sibling->creator, child->creator)) {
            assign_number(sibling);
        }
    }
}

/* A blocking call, such as a split, comes after all the duplicates that are under way. */
static bool must_wait(const weft_request_t *round)
{
    const weft_sequence_t *blocking =
        &round->operation.module->comm.sequences[WEFT_CONTEXT_ID_CALLS];
    const uint64_t name = weft_core_sequence_edge_name(blocking);
    for (weft_node_t *node = agreeing.next; node != &agreeing; node = node->next) {
        const weft_sequence_t *other = &WEFT_OWNER(node, dup_state_t, agreeing)->sequence;
        if (other->name == name && (round->held_for == blocking ||
                                    (int32_t) (other->calls - round->held_for->calls) < 0)) {
            return true;
        }
    }
    return false;
}

static weft_request_t *release_round(void)
{
    pthread_mutex_lock(&lock);
    weft_request_t **place = &held;
    while (*place != NULL && must_wait(*place)) {
        place = &(*place)->next;
    }
    weft_request_t *round = *place;
    if (round != NULL) {
        *place = round->next;
    }
    pthread_mutex_unlock(&lock);
    return round;
}

/* Starts a round of the agreement on `child`'s context id, now or when its turn comes. `proposal`
 * is the round's operand. */
static void start_round(weft_request_t *round, ompi_communicator_t *child, int proposal)
{
    weft_sequence_t *blocking = &round->operation.module->comm.sequences[WEFT_CONTEXT_ID_CALLS];
    dup_state_t *dup = dup_state_of(child);
    weft_sequence_t *sequence = dup != NULL ? &dup->sequence : blocking;
    /* The last round follows the choice of an id, or says that none is left. */
    const bool is_last = (int) weft_compat_context_id(child) != MPI_UNDEFINED ||
                         proposal == (int) mca_pml.pml_max_contextid;

    pthread_mutex_lock(&lock);
    if (dup != NULL) {
        if (dup->parent != NULL) {
            number_up_to(dup);
        }
        /* Borrows the name that `blocking` would use for neighbour collectives: it has none. */
        sequence->name = weft_core_sequence_edge_name(blocking);
        if (is_last) {
            weft_node_remove(&dup->agreeing);
        } else if (weft_node_alone(&dup->agreeing)) {
            weft_list_append(&agreeing, &dup->agreeing);
        }
    }
    round->held_for = sequence;
    const bool waits = !is_last && must_wait(round);
    if (waits) {
        round->next = held;
        held = round;
    }
    pthread_mutex_unlock(&lock);

    if (!waits) {
        weft_coll_request_start(round, sequence);
    }
    while (is_last && (round = release_round()) != NULL) {
        weft_coll_request_start(round, round->held_for);
    }
}

/* A component that wraps Weft hides the caller, so the arguments must fit as well. Open MPI never
 * passes MPI_IN_PLACE. */
static bool agrees_on_id(const weft_mpi_args_t *mpi_args, const void *sbuf, const void *caller)
{
    return sbuf != MPI_IN_PLACE && mpi_args->receive.count == 1 &&
           mpi_args->receive.type == MPI_INT &&
           (mpi_args->op == MPI_MAX || mpi_args->op == MPI_MIN) &&
           !weft_compat_is_in_iallreduce(caller);
}

int weft_coll_iallreduce(mca_coll_base_module_t *module, const weft_mpi_args_t *mpi_args,
                         const void *sbuf, const void *caller, ompi_request_t **request)
{
    if (weft_common.config.observe || !agrees_on_id(mpi_args, sbuf, caller)) {
        return weft_coll_nonblocking(module, mpi_args, request);
    }
    weft_module_t *own = (weft_module_t *) module;
    const int error = weft_coll_request_create(own, mpi_args, false, request);
    if (error != MPI_SUCCESS) {
        return error;
    }
    weft_request_t *created = (weft_request_t *) *request;
    const int *proposal = sbuf;
    ompi_communicator_t *child =
        weft_compat_comm_being_made(own->ompi_comm, module, proposal, mpi_args->receive.buffer);
    if (child != NULL) {
        start_round(created, child, *proposal);
    } else {
        weft_coll_request_start(created, &own->comm.sequences[WEFT_CONTEXT_ID_CALLS]);
    }
    return MPI_SUCCESS;
}
