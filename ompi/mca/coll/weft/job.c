#include "compat.h"

#include "job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "card.h"
#include "weft/base/hash.h"

weft_job_t weft_job;

static int by_host_then_rank(const void *a, const void *b)
{
    const weft_card_t *left = *(const weft_card_t *const *) a;
    const weft_card_t *right = *(const weft_card_t *const *) b;
    const int order = strcmp(left->host, right->host);
    return order != 0 ? order : (left > right) - (left < right);
}

/* Sets each place's host to the host's lowest rank, for now. */
static weft_status_t find_first_ranks(const weft_card_t *cards)
{
    const weft_card_t **sorted = malloc((size_t) weft_job.size * sizeof(const weft_card_t *));
    if (sorted == NULL) {
        return WEFT_NO_MEMORY;
    }
    for (int rank = 0; rank < weft_job.size; rank++) {
        sorted[rank] = &cards[rank];
    }
    qsort(sorted, (size_t) weft_job.size, sizeof(const weft_card_t *), by_host_then_rank);

    for (int first = 0, end = 0; first < weft_job.size; first = end) {
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        for (; end < weft_job.size && strcmp(sorted[end]->host, sorted[first]->host) == 0; end++) {
            weft_place_t *place = &weft_job.places[sorted[end] - cards];
            *place = sorted[end]->place;
            place->at[WEFT_LEVEL_HOST] = (int32_t) (sorted[first] - cards);
            CPU_OR(&cpus, &cpus, &sorted[end]->cpus);
        }
        weft_job.crowded |= end - first > CPU_COUNT(&cpus);
    }
    free(sorted);
    return WEFT_OK;
}

weft_status_t weft_job_build(const weft_card_t *cards, int size, int rank)
{
    weft_job = (weft_job_t){.size = size,
                            .rank = rank,
                            .hosts = calloc((size_t) size, sizeof(weft_host_t)),
                            .places = calloc((size_t) size, sizeof(weft_place_t))};
    if (weft_job.hosts == NULL || weft_job.places == NULL || find_first_ranks(cards) != WEFT_OK) {
        return WEFT_NO_MEMORY;
    }
    for (int i = 0; i < size; i++) {
        int32_t *host = &weft_job.places[i].at[WEFT_LEVEL_HOST];
        if (*host == i) {
            *host = weft_job.host_count++;
            weft_job.hosts[*host] = (weft_host_t){.name = strdup(cards[i].host), .first_rank = i};
            if (weft_job.hosts[*host].name == NULL) {
                return WEFT_NO_MEMORY;
            }
        } else {
            *host = weft_job_host_of(*host);
        }
        weft_job.hosts[*host].rank_count++;
        weft_job.key = weft_hash(weft_job.key, cards[i].random);
    }
    return WEFT_OK;
}

const char *weft_job_id(void)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *id = getenv(variables[i]);
        if (id != NULL) {
            return id;
        }
    }
    static char own[16];
    snprintf(own, sizeof own, "%u", (unsigned) OMPI_PROC_MY_NAME->jobid);
    return own;
}

void weft_job_clear(void)
{
    for (int host = 0; host < weft_job.host_count; host++) {
        free(weft_job.hosts[host].name);
    }
    free(weft_job.hosts);
    free(weft_job.places);
    weft_fabric_destroy(weft_job.fabric);
    weft_job = (weft_job_t){0};
}
