/* What the webhook refuses, and what it adds. */
#include <stdio.h>

#include "../support/jobs.h"

#define QUEUED "labels: {" K "queue-name: q}"
#define TEMPLATE "template: {spec: {" ASKS("cpu: '1'") "}}"
#define PARTIAL(more) QUEUED ", annotations: {" K "job-min-parallelism: '1', " more "}"
#define FOLLOWS K "job-completions-equal-parallelism: 'true'"
#define OF_SET CONTROLLER("apps/v1", "StatefulSet", "db")
#define OF_JOB CONTROLLER("batch/v1", "Job", "j")
#define SET_MARK "annotations: {" K "pod-suspending-parent: statefulset}"
#define GATE K "admission"

static cJSON *parse(const char *body)
{
    char *text = body ? object_json("ns/db", body) : NULL;
    cJSON *object = text ? json_parse(span_of(text)) : NULL;

    free(text);
    return object;
}

/* The refusal, or else the patch. It lasts until the next call. */
static const char *review(const struct store *store, enum kind_id kind, const char *old_body,
                          const char *body)
{
    static char text[4096];
    cJSON *old = parse(old_body), *object = parse(body);
    struct review request = {kind, object, old, cJSON_CreateArray()};
    char *refusal = job_review(store, &request), *patch = json_finish(request.patch);

    snprintf(text, sizeof text, "%s%s", refusal ? "refused: " : "", refusal ? refusal : patch);
    free(refusal);
    free(patch);
    cJSON_Delete(old);
    cJSON_Delete(object);
    return text;
}

TEST(completions_follow_parallelism_only_where_no_index_is_lost)
{
    static const char *const specs[][2] = {
        {"completionMode: Indexed, parallelism: 4, completions: 4", "/spec/suspend"},
        {"completionMode: Indexed, parallelism: 4, completions: 100", "refused: the annotation"},
        {"parallelism: 4, completions: 4", "needs completionMode: Indexed"},
    };
    struct store *store = job_cluster_create();

    for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
        char *job = xasprintf(PARTIAL(FOLLOWS) "| spec: {%s, " TEMPLATE "}", specs[i][0]);

        assert_contains(review(store, KIND_JOB, NULL, job), specs[i][1]);
        free(job);
    }
    cluster_free(store);
}

TEST(a_running_job_that_took_partial_admission_keeps_its_size)
{
    struct store *store = job_cluster_create();

    assert_contains(review(store, KIND_JOB, PARTIAL("") "| spec: {parallelism: 2, " TEMPLATE "}",
                           PARTIAL("") "| spec: {parallelism: 4, " TEMPLATE "}"),
                    "cannot change its parallelism");
    cluster_free(store);
}

static void put_admitted(struct store *store, const char *path, const char *metadata)
{
    put(store, KIND_WORKLOAD, path,
        "%s| spec: {queueName: q, podSets: [%s]}, status: {%s, conditions: [%s]}", metadata,
        POD_SET("main", 2, ASKS("cpu: '1'")), ADMISSION(ASSIGNED("main", 2)), ADMITTED);
}

TEST(a_pod_is_gated_unless_its_owner_is_held_back_as_a_whole)
{
    struct store *store = job_cluster_create();

    put(store, KIND_JOB, "ns/j", QUEUED "| spec: {" TEMPLATE "}");
    put_admitted(store, workload_of(KIND_JOB, "j"), OF_JOB);
    assert_string_equal(review(store, KIND_QUEUED_POD, NULL, OF_JOB QUEUED "| spec: {}"), "[]");

    /* Kueue's templates have no queue label, so it comes from the StatefulSet. */
    put(store, KIND_STATEFUL_SET, "ns/db", QUEUED "| spec: {replicas: 2, " TEMPLATE "}");
    put_admitted(store, workload_of(KIND_STATEFUL_SET, "db"),
                 OWNER("apps/v1", "StatefulSet", "db", ) "annotations: {" K
                                                         "is-group-workload: 'true'}");
    const char *patch = review(store, KIND_QUEUED_POD, NULL, OF_SET SET_MARK "| spec: {}");
    assert_contains(patch, GATE);
    assert_contains(patch, "queue-name\":\"q\"");
    assert_contains(patch, "pod-group-total-count\":\"2\"");
    assert_contains(patch, workload_of(KIND_STATEFUL_SET, "db") + strlen("ns/"));
    cluster_free(store);
}

TEST(a_pod_keeps_its_own_role)
{
    struct store *store = job_cluster_create();

    assert_contains(review(store, KIND_QUEUED_POD, NULL,
                           "labels: {" K "queue-name: q, " K "pod-group-name: g}, annotations: {" K
                           "pod-group-total-count: '1', " K "role-hash: leader}| spec: {}"),
                    "role-hash\":\"leader\"");
    cluster_free(store);
}

#define STATEFUL_SET(queue, marks)                                         \
    "labels: {" K "queue-name: " queue "}| spec: {updateStrategy: {type: " \
    "RollingUpdate}, template: {metadata: {" marks "}, spec: {" ASKS("cpu: '1'") "}}}"

TEST(a_stateful_set_is_marked_as_by_kueue_and_revised_for_a_new_queue)
{
    struct store *store = job_cluster_create();
    const char *typo = STATEFUL_SET("typo", SET_MARK);

    const char *patch = review(store, KIND_STATEFUL_SET, NULL, STATEFUL_SET("typo", ""));
    assert_contains(patch, "pod-suspending-parent\":\"statefulset\"");
    assert_null(strstr(patch, "pod-group"));
    assert_null(strstr(review(store, KIND_STATEFUL_SET, typo, typo), "revision"));

    patch = review(store, KIND_STATEFUL_SET, typo, STATEFUL_SET("q", SET_MARK));
    assert_contains(patch, "cohortd.io/pod-group-revision");
    assert_contains(patch, "{\"partition\":0}");
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(completions_follow_parallelism_only_where_no_index_is_lost),
        cmocka_unit_test(a_running_job_that_took_partial_admission_keeps_its_size),
        cmocka_unit_test(a_pod_is_gated_unless_its_owner_is_held_back_as_a_whole),
        cmocka_unit_test(a_pod_keeps_its_own_role),
        cmocka_unit_test(a_stateful_set_is_marked_as_by_kueue_and_revised_for_a_new_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
