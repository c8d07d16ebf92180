/* Kinds that are suspended: what they report, and how they are started and stopped. */
#include "../support/jobs.h"

#define QUEUED "labels: {" K "queue-name: q}"
#define PREBUILT "labels: {" K "queue-name: q, " K "prebuilt-workload-name: pre}"
#define TEMPLATE(spec) "template: {spec: {" spec "}}"
#define ONE_CPU TEMPLATE(ASKS("cpu: '1'"))
#define OF_JOB(name) CONTROLLER("batch/v1", "Job", name)

/* The Workload of the Job "j", for so many pods of 1 CPU. */
static void put_workload(struct store *store, int count, int least, const char *status)
{
    put(store, KIND_WORKLOAD, workload_of(KIND_JOB, "j"),
        OF_JOB(
            "j") "| spec: {queueName: q, podSets: [{name: main, count: %d, minCount: %d, " ONE_CPU
                 "}]}, status: {%s}",
        count, least, status);
}

static int64_t spec_of(const cJSON *job, const char *field)
{
    return json_get_int(json_get(job, "spec"), field, -1);
}

static bool differs(const struct store *store)
{
    struct job_report report = report_for(store, KIND_JOB, "j");
    bool result = report.differs;

    job_report_destroy(&report);
    return result;
}

TEST(a_job_cannot_use_the_workload_of_another)
{
    struct store *store = job_cluster_create();

    put(store, KIND_WORKLOAD, "ns/pre",
        OF_JOB("first") "| spec: {queueName: q, podSets: [" POD_SET(
            "main", 1, ASKS("cpu: '1'")) "]},"
                                         "status: {" ADMISSION(
                                             ASSIGNED("main", 1)) ", conditions: [" ADMITTED "]}");
    put(store, KIND_JOB, "ns/j", PREBUILT "| spec: {suspend: true, " ONE_CPU "}");
    assert_contains(next_step(store, KIND_JOB, "j"), "warn WorkloadNameConflict");

    put(store, KIND_JOB, "ns/j",
        PREBUILT "| spec: {" ONE_CPU
                 "}, status: {conditions: [" CONDITION("Complete", "Done") "]}");
    struct job_report report = report_for(store, KIND_JOB, "j");
    assert_null(report.lead);
    assert_null(report.outcome);
    job_report_destroy(&report);

    put(store, KIND_JOB, "ns/j", PREBUILT "| spec: {" ONE_CPU "}");
    assert_contains(next_step(store, KIND_JOB, "j"), "patch Suspended");
    cluster_free(store);
}

TEST(a_child_is_covered_whichever_arrives_first)
{
    for (int child_first = 0; child_first < 2; child_first++) {
        struct store *store = job_cluster_create();

        for (int turn = 0; turn < 2; turn++) {
            if (turn != child_first)
                put(store, KIND_JOB, "ns/child",
                    CONTROLLER("example.com/v1", "Trial", "t") QUEUED "| spec: {" ONE_CPU "}");
            else
                put(store, KIND_WORKLOAD, "ns/named-by-its-controller",
                    CONTROLLER("example.com/v1", "Trial", "t") "| spec: {podSets: [" POD_SET(
                        "main", 1, "") "]},"
                                       "status: {" ADMISSION(
                                           ASSIGNED("main", 1)) ", conditions: [" ADMITTED "]}");
        }
        assert_null(job_named(store, KIND_JOB, "child")->workload);
        assert_string_equal(next_step(store, KIND_JOB, "child"), "wait");

        put(store, KIND_WORKLOAD, "ns/named-by-its-controller",
            CONTROLLER("example.com/v1", "Trial", "t") "| spec: {podSets: [" POD_SET("main", 1,
                                                                                     "") "]}");
        assert_contains(next_step(store, KIND_JOB, "child"), "its owner is not admitted");
        drop(store, KIND_WORKLOAD, "ns/named-by-its-controller");
        assert_non_null(job_named(store, KIND_JOB, "child")->workload);
        cluster_free(store);
    }
}

