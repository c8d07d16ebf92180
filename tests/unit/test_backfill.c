/* Who may pass the first Workload of a queue that backfills. */
#include "../support/racks.h"
#include "../support/timed.h"

#define PROMISED "room that is promised to an earlier Workload counts as used"
#define TWO_FLAVORS                                                                           \
    "resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, " \
    "nominalQuota: 4}]}, {name: g, resources: [{name: cpu, nominalQuota: 2}]}]}]"

/* `head` is promised 8 of the 10 CPUs at 100 s, and 4 are free until then. */
static struct store *with_a_promise(const char *spec)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", BACKFILL, spec);
    ARRIVE(store, "running", .cpu = 6, .limit = 100);
    ARRIVE(store, "head", .cpu = 8, .limit = 50);
    return store;
}

TEST(a_later_workload_starts_if_it_ends_in_time_or_takes_what_is_left_over)
{
    for (int strict = 0; strict < 2; strict++) {
        struct store *store = with_a_promise(
            strict ? "queueingStrategy: StrictFIFO, " QUOTA("cpu", "10") : QUOTA("cpu", "10"));

        ARRIVE(store, "too-long", .cpu = 3, .limit = 101);
        assert_waits(store, "ns/too-long", "WaitingForQuota",
                     "cpu in flavor f is short by 1, because of the nominalQuota of ClusterQueue "
                     "q; under backfill, " PROMISED);
        ARRIVE(store, "endless", .cpu = 2);
        ARRIVE(store, "one-too-many", .cpu = 1);
        ARRIVE(store, "in-time", .cpu = 2, .limit = 100);
        assert_holders(store, "endless in-time running");

        pass_time_to(store, 100);
        leave(store, "in-time");
        assert_holders(store, "endless running");
        leave(store, "running");
        assert_holders(store, "endless head");
        cluster_free(store);
    }
}

TEST(the_one_that_ends_first_goes_first_within_a_priority)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", BACKFILL, QUOTA("cpu", "10"));
    ARRIVE(store, "running", .cpu = 6, .limit = 100);
    ARRIVE(store, "early", .cpu = 4, .limit = 100);
    ARRIVE(store, "head", .cpu = 10, .limit = 50, .priority = 2);
    ARRIVE(store, "slow", .cpu = 2, .limit = 90);
    ARRIVE(store, "quick", .cpu = 2, .limit = 10);
    ARRIVE(store, "urgent", .cpu = 2, .limit = 95, .priority = 1);
    leave(store, "early");
    assert_holders(store, "quick running urgent");
    cluster_free(store);
}

TEST(when_the_first_is_deleted_or_overtaken_the_promise_is_anothers)
{
    struct store *store = with_a_promise(QUOTA("cpu", "10"));

    ARRIVE(store, "long", .cpu = 3, .limit = 500);
    ARRIVE(store, "smaller-head", .cpu = 7, .limit = 50, .priority = 1);
    assert_holders(store, "long running");
    leave(store, "long");
    leave(store, "smaller-head");
    ARRIVE(store, "longer", .cpu = 4, .limit = 600);
    assert_holders(store, "running");
    leave(store, "head");
    assert_holders(store, "longer running");
    cluster_free(store);
}

TEST(one_that_can_never_fit_is_promised_nothing_until_it_could)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", BACKFILL, QUOTA("cpu", "10"));
    ARRIVE(store, "running", .cpu = 6, .limit = 100);
    ARRIVE(store, "giant", .cpu = 12, .limit = 10);
    ARRIVE(store, "head", .cpu = 8, .limit = 50);
    ARRIVE(store, "long", .cpu = 3, .limit = 500);
    ARRIVE(store, "small", .cpu = 1, .limit = 500);
    assert_holders(store, "running small");
    assert_waits(store, "ns/giant", "ExceedsMaxQuota", "even with nothing else running");

    /* Now it is first, at 500 s, and `long` ends by then. */
    put_timed_queue(store, "q", BACKFILL, QUOTA("cpu", "12"));
    assert_holders(store, "long running small");
    cluster_free(store);
}

