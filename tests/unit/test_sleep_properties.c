/* A scheduler that lets queues sleep must decide, and explain, as one that looks at all of them. */
#include <inttypes.h>

#include "../support/scenario.h"
#include "cohortd/clock.h"

#define COHORTS 4
#define QUEUES 8
#define WORKLOADS 64

struct world {
    uint64_t seed;
    bool may_sleep;
    struct store *store;
    char *bodies[WORKLOADS];
    struct buf transcript;
    size_t work;
};

static const char *one_of(struct world *world, const char *a, const char *b, const char *c)
{
    return (const char *[]){a, b, c}[pick(&world->seed, 3)];
}

static void add_queue(struct world *world, unsigned index)
{
    unsigned cohort = pick(&world->seed, COHORTS), nominal = 1 + pick(&world->seed, 4);
    const char *within = one_of(world, "Never", "Never", "LowerPriority");
    const char *reclaim = one_of(world, "Never", "LowerPriority", "Any");
    const char *limit = one_of(world, "", ", borrowingLimit: 2", ", lendingLimit: 1");
    char *spec = xasprintf("cohortName: c%u, preemption: {withinClusterQueue: %s, "
                           "reclaimWithinCohort: %s}, " QUOTA("cpu", "%u%s"),
                           cohort, within, reclaim, nominal, limit);

    put_queue(world->store, (char[]){'q', (char)('0' + index), 0}, spec);
    free(spec);
}

/* It ends if it was there, and comes anew. */
static void resubmit(struct world *world, unsigned index)
{
    char *name = xasprintf("ns/%u", index);

    store_settle(world->store, world->store->now + SECOND);
    drop(world->store, KIND_WORKLOAD, name);
    put(world->store, KIND_WORKLOAD, name, "creationTimestamp: '%s' | %s",
        time_format(world->store->now).text, world->bodies[index]);
    free(name);
}

static void reshape(struct world *world, unsigned index)
{
    unsigned priority = pick(&world->seed, 3), cpu = pick(&world->seed, 4) ? 1 : 2;

    string_replace(&world->bodies[index],
                   xasprintf("spec: {queueName: q%u, priority: %u, podSets: [{template: "
                             "{spec: {" ASKS("cpu: %u") "}}}]}",
                             index % QUEUES, priority, cpu));
}

static const struct workload_record *workload_at(const struct world *world, unsigned index)
{
    char *name = xasprintf("%u", index);
    struct key key = {atom_find("ns"), atom_find(name)};

    free(name);
    return store_find(world->store, KIND_WORKLOAD, key);
}

static void note_state(struct world *world)
{
    for (unsigned index = 0; index < WORKLOADS; index++) {
        const struct workload_record *workload = workload_at(world, index);
        const struct wait *wait = scheduler_wait(&workload->core);
        char *state = wait ? wait_message(wait) : xstrdup(workload->eviction ? "evicted" : "runs");

        buf_printf(&world->transcript, "%u: %s\n", index, state);
        free(state);
    }
}

/* One decision at a time, so that neither goes by a proposal from before the last. */
static void decide_all(struct world *world)
{
    size_t work = world->store->scheduler.work;

    while (store_is_undecided(world->store)) {
        if (!world->may_sleep)
            member_named(world->store, "c0")->settled_version = 0;
        store_decide(world->store, 1);
    }
    world->work += world->store->scheduler.work - work;
    note_state(world);
}

static void take_a_step(struct world *world)
{
    unsigned index = pick(&world->seed, WORKLOADS);

    /* Mostly it is one that runs, and a victim before any other. */
    while (!workload_at(world, index)->admission && pick(&world->seed, 8))
        index = pick(&world->seed, WORKLOADS);
    for (unsigned other = 0; other < WORKLOADS; other++)
        if (workload_at(world, other)->eviction)
            index = other;
    if (!pick(&world->seed, 4))
        reshape(world, index);
    if (!pick(&world->seed, 30))
        add_queue(world, pick(&world->seed, QUEUES));
    resubmit(world, index);
    decide_all(world);
}

static struct world play(uint64_t seed, bool fair_sharing, bool may_sleep)
{
    struct world world = {
        seed << 32, may_sleep,
        .store = store_create(&(struct store_options){"", .fair_sharing = fair_sharing})};

    store_settle(world.store, START_TIME);
    put(world.store, KIND_RESOURCE_FLAVOR, "f", "spec: {}");
    put(world.store, KIND_COHORT, "c0", "spec: {}");
    for (unsigned index = 1; index < COHORTS; index++)
        put(world.store, KIND_COHORT, (char[]){'c', (char)('0' + index), 0},
            "spec: {parentName: c%u}", pick(&world.seed, index));
    for (unsigned index = 0; index < QUEUES; index++)
        add_queue(&world, index);
    for (unsigned index = 0; index < WORKLOADS; index++) {
        reshape(&world, index);
        resubmit(&world, index);
    }
    decide_all(&world);
    world.work = 0;
    for (int step = 0; step < 60; step++)
        take_a_step(&world);

    for (int index = 0; index < WORKLOADS; index++)
        free(world.bodies[index]);
    cluster_free(world.store);
    return world;
}

static void compare(uint64_t seed, const char *sleeping, const char *awake)
{
    size_t line = 0;

    for (size_t at = 0; sleeping[at] == awake[at]; at++) {
        if (!awake[at])
            return;
        line = awake[at] == '\n' ? at + 1 : line;
    }
    fail_msg("seed %" PRIu64 ": with sleep\n%.300s\nand without\n%.300s", seed, sleeping + line,
             awake + line);
}

static void play_all(bool fair_sharing)
{
    size_t worlds_with_less_work = 0;

    for (uint64_t seed = 1; seed <= property_seeds(12); seed++) {
        struct world sleeping = play(seed, fair_sharing, true),
                     awake = play(seed, fair_sharing, false);

        compare(seed, sleeping.transcript.data, awake.transcript.data);
        worlds_with_less_work += sleeping.work < awake.work;
        buf_free(&sleeping.transcript);
        buf_free(&awake.transcript);
    }
    assert_true(worlds_with_less_work > property_seeds(12) / 4);
}

TEST(by_priority)
{
    play_all(false);
}

TEST(by_fair_share)
{
    play_all(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_priority),
        cmocka_unit_test(by_fair_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
