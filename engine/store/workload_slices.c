/* The Workloads of an elastic job, which grows by replacing one with a larger one. One of them is
 * current: it has the job and the pods. The next asks only for what the current one does not hold,
 * and takes over in the write that admits it. The roles follow from the stored objects alone. */
#include "owner.h"

/* ---- Roles ---- */

static bool is_open(const struct workload_record *slice)
{
    return !workload_is_finished(workload_spec(slice));
}

static bool replaces(const struct workload_record *slice, const struct workload_record *other)
{
    return slice != other && workload_spec(slice)->annex->replaces == other->record.key.name;
}

/* An eviction stands, even if it crossed the admission of the replacement. */
static bool has_taken_over(const struct api_workload *slice, const struct api_workload *old)
{
    if (!workload_has_reservation(slice) || workload_finished_as(slice, OUT_OF_SYNC))
        return false;
    if (!workload_has_reservation(old) || workload_finished_as(slice, SLICE_REPLACED))
        return true;
    return conditions_hold(&slice->object.conditions, "Admitted") && old->active &&
           !conditions_hold(&old->object.conditions, "Evicted");
}

static bool is_replaced(const struct workload_slices *slices, const struct workload_record *slice)
{
    VEC_FOR_EACH (other, &slices->all)
        if (replaces(*other, slice) && has_taken_over(workload_spec(*other), workload_spec(slice)))
            return true;
    return false;
}

static bool is_candidate(const struct workload_record *slice)
{
    return slice->role != SLICE_IS_REPLACED && !workload_is_retired(workload_spec(slice));
}

/* The higher, the better its claim to be the current one. */
static int standing(const struct workload_slices *slices, const struct workload_record *slice)
{
    if (!is_open(slice))
        return 0;
    VEC_FOR_EACH (other, &slices->all)
        if (replaces(slice, *other) && is_open(*other) && is_candidate(*other))
            return 1;
    return workload_has_reservation(workload_spec(slice)) ? 3 : 2;
}

static bool is_newer(const struct workload_record *a, const struct workload_record *b)
{
    int order = COMPARE(a->record.object->created, b->record.object->created);

    return (order ? order : key_compare(a->record.key, b->record.key)) > 0;
}

static struct workload_record *find_current(const struct workload_slices *slices)
{
    struct workload_record *best = NULL;
    int highest = -1;

    VEC_FOR_EACH (slice, &slices->all) {
        int own = is_candidate(*slice) ? standing(slices, *slice) : -1;

        if (own > highest || (best && own == highest && is_newer(*slice, best))) {
            best = *slice;
            highest = own;
        }
    }
    return best;
}

/* The name follows from that of the current one, so that a write which is repeated makes no twin.
 */
static struct workload_record *acquire_unborn(struct store *store,
                                              const struct workload_record *current)
{
    const struct owner *job = owners_controller(&workload_spec(current)->owners);

    for (unsigned tries = 0; job; tries++) {
        char *salt = xasprintf("%s\n%s\n%u", or_empty(job->uid), current->record.key.name, tries);
        char *name =
            workload_name_for(or_empty(job->api_version), or_empty(job->kind), job->name, salt);
        struct key key = {current->record.key.namespace, atom_intern(name)};
        struct workload_record *next = record_acquire(store, KIND_WORKLOAD, key);

        atom_unref(key.name);
        free(name);
        free(salt);
        if (!next->record.exists && !next->slices)
            return next;
        record_release(store, next);
    }
    return NULL;
}

static struct workload_record *acquire_next(struct store *store,
                                            const struct workload_slices *slices)
{
    struct workload_record *current = slices->current, *next = NULL;

    if (!current || !is_open(current))
        return NULL;
    VEC_FOR_EACH (slice, &slices->all)
        if (replaces(*slice, current) && is_open(*slice) && is_candidate(*slice) &&
            (!next || is_newer(*slice, next)))
            next = *slice;
    if (next)
        return record_acquire(store, KIND_WORKLOAD, next->record.key);
    return conditions_hold(&current->record.object->conditions, "Admitted")
               ? acquire_unborn(store, current)
               : NULL;
}

static void assign_roles(struct store *store, struct workload_slices *slices)
{
    struct workload_record *was_next = slices->next;

    if (was_next && !was_next->record.exists) {
        was_next->slices = NULL;
        was_next->role = SLICE_IS_CURRENT;
    }
    VEC_FOR_EACH (slice, &slices->all)
        (*slice)->role =
            is_open(*slice) && is_replaced(slices, *slice) ? SLICE_IS_REPLACED : SLICE_IS_STRAY;

    slices->current = find_current(slices);
    slices->next = acquire_next(store, slices);
    if (slices->current)
        slices->current->role = SLICE_IS_CURRENT;
    if (slices->next) {
        slices->next->slices = slices;
        slices->next->role = SLICE_IS_NEXT;
    }
    record_release(store, was_next);
}

/* ---- What follows from them ---- */

struct key slices_current_key(const struct store *store, struct key first)
{
    const struct workload_slices *slices = map_find(&store->workload_slices, &first, sizeof first);

    return slices && slices->current ? slices->current->record.key : first;
}

