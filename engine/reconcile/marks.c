/* Which writes a change may call for. */
#include "cohortd/jobs.h"
#include "internal.h"

/* The write queue spends more memory on a key than a line does, and a backlog has very many. */
#define MAX_TO_REVIEW 512

/* A pod whose write is in doubt has its place already, and the write may have been dropped with the
 * Lease. */
static void mark_gated_pods(struct engine *engine, const struct route *route)
{
    bool has_places = !route->key.first_slice || route->key.workload->placed ||
                      elastic_places_left(engine->store, route) > 0;

    LIST_FOR_EACH (pod, &route->pods, struct pod_record, route_link) {
        const struct topology_pod_record *gated =
            pod->node ? NULL : store_find(engine->store, KIND_TOPOLOGY_POD, pod->record.key);

        if (gated && gated->record.exists && (has_places || gated->sent_to))
            write_queue_mark(engine->queue, KIND_TOPOLOGY_POD, pod->record.key, URGENCY_FIGURES);
    }
}

/* Each of the two has writes that wait for the other. */
static void mark_other_slice(struct engine *engine, const struct workload_record *workload)
{
    const struct workload_slices *slices = workload->slices;

    if (slices && slices->next && (workload == slices->current || workload == slices->next))
        write_queue_mark(engine->queue, KIND_WORKLOAD,
                         (workload == slices->next ? slices->current : slices->next)->record.key,
                         URGENCY_FIGURES);
}

static void mark_topology_pods(struct engine *engine, const struct workload_record *workload)
{
    if (!workload->core.admitted || !map_count(&engine->store->tables[KIND_TOPOLOGY_POD].records))
        return;
    LIST_FOR_EACH (link, &workload->routes, struct route_link, link)
        if (link->route->pending_pods)
            mark_gated_pods(engine, link->route);
}

/* Planning a job's write is dear, so the two that nearly every job gets go without a review. */
static bool is_to_be_created(const struct workload_record *workload)
{
    const struct job_record *job = workload->record.exists ? NULL : workload_first_job(workload);

    return job && !workload->last_warning && job_is_suspended(job);
}

static bool is_to_be_started(const struct job_record *job)
{
    return job->workload && job->workload->core.admitted && job_is_suspended(job);
}

/* A Workload is written even before it exists, and speaks for its jobs. */
static void mark_workload(struct engine *engine, const struct workload_record *workload,
                          enum urgency hint)
{
    struct list *link = store_line_link(engine->store, workload);

    if (workload->pending && write_queue_stats(engine->queue)->to_review >= MAX_TO_REVIEW) {
        list_append(&engine->unreviewed, link);
        return;
    }
    list_remove(link);
    if (workload->record.exists || !list_is_empty(&workload->jobs) || workload->slices)
        write_queue_mark(engine->queue, KIND_WORKLOAD, workload->record.key,
                         is_to_be_created(workload) ? URGENCY_DECISION : hint);
    LIST_FOR_EACH (job, &workload->jobs, struct job_record, workload_link)
        if (job_may_need_step(job))
            write_queue_mark(engine->queue, job->record.kind, job->record.key,
                             is_to_be_started(job) ? URGENCY_DECISION : URGENCY_FIGURES);
    mark_other_slice(engine, workload);
    mark_topology_pods(engine, workload);
    if (provisioning_concerns(engine->store, workload))
        write_queue_mark(engine->queue, KIND_PROVISIONING_REQUEST, workload->record.key,
                         URGENCY_FIGURES);
}

static void mark_at(struct engine *engine, const struct list *link)
{
    mark_workload(engine, CONTAINER_OF(link, struct workload_record, line_link), URGENCY_FIGURES);
}

static bool has_room_to_explain(const struct write_queue_stats *stats)
{
    return stats->to_review + stats->queued[URGENCY_EXPLANATION] < MAX_EXPLANATIONS / 2;
}

void mark_those_in_line(struct engine *engine)
{
    const struct write_queue_stats *stats = write_queue_stats(engine->queue);
    struct list *next;

    while (stats->to_review < MAX_TO_REVIEW && !list_is_empty(&engine->unreviewed))
        mark_at(engine, engine->unreviewed.next);
    LIST_FOR_EACH (workload, &engine->unexplained, const struct workload_record, line_link)
        fair_queue_put(&engine->explanations, workload->pending_in,
                       store_line_link(engine->store, workload));
    while (has_room_to_explain(stats) && (next = fair_queue_next(&engine->explanations)))
        mark_at(engine, next);
}

