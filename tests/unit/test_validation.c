/* What the schema refuses may still be stored, from before it did. The controller names it. */
#include "../support/scenario.h"

#define CHECKS(...) "admissionChecksStrategy: {admissionChecks: [" __VA_ARGS__ "]}"
#define TWO_FLAVORS                                                                             \
    "resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu}]}," \
    "{name: g, resources: [{name: cpu}]}]}]"

static void put_check(struct store *store, const char *name, const char *controller)
{
    put(store, KIND_ADMISSION_CHECK, name,
        "spec: {controllerName: %s}, status: {conditions: [{type: Active, status: 'True'}]}",
        controller);
}

TEST(labels_follow_the_rules_of_kubernetes)
{
    static const char *const keys[] = {"a", "A_b.c-9", "example.com/GPU", "a-b.c/d"};
    static const char *const not_keys[] = {"",   "@cpu",  "a b", "-a",   "a.",     "/a",
                                           "a/", "a/b/c", "A/b", "a./b", "a..b/c", "a_b/c"};
    char name[65] = {0};

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        assert_true(label_key_is_valid(keys[i]));
    for (size_t i = 0; i < ARRAY_SIZE(not_keys); i++)
        assert_false(label_key_is_valid(not_keys[i]));
    assert_true(label_value_is_valid(""));
    assert_false(label_value_is_valid("a/b"));
    memset(name, 'a', 63);
    assert_true(label_key_is_valid(name) && label_value_is_valid(name));
    name[63] = 'a';
    assert_false(label_key_is_valid(name) || label_value_is_valid(name));
}

TEST(a_mistake_stops_a_queue_and_evicts_nothing)
{
    static const char *const cases[][2] = {
        {CHECKS("{name: budget, onFlavors: [f, typo]}"), "onFlavors: flavor typo"},
        {"fairSharing: {weight: 1n}", "spec.fairSharing.weight"},
        {"namespaceSelector: {matchLabels: {a b: c}}", "spec.namespaceSelector: \"a b\""},
        {"namespaceSelector: {matchExpressions: [{key: a, operator: In}]}", "need values"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct store *store = cluster_create();

        put_queue(store, "q", "cohortName: c, " QUOTA("cpu", "4"));
        put_queue(store, "other",
                  "cohortName: c, preemption: {reclaimWithinCohort: Any}, " QUOTA("cpu", "4"));
        put_workload(store, "running", "q", 0, ASKS("cpu: 3"));
        decide(store);
        put(store, KIND_CLUSTER_QUEUE, "q", "spec: {cohortName: c, %s, " QUOTA("cpu", "4") "}",
            cases[i][0]);
        put_workload(store, "next", "q", 0, ASKS("cpu: 1"));
        put_workload(store, "neighbour", "other", 0, ASKS("cpu: 4"));
        decide(store);
        assert_condition(member_active(store, member_named(store, "q")), "InvalidSpec",
                         cases[i][1]);
        assert_int_equal(member_state(store, member_named(store, "q")), STATE_INVALID);
        assert_holders(store, "neighbour running");
        cluster_free(store);
    }
}

TEST(a_cohort_names_a_resource_that_nothing_can_request)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "c", "spec: {" QUOTA("'@cpu'", "1") "}");
    assert_condition(member_active(store, member_named(store, "c")), "InvalidSpec",
                     "spec.resourceGroups[0].coveredResources: \"@cpu\"");
    cluster_free(store);
}

TEST(an_invalid_flavor_stops_its_queues_until_it_is_mended)
{
    struct store *store = cluster_create();

    put(store, KIND_RESOURCE_FLAVOR, "f", "spec: {nodeLabels: {gpu: NVIDIA A100}}");
    put_queue(store, "q", QUOTA("cpu", "4"));
    put_workload(store, "w", "q", 0, ASKS("cpu: 1"));
    decide(store);
    assert_waits(store, "ns/w", "Suspended", "ResourceFlavor f is invalid: spec.nodeLabels");

    put(store, KIND_RESOURCE_FLAVOR, "f", "spec: {nodeLabels: {gpu: NVIDIA-A100}}");
    decide(store);
    assert_holders(store, "w");
    cluster_free(store);
}

TEST(checks_that_cannot_work_together_stop_a_queue)
{
    static const char *const cases[][2] = {
        {CHECKS("{name: east}, {name: west}"), "MultipleMultiKueueAdmissionChecks"},
        {CHECKS("{name: east, onFlavors: [g]}"), "MultiKueueAdmissionCheckAppliedPerFlavor"},
        {CHECKS("{name: nodes}, {name: east}"), "MultiKueueWithProvisioningRequest"},
        {CHECKS("{name: east, onFlavors: [f, g]}"), "Ready"},
        {CHECKS("{name: nodes, onFlavors: [g]}"), "Ready"},
    };
    struct store *store = cluster_create();

    put(store, KIND_RESOURCE_FLAVOR, "f", "spec: {}");
    put(store, KIND_RESOURCE_FLAVOR, "g", "spec: {}");
    put_check(store, "east", "kueue.x-k8s.io/multikueue");
    put_check(store, "west", "kueue.x-k8s.io/multikueue");
    put_check(store, "nodes", "kueue.x-k8s.io/provisioning-request");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        put(store, KIND_CLUSTER_QUEUE, "q", "spec: {%s, " TWO_FLAVORS "}", cases[i][0]);
        assert_condition(member_active(store, member_named(store, "q")), cases[i][1], "");
    }
    cluster_free(store);
}

TEST(a_workload_that_no_pod_could_match_names_its_field)
{
    static const char *const cases[][2] = {
        {"{template: {spec: {" ASKS("pods: 1") "}}}", "containers[0].resources: pods cannot"},
        {"{template: {spec: {initContainers: [{}, {resources: {limits: {pods: 1}}}]}}}",
         "initContainers[1].resources: pods cannot"},
        {"{template: {spec: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}}}",
         "template.spec.resources: it requests more cpu than its limit"},
        {"{template: {spec: {" ASKS("example.com/gpu: -1") "}}}", "-1 is negative"},
        {"{name: a, minCount: 1}, {name: b, minCount: 1}", "at most one pod set"},
    };
    struct store *store = cluster_create();

    put_queue(store, "q", QUOTA("cpu", "4"));
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        put(store, KIND_WORKLOAD, "ns/w", "spec: {queueName: q, podSets: [%s]}", cases[i][0]);
        decide(store);
        assert_waits(store, "ns/w", "Misconfigured", cases[i][1]);
    }
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_follow_the_rules_of_kubernetes),
        cmocka_unit_test(a_mistake_stops_a_queue_and_evicts_nothing),
        cmocka_unit_test(a_cohort_names_a_resource_that_nothing_can_request),
        cmocka_unit_test(an_invalid_flavor_stops_its_queues_until_it_is_mended),
        cmocka_unit_test(checks_that_cannot_work_together_stop_a_queue),
        cmocka_unit_test(a_workload_that_no_pod_could_match_names_its_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
