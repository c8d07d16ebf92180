/* Runs the scheduler over the store, and keeps its decisions until the API server shows them. */
#include <assert.h>

#include "cohortd/clock.h"
#include "cohortd/views.h"
#include "internal.h"
#include "placer.h"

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
    struct condition inactivity = member_inactivity(store, queue->member);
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
                                             true, .count = proposal->counts.items[i],
                                             .delay = proposal->delayed & 1U << i ? DELAY_PENDING
                                                                                  : DELAY_NONE});
    VEC_FOR_EACH (part, &proposal->gang)
        admission->pod_sets.items[part->pod_set - workload->shape->pod_sets.items].topology =
            assignment_copy(&part->assignment);
    VEC_FOR_EACH (grant, &proposal->grants) {
        struct pod_set_assignment *assigned = &admission->pod_sets.items[grant->pod_set];
        struct flavor_resource fr = grant->cell->own.fr;

        VEC_PUSH(&assigned->flavors, (struct label){atom_ref(fr.resource), atom_ref(fr.flavor)});
        *resources_at(&assigned->usage, fr.resource) = grant->amount;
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
                       const struct proposal *proposal, const victim_vec *gone, size_t *work)
{
    struct admission *admission = admission_from(workload, proposal);
    atom misfit = NULL;

    PLACERS_FOR_EACH (placer)
        if (!misfit && (*placer)->applies_to(workload->queue->spec))
            misfit = (*placer)->misfit(store, workload->shape, admission, gone, work);
    assumed_free(admission);
    return misfit;
}

static bool could_fit(void *store, const struct workload *workload, const struct proposal *proposal,
                      size_t *work)
{
    struct admission *admission = admission_from(workload, proposal);
    bool fits = true;

    PLACERS_FOR_EACH (placer)
        if (fits && (*placer)->applies_to(workload->queue->spec))
            fits = (*placer)->could_fit(store, workload->shape, admission, work);
    assumed_free(admission);
    return fits;
}

static bool takes_nodes(void *store, const struct workload *workload,
                        const struct proposal *proposal, const struct booking *promised,
                        size_t *work)
{
    struct applicant now = {workload->shape, admission_from(workload, proposal)};
    struct applicant later = {promised->workload->shape,
                              admission_from(promised->workload, &promised->proposal)};
    bool takes = false;

    PLACERS_FOR_EACH (placer)
        if (!takes && (*placer)->applies_to(promised->workload->queue->spec))
            takes = (*placer)->crowds_out(store, now, later, &promised->gone, work);
    assumed_free(now.admission);
    assumed_free(later.admission);
    return takes;
}

/* It was tried for the difference, and its admission is for the whole. */
static void add_held(struct admission *admission, const struct shape *shape)
{
    for (size_t i = 0; i < admission->pod_sets.count; i++) {
        struct pod_set_assignment *assigned = &admission->pod_sets.items[i];
        const struct pod_set *pod_set = &shape->pod_sets.items[i];
        wide each;

        assigned->count += pod_set->held;
        VEC_FOR_EACH (usage, &assigned->usage)
            if (pod_set_request(pod_set, usage->name, &each))
                usage->value = amount_clamp(each * assigned->count);
    }
}

static void admit(void *store_, struct workload *workload, const struct proposal *proposal)
{
    struct workload_record *record = record_of(workload);
    struct store *store = store_;

    assert(!record->admission && !record->assumed);
    record->assumed = admission_from(workload, proposal);
    if (workload->shape->base)
        add_held(record->assumed, workload->shape);
    record->in_doubt = false;
    store->admissions++;
    workload_place(store, record);
    if (store->rehearses)
        usage_enter(store, record);
    PLACERS_FOR_EACH (placer)
        (*placer)->placed(store, record);
}

static struct eviction preemption(struct store *store, const struct victim *victim,
                                  const struct workload *preemptor)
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

    if (store->options.preempted)
        store->options.preempted(store->options.context, preemptor->queue->member->name,
                                 causes[victim->cause].reason);
    return (struct eviction){
        .reason = causes[victim->cause].reason,
        .preemptor = key_ref(*preemptor->key),

        /* By UID: the victim's owner has no right to the names in another namespace. */
        .message = xasprintf("Preempted for a Workload (UID %s) in ClusterQueue %s, %s",
                             or_empty(record_of(preemptor)->record.object->uid),
                             preemptor->queue->member->name, causes[victim->cause].why),
    };
}