TEST(with_no_time_to_promise_it_keeps_what_is_freed_in_the_flavors_that_could_hold_it)
{
    struct store *store = cluster_create();

    put(store, KIND_RESOURCE_FLAVOR, "g", "spec: {}");
    put_timed_queue(store, "q", BACKFILL, TWO_FLAVORS);
    ARRIVE(store, "endless", .cpu = 2);
    ARRIVE(store, "head", .cpu = 4, .limit = 50);
    ARRIVE(store, "elsewhere", .cpu = 2, .limit = 5);
    ARRIVE(store, "brief", .cpu = 1, .limit = 5);
    assert_holders(store, "elsewhere endless");
    assert_figure(store, "q", "cpu", USED, "2");
    leave(store, "endless");
    assert_holders(store, "elsewhere head");
    cluster_free(store);
}

TEST(a_later_workload_preempts_only_what_would_have_stayed)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", BACKFILL,
                    "preemption: {withinClusterQueue: LowerPriority}, " QUOTA("cpu", "10"));
    ARRIVE(store, "peer", .cpu = 6, .limit = 100, .priority = 5);
    ARRIVE(store, "leaves", .cpu = 2, .limit = 50);
    ARRIVE(store, "stays", .cpu = 2, .limit = 500);
    ARRIVE(store, "head", .cpu = 8, .limit = 50, .priority = 5);
    ARRIVE(store, "too-big", .cpu = 4, .limit = 500, .priority = 3);
    assert_holders(store, "leaves peer stays");
    ARRIVE(store, "fits", .cpu = 2, .limit = 500, .priority = 3);
    assert_non_null(workload_named(store, "ns/stays")->eviction);
    cluster_free(store);
}

/* ---- Borrowers ---- */

TEST(a_promise_holds_against_borrowers_unless_they_have_a_higher_priority)
{
    struct store *store = with_a_promise("cohortName: c, " QUOTA("cpu", "10"));

    put_queue(store, "other", "cohortName: c, " QUOTA("cpu", "0"));
    ARRIVE(store, "borrows-long", "other", .cpu = 3, .limit = 500);
    assert_waits(store, "ns/borrows-long", "WaitingForQuota", PROMISED);
    ARRIVE(store, "borrows-briefly", "other", .cpu = 1, .limit = 100);
    assert_holders(store, "borrows-briefly running");
    ARRIVE(store, "outranks", "other", .cpu = 3, .limit = 500, .priority = 1);
    assert_holders(store, "borrows-briefly outranks running");
    cluster_free(store);
}

TEST(it_holds_only_as_far_as_the_queues_own_quota_goes)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "c", "spec: {" QUOTA("cpu", "6") "}");
    put_timed_queue(store, "q", BACKFILL, "cohortName: c, " QUOTA("cpu", "4"));
    put_queue(store, "other", "cohortName: c, " QUOTA("cpu", "0"));
    ARRIVE(store, "running", "other", .cpu = 3, .limit = 100);
    ARRIVE(store, "head", .cpu = 10, .limit = 50);
    ARRIVE(store, "takes-the-queues", "other", .cpu = 7, .limit = 500);
    ARRIVE(store, "takes-the-cohorts", "other", .cpu = 6, .limit = 500);
    assert_holders(store, "running takes-the-cohorts");
    cluster_free(store);
}

TEST(a_borrower_leaves_room_for_all_promises_together)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "c", "annotations: {" BACKFILL "} | spec: {" QUOTA("cpu", "2") "}");
    put_queue(store, "a", "cohortName: c, " QUOTA("cpu", "5"));
    put_queue(store, "b", "cohortName: c, " QUOTA("cpu", "5"));
    put_timed_queue(store, "other", SETTING("backfill", "false"),
                    "cohortName: c, " QUOTA("cpu", "0"));
    ARRIVE(store, "running", "other", .cpu = 8, .limit = 100);
    ARRIVE(store, "head-a", "a", .cpu = 5, .limit = 50);
    ARRIVE(store, "head-b", "b", .cpu = 5, .limit = 50);
    ARRIVE(store, "three", "other", .cpu = 3, .limit = 500);
    ARRIVE(store, "two", "other", .cpu = 2, .limit = 500);
    assert_holders(store, "running two");
    cluster_free(store);
}