bool line_can_move(const struct engine *engine)
{
    if (!list_is_empty(&engine->unreviewed))
        return true;
    return has_room_to_explain(write_queue_stats(engine->queue)) &&
           !(list_is_empty(&engine->unexplained) && fair_queue_is_empty(&engine->explanations));
}

static bool is_marked_with_workload(enum kind_id kind)
{
    return kind_is_job(kind) || kind == KIND_TOPOLOGY_POD || kind == KIND_PROVISIONING_REQUEST;
}

static void mark(struct engine *engine, const struct record *record, enum urgency hint)
{
    if (!engine->leading || !record || is_marked_with_workload(record->kind) ||
        record->kind == KIND_USAGE_RECORD || !reconciler_for(engine, record->kind))
        return;
    if (record->kind == KIND_WORKLOAD && enforces(engine))
        mark_workload(engine, (const struct workload_record *)record, hint);
    else if (record->kind != KIND_WORKLOAD && record->exists)
        write_queue_mark(engine->queue, record->kind, record->key, hint);
}

void engine_mark(struct engine *engine, enum kind_id kind, struct key key)
{
    mark(engine, store_find(engine->store, kind, key), URGENCY_FIGURES);
}

void engine_mark_all(struct engine *engine, enum kind_id kind)
{
    if (engine->leading && reconciler_for(engine, kind))
        TABLE_FOR_EACH (record, engine->store, kind, struct record)
            mark(engine, record, URGENCY_FIGURES);
}

static bool is_of_custom_kind(const struct workload_record *workload)
{
    LIST_FOR_EACH (job, &workload->jobs, struct job_record, workload_link)
        if (job->record.kind == KIND_LEADER_WORKER_GROUP || kind_of(job->record.kind)->optional ||
            job_spec(job)->owners.count)
            return true;
    if (workload->record.exists)
        VEC_FOR_EACH (owner, &workload_spec(workload)->owners)
            if (owner_kind(owner) != KIND_JOB)
                return true;
    return false;
}

void mark_those_of_custom_kinds(struct engine *engine)
{
    TABLE_FOR_EACH (workload, engine->store, KIND_WORKLOAD, struct workload_record)
        if (is_of_custom_kind(workload))
            mark(engine, &workload->record, URGENCY_FIGURES);
    engine->owners_changed = false;
}

bool has_decision(const struct record *record)
{
    const struct workload_record *workload = (const struct workload_record *)record;

    if (record->kind != KIND_WORKLOAD)
        return false;
    return workload->assumed || workload->eviction ||
           (workload->placed && (workload->placed->revised || workload->placed->failure));
}

static enum urgency urgency_of_change(const struct record *record)
{
    if (has_decision(record))
        return URGENCY_DECISION;
    /* Our own status write, as it comes back, must not pass for a change in the object's usage. */
    if (record->restated &&
        kinds_contain(KINDS(KIND_COHORT, KIND_CLUSTER_QUEUE, KIND_LOCAL_QUEUE), record->kind))
        return URGENCY_INDIRECT;
    return URGENCY_FIGURES;
}

void on_record_changed(void *engine_, const struct record *record)
{
    struct engine *engine = engine_;

    mark(engine, record, urgency_of_change(record));
    if (!record->exists && (record->kind == KIND_CLUSTER_QUEUE || record->kind == KIND_LOCAL_QUEUE))
        activity_forget(&engine->activities, record->key, false);
    if (!record->exists && record->kind == KIND_COHORT &&
        list_is_empty(&((const struct member_record *)record)->member.children))
        activity_forget(&engine->activities, record->key, true);
    VEC_FOR_EACH (controller, &engine->check_controllers)
        (*controller)->record_changed(*controller, record);
}

void on_tree_dirty(void *engine, const struct record *record)
{
    mark(engine, record, URGENCY_INDIRECT);
    LIST_FOR_EACH (queue, &((const struct member_record *)record)->local_queues,
                   const struct local_queue_record, cluster_queue_link)
        mark(engine, &queue->record, URGENCY_INDIRECT);
}
