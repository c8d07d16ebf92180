/* Ties each job to its Workload, and each pod to the Deployment or StatefulSet above it. */
#include "owner.h"

bool store_exempts(const struct store *store, const char *namespace)
{
    return strcmp(namespace, "kube-system") == 0 ||
           string_equal(namespace, store->options.own_namespace);
}

/* A Deployment names its ReplicaSets after itself and the hash that their pods carry. */
static struct job_record *acquire_parent(struct store *store, const struct api_job *job)
{
    const struct owner *owner = owners_controller(&job->owners);
    struct key key = {job->object.key.namespace, owner ? owner->name : NULL};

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

    job->parent = job->record.exists ? acquire_parent(store, job_spec(job)) : NULL;
    list_remove(&job->sibling);
    if (job->parent)
        list_append(&job->parent->children, &job->sibling);
    record_release(store, before);
}

static struct workload_record *linked_workload(const struct job_record *job)
{
    return job->workload ? job->workload : job->owners_workload;
}

void job_link_workload(struct store *store, struct job_record *job)
{
    const struct api_job *spec = job_spec(job);
    bool is_managed = spec && !store_exempts(store, job->record.key.namespace);
    struct workload_record *before = linked_workload(job);
    struct workload_record *covering = job->owner ? store_owners_workload(store, spec) : NULL;
    struct key key = {job->record.key.namespace, is_managed ? spec->workload : NULL};
    struct workload_record *after =
        record_acquire(store, KIND_WORKLOAD, covering ? covering->record.key : key);

    job->workload = covering ? NULL : after;
    job->owners_workload = covering;
    if (after) {
        after->had_job |= !covering;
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
}

/* Its children depend on whether it exists, and take their priority from it. */
static bool matters_to_children(const struct api_job *job, const struct api_job *old)
{
    return !job || !old || job->object.uid != old->object.uid ||
           job->priority_class != old->priority_class || job->workload != old->workload ||
           job->spec != old->spec;
}

static void update_job(struct store *store, struct record *record, const struct object *old)
{
    struct job_record *job = (struct job_record *)record;
    const struct object *object = record->object;

    if (!object || !old || !string_equal(object->version, old->version))
        job->start_in_doubt = false;
    if (!object || !old || object->uid != old->uid) {
        job->last_warning = job->refusals.count = 0;
        string_replace(&job->refusals.error, NULL);
    }
    link_parent(store, job);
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
