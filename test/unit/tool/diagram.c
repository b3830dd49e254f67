/* What `weft fabric draw` shows. */
#include "../fabric/support.h"

#include <gvc.h>
#include <math.h>
#include <unistd.h>

#include "draw/diagram.h"
#include "weft/base/text.h"

/* The caller frees the picture. */
static char *draw_loads(const char *links, const double *loads, bool dot)
{
    weft_fabric_t *fabric = fabric_from(links);
    weft_tool_diagram_t diagram = {.fabric = fabric, .title = "<b>\\G", .loads = loads};
    weft_tool_diagram_build(&diagram);
    char path[] = "/tmp/weft-diagram-XXXXXX";
    close(mkstemp(path));
    assert_int_equal(weft_tool_diagram_save(&diagram, path, dot), WEFT_EXIT_OK);
    char *text = NULL;
    weft_error_t error;
    assert_int_equal(weft_text_read(path, 16, &text, &error), WEFT_OK);
    unlink(path);
    weft_fabric_destroy(fabric);
    return text;
}

static char *draw(const char *links, bool dot)
{
    return draw_loads(links, NULL, dot);
}

/* Where the text that ends so is anchored. */
static double x_of(const char *svg, const char *ending)
{
    const char *at = strstr(svg, ending);
    assert_non_null(at);
    while (strncmp(at, " x=\"", 4) != 0) {
        at--;
    }
    return strtod(at + 4, NULL);
}

static void no_box_hides_the_load_of_an_uplink(void **state)
{
    (void) state;
    enum { HALF_BOX = 18, HALF_LABEL = 10 };
    const double loads[2 * 5] = {[8] = 0.97};
    char *text = draw_loads("link a,b:e s\nlink c,d:e t\nlink s t", loads, false);
    const double label =
        x_of(text, "97%<") + HALF_LABEL; /* a table's text is anchored at its start */
    assert_true(fabs(label - x_of(text, ">s<")) >= HALF_BOX + HALF_LABEL);
    assert_true(fabs(label - x_of(text, ">t<")) >= HALF_BOX + HALF_LABEL);
    free(text);
}

/* Each leaf has a host at a rate of its own, so that no two share a box. */
static const char *unlike_leaves(int count)
{
    static char links[1 << 17];
    int length = sprintf(links, "link long-name-of-a-leaf[1-%d] top\n", count);
    for (int i = 1; i <= count; i++) {
        length += sprintf(links + length, "link n%d:e long-name-of-a-leaf%d %dM\n", i, i, i);
    }
    return links;
}

static void boxes_are_apart_and_in_the_picture(void **state)
{
    (void) state;
    const char *const fabrics[] = {
        "link a[1-4]:e s 4G\nlink b[1-3]:e t 4G\nlink s t 1G",
        "link n[1-4]:e s 3G\nlink n[1-4]:f t 1G\nlink s t 1G",
        "link n[1-5]:e n[2-5,1]:f 2G\nlink n1:g n3:g 1G",
        "link a:e b:e\nlink c:e d:e\nlink x y",
        unlike_leaves(1300),
    };
    static const int boxes[] = {9, 6, 5, 6, 2601};
    static GVC_t *volatile context; /* never freed, for the reason given in graphviz.c */
    context = gvContext();
    for (size_t i = 0; i < sizeof fabrics / sizeof *fabrics; i++) {
        char *text = draw(fabrics[i], true);
        Agraph_t *graph = agmemread(text);
        assert_int_equal(agnnodes(graph), boxes[i]);
        assert_int_equal(gvLayout(context, graph, agget(graph, "layout")), 0);
        const boxf picture = GD_bb(graph);
        for (Agnode_t *a = agfstnode(graph); a != NULL; a = agnxtnode(graph, a)) {
            const pointf at = ND_coord(a);
            assert_true(at.x > picture.LL.x && at.x < picture.UR.x && at.y > picture.LL.y &&
                        at.y < picture.UR.y);
            for (Agnode_t *b = agfstnode(graph); b != a; b = agnxtnode(graph, b)) {
                assert_true(fabs(at.x - ND_coord(b).x) > ND_lw(a) + ND_lw(b) ||
                            fabs(at.y - ND_coord(b).y) > 30);
            }
        }
        gvFreeLayout(context, graph);
        agclose(graph);
        free(text);
    }
}

static void hosts_wired_alike_share_a_box(void **state)
{
    (void) state;
    static const char links[] = "link n[1-40]:e s 1G\nlink n[1-40]:f s 1G\nlink m:e s 1G";
    weft_fabric_t *fabric = fabric_from(links);
    const double loads[2 * 81] = {[77] = 0.5};
    weft_tool_diagram_t diagram = {.fabric = fabric, .loads = loads};
    weft_tool_diagram_build(&diagram);
    assert_int_equal(diagram.box_count, 3);
    assert_int_equal(diagram.boxes[0].count, 40);
    assert_int_equal(diagram.edge_count, 2);
    assert_true(diagram.edges[0].load == 0.5 && diagram.edges[1].load == 0);
    weft_fabric_destroy(fabric);

    char *text = draw(links, false);
    assert_has(text, ">and 39 more<");
    assert_has(text, "n1:e – s 2 × 1Gb/s");
    free(text);
}

static void like_switches_share_a_box_but_for_one_with_a_fault(void **state)
{
    (void) state;
    weft_fabric_t *fabric = fabric_from("link a[1-100]:e leaf[1-100]\nlink b[1-100]:e "
                                        "leaf[1-100]\nlink leaf[1-100] s\nlink leaf[1-100] t");
    const char *faults[400] = {NULL};
    weft_tool_diagram_t diagram = {.fabric = fabric, .faults = faults};
    weft_tool_diagram_build(&diagram);
    assert_int_equal(diagram.box_count, 3);
    faults[7] = "slow";
    diagram = (weft_tool_diagram_t){.fabric = fabric, .faults = faults};
    weft_tool_diagram_build(&diagram);
    assert_int_equal(diagram.box_count, 6);
    weft_fabric_destroy(fabric);
}

static void names_stay_text(void **state)
{
    (void) state;
    static const char links[] = "link \"<b>&amp;\\x01\":\"</title>\\\\E\" \"\\\"];x--y\\\\N\\\\\"";
    char *text = draw(links, false);
    assert_has(text, ">&lt;b&gt;&amp;amp;\ufffd<");
    assert_has(text, ">&quot;];x&#45;&#45;y\\N\\<");
    assert_has(text, "\"&lt;b&gt;&amp;amp;\ufffd:&lt;/title&gt;\\E – &quot;];x&#45;&#45;y\\N\\ ");
    assert_has(text, ">&lt;b&gt;\\G<");
    assert_null(strstr(text, "<b>"));
    free(text);

    text = draw(links, true);
    Agraph_t *graph = agmemread(text);
    assert_non_null(graph);
    assert_int_equal(agnnodes(graph), 2);
    assert_string_equal(agget(aglstnode(graph), "label"), "&#34;];x--y\\\\N\\\\");
    agclose(graph);
    free(text);
}

/* Graphviz leaks in its layouts and its parser of labels, and so do the fonts that it loads. */
const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:gmalloc\nleak:libfontconfig\n";
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_are_apart_and_in_the_picture),
        cmocka_unit_test(hosts_wired_alike_share_a_box),
        cmocka_unit_test(no_box_hides_the_load_of_an_uplink),
        cmocka_unit_test(like_switches_share_a_box_but_for_one_with_a_fault),
        cmocka_unit_test(names_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
