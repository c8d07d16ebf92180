#include "queueing.h"

#include "cohortd/jobs.h"
#include "cohortd/json_walk.h"

#define LABEL_FIELD "metadata.labels." QUEUE_LABEL

bool has_queue_label(const cJSON *object)
{
    return json_get(json_at(object, "metadata.labels"), QUEUE_LABEL) != NULL;
}

static bool has_labelled_template(const cJSON *object)
{
    for (const cJSON *child = object->child; child; child = child->next)
        if (has_queue_label_anywhere(child))
            return true;
    return false;
}

bool has_queue_label_anywhere(const cJSON *object)
{
    return has_queue_label(object) || has_labelled_template(object);
}

/* The kind that the webhook reviews it as, or KIND_NONE. */
static enum kind_id reviewed_kind(enum kind_id kind)
{
    if (kind == KIND_POD)
        return KIND_QUEUED_POD;
    return kind_is_job(kind) ? kind : KIND_NONE;
}

bool is_left_out(const struct configuration *configuration, enum kind_id kind)
{
    return reviewed_kind(kind) != KIND_NONE &&
           !configuration_queues(configuration, reviewed_kind(kind));
}

void apply_default_labels(const struct store *store, enum kind_id kind, cJSON *object)
{
    struct review review = {reviewed_kind(kind), object, .patch = cJSON_CreateArray()};

    if (store->configuration->is_given &&
        !store_exempts(store, text_at(object, "metadata.namespace")))
        free(job_review(store, &review));
    for (const cJSON *operation = review.patch->child; operation; operation = operation->next)
        if (strcmp(text_at(operation, "path"), "/metadata/labels") == 0)
            json_set_at(object, "metadata.labels",
                        cJSON_Duplicate(json_get(operation, "value"), true));
    cJSON_Delete(review.patch);
}

bool has_idle_queue_label(enum kind_id kind, const cJSON *object)
{
    return kind == KIND_NONE && has_queue_label(object);
}

const char *idle_queue_label_warning(const cJSON *object)
{
    if (has_labelled_template(object))
        return "cohortd does not manage this kind. Only the Jobs or pods that get the queue label "
               "from a template in it are queued, each on its own";
    return UNMANAGED_KIND_WARNING;
}

static void review(struct manifest_set *set, const struct store *store, struct manifest *manifest)
{
    char *text = manifest_text(manifest, "default");
    cJSON *object = json_parse(span_of(text));
    struct review review = {
        .kind = reviewed_kind(manifest->kind), .object = object, .patch = cJSON_CreateArray()};
    bool is_exempt = store_reserves(store, text_at(object, "metadata.namespace"));
    char *refusal = is_exempt ? NULL : job_review(store, &review);

    if (is_exempt)
        manifest_complain(set, manifest, SEVERITY_WARNING, LABEL_FIELD,
                          "nothing in this namespace is queued");
    if (refusal)
        manifest_complain(set, manifest, SEVERITY_ERROR, "", "the webhook would refuse it: %s",
                          refusal);
    manifest->rejected = refusal != NULL;
    free(refusal);
    cJSON_Delete(review.patch);
    cJSON_Delete(object);
    free(text);
}

void manifests_check_queueing(struct manifest_set *set)
{
    struct store *store = store_create(
        &(struct store_options){.namespace_label = "", .configuration = &set->configuration});

    VEC_FOR_EACH (manifest, &set->manifests) {
        if (manifest->rejected || !has_queue_label(manifest->json))
            continue;
        if (has_idle_queue_label(manifest->kind, manifest->json))
            manifest_complain(set, manifest, SEVERITY_WARNING, LABEL_FIELD, "%s",
                              idle_queue_label_warning(manifest->json));
        else if (is_left_out(&set->configuration, manifest->kind))
            manifest_complain(set, manifest, SEVERITY_WARNING, LABEL_FIELD, LEFT_OUT_WARNING);
        else if (reviewed_kind(manifest->kind) != KIND_NONE)
            review(set, store, manifest);
    }
    store_free(store);
}
