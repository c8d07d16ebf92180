/* Ties each job to its Workload, to the job above it, and to its runtime. */
#include "owner.h"

/* A Deployment names its ReplicaSets after itself and the hash that their pods carry. */
static struct job_record *acquire_parent(struct store *store, const struct job_record *record)
{
    const struct api_job *job = job_spec(record);
    const struct owner *owner = owners_controller(&job->owners);
    struct key key = {job->object.key.namespace, owner ? owner->name : NULL};

    if (record->record.kind == KIND_LEADER_WORKER_GROUP)
        return record_acquire(store, KIND_LEADER_WORKER_SET, job->object.key);
    if (record->record.kind == KIND_QUEUED_POD && pod_is_of_leader_worker_set(job))
        return record_acquire(store, KIND_LEADER_WORKER_SET,
                              (struct key){key.namespace, job_annex(job)->set_name});
    if (!key.name)
        return NULL;
    if (!string_equal(owner->kind, "ReplicaSet")) {
        enum kind_id kind = owner_kind(owner);
        return kind != KIND_NONE && kind != KIND_QUEUED_POD ? record_acquire(store, kind, key)
                                                            : NULL;
    }
    if (!job->template_hash || strlen(key.name) < strlen(job->template_hash) + 2 ||
        !ends_with(key.name, job->template_hash))
        return NULL;

    char *name = xstrndup(key.name, strlen(key.name) - strlen(job->template_hash) - 1);
    key.name = atom_intern(name);
    struct job_record *deployment = record_acquire(store, KIND_DEPLOYMENT, key);
    atom_unref(key.name);
    free(name);
    return deployment;
}

static void link_parent(struct store *store, struct job_record *job)
{
    struct job_record *before = job->parent;

    job->parent = job->record.exists ? acquire_parent(store, job) : NULL;
    list_remove(&job->sibling);
    if (job->parent)
        list_append(&job->parent->children, &job->sibling);
    record_release(store, before);
}

/* As a new reference. A pod of a LeaderWorkerSet is told its group only after it is created. */
static atom own_workload_name(const struct store *store, const struct job_record *job)
{
    const struct api_job *spec = job_spec(job);

    if (!spec || !store_manages(store, job->record.kind, spec))
        return NULL;
    if (!spec->workload && pod_is_of_leader_worker_set(spec) && job_annex(spec)->group_index &&
        job->parent && job->parent->record.exists)
        return leader_worker_workload(job_spec(job->parent), job_annex(spec)->group_index);
    if (!kind_adapter(job->record.kind) || !map_count(&store->workload_slices))
        return atom_ref(spec->workload);
    return atom_ref(
        slices_key_for(store, job, (struct key){job->record.key.namespace, spec->workload}).name);
}

void job_link_workload(struct store *store, struct job_record *job)
{
    struct workload_record *before = job_linked_workload(job);
    struct workload_record *covering = owner_covering_workload(store, job);
    struct key key = {job->record.key.namespace, own_workload_name(store, job)};
    struct workload_record *after =
        record_acquire(store, KIND_WORKLOAD, covering ? covering->record.key : key);
    bool is_own = !covering && !kind_is_external(job->record.kind);

    atom_unref(key.name);
    job->workload = is_own ? after : NULL;
    job->owners_workload = is_own ? NULL : after;
    if (after) {
        after->had_job |= is_own;
        record_changed(store, &after->record);
    }
    if (after != before) {
        list_remove(&job->workload_link);
        if (after)
            list_append(&after->jobs, &job->workload_link);
        if (before)
            record_changed(store, &before->record);
        LIST_FOR_EACH (child, &job->children, struct job_record, sibling)
            if (child->owner)
                job_link_workload(store, child);
    }
    record_release(store, before);
    if (job->record.kind == KIND_LEADER_WORKER_SET) {
        const struct api_job *set = job_spec(job);
        bool is_queued =
            set && !set->object.deleted && !covering && store_manages(store, job->record.kind, set);

        leader_worker_set_derive(store, job, is_queued ? set->replicas : 0);
    }
}

void namespace_link_jobs(struct store *store, atom namespace)
{
    KIND_FOR_EACH (kind) {
        if (!kind_is_job(kind))
            continue;
        RECORDS_FOR_EACH (job, store, kind, struct job_record) {
            if (job->record.exists && job->record.key.namespace == namespace) {
                owner_link_child(store, job);
                job_link_workload(store, job);
            }
        }
    }
}