TEST(a_prebuilt_workload_is_compared_by_value)
{
    static const struct {
        const char *job, *workload;
        bool differs;
    } cases[] = {
        {ASKS("cpu: '1'"), ASKS("cpu: 1"), false},
        {ASKS("cpu: 500m"), ASKS("cpu: '0.5'"), false},
        {ASKS("memory: 1Gi"), ASKS("memory: 1073741824"), false},
        {ASKS("cpu: '1'") ", nodeSelector: {zone: east}", ASKS("cpu: '1'"), false},
        {ASKS("cpu: '2'"), ASKS("cpu: '1'"), true},
        {ASKS("cpu: '1', memory: 1Gi"), ASKS("cpu: '1'"), true},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct store *store = job_cluster_create();

        put(store, KIND_WORKLOAD, "ns/pre", "spec: {podSets: [" POD_SET("mine", 1, "%s") "]}",
            cases[i].workload);
        put(store, KIND_JOB, "ns/j", PREBUILT "| spec: {suspend: true, " TEMPLATE("%s") "}",
            cases[i].job);
        assert_int_equal(differs(store), cases[i].differs);
        cluster_free(store);
    }
}

#define PREBUILT_WORKLOAD(conditions)                                                     \
    "| spec: {podSets: [" POD_SET("mine", 1, ASKS("cpu: '1'")) "]}, status: {" ADMISSION( \
        ASSIGNED("mine", 1)) ", conditions: [" conditions "]}"

TEST(a_job_adopts_its_prebuilt_workload_and_keeps_its_own_selector)
{
    struct store *store = job_cluster_create();
    cJSON *job = put_job(store, KIND_JOB, "j",
                         PREBUILT "| spec: {suspend: true, " TEMPLATE(
                             ASKS("cpu: '1'") ", nodeSelector: {zone: east}") "}");
    uint64_t selector = json_digest(json_at(job, "spec.template.spec.nodeSelector"));

    put(store, KIND_WORKLOAD, "ns/pre", PREBUILT_WORKLOAD(ADMITTED));
    assert_true(job_must_adopt(job_named(store, KIND_JOB, "j")));
    assert_string_equal(next_step(store, KIND_JOB, "j"), "wait");

    put(store, KIND_WORKLOAD, "ns/pre", OF_JOB("j") PREBUILT_WORKLOAD(ADMITTED));
    assert_contains(next_step(store, KIND_JOB, "j"), "podset\":\"mine\"");
    take_step(store, KIND_JOB, job);
    assert_int_equal(cJSON_GetArraySize(json_at(job, "spec.template.spec.nodeSelector")), 2);

    put(store, KIND_WORKLOAD, "ns/pre", OF_JOB("j") PREBUILT_WORKLOAD(EVICTED));
    take_step(store, KIND_JOB, job);
    take_step(store, KIND_JOB, job);
    assert_int_equal(json_digest(json_at(job, "spec.template.spec.nodeSelector")), selector);
    cJSON_Delete(job);
    cluster_free(store);
}

#define SHRINKS(follow)                                        \
    QUEUED ", annotations: {" K "job-min-parallelism: '1', " K \
           "job-completions-equal-parallelism: '" follow "'} |"
#define TWO_OF_FOUR(conditions) ADMISSION(ASSIGNED("main", 2)) ", conditions: [" conditions "]"

TEST(no_start_makes_a_job_complete_early)
{
    static const struct {
        const char *job;
        int parallelism, completions; /* Once it has started. */
    } cases[] = {
        {SHRINKS("true") "spec: {completionMode: Indexed, parallelism: 4, completions: 4,", 2, 2},
        {SHRINKS("True") "spec: {completionMode: Indexed, parallelism: 4, completions: 4,", 2, 2},
        {SHRINKS("false") "spec: {completionMode: Indexed, parallelism: 4, completions: 4,", 2, 4},
        {SHRINKS("true") "spec: {completionMode: Indexed, parallelism: 4, completions: 100,", 2,
         100},
        {SHRINKS("true") "spec: {parallelism: 4, completions: 4,", 2, 4},
        {SHRINKS("false") "spec: {parallelism: 9, completions: 4,", 2, 4},
        {SHRINKS("true") "status: {completedIndexes: '0'},"
                         "spec: {completionMode: Indexed, parallelism: 4, completions: 4,",
         2, 4},
        {SHRINKS("true") "status: {completedIndexes: '0-1'},"
                         "spec: {completionMode: Indexed, parallelism: 4, completions: 4,",
         4, 4},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct store *store = job_cluster_create();
        char *body = xasprintf("%s suspend: true, " ONE_CPU "}", cases[i].job);
        cJSON *job = put_job(store, KIND_JOB, "j", body);
        int64_t parallelism = spec_of(job, "parallelism"),
                completions = spec_of(job, "completions");

        put_workload(store, 4, 1, TWO_OF_FOUR(ADMITTED));
        take_step(store, KIND_JOB, job);
        assert_int_equal(spec_of(job, "parallelism"), cases[i].parallelism);
        assert_int_equal(spec_of(job, "completions"), cases[i].completions);
        assert_string_equal(next_step(store, KIND_JOB, "j"), "wait");

        put_workload(store, 4, 1, TWO_OF_FOUR(EVICTED));
        take_step(store, KIND_JOB, job);
        take_step(store, KIND_JOB, job);
        assert_int_equal(spec_of(job, "parallelism"), parallelism);
        assert_int_equal(spec_of(job, "completions"), completions);
        cJSON_Delete(job);
        free(body);
        cluster_free(store);
    }
}

