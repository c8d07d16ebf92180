/* Workloads: each is in one place, which is worked out again whenever anything it depends on
 * changes. It holds quota, or waits in a queue, or is kept out of one, or counts for nothing. */
#include <assert.h>

#include "cohortd/clock.h"
#include "cohortd/views.h"
#include "meters.h"
#include "owner.h"

/* ---- Holding quota ---- */

static struct local_usage *usage_in(struct local_queue_record *queue, struct flavor_resource fr)
{
    VEC_FOR_EACH (local, &queue->usages)
        if (flavor_resource_equal(local->fr, fr))
            return local;
    VEC_PUSH(&queue->usages,
             (struct local_usage){{atom_ref(fr.flavor), atom_ref(fr.resource)}, 0, 0});
    return &queue->usages.items[queue->usages.count - 1];
}

/* Enters what the workload holds in its LocalQueue's figures, or takes it out. */
static void book(struct store *store, const struct workload_record *workload, int sign)
{
    struct local_queue_record *queue = workload->local_queue;
    if (!queue)
        return;

    queue->reserving += sign;
    queue->admitted += workload->core.admitted ? sign : 0;
    assert(queue->admitted >= 0 && queue->admitted <= queue->reserving);
    VEC_FOR_EACH (holding, &workload->core.holdings) {
        struct local_usage *local = usage_in(queue, holding->account->key.cell->own.fr);

        local->reserved += sign * holding->reserved;
        local->admitted += workload->core.admitted ? sign * holding->reserved : 0;
        if (!local->reserved) {
            atom_unref(local->fr.flavor);
            atom_unref(local->fr.resource);
            VEC_REMOVE(&queue->usages, (size_t)(local - queue->usages.items));
        }
    }
    usage_rate(store, queue);
    record_changed(store, &queue->record);
}

/* Pods that have finished for good give their part of the reservation back. */
static void reserve_pod_set(struct store *store, struct workload_record *workload,
                            const struct pod_set_assignment *assigned)
{
    const struct pod_set *pod_set = pod_sets_find(&workload->core.shape->pod_sets, assigned->name);
    int64_t needed = pod_set ? MAX(0, pod_set->count) : INT32_MAX;
    int64_t asked = pod_set ? pod_set->full_count : 0;
    int64_t count = assigned->has_count ? assigned->count : asked;

    VEC_FOR_EACH (usage, &assigned->usage) {
        atom flavor = labels_get(&assigned->flavors, usage->name);
        wide amount = needed < count ? usage->value / count * needed : usage->value;

        if (flavor)
            workload_charge(&store->ledger, &workload->core,
                            (struct flavor_resource){flavor, usage->name},
                            (struct holding){.reserved = amount});
    }
}

static void hold(struct store *store, struct workload_record *workload,
                 const struct admission *admission)
{
    struct member_record *queue =
        record_acquire(store, KIND_CLUSTER_QUEUE, cluster_key(admission->cluster_queue));

    routes_discharge(store, &workload->routes);
    workload->admission = admission;
    workload->core.reserved_at = store->now / SECOND * SECOND;
    workload->core.started_at = store->now;
    workload_hold(&store->ledger, &workload->core, &queue->queue);
    VEC_FOR_EACH (assigned, &admission->pod_sets)
        reserve_pod_set(store, workload, assigned);
    book(store, workload, 1);
    placed_begin(store, workload);
    routes_charge(store, &workload->routes);
}

static void release(struct store *store, struct workload_record *workload)
{
    struct member_record *queue = member_record_of(workload->core.queue->member);

    store->nodes_changed = true;
    routes_discharge(store, &workload->routes);
    book(store, workload, -1);
    if (workload->placed)
        placed_end(store, workload);
    workload_release(&store->ledger, &workload->core);
    workload->admission = NULL;
    routes_charge(store, &workload->routes);
    record_release(store, queue);
}

