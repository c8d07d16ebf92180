/* Placement by topology, beyond what the recorded scenarios show: what a Workload is told, what
 * Kueue does not do, failed nodes, and the pod gate. */
#include <stdio.h>

#include "../support/jobs.h"
#include "../support/racks.h"

#define AMPLE QUOTA("cpu", "99")
#define PREEMPTS "preemption: {withinClusterQueue: LowerPriority}, "
#define IN_A_RACK "required: rack"
#define RANKED "podIndexLabel: index, "

static void put_stranger(struct store *store, const char *name, const char *node, int cpu)
{
    put(store, KIND_POD, name, "spec: {nodeName: %s, " ASKS("cpu: %d") "}", node, cpu);
    decide(store);
}

/* ---- Waiting ---- */

TEST(a_gang_is_told_of_the_best_domain_and_wakes_when_a_stranger_leaves)
{
    struct store *store = racks_create(AMPLE, "a1 a2 b1 b2");

    put_stranger(store, "other/one", "a1", 3);
    put_stranger(store, "other/two", "b2", 1);
    put_gang(store, "w", 0, GANG(4, 2, IN_A_RACK));
    assert_waits(store, "ns/w", "TopologyPlacementFailed",
                 "it needs room for 4 pods (cpu 8) in one rack of flavor f; the best is x/b, with "
                 "room for 3");
    drop(store, KIND_POD, "other/one");
    decide(store);
    assert_places(store, "w", "a1:2 a2:2");
    cluster_free(store);
}

TEST(what_can_never_fit_names_the_cause)
{
    struct store *store = racks_create(QUOTA("cpu", "12"), "a1 a2");

    put_gang(store, "brief", 0, GANG(1, 1, IN_A_RACK));
    put(store, KIND_NODE, "bare",
        "labels: {pool: a, block: x, " HOST ": bare} | status: {allocatable: {cpu: 99}, " READY
        "}");
    put_host(store, "a3", "taints: [{key: k, effect: NoSchedule}]", true);
    put_gang(store, "large", 0, GANG(3, 4, IN_A_RACK));
    put_gang(store, "lost", 0, GANG(1, 1, "required: row"));
    assert_waits(store, "ns/large", "TopologyPlacementFailed", "even with nothing else running");
    assert_waits(store, "ns/large", "TopologyPlacementFailed",
                 "1 node outside Topology hall, for lack of the label rack; its selector, affinity "
                 "or tolerations rule out 1 node");
    assert_waits(store, "ns/lost", "NoMatchingFlavor",
                 "Topology hall of flavor f has no level row");

    put_host(store, "a3", "", true);
    decide(store);
    assert_waits(store, "ns/large", "WaitingForQuota", "short by 1");
    drop(store, KIND_WORKLOAD, "ns/brief");
    decide(store);
    assert_places(store, "large", "a1:1 a2:1 a3:1");

    drop(store, KIND_TOPOLOGY, "hall");
    decide(store);
    assert_condition(member_inactivity(store, member_named(store, "q")), "TopologyNotFound",
                     "hall");
    assert_holders(store, "large");
    cluster_free(store);
}

TEST(a_flavor_with_room_goes_before_preempting_in_the_first)
{
    struct store *store =
        racks_create(PREEMPTS "resourceGroups: [{coveredResources: [cpu], flavors: ["
                              "{name: f, resources: [{name: cpu, nominalQuota: 99}]}, "
                              "{name: g, resources: [{name: cpu, nominalQuota: 99}]}]}]",
                     "a1");

    put(store, KIND_RESOURCE_FLAVOR, "g", "spec: {nodeLabels: {pool: b}, topologyName: hall}");
    put(store, KIND_NODE, "z1",
        "labels: {pool: b, block: y, rack: z, " HOST
        ": z1} | status: {allocatable: {cpu: 4}, " READY "}");
    put_gang(store, "low", 0, GANG(1, 3, IN_A_RACK));
    put_gang(store, "high", 9, GANG(1, 3, IN_A_RACK));
    assert_holders(store, "high low");
    assert_places(store, "high", "z1:1");
    cluster_free(store);
}

TEST(only_those_in_the_domain_that_is_freed_are_preempted)
{
    struct store *store = racks_create(PREEMPTS AMPLE, "a1 a2 b1 b2");

    put_placed(store, "in-a", GANG(1, 1, IN_A_RACK), "a2:1");
    put_placed(store, "in-b1", GANG(1, 1, IN_A_RACK), "b1:1");
    put_stranger(store, "other/fixed", "b2", 1);
    put_gang(store, "high", 9, GANG(2, 4, IN_A_RACK));
    assert_holders(store, "in-a! in-b1");

    /* What it waits for is not given to one that comes later. */
    put_gang(store, "later", 0, GANG(1, 4, IN_A_RACK));
    assert_places(store, "later", "none");
    drop(store, KIND_WORKLOAD, "ns/in-a");
    decide(store);
    assert_places(store, "high", "a1:1 a2:1");
    cluster_free(store);
}

