/* Flooding: a probe carries the updates that its hop has not confirmed, and a hop is probed until
 * it has confirmed the latest. So an update reaches every process that is joined to its author by
 * hops in use, whatever is lost on the way. */
#include <stdlib.h>
#include <string.h>

#include "weft/net/internal.h"

enum { UPDATES_PER_PROBE = 1024 };

weft_status_t weft_net_links_init(weft_link_table_t *table, const weft_fabric_t *fabric)
{
    table->count = fabric->link_count;
    table->states = calloc((size_t) table->count + 1, sizeof *table->states);
    table->record_count = 2 * table->count + fabric->vertex_count + 1;
    table->records = calloc((size_t) table->record_count, sizeof *table->records);
    table->out_links = calloc((size_t) table->count + 1, 2 * sizeof *table->out_links);
    table->first_epoch = weft_fabric_epoch_create(table->count);
    if (table->states == NULL || table->records == NULL || table->out_links == NULL ||
        table->first_epoch == NULL) {
        return WEFT_NO_MEMORY;
    }
    table->avoided_links = table->out_links + table->count;
    return WEFT_OK;
}

void weft_net_links_clear(weft_link_table_t *table)
{
    free(table->states);
    free(table->records);
    free(table->out_links);
    weft_fabric_epoch_release(table->first_epoch);
    weft_fabric_epoch_release(table->epoch);
}

int weft_net_route_first_fault(const weft_net_t *net, const weft_route_t *route,
                               weft_link_status_t least)
{
    for (int i = 0; net->links.out.count > 0 && i < route->length; i++) {
        if (net->links.states[route->arcs[i] / 2].status >= least) {
            return route->arcs[i] / 2;
        }
    }
    return WEFT_NO_LINK;
}

bool weft_net_route_is_live(const weft_net_t *net, const weft_route_t *route)
{
    return weft_net_route_first_fault(net, route, WEFT_LINK_SUSPECT) == WEFT_NO_LINK;
}

weft_link_set_t weft_net_links_collect(const weft_net_t *net, weft_link_status_t least, int also,
                                       int32_t *room)
{
    weft_link_set_t set = {0, room};
    for (int link = 0; link < net->links.count; link++) {
        if (net->links.states[link].status >= least || link == also) {
            room[set.count++] = link;
        }
    }
    return set;
}

weft_link_status_t weft_net_switch_status(const weft_net_t *net, int vertex)
{
    return weft_fabric_is_host(net->config.members.fabric, vertex)
               ? WEFT_LINK_UP
               : (weft_link_status_t) weft_net_vertex_record(net, vertex)->update.value;
}

static bool has_dead_switch(const weft_net_t *net, int link)
{
    const int *ends = net->config.members.fabric->links[link].vertex;
    return weft_net_switch_status(net, ends[0]) == WEFT_LINK_DOWN ||
           weft_net_switch_status(net, ends[1]) == WEFT_LINK_DOWN;
}

/* All of a switch's links go down in one step, so that the schedules are rebuilt once. */
static void refresh_link(weft_net_t *net, int link)
{
    const weft_link_status_t status =
        has_dead_switch(net, link) ? WEFT_LINK_DOWN
                                   : (weft_link_status_t) net->links.records[link].update.value;
    weft_link_state_t *state = &net->links.states[link];
    net->counters[WEFT_NET_LINK_FAILURES] += status == WEFT_LINK_DOWN && state->status != status;
    if (state->status != status) {
        weft_debug(WEFT_LAYER_NET, "link %d: %s -> %s", link,
                   weft_net_link_status_name(state->status), weft_net_link_status_name(status));
    }
    state->status = status;
}

static void refresh_sets(weft_net_t *net)
{
    net->links.out =
        weft_net_links_collect(net, WEFT_LINK_SUSPECT, WEFT_NO_LINK, net->links.out_links);

    net->routing.searched_without = NULL;
}

