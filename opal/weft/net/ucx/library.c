#include "weft/net/ucx/library.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "weft/net/ucx/ucx.h"

enum { OLDEST_MINOR = 13 };

weft_ucp_t weft_net_ucp;
_Thread_local bool weft_net_ucx_muted;

static _Thread_local char captured[256];
static _Thread_local bool has_captured;
static int hook_users;

static const struct {
    const char *name;
    void *pointer;
} symbols[] = {
    {"ucp_am_send_nbx", &weft_net_ucp.am_send_nbx},
    {"ucp_cleanup", &weft_net_ucp.cleanup},
    {"ucp_config_modify", &weft_net_ucp.config_modify},
    {"ucp_config_read", &weft_net_ucp.config_read},
    {"ucp_config_release", &weft_net_ucp.config_release},
    {"ucp_ep_close_nbx", &weft_net_ucp.ep_close_nbx},
    {"ucp_ep_create", &weft_net_ucp.ep_create},
    {"ucp_ep_flush_nbx", &weft_net_ucp.ep_flush_nbx},
    {"ucp_ep_rkey_unpack", &weft_net_ucp.ep_rkey_unpack},
    {"ucp_get_nbx", &weft_net_ucp.get_nbx},
    {"ucp_get_version", &weft_net_ucp.get_version},
    {"ucp_get_version_string", &weft_net_ucp.get_version_string},
    {"ucp_init_version", &weft_net_ucp.init_version},
    {"ucp_mem_map", &weft_net_ucp.mem_map},
    {"ucp_mem_unmap", &weft_net_ucp.mem_unmap},
    {"ucp_request_check_status", &weft_net_ucp.request_check_status},
    {"ucp_request_free", &weft_net_ucp.request_free},
    {"ucp_rkey_buffer_release", &weft_net_ucp.rkey_buffer_release},
    {"ucp_rkey_destroy", &weft_net_ucp.rkey_destroy},
    {"ucp_rkey_pack", &weft_net_ucp.rkey_pack},
    {"ucp_worker_arm", &weft_net_ucp.worker_arm},
    {"ucp_worker_create", &weft_net_ucp.worker_create},
    {"ucp_worker_destroy", &weft_net_ucp.worker_destroy},
    {"ucp_worker_get_address", &weft_net_ucp.worker_get_address},
    {"ucp_worker_progress", &weft_net_ucp.worker_progress},
    {"ucp_worker_release_address", &weft_net_ucp.worker_release_address},
    {"ucp_worker_set_am_recv_handler", &weft_net_ucp.worker_set_am_recv_handler},
    {"ucm_set_event_handler", &weft_net_ucp.set_event_handler},
    {"ucm_unset_event_handler", &weft_net_ucp.unset_event_handler},
    {"ucs_log_pop_handler", &weft_net_ucp.log_pop_handler},
    {"ucs_log_push_handler", &weft_net_ucp.log_push_handler},
    {"ucs_status_string", &weft_net_ucp.status_string},
};

/* Merely loading UCX takes over the application's signals and munmap, unless the environment says
 * not to. */
static void *open_library(bool may_hook)
{
    const char *const settings[][2] = {{"UCX_ERROR_SIGNALS", ""},
                                       {"UCX_DEBUG_SIGNO", "0"},
                                       {"UCX_MEM_EVENTS", may_hook ? "y" : "n"}};
    enum { SETTINGS = sizeof settings / sizeof *settings };
    bool ours[SETTINGS];
    for (int i = 0; i < SETTINGS; i++) {
        ours[i] = getenv(settings[i][0]) == NULL && setenv(settings[i][0], settings[i][1], 0) == 0;
    }
    void *library = dlopen("libucp.so.0", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    for (int i = 0; i < SETTINGS; i++) {
        if (ours[i]) {
            unsetenv(settings[i][0]);
        }
    }
    return library;
}

weft_status_t weft_net_ucx_load(bool may_hook, weft_error_t *error)
{
    if (weft_net_ucp.minor != 0) {
        return WEFT_OK;
    }
    void *library = open_library(may_hook);
    if (library == NULL) {
        return weft_error_set(error, WEFT_UNAVAILABLE, "UCX cannot be loaded: %s", dlerror());
    }
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (function == NULL) {
            return weft_error_set(error, WEFT_UNAVAILABLE, "UCX is too old or broken: it has no %s",
                                  symbols[i].name);
        }
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    weft_net_ucp.get_version(&major, &minor, &release);
    if (major != 1 || minor < OLDEST_MINOR) {
        return weft_error_set(error, WEFT_UNAVAILABLE, "UCX is %u.%u, and 1.%d or later is needed",
                              major, minor, OLDEST_MINOR);
    }
    weft_net_ucp.minor = minor;
    return WEFT_OK;
}

static void on_unmap(ucm_event_type_t type, ucm_event_t *event, void *awaited)
{
    (void) type;
    void *expected = event->vm_unmapped.address;
    atomic_compare_exchange_strong((void *_Atomic *) awaited, &expected, NULL);
}

bool weft_net_ucx_sees_munmap(void)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        return false;
    }
    void *_Atomic awaited = page;
    const bool listens = weft_net_ucp.set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, on_unmap,
                                                        (void *) &awaited) == UCS_OK;
    munmap(page, 1);
    if (listens) {
        weft_net_ucp.unset_event_handler(UCM_EVENT_VM_UNMAPPED, on_unmap, (void *) &awaited);
    }
    return awaited == NULL;
}

const char *weft_net_ucx_version(void)
{
    return weft_net_ucp.get_version_string();
}

__attribute__((format(printf, 6, 0))) static ucs_log_func_rc_t
capture_log(const char *file, unsigned line, const char *function, ucs_log_level_t level,
            const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void) file;
    (void) line;
    (void) function;
    if (!weft_net_ucx_muted || level == UCS_LOG_LEVEL_FATAL ||
        component->log_level > UCS_LOG_LEVEL_WARN) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    if (!has_captured) {
        vsnprintf(captured, sizeof captured, format, arguments);
        has_captured = true;
    }
    return UCS_LOG_FUNC_RC_STOP;
}

void weft_net_ucx_log_hook(void)
{
    has_captured = false;
    if (hook_users++ == 0) {
        weft_net_ucp.log_push_handler(capture_log);
    }
}

void weft_net_ucx_log_unhook(void)
{
    if (--hook_users == 0) {
        weft_net_ucp.log_pop_handler();
    }
}

const char *weft_net_ucx_last_error(ucs_status_t status)
{
    const bool known = has_captured;
    has_captured = false;
    return known ? captured : weft_net_ucp.status_string(status);
}
