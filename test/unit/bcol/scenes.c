#include "scenes.h"

#include <stdlib.h>

#include "weft/analysis/check.h"
#include "weft/base/hash.h"

enum { HOSTS_PER_SWITCH = 4, NEIGHBOR_GAPS = 5, GIGABIT = 1000000000 };

static weft_place_t place_rank(const scene_t *scene, int rank, uint64_t *seed)
{
    weft_place_t place = {{WEFT_ANYWHERE, WEFT_ANYWHERE, WEFT_ANYWHERE, 0, WEFT_ANYWHERE}};
    int core = WEFT_ANYWHERE;
    if (scene->placement == ONE_DEEP_HOST) {
        core = rank;
    } else if (scene->placement == SHUFFLED) {
        place.at[WEFT_LEVEL_HOST] =
            (int32_t) random_below(seed, 1 + random_below(seed, (size_t) scene->size / 2 + 1));
        core = (int) random_below(seed, 25) - 1;
    } else if (scene->placement != ONE_HOST) {
        place.at[WEFT_LEVEL_HOST] = scene->placement == HOST_EACH ? rank : rank / 2;
    }
    for (int level = 0; level < WEFT_LEVEL_HOST && core != WEFT_ANYWHERE; level++) {
        place.at[level] = core / (3 << level);
    }
    return place;
}

static int add_vertex(weft_fabric_t *fabric, weft_vertex_kind_t kind, int number)
{
    char name[16];
    snprintf(name, sizeof name, "%c%d", kind == WEFT_VERTEX_HOST ? 'h' : 's', number);
    int vertex = 0;
    assert_int_equal(weft_fabric_add_vertex(fabric, name, kind, &vertex), WEFT_OK);
    return vertex;
}

static void add_link(weft_fabric_t *fabric, int a, int b)
{
    weft_link_t link = {.vertex = {a, b}, .bits_per_second = GIGABIT};
    for (int end = 0; end < 2; end++) {
        link.port[end] = fabric->vertices[link.vertex[end]].kind == WEFT_VERTEX_HOST ? "*" : NULL;
    }
    assert_int_equal(weft_fabric_add_link(fabric, &link), WEFT_OK);
}

/* Hosts are the first vertices, and then come their switches. */
static weft_fabric_t *wire(int hosts, bool cabled)
{
    weft_fabric_t *fabric = weft_fabric_create();
    assert_non_null(fabric);
    for (int host = 0; host < hosts; host++) {
        add_vertex(fabric, WEFT_VERTEX_HOST, host);
    }
    for (int host = 0; host < hosts; host++) {
        add_link(fabric, host,
                 cabled ? (host + 1) % hosts
                        : add_vertex(fabric, WEFT_VERTEX_SWITCH, host / HOSTS_PER_SWITCH));
    }
    for (int leaf = hosts + 1; leaf < fabric->vertex_count; leaf++) {
        add_link(fabric, hosts, leaf);
    }
    assert_int_equal(weft_fabric_finish(fabric), WEFT_OK);
    return fabric;
}

void scene_open(scene_t *scene)
{
    weft_place_t *places = calloc((size_t) scene->size, sizeof *places);
    assert_non_null(places);
    uint64_t seed = scene->seed;
    int hosts = 1;
    for (int rank = 0; rank < scene->size; rank++) {
        places[rank] = scene->places != NULL ? scene->places[rank] : place_rank(scene, rank, &seed);
        hosts =
            places[rank].at[WEFT_LEVEL_HOST] < hosts ? hosts : places[rank].at[WEFT_LEVEL_HOST] + 1;
    }
    const bool wired_here = scene->fabric == NULL && hosts > 1;
    scene->fabric = wired_here ? wire(hosts, scene->cabled) : scene->fabric;
    for (int rank = 0; rank < scene->size && wired_here && !scene->cabled; rank++) {
        places[rank].at[WEFT_LEVEL_SWITCH] =
            hosts + places[rank].at[WEFT_LEVEL_HOST] / HOSTS_PER_SWITCH;
    }

    weft_error_t error;
    unsigned levels = 0;
    if (weft_bcol_table_create(&scene->sources, &scene->table, &error) != WEFT_OK ||
        weft_bcol_levels_parse(scene->hierarchy, &levels, &error) != WEFT_OK) {
        fail_msg("%s", error.text);
    }
    scene->setting = (weft_setting_t){.table = scene->table,
                                      .fabric = scene->fabric,
                                      .levels = levels,
                                      .source_routed = scene->source_routed,
                                      .crowded = scene->crowded,
                                      .reproducible = scene->reproducible};
    assert_int_equal(
        weft_bcol_planner_create(&scene->setting, places, scene->size, 0, &scene->planner),
        WEFT_OK);
    free(places);
}

