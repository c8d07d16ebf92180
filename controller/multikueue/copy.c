/* The manifests that go to workers. The store keeps only parts of objects, so both are fetched. */
#include "cohortd/clock.h"
#include "cohortd/job_adapter.h"
#include "internal.h"

#define FETCH_TIMEOUT (10 * SECOND)
#define WATCH_LAG 200 /* Milliseconds for the store to catch up with a fetched object. */

#define MIN_PARALLELISM_ANNOTATION KUEUE_NAME("job-min-parallelism")
#define COMPLETIONS_FOLLOW_ANNOTATION KUEUE_NAME("job-completions-equal-parallelism")

/* The pods of a LeaderWorkerSet just stay gated here. */
bool is_managed_by_multikueue(const struct job_record *job)
{
    const struct job_adapter *adapter = kind_adapter(job->record.kind);

    return !adapter || (adapter->managed_by && job_spec_has(job_spec(job), adapter->managed_by,
                                                            "\"" MULTIKUEUE_CONTROLLER "\""));
}

static void remove_member(cJSON *object, const char *name)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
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

/* Takes the name, labels, annotations and spec. Owners and finalizers mean something only here. */
static cJSON *copy_of(const struct dispatch *dispatch, cJSON *original)
{
    static const char *const kept[] = {"name", "namespace", "labels", "annotations"};
    cJSON *copy = cJSON_CreateObject();
    cJSON *metadata = cJSON_AddObjectToObject(copy, "metadata");

    move_member(copy, original, "apiVersion");
    move_member(copy, original, "kind");
    move_member(copy, original, "spec");
    for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
        move_member(metadata, json_get(original, "metadata"), kept[i]);
    set_entry(copy, "labels", ORIGIN_LABEL, dispatch->dispatcher->options.config->origin);
    set_entry(copy, "annotations", ATTEMPT_ANNOTATION, dispatch->attempt);
    return copy;
}

/* A Workload that has this label and no owner counts as an orphan, and is finished at once. */
static void adapt_workload(const struct dispatch *dispatch, cJSON *workload)
{
    const struct api_job *original =
        dispatch->job_name && kind_adapter(dispatch->job_kind)
            ? store_object(dispatch->dispatcher->store, dispatch->job_kind,
                           (struct key){dispatch->key.namespace, dispatch->job_name})
            : NULL;

    remove_member(json_at(workload, "metadata.labels"), JOB_UID_LABEL);
    /* Kueue gates the pods of such a job, and ungates them only for such a Workload. */
    if (original && job_asks_to_be_elastic(original))
        set_entry(workload, "annotations", ELASTIC_ANNOTATION, "true");
    if (dispatch->job_name && !dispatch->shares_job) {
        char *job = xasprintf("%s/%s", kind_of(dispatch->job_kind)->name, dispatch->job_name);

        set_entry(workload, "annotations", SENT_JOB_ANNOTATION, job);
        free(job);
    }
}

/* The worker's API server makes a selector of its own. */
static void drop_generated_selector(cJSON *job)
{
    static const char *const generated[] = {"controller-uid", "batch.kubernetes.io/controller-uid"};
    cJSON *spec = json_get(job, "spec");

    if (cJSON_IsTrue(json_get(spec, "manualSelector")))
        return;
    remove_member(spec, "selector");
    for (size_t i = 0; i < ARRAY_SIZE(generated); i++) {
        remove_member(json_at(spec, "template.metadata.labels"), generated[i]);
        remove_member(json_at(job, "metadata.labels"), generated[i]);
    }
}

static void adapt_job(const struct dispatch *dispatch, cJSON *job)
{
    const struct job_adapter *adapter = kind_adapter(dispatch->job_kind);
    cJSON *spec = json_ensure_object(job, "spec");

    /* Its groups find their Workloads by the UID that it has here. */
    if (dispatch->job_kind == KIND_LEADER_WORKER_SET) {
        set_entry(job, "annotations", ORIGIN_UID_ANNOTATION, dispatch->job_copy.uid);
        return;
    }

    /* A label's value has 63 characters at most, and a Workload's name may have more. */
    remove_member(json_at(job, "metadata.annotations"), PREBUILT_LABEL);
    set_entry(job, strlen(dispatch->key.name) <= 63 ? "labels" : "annotations", PREBUILT_LABEL,
              dispatch->key.name);
    json_remove_at(spec, adapter->managed_by);

    /* It must stay until its result has been read. */
    if (adapter->time_to_live)
        json_remove_at(spec, adapter->time_to_live);
    if (!adapter->is_external)
        json_set_at(spec, adapter->suspend, cJSON_CreateTrue());
    if (dispatch->job_kind == KIND_JOB)
        drop_generated_selector(job);
}