void jobs_follow_sync(struct store *store, enum kind_id kind)
{
    if (kind_adapter(kind))
        RECORDS_FOR_EACH (job, store, kind, struct job_record)
            if (job->workload && job->workload->record.exists)
                workload_place(store, job->workload);
}

/* ---- Runtimes ---- */

struct key job_runtime_key(const struct api_job *job)
{
    const struct job_annex *annex = job_annex(job);

    return (struct key){annex->runtime_kind == KIND_TRAINING_RUNTIME ? job->object.key.namespace
                                                                     : NULL,
                        annex->runtime};
}

static void link_runtime(struct store *store, struct job_record *job)
{
    const struct api_job *spec = job_spec(job);
    struct record *before = job->runtime;

    job->runtime =
        spec ? record_acquire(store, job_annex(spec)->runtime_kind, job_runtime_key(spec)) : NULL;
    record_release(store, before);
}

bool job_awaits_runtime(const struct store *store, const struct job_record *job)
{
    return job->runtime && store_sync(store, job->runtime->kind) == SYNC_PENDING;
}

static void update_runtime(struct store *store, struct record *record, const struct object *old)
{
    if (same_spec(record->object, old))
        return;
    RECORDS_FOR_EACH (job, store, kind_named("TrainJob"), struct job_record)
        if (job->runtime == record && job->workload)
            record_changed(store, &job->workload->record);
}

const struct record_class training_runtime_class = {
    .size = sizeof(struct record),
    .silent = true,
    .update = update_runtime,
};

/* ---- The record ---- */

/* Its children depend on whether it exists, and take their priority from it. */
static bool matters_to_children(const struct api_job *job, const struct api_job *old)
{
    return !job || !old || job->object.uid != old->object.uid ||
           job->priority_class != old->priority_class || job->workload != old->workload ||
           job->spec != old->spec || !packed_equal(job->packed_spec, old->packed_spec);
}

static void update_job(struct store *store, struct record *record, const struct object *old)
{
    struct job_record *job = (struct job_record *)record;
    const struct object *object = record->object;

    if (!object || !old || !string_equal(object->version, old->version))
        job->start_in_doubt = false;
    if (!object || !old || object->uid != old->uid) {
        job->last_warning = job->refusals.count = 0;
        atom_assign(&job->sent_to, NULL);
        string_replace(&job->refusals.error, NULL);
    }
    link_parent(store, job);
    link_runtime(store, job);
    owner_link_child(store, job);
    job_link_workload(store, job);
    if (matters_to_children(job_spec(job), (const struct api_job *)old))
        LIST_FOR_EACH (child, &job->children, struct job_record, sibling)
            job_link_workload(store, child);
}

void jobs_doubt_starts(struct store *store)
{
    KIND_FOR_EACH (kind) {
        if (!kind_adapter(kind) && kind != KIND_QUEUED_POD)
            continue;
        RECORDS_FOR_EACH (job, store, kind, struct job_record)
            job->start_in_doubt =
                job->workload && (kind != KIND_QUEUED_POD || job_spec(job)->gated);
    }
}

static void init_job(struct record *record)
{
    list_init(&((struct job_record *)record)->children);
}

const struct record_class job_class = {
    .size = sizeof(struct job_record),
    .silent = true, /* It shows through its Workload. */
    .init = init_job,
    .update = update_job,
};

size_t workload_live_pods(const struct workload_record *workload, atom pod_set)
{
    size_t count = 0;

    LIST_FOR_EACH (link, &workload->routes, struct route_link, link)
        if (!pod_set || !link->route->key.pod_set || link->route->key.pod_set == pod_set)
            count += link->route->live_pods;
    return count;
}

bool workload_has_waiting_pods(const struct workload_record *workload)
{
    LIST_FOR_EACH (link, &workload->routes, struct route_link, link)
        if (link->route->pending_pods)
            return true;
    return false;
}

bool workload_has_pods(const struct workload_record *workload)
{
    LIST_FOR_EACH (link, &workload->routes, struct route_link, link)
        if (link->route->live_pods || link->route->pending_pods)
            return true;
    return false;
}
