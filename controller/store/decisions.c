/* Runs the scheduler over the store, and keeps its decisions until the API server shows them. */
#include "cohortd/clock.h"
#include "cohortd/findings.h"
#include "internal.h"

static struct workload_record *record_of(const struct workload *workload)
{
    return CONTAINER_OF(workload, struct workload_record, core);
}

static const struct api_flavor *find_flavor(void *store, atom name)
{
    return store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(name));
}

static atom why_inactive(void *store, const struct queue *queue)
{
    struct finding inactivity = member_inactivity(store, queue->member);
    char *message = error_wrap(inactivity.message, "ClusterQueue %s is inactive (%s)",
                               queue->member->name, inactivity.reason);
    atom why = atom_intern(message);

    free(message);
    return why;
}

static struct admission *admission_from(const struct workload *workload,
                                        const struct proposal *proposal)
{
    struct admission *admission = xcalloc(1, sizeof *admission);

    admission->cluster_queue = atom_ref(workload->queue->member->name);
    for (size_t i = 0; i < proposal->counts.count; i++)
        VEC_PUSH(&admission->pod_sets,
                 (struct pod_set_assignment){atom_ref(workload->shape->pod_sets.items[i].name),
                                             true, .count = proposal->counts.items[i]});
    VEC_FOR_EACH (grant, &proposal->grants) {
        struct pod_set_assignment *assigned = &admission->pod_sets.items[grant->pod_set];
        struct slot slot = grant->cell->own.slot;

        VEC_PUSH(&assigned->flavors,
                 (struct label){atom_ref(slot.resource), atom_ref(slot.flavor)});
        *resources_at(&assigned->usage, slot.resource) = grant->amount;
    }
    return admission;
}

void assumed_free(struct admission *assumed)
{
    if (assumed)
        admission_destroy(assumed);
    free(assumed);
}

static atom why_misfit(void *store, const struct workload *workload,
                       const struct proposal *proposal, size_t *work)
{
    struct admission *admission = admission_from(workload, proposal);
    atom misfit = nodes_misfit(store, workload->shape, admission,
                               proposal->fit == FIT_NOW ? NULL : &proposal->victims, work);

    assumed_free(admission);
    return misfit;
}

static void admit(void *store_, struct workload *workload, const struct proposal *proposal)
{
    struct workload_record *record = record_of(workload);
    struct store *store = store_;

    record->assumed = admission_from(workload, proposal);
    record->in_doubt = false;
    workload_place(store, record);
    packing_add(store, record);
}

static void evict(void *store_, const struct victim *victim, const struct workload *preemptor)
{
    static const struct {
        const char *reason, *why;
    } causes[] = {
        [PREEMPTED_IN_QUEUE] = {"InClusterQueue", "which goes first in the same queue"},
        [PREEMPTED_BY_RECLAIM] = {"InCohortReclamation", "which takes back quota that was lent"},
        [PREEMPTED_WHILE_BORROWING] = {"InCohortReclaimWhileBorrowing",
                                       "which borrows at a higher priority"},
        [PREEMPTED_FOR_FAIR_SHARE] = {"InCohortFairSharing", "which has less than its fair share"},
    };
    struct workload_record *record = record_of(victim->workload);
    struct store *store = store_;

    record->eviction = xmalloc(sizeof *record->eviction);
    *record->eviction = (struct eviction){
        .reason = causes[victim->cause].reason,
        .preemptor = key_ref(*preemptor->key),

        /* By UID: the victim's owner has no right to the names in another namespace. */
        .message = xasprintf("Preempted for a Workload (UID %s) in ClusterQueue %s, %s",
                             or_empty(record_of(preemptor)->record.object->uid),
                             preemptor->queue->member->name, causes[victim->cause].why),
    };
    if (store->options.preempted)
        store->options.preempted(store->options.context, preemptor->queue->member->name,
                                 record->eviction->reason);
    workload_place(store, record);
    packing_forget(store);
}

void workload_forget_eviction(struct workload_record *workload)
{
    if (workload->eviction) {
        key_unref(workload->eviction->preemptor);
        free(workload->eviction->message);
        free(workload->eviction);
        workload->eviction = NULL;
    }
}

static void explain(void *store, struct workload *workload)
{
    record_changed(store, &record_of(workload)->record);
}

const struct scheduler_hooks store_scheduler_hooks = {find_flavor, why_inactive, why_misfit,
                                                      admit,       evict,        explain};

/* Returns how many decisions it made. A tree that needs another turn goes to `again`. */
static size_t give_turn(struct store *store, struct member *root, size_t budget, struct list *again)
{
    size_t left = budget;

    root->unfinished =
        root->tallies[TALLY_WORKLOADS_PENDING] && !scheduler_run(&store->scheduler, root, &left);
    if (root->unfinished)
        list_append(again, &member_record_of(root)->undecided_link);
    return budget - left;
}

static bool may_go_beyond_budget(const struct store *store, const struct member *root)
{
    return store->options.is_writing && !store->options.is_writing(store->options.context, root);
}

