/* Figures and conditions, from objects to findings. */
#include "../support/scenario.h"
#include "cohortd/clock.h"

#define GPU "nvidia.com/gpu"

static void run(struct store *store, const char *pod, const char *queue, const char *cpu)
{
    put(store, KIND_POD, pod, IN_QUEUE("%s") "spec: {nodeName: n1, " ASKS("cpu: '%s'") "}", queue,
        cpu);
}

TEST(a_cycle_stops_only_its_tree_and_mends)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "a", "spec: {parentName: b}");
    put(store, KIND_COHORT, "b", "spec: {parentName: a}");
    put(store, KIND_COHORT, "other", "spec: {}");
    put_queue(store, "q", "cohortName: a, " QUOTA("cpu", "4"));
    assert_condition(member_active(store, member_named(store, "a")), "CycleDetected",
                     "a -> b -> a");
    assert_condition(member_active(store, member_named(store, "b")), "CycleDetected",
                     "b -> a -> b");
    assert_condition(member_active(store, member_named(store, "q")), "CycleDetected",
                     "a -> b -> a");
    assert_int_equal(member_state(store, member_named(store, "other")), STATE_OK);

    put(store, KIND_COHORT, "b", "spec: {}");
    assert_int_equal(member_state(store, member_named(store, "a")), STATE_OK);
    assert_figure(store, "b", "cpu", NOMINAL, "4");
    cluster_free(store);
}

TEST(a_deleted_child_takes_its_quota_from_every_ancestor)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "root", "spec: {" QUOTA("cpu", "1") "}");
    put(store, KIND_COHORT, "middle", "spec: {parentName: root, " QUOTA("cpu", "2") "}");
    put(store, KIND_COHORT, "leaf", "spec: {parentName: middle, " QUOTA("cpu", "10") "}");
    assert_figure(store, "root", "cpu", NOMINAL, "13");
    assert_figure(store, "middle", "cpu", AVAILABLE, "13");
    drop(store, KIND_COHORT, "leaf");
    assert_figure(store, "root", "cpu", NOMINAL, "3");
    assert_figure(store, "middle", "cpu", NOMINAL, "2");
    assert_figure(store, "middle", "cpu", AVAILABLE, "3");
    cluster_free(store);
}

TEST(a_failed_gpu_leaves_the_quota_unbacked)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "c", "spec: {" QUOTA(GPU, "32") "}");
    put(store, KIND_NODE, "n1", "status: {allocatable: {" GPU ": 32}, " READY "}");
    assert_condition(member_backed(store, member_named(store, "c")), "Backed", "");
    put(store, KIND_NODE, "n1", "status: {allocatable: {" GPU ": 31}, " READY "}");
    assert_condition(member_backed(store, member_named(store, "c")), "InsufficientCapacity",
                     "short by 1");
    assert_figure(store, "c", GPU, AVAILABLE, "32");
    assert_int_equal(member_state(store, member_named(store, "c")), STATE_OK);
    cluster_free(store);
}

TEST(a_lone_queue_over_its_quota_borrows_nothing)
{
    struct store *store = cluster_create();

    put_queue(store, "q", QUOTA("cpu", "4"));
    run(store, "ns/p", "q", "3");
    put_queue(store, "q", QUOTA("cpu", "1"));
    assert_figure(store, "q", "cpu", USED, "3");
    assert_figure(store, "q", "cpu", BORROWED, "0");
    assert_condition(member_within_limits(member_named(store, "q")), "QuotaExceeded",
                     "namespace ns in ClusterQueue q (3)");
    cluster_free(store);
}

TEST(usage_within_kept_quota_stays_out_of_the_parent)
{
    struct store *store = cluster_create();

    put_queue(store, "q", "cohortName: c, " QUOTA("cpu", "10, lendingLimit: 4"));
    run(store, "ns/p", "q", "8");
    assert_int_equal((int64_t)cell_named(store, "c", "f", "cpu")->usage[VIEW_NOW], 2000);
    run(store, "ns/p", "q", "3");
    assert_int_equal((int64_t)cell_named(store, "c", "f", "cpu")->usage[VIEW_NOW], 0);
    cluster_free(store);
}

TEST(an_unset_limit_is_not_zero)
{
    struct store *store = cluster_create();

    put_queue(store, "open", "cohortName: c, " QUOTA("cpu", "2"));
    put_queue(store, "closed", "cohortName: c, " QUOTA("cpu", "2, borrowingLimit: 0"));
    put_queue(store, "miser", "cohortName: c, " QUOTA("cpu", "5, lendingLimit: 0"));
    assert_figure(store, "open", "cpu", AVAILABLE, "4");
    assert_figure(store, "closed", "cpu", AVAILABLE, "2");
    assert_figure(store, "miser", "cpu", AVAILABLE, "9");
    cluster_free(store);
}

