/* What devices cost, and how the ledger and the nodes count them. */
#include <inttypes.h>

#include "../support/cluster.h"
#include "cohortd/yaml.h"

#define MAPPINGS                                                                         \
    "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, resources: "       \
    "{deviceClassMappings: [{name: gpus, deviceClassNames: [whole, spare]}, "            \
    "{name: vram, deviceClassNames: [part], sources: [{counter: {name: memory, driver: " \
    "parts}}]}]}}"

#define OF_DRIVER(name) "selectors: [{cel: {expression: 'device.driver == \"" name "\"'}}]"
#define CLAIMS(template) "resourceClaims: [{name: c, resourceClaimTemplateName: " template "}]"
#define EXACTLY(fields) "{name: r, exactly: {deviceClassName: " fields "}}"
#define PART(name, size) \
    "{name: " name ", consumesCounters: [{counters: {memory: {value: " size "}}}]}"
#define POD(name) "{resource: pods, name: " name "}"

static struct configuration configuration;

static struct store *empty_store(void)
{
    struct store *store =
        store_create(&(struct store_options){"cohortd.io/cohort", .configuration = &configuration});

    store_settle(store, START_TIME);
    return store;
}

static void put_quota(struct store *store)
{
    put(store, KIND_RESOURCE_FLAVOR, "f", "spec: {}");
    put(store, KIND_NAMESPACE, "ns", IN_COHORT("org"));
    put(store, KIND_COHORT, "org",
        "spec: {resourceGroups: [{coveredResources: [gpus, vram], flavors: [{name: f, resources: "
        "[{name: gpus, nominalQuota: 3}, {name: vram, nominalQuota: 80}]}]}]}");
}

static void configure(void)
{
    cJSON *documents;

    assert_null(yaml_read(span_of(MAPPINGS), &documents));
    assert_null(configuration_decode(documents->child, &configuration));
    cJSON_Delete(documents);
}

static struct store *scene(void)
{
    configure();

    struct store *store = empty_store();
    put_quota(store);
    put(store, KIND_NODE, "m", "status: {allocatable: {pods: 9}, " READY "}");
    put(store, KIND_DEVICE_CLASS, "whole", "spec: {" OF_DRIVER("wholes") "}");
    put(store, KIND_DEVICE_CLASS, "part", "spec: {" OF_DRIVER("parts") "}");
    put(store, KIND_RESOURCE_SLICE, "w",
        "spec: {driver: wholes, nodeName: m, pool: {name: m}, devices: [{name: a}, {name: b}]}");
    put(store, KIND_RESOURCE_SLICE, "p",
        "spec: {driver: parts, nodeName: m, pool: {name: m}, sharedCounters: [{counters: {memory: "
        "{value: 80}}}], devices: [" PART("small", "10") ", " PART("large", "40") "]}");
    return store;
}

static void finish(struct store *store)
{
    store_free(store);
    configuration_destroy(&configuration);
    assert_int_equal(atom_count(), 0);
}

static void put_amounts(struct buf *text, const resource_vec *amounts)
{
    VEC_FOR_EACH (amount, amounts)
        buf_printf(text, "%s=%" PRId64 " ", amount->name, (int64_t)amount->value);
}

/* What each pod of the Workload "w" is charged, or why it cannot be. */
static void assert_price(const struct store *store, const char *expected)
{
    const struct shape_record *shape = workload_shape(
        store_find(store, KIND_WORKLOAD, (struct key){atom_find("ns"), atom_find("w")}));
    struct buf text = {0};

    put_amounts(&text, &shape->shape.pod_sets.items[0].requests);
    if (shape->error)
        assert_contains(shape->error, expected);
    else
        assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

static void put_workload(struct store *store, const char *pod_spec)
{
    put(store, KIND_WORKLOAD, "ns/w", "spec: {podSets: [{template: {spec: {%s}}}]}", pod_spec);
}

TEST(a_template_is_priced_or_says_why_not)
{
    static const char *const cases[][2] = {
        {EXACTLY("whole"), "gpus=1 "},
        {EXACTLY("whole, count: 2") ", " EXACTLY("spare, count: 3"), "gpus=5 "},
        {EXACTLY("whole, count: 9223372036854775807") ", " EXACTLY("whole"),
         "gpus=9223372036854775807 "},
        {EXACTLY("part, count: 2"), "vram=80 "},
        {EXACTLY("other, adminAccess: true"), ""},
        {EXACTLY("other"), "request r: DeviceClass other is not in resources.deviceClassMappings"},
        {EXACTLY("whole, allocationMode: All"), "allocationMode All cannot be priced"},
        {"{name: r, firstAvailable: [{name: a, deviceClassName: whole}]}", "firstAvailable"},
    };
    struct store *store = scene();

    put_workload(store, CLAIMS("t"));
    assert_price(store, "ResourceClaimTemplate t does not exist");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        put(store, KIND_CLAIM_TEMPLATE, "ns/t", "spec: {spec: {devices: {requests: [%s]}}}",
            cases[i][0]);
        assert_price(store, cases[i][1]);
    }
    put(store, KIND_CLAIM_TEMPLATE, "ns/t",
        "spec: {spec: {devices: {requests: [" EXACTLY("part") "]}}}");
    drop(store, KIND_RESOURCE_SLICE, "p");
    assert_price(store, "no ResourceSlice has a device of DeviceClass part");

    store_apply(
        store, &(struct watch_event){WATCH_SYNC_CHANGED, KIND_RESOURCE_CLAIM, .sync = SYNC_BROKEN});
    store_settle(store, START_TIME);
    assert_price(store, "cannot watch resourceclaims");
    put_workload(store, "resourceClaims: [{name: c, resourceClaimName: shared}]");
    assert_price(store, "ResourceClaim shared cannot be priced");
    finish(store);
}

