/* The engine and its write queue, as transcripts, on a kind of job that is made up here. */
#include <stdio.h>

#include "../support/jobs.h"
#include "cohortd/engine.h"
#include "cohortd/job_adapter.h"

static struct progress kiln_progress(const struct part *part, const cJSON *status)
{
    int64_t firing = json_get_int(status, "firing", 0);
    return (struct progress){.ready = firing >= part->pods_each};
}

static const struct job_adapter kiln_adapter = {
    .suspend = "policy.paused",
    .parts = PART_RULES({"main", .template = "burner", .parallelism = "burners"}),
    .succeeded.values = STRINGS("Fired"),
    .failed.values = STRINGS("Cracked"),
    .active_counts = "firing",
    .progress = kiln_progress,
};

static struct kind kiln_kind = {
    SUSPENDABLE_KIND("Kiln", "kilns", "example.com/v1"),
    .optional = true,
    .adapter = &kiln_adapter,
};

struct bench {
    struct config config;
    struct engine *engine;
    struct moment now;
    const struct write *write;
    const char *version; /* Of the events that it feeds. */
};

static void feed(struct bench *bench, enum kind_id kind, const char *path, const char *body)
{
    char *json = object_json(path, body);

    engine_handle(bench->engine,
                  &(struct watch_event){WATCH_PUT, kind, span_of(json), .version = bench->version},
                  bench->now);
    free(json);
}

static void set_current(struct bench *bench, enum kind_id kind)
{
    engine_handle(bench->engine,
                  &(struct watch_event){WATCH_SYNC_CHANGED, kind, .sync = SYNC_CURRENT},
                  bench->now);
}

/* Every kind is synced but those whose CRD is optional. */
static void start(struct bench *bench)
{
    *bench = (struct bench){.now = {0, START_TIME}};
    assert_null(config_parse(&bench->config, 1, (char *[]){"cohortd", NULL}));
    bench->engine = engine_create(&bench->config, bench->now, 0);
    set_current(bench, KIND_DEVICE_CLASS);
    feed(bench, KIND_NAMESPACE, "ns", "spec: {}");
    feed(bench, KIND_RESOURCE_FLAVOR, "f", "spec: {nodeLabels: {pool: a}}");
    feed(bench, KIND_LOCAL_QUEUE, "ns/q", "spec: {clusterQueue: q}");
    feed(bench, KIND_CLUSTER_QUEUE, "q",
         "spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], "
         "flavors: [{name: f, resources: [{name: cpu, nominalQuota: 2}]}]}]}");
    KIND_FOR_EACH (kind)
        if (engine_watches(bench->engine, kind) && !kind_of(kind)->optional)
            set_current(bench, kind);
    engine_lead(bench->engine, true, bench->now);
}

static void answer(struct bench *bench, const struct write *write, int status)
{
    engine_answer(bench->engine, write,
                  &(struct kube_response){.status = status,
                                          .body = span_of("{}"),
                                          .error = status == 200 ? NULL : "failed"},
                  bench->now);
}

/* Follows the engine's deadlines to its next write to work, and gives its path and body; or "". */
static const char *next_write(struct bench *bench)
{
    static char text[4096];

    for (int64_t due; (due = engine_deadline(bench->engine)) != NEVER;) {
        bench->now =
            (struct moment){MAX(due, bench->now.steady), START_TIME + MAX(due, bench->now.steady)};
        engine_step(bench->engine, bench->now);
        while ((bench->write = engine_take_write(bench->engine))) {
            if (bench->write->subject == KIND_WORKLOAD || kind_is_job(bench->write->subject)) {
                snprintf(text, sizeof text, "%s %s", bench->write->path, bench->write->body);
                return text;
            }
            answer(bench, bench->write, 200);
        }
    }
    return "";
}

#define ONE_CPU ASKS("cpu: '1'")

static const char two_cpus[] = "spec: {queueName: q, podSets: [" POD_SET("main", 2, ONE_CPU) "]}";