TEST(indexes_that_have_ended_are_not_waited_for)
{
    static const struct {
        const char *status;
        int reclaimable;
        bool ready;
    } cases[] = {
        {"ready: 2", 0, false},
        {"ready: 2, failedIndexes: '1'", 1, true},
        {"ready: 1, succeeded: 1, completedIndexes: '0', failedIndexes: '2'", 2, true},
        {"ready: 1, completedIndexes: '0', failedIndexes: '0'", 1, false},
        {"ready: 1, completedIndexes: '2-9'", 1, false},
        {"ready: 1, completedIndexes: 'x,-1,2-1'", 0, false},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct store *store = job_cluster_create();

        put(store, KIND_JOB, "ns/j",
            QUEUED "| spec: {completionMode: Indexed, parallelism: 3, completions: 3, " ONE_CPU
                   "}, status: {%s}",
            cases[i].status);
        struct job_report report = report_for(store, KIND_JOB, "j");
        assert_int_equal(json_get_int(report.reclaimable, "main", 0), cases[i].reclaimable);
        assert_int_equal(report.pods_ready, cases[i].ready);
        job_report_destroy(&report);
        cluster_free(store);
    }
}

#define WITH_UPDATE(update)                                      \
    ADMISSION(ASSIGNED("main", 1))                               \
    ", conditions: [" ADMITTED "], admissionChecks: [{name: c, " \
    "state: Ready, podSetUpdates: [{name: main, " update "}]}]"

TEST(a_start_overwrites_nothing_of_the_users)
{
    static const struct {
        const char *metadata, *selector, *status, *conflict;
    } cases[] = {
        {"", "zone: east", WITH_UPDATE("nodeSelector: {zone: west}"), "zone=west"},
        {"labels: {k: mine}", "", WITH_UPDATE("labels: {k: theirs}"), "k=mine"},
        {"annotations: {k: mine}", "", WITH_UPDATE("annotations: {k: theirs}"), "k=theirs"},
        {"", "", WITH_UPDATE("nodeSelector: {pool: b}"), "pool=a"},
        {"", "pool: b", WITH_UPDATE(""), "its flavors"},
        {"labels: {k: same}", "zone: east",
         WITH_UPDATE("labels: {k: same}, nodeSelector: {zone: east}"), NULL},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct store *store = job_cluster_create();

        put(store, KIND_JOB, "ns/j",
            QUEUED
            "| spec: {suspend: true, template: {metadata: {%s}, spec: {nodeSelector: {%s}}}}",
            cases[i].metadata, cases[i].selector);
        put(store, KIND_WORKLOAD, workload_of(KIND_JOB, "j"),
            OF_JOB("j") "| spec: {queueName: q, podSets: [" POD_SET(
                "main", 1, "nodeSelector: {%s}") "]}, status: {%s}",
            cases[i].selector, cases[i].status);

        struct job_report report = report_for(store, KIND_JOB, "j");
        struct start_failure failure = job_start_failure(store, &report);
        if (cases[i].conflict) {
            assert_contains(failure.message, cases[i].conflict);
            assert_true(failure.is_final);
        } else {
            assert_null(failure.message);
        }
        assert_contains(next_step(store, KIND_JOB, "j"),
                        cases[i].conflict ? "wait" : "patch Started");
        free(failure.message);
        job_report_destroy(&report);
        cluster_free(store);
    }
}

static bool has_let_go(const struct store *store)
{
    struct job_report report = report_for(store, KIND_JOB, "j");
    bool result = report.pods_gone;

    job_report_destroy(&report);
    return result;
}

