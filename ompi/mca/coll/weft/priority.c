#include "priority.h"

#include <limits.h>
#include <string.h>

#include "mca/common/weft/common.h"
#include "weft/base/words.h"

enum { SELF_PRIORITY = 75 }; /* of Open MPI's component for communicators of one rank */

int weft_coll_priority_of(ompi_communicator_t *comm)
{
    /* coll/self scales alltoallw's displacements as if they were not in bytes. */
    const int own = weft_common.config.priority;
    return ompi_comm_size(comm) == 1 && own <= SELF_PRIORITY ? SELF_PRIORITY + 1 : own;
}

void weft_coll_priority_lift_sync(void)
{
    const int own = weft_common.config.priority;
    int *priority = weft_compat_coll_int("sync", "priority");
    if (priority != NULL && *priority >= 0 && *priority <= own && own < INT_MAX &&
        (weft_compat_coll_flag("sync", "barrier_before") ||
         weft_compat_coll_flag("sync", "barrier_after"))) {
        *priority = own + 1;
    }
}

void weft_coll_priority_lower_cuda(void)
{
    enum { USUAL = 70 };
    const int own = weft_common.config.priority;
    int *priority = weft_compat_coll_int(WEFT_STAGING_COMPONENT, "priority");
    if (priority != NULL && *priority >= own && own >= USUAL &&
        weft_common.runtime.base.gpu != NULL) {
        /* Where Weft does not serve after all, MPI_Reduce_local must still be staged. */
        int *self = weft_compat_coll_int("self", "priority");
        if (self != NULL && *self < *priority && *self >= own - 1) {
            *self = own - 2;
        }
        *priority = own - 1;
    }
}

/* "self" is always outranked, and "sync" passes its calls on. */
static void say_who_outranks(void)
{
    char list[256] = "";
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_coll_base_framework.framework_components,
                      mca_base_component_list_item_t)
    {
        const char *name = item->cli_component->mca_component_name;
        const int *priority = weft_compat_coll_int(name, "priority");
        if (strcmp(name, "self") != 0 && strcmp(name, "sync") != 0 && strcmp(name, "weft") != 0 &&
            priority != NULL && *priority >= weft_common.config.priority) {
            WEFT_APPEND(list, "%s%s", weft_comma(list), name);
        }
    }
    if (list[0] != '\0') {
        weft_log("outranked by %s, where that can run. Raise coll_weft_priority to change this.",
                 list);
    }
}

/* Settings that choose another component's algorithms, and so do nothing where Weft serves. */
static void say_what_is_overridden(void)
{
    static const struct {
        const char *component;
        const char *parameter;
    } settings[] = {{"tuned", "use_dynamic_rules"}, {"han", "use_dynamic_file_rules"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const char *component = settings[i].component;
        const int *priority = weft_compat_coll_int(component, "priority");
        if (priority != NULL && *priority < weft_common.config.priority &&
            weft_compat_coll_flag(component, settings[i].parameter)) {
            weft_log("coll_%s_%s has no effect on the calls that Weft serves. Choose algorithms "
                     "with coll_weft_rules, or set coll_weft_priority=0.",
                     component, settings[i].parameter);
        }
    }
}

void weft_coll_priority_report(void)
{
    if (weft_common.context.job.rank == 0) {
        say_what_is_overridden();
        if (weft_common.config.verbose >= 1) {
            say_who_outranks();
        }
    }
}
