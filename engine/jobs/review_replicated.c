/* The webhook's decisions on Deployments and StatefulSets.
 *
 * Any change to a template replaces every pod. So a new one gets the marks that Kueue would add,
 * and an existing one keeps the marks that it has, whoever made them. */
#include "review.h"

#define GROUP_NAME_PREFIX_MAX 40

/* A template's metadata as it is being edited, and as it is stored. */
struct marks {
    cJSON *metadata;
    const cJSON *stored;
    bool is_new; /* The object was not queued until now. */
};

static void keep_or_add(const struct marks *marks, const char *map, const char *key,
                        const char *value)
{
    if (marks->is_new || metadata_get(marks->stored, map, key))
        metadata_set(marks->metadata, map, key, value);
}

static void copy_labels(const struct subject *subject, cJSON *metadata)
{
    metadata_set(metadata, "labels", QUEUE_LABEL, subject->job->queue_name);
    if (subject->job->priority_class || (subject->old && subject->old->priority_class))
        metadata_set(metadata, "labels", PRIORITY_LABEL, subject->job->priority_class);
}

static void mark_deployment(const struct subject *subject, const struct marks *marks)
{
    bool is_queued = subject->job->queue_name != NULL;

    copy_labels(subject, marks->metadata);
    keep_or_add(marks, "labels", MANAGED_LABEL, is_queued ? "true" : NULL);
    keep_or_add(marks, "annotations", PARENT_ANNOTATION, is_queued ? DEPLOYMENT_PARENT : NULL);
}

/* ---- StatefulSets ---- */

static struct role_text template_role(const cJSON *set)
{
    return pod_spec_role(json_at(set, "spec.template.spec"));
}

/* Pods that need other quota or other nodes form a new group. A new image alone does not. */
static bool needs_new_group(const struct subject *subject)
{
    return IS_NEW(subject, queue_name) ||
           strcmp(template_role(subject->review->object).text,
                  template_role(subject->review->old_object).text) != 0;
}

static char *revision_of(const cJSON *set, const char *queue)
{
    struct role_text role = template_role(set);
    uint64_t digest = hash_bytes(queue, strlen(queue), hash_bytes(role.text, sizeof role.text, 0));

    return xasprintf("%08x", (unsigned)digest);
}

/* The first revision has no mark, so going back to it finds the group that it had. */
static void mark_revision(const struct subject *subject, const struct marks *marks)
{
    char *first = xstrdup(metadata_get(marks->stored, "annotations", FIRST_REVISION_ANNOTATION));
    char *revision = revision_of(subject->review->object, subject->job->queue_name);

    if (!first)
        first = revision_of(subject->review->old_object, subject->old->queue_name);

    bool is_first = strcmp(first, revision) == 0;
    metadata_set(marks->metadata, "annotations", REVISION_ANNOTATION, is_first ? NULL : revision);
    metadata_set(marks->metadata, "annotations", FIRST_REVISION_ANNOTATION,
                 is_first ? NULL : first);
    free(first);
    free(revision);
}

/* The template leaves the group open, and each pod is put in it as it is created. */
static void mark_stateful_set(const struct subject *subject, const struct marks *marks)
{
    atom queue = subject->job->queue_name;

    metadata_set(marks->metadata, "annotations", PARENT_ANNOTATION,
                 queue ? STATEFUL_SET_PARENT : NULL);
    if (needs_new_group(subject) || metadata_get(marks->stored, "labels", QUEUE_LABEL))
        metadata_set(marks->metadata, "labels", QUEUE_LABEL, queue);
    if (queue && !marks->is_new) {
        mark_revision(subject, marks);
        return;
    }
    /* A copy of another StatefulSet would bring these along. */
    metadata_set(marks->metadata, "labels", GROUP_LABEL, NULL);
    metadata_set(marks->metadata, "annotations", REVISION_ANNOTATION, NULL);
    metadata_set(marks->metadata, "annotations", FIRST_REVISION_ANNOTATION, NULL);
}

