/* The annotations on time: how they are read, and what each does but backfill. */
#include "../support/timed.h"

#define PREEMPTS "preemption: {withinClusterQueue: LowerPriority}, "

static const struct time_settings *settings_of(const struct store *store, const char *name)
{
    return member_settings(member_named(store, name));
}

TEST(values_are_read_as_people_type_them)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q",
                    SETTING("default-exec-time", " 1d12h ") SETTING("min-run-time", "1.5m")
                        SETTING("budget-period", "week")
                            SETTING("budget", "nvidia.com/gpu = 2d, cpu=5000000h,memory=2Gih")
                                SETTING("namespace-limit", "cpu=500m, memory=1Gi"),
                    QUOTA("cpu", "1"));

    const struct time_settings *settings = settings_of(store, "q");
    assert_null(settings->faults);
    assert_int_equal(settings->policy.default_limit, 36 * HOUR);
    assert_int_equal(settings->policy.min_run_time, 90 * SECOND);
    assert_int_equal(settings->period, PERIOD_WEEK);
    assert_int_equal(settings->budget.items[0].seconds, 2 * 86400);
    assert_int_equal(settings->budget.items[1].seconds, INT64_C(5000000) * 3600);
    assert_int_equal(settings->budget.items[2].seconds, (INT64_C(2) << 30) * 3600);
    assert_int_equal(resources_get(&settings->namespace_limit, atom_find("cpu")), 500);
    cluster_free(store);
}

TEST(a_malformed_value_is_named_and_counts_as_unset)
{
    static const char *const cases[][2] = {
        {"max-exec-time", "90"},
        {"max-exec-time", "-1h"},
        {"max-exec-time", "500ms"},
        {"max-exec-time", ""},
        {"max-exec-time", "99999999d"},
        {"backfill", "yes"},
        {"budget", "cpu=5"},
        {"budget", "cpu=1h,cpu=2h"},
        {"budget", "cpu=1h,"},
        {"budget", "=1h"},
        {"budget", "cpu=-1h"},
        {"budget-period", "year"},
        {"namespace-limit", "cpu"},
        {"namespace-limit", "cpu=1,memory=lots"},
        {"backfil", "true"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct store *store = cluster_create();
        char *annotation = xasprintf("cohortd.io/%s: '%s'", cases[i][0], cases[i][1]);

        put(store, KIND_COHORT, "c",
            "annotations: {" SETTING("max-exec-time", "1h") "} | spec: {}");
        put_timed_queue(store, "q", annotation, "cohortName: c, " QUOTA("cpu", "4"));
        assert_contains(settings_of(store, "q")->faults, cases[i][0]);
        assert_int_equal(member_named(store, "q")->queue->time.max_limit, HOUR);
        assert_false(store_has_budgets(store));
        ARRIVE(store, "w", .cpu = 2);
        assert_holders(store, "w");
        free(annotation);
        cluster_free(store);
    }
}

TEST(the_calendar_is_utcs)
{
    int64_t time;

    assert_true(date_parse("2028-02-29 23:59", &time));
    assert_string_equal(time_format(period_start(PERIOD_WEEK, time)).text, "2028-02-28T00:00:00Z");
    assert_string_equal(time_format(period_start(PERIOD_MONTH, time)).text, "2028-02-01T00:00:00Z");
    assert_string_equal(time_format(period_end(PERIOD_MONTH, time)).text, "2028-03-01T00:00:00Z");
    assert_true(date_parse("2026-01-01T01:30:00+02:00", &time));
    assert_string_equal(period_format(PERIOD_DAY, time).text, "2025-12-31");
    assert_false(date_parse("2026-02-30", &time));
    assert_false(date_parse("03/01/2026", &time));
    assert_string_equal(duration_format(26 * HOUR + 61 * SECOND).text, "1d2h");
    assert_string_equal(duration_format(0).text, "0s");
}

/* ---- Limits ---- */

TEST(limits_come_from_the_nearest_ancestor_and_follow_a_move)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "root", "annotations: {" SETTING("max-exec-time", "1h") "} | spec: {}");
    put(store, KIND_COHORT, "c", "spec: {parentName: root}");
    put_queue(store, "q", "cohortName: c, queueingStrategy: StrictFIFO, " QUOTA("cpu", "4"));
    ARRIVE(store, "greedy", .cpu = 1, .limit = 3601);
    ARRIVE(store, "plain", .cpu = 1);
    assert_waits(store, "ns/greedy", "ExceedsMaxExecTime",
                 "It asks for 3601 s, and the max-exec-time of ClusterQueue q is 3600 s");
    assert_int_equal(workload_named(store, "ns/plain")->core.limit, HOUR);

    put(store, KIND_COHORT, "c",
        "annotations: {" SETTING("default-exec-time", "10m") "} | spec: {parentName: root}");
    assert_int_equal(workload_named(store, "ns/plain")->core.limit, 600 * SECOND);
    put(store, KIND_COHORT, "c", "spec: {}");
    decide(store);
    assert_holders(store, "greedy plain");
    assert_int_equal(workload_named(store, "ns/plain")->core.limit, NEVER);
    cluster_free(store);
}

