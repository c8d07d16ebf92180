/* Requests to one worker about one Workload. Their answers go into the worker's store at once, so
 * that the next step need not wait for the watch. */
#include "cohortd/clock.h"
#include "cohortd/log.h"
#include "cohortd/timer.h"
#include "internal.h"

#define REQUEST_TIMEOUT (10 * SECOND)
#define REFUSAL_LIFETIME (15 * SECOND)
#define WATCH_PAUSE 50 /* Milliseconds after a change, for the watch to show it. */

struct errand *errand_for(struct dispatch *dispatch, atom worker)
{
    LIST_FOR_EACH (errand, &dispatch->errands, struct errand, link)
        if (errand->worker == worker)
            return errand;

    struct errand *errand = xcalloc(1, sizeof *errand);
    errand->dispatch = dispatch;
    errand->worker = atom_ref(worker);
    list_append(&dispatch->errands, &errand->link);
    return errand;
}

void errand_free(struct errand *errand)
{
    kube_cancel(errand->request);
    list_remove(&errand->link);
    atom_unref(errand->worker);
    atom_unref(errand->name);
    free(errand->refusal);
    free(errand->priority_error);
    free(errand);
}

void errand_refuse(struct errand *errand, char *why)
{
    string_replace(&errand->refusal, why);
    errand->refused_until = clock_now() + REFUSAL_LIFETIME;
    errand->vetted = false;
}

static struct replica *replica_of(const struct errand *errand)
{
    return workers_replica(errand->dispatch->dispatcher->workers, errand->worker);
}

static bool is_free(struct errand *errand)
{
    if (!errand->request && errand->retry_at > errand->dispatch->dispatcher->now)
        dispatch_wake_at(errand->dispatch, errand->retry_at);
    return !errand->request && errand->retry_at <= errand->dispatch->dispatcher->now;
}

/* Takes over `path`. */
static void send_request(struct errand *errand, const char *method, char *path, const cJSON *body,
                         void (*done)(void *, const struct kube_response *))
{
    const char *content_type =
        string_equal(method, "PATCH") ? "application/merge-patch+json" : NULL;
    char *text = body ? json_print(body) : NULL;

    errand->request =
        kube_send(workers_client(errand->dispatch->dispatcher->workers, errand->worker),
                  &(struct kube_call){method, path, text, content_type, .timeout = REQUEST_TIMEOUT,
                                      .done = done, .context = errand});
    free(text);
    free(path);
}

static void end_request(struct errand *errand, const struct kube_response *response, bool failed)
{
    errand->request = NULL;
    errand->failures = failed ? errand->failures + 1 : 0;
    errand->retry_at = failed ? clock_now() + MAX(backoff_delay(errand->failures, 100, 5 * SECOND),
                                                  response->retry_after)
                              : 0;
    if (errand->failures == 4)
        LOG_WARN("requests to a worker keep failing", "worker", errand->worker, "workload",
                 errand->dispatch->key.name, "error", response->error);
    dispatch_wake(errand->dispatch);
}

static struct key key_of_copy(const struct errand *errand)
{
    return (struct key){errand->dispatch->key.namespace, errand->name};
}

static void post(struct errand *errand, enum kind_id kind, bool dry_run,
                 void (*done)(void *, const struct kube_response *))
{
    const struct dispatch *dispatch = errand->dispatch;
    char *collection = kind_path(kind_of(kind), (struct key){dispatch->key.namespace, NULL}, NULL);

    const cJSON *copy =
        kind == KIND_WORKLOAD ? dispatch->workload_copy.json : dispatch->job_copy.json;
    atom name = atom_intern(json_get_string(json_get(copy, "metadata"), "name"));

    errand->kind = kind;
    atom_assign(&errand->name, name);
    atom_unref(name);
    send_request(errand, "POST",
                 xasprintf("%s?timeout=5s%s", collection, dry_run ? "&dryRun=All" : ""), copy,
                 done);
    free(collection);
}

/* Only if the watch has not shown it yet, since the watch may be further on. */
static void remember(struct errand *errand, struct span object)
{
    struct replica *replica = replica_of(errand);
    struct key key = key_of_copy(errand);
    if (errand->kind == KIND_WORKLOAD ? !replica_workload(replica, key)
                                      : !store_object(replica->store, errand->kind, key))
        store_put(replica->store, errand->kind, object);
}

static void on_namesake(void *errand_, const struct kube_response *response)
{
    struct errand *errand = errand_;
    cJSON *object = response->error ? NULL : json_parse(response->body);
    const char *origin = json_get_string(json_at(object, "metadata.labels"), ORIGIN_LABEL);

    if (string_equal(origin, errand->dispatch->dispatcher->options.origin))
        remember(errand, response->body);
    else if (object)
        errand_refuse(errand, xasprintf("it has a %s named %s that is not ours",
                                        kind_of(errand->kind)->name, errand->name));
    cJSON_Delete(object);
    /* One of ours may be an old one that is still being removed, so there is a pause either way. */
    end_request(errand, response, true);
}

