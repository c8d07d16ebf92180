/* The next step for one Workload, from what is here and on the workers. */
#include <inttypes.h>

#include "cohortd/clock.h"
#include "cohortd/job_adapter.h"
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
        if (is_dispatched_itself(job))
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
        dispatch->job_kind = kind_on_worker(subject->job->record.kind);
        dispatch->shares_job = parse_count(job_annex(job_spec(subject->job))->group_index) > 0;
        atom_assign(&dispatch->job_name, subject->job->record.object->key.name);
    }
    if (string_equal(attempt, dispatch->attempt)) {
        free(attempt);
        return;
    }
    /* A creation in flight is left to finish: its result has to be seen, to be removed. */
    LIST_FOR_EACH (remote, &dispatch->remotes, struct remote_workload, link)
        remote->vetted = false;
    string_replace(&dispatch->attempt, attempt);
    copies_forget(dispatch);
    atoms_free(&dispatch->offered);
    dispatch->offered_at = dispatch->widened_at = 0;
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
        if (!string_equal(job_spec(job)->origin, dispatch->dispatcher->options.config->origin))
            continue;

        /* The set is the first group's to create and to remove. */
        if (job->record.kind == KIND_LEADER_WORKER_GROUP)
            return parse_count(job_annex(job_spec(job))->group_index) ? NULL : job->parent;
        if (job->record.kind == dispatch->job_kind && job->record.key.name == dispatch->job_name)
            return job;
        if (!dispatch->job_name || is_stale(dispatch, job_spec(job)->attempt))
            leftover = job;
    }
    return leftover;
}

struct remote_objects look_at(const struct dispatch *dispatch, atom worker)
{
    const char *origin = dispatch->dispatcher->options.config->origin;
    struct remote_objects objects = {.cache = workers_cache(dispatch->dispatcher->workers, worker)};

    const struct worker_report *report = workers_report(dispatch->dispatcher->workers, worker);

    /* A worker with no CRD for the job can still be asked, and will say so. */
    if (!worker_cache_is_current(objects.cache, KIND_JOB) || report->active.status != TRUTH_TRUE)
        return (struct remote_objects){0};

    const struct workload_record *record =
        store_find(objects.cache->store, KIND_WORKLOAD, dispatch->key);
    objects.copy = worker_cache_workload(objects.cache, dispatch->key);
    objects.is_foreign = objects.copy && !string_equal(objects.copy->annex->origin, origin);
    objects.copy = objects.is_foreign ? NULL : objects.copy;
    objects.job = record ? find_remote_job(dispatch, record) : NULL;
    objects.is_stale = (objects.copy && is_stale(dispatch, objects.copy->annex->attempt)) ||
                       (objects.job && is_stale(dispatch, job_spec(objects.job)->attempt));
    return objects;
}

static void set_check_state(const struct subject *subject, enum check_status state, char *message)
{
    struct desired_status *desired = &subject->dispatch->desired;

    desired->state = state;
    desired->is_warning = state == CHECK_RETRY || state == CHECK_REJECTED;
    string_replace(&desired->message, message);
}

/* When a worker that cannot be seen counts as lost. The time is in its condition, so a restart of
 * the manager does not start it again. */
static int64_t lost_at(struct dispatch *dispatch, atom worker)
{
    const struct dispatcher *dispatcher = dispatch->dispatcher;
    const struct object *cluster =
        store_object(dispatcher->store, KIND_MULTIKUEUE_CLUSTER, cluster_key(worker));
    const struct api_condition *active =
        cluster ? conditions_find(&cluster->conditions, "Active") : NULL;
    const struct worker_report *report = workers_report(dispatcher->workers, worker);

    if (cluster)
        dispatch->missing_since = 0;
    else if (!dispatch->missing_since)
        dispatch->missing_since = dispatcher->now;
    if (!cluster)
        return dispatch->missing_since + dispatcher->options.config->worker_lost_timeout;
    if (!active || active->status != TRUTH_FALSE || !report || report->active.status != TRUTH_FALSE)
        return NEVER;
    return active->since + SECOND + dispatcher->options.config->worker_lost_timeout;
}

