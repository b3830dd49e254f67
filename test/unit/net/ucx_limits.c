/* The limits that UCX ports need, and what UCX sees of munmap. Each case has a process of its own.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "weft/net/ucx/library.h"
#include "weft/net/ucx/ucx.h"

enum { NOBODY = 65534, NO_UCX = 77 };

static void holds_in_a_child(bool (*claim)(void))
{
    const pid_t child = fork();
    if (child == 0) {
        _exit(!claim());
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == NO_UCX) {
        skip();
    }
    assert_int_equal(status, 0);
}

/* Whether the device is refused with these words, or allowed if there are none. */
static bool is_judged(const char *device, int job_size, const char *words)
{
    weft_error_t error = {""};
    const weft_ucx_site_t site = {.size = job_size, .local_ranks = 1};
    const weft_status_t status = weft_net_ucx_check_limits(&device, 1, &site, &error);
    return words == NULL ? status == WEFT_OK
                         : status == WEFT_UNAVAILABLE && strstr(error.text, words) != NULL;
}

static bool only_rdma_needs_locked_memory(void)
{
    return setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 << 10, 64 << 10}) == 0 &&
           (getuid() != 0 || setuid(NOBODY) == 0) && is_judged("mlx5_0:1", 2, "ulimit -l") &&
           is_judged("lo", 2, NULL);
}

static bool each_tcp_peer_needs_descriptors(void)
{
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256}) == 0 && is_judged("lo", 16, NULL) &&
           is_judged("lo", 200, "ulimit -n");
}

static void limits_are_checked(void **state)
{
    (void) state;
    holds_in_a_child(only_rdma_needs_locked_memory);
    holds_in_a_child(each_tcp_peer_needs_descriptors);
}

static void the_ranks_of_a_host_share_what_may_be_pinned(void **state)
{
    (void) state;
    enum { PORT_MIB = 46 };
    const long mebibytes = sysconf(_SC_PHYS_PAGES) / ((1 << 20) / sysconf(_SC_PAGESIZE));
    const int ranks = (int) (mebibytes / 3 / PORT_MIB) + 1;
    const weft_ucx_site_t site = {.size = ranks + 1, .local_ranks = ranks};
    weft_error_t error = {""};
    assert_int_equal(weft_net_ucx_check_limits(&(const char *){"mlx5_0:1"}, 1, &site, &error),
                     WEFT_UNAVAILABLE);
    assert_non_null(strstr(error.text, "RDMA would pin"));
    assert_int_equal(weft_net_ucx_check_limits(&(const char *){"lo"}, 1, &site, &error), WEFT_OK);
}

static void load(bool may_hook)
{
    weft_error_t error;
    if (weft_net_ucx_load(may_hook, &error) != WEFT_OK) {
        _exit(NO_UCX);
    }
}

static bool sees_with_its_hook(void)
{
    load(true);
    return weft_net_ucx_sees_munmap();
}

static bool is_blind_without_it(void)
{
    load(false);
    return !weft_net_ucx_sees_munmap();
}

static bool overridden;

__typeof__(munmap) __real_munmap, __wrap_munmap;

int __wrap_munmap(void *address, size_t bytes)
{
    return overridden ? (int) syscall(SYS_munmap, address, bytes) : __real_munmap(address, bytes);
}

/* Open MPI's hook replaces UCX's, and goes straight to the kernel. */
static bool is_blind_behind_another_hook(void)
{
    load(true);
    overridden = true;
    return !weft_net_ucx_sees_munmap();
}

static void zero_copy_needs_munmap_to_be_seen(void **state)
{
    (void) state;
    holds_in_a_child(is_blind_without_it);
    holds_in_a_child(is_blind_behind_another_hook);
    holds_in_a_child(sees_with_its_hook);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_are_checked),
        cmocka_unit_test(the_ranks_of_a_host_share_what_may_be_pinned),
        cmocka_unit_test(zero_copy_needs_munmap_to_be_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
