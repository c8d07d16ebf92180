/* The Workloads of an elastic job: which holds what, and which has the pods. */
#include "../support/cluster.h"
#include "../support/scenario.h"

#define ELASTIC "kueue.x-k8s.io/elastic-job: 'true'"
#define REPLACING(name)                                     \
    ELASTIC ", kueue.x-k8s.io/workload-slice-name: first, " \
            "kueue.x-k8s.io/workload-slice-replacement-for: ns/" name
#define HOLDS(type) "{type: " type ", status: 'True'}, "
#define FLAVOR(name, cpu) "{name: " name ", resources: [{name: cpu, nominalQuota: " #cpu "}]}"

/* With `conditions` it holds quota in flavor "f". */
static void put_slice(struct store *store, const char *name, const char *annotations, int pods,
                      const char *conditions)
{
    char *status = conditions ? xasprintf("conditions: [%s], admission: {clusterQueue: q, "
                                          "podSetAssignments: [{name: main, count: %d, flavors: "
                                          "{cpu: f}, resourceUsage: {cpu: %d}}]}",
                                          conditions, pods, pods)
                              : NULL;

    put(store, KIND_WORKLOAD, name,
        "annotations: {%s} | spec: {queueName: q, priority: %d, podSets: [{name: main, count: %d, "
        "template: {spec: {" ASKS("cpu: 1") "}}}]}, status: {%s}",
        annotations, pods, pods, or_empty(status));
    free(status);
}

/* The job runs 2 pods in flavor "f", which has 6 CPUs. Flavor "g" comes first, and has plenty. */
static struct store *scene(void)
{
    struct store *store = cluster_create();

    put(store, KIND_RESOURCE_FLAVOR, "g", "spec: {}");
    put_queue(store, "q",
              "preemption: {withinClusterQueue: LowerPriority}, resourceGroups: "
              "[{coveredResources: [cpu], flavors: [" FLAVOR("g", 99) ", " FLAVOR("f", 6) "]}]");
    put_slice(store, "ns/first", ELASTIC, 2, HOLDS("Admitted"));
    return store;
}

static void the_next_slice_needs_only_the_difference_in_the_same_flavor(void **state UNUSED)
{
    struct store *store = scene();

    put_slice(store, "ns/second", REPLACING("first"), 6, NULL);
    decide(store);
    assert_holders(store, "first second");
    assert_figure(store, "q", "cpu", USED, "6");

    char *admission = json_finish(admission_to_json(workload_named(store, "ns/second")->admission));
    assert_contains(admission,
                    "\"count\":6,\"flavors\":{\"cpu\":\"f\"},\"resourceUsage\":{\"cpu\":\"6\"}");
    free(admission);
    cluster_free(store);
}

static void the_next_slice_does_not_preempt_the_one_that_it_builds_on(void **state UNUSED)
{
    struct store *store = scene();

    put_slice(store, "ns/second", REPLACING("first"), 7, NULL);
    decide(store);
    assert_holders(store, "first");
    assert_waits(store, "ns/second", "WaitingForQuota", "only in the flavors that it runs in");
    cluster_free(store);
}

static void
the_pods_go_to_the_slice_that_is_admitted_unless_an_eviction_crossed_it(void **state UNUSED)
{
    struct store *store = scene();

    put(store, KIND_POD, "ns/pod",
        "annotations: {kueue.x-k8s.io/workload: first, kueue.x-k8s.io/workload-slice-name: first} "
        "| spec: {nodeName: m, " ASKS("cpu: 1") "}");
    put_slice(store, "ns/second", REPLACING("first"), 5, HOLDS("QuotaReserved"));
    assert_holders(store, "first second");
    assert_figure(store, "q", "cpu", USED, "5");
    assert_int_equal(workload_live_pods(workload_named(store, "ns/first"), NULL), 1);

    put_slice(store, "ns/second", REPLACING("first"), 5, HOLDS("Admitted"));
    assert_holders(store, "second");
    assert_figure(store, "q", "cpu", USED, "5");
    assert_int_equal(workload_live_pods(workload_named(store, "ns/second"), NULL), 1);

    put_slice(store, "ns/first", ELASTIC, 2, HOLDS("Admitted") HOLDS("Evicted"));
    assert_holders(store, "first! second");
    assert_figure(store, "q", "cpu", USED, "5");
    assert_int_equal(workload_live_pods(workload_named(store, "ns/first"), NULL), 1);

    drop(store, KIND_WORKLOAD, "ns/first");
    assert_figure(store, "q", "cpu", USED, "5");
    assert_int_equal(workload_live_pods(workload_named(store, "ns/second"), NULL), 1);
    cluster_free(store);
}

static void slices_that_name_each_other_still_have_one_that_is_current(void **state UNUSED)
{
    struct store *store = scene();

    put_slice(store, "ns/first", REPLACING("second"), 2, NULL);
    put_slice(store, "ns/second", REPLACING("first"), 3, NULL);
    put_slice(store, "ns/third", REPLACING("third"), 1, NULL);
    decide(store);
    assert_holders(store, "third");
    drop(store, KIND_WORKLOAD, "ns/third");
    decide(store);
    assert_holders(store, "second");
    assert_waits(store, "ns/first", "PendingEvaluation", "is not running");
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_next_slice_needs_only_the_difference_in_the_same_flavor),
        cmocka_unit_test(the_next_slice_does_not_preempt_the_one_that_it_builds_on),
        cmocka_unit_test(the_pods_go_to_the_slice_that_is_admitted_unless_an_eviction_crossed_it),
        cmocka_unit_test(slices_that_name_each_other_still_have_one_that_is_current),
    };

    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
