#include "weft/probe/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "weft/base/text.h"
#include "weft/base/words.h"

enum {
    MAX_COUNTERS = 128,
    WORD_BYTES = 64,
    /* Two files whose values are this close are taken to show the same counter. */
    MIRROR_MICROJOULES = 2000000,
};

/* Counters that cover a host without overlapping. Patterns are fnmatch()'s, with extensions. */
typedef struct source {
    const char *files;  /* under class/ */
    const char *device; /* the `name` beside them */
    const char *label;  /* hwmon's label for the channel */
    bool is_power;      /* microwatts to integrate, not microjoules */
    bool first_only;    /* further devices may measure parts of the first */
} source_t;

/* The first source that can be read is the only one used. In powercap, "core" and "uncore" lie
 * inside their package, "dram" does not, "psys" covers both, and intel-rapl-mmio repeats them. */
static const source_t SOURCES[] = {
    {"powercap/intel-rapl:*/energy_uj", "@(package-*|dram)", "*", false, false},
    {"powercap/intel-rapl:*/energy_uj", "psys", "*", false, true},
    {"hwmon/*/energy*_input", "!(i915|xe|amdgpu)", "*@(socket|package)*", false, false},
    {"hwmon/*/power1_average", "power_meter", "*", true, true},
    {"hwmon/*/device/power1_average", "power_meter", "*", true, true},
    {"hwmon/*/power*_input", "@(occ|ibmpowernv)", "system", true, true},
    {"hwmon/*/power*_input", "@(amd_hsmp*|fam15h_power|apm_xgene|zenpower)", "*", true, false},
};

typedef struct counter {
    int fd;
    weft_line_t name;
    uint64_t range; /* where it wraps; 0 if that is not stated */
    uint64_t last;
} counter_t;

struct weft_meter {
    bool is_power;
    bool sampled;
    int count;
    counter_t counters[MAX_COUNTERS];
    weft_meter_reading_t reading;
};

/* Reads the file whose path is `path` up to its last `mark`, and then `suffix`. */
static weft_line_t read_beside(const char *path, char mark, const char *suffix)
{
    return weft_text_first_line("%.*s%s", (int) (strrchr(path, mark) - path + 1), path, suffix);
}

static bool read_counter(int fd, uint64_t *value)
{
    char text[WORD_BYTES] = "";
    if (pread(fd, text, sizeof text - 1, 0) <= 0 || text[0] < '0' || text[0] > '9') {
        return false;
    }
    *value = strtoull(text, NULL, 10);
    return true;
}

/* The dies of a package, as in "package-0-die-1", may each show the whole package's counter. */
static bool repeats_package(const weft_meter_t *meter, const counter_t *counter)
{
    const char *die = strstr(counter->name.text, "-die-");
    for (int i = 0; die != NULL && i < meter->count; i++) {
        const counter_t *other = &meter->counters[i];
        if (strncmp(other->name.text, counter->name.text,
                    (size_t) (die - counter->name.text) + 1) == 0 &&
            counter->last - other->last <= MIRROR_MICROJOULES) {
            return true;
        }
    }
    return false;
}

/* Adds the counter at `path` if it belongs to `source`. Returns false if it does but is unusable.
 */
static bool add_counter(weft_meter_t *meter, const source_t *source, const char *path,
                        weft_probe_status_t *status)
{
    counter_t counter = {.fd = -1, .name = read_beside(path, '/', "name")};
    const weft_line_t label = read_beside(path, '_', "label");
    if (fnmatch(source->device, counter.name.text, FNM_EXTMATCH) != 0 ||
        fnmatch(source->label, label.text, FNM_EXTMATCH | FNM_CASEFOLD) != 0) {
        return true;
    }
    errno = EMFILE;
    if (meter->count < MAX_COUNTERS) {
        counter.fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (counter.fd < 0 && (errno == EACCES || errno == EPERM)) {
        status->state = WEFT_PROBE_DENIED;
        snprintf(status->detail, sizeof status->detail,
                 "%s may not be read. An administrator can give a group read access to it.", path);
    }
    if (counter.fd < 0) {
        return false;
    }
    const bool readable = read_counter(counter.fd, &counter.last);
    if (!readable || repeats_package(meter, &counter)) {
        close(counter.fd);
        return readable;
    }
    counter.range = strtoull(read_beside(path, '/', "max_energy_range_uj").text, NULL, 10);
    meter->counters[meter->count++] = counter;
    return true;
}

static void drop_counters(weft_meter_t *meter)
{
    while (meter->count > 0) {
        close(meter->counters[--meter->count].fd);
    }
}

/* Takes all of a source's counters or none, since a part would pass for the whole. */
static void open_source(weft_meter_t *meter, const char *sysfs, const source_t *source,
                        weft_probe_status_t *status)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/class/%s", sysfs, source->files);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) {
        return;
    }
    for (size_t i = 0; i < found.gl_pathc && !(source->first_only && meter->count > 0); i++) {
        if (!add_counter(meter, source, found.gl_pathv[i], status)) {
            drop_counters(meter);
            break;
        }
    }
    globfree(&found);
    meter->is_power = source->is_power;
}

static void describe(const weft_meter_t *meter, const source_t *source, weft_probe_status_t *status)
{
    status->state = WEFT_PROBE_READY;
    snprintf(status->detail, sizeof status->detail, "%.*s:", (int) strcspn(source->files, "/"),
             source->files);
    for (int i = 0; i < meter->count; i++) {
        WEFT_APPEND(status->detail, "%s %s", i > 0 ? " +" : "", meter->counters[i].name.text);
    }
}

weft_status_t weft_probe_meter_open(const char *sysfs, weft_meter_t **meter,
                                    weft_probe_status_t *status)
{
    weft_meter_t *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return WEFT_NO_MEMORY;
    }
    status->state = WEFT_PROBE_ABSENT;
    snprintf(status->detail, sizeof status->detail,
             "no counter for the host in %s/class/powercap or %s/class/hwmon", sysfs, sysfs);
    for (size_t i = 0; i < sizeof SOURCES / sizeof *SOURCES; i++) {
        open_source(made, sysfs, &SOURCES[i], status);
        if (made->count > 0) {
            describe(made, &SOURCES[i], status);
            *meter = made;
            return WEFT_OK;
        }
    }
    free(made);
    return WEFT_OK;
}

/* The microjoules since the counter's last value; negative if there is no telling. */
static double read_increment(counter_t *counter, bool is_power, double seconds)
{
    const uint64_t last = counter->last;
    if (!read_counter(counter->fd, &counter->last)) {
        return -1;
    }
    if (is_power) {
        return seconds * ((double) last + (double) counter->last) / 2;
    }
    if (counter->last >= last) {
        return (double) (counter->last - last);
    }
    return counter->range >= last ? (double) (counter->range - last + counter->last) : -1;
}

weft_meter_reading_t weft_probe_meter_sample(weft_meter_t *meter, uint64_t now_ns)
{
    const double seconds = 1e-9 * (double) (now_ns - meter->reading.time_ns);
    for (int i = 0; i < meter->count; i++) {
        const double microjoules = read_increment(&meter->counters[i], meter->is_power, seconds);
        if (microjoules < 0) {
            meter->reading.gaps++;
        } else if (meter->sampled) {
            meter->reading.joules += 1e-6 * microjoules;
        }
    }
    meter->sampled = true;
    meter->reading.time_ns = now_ns;
    return meter->reading;
}

void weft_probe_meter_close(weft_meter_t *meter)
{
    if (meter != NULL) {
        drop_counters(meter);
        free(meter);
    }
}