TEST(a_reservation_with_no_answer_is_sent_again_and_keeps_its_quota)
{
    struct bench bench;

    start(&bench);
    feed(&bench, KIND_WORKLOAD, "ns/first", two_cpus);
    assert_contains(next_write(&bench), "\"admission\"");
    answer(&bench, bench.write, 504);

    int64_t failed_at = bench.now.steady;
    feed(&bench, KIND_WORKLOAD, "ns/second", two_cpus);
    assert_contains(next_write(&bench), "WaitingForQuota");
    answer(&bench, bench.write, 200);
    assert_contains(next_write(&bench), "first/status");
    assert_contains(bench.write->body, "\"admission\"");
    assert_in_range(bench.now.steady - failed_at, 50, 100);
    engine_free(bench.engine);
}

TEST(a_made_up_kind_is_queued_and_started_and_need_not_be_installed)
{
    static const char kiln[] =
        "labels: {" K
        "queue-name: q}| spec: {policy: {paused: true}, burners: 2, burner: {spec: {" ONE_CPU "}}}";
    enum kind_id kind = kind_named("Kiln");
    struct bench bench;

    start(&bench);
    assert_string_equal(next_write(&bench), "");
    assert_true(engine_has_started(bench.engine) && engine_watches(bench.engine, kind));

    set_current(&bench, kind);
    feed(&bench, kind, "ns/k", kiln);
    assert_contains(next_write(&bench), "\"kind\":\"Kiln\"");
    assert_contains(bench.write->body, "\"count\":2");
    answer(&bench, bench.write, 200);

    char *admitted = xasprintf("%s| %s, status: {%s, conditions: [%s]}",
                               CONTROLLER("example.com/v1", "Kiln", "k"), two_cpus,
                               ADMISSION(ASSIGNED("main", 2)), ADMITTED);
    feed(&bench, KIND_WORKLOAD, workload_of(kind, "k"), admitted);
    assert_contains(next_write(&bench), "/apis/example.com/v1/namespaces/ns/kilns/k");
    assert_contains(bench.write->body, "\"paused\":false");
    assert_contains(bench.write->body, "\"pool\":\"a\"");
    free(admitted);
    engine_free(bench.engine);
}

/* It has seen Workloads up to version 5, and the leader before it up to 6. */
static void take_over(struct bench *bench)
{
    start(bench);
    engine_lead(bench->engine, false, bench->now);
    bench->config.leader_elect = true;
    bench->version = "5";
    feed(bench, KIND_WORKLOAD, "ns/first", two_cpus);
    engine_lead(bench->engine, true, bench->now);
    engine_take_handover(bench->engine, "6");
    engine_step(bench->engine, bench->now);
    assert_null(engine_take_write(bench->engine));
}

TEST(a_new_leader_goes_on_once_its_watch_has_got_to_what_was_handed_over)
{
    struct bench bench;

    take_over(&bench);
    bench.version = "6";
    feed(&bench, KIND_WORKLOAD, "ns/first", two_cpus);
    assert_contains(next_write(&bench), "\"admission\"");
    assert_int_equal(engine_take_relist(bench.engine), KIND_NONE);
    assert_in_range(bench.now.steady, 0, 10);
    engine_free(bench.engine);
}

TEST(a_new_leader_whose_watch_lags_lists_workloads_again)
{
    struct bench bench;

    take_over(&bench);
    assert_string_equal(next_write(&bench), "");
    assert_int_equal(engine_take_relist(bench.engine), KIND_WORKLOAD);
    assert_int_equal(bench.now.steady, SECOND);
    engine_free(bench.engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reservation_with_no_answer_is_sent_again_and_keeps_its_quota),
        cmocka_unit_test(a_made_up_kind_is_queued_and_started_and_need_not_be_installed),
        cmocka_unit_test(a_new_leader_goes_on_once_its_watch_has_got_to_what_was_handed_over),
        cmocka_unit_test(a_new_leader_whose_watch_lags_lists_workloads_again),
    };

    kind_register(&kiln_kind);
    log_configure(LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
