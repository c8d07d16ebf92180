/* Queueing and preemption, where more than one Workload waits or more than quota is involved. */
#include "../support/scenario.h"
#include "cohortd/clock.h"

#define CPU(amount) ASKS("cpu: " amount)
#define BOTH(cpu, memory)                                                                        \
    "resourceGroups: [{coveredResources: [cpu, memory], flavors: [{name: f, resources: [{name: " \
    "cpu, nominalQuota: " cpu "}, {name: memory, nominalQuota: " memory "}]}]}]"
#define PREEMPTS "preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}, "
#define HOLDS_CPU(queue, amount)       \
    "admission: {clusterQueue: " queue \
    ", podSetAssignments: [{name: main, flavors: {cpu: f}, resourceUsage: {cpu: " amount "}}]}"

static void finish(struct store *store, const char *name)
{
    drop(store, KIND_WORKLOAD, name);
    decide(store);
}

TEST(priority_goes_first_then_age_and_small_work_fills_gaps)
{
    struct store *store = cluster_create();

    put_queue(store, "q", QUOTA("cpu", "5"));
    put_workload(store, "old", "q", 0, CPU("2"));
    put_workload(store, "new", "q", 0, CPU("2"));
    put_workload(store, "urgent", "q", 9, CPU("2"));
    put_workload(store, "tiny", "q", -5, CPU("1"));
    decide(store);
    assert_holders(store, "old tiny urgent");
    assert_waits(store, "ns/new", "WaitingForQuota",
                 "Pod set main: cpu in flavor f is short by 2, because of the nominalQuota of "
                 "ClusterQueue q");
    cluster_free(store);
}

TEST(strict_fifo_lets_nothing_past_its_head)
{
    struct store *store = cluster_create();

    put_queue(store, "q", "queueingStrategy: StrictFIFO, " QUOTA("cpu", "5"));
    put_workload(store, "a", "q", 0, CPU("3"));
    put_workload(store, "b", "q", 0, CPU("3"));
    put_workload(store, "c", "q", 0, CPU("1"));
    decide(store);
    assert_holders(store, "a");
    assert_waits(store, "ns/b", "WaitingForQuota", "short by 1");
    assert_waits(store, "ns/c", "PendingEvaluation", "StrictFIFO");
    finish(store, "ns/b");
    assert_holders(store, "a c");
    cluster_free(store);
}

TEST(a_strict_head_keeps_borrowers_out_of_its_quota)
{
    struct store *store = cluster_create();

    put_queue(store, "owner", "cohortName: c, queueingStrategy: StrictFIFO, " QUOTA("cpu", "4"));
    put_queue(store, "guest", "cohortName: c, " QUOTA("cpu", "0"));
    put_workload(store, "g1", "guest", 0, CPU("2"));
    decide(store);
    put_workload(store, "big", "owner", 0, CPU("4"));
    put_workload(store, "g2", "guest", 9, CPU("2"));
    decide(store);
    assert_holders(store, "g1");
    finish(store, "ns/g1");
    assert_holders(store, "big");
    cluster_free(store);
}

TEST(own_quota_goes_before_borrowing)
{
    struct store *store = cluster_create();

    put_queue(store, "owner", "cohortName: c, " QUOTA("cpu", "4"));
    put_queue(store, "guest", "cohortName: c, " QUOTA("cpu", "0"));
    put_workload(store, "borrower", "guest", 9, CPU("2"));
    put_workload(store, "o1", "owner", 0, CPU("2"));
    put_workload(store, "o2", "owner", 0, CPU("2"));
    decide(store);
    assert_holders(store, "o1 o2");
    cluster_free(store);
}

