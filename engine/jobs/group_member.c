#include "group_member.h"

#include "internal.h"

bool pod_has_ended(const struct api_job *pod)
{
    return string_equal(pod->phase, "Succeeded") || string_equal(pod->phase, "Failed");
}

/* One that exits with 0 because it is being deleted has not done its work. */
bool pod_has_succeeded(const struct api_job *pod)
{
    return string_equal(pod->phase, "Succeeded") && !pod->object.deleted;
}

bool pod_is_active(const struct job_record *pod)
{
    return pod->record.kind == KIND_QUEUED_POD && !pod->record.object->deleted &&
           !pod_has_ended(job_spec(pod));
}

bool pod_is_of_this_run(const struct job_record *pod)
{
    const struct object *workload = pod->workload->record.object;
    atom started_by = job_spec(pod)->workload_uid;

    return !started_by || (workload && started_by == workload->uid);
}

/* ---- Pod sets ---- */

const char *pod_role(const struct api_job *pod)
{
    if (!pod->group || (pod_is_serving(pod) && pod_stateful_set(pod)))
        return "main";
    return or_empty(pod->role);
}

/* A role is only the pod's own word, so its requests must bear it out. A LeaderWorkerSet
 * reserves for its templates, which lack what webhooks add. */
static const struct pod_set *match_gated(const struct job_record *record, const pod_set_vec *sets)
{
    const struct api_job *pod = job_spec(record);
    const struct pod_set *named = pod_sets_find(sets, pod->role);

    if (named && (requests_within(&pod->requests, pod_set_own_requests(named)) ||
                  pod_is_of_leader_worker_set(pod)))
        return named;
    /* Its Workload may have been made by a controller that hashes roles in another way. */
    VEC_FOR_EACH (pod_set, sets)
        if (resources_equal(&pod->requests, pod_set_own_requests(pod_set)) &&
            pod->placement == placement_digest(&pod_set->placement))
            return pod_set;
    if (sets->count != 1)
        return NULL;
    /* Kueue reserves for a StatefulSet's template, which lacks what webhooks add to its pods. */
    if (pod_current_stateful_set(record))
        return &sets->items[0];

    bool is_uniform = pod_is_serving(pod) || string_equal(pod->fast_admission, "true");
    return is_uniform && requests_within(&pod->requests, pod_set_own_requests(&sets->items[0]))
               ? &sets->items[0]
               : NULL;
}

const struct pod_set *pod_set_of(const struct job_record *record)
{
    const struct api_job *pod = job_spec(record);
    const pod_set_vec *sets = &record->workload->core.shape->pod_sets;

    if (pod->gated && pod->group)
        return match_gated(record, sets);
    if (sets->count == 1)
        return &sets->items[0];

    const struct pod_set *labelled = pod_sets_find(sets, pod->pod_set);
    return labelled ? labelled : pod_sets_find(sets, pod->role);
}

struct pod_tally pod_set_tally(const struct workload_record *workload,
                               const struct pod_set *pod_set)
{
    struct pod_tally tally = {0};

    OWN_JOBS_FOR_EACH (pod, workload) {
        if (pod->record.kind != KIND_QUEUED_POD || pod_set_of(pod) != pod_set)
            continue;
        tally.active += pod_is_active(pod);
        tally.succeeded += pod_has_succeeded(job_spec(pod)) && pod_is_of_this_run(pod);
    }
    return tally;
}

/* The pods that wait when a LeaderWorkerSet moves to another queue move with it. */
static atom queue_of(const struct job_record *pod)
{
    bool follows_set =
        pod_is_of_leader_worker_set(job_spec(pod)) && pod->parent && pod->parent->record.exists;

    return job_spec(follows_set ? pod->parent : pod)->queue_name;
}

const struct pod_set_assignment *pod_find_place(const struct job_record *pod)
{
    const struct workload_record *workload = pod->workload;
    const struct pod_set *pod_set = pod_set_of(pod);
    const struct pod_set_assignment *assigned =
        pod_set ? admission_find(workload->admission, pod_set->name) : NULL;
    int64_t ahead = 0, succeeded = 0;

    if (!assigned ||
        (!job_spec(pod)->prebuilt && queue_of(pod) != workload_spec(workload)->queue_name))
        return NULL;
    OWN_JOBS_FOR_EACH (other, workload) {
        const struct api_job *spec = job_spec(other);

        if (pod_is_active(other))
            ahead += (!spec->gated || job_compare(other, pod) < 0) && pod_set_of(other) == pod_set;
        else if (pod_has_succeeded(spec) && !pod_is_serving(spec) && pod_is_of_this_run(other))
            succeeded += pod_set_of(other) == pod_set;
    }

    int64_t places = MIN(pod_set->count, pod_set->full_count - succeeded);
    return ahead < places && (!assigned->has_count || ahead < assigned->count) ? assigned : NULL;
}

/* ---- Pods of StatefulSets ---- */

static const struct job_record *known_stateful_set(const struct job_record *pod)
{
    const struct job_record *set = pod->parent;

    if (!set || set->record.kind != KIND_STATEFUL_SET || !set->record.exists ||
        !pod_is_serving(job_spec(pod)))
        return NULL;
    return set->record.object->uid == pod_stateful_set(job_spec(pod))->uid ? set : NULL;
}

bool pod_serves_stateful_set(const struct job_record *pod)
{
    return known_stateful_set(pod) || (pod_is_serving(job_spec(pod)) &&
                                       string_equal(job_spec(pod)->parent, STATEFUL_SET_PARENT));
}

const struct job_record *pod_current_stateful_set(const struct job_record *pod)
{
    const struct job_record *set = known_stateful_set(pod);
    return set && stateful_set_uses_group(job_spec(set), job_spec(pod)->group) ? set : NULL;
}

bool pod_is_outdated(const struct job_record *pod)
{
    const struct job_record *set = known_stateful_set(pod);
    return set && job_spec(set)->workload && !pod_current_stateful_set(pod);
}
