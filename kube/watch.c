#include "cohortd/watch.h"

#include <inttypes.h>

#include "cohortd/clock.h"
#include "cohortd/framer.h"
#include "cohortd/log.h"
#include "cohortd/random.h"
#include "cohortd/scan.h"

#define PAGE_SIZE 500
#define UNPAGED_SILENCE (70 * SECOND)
#define FIRST_BACKOFF 100
#define LONGEST_BACKOFF (5 * SECOND)

/* A watch that ends sooner than this, with nothing to show, has failed. */
#define SHORTEST_WATCH SECOND

struct watch {
    struct kube_client *client;
    struct watch_options options; /* With its own copies of the strings. */
    struct watch_state state;
    struct timer *timer;
    struct kube_request *request;
    struct framer framer;

    char *version;   /* To resume from. NULL while a list is needed. */
    char *next_page; /* NULL unless a list is under way. */
    bool unpaged;    /* Pages took longer than the server keeps its history. */
    int64_t started;
    uint64_t events_at_start;
    int error_code; /* Of an ERROR event. */
    char *error_message;
};

static int64_t now(const struct watch *watch)
{
    return env_steady(watch->client->env);
}

static void set_current(struct watch *watch, bool current)
{
    watch->state.current = current;
    watch->options.handler->progress(watch->options.context, NULL);
}

static void forget_position(struct watch *watch)
{
    string_replace(&watch->version, NULL);
    string_replace(&watch->next_page, NULL);
}

static void retry(struct watch *watch, const struct kube_response *failure)
{
    int64_t delay = backoff_delay(++watch->state.failures, FIRST_BACKOFF, LONGEST_BACKOFF,
                                  env_random(watch->client->env));

    watch->state.errors++;
    watch->state.current = false;
    timer_start(watch->timer, MAX(delay, failure->retry_after));
    watch->options.handler->progress(watch->options.context, failure);
}

static void retry_because(struct watch *watch, int status, const char *error)
{
    retry(watch, &(struct kube_response){.status = status, .body = span_of(""), .error = error});
}

static void report_oversized(const struct watch *watch)
{
    LOG_ERROR("skipping an object that is larger than the limit of 16 MiB", "collection",
              watch->options.path);
}

static bool on_item(void *watch_, struct span item, bool whole)
{
    struct watch *watch = watch_;

    if (whole)
        watch->options.handler->put(watch->options.context, item);
    else
        report_oversized(watch);
    return true;
}

static void note_error(struct watch *watch, struct span object)
{
    cJSON *status = json_parse(object);

    watch->error_code = (int)MAX(1, MIN(json_get_int(status, "code", 500), 999));
    string_replace(&watch->error_message,
                   utf8_clip(or_empty(json_get_string(status, "message")), 1000));
    cJSON_Delete(status);
}

static bool on_event(void *watch_, struct span event, bool whole)
{
    struct watch *watch = watch_;

    if (!whole) {
        report_oversized(watch);
        return true;
    }

    struct span type = scan_string(event, "type"), object = scan_member(event, "object");
    if (span_is(type, "ERROR")) {
        note_error(watch, object);
        return false;
    }

    struct span version = scan_string(scan_member(object, "metadata"), "resourceVersion");
    if (!version.size)
        return false;
    if (span_is(type, "DELETED"))
        watch->options.handler->remove(watch->options.context, object);
    else if (span_is(type, "ADDED") || span_is(type, "MODIFIED"))
        watch->options.handler->put(watch->options.context, object);
    string_replace(&watch->version, xstrndup(version.data, version.size));
    watch->state.events++;
    watch->state.failures = 0;
    return true;
}

static bool on_data(void *watch_, struct span data)
{
    struct watch *watch = watch_;

    if (watch->version && !watch->state.current)
        set_current(watch, true);
    return framer_feed(&watch->framer, data);
}

static void on_page(void *watch_, const struct kube_response *response)
{
    struct watch *watch = watch_;
    cJSON *list = response->error ? NULL : json_parse(buf_span(&watch->framer.envelope));
    const char *version = json_get_string(json_get(list, "metadata"), "resourceVersion");
    const char *next_page = json_get_string(json_get(list, "metadata"), "continue");

    watch->request = NULL;
    if (response->error) {
        /* Any other failure leaves the snapshot there, and the same page can be asked for again. */
        watch->unpaged |= response->status == 410 && watch->next_page;
        if (response->status == 410 || response->status == 400)
            forget_position(watch);
        retry(watch, response);
    } else if (!version || !*version) {
        retry_because(watch, 0, "the answer is not a list of Kubernetes objects");
    } else if (next_page && *next_page) {
        string_replace(&watch->next_page, xstrdup(next_page));
        timer_start(watch->timer, 0);
    } else {
        forget_position(watch);
        watch->version = xstrdup(version);
        watch->unpaged = false;
        watch->state.lists++;
        watch->state.listed = true;
        watch->options.handler->end_list(watch->options.context);
        timer_start(watch->timer, 0);
    }
    cJSON_Delete(list);
}

