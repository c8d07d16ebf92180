/* The next step for one Workload, from what is here and on the workers. */
#include <inttypes.h>

#include "cohortd/clock.h"
#include "internal.h"

#define OUT_OF_SYNC_PAUSE_SECONDS 15

/* The Workload on the manager. */
struct subject {
    struct dispatch *dispatch;
    const struct workload_record *record;
    const struct api_workload *workload; /* NULL if it has gone. */
    const struct check_state *check;     /* NULL unless it should be running on a worker. */
    const struct api_multikueue_config *config;
    const struct job_record *job;
    /* In place of `check`, while MultiKueue's check has to wait for another. */
    const struct check_state *held_check, *awaited_check;
};

const struct api_multikueue_config *check_config(const struct store *store,
                                                 const struct api_admission_check *check)
{
    if (!string_equal(check->parameters_kind, "MultiKueueConfig"))
        return NULL;
    return store_object(store, KIND_MULTIKUEUE_CONFIG, cluster_key(check->parameters_name));
}

static bool wants_to_run(const struct api_workload *workload)
{
    return workload && workload_has_reservation(workload) && workload->active &&
           !workload->object.deleted && !workload_is_finished(workload) &&
           !conditions_hold(&workload->object.conditions, "Evicted");
}

/* A job starts as soon as a worker admits it, so MultiKueue's check must be the last to pass. */
static const struct check_state *find_awaited_check(const struct subject *subject)
{
    if (conditions_hold(&subject->workload->object.conditions, "Admitted"))
        return NULL;
    VEC_FOR_EACH (state, &subject->workload->annex->checks)
        if (state != subject->check && state->state != CHECK_READY)
            return state;
    return NULL;
}

static struct subject find_subject(struct dispatch *dispatch)
{
    const struct store *store = dispatch->dispatcher->store;
    struct subject subject = {dispatch, .record = store_find(store, KIND_WORKLOAD, dispatch->key)};

    subject.workload = subject.record ? workload_spec(subject.record) : NULL;
    if (!subject.workload)
        return subject;
    LIST_FOR_EACH (job, &subject.record->jobs, struct job_record, workload_link)
        if (job->record.kind == KIND_JOB || job->record.kind == KIND_JOB_SET)
            subject.job = job;
    if (!wants_to_run(subject.workload))
        return subject;
    VEC_FOR_EACH (state, &subject.workload->annex->checks) {
        const struct api_admission_check *check = store_multikueue_check(store, state->name);

        if (check && !subject.check &&
            (state->state == CHECK_PENDING || state->state == CHECK_READY)) {
            subject.check = state;
            subject.config = check_config(store, check);
        }
    }
    subject.awaited_check = subject.check ? find_awaited_check(&subject) : NULL;
    if (subject.awaited_check) {
        subject.held_check = subject.check;
        subject.check = NULL;
    }
    return subject;
}

/* Each reservation is a new attempt, and what was made for an earlier one is removed. */
static void track_attempt(const struct subject *subject)
{
    struct dispatch *dispatch = subject->dispatch;
    const char *evictions = subject->check ? or_empty(subject->workload->annex->evictions) : "";
    char *attempt = !subject->check
                        ? NULL
                        : xasprintf("%s-%" PRId64 "-%08x", or_empty(subject->workload->object.uid),
                                    subject->record->core.reserved_at / SECOND,
                                    (unsigned)hash_bytes(evictions, strlen(evictions), 0));

    if (subject->job) {
        dispatch->job_kind = subject->job->record.kind;
        atom_assign(&dispatch->job_name, subject->job->record.key.name);
    }
    if (string_equal(attempt, dispatch->attempt)) {
        free(attempt);
        return;
    }
    /* A creation in flight is left to finish: its result has to be seen, to be removed. */
    LIST_FOR_EACH (errand, &dispatch->errands, struct errand, link)
        errand->vetted = false;
    string_replace(&dispatch->attempt, attempt);
    copies_forget(dispatch);
    atoms_free(&dispatch->offered);
    dispatch->offered_at = 0;
}

