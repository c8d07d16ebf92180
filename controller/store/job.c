/* Ties each job to its Workload, and each pod to the Deployment or StatefulSet above it. */
#include "internal.h"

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
        return kind != KIND_COUNT && kind != KIND_QUEUED_POD ? record_acquire(store, kind, key)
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

bool store_queues_owner(const struct store *store, const struct api_job *job)
{
    const struct owner *owner = owners_controller(&job->owners);
    atom namespace = job->object.key.namespace;

    if (!owner)
        return false;
    if (owner_kind(owner) == KIND_JOB || owner_kind(owner) == KIND_JOB_SET)
        return store_object(store, owner_kind(owner), (struct key){namespace, owner->name}) != NULL;

    char *name = workload_name_for(or_empty(owner->api_version), or_empty(owner->kind), owner->name,
                                   owner->uid);
    bool has_workload =
        store_object(store, KIND_WORKLOAD, (struct key){namespace, atom_find(name)}) != NULL;
    free(name);
    return has_workload;
}

static void link_workload(struct store *store, struct job_record *job)
{
    const struct api_job *spec = job_spec(job);
    struct workload_record *before = job->workload;
    bool is_queued = spec && !store_exempts(store, job->record.key.namespace) &&
                     (job->record.kind == KIND_QUEUED_POD || !store_queues_owner(store, spec));

    job->workload =
        record_acquire(store, KIND_WORKLOAD,
                       (struct key){job->record.key.namespace, is_queued ? spec->workload : NULL});
    if (job->workload != before) {
        list_remove(&job->workload_link);
        if (job->workload)
            list_append(&job->workload->jobs, &job->workload_link);
        if (before)
            record_changed(store, &before->record);
    }
    if (job->workload)
        record_changed(store, &job->workload->record);
    record_release(store, before);
}

static void update_job(struct store *store, struct record *record, const struct object *old)
{
    struct job_record *job = (struct job_record *)record;

    link_parent(store, job);
    link_workload(store, job);
    if (!old != !record->object)
        LIST_FOR_EACH (child, &job->children, struct job_record, sibling)
            link_workload(store, child);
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