/* Returns whether the object was accepted. */
static bool judge_creation(struct errand *errand, const struct kube_response *response)
{
    const struct kind *kind = kind_of(errand->kind);

    if (response->status == 409) {
        send_request(errand, NULL, kind_path(kind, key_of_copy(errand), NULL), NULL, on_namesake);
        return false;
    }
    if (response->status == 404 && !strstr(response->error, "namespaces"))
        errand_refuse(errand, xasprintf("it has no CRD for %s", kind->name));
    else if (kube_refused(response) && response->status != 429)
        errand_refuse(errand, xasprintf("it refuses the %s: %s", kind->name, response->error));
    end_request(errand, response, response->error != NULL);
    return !response->error;
}

static void on_vetted(void *errand_, const struct kube_response *response)
{
    struct errand *errand = errand_;

    errand->vetted = judge_creation(errand, response);
    if (errand->vetted)
        string_replace(&errand->refusal, NULL);
}

static void on_created(void *errand_, const struct kube_response *response)
{
    struct errand *errand = errand_;
    const struct dispatcher *dispatcher = errand->dispatch->dispatcher;
    const struct api_workload *workload =
        store_object(dispatcher->store, KIND_WORKLOAD, errand->dispatch->key);

    if (!judge_creation(errand, response))
        return;
    remember(errand, response->body);
    if (workload && workload->has_admission)
        dispatcher->options.sent(dispatcher->options.context,
                                 workload->annex->admission.cluster_queue, errand->worker,
                                 errand->kind != KIND_WORKLOAD);
}

/* A dry run of the job comes first, so that no quota is taken where it could not follow. */
void errand_create_copy(struct errand *errand)
{
    if (is_free(errand))
        post(errand, errand->vetted ? KIND_WORKLOAD : errand->dispatch->job_kind, !errand->vetted,
             errand->vetted ? on_created : on_vetted);
}

void errand_create_job(struct errand *errand)
{
    if (is_free(errand))
        post(errand, errand->dispatch->job_kind, false, on_created);
}

static void on_priority_patched(void *errand_, const struct kube_response *response)
{
    struct errand *errand = errand_;
    bool is_refused = response->error && kube_refused(response) && response->status != 404 &&
                      response->status != 409 && response->status != 429;

    string_replace(&errand->priority_error, is_refused ? xstrdup(response->error) : NULL);
    end_request(errand, response, response->error != NULL);
    errand->retry_at = MAX(errand->retry_at, clock_now() + WATCH_PAUSE);
}

static cJSON *priority_class_reference(const struct api_workload *workload)
{
    if (!workload->priority_class)
        return cJSON_CreateNull();

    enum kind_id kind = workload_priority_kind(workload);
    cJSON *reference = cJSON_CreateObject();
    json_add_string(reference, "group",
                    kind == KIND_PRIORITY_CLASS ? "scheduling.k8s.io" : KUEUE_GROUP);
    json_add_string(reference, "kind", kind_of(kind)->name);
    json_add_string(reference, "name", workload->priority_class);
    return reference;
}

/* The worker preempts by the copy's priority, which only the manager keeps up to date. */
void errand_sync_priority(struct errand *errand, const struct api_workload *workload,
                          const struct api_workload *copy)
{
    if (copy->priority == workload->priority && copy->priority_class == workload->priority_class) {
        string_replace(&errand->priority_error, NULL);
        return;
    }
    if (!is_free(errand))
        return;

    cJSON *patch = cJSON_CreateObject(), *spec = cJSON_AddObjectToObject(patch, "spec");
    json_add_string(cJSON_AddObjectToObject(patch, "metadata"), "resourceVersion",
                    copy->object.version);
    json_add_int(spec, "priority", workload->priority);
    if (copy->priority_class != workload->priority_class)
        cJSON_AddItemToObject(spec, "priorityClassRef", priority_class_reference(workload));
    send_request(errand, "PATCH", kind_path(kind_of(KIND_WORKLOAD), copy->object.key, NULL), patch,
                 on_priority_patched);
    cJSON_Delete(patch);
}

static void on_deleted(void *errand_, const struct kube_response *response)
{
    struct errand *errand = errand_;

    if (response->status == 404)
        store_forget(replica_of(errand)->store, errand->kind, key_of_copy(errand));
    end_request(errand, response, response->error && response->status != 404);
    errand->retry_at = MAX(errand->retry_at, clock_now() + WATCH_PAUSE);
}

static void delete_object(struct errand *errand, enum kind_id kind, const struct object *object)
{
    cJSON *options = cJSON_CreateObject();

    errand->kind = kind;
    atom_assign(&errand->name, object->key.name);
    json_add_string(options, "propagationPolicy", "Background");
    json_add_string(cJSON_AddObjectToObject(options, "preconditions"), "uid", object->uid);
    send_request(errand, "DELETE", kind_path(kind_of(kind), object->key, NULL), options,
                 on_deleted);
    cJSON_Delete(options);
}

/* The job goes first, so that it never runs without its Workload. */
bool errand_clean_up(struct errand *errand, const struct remote *remote)
{
    const struct object *copy = remote->copy ? &remote->copy->object : NULL;
    const struct object *object = remote->job ? remote->job->record.object : copy;

    if (object && !object->deleted && is_free(errand))
        delete_object(errand, remote->job ? remote->job->record.kind : KIND_WORKLOAD, object);
    return !object && !errand->request;
}
