#include "weft/core/card.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "weft/base/hash.h"
#include "weft/fabric/discover/topology.h"

static const char CARD_KEY[] = "weft.card";

static const char *const term_names[WEFT_TERM_COUNT] = {
    [WEFT_TERM_BUILD] = "build of Weft",
    [WEFT_TERM_PRIORITY] = "coll_weft_priority or coll_weft_enable",
    [WEFT_TERM_RULES] = "set of rules (coll_weft_rules, coll_weft_rules_file, coll_weft_bcols)",
    [WEFT_TERM_HIERARCHY] = "coll_weft_hierarchy",
    [WEFT_TERM_FABRIC] = "fabric file (coll_weft_fabric)",
    [WEFT_TERM_PATH] = "coll_weft_path",
    [WEFT_TERM_POINT_TO_POINT] = "coll_weft_point_to_point",
    [WEFT_TERM_THREADS] = "coll_weft_progress_threads",
    [WEFT_TERM_REPRODUCIBLE] = "coll_weft_reproducible",
    [WEFT_TERM_ADAPT] = "coll_weft_adapt",
    [WEFT_TERM_REPORT] = "coll_weft_report or coll_weft_trace",
    [WEFT_TERM_OBSERVE] = "coll_weft_observe",
    [WEFT_TERM_DEVICE_REDUCE] = "coll_weft_device_reduce_min",
};

enum { FIXED_BYTES = sizeof(weft_card_t) - offsetof(weft_card_t, terms) };

static void locate_process(const weft_runtime_t *runtime, weft_card_t *card)
{
    for (int level = 0; level < WEFT_LEVEL_COUNT; level++) {
        card->place.at[level] = WEFT_ANYWHERE;
    }
    size_t bytes = 0;
    cpu_set_t *cpus = weft_cpu_affinity(&bytes);
    card->cpus = weft_cpu_share_read(cpus, bytes, "");

    hwloc_cpuset_t cpuset = hwloc_bitmap_alloc();
    if (runtime->topology != NULL && cpus != NULL && cpuset != NULL) {
        for (unsigned cpu = 0; cpu < bytes * CHAR_BIT; cpu++) {
            if (CPU_ISSET_S(cpu, bytes, cpus)) {
                hwloc_bitmap_set(cpuset, cpu);
            }
        }
        weft_fabric_place_from_cpuset(runtime->topology, cpuset, &card->place);
    }
    hwloc_bitmap_free(cpuset);
    CPU_FREE(cpus);
    card->place.at[WEFT_LEVEL_HOST] = runtime->first_local_rank;
}

static void name_host(const weft_runtime_t *runtime, weft_card_t *card)
{
    snprintf(card->host, sizeof card->host, "%s", runtime->host);
    char *node = runtime->ops->host_of(runtime, runtime->rank);
    if (node != NULL && strcmp(node, card->host) != 0) {
        snprintf(card->node, sizeof card->node, "%s", node);
    }
    free(node);
}

static uint64_t build_term(const weft_runtime_t *runtime)
{
    return weft_hash_bytes(sizeof(weft_card_t), runtime->build, strlen(runtime->build));
}

/* Without memory it publishes nothing, and so all ranks step aside. */
static void publish_card(const weft_runtime_t *runtime, const weft_card_t *card, const void *tail,
                         size_t tail_bytes)
{
    char *packed = malloc(sizeof *card + tail_bytes);
    if (packed == NULL) {
        return;
    }
    char *end = stpcpy(packed, card->host) + 1;
    end = stpcpy(end, card->node) + 1;
    end = mempcpy(end, (const char *) card + offsetof(weft_card_t, terms), FIXED_BYTES);
    end = tail_bytes > 0 ? mempcpy(end, tail, tail_bytes) : end;
    runtime->ops->publish(runtime, CARD_KEY, packed, (size_t) (end - packed));
    free(packed);
}

