/* Leader election, as transcripts. */
#include <stdio.h>

#include "../support/fake.h"
#include "cohortd/lease.h"

#define HELD_BY(holder) "{'spec':{'holderIdentity':'" holder "','leaseDurationSeconds':15}}"

static void on_changed(void *held, bool is_held)
{
    *(bool *)held = is_held;
}

static struct lease *stand(struct fake *fake, void *held)
{
    fake_init(fake);
    return lease_start(&fake->client,
                       &(struct lease_options){"ns", "lease", "us", on_changed, held, 15 * SECOND,
                                               10 * SECOND, 2 * SECOND, .watch_timeout = 0});
}

TEST(the_lease_of_another_is_taken_once_it_has_not_changed_for_its_duration)
{
    struct fake fake;
    bool held = false;
    struct lease *lease = stand(&fake, &held);

    while (starts_with(fake_request(&fake), "GET")) {
        fake_answer(&fake, 200, HELD_BY("them"));
        if (!*fake_request(&fake))
            fake_wait(&fake, SECOND);
    }
    assert_int_equal(fake.now, 15 * SECOND);
    assert_contains(fake_request(&fake), "\"holderIdentity\":\"us\"");
    assert_false(held);
    fake_answer(&fake, 200, HELD_BY("us"));
    assert_true(held);
    lease_free(lease);
    fake_destroy(&fake);
}

TEST(a_holder_gives_up_10_s_after_it_sent_its_last_renewal)
{
    struct fake fake;
    bool held = false;
    struct lease *lease = stand(&fake, &held);

    fake_answer(&fake, 404, "");
    fake_wait(&fake, 2 * SECOND);
    fake_answer(&fake, 200, HELD_BY("us"));
    fake_wait(&fake, 8 * SECOND - 1);
    assert_true(held);
    fake_wait(&fake, 1);
    assert_false(held);
    lease_free(lease);
    fake_destroy(&fake);
}

#define FREED(renewed, note)                                          \
    "{'metadata':{'annotations':{'cohortd.io/handover':'" note "'}}," \
    "'spec':{'holderIdentity':'','renewTime':'" renewed "'}}"

static const char *note_in(const char *freed)
{
    static char note[32];
    struct fake fake;
    bool held = false;
    struct lease *lease = stand(&fake, &held);

    fake_answer(&fake, 200, freed);
    assert_contains(fake_request(&fake), "PUT");
    assert_null(strstr(fake.text, "handover"));
    snprintf(note, sizeof note, "%s", or_empty(lease_note(lease)));
    lease_free(lease);
    fake_destroy(&fake);
    return note;
}

TEST(a_note_counts_only_if_the_last_holder_left_it)
{
    assert_string_equal(note_in(FREED("noon", "noon 42")), "42");
    assert_string_equal(note_in(FREED("later", "noon 42")), "");
    assert_string_equal(note_in(FREED("noon", "noon")), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lease_of_another_is_taken_once_it_has_not_changed_for_its_duration),
        cmocka_unit_test(a_holder_gives_up_10_s_after_it_sent_its_last_renewal),
        cmocka_unit_test(a_note_counts_only_if_the_last_holder_left_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
