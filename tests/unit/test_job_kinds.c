/* What each kind of job is charged, where its operator adds to its templates; and what is refused.
 */
#include "../support/jobs.h"
#include "cohortd/configuration.h"

#define LABELLED "labels: {" K "queue-name: q}"
#define TEMPLATE(cpu) "template: {spec: {" ASKS("cpu: " cpu) "}}"
#define HEAD "headGroupSpec: {" TEMPLATE("100m") "}"
#define RAY_JOB(rest) "shutdownAfterJobFinishes: true, rayClusterSpec: {" HEAD rest

/* Each pod set with what one of its pods is charged; or the problem. */
static void expect_in(struct store *store, const char *kind_name, const char *metadata,
                      const char *spec, const char *expected)
{
    enum kind_id kind = kind_named(kind_name);
    struct buf text = {0};
    pod_set_vec pod_sets = {0};

    put(store, kind, "ns/j", LABELLED "%s | spec: {%s}", metadata, spec);

    struct job_report report = report_for(store, kind, "j");
    char *json = json_print(report.pod_sets);
    if (!report.problem)
        assert_null(pod_sets_decode(json, NULL, &pod_sets));
    VEC_FOR_EACH (pod_set, &pod_sets) {
        assert_null(pod_set_resolve(pod_set, &(limit_range_vec){0}, NULL));
        buf_separate(&text, "; ");
        buf_printf(&text, "%s x%d", pod_set->name, (int)pod_set->count);
        VEC_FOR_EACH (request, &pod_set->requests)
            buf_printf(&text, " %s", amount_format(request->name, request->value).text);
    }
    if (report.problem)
        assert_contains(report.problem, expected);
    else
        assert_string_equal(buf_text(&text), expected);
    pod_sets_free(&pod_sets);
    job_report_destroy(&report);
    buf_free(&text);
    free(json);
}

static void expect(const char *kind, const char *metadata, const char *spec, const char *expected)
{
    struct store *store = job_cluster_create();

    expect_in(store, kind, metadata, spec, expected);
    cluster_free(store);
}

TEST(kubeflow_roles_come_in_kueues_order)
{
    expect("TFJob", "",
           "tfReplicaSpecs: {Worker: {replicas: 3, " TEMPLATE("1") "}, Chief: {" TEMPLATE("2") "}}",
           "chief x1 2; worker x3 1");
    expect("PyTorchJob", "", "pytorchReplicaSpecs: {Master: {}}",
           "Pod set Master has no pod template");
    expect("PyTorchJob", "", "pytorchReplicaSpecs: {Worker: {replicas: -1, " TEMPLATE("1") "}}",
           "replicas must be");
    expect("JAXJob", "", "", "It has no pod template");
}

TEST(ray_adds_containers_and_a_submitter)
{
    expect("RayJob", "", RAY_JOB("}"), "head x1 100m; submitter x1 500m 200Mi");
    expect("RayJob", "", RAY_JOB("}, submissionMode: SidecarMode"), "head x1 600m 200Mi");
    expect("RayJob", "", RAY_JOB(", gcsFaultToleranceOptions: {}}, submissionMode: HTTPMode"),
           "head x1 200m 256Mi");
    expect("RayCluster", ", annotations: {" K "elastic-job: 'true'}",
           HEAD ", enableInTreeAutoscaling: true", "head x1 600m 512Mi");
    expect("RayCluster", ", annotations: {ray.io/ft-enabled: 'true'}",
           "headGroupSpec: {template: {spec: {containers: [{resources: {limits: {cpu: 8}}}]}}}",
           "head x1 8 256Mi");
    expect("RayCluster", "",
           HEAD
           ", workerGroupSpecs: [{groupName: w, replicas: 2, numOfHosts: 0, " TEMPLATE("1") "}]",
           "head x1 100m; w x2 1");
}

TEST(ray_is_refused_what_would_escape_its_quota)
{
    struct store *store = job_cluster_create();

    put(store, kind_named("RayJob"), "ns/guest",
        LABELLED " | spec: {clusterSelector: {ray.io/cluster: c}}");
    assert_null(job_named(store, kind_named("RayJob"), "guest")->workload);
    cluster_free(store);

    expect("RayCluster", "", HEAD ", enableInTreeAutoscaling: true", "could outgrow its quota");
    expect("RayCluster", "", HEAD ", workerGroupSpecs: [{groupName: Head, " TEMPLATE("1") "}]",
           "would be named head");
    expect("RayJob", "", "rayClusterSpec: {" HEAD "}", "needs shutdownAfterJobFinishes");
    expect("RayJob", "", RAY_JOB("}, clusterSelector: {a: b}"), "and not both");
}

TEST(spark_is_charged_what_spark_asks_for)
{
    expect("SparkApplication", "",
           "type: Scala, driver: {cores: 2, memory: 512m}, executor: {instances: 3, coreRequest: "
           "500m, memory: 10g}",
           "driver x1 2 896Mi; executor x3 500m 11Gi");
    expect("SparkApplication", "",
           "type: Python, sparkConf: {spark.executor.instances: '2'}, driver: {memory: 10g}, "
           "executor: {memory: 1g, memoryOverhead: '1024', gpu: {name: x/gpu, quantity: 1}}",
           "driver x1 1 14Gi; executor x2 1 2Gi 1");
    expect("SparkApplication", "", "driver: {memory: 1Gi}", "The driver's memory must be a size");
    expect("SparkApplication", "", "mode: client", "needs mode: cluster");
    expect("SparkApplication", "", "dynamicAllocation: {enabled: true}", "dynamicAllocation");
}