static void relink_jobs(struct store *store, const struct workload_record *slice)
{
    const struct owner *owner =
        slice->record.exists ? owners_controller(&workload_spec(slice)->owners) : NULL;
    VEC(struct job_record *) jobs = {0};

    /* In two steps, since a job takes its children with it. */
    LIST_FOR_EACH (job, &slice->jobs, struct job_record, workload_link)
        VEC_PUSH(&jobs, job);
    if (owner && kind_adapter(owner_kind(owner)))
        VEC_PUSH(&jobs, record_find(store, owner_kind(owner),
                                    (struct key){slice->record.key.namespace, owner->name}));
    VEC_FOR_EACH (job, &jobs)
        if (*job)
            job_link_workload(store, *job);
    vec_free(&jobs);
}

static struct workload_record *acquire_current(struct store *store,
                                               const struct workload_slices *slices)
{
    return record_acquire(store, KIND_WORKLOAD,
                          slices->current ? slices->current->record.key : slices->key);
}

static void settle(struct store *store, struct workload_slices *slices)
{
    struct workload_record *before = acquire_current(store, slices);

    assign_roles(store, slices);

    struct workload_record *after = acquire_current(store, slices);
    workload_follow_role(store, after);
    VEC_FOR_EACH (slice, &slices->all)
        if (*slice != after && (is_open(*slice) || !slices->current))
            workload_follow_role(store, *slice);
    if (before != after) {
        routes_hand_over(store, slices->key.name, before, after);
        relink_jobs(store, before);
    }
    relink_jobs(store, after);
    record_release(store, before);
    record_release(store, after);
}

/* ---- Membership ---- */

static void leave(struct store *store, struct workload_record *workload)
{
    struct workload_slices *slices = workload->slices;

    for (size_t i = 0; i < slices->all.count; i++)
        if (slices->all.items[i] == workload)
            VEC_REMOVE(&slices->all, i);
    workload->slices = NULL;
    workload->role = SLICE_IS_CURRENT;
    workload_follow_role(store, workload);
    settle(store, slices);
    if (slices->all.count)
        return;
    map_remove(&store->workload_slices, &slices->entry);
    key_unref(slices->key);
    vec_free(&slices->all);
    free(slices);
}

static void join(struct store *store, struct workload_record *workload, struct key first)
{
    struct workload_slices *slices = map_find(&store->workload_slices, &first, sizeof first);

    if (!slices) {
        slices = xcalloc(1, sizeof *slices);
        slices->key = key_ref(first);
        map_insert(&store->workload_slices, &slices->entry, &slices->key, sizeof slices->key);
    }
    workload->slices = slices;
    VEC_FOR_EACH (slice, &slices->all)
        if (*slice == workload)
            return;
    VEC_PUSH(&slices->all, workload);
}

void slices_follow_workload(struct store *store, struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    struct key first = {workload->record.key.namespace, spec ? spec->annex->first_slice : NULL};

    if (workload->slices && workload->slices->key.name != first.name)
        leave(store, workload);
    if (!first.name)
        return;
    join(store, workload, first);
    settle(store, workload->slices);
    relink_jobs(store, workload);
}

struct key slices_key_for(const struct store *store, const struct job_record *job, struct key named)
{
    const struct workload_record *record = record_find(store, KIND_WORKLOAD, named);
    const struct workload_slices *slices =
        record && record->record.exists ? record->slices
                                        : map_find(&store->workload_slices, &named, sizeof named);
    const struct workload_record *current = slices ? slices->current : NULL;

    /* Kueue names even the first after the job's generation. */
    const struct owner_record *owner =
        job_spec(job)->prebuilt ? NULL : map_find(&store->owners, &named, sizeof named);
    if (owner && (slices || !record || !record->record.exists)) {
        VEC_FOR_EACH (other, &owner->workloads)
            if ((*other)->slices && (*other)->slices->current == *other &&
                (!current || (!is_open(current) && is_open(*other))))
                current = *other;
    }
    return current ? current->record.key : named;
}

/* ---- The next slice ---- */

const struct workload_record *slice_base(const struct workload_record *slice)
{
    const struct workload_record *current =
        slice->role == SLICE_IS_NEXT ? slice->slices->current : NULL;

    return current && current->core.shape && workload_has_reservation(workload_spec(current))
               ? current
               : NULL;
}

char *slice_objection(const struct workload_record *slice)
{
    if (slice->role == SLICE_IS_CURRENT)
        return NULL;
    if (slice->role != SLICE_IS_NEXT)
        return xstrdup("Another slice of its job has taken its place");

    const struct workload_record *base = slice_base(slice);
    const struct api_workload *spec = base ? workload_spec(base) : NULL;
    if (!spec || !spec->active || !conditions_hold(&spec->object.conditions, "Admitted") ||
        conditions_hold(&spec->object.conditions, "Evicted"))
        return xasprintf("Workload %s, which it is to replace, is not running",
                         slice->slices->current->record.key.name);
    if (workload_cluster_queue(slice) != workload_cluster_queue(base))
        return xasprintf("Workload %s, which it is to replace, runs in another ClusterQueue",
                         base->record.key.name);
    return NULL;
}