static void update_holder(struct store *store, struct workload_record *workload)
{
    const condition_vec *conditions = &workload->record.object->conditions;
    bool is_stored = workload->admission == &workload_spec(workload)->annex->admission;
    const struct api_condition *reserved =
        is_stored ? conditions_find(conditions, "QuotaReserved") : NULL;
    bool admitted = is_stored ? conditions_hold(conditions, "Admitted") : store->rehearses;
    bool evicted = is_stored && conditions_hold(conditions, "Evicted");

    if (evicted)
        workload_forget_eviction(workload);
    evicted |= workload->eviction != NULL;
    if (reserved)
        workload->core.reserved_at = reserved->since;
    if (is_stored)
        workload->core.started_at = admitted ? conditions_find(conditions, "Admitted")->since : 0;
    if (admitted != workload->core.admitted || evicted != workload->core.evicted) {
        book(store, workload, -1);
        workload_set_state(&store->ledger, &workload->core, admitted, evicted);
        book(store, workload, 1);
    }
    if (workload->placed)
        placed_update(store, workload);
}

/* ---- Waiting ---- */

/* As in Kueue, one that something else holds back is not in its queue. */
static bool is_counted(const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    const struct api_local_queue *local =
        workload->local_queue ? (const void *)workload->local_queue->record.object : NULL;
    const struct api_condition *reserved =
        conditions_find(&spec->object.conditions, "QuotaReserved");

    return !(local && local->stop != STOP_NONE) && !spec->annex->gated_by &&
           !(reserved && string_equal(reserved->reason, "OnHold")) &&
           !conditions_hold(&spec->object.conditions, "WaitingForReplacementPods");
}

static void count_pending(struct store *store, struct workload_record *workload, bool pending)
{
    struct local_queue_record *local = workload->local_queue;
    bool counted = pending && local && is_counted(workload);
    struct member_record *queue = counted ? local->cluster_queue : NULL,
                         *before = workload->pending_in;

    if (local && counted != workload->counted) {
        local->pending += counted ? 1 : -1;
        assert(local->pending >= 0);
        record_changed(store, &local->record);
    }
    workload->pending = pending;
    workload->counted = counted;
    if (queue == before)
        return;
    workload->pending_in =
        queue ? record_acquire(store, KIND_CLUSTER_QUEUE, queue->record.key) : NULL;
    ledger_count(&store->ledger, queue ? &queue->member : NULL, TALLY_WORKLOADS_PENDING, 1);
    ledger_count(&store->ledger, before ? &before->member : NULL, TALLY_WORKLOADS_PENDING, -1);
    record_release(store, before);
}

static void dequeue(struct store *store, struct workload_record *workload)
{
    if (workload->core.class)
        scheduler_dequeue(&store->scheduler, &workload->core);
}

static void wait_in(struct store *store, struct workload_record *workload,
                    struct member_record *queue)
{
    if (workload->core.class && workload->core.queue != (queue ? &queue->queue : NULL))
        dequeue(store, workload);
    if (queue && !workload->core.class)
        scheduler_enqueue(&store->scheduler, &workload->core, &queue->queue);
}

static struct tenant *tenant_of(const struct store *store, const struct workload_record *workload)
{
    struct local_queue_record *local = workload->local_queue;
    const struct api_cluster_queue *queue =
        local && local->cluster_queue ? local->cluster_queue->queue.spec : NULL;

    return store->configuration->usage.is_on && queue && queue_orders_by_usage(queue)
               ? &local->tenant
               : NULL;
}

static void set_order(struct store *store, struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    const struct record *class =
        workload->priority_class ? &workload->priority_class->record : NULL;
    int64_t priority = spec->priority,
            queued_at = workload_queued_at(spec, &store->options.pods_ready);
    struct tenant *tenant = tenant_of(store, workload);

    if (class && class->object && (!spec->has_priority || workload->follows_class))
        priority = ((const struct api_priority_class *)class->object)->value;
    workload->follows_class &= priority != spec->priority;
    if (priority != workload->core.priority || queued_at != workload->core.queued_at ||
        tenant != workload->core.tenant)
        dequeue(store, workload);
    if (workload->admission && priority != workload->core.priority)
        ledger_touch(&store->ledger, workload->core.queue->member); /* It may be a victim now. */
    workload->core.priority = priority;
    workload->core.queued_at = queued_at;
    workload->core.tenant = tenant;
}

static void set_limit(struct store *store, struct workload_record *workload)
{
    int64_t limit = workload_limit_left(workload);

    if (limit == workload->core.limit)
        return;
    if (workload->core.class && queue_backfills(workload->core.queue))
        dequeue(store, workload);
    workload->core.limit = limit;
}

/* ---- The place ---- */

