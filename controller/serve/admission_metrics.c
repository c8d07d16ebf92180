/* Kueue's metrics on Workloads. */
#include <math.h>

#include "metrics.h"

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

/* ---- One family, with some samples for each ClusterQueue ---- */

#define QUEUE(queue) "cluster_queue", (queue)->member.name

static void expose_per_queue(struct exposition *out, const struct store *store, const char *name,
                             const char *help,
                             void (*samples)(struct exposition *out,
                                             const struct member_record *queue))
{
    expose_family(out, name, "gauge", help);
    TABLE_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record)
        if (queue->record.exists)
            samples(out, queue);
}

static void expose_finished(struct exposition *out, const struct member_record *queue)
{
    int64_t count = 0;

    LIST_FOR_EACH (local, &queue->local_queues, struct local_queue_record, cluster_queue_link)
        count += count_finished(local);
    expose(out, LABELS(QUEUE(queue)), (double)count);
}

static void expose_unadmitted(struct exposition *out, const struct member_record *queue)
{
    hindrance_vec hindrances = {0};

    LIST_FOR_EACH (local, &queue->local_queues, struct local_queue_record, cluster_queue_link)
        count_unadmitted(local, &hindrances);
    VEC_FOR_EACH (hindrance, &hindrances)
        expose(out, LABELS(QUEUE(queue), HINDRANCE(hindrance)), (double)hindrance->count);
    vec_free(&hindrances);
}

static void expose_demand(struct exposition *out, const struct member_record *queue)
{
    resource_vec demand = {0};

    VEC_FOR_EACH (cell, &queue->member.cells)
        resources_at(&demand, (*cell)->own.fr.resource);
    LIST_FOR_EACH (local, &queue->local_queues, struct local_queue_record, cluster_queue_link)
        LIST_FOR_EACH (workload, &local->workloads, struct workload_record, local_queue_link)
            if (workload->counted)
                VEC_FOR_EACH (pod_set, &workload->core.shape->pod_sets)
                    VEC_FOR_EACH (request, &pod_set->requests)
                        *resources_at(&demand, request->name) += request->value * pod_set->count;
    VEC_FOR_EACH (resource, &demand)
        expose(out, LABELS(QUEUE(queue), "resource", resource->name),
               amount_in_units(resource->name, resource->value));
    resources_free(&demand);
}

static void expose_classes(struct exposition *out, const struct member_record *queue)
{
    uint32_t all = queue->queue.classes.nodes.count;
    uint32_t active = queue_is_strict(&queue->queue) && !queue->queue.inactive
                          ? all
                          : queue->queue.active.nodes.count;

    expose(out, LABELS(QUEUE(queue), "status", "active"), active);
    expose(out, LABELS(QUEUE(queue), "status", "inadmissible"), all - active);
}

static void expose_no_skips(struct exposition *out, const struct member_record *queue)
{
    expose(out, LABELS(QUEUE(queue)), 0);
}

void expose_admission(struct exposition *out, const struct engine *engine)
{
    const struct store *store = engine_store(engine);

    expose_pending(out, store);
    expose_tally(out, store, KIND_CLUSTER_QUEUE, TALLY_WORKLOADS_RESERVING,
                 "kueue_reserving_active_workloads", "Workloads that hold quota.");
    expose_tally(out, store, KIND_CLUSTER_QUEUE, TALLY_WORKLOADS_ADMITTED,
                 "kueue_admitted_active_workloads", "Workloads that are admitted.");
    expose_tally(out, store, KIND_COHORT, TALLY_WORKLOADS_ADMITTED,
                 "kueue_cohort_subtree_admitted_active_workloads",
                 "Workloads that are admitted, here and below.");
    expose_per_queue(out, store, "kueue_finished_workloads",
                     "Workloads that have finished and are still there.", expose_finished);
    expose_per_queue(out, store, "kueue_unadmitted_workloads",
                     "Workloads that are not admitted, by why.", expose_unadmitted);
    expose_per_queue(out, store, "kueue_cluster_queue_resource_pending",
                     "What the Workloads with no quota ask for.", expose_demand);
    expose_per_queue(out, store, "kueue_pending_scheduling_hashes",
                     "Different shapes among the Workloads that wait.", expose_classes);
    expose_per_queue(out, store, "kueue_admission_cycle_preemption_skips",
                     "Always 0, since no preemptor is skipped for another.", expose_no_skips);
    if (engine_config(engine)->fair_sharing) {
        expose_shares(out, store, KIND_CLUSTER_QUEUE, "kueue_cluster_queue_weighted_share");
        expose_shares(out, store, KIND_COHORT, "kueue_cohort_weighted_share");
    }
}
