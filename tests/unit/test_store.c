/* Whatever events led to a set of objects, the store must equal one that was given just that set,
 * in another order. And whatever changed must have been reported. */
#include <inttypes.h>
#include <stdio.h>

#include "../support/cluster.h"
#include "cohortd/clock.h"

#define NAMES 4

struct shelf {
    enum kind_id kind;
    const char *prefix;
    void (*write)(uint64_t *seed, struct buf *body);
};

static void write_quota(uint64_t *seed, struct buf *body)
{
    static const char *const limits[] = {"", "", ", borrowingLimit: 1", ", lendingLimit: 2"};
    unsigned flavor = pick(seed, NAMES);

    buf_puts(body, "resourceGroups: [{coveredResources: [cpu], flavors: [");
    for (unsigned count = pick(seed, 3); count--; flavor = (flavor + 1) % NAMES)
        buf_printf(body, "{name: f%u, resources: [{name: cpu, nominalQuota: %u%s}]},", flavor,
                   pick(seed, 9), limits[pick(seed, 4)]);
    buf_puts(body, "]}]}");
}

static void write_cohort(uint64_t *seed, struct buf *body)
{
    buf_puts(body, "spec: {");
    if (pick(seed, 4))
        buf_printf(body, "parentName: c%u, ", pick(seed, NAMES + 1));
    write_quota(seed, body);
}

static void write_queue(uint64_t *seed, struct buf *body)
{
    buf_printf(body, "spec: {cohortName: c%u, namespaceSelector: {%s}, ", pick(seed, NAMES + 1),
               pick(seed, 3) ? "" : "matchLabels: {team: t0}");
    write_quota(seed, body);
}

static void write_local_queue(uint64_t *seed, struct buf *body)
{
    buf_printf(body, "spec: {clusterQueue: q%u}", pick(seed, NAMES));
}

static void write_flavor(uint64_t *seed, struct buf *body)
{
    buf_printf(body, "spec: {nodeLabels: {pool: p%u}}", pick(seed, 2));
}

static void write_namespace(uint64_t *seed, struct buf *body)
{
    buf_printf(body, "labels: {team: t%u, cohortd.io/cohort: c%u} |", pick(seed, 2),
               pick(seed, NAMES + 2));
}

static void write_node(uint64_t *seed, struct buf *body)
{
    buf_printf(
        body,
        "labels: {pool: p%u} | spec: {unschedulable: %s}, status: {allocatable: {cpu: %u}, %s}",
        pick(seed, 3), pick(seed, 5) ? "false" : "true", pick(seed, 9), pick(seed, 4) ? READY : "");
}

static void write_pod(uint64_t *seed, struct buf *body)
{
    if (!pick(seed, 3))
        buf_printf(body, "deletionTimestamp: '%s', ",
                   time_format(START_TIME + pick(seed, 200) * SECOND).text);
    buf_printf(body, IN_QUEUE("l%u") "status: {phase: %s}, spec: {" ASKS("cpu: %u"),
               pick(seed, NAMES + 2), pick(seed, 8) ? "Running" : "Failed", pick(seed, 5));
    if (pick(seed, 6))
        buf_printf(body, ", nodeName: n%u", pick(seed, NAMES));
    buf_puts(body, "}");
}

static const struct shelf shelves[] = {
    {KIND_COHORT, "c", write_cohort},
    {KIND_CLUSTER_QUEUE, "q", write_queue},
    {KIND_LOCAL_QUEUE, "ns0/l", write_local_queue},
    {KIND_RESOURCE_FLAVOR, "f", write_flavor},
    {KIND_NAMESPACE, "ns", write_namespace},
    {KIND_NODE, "n", write_node},
    {KIND_POD, "ns0/p", write_pod},
    {KIND_POD, "ns0/r", write_pod},
    {KIND_POD, "ns1/p", write_pod},
};

#define OBJECTS (ARRAY_SIZE(shelves) * NAMES)

struct world {
    uint64_t seed;
    struct store *store;
    char *objects[OBJECTS];
    char *reported[OBJECTS]; /* What each looked like when the store last said that it changed. */
};

static const struct shelf *shelf_of(size_t index)
{
    return &shelves[index / NAMES];
}

static void put_condition(struct buf *text, struct condition condition)
{
    buf_printf(text, " %s(%s)", condition.reason, condition.message);
    free(condition.message);
}

