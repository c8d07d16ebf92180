/* The status of a job whose pods are on a worker. */
#include "cohortd/scan.h"
#include "internal.h"

static void keep_larger(cJSON *wanted, const cJSON *local, const char *name)
{
    if (json_get_int(local, name, 0) > json_get_int(wanted, name, 0))
        json_set(wanted, name, cJSON_Duplicate(json_get(local, name), true));
}

/* After a move to another worker, the API server lets none of these go back. */
static cJSON *mirrored(const cJSON *local, const struct job_record *remote)
{
    cJSON *wanted = json_parse(span_of(job_spec(remote)->status ? job_spec(remote)->status : "{}"));

    keep_larger(wanted, local, "succeeded");
    keep_larger(wanted, local, "failed");
    if (json_get(local, "startTime"))
        json_set(wanted, "startTime", cJSON_Duplicate(json_get(local, "startTime"), true));

    return wanted;
}

static void stop_counting(cJSON *counts)
{
    static const char *const running[] = {"active", "ready", "terminating"};

    for (size_t i = 0; i < ARRAY_SIZE(running); i++)
        if (json_get_int(counts, running[i], 0))
            json_set(counts, running[i], cJSON_CreateNumber(0));
}

static cJSON *at_rest(const cJSON *local)
{
    cJSON *wanted = cJSON_Duplicate(local, true), *jobs,
          *sets = json_get(wanted, "replicatedJobsStatus");

    stop_counting(wanted);
    cJSON_ArrayForEach (jobs, sets)
        stop_counting(jobs);
    return wanted;
}

static cJSON *wanted_status(const struct dispatcher *dispatcher, const struct job_record *job,
                            const cJSON *local)
{
    const struct api_workload *workload = workload_spec(job->workload);
    if (!workload || !workload->annex->cluster_name)
        return at_rest(local);

    /* A job that is suspended here may not have a start time, so it has to start first. */
    const struct dispatch *dispatch =
        map_find(&dispatcher->dispatches, &workload->object.key, sizeof workload->object.key);
    if (!dispatch || span_is(scan_member(span_of(job_spec(job)->spec), "suspend"), "true"))
        return NULL;

    struct remote remote = look_at(dispatch, workload->annex->cluster_name);
    return remote.job && !remote.is_stale ? mirrored(local, remote.job) : NULL;
}

cJSON *dispatcher_mirror(const struct dispatcher *dispatcher, const struct job_record *job)
{
    if (!job->workload || !is_managed_by_multikueue(job))
        return NULL;

    cJSON *local = json_parse(span_of(job_spec(job)->status ? job_spec(job)->status : "{}"));
    cJSON *wanted = wanted_status(dispatcher, job, local),
          *change = wanted ? json_merge_diff(local, wanted) : NULL;

    cJSON_Delete(wanted);
    cJSON_Delete(local);
    if (!change || !change->child) {
        cJSON_Delete(change);
        return NULL;
    }

    cJSON *patch = cJSON_CreateObject();
    cJSON_AddItemToObject(patch, "status", change);
    return patch;
}
