/* The manifests that go to workers. The store keeps only parts of objects, so both are fetched. */
#include "cohortd/clock.h"
#include "cohortd/scan.h"
#include "internal.h"

#define FETCH_TIMEOUT (10 * SECOND)

bool is_managed_by_multikueue(const struct job_record *job)
{
    return span_is(scan_string(span_of(or_empty(job_spec(job)->spec)), "managedBy"),
                   MULTIKUEUE_CONTROLLER);
}

static void move_member(cJSON *to, cJSON *from, const char *name)
{
    cJSON *member = json_get(from, name);

    if (member)
        cJSON_AddItemToObject(to, name, cJSON_DetachItemViaPointer(from, member));
}

static void set_entry(cJSON *object, const char *map, const char *key, const char *value)
{
    json_set(json_ensure_object(json_ensure_object(object, "metadata"), map), key,
             cJSON_CreateString(value));
}

/* Keeps the name, the labels, the annotations and the spec. Owners and finalizers are ours alone.
 */
static cJSON *copy_of(const struct dispatch *dispatch, struct span text)
{
    static const char *const kept[] = {"name", "namespace", "labels", "annotations"};
    cJSON *original = json_parse(text), *copy = cJSON_CreateObject();
    cJSON *metadata = cJSON_AddObjectToObject(copy, "metadata");

    move_member(copy, original, "apiVersion");
    move_member(copy, original, "kind");
    move_member(copy, original, "spec");
    for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
        move_member(metadata, json_get(original, "metadata"), kept[i]);
    set_entry(copy, "labels", ORIGIN_LABEL, dispatch->dispatcher->options.origin);
    set_entry(copy, "annotations", ATTEMPT_ANNOTATION, dispatch->attempt);
    cJSON_Delete(original);
    return copy;
}

/* The worker's API server makes a selector of its own. */
static void drop_generated_selector(cJSON *job)
{
    static const char *const generated[] = {"controller-uid", "batch.kubernetes.io/controller-uid"};
    cJSON *spec = json_get(job, "spec");

    if (cJSON_IsTrue(json_get(spec, "manualSelector")))
        return;
    cJSON_DeleteItemFromObjectCaseSensitive(spec, "selector");
    for (size_t i = 0; i < ARRAY_SIZE(generated); i++) {
        cJSON_DeleteItemFromObjectCaseSensitive(json_at(spec, "template.metadata.labels"),
                                                generated[i]);
        cJSON_DeleteItemFromObjectCaseSensitive(json_at(job, "metadata.labels"), generated[i]);
    }
}

static void adapt_job(const struct dispatch *dispatch, cJSON *job)
{
    cJSON *spec = json_ensure_object(job, "spec");

    /* A label's value has 63 characters at most, and a Workload's name may have more. */
    cJSON_DeleteItemFromObjectCaseSensitive(json_at(job, "metadata.annotations"), PREBUILT_LABEL);
    set_entry(job, strlen(dispatch->key.name) <= 63 ? "labels" : "annotations", PREBUILT_LABEL,
              dispatch->key.name);
    cJSON_DeleteItemFromObjectCaseSensitive(spec, "managedBy");
    /* It must stay until its result has been read. */
    cJSON_DeleteItemFromObjectCaseSensitive(spec, "ttlSecondsAfterFinished");
    json_set(spec, "suspend", cJSON_CreateTrue());
    if (dispatch->job_kind == KIND_JOB)
        drop_generated_selector(job);
}

static void on_fetched(void *dispatch_, const struct kube_response *response)
{
    struct dispatch *dispatch = dispatch_;

    dispatch->fetch = NULL;
    if (response->error) {
        dispatch->fetch_at = clock_now() + SECOND;
    } else if (!dispatch->workload_copy) {
        dispatch->workload_copy = copy_of(dispatch, response->body);
    } else {
        dispatch->job_copy = copy_of(dispatch, response->body);
        adapt_job(dispatch, dispatch->job_copy);
    }
    dispatch_wake(dispatch);
}

bool copies_are_ready(struct dispatch *dispatch, const struct job_record *job)
{
    if (dispatch->job_copy || dispatch->fetch)
        return dispatch->job_copy != NULL;
    if (dispatch->fetch_at > dispatch->dispatcher->now) {
        dispatch_wake_at(dispatch, dispatch->fetch_at);
        return false;
    }

    char *path = dispatch->workload_copy
                     ? kind_path(kind_of(job->record.kind), job->record.key, NULL)
                     : kind_path(kind_of(KIND_WORKLOAD), dispatch->key, NULL);
    dispatch->fetch = kube_send(
        dispatch->dispatcher->manager,
        &(struct kube_call){
            .path = path, .timeout = FETCH_TIMEOUT, .done = on_fetched, .context = dispatch});
    free(path);
    return false;
}

void copies_forget(struct dispatch *dispatch)
{
    kube_cancel(dispatch->fetch);
    cJSON_Delete(dispatch->workload_copy);
    cJSON_Delete(dispatch->job_copy);
    dispatch->fetch = NULL;
    dispatch->workload_copy = dispatch->job_copy = NULL;
}
