/* Kueue's metrics on Workloads. */
#include <math.h>

#include "metrics.h"

struct activity_family {
    enum activity_type type;
    bool is_histogram;
    const char *name, *help;
};

static const struct activity_family activity_families[] = {
    {ACTIVITY_RESERVED, false, "kueue_quota_reserved_workloads_total",
     "Workloads that were given quota."},
    {ACTIVITY_RESERVED, true, "kueue_quota_reserved_wait_time_seconds",
     "The time from queueing to quota."},
    {ACTIVITY_ADMITTED, false, "kueue_admitted_workloads_total", "Workloads that were admitted."},
    {ACTIVITY_ADMITTED, true, "kueue_admission_wait_time_seconds",
     "The time from queueing to admission."},
    {ACTIVITY_PASSED_CHECKS, true, "kueue_admission_checks_wait_time_seconds",
     "The time from quota to admission."},
    {ACTIVITY_EVICTED, false, "kueue_evicted_workloads_total", "Workloads that were evicted."},
    {ACTIVITY_PREEMPTED, false, "kueue_preempted_workloads_total",
     "Workloads that were chosen as victims."},
    {ACTIVITY_OFFERED, false, "kueue_multikueue_workloads_dispatched_total",
     "Workloads that were copied to a worker."},
    {ACTIVITY_DISPATCHED, false, "kueue_multikueue_workloads_admitted_total",
     "Jobs that were created on the worker that admitted them."},
};

static void expose_activities(struct exposition *out, const struct map *activities,
                              const struct activity_family *family)
{
    expose_family(out, family->name, family->is_histogram ? "histogram" : "counter", family->help);
    MAP_FOR_EACH (activity, activities, struct activity) {
        const struct activity_key *key = &activity->key;
        const char *const *labels =
            LABELS(key->type == ACTIVITY_PREEMPTED ? "preempting_cluster_queue" : "cluster_queue",
                   key->queue, "priority_class", key->priority_class, "reason", key->reason,
                   "underlying_cause", key->cause, "cluster", key->worker);

        if (key->type == family->type && family->is_histogram)
            expose_histogram(out, labels, &activity->seconds, activity_bounds);
        else if (key->type == family->type)
            expose(out, labels, (double)activity->count);
    }
}

static void expose_tally(struct exposition *out, const struct store *store, enum kind_id kind,
                         enum tally tally, const char *name, const char *help)
{
    expose_family(out, name, "gauge", help);
    TABLE_FOR_EACH (record, store, kind, struct member_record)
        if (is_exported(record))
            expose(out,
                   LABELS(kind == KIND_COHORT ? "cohort" : "cluster_queue", record->member.name),
                   (double)record->member.tallies[tally]);
}

static void expose_pending(struct exposition *out, const struct store *store)
{
    expose_family(out, "kueue_pending_workloads", "gauge",
                  "Workloads with no quota: inadmissible if set aside until something changes.");
    TABLE_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record) {
        if (!queue->record.exists)
            continue;

        int64_t active = (int64_t)queue_count_active(&queue->queue);
        expose(out, LABELS("cluster_queue", queue->member.name, "status", "active"),
               (double)active);
        expose(out, LABELS("cluster_queue", queue->member.name, "status", "inadmissible"),
               (double)(queue->member.tallies[TALLY_WORKLOADS_PENDING] - active));
    }
}

static void expose_shares(struct exposition *out, const struct store *store, enum kind_id kind,
                          const char *name)
{
    expose_family(out, name, "gauge", "The weighted share, which status rounds up.");
    TABLE_FOR_EACH (record, store, kind, struct member_record) {
        double share = share_weighted(member_share(&record->member, VIEW_NOW));

        /* Kueue gives NaN for a queue of weight 0 that borrows, and +Inf for such a cohort. */
        if (isinf(share) && record->member.is_queue)
            share = NAN;
        if (is_exported(record))
            expose(out, LABELS(MEMBER(&record->member)), share);
    }
}