TEST(an_extended_resource_is_charged_once_by_the_newest_class)
{
    struct store *store = scene();

    put_workload(store, ASKS("a.io/gpu: 2"));
    put(store, KIND_POD, "ns/p", "spec: {nodeName: m, " ASKS("a.io/gpu: 2") "}");
    assert_price(store, "a.io/gpu=2 ");
    put(store, KIND_DEVICE_CLASS, "spare", "spec: {extendedResourceName: a.io/gpu}");
    assert_price(store, "gpus=2 ");
    put(store, KIND_RESOURCE_CLAIM, "ns/c",
        "annotations: {resource.kubernetes.io/extended-resource-claim: 'true'} | spec: {devices: "
        "{requests: [" EXACTLY("spare") "]}}, status: {reservedFor: [" POD(
            "p") "], allocation: {devices: {results: [{request: r}, {request: r}]}}}");
    assert_figure(store, "org", "gpus", USED, "2");

    put(store, KIND_DEVICE_CLASS, "unmapped",
        "creationTimestamp: '2026-01-01T00:00:00Z' | spec: {extendedResourceName: a.io/gpu}");
    assert_price(store, "a.io/gpu=2 ");
    assert_figure(store, "org", "gpus", USED, "0");
    put(store, KIND_DEVICE_CLASS, "part",
        "creationTimestamp: '2026-01-01T00:00:00Z' | spec: {extendedResourceName: a.io/gpu}");
    assert_price(store, "DeviceClass part, which is charged by a counter");
    finish(store);
}

static void put_claim(struct store *store, const char *class, const char *device,
                      const char *consumers)
{
    put(store, KIND_RESOURCE_CLAIM, "ns/c",
        "spec: {devices: {requests: [{name: r, firstAvailable: [{name: x, deviceClassName: "
        "%s}]}]}},"
        " status: {reservedFor: [%s], allocation: {devices: {results: [{request: r/x, pool: m, %s}]"
        "}, nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, "
        "values: [m]}]}]}}}",
        class, consumers, device);
}

static int64_t idle(const struct store *store, const char *resource)
{
    return (int64_t)resources_get(&store_supply(store, atom_find("f"))->idle, atom_find(resource));
}

TEST(a_shared_claim_is_charged_once_for_as_long_as_it_is_held)
{
    struct store *store = scene();

    put_claim(store, "whole", "driver: wholes, device: a", POD("a") ", " POD("b"));
    put(store, KIND_POD, "ns/a", "spec: {nodeName: m}");
    put(store, KIND_POD, "ns/b", "spec: {nodeName: m}");
    assert_figure(store, "org", "gpus", USED, "1");
    assert_int_equal(idle(store, "gpus"), 1);

    put(store, KIND_POD, "ns/a", "deletionTimestamp: '2026-01-01T00:00:00Z' | spec: {nodeName: m}");
    assert_figure(store, "org", "gpus", RELEASING, "0");
    drop(store, KIND_POD, "ns/b");
    assert_figure(store, "org", "gpus", RELEASING, "1");
    drop(store, KIND_POD, "ns/a");
    assert_figure(store, "org", "gpus", USED, "0");

    put_claim(store, "part", "driver: parts, device: small", "");
    assert_figure(store, "org", "vram", USED, "10");
    assert_int_equal(idle(store, "vram"), 70);
    assert_int_equal(member_named(store, "org")->tallies[TALLY_PODS_LIVE], 0);
    put_claim(store, "part", "driver: parts, device: gone", "");
    assert_figure(store, "org", "vram", USED, "40");
    put_claim(store, "whole", "driver: wholes, device: a, adminAccess: true", "");
    assert_figure(store, "org", "gpus", USED, "0");
    finish(store);
}

TEST(backed_counts_the_newest_generation_of_a_pool_and_admits_what_it_cannot_count)
{
    struct store *store = scene();
    const struct member *org = member_named(store, "org");

    assert_condition(member_backed(store, org), "InsufficientCapacity", "hold 2: short by 1");
    put(store, KIND_RESOURCE_SLICE, "w2",
        "spec: {driver: wholes, nodeName: m, pool: {name: m, generation: 1}, "
        "devices: [{name: a}, {name: b}, {name: c}]}");
    assert_figure(store, "org", "gpus", CAPACITY, "3");
    assert_condition(member_backed(store, org), "Backed", "");

    put(store, KIND_RESOURCE_SLICE, "w2", "spec: {driver: wholes, allNodes: true}");
    assert_condition(member_backed(store, org), "DevicesNotCounted", "not on one node");
    drop(store, KIND_RESOURCE_SLICE, "w2");
    put(store, KIND_DEVICE_CLASS, "spare", "spec: {}");
    assert_condition(member_backed(store, org), "DevicesNotCounted", "DeviceClass spare");
    finish(store);
}

