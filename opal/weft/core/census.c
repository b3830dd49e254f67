#include "weft/core/census.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/array.h"
#include "weft/base/hash.h"
#include "weft/base/names.h"
#include "weft/base/sparse.h"

/* The section begins with this. If the ranks agree, the arrays follow as write_arrays has them. */
typedef struct header {
    weft_agreement_t agreement;
    uint64_t key;
    bool crowded;
    int host_count;
} header_t;

/* The census while it is being taken. Only the cards of the hosts' first ranks are kept. */
typedef struct census {
    const weft_runtime_t *runtime;
    header_t header;
    weft_place_t *places; /* by rank, as are the next three */
    int *host_of;
    weft_cpu_share_t *cpus;
    weft_segment_address_t *segments;
    weft_host_t *hosts;
    weft_card_t *cards;       /* by host */
    weft_names_t name_uses;   /* how many hosts go by each. One whose ranks differ counts twice */
    weft_error_t gpu_problem; /* the first, or empty */
} census_t;

/* Takes the card's interfaces. */
static weft_status_t add_host(census_t *census, int rank, weft_card_t *card)
{
    const int host = census->header.host_count;
    weft_host_t *hosts = weft_array_grow(census->hosts, (size_t) host, sizeof *hosts);
    census->hosts = hosts != NULL ? hosts : census->hosts;
    weft_card_t *cards = weft_array_grow(census->cards, (size_t) host, sizeof *cards);
    census->cards = cards != NULL ? cards : census->cards;
    if (hosts == NULL || cards == NULL) {
        return WEFT_NO_MEMORY;
    }
    hosts[host] = (weft_host_t){.first_rank = rank, .interface_count = card->interfaces.count};
    cards[host] = *card;
    card->interfaces.at = NULL;
    census->host_of[rank] = census->header.host_count++;
    return WEFT_OK;
}

/* Names play no part in finding hosts: hosts may share one, and containers on a host may not. */
static weft_status_t add_rank(census_t *census, int rank, weft_card_t *card)
{
    const int first = card->place.at[WEFT_LEVEL_HOST];
    if (first == rank && add_host(census, rank, card) != WEFT_OK) {
        return WEFT_NO_MEMORY;
    }
    const int host = census->host_of[rank] = census->host_of[first];
    census->hosts[host].rank_count++;
    census->places[rank] = card->place;
    census->places[rank].at[WEFT_LEVEL_HOST] = host;
    census->cpus[rank] = card->cpus;
    census->segments[rank] = card->segment;
    census->header.key = weft_hash(census->header.key, card->random);
    census->header.agreement.all_have_btl &= card->has_btl;

    const char *name = census->cards[host].host;
    weft_name_t *uses = weft_names_add(&census->name_uses, name, 0);
    if (uses == NULL) {
        return WEFT_NO_MEMORY;
    }
    uses->value += first == rank || strcmp(card->host, name) != 0;
    return WEFT_OK;
}

/* For when rank 0 lacks Weft. */
static int find_speaker(const weft_runtime_t *runtime)
{
    for (int rank = 1; rank < runtime->size; rank++) {
        weft_card_t card;
        weft_error_t ignored;
        weft_core_card_fetch(runtime, rank, &card, &ignored);
        free(card.interfaces.at);
        if (card.exists) {
            return rank;
        }
    }
    return 0;
}

/* WEFT_UNAVAILABLE, with the reason in the agreement, unless the ranks agree to run Weft. */
static weft_status_t read_cards(census_t *census)
{
    const weft_runtime_t *runtime = census->runtime;
    weft_agreement_t *agreement = &census->header.agreement;
    weft_status_t status = WEFT_OK;
    agreement->all_have_btl = true;
    for (int rank = 0; rank < runtime->size && status == WEFT_OK; rank++) {
        weft_card_t card;
        status = weft_core_card_fetch(runtime, rank, &card, &agreement->why_not);
        if (rank == 0 && !card.exists) {
            agreement->speaker = find_speaker(runtime);
        }
        if (status == WEFT_OK && rank > 0) {
            status = weft_core_card_compare(&card, rank, &census->cards[0], &agreement->why_not);
        }
        if (status == WEFT_OK && census->gpu_problem.text[0] == '\0') {
            weft_core_card_check_gpu(runtime, &card, &census->gpu_problem);
        }
        if (status == WEFT_OK) {
            status = add_rank(census, rank, &card);
        }
        free(card.interfaces.at);
    }
    if (status == WEFT_OK && census->gpu_problem.text[0] != '\0') {
        agreement->why_not = census->gpu_problem;
        return WEFT_UNAVAILABLE;
    }
    return status;
}

static weft_status_t find_crowding(census_t *census)
{
    const int size = census->runtime->size;
    const int host_count = census->header.host_count;
    weft_cpu_share_t *by_host = weft_sparse_alloc(size, sizeof *by_host);
    int *ends = calloc((size_t) host_count + 1, sizeof *ends);
    const bool allocated = by_host != NULL && ends != NULL;
    for (int host = 1; allocated && host < host_count; host++) {
        ends[host] = ends[host - 1] + census->hosts[host - 1].rank_count;
    }
    for (int rank = 0; allocated && rank < size; rank++) {
        by_host[ends[census->host_of[rank]]++] = census->cpus[rank];
    }
    for (int host = 0; allocated && host < host_count && !census->header.crowded; host++) {
        const int count = census->hosts[host].rank_count;
        census->header.crowded = weft_cpu_shares_crowded(by_host + ends[host] - count, count);
    }
    weft_sparse_free(by_host, size, sizeof *by_host);
    free(ends);
    return allocated ? WEFT_OK : WEFT_NO_MEMORY;
}