/* A copy with no attempt was made by Kueue, before cohortd took over as the manager. */
static bool is_stale(const struct dispatch *dispatch, atom attempt)
{
    return !dispatch->attempt || (attempt && strcmp(attempt, dispatch->attempt) != 0);
}

/* Of the jobs that name the Workload, the copy of ours; else one to be removed. A job that has our
 * origin but was not made here must not pass for ours, or its end would become our job's. */
static const struct job_record *find_remote_job(const struct dispatch *dispatch,
                                                const struct workload_record *record)
{
    const struct job_record *leftover = NULL;

    LIST_FOR_EACH (job, &record->jobs, struct job_record, workload_link) {
        if (!string_equal(job_spec(job)->origin, dispatch->dispatcher->options.origin))
            continue;
        if (job->record.kind == dispatch->job_kind && job->record.key.name == dispatch->job_name)
            return job;
        if (!dispatch->job_name || is_stale(dispatch, job_spec(job)->attempt))
            leftover = job;
    }
    return leftover;
}

struct remote look_at(const struct dispatch *dispatch, atom worker)
{
    const char *origin = dispatch->dispatcher->options.origin;
    struct remote remote = {.replica = workers_replica(dispatch->dispatcher->workers, worker)};

    const struct worker_report *report = workers_report(dispatch->dispatcher->workers, worker);

    /* A worker with no CRD for the job can still be asked, and will say so. */
    if (!replica_is_current(remote.replica, KIND_JOB) || report->active.status != TRUTH_TRUE)
        return (struct remote){0};

    const struct workload_record *record =
        store_find(remote.replica->store, KIND_WORKLOAD, dispatch->key);
    remote.copy = replica_workload(remote.replica, dispatch->key);
    remote.is_foreign = remote.copy && !string_equal(remote.copy->annex->origin, origin);
    remote.copy = remote.is_foreign ? NULL : remote.copy;
    remote.job = record ? find_remote_job(dispatch, record) : NULL;
    remote.is_stale = (remote.copy && is_stale(dispatch, remote.copy->annex->attempt)) ||
                      (remote.job && is_stale(dispatch, job_spec(remote.job)->attempt));
    return remote;
}

static void wish_check(const struct subject *subject, enum check_status state, char *message)
{
    struct wish *wish = &subject->dispatch->wish;

    wish->state = state;
    wish->is_warning = state == CHECK_RETRY || state == CHECK_REJECTED;
    string_replace(&wish->message, message);
}

/* When a worker that cannot be seen counts as lost. The time is in its condition, so a restart of
 * the manager does not start it again. */
static int64_t lost_at(struct dispatch *dispatch, atom worker)
{
    const struct dispatcher *dispatcher = dispatch->dispatcher;
    const struct object *cluster =
        store_object(dispatcher->store, KIND_MULTIKUEUE_CLUSTER, cluster_key(worker));
    const struct condition *active =
        cluster ? conditions_find(&cluster->conditions, "Active") : NULL;
    const struct worker_report *report = workers_report(dispatcher->workers, worker);

    if (cluster)
        dispatch->missing_since = 0;
    else if (!dispatch->missing_since)
        dispatch->missing_since = dispatcher->now;
    if (!cluster)
        return dispatch->missing_since + dispatcher->options.worker_lost_timeout;
    if (!active || active->status != TRUTH_FALSE || !report || report->active.status != TRUTH_FALSE)
        return NEVER;
    return active->since + SECOND + dispatcher->options.worker_lost_timeout;
}

static void follow_unseen_worker(const struct subject *subject, atom worker)
{
    struct dispatch *dispatch = subject->dispatch;
    int64_t deadline = lost_at(dispatch, worker);

    if (deadline > dispatch->dispatcher->now) {
        dispatch_wake_at(dispatch, deadline);
        return;
    }
    atom_assign(&dispatch->wish.cluster, NULL);
    if (subject->check)
        wish_check(subject, CHECK_RETRY,
                   xasprintf("Worker %s was lost for longer than the timeout", worker));
}

