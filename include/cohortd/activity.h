/* Counts what was decided, for metrics. A series lasts as long as its ClusterQueue. */
#ifndef COHORTD_ACTIVITY_H
#define COHORTD_ACTIVITY_H

#include "cohortd/atom.h"
#include "cohortd/exposition.h"
#include "cohortd/map.h"

enum activity_type {
    ACTIVITY_RESERVED,      /* By priority class, with the time since it was queued. */
    ACTIVITY_ADMITTED,      /* The same. */
    ACTIVITY_PASSED_CHECKS, /* By priority class, with the time since it got quota. */
    ACTIVITY_EVICTED,       /* By priority class, reason and cause. */
    ACTIVITY_PREEMPTED,     /* By reason. The queue is the preemptor's. */
    ACTIVITY_OFFERED,       /* By worker. */
    ACTIVITY_DISPATCHED,    /* By worker. */
};

struct activity_key {
    uintptr_t type; /* An enum activity_type, as wide as the rest so that the key has no padding. */
    atom queue, priority_class, reason, cause, worker;
};

struct activity {
    struct map_entry entry;
    struct activity_key key;
    uint64_t count;
    struct histogram seconds;
};

extern const double activity_bounds[];

/* The key's strings need not be atoms. */
void activity_note(struct map *activities, struct activity_key key, double seconds);

/* With NULL, of every queue. */
void activity_forget(struct map *activities, atom queue);

#endif
