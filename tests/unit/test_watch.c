/* Listing and watching, as transcripts. */
#include "../support/fake.h"
#include "../support/wire.h"
#include "cohortd/informers.h"
#include "cohortd/job.h"
#include "cohortd/log.h"

#define ITEM(version) "{'metadata':{'resourceVersion':'" version "'}}"
#define LIST(metadata, items) "{'metadata':{'resourceVersion':'7'" metadata "},'items':[" items "]}"

/* A letter for each event: Begun, Ended, Put, Deleted, and the sync state as a digit. */
static void note(void *seen, const struct watch_event *event)
{
    const char *letters =
        event->type == WATCH_SYNC_CHANGED ? &"012"[event->sync] : &"BEPD"[event->type];
    buf_put_char(seen, *letters);
}

static struct informers *follow(struct fake *fake, enum kind_id kind, struct buf *seen)
{
    fake_init(fake);

    struct informers *informers = informers_create(
        &fake->client, &(struct informers_options){30 * SECOND, note, .context = seen});
    informers_follow(informers, kind, NULL);
    return informers;
}

static void finish(struct fake *fake, struct informers *informers, struct buf *seen,
                   const char *wanted)
{
    assert_string_equal(buf_text(seen), wanted);
    informers_free(informers);
    fake_destroy(fake);
    buf_free(seen);
}

TEST(a_watch_resumes_where_it_was_and_lists_again_once_that_has_expired)
{
    struct fake fake;
    struct buf seen = {0};
    struct informers *informers = follow(&fake, KIND_NODE, &seen);

    fake_answer(&fake, 200, LIST("", ITEM("5")));
    assert_contains(fake_request(&fake), "resourceVersion=7");
    fake_stream(&fake, "{'type':'DELETED','object':" ITEM("9") "}\n");
    fake_answer(&fake, 0, "");
    assert_string_equal(fake_request(&fake), "");
    fake_wait(&fake, 100);
    assert_contains(fake_request(&fake), "resourceVersion=9");
    fake_answer(&fake, 410, "");
    fake_wait(&fake, 200);
    assert_contains(fake_request(&fake), "limit=500");
    finish(&fake, informers, &seen, "BPE1D0B");
}

TEST(a_list_whose_pages_expire_is_asked_for_in_one_piece)
{
    struct fake fake;
    struct buf seen = {0};
    struct informers *informers = follow(&fake, KIND_NODE, &seen);

    fake_answer(&fake, 200, LIST(",'continue':'next'", ITEM("5")));
    assert_contains(fake_request(&fake), "continue=next");
    fake_answer(&fake, 410, "");
    fake_wait(&fake, 100);
    assert_contains(fake_request(&fake), "limit=0");
    finish(&fake, informers, &seen, "BPB");
}

TEST(a_kind_is_broken_only_after_several_refusals)
{
    struct fake fake;
    struct buf seen = {0};
    struct informers *informers = follow(&fake, KIND_NODE, &seen);

    for (int i = 0; i < 4; i++) {
        assert_null(informers_trouble(informers, KIND_NODE));
        fake_wait(&fake, SECOND);
        fake_answer(&fake, 403, "");
    }
    assert_contains(informers_trouble(informers, KIND_NODE), "permission denied");
    finish(&fake, informers, &seen, "BBBB2");
}

/* Streams a list of two pods, of which the second has this label, and leaves off its last bytes. */
static void answer_in_protobuf(struct fake *fake, const char *label, size_t left_off)
{
    struct buf entry = {0}, metadata = {0}, pod = {0}, items = {0};

    wire_put_bytes(&entry, 1, span_of(label));
    wire_put_bytes(&entry, 2, span_of("true"));
    wire_put_message(&metadata, 11, &entry);
    wire_put_message(&pod, 1, &metadata);
    wire_put_bytes(&items, 2, span_of(""));
    wire_put_message(&items, 2, &pod);

    struct buf answer = wire_list(&items);
    assert_true(*fake_request(fake) && fake->call.accepts_protobuf);
    fake->call.receive(fake->call.context, (struct span){answer.data, answer.size - left_off});
    fake_answer(fake, 200, "");
    buf_free(&answer);
}

TEST(only_the_first_list_of_pods_may_come_from_the_servers_cache)
{
    struct fake fake;
    struct buf seen = {0};
    struct informers *informers = follow(&fake, KIND_POD, &seen);

    assert_contains(fake_request(&fake), "resourceVersion=0");
    answer_in_protobuf(&fake, "other", 0);
    assert_contains(fake_request(&fake), "watch=true");
    fake_answer(&fake, 410, "");
    fake_wait(&fake, 100);
    assert_string_equal(fake_request(&fake), "GET /api/v1/pods?limit=500 ");
    finish(&fake, informers, &seen, "BPPEB");
}

TEST(queued_pods_are_listed_whole_at_the_same_version)
{
    struct fake fake;
    struct buf seen = {0};
    struct informers *informers = follow(&fake, KIND_POD, &seen);

    answer_in_protobuf(&fake, MANAGED_LABEL, 0);
    assert_contains(fake_request(&fake),
                    "managed%3Dtrue&resourceVersion=7&resourceVersionMatch=Exact");
    assert_false(fake.call.accepts_protobuf);
    assert_string_equal(buf_text(&seen), "BP");
    fake_answer(&fake, 200, LIST("", ITEM("5")));
    finish(&fake, informers, &seen, "BPPE");
}

TEST(a_list_starts_over_as_json_if_protobuf_is_cut_short_or_its_version_is_gone)
{
    for (size_t is_cut = 0; is_cut <= 1; is_cut++) {
        struct fake fake;
        struct buf seen = {0};
        struct informers *informers = follow(&fake, KIND_POD, &seen);

        answer_in_protobuf(&fake, MANAGED_LABEL, 5 * is_cut);
        if (!is_cut)
            fake_answer(&fake, 410, "");
        fake_wait(&fake, 100);
        assert_string_equal(fake_request(&fake), "GET /api/v1/pods?limit=500 ");
        assert_false(fake.call.accepts_protobuf);
        fake_answer(&fake, 200, LIST("", ITEM("5") "," ITEM("6")));
        finish(&fake, informers, &seen, "BPBPPE");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watch_resumes_where_it_was_and_lists_again_once_that_has_expired),
        cmocka_unit_test(a_list_whose_pages_expire_is_asked_for_in_one_piece),
        cmocka_unit_test(a_kind_is_broken_only_after_several_refusals),
        cmocka_unit_test(only_the_first_list_of_pods_may_come_from_the_servers_cache),
        cmocka_unit_test(queued_pods_are_listed_whole_at_the_same_version),
        cmocka_unit_test(
            a_list_starts_over_as_json_if_protobuf_is_cut_short_or_its_version_is_gone),
    };

    log_configure(LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