static void follow_unseen_worker(const struct subject *subject, atom worker)
{
    struct dispatch *dispatch = subject->dispatch;
    int64_t deadline = lost_at(dispatch, worker);

    if (deadline > dispatch->dispatcher->now) {
        dispatch_wake_at(dispatch, deadline);
        return;
    }
    atom_assign(&dispatch->desired.cluster, NULL);
    if (subject->check)
        set_check_state(subject, CHECK_RETRY,
                        xasprintf("Worker %s was lost for longer than the timeout", worker));
}

/* For a group of a LeaderWorkerSet; NULL while the first is on no worker. */
static atom first_groups_worker(const struct subject *subject)
{
    if (!subject->job)
        return NULL;

    struct key key = {subject->dispatch->key.namespace,
                      leader_worker_workload(job_spec(subject->job->parent), "0")};
    const struct api_workload *first =
        store_object(subject->dispatch->dispatcher->store, KIND_WORKLOAD, key);

    atom_unref(key.name);
    return first ? first->annex->cluster_name : NULL;
}

/* Why a copy can no longer carry the job, or NULL. */
static char *find_failure(const struct subject *subject, const struct remote_objects *objects,
                          atom worker)
{
    const struct api_condition *evicted =
        objects->copy ? conditions_find(&objects->copy->object.conditions, "Evicted") : NULL;

    if (!objects->copy || objects->is_stale || objects->copy->object.deleted)
        return xasprintf("Its Workload on worker %s was deleted", worker);
    if (subject->dispatch->shares_job && first_groups_worker(subject) != worker)
        return xasprintf("The first group of its LeaderWorkerSet has left worker %s", worker);
    if (subject->check->state == CHECK_READY && !subject->dispatch->shares_job &&
        (!objects->job || objects->job->record.object->deleted))
        return xasprintf("Its job on worker %s was deleted", worker);
    if (workload_is_finished(objects->copy))
        return NULL;
    /* A copy is new for each attempt, so the condition shows an eviction even once it is over. */
    if (!conditions_hold(&objects->copy->object.conditions, "Admitted") ||
        (evicted && (evicted->status == TRUTH_TRUE || evicted->since > subject->check->since)))
        return xasprintf("It was evicted on worker %s: %.500s", worker,
                         evicted ? or_empty(evicted->message) : "");
    return NULL;
}

/* For a copy that has finished for a reason other than the end of its job. */
static void follow_given_up(const struct subject *subject, const struct api_condition *finished,
                            atom worker)
{
    /* The job was edited there, so a fresh copy may do. The pause is for a webhook's edits. */
    bool may_retry = string_equal(finished->reason, "OutOfSync");

    set_check_state(subject, may_retry ? CHECK_RETRY : CHECK_REJECTED,
                    xasprintf("Worker %s gave it up (%s): %.500s", worker,
                              or_empty(finished->reason), or_empty(finished->message)));
    subject->dispatch->desired.requeue_after = may_retry ? OUT_OF_SYNC_PAUSE_SECONDS : 0;
}

static void report_running(const struct subject *subject, const struct remote_workload *remote)
{
    struct buf text = {0};

    if (subject->check->state == CHECK_READY && !remote->priority_error &&
        !strstr(or_empty(subject->check->message), OLD_PRIORITY))
        return;
    buf_printf(&text, "The job is on worker %s", remote->worker);
    put_refusals(subject->dispatch, &text);
    set_check_state(subject, CHECK_READY, buf_take(&text));
    subject->dispatch->desired.is_warning = remote->priority_error != NULL;
}

/* Only its own controller can tell that a job of an external framework has ended. */
static void follow_external_end(const struct subject *subject, const struct api_condition *finished)
{
    cJSON *unmirrored = dispatcher_job_status(subject->dispatch->dispatcher, subject->job);

    if (!unmirrored)
        subject->dispatch->desired.outcome =
            string_equal(finished->reason, "Succeeded") ? "Succeeded" : "Failed";
    cJSON_Delete(unmirrored);
}

