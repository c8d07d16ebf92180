#include "cohortd/lease.h"

#include "cohortd/clock.h"
#include "cohortd/configuration.h"
#include "cohortd/log.h"
#include "cohortd/scan.h"
#include "cohortd/watch.h"

#define LONGEST_WRITE (5 * SECOND)
#define REQUEST_TIMEOUT (3 * SECOND)

/* "RENEW_TIME NOTE". Other holders keep annotations, so the time tells whether it is the last's. */
#define NOTE_ANNOTATION "cohortd.io/handover"

struct lease {
    struct kube_client *client;
    struct lease_options options;
    char *collection, *path;
    struct timer *next_step, *deadline;
    struct kube_request *request;
    struct watch *watch;

    cJSON *seen;        /* The Lease as last read or written. */
    int64_t seen_since; /* When its spec was first seen as it is. */
    int64_t sent_at;
    bool held, stale, complained;
    bool was_freed;                  /* As the watch has shown since the last request was sent. */
    char *note;                      /* From the last holder, or during a release for the next. */
    void (*released)(void *context); /* Set once it is being released. */
};

static void read_lease(struct lease *lease);

static int64_t now(const struct lease *lease)
{
    return env_steady(lease->client->env);
}

static const cJSON *spec_of(const struct lease *lease)
{
    return json_get(lease->seen, "spec");
}

static bool is_ours(const struct lease *lease)
{
    return string_equal(json_get_string(spec_of(lease), "holderIdentity"), lease->options.identity);
}

static int duration_seconds(const struct lease *lease)
{
    return (int)MIN((lease->options.duration + SECOND - 1) / SECOND, INT32_MAX);
}

/* However short the Lease, the last write of a holder that is set up as we are must have ended. */
static bool is_free(const struct lease *lease)
{
    int64_t seconds = json_get_int(spec_of(lease), "leaseDurationSeconds", duration_seconds(lease));
    int64_t shortfall =
        MAX(0, lease->options.renew_deadline + LONGEST_WRITE - lease->options.duration);

    return !*or_empty(json_get_string(spec_of(lease), "holderIdentity")) ||
           (now(lease) - lease->seen_since - shortfall) / SECOND >= seconds;
}

static void retry_soon(struct lease *lease)
{
    timer_start(lease->next_step, lease->was_freed ? 0 : MIN(SECOND, lease->options.retry_period));
}

static void set_held(struct lease *lease, bool held)
{
    if (!held)
        timer_stop(lease->deadline);
    if (lease->held != held) {
        lease->held = held;
        lease->options.changed(lease->options.context, held);
    }
}

static void on_deadline(void *lease)
{
    set_held(lease, false);
}

static void observe(struct lease *lease, struct span body)
{
    cJSON *latest = json_parse(body);

    if (!cJSON_Compare(json_get(latest, "spec"), spec_of(lease), true))
        lease->seen_since = now(lease);
    cJSON_Delete(lease->seen);
    lease->seen = latest;
    lease->stale = lease->complained = false;
}

static void try_again(struct lease *lease, const struct kube_response *response)
{
    if (response->status != 409 && !lease->complained) {
        const char *hint = NULL;

        if (response->status == 403)
            hint = "grant this user get, create and update on leases there";
        else if (response->status == 404)
            hint = "create the namespace, or name another with --namespace";
        LOG_ERROR("cannot reach the Lease", "namespace", lease->options.namespace, "error",
                  response->error, "hint", hint);
        lease->complained = true;
    }
    lease->stale = true;
    retry_soon(lease);
}

static void send_request(struct lease *lease, const char *method, const char *path,
                         const char *body, void (*done)(void *, const struct kube_response *))
{
    struct kube_call call = {method,          path, body, .timeout = REQUEST_TIMEOUT, .done = done,
                             .context = lease};

    lease->sent_at = now(lease);
    lease->was_freed = false;
    lease->request = kube_send(lease->client, &call);
}

static void on_written(void *lease_, const struct kube_response *response)
{
    struct lease *lease = lease_;
    /* From when it was sent: the others may have seen it at any time since. */
    int64_t left = lease->sent_at + lease->options.renew_deadline - now(lease);

    lease->request = NULL;
    if (response->error) {
        try_again(lease, response);
        return;
    }
    observe(lease, response->body);
    timer_start(lease->next_step, lease->options.retry_period);
    timer_start(lease->deadline, left);
    set_held(lease, left > 0);
    string_replace(&lease->note, NULL);
}

static void set_int(cJSON *object, const char *name, int64_t value)
{
    json_set(object, name, cJSON_CreateNumber((double)value));
}

static cJSON *annotations_of(cJSON *object)
{
    return json_ensure_object(json_ensure_object(object, "metadata"), "annotations");
}

/* NULL unless the Lease was seen just as its last holder freed it. */
static char *read_note(const struct lease *lease)
{
    const cJSON *annotations = json_get(json_get(lease->seen, "metadata"), "annotations");
    const char *text = or_empty(json_get_string(annotations, NOTE_ANNOTATION));
    const char *time = or_empty(json_get_string(spec_of(lease), "renewTime"));

    if (*or_empty(json_get_string(spec_of(lease), "holderIdentity")) || !starts_with(text, time) ||
        text[strlen(time)] != ' ')
        return NULL;
    return xstrdup(text + strlen(time) + 1);
}

static void write_note(cJSON *object, const char *time, const char *note)
{
    if (!note) {
        cJSON_DeleteItemFromObjectCaseSensitive(
            json_get(json_get(object, "metadata"), "annotations"), NOTE_ANNOTATION);
        return;
    }

    char *text = xasprintf("%s %s", time, note);
    json_set(annotations_of(object), NOTE_ANNOTATION, cJSON_CreateString(text));
    free(text);
}

