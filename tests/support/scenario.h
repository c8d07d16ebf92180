/* Plays the part of the API server and of the Workloads' owners, around a store. */
#ifndef COHORTD_TESTS_SUPPORT_SCENARIO_H
#define COHORTD_TESTS_SUPPORT_SCENARIO_H

#include "cluster.h"

/* Gives a manifest to the store, as the server would: with a UID, a version and a creation time. */
void submit(struct store *store, const cJSON *manifest);

/* Lets the scheduler run until it has nothing more to do. */
void decide(struct store *store);

/* By "namespace/name". NULL if there is no such Workload. */
struct workload_record *workload_named(const struct store *store, const char *name);
void delete_workload(struct store *store, const struct workload_record *workload);

/* Queue `name`, with a LocalQueue of the same name in namespace "ns", and flavor "f". */
void put_queue(struct store *store, const char *name, const char *spec);

/* In namespace "ns", a second after the last. */
void put_workload(struct store *store, const char *name, const char *queue, int priority,
                  const char *pod_spec);

/* Those that hold quota, sorted, each marked with "!" if it is being evicted. */
void assert_holders(const struct store *store, const char *expected);
void assert_waits(const struct store *store, const char *name, const char *reason,
                  const char *part_of_message);

#endif
