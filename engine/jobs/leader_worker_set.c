/* One group of a LeaderWorkerSet. Its Workload comes from the set's templates and not from its
 * pods, since the workers may be made only once their leader runs. */
#include <inttypes.h>
#include <stdlib.h>

#include "group_member.h"
#include "internal.h"

bool is_of_leader_worker_set(const struct workload_record *workload)
{
    if (workload->record.exists &&
        workload_owner_of_kind(workload_spec(workload), KIND_LEADER_WORKER_SET))
        return true;
    OWN_JOBS_FOR_EACH (job, workload)
        if (job->record.kind == KIND_LEADER_WORKER_GROUP ||
            pod_is_of_leader_worker_set(job_spec(job)))
            return true;
    return false;
}

static int64_t count_pods(const cJSON *pod_sets)
{
    const cJSON *pod_set;
    int64_t count = 0;

    cJSON_ArrayForEach (pod_set, pod_sets)
        count += json_get_int(pod_set, "count", 0);
    return count;
}

static void describe_group(const struct job_record *group, int64_t ready, struct job_report *report)
{
    const struct api_workload *workload = workload_spec(group->workload);
    cJSON *pod_sets = json_parse(span_of(job_spec(group)->spec));

    /* The pods of one that is on a worker are that worker's to wait for. */
    report->pods_ready =
        ready >= count_pods(pod_sets) || (workload && workload->annex->cluster_name);
    if (job_spec(group)->origin) {
        cJSON_Delete(pod_sets); /* Its manager makes the Workload. */
        return;
    }
    report->pod_sets = pod_sets;
    report->differs = report_differs(report);
}

struct job_report leader_worker_report(const struct workload_record *workload)
{
    const struct job_record *group = NULL, *running = NULL, *gated = NULL;
    struct job_report report = {.is_group = true, .halted = true};
    int64_t ready = 0;

    OWN_JOBS_FOR_EACH (job, workload) {
        if (job->record.kind == KIND_LEADER_WORKER_GROUP)
            group = job;
        if (!pod_is_active(job))
            continue;
        ready += conditions_hold(&job->record.object->conditions, "Ready");
        report.halted &= job_spec(job)->gated && !job_may_start_late(job);
        if (!job_spec(job)->gated)
            running = job;
        else if (!gated && job_spec(job)->group && workload->core.admitted && pod_find_place(job))
            gated = job;
    }

    /* A group that is no longer wanted keeps its quota until the operator has removed its pods. */
    report.lead = group ? group : running;
    report.pods_gone = report.halted && !workload_live_pods(workload, NULL);
    report.pods_ready = !group;
    if (report.lead)
        report.priority_class = job_spec(report.lead)->priority_class;
    if (group)
        describe_group(group, ready, &report);
    report.unstarted = group && report.halted && !report.differs ? gated : NULL;
    return report;
}

/* The marks are Kueue's, so that either can take over. */
struct job_step leader_worker_join(const struct job_record *pod)
{
    cJSON *pod_sets = json_parse(span_of(job_spec(pod->parent)->spec)),
          *patch = cJSON_CreateObject();
    cJSON *annotations = json_ensure_object(json_ensure_object(patch, "metadata"), "annotations");
    const char *role = job_annex(job_spec(pod))->leader ? "worker" : "leader";
    char *size = xasprintf("%" PRId64, count_pods(pod_sets));

    json_add_string(annotations, GROUP_LABEL, pod->workload->record.key.name);
    json_add_string(annotations, PREBUILT_LABEL, pod->workload->record.key.name);
    json_add_string(annotations, GROUP_SIZE_ANNOTATION, size);
    json_add_string(annotations, ROLE_ANNOTATION, json_find_named(pod_sets, role) ? role : "main");
    cJSON_Delete(pod_sets);
    free(size);
    return (struct job_step){JOB_PATCH, .patch = patch};
}
