#include "weft/fabric/filter.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "weft/base/words.h"

/* Parameter files leave quotation marks in a value. */
static const char SEPARATORS[] = ", \t\"'";

enum { NAMES_BYTES = 400 };

static bool next_item(const char **list, char item[WEFT_FILTER_ITEM_BYTES])
{
    if (*list == NULL) {
        return false;
    }
    *list += strspn(*list, SEPARATORS);
    const size_t length = strcspn(*list, SEPARATORS);
    snprintf(item, WEFT_FILTER_ITEM_BYTES, "%.*s", (int) length, *list);
    *list += length;
    return length > 0;
}

static bool is_set(const char *list)
{
    char item[WEFT_FILTER_ITEM_BYTES];
    return next_item(&list, item);
}

static bool item_matches(const char *item, const weft_interface_t *interface)
{
    weft_address_t subnet;
    if (weft_address_parse(item, &subnet)) {
        return weft_subnet_has(&subnet, &interface->address);
    }
    const size_t length = strlen(item); /* "mlx5_0" means all of its ports */
    return strncmp(item, interface->name, length) == 0 &&
           (interface->name[length] == '\0' || interface->name[length] == ':');
}

static bool list_matches(const char *list, const weft_interface_t *interface)
{
    char item[WEFT_FILTER_ITEM_BYTES];
    while (next_item(&list, item)) {
        if (item_matches(item, interface)) {
            return true;
        }
    }
    return false;
}

/* Whether the list has any address of this interface, or for an RDMA port any on its wire. */
static bool list_covers(const char *list, const weft_interfaces_t *all, const weft_interface_t *one)
{
    for (int i = 0; i < all->count; i++) {
        const weft_interface_t *other = &all->at[i];
        const bool same = (one->flags & WEFT_INTERFACE_RDMA) != 0
                              ? other->wire == one->wire
                              : strcmp(other->name, one->name) == 0;
        if (same && list_matches(list, other)) {
            return true;
        }
    }
    return false;
}

static weft_status_t check_list(const char *parameter, const char *list, weft_error_t *error)
{
    char item[WEFT_FILTER_ITEM_BYTES];
    while (next_item(&list, item)) {
        weft_address_t subnet;
        const bool named = strpbrk(item, "/^*;#") == NULL && strstr(item, "::") == NULL &&
                           !isdigit((unsigned char) item[0]);
        if (!named && !weft_address_parse(item, &subnet)) {
            return weft_error_set(error, WEFT_BAD_INPUT,
                                  "%s: '%s' is neither an interface, such as eth0 or mlx5_0:1, "
                                  "nor a subnet, such as 10.1.0.0/16. Part them with commas",
                                  parameter, item);
        }
    }
    return WEFT_OK;
}

static weft_status_t check_some_left(const weft_filter_t *filter,
                                     const weft_interfaces_t *interfaces, weft_error_t *error)
{
    char names[NAMES_BYTES] = "";
    for (int i = 0; i < interfaces->count; i++) {
        const weft_interface_t *interface = &interfaces->at[i];
        if (weft_interface_usable(interface)) {
            return WEFT_OK;
        }
        if (interface->address.family != WEFT_FAMILY_NONE) {
            char subnet[WEFT_SUBNET_TEXT_BYTES];
            weft_subnet_text(&interface->address, subnet);
            WEFT_APPEND(names, "%s%s (%s%s)", weft_comma(names), interface->name, subnet,
                        (interface->flags & WEFT_INTERFACE_DOWN) != 0 ? ", down" : "");
        }
    }
    const bool including = is_set(filter->include);
    return weft_error_set(
        error, WEFT_BAD_INPUT, "coll_weft_if_%s=%s leaves %s no working interface. It has: %s",
        including ? "include" : "exclude", including ? filter->include : filter->exclude,
        interfaces->host, names[0] != '\0' ? names : "none");
}

weft_status_t weft_filter_apply(const weft_filter_t *filter, weft_interfaces_t *interfaces,
                                weft_error_t *error)
{
    const bool including = is_set(filter->include);
    const bool excluding = is_set(filter->exclude);
    if (including && excluding) {
        return weft_error_set(
            error, WEFT_BAD_INPUT,
            "coll_weft_if_include and coll_weft_if_exclude are both set. Keep one");
    }
    if (check_list("coll_weft_if_include", filter->include, error) != WEFT_OK ||
        check_list("coll_weft_if_exclude", filter->exclude, error) != WEFT_OK) {
        return WEFT_BAD_INPUT;
    }

    for (int i = 0; i < interfaces->count; i++) {
        weft_interface_t *interface = &interfaces->at[i];
        const bool rdma = (interface->flags & WEFT_INTERFACE_RDMA) != 0;
        if (including ? !list_covers(filter->include, interfaces, interface)
                      : list_covers(filter->exclude, interfaces, interface)) {
            interface->flags |= WEFT_INTERFACE_EXCLUDED;
        } else if (including) {
            interface->flags &= ~(uint32_t) WEFT_INTERFACE_DOUBTFUL;
        }
        if (!rdma && list_covers(filter->launcher, interfaces, interface)) {
            interface->flags |= WEFT_INTERFACE_LAUNCHER;
        }
        if (!rdma && list_covers(filter->transport, interfaces, interface)) {
            interface->flags |= WEFT_INTERFACE_TRANSPORT;
        }
    }
    return including || excluding ? check_some_left(filter, interfaces, error) : WEFT_OK;
}

static bool matches_anywhere(const char *item, const weft_interfaces_t *hosts, int host_count)
{
    for (int h = 0; h < host_count; h++) {
        for (int i = 0; i < hosts[h].count; i++) {
            if (item_matches(item, &hosts[h].at[i])) {
                return true;
            }
        }
    }
    return false;
}

bool weft_filter_unmatched(const char *list, const weft_interfaces_t *hosts, int host_count,
                           char item[WEFT_FILTER_ITEM_BYTES])
{
    while (next_item(&list, item)) {
        if (strcmp(item, "lo") != 0 && !matches_anywhere(item, hosts, host_count)) {
            return true;
        }
    }
    return false;
}