/* ---- min-run-time ---- */

TEST(a_preemptor_is_told_when_and_goes_ahead_then)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", SETTING("min-run-time", "100s"), PREEMPTS QUOTA("cpu", "3"));
    ARRIVE(store, "oldest", .cpu = 1);
    pass_time_to(store, 10);
    ARRIVE(store, "older", .cpu = 1);
    pass_time_to(store, 50);
    ARRIVE(store, "newest", .cpu = 1);
    ARRIVE(store, "urgent", .cpu = 2, .priority = 1);
    assert_waits(store, "ns/urgent", "WaitingForQuota", "it may preempt at 2026-01-01T00:01:50Z");
    pass_time_to(store, 109);
    assert_holders(store, "newest older oldest");
    pass_time_to(store, 110);
    assert_holders(store, "newest older! oldest!");
    cluster_free(store);
}

TEST(it_is_the_victims_queue_that_protects_it)
{
    for (int is_fair = 0; is_fair < 2; is_fair++) {
        struct store *store = cluster_create();

        store_set_fair_sharing(store, is_fair);
        put_queue(store, "q",
                  "cohortName: c, queueingStrategy: StrictFIFO, preemption: {reclaimWithinCohort: "
                  "Any}, " QUOTA("cpu", "2"));
        put_timed_queue(store, "other", SETTING("min-run-time", "1m"),
                        "cohortName: c, " QUOTA("cpu", "0"));
        ARRIVE(store, "borrower", "other", .cpu = 2);
        ARRIVE(store, "owner", .cpu = 2);
        pass_time_to(store, 59);
        assert_holders(store, "borrower");
        pass_time_to(store, 60);
        assert_holders(store, "borrower!");
        cluster_free(store);
    }
}

/* ---- evict-over-quota-after ---- */

#define EVICTS SETTING("evict-over-quota-after", "1m")

TEST(as_few_are_evicted_as_mend_the_limit_and_only_after_the_time)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", EVICTS, QUOTA("cpu", "10"));
    ARRIVE(store, "high", .cpu = 4, .priority = 2);
    ARRIVE(store, "large", .cpu = 5, .priority = 1);
    ARRIVE(store, "small", .cpu = 1);
    pass_time_to(store, 100);
    put_timed_queue(store, "q", EVICTS, QUOTA("cpu", "6"));

    /* Mended in time, so the minute starts anew. */
    pass_time_to(store, 150);
    put_timed_queue(store, "q", EVICTS, QUOTA("cpu", "10"));
    put_timed_queue(store, "q", EVICTS, QUOTA("cpu", "6"));
    pass_time_to(store, 209);
    assert_holders(store, "high large small");
    pass_time_to(store, 210);
    assert_holders(store, "high large! small");
    assert_string_equal(workload_named(store, "ns/large")->eviction->reason, "QuotaReduced");
    cluster_free(store);
}