void workload_unseat(struct store *store, struct workload_record *workload)
{
    dequeue(store, workload);
    if (workload->admission)
        release(store, workload);
}

/* The next moment at which time alone changes something. */
static int64_t next_deadline(const struct store *store, const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    int64_t times[] = {workload_expiry(spec, store->configuration), spec->annex->requeue_at,
                       workload->not_before, workload_execution_deadline(workload),
                       workload_ready_deadline(spec, &store->options.pods_ready)};
    int64_t next = NEVER;

    for (size_t i = 0; i < (workload_is_finished(spec) ? 1 : ARRAY_SIZE(times)); i++)
        if (times[i] > store->now)
            next = MIN(next, times[i]);
    return next;
}

static void count_unready(struct store *store, struct workload_record *workload)
{
    bool awaits_pods = store->options.pods_ready.blocks_admission && !store->rehearses &&
                       workload->admission &&
                       !conditions_hold(&workload->record.object->conditions, "PodsReady");

    if (awaits_pods == workload->awaits_pods)
        return;
    workload->awaits_pods = awaits_pods;
    store->unready += awaits_pods ? 1 : (size_t)-1;
    store->unblocked = !store->unready;
    store->scheduler.awaits_pods = store->unready > 0;
}

static const struct admission *admission_of(const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    return workload_has_reservation(spec) ? &spec->annex->admission : workload->assumed;
}

void workload_place(struct store *store, struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    bool counts = spec && !workload_is_finished(spec) && workload->role != SLICE_IS_REPLACED;
    const struct admission *admission = counts ? admission_of(workload) : NULL;
    bool pending = counts && !admission && spec->active && !spec->object.deleted;

    if (workload->admission && admission && admission_equal(workload->admission, admission))
        workload->admission = admission;
    if (workload->admission != admission)
        workload_unseat(store, workload);
    if (workload->core.shape)
        set_order(store, workload);
    if (admission && !workload->admission)
        hold(store, workload, admission);
    if (counts)
        set_limit(store, workload);
    if (admission)
        update_holder(store, workload);
    else
        workload_forget_eviction(workload);

    struct condition inadmissible =
        pending ? workload_inadmissible_reason(store, workload) : (struct condition){0};
    wait_in(store, workload,
            pending && !inadmissible.reason ? workload->local_queue->cluster_queue : NULL);
    free(inadmissible.message);
    count_pending(store, workload, pending);
    count_unready(store, workload);
    /* It holds quota, or waits in a queue, or neither. */
    assert(!(workload->admission && workload->core.class));
    assert((workload->admission || workload->core.class) == (workload->core.queue != NULL));
    deadlines_set(&store->deadlines, &workload->deadline,
                  spec ? next_deadline(store, workload) : NEVER);
    record_changed(store, &workload->record);
}

/* ---- The record ---- */

static void link_local_queue(struct store *store, struct workload_record *workload,
                             const struct api_workload *spec)
{
    struct local_queue_record *before = workload->local_queue;
    struct key key = {workload->record.key.namespace, spec ? spec->queue_name : NULL};

    if (record_name(before) == key.name)
        return;
    workload_unseat(store, workload);
    count_pending(store, workload, false);
    workload->core.tenant = NULL;
    list_remove(&workload->local_queue_link);
    workload->local_queue = record_acquire(store, KIND_LOCAL_QUEUE, key);
    if (workload->local_queue)
        list_append(&workload->local_queue->workloads, &workload->local_queue_link);
    record_release(store, before);
}

static void link_shape(struct store *store, struct workload_record *workload,
                       const struct api_workload *spec)
{
    struct shape_record *before = workload_shape(workload);
    struct shape_record *shape =
        spec && !workload_is_finished(spec) ? shape_acquire(store, workload) : NULL;

    if (shape != before) {
        workload_unseat(store, workload);
        workload->core.shape = shape ? &shape->shape : NULL;
        list_remove(&workload->shape_link);
        if (shape)
            list_append(&shape->workloads, &workload->shape_link);
    }
    shape_release(store, before);
}

void workload_follow_role(struct store *store, struct workload_record *workload)
{
    link_shape(store, workload, workload_spec(workload));
    workload_place(store, workload);
}