TEST(a_message_names_the_limit_and_its_owner)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "team",
        "spec: {parentName: org, " QUOTA("cpu", "0, borrowingLimit: 1") "}");
    put_queue(store, "inner", "cohortName: team, " QUOTA("cpu", "1"));
    put_queue(store, "miser", "cohortName: org, " QUOTA("cpu", "10, lendingLimit: 3"));
    put_queue(store, "outer", "cohortName: org, " QUOTA("cpu", "1"));
    put_workload(store, "a", "inner", 0, CPU("3"));
    put_workload(store, "b", "outer", 0, CPU("7"));
    put_workload(store, "c", "outer", 0, CPU("13"));
    put_workload(store, "d", "outer", 0, ASKS("example.com/tpu: 1"));
    put_workload(store, "e", "nowhere", 0, CPU("1"));
    decide(store);
    assert_waits(
        store, "ns/a", "ExceedsMaxQuota",
        "short by 1 even with nothing else running, because of the borrowingLimit of Cohort team");
    assert_waits(store, "ns/b", "ExceedsMaxQuota",
                 "short by 2 even with nothing else running, because of the lendingLimit of "
                 "ClusterQueue miser");
    assert_waits(store, "ns/c", "ExceedsMaxQuota",
                 "because of the nominalQuota in all of Cohort org");
    assert_waits(store, "ns/d", "NoMatchingFlavor",
                 "ClusterQueue outer does not cover example.com/tpu");
    assert_waits(store, "ns/e", "Misconfigured", "LocalQueue nowhere does not exist");

    const struct wait *wait = scheduler_wait(&workload_named(store, "ns/c")->core);
    char *message = wait_message(wait),
         *amount = strstr(message, "short by ") + strlen("short by ");
    char *moved =
        xasprintf("%.*s1500m%s", (int)(amount - message), message, amount + strcspn(amount, " ,"));
    assert_true(wait_is_described_by(wait, moved, SIZE_MAX));
    moved[strlen(moved) - 1] = '?';
    assert_false(wait_is_described_by(wait, moved, SIZE_MAX));
    free(moved);
    free(message);
    cluster_free(store);
}

TEST(a_preemptor_keeps_its_room_and_evicts_once)
{
    struct store *store = cluster_create();

    put_queue(store, "q", PREEMPTS QUOTA("cpu", "10"));
    put_workload(store, "v1", "q", 0, CPU("3"));
    put_workload(store, "v2", "q", 1, CPU("3"));
    put_workload(store, "stays", "q", 2, CPU("2"));
    decide(store);
    put_workload(store, "boss", "q", 9, CPU("7"));
    decide(store);
    assert_holders(store, "stays v1! v2!");
    assert_waits(store, "ns/boss", "WaitingForPreemptedWorkloads", "short by 5");

    /* One victim comes back at once. It may have only the 1 that the preemptor leaves. */
    drop(store, KIND_WORKLOAD, "ns/v1");
    put_workload(store, "v1", "q", 0, CPU("3"));
    put_workload(store, "crumb", "q", 0, CPU("1"));
    decide(store);
    assert_holders(store, "crumb stays v2!");
    finish(store, "ns/v2");
    assert_holders(store, "boss crumb stays");
    cluster_free(store);
}

TEST(a_claim_yields_to_a_more_urgent_newcomer)
{
    struct store *store = cluster_create();

    put_queue(store, "q", PREEMPTS QUOTA("cpu", "4"));
    put_workload(store, "low", "q", 0, CPU("4"));
    decide(store);
    put_workload(store, "middle", "q", 5, CPU("4"));
    decide(store);
    put_workload(store, "high", "q", 9, CPU("4"));
    decide(store);
    finish(store, "ns/low");
    assert_holders(store, "high");
    cluster_free(store);
}

TEST(pods_that_bypass_the_queue_count_and_are_never_victims)
{
    struct store *store = cluster_create();

    put_queue(store, "q", PREEMPTS QUOTA("cpu", "4"));
    put_workload(store, "small", "q", 0, CPU("1"));
    decide(store);
    put(store, KIND_POD, "ns/p", IN_QUEUE("q") "spec: {nodeName: n1, " CPU("3") "}");
    put_workload(store, "boss", "q", 9, CPU("2"));
    decide(store);
    assert_holders(store, "small");

    put(store, KIND_POD, "ns/p",
        "deletionTimestamp: '2026-01-01T00:00:30Z', " IN_QUEUE("q") "spec: {nodeName: n1, " CPU(
            "3") "}");
    decide(store);
    assert_holders(store, "small");
    drop(store, KIND_POD, "ns/p");
    decide(store);
    assert_holders(store, "boss small");
    cluster_free(store);
}

