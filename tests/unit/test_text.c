#include "../support/test.h"
#include "cohortd/buf.h"
#include "cohortd/clock.h"

TEST(quoting_leaves_nothing_for_a_terminal_to_act_on)
{
    struct buf text = {0};

    buf_put_quoted(&text, "a\"\\\n\x1b[2J\xc2\x9b\xff\xc3\xa9");
    assert_string_equal(text.data, "\"a\\\"\\\\\\u000a\\u001b[2J\\u009b\xef\xbf\xbd\xc3\xa9\"");
    buf_free(&text);
}

TEST(a_name_cannot_change_a_url)
{
    struct buf text = {0};

    buf_put_url_escaped(&text, "a-b/c?d=e&f #%");
    assert_string_equal(text.data, "a-b%2Fc%3Fd%3De%26f%20%23%25");
    buf_free(&text);
}

TEST(clipping_never_splits_a_character)
{
    char *clipped = utf8_clip("a\xc3\xa9\xc3\xa9", 4);

    assert_string_equal(clipped, "a\xc3\xa9");
    free(clipped);
}

TEST(times_are_rfc_3339)
{
    int64_t time;

    assert_true(time_parse("2026-01-01T02:00:00.25+02:00", &time));
    assert_string_equal(time_format_micro(time).text, "2026-01-01T00:00:00.250000Z");
    assert_true(time_parse("0001-01-01T00:00:00Z", &time));
    assert_string_equal(time_format(time).text, "0001-01-01T00:00:00Z");
    assert_false(time_parse("2026-01-01", &time));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quoting_leaves_nothing_for_a_terminal_to_act_on),
        cmocka_unit_test(a_name_cannot_change_a_url),
        cmocka_unit_test(clipping_never_splits_a_character),
        cmocka_unit_test(times_are_rfc_3339),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