/* Why a copy can no longer carry the job, or NULL. */
static char *find_failure(const struct subject *subject, const struct remote *remote, atom worker)
{
    const struct condition *evicted =
        remote->copy ? conditions_find(&remote->copy->object.conditions, "Evicted") : NULL;

    if (!remote->copy || remote->is_stale || remote->copy->object.deleted)
        return xasprintf("Its Workload on worker %s was deleted", worker);
    if (subject->check->state == CHECK_READY &&
        (!remote->job || remote->job->record.object->deleted))
        return xasprintf("Its job on worker %s was deleted", worker);
    if (workload_is_finished(remote->copy))
        return NULL;
    /* A copy is new for each attempt, so the condition shows an eviction even once it is over. */
    if (!conditions_hold(&remote->copy->object.conditions, "Admitted") ||
        (evicted && (evicted->status == TRUTH_TRUE || evicted->since > subject->check->since)))
        return xasprintf("It was evicted on worker %s: %.500s", worker,
                         evicted ? or_empty(evicted->message) : "");
    return NULL;
}

/* For a copy that has finished for a reason other than the end of its job. */
static void follow_given_up(const struct subject *subject, const struct condition *finished,
                            atom worker)
{
    /* The job was edited there, so a fresh copy may do. The pause is for a webhook's edits. */
    bool may_retry = string_equal(finished->reason, "OutOfSync");

    wish_check(subject, may_retry ? CHECK_RETRY : CHECK_REJECTED,
               xasprintf("Worker %s gave it up (%s): %.500s", worker, or_empty(finished->reason),
                         or_empty(finished->message)));
    subject->dispatch->wish.requeue_after = may_retry ? OUT_OF_SYNC_PAUSE_SECONDS : 0;
}

static void report_running(const struct subject *subject, const struct errand *errand)
{
    struct buf text = {0};

    if (subject->check->state == CHECK_READY && !errand->priority_error &&
        !strstr(or_empty(subject->check->message), OLD_PRIORITY))
        return;
    buf_printf(&text, "The job is on worker %s", errand->worker);
    put_refusals(subject->dispatch, &text);
    wish_check(subject, CHECK_READY, buf_take(&text));
    subject->dispatch->wish.is_warning = errand->priority_error != NULL;
}

static void keep_running(const struct subject *subject, const struct remote *remote, atom worker)
{
    const struct condition *finished =
        conditions_find(&remote->copy->object.conditions, "Finished");
    struct errand *errand = errand_for(subject->dispatch, worker);

    if (workload_is_finished(remote->copy) && !string_equal(finished->reason, "Succeeded") &&
        !string_equal(finished->reason, "Failed")) {
        follow_given_up(subject, finished, worker);
    } else if (remote->job) {
        errand_sync_priority(errand, subject->workload, remote->copy);
        report_running(subject, errand);
    } else if (subject->job &&
               copies_are_ready(subject->dispatch, subject->workload, subject->job)) {
        errand_create_job(errand);
    }
}

static void follow_chosen_worker(const struct subject *subject, atom worker)
{
    struct dispatch *dispatch = subject->dispatch;
    struct remote remote = look_at(dispatch, worker);
    struct errand *errand = errand_for(dispatch, worker);

    if (!remote.replica || !replica_is_current(remote.replica, dispatch->job_kind)) {
        follow_unseen_worker(subject, worker);
        return;
    }

    /* Whatever else has happened, a job that has ended must not run again. */
    if (subject->job && has_unreported_end(subject->job, &remote))
        return;

    char *failure = subject->check ? find_failure(subject, &remote, worker) : NULL;
    bool has_started = subject->check &&
                       (subject->check->state == CHECK_READY || (remote.job && !remote.is_stale));
    if (failure && has_started) {
        wish_check(subject, CHECK_RETRY, failure);
        return;
    }
    if (subject->check && !failure && (has_started || !errand->refusal))
        keep_running(subject, &remote, worker);
    else if (errand_clean_up(errand, &remote) && !workload_is_finished(subject->workload))
        atom_assign(&dispatch->wish.cluster, NULL);
    free(failure);
}

