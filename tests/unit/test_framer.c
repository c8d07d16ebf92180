#include "../support/test.h"
#include "cohortd/framer.h"

static bool collect(void *seen, struct span object, bool whole)
{
    buf_printf(seen, "%.*s%s", (int)object.size, object.data, whole ? ";" : "...;");
    return true;
}

/* The result must not depend on where the stream is cut. */
static void assert_frames(enum framing framing, size_t limit, const char *stream,
                          const char *objects, const char *envelope)
{
    size_t size = strlen(stream);

    for (size_t step = 1; step <= size; step++) {
        struct buf seen = {0};
        struct framer framer = {
            .framing = framing, .limit = limit, .emit = collect, .context = &seen};

        for (size_t at = 0; at < size; at += step)
            assert_true(framer_feed(&framer, (struct span){stream + at, MIN(step, size - at)}));
        assert_string_equal(buf_text(&seen), objects);
        assert_string_equal(buf_text(&framer.envelope), envelope);
        framer_reset(&framer);
        buf_free(&seen);
    }
}

TEST(cuts_a_watch_into_events)
{
    assert_frames(FRAMING_WATCH, 100, "{\"a\":\"}\\\"\\\\\"}\n{\"b\":[{}]}\r\n{\"cut",
                  "{\"a\":\"}\\\"\\\\\"};{\"b\":[{}]};", "");
}

TEST(cuts_a_list_into_items_and_envelope)
{
    assert_frames(FRAMING_LIST, 100,
                  "{\"k\":\"[{\",\"items\":[{\"a\":[1]},{}],\"metadata\":{\"x\":{},\"y\":1}}",
                  "{\"a\":[1]};{};", "{\"k\":\"[{\",\"items\":[],\"metadata\":{\"x\":{},\"y\":1}}");
}

TEST(an_oversized_object_stops_no_other)
{
    assert_frames(FRAMING_WATCH, 8, "{\"a\":1}{\"long\":\"}}}}}}\"}{\"b\":2}",
                  "{\"a\":1};{\"long\":...;{\"b\":2};", "");
}

TEST(other_text_is_refused)
{
    struct framer framer = {.framing = FRAMING_WATCH, .limit = 100};

    assert_false(framer_feed(&framer, span_of("<html>")));
    framer_reset(&framer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_a_watch_into_events),
        cmocka_unit_test(cuts_a_list_into_items_and_envelope),
        cmocka_unit_test(an_oversized_object_stops_no_other),
        cmocka_unit_test(other_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