#define LOCAL_QUEUE(queue) \
    "name", (queue)->record.key.name, "namespace", (queue)->record.key.namespace

static void expose_local_pending(struct exposition *out, const struct store *store)
{
    expose_family(out, "kueue_local_queue_pending_workloads", "gauge", "Workloads with no quota.");
    TABLE_FOR_EACH (queue, store, KIND_LOCAL_QUEUE, struct local_queue_record) {
        int64_t active = 0;

        if (!queue->record.exists)
            continue;
        LIST_FOR_EACH (workload, &queue->workloads, struct workload_record, local_queue_link)
            active += workload_is_active(&workload->core);
        expose(out, LABELS(LOCAL_QUEUE(queue), "status", "active"), (double)active);
        expose(out, LABELS(LOCAL_QUEUE(queue), "status", "inadmissible"),
               (double)(queue->pending - active));
    }
}

static void expose_local_counts(struct exposition *out, const struct store *store)
{
    static const char *const families[][2] = {
        {"kueue_local_queue_reserving_active_workloads", "Workloads that hold quota."},
        {"kueue_local_queue_admitted_active_workloads", "Workloads that are admitted."},
    };

    for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
        expose_family(out, families[i][0], "gauge", families[i][1]);
        TABLE_FOR_EACH (queue, store, KIND_LOCAL_QUEUE, struct local_queue_record) {
            int64_t counts[] = {queue->reserving, queue->admitted};
            if (queue->record.exists)
                expose(out, LABELS(LOCAL_QUEUE(queue)), (double)counts[i]);
        }
    }
}

static void expose_local_usages(struct exposition *out, const struct store *store,
                                      bool admitted, const char *name, const char *help)
{
    expose_family(out, name, "gauge", help);
    TABLE_FOR_EACH (queue, store, KIND_LOCAL_QUEUE, struct local_queue_record) {
        if (!queue->cluster_queue)
            continue;
        VEC_FOR_EACH (cell, &queue->cluster_queue->member.cells) {
            struct flavor_resource fr = (*cell)->own.fr;
            struct local_usage local = local_queue_usage(queue, fr);

            expose(out, LABELS(LOCAL_QUEUE(queue), "flavor", fr.flavor, "resource", fr.resource),
                   amount_in_units(fr.resource, admitted ? local.admitted : local.reserved));
        }
    }
}

void expose_admission(struct exposition *out, const struct engine *engine)
{
    const struct store *store = engine_store(engine);

    for (size_t i = 0; i < ARRAY_SIZE(activity_families); i++)
        expose_activities(out, engine_activities(engine), &activity_families[i]);
    expose_pending(out, store);
    expose_tally(out, store, KIND_CLUSTER_QUEUE, TALLY_WORKLOADS_RESERVING,
                 "kueue_reserving_active_workloads", "Workloads that hold quota.");
    expose_tally(out, store, KIND_CLUSTER_QUEUE, TALLY_WORKLOADS_ADMITTED,
                 "kueue_admitted_active_workloads", "Workloads that are admitted.");
    expose_tally(out, store, KIND_COHORT, TALLY_WORKLOADS_ADMITTED,
                 "kueue_cohort_subtree_admitted_active_workloads",
                 "Workloads that are admitted, here and below.");
    expose_local_pending(out, store);
    expose_local_counts(out, store);
    expose_local_usages(out, store, false, "kueue_local_queue_resource_reservation",
                              "Quota that the queue's Workloads hold.");
    expose_local_usages(out, store, true, "kueue_local_queue_resource_usage",
                              "Quota that its admitted Workloads hold.");
    if (engine_config(engine)->fair_sharing) {
        expose_shares(out, store, KIND_CLUSTER_QUEUE, "kueue_cluster_queue_weighted_share");
        expose_shares(out, store, KIND_COHORT, "kueue_cohort_weighted_share");
    }
}