/* The Lease that was seen, with a new holder. */
static char *rewrite(const struct lease *lease, const char *holder, int seconds)
{
    cJSON *object =
        cJSON_IsObject(lease->seen) ? cJSON_Duplicate(lease->seen, true) : cJSON_CreateObject();
    cJSON *spec = json_ensure_object(object, "spec");
    struct time_text time = time_format_micro(env_wall(lease->client->env));

    json_set(json_ensure_object(object, "metadata"), "name",
             cJSON_CreateString(lease->options.name));
    if (strcmp(lease->options.name, KUEUE_LEASE_NAME) == 0)
        json_set(annotations_of(object), HOLDER_ANNOTATION, cJSON_CreateString(holder));
    write_note(object, time.text, lease->released ? lease->note : NULL);
    if (!is_ours(lease)) {
        json_set(spec, "acquireTime", cJSON_CreateString(time.text));
        set_int(spec, "leaseTransitions",
                lease->seen ? json_get_int(spec, "leaseTransitions", 0) + 1 : 0);
    }
    json_set(spec, "holderIdentity", cJSON_CreateString(holder));
    json_set(spec, "renewTime", cJSON_CreateString(time.text));
    set_int(spec, "leaseDurationSeconds", seconds);
    return json_finish(object);
}

static void claim(struct lease *lease)
{
    char *body = rewrite(lease, lease->options.identity, duration_seconds(lease));

    string_replace(&lease->note, read_note(lease));
    send_request(lease, lease->seen ? "PUT" : "POST", lease->seen ? lease->path : lease->collection,
                 body, on_written);
    free(body);
}

static void on_released(void *lease_, const struct kube_response *response)
{
    struct lease *lease = lease_;

    lease->request = NULL;
    if (response->status == 409) {
        read_lease(lease); /* A renewal that was cancelled got there first. */
        return;
    }
    if (response->error)
        LOG_WARN("could not release the Lease; it will expire", "error", response->error);
    lease->released(lease->options.context);
}

static void finish_release(struct lease *lease, const struct kube_response *read)
{
    if (read->error || !is_ours(lease)) {
        lease->released(lease->options.context);
        return;
    }

    char *body = rewrite(lease, "", 1);
    send_request(lease, "PUT", lease->path, body, on_released);
    free(body);
}

static void on_read(void *lease_, const struct kube_response *response)
{
    struct lease *lease = lease_;

    lease->request = NULL;
    if (!response->error)
        observe(lease, response->body);
    if (lease->released) {
        finish_release(lease, response);
        return;
    }

    /* A Lease that was deleted under another holder still has to run out: it may not know yet. */
    if (response->status == 404 && (is_ours(lease) || is_free(lease))) {
        cJSON_Delete(lease->seen);
        lease->seen = NULL;
        claim(lease);
    } else if (response->error && response->status != 404) {
        try_again(lease, response);
    } else if (is_ours(lease) || is_free(lease)) {
        claim(lease);
    } else {
        retry_soon(lease);
        set_held(lease, false);
    }
}

static void read_lease(struct lease *lease)
{
    send_request(lease, NULL, lease->path, NULL, on_read);
}

static void step(void *lease_)
{
    struct lease *lease = lease_;

    if (lease->held && !lease->stale)
        claim(lease);
    else
        read_lease(lease);
}

/* The watch only hastens the next look, so nothing is lost if it fails or lags. */
static void on_watched(void *lease_, struct span object)
{
    struct lease *lease = lease_;

    if (lease->held || lease->released ||
        scan_string(scan_member(object, "spec"), "holderIdentity").size)
        return;
    lease->was_freed = true;
    if (!lease->request)
        retry_soon(lease);
}

static void watch_lease(struct lease *lease)
{
    static const struct watch_handler handler = {.put = on_watched};
    char *selector = xasprintf("metadata.name=%s", lease->options.name);

    lease->watch = watch_start(
        lease->client, &(struct watch_options){lease->collection, .field_selector = selector,
                                               lease->options.watch_timeout, &handler, lease});
    free(selector);
}

struct lease *lease_start(struct kube_client *client, const struct lease_options *options)
{
    struct lease *lease = xcalloc(1, sizeof *lease);
    struct buf path = {0};

    buf_puts(&path, "/apis/coordination.k8s.io/v1/namespaces/");
    buf_put_url_escaped(&path, options->namespace);
    buf_puts(&path, "/leases");
    lease->collection = buf_take(&path);
    lease->path = xasprintf("%s/%s", lease->collection, options->name);
    lease->client = client;
    lease->options = *options;
    lease->next_step = timer_new(client->env, step, lease);
    lease->deadline = timer_new(client->env, on_deadline, lease);
    timer_start(lease->next_step, 0);
    if (options->watch_timeout)
        watch_lease(lease);
    return lease;
}

const char *lease_note(const struct lease *lease)
{
    return lease->note;
}

void lease_release(struct lease *lease, const char *note, void (*done)(void *context))
{
    string_replace(&lease->note, xstrdup(note));
    kube_cancel(lease->request);
    timer_stop(lease->next_step);
    timer_stop(lease->deadline);
    lease->held = false;
    lease->released = done;
    read_lease(lease);
}

void lease_free(struct lease *lease)
{
    if (!lease)
        return;
    kube_cancel(lease->request);
    watch_free(lease->watch);
    free(lease->note);
    timer_free(lease->next_step);
    timer_free(lease->deadline);
    cJSON_Delete(lease->seen);
    free(lease->collection);
    free(lease->path);
    free(lease);
}
