/* Random trees under random traffic, with victims that linger and then come back. */
#include <assert.h>
#include <inttypes.h>

#include "../support/scenario.h"
#include "cohortd/clock.h"

#define COHORTS 3
#define QUEUES 5
#define WORKLOADS 24
#define FLAVORS 2

struct world {
    uint64_t seed, first_seed;
    struct store *store;
    bool has_strict_queue, has_changed_quota;
    char *bodies[WORKLOADS];
};

static const char *one_of(struct world *world, const char *a, const char *b, const char *c)
{
    return (const char *[]){a, b, c}[pick(&world->seed, 3)];
}

static void write_groups(struct world *world, struct buf *text, bool has_parent, unsigned most)
{
    buf_puts(text, "resourceGroups: [{coveredResources: [cpu, memory], flavors: [");
    for (unsigned flavor = 0, count = 1 + pick(&world->seed, FLAVORS); flavor < count; flavor++) {
        buf_printf(text, "{name: f%u, resources: [", flavor);
        for (int resource = 0; resource < 2; resource++) {
            unsigned nominal = pick(&world->seed, most);

            buf_printf(text, "{name: %s, nominalQuota: %u", resource ? "memory" : "cpu", nominal);
            if (has_parent && !pick(&world->seed, 3))
                buf_printf(text, ", borrowingLimit: %u", pick(&world->seed, 6));
            if (has_parent && !pick(&world->seed, 4))
                buf_printf(text, ", lendingLimit: %u", pick(&world->seed, nominal + 1));
            buf_puts(text, "}, ");
        }
        buf_puts(text, "]}, ");
    }
    buf_printf(text, "]}], fairSharing: {weight: %s}", one_of(world, "1", "1", "3"));
}

static void add_cohort(struct world *world, unsigned index)
{
    struct buf spec = {0};

    if (index)
        buf_printf(&spec, "parentName: c%u, ", pick(&world->seed, index));
    write_groups(world, &spec, index > 0, 3);
    put(world->store, KIND_COHORT, (char[]){'c', (char)('0' + index), 0}, "spec: {%s}", spec.data);
    buf_free(&spec);
}

static void add_queue(struct world *world, unsigned index, bool may_be_strict)
{
    const char *reclaim = one_of(world, "Never", "LowerPriority", "Any");
    bool strict = may_be_strict && !pick(&world->seed, 3);
    struct buf spec = {0};

    world->has_strict_queue |= strict;
    buf_printf(&spec, "cohortName: c%u, queueingStrategy: %s, ", pick(&world->seed, COHORTS),
               strict ? "StrictFIFO" : "BestEffortFIFO");
    buf_printf(&spec, "preemption: {withinClusterQueue: %s, reclaimWithinCohort: %s, ",
               one_of(world, "Never", "LowerPriority", "LowerOrNewerEqualPriority"), reclaim);
    buf_printf(&spec, "borrowWithinCohort: {policy: %s}}, ",
               strcmp(reclaim, "Never") != 0 ? one_of(world, "Never", "Never", "LowerPriority")
                                             : "Never");
    buf_printf(&spec, "flavorFungibility: {whenCanBorrow: %s, ",
               one_of(world, "MayStopSearch", "MayStopSearch", "TryNextFlavor"));
    buf_printf(&spec, "whenCanPreempt: %s}, ",
               one_of(world, "MayStopSearch", "TryNextFlavor", "TryNextFlavor"));
    write_groups(world, &spec, true, 7);
    put_queue(world->store, (char[]){'q', (char)('0' + index), 0}, spec.data);
    buf_free(&spec);
}

static void put_or_drop(struct world *world, unsigned index)
{
    char name[] = {'n', 's', '/', (char)('a' + index), 0};

    drop(world->store, KIND_WORKLOAD, name);
    if (world->bodies[index])
        put(world->store, KIND_WORKLOAD, name, "%s", world->bodies[index]);
}

