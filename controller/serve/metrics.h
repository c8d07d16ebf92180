#ifndef COHORTD_SERVE_METRICS_H
#define COHORTD_SERVE_METRICS_H

#include "cohortd/engine.h"
#include "cohortd/exposition.h"
#include "cohortd/workers.h"

/* Every figure and condition of the status, under our own names. */
void expose_status(struct exposition *out, const struct engine *engine,
                   const struct workers *workers);

/* What Kueue also exports, under its names and labels. */
void expose_kueue(struct exposition *out, const struct engine *engine);
void expose_admission(struct exposition *out, const struct engine *engine);
void expose_activities(struct exposition *out, const struct engine *engine,
                       const struct histogram *attempt_seconds);
void expose_local_queues(struct exposition *out, const struct store *store);

/* `now` is by the wall clock. A quiet store may not have settled for a long time. */
void expose_usage(struct exposition *out, const struct store *store, int64_t now);

/* Accepts NULL. */
bool local_queue_is_exported(const struct store *store, const struct local_queue_record *queue);

int64_t count_finished(const struct local_queue_record *queue);

/* So many Workloads are not admitted, for one reason. */
struct hindrance {
    const char *reason, *cause;
    int64_t count;
};

typedef VEC(struct hindrance) hindrance_vec;

#define HINDRANCE(hindrance) "reason", (hindrance)->reason, "underlying_cause", (hindrance)->cause

/* Adds those of one queue. */
void count_unadmitted(const struct local_queue_record *queue, hindrance_vec *hindrances);

static inline const char *parent_name(const struct member *member)
{
    return member->named_parent ? member->named_parent->name : "";
}

/* Labels: a cohort's own name, or a queue's cohort and name. */
#define MEMBER(member)                                                                    \
    "cohort", (member)->is_queue ? parent_name(member) : (member)->name, "cluster_queue", \
        (member)->is_queue ? (member)->name : NULL

/* An implicit cohort is exported if it has members, since no status shows its figures. */
static inline bool is_exported(const struct member_record *record)
{
    return record->record.exists || !list_is_empty(&record->member.children);
}

#endif