void weft_core_card_publish(const weft_runtime_t *runtime, const weft_config_t *config,
                            weft_card_t *card, const weft_error_t *objection)
{
    name_host(runtime, card);
    card->terms[WEFT_TERM_BUILD] = build_term(runtime);
    card->terms[WEFT_TERM_PRIORITY] = weft_hash((uint64_t) config->priority, config->enable);
    card->terms[WEFT_TERM_PATH] = (uint64_t) config->path;
    card->terms[WEFT_TERM_POINT_TO_POINT] = (uint64_t) config->point_to_point;
    card->terms[WEFT_TERM_THREADS] = config->progress_threads > 0;
    card->terms[WEFT_TERM_REPRODUCIBLE] = config->reproducible;
    card->terms[WEFT_TERM_ADAPT] = config->adapt;
    card->terms[WEFT_TERM_REPORT] = weft_core_measures(config);
    card->terms[WEFT_TERM_OBSERVE] = config->observe;
    card->terms[WEFT_TERM_DEVICE_REDUCE] = (uint64_t) config->device_reduce_min;
    card->has_ucc = runtime->has_ucc;
    card->has_btl = runtime->has_btl;
    card->gpu = runtime->may_take_other_gpus ? weft_gpu_find_driver() : WEFT_GPU_NONE;
    card->objects = objection != NULL;
    if (getrandom(&card->random, sizeof card->random, 0) < 0) {
        card->random = 0; /* the other ranks' make up for it */
    }
    locate_process(runtime, card);
    if (objection != NULL) {
        publish_card(runtime, card, objection->text, strlen(objection->text) + 1);
    } else {
        publish_card(runtime, card, card->interfaces.at,
                     (size_t) card->interfaces.count * sizeof(weft_interface_t));
    }
}

/* Returns how many of the bytes the name took. */
static size_t take_name(char name[WEFT_HOST_NAME_BYTES], const char *packed, size_t bytes)
{
    const size_t length = strnlen(packed, bytes);
    snprintf(name, WEFT_HOST_NAME_BYTES, "%.*s", (int) length, packed);
    return weft_min(length + 1, bytes);
}

static weft_status_t report_absence(const weft_runtime_t *runtime, int rank, weft_error_t *error)
{
    char *host = runtime->ops->host_of(runtime, rank);
    weft_error_set(error, WEFT_UNAVAILABLE,
                   "rank %d on %s lacks Weft, has it off, or has one built for another Open MPI. "
                   "Install it and set coll_weft_priority alike on every host.",
                   rank, host != NULL ? host : "an unknown host");
    free(host);
    return WEFT_UNAVAILABLE;
}

weft_status_t weft_core_card_fetch(const weft_runtime_t *runtime, int rank, weft_card_t *card,
                                   weft_error_t *error)
{
    size_t bytes = 0;
    char *packed = runtime->ops->lookup(runtime, rank, CARD_KEY, &bytes);
    *card = (weft_card_t){.exists = packed != NULL};
    if (packed == NULL) {
        return report_absence(runtime, rank, error);
    }
    size_t used = take_name(card->host, packed, bytes);
    used += take_name(card->node, packed + used, bytes - used);
    const uint64_t build = build_term(runtime);
    if (bytes - used >= FIXED_BYTES && memcmp(packed + used, &build, sizeof build) == 0) {
        memcpy((char *) card + offsetof(weft_card_t, terms), packed + used, FIXED_BYTES);
        used += FIXED_BYTES;
        if (card->objects) {
            weft_error_set(error, WEFT_UNAVAILABLE, "on %s: %s", card->host, packed + used);
        } else if (used < bytes) {
            card->interfaces.count = (int) ((bytes - used) / sizeof(weft_interface_t));
            card->interfaces.at = memmove(packed, packed + used, bytes - used);
            return WEFT_OK;
        }
    }
    free(packed);
    return card->objects ? WEFT_UNAVAILABLE : WEFT_OK;
}

weft_status_t weft_core_card_compare(const weft_card_t *card, int rank, const weft_card_t *first,
                                     weft_error_t *error)
{
    for (int term = 0; term < WEFT_TERM_COUNT; term++) {
        if (card->terms[term] != first->terms[term]) {
            return weft_error_set(error, WEFT_UNAVAILABLE,
                                  "rank %d on %s has another %s than rank 0 on %s. Make it the "
                                  "same on every host.",
                                  rank, card->host, term_names[term], first->host);
        }
    }
    return WEFT_OK;
}

/* UCX, libfabric, PSM2 and UCC take device pointers whether or not Open MPI knows of the GPU. */
weft_status_t weft_core_card_check_gpu(const weft_runtime_t *runtime, const weft_card_t *card,
                                       weft_error_t *error)
{
    const char *pml = runtime->pml;
    const bool pml_takes = strcmp(pml, "ucx") == 0 || strcmp(pml, "cm") == 0;
    if (card->gpu == WEFT_GPU_NONE || !(pml_takes || card->has_ucc)) {
        return WEFT_OK;
    }
    return weft_error_set(error, WEFT_UNAVAILABLE,
                          "%s has a %s driver, so %s/%s may be given GPU buffers, which "
                          "Weft serves only through an accelerator of Open MPI 5. If the "
                          "job has none, set %s to use Weft.",
                          card->host, weft_gpu_driver_name(card->gpu), pml_takes ? "pml" : "coll",
                          pml_takes ? pml : "ucc", pml_takes ? "pml=ob1" : "coll_ucc_enable=0");
}
