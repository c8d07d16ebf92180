/* JobSet. */
#include "cohortd/job_adapter.h"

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

static const struct job_adapter adapter = {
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
    .can_restart = true,
    .makes_jobs = true,
    .progress = job_set_progress,
};

const struct kind job_set_kind = {
    SUSPENDABLE_KIND("JobSet", "jobsets", "jobset.x-k8s.io/v1alpha2"),
    .optional = true,
    .adapter = &adapter,
};
