/* Decodes what the webhook is asked about, and picks the review for its kind. */
#include "review.h"

/* Of a Deployment or a StatefulSet, whose pods would otherwise be refused one by one. */
static char *check_template(const struct subject *subject)
{
    const char *path = "spec.template.metadata.annotations";
    const cJSON *annotations = json_at(subject->review->object, path);

    if (!subject_is_queued(subject) ||
        cJSON_Compare(annotations, json_at(subject->review->old_object, path), true))
        return NULL;
    return topology_annotations_check(annotations, INT32_MAX);
}

static char *review_subject(const struct subject *subject)
{
    enum kind_id kind = subject->review->kind;

    if (subject->old && subject->old->queue_name && !subject->job->has_queue_label &&
        store_has_default_queue(subject->store, subject->job->object.key.namespace))
        return xstrdup("the label " QUEUE_LABEL
                       " cannot be removed in a namespace that has a default LocalQueue");
    if (kind_adapter(kind))
        return review_suspendable(subject, kind_adapter(kind));
    if (kind == KIND_LEADER_WORKER_SET)
        return review_leader_worker_set(subject);
    if (kind == KIND_QUEUED_POD)
        return review_pod(subject);

    char *error = check_template(subject);
    return error ? error : review_replicated(subject);
}

static struct object *decode(const struct kind *kind, const cJSON *json)
{
    if (!json)
        return NULL;

    char *text = json_print(json);
    struct object *object = object_decode(kind, span_of(text));
    free(text);
    return object;
}

/* Gives a new object the labels of the default queue and priority class. */
static void add_default_labels(const struct subject *subject, cJSON *object)
{
    const struct store *store = subject->store;
    const struct api_job *job = subject->job;
    bool is_pod = subject->review->kind == KIND_QUEUED_POD;

    if (!store->configuration->is_given || job->is_passed_over ||
        store_has_framework_owner(store, job) || store_owners_workload(store, job) ||
        (is_pod && (job->parent || !pod_needs_gate(subject))))
        return;

    bool gets_queue = !job->queue_name && store_has_default_queue(store, job->object.key.namespace);
    bool gets_class =
        (gets_queue || subject_is_queued(subject)) && !job->priority_class &&
        store->configuration->defaults_priority_class &&
        store_object(store, KIND_WORKLOAD_PRIORITY_CLASS, cluster_key(atom_find(DEFAULT_NAME)));
    cJSON *metadata = json_ensure_object(object, "metadata");

    if (gets_queue)
        metadata_set(metadata, "labels", QUEUE_LABEL, DEFAULT_NAME);
    if (gets_class)
        metadata_set(metadata, "labels", PRIORITY_LABEL, DEFAULT_NAME);
    if (gets_queue || gets_class)
        subject_put(subject, "/metadata/labels", copy_at(metadata, "labels", cJSON_CreateObject));
}

/* CRDs refuse `cpu: 0.5`. Manifests have it all the same, since Kueue's webhook makes it a string.
 * Returns whether there was any. */
static bool quote_fractions(cJSON *json)
{
    bool holds_quantities =
             string_equal(json->string, "requests") || string_equal(json->string, "limits"),
         found = false;
    int64_t whole;

    for (cJSON *member = json->child; member; member = member->next) {
        if (holds_quantities && member->string && cJSON_IsNumber(member) &&
            !json_to_int(member, &whole)) {
            char *text = json_print(member);
            cJSON *quoted = cJSON_CreateString(text);

            cJSON_ReplaceItemInObjectCaseSensitive(json, member->string, quoted);
            member = quoted;
            found = true;
            free(text);
        }
        found |= quote_fractions(member);
    }
    return found;
}

static char *review_new(const struct subject *subject)
{
    const struct review *review = subject->review;
    bool is_custom = kind_of(review->kind)->optional;

    if (subject->job->object.error)
        return xstrdup(subject->job->object.error);
    if (!is_custom && !subject->store->configuration->is_given)
        return review_subject(subject);

    cJSON *object = cJSON_Duplicate(review->object, true), *spec = json_get(object, "spec");
    int operations = cJSON_GetArraySize(review->patch);

    add_default_labels(subject, object);
    if (is_custom && spec && quote_fractions(spec))
        subject_put(subject, "/spec", cJSON_Duplicate(spec, true));

    /* What has been mended is decoded anew. */
    char *refusal = operations == cJSON_GetArraySize(review->patch)
                        ? review_subject(subject)
                        : job_review(subject->store,
                                     &(struct review){review->kind, object, NULL, review->patch});
    cJSON_Delete(object);
    return refusal;
}

char *job_review(const struct store *store, const struct review *review)
{
    if (!configuration_queues(store->configuration, review->kind))
        return NULL;
    if (!review->object)
        return xstrdup("the request has no object");

    const struct kind *kind = kind_of(review->kind);
    struct object *object = decode(kind, review->object), *old = decode(kind, review->old_object);
    struct subject subject = {store, review, (struct api_job *)object, (struct api_job *)old};
    char *refusal = old ? review_subject(&subject) : review_new(&subject);

    object_free(kind, object);
    object_free(kind, old);
    return refusal;
}