TEST(a_workload_is_charged_its_reservation_or_its_pods_whichever_is_more)
{
    struct store *store = cluster_create();
    const char *pod = "annotations: {kueue.x-k8s.io/workload: w}, " IN_QUEUE(
        "other") "spec: {nodeName: n1, " CPU("2") "}";

    put_queue(store, "q", QUOTA("cpu", "9"));
    put_queue(store, "other", QUOTA("cpu", "9"));
    put(store, KIND_POD, "ns/p1", "%s", pod);
    put(store, KIND_POD, "elsewhere/p", "%s", pod);
    assert_figure(store, "other", "cpu", USED, "2");

    put(store, KIND_WORKLOAD, "ns/w",
        "spec: {queueName: q, podSets: [{}]}, status: {" HOLDS_CPU("q", "3") "}");
    assert_figure(store, "other", "cpu", USED, "0");
    assert_figure(store, "q", "cpu", USED, "3");
    assert_figure(store, "q", "cpu", ALLOCATED, "2");
    put(store, KIND_POD, "ns/p2", "%s", pod);
    assert_figure(store, "q", "cpu", USED, "4");

    drop(store, KIND_WORKLOAD, "ns/w");
    assert_figure(store, "q", "cpu", USED, "0");
    assert_figure(store, "other", "cpu", USED, "4");
    cluster_free(store);
}

TEST(reclaimable_pods_give_their_quota_back)
{
    struct store *store = cluster_create();

    put_queue(store, "q", QUOTA("cpu", "9"));
    put(store, KIND_WORKLOAD, "ns/w",
        "spec: {queueName: q, podSets: [{count: 4}]}, status: {reclaimablePods: [{name: main, "
        "count: 3}], " HOLDS_CPU("q", "8") "}");
    assert_figure(store, "q", "cpu", USED, "2");
    cluster_free(store);
}

TEST(a_resource_taken_out_of_a_spec_still_counts)
{
    struct store *store = cluster_create();

    put_queue(store, "q1", "cohortName: c, " BOTH("1", "1Gi"));
    put_queue(store, "q2", "cohortName: c, " BOTH("2", "1Gi"));
    put_workload(store, "running", "q1", 0, ASKS("cpu: 2, memory: 2Gi"));
    decide(store);
    put_workload(store, "waiting", "q2", 0, ASKS("cpu: 1, memory: 1Gi"));
    put_queue(store, "q1", "cohortName: c, " QUOTA("cpu", "1"));
    decide(store);
    assert_holders(store, "running");
    assert_figure(store, "c", "memory", USED, "2Gi");
    cluster_free(store);
}

TEST(a_request_that_overflows_never_fits)
{
    struct store *store = cluster_create();
    const char *pod = "containers: [{resources: {requests: {x/dev: '9223372036854775807'}}}, "
                      "{resources: {requests: {x/dev: '9223372036854775807'}}}]";

    put_queue(store, "q", QUOTA("x/dev", "4"));
    put_queue(store, "huge", QUOTA("x/dev", "100E"));
    put_workload(store, "a", "q", 0, pod);
    put_workload(store, "b", "huge", 0, pod);
    decide(store);
    assert_waits(store, "ns/a", "ExceedsMaxQuota", "overflows");
    assert_waits(store, "ns/b", "ExceedsMaxQuota", "overflows");
    assert_figure(store, "q", "x/dev", USED, "0");
    cluster_free(store);
}

static void assert_charged(struct store *store, const char *pod_spec, const char *cpu)
{
    put_workload(store, "w", "q", 0, pod_spec);
    decide(store);
    assert_figure(store, "q", "cpu", USED, cpu);
    drop(store, KIND_WORKLOAD, "ns/w");
}

