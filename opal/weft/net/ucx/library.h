/* The functions of the loaded UCX, and its log. */
#ifndef WEFT_NET_UCX_LIBRARY_H
#define WEFT_NET_UCX_LIBRARY_H

#include <stdbool.h>
#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>

typedef struct weft_ucp {
    unsigned minor; /* of the loaded release; the major is 1 */
    __typeof__(ucp_am_send_nbx) *am_send_nbx;
    __typeof__(ucp_cleanup) *cleanup;
    __typeof__(ucp_config_modify) *config_modify;
    __typeof__(ucp_config_read) *config_read;
    __typeof__(ucp_config_release) *config_release;
    __typeof__(ucp_ep_close_nbx) *ep_close_nbx;
    __typeof__(ucp_ep_create) *ep_create;
    __typeof__(ucp_ep_flush_nbx) *ep_flush_nbx;
    __typeof__(ucp_ep_rkey_unpack) *ep_rkey_unpack;
    __typeof__(ucp_get_nbx) *get_nbx;
    __typeof__(ucp_get_version) *get_version;
    __typeof__(ucp_get_version_string) *get_version_string;
    __typeof__(ucp_init_version) *init_version;
    __typeof__(ucp_mem_map) *mem_map;
    __typeof__(ucp_mem_unmap) *mem_unmap;
    __typeof__(ucp_request_check_status) *request_check_status;
    __typeof__(ucp_request_free) *request_free;
    __typeof__(ucp_rkey_buffer_release) *rkey_buffer_release;
    __typeof__(ucp_rkey_destroy) *rkey_destroy;
    __typeof__(ucp_rkey_pack) *rkey_pack;
    __typeof__(ucp_worker_arm) *worker_arm;
    __typeof__(ucp_worker_create) *worker_create;
    __typeof__(ucp_worker_destroy) *worker_destroy;
    __typeof__(ucp_worker_get_address) *worker_get_address;
    __typeof__(ucp_worker_progress) *worker_progress;
    __typeof__(ucp_worker_release_address) *worker_release_address;
    __typeof__(ucp_worker_set_am_recv_handler) *worker_set_am_recv_handler;
    __typeof__(ucm_set_event_handler) *set_event_handler;
    __typeof__(ucm_unset_event_handler) *unset_event_handler;
    __typeof__(ucs_log_pop_handler) *log_pop_handler;
    __typeof__(ucs_log_push_handler) *log_push_handler;
    __typeof__(ucs_status_string) *status_string;
} weft_ucp_t;

/* Filled by weft_net_ucx_load. */
extern weft_ucp_t weft_net_ucp;

/* Whether UCX hears of a page that is unmapped now. If not, its registration cache would go on
 * sending the old pages of a buffer that was freed. Open MPI's components may cut it off. */
bool weft_net_ucx_sees_munmap(void);

/* UCX writes its errors to stdout, which is the application's, and a cut link makes many. While
 * the log is hooked, those that arise on a thread that has set `weft_net_ucx_muted` are held
 * back. Other users of the library keep theirs. */
extern _Thread_local bool weft_net_ucx_muted;
void weft_net_ucx_log_hook(void);
void weft_net_ucx_log_unhook(void);

/* The first that was held back on this thread since the last call, or else the text of `status`. */
const char *weft_net_ucx_last_error(ucs_status_t status);

#endif
