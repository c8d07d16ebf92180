/* Whose a Workload is, and which jobs it covers. Owners are told apart by UID. */
#include "owner.h"

/* ---- The jobs of a Workload ---- */

static bool is_in_group(const struct job_record *record, const struct api_workload *workload)
{
    const struct api_job *job = job_spec(record);
    const struct owner *set = workload_owner_of_kind(workload, KIND_STATEFUL_SET);
    const struct owner *controller = owners_controller(&job->owners);

    if (!workload->annex->is_group)
        return job->prebuilt && (!workload->has_job_uid || workload->annex->origin);
    if (record->record.kind == KIND_STATEFUL_SET)
        return !set || set->uid == job->object.uid;
    /* A running pod stays in its group when its StatefulSet orphans it. */
    if (set && (job->gated || controller))
        return controller && controller->uid == set->uid;
    return job->prebuilt || !record->workload->admission || job->queue_name == workload->queue_name;
}

/* The name has the set's UID in it, so it is enough that the Workload was made for a set. */
static bool is_made_for_a_set(const struct api_workload *workload)
{
    return workload->annex->is_group &&
           (workload->annex->origin || workload_owner_of_kind(workload, KIND_LEADER_WORKER_SET));
}

bool job_owns_workload(const struct job_record *record)
{
    if (!record->workload || !record->workload->record.exists)
        return record->workload != NULL;

    const struct api_job *job = job_spec(record);
    const struct api_workload *workload = workload_spec(record->workload);
    const struct owner *controller = owners_controller(&workload->owners);

    if (controller)
        return controller->uid == job->object.uid;
    if (record->record.kind == KIND_LEADER_WORKER_GROUP || pod_is_of_leader_worker_set(job))
        return is_made_for_a_set(workload);
    if (workload_owner_of_kind(workload, KIND_LEADER_WORKER_SET))
        return false;
    if (record->record.kind == KIND_STATEFUL_SET ||
        (record->record.kind == KIND_QUEUED_POD && job->group))
        return is_in_group(record, workload);
    return !workload->annex->is_group &&
           (!workload->annex->origin || workload->annex->origin == job->origin);
}

const struct job_record *workload_first_job(const struct workload_record *workload)
{
    OWN_JOBS_FOR_EACH (job, workload)
        return job;
    return NULL;
}

/* ---- The children of an owner ---- */

/* The caller drops the reference to its name. */
static struct key key_for(atom namespace, const struct owner *owner)
{
    char *name = workload_name_for(or_empty(owner->api_version), or_empty(owner->kind), owner->name,
                                   owner->uid);
    struct key key = {namespace, atom_intern(name)};

    free(name);
    return key;
}

static struct owner_record *find_or_add(struct store *store, struct key key)
{
    struct owner_record *owner = map_find(&store->owners, &key, sizeof key);

    if (!owner) {
        owner = xcalloc(1, sizeof *owner);
        owner->key = key_ref(key);
        list_init(&owner->children);
        map_insert(&store->owners, &owner->entry, &owner->key, sizeof owner->key);
    }
    return owner;
}

static void free_if_unused(struct store *store, struct owner_record *owner)
{
    if (!owner || owner->workloads.count || !list_is_empty(&owner->children))
        return;
    map_remove(&store->owners, &owner->entry);
    key_unref(owner->key);
    vec_free(&owner->workloads);
    free(owner);
}

/* A job of an external framework counts as its own owner, since its Workload is another's work. */
static struct owner covering_owner(const struct job_record *job)
{
    const struct kind *kind = kind_of(job->record.kind);
    const struct api_job *spec = job_spec(job);
    const struct owner *controller = owners_controller(&spec->owners);

    if (kind_is_external(job->record.kind))
        return spec->prebuilt ? (struct owner){0}
                              : (struct owner){kind->api_version, kind->name, spec->object.key.name,
                                               spec->object.uid, true};
    return controller ? *controller : (struct owner){0};
}

