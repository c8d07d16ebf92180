/* The webhook's decisions on the kinds that have an adapter. */
#include <inttypes.h>

#include "elastic.h"
#include "review.h"
#include "template.h"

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
static void hand_to_multikueue(const struct subject *subject, const struct job_adapter *adapter,
                               cJSON *spec)
{
    const char *manager = cJSON_GetStringValue(json_at(spec, adapter->managed_by));

    if ((!manager || string_equal(manager, adapter->own_manager)) && goes_to_workers(subject))
        json_set_at(spec, adapter->managed_by, cJSON_CreateString(MULTIKUEUE_CONTROLLER));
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
    int64_t parallelism = json_get_int(spec, adapter->parts->parallelism, 1);
    int64_t count = MIN(parallelism, json_get_int(spec, adapter->parts->completions, parallelism));
    bool is_resized = count_changes(subject, adapter->parts->parallelism) ||
                      count_changes(subject, adapter->parts->completions);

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
        (!job_is_indexed(spec) ||
         parallelism != json_get_int(spec, adapter->parts->completions, 1)))
        return xstrdup("the annotation " COMPLETIONS_ANNOTATION
                       " needs completionMode: Indexed, and "
                       "completions equal to parallelism");
    return NULL;
}

/* A runtime that is not known may be on its way. The job is told later if it is not. */
static char *check_spec(const struct subject *subject, const struct job_adapter *adapter,
                        const struct api_job *job)
{
    struct key key = job_runtime_key(job);
    const struct api_runtime *runtime =
        store_object(subject->store, job_annex(job)->runtime_kind, key);

    if (key.name && !runtime)
        return NULL;

    struct job_view view = job_view_open(adapter, job, key.name ? runtime : NULL);
    /* The API server has more to say of the rest of a Job. */
    char *error =
        subject->review->kind == KIND_JOB ? job_view_check_topology(&view) : job_view_check(&view);

    job_view_close(&view);
    return error;
}

/* One that was unsound already can still be edited. */
static char *check_new_spec(const struct subject *subject, const struct job_adapter *adapter)
{
    char *error = check_spec(subject, adapter, subject->job);
    char *known = error && subject->old && subject->old->queue_name
                      ? check_spec(subject, adapter, subject->old)
                      : NULL;

    if (string_equal(error, known))
        string_replace(&error, NULL);
    free(known);
    return error;
}

static char *check_values(const struct subject *subject, const struct job_adapter *adapter)
{
    char *error = subject_check_labels(subject);

    if (!error)
        error = check_new_spec(subject, adapter);
    return !error && adapter->can_shrink ? check_partial_admission(subject, adapter) : error;
}

static char *review_running(const struct subject *subject, const struct job_adapter *adapter)
{
    /* A manager names each new slice of an elastic job. */
    bool follows_slices =
        job_asks_to_be_elastic(subject->old) && subject->old->prebuilt && subject->job->prebuilt;

    if (IS_NEW(subject, queue_name) || (IS_NEW(subject, prebuilt) && !follows_slices))
        return xstrdup("a job that is running cannot join, leave or change its queue");
    if (!subject_is_queued(subject))
        return NULL;
    if (subject->old->min_parallelism && adapter->can_shrink &&
        (IS_NEW(subject, min_parallelism) || IS_NEW(subject, completions_follow) ||
         count_changes(subject, adapter->parts->parallelism)))
        return xstrdup("a running job that takes partial admission cannot change its parallelism");
    if (job_asks_to_be_elastic(subject->job) != job_asks_to_be_elastic(subject->old))
        return xstrdup("the annotation " ELASTIC_ANNOTATION
                       " cannot change while the job is running");
    if (IS_NEW(subject, max_execution) && !is_suspended(adapter, subject->review->object))
        return xstrdup("the label " MAX_EXECUTION_LABEL " cannot change while the job is running");
    return check_values(subject, adapter);
}

/* A start would add the gate too. But Kueue adds it only here, and a job may move to Kueue. */
static void add_elastic_gates(const struct subject *subject, const struct job_adapter *adapter,
                              cJSON *spec)
{
    struct job_view view = {adapter, subject->job, .spec = spec};

    job_view_follow_rules(&view, adapter->parts, spec);
    if (!view_why_inelastic(subject->store, &view))
        VEC_FOR_EACH (part, &view.parts)
            template_add_gate(part->template, ELASTIC_GATE);
    view.spec = NULL;
    job_view_close(&view);
}

/* Each member of the spec that changes is replaced whole, since a path into it may not exist. */
static void hold_back(const struct subject *subject, const struct job_adapter *adapter)
{
    const cJSON *member, *given = json_get(subject->review->object, "spec");
    cJSON *spec = cJSON_IsObject(given) ? cJSON_Duplicate(given, true) : cJSON_CreateObject();

    json_set_at(spec, adapter->suspend, cJSON_CreateTrue());
    if (adapter->managed_by)
        hand_to_multikueue(subject, adapter, spec);
    if (adapter->prepare)
        adapter->prepare(spec);
    if (job_asks_to_be_elastic(subject->job))
        add_elastic_gates(subject, adapter, spec);
    if (!cJSON_IsObject(given))
        subject_put(subject, "/spec", cJSON_CreateObject());
    cJSON_ArrayForEach (member, spec) {
        const cJSON *before = json_get(given, member->string);
        char *pointer = xasprintf("/spec/%s", member->string);

        if (!before || json_digest(before) != json_digest(member))
            subject_put(subject, pointer, cJSON_Duplicate(member, true));
        free(pointer);
    }
    cJSON_Delete(spec);
}

char *review_suspendable(const struct subject *subject, const struct job_adapter *adapter)
{
    const cJSON *object = subject->review->object, *old = subject->review->old_object;

    if (store_owners_workload(subject->store, subject->job) ||
        (subject->job->is_passed_over && (!old || subject->old->is_passed_over)) ||
        (old && adapter_ending(adapter, json_get(old, "status"))))
        return NULL;
    if (old && !is_suspended(adapter, old))
        return review_running(subject, adapter);
    if (!subject_is_queued(subject))
        return NULL;
    if (old && !is_suspended(adapter, object))
        return xstrdup(
            "a queued job cannot be unsuspended by hand: it starts when its Workload is admitted");
    if (!old)
        hold_back(subject, adapter);
    return check_values(subject, adapter);
}
