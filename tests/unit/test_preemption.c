/* Preemptions that set off others: which are a circle, and what they add up to. */
#include <stdio.h>

#include "../support/scenario.h"
#include "cohortd/clock.h"

#define CPU(amount) ASKS("cpu: " amount)
#define BLOCK_TIME (5 * 60 * SECOND)

/* Evicted Workloads leave, and new ones that are just like them arrive. Returns how many. */
static int replace_victims(struct store *store)
{
    VEC(const struct workload_record *) victims = {0};

    TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
        if (workload->eviction)
            VEC_PUSH(&victims, workload);
    VEC_FOR_EACH (victim, &victims) {
        const struct api_workload *spec = workload_spec(*victim);
        char *name = key_format((*victim)->record.key);
        char *body = xasprintf(
            "creationTimestamp: '%s' | spec: {queueName: %s, priority: %d, podSets: %s}",
            time_format(store->now).text, spec->queue_name, (int)spec->priority, spec->pod_sets);

        drop(store, KIND_WORKLOAD, name);
        put(store, KIND_WORKLOAD, name, "%s", body);
        free(name);
        free(body);
    }

    int count = (int)victims.count;
    vec_free(&victims);
    return count;
}

/* Returns how many evictions it took. */
static int settle(struct store *store)
{
    int evictions = 0;

    for (int more; decide(store), (more = replace_victims(store)); evictions += more)
        assert_true(evictions < 100);
    return evictions;
}

TEST(one_victim_of_many_preemptors_is_no_circle)
{
    struct store *store = cluster_create();
    char name[16];

    put_queue(store, "q", "preemption: {withinClusterQueue: LowerPriority}, " QUOTA("cpu", "1"));
    put_workload(store, "low", "q", 0, CPU("1"));
    decide(store);
    for (int priority = 100; priority > 80; priority--) {
        snprintf(name, sizeof name, "w%d", priority);
        put_workload(store, name, "q", priority, CPU("1"));
        assert_int_equal(settle(store), 1);
        assert_holders(store, name);
        snprintf(name, sizeof name, "ns/w%d", priority);
        drop(store, KIND_WORKLOAD, name);
        assert_int_equal(settle(store), 0);
        assert_holders(store, "low");
    }
    cluster_free(store);
}

/* Each newcomer is like the last victim, so it inherits that one's chain. */
TEST(newcomers_that_look_like_the_last_victim_are_no_circle)
{
    struct store *store = cluster_create();

    put_queue(store, "q", "preemption: {withinClusterQueue: LowerPriority}, " QUOTA("cpu", "1"));
    for (int priority = 100; priority > 80; priority--) {
        put_workload(store, "victim", "q", priority - 1, CPU("1"));
        decide(store);
        put_workload(store, "preemptor", "q", priority, CPU("1"));
        decide(store);
        assert_holders(store, "victim!");
        drop(store, KIND_WORKLOAD, "ns/victim");
        decide(store);
        assert_holders(store, "preemptor");
        drop(store, KIND_WORKLOAD, "ns/preemptor");
    }
    cluster_free(store);
}

TEST(one_preemptor_after_another_takes_back_what_was_lent)
{
    struct store *store = cluster_create();

    put_queue(store, "owner",
              "cohortName: c, preemption: {reclaimWithinCohort: Any}, " QUOTA("cpu", "1"));
    put_queue(store, "guest", "cohortName: c, " QUOTA("cpu", "0"));
    put_workload(store, "borrower", "guest", 9, CPU("1"));
    for (int round = 0; round < 20; round++) {
        assert_int_equal(settle(store), 0);
        put_workload(store, "own", "owner", 0, CPU("1"));
        assert_int_equal(settle(store), 1);
        assert_holders(store, "own");
        drop(store, KIND_WORKLOAD, "ns/own");
    }
    cluster_free(store);
}

#define OWNS(a, b, c)                                                                             \
    "cohortName: c, preemption: {reclaimWithinCohort: Any}, resourceGroups: [{coveredResources: " \
    "[x/a, x/b, x/c], flavors: [{name: f, resources: [{name: x/a, nominalQuota: " #a "}, "        \
    "{name: x/b, nominalQuota: " #b "}, {name: x/c, nominalQuota: " #c "}]}]}]"

static const struct workload_record *find_blocked(const struct store *store)
{
    const struct workload_record *blocked = NULL;

    TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record) {
        char *message = workload->admission ? NULL : wait_message(scheduler_wait(&workload->core));

        if (message && strstr(message, "going round in a circle"))
            blocked = workload;
        free(message);
    }
    return blocked;
}

