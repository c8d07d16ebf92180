/* A tree with many different Workloads that cannot be admitted. The scheduler counts its work, so
 * these tests need no clock. */
#include <stdio.h>

#include "../support/scenario.h"

#define RUNNING 200
#define WAITING 1000
#define SLICE 10000

struct crowd {
    int queues;
    const char *spec;
    bool fair_sharing;
};

#define WITHIN "preemption: {withinClusterQueue: LowerPriority}"
#define RECLAIM "preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}"

static const struct crowd crowds[] = {
    {1, WITHIN, false},
    {1, RECLAIM, false},
    {1, RECLAIM, true},
    {50, WITHIN, false},
    {50, RECLAIM, false},
    {50, RECLAIM, true},
    {1, RECLAIM ", queueingStrategy: StrictFIFO", true},
    {50, RECLAIM ", queueingStrategy: StrictFIFO", true},
};

static void add(struct store *store, const char *prefix, int number, const char *queue,
                int priority, int millicores)
{
    char name[32], *pod = xasprintf(ASKS("cpu: %dm"), millicores);

    snprintf(name, sizeof name, "%s%d", prefix, number);
    put_workload(store, name, queue, priority, pod);
    free(pod);
}

static void add_to_crowd(struct store *store, const struct crowd *crowd, const char *prefix,
                         int number, int priority, int millicores)
{
    char queue[16];

    snprintf(queue, sizeof queue, "q%d", number % crowd->queues);
    add(store, prefix, number, queue, priority, millicores);
}

/* It asks for more than the half of its queue that it may evict. */
static void add_waiter(struct store *store, const struct crowd *crowd, int number)
{
    add_to_crowd(store, crowd, "waiting", number, 2,
                 RUNNING / crowd->queues * 500 + 501 + number / crowd->queues);
}

static void set_spare_quota(struct store *store, int millicores)
{
    put(store, KIND_COHORT, "crowded", "spec: {" QUOTA("cpu", "%dm") "}", 20000 + millicores);
}

/* Every queue is full, and a guest with a tiny share borrows the cohort's own quota. */
static struct store *gather(const struct crowd *crowd)
{
    struct store *store =
        store_create(&(struct store_options){"", .fair_sharing = crowd->fair_sharing});
    char *spec = xasprintf("cohortName: crowded, %s, " QUOTA("cpu", "%d"), crowd->spec,
                           RUNNING / crowd->queues);

    set_spare_quota(store, 100);
    put_queue(store, "calm", QUOTA("cpu", "100"));
    put_queue(store, "guest",
              "cohortName: crowded, fairSharing: {weight: 1e9}, " QUOTA("cpu", "0"));
    for (int i = 0; i < crowd->queues; i++) {
        char name[16];

        snprintf(name, sizeof name, "q%d", i);
        put_queue(store, name, spec);
    }
    for (int i = 0; i < RUNNING; i++)
        add_to_crowd(store, crowd, "running", i, i < RUNNING / 2 ? 1 : 3, 1000);
    for (int i = 0; i < 20; i++)
        add(store, "borrowing", i, "guest", 1, 1000);
    decide(store);
    for (int i = 0; i < WAITING; i++)
        add_waiter(store, crowd, i);
    store->scheduler.slice = SLICE;
    free(spec);
    return store;
}

/* A turn may run over its slice, but not by much. Returns its decisions. */
static size_t take_turn(struct store *store)
{
    size_t before = store->scheduler.work, made = store_decide(store, 16);

    assert_in_range(store->scheduler.work - before, 0, 4 * SLICE);
    return made;
}

/* Returns the work that it took. */
static size_t come_to_rest(struct store *store)
{
    size_t before = store->scheduler.work;

    for (int turns = 0; store_is_undecided(store); turns++) {
        assert_true(turns < 10000);
        take_turn(store);
    }
    store_take_changes(store, NULL, NULL);
    return store->scheduler.work - before;
}

static void assert_other_tree_goes_next(struct store *store, int number)
{
    char name[32];

    take_turn(store);
    add(store, "calm", number, "calm", 0, 1000);
    assert_int_equal(take_turn(store), 1);
    snprintf(name, sizeof name, "ns/calm%d", number);
    assert_non_null(workload_named(store, name)->admission);
}

static void hold_up_nobody(const struct crowd *crowd)
{
    struct store *store = gather(crowd);
    bool is_strict = strstr(crowd->spec, "StrictFIFO") != NULL;
    size_t at_start = store->scheduler.work;

    assert_other_tree_goes_next(store, 1);
    come_to_rest(store);
    size_t full_pass = store->scheduler.work - at_start;

    /* An arrival is the only one that is tried, beside the heads that guard their quota. */
    add_waiter(store, crowd, WAITING);
    assert_in_range(come_to_rest(store), 1, is_strict ? full_pass : full_pass / 50);

    /* Nor does a change of usage retry those that it leaves out of reach. */
    add(store, "small", 0, "guest", 1, 1);
    size_t after_usage = come_to_rest(store);
    if (!crowd->fair_sharing)
        assert_in_range(after_usage, 1, full_pass / 10);

    set_spare_quota(store, 200);
    assert_other_tree_goes_next(store, 2);
    come_to_rest(store);
    TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record) {
        assert_null(workload->eviction);
        assert_true(workload->admission || scheduler_wait(&workload->core));
    }

    /* Enough for the first that waits, once it has evicted what it may. */
    set_spare_quota(store, 502);
    come_to_rest(store);
    assert_waits(store, "ns/waiting0", "WaitingForPreemptedWorkloads", "short by");
    cluster_free(store);
}

TEST(a_crowd_holds_up_neither_the_loop_nor_another_tree)
{
    for (size_t i = 0; i < ARRAY_SIZE(crowds); i++)
        hold_up_nobody(&crowds[i]);
}

/* The crowd is tried anew after every turn, so its search never ends. */
TEST(a_crowd_does_not_starve_a_queue_in_its_own_tree)
{
    struct store *store = gather(&(struct crowd){1, RECLAIM, true});

    add(store, "small", 0, "guest", 1, 1);
    for (int turn = 0; turn < 10; turn++) {
        set_spare_quota(store, 100 + turn);
        take_turn(store);
    }
    assert_true(store_is_undecided(store));
    assert_non_null(workload_named(store, "ns/small0")->admission);
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crowd_holds_up_neither_the_loop_nor_another_tree),
        cmocka_unit_test(a_crowd_does_not_starve_a_queue_in_its_own_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