TEST(breaches_come_in_order_and_reach_the_children_of_an_implicit_root)
{
    struct store *store = cluster_create();

    put_queue(store, "a", "cohortName: c, " QUOTA("cpu", "2, borrowingLimit: 1"));
    put_queue(store, "b", "cohortName: c, " QUOTA("cpu", "6, lendingLimit: 3"));
    run(store, "ns/p", "a", "4");
    assert_condition(member_within_limits(member_named(store, "a")), "BorrowingLimitExceeded",
                     "borrows 2 with a borrowingLimit of 1");
    assert_condition(member_within_limits(member_named(store, "c")), "BorrowingLimitExceeded",
                     "ClusterQueue a uses 4");
    assert_condition(member_within_limits(member_named(store, "b")), "WithinLimits", "");
    run(store, "ns/p", "a", "6");
    assert_condition(member_within_limits(member_named(store, "b")), "LendingLimitExceeded",
                     "leave 5 to share");
    run(store, "ns/p", "a", "9");
    assert_condition(member_within_limits(member_named(store, "a")), "QuotaExceeded",
                     "Cohort c uses 9");

    put(store, KIND_COHORT, "c", "spec: {}");
    assert_condition(member_within_limits(member_named(store, "b")), "WithinLimits", "");
    cluster_free(store);
}

TEST(lending_goes_by_largest_remainder_then_name)
{
    struct store *store = cluster_create();

    put_queue(store, "b", "cohortName: c, " QUOTA("cpu", "10m"));
    put_queue(store, "a", "cohortName: c, " QUOTA("cpu", "10m"));
    put_queue(store, "z", "cohortName: c, " QUOTA("cpu", "20m"));
    put_queue(store, "taker", "cohortName: c, " QUOTA("cpu", "0"));
    run(store, "ns/p", "taker", "6m");
    assert_figure(store, "a", "cpu", LENT, "2m");
    assert_figure(store, "b", "cpu", LENT, "1m");
    assert_figure(store, "z", "cpu", LENT, "3m");
    cluster_free(store);
}

TEST(sums_saturate)
{
    struct store *store = cluster_create();

    put_queue(store, "a", "cohortName: c, " QUOTA("cpu", "1E"));
    put_queue(store, "b", "cohortName: c, " QUOTA("cpu", "1E"));
    run(store, "ns/p", "a", "3");
    assert_figure(store, "c", "cpu", NOMINAL, "9223372036854775807m");
    assert_figure(store, "a", "cpu", AVAILABLE, "9223372036854775807m");
    assert_figure(store, "c", "cpu", USED, "3");
    assert_int_equal(member_state(store, member_named(store, "c")), STATE_OK);
    cluster_free(store);
}

TEST(an_invalid_member_gives_no_quota_and_keeps_its_charges)
{
    struct store *store = cluster_create();

    put_queue(store, "q", "cohortName: c, " QUOTA("cpu", "4, lendingLimit: 5"));
    run(store, "ns/p", "q", "3");
    assert_condition(member_active(store, member_named(store, "q")), "InvalidSpec", "lendingLimit");
    assert_figure(store, "c", "cpu", NOMINAL, "0");
    assert_figure(store, "c", "cpu", USED, "3");
    cluster_free(store);
}

TEST(finished_pods_count_nowhere_and_nodes_count_in_millicores)
{
    struct store *store = cluster_create();
    const struct supply *supply = &store->all_nodes;

    put(store, KIND_NODE, "n1", "status: {allocatable: {cpu: 1900m}, " READY "}");
    put_queue(store, "q", QUOTA("cpu", "4"));
    run(store, "ns/live", "q", "500m");
    put(store, KIND_POD, "ns/won",
        IN_QUEUE("q") "spec: {nodeName: n1, " ASKS("cpu: 1") "}, status: {phase: Succeeded}");
    put(store, KIND_POD, "ns/lost",
        IN_QUEUE("q") "spec: {nodeName: n1, " ASKS("cpu: 1") "}, status: {phase: Failed}");
    assert_figure(store, "q", "cpu", USED, "500m");
    assert_figure(store, "q", "cpu", CAPACITY, "1900m");
    assert_int_equal((int64_t)resources_get(&supply->idle, atom_find("cpu")), 1400);
    assert_int_equal(member_named(store, "q")->tallies[TALLY_PODS_LIVE], 1);
    cluster_free(store);
}

TEST(a_pod_stuck_on_a_dead_node_stops_counting_after_a_minute)
{
    struct store *store = cluster_create();

    put(store, KIND_NODE, "n1", "status: {" READY "}");
    put_queue(store, "q", QUOTA("cpu", "4"));
    put(store, KIND_POD, "ns/p",
        "deletionTimestamp: '2026-01-01T00:00:00Z', " IN_QUEUE("q") "spec: {nodeName: n1, " ASKS(
            "cpu: 3") "}");
    assert_int_equal(store_deadline(store), NEVER);

    put(store, KIND_NODE, "n1", "status: {conditions: [{type: Ready, status: Unknown}]}");
    assert_int_equal(store_deadline(store), START_TIME + 60 * SECOND);
    store_settle(store, START_TIME + 60 * SECOND - 1);
    assert_figure(store, "q", "cpu", RELEASING, "3");
    store_settle(store, START_TIME + 60 * SECOND);
    assert_figure(store, "q", "cpu", USED, "0");

    put(store, KIND_NODE, "n1", "status: {" READY "}");
    assert_figure(store, "q", "cpu", USED, "3");
    cluster_free(store);
}