static void on_watch_end(void *watch_, const struct kube_response *response)
{
    struct watch *watch = watch_;
    int status = watch->error_code ? watch->error_code : response->status;
    bool lasted = watch->state.current && now(watch) - watch->started >= SHORTEST_WATCH;
    bool fruitful = lasted || watch->state.events > watch->events_at_start;

    watch->request = NULL;
    if (lasted)
        watch->state.failures = 0;
    /* 504 is a version from the future, and 404 a CRD that is gone: its objects start afresh. */
    if (status == 410 || status == 504 || status == 404)
        forget_position(watch);

    if (watch->error_code)
        retry_because(watch, status, watch->error_message);
    else if (response->error)
        retry(watch, response);
    else if (!fruitful)
        retry_because(watch, 0, "the watch ended at once");
    else
        timer_start(watch->timer, 0);
}

static void send_next(void *watch_)
{
    struct watch *watch = watch_;
    struct kube_call call = {.receive = on_data, .context = watch};
    int64_t timeout = watch->options.timeout;
    struct buf path = {0};

    if (watch->version) {
        int64_t seconds =
            (timeout + (int64_t)(env_random(watch->client->env) % (uint64_t)(timeout / 2))) /
            SECOND;

        buf_printf(&path, "%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%" PRId64,
                   watch->options.path, seconds);
        url_add_parameter(&path, "resourceVersion", watch->version);
        call.timeout = seconds * SECOND + MAX(timeout / 3, SECOND);
        call.done = on_watch_end;
    } else {
        buf_printf(&path, "%s?limit=%d", watch->options.path, watch->unpaged ? 0 : PAGE_SIZE);
        url_add_parameter(&path, "continue", watch->next_page);
        /* The server may gather all of a list before it sends any, and gives up after a minute. */
        call.silence = watch->unpaged ? MAX(timeout, UNPAGED_SILENCE) : timeout;
        call.bulk = true;
        call.done = on_page;
        if (!watch->next_page)
            watch->options.handler->begin_list(watch->options.context);
    }
    url_add_parameter(&path, "labelSelector", watch->options.label_selector);
    url_add_parameter(&path, "fieldSelector", watch->options.field_selector);

    framer_reset(&watch->framer);
    watch->framer.framing = watch->version ? FRAMING_WATCH : FRAMING_LIST;
    watch->framer.emit = watch->version ? on_event : on_item;
    watch->started = now(watch);
    watch->events_at_start = watch->state.events;
    watch->error_code = 0;
    call.path = path.data;
    watch->request = kube_send(watch->client, &call);
    buf_free(&path);
}

struct watch *watch_start(struct kube_client *client, const struct watch_options *options)
{
    struct watch *watch = xcalloc(1, sizeof *watch);

    watch->client = client;
    watch->options = *options;
    watch->options.path = xstrdup(options->path);
    watch->options.label_selector = xstrdup(options->label_selector);
    watch->options.field_selector = xstrdup(options->field_selector);
    watch->version = xstrdup(options->version);
    watch->state.listed = options->version != NULL;
    watch->framer = (struct framer){.limit = OBJECT_MAX_BYTES, .context = watch};
    watch->timer = timer_new(client->env, send_next, watch);
    timer_start(watch->timer, 0);
    return watch;
}

void watch_relist(struct watch *watch)
{
    kube_cancel(watch->request);
    watch->request = NULL;
    forget_position(watch);
    timer_start(watch->timer, 0);
    set_current(watch, false);
}

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    kube_cancel(watch->request);
    timer_free(watch->timer);
    framer_reset(&watch->framer);
    forget_position(watch);
    free(watch->error_message);
    free((char *)watch->options.path);
    free((char *)watch->options.label_selector);
    free((char *)watch->options.field_selector);
    free(watch);
}

const struct watch_state *watch_state(const struct watch *watch)
{
    return &watch->state;
}