static void put_resources(struct buf *text, const resource_vec *resources)
{
    VEC_FOR_EACH (resource, resources)
        buf_printf(text, " %s=%" PRId64, resource->name, (int64_t)resource->value);
    buf_puts(text, ";");
}

static void describe_member(struct buf *text, const struct store *store,
                            const struct member *member)
{
    VEC_FOR_EACH (cell, &member->cells) {
        buf_printf(text, " %s:", (*cell)->own.fr.flavor);
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            buf_printf(text, " %" PRId64, (int64_t)cell_figure(store, *cell, figure));
    }
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        buf_printf(text, " %" PRId64, member->tallies[tally]);
    put_condition(text, member_active(store, member));
    put_condition(text, member_within_limits(member));
    put_condition(text, member_backed(store, member));
}

static void describe_flavor(struct buf *text, const struct store *store, atom name)
{
    const struct supply *supply = store_supply(store, name);
    resource_vec promised = flavor_promised(store, name);

    buf_printf(text, "%" PRId64, supply->nodes);
    put_resources(text, &supply->capacity);
    put_resources(text, &supply->allocated);
    put_resources(text, &supply->releasing);
    put_resources(text, &supply->idle);
    put_resources(text, &promised);
    resources_free(&promised);
}

static struct record *record_at(const struct store *store, size_t index)
{
    char name[16];

    snprintf(name, sizeof name, "%s%zu", shelf_of(index)->prefix, index % NAMES);
    struct record *record =
        (void *)store_find(store, shelf_of(index)->kind, cluster_key(atom_find(name)));
    return record && record->exists ? record : NULL;
}

static char *describe(const struct store *store, size_t index)
{
    const struct record *record = record_at(store, index);
    struct buf text = {0};

    if (record && (record->kind == KIND_COHORT || record->kind == KIND_CLUSTER_QUEUE))
        describe_member(&text, store, &((const struct member_record *)record)->member);
    if (record && record->kind == KIND_RESOURCE_FLAVOR)
        describe_flavor(&text, store, record->key.name);
    return buf_take(&text);
}

static void on_change(void *world_, const struct record *record)
{
    struct world *world = world_;

    for (size_t i = 0; i < OBJECTS; i++)
        if (record_at(world->store, i) == record)
            string_replace(&world->reported[i], describe(world->store, i));
}

static void change_something(struct world *world)
{
    size_t index = pick(&world->seed, OBJECTS);
    const struct shelf *shelf = shelf_of(index);
    struct buf name = {0}, body = {0};

    buf_printf(&name, "%s%zu", shelf->prefix, index % NAMES);
    shelf->write(&world->seed, &body);
    string_replace(&world->objects[index], object_json(name.data, body.data));
    if (pick(&world->seed, 6)) {
        store_put(world->store, shelf->kind, span_of(world->objects[index]));
    } else {
        store_delete(world->store, shelf->kind, span_of(world->objects[index]));
        string_replace(&world->objects[index], NULL);
        string_replace(&world->reported[index], NULL);
    }
    buf_free(&name);
    buf_free(&body);
}

static void check(struct world *world)
{
    struct store *fresh = cluster_create();
    size_t start = pick(&world->seed, OBJECTS);

    for (size_t step = 0; step < OBJECTS; step++) {
        size_t index = (start + step * 97) % OBJECTS;
        if (world->objects[index])
            store_put(fresh, shelf_of(index)->kind, span_of(world->objects[index]));
    }
    store_settle(fresh, world->store->now);
    for (size_t i = 0; i < OBJECTS; i++) {
        char *expected = describe(fresh, i), *actual = describe(world->store, i);

        assert_string_equal(actual, expected);
        assert_string_equal(or_empty(world->reported[i]), expected);
        free(expected);
        free(actual);
    }
    store_free(fresh);
}

TEST(the_incremental_store_equals_a_fresh_one)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct world world = {.seed = seed << 32, .store = cluster_create()};

        for (int event = 0; event < 300; event++) {
            /* Half of the seeds let changes pile up before the store settles. */
            for (unsigned burst = seed % 2 ? 0 : pick(&world.seed, 4); burst--;)
                change_something(&world);
            change_something(&world);
            store_settle(world.store, START_TIME + event * SECOND);
            store_take_changes(world.store, on_change, &world);
            store_take_dirty_trees(world.store, on_change, &world);
            check(&world);
        }
        for (size_t i = 0; i < OBJECTS; i++) {
            free(world.objects[i]);
            free(world.reported[i]);
        }
        cluster_free(world.store);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_incremental_store_equals_a_fresh_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
