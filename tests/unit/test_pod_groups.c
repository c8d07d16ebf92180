/* Which pod may start in which group, and what a group reports. */
#include "../support/jobs.h"

#define POD KIND_QUEUED_POD
#define GATE "schedulingGates: [{name: " K "admission}]"
#define IS_GROUP "annotations: {" K "is-group-workload: 'true'} |"
#define SIZE(count) K "pod-group-total-count: '" #count "', "
#define ROLE(name) K "role-hash: " name ", "
#define SERVING K "pod-group-serving: 'true', " K "pod-group-fast-admission: 'true', "
#define ONE_CPU ASKS("cpu: '1'")

/* `annotations` may name another group than "g". */
static void put_pod(struct store *store, const char *name, const char *annotations,
                    const char *spec, const char *status)
{
    put(store, POD, name,
        "labels: {" K "queue-name: q, " K
        "pod-group-name: g}, annotations: {%s} | spec: {%s}, status: {%s}",
        annotations, spec, status);
}

static void put_group(struct store *store, const char *pod_sets, const char *status)
{
    put(store, KIND_WORKLOAD, "ns/g", IS_GROUP "spec: {queueName: q, podSets: [%s]}, status: {%s}",
        pod_sets, status);
}

static struct job_report report_for_group(const struct store *store)
{
    return jobs_report(
        store_find(store, KIND_WORKLOAD, (struct key){atom_find("ns"), atom_find("g")}));
}

#define HOLDS(name, count) ADMISSION(ASSIGNED(name, count)) ", conditions: [" ADMITTED "]"

TEST(naming_the_workload_of_a_job_starts_nothing)
{
    struct store *store = job_cluster_create();

    put(store, KIND_WORKLOAD, "ns/g",
        CONTROLLER("batch/v1", "Job", "j") "| spec: {queueName: q, podSets: [" POD_SET(
            "main", 1, ONE_CPU) "]}, status: {" HOLDS("main", 1) "}");
    put_pod(store, "ns/a", SERVING SIZE(1), GATE ", " ASKS("cpu: '3'"), "");
    put_pod(store, "ns/b", SIZE(1) ROLE("main"), GATE ", " ONE_CPU, "");
    put_pod(store, "ns/c", SIZE(1), ONE_CPU, "phase: Succeeded");
    assert_contains(next_step(store, POD, "a"), "warn WorkloadNameConflict");
    assert_contains(next_step(store, POD, "b"), "warn WorkloadNameConflict");

    struct job_report report = report_for_group(store);
    assert_null(report.lead);
    assert_null(report.reclaimable);
    job_report_destroy(&report);
    cluster_free(store);
}