static void keep_running(const struct subject *subject, const struct remote_objects *objects,
                         atom worker)
{
    const struct api_condition *finished =
        conditions_find(&objects->copy->object.conditions, "Finished");
    struct remote_workload *remote = remote_workload_for(subject->dispatch, worker);

    if (workload_is_finished(objects->copy) && !string_equal(finished->reason, "Succeeded") &&
        !string_equal(finished->reason, "Failed")) {
        follow_given_up(subject, finished, worker);
    } else if (workload_is_finished(objects->copy) && subject->job &&
               kind_is_external(subject->job->record.kind)) {
        follow_external_end(subject, finished);
    } else if (objects->job || subject->dispatch->shares_job) {
        remote_workload_sync_priority(remote, subject->workload, objects->copy);
        if (objects->job && subject->job && objects->job->record.kind == KIND_LEADER_WORKER_SET)
            remote_workload_scale_job(remote, job_spec(objects->job),
                                      job_spec(subject->job->parent)->replicas);
        report_running(subject, remote);
    } else if (subject->job &&
               copies_are_ready(subject->dispatch, subject->workload, subject->job)) {
        remote_workload_create_job(remote);
    }
}

static void follow_chosen_worker(const struct subject *subject, atom worker)
{
    struct dispatch *dispatch = subject->dispatch;
    struct remote_objects objects = look_at(dispatch, worker);
    struct remote_workload *remote = remote_workload_for(dispatch, worker);

    if (!objects.cache || !worker_cache_is_current(objects.cache, dispatch->job_kind)) {
        follow_unseen_worker(subject, worker);
        return;
    }

    /* Whatever else has happened, a job that has ended must not run again. */
    if (subject->job && has_unreported_end(subject->job, &objects))
        return;

    char *failure = subject->check ? find_failure(subject, &objects, worker) : NULL;
    bool has_started = subject->check &&
                       (subject->check->state == CHECK_READY || (objects.job && !objects.is_stale));
    if (failure && has_started) {
        set_check_state(subject, CHECK_RETRY, failure);
        return;
    }
    if (subject->check && !failure && (has_started || !remote->refusal))
        keep_running(subject, &objects, worker);
    else if (remote_workload_clean_up(remote, &objects) && !workload_is_finished(subject->workload))
        atom_assign(&dispatch->desired.cluster, NULL);
    free(failure);
}

static void offer(const struct subject *subject)
{
    struct dispatch *dispatch = subject->dispatch;
    atom worker = dispatch->shares_job ? first_groups_worker(subject) : NULL;

    if (!dispatch->shares_job)
        offer_to_workers(dispatch, subject->workload, &subject->config->clusters);
    else if (worker)
        offer_to_workers(dispatch, subject->workload, &(atom_vec){&worker, 1, 1});
    else
        dispatch->desired.message =
            xstrdup("It goes to the worker that admits the first group of its LeaderWorkerSet");
}

static void find_a_worker(const struct subject *subject)
{
    const struct owner *owner = owners_controller(&subject->workload->owners);
    enum kind_id kind = owner ? owner_kind(owner) : KIND_NONE;
    bool expects_job = (kind_can_be_dispatched(kind) &&
                        store_sync(subject->dispatch->dispatcher->store, kind) != SYNC_ABSENT) ||
                       workload_owner_of_kind(subject->workload, KIND_LEADER_WORKER_SET);

    if (subject->check->state == CHECK_READY)
        set_check_state(subject, CHECK_RETRY, xstrdup("No worker is named as running it"));
    else if (!subject->job && !expects_job)
        set_check_state(subject, CHECK_REJECTED,
                        xasprintf("%.63s is not a kind that can be sent to a worker",
                                  owner && owner->kind ? owner->kind : "What it is for"));
    else if (subject->job && !is_managed_by_multikueue(subject->job))
        set_check_state(
            subject, CHECK_REJECTED,
            xasprintf("The job must be created with spec.%s set to " MULTIKUEUE_CONTROLLER
                      ", as the webhook does",
                      kind_adapter(subject->job->record.kind)->managed_by));
    else if (subject->job && subject->config &&
             copies_are_ready(subject->dispatch, subject->workload, subject->job))
        offer(subject);
    else if (subject->job && subject->config) /* As after a restart. The offers stand meanwhile. */
        VEC_FOR_EACH (worker, &subject->workload->annex->nominated)
            VEC_PUSH(&subject->dispatch->desired.nominated, atom_ref(*worker));
}