static struct eviction reduction(const struct queue *queue)
{
    return (struct eviction){
        QUOTA_REDUCED,
        .message = xasprintf("ClusterQueue %s is over its quota, and a limit has been broken for "
                             "longer than its evict-over-quota-after of %s",
                             queue->member->name, duration_format(queue->time.evict_after).text)};
}

static void evict(void *store_, const struct victim *victim, const struct workload *preemptor)
{
    struct workload_record *record = record_of(victim->workload);
    struct store *store = store_;

    assert(record->admission && !record->eviction && victim->workload != preemptor);
    record->eviction = xmalloc(sizeof *record->eviction);
    *record->eviction =
        preemptor ? preemption(store, victim, preemptor) : reduction(victim->workload->queue);
    workload_place(store, record);
    PLACERS_FOR_EACH (placer)
        (*placer)->forget(store);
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

static const struct admission *admission_held(const struct workload *holder)
{
    return record_of(holder)->admission;
}

const struct scheduler_hooks store_scheduler_hooks = {
    find_flavor,    why_inactive, why_misfit, could_fit, takes_nodes, queue_delays_placement,
    admission_held, admit,        evict,      explain,
};

/* Returns how many decisions it made. A tree that needs another turn goes to `again`. */
static size_t give_turn(struct store *store, struct member *root, size_t budget, struct list *again)
{
    size_t evicted = breaches_mend(store, root), left = budget;

    root->unfinished =
        root->tallies[TALLY_WORKLOADS_PENDING] && !scheduler_run(&store->scheduler, root, &left);
    if (root->unfinished)
        list_append(again, &member_record_of(root)->undecided_link);
    return evicted + budget - left;
}

static bool may_go_beyond_budget(const struct store *store, const struct member *root)
{
    return store->options.is_writing && !store->options.is_writing(store->options.context, root);
}

void store_set_slice(struct store *store, size_t slice)
{
    store->scheduler.slice = slice;
}

void store_set_fair_sharing(struct store *store, bool fair_sharing)
{
    store->scheduler.fair_sharing = store->options.fair_sharing = fair_sharing;
}

size_t store_decide(struct store *store, size_t budget)
{
    const struct scheduler *scheduler = &store->scheduler;
    size_t made = 0, limit = scheduler->slice ? scheduler->work + scheduler->slice : SIZE_MAX;
    struct list waiting, again;

    list_init(&waiting);
    list_init(&again);
    PLACERS_FOR_EACH (placer)
        (*placer)->resume(store);

    /* What runs already has the first call on the nodes. */
    for (struct placed *placed;
         scheduler->work < limit &&
         (placed = LIST_FRONT(&store->to_review, struct placed, review_link));)
        made += placed_review(store, placed);
    while (scheduler->work < limit && !list_is_empty(&store->undecided)) {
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
    PLACERS_FOR_EACH (placer)
        (*placer)->suspend(store, store_is_undecided(store));
    store_settle(store, store->now);
    return made;
}

bool store_nodes_hold(struct store *store, struct key key)
{
    struct workload_record *workload = record_find(store, KIND_WORKLOAD, key);
    const struct admission *admission = workload->admission;

    if (workload->placed)
        return true;

    /* Out of its quota for a moment, so that its pods are not placed twice. */
    workload_unseat(store, workload);
    atom misfit =
        node_fit_placer.misfit(store, workload->core.shape, admission, NULL, &(size_t){0});
    workload_place(store, workload);
    atom_unref(misfit);
    return !misfit;
}

void store_withdraw(struct store *store, const struct workload_record *record, int64_t not_before)
{
    struct workload_record *workload = record_of(&record->core);
    struct admission *assumed = workload->assumed;

    workload->assumed = NULL;
    workload->not_before = not_before;
    if (workload->placed)
        placed_revise(store, workload->placed, NULL, NULL, NULL);
    workload_forget_eviction(workload);
    workload_place(store, workload);
    assumed_free(assumed);
}

static struct condition inadmissible_by_queue(const struct workload_record *workload)
{
    const struct local_queue_record *local = workload->local_queue;
    if (!local)
        return condition_make(TRUTH_FALSE, "Misconfigured", "spec.queueName is not set");

    const struct api_local_queue *spec = (const struct api_local_queue *)local->record.object;
    atom name = local->record.key.name;
    if (!spec || spec->object.deleted)
        return condition_make(TRUTH_FALSE, "Misconfigured", "LocalQueue %s %s", name,
                              spec ? "is being deleted" : "does not exist");
    if (spec->stop != STOP_NONE)
        return condition_make(TRUTH_FALSE, "Suspended", "LocalQueue %s is stopped", name);
    if (!local->cluster_queue || !local->cluster_queue->record.exists)
        return condition_make(TRUTH_FALSE, "Misconfigured",
                              "ClusterQueue %s, which LocalQueue %s names, does not exist",
                              or_empty(spec->cluster_queue), name);
    if (!queue_selects(local->cluster_queue, workload_shape(workload)->key.namespace))
        return condition_make(
            TRUTH_FALSE, "Misconfigured",
            "The namespaceSelector of ClusterQueue %s does not select namespace %s",
            spec->cluster_queue, local->record.key.namespace);
    return (struct condition){0};
}

struct condition workload_inadmissible_reason(const struct store *store,
                                              const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    const struct api_condition *reserved =
        conditions_find(&spec->object.conditions, "QuotaReserved");
    const struct record *class =
        workload->priority_class ? &workload->priority_class->record : NULL;
    const char *error = spec->object.error ? spec->object.error : workload_shape(workload)->error;
    const struct job_record *job = LIST_FRONT(&workload->jobs, struct job_record, workload_link);

    if (reserved && string_equal(reserved->reason, "OnHold"))
        return condition_make(TRUTH_FALSE, "OnHold", "%s", or_empty(reserved->message));
    if (spec->annex->gated_by)
        return condition_make(TRUTH_FALSE, "AdmissionGated", "Admission is gated by %s",
                              spec->annex->gated_by);
    if (conditions_hold(&spec->object.conditions, "WaitingForReplacementPods"))
        return condition_make(
            TRUTH_FALSE, "PendingEvaluation",
            "Its pod group lacks pods, and is queued again once they are replaced");
    if (error)
        return condition_make(TRUTH_FALSE, "Misconfigured", "%s", error);
    if (job && job->workload == workload && kind_adapter(job->record.kind) &&
        store_sync(store, job->record.kind) == SYNC_BROKEN)
        return condition_make(
            TRUTH_FALSE, "Misconfigured",
            "cohortd can no longer watch %s, so it could not start this one; its log has the cause",
            kind_of(job->record.kind)->plural);
    if (class && !class->exists && !spec->has_priority)
        return condition_make(TRUTH_FALSE, "Misconfigured", "%s %s does not exist",
                              kind_of(class->kind)->name, class->key.name);

    struct condition inadmissible = inadmissible_by_queue(workload);
    if (!inadmissible.reason)
        inadmissible = inadmissible_by_time(store, workload);
    if (inadmissible.reason)
        return inadmissible;

    char *objection = slice_objection(workload);
    if (objection)
        return (struct condition){TRUTH_FALSE, "PendingEvaluation", objection};
    if (spec->annex->requeue_at > store->now)
        return condition_make(TRUTH_FALSE, "PendingEvaluation", "Backing off until %s",
                              time_format(spec->annex->requeue_at).text);
    if (workload->not_before > store->now)
        return condition_make(TRUTH_FALSE, "PendingEvaluation",
                              "The API server refused its admission; cohortd's log has the cause");
    if (workload_find_check(spec, CHECK_RETRY) || workload_find_check(spec, CHECK_REJECTED) ||
        conditions_hold(&spec->object.conditions, "DeactivationTarget"))
        return condition_make(TRUTH_FALSE, "PendingEvaluation",
                              "An admission check has failed, or it is being deactivated");
    return inadmissible;
}

struct condition workload_wait_reason(const struct store *store,
                                      const struct workload_record *workload)
{
    const struct wait *wait = scheduler_wait(&workload->core);

    if (wait)
        return (struct condition){TRUTH_FALSE, wait->reason, wait_message(wait)};
    return workload_inadmissible_reason(store, workload);
}