static void apply_status(weft_net_t *net, weft_record_t *record, bool was_down)
{
    net->links.changed_ns = net->config.clock();
    const int vertex = record->update.subject - net->links.count;
    record->failures += record->update.value == WEFT_LINK_DOWN && !was_down;
    if (vertex < 0) {
        refresh_link(net, record->update.subject);
    } else {
        const weft_vertex_t *at = &net->config.members.fabric->vertices[vertex];
        for (int i = 0; i < at->degree; i++) {
            refresh_link(net, at->arcs[i] / 2);
        }
        if (was_down) {
            net->detector.grace_until = weft_net_grace_end(net);
        }
    }
    refresh_sets(net);
    if (record->update.value == WEFT_LINK_UP) {
        weft_net_report_healed(net, record);
    }
}

static bool is_about_host(const weft_net_t *net, int subject)
{
    return subject >= net->links.count &&
           subject < net->links.count + net->config.members.fabric->vertex_count &&
           weft_fabric_is_host(net->config.members.fabric, subject - net->links.count);
}

/* The link whose rate is the subject, or WEFT_NO_LINK. */
static int rated_link(const weft_net_t *net, int subject)
{
    const int link = subject - net->links.count - net->config.members.fabric->vertex_count;
    return link >= 0 && link < net->links.count ? link : WEFT_NO_LINK;
}

static void apply_update(weft_net_t *net, const weft_link_update_t *update)
{
    weft_record_t *record = &net->links.records[update->subject];
    const bool was_down = record->update.value == WEFT_LINK_DOWN;
    record->update = *update;
    record->generation = ++net->links.generation;
    record->since = net->timer.now;
    record->echoes = 0;

    weft_net_timer_expedite(net);
    if (is_about_host(net, update->subject)) {
        weft_net_relay_appoint(net, update->value);
    } else if (rated_link(net, update->subject) != WEFT_NO_LINK) {
        weft_net_pace_set_rate(net, rated_link(net, update->subject), (uint32_t) update->value);
    } else if (record != weft_net_silence_record(net)) {
        apply_status(net, record, was_down);
    }
}

void weft_net_record_publish(weft_net_t *net, const weft_record_t *record, int value)
{
    apply_update(net, &(weft_link_update_t){(int32_t) (record - net->links.records),
                                            record->update.version + 1, value,
                                            net->config.members.rank});
}

void weft_net_link_set_measured(weft_net_t *net, int link, uint32_t kilobits_per_second)
{
    weft_debug(WEFT_LAYER_NET, "link %d: measured at %u kb/s", link, kilobits_per_second);
    const bool was_slow = weft_net_link_measured(net, link) != 0;
    weft_net_record_publish(net, weft_net_rate_record(net, link), (int) kilobits_per_second);
    if (was_slow != (kilobits_per_second != 0)) {
        weft_net_report_rate(net, link);
    }
}

static bool is_as_described(const weft_link_state_t *state)
{
    return state->status != WEFT_LINK_DOWN && state->measured == 0;
}

static void fill_epoch(const weft_net_t *net, weft_epoch_t *epoch)
{
    for (int link = 0; link < net->links.count; link++) {
        const weft_link_state_t *state = &net->links.states[link];
        if (!is_as_described(state)) {
            epoch->links[epoch->count++] =
                (weft_link_rate_t){link, state->status == WEFT_LINK_DOWN ? 0 : state->measured};
        }
    }
    weft_fabric_epoch_seal(epoch);
}

weft_epoch_t *weft_net_epoch(weft_net_t *net)
{
    weft_link_table_t *table = &net->links;
    if (table->epoch_generation == table->generation) {
        return table->epoch;
    }
    int count = 0;
    for (int link = 0; link < table->count; link++) {
        count += !is_as_described(&table->states[link]);
    }
    weft_epoch_t *epoch = weft_fabric_epoch_create(count);
    if (epoch != NULL) {
        fill_epoch(net, epoch);
        weft_fabric_epoch_release(table->epoch);
        table->epoch = epoch;
        table->epoch_generation = table->generation;
    }
    return table->epoch;
}

weft_epoch_t *weft_net_first_epoch(const weft_net_t *net)
{
    return net->links.first_epoch;
}

static void init_record(weft_net_t *net, int subject, weft_link_status_t status)
{
    const bool down = status == WEFT_LINK_DOWN;
    net->links.records[subject] = (weft_record_t){
        .update = {subject, 1, (int32_t) status, 0},
        .generation = ++net->links.generation,
        .failures = down,
        /* So that rank 0 reports its return. */
        .reported = down && net->config.members.rank == 0 ? WEFT_LINK_DOWN : WEFT_LINK_UP};
    weft_net_timer_expedite(net);
}