/* Each of three queues owns a resource that the next one's Workload borrows. */
TEST(a_circle_is_blocked_and_the_block_ends_by_itself)
{
    struct store *store = store_create(&(struct store_options){"", .fair_sharing = true});

    put_queue(store, "qa", OWNS(1, 0, 0));
    put_queue(store, "qb", OWNS(0, 1, 0));
    put_queue(store, "qc", OWNS(0, 0, 1));
    put_workload(store, "a", "qa", 0, ASKS("x/a: 1, x/b: 1"));
    put_workload(store, "b", "qb", 0, ASKS("x/b: 1, x/c: 1"));
    put_workload(store, "c", "qc", 0, ASKS("x/c: 1, x/a: 1"));
    assert_in_range(settle(store), 3, 20);
    assert_non_null(find_blocked(store));

    for (int round = 0; round < 3; round++) {
        int64_t due = store_deadline(store);

        assert_true(due == store->now + BLOCK_TIME);
        store_settle(store, due - 1);
        assert_false(store_is_undecided(store));
        store_settle(store, due);
        assert_in_range(settle(store), 1, 3);
        assert_non_null(find_blocked(store));
    }
    cluster_free(store);
}

static void put_share(struct store *store, const char *name, const char *parent, const char *weight,
                      const char *reclaim)
{
    char *cohort = xasprintf("%s-cohort", name);
    char *spec =
        xasprintf("cohortName: %s, preemption: {reclaimWithinCohort: %s}, " QUOTA("cpu", "0"),
                  cohort, reclaim);

    put(store, KIND_COHORT, cohort, "spec: {parentName: %s, fairSharing: {weight: %s}}", parent,
        weight);
    put_queue(store, name, spec);
    free(cohort);
    free(spec);
}

static void assert_evicted_from(const struct store *store, const char *queue, int expected)
{
    int count = 0;

    LIST_FOR_EACH (holder, &member_named(store, queue)->queue->holders, struct workload, link)
        count += holder->evicted;
    assert_int_equal(count, expected);
}

static void share_out_among_arrivals(int arrivals_per_pass)
{
    struct store *store = store_create(&(struct store_options){"", .fair_sharing = true});
    int arrivals = 0;

    put(store, KIND_COHORT, "root", "spec: {" QUOTA("cpu", "12") "}");
    put(store, KIND_COHORT, "r", "spec: {parentName: root}");
    put_share(store, "x", "root", "0.5", "Never");
    put_share(store, "c", "r", "1", "LowerPriority");
    put_share(store, "p", "r", "1", "LowerPriority");
    put_share(store, "l", "r", "2", "LowerPriority");
    for (const char *round = "123456"; *round; round++)
        for (const char *queue = "xp"; *queue; queue++)
            put_workload(store, (char[]){*queue, '-', *round, 0}, (char[]){*queue, 0}, -1,
                         CPU("1"));
    decide(store);
    for (const char *round = "123456"; *round; round++) {
        for (const char *queue = "cplx"; *queue; queue++) {
            put_workload(store, (char[]){*queue, *round, 0}, (char[]){*queue, 0}, 100, CPU("1"));
            if (++arrivals % arrivals_per_pass == 0)
                decide(store);
        }
    }
    decide(store);
    assert_evicted_from(store, "x", 2);
    assert_evicted_from(store, "p", 4);
    assert_int_equal(settle(store), 6);
    assert_figure(store, "x", "cpu", USED, "4");
    assert_figure(store, "c", "cpu", USED, "2");
    assert_figure(store, "p", "cpu", USED, "2");
    assert_figure(store, "l", "cpu", USED, "4");
    cluster_free(store);
}

TEST(shares_come_out_fair_though_evictions_end_after_all_arrivals)
{
    for (int arrivals_per_pass = 1; arrivals_per_pass <= 24; arrivals_per_pass++)
        share_out_among_arrivals(arrivals_per_pass);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_victim_of_many_preemptors_is_no_circle),
        cmocka_unit_test(newcomers_that_look_like_the_last_victim_are_no_circle),
        cmocka_unit_test(one_preemptor_after_another_takes_back_what_was_lent),
        cmocka_unit_test(a_circle_is_blocked_and_the_block_ends_by_itself),
        cmocka_unit_test(shares_come_out_fair_though_evictions_end_after_all_arrivals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
