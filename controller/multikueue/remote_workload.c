/* Requests to one worker about one Workload. Their answers go into the worker's store at once, so
 * that the next step need not wait for the watch. */
#include "cohortd/clock.h"
#include "cohortd/log.h"
#include "cohortd/random.h"
#include "cohortd/scan.h"
#include "internal.h"

#define REQUEST_TIMEOUT (10 * SECOND)
#define CREATION_TIMEOUT (5 * SECOND) /* What the server is given. */
#define REFUSAL_LIFETIME (15 * SECOND)
#define WATCH_PAUSE 50 /* Milliseconds after a change, for the watch to show it. */

struct remote_workload *remote_workload_for(struct dispatch *dispatch, atom worker)
{
    LIST_FOR_EACH (remote, &dispatch->remotes, struct remote_workload, link)
        if (remote->worker == worker)
            return remote;

    struct remote_workload *remote = xcalloc(1, sizeof *remote);
    remote->dispatch = dispatch;
    remote->worker = atom_ref(worker);
    list_append(&dispatch->remotes, &remote->link);
    return remote;
}

void remote_workload_free(struct remote_workload *remote)
{
    kube_cancel(remote->request);
    list_remove(&remote->link);
    atom_unref(remote->worker);
    atom_unref(remote->name);
    free(remote->refusal);
    free(remote->priority_error);
    free(remote);
}

void remote_workload_refuse(struct remote_workload *remote, char *why)
{
    string_replace(&remote->refusal, why);
    remote->refused_until = env_wall(remote->dispatch->dispatcher->env) + REFUSAL_LIFETIME;
    remote->vetted = false;
}

static struct worker_cache *worker_cache_of(const struct remote_workload *remote)
{
    return workers_cache(remote->dispatch->dispatcher->workers, remote->worker);
}

static bool is_free(struct remote_workload *remote)
{
    if (!remote->request && remote->retry_at > remote->dispatch->dispatcher->now)
        dispatch_wake_at(remote->dispatch, remote->retry_at);
    return !remote->request && remote->retry_at <= remote->dispatch->dispatcher->now;
}

/* Takes over `path`. */
static void send_request(struct remote_workload *remote, const char *method, char *path,
                         const cJSON *body, void (*done)(void *, const struct kube_response *))
{
    const char *content_type =
        string_equal(method, "PATCH") ? "application/merge-patch+json" : NULL;
    char *text = body ? json_print(body) : NULL;

    remote->request =
        kube_send(workers_client(remote->dispatch->dispatcher->workers, remote->worker),
                  &(struct kube_call){method, path, text, content_type, .timeout = REQUEST_TIMEOUT,
                                      .done = done, .context = remote});
    free(text);
    free(path);
}

static void end_request(struct remote_workload *remote, const struct kube_response *response,
                        bool failed)
{
    remote->request = NULL;
    remote->failures = failed ? remote->failures + 1 : 0;
    remote->retry_at = failed
                           ? env_wall(remote->dispatch->dispatcher->env) +
                                 MAX(backoff_delay(remote->failures, 100, 5 * SECOND,
                                                   env_random(remote->dispatch->dispatcher->env)),
                                     response->retry_after)
                           : 0;
    if (remote->failures == 4)
        LOG_WARN("requests to a worker keep failing", "worker", remote->worker, "workload",
                 remote->dispatch->key.name, "error", response->error);
    dispatch_wake(remote->dispatch);
}

static struct key key_of_copy(const struct remote_workload *remote)
{
    return (struct key){remote->dispatch->key.namespace, remote->name};
}

static void post(struct remote_workload *remote, enum kind_id kind, bool dry_run,
                 void (*done)(void *, const struct kube_response *))
{
    const struct dispatch *dispatch = remote->dispatch;
    char *collection = kind_path(kind_of(kind), (struct key){dispatch->key.namespace, NULL}, NULL);

    const cJSON *copy =
        kind == KIND_WORKLOAD ? dispatch->workload_copy.json : dispatch->job_copy.json;
    atom name = atom_intern(json_get_string(json_get(copy, "metadata"), "name"));

    remote->kind = kind;
    atom_assign(&remote->name, name);
    atom_unref(name);
    send_request(remote, "POST",
                 xasprintf("%s?timeout=%ds%s", collection, (int)(CREATION_TIMEOUT / SECOND),
                           dry_run ? "&dryRun=All" : ""),
                 copy, done);
    free(collection);
}

