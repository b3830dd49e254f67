/* JSON keeps its types, names stay text in XML, and a file is replaced whole or not at all. */
#include <glob.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/output.h"

#define BAD "\xef\xbf\xbd"

static void json_keeps_reals_and_unknowns_apart(void **state)
{
    (void) state;
    char text[128] = "";
    weft_json_t json = {.out = fmemopen(text, sizeof text, "w")};
    const double reals[] = {2, -0.5, 4.0 / 3, 1e15, NAN, INFINITY};
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++) {
        weft_tool_json_real(&json, NULL, reals[i]);
    }
    weft_json_known(&json, NULL, 7);
    weft_json_known(&json, NULL, 0);
    fclose(json.out);
    assert_string_equal(text, "2.0,-0.5,1.33333333333,1e+15,null,null,7,null");
}

static void xml_gets_no_markup(void **state)
{
    (void) state;
    char text[128] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    assert_non_null(out);
    weft_tool_xml_text(out, "<a b='\"'>&\x01\xff\xef\xbf\xbf\xc3\xa9");
    fclose(out);
    assert_string_equal(text, "&#60;a b=&#39;&#34;&#39;&#62;&#38;" BAD BAD BAD "\xc3\xa9");
}

static void print_spaces(FILE *out, const void *count)
{
    fprintf(out, "%*s", *(const int *) count, "");
}

static void a_failed_save_keeps_the_old_file(void **state)
{
    (void) state;
    char path[] = "/tmp/weft-output-XXXXXX";
    char pattern[sizeof path + 1];
    close(mkstemp(path));
    snprintf(pattern, sizeof pattern, "%s*", path);
    assert_int_equal(chmod(path, 0640), 0);
    assert_int_equal(weft_tool_output_check(path), WEFT_EXIT_OK);
    assert_int_equal(weft_tool_output_save(path, print_spaces, &(int){7}), WEFT_EXIT_OK);

    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 16, limit.rlim_max});
    const weft_exit_t code = weft_tool_output_save(path, print_spaces, &(int){1 << 17});
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(code, WEFT_EXIT_FAILURE);

    struct stat file;
    glob_t found;
    assert_int_equal(stat(path, &file), 0);
    assert_int_equal(file.st_size, 7);
    assert_int_equal(file.st_mode & ACCESSPERMS, 0640);
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    globfree(&found);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_keeps_reals_and_unknowns_apart),
        cmocka_unit_test(xml_gets_no_markup),
        cmocka_unit_test(a_failed_save_keeps_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