TEST(work_within_its_own_quota_is_never_held_for_another_queue)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", BACKFILL, "cohortName: c, " QUOTA("cpu", "10"));
    put_queue(store, "owner", "cohortName: c, " QUOTA("cpu", "5"));
    put_queue(store, "other", "cohortName: c, " QUOTA("cpu", "0"));
    ARRIVE(store, "brief", "other", .cpu = 5, .limit = 100);
    ARRIVE(store, "long", "other", .cpu = 5, .limit = 900);
    ARRIVE(store, "head", .cpu = 10, .limit = 50);
    ARRIVE(store, "own", "owner", .cpu = 5);
    assert_holders(store, "brief long own");
    cluster_free(store);
}

/* ---- Nodes ---- */

#define IN_A_RACK(count, cpu) .pod_set = GANG(count, cpu, "required: rack")

TEST(a_rack_is_promised_as_well_as_quota)
{
    struct store *store = racks_create(QUOTA("cpu", "100"), "a1 a2 b1 b2");

    put_timed_queue(store, "q", BACKFILL, QUOTA("cpu", "100"));
    ARRIVE(store, "in-a", IN_A_RACK(1, 4), .limit = 100);
    ARRIVE(store, "fills-a", IN_A_RACK(1, 4), .limit = 10);
    ARRIVE(store, "in-b", IN_A_RACK(1, 4), .limit = 900);
    leave(store, "fills-a");
    ARRIVE(store, "head", IN_A_RACK(2, 4), .limit = 50);

    ARRIVE(store, "long", IN_A_RACK(1, 4), .limit = 500);
    assert_places(store, "long", "b2:1");
    ARRIVE(store, "long-too", IN_A_RACK(1, 4), .limit = 500);
    assert_waits(store, "ns/long-too", "TopologyPlacementFailed", PROMISED);
    ARRIVE(store, "brief", IN_A_RACK(1, 4), .limit = 100);
    assert_places(store, "brief", "a2:1");

    leave(store, "brief");
    leave(store, "in-a");
    assert_places(store, "head", "a1:1 a2:1");
    cluster_free(store);
}

TEST(with_node_fit_the_nodes_are_promised_and_what_no_node_can_hold_is_passed_over)
{
    struct store *store = cluster_create();

    put_host(store, "a1", "", true);
    put_timed_queue(store, "q", BACKFILL SETTING("require-node-fit", "true"), QUOTA("cpu", "100"));
    ARRIVE(store, "running", .cpu = 2, .limit = 100);
    ARRIVE(store, "giant", .cpu = 5, .limit = 10);
    ARRIVE(store, "head", .cpu = 3, .limit = 50);
    ARRIVE(store, "long", .cpu = 2, .limit = 500);
    assert_waits(store, "ns/long", "TopologyPlacementFailed", PROMISED);
    ARRIVE(store, "left-over", .cpu = 1, .limit = 500);
    ARRIVE(store, "brief", .cpu = 1, .limit = 100);
    assert_holders(store, "brief left-over running");
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_workload_starts_if_it_ends_in_time_or_takes_what_is_left_over),
        cmocka_unit_test(the_one_that_ends_first_goes_first_within_a_priority),
        cmocka_unit_test(when_the_first_is_deleted_or_overtaken_the_promise_is_anothers),
        cmocka_unit_test(one_that_can_never_fit_is_promised_nothing_until_it_could),
        cmocka_unit_test(
            with_no_time_to_promise_it_keeps_what_is_freed_in_the_flavors_that_could_hold_it),
        cmocka_unit_test(a_later_workload_preempts_only_what_would_have_stayed),
        cmocka_unit_test(a_promise_holds_against_borrowers_unless_they_have_a_higher_priority),
        cmocka_unit_test(it_holds_only_as_far_as_the_queues_own_quota_goes),
        cmocka_unit_test(a_borrower_leaves_room_for_all_promises_together),
        cmocka_unit_test(work_within_its_own_quota_is_never_held_for_another_queue),
        cmocka_unit_test(a_rack_is_promised_as_well_as_quota),
        cmocka_unit_test(
            with_node_fit_the_nodes_are_promised_and_what_no_node_can_hold_is_passed_over),
    };

    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
