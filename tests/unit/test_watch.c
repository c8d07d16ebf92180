/* Listing and watching, as transcripts. */
#include "../support/fake.h"
#include "cohortd/informers.h"

#define ITEM(version) "{'metadata':{'resourceVersion':'" version "'}}"
#define LIST(metadata, items) "{'metadata':{'resourceVersion':'7'" metadata "},'items':[" items "]}"

/* A letter for each event: Begun, Ended, Put, Deleted, and the sync state as a digit. */
static void note(void *seen, const struct watch_event *event)
{
    const char *letters =
        event->type == WATCH_SYNC_CHANGED ? &"012"[event->sync] : &"BEPD"[event->type];
    buf_put_char(seen, *letters);
}

static struct informers *follow(struct fake *fake, struct buf *seen)
{
    fake_init(fake);

    struct informers *informers = informers_create(
        &fake->client, &(struct informers_options){30 * SECOND, note, .context = seen});
    informers_follow(informers, KIND_NODE, NULL);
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
    struct informers *informers = follow(&fake, &seen);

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
    struct informers *informers = follow(&fake, &seen);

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
    struct informers *informers = follow(&fake, &seen);

    for (int i = 0; i < 4; i++) {
        assert_null(informers_trouble(informers, KIND_NODE));
        fake_wait(&fake, SECOND);
        fake_answer(&fake, 403, "");
    }
    assert_contains(informers_trouble(informers, KIND_NODE), "permission denied");
    finish(&fake, informers, &seen, "BBBB2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watch_resumes_where_it_was_and_lists_again_once_that_has_expired),
        cmocka_unit_test(a_list_whose_pages_expire_is_asked_for_in_one_piece),
        cmocka_unit_test(a_kind_is_broken_only_after_several_refusals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