/* The later groups of a LeaderWorkerSet go where the first does. */
static void wake_later_groups(const struct subject *subject)
{
    if (subject->job && subject->job->record.kind == KIND_LEADER_WORKER_GROUP &&
        !subject->dispatch->shares_job)
        LIST_FOR_EACH (group, &subject->job->parent->children, struct job_record, sibling)
            if (group->record.kind == KIND_LEADER_WORKER_GROUP && group != subject->job)
                dispatcher_mark(subject->dispatch->dispatcher, group->record.key);
}

/* Only a job gives its Workload's quota back, and a copy that is merely on offer has none. */
static bool is_stuck_in_eviction(const struct api_workload *copy)
{
    return copy && copy->has_admission && conditions_hold(&copy->object.conditions, "Evicted");
}

/* An external dispatcher may take a nomination back. */
static bool is_still_offered(const struct subject *subject, atom worker)
{
    if (subject->dispatch->shares_job)
        return worker == first_groups_worker(subject);
    return subject->dispatch->dispatcher->options.config->policy != DISPATCH_EXTERNAL ||
           atoms_contain(&subject->workload->annex->nominated, worker);
}

static bool belongs_on(const struct subject *subject, atom worker,
                       const struct remote_objects *objects)
{
    return subject->check && !subject->workload->annex->cluster_name && !objects->is_stale &&
           !objects->job && subject->config && atoms_contain(&subject->config->clusters, worker) &&
           is_still_offered(subject, worker) && !is_stuck_in_eviction(objects->copy) &&
           !(objects->copy && remote_workload_for(subject->dispatch, worker)->refusal);
}

/* Returns whether all workers that can be seen are clean, but for what belongs there. */
static bool clean_other_workers(const struct subject *subject)
{
    struct dispatch *dispatch = subject->dispatch;
    bool clean = true;

    TABLE_FOR_EACH (cluster, dispatch->dispatcher->store, KIND_MULTIKUEUE_CLUSTER, struct record) {
        atom worker = cluster->key.name;
        struct remote_objects objects = look_at(dispatch, worker);

        if (!objects.cache || belongs_on(subject, worker, &objects))
            continue;
        worker_cache_withdraw(objects.cache, dispatch->key);
        if ((objects.copy || objects.job) &&
            !(subject->workload && subject->workload->annex->cluster_name == worker))
            clean &= remote_workload_clean_up(remote_workload_for(dispatch, worker), &objects);
    }
    LIST_FOR_EACH (remote, &dispatch->remotes, struct remote_workload, link)
        clean &= !remote->request;
    return clean;
}

bool dispatch_step(struct dispatch *dispatch)
{
    struct subject subject = find_subject(dispatch);
    atom chosen = subject.workload ? subject.workload->annex->cluster_name : NULL;

    track_attempt(&subject);
    wake_later_groups(&subject);
    if (subject.check) {
        dispatch->desired.check = atom_ref(subject.check->name);
        dispatch->desired.state = subject.check->state;
    }
    if (subject.held_check) {
        dispatch->desired.check = atom_ref(subject.held_check->name);
        set_check_state(&subject, CHECK_PENDING,
                        xasprintf("No worker is asked until the check %s is Ready",
                                  subject.awaited_check->name));
    }
    dispatch->desired.cluster = atom_ref(chosen);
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