/* ---- Any order of events ---- */

static const struct {
    enum kind_id kind;
    const char *name;
} slots[] = {
    {KIND_DEVICE_CLASS, "whole"},
    {KIND_DEVICE_CLASS, "part"},
    {KIND_NODE, "n0"},
    {KIND_NODE, "n1"},
    {KIND_RESOURCE_SLICE, "s0"},
    {KIND_RESOURCE_SLICE, "s1"},
    {KIND_RESOURCE_SLICE, "s2"},
    {KIND_POD, "ns/p0"},
    {KIND_POD, "ns/p1"},
    {KIND_POD, "ns/p2"},
    {KIND_RESOURCE_CLAIM, "ns/c"},
    {KIND_RESOURCE_CLAIM, "ns/d"},
};

static char *random_body(uint64_t *seed, enum kind_id kind)
{
    const char *driver = pick(seed, 2) ? "wholes" : "parts";
    unsigned a = pick(seed, 3), b = pick(seed, 3), c = pick(seed, 3);

    switch (kind) {
    case KIND_DEVICE_CLASS:
        return xasprintf("spec: {%s" OF_DRIVER("%s") "}",
                         a ? "" : "extendedResourceName: a.io/gpu, ", driver);
    case KIND_NODE:
        return xasprintf("status: {allocatable: {a.io/gpu: %u}, %s}", a, b ? READY : "");
    case KIND_RESOURCE_SLICE:
        return xasprintf("spec: {driver: %s, nodeName: '%s', pool: {name: m, generation: %u}, "
                         "sharedCounters: [{counters: {memory: {value: 9}}}], "
                         "devices: [" PART("d%u", "%u") "]}",
                         driver, (const char *[]){"n0", "n1", ""}[a], b, c, c + 1);
    case KIND_POD:
        return xasprintf("%s spec: {nodeName: '%s', " ASKS("a.io/gpu: %u") "}",
                         a ? "" : "deletionTimestamp: '2026-01-01T00:00:00Z' |",
                         (const char *[]){"n0", "n1", ""}[b], c);
    default:
        return xasprintf(
            "spec: {devices: {requests: [" EXACTLY(
                "%s") "]}}, status: {reservedFor: [{resource: %s, name: p%u}, {resource:"
                      " pods, name: '%s'}], allocation: {devices: {results: [{request: "
                      "r, driver: %s, pool: m, device: d%u}]}}}",
            *driver == 'w' ? "whole" : "part", a ? "pods" : "others", b, pick(seed, 2) ? "p1" : "",
            driver, c);
    }
}

static char *describe(const struct store *store)
{
    const struct supply *supply = store_supply(store, atom_find("f"));
    struct buf text = {0};

    VEC_FOR_EACH (cell, &member_named(store, "org")->cells)
        buf_printf(&text, "%" PRId64 "/%" PRId64 " ", (int64_t)(*cell)->used,
                   (int64_t)(*cell)->releasing);
    put_amounts(&text, &supply->capacity);
    put_amounts(&text, &supply->allocated);
    put_amounts(&text, &supply->idle);
    return buf_take(&text);
}

TEST(the_ledger_is_what_a_fresh_start_makes_of_the_same_objects)
{
    char *bodies[ARRAY_SIZE(slots)] = {0};
    uint64_t seed = 1;

    configure();
    struct store *store = empty_store();
    put_quota(store);
    for (int step = 0; step < 1500; step++) {
        size_t slot = pick(&seed, ARRAY_SIZE(slots));

        string_replace(&bodies[slot], pick(&seed, 5) ? random_body(&seed, slots[slot].kind) : NULL);
        if (bodies[slot])
            put(store, slots[slot].kind, slots[slot].name, "%s", bodies[slot]);
        else
            drop(store, slots[slot].kind, slots[slot].name);

        struct store *fresh = empty_store();
        for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
            if (bodies[i])
                put(fresh, slots[i].kind, slots[i].name, "%s", bodies[i]);
        put_quota(fresh);

        char *expected = describe(fresh), *found = describe(store);
        assert_string_equal(found, expected);
        free(expected);
        free(found);
        store_free(fresh);
    }
    for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
        free(bodies[i]);
    finish(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_template_is_priced_or_says_why_not),
        cmocka_unit_test(an_extended_resource_is_charged_once_by_the_newest_class),
        cmocka_unit_test(a_shared_claim_is_charged_once_for_as_long_as_it_is_held),
        cmocka_unit_test(
            backed_counts_the_newest_generation_of_a_pool_and_admits_what_it_cannot_count),
        cmocka_unit_test(the_ledger_is_what_a_fresh_start_makes_of_the_same_objects),
    };

    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
