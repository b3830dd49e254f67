#include "weft/fabric/network.h"

#include <stdlib.h>
#include <string.h>

enum { SLOW_FACTOR = 10 };

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static bool has_flag(const weft_member_t *member, uint32_t flag)
{
    return (member->interface->flags & flag) != 0;
}

static int by_subnet(const weft_member_t *a, const weft_member_t *b)
{
    const int order = compare(has_flag(b, WEFT_INTERFACE_RDMA), has_flag(a, WEFT_INTERFACE_RDMA));
    return order != 0 ? order : memcmp(&a->subnet, &b->subnet, sizeof a->subnet);
}

static int by_network(const weft_member_t *a, const weft_member_t *b)
{
    const int order = by_subnet(a, b);
    return order != 0 ? order : compare(a->rail, b->rail);
}

static int by_network_and_host(const void *left, const void *right)
{
    const weft_member_t *a = left;
    const weft_member_t *b = right;
    const int order = by_network(a, b);
    return order != 0 ? order : compare(a->host, b->host);
}

static int by_address(const void *left, const void *right)
{
    const weft_member_t *a = left;
    const weft_member_t *b = right;
    return memcmp(&a->interface->address, &b->interface->address, sizeof a->interface->address);
}

static int by_merit(const void *left, const void *right)
{
    const weft_network_t *a = left;
    const weft_network_t *b = right;
    const int orders[] = {
        compare(a->purpose, b->purpose),
        compare(b->count, a->count),
        compare(has_flag(b->members, WEFT_INTERFACE_RDMA),
                has_flag(a->members, WEFT_INTERFACE_RDMA)),
        compare((int64_t) b->bits_per_second, (int64_t) a->bits_per_second),
    };
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        if (orders[i] != 0) {
            return orders[i];
        }
    }
    return by_network(a->members, b->members);
}

/* Appends a host's members, and returns their number. Two wires in one subnet may or may not meet,
 * as with two InfiniBand rails that both have the default prefix; so they are kept apart. */
static int enrol(const weft_interfaces_t *interfaces, int host, weft_member_t *members)
{
    int count = 0;
    for (int i = 0; i < interfaces->count; i++) {
        const weft_interface_t *interface = &interfaces->at[i];
        weft_member_t member = {host, interface, weft_address_subnet(&interface->address), 0};
        bool wanted = weft_interface_usable(interface);
        for (int earlier = 0; earlier < count && wanted; earlier++) {
            if (by_subnet(&members[earlier], &member) == 0) {
                wanted = members[earlier].interface->wire != interface->wire;
                member.rail++;
            }
        }
        if (wanted) {
            members[count++] = member;
        }
    }
    return count;
}

static bool repeats_an_address(weft_member_t *members, int count)
{
    qsort(members, (size_t) count, sizeof *members, by_address);
    bool repeats = false;
    for (int i = 1; i < count; i++) {
        repeats |= by_address(&members[i - 1], &members[i]) == 0;
    }
    qsort(members, (size_t) count, sizeof *members, by_network_and_host);
    return repeats;
}

static weft_network_t describe(const weft_member_t *members, int count)
{
    weft_network_t network = {.count = count, .members = members};
    for (int i = 0; i < count; i++) {
        if (has_flag(&members[i], WEFT_INTERFACE_LAUNCHER)) {
            network.purpose = WEFT_PURPOSE_MANAGEMENT;
        } else if (has_flag(&members[i], WEFT_INTERFACE_DOUBTFUL) &&
                   network.purpose == WEFT_PURPOSE_DATA) {
            network.purpose = WEFT_PURPOSE_ROUTED;
        }
        if (members[i].interface->bits_per_second > network.bits_per_second) {
            network.bits_per_second = members[i].interface->bits_per_second;
        }
    }
    return network;
}

/* Known rates overrule guesses: some sites launch over their fastest network, and most have a slow
 * one that they do not tell the launcher about. */
static void weigh_rates(weft_networks_t *networks)
{
    uint64_t fastest_data = 0;
    uint64_t fastest = 0;
    for (int n = 0; n < networks->count; n++) {
        const weft_network_t *network = &networks->at[n];
        const uint64_t rate = network->count > 1 ? network->bits_per_second : 0;
        fastest = rate > fastest ? rate : fastest;
        if (network->purpose == WEFT_PURPOSE_DATA && rate > fastest_data) {
            fastest_data = rate;
        }
    }
    for (int n = 0; n < networks->count && fastest_data > 0; n++) {
        weft_network_t *network = &networks->at[n];
        const uint64_t rate = network->bits_per_second;
        if (rate > fastest_data) {
            network->purpose = WEFT_PURPOSE_DATA;
        }
        if (network->purpose == WEFT_PURPOSE_DATA && rate > 0 && rate <= fastest / SLOW_FACTOR) {
            network->purpose = WEFT_PURPOSE_SLOW;
        }
    }
}

weft_status_t weft_networks_find(const weft_interfaces_t *hosts, int host_count,
                                 weft_networks_t *networks)
{
    size_t most = 1;
    for (int h = 0; h < host_count; h++) {
        most += (size_t) hosts[h].count;
    }
    weft_member_t *members = calloc(most, sizeof *members);
    *networks = (weft_networks_t){.at = calloc(most, sizeof *networks->at), .members = members};
    if (members == NULL || networks->at == NULL) {
        weft_networks_free(networks);
        return WEFT_NO_MEMORY;
    }

    int count = 0;
    for (int h = 0; h < host_count; h++) {
        count += enrol(&hosts[h], h, members + count);
    }
    qsort(members, (size_t) count, sizeof *members, by_network_and_host);
    for (int begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && by_network(&members[begin], &members[end]) == 0) {
            end++;
        }
        if (!repeats_an_address(members + begin, end - begin)) {
            networks->at[networks->count++] = describe(members + begin, end - begin);
        }
    }
    weigh_rates(networks);
    qsort(networks->at, (size_t) networks->count, sizeof *networks->at, by_merit);
    return WEFT_OK;
}

void weft_networks_free(weft_networks_t *networks)
{
    free(networks->at);
    free(networks->members);
    *networks = (weft_networks_t){0};
}
