/* Kueue's Configuration: its defaults, what is refused, and what its settings do to decisions. */
#include "../support/scenario.h"
#include "cohortd/clock.h"
#include "cohortd/config.h"

#define CPU(amount) ASKS("cpu: " amount)
#define MINUTE (60 * SECOND)

static char *decode(struct configuration *configuration, const char *version, const char *settings)
{
    char *yaml = xasprintf("{apiVersion: config.kueue.x-k8s.io/%s, kind: Configuration, %s}",
                           version, settings);
    char *text = yaml_to_json(yaml);
    cJSON *document = json_parse(span_of(text));
    char *error = configuration_decode(document, configuration);

    cJSON_Delete(document);
    free(text);
    free(yaml);
    return error;
}

static struct configuration sound(const char *version, const char *settings)
{
    struct configuration configuration;

    assert_string_equal(or_empty(decode(&configuration, version, settings)), "");
    return configuration;
}

TEST(an_empty_file_has_kueues_defaults_and_listens_nowhere)
{
    struct configuration is = sound("v1beta2", "");

    assert_true(is.pods_ready.timeout == 30 * MINUTE &&
                is.pods_ready.recovery_timeout == 30 * MINUTE);
    assert_false(is.pods_ready.blocks_admission || is.fair_sharing || is.usage.is_on);
    assert_false(is.election.is_on || is.webhook_port || is.metrics_address || is.health_address);
    assert_true(configuration_queues(&is, KIND_JOB));
    assert_false(configuration_queues(&is, KIND_QUEUED_POD) ||
                 configuration_queues(&is, kind_named("JobSet")));
    configuration_destroy(&is);
}

TEST(v1beta1_has_switches_and_other_defaults)
{
    struct configuration off =
        sound("v1beta1", "waitForPodsReady: {timeout: 1m}, fairSharing: {enable: false}");
    struct configuration on =
        sound("v1beta1", "waitForPodsReady: {enable: true}, fairSharing: {enable: true}, "
                         "integrations: {frameworks: [statefulset]}");

    assert_false(off.pods_ready.timeout || off.pods_ready.blocks_admission || off.fair_sharing);
    assert_true(on.pods_ready.timeout == 5 * MINUTE && on.pods_ready.blocks_admission &&
                on.fair_sharing);
    assert_true(configuration_queues(&on, KIND_QUEUED_POD) && !configuration_queues(&on, KIND_JOB));
    configuration_destroy(&off);
    configuration_destroy(&on);
}