void owner_link_child(struct store *store, struct job_record *job)
{
    enum kind_id kind = job->record.kind;
    bool can_be_covered = job->record.exists &&
                          (kind_adapter(kind) || kind == KIND_LEADER_WORKER_SET) &&
                          !store_exempts(store, job->record.key.namespace);
    struct owner controller = can_be_covered ? covering_owner(job) : (struct owner){0};
    struct owner_record *before = job->owner;

    job->owner = NULL;
    list_remove(&job->owner_link);
    if (controller.is_controller) {
        struct key key = key_for(job->record.key.namespace, &controller);

        job->owner = find_or_add(store, key);
        list_append(&job->owner->children, &job->owner_link);
        atom_unref(key.name);
    }
    free_if_unused(store, before);
}

static void relink_children(struct store *store, const struct owner_record *owner)
{
    if (owner)
        LIST_FOR_EACH (child, &owner->children, struct job_record, owner_link)
            job_link_workload(store, child);
}

/* The record that lists a Workload which another controller made and named in its own way. */
static struct owner_record *lister_of(struct store *store, const struct api_workload *workload)
{
    const struct owner *controller = workload ? owners_controller(&workload->owners) : NULL;
    enum kind_id kind = controller ? owner_kind(controller) : KIND_NONE;

    if (!controller || (configuration_queues(store->configuration, kind) &&
                        !kind_of(kind)->optional && !workload->annex->first_slice))
        return NULL;

    struct key key = key_for(workload->object.key.namespace, controller);
    struct owner_record *owner =
        key.name != workload->object.key.name ? find_or_add(store, key) : NULL;

    atom_unref(key.name);
    return owner;
}

void owner_link_workload(struct store *store, struct workload_record *workload,
                         const struct api_workload *old)
{
    struct owner_record *before = lister_of(store, old);
    struct owner_record *after = lister_of(store, workload_spec(workload));

    if (before != after) {
        for (size_t i = 0; before && i < before->workloads.count; i++)
            if (before->workloads.items[i] == workload)
                VEC_REMOVE(&before->workloads, i);
        if (after)
            VEC_PUSH(&after->workloads, workload);
        relink_children(store, before);
        free_if_unused(store, before);
    }
    relink_children(store, after);
    relink_children(store, map_find(&store->owners, &workload->record.key, sizeof(struct key)));
}

/* Of several, one that has not finished. */
static struct workload_record *made_for(const struct store *store, struct key key)
{
    const struct owner_record *owner = map_find(&store->owners, &key, sizeof key);
    struct workload_record *found = record_find(store, KIND_WORKLOAD, key);

    if (found && !found->record.exists)
        found = NULL;
    if (owner)
        VEC_FOR_EACH (other, &owner->workloads)
            if (!found || workload_is_finished(workload_spec(found)))
                found = *other;
    return found;
}

struct workload_record *store_workload_of(const struct store *store, atom namespace,
                                          const struct owner *owner)
{
    enum kind_id kind = owner_kind(owner);
    struct key key = {namespace, owner->name};
    const struct job_record *parent = kind_adapter(kind) ? record_find(store, kind, key) : NULL;

    if (parent && parent->record.exists && parent->record.object->uid == owner->uid &&
        job_linked_workload(parent))
        return job_linked_workload(parent);

    key = key_for(key.namespace, owner);
    struct workload_record *workload = made_for(store, key);
    atom_unref(key.name);
    return workload;
}

struct workload_record *store_owners_workload(const struct store *store, const struct api_job *job)
{
    const struct owner *owner = owners_controller(&job->owners);

    /* A StatefulSet's pods are the members of its Workload, and each passes the gate itself. */
    if (!owner || owner->uid == job->object.uid || owner_kind(owner) == KIND_STATEFUL_SET)
        return NULL;
    return store_workload_of(store, job->object.key.namespace, owner);
}

struct workload_record *owner_covering_workload(const struct store *store,
                                                const struct job_record *job)
{
    if (!job->owner)
        return NULL;
    return kind_is_external(job->record.kind) ? made_for(store, job->owner->key)
                                              : store_owners_workload(store, job_spec(job));
}