TEST(a_pod_starts_only_in_a_pod_set_that_covers_it)
{
    static const struct {
        const char *annotations, *spec, *step;
    } cases[] = {
        {ROLE("workers"), ONE_CPU, "podset\":\"workers\""},
        {ROLE("workers"), ASKS("cpu: 500m"), "patch Started"},
        {ROLE("workers"), ASKS("cpu: '3'"), "warn ExcessPod"},
        {ROLE("other"), ONE_CPU, "role-hash\":\"workers\""},
        {"", ONE_CPU, "patch Started"},
        {"", ONE_CPU ", nodeSelector: {zone: east}", "warn ExcessPod"},
        {SERVING, ONE_CPU ", nodeSelector: {zone: east}", "patch Started"},
        {SERVING, ASKS("cpu: '3'"), "warn ExcessPod"},
        {ROLE("workers"), ONE_CPU ", nodeSelector: {pool: b}", "warn FailedToStart"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct store *store = job_cluster_create();
        char *spec = xasprintf(GATE ", %s", cases[i].spec);

        put_group(store, POD_SET("workers", 2, ONE_CPU), HOLDS("workers", 2));
        put_pod(store, "ns/a", SERVING, ONE_CPU, "phase: Running");
        put_pod(store, "ns/b", cases[i].annotations, spec, "");
        assert_contains(next_step(store, POD, "b"), cases[i].step);
        free(spec);
        cluster_free(store);
    }
}

TEST(a_pod_loses_both_of_kueues_gates_and_no_other)
{
    struct store *store = job_cluster_create();

    put_group(store, POD_SET("main", 1, ONE_CPU), HOLDS("main", 1));
    put_pod(store, "ns/a", SIZE(1),
            "schedulingGates: [{name: " K "admission}, {name: mine}, {name: " K
            "topology}], " ONE_CPU,
            "");
    assert_contains(next_step(store, POD, "a"), "\"schedulingGates\":[{\"name\":\"mine\"}]");
    put_pod(store, "ns/a", SIZE(1), "schedulingGates: [{name: " K "topology}], " ONE_CPU, "");
    assert_contains(next_step(store, POD, "a"), "\"schedulingGates\":null");
    put_pod(store, "ns/b", SIZE(1), GATE ", " ONE_CPU, "");
    assert_contains(next_step(store, POD, "b"), "has all its pods");
    cluster_free(store);
}

TEST(a_role_is_reserved_for_its_largest_pod)
{
    struct store *store = job_cluster_create();

    put_pod(store, "ns/a", SIZE(2) ROLE("mine"), GATE ", " ONE_CPU, "");
    struct job_report report = report_for_group(store);
    assert_contains(report.incomplete, "all 2 pods");
    job_report_destroy(&report);

    put_pod(store, "ns/b", SIZE(2) ROLE("mine"), GATE ", " ASKS("cpu: '3'"), "");
    report = report_for_group(store);
    assert_true(pod_sets_equivalent(
        report.pod_sets,
        "[{\"name\":\"mine\",\"count\":2,\"template\":{\"spec\":{\"containers\":"
        "[{\"resources\":{\"requests\":{\"cpu\":3}}}]}}}]",
        MATCH_ALL));
    job_report_destroy(&report);

    put_pod(store, "ns/b", SIZE(2) ROLE("mine"), GATE ", " ASKS("memory: 1Gi"), "");
    report = report_for_group(store);
    assert_contains(report.problem, "role-hash");
    job_report_destroy(&report);
    cluster_free(store);
}

static bool lacks_pods(const struct store *store)
{
    struct job_report report = report_for_group(store);
    bool result = report.lacks_pods;

    job_report_destroy(&report);
    return result;
}

#define REQUEUED(reason)                                                                          \
    "conditions: [" CONDITION("Evicted", "Preempted") ", " CONDITION("WaitingForReplacementPods", \
                                                                     reason) "]"

TEST(an_evicted_group_waits_for_all_its_replacements)
{
    struct store *store = job_cluster_create();

    put_group(store, POD_SET("main", 2, ONE_CPU),
              ADMISSION(ASSIGNED("main", 2)) ", conditions: [" EVICTED "]");
    put_pod(store, "ns/a", SIZE(2), ONE_CPU, "phase: Running");
    assert_contains(next_step(store, POD, "a"), "WorkloadEvictedDueToPreempted");
    drop(store, POD, "ns/a");
    assert_true(lacks_pods(store));

    put_group(store, POD_SET("main", 2, ONE_CPU), REQUEUED("Preempted"));
    assert_true(lacks_pods(store));
    put_pod(store, "ns/b", SIZE(2), GATE ", " ONE_CPU, "");
    assert_true(lacks_pods(store));
    put_pod(store, "ns/c", SIZE(2), GATE ", " ONE_CPU, "");
    assert_false(lacks_pods(store));

    /* Once its user has deleted the replacements, nothing waits. */
    put_group(store, POD_SET("main", 2, ONE_CPU), REQUEUED("PodsFailed"));
    drop(store, POD, "ns/b");
    drop(store, POD, "ns/c");
    assert_false(lacks_pods(store));
    cluster_free(store);
}

TEST(a_pod_that_succeeded_and_was_deleted_is_not_waited_for)
{
    struct store *store = job_cluster_create();

    put_group(store, POD_SET("main", 3, ONE_CPU),
              REQUEUED("Preempted") ", reclaimablePods: [{name: main, count: 1}]");
    put_pod(store, "ns/a", SIZE(3), GATE ", " ONE_CPU, "");
    put_pod(store, "ns/b", SIZE(3), GATE ", " ONE_CPU, "");
    assert_false(lacks_pods(store));

    put_pod(store, "ns/c", SIZE(3), GATE ", " ONE_CPU, "");
    struct job_report report = report_for_group(store);
    assert_null(report.reclaimable);
    job_report_destroy(&report);
    cluster_free(store);
}

#define FROM_KUEUE K "pod-suspending-parent: statefulset, "

static void put_stateful_set(struct store *store, const char *annotations, const char *strategy)
{
    put(store, KIND_STATEFUL_SET, "ns/web",
        "labels: {" K "queue-name: q, " K "priority-class: high} | spec: {replicas: 2, "
        "updateStrategy: {%s}, template: {metadata: {annotations: {" FROM_KUEUE "%s}}}}",
        strategy, annotations);
}

static void put_replica(struct store *store, const char *name, const char *uid)
{
    char *group = stateful_set_group("web", uid, NULL);

    put(store, POD, name,
        CONTROLLER("apps/v1", "StatefulSet",
                   "web") "labels: {" K "queue-name: q}, annotations: {" FROM_KUEUE SERVING K
                          "pod-group-name: %s, " K "prebuilt-workload-name: %s} | spec: {" GATE
                          ", " ONE_CPU "}",
        group, group);
    free(group);
}

TEST(a_stateful_set_gives_its_group_a_size_and_a_priority)
{
    static const char *const uids[] = {"ns/web", NULL}; /* Older versions of Kueue used none. */

    for (size_t i = 0; i < ARRAY_SIZE(uids); i++) {
        struct store *store = job_cluster_create();

        put_replica(store, "ns/web-0", uids[i]);
        put_stateful_set(store, "", "");

        struct job_report report = report_for(store, POD, "web-0");
        assert_int_equal(json_get_int(json_find_named(report.pod_sets, "main"), "count", 0), 2);
        assert_string_equal(report.priority_class, "high");
        job_report_destroy(&report);
        cluster_free(store);
    }
}

TEST(an_outdated_pod_is_replaced_or_queued_alone)
{
    struct store *store = job_cluster_create();

    put_stateful_set(store, "cohortd.io/pod-group-revision: new", "rollingUpdate: {partition: 1}");
    put_replica(store, "ns/web-0", "ns/web");
    put_replica(store, "ns/web-1", "ns/web");
    assert_contains(next_step(store, POD, "web-0"), "patch QueuedAlone");
    assert_contains(next_step(store, POD, "web-1"), "delete Superseded");
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(naming_the_workload_of_a_job_starts_nothing),
        cmocka_unit_test(a_pod_starts_only_in_a_pod_set_that_covers_it),
        cmocka_unit_test(a_pod_loses_both_of_kueues_gates_and_no_other),
        cmocka_unit_test(a_role_is_reserved_for_its_largest_pod),
        cmocka_unit_test(an_evicted_group_waits_for_all_its_replacements),
        cmocka_unit_test(a_pod_that_succeeded_and_was_deleted_is_not_waited_for),
        cmocka_unit_test(a_stateful_set_gives_its_group_a_size_and_a_priority),
        cmocka_unit_test(an_outdated_pod_is_replaced_or_queued_alone),
    };

    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