TEST(only_what_is_over_its_own_quota_is_evicted)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "c", "annotations: {" EVICTS "} | spec: {" QUOTA("cpu", "4") "}");
    put_queue(store, "q", "cohortName: c, " QUOTA("cpu", "2"));
    put_queue(store, "other", "cohortName: c, " QUOTA("cpu", "2"));
    ARRIVE(store, "first", "other", .cpu = 2, .priority = 9);
    ARRIVE(store, "second", "other", .cpu = 2, .priority = 8);
    ARRIVE(store, "third", "other", .cpu = 2, .priority = 7);
    ARRIVE(store, "within", .cpu = 2);
    put(store, KIND_COHORT, "c", "annotations: {" EVICTS "} | spec: {" QUOTA("cpu", "1") "}");
    decide(store);
    pass_time_to(store, 60);
    assert_holders(store, "first second! third! within");
    cluster_free(store);
}

TEST(the_time_counts_from_the_condition_after_a_restart_and_spares_the_young)
{
    struct store *store = cluster_create();

    put_queue(store, "q", QUOTA("cpu", "2"));
    ARRIVE(store, "w", .cpu = 2);
    put(store, KIND_CLUSTER_QUEUE, "q",
        "annotations: {" EVICTS
            SETTING("min-run-time", "30s") "} | spec: {namespaceSelector: {}, " QUOTA(
                "cpu", "1") "}, "
                            "status: {conditions: [{type: WithinLimits, status: 'False', "
                            "lastTransitionTime: '2025-12-31T00:00:00Z'}]}");
    decide(store);
    pass_time_to(store, 29);
    assert_holders(store, "w");
    pass_time_to(store, 30);
    assert_holders(store, "w!");
    cluster_free(store);
}

TEST(a_spec_that_cannot_be_read_evicts_nothing)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", EVICTS, QUOTA("cpu", "2"));
    ARRIVE(store, "w", .cpu = 2);
    put_timed_queue(store, "q", EVICTS, QUOTA("cpu", "2, borrowingLimit: 1"));
    assert_true(member_breach(member_named(store, "q")).breach);
    pass_time_to(store, 600);
    assert_holders(store, "w");
    cluster_free(store);
}

/* ---- namespace-limit ---- */

TEST(a_namespace_at_its_limit_holds_up_no_other)
{
    static const char *const kinds[][2] = {
        {"", ""}, {"", "queueingStrategy: StrictFIFO, "}, {BACKFILL, ""}};

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        struct store *store = cluster_create();
        char *settings = xasprintf("%s" SETTING("namespace-limit", "cpu=3"), kinds[i][0]),
             *spec = xasprintf("%s" QUOTA("cpu", "7"), kinds[i][1]);

        put_timed_queue(store, "q", settings, spec);
        put(store, KIND_LOCAL_QUEUE, "b/q", "spec: {clusterQueue: q}");
        ARRIVE(store, "a1", .cpu = 2);
        ARRIVE(store, "a2", .cpu = 3);
        ARRIVE(store, "huge", .cpu = 4);
        ARRIVE(store, "b/b1", .cpu = 3);
        assert_holders(store, "b1 a1");
        assert_waits(store, "ns/a2", "NamespaceLimitExceeded",
                     "cpu is short by 2, because one namespace may hold only 3 in ClusterQueue q");
        assert_waits(store, "ns/huge", "NamespaceLimitExceeded", "even with nothing else running");
        leave(store, "a1");
        assert_holders(store, "b1 a2");
        leave(store, "b/b1");
        put_timed_queue(store, "q", kinds[i][0], spec);
        assert_holders(store, "a2 huge");
        free(settings);
        free(spec);
        cluster_free(store);
    }
}

TEST(the_limit_is_over_all_flavors_and_cuts_a_job_that_may_be_smaller)
{
    struct store *store = cluster_create();

    put(store, KIND_RESOURCE_FLAVOR, "g", "spec: {}");
    put_timed_queue(
        store, "q", SETTING("namespace-limit", "cpu=5"),
        "resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, "
        "nominalQuota: 3}]}, {name: g, resources: [{name: cpu, nominalQuota: 9}]}]}]");
    ARRIVE(store, "whole", .cpu = 3);
    ARRIVE(store, "part",
           .pod_set = "{count: 9, minCount: 1, template: {spec: {" ASKS("cpu: 1") "}}}");
    assert_int_equal(workload_named(store, "ns/part")->admission->pod_sets.items[0].count, 2);
    cluster_free(store);
}

/* ---- Budgets ---- */

static void assert_budget(const struct store *store, const char *member, const char *reason,
                          const char *text)
{
    assert_condition(
        member_within_budget(store, member_record_of(member_named(store, member))->budget), reason,
        text);
}