TEST(what_is_refused_is_named_by_its_path)
{
    static const char *const cases[][2] = {
        {"clientConnection: {qsp: 1}", "clientConnection.qsp: unknown setting"},
        {"resources: {transformations: [{input: a}, {inptu: b}]}",
         "resources.transformations[1].inptu: unknown"},
        {"resources: {transformations: [{input: a}, {input: a}]}",
         "resources.transformations[1].input: "},
        {"resources: {deviceClassMappings: [{name: gpu}]}",
         "resources.deviceClassMappings[0].deviceClassNames: must"},
        {"resources: {deviceClassMappings: [{name: a, deviceClassNames: [x]}, "
         "{name: b, deviceClassNames: [x]}]}",
         "resources.deviceClassMappings[1].deviceClassNames: one is mapped to a"},
        {"resources: {deviceClassMappings: [{name: a, deviceClassNames: [x], "
         "sources: [{capacity: {name: memory}}]}]}",
         "resources.deviceClassMappings[0].sources: capacity is not supported"},
        {"resources: {quotaCheckStrategy: IgnoreUndeclared, excludeResourcePrefixes: [a]}",
         "resources.exclude"},
        {"waitForPodsReady: {enable: true}", "waitForPodsReady.enable: unknown setting in"},
        {"waitForPodsReady: {timeout: 300}", "waitForPodsReady.timeout: must be a duration"},
        {"fairSharing: {}", "fairSharing.preemptionStrategies: must be"},
        {"fairSharing: {preemptionStrategies: [LessThanInitialShare, LessThanOrEqualToFinalShare]}",
         "fairSharing."},
        {"integrations: {frameworks: [batch/job, ray.io/RayJob]}", "integrations.frameworks[1]: "},
        {"featureGates: {PartialAdmission: false}",
         "featureGates.PartialAdmission: cohortd cannot turn this off"},
        {"featureGates: {Magic: true}", "featureGates.Magic: unknown"},
        {"leaderElection: {leaseDuration: 5s}", "leaderElection.leaseDuration: must be longer"},
        {"metrics: {bindAddress: '8443'}", "metrics.bindAddress: must be"},
        {"managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: In}]}",
         "managedJobsNamespaceSelector"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct configuration configuration;
        char *error = decode(&configuration, "v1beta2", cases[i][0]);

        if (!starts_with(or_empty(error), cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], or_empty(error));
        free(error);
        configuration_destroy(&configuration);
    }
    assert_int_equal(atom_count(), 0);
}

TEST(flags_win_over_the_file_and_the_file_over_their_defaults)
{
    struct configuration file = sound(
        "v1beta2", "leaderElection: {resourceNamespace: theirs}, multiKueue: {origin: hub}, "
                   "waitForPodsReady: {timeout: 2m, requeuingStrategy: {backoffLimitCount: 0}}");
    char *argv[] = {"cohortd", "--config=x", "--pods-ready-timeout=9s", "--leader-elect=false",
                    NULL};
    struct config config;

    assert_null(config_parse(&config, 4, argv));
    assert_null(config_adopt(&config, &file, 4, argv));
    assert_true(config.pods_ready.timeout == 9 * SECOND && config.pods_ready.retries == 0 &&
                !config.leader_elect);
    assert_string_equal(config.multikueue.origin, "hub");
    assert_string_equal(config.lease.namespace, "theirs");
    assert_int_equal(config.multikueue.policy, DISPATCH_ALL_AT_ONCE);
    configuration_destroy(&file);
}

/* ---- Decisions ---- */

static struct configuration current;

static struct store *configured(const char *settings)
{
    current = sound("v1beta2", settings);

    struct store *store = store_create(&(struct store_options){
        "", current.fair_sharing, .pods_ready = current.pods_ready, .configuration = &current});
    store_settle(store, START_TIME);
    return store;
}

static void finish(struct store *store)
{
    store_free(store);
    configuration_destroy(&current);
    assert_int_equal(atom_count(), 0);
}

TEST(transformations_are_summed_scaled_and_never_negative)
{
    struct store *store =
        configured("resources: {excludeResourcePrefixes: [x/], transformations: ["
                   "{input: mem, strategy: Replace, multiplyBy: gpu, outputs: {total: 1}}, "
                   "{input: gpu, outputs: {credits: 2500m, debt: -1}}, {input: cpu, outputs: "
                   "{credits: 1}}, {input: x/a, outputs: {credits: 99}}]}");
    struct buf text = {0};

    put_workload(store, "w", "q", 0, ASKS("cpu: 500m, gpu: 2, mem: 1000, x/a: 1"));
    VEC_FOR_EACH (request, &workload_named(store, "ns/w")->core.shape->pod_sets.items[0].requests)
        buf_printf(&text, "%s=%s ", request->name,
                   amount_format(request->name, request->value).text);
    assert_string_equal(buf_text(&text), "cpu=500m credits=6 debt=0 gpu=2 total=2k ");
    buf_free(&text);
    finish(store);
}

/* The preemptor would have 2 of 4, and the victim's side 3 before and none after. */
static void preempt_by(const char *strategies, const char *expected)
{
    char *settings = xasprintf("fairSharing: {preemptionStrategies: [%s]}", strategies);
    struct store *store = configured(settings);

    put(store, KIND_COHORT, "root", "spec: {" QUOTA("cpu", "4") "}");
    put_queue(store, "a",
              "cohortName: root, preemption: {reclaimWithinCohort: Any}, " QUOTA("cpu", "0"));
    put_queue(store, "b", "cohortName: root, " QUOTA("cpu", "0"));
    put_workload(store, "large", "b", 0, CPU("3"));
    decide(store);
    put_workload(store, "small", "a", 0, CPU("2"));
    decide(store);
    assert_holders(store, expected);
    free(settings);
    finish(store);
}

TEST(each_strategy_of_fair_sharing_can_stand_alone)
{
    preempt_by("LessThanOrEqualToFinalShare", "large");
    preempt_by("LessThanInitialShare", "large!");
    preempt_by("LessThanOrEqualToFinalShare, LessThanInitialShare", "large!");
}

#define BY_USAGE "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}, "
#define HOURLY "admissionFairSharing: {usageHalfLifeTime: 1h, usageSamplingInterval: 1h}"

static void put_tenant(struct store *store, const char *name, const char *weight,
                       const char *consumed)
{
    put(store, KIND_LOCAL_QUEUE, name,
        "spec: {clusterQueue: q, fairSharing: {weight: %s}}, status: {fairSharing: "
        "{admissionFairSharingStatus: "
        "{consumedResources: {cpu: %s}, lastUpdate: '2020-01-01T00:00:00Z'}}}",
        weight, consumed);
}

static double usage_of(const struct store *store, const char *name)
{
    const struct local_queue_record *queue =
        store_find(store, KIND_LOCAL_QUEUE, (struct key){atom_find("ns"), atom_find(name)});

    assert_non_null(queue);
    return queue->tenant.usage;
}

TEST(tenants_take_turns_within_one_pass)
{
    struct store *store = configured(HOURLY);

    put_queue(store, "q", BY_USAGE QUOTA("cpu", "4"));
    put_tenant(store, "ns/other", "1", "0");
    for (const char *index = "1234"; *index; index++)
        put_workload(store, (char[]){'a', *index, 0}, "q", 9, CPU("1"));
    for (const char *index = "1234"; *index; index++)
        put_workload(store, (char[]){'b', *index, 0}, "other", 0, CPU("1"));
    decide(store);
    assert_holders(store, "a1 a2 b1 b2");
    finish(store);
}

TEST(usage_resumes_from_the_status_fades_and_is_weighted)
{
    struct store *store = configured(HOURLY);

    put_queue(store, "q",
              BY_USAGE "preemption: {withinClusterQueue: LowerPriority}, " QUOTA("cpu", "2"));
    put_tenant(store, "ns/heavy", "1", "8");
    put_tenant(store, "ns/favoured", "4", "8");
    assert_float_equal(usage_of(store, "heavy"), 8, 0.001);
    store_settle(store, store->now + 60 * MINUTE);
    assert_float_equal(usage_of(store, "heavy"), 4, 0.001);
    assert_float_equal(usage_of(store, "favoured"), 1, 0.001);

    /* The victim is that of the tenant that has used more, though its priority is higher. */
    put_workload(store, "higher", "heavy", 5, CPU("1"));
    put_workload(store, "lower", "favoured", 1, CPU("1"));
    decide(store);
    put_workload(store, "urgent", "q", 9, CPU("1"));
    decide(store);
    assert_holders(store, "higher! lower");
    finish(store);
}

TEST(one_workload_at_a_time_is_admitted_across_trees_in_order)
{
    struct store *store = configured("waitForPodsReady: {blockAdmission: true}");

    put_queue(store, "a", QUOTA("cpu", "2"));
    put_queue(store, "b", QUOTA("cpu", "2"));
    put_workload(store, "first", "a", 0, CPU("1"));
    decide(store);
    put_workload(store, "low", "a", 0, CPU("1"));
    put_workload(store, "high", "b", 9, CPU("1"));
    put_workload(store, "huge", "b", 0, CPU("3"));
    decide(store);
    assert_waits(store, "ns/high", "WaitingForPodsReady", "It fits");
    assert_waits(store, "ns/huge", "ExceedsMaxQuota", "cpu");
    drop(store, KIND_WORKLOAD, "ns/first");
    decide(store);
    assert_holders(store, "high");
    finish(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_file_has_kueues_defaults_and_listens_nowhere),
        cmocka_unit_test(v1beta1_has_switches_and_other_defaults),
        cmocka_unit_test(what_is_refused_is_named_by_its_path),
        cmocka_unit_test(flags_win_over_the_file_and_the_file_over_their_defaults),
        cmocka_unit_test(transformations_are_summed_scaled_and_never_negative),
        cmocka_unit_test(each_strategy_of_fair_sharing_can_stand_alone),
        cmocka_unit_test(tenants_take_turns_within_one_pass),
        cmocka_unit_test(usage_resumes_from_the_status_fades_and_is_weighted),
        cmocka_unit_test(one_workload_at_a_time_is_admitted_across_trees_in_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