static void find_a_worker(const struct subject *subject)
{
    const struct owner *owner = owners_controller(&subject->workload->owners);
    bool expects_job =
        owner && (owner_kind(owner) == KIND_JOB || owner_kind(owner) == KIND_JOB_SET);

    if (subject->check->state == CHECK_READY)
        wish_check(subject, CHECK_RETRY, xstrdup("No worker is named as running it"));
    else if (!subject->job && !expects_job)
        wish_check(subject, CHECK_REJECTED,
                   xstrdup("Only Jobs and JobSets can be sent to a worker"));
    else if (subject->job && !is_managed_by_multikueue(subject->job))
        wish_check(
            subject, CHECK_REJECTED,
            xstrdup("The job must be created with spec.managedBy set to " MULTIKUEUE_CONTROLLER
                    ", as the webhook does"));
    else if (subject->job && subject->config &&
             copies_are_ready(subject->dispatch, subject->workload, subject->job))
        offer_to_workers(subject->dispatch, subject->workload, &subject->config->clusters);
}

static bool belongs_on(const struct subject *subject, atom worker, const struct remote *remote)
{
    return subject->check && !subject->workload->annex->cluster_name && !remote->is_stale &&
           !remote->job && subject->config && atoms_contain(&subject->config->clusters, worker) &&
           !(remote->copy && errand_for(subject->dispatch, worker)->refusal);
}

/* Returns whether all workers that can be seen are clean, but for what belongs there. */
static bool clean_other_workers(const struct subject *subject)
{
    struct dispatch *dispatch = subject->dispatch;
    bool clean = true;

    TABLE_FOR_EACH (cluster, dispatch->dispatcher->store, KIND_MULTIKUEUE_CLUSTER, struct record) {
        atom worker = cluster->key.name;
        struct remote remote = look_at(dispatch, worker);

        if (!remote.replica || belongs_on(subject, worker, &remote))
            continue;
        replica_withdraw(remote.replica, dispatch->key);
        if ((remote.copy || remote.job) &&
            !(subject->workload && subject->workload->annex->cluster_name == worker))
            clean &= errand_clean_up(errand_for(dispatch, worker), &remote);
    }
    LIST_FOR_EACH (errand, &dispatch->errands, struct errand, link)
        clean &= !errand->request;
    return clean;
}

bool dispatch_step(struct dispatch *dispatch)
{
    struct subject subject = find_subject(dispatch);
    atom chosen = subject.workload ? subject.workload->annex->cluster_name : NULL;

    track_attempt(&subject);
    if (subject.check) {
        dispatch->wish.check = atom_ref(subject.check->name);
        dispatch->wish.state = subject.check->state;
    }
    if (subject.held_check) {
        dispatch->wish.check = atom_ref(subject.held_check->name);
        wish_check(&subject, CHECK_PENDING,
                   xasprintf("No worker is asked until the check %s is Ready",
                             subject.awaited_check->name));
    }
    dispatch->wish.cluster = atom_ref(chosen);
    if (chosen)
        follow_chosen_worker(&subject, chosen);
    else if (subject.check)
        find_a_worker(&subject);

    bool clean = clean_other_workers(&subject);
    if (!subject.workload || workload_is_finished(subject.workload))
        return !clean ||
               (chosen && (look_at(dispatch, chosen).copy || look_at(dispatch, chosen).job));
    return !clean || subject.check || subject.held_check || chosen ||
           subject.workload->annex->nominated.count;
}