TEST(a_new_leader_fences_off_a_start_before_it_gives_quota_back)
{
    struct store *store = job_cluster_create();

    put(store, KIND_JOB, "ns/j",
        QUEUED ", resourceVersion: '7' | spec: {suspend: true, " ONE_CPU "}");
    put_workload(store, 1, 0, ADMISSION(ASSIGNED("main", 1)) ", conditions: [" EVICTED "]");
    assert_true(has_let_go(store));

    store_take_over(store);
    assert_false(has_let_go(store));
    assert_contains(next_step(store, KIND_JOB, "j"), "\"cohortd.io/fence\":\"7\"");

    put(store, KIND_JOB, "ns/j",
        QUEUED ", resourceVersion: '8' | spec: {suspend: true, " ONE_CPU "}");
    assert_true(has_let_go(store));
    cluster_free(store);
}

#define JOB_SET(status)                                                                           \
    QUEUED "| spec: {replicatedJobs: [{name: w, replicas: 4, template: {spec: {" ONE_CPU "}}}]}," \
           "status: {replicatedJobsStatus: [{name: w, " status "}]}"

TEST(a_job_set_that_restarts_needs_its_quota_again)
{
    struct store *store = job_cluster_create();

    put(store, KIND_WORKLOAD, workload_of(kind_named("JobSet"), "s"),
        CONTROLLER(
            "jobset.x-k8s.io/v1alpha2", "JobSet",
            "s") "| spec: {queueName: q, podSets: [" POD_SET("w", 4,
                                                             ASKS(
                                                                 "cpu: '1'")) "]},"
                                                                              "status: {" ADMISSION(
                                                                                  ASSIGNED(
                                                                                      "w",
                                                                                      4)) ", "
                                                                                          "conditio"
                                                                                          "ns: "
                                                                                          "[" ADMITTED
                                                                                          "], "
                                                                                          "reclaima"
                                                                                          "blePods:"
                                                                                          " [{name:"
                                                                                          " w, "
                                                                                          "count: "
                                                                                          "3}]}");
    put(store, kind_named("JobSet"), "ns/s", JOB_SET("succeeded: 3"));
    assert_string_equal(next_step(store, kind_named("JobSet"), "s"), "wait");

    put(store, kind_named("JobSet"), "ns/s", JOB_SET("succeeded: 0"));
    struct job_report report = report_for(store, kind_named("JobSet"), "s");
    assert_true(report.outgrown);
    assert_null(report.reclaimable);
    assert_contains(next_step(store, kind_named("JobSet"), "s"), "\"suspend\":true");
    job_report_destroy(&report);
    cluster_free(store);
}

TEST(a_runtime_class_says_where_its_pods_may_run)
{
    struct store *store = job_cluster_create();

    put(store, KIND_WORKLOAD, "ns/w",
        "spec: {podSets: [" POD_SET("main", 1, "runtimeClassName: vm") "]}");
    put(store, KIND_RUNTIME_CLASS, "vm",
        "scheduling: {nodeSelector: {vm: 'yes'}, tolerations: [{key: vm, operator: Exists}]}");

    const struct workload_record *workload =
        store_find(store, KIND_WORKLOAD, (struct key){atom_find("ns"), atom_find("w")});
    const struct placement *placement = &workload->core.shape->pod_sets.items[0].placement;
    assert_string_equal(labels_get(&placement->node_selector, "vm"), "yes");
    assert_true(tolerations_cover(&placement->tolerations,
                                  &(struct taint){atom_find("vm"), NULL, "NoSchedule"}));
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_cannot_use_the_workload_of_another),
        cmocka_unit_test(a_child_is_covered_whichever_arrives_first),
        cmocka_unit_test(a_prebuilt_workload_is_compared_by_value),
        cmocka_unit_test(a_job_adopts_its_prebuilt_workload_and_keeps_its_own_selector),
        cmocka_unit_test(no_start_makes_a_job_complete_early),
        cmocka_unit_test(indexes_that_have_ended_are_not_waited_for),
        cmocka_unit_test(a_start_overwrites_nothing_of_the_users),
        cmocka_unit_test(a_new_leader_fences_off_a_start_before_it_gives_quota_back),
        cmocka_unit_test(a_job_set_that_restarts_needs_its_quota_again),
        cmocka_unit_test(a_runtime_class_says_where_its_pods_may_run),
    };

    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