TEST(a_workload_is_charged_what_its_pods_will_get)
{
    struct store *store = cluster_create();

    put_queue(store, "q", QUOTA("cpu", "100"));
    put(store, KIND_RUNTIME_CLASS, "vm", "overhead: {podFixed: {cpu: 250m}}");
    assert_charged(store, "runtimeClassName: vm, overhead: {cpu: 1m}, containers: [{}]", "250m");
    assert_charged(store, "resources: {requests: {cpu: 0}}, " CPU("8"), "8");
    assert_charged(store, "resources: {limits: {cpu: 5}}, containers: [{}]", "5");

    put(store, KIND_LIMIT_RANGE, "ns/r",
        "spec: {limits: [{type: Container, defaultRequest: {cpu: 1}, max: {cpu: 10}}]}");
    assert_charged(store, "containers: [{resources: {limits: {cpu: 3}}}]", "3");
    assert_charged(store, "containers: [{}, {}]", "2");

    put_workload(store, "big", "q", 0, CPU("11"));
    decide(store);
    assert_waits(store, "ns/big", "Misconfigured",
                 "cpu is above the maximum for a Container in LimitRange r");
    drop(store, KIND_LIMIT_RANGE, "ns/r");
    decide(store);
    assert_holders(store, "big");
    cluster_free(store);
}

TEST(finished_workloads_hold_nothing_and_do_not_queue)
{
    struct store *store = cluster_create();
    const char *body = "spec: {queueName: q, podSets: [{template: {spec: {" CPU(
        "1") "}}}]}, status: {%s conditions: [{type: Finished, status: 'True', reason: %s}]}";

    put_queue(store, "q", QUOTA("cpu", "9"));
    put(store, KIND_WORKLOAD, "ns/won", body, HOLDS_CPU("q", "1") ",", "Succeeded");
    put(store, KIND_WORKLOAD, "ns/lost", body, "", "Failed");
    decide(store);
    assert_holders(store, "");
    assert_figure(store, "q", "cpu", USED, "0");
    cluster_free(store);
}

TEST(priority_comes_from_either_kind_of_class)
{
    struct store *store = cluster_create();

    put_queue(store, "q", QUOTA("cpu", "2"));
    put_workload(store, "plain", "q", 5, CPU("1"));
    put(store, KIND_WORKLOAD, "ns/a",
        "spec: {queueName: q, priorityClassRef: {kind: WorkloadPriorityClass, name: high}, "
        "podSets: [{template: {spec: {" CPU("1") "}}}]}");
    put(store, KIND_WORKLOAD, "ns/b",
        "spec: {queueName: q, podSets: [{template: {spec: {priorityClassName: high, " CPU(
            "1") "}}}]}");
    assert_waits(store, "ns/a", "Misconfigured", "WorkloadPriorityClass high does not exist");
    put(store, KIND_WORKLOAD_PRIORITY_CLASS, "high", "value: 6");
    put(store, KIND_PRIORITY_CLASS, "high", "value: 7");
    decide(store);
    assert_holders(store, "a b");
    cluster_free(store);
}

/* Evicted Workloads come back at once, as a job's would. Returns how many were evicted. */
static int settle_with_returning_victims(struct store *store, const char *pod_spec)
{
    for (int evictions = 0; evictions < 100; evictions++) {
        const struct workload_record *victim = NULL;

        decide(store);
        TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
            victim = workload->eviction ? workload : victim;
        if (!victim)
            return evictions;

        char *name = xstrdup(victim->record.key.name),
             *queue = xstrdup(victim->core.queue->member->name);
        delete_workload(store, victim);
        put_workload(store, name, queue, 0, pod_spec);
        free(name);
        free(queue);
    }
    fail_msg("%s", "preemption does not settle");
    return -1;
}

