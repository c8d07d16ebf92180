/* LeaderWorkerSet. It cannot be suspended: its pods are gated, and each group has a Workload. */
#include <stdlib.h>

#include "cohortd/job_adapter.h"

/* A rolling update may add groups for a while. */
static int64_t count_groups(struct job_view *view)
{
    const cJSON *surge = json_at(view->spec, "rolloutStrategy.rollingUpdateConfiguration.maxSurge");
    int64_t replicas = job_view_count(view, view->spec, "replicas", 1);
    bool may_surge = cJSON_GetNumberValue(surge) > 0 ||
                     strtol(or_empty(cJSON_GetStringValue(surge)), NULL, 10) > 0;

    if (may_surge && count_at(view->status, "updatedReplicas", 0) < replicas)
        replicas = MAX(replicas, count_at(view->status, "replicas", 0));
    if (replicas > MAX_LEADER_WORKER_GROUPS)
        job_view_fail(view, "It has more than the limit of %d replicas", MAX_LEADER_WORKER_GROUPS);
    return replicas;
}

static void find_parts(struct job_view *view)
{
    const cJSON *group = json_get(view->spec, "leaderWorkerTemplate");
    const cJSON *leader = json_get(group, "leaderTemplate"),
                *worker = json_get(group, "workerTemplate");
    int64_t size = job_view_count(view, group, "size", 1);

    if (!json_get(worker, "spec") || !size) {
        job_view_fail(view, "spec.leaderWorkerTemplate needs a workerTemplate, and a size above 0");
    } else if (cJSON_IsObject(leader)) {
        job_view_derive(view, "leader", NULL, cJSON_Duplicate(leader, true), 1, 1);
        job_view_derive(view, "worker", NULL, cJSON_Duplicate(worker, true), size - 1, 1);
    } else {
        job_view_derive(view, "main", NULL, cJSON_Duplicate(worker, true), size, 1);
    }
}

/* A malformed one keeps its pod sets, if it has any, but asks for no group. */
static char *finish_set(struct object *object)
{
    static const struct job_adapter reader = {
        .suspend = "", .ranks.index = LEADER_WORKER_NAME("worker-index"), .find_parts = find_parts};
    struct api_job *set = (struct api_job *)object;
    struct job_view view = job_view_open(&reader, set, NULL);
    int64_t groups = count_groups(&view);

    if (!view.problem)
        view.problem = job_view_check_topology(&view);

    char *pod_sets = json_finish(job_view_pod_sets(&view));
    char *error = set->has_queue_label ? xstrdup(view.problem) : NULL;

    set->replicas = view.problem ? 0 : groups;
    atom_unref(set->spec);
    set->spec = atom_intern(pod_sets);
    atom_assign(&set->status, NULL);
    job_view_close(&view);
    free(pod_sets);
    return error;
}

#define LEADER_WORKER_KIND                                            \
    .name = "LeaderWorkerSet", .plural = "leaderworkersets",          \
    .api_version = "leaderworkerset.x-k8s.io/v1", .namespaced = true, \
    .size = sizeof(struct api_job), .fields = suspendable_job_fields, .destroy = job_destroy

const struct kind leader_worker_set_kind = {
    LEADER_WORKER_KIND, .selector = QUEUE_LABEL, .role = ROLE_JOB,
    .optional = true,   .finish = finish_set,
};

const struct kind leader_worker_group_kind = {LEADER_WORKER_KIND, .role = ROLE_DERIVED};

atom leader_worker_workload(const struct api_job *set, const char *index)
{
    atom origin_uid = set->origin ? job_annex(set)->origin_uid : NULL;
    char *group = xasprintf("%s-%s", set->object.key.name, index);
    char *text = workload_name_for(leader_worker_set_kind.api_version, leader_worker_set_kind.name,
                                   group, origin_uid ? origin_uid : set->object.uid);
    atom name = atom_intern(text);

    free(text);
    free(group);
    return name;
}

struct api_job *leader_worker_group(const struct api_job *set, const char *index)
{
    struct api_job *group = xmalloc(sizeof *group);

    *group = (struct api_job){
        .object = {key_ref(set->object.key), atom_ref(set->object.uid),
                   xstrdup(set->object.version), set->object.generation,
                   .created = set->object.created},
        .workload = leader_worker_workload(set, index),
        .queue_name = atom_ref(set->queue_name),
        .has_queue_label = set->has_queue_label,
        .priority_class = atom_ref(set->priority_class),
        .max_execution = atom_ref(set->max_execution),
        .gated_by = atom_ref(set->gated_by),
        .origin = atom_ref(set->origin),
        .spec = atom_ref(set->spec),
    };
    VEC_FOR_EACH (label, &set->object.labels)
        VEC_PUSH(&group->object.labels,
                 (struct label){atom_ref(label->key), atom_ref(label->value)});
    job_ensure_annex(group)->group_index = atom_intern(index);
    return group;
}