TEST(a_budget_that_is_spent_stops_new_work_until_its_period_ends)
{
    struct store *store = cluster_create();

    put(store, KIND_COHORT, "c",
        "annotations: {" SETTING("budget", "cpu=10h")
            SETTING("budget-period", "day") "} | spec: {}");
    put_queue(store, "q", "cohortName: c, queueingStrategy: StrictFIFO, " QUOTA("cpu", "9"));
    metering_start(store, true);
    ARRIVE(store, "running", .cpu = 4);
    pass_time_to(store, 8999);
    assert_budget(store, "c", "WithinBudget",
                  "cpu: 9.9h of 10h spent, 0.1h left. The day ends at 2026-01-02T00:00:00Z");

    pass_time_to(store, 9000);
    assert_budget(store, "c", "BudgetExhausted", "10h of 10h spent, 0h left");
    ARRIVE(store, "late", .cpu = 1);
    ARRIVE(store, "asks-nothing", .cpu = 0);
    assert_waits(
        store, "ns/late", "BudgetExhausted",
        "Cohort c has spent its budget of cpu for the day, which ends at 2026-01-02T00:00:00Z");
    pass_time_to(store, 86399);
    assert_holders(store, "asks-nothing running");
    pass_time_to(store, 86400);
    assert_holders(store, "asks-nothing late running");
    cluster_free(store);
}

TEST(what_a_queue_spent_stays_with_the_cohort_that_it_was_in)
{
    struct store *store = cluster_create();

    metering_start(store, true);
    put_queue(store, "q", "cohortName: old, " QUOTA("cpu", "9"));
    ARRIVE(store, "running", .cpu = 2);
    pass_time_to(store, 3600);
    put(store, KIND_COHORT, "old", "annotations: {" SETTING("budget", "cpu=2h") "} | spec: {}");
    put(store, KIND_COHORT, "new", "annotations: {" SETTING("budget", "cpu=100h") "} | spec: {}");
    ARRIVE(store, "held-back", .cpu = 1);
    assert_holders(store, "running");

    put_queue(store, "q", "cohortName: new, " QUOTA("cpu", "9"));
    decide(store);
    pass_time_to(store, 7200);
    assert_budget(store, "old", "BudgetExhausted", "2h of 2h spent");
    assert_budget(store, "new", "WithinBudget", "3h of 100h spent");
    cluster_free(store);
}

TEST(with_no_record_a_budget_is_not_said_to_hold)
{
    struct store *store = cluster_create();

    put_timed_queue(store, "q", SETTING("budget", "cpu=1h"), QUOTA("cpu", "9"));
    metering_start(store, false);
    ARRIVE(store, "running", .cpu = 1);
    assert_budget(store, "q", "UsageNotRecorded", "apply cohortd's CRDs");
    pass_time_to(store, 3600);
    assert_budget(store, "q", "BudgetExhausted", "1h of 1h spent");
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(a_malformed_value_is_named_and_counts_as_unset),
        cmocka_unit_test(the_calendar_is_utcs),
        cmocka_unit_test(limits_come_from_the_nearest_ancestor_and_follow_a_move),
        cmocka_unit_test(a_preemptor_is_told_when_and_goes_ahead_then),
        cmocka_unit_test(it_is_the_victims_queue_that_protects_it),
        cmocka_unit_test(as_few_are_evicted_as_mend_the_limit_and_only_after_the_time),
        cmocka_unit_test(only_what_is_over_its_own_quota_is_evicted),
        cmocka_unit_test(the_time_counts_from_the_condition_after_a_restart_and_spares_the_young),
        cmocka_unit_test(a_spec_that_cannot_be_read_evicts_nothing),
        cmocka_unit_test(a_namespace_at_its_limit_holds_up_no_other),
        cmocka_unit_test(the_limit_is_over_all_flavors_and_cuts_a_job_that_may_be_smaller),
        cmocka_unit_test(a_budget_that_is_spent_stops_new_work_until_its_period_ends),
        cmocka_unit_test(what_a_queue_spent_stays_with_the_cohort_that_it_was_in),
        cmocka_unit_test(with_no_record_a_budget_is_not_said_to_hold),
    };

    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