/* A worker could admit a job of flexible size with more pods than it has quota for here. */
static void shrink_to_admission(struct dispatch *dispatch, const struct admission *admission)
{
    cJSON *pod_set = cJSON_GetArrayItem(json_at(dispatch->workload_copy.json, "spec.podSets"), 0);
    cJSON *spec = json_get(dispatch->job_copy.json, "spec");
    cJSON *annotations = json_at(dispatch->job_copy.json, "metadata.annotations");
    int64_t least = json_get_int(pod_set, "minCount", 0);

    if (dispatch->job_kind != KIND_JOB || !least || admission->pod_sets.count != 1)
        return;

    const struct pod_set_assignment *assigned = &admission->pod_sets.items[0];
    if (!assigned->has_count || assigned->count >= json_get_int(pod_set, "count", 0))
        return;
    if (string_equal(json_get_string(annotations, COMPLETIONS_FOLLOW_ANNOTATION), "true") &&
        json_get_int(spec, "completions", 0) == json_get_int(spec, "parallelism", 1))
        json_set(spec, "completions", cJSON_CreateNumber((double)assigned->count));
    json_set(spec, "parallelism", cJSON_CreateNumber((double)assigned->count));
    json_set(pod_set, "count", cJSON_CreateNumber((double)assigned->count));
    /* Kueue refuses a minimum that is not below the parallelism. */
    if (assigned->count <= least) {
        remove_member(pod_set, "minCount");
        remove_member(annotations, MIN_PARALLELISM_ANNOTATION);
    }
}

static void manifest_clear(struct manifest *manifest)
{
    cJSON_Delete(manifest->json);
    free(manifest->uid);
    *manifest = (struct manifest){0};
}

static void manifest_fill(struct manifest *manifest, const struct dispatch *dispatch,
                          struct span text)
{
    cJSON *original = json_parse(text), *metadata = json_get(original, "metadata");

    manifest->uid = xstrdup(or_empty(json_get_string(metadata, "uid")));
    manifest->generation = json_get_int(metadata, "generation", 0);
    manifest->json = copy_of(dispatch, original);
    cJSON_Delete(original);
}

/* It was fetched by name, and the object may have been edited or replaced before or since. */
static bool manifest_is_outdated(const struct manifest *manifest, const struct object *object)
{
    return manifest->json && (!string_equal(manifest->uid, object->uid) ||
                              manifest->generation != object->generation);
}

static void on_fetched(void *dispatch_, const struct kube_response *response)
{
    struct dispatch *dispatch = dispatch_;

    dispatch->fetch = NULL;
    if (response->error) {
        dispatch->fetch_at = env_wall(dispatch->dispatcher->env) + SECOND;
    } else if (!dispatch->workload_copy.json) {
        manifest_fill(&dispatch->workload_copy, dispatch, response->body);
        adapt_workload(dispatch, dispatch->workload_copy.json);
    } else {
        manifest_fill(&dispatch->job_copy, dispatch, response->body);
        adapt_job(dispatch, dispatch->job_copy.json);
    }
    dispatch_wake(dispatch);
}

bool copies_are_ready(struct dispatch *dispatch, const struct api_workload *workload,
                      const struct job_record *job)
{
    if (manifest_is_outdated(&dispatch->workload_copy, &workload->object) ||
        manifest_is_outdated(&dispatch->job_copy, job->record.object)) {
        copies_forget(dispatch);
        dispatch->fetch_at = dispatch->dispatcher->now + WATCH_LAG;
    }
    if (dispatch->job_copy.json) {
        shrink_to_admission(dispatch, &workload->annex->admission);
        return true;
    }
    if (dispatch->fetch)
        return false;
    if (dispatch->fetch_at > dispatch->dispatcher->now) {
        dispatch_wake_at(dispatch, dispatch->fetch_at);
        return false;
    }

    char *path = dispatch->workload_copy.json
                     ? kind_path(kind_of(job->record.kind), job->record.object->key, NULL)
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
    dispatch->fetch = NULL;
    manifest_clear(&dispatch->workload_copy);
    manifest_clear(&dispatch->job_copy);
}
