/* Which writes a change may call for. Nothing is marked unless this replica leads. */
#ifndef COHORTD_RECONCILE_MARKS_H
#define COHORTD_RECONCILE_MARKS_H

#include "status.h"

static inline bool enforces(const struct reconciler *reconciler)
{
    return reconciler->leading && reconciler->options.mode == MODE_ENFORCE;
}

/* `record` may be NULL. */
void mark(struct reconciler *reconciler, struct record *record, enum urgency hint);
void mark_all(struct reconciler *reconciler, enum kind_id kind);

/* Marks the next of the Workloads that wait for room in the writer. */
void mark_those_in_line(struct reconciler *reconciler);

/* Whether it is a Workload with an admission or an eviction that is yet to be written. */
bool has_decision(const struct record *record);

/* Callbacks, with the reconciler as their context. */
void wake(void *reconciler);
void on_record_changed(void *reconciler, struct record *record);
void on_member_rippled(void *reconciler, struct record *record);

/* fleet.c */
void fleet_start(struct reconciler *reconciler, struct kube_client *client);
void fleet_note_change(struct reconciler *reconciler, const struct record *record);
void fleet_run(struct reconciler *reconciler);

/* The writer's `tenant`. */
const void *tree_of_write(void *reconciler, const struct write_class *class, struct key key);

#endif