void scene_close(scene_t *scene)
{
    weft_bcol_planner_destroy(scene->planner);
    weft_fabric_destroy(scene->fabric);
    scene->fabric = NULL;
    weft_bcol_table_destroy(scene->table);
}

/* Where one rank's lists are being written. */
typedef struct lister {
    const scene_t *scene;
    const weft_shape_t *call;
    int rank;
    weft_block_t *next;
} lister_t;

static size_t block_bytes(const lister_t *lister, int from, int to, int edge)
{
    const weft_shape_t *call = lister->call;
    if (call->in_place && weft_plan_collective_in(call->collective, WEFT_ALLTOALLS) && from > to) {
        return block_bytes(lister, to, from, edge);
    }
    uint64_t seed =
        weft_hash(weft_hash(lister->scene->seed + (uint64_t) edge, (uint64_t) from), (uint64_t) to);
    return random_below(&seed, 4) == 0
               ? 0
               : call->unit * (1 + random_below(&seed, call->bytes / call->unit));
}

/* Odd ranks lay their blocks out backwards, with holes, unless they must be end to end. */
static weft_blocks_t finish_list(lister_t *lister, int count)
{
    const bool odd = lister->rank % 2 == 1 && lister->call->collective != WEFT_REDUCE_SCATTER;
    size_t end = 0;
    for (int i = 0; i < count; i++) {
        weft_block_t *block = &lister->next[odd ? count - 1 - i : i];
        block->offset = end + odd;
        end = block->offset + block->bytes;
    }
    lister->next += count;
    return (weft_blocks_t){count, lister->next - count};
}

static weft_blocks_t list_peers(lister_t *lister, int first, int count, bool sending)
{
    const bool common =
        weft_plan_collective_in(lister->call->collective, WEFT_ALLGATHERS | WEFT_REDUCTIONS);
    for (int peer = first; peer < first + count; peer++) {
        const int me = common ? peer : lister->rank;
        lister->next[peer - first] = (weft_block_t){
            .peer = peer,
            .bytes = block_bytes(lister, sending ? me : peer, sending ? peer : me, 0)};
    }
    return finish_list(lister, count);
}

/* Each rank sends to itself, and twice each to two others. In an allgather, it has one block. */
static weft_blocks_t list_neighbors(lister_t *lister, bool sending)
{
    static const int gaps[NEIGHBOR_GAPS] = {1, 0, 5, 5, 1};
    const int size = lister->scene->size;
    const bool repeats = lister->call->collective <= WEFT_NEIGHBOR_ALLGATHERV;
    weft_block_t *blocks = lister->next;
    for (int i = 0; i < NEIGHBOR_GAPS; i++) {
        const int peer = (lister->rank + (sending ? gaps[i] : size - gaps[i] % size)) % size;
        blocks[i] = (weft_block_t){
            .peer = peer,
            .bytes = block_bytes(lister, sending ? lister->rank : peer, 0, repeats ? 0 : i)};
    }
    const weft_blocks_t list = finish_list(lister, NEIGHBOR_GAPS);
    for (int i = 0; repeats && sending && i < NEIGHBOR_GAPS; i++) {
        blocks[i].offset = 0;
    }
    return list;
}

