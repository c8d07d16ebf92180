/* What the reviews of all kinds share. */
#include "review.h"

#define OBJECT_NAME_MAX 253

void subject_put(const struct subject *subject, const char *pointer, cJSON *value)
{
    json_patch_add(subject->review->patch, pointer, value);
}

bool subject_is_queued(const struct subject *subject)
{
    return !subject->job->is_passed_over &&
           (subject->job->queue_name || store_claims_unlabelled(subject->store, subject->job));
}

cJSON *copy_at(const cJSON *object, const char *path, cJSON *(*otherwise)(void))
{
    const cJSON *value = json_at(object, path);
    return value && !cJSON_IsNull(value) ? cJSON_Duplicate(value, true) : otherwise();
}

const char *metadata_get(const cJSON *metadata, const char *map, const char *key)
{
    return json_get_string(json_get(metadata, map), key);
}

void metadata_set(cJSON *metadata, const char *map, const char *key, const char *value)
{
    if (value)
        json_set(json_ensure_object(metadata, map), key, cJSON_CreateString(value));
    else
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(metadata, map), key);
}

static bool is_object_name(const char *name)
{
    if (strlen(name) > OBJECT_NAME_MAX)
        return false;
    for (;; name++) {
        size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

        if (!size || name[0] == '-' || name[size - 1] == '-')
            return false;
        name += size;
        if (*name != '.')
            return !*name;
    }
}

char *check_object_name(const char *label, const char *name, const char *kind)
{
    if (!name || is_object_name(name))
        return NULL;
    return xasprintf("%s names a %s, so it must be a DNS name: lower-case letters and digits, with "
                     "- or . between them",
                     label, kind);
}

char *subject_check_labels(const struct subject *subject)
{
    const struct api_job *job = subject->job;
    char *error = NULL;

    if (IS_NEW(subject, max_execution) && job->max_execution && !parse_count(job->max_execution))
        return xstrdup("the label " MAX_EXECUTION_LABEL " must be a whole number above 0");
    if (IS_NEW(subject, min_parallelism) && job->min_parallelism &&
        !parse_count(job->min_parallelism))
        return xstrdup("the annotation " MIN_PARALLELISM_ANNOTATION
                       " must be a whole number above 0");
    if (IS_NEW(subject, queue_name))
        error = check_object_name(QUEUE_LABEL, job->queue_name, "LocalQueue");
    if (!error && IS_NEW(subject, prebuilt))
        error = check_object_name(PREBUILT_LABEL, job->prebuilt, "Workload");
    return error;
}
