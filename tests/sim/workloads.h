/* Reads the Workloads and pods that the scenarios make. Each has one pod set, of whole CPUs. */
#ifndef COHORTD_SIM_WORKLOADS_H
#define COHORTD_SIM_WORKLOADS_H

#include "server.h"

static inline const cJSON *first(const cJSON *object, const char *path)
{
    return cJSON_GetArrayItem(json_at(object, path), 0);
}

static inline int64_t cpus_of(const cJSON *pod_spec)
{
    const cJSON *requests = json_at(first(pod_spec, "containers"), "resources.requests");
    return strtoll(or_empty(json_get_string(requests, "cpu")), NULL, 10);
}

static inline const char *node_of(const cJSON *pod)
{
    return json_get_string(json_get(pod, "spec"), "nodeName");
}

static inline int64_t cpus_of_a_pod(const cJSON *workload)
{
    return cpus_of(json_at(first(workload, "spec.podSets"), "template.spec"));
}

static inline int64_t pods_needed(const cJSON *workload)
{
    return json_get_int(first(workload, "spec.podSets"), "count", 0) -
           json_get_int(first(workload, "status.reclaimablePods"), "count", 0);
}

static inline int64_t pods_admitted(const cJSON *workload)
{
    return json_get_int(first(workload, "status.admission.podSetAssignments"), "count", 0);
}

static inline bool holds_quota(const cJSON *workload)
{
    return json_at(workload, "status.admission") && !holds(workload, "Finished");
}

#endif
