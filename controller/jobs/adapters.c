/* One table per kind that can be suspended. */
#include "internal.h"

/* Counts a list of indexes such as "1,3-5". */
static int64_t count_indexes(const char *list)
{
    int64_t count = 0;

    for (char *end; list && *list; list = *end ? end + 1 : end) {
        int64_t first = strtoll(list, &end, 10),
                last = *end == '-' ? strtoll(end + 1, &end, 10) : first;
        count += first >= 0 && last >= first && last <= INT32_MAX ? last - first + 1 : 0;
    }
    return count;
}

static struct progress job_progress(const struct part *part, const cJSON *status)
{
    int64_t succeeded = json_get_int(status, "succeeded", 0);
    int64_t uncounted = cJSON_GetArraySize(json_at(status, "uncountedTerminatedPods.succeeded"));
    int64_t completions = json_get_int(part->body, "completions", part->pods_each);
    int64_t left =
        MAX(0, completions - succeeded - count_indexes(json_get_string(status, "failedIndexes")));

    return (struct progress){
        .active = json_get_int(status, "active", 0),
        .reclaimable = MAX(0, part->pods_each - left),
        .ready = json_get_int(status, "ready", 0) + succeeded + uncounted >= part->pods_each,
    };
}

/* A JobSet counts Jobs, not pods. */
static struct progress job_set_progress(const struct part *part, const cJSON *status)
{
    const cJSON *jobs = json_find_named(json_get(status, "replicatedJobsStatus"), part->name);
    int64_t succeeded = MAX(0, MIN(json_get_int(jobs, "succeeded", 0), part->replicas));

    return (struct progress){
        .active = json_get_int(jobs, "active", 0),
        .reclaimable = succeeded * part->pods_each,
        .ready = json_get_int(jobs, "ready", 0) >= part->replicas - succeeded,
    };
}

static const struct adapter adapters[] = {
    {
        .kind = KIND_JOB,
        .suspend = "suspend",
        .own_manager = "kubernetes.io/job-controller",
        .template = "template",
        .parallelism = "parallelism",
        .completions = "completions",
        .succeeded = "Complete",
        .failed = "Failed",
        .start_time = "startTime",
        .can_shrink = true,
        .progress = job_progress,
    },
    {
        .kind = KIND_JOB_SET,
        .suspend = "suspend",
        .own_manager = "jobset.sigs.k8s.io/jobset-controller",
        .parts = "replicatedJobs",
        .part_name = "name",
        .part_replicas = "replicas",
        .part_body = "template.spec",
        .template = "template",
        .parallelism = "parallelism",
        .completions = "completions",
        .succeeded = "Completed",
        .failed = "Failed",
        .progress = job_set_progress,
    },
};

const struct adapter *adapter_for(enum kind_id kind)
{
    for (size_t i = 0; i < ARRAY_SIZE(adapters); i++)
        if (adapters[i].kind == kind)
            return &adapters[i];
    return NULL;
}

const char *adapter_ending(const struct adapter *adapter, const cJSON *status)
{
    const cJSON *condition, *conditions = json_get(status, "conditions");

    cJSON_ArrayForEach (condition, conditions) {
        const char *type = json_get_string(condition, "type");

        if (!string_equal(json_get_string(condition, "status"), "True"))
            continue;
        if (string_equal(type, adapter->succeeded))
            return adapter->succeeded;
        if (string_equal(type, adapter->failed))
            return adapter->failed;
    }
    return NULL;
}
