/* The least time in which the fabric's links could carry each cell of `weft bench`. */
#include "bench/bench.h"
#include "cli/memory.h"
#include "job/component.h"
#include "plan/bounds.h"
#include "weft/fabric/file/file.h"
#include "weft/fabric/select.h"

typedef char host_name_t[MPI_MAX_PROCESSOR_NAME];

/* `names` are the ranks' hosts. Sets no bound if the site lacks one of them. */
static void bound_on_site(const weft_fabric_t *site, host_name_t *names, weft_results_t *results)
{
    int *host_of = weft_tool_alloc(results->ranks, sizeof *host_of);
    const char **hosts = weft_tool_alloc(results->ranks, sizeof *hosts);
    int *vertices = weft_tool_alloc(results->ranks, sizeof *vertices);
    weft_names_t seen = {0};
    for (int rank = 0; rank < results->ranks; rank++) {
        const int host = *weft_tool_intern(&seen, names[rank], (int) seen.count);
        hosts[host] = names[rank];
        host_of[rank] = host;
    }
    const int count = (int) seen.count;
    weft_names_clear(&seen);
    weft_tool_need_ok(weft_fabric_match_hosts(site, hosts, count, vertices) == WEFT_OK);
    for (int i = 0; i < count; i++) {
        if (vertices[i] == WEFT_NO_VERTEX || count == 1) {
            return;
        }
    }
    weft_fabric_t *fabric = NULL;
    weft_tool_need_ok(weft_fabric_select(site, vertices, count, &fabric) == WEFT_OK);
    weft_tool_bounds_t bounds;
    weft_tool_bounds_open(&bounds, fabric, host_of, results->ranks);
    for (weft_bench_cell_t *cell = results->cells; cell < results->cells + results->cell_count;
         cell++) {
        cell->bound_us =
            1e6 * weft_tool_bounds_seconds(&bounds, cell->task.collective,
                                           weft_tool_task_block_bytes(&cell->task, results->ranks));
        results->bounded |= cell->bound_us > 0;
    }
    weft_tool_bounds_close(&bounds);
    weft_fabric_destroy(fabric);
}

weft_exit_t weft_tool_results_bound(const weft_session_t *session, weft_results_t *results)
{
    if (session->host_count == 1) {
        return WEFT_EXIT_OK;
    }
    host_name_t *names = weft_tool_alloc(session->rank == 0 ? session->size : 0, sizeof *names);
    host_name_t name = "";
    MPI_Get_processor_name(name, &(int){0});
    MPI_Gather(name, sizeof name, MPI_CHAR, names, sizeof name, MPI_CHAR, 0, session->control);
    const char *path = session->rank == 0 ? weft_tool_parameter_text("coll_weft_fabric") : NULL;
    weft_fabric_t *site = NULL;
    weft_error_t error;
    weft_exit_t code = WEFT_EXIT_OK;
    if (path != NULL && weft_fabric_read(path, &site, &error) != WEFT_OK) {
        code = weft_tool_fail("%s", error.text);
    } else if (path != NULL) {
        bound_on_site(site, names, results);
    }
    weft_fabric_destroy(site);
    return weft_tool_session_agree(session, code);
}
