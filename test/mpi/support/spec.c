#include "spec.h"

#include <stdio.h>

static const struct {
    const char *name;
    unsigned traits;
} collectives[COLLECTIVE_COUNT] = {
    {"barrier", 0},
    {"bcast", ROOTED},
    {"gather", ROOTED | HAS_IN_PLACE},
    {"gatherv", ROOTED | HAS_IN_PLACE | UNEVEN},
    {"scatter", ROOTED | HAS_IN_PLACE | PERSONAL},
    {"scatterv", ROOTED | HAS_IN_PLACE | PERSONAL | UNEVEN},
    {"allgather", HAS_IN_PLACE},
    {"allgatherv", HAS_IN_PLACE | UNEVEN},
    {"alltoall", HAS_IN_PLACE | PERSONAL},
    {"alltoallv", HAS_IN_PLACE | PERSONAL | UNEVEN},
    {"alltoallw", HAS_IN_PLACE | PERSONAL | UNEVEN | TYPED_BLOCKS},
    {"reduce", REDUCES | HAS_IN_PLACE | ROOTED},
    {"allreduce", REDUCES | HAS_IN_PLACE},
    {"reduce_scatter", REDUCES | HAS_IN_PLACE | PERSONAL | UNEVEN},
    {"reduce_scatter_block", REDUCES | HAS_IN_PLACE | PERSONAL},
    {"scan", REDUCES | HAS_IN_PLACE},
    {"exscan", REDUCES | HAS_IN_PLACE},
    {"neighbor_allgather", NEIGHBORLY},
    {"neighbor_allgatherv", NEIGHBORLY | UNEVEN},
    {"neighbor_alltoall", NEIGHBORLY | PERSONAL},
    {"neighbor_alltoallv", NEIGHBORLY | PERSONAL | UNEVEN},
    {"neighbor_alltoallw", NEIGHBORLY | PERSONAL | UNEVEN | TYPED_BLOCKS},
};

spec_t spec_plain(collective_t collective, form_t form, int count)
{
    return (spec_t){.on = {[AXIS_COLLECTIVE] = collective,
                           [AXIS_FORM] = form,
                           [AXIS_GROUP] = 1,
                           [AXIS_COUNT] = count}};
}

const char *axis_name(axis_t axis)
{
    static const char *const names[AXES] = {
        "comm",  "collective", "form", "type",     "op",         "layout",
        "group", "count",      "root", "in_place", "free_early", "seed",
    };
    return names[axis];
}

const char *axis_value_name(axis_t axis, int value)
{
    static const char *const comms[COMM_KIND_COUNT] = {
        "world", "duplicate", "shuffled", "parts", "ring", "line", "torus", "graph", "dist_graph",
    };
    static const char *const forms[FORM_COUNT] = {"blocking", "nonblocking", "persistent"};
    static const char *const answers[] = {"no", "yes"};

    switch (axis) {
    case AXIS_COMM:
        return value < COMM_KIND_COUNT ? comms[value] : NULL;
    case AXIS_COLLECTIVE:
        return value < COLLECTIVE_COUNT ? collectives[value].name : NULL;
    case AXIS_FORM:
        return value < FORM_COUNT ? forms[value] : NULL;
    case AXIS_TYPE:
        return value < item_type_count ? item_types[value].name : NULL;
    case AXIS_OP:
        return value < OP_COUNT ? op_name(value) : NULL;
    case AXIS_LAYOUT:
        return value < LAYOUT_COUNT ? layout_names[value] : NULL;
    case AXIS_IN_PLACE:
    case AXIS_FREE_EARLY:
        return value < LENGTH(answers) ? answers[value] : NULL;
    default:
        return NULL;
    }
}

bool spec_has(const spec_t *spec, trait_t trait)
{
    return (collectives[spec->on[AXIS_COLLECTIVE]].traits & trait) != 0;
}

bool spec_is_valid(const spec_t *spec)
{
    const int *on = spec->on;
    if (spec_has(spec, NEIGHBORLY)) {
        return on[AXIS_COMM] >= COMM_RING;
    }
    /* Open MPI applies predefined ops to predefined types only. */
    return !spec_has(spec, REDUCES) ||
           (op_allows(on[AXIS_OP], &item_types[on[AXIS_TYPE]]) &&
            (op_is_user(on[AXIS_OP]) || on[AXIS_LAYOUT] == LAYOUT_PLAIN));
}

bool spec_depends_on(const spec_t *spec, axis_t axis)
{
    switch (axis) {
    case AXIS_COMM:
    case AXIS_COLLECTIVE:
    case AXIS_FORM:
    case AXIS_SEED:
        return true;
    case AXIS_OP:
        return spec_has(spec, REDUCES);
    case AXIS_ROOT:
        return spec_has(spec, ROOTED);
    case AXIS_IN_PLACE:
        return spec_has(spec, HAS_IN_PLACE);
    case AXIS_COUNT:
        return spec->on[AXIS_COLLECTIVE] != BARRIER && spec->on[AXIS_LAYOUT] != LAYOUT_EMPTY;
    default:
        return spec->on[AXIS_COLLECTIVE] != BARRIER;
    }
}

spec_text_t spec_format(const spec_t *spec)
{
    spec_text_t result;
    char *end = result.text;
    for (axis_t axis = 0; axis < AXES; axis++) {
        const char *name = axis_value_name(axis, spec->on[axis]);
        const size_t room = (size_t) (result.text + sizeof result.text - end);
        const char *space = axis == 0 ? "" : " ";
        end += name != NULL
                   ? snprintf(end, room, "%s%s=%s", space, axis_name(axis), name)
                   : snprintf(end, room, "%s%s=%d", space, axis_name(axis), spec->on[axis]);
    }
    return result;
}
