/* A line for each admission and eviction, once the API server has taken it. The log is the
 * operator's, so unlike an Event it names Workloads across namespaces. */
#include <inttypes.h>
#include <stdio.h>

#include "workload.h"

static char *format_quota(const struct admission *admission)
{
    resource_vec total = {0};
    struct buf text = {0};

    VEC_FOR_EACH (assigned, &admission->pod_sets)
        resources_add(&total, &assigned->usage);
    VEC_FOR_EACH (amount, &total) {
        buf_separate(&text, ",");
        buf_printf(&text, "%s:%s", amount->name, amount_format(amount->name, amount->value).text);
    }
    resources_free(&total);
    return buf_take(&text);
}

void log_decision(const struct api_workload *workload, const struct write *write)
{
    if (!(write->flags & (WROTE_ADMISSION | WROTE_EVICTION)))
        return;

    const condition_vec *conditions = &workload->object.conditions;
    const char *preemptor = write->remark, *queue = workload->annex->admission.cluster_queue;
    const struct api_condition *cause =
        conditions_find(conditions, preemptor ? "Preempted" : "Evicted");
    const struct owner *owner = owners_controller(&workload->owners);
    char *name = key_format(workload->object.key);
    char *job = owner ? xasprintf("%s/%s", or_empty(owner->kind), or_empty(owner->name)) : NULL;
    char *quota = format_quota(&workload->annex->admission);
    char priority[24];

    snprintf(priority, sizeof priority, "%" PRId64, workload->priority);
    if (write->flags & WROTE_ADMISSION)
        LOG_INFO("admitted", "workload", name, "job", job, "clusterQueue", queue, "priority",
                 priority, "quota", quota);
    else
        LOG_INFO(preemptor ? "preempted" : "evicted", "workload", name, "job", job, "clusterQueue",
                 queue, "priority", priority, "quota", quota, "by", preemptor, "reason",
                 cause ? cause->reason : NULL);
    free(quota);
    free(job);
    free(name);
}