/* ---- Failed nodes ---- */

static const struct placed *placed_of(const struct store *store)
{
    return workload_named(store, "ns/w")->placed;
}

#define MEMBER(rank)                                                                      \
    "labels: {" K "podset: main, index: '" #rank "'}, annotations: {" K "workload: w, " K \
    "podset-required-topology: rack} | "

TEST(a_failed_node_is_replaced_within_the_rack_once_its_pods_have_gone)
{
    struct store *store = racks_create(AMPLE, "a1 a2 a3 b1");

    put_placed(store, "w", GANG(2, 4, IN_A_RACK), "a1:1 a2:1");
    put(store, KIND_POD, "ns/w-0", MEMBER(0) "spec: {nodeName: a1, " ASKS("cpu: 4") "}");
    put_host(store, "a1", "", false);
    decide(store);
    assert_null(placed_of(store)->revised);

    drop(store, KIND_POD, "ns/w-0");
    decide(store);
    assert_string_equal(places_in(placed_of(store)->revised), "a2:1 a3:1");

    /* The new place is its own before that is written. */
    put_gang(store, "next", 0, GANG(2, 4, "unconstrained: true"));
    assert_places(store, "next", "none");
    cluster_free(store);
}

TEST(with_no_room_in_its_rack_it_is_to_be_evicted)
{
    struct store *store = racks_create(AMPLE, "a1 a2 b1 b2");

    put_placed(store, "w", GANG(2, 4, IN_A_RACK), "a1:1 a2:1");
    drop(store, KIND_NODE, "a2");
    decide(store);
    assert_int_equal(placed_of(store)->failure, NODE_IS_LOST);
    assert_contains(placed_of(store)->news, "Node a2 cannot run its pods any more");
    cluster_free(store);
}

TEST(a_preferred_rack_may_be_left_and_several_nodes_go_at_once)
{
    struct store *store = racks_create(AMPLE, "a1 a2 a3 b1 b2");

    put_placed(store, "w", GANG(3, 4, "preferred: rack"), "a1:1 a2:1 a3:1");
    drop(store, KIND_NODE, "a1");
    put_host(store, "a3", "taints: [{key: broken, effect: NoExecute}]", true);
    decide(store);
    assert_string_equal(places_in(placed_of(store)->revised), "a2:1 b1:1 b2:1");
    cluster_free(store);
}

TEST(a_slice_that_lost_a_part_is_mended_in_its_own_rack)
{
    struct store *store = racks_create(AMPLE, "a1 a2 a3 b1 b2 b3");

    put_placed(store, "w",
               GANG(4, 4, "required: block, podSetSliceRequiredTopology: rack, podSetSliceSize: 2"),
               "a1:1 a2:1 b1:1 b2:1");
    drop(store, KIND_NODE, "b1");
    decide(store);
    assert_string_equal(places_in(placed_of(store)->revised), "a1:1 a2:1 b2:1 b3:1");
    cluster_free(store);
}

/* ---- The gate ---- */

#define GATED "spec: {schedulingGates: [{name: " K "topology}], " ASKS("cpu: 2") "}"

/* The host that it is sent to, or else the reason of its Event. */
static const char *fate_of(const struct store *store, const char *pod)
{
    struct job_step step = topology_pod_step(
        store, store_find(store, KIND_TOPOLOGY_POD, (struct key){atom_find("ns"), atom_find(pod)}));

    cJSON_Delete(step.patch);
    free(step.note);
    return step.domain ? step.domain : or_empty(step.event);
}

TEST(pods_go_to_the_domain_of_their_rank_in_whatever_order_they_come)
{
    struct store *store = racks_create(AMPLE, "a1 a2");

    put_placed(store, "w", GANG(3, 2, RANKED IN_A_RACK), "a1:2 a2:1");
    put(store, KIND_POD, "ns/p", MEMBER(2) GATED);
    assert_string_equal(fate_of(store, "p"), "a2");
    put(store, KIND_POD, "ns/q", MEMBER(1) GATED);
    put(store, KIND_POD, "ns/r", MEMBER(0) "spec: {nodeName: a1, " ASKS("cpu: 2") "}");
    assert_string_equal(fate_of(store, "q"), "a1");

    put(store, KIND_POD, "ns/s", "creationTimestamp: '2027-01-01T00:00:00Z', " MEMBER(7) GATED);
    assert_string_equal(fate_of(store, "s"), "ExcessPod");
    drop(store, KIND_POD, "ns/r");
    assert_string_equal(fate_of(store, "s"), "a1");
    cluster_free(store);
}

