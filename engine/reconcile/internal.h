/* What the engine and its reconcilers share. */
#ifndef COHORTD_RECONCILE_INTERNAL_H
#define COHORTD_RECONCILE_INTERNAL_H

#include <assert.h>

#include "cohortd/fair_queue.h"
#include "cohortd/status.h"

/* What a new leader has yet to do before it may trust its caches. */
struct takeover {
    enum { TAKEOVER_DONE, TAKEOVER_CATCH_UP, TAKEOVER_FIND_JOBS } stage;
    char *handed_over; /* The version of Workloads that the last leader had got to, if it told. */
    int64_t began;
    /* Of the watch on Workloads, whether or not it leads: its version, and its last deletion's. */
    char *reached, *last_deletion;
};

struct provisioning {
    struct check_controller controller;
    struct engine *engine;
};

struct engine {
    const struct config *config;
    struct store *store;
    struct write_queue *queue;
    VEC(struct check_controller *) check_controllers;
    struct provisioning provisioning;
    struct map activities;
    struct attempts attempts;
    struct moment now;

    bool started, leading, stopping;
    struct takeover takeover;
    VEC(enum kind_id) relists; /* Kinds that the manager is yet to be told to list again. */
    bool has_input;            /* Since the last step. */
    bool is_active;            /* The last step could trust the ledger. */
    bool owners_changed; /* A kind that comes with a CRD has been listed, or found to be absent. */
    bool usage_has_expired; /* A month has been closed, so the oldest may have to go. */

    /* By the steady clock. Each counts only while its work waits. */
    int64_t next_sweep, next_pass;
    bool sweep_waits, pass_waits;

    /* Waiting Workloads that the write queue has no room for: to be planned, and to be explained.
     */
    struct list unreviewed, unexplained;
    struct fair_queue explanations; /* The unexplained go on to here, by ClusterQueue. */
};

static inline bool enforces(const struct engine *engine)
{
    return engine->leading && engine->config->mode == MODE_ENFORCE;
}

static inline void note_input(struct engine *engine, struct moment now)
{
    assert(now.steady >= engine->now.steady);
    engine->now = now;
    engine->has_input = true;
}

/* ---- takeover.c ---- */

void takeover_note_event(struct takeover *takeover, const struct watch_event *event);
void takeover_destroy(struct takeover *takeover);
void takeover_begin(struct engine *engine);
void takeover_step(struct engine *engine);
int64_t takeover_deadline(const struct engine *engine);

/* ---- The reconcilers ---- */

extern const struct reconciler cohort_reconciler, cluster_queue_reconciler, local_queue_reconciler,
    flavor_reconciler, admission_check_reconciler, workload_reconciler, job_reconciler,
    topology_reconciler, topology_pod_reconciler, provisioning_reconciler, usage_reconciler;

/* ---- provisioning.c and provisioning_check.c ---- */

#define PROVISIONING_KINDS \
    KINDS(KIND_PROVISIONING_CONFIG, KIND_PROVISIONING_REQUEST, KIND_POD_TEMPLATE)

void provisioning_start(struct engine *engine);

/* Whether it has, or may need, a request or a template. */
bool provisioning_concerns(const struct store *store, const struct workload_record *workload);

/* Marks the AdmissionChecks, and every such Workload. */
void provisioning_mark_all(struct engine *engine);

/* ---- usage_record.c: for a leader that trusts its ledger ---- */

/* Starts the meters, once it is known whether there are records. */
void usage_step(struct engine *engine);
void usage_mark_due(struct engine *engine);

/* After the records could not be watched. */
void usage_mark_all(struct engine *engine);

/* ---- patch.c: writes to metadata and spec, which hold only for the version that was seen ---- */

/* Takes over `patch`. `subresource` may be NULL. Returns true, for a plan to pass on. */
bool patch_plan(struct write *write, enum kind_id kind, const struct object *object,
                const char *subresource, cJSON *patch);

/* The same with a JSON Patch. */
bool patch_plan_operations(struct write *write, enum kind_id kind, const struct object *object,
                           cJSON *patch);

/* Takes over `manifest`. */
bool patch_plan_create(struct write *write, enum kind_id kind, atom namespace, cJSON *manifest);

/* Holds only for the object that was seen, and not for a later one of the same name. With
 * `if_unchanged`, only for the version that was seen. */
bool patch_plan_delete(struct write *write, enum kind_id kind, const struct object *object,
                       bool if_unchanged);

/* Plans to keep the object from going while it is in use. Returns false if that needs no write. */
bool patch_plan_guard(const struct engine *engine, struct write *write, enum kind_id kind,
                      const struct object *object,
                      bool (*in_use)(const struct store *store, atom name));

/* ---- event.c ---- */

/* An Event about `object`, as JSON. */
char *event_make(const struct engine *engine, enum kind_id kind, const struct object *object,
                 bool warning, const char *reason, const char *note) NEVER_NULL;

/* ---- tally.c: what happens to Workloads, for metrics ---- */

/* For a write to a Workload that has succeeded, with the Workload that it gave. */
void tally_write(struct engine *engine, const struct api_workload *workload,
                 const struct write *write);
void tally_creation(struct engine *engine, const struct job_record *job);
/* `record` may be NULL. */
void tally_ungating(struct engine *engine, const struct workload_record *record, const char *gate,
                    bool is_group);

/* For what other controllers may have written too. It has the engine as its context. */
void tally_update(void *engine, const struct workload_record *record,
                  const struct api_workload *old);

/* ---- planner.c ---- */

extern const struct write_planner engine_planner;

/* NULL for a kind that is never written. */
const struct reconciler *reconciler_for(const struct engine *engine, enum kind_id kind);

/* ---- marks.c: which writes a change may call for. Nothing is marked unless it leads. ---- */

/* Marks the next of the Workloads that wait for room in the write queue. */
void mark_those_in_line(struct engine *engine);
bool line_can_move(const struct engine *engine);

/* Marks the Workloads that have such an owner or such a job. */
void mark_those_of_custom_kinds(struct engine *engine);

/* Whether it is a Workload with an admission or an eviction that is yet to be written. */
bool has_decision(const struct record *record);

/* Visitors for the store, with the engine as their context. */
void on_record_changed(void *engine, const struct record *record);
void on_tree_dirty(void *engine, const struct record *record);

#endif