TEST(a_tenant_cannot_bill_another)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "own", "spec: {" QUOTA("cpu", "4") "}");
    put(store, KIND_NAMESPACE, "ns", IN_COHORT("own"));
    put(store, KIND_CLUSTER_QUEUE, "q",
        "spec: {namespaceSelector: {matchLabels: {team: other}}, " QUOTA("cpu", "4") "}");
    put(store, KIND_LOCAL_QUEUE, "ns/q", "spec: {clusterQueue: q}");
    run(store, "ns/p", "q", "3");
    put(store, KIND_POD, "elsewhere/p",
        IN_COHORT("own") "spec: {nodeName: n1, " ASKS("cpu: 1") "}");
    assert_figure(store, "q", "cpu", USED, "0");
    assert_figure(store, "own", "cpu", USED, "3");

    put(store, KIND_NAMESPACE, "ns", "labels: {team: other} |");
    assert_figure(store, "q", "cpu", USED, "3");
    assert_figure(store, "own", "cpu", USED, "0");
    cluster_free(store);
}

TEST(a_pod_follows_its_node_between_flavors)
{
    struct store *store = cluster_create();

    put(store, KIND_RESOURCE_FLAVOR, "f", "spec: {nodeLabels: {pool: f}}");
    put(store, KIND_RESOURCE_FLAVOR, "g", "spec: {nodeLabels: {pool: g}}");
    put_queue(store, "q", "cohortName: c, " QUOTA("cpu", "4"));
    put_queue(store, "sibling",
              "cohortName: c, resourceGroups: [{coveredResources: [cpu], flavors: [{name: g, "
              "resources: [{name: cpu, nominalQuota: 8}]}]}]");
    run(store, "ns/p", "q", "3");
    assert_int_equal(member_named(store, "c")->tallies[TALLY_PODS_UNMATCHED], 1);

    put(store, KIND_NODE, "n1", "labels: {pool: g} |");
    assert_int_equal((int64_t)cell_borrowed(cell_named(store, "q", "g", "cpu")), 3000);
    put(store, KIND_NODE, "n1", "labels: {pool: f} |");
    assert_figure(store, "q", "cpu", USED, "3");
    assert_int_equal(member_named(store, "q")->cells.count, 1);
    assert_int_equal(member_named(store, "c")->tallies[TALLY_PODS_UNMATCHED], 0);
    cluster_free(store);
}

TEST(a_watch_does_not_undo_our_own_write)
{
    struct store *store = cluster_create();
    char *written = object_json("c", "resourceVersion: '10' | spec: {" QUOTA("cpu", "10") "}");

    put(store, KIND_COHORT, "c", "resourceVersion: '8' | spec: {" QUOTA("cpu", "8") "}");
    store_put_written(store, KIND_COHORT, span_of(written));
    put(store, KIND_COHORT, "c", "resourceVersion: '9' | spec: {" QUOTA("cpu", "9") "}");
    assert_figure(store, "c", "cpu", NOMINAL, "10");

    /* A later list is believed, as after a restore from backup. */
    store_begin_list(store, KIND_COHORT);
    put(store, KIND_COHORT, "c", "resourceVersion: '2' | spec: {" QUOTA("cpu", "2") "}");
    assert_figure(store, "c", "cpu", NOMINAL, "2");

    drop(store, KIND_COHORT, "c");
    store_put_written(store, KIND_COHORT, span_of(written));
    assert_null(store_object(store, KIND_COHORT, cluster_key(atom_find("c"))));
    free(written);
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_stops_only_its_tree_and_mends),
        cmocka_unit_test(a_deleted_child_takes_its_quota_from_every_ancestor),
        cmocka_unit_test(a_failed_gpu_leaves_the_quota_unbacked),
        cmocka_unit_test(a_lone_queue_over_its_quota_borrows_nothing),
        cmocka_unit_test(usage_within_kept_quota_stays_out_of_the_parent),
        cmocka_unit_test(an_unset_limit_is_not_zero),
        cmocka_unit_test(breaches_come_in_order_and_reach_the_children_of_an_implicit_root),
        cmocka_unit_test(lending_goes_by_largest_remainder_then_name),
        cmocka_unit_test(sums_saturate),
        cmocka_unit_test(an_invalid_member_gives_no_quota_and_keeps_its_charges),
        cmocka_unit_test(finished_pods_count_nowhere_and_nodes_count_in_millicores),
        cmocka_unit_test(a_pod_stuck_on_a_dead_node_stops_counting_after_a_minute),
        cmocka_unit_test(a_tenant_cannot_bill_another),
        cmocka_unit_test(a_pod_follows_its_node_between_flavors),
        cmocka_unit_test(a_watch_does_not_undo_our_own_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
