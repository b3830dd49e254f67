/* The probes, against directory trees laid out as Linux's powercap and hwmon are. */
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "weft/base/clock.h"
#include "weft/probe/meter.h"
#include "weft/probe/probe.h"

enum { NOBODY = 65534 };
static const uint64_t SECOND = 1000000000;

static char sysfs[32];
static weft_meter_t *meter;
static weft_probe_status_t status;

static int make_tree(void **state)
{
    (void) state;
    meter = NULL;
    strcpy(sysfs, "/tmp/weft-sysfs-XXXXXX");
    return mkdtemp(sysfs) == NULL || chmod(sysfs, 0755) != 0 || setenv("WEFT_SYSFS", sysfs, 1);
}

static int remove_one(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void) file, (void) type, (void) walk;
    return remove(path);
}

static int remove_tree(void **state)
{
    (void) state;
    weft_probe_meter_close(meter);
    return nftw(sysfs, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* Overwrites in place, as the sampler may be reading. Returns the path. */
static const char *put(const char *device, const char *file, const char *text)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/class/%s/%s", sysfs, device, file);
    for (char *slash = path + strlen(sysfs); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    FILE *out = fopen(path, access(path, F_OK) == 0 ? "r+" : "w");
    assert_non_null(out);
    fprintf(out, "%s\n", text);
    fclose(out);
    return path;
}

static const char *put_micro(const char *device, const char *file, double units)
{
    char text[32];
    snprintf(text, sizeof text, "%.0f", 1e6 * units);
    return put(device, file, text);
}

static const char *put_zone(const char *device, const char *name, double joules)
{
    put(device, "name", name);
    put_micro(device, "max_energy_range_uj", 1000);
    return put_micro(device, "energy_uj", joules);
}

static void open_meter(void)
{
    assert_int_equal(weft_probe_meter_open(sysfs, &meter, &status), WEFT_OK);
    assert_int_equal(status.state, WEFT_PROBE_READY);
    assert_float_equal(weft_probe_meter_sample(meter, SECOND).joules, 0, 0);
}

static void packages_and_dram_count_once(void **state)
{
    (void) state;
    static const char *const zones[][2] = {
        {"powercap/intel-rapl:0", "package-0"}, {"powercap/intel-rapl:0:0", "core"},
        {"powercap/intel-rapl:0:1", "uncore"},  {"powercap/intel-rapl:0:2", "dram"},
        {"powercap/intel-rapl:1", "package-1"}, {"powercap/intel-rapl:1:0", "dram"},
        {"powercap/intel-rapl:2", "psys"},      {"powercap/intel-rapl-mmio:0", "package-0"},
    };
    for (int i = 0; i < 8; i++) {
        put_zone(zones[i][0], zones[i][1], 0);
    }
    put("hwmon/hwmon0", "name", "power_meter");
    put_micro("hwmon/hwmon0", "power1_average", 500);
    open_meter();
    for (int i = 0; i < 8; i++) {
        put_zone(zones[i][0], zones[i][1], 1 << i);
    }
    assert_float_equal(weft_probe_meter_sample(meter, 2 * SECOND).joules, 1 + 8 + 16 + 32, 1e-4);
}

static void dies_count_unless_they_repeat_their_package(void **state)
{
    (void) state;
    static const double before[] = {100, 100.1, 300, 700};
    for (int grown = 0; grown <= 10; grown += 10) {
        put_zone("powercap/intel-rapl:0", "package-0-die-0", before[0] + grown);
        put_zone("powercap/intel-rapl:1", "package-0-die-1", before[1] + grown);
        put_zone("powercap/intel-rapl:2", "package-1-die-0", before[2] + grown);
        put_zone("powercap/intel-rapl:3", "package-1-die-1", before[3] + grown);
        if (grown == 0) {
            open_meter();
        }
    }
    assert_float_equal(weft_probe_meter_sample(meter, 2 * SECOND).joules, 30, 1e-4);
}

static void samples_follow_many_wraps(void **state)
{
    (void) state;
    put_zone("powercap/intel-rapl:0", "package-0", 0);
    open_meter();
    for (int step = 1; step <= 10; step++) {
        put_zone("powercap/intel-rapl:0", "package-0", 700 * step % 1000);
        assert_float_equal(weft_probe_meter_sample(meter, (1 + step) * SECOND).joules, 700 * step,
                           1e-2);
    }
}

static void hwmon_sockets_count_and_a_reset_is_a_gap(void **state)
{
    (void) state;
    put("hwmon/hwmon3", "name", "amd_energy");
    put("hwmon/hwmon3", "energy1_label", "Ecore000");
    put("hwmon/hwmon3", "energy2_label", "Esocket0");
    put_micro("hwmon/hwmon3", "energy1_input", 10);
    put_micro("hwmon/hwmon3", "energy2_input", 50);
    open_meter();
    put_micro("hwmon/hwmon3", "energy1_input", 13);
    put_micro("hwmon/hwmon3", "energy2_input", 57);
    assert_float_equal(weft_probe_meter_sample(meter, 2 * SECOND).joules, 7, 1e-4);
    put_micro("hwmon/hwmon3", "energy2_input", 1);
    assert_int_equal(weft_probe_meter_sample(meter, 3 * SECOND).gaps, 1);
}

static void power_is_integrated(void **state)
{
    (void) state;
    put("hwmon/hwmon0", "name", "amdgpu");
    put_micro("hwmon/hwmon0", "power1_average", 50);
    put("hwmon/hwmon1/device", "name", "power_meter");
    put_micro("hwmon/hwmon1/device", "power1_average", 100);
    open_meter();
    put_micro("hwmon/hwmon1/device", "power1_average", 300);
    assert_float_equal(weft_probe_meter_sample(meter, 3 * SECOND).joules, 400, 1e-3);
    assert_float_equal(weft_probe_meter_sample(meter, 4 * SECOND).joules, 700, 1e-3);
}

static void denied_is_not_absent(void **state)
{
    (void) state;
    assert_int_equal(weft_probe_meter_open(sysfs, &meter, &status), WEFT_OK);
    assert_int_equal(status.state, WEFT_PROBE_ABSENT);

    put_zone("powercap/intel-rapl:0", "package-0", 1);
    assert_int_equal(chmod(put_zone("powercap/intel-rapl:1", "package-1", 1), 0), 0);
    const uid_t user = geteuid();
    if (user == 0 && seteuid(NOBODY) != 0) {
        skip();
    }
    const weft_status_t opened = weft_probe_meter_open(sysfs, &meter, &status);
    assert_int_equal(seteuid(user), 0);
    assert_int_equal(opened, WEFT_OK);
    assert_int_equal(status.state, WEFT_PROBE_DENIED);
    assert_non_null(strstr(status.detail, "intel-rapl:1/energy_uj"));
    assert_null(meter);
}

/* Runs the probe while the package's counter takes each value in turn. */
static weft_energy_t probe_while(int count, const double *joules, useconds_t pause)
{
    weft_probe_t *probe = NULL;
    assert_int_equal(weft_probe_open(&probe, &status), WEFT_OK);
    weft_probe_start(probe);
    for (int i = 0; i < count; i++) {
        put_zone("powercap/intel-rapl:0", "package-0", joules[i]);
        usleep(pause);
    }
    const weft_energy_t used = weft_probe_read(probe);
    weft_probe_close(probe);
    return used;
}

static void a_long_run_is_sampled(void **state)
{
    (void) state;
    put_zone("powercap/intel-rapl:0", "package-0", 500);
    const uint64_t start = weft_now_ns();
    const weft_energy_t used = probe_while(2, (double[]){200, 600}, 700000);
    assert_float_equal(used.joules, 1100, 1e-2);
    assert_true(weft_seconds_since(start) >= 1.4);
    assert_in_range(used.watts, 1, 1100 / 1.4);
}

static void what_is_not_measured_is_not_zero(void **state)
{
    (void) state;
    assert_true(isnan(probe_while(0, NULL, 0).joules));

    put_zone("powercap/intel-rapl:0", "package-0", 5);
    assert_true(isnan(probe_while(1, (double[]){5}, 0).watts));
}

#define IN_TREE(test) cmocka_unit_test_setup_teardown(test, make_tree, remove_tree)

int main(void)
{
    umask(022);
    const struct CMUnitTest tests[] = {
        IN_TREE(packages_and_dram_count_once), IN_TREE(dies_count_unless_they_repeat_their_package),
        IN_TREE(samples_follow_many_wraps),    IN_TREE(hwmon_sockets_count_and_a_reset_is_a_gap),
        IN_TREE(power_is_integrated),          IN_TREE(denied_is_not_absent),
        IN_TREE(a_long_run_is_sampled),        IN_TREE(what_is_not_measured_is_not_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