/* Only if the watch has not shown it yet, since the watch may be further on. */
static void remember(struct remote_workload *remote, struct span object)
{
    struct worker_cache *cache = worker_cache_of(remote);
    struct key key = key_of_copy(remote);
    if (remote->kind == KIND_WORKLOAD ? !worker_cache_workload(cache, key)
                                      : !store_object(cache->store, remote->kind, key))
        store_put(cache->store, remote->kind, object);
}

static bool is_ours(const struct remote_workload *remote, const struct kube_response *response)
{
    struct span labels = scan_member(scan_member(response->body, "metadata"), "labels");

    return !response->error && span_is(scan_string(labels, ORIGIN_LABEL),
                                       remote->dispatch->dispatcher->options.config->origin);
}

static void on_namesake(void *remote_, const struct kube_response *response)
{
    struct remote_workload *remote = remote_;

    if (is_ours(remote, response))
        remember(remote, response->body);
    else if (!response->error)
        remote_workload_refuse(remote, xasprintf("it has a %s named %s that is not ours",
                                                 kind_of(remote->kind)->name, remote->name));
    /* One of ours may be an old one that is still being removed, so there is a pause either way. */
    end_request(remote, response, true);
}

/* Returns whether the object was accepted. */
static bool judge_creation(struct remote_workload *remote, const struct kube_response *response)
{
    const struct kind *kind = kind_of(remote->kind);

    if (response->status == 409) {
        send_request(remote, NULL, kind_path(kind, key_of_copy(remote), NULL), NULL, on_namesake);
        return false;
    }
    if (response->status == 404 && !strstr(or_empty(response->error), "namespaces"))
        remote_workload_refuse(remote, xasprintf("it has no CRD for %s", kind->name));
    else if (kube_refused(response) && response->status != 429)
        remote_workload_refuse(remote,
                               xasprintf("it refuses the %s: %s", kind->name, response->error));
    end_request(remote, response, response->error != NULL);
    return !response->error;
}

static void on_vetted(void *remote_, const struct kube_response *response)
{
    struct remote_workload *remote = remote_;

    remote->vetted = judge_creation(remote, response);
    if (remote->vetted)
        string_replace(&remote->refusal, NULL);
}

static void on_created(void *remote_, const struct kube_response *response)
{
    struct remote_workload *remote = remote_;
    const struct dispatcher *dispatcher = remote->dispatch->dispatcher;
    const struct api_workload *workload =
        store_object(dispatcher->store, KIND_WORKLOAD, remote->dispatch->key);

    if (remote->kind != KIND_WORKLOAD && response->error && !kube_refused(response))
        remote->job_may_land_until = env_wall(dispatcher->env) + CREATION_TIMEOUT + SECOND;
    if (!judge_creation(remote, response))
        return;
    remember(remote, response->body);
    if (workload && workload->has_admission)
        dispatcher->options.sent(dispatcher->options.context,
                                 workload->annex->admission.cluster_queue, remote->worker,
                                 remote->kind != KIND_WORKLOAD);
}

/* A dry run of the job comes first, so that no quota is taken where it could not follow. */
void remote_workload_create_copy(struct remote_workload *remote)
{
    if (remote->dispatch->shares_job) {
        remote->vetted = true; /* With the first group. */
        string_replace(&remote->refusal, NULL);
    }
    if (is_free(remote))
        post(remote, remote->vetted ? KIND_WORKLOAD : remote->dispatch->job_kind, !remote->vetted,
             remote->vetted ? on_created : on_vetted);
}

void remote_workload_create_job(struct remote_workload *remote)
{
    if (is_free(remote)) {
        remote->lacks_job = false;
        post(remote, remote->dispatch->job_kind, false, on_created);
    }
}

