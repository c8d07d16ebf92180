#include "../support/cluster.h"

static struct object *decode(enum kind_id kind, const char *body)
{
    char *json = object_json("x", body);
    struct object *object = object_decode(kind_of(kind), span_of(json));

    free(json);
    return object;
}

TEST(invalid_specs_name_their_field)
{
    static const struct {
        enum kind_id kind;
        const char *body, *error;
    } cases[] = {
        {KIND_COHORT, "spec: {" QUOTA("cpu", "1K") "}",
         "spec.resourceGroups[0].flavors[0].resources[0].nominalQuota: \"1K\" is not a quantity"},
        {KIND_COHORT, "spec: {" QUOTA("cpu", "-1") "}", "nominalQuota: -1 is negative"},
        {KIND_COHORT, "spec: {parent: a, parentName: b}",
         "spec.parentName: is \"b\", but the field's other spelling is \"a\""},
        {KIND_COHORT, "spec: {parentName: x}", "its own parent"},
        {KIND_COHORT, "spec: {resourceGroups: 3}", "spec.resourceGroups: must be a list"},
        {KIND_COHORT, "spec: {" QUOTA("cpu", "1, borrowingLimit: 0") "}", "no parent"},
        {KIND_COHORT,
         "spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: "
         "memory}]}]}]}",
         "memory is not in coveredResources"},
        {KIND_COHORT, "spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f}]}]}",
         "has 0 resources, but coveredResources has 1"},
        {KIND_COHORT,
         "spec: {resourceGroups: [{coveredResources: [cpu]}, {coveredResources: [cpu]}]}",
         "resource cpu is listed more than once"},
        {KIND_COHORT, "spec: {resourceGroups: [{flavors: [{name: f}]}, {flavors: [{name: f}]}]}",
         "flavor f is listed more than once"},
        {KIND_CLUSTER_QUEUE, "spec: {cohort: a, " QUOTA("cpu", "1, lendingLimit: 1001m") "}",
         "above its nominalQuota"},
        {KIND_CLUSTER_QUEUE, "spec: {stopPolicy: Pause}", "is not one of None, Hold, HoldAndDrain"},
        {KIND_CLUSTER_QUEUE,
         "spec: {admissionChecks: [a], admissionChecksStrategy: {admissionChecks: [{name: b}]}}",
         "disagree"},
        {KIND_RESOURCE_FLAVOR, "spec: {nodeLabels: {gpu: NVIDIA A100}}",
         "spec.nodeLabels: \"NVIDIA A100\" is not a label value"},
        {KIND_RESOURCE_FLAVOR, "spec: {nodeTaints: [{key: '@k', effect: NoSchedule}]}",
         "spec.nodeTaints[0]: \"@k\" is not a label key"},
        {KIND_RESOURCE_FLAVOR,
         "spec: {nodeTaints: [{key: k, effect: NoSchedule}, {key: k, effect: NoSchedule}]}",
         "spec.nodeTaints[1]: no two taints"},
        {KIND_RESOURCE_FLAVOR, "spec: {tolerations: [{key: k}, {key: k, value: a b}]}",
         "spec.tolerations[1]: \"a b\" is not a label value"},
        {KIND_RESOURCE_FLAVOR, "spec: {tolerations: [{key: ''}]}", "needs operator Exists"},
        {KIND_MULTIKUEUE_CLUSTER, "spec: {}", "location is required"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct object *object = decode(cases[i].kind, cases[i].body);

        assert_contains(object->error, cases[i].error);
        assert_string_equal(object->key.name, "x");
        object_free(kind_of(cases[i].kind), object);
    }
    assert_int_equal(atom_count(), 0);
}

TEST(old_spellings_mean_the_same)
{
    struct api_cluster_queue *queue = (void *)decode(
        KIND_CLUSTER_QUEUE,
        "spec: {cohort: a, admissionChecks: [c], flavorFungibility: {whenCanPreempt: Preempt}}");

    assert_null(queue->member.object.error);
    assert_string_equal(queue->member.parent, "a");
    assert_string_equal(queue->checks.items[0].name, "c");
    assert_int_equal(queue->policy.when_can_preempt, SEARCH_MAY_STOP);
    object_free(kind_of(KIND_CLUSTER_QUEUE), &queue->member.object);
}

TEST(what_cjson_would_lose_is_kept)
{
    const char *json =
        "{\"metadata\":{\"name\":\"n\",\"labels\":{\"a\":\"x\\u0000y\",\"b\":\"\\\\u0000\"}},"
        "\"status\":{\"allocatable\":{\"memory\":9007199254740993}}}";
    struct api_node *node = (void *)object_decode(kind_of(KIND_NODE), span_of(json));

    assert_int_equal((int64_t)node->allocatable.items[0].value, 9007199254740993);
    assert_string_equal(labels_get(&node->object.labels, "a"), "x\xef\xbf\xbdy");
    assert_string_equal(labels_get(&node->object.labels, "b"), "\\u0000");
    object_free(kind_of(KIND_NODE), &node->object);
}

static void assert_requests(const char *body, const char *expected)
{
    struct api_pod *pod = (void *)decode(KIND_POD, body);
    resource_vec requests = pod_effective_requests(&pod->resources);
    struct buf text = {0};

    assert_null(pod->object.error);
    VEC_FOR_EACH (request, &requests)
        buf_printf(&text, "%s%s=%s", text.size ? " " : "", request->name,
                   amount_format(request->name, request->value).text);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
    resources_free(&requests);
    object_free(kind_of(KIND_POD), &pod->object);
}

#define CPU(amount) "resources: {requests: {cpu: " amount "}}"

TEST(a_pod_asks_for_what_the_scheduler_counts)
{
    assert_requests("spec: {initContainers: [{restartPolicy: Always, " CPU("100m") "}, {" CPU(
                        "200m") "}], containers: [{" CPU("100m") "}]}",
                    "cpu=300m");
    assert_requests("spec: {initContainers: [{" CPU("250m") "}, {restartPolicy: Always, " CPU(
                        "100m") "}], containers: [{" CPU("100m") "}]}",
                    "cpu=250m");
    assert_requests(
        "spec: {overhead: {cpu: 250m}, " CPU("4") ", " ASKS("cpu: 1, nvidia.com/gpu: 1") "}",
        "cpu=4250m nvidia.com/gpu=1");
    assert_requests("spec: {" CPU("0") ", " ASKS("cpu: 8") "}", "cpu=8");
    assert_requests("spec: {containers: [{resources: {requests: {memory: 0.1Ki}}}, {resources: "
                    "{requests: {memory: 0.1Ki}}}]}",
                    "memory=205");
}

TEST(a_resize_counts_at_its_larger_size)
{
    assert_requests(
        "spec: {" ASKS("cpu: 8") "}, status: {containerStatuses: [{name: c, " CPU("1") "}]}",
        "cpu=8");
    assert_requests("spec: {" ASKS("cpu: 1") "}, status: {containerStatuses: [{name: c, "
                                             "allocatedResources: {cpu: 3}, " CPU("2") "}]}",
                    "cpu=3");
    assert_requests(
        "spec: {" ASKS("cpu: 99") "}, status: {conditions: [{type: PodResizePending, reason: "
                                  "Infeasible}], containerStatuses: [{name: c, " CPU("2") "}]}",
        "cpu=2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invalid_specs_name_their_field),
        cmocka_unit_test(old_spellings_mean_the_same),
        cmocka_unit_test(what_cjson_would_lose_is_kept),
        cmocka_unit_test(a_pod_asks_for_what_the_scheduler_counts),
        cmocka_unit_test(a_resize_counts_at_its_larger_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