static void change_a_workload(struct world *world)
{
    unsigned index = pick(&world->seed, WORKLOADS), queue = pick(&world->seed, QUEUES),
             priority = pick(&world->seed, 4);
    unsigned count = 1 + pick(&world->seed, 2), cpu = 1 + pick(&world->seed, 3),
             memory = pick(&world->seed, 3);

    store_settle(world->store, world->store->now + SECOND);
    string_replace(
        &world->bodies[index],
        !pick(&world->seed, 4)
            ? NULL
            : xasprintf("creationTimestamp: '%s' | spec: {queueName: q%u, priority: %u, podSets: "
                        "[{count: %u, template: {spec: {" ASKS("cpu: %u, memory: %u") "}}}]}",
                        time_format(world->store->now).text, queue, priority, count, cpu, memory));
    put_or_drop(world, index);
}

static void check_limits(const struct world *world)
{
    struct member *root = member_named(world->store, "c0");

    SUBTREE_FOR_EACH (member, root) {
        if (member_breach(member).breach && !world->has_changed_quota)
            fail_msg("seed %" PRIu64 ": %s breaks a limit", world->first_seed, member->name);
    }
}

static bool fits_in_flavor(const struct workload_record *workload, const struct cell *cell)
{
    const struct pod_set *pod_set = &workload->core.shape->pod_sets.items[0];

    VEC_FOR_EACH (request, &pod_set->requests) {
        const struct cell *own =
            member_cell(cell->member, (struct flavor_resource){cell->own.fr.flavor, request->name});
        if (request->value && request->value * pod_set->count > cell_room(own, VIEW_NOW))
            return false;
    }
    return true;
}

/* A StrictFIFO head may hold back its own queue, and borrowers of its quota. */
static void check_nothing_that_fits_waits(const struct world *world)
{
    TABLE_FOR_EACH (workload, world->store, KIND_WORKLOAD, struct workload_record) {
        if (workload->admission)
            continue;
        assert_non_null(scheduler_wait(&workload->core));
        VEC_FOR_EACH (cell, &workload->core.queue->member->cells) {
            assert_true((*cell)->usage[VIEW_SOON] == (*cell)->usage[VIEW_NOW]);
            if (!world->has_strict_queue && (*cell)->has_quota && fits_in_flavor(workload, *cell))
                fail_msg("seed %" PRIu64 ": %s fits, and waits", world->first_seed,
                         workload->record.key.name);
        }
    }
}

/* Outside a pass, a search for victims is never cut short by a bound. */
static void check_nothing_that_could_preempt_waits(const struct world *world)
{
    TABLE_FOR_EACH (workload, world->store, KIND_WORKLOAD, struct workload_record) {
        if (workload->admission || world->has_strict_queue)
            continue;

        struct proposal proposal = scheduler_propose(&world->store->scheduler, &workload->core);
        if (proposal_is_viable(&proposal))
            fail_msg("seed %" PRIu64 ": %s could preempt, and waits", world->first_seed,
                     workload->record.key.name);
        proposal_destroy(&proposal);
    }
}

/* Lets one victim go and come back. Returns false if there is none. */
static bool return_a_victim(struct world *world)
{
    unsigned victims[WORKLOADS], count = 0;

    TABLE_FOR_EACH (workload, world->store, KIND_WORKLOAD, struct workload_record)
        if (workload->eviction)
            victims[count++] = (unsigned)(workload->record.key.name[0] - 'a');
    if (count)
        put_or_drop(world, victims[pick(&world->seed, count)]);
    return count > 0;
}

/* What it holds, or why it waits, with no figures. */
static char *describe(const struct workload_record *workload)
{
    const struct wait *wait = scheduler_wait(&workload->core);
    if (!wait)
        return xstrdup(workload->eviction ? "evicted" : "admitted");

    char *message = wait_message(wait), *text = xasprintf("%s; %s", wait->reason, message);
    for (char *figure = text; (figure = strstr(figure, "short by "));) {
        figure += strlen("short by ");

        const char *end = figure + strcspn(figure, " ,");
        memmove(figure, end, strlen(end) + 1);
    }
    free(message);
    return text;
}

