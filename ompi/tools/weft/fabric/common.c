#include "fabric/common.h"

#include <string.h>

#include "weft/fabric/file.h"
#include "weft/fabric/hostlist.h"
#include "weft/fabric/select.h"

const char *weft_input_path(const char *operand)
{
    return strcmp(operand, "-") == 0 ? "/dev/stdin" : operand;
}

weft_fabric_t *weft_fabric_load(const char *operand)
{
    weft_fabric_t *fabric = NULL;
    weft_error_t error;
    if (weft_fabric_read(weft_input_path(operand), &fabric, &error) != WEFT_OK) {
        weft_fail("%s", error.text);
    }
    return fabric;
}

int weft_fabric_lookup(const weft_fabric_t *fabric, const char *name)
{
    int vertex = weft_fabric_find(fabric, name, WEFT_VERTEX_SWITCH);
    if (vertex == WEFT_NO_VERTEX) {
        weft_fabric_match_hosts(fabric, &name, 1, &vertex);
    }
    return vertex;
}

weft_exit_t weft_check_hosts_option(const char *list)
{
    int count = 0;
    const char *fault = list != NULL ? weft_hostlist_count(list, strlen(list), &count) : NULL;
    return fault != NULL ? weft_misuse("--hosts '%s': %s", list, fault) : WEFT_EXIT_OK;
}

json_t *weft_json_known(uint64_t value)
{
    return value != 0 ? json_integer((json_int_t) value) : json_null();
}

const char *weft_plural(int count)
{
    return count == 1 ? "" : "s";
}
