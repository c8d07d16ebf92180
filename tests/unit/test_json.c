/* What is parsed must print with the user's own value. */
#include "../support/test.h"
#include "cohortd/job.h"

static void assert_round_trip(const char *text)
{
    char *printed = json_finish(json_parse(span_of(text)));

    assert_string_equal(printed, text);
    free(printed);
}

TEST(integers_keep_every_digit)
{
    assert_round_trip("[999999999999999,1000000000000000,5000000000000001,9007199254740993]");
    assert_round_trip("{\"a\":{\"1\":\"2\",\"b\":[9223372036854775807,-9223372036854775808]}}");
    assert_round_trip("[1e+30,0.5]");
}

TEST(a_nul_stays_in_its_string)
{
    assert_round_trip("{\"a\\u0000b\":[\"\\u0000\",\"x\\u0000y\",\"\\\\u0000\",\"\\\\\\u0000\"]}");
    assert_null(json_parse(span_of("\"\\u0000\\")));
}

TEST(long_integers_that_differ_by_one_differ)
{
    cJSON *before = json_parse(span_of("{\"a\":9007199254740992,\"b\":9007199254740993}"));
    cJSON *after = json_parse(span_of("{\"a\":9007199254740993,\"b\":9007199254740993}"));
    char *patch = json_finish(json_merge_diff(before, after));

    assert_string_equal(patch, "{\"a\":9007199254740993}");
    assert_int_equal(json_get_int(after, "a", 0), 9007199254740993);
    free(patch);
    cJSON_Delete(before);
    cJSON_Delete(after);
}

#define SPEC "{\"activeDeadlineSeconds\":9223372036854775807,\"args\":[\"a\\u0000b\"]}"

TEST(a_jobs_spec_is_kept_as_it_was_sent)
{
    struct object *job = object_decode(kind_of(KIND_JOB), span_of("{\"spec\":" SPEC "}"));

    assert_string_equal(((struct api_job *)job)->spec, SPEC);
    object_free(kind_of(KIND_JOB), job);
}

TEST(a_toleration_may_last_for_the_largest_integer)
{
    pod_set_vec pod_sets;

    assert_null(pod_sets_decode("[{\"template\":{\"spec\":{\"tolerations\":"
                                "[{\"tolerationSeconds\":9223372036854775807}]}}}]",
                                NULL, &pod_sets));
    assert_int_equal(pod_sets.items[0].placement.tolerations.items[0].seconds, INT64_MAX);
    pod_sets_free(&pod_sets);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_keep_every_digit),
        cmocka_unit_test(a_nul_stays_in_its_string),
        cmocka_unit_test(long_integers_that_differ_by_one_differ),
        cmocka_unit_test(a_jobs_spec_is_kept_as_it_was_sent),
        cmocka_unit_test(a_toleration_may_last_for_the_largest_integer),
    };

    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
