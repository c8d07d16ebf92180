/* JobSet. */
#include "cohortd/job_adapter.h"

const struct part_rule job_set_parts[] = {
    {.path = "replicatedJobs",
     .name_path = "name",
     .replicas = "replicas",
     .body = "template.spec",
     .template = "template",
     .parallelism = "parallelism",
     .completions = "completions"},
    {0},
};

struct progress replicated_job_progress(const struct part *part, const cJSON *list)
{
    const cJSON *jobs = json_find_named(list, part->name);
    int64_t succeeded = MIN(count_at(jobs, "succeeded", 0), part->replicas);

    return (struct progress){
        .reclaimable = succeeded * part->pods_each,
        .ready = count_at(jobs, "ready", 0) >= part->replicas - succeeded,
    };
}

static struct progress job_set_progress(const struct part *part, const cJSON *status)
{
    return replicated_job_progress(part, json_get(status, "replicatedJobsStatus"));
}

static const struct job_adapter adapter = {
    .suspend = "suspend",
    .managed_by = "managedBy",
    .own_manager = "jobset.sigs.k8s.io/jobset-controller",
    .time_to_live = "ttlSecondsAfterFinished",
    .parts = job_set_parts,
    .ranks = JOB_SET_RANKS,
    .succeeded.values = STRINGS("Completed"),
    .failed.values = STRINGS("Failed"),
    .active_counts = "replicatedJobsStatus.*.active",
    .can_restart = true,
    .counts_pending_pods = true,
    .names_its_jobs = true,
    .progress = job_set_progress,
};

const struct kind job_set_kind = {
    CUSTOM_KIND("JobSet", "jobsets", "jobset.x-k8s.io/v1alpha2"),
    .adapter = &adapter,
};