#define TRAINER "metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, "
#define NODE                                                                                     \
    "spec: {template: {spec: {containers: [{name: node, resources: {requests: {cpu: 1, memory: " \
    "1Gi}}}]}}}"

TEST(a_train_job_sizes_its_runtime)
{
    struct store *store = job_cluster_create();

    put(store, KIND_CLUSTER_TRAINING_RUNTIME, "torch",
        "spec: {mlPolicy: {numNodes: 4}, template: {spec: {replicatedJobs: ["
        "{name: fetch, replicas: 2, template: {" NODE "}}, {name: node, template: {" TRAINER NODE
        "}}]}}}");
    put(store, KIND_TRAINING_RUNTIME, "ns/mpi",
        "spec: {mlPolicy: {mpi: {runLauncherAsNode: true}}, template: {spec: {replicatedJobs: ["
        "{name: launcher, template: {" TRAINER NODE "}}, {name: node, template: {" NODE "}}]}}}");
    expect_in(store, "TrainJob", "", "runtimeRef: {name: torch}", "fetch x2 1 1Gi; node x4 1 1Gi");
    expect_in(
        store, "TrainJob", "",
        "runtimeRef: {name: torch}, trainer: {numNodes: 2, resourcesPerNode: {requests: {cpu: 8}}}",
        "fetch x2 1 1Gi; node x2 8 1Gi");
    expect_in(store, "TrainJob", "",
              "runtimeRef: {name: mpi, kind: TrainingRuntime}, trainer: {numNodes: 3}",
              "launcher x1 1 1Gi; node x2 1 1Gi");
    expect_in(store, "TrainJob", "", "runtimeRef: {name: mpi}",
              "ClusterTrainingRuntime mpi does not exist");
    cluster_free(store);
}

TEST(an_app_wrapper_follows_paths_or_infers_them)
{
    expect("AppWrapper", "",
           "components: [{template: {apiVersion: v1, kind: Pod, spec: {" ASKS(
               "cpu: 1") "}}}, "
                         "{template: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: "
                         "3, " TEMPLATE("2") "}}}, "
                                             "{podSets: [{path: 'template.parts[1].template', "
                                             "replicas: 5}], template: {parts: [{}, {" TEMPLATE(
                                                 "3") "}]}}]",
           "j-0 x1 1; j-1 x3 2; j-2 x5 3");
    expect("AppWrapper", "",
           "components: [{podSets: [{path: 'template.parts[7'}], template: {parts: []}}]",
           "no pod template at");
}

TEST(a_leader_worker_set_keeps_a_group_while_it_surges)
{
    static const char body[] = LABELLED
        " | spec: {replicas: 2, rolloutStrategy: {rollingUpdateConfiguration: {maxSurge: 50%}}, "
        "leaderWorkerTemplate: {size: 4, workerTemplate: {spec: {" ASKS(
            "cpu: 1") "}}}}, status: {replicas: 3, updatedReplicas: ";
    struct store *store = job_cluster_create();

    put(store, KIND_LEADER_WORKER_SET, "ns/set", "%s1}", body);
    assert_int_equal(map_count(&store->tables[KIND_LEADER_WORKER_GROUP].records), 3);
    put(store, KIND_LEADER_WORKER_SET, "ns/set", "%s2}", body);
    assert_int_equal(map_count(&store->tables[KIND_LEADER_WORKER_GROUP].records), 2);
    cluster_free(store);
}

TEST(a_declaration_is_refused_with_its_path)
{
#define KIND "apiVersion: a.io/v1, kind: A, suspend: spec.off, "
    static const char *const cases[][2] = {
        {KIND "podSets: []", "kinds[0].podSets: at least one"},
        {KIND "podSets: [{name: a, template: template}]",
         "kinds[0].podSets[0].template: must be a path such as spec.name"},
        {KIND "podSets: [{forEach: spec.a, template: t}]", "kinds[0].podSets[0].name: give either"},
        {KIND "podSets: [{name: a, template: spec.t}], ready: {field: status.phase}",
         "kinds[0].ready: give either"},
        {KIND "podSet: []", "kinds[0].podSet: unknown setting"},
        {"apiVersion: a.io/v1, kind: \"A'\", suspend: spec.off", "kinds[0].kind: must be a name"},
        {"apiVersion: ray.io/v1, kind: RayJob, suspend: spec.off, podSets: [{name: a, template: "
         "spec.t}]",
         "known already"},
    };
    size_t kinds = kind_count();

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *yaml = xasprintf("{apiVersion: cohortd.io/v1, kind: JobKinds, kinds: [{%s}]}",
                               cases[i][0]),
             *text = yaml_to_json(yaml);
        cJSON *document = json_parse(span_of(text));
        char *error = job_kinds_declare(document);

        assert_contains(error, cases[i][1]);
        cJSON_Delete(document);
        free(error);
        free(text);
        free(yaml);
    }
    assert_int_equal(kind_count(), kinds);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kubeflow_roles_come_in_kueues_order),
        cmocka_unit_test(ray_adds_containers_and_a_submitter),
        cmocka_unit_test(ray_is_refused_what_would_escape_its_quota),
        cmocka_unit_test(spark_is_charged_what_spark_asks_for),
        cmocka_unit_test(a_train_job_sizes_its_runtime),
        cmocka_unit_test(an_app_wrapper_follows_paths_or_infers_them),
        cmocka_unit_test(a_leader_worker_set_keeps_a_group_while_it_surges),
        cmocka_unit_test(a_declaration_is_refused_with_its_path),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