static char *name_template_group(const struct subject *subject)
{
    struct role_text role = template_role(subject->review->object);
    const char *parts[] = {or_empty(subject->job->object.key.name), subject->job->queue_name,
                           role.text};
    cJSON *inputs = cJSON_CreateArray();

    cJSON_AddItemToArray(inputs,
                         copy_at(subject->review->object, "spec.selector", cJSON_CreateObject));
    cJSON_AddItemToArray(inputs, cJSON_CreateStringArray(parts, ARRAY_SIZE(parts)));

    char *name =
        xasprintf("statefulset-%.*s-%08x", (int)MIN(strcspn(parts[0], "."), GROUP_NAME_PREFIX_MAX),
                  parts[0], (unsigned)json_digest(inputs));
    cJSON_Delete(inputs);
    return name;
}

/* Older versions of cohortd and of Kueue name the group in the template. */
static void mark_template_group(const struct subject *subject, const struct marks *marks)
{
    char *name = NULL;

    if (subject->job->queue_name)
        name = needs_new_group(subject)
                   ? name_template_group(subject)
                   : xstrdup(metadata_get(marks->stored, "labels", GROUP_LABEL));
    copy_labels(subject, marks->metadata);
    metadata_set(marks->metadata, "labels", GROUP_LABEL, name);
    metadata_set(marks->metadata, "annotations", GROUP_FAST_ANNOTATION, name ? "true" : NULL);
    metadata_set(marks->metadata, "annotations", GROUP_SERVING_ANNOTATION, name ? "true" : NULL);
    free(name);
}

/* Without a partition, even one of 0, a pod that is deleted can come back from the old template. */
static void default_partition(const struct subject *subject)
{
    const cJSON *strategy = json_at(subject->review->object, "spec.updateStrategy");

    if (string_equal(json_get_string(strategy, "type"), "RollingUpdate") &&
        !cJSON_IsObject(json_get(strategy, "rollingUpdate"))) {
        cJSON *rolling = cJSON_CreateObject();

        json_add_int(rolling, "partition", 0);
        subject_put(subject, "/spec/updateStrategy/rollingUpdate", rolling);
    }
}

/* Such as a StatefulSet that a LeaderWorkerSet made. */
static bool has_other_parent(const struct subject *subject, const cJSON *template)
{
    const char *parent =
        metadata_get(json_get(template, "metadata"), "annotations", PARENT_ANNOTATION);

    return parent && strcmp(parent, STATEFUL_SET_PARENT) != 0 &&
           subject->review->kind == KIND_STATEFUL_SET && owners_controller(&subject->job->owners);
}

/* Its pods are gated by that mark. Those of a Deployment are gated in any case. */
static void claim_stateful_set(const struct subject *subject, const cJSON *template)
{
    cJSON *metadata = copy_at(template, "metadata", cJSON_CreateObject);

    metadata_set(metadata, "annotations", PARENT_ANNOTATION, STATEFUL_SET_PARENT);
    subject_put(subject, "/spec/template/metadata", metadata);
}

char *review_replicated(const struct subject *subject)
{
    const cJSON *template = json_at(subject->review->object, "spec.template");
    struct marks marks = {.stored = json_at(subject->review->old_object, "spec.template.metadata"),
                          .is_new = !subject->old || !subject->old->queue_name};

    if (!cJSON_IsObject(template) || has_other_parent(subject, template) ||
        store_owners_workload(subject->store, subject->job))
        return NULL;
    if (!subject->job->queue_name && marks.is_new) {
        if (!subject->old && subject->review->kind == KIND_STATEFUL_SET &&
            subject_is_queued(subject))
            claim_stateful_set(subject, template);
        return NULL;
    }
    marks.metadata = copy_at(template, "metadata", cJSON_CreateObject);
    if (subject->review->kind == KIND_DEPLOYMENT)
        mark_deployment(subject, &marks);
    else if (!marks.is_new && metadata_get(marks.stored, "labels", GROUP_LABEL))
        mark_template_group(subject, &marks);
    else
        mark_stateful_set(subject, &marks);
    subject_put(subject, "/spec/template/metadata", marks.metadata);
    if (subject->review->kind == KIND_STATEFUL_SET && !marks.is_new && needs_new_group(subject))
        default_partition(subject);
    return subject_check_labels(subject);
}
