/* The webhook's decisions on the kinds that have an adapter. */
#include <inttypes.h>

#include "review.h"

static bool is_suspended(const struct job_adapter *adapter, const cJSON *object)
{
    return cJSON_IsTrue(json_at(json_get(object, "spec"), adapter->suspend));
}

static bool goes_to_workers(const struct subject *subject)
{
    const struct local_queue_record *local =
        store_find(subject->store, KIND_LOCAL_QUEUE,
                   (struct key){subject->job->object.key.namespace, subject->job->queue_name});
    const struct api_cluster_queue *queue =
        local && local->cluster_queue ? local->cluster_queue->queue.spec : NULL;

    if (queue)
        VEC_FOR_EACH (rule, &queue->checks)
            if (store_multikueue_check(subject->store, rule->name))
                return true;
    return false;
}

/* Keeps the job's own controller here from running it. The field cannot be set later. */
static void hand_to_multikueue(const struct subject *subject, const struct job_adapter *adapter)
{
    const char *manager = json_get_string(json_get(subject->review->object, "spec"), "managedBy");

    if (!adapter->own_manager)
        return;
    if ((!manager || strcmp(manager, adapter->own_manager) == 0) && goes_to_workers(subject))
        subject_put(subject, "/spec/managedBy", cJSON_CreateString(MULTIKUEUE_CONTROLLER));
}

static bool count_changes(const struct subject *subject, const char *name)
{
    return json_get_int(json_get(subject->review->object, "spec"), name, 1) !=
           json_get_int(json_get(subject->review->old_object, "spec"), name, 1);
}

static char *check_partial_admission(const struct subject *subject,
                                     const struct job_adapter *adapter)
{
    const struct api_job *job = subject->job;
    const cJSON *spec = json_get(subject->review->object, "spec");
    int64_t parallelism = json_get_int(spec, adapter->parallelism, 1);
    int64_t count = MIN(parallelism, json_get_int(spec, adapter->completions, parallelism));
    bool is_resized = count_changes(subject, adapter->parallelism) ||
                      count_changes(subject, adapter->completions);

    if ((is_resized || IS_NEW(subject, min_parallelism)) &&
        parse_count(job->min_parallelism) > count && job->min_parallelism)
        return xasprintf("the annotation " MIN_PARALLELISM_ANNOTATION
                         " cannot be more than the %" PRId64 " pods that the job runs at once",
                         count);
    if (!job->completions_follow || !(is_resized || IS_NEW(subject, completions_follow)))
        return NULL;
    if (parse_truth(job->completions_follow) == TRUTH_UNKNOWN)
        return xstrdup("the annotation " COMPLETIONS_ANNOTATION " must be true or false");
    if (parse_truth(job->completions_follow) == TRUTH_TRUE &&
        (!job_is_indexed(spec) || parallelism != json_get_int(spec, adapter->completions, 1)))
        return xstrdup("the annotation " COMPLETIONS_ANNOTATION
                       " needs completionMode: Indexed, and "
                       "completions equal to parallelism");
    return NULL;
}

static char *check_values(const struct subject *subject, const struct job_adapter *adapter)
{
    char *error = subject_check_labels(subject);
    return !error && adapter->can_shrink ? check_partial_admission(subject, adapter) : error;
}

static char *review_running(const struct subject *subject, const struct job_adapter *adapter)
{
    if (IS_NEW(subject, queue_name) || IS_NEW(subject, prebuilt))
        return xstrdup("a job that is running cannot join, leave or change its queue");
    if (!subject->job->queue_name)
        return NULL;
    if (subject->old->min_parallelism && adapter->can_shrink &&
        (IS_NEW(subject, min_parallelism) || IS_NEW(subject, completions_follow) ||
         count_changes(subject, adapter->parallelism)))
        return xstrdup("a running job that takes partial admission cannot change its parallelism");
    if (IS_NEW(subject, max_execution) && !is_suspended(adapter, subject->review->object))
        return xstrdup("the label " MAX_EXECUTION_LABEL " cannot change while the job is running");
    return check_values(subject, adapter);
}

static void suspend(const struct subject *subject, const struct job_adapter *adapter)
{
    char *pointer = xasprintf("/spec/%s", adapter->suspend);

    for (char *dot; (dot = strchr(pointer, '.'));)
        *dot = '/';
    subject_put(subject, pointer, cJSON_CreateTrue());
    free(pointer);
}

char *review_suspendable(const struct subject *subject, const struct job_adapter *adapter)
{
    const cJSON *object = subject->review->object, *old = subject->review->old_object;

    if (store_owners_workload(subject->store, subject->job) ||
        (old && adapter_ending(adapter, json_get(old, "status"))))
        return NULL;
    if (old && !is_suspended(adapter, old))
        return review_running(subject, adapter);
    if (!subject->job->queue_name)
        return NULL;
    if (old && !is_suspended(adapter, object))
        return xstrdup(
            "a queued job cannot be unsuspended by hand: it starts when its Workload is admitted");
    if (!is_suspended(adapter, object))
        suspend(subject, adapter);
    if (!old)
        hand_to_multikueue(subject, adapter);
    return check_values(subject, adapter);
}
