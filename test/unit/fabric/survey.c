/* What `weft fabric check` finds, and what `weft fabric draw` shows. */
#include "support.h"

#include <cgraph.h>
#include <math.h>

#include "fabric/sketch.h"
#include "fabric/survey.h"

/* `expected` lists the findings of one kind as "SUBJECT=FIGURE ". A link goes by its number. */
static void expect(const char *text, weft_finding_kind_t kind, const char *expected)
{
    weft_fabric_t *fabric = fabric_from(text);
    weft_survey_t survey;
    assert_int_equal(weft_survey(fabric, &survey), WEFT_OK);
    char found[200] = "";
    FILE *out = fmemopen(found, sizeof found, "w");
    for (const weft_finding_t *f = survey.findings; f < survey.findings + survey.finding_count;
         f++) {
        if (f->kind != kind) {
            continue;
        }
        if (kind == WEFT_FINDING_SLOW_LINK || kind == WEFT_FINDING_VITAL_LINK) {
            fprintf(out, "%d", f->link);
        } else {
            fputs(fabric->vertices[f->vertex].name, out);
        }
        fprintf(out, "=%g ", f->supply > 0 ? f->demand / f->supply : f->hosts);
    }
    fclose(out);
    assert_string_equal(found, expected);
    free(survey.findings);
    weft_fabric_destroy(fabric);
}

static const char UPLINK[] = "link a[1-4]:e s 4G\nlink b[1-3]:e t 4G\nlink s t 1G\n";
static const char RAILS[] = "link n[1-4]:e s 3G\nlink n[1-4]:f t 1G\nlink s t 1G";
static const char RING[] = "link n[1-5]:e n[2-5,1]:f 2G\nlink n1:g n3:g 1G";

static void islands(void **state)
{
    (void) state;
    expect("link x y\nlink a:e s\nlink b[1-2]:e t", WEFT_FINDING_ISLAND, "b1=2 a=1 x=0 ");
}

static void bottlenecks(void **state)
{
    (void) state;
    expect(UPLINK, WEFT_FINDING_OVERSUBSCRIBED, "s=12 t=12 ");
    expect(RAILS, WEFT_FINDING_OVERSUBSCRIBED, "");
    expect("link a[1-4]:e s 4G\nlink b[1-4]:e t 4G\nlink s t", WEFT_FINDING_OVERSUBSCRIBED, "");
    expect("link n[1-4]:e leaf[1-4] 8G\nlink leaf[1-2] pod1 8G\nlink leaf[3-4] pod2 8G\n"
           "link pod[1-2] core 4G",
           WEFT_FINDING_OVERSUBSCRIBED, "pod1=4 pod2=4 ");

    expect("link n[1-3]:e s 100G\nlink n4:e s 25G", WEFT_FINDING_SLOW_LINK, "3=4 ");
    expect(RAILS, WEFT_FINDING_SLOW_LINK, "");
    expect(RING, WEFT_FINDING_SLOW_LINK, "5=2 ");
}

static void single_points_of_failure(void **state)
{
    (void) state;
    expect(UPLINK, WEFT_FINDING_VITAL_VERTEX, "s=4 t=3 ");
    expect(UPLINK, WEFT_FINDING_VITAL_LINK, "7=3 ");
    expect("link a[1-4]:e s\nlink b[1-3]:e t\nlink s t\nlink s t", WEFT_FINDING_VITAL_LINK, "");
    expect("link n[1-4]:e s\nlink s spare", WEFT_FINDING_VITAL_VERTEX, "s=4 ");
    expect("link n[1-4]:e n[2-5]:f", WEFT_FINDING_VITAL_VERTEX, "n3=2 n2=1 n4=1 ");
    expect(RAILS, WEFT_FINDING_VITAL_VERTEX, "");
    expect(RING, WEFT_FINDING_VITAL_VERTEX, "");
}

static weft_sketch_t sketch_of(const weft_fabric_t *fabric, const double *loads)
{
    weft_sketch_t sketch;
    weft_error_t error;
    assert_int_equal(weft_sketch_make(fabric, loads, &sketch, &error), WEFT_OK);
    assert_int_equal(weft_sketch_lay_out(&sketch), WEFT_OK);
    sketch.title = "<title>";
    return sketch;
}

static void boxes_are_apart_and_in_the_picture(void **state)
{
    (void) state;
    const char *const texts[] = {UPLINK, RAILS, RING, "link a:e b:e\nlink c:e d:e\nlink x y"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        weft_fabric_t *fabric = fabric_from(texts[i]);
        weft_sketch_t sketch = sketch_of(fabric, NULL);
        for (const weft_box_t *a = sketch.boxes; a < sketch.boxes + sketch.box_count; a++) {
            assert_true(a->x > 0 && a->x < sketch.width && a->y > -1 && a->y <= sketch.height);
            for (const weft_box_t *b = sketch.boxes; b < a; b++) {
                assert_true(fabs(a->x - b->x) > (a->width + b->width) / 2 ||
                            fabs(a->y - b->y) > 30);
            }
        }
        weft_sketch_free(&sketch);
        weft_fabric_destroy(fabric);
    }
}

static void hosts_wired_alike_share_a_box(void **state)
{
    (void) state;
    weft_fabric_t *fabric = fabric_from("link n[1-40]:e s 1G\nlink n[1-40]:f s 1G\nlink m:e s 1G");
    const double loads[2 * 81] = {[77] = 0.5};
    weft_sketch_t sketch = sketch_of(fabric, loads);
    assert_int_equal(sketch.box_count, 3);
    assert_int_equal(sketch.boxes[0].count, 40);
    assert_int_equal(sketch.line_count, 2);
    assert_string_equal(weft_line_caption(&sketch.lines[0]).text, "2 × 1Gb/s");
    assert_true(sketch.lines[0].load == 0.5 && sketch.lines[1].load == 0);
    weft_sketch_free(&sketch);
    weft_fabric_destroy(fabric);
}

static void names_stay_text(void **state)
{
    (void) state;
    weft_fabric_t *fabric = fabric_from("link \"<b>&\\x01\":\"</title>\" \"\\\"];x--y\\\\\"");
    weft_sketch_t sketch = sketch_of(fabric, NULL);
    char text[4000] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    weft_sketch_print_svg(out, &sketch);
    fclose(out);
    assert_has(text, "<title>&#60;b&#62;&#38;\ufffd:&#60;/title&#62; ");
    assert_null(strstr(text, "<b>"));

    out = fmemopen(text, sizeof text, "w");
    weft_sketch_print_dot(out, &sketch);
    fclose(out);
    Agraph_t *graph = agmemread(text);
    assert_non_null(graph);
    assert_int_equal(agnnodes(graph), 2);
    assert_string_equal(agget(aglstnode(graph), "label"), "&#34;];x--y\\\\");
    agclose(graph);
    weft_sketch_free(&sketch);
    weft_fabric_destroy(fabric);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(islands),
        cmocka_unit_test(bottlenecks),
        cmocka_unit_test(single_points_of_failure),
        cmocka_unit_test(boxes_are_apart_and_in_the_picture),
        cmocka_unit_test(hosts_wired_alike_share_a_box),
        cmocka_unit_test(names_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
