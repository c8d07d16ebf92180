/* A store with a Topology of blocks, racks and hosts, for flavor "f" and queue "q". */
#ifndef COHORTD_TESTS_SUPPORT_RACKS_H
#define COHORTD_TESTS_SUPPORT_RACKS_H

#include "scenario.h"

/* Pieces of YAML. */
#define HOST "kubernetes.io/hostname"
#define LEVELS "spec: {levels: [{nodeLabel: block}, {nodeLabel: rack}, {nodeLabel: " HOST "}]}"
#define GANG(count, cpu, request)                                \
    "{name: main, count: " #count ", topologyRequest: {" request \
    "}, template: {spec: {" ASKS("cpu: " #cpu) "}}}"

/* `hosts` is such as "a1 a2 b1": each has 4 CPUs, and is in the rack of its first letter. */
struct store *racks_create(const char *queue_spec, const char *hosts);

/* In block "x". `spec` may be "". */
void put_host(struct store *store, const char *name, const char *spec, bool is_ready);

/* In queue "q", a second after the last. Then lets the scheduler run. */
void put_gang(struct store *store, const char *name, int priority, const char *pod_sets);

/* One that was admitted before, with places such as "a1:2 a2:1". */
void put_placed(struct store *store, const char *name, const char *pod_set, const char *places);

/* Such as "a1:2 a2:1", with " | " between pod sets. It lasts until the next call. */
const char *places_in(const struct admission *admission) NEVER_NULL;

#define assert_places(store, name, expected) \
    assert_string_equal(places_in(workload_named(store, "ns/" name)->admission), expected)

#endif