TEST(a_pod_waits_for_a_failed_node_and_is_failed_if_it_was_sent_there)
{
    struct store *store = racks_create(AMPLE, "a1 a2");

    put_placed(store, "w", GANG(2, 2, RANKED IN_A_RACK), "a1:2");
    put(store, KIND_POD, "ns/sent",
        MEMBER(0) "spec: {nodeSelector: {" HOST ": a1}, " ASKS("cpu: 2") "}");
    put(store, KIND_POD, "ns/gated", MEMBER(1) GATED);
    put_host(store, "a1", "", false);
    assert_string_equal(fate_of(store, "gated"), "NodeFailure");
    assert_string_equal(fate_of(store, "sent"), "");

    put_placed(store, "w", GANG(2, 2, RANKED IN_A_RACK), "a2:2");
    assert_string_equal(fate_of(store, "gated"), "a2");
    assert_string_equal(fate_of(store, "sent"), "PodTerminatedByKueue");
    cluster_free(store);
}

/* ---- Bookkeeping ---- */

static void change_something(struct store *store, uint64_t *seed)
{
    static const char *const hosts[] = {"a1", "a2", "b1", "b2"};
    const char *host = hosts[pick(seed, ARRAY_SIZE(hosts))];
    unsigned pod = pick(seed, 8), workload = pick(seed, 3);
    char name[16], places[16];

    snprintf(places, sizeof places, "%s:%u", host, 1 + pick(seed, 2));
    switch (pick(seed, 6)) {
    case 0:
        snprintf(name, sizeof name, "w%u", workload);
        put_placed(store, name, GANG(2, 1, IN_A_RACK), places);
        break;
    case 1:
        snprintf(name, sizeof name, "ns/w%u", workload);
        drop(store, KIND_WORKLOAD, name);
        break;
    case 2:
        snprintf(name, sizeof name, "ns/p%u", pod);
        drop(store, KIND_POD, name);
        break;
    default:
        snprintf(name, sizeof name, "ns/p%u", pod);
        put(store, KIND_POD, name,
            "%slabels: {" K "podset: main}, annotations: {" K "workload: w%u} | spec: {nodeName: "
            "%s, " ASKS("cpu: 1") "}, status: {phase: %s}",
            pick(seed, 4) ? "" : "deletionTimestamp: '2027-01-01T00:00:00Z', ", workload, host,
            pick(seed, 5) ? "Running" : "Succeeded");
    }
}

TEST(booking_one_by_one_gives_the_tree_that_building_anew_does)
{
    enum { ROOMS = 4 * 2 * 3 }; /* Leaves, resources, and ways of looking. */
    uint64_t seed = 14;
    struct store *store = racks_create(AMPLE, "a1 a2 b1 b2");

    for (int round = 0; round < 300; round++) {
        uint64_t generation = store->forest.generation;
        int64_t booked[ROOMS];

        for (unsigned i = pick(&seed, 8); i > 0; i--)
            change_something(store, &seed);
        assert_int_equal(store->forest.generation, generation);
        memcpy(booked, store->forest.trees.items[0]->room, sizeof booked);
        drop(store, KIND_TOPOLOGY, "hall");
        put(store, KIND_TOPOLOGY, "hall", LEVELS);
        assert_memory_equal(booked, store->forest.trees.items[0]->room, sizeof booked);
    }
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gang_is_told_of_the_best_domain_and_wakes_when_a_stranger_leaves),
        cmocka_unit_test(what_can_never_fit_names_the_cause),
        cmocka_unit_test(a_flavor_with_room_goes_before_preempting_in_the_first),
        cmocka_unit_test(only_those_in_the_domain_that_is_freed_are_preempted),
        cmocka_unit_test(a_failed_node_is_replaced_within_the_rack_once_its_pods_have_gone),
        cmocka_unit_test(with_no_room_in_its_rack_it_is_to_be_evicted),
        cmocka_unit_test(a_preferred_rack_may_be_left_and_several_nodes_go_at_once),
        cmocka_unit_test(a_slice_that_lost_a_part_is_mended_in_its_own_rack),
        cmocka_unit_test(pods_go_to_the_domain_of_their_rank_in_whatever_order_they_come),
        cmocka_unit_test(a_pod_waits_for_a_failed_node_and_is_failed_if_it_was_sent_there),
        cmocka_unit_test(booking_one_by_one_gives_the_tree_that_building_anew_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
