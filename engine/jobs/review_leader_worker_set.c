/* The webhook's decisions on LeaderWorkerSets. The templates get the marks that Kueue gives them,
 * since any other would replace every pod after a move. */
#include <stdlib.h>

#include "review.h"

#define GROUP "spec.leaderWorkerTemplate"

static const char *const templates[] = {"leaderTemplate", "workerTemplate"};

static void mark_template(const struct subject *subject, const char *name)
{
    const cJSON *group = json_at(subject->review->object, GROUP), *template = json_get(group, name);

    if (!cJSON_IsObject(template))
        return;

    cJSON *metadata = copy_at(template, "metadata", cJSON_CreateObject);
    char *pointer = xasprintf("/spec/leaderWorkerTemplate/%s/metadata", name);
    bool follows_leader = name == templates[1] && cJSON_IsObject(json_get(group, templates[0]));

    metadata_set(metadata, "labels", QUEUE_LABEL, subject->job->queue_name);
    if (subject->job->priority_class || (subject->old && subject->old->priority_class))
        metadata_set(metadata, "labels", PRIORITY_LABEL, subject->job->priority_class);
    metadata_set(metadata, "annotations", PARENT_ANNOTATION, LEADER_WORKER_PARENT);
    metadata_set(metadata, "annotations", GROUP_SERVING_ANNOTATION, "true");
    if (follows_leader && !metadata_get(metadata, "annotations", POD_SET_GROUP_ANNOTATION))
        metadata_set(metadata, "annotations", INDEX_OFFSET_ANNOTATION, "1");
    subject_put(subject, pointer, metadata);
    free(pointer);
}

static bool is_marked(const cJSON *set)
{
    return string_equal(metadata_get(json_at(set, GROUP ".workerTemplate.metadata"), "annotations",
                                     PARENT_ANNOTATION),
                        LEADER_WORKER_PARENT);
}

static char *check_update(const struct subject *subject)
{
    const cJSON *old = subject->review->old_object;

    if (IS_NEW(subject, queue_name) && json_get_int(json_get(old, "status"), "readyReplicas", 0))
        return xstrdup(
            "a LeaderWorkerSet that has ready replicas cannot join, leave or change its queue");
    if (!is_marked(old))
        return NULL;
    if (subject->old->queue_name && !subject->job->queue_name)
        return xstrdup("the label " QUEUE_LABEL " cannot be removed from a LeaderWorkerSet");

    cJSON *pod_sets = json_parse(span_of(subject->job->spec));
    bool is_same = subject->old->object.error ||
                   pod_sets_equivalent(pod_sets, subject->old->spec, MATCH_ALL_AND_TOPOLOGY);

    cJSON_Delete(pod_sets);
    return is_same ? NULL
                   : xstrdup("the size, the resources and the node constraints of a queued "
                             "LeaderWorkerSet cannot change");
}

char *review_leader_worker_set(const struct subject *subject)
{
    if (store_owners_workload(subject->store, subject->job) ||
        !(subject_is_queued(subject) || (subject->old && subject->old->queue_name)))
        return NULL;

    char *error = xstrdup(subject->job->object.error);
    if (!error && subject->old)
        error = check_update(subject);
    if (error)
        return error;
    for (size_t i = 0; i < ARRAY_SIZE(templates); i++)
        mark_template(subject, templates[i]);
    return subject_check_labels(subject);
}