/* A host goes by its own name if that is unambiguous, and otherwise by the launcher's. If that is
 * taken too, it gets its first rank as a suffix. */
static weft_status_t name_hosts(census_t *census)
{
    weft_names_t given = {0};
    weft_status_t status = WEFT_OK;
    for (int i = 0; i < census->header.host_count && status == WEFT_OK; i++) {
        weft_host_t *host = &census->hosts[i];
        const weft_card_t *card = &census->cards[i];
        const bool ambiguous = weft_names_find(&census->name_uses, card->host)->value > 1;
        const char *name = ambiguous && card->node[0] != '\0' ? card->node : card->host;
        const weft_name_t *entry = weft_names_add(&given, name, i);
        if (entry == NULL) {
            status = WEFT_NO_MEMORY;
        } else if (entry->value == i) {
            snprintf(host->name, sizeof host->name, "%s", name);
        } else {
            snprintf(host->name, sizeof host->name, "%s+%d", name, host->first_rank);
        }
    }
    weft_names_clear(&given);
    return status;
}

static void write_arrays(const census_t *census, FILE *out)
{
    const header_t *header = &census->header;
    weft_core_section_put(out, census->places, census->runtime->size, sizeof *census->places);
    weft_core_section_put(out, census->host_of, census->runtime->size, sizeof *census->host_of);
    weft_core_section_put(out, census->hosts, header->host_count, sizeof *census->hosts);
    for (int rank = 0; rank < census->runtime->size; rank++) {
        if (census->host_of[rank] == census->host_of[census->runtime->rank]) {
            const weft_local_rank_t local = {rank, census->segments[rank]};
            weft_core_section_put(out, &local, 1, sizeof local);
        }
    }
    for (int host = 0; host < header->host_count; host++) {
        const weft_interfaces_t *interfaces = &census->cards[host].interfaces;
        weft_core_section_put(out, interfaces->at, interfaces->count, sizeof *interfaces->at);
    }
}

static void read_arrays(weft_job_t *job, const char *cursor)
{
    job->places = weft_core_section_take(&cursor, job->size, sizeof *job->places);
    job->host_of = weft_core_section_take(&cursor, job->size, sizeof *job->host_of);
    job->hosts = weft_core_section_take(&cursor, job->host_count, sizeof *job->hosts);
    job->local_ranks = weft_core_section_take(&cursor, weft_core_own_host(job)->rank_count,
                                              sizeof *job->local_ranks);
    job->interfaces = weft_core_section_take(&cursor, 0, sizeof *job->interfaces);
}

static void clear_census(census_t *census)
{
    const int size = census->runtime->size;
    for (int host = 0; host < census->header.host_count; host++) {
        free(census->cards[host].interfaces.at);
    }
    weft_sparse_free(census->places, size, sizeof *census->places);
    weft_sparse_free(census->host_of, size, sizeof *census->host_of);
    weft_sparse_free(census->cpus, size, sizeof *census->cpus);
    weft_sparse_free(census->segments, size, sizeof *census->segments);
    free(census->hosts);
    free(census->cards);
    weft_names_clear(&census->name_uses);
}

static weft_status_t build_census(const void *runtime, FILE *out)
{
    census_t census = {.runtime = runtime};
    census.places = weft_sparse_alloc(census.runtime->size, sizeof *census.places);
    census.host_of = weft_sparse_alloc(census.runtime->size, sizeof *census.host_of);
    census.cpus = weft_sparse_alloc(census.runtime->size, sizeof *census.cpus);
    census.segments = weft_sparse_alloc(census.runtime->size, sizeof *census.segments);
    weft_status_t status = census.places != NULL && census.host_of != NULL && census.cpus != NULL &&
                                   census.segments != NULL
                               ? read_cards(&census)
                               : WEFT_NO_MEMORY;
    if (status == WEFT_OK) {
        status = find_crowding(&census);
    }
    if (status == WEFT_OK) {
        status = name_hosts(&census);
    }
    census.header.agreement.agreed = status == WEFT_OK;
    weft_core_section_put(out, &census.header, 1, sizeof census.header);
    if (status == WEFT_OK) {
        write_arrays(&census, out);
    }
    clear_census(&census);
    return status == WEFT_UNAVAILABLE ? WEFT_OK : status;
}

/* The card of a first rank that lacks Weft, or has another build, names no store. */
static void attach_store(const weft_job_t *job)
{
    weft_card_t card;
    weft_error_t ignored;
    weft_core_card_fetch(job->runtime, job->runtime->first_local_rank, &card, &ignored);
    free(card.interfaces.at);
    weft_core_store_attach(job->store, card.store);
}

const weft_agreement_t *weft_core_census_take(weft_job_t *job)
{
    if (job->rank != job->runtime->first_local_rank) {
        attach_store(job);
    }
    const weft_section_t *section =
        weft_core_store_get(job->store, WEFT_SECTION_CENSUS, build_census, job->runtime);
    if (section == NULL) {
        return NULL;
    }
    const char *cursor = section->at;
    const header_t *header = weft_core_section_take(&cursor, 1, sizeof *header);
    if (header->agreement.agreed) {
        job->key = header->key;
        job->crowded = header->crowded;
        job->host_count = header->host_count;
        read_arrays(job, cursor);
    }
    return &header->agreement;
}
