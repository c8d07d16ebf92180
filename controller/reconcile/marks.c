#include "marks.h"

#include "cohortd/jobs.h"

/* The writer spends more memory on a key than a line does, and a backlog has very many. */
#define MAX_TO_REVIEW 512

static const struct write_class *const write_classes[KIND_COUNT] = {
    [KIND_COHORT] = &cohort_writes,
    [KIND_CLUSTER_QUEUE] = &cluster_queue_writes,
    [KIND_LOCAL_QUEUE] = &local_queue_writes,
    [KIND_RESOURCE_FLAVOR] = &flavor_writes,
    [KIND_MULTIKUEUE_CLUSTER] = &multikueue_cluster_writes,
    [KIND_MULTIKUEUE_CONFIG] = &multikueue_config_writes,
    [KIND_ADMISSION_CHECK] = &admission_check_writes,
    [KIND_WORKLOAD] = &workload_writes,
};

void wake(void *reconciler)
{
    writer_wake(((struct reconciler *)reconciler)->writer);
}

/* A Workload is written even before it exists, and speaks for its jobs. */
static void mark_workload(struct reconciler *reconciler, struct workload_record *workload,
                          enum urgency hint)
{
    if (workload->pending && writer_stats(reconciler->writer)->to_review >= MAX_TO_REVIEW) {
        list_append(&reconciler->unreviewed, &workload->line_link);
        return;
    }
    list_remove(&workload->line_link);
    if (workload->record.exists || !list_is_empty(&workload->jobs))
        writer_mark(reconciler->writer, &workload_writes, workload->record.key, hint);
    LIST_FOR_EACH (job, &workload->jobs, struct job_record, workload_link)
        if (job_may_need_step(job))
            writer_mark(reconciler->writer, job_writes(job->record.kind), job->record.key,
                        URGENCY_FIGURES);
}

static void mark_at(struct reconciler *reconciler, struct list *link)
{
    mark_workload(reconciler, CONTAINER_OF(link, struct workload_record, line_link),
                  URGENCY_FIGURES);
}

void mark_those_in_line(struct reconciler *reconciler)
{
    const struct writer_stats *stats = writer_stats(reconciler->writer);
    struct list *next;

    while (stats->to_review < MAX_TO_REVIEW && !list_is_empty(&reconciler->unreviewed))
        mark_at(reconciler, reconciler->unreviewed.next);
    LIST_FOR_EACH (workload, &reconciler->unexplained, struct workload_record, line_link)
        fair_queue_put(&reconciler->explanations, workload->pending_in, &workload->line_link);
    while (stats->to_review + stats->queued[URGENCY_EXPLANATION] < MAX_EXPLANATIONS / 2 &&
           (next = fair_queue_next(&reconciler->explanations)))
        mark_at(reconciler, next);
    if (!list_is_empty(&reconciler->unreviewed))
        wake(reconciler);
}

void mark(struct reconciler *reconciler, struct record *record, enum urgency hint)
{
    if (!reconciler->leading || !record || !write_classes[record->kind])
        return;
    if (record->kind == KIND_WORKLOAD && enforces(reconciler))
        mark_workload(reconciler, (struct workload_record *)record, hint);
    else if (record->kind != KIND_WORKLOAD && record->exists)
        writer_mark(reconciler->writer, write_classes[record->kind], record->key, hint);
}

void mark_all(struct reconciler *reconciler, enum kind_id kind)
{
    if (write_classes[kind])
        TABLE_FOR_EACH (record, reconciler->store, kind, struct record)
            mark(reconciler, record, URGENCY_FIGURES);
}

static const struct workload_record *
workload_behind(const struct store *store, const struct write_class *class, struct key key)
{
    if (class == &workload_writes)
        return store_find(store, KIND_WORKLOAD, key);
    for (enum kind_id kind = 0; kind < KIND_COUNT; kind++) {
        const struct job_record *job =
            job_writes(kind) == class ? store_find(store, kind, key) : NULL;

        if (job)
            return job->workload;
    }
    return NULL;
}

const void *tree_of_write(void *reconciler, const struct write_class *class, struct key key)
{
    const struct workload_record *workload =
        workload_behind(((struct reconciler *)reconciler)->store, class, key);

    if (workload && workload->core.queue)
        return member_root(workload->core.queue->member);

    /* A job that has no Workload yet is known only by its namespace. */
    return key.namespace;
}

bool has_decision(const struct record *record)
{
    const struct workload_record *workload = (const struct workload_record *)record;
    return record->kind == KIND_WORKLOAD && (workload->assumed || workload->eviction);
}

void on_record_changed(void *reconciler_, struct record *record)
{
    struct reconciler *reconciler = reconciler_;

    /* The echo of a ripple must not pass for a change of the cohort's own. */
    bool is_echo =
        record->restated && (record->kind == KIND_COHORT || record->kind == KIND_CLUSTER_QUEUE ||
                             record->kind == KIND_LOCAL_QUEUE);

    mark(reconciler, record,
         has_decision(record) ? URGENCY_DECISION
         : is_echo            ? URGENCY_RIPPLE
                              : URGENCY_FIGURES);
    if (record->kind == KIND_CLUSTER_QUEUE && !record->exists)
        activity_forget(&reconciler->activities, record->key.name);
    fleet_note_change(reconciler, record);
}

void on_member_rippled(void *reconciler, struct record *record)
{
    mark(reconciler, record, URGENCY_RIPPLE);
    LIST_FOR_EACH (queue, &((struct member_record *)record)->local_queues,
                   struct local_queue_record, cluster_queue_link)
        mark(reconciler, &queue->record, URGENCY_RIPPLE);
}