TEST(fair_sharing_settles_at_small_amounts)
{
    struct store *store = store_create(&(struct store_options){"", .fair_sharing = true});

    put_queue(store, "a", "cohortName: c, " PREEMPTS QUOTA("cpu", "150m"));
    put_queue(store, "b", "cohortName: c, " PREEMPTS QUOTA("cpu", "150m"));
    put_queue(store, "z", "cohortName: c, " PREEMPTS QUOTA("cpu", "0"));
    put_workload(store, "a1", "a", 0, CPU("250m"));
    put_workload(store, "z1", "z", 0, CPU("50m"));
    decide(store);
    put_workload(store, "a2", "a", 0, CPU("50m"));
    assert_int_equal(settle_with_returning_victims(store, CPU("50m")), 0);
    assert_holders(store, "a1 z1");
    assert_int_equal(share_rounded(member_share(member_named(store, "a"), VIEW_NOW)), 334);
    cluster_free(store);
}

static void assert_shared_evenly(const char *spec)
{
    struct store *store = store_create(&(struct store_options){"", .fair_sharing = true});

    put(store, KIND_COHORT, "c", "spec: {" QUOTA("cpu", "8") "}");
    for (const char *queue = "ab"; *queue; queue++) {
        put_queue(store, (char[]){*queue, 0}, spec);
        for (int number = '1'; number <= '8'; number++)
            put_workload(store, (char[]){*queue, (char)number, 0}, (char[]){*queue, 0}, 0,
                         CPU("1"));
        decide(store);
    }
    assert_int_equal(settle_with_returning_victims(store, CPU("1")), 4);
    assert_figure(store, "a", "cpu", USED, "4");
    assert_figure(store, "b", "cpu", USED, "4");
    cluster_free(store);
}

TEST(fair_sharing_settles_at_extreme_weights)
{
    assert_shared_evenly("cohortName: c, fairSharing: {weight: 0}, " PREEMPTS QUOTA("cpu", "0"));
    assert_shared_evenly(
        "cohortName: c, fairSharing: {weight: 10000000}, " PREEMPTS QUOTA("cpu", "0"));
}

TEST(fair_sharing_hands_out_free_quota_by_weight)
{
    struct store *store = store_create(&(struct store_options){"", .fair_sharing = true});

    put(store, KIND_COHORT, "c", "spec: {" QUOTA("cpu", "8") "}");
    put_queue(store, "a", "cohortName: c, fairSharing: {weight: 3}, " QUOTA("cpu", "0"));
    put_queue(store, "b", "cohortName: c, " QUOTA("cpu", "0"));
    for (int number = '1'; number <= '8'; number++) {
        put_workload(store, (char[]){'b', (char)number, 0}, "b", 9, CPU("1"));
        put_workload(store, (char[]){'a', (char)number, 0}, "a", 0, CPU("1"));
    }
    decide(store);
    assert_holders(store, "a1 a2 a3 a4 a5 a6 b1 b2");
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(priority_goes_first_then_age_and_small_work_fills_gaps),
        cmocka_unit_test(strict_fifo_lets_nothing_past_its_head),
        cmocka_unit_test(a_strict_head_keeps_borrowers_out_of_its_quota),
        cmocka_unit_test(own_quota_goes_before_borrowing),
        cmocka_unit_test(a_message_names_the_limit_and_its_owner),
        cmocka_unit_test(a_preemptor_keeps_its_room_and_evicts_once),
        cmocka_unit_test(a_claim_yields_to_a_more_urgent_newcomer),
        cmocka_unit_test(pods_that_bypass_the_queue_count_and_are_never_victims),
        cmocka_unit_test(a_workload_is_charged_its_reservation_or_its_pods_whichever_is_more),
        cmocka_unit_test(reclaimable_pods_give_their_quota_back),
        cmocka_unit_test(a_resource_taken_out_of_a_spec_still_counts),
        cmocka_unit_test(a_request_that_overflows_never_fits),
        cmocka_unit_test(a_workload_is_charged_what_its_pods_will_get),
        cmocka_unit_test(finished_workloads_hold_nothing_and_do_not_queue),
        cmocka_unit_test(priority_comes_from_either_kind_of_class),
        cmocka_unit_test(fair_sharing_settles_at_small_amounts),
        cmocka_unit_test(fair_sharing_settles_at_extreme_weights),
        cmocka_unit_test(fair_sharing_hands_out_free_quota_by_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
