#include "../support/test.h"
#include "cohortd/buf.h"
#include "cohortd/yaml.h"

static void assert_reads(struct span yaml, const char *expected)
{
    cJSON *documents;

    assert_null(yaml_read(yaml, &documents));
    char *json = json_finish(documents);
    for (char *c = json; *c; c++)
        if (*c == '"')
            *c = '\'';
    assert_string_equal(json, expected);
    free(json);
}

static void assert_refused(const char *yaml, const char *expected)
{
    cJSON *documents;
    char *error = yaml_read(span_of(yaml), &documents);

    assert_contains(error, expected);
    free(error);
}

TEST(scalars_are_those_of_yaml_1_1)
{
    assert_reads(span_of("[yes, Off, 'no', ~, 010, 1_000, 0x1f, 1e3, .5, 1.2.3, 500m, !!str 1]"),
                 "[[true,false,'no',null,8,1000,31,1000,0.5,'1.2.3','500m','1']]");
}

TEST(files_come_as_people_save_them)
{
    assert_reads(span_of("\xef\xbb\xbf"
                         "a: 1\r\n---\r\n# nothing\r\n---\r\nb: 2\r\n"),
                 "[{'a':1},{'b':2}]");
    assert_reads((struct span){"\xff\xfe"
                               "a\0:\0 \0"
                               "1\0",
                               10},
                 "[{'a':1}]");
    assert_reads(span_of("{\"a\": \"\\ud83d\\ude00\"}"), "[{'a':'\xf0\x9f\x98\x80'}]");
}

TEST(anchors_and_merges_expand)
{
    assert_reads(span_of("[&a {x: 1}, &b {x: 2, z: 3}, {<<: [*a, *b]}, {<<: *a, x: 4}, &a 5, *a]"),
                 "[[{'x':1},{'x':2,'z':3},{'z':3,'x':1},{'x':4},5,5]]");
}

TEST(an_anchor_ends_with_its_document)
{
    assert_refused("a: &x 1\n---\nb: *x\n", "line 3: an alias names no anchor");
}

TEST(a_bad_byte_is_reported_at_its_line)
{
    assert_refused("a: 1\nb: 2\nc: caf\xe9 noir\n", "line 3: invalid");
}

TEST(long_integers_stay_exact)
{
    assert_reads(span_of("{\"a\": [9007199254740993]} {\"b\": -9223372036854775808}"),
                 "[{'a':[9007199254740993]},{'b':-9223372036854775808}]");
    assert_reads(span_of("a: 9_007_199_254_740_993"), "[{'a':9007199254740993}]");
}

TEST(bombs_and_deep_nesting_are_refused)
{
    struct buf text = {0};

    buf_puts(&text, "a0: &a0 [x, x]\n");
    for (int level = 1; level < 60; level++)
        buf_printf(&text, "a%d: &a%d [*a%d, *a%d]\n", level, level, level - 1, level - 1);
    assert_refused(text.data, "limit of 64 MiB");

    buf_truncate(&text, 0);
    for (int level = 0; level < 100000; level++)
        buf_puts(&text, "[");
    assert_refused(text.data, "limit of 100 levels");
    assert_refused("&a [*a]", "line 1: an alias names no anchor");
    assert_refused("a: 1\n\tb: 2\n", "line 2");
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_are_those_of_yaml_1_1),
        cmocka_unit_test(files_come_as_people_save_them),
        cmocka_unit_test(anchors_and_merges_expand),
        cmocka_unit_test(an_anchor_ends_with_its_document),
        cmocka_unit_test(a_bad_byte_is_reported_at_its_line),
        cmocka_unit_test(long_integers_stay_exact),
        cmocka_unit_test(bombs_and_deep_nesting_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
