/* Counts what was decided, for metrics. A series lasts as long as what it is about. */
#ifndef COHORTD_ACTIVITY_H
#define COHORTD_ACTIVITY_H

#include "cohortd/atom.h"
#include "cohortd/exposition.h"
#include "cohortd/map.h"

enum activity_type {
    /* By priority class, for a ClusterQueue and for a LocalQueue. */
    ACTIVITY_RESERVED,      /* With the time since it was queued. */
    ACTIVITY_ADMITTED,      /* The same. */
    ACTIVITY_READY,         /* The same. */
    ACTIVITY_PASSED_CHECKS, /* With the time since it got quota. */
    ACTIVITY_STARTED,       /* Its pods are ready. With the time since it was admitted. */
    ACTIVITY_FINISHED,
    ACTIVITY_REPLACED, /* By the next slice of its job. */
    ACTIVITY_RAN,      /* It finished while admitted. With all the time that it was. */
    ACTIVITY_EVICTED,  /* By reason and cause too. */

    /* For a ClusterQueue. */
    ACTIVITY_FIRST_EVICTED, /* By priority class, reason and cause. */
    ACTIVITY_INTERRUPTED,   /* By reason and cause, with the time since its pods were ready. */
    ACTIVITY_RELEASED,      /* By reason, with the time since it was evicted. */
    ACTIVITY_PREEMPTED,     /* By reason. The queue is the preemptor's. */
    ACTIVITY_OFFERED,       /* By worker. */
    ACTIVITY_DISPATCHED,    /* By worker. */
    ACTIVITY_UNGATED,       /* A pod, with the time since admission. The cause is whether it is in a
                               group. */

    ACTIVITY_ADMITTED_BELOW, /* For a cohort, by priority class. */
    ACTIVITY_CREATED,        /* For a kind of job, with the time until it had a Workload. */
};

struct activity_key {
    uintptr_t type; /* An enum activity_type, as wide as the rest so that the key has no padding. */
    atom subject;   /* The name of what it is for. */
    atom namespace; /* Only for a LocalQueue. */
    atom priority_class, reason, cause, worker;
};

struct activity {
    struct map_entry entry;
    struct activity_key key;
    uint64_t count;
    struct histogram seconds;
};

/* The bounds of its histogram, which are Kueue's. */
const double *activity_bounds(const struct activity_key *key);

/* The key's strings need not be atoms. */
void activity_note(struct map *activities, struct activity_key key, double seconds);

/* Of a queue or a cohort. A key with no name stands for everything. */
void activity_forget(struct map *activities, struct key subject, bool is_cohort);

/* Passes of the scheduler. */
enum attempt_result { ATTEMPT_SUCCESS, ATTEMPT_INADMISSIBLE, ATTEMPT_RESULTS };

struct attempts {
    uint64_t counts[ATTEMPT_RESULTS];
};

extern const double attempt_bounds[];

#endif