static bool is_dead_switch(const weft_vertex_t *vertex, const bool *down)
{
    bool dead = vertex->kind == WEFT_VERTEX_SWITCH && vertex->degree >= WEFT_LINKS_TO_BLAME_SWITCH;
    for (int i = 0; dead && i < vertex->degree; i++) {
        dead = down[vertex->arcs[i] / 2];
    }
    return dead;
}

void weft_net_links_begin(weft_net_t *net, const bool *down)
{
    const weft_fabric_t *fabric = net->config.members.fabric;
    for (int vertex = 0; vertex < fabric->vertex_count; vertex++) {
        if (is_dead_switch(&fabric->vertices[vertex], down)) {
            init_record(net, net->links.count + vertex, WEFT_LINK_DOWN);
        }
    }
    for (int link = 0; link < net->links.count; link++) {
        if (down[link]) {
            init_record(net, link, has_dead_switch(net, link) ? WEFT_LINK_SUSPECT : WEFT_LINK_DOWN);
            refresh_link(net, link);
        }
    }
    refresh_sets(net);
    fill_epoch(net, net->links.first_epoch);
}

/* A total order, so that all processes settle on the same update. Authors of "up" are not told
 * apart: many may find at once that a link is back, and flooding each would be waste. */
static bool supersedes(const weft_link_update_t *update, const weft_link_update_t *known)
{
    if (update->version != known->version) {
        return update->version > known->version;
    }
    if (update->value != known->value) {
        return update->value < known->value;
    }
    return update->value != WEFT_LINK_UP && update->author < known->author;
}

static bool is_valid_update(const weft_net_t *net, const weft_link_update_t *update)
{
    const weft_roster_t *members = &net->config.members;
    if (update->subject < 0 || update->subject >= net->links.record_count || update->value < 0 ||
        update->author < 0) {
        return false;
    }
    if (is_about_host(net, update->subject)) {
        return update->value < members->size &&
               members->hosts[update->value] == update->subject - net->links.count;
    }
    if (rated_link(net, update->subject) != WEFT_NO_LINK) {
        return true;
    }
    return update->value < (update->subject == net->links.record_count - 1
                                ? WEFT_SILENCE_ROUNDS
                                : WEFT_LINK_STATUS_COUNT);
}

bool weft_net_links_merge(weft_net_t *net, const void *payload, size_t bytes)
{
    weft_link_update_t update;
    for (size_t at = 0; at + sizeof update <= bytes; at += sizeof update) {
        memcpy(&update, (const char *) payload + at, sizeof update);
        if (!is_valid_update(net, &update)) {
            return false;
        }
        if (supersedes(&update, &net->links.records[update.subject].update)) {
            apply_update(net, &update);
        }
    }
    return bytes % sizeof update == 0;
}

/* Writes at most a probe's worth of the updates of generations (after, through], and counts all. */
static size_t collect_updates(const weft_net_t *net, uint32_t after, uint32_t through,
                              weft_link_update_t *update)
{
    size_t count = 0;
    for (int i = 0; after < through && i < net->links.record_count; i++) {
        const weft_record_t *record = &net->links.records[i];
        if (record->generation > after && record->generation <= through &&
            count++ < UPDATES_PER_PROBE) {
            update[count - 1] = record->update;
        }
    }
    return count;
}

uint32_t weft_net_links_pack(weft_net_t *net, uint32_t confirmed, weft_net_buffer_t **buffer)
{
    uint32_t through = net->links.generation;
    size_t count = collect_updates(net, confirmed, through, net->bounce);
    if (count > UPDATES_PER_PROBE) {
        through = confirmed + UPDATES_PER_PROBE; /* a generation has at most one update */
        count = collect_updates(net, confirmed, through, net->bounce);
    }
    const bool ready =
        count == 0 || weft_net_buffer_copy(&net->pool, WEFT_BUDGET_UPDATES, net->bounce,
                                           count * sizeof(weft_link_update_t), buffer) == WEFT_OK;
    return ready ? through : confirmed;
}