static void add_lists(lister_t *lister, weft_shape_t *shape)
{
    const weft_collective_t collective = shape->collective;
    const int size = lister->scene->size;
    const int at_root = lister->rank == shape->root ? size : 0;
    if (weft_plan_collective_in(collective, WEFT_NEIGHBOR_COLLECTIVES)) {
        shape->sends = list_neighbors(lister, true);
        shape->receives = list_neighbors(lister, false);
    } else if (collective == WEFT_GATHERV) {
        shape->sends = list_peers(lister, shape->root, !shape->in_place, true);
        shape->receives = list_peers(lister, 0, at_root, false);
    } else if (collective == WEFT_SCATTERV) {
        shape->sends = list_peers(lister, 0, at_root, true);
        shape->receives = list_peers(lister, shape->root, !shape->in_place, false);
    } else {
        shape->sends = list_peers(lister, 0, collective == WEFT_ALLGATHERV ? 0 : size, true);
        shape->receives =
            list_peers(lister, 0, collective == WEFT_REDUCE_SCATTER ? 0 : size, false);
    }

    shape->sends_empty =
        weft_plan_collective_in(collective, WEFT_NEIGHBOR_COLLECTIVES | WEFT_BIT(WEFT_ALLTOALLV));
    const weft_blocks_t *summed = collective == WEFT_ALLGATHERV ? &shape->receives : &shape->sends;
    shape->bytes = 0;
    for (int i = 0; !weft_plan_collective_in(collective, WEFT_SIZELESS) && i < summed->count; i++) {
        shape->bytes += summed->at[i].bytes;
    }
}

play_t play_open(const scene_t *scene, weft_shape_t call)
{
    const uint32_t rooted = WEFT_GATHERS | WEFT_SCATTERS | WEFT_BIT(WEFT_REDUCE);
    const uint32_t anywhere =
        WEFT_ALLGATHERS | WEFT_BIT(WEFT_ALLREDUCE) | WEFT_SCANS | WEFT_REDUCE_SCATTERS;
    const bool listed = weft_plan_collective_in(
        call.collective, (WEFT_SIZELESS & ~WEFT_BIT(WEFT_BARRIER)) | WEFT_BIT(WEFT_ALLGATHERV) |
                             WEFT_BIT(WEFT_REDUCE_SCATTER));
    const size_t size = (size_t) scene->size;
    play_t play = {scene, calloc(size, sizeof *play.shapes), calloc(size, sizeof *play.plans),
                   calloc(listed ? 2 * size * (size + NEIGHBOR_GAPS) : 1, sizeof *play.blocks)};
    assert_true(play.shapes != NULL && play.plans != NULL && play.blocks != NULL);

    call.unit += call.unit == 0;
    call.root =
        weft_plan_collective_in(call.collective, rooted | WEFT_BIT(WEFT_BCAST)) ? call.root : 0;
    call.bytes = call.collective == WEFT_BARRIER ? 0 : call.bytes;
    lister_t lister = {scene, &call, 0, play.blocks};
    for (int rank = 0; rank < scene->size; rank++) {
        weft_shape_t *shape = &play.shapes[rank];
        *shape = call;
        shape->in_place &=
            weft_plan_collective_in(call.collective, rooted)
                ? rank == call.root
                : (weft_plan_collective_in(call.collective, anywhere) && rank % 3 != 1) ||
                      weft_plan_collective_in(call.collective, WEFT_ALLTOALLS);
        lister.rank = rank;
        if (listed) {
            add_lists(&lister, shape);
        }
        weft_explanation_t why;
        assert_int_equal(
            weft_bcol_planner_build(scene->planner, rank, shape, &why, &play.plans[rank]), WEFT_OK);
        assert_string_equal(play.plans[rank]->algorithm, play.plans[0]->algorithm);
    }
    return play;
}

void play_check(const play_t *play)
{
    const scene_t *scene = play->scene;
    const weft_shape_t *shape = &play->shapes[play->shapes->root];
    weft_error_t error;
    if (weft_analysis_check(play->shapes, play->plans, scene->size,
                            scene->reproducible && shape->inexact, &error) != WEFT_OK) {
        fail_msg(
            "%s\n%s by %s (rules \"%s\"): %d ranks, placement %d, %zu bytes, unit %zu, root %d, "
            "in place %d, ordered %d, seed %ju",
            error.text, weft_plan_collective_name(shape->collective), play->plans[0]->algorithm,
            scene->sources.rules != NULL ? scene->sources.rules : "", scene->size, scene->placement,
            shape->bytes, shape->unit, shape->root, shape->in_place, shape->ordered,
            (uintmax_t) scene->seed);
    }
}

void play_close(play_t *play)
{
    for (int rank = 0; rank < play->scene->size; rank++) {
        weft_plan_release(play->plans[rank]);
    }
    free(play->shapes);
    free(play->plans);
    free(play->blocks);
}
