/* Each group of a LeaderWorkerSet has a Workload, and so gets a job's record, named after that. */
#include <inttypes.h>
#include <stdio.h>

#include "internal.h"

static bool is_as_its_set(const struct api_job *group, const struct api_job *set)
{
    return group->object.uid == set->object.uid &&
           group->object.generation == set->object.generation && group->spec == set->spec &&
           group->queue_name == set->queue_name && group->priority_class == set->priority_class &&
           group->max_execution == set->max_execution && group->gated_by == set->gated_by &&
           group->origin == set->origin;
}

static void put_group(struct store *store, const struct api_job *set, int64_t index)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRId64, index);

    struct key key = {set->object.key.namespace, leader_worker_workload(set, text)};
    struct job_record *group = record_acquire(store, KIND_LEADER_WORKER_GROUP, key);

    if (!group->record.exists || !is_as_its_set(job_spec(group), set))
        record_replace(store, &group->record, &leader_worker_group(set, text)->object);
    record_release(store, group);
    atom_unref(key.name);
}

static bool is_wanted(const struct api_job *group, const struct api_job *set, int64_t count)
{
    atom index = job_annex(group)->group_index;

    if (parse_count(index) >= count)
        return false;

    atom name = leader_worker_workload(set, index);
    bool is_same = name == group->workload;

    atom_unref(name);
    return is_same;
}

void leader_worker_set_derive(struct store *store, struct job_record *set, int64_t count)
{
    LIST_FOR_EACH (child, &set->children, struct job_record, sibling)
        if (child->record.kind == KIND_LEADER_WORKER_GROUP &&
            !is_wanted(job_spec(child), job_spec(set), count))
            record_replace(store, &child->record, NULL);
    for (int64_t index = 0; index < count; index++)
        put_group(store, job_spec(set), index);
}
