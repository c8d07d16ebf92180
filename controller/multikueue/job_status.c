/* The status of a job whose pods are on a worker. */
#include "cohortd/job_adapter.h"
#include "cohortd/jobs.h"
#include "internal.h"

static cJSON *status_of(const struct job_record *job)
{
    return json_parse(span_of(job_spec(job)->status ? job_spec(job)->status : "{}"));
}

static bool has_ended(const struct job_record *job)
{
    cJSON *status = status_of(job);
    bool ended = adapter_ending(kind_adapter(job->record.kind), status) != NOT_ENDED;

    cJSON_Delete(status);
    return ended;
}

static void keep_larger(cJSON *wanted, const cJSON *local, const char *name)
{
    if (json_get_int(local, name, 0) > json_get_int(wanted, name, 0))
        json_set(wanted, name, cJSON_Duplicate(json_get(local, name), true));
}

/* After a move to another worker, the API server lets none of these go back. */
static cJSON *mirrored(const cJSON *local, const struct job_record *remote)
{
    cJSON *wanted = status_of(remote);

    if (remote->record.kind != KIND_JOB)
        return wanted;
    keep_larger(wanted, local, "succeeded");
    keep_larger(wanted, local, "failed");
    if (json_get(local, "startTime"))
        json_set(wanted, "startTime", cJSON_Duplicate(json_get(local, "startTime"), true));

    return wanted;
}

static cJSON *at_rest(const struct job_record *job, const cJSON *local)
{
    cJSON *wanted = cJSON_Duplicate(local, true);

    adapter_put_at_rest(kind_adapter(job->record.kind), wanted);
    return wanted;
}

/* Some versions of Kubernetes let the template of a suspended Job change only while it has this
 * condition, and the Job controller, which would write it, leaves our Jobs alone. */
static void mark_suspended(cJSON *status, int64_t now)
{
    cJSON *old = json_find_condition(status, "Suspended"),
          *conditions = json_get(status, "conditions");

    if (json_condition_holds(status, "Suspended"))
        return;
    if (old)
        cJSON_Delete(cJSON_DetachItemViaPointer(conditions, old));
    if (!conditions)
        conditions = cJSON_AddArrayToObject(status, "conditions");

    cJSON *condition = json_append_object(conditions, NULL);
    json_add_string(condition, "type", "Suspended");
    json_add_string(condition, "status", "True");
    json_add_string(condition, "reason", "MultiKueueAdapter");
    json_add_string(condition, "message", "It is not running on any worker");
    json_add_time(condition, "lastProbeTime", now);
    json_add_time(condition, "lastTransitionTime", now);
}

bool has_unreported_end(const struct job_record *job, const struct remote_objects *objects)
{
    return kind_adapter(job->record.kind) && objects->job &&
           objects->job->record.kind == job->record.kind &&
           objects->job->record.key.name == job->record.key.name && !job->record.object->deleted &&
           is_managed_by_multikueue(job) && has_ended(objects->job) && !has_ended(job);
}

static cJSON *wanted_status(const struct dispatcher *dispatcher, const struct job_record *job,
                            const cJSON *local)
{
    const struct api_workload *workload = workload_spec(job_linked_workload(job));
    atom worker = workload ? workload->annex->cluster_name : NULL;
    const struct dispatch *dispatch =
        worker ? map_find(&dispatcher->dispatches, &workload->object.key, sizeof(struct key))
               : NULL;
    struct remote_objects objects =
        dispatch ? look_at(dispatch, worker) : (struct remote_objects){0};
    bool is_suspended = job_is_suspended(job);

    /* A suspended job gets only its end: a start time would make its template immutable. */
    if (has_unreported_end(job, &objects) || (objects.job && !objects.is_stale && !is_suspended))
        return mirrored(local, objects.job);

    cJSON *wanted = worker ? cJSON_Duplicate(local, true) : at_rest(job, local);
    bool template_may_change = (workload && workload->has_admission) || job_spec(job)->stopping;
    if (job->record.kind == KIND_JOB && is_suspended && template_may_change && !has_ended(job))
        mark_suspended(wanted, dispatcher->store->now);
    return wanted;
}

cJSON *dispatcher_job_status(const struct dispatcher *dispatcher, const struct job_record *job)
{
    if (!kind_adapter(job->record.kind) || !is_dispatched_itself(job) ||
        !is_managed_by_multikueue(job))
        return NULL;

    cJSON *local = status_of(job), *wanted = wanted_status(dispatcher, job, local);
    cJSON *change = json_merge_diff(local, wanted);

    cJSON_Delete(wanted);
    cJSON_Delete(local);
    if (!change->child) {
        cJSON_Delete(change);
        return NULL;
    }

    cJSON *patch = cJSON_CreateObject();
    cJSON_AddItemToObject(patch, "status", change);
    return patch;
}