size_t store_decide(struct store *store, size_t budget)
{
    const struct scheduler *scheduler = &store->scheduler;
    size_t made = 0, limit = scheduler->slice ? scheduler->work + scheduler->slice : SIZE_MAX;
    struct list waiting, again;

    list_init(&waiting);
    list_init(&again);
    packing_resume(store);
    while (scheduler->work < limit && store_is_undecided(store)) {
        struct list *link = store->undecided.next;
        struct member *root =
            member_root(&CONTAINER_OF(link, struct member_record, undecided_link)->member);

        list_remove(link);
        if (made < budget)
            made += give_turn(store, root, budget - made, &again);
        else if (may_go_beyond_budget(store, root))
            made += give_turn(store, root, 1, &again);
        else
            list_append(&waiting, link);
    }
    list_splice(store->undecided.next, &waiting);
    list_splice(&store->undecided, &again);
    packing_suspend(store, store_is_undecided(store));
    store_settle(store, store->now);
    return made;
}

bool store_nodes_hold(struct store *store, struct key key)
{
    struct workload_record *workload = store_find(store, KIND_WORKLOAD, key);
    const struct admission *admission = workload->admission;

    /* Out of its quota for a moment, so that its pods are not placed twice. */
    workload_unseat(store, workload);
    atom misfit = nodes_misfit(store, workload->core.shape, admission, NULL, &(size_t){0});
    workload_place(store, workload);
    atom_unref(misfit);
    return !misfit;
}

void store_withdraw(struct store *store, struct workload_record *workload, int64_t not_before)
{
    struct admission *assumed = workload->assumed;

    workload->assumed = NULL;
    workload->not_before = not_before;
    workload_forget_eviction(workload);
    workload_place(store, workload);
    assumed_free(assumed);
}

static struct finding queue_hindrance(const struct workload_record *workload)
{
    const struct local_queue_record *local = workload->local_queue;
    if (!local)
        return finding_make(TRUTH_FALSE, "Misconfigured", "spec.queueName is not set");

    const struct api_local_queue *spec = (const struct api_local_queue *)local->record.object;
    atom name = local->record.key.name;
    if (!spec || spec->object.deleted)
        return finding_make(TRUTH_FALSE, "Misconfigured", "LocalQueue %s %s", name,
                            spec ? "is being deleted" : "does not exist");
    if (spec->stop != STOP_NONE)
        return finding_make(TRUTH_FALSE, "Suspended", "LocalQueue %s is stopped", name);
    if (!local->cluster_queue || !local->cluster_queue->record.exists)
        return finding_make(TRUTH_FALSE, "Misconfigured",
                            "ClusterQueue %s, which LocalQueue %s names, does not exist",
                            or_empty(spec->cluster_queue), name);
    if (!queue_selects(local->cluster_queue, workload_shape(workload)->key.namespace))
        return finding_make(TRUTH_FALSE, "Misconfigured",
                            "The namespaceSelector of ClusterQueue %s does not select namespace %s",
                            spec->cluster_queue, local->record.key.namespace);
    return (struct finding){0};
}

struct finding workload_hindrance(const struct store *store, const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    const struct condition *reserved = conditions_find(&spec->object.conditions, "QuotaReserved");
    const struct record *class =
        workload->priority_class ? &workload->priority_class->record : NULL;
    const char *error = spec->object.error ? spec->object.error : workload_shape(workload)->error;

    if (reserved && string_equal(reserved->reason, "OnHold"))
        return finding_make(TRUTH_FALSE, "OnHold", "%s", or_empty(reserved->message));
    if (spec->annex->gated_by)
        return finding_make(TRUTH_FALSE, "AdmissionGated", "Admission is gated by %s",
                            spec->annex->gated_by);
    if (conditions_hold(&spec->object.conditions, "WaitingForReplacementPods"))
        return finding_make(TRUTH_FALSE, "PendingEvaluation",
                            "Its pod group lacks pods, and is queued again once they are replaced");
    if (error)
        return finding_make(TRUTH_FALSE, "Misconfigured", "%s", error);
    if (class && !class->exists && !spec->has_priority)
        return finding_make(TRUTH_FALSE, "Misconfigured", "%s %s does not exist",
                            kind_of(class->kind)->name, class->key.name);

    struct finding hindrance = queue_hindrance(workload);
    if (hindrance.reason)
        return hindrance;
    if (spec->annex->requeue_at > store->now)
        return finding_make(TRUTH_FALSE, "PendingEvaluation", "Backing off until %s",
                            time_format(spec->annex->requeue_at).text);
    if (workload->not_before > store->now)
        return finding_make(TRUTH_FALSE, "PendingEvaluation",
                            "The API server refused its admission; cohortd's log has the cause");
    if (workload_find_check(spec, CHECK_RETRY) || workload_find_check(spec, CHECK_REJECTED) ||
        conditions_hold(&spec->object.conditions, "DeactivationTarget"))
        return finding_make(TRUTH_FALSE, "PendingEvaluation",
                            "An admission check has failed, or it is being deactivated");
    return hindrance;
}