/* A Workload is not told of a further shortage while those that it was told of last. */
static bool still_holds(const char *told, const char *fresh)
{
    char *copy = xstrdup(told), *rest = copy;
    bool holds = true;

    for (char *part; holds && (part = strsep(&rest, ";:"));)
        holds = strstr(fresh, part) != NULL;
    free(copy);
    return holds;
}

/* The scheduler tries only what an event could help. To try everything must make no difference. */
static void check_against_full_pass(const struct world *world)
{
    char *told[WORKLOADS] = {0}, **next = told;

    TABLE_FOR_EACH (workload, world->store, KIND_WORKLOAD, struct workload_record)
        *next++ = describe(workload);
    ledger_touch(&world->store->ledger, member_named(world->store, "c0"));
    decide(world->store);
    next = told;
    TABLE_FOR_EACH (workload, world->store, KIND_WORKLOAD, struct workload_record) {
        char *fresh = describe(workload);

        assert(*next);
        /* A StrictFIFO head's guard on its quota shifts the blame, by who was tried first. */
        if (world->has_strict_queue)
            (*next)[strcspn(*next, ";")] = 0;
        if (!still_holds(*next, fresh))
            fail_msg("seed %" PRIu64 ": a full pass turns %s from\n%s\ninto\n%s", world->first_seed,
                     workload->record.key.name, *next, fresh);
        free(*next++);
        free(fresh);
    }
}

static void settle(struct world *world)
{
    for (int evictions = 0; decide(world->store), check_limits(world), return_a_victim(world);
         evictions++) {
        store_settle(world->store, world->store->now + SECOND);
        if (evictions > 20 * WORKLOADS)
            fail_msg("seed %" PRIu64 ": preemption does not settle", world->first_seed);
    }
    check_nothing_that_fits_waits(world);
    check_nothing_that_could_preempt_waits(world);

    /* In a pass that is often interrupted, a StrictFIFO head may guard its quota out of turn. */
    if (!pick(&world->seed, 4) && !(world->has_strict_queue && world->store->scheduler.slice))
        check_against_full_pass(world);
}

static void play(uint64_t seed, bool fair_sharing)
{
    struct world world = {
        seed << 32, seed,
        .store = store_create(&(struct store_options){"", .fair_sharing = fair_sharing})};

    /* In half of the worlds, passes are interrupted all the time. */
    world.store->scheduler.slice = seed % 2 ? 0 : 1 + pick(&world.seed, 300);
    store_settle(world.store, START_TIME);
    put(world.store, KIND_RESOURCE_FLAVOR, "f0", "spec: {}");
    put(world.store, KIND_RESOURCE_FLAVOR, "f1", "spec: {}");
    for (unsigned index = 0; index < COHORTS; index++)
        add_cohort(&world, index);
    for (unsigned index = 0; index < QUEUES; index++)
        add_queue(&world, index, seed % 3 == 0);

    for (int step = 0; step < 80; step++) {
        change_a_workload(&world);
        if (step > 50 && !pick(&world.seed, 8)) {
            add_queue(&world, pick(&world.seed, QUEUES), seed % 3 == 0);
            world.has_changed_quota = true;
        }
        /* Sometimes the next change comes in the middle of a pass. */
        if (!pick(&world.seed, 5)) {
            store_decide(world.store, 1);
            check_limits(&world);
            continue;
        }
        /* Sometimes the next change comes while victims are still leaving. */
        if (pick(&world.seed, 3)) {
            settle(&world);
        } else {
            decide(world.store);
            check_limits(&world);
        }
    }
    for (int index = 0; index < WORKLOADS; index++)
        free(world.bodies[index]);
    cluster_free(world.store);
}

static void play_all(bool fair_sharing)
{
    for (uint64_t seed = 1; seed <= property_seeds(150); seed++)
        play(seed, fair_sharing);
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
