/* Queues with settings on time, and Workloads with time limits. Times are seconds from the start.
 */
#ifndef COHORTD_TESTS_SUPPORT_TIMED_H
#define COHORTD_TESTS_SUPPORT_TIMED_H

#include "scenario.h"

#define SETTING(name, value) "cohortd.io/" name ": '" value "', "
#define BACKFILL SETTING("backfill", "true")

/* As put_queue(), with annotations. */
void put_timed_queue(struct store *store, const char *name, const char *settings, const char *spec);

struct timed {
    const char *name, *queue; /* The first may have a namespace. The default queue is "q". */
    int cpu, limit, priority;
    const char *pod_set; /* In place of one pod with `cpu`. */
};

/* It is younger than all before it, and the clock stays. Then lets the scheduler run. */
void arrive(struct store *store, struct timed workload);
#define ARRIVE(store, ...) arrive(store, (struct timed){.name = __VA_ARGS__})

/* These let the scheduler run too. */
void leave(struct store *store, const char *name);
void pass_time_to(struct store *store, int64_t seconds);

#endif