static void on_priority_patched(void *remote_, const struct kube_response *response)
{
    struct remote_workload *remote = remote_;
    bool is_refused = response->error && kube_refused(response) && response->status != 404 &&
                      response->status != 409 && response->status != 429;

    string_replace(&remote->priority_error, is_refused ? xstrdup(response->error) : NULL);
    end_request(remote, response, response->error != NULL);
    remote->retry_at =
        MAX(remote->retry_at, env_wall(remote->dispatch->dispatcher->env) + WATCH_PAUSE);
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
void remote_workload_sync_priority(struct remote_workload *remote,
                                   const struct api_workload *workload,
                                   const struct api_workload *copy)
{
    if (copy->priority == workload->priority && copy->priority_class == workload->priority_class) {
        string_replace(&remote->priority_error, NULL);
        return;
    }
    if (!is_free(remote))
        return;

    cJSON *patch = cJSON_CreateObject(), *spec = cJSON_AddObjectToObject(patch, "spec");
    json_add_string(cJSON_AddObjectToObject(patch, "metadata"), "resourceVersion",
                    copy->object.version);
    json_add_int(spec, "priority", workload->priority);
    if (copy->priority_class != workload->priority_class)
        cJSON_AddItemToObject(spec, "priorityClassRef", priority_class_reference(workload));
    send_request(remote, "PATCH", kind_path(kind_of(KIND_WORKLOAD), copy->object.key, NULL), patch,
                 on_priority_patched);
    cJSON_Delete(patch);
}

static void on_scaled(void *remote_, const struct kube_response *response)
{
    struct remote_workload *remote = remote_;

    end_request(remote, response, response->error != NULL);
    remote->retry_at =
        MAX(remote->retry_at, env_wall(remote->dispatch->dispatcher->env) + WATCH_PAUSE);
}

void remote_workload_scale_job(struct remote_workload *remote, const struct api_job *set,
                               int64_t replicas)
{
    if (set->replicas == replicas || !is_free(remote))
        return;

    cJSON *patch = cJSON_CreateObject();
    json_add_int(cJSON_AddObjectToObject(patch, "spec"), "replicas", replicas);
    send_request(remote, "PATCH", kind_path(kind_of(KIND_LEADER_WORKER_SET), set->object.key, NULL),
                 patch, on_scaled);
    cJSON_Delete(patch);
}

static void on_deleted(void *remote_, const struct kube_response *response)
{
    struct remote_workload *remote = remote_;

    if (response->status == 404)
        store_forget(worker_cache_of(remote)->store, remote->kind, key_of_copy(remote));
    end_request(remote, response, response->error && response->status != 404);
    remote->retry_at =
        MAX(remote->retry_at, env_wall(remote->dispatch->dispatcher->env) + WATCH_PAUSE);
}

static void delete_object(struct remote_workload *remote, enum kind_id kind,
                          const struct object *object)
{
    cJSON *options = cJSON_CreateObject();

    remote->kind = kind;
    atom_assign(&remote->name, object->key.name);
    json_add_string(options, "propagationPolicy", "Background");
    json_add_string(cJSON_AddObjectToObject(options, "preconditions"), "uid", object->uid);
    send_request(remote, "DELETE", kind_path(kind_of(kind), object->key, NULL), options,
                 on_deleted);
    cJSON_Delete(options);
}

static void on_job_sought(void *remote_, const struct kube_response *response)
{
    struct remote_workload *remote = remote_;

    remote->lacks_job = !response->error || (kube_refused(response) && response->status != 429);
    if (is_ours(remote, response))
        remember(remote, response->body);
    end_request(remote, response, !remote->lacks_job);
}

/* After a restart, the manager may have nothing left of a job that a worker still runs. */
static void recall_job(struct dispatch *dispatch, const char *sent_job)
{
    const char *slash = strchr(or_empty(sent_job), '/');
    char *name = slash ? xstrndup(sent_job, (size_t)(slash - sent_job)) : NULL;
    enum kind_id kind = name ? kind_named(name) : KIND_NONE;

    if (kind != KIND_NONE && kind_is_job(kind)) {
        dispatch->job_kind = kind;
        dispatch->job_name = atom_intern(slash + 1);
    }
    free(name);
}

/* The watch of jobs may be behind, so the worker itself is asked. Returns true once it has been. */
static bool rule_out_job(struct remote_workload *remote, const struct api_workload *copy)
{
    struct dispatch *dispatch = remote->dispatch;

    if (!dispatch->job_name)
        recall_job(dispatch, copy->annex->sent_job);
    if (remote->lacks_job || !copy->has_admission || !dispatch->job_name || dispatch->shares_job)
        return true;
    if (remote->job_may_land_until > dispatch->dispatcher->now) {
        dispatch_wake_at(dispatch, remote->job_may_land_until);
        return false;
    }
    remote->kind = dispatch->job_kind;
    atom_assign(&remote->name, dispatch->job_name);
    send_request(remote, NULL, kind_path(kind_of(remote->kind), key_of_copy(remote), NULL), NULL,
                 on_job_sought);
    return false;
}

/* The job goes first, so that it never runs without its Workload. */
bool remote_workload_clean_up(struct remote_workload *remote, const struct remote_objects *objects)
{
    const struct object *copy = objects->copy ? &objects->copy->object : NULL;
    const struct object *object = objects->job ? objects->job->record.object : copy;

    if (!object || object->deleted || !is_free(remote))
        return !object && !remote->request;
    if (objects->job)
        delete_object(remote, objects->job->record.kind, object);
    else if (rule_out_job(remote, objects->copy))
        delete_object(remote, KIND_WORKLOAD, object);
    return false;
}
