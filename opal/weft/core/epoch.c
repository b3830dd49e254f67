#include "weft/core/epoch.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/hash.h"
#include "weft/base/minmax.h"

enum { UNCHANGED = -1 };

/* Guards the chains. It is never held while a plan is built, so the monitor does not wait long. */
static pthread_mutex_t succession = PTHREAD_MUTEX_INITIALIZER;

weft_epoch_t *weft_core_epoch_current(weft_engine_t *engine, weft_net_t *net)
{
    weft_engine_lock(engine);
    weft_epoch_t *epoch = weft_fabric_epoch_retain(weft_net_epoch(net));
    weft_engine_unlock(engine);
    return epoch;
}

static int links_in_page(const weft_epoch_update_t *update)
{
    return (int) weft_min(update->page.count - update->links_done, WEFT_EPOCH_PAGE_LINKS);
}

static void broadcast_page(weft_epoch_update_t *update)
{
    update->run.args.sequence = weft_hash(update->run.args.sequence, 0);
    if (update->run.args.comm->rank == 0 && update->page.count > 0) {
        memcpy(update->page.links, update->announced->links + update->links_done,
               (size_t) links_in_page(update) * sizeof *update->page.links);
    }
    weft_engine_start(update->engine, &update->run);
}

static weft_status_t read_page(weft_epoch_update_t *update)
{
    const int count = links_in_page(update);
    if (update->run.args.comm->rank != 0) {
        if (update->links_done == 0 &&
            (update->announced = weft_fabric_epoch_create(update->page.count)) == NULL) {
            return WEFT_NO_MEMORY;
        }
        weft_epoch_t *epoch = update->announced;
        memcpy(epoch->links + epoch->count, update->page.links,
               (size_t) count * sizeof *epoch->links);
        epoch->count += count;
        if (epoch->count == update->page.count) {
            weft_fabric_epoch_seal(epoch);
        }
    }
    update->links_done += count;
    return WEFT_OK;
}

/* What the call after this one is to plan by. Takes the update's references. */
static weft_aged_epoch_t take_next_epoch(weft_epoch_update_t *update)
{
    weft_aged_epoch_t next = update->inherited;
    if (update->status == WEFT_OK && update->page.count != UNCHANGED) {
        weft_fabric_epoch_release(next.epoch);
        next = (weft_aged_epoch_t){update->announced, 0};
    } else {
        weft_fabric_epoch_release(update->announced);
        next.age += next.age < UINT32_MAX;
    }
    update->announced = update->inherited.epoch = NULL;
    return next;
}

/* Notes that the update has launched its call, or has had all its pages. After both, it gives the
 * epoch to the next call if that has started, and otherwise leaves it in the chain. */
static void advance_update(weft_epoch_update_t *update)
{
    while (update != NULL && atomic_fetch_sub(&update->awaited, 1) == 1) {
        const weft_aged_epoch_t next = take_next_epoch(update);
        pthread_mutex_lock(&succession);
        weft_epoch_update_t *successor = update->successor;
        if (successor == NULL) {
            update->chain->next = next;
            update->chain->pending = NULL;
        }
        pthread_mutex_unlock(&succession);
        update->finished(update, update->status);
        if (successor != NULL) {
            successor->inherited = next;
            successor->launch(successor, next);
        }
        update = successor;
    }
}

static void page_finished(weft_run_t *run, weft_status_t status)
{
    weft_epoch_update_t *update = WEFT_OWNER(run, weft_epoch_update_t, run);
    if (status == WEFT_OK && update->page.count > 0 && (status = read_page(update)) != WEFT_OK) {
        weft_engine_fail(update->engine, run->args.comm, status);
    }
    if (status == WEFT_OK && update->links_done < update->page.count) {
        broadcast_page(update);
        return;
    }
    update->status = status;
    advance_update(update);
}

weft_shape_t weft_core_epoch_shape(void)
{
    return (weft_shape_t){.collective = WEFT_BCAST, .bytes = sizeof(weft_epoch_page_t), .unit = 1};
}

weft_status_t weft_core_epoch_update_prepare(weft_epoch_update_t *update, const weft_comm_t *comm,
                                             const weft_plan_t *plan)
{
    update->run.finished = page_finished;
    update->run.args = (weft_run_args_t){
        .plan = plan, .comm = comm, .buffers[WEFT_BUFFER_RESULT].base = (char *) &update->page};
    return weft_engine_run_reserve(&update->run);
}

/* On rank 0. */
static void announce_if_new(weft_epoch_update_t *update, weft_net_t *net)
{
    weft_epoch_t *epoch = weft_core_epoch_current(update->engine, net);
    const bool is_new = weft_fabric_epoch_id(epoch) != update->chain->announced_id;
    update->chain->announced_id = weft_fabric_epoch_id(epoch);
    update->announced = epoch;
    update->page.count = is_new ? weft_fabric_epoch_count(epoch) : UNCHANGED;
}

void weft_core_epoch_update_start(weft_epoch_update_t *update, weft_epoch_chain_t *chain,
                                  weft_engine_t *engine, weft_net_t *net,
                                  const weft_run_args_t *args)
{
    update->engine = engine;
    update->chain = chain;
    update->successor = NULL;
    update->links_done = 0;
    atomic_store(&update->awaited, 2);
    update->run.args.sequence = args->sequence;
    update->run.args.call = args->call;
    if (!chain->begun) {
        weft_epoch_t *first = weft_fabric_epoch_retain(weft_net_first_epoch(net));
        *chain = (weft_epoch_chain_t){.begun = true,
                                      .announced_id = weft_fabric_epoch_id(first),
                                      .next = {first, UINT32_MAX}};
    }
    if (args->comm->rank == 0) {
        announce_if_new(update, net);
    }

    pthread_mutex_lock(&succession);
    weft_epoch_update_t *predecessor = chain->pending;
    if (predecessor != NULL) {
        predecessor->successor = update;
    } else {
        update->inherited = chain->next;
        chain->next.epoch = NULL;
    }
    chain->pending = update;
    pthread_mutex_unlock(&succession);

    broadcast_page(update);
    if (predecessor == NULL) {
        update->launch(update, update->inherited);
        advance_update(update);
    }
}

const weft_epoch_update_t *weft_core_epoch_update_of(const weft_run_t *run)
{
    return run->finished == page_finished ? WEFT_OWNER(run, weft_epoch_update_t, run) : NULL;
}

void weft_core_epoch_update_free(weft_epoch_update_t *update)
{
    weft_engine_run_trim(&update->run, 0);
}

void weft_core_epoch_chain_clear(weft_epoch_chain_t *chain)
{
    weft_fabric_epoch_release(chain->next.epoch);
    chain->next.epoch = NULL;
}