/* With no class of its own, a Workload has that of its first pod set to name one. */
static void link_priority_class(struct store *store, struct workload_record *workload,
                                const struct api_workload *spec)
{
    struct priority_record *before = workload->priority_class;
    atom name = workload->core.shape ? spec->priority_class : NULL;
    enum kind_id kind = name ? workload_priority_kind(spec) : KIND_PRIORITY_CLASS;

    if (workload->core.shape && !spec->has_priority)
        VEC_FOR_EACH (pod_set, &workload->core.shape->pod_sets)
            name = name ? name : pod_set->priority_class;
    workload->priority_class = record_acquire(store, kind, cluster_key(name));
    list_remove(&workload->priority_link);
    if (name)
        list_append(&workload->priority_class->workloads, &workload->priority_link);
    record_release(store, before);
}

static void update_workload(struct store *store, struct record *record, const struct object *old)
{
    struct workload_record *workload = (struct workload_record *)record;
    const struct api_workload *spec = workload_spec(workload);
    bool is_same = spec && old && old->uid == spec->object.uid;
    struct admission *assumed = workload->assumed;

    /* The write was conditional on the old version. If this one does not show it, none ever will.
     */
    bool is_known = is_same && old->version && string_equal(old->version, spec->object.version);
    if (is_known)
        assumed = NULL;
    else
        workload->assumed = NULL;
    workload->shrink_in_doubt &= is_known;
    if (workload->placed && !is_known)
        placed_revise(store, workload->placed, NULL, NULL, NULL);
    if (!is_same) {
        workload_forget_eviction(workload);
        workload->not_before = 0;
        workload->last_warning = 0;
        workload->follows_class = false;
    }
    meters_follow_workload(store, workload, (const struct api_workload *)old);
    link_local_queue(store, workload, spec);
    link_shape(store, workload, spec);
    link_priority_class(store, workload, spec);
    workload_place(store, workload);
    owner_link_workload(store, workload, (const struct api_workload *)old);
    slices_follow_workload(store, workload);
    if (is_same && workload->core.admitted && !conditions_hold(&old->conditions, "Admitted"))
        usage_enter(store, workload);
    if (is_same && store->options.workload_updated)
        store->options.workload_updated(store->options.context, workload,
                                        (const struct api_workload *)old);
    assumed_free(assumed);
    provisions_follow_workload(store, workload);
}

static void init_workload(struct record *record)
{
    struct workload_record *workload = (struct workload_record *)record;

    workload->core.key = &record->key;
    workload->deadline.type = DEADLINE_WORKLOAD;
    list_init(&workload->routes);
    list_init(&workload->jobs);
}

static void destroy_workload(struct store *store UNUSED, struct record *record)
{
    list_remove(&((struct workload_record *)record)->line_link);
}

const struct record_class workload_class = {
    .size = sizeof(struct workload_record),
    .init = init_workload,
    .update = update_workload,
    .destroy = destroy_workload,
};

static void init_priority_class(struct record *record)
{
    list_init(&((struct priority_record *)record)->workloads);
}

/* The priority of a copy on a worker is its manager's to set. */
static void pass_on_priority(struct store *store, const struct priority_record *class)
{
    LIST_FOR_EACH (workload, &class->workloads, struct workload_record, priority_link) {
        workload->follows_class = class->record.kind == KIND_WORKLOAD_PRIORITY_CLASS &&
                                  !workload_spec(workload)->annex->origin;
        workload_place(store, workload);
    }
}

static void update_priority_class(struct store *store, struct record *record,
                                  const struct object *old_)
{
    const struct api_priority_class *old = (const void *)old_,
                                    *class = (const void *)record->object;

    if (!old || !class || old->value != class->value)
        pass_on_priority(store, (struct priority_record *)record);
    /* A job may have been waiting for this class to get its Workload. */
    if (class && !old)
        RECORDS_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
            if (workload->last_warning)
                record_changed(store, &workload->record);
}

const struct record_class priority_class_class = {
    .size = sizeof(struct priority_record),
    .silent = true,
    .init = init_priority_class,
    .update = update_priority_class,
};

void store_rehearse(struct store *store)
{
    store->rehearses = true;
    RECORDS_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
        if (workload->admission)
            workload_place(store, workload);
}

void store_take_over(struct store *store)
{
    RECORDS_FOR_EACH (class, store, KIND_WORKLOAD_PRIORITY_CLASS, struct priority_record)
        pass_on_priority(store, class);
    jobs_doubt_starts(store);
}
