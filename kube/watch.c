#include "cohortd/watch.h"

#include <inttypes.h>

#include "cohortd/clock.h"
#include "cohortd/framer.h"
#include "cohortd/log.h"
#include "cohortd/protobuf.h"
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
    struct protobuf_list protobuf;
    enum { FORMAT_UNSEEN, FORMAT_JSON, FORMAT_PROTOBUF } format; /* Of the answer in hand. */

    char *version;   /* To resume from. NULL while a list is needed. */
    char *next_page; /* NULL unless a list is under way. */
    bool unpaged;    /* Pages took longer than the server keeps its history. */
    bool has_asked;  /* Only its very first list may be old. */
    bool only_json;  /* For this list. */
    bool left_out;   /* Some objects of this list are needed whole. */
    char *snapshot;  /* The list's version, while those are listed. */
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
    if (watch->options.handler->progress)
        watch->options.handler->progress(watch->options.context, NULL);
}

static void forget_position(struct watch *watch)
{
    string_replace(&watch->version, NULL);
    string_replace(&watch->next_page, NULL);
    string_replace(&watch->snapshot, NULL);
}

static void retry(struct watch *watch, const struct kube_response *failure)
{
    int64_t delay = backoff_delay(++watch->state.failures, FIRST_BACKOFF, LONGEST_BACKOFF,
                                  env_random(watch->client->env));

    watch->state.errors++;
    watch->state.current = false;
    timer_start(watch->timer, MAX(delay, failure->retry_after));
    if (watch->options.handler->progress)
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

static bool on_converted_item(void *watch_, struct span item, bool whole)
{
    struct watch *watch = watch_;
    const char *label = watch->options.protobuf->whole_label;

    if (!label || !span_is(scan_string(scan_at(item, "metadata.labels"), label), "true"))
        return on_item(watch, item, whole);
    watch->left_out = true;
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
    string_replace(&watch->version, xstrndup(version.data, version.size));
    if (span_is(type, "DELETED") && watch->options.handler->remove)
        watch->options.handler->remove(watch->options.context, object);
    else if (span_is(type, "ADDED") || span_is(type, "MODIFIED"))
        watch->options.handler->put(watch->options.context, object);
    watch->state.events++;
    watch->state.failures = 0;
    return true;
}

static bool on_events(void *watch_, struct span data)
{
    struct watch *watch = watch_;

    if (!watch->state.current)
        set_current(watch, true);
    return framer_feed(&watch->framer, data);
}

static bool accepts_protobuf(const struct watch *watch)
{
    return watch->options.protobuf && !watch->only_json && !watch->snapshot;
}

static void give_up_protobuf(struct watch *watch, const char *cause)
{
    LOG_WARN("listing as JSON instead of protobuf", "collection", watch->options.path, "error",
             cause);
    watch->only_json = true;
}

static bool on_items(void *watch_, struct span data)
{
    struct watch *watch = watch_;

    if (watch->format == FORMAT_UNSEEN && data.size)
        watch->format =
            accepts_protobuf(watch) && is_protobuf(data) ? FORMAT_PROTOBUF : FORMAT_JSON;
    if (watch->format != FORMAT_PROTOBUF)
        return framer_feed(&watch->framer, data);
    if (!watch->only_json && !protobuf_list_feed(&watch->protobuf, data))
        give_up_protobuf(watch, "the answer is malformed");
    return !watch->only_json;
}

/* The list without its items; empty if it was cut short. */
static struct span envelope_of(const struct watch *watch)
{
    if (watch->format != FORMAT_PROTOBUF)
        return buf_span(&watch->framer.envelope);
    return protobuf_list_is_complete(&watch->protobuf) ? buf_span(&watch->protobuf.envelope)
                                                       : span_of("");
}

static void on_page_failed(struct watch *watch, const struct kube_response *response)
{
    watch->unpaged |= response->status == 410 && watch->next_page;
    /* Any other failure leaves the snapshot there, and the same page can be asked for again. */
    if (response->status == 410 || response->status == 400) {
        if (watch->snapshot)
            give_up_protobuf(watch, response->error);
        forget_position(watch);
    }
    retry(watch, response);
}

static void end_list(struct watch *watch, const char *version)
{
    forget_position(watch);
    watch->version = xstrdup(version);
    watch->unpaged = watch->only_json = false;
    watch->state.lists++;
    watch->state.listed = true;
    protobuf_list_reset(&watch->protobuf);
    if (watch->options.handler->end_list)
        watch->options.handler->end_list(watch->options.context);
}

static void on_page(void *watch_, const struct kube_response *response)
{
    struct watch *watch = watch_;
    cJSON *list = response->error ? NULL : json_parse(envelope_of(watch));
    const char *version = json_get_string(json_get(list, "metadata"), "resourceVersion");
    const char *next_page = json_get_string(json_get(list, "metadata"), "continue");

    watch->request = NULL;
    timer_start(watch->timer, 0);
    if (response->error) {
        on_page_failed(watch, response);
    } else if (!version || !*version) {
        if (watch->format == FORMAT_PROTOBUF)
            give_up_protobuf(watch, "the answer is incomplete");
        retry_because(watch, 0, "the answer is not a list of Kubernetes objects");
    } else if (next_page && *next_page) {
        string_replace(&watch->next_page, xstrdup(next_page));
    } else if (watch->left_out && !watch->snapshot) {
        forget_position(watch);
        watch->snapshot = xstrdup(version);
    } else {
        end_list(watch, version);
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

static struct kube_call ask_for_events(const struct watch *watch, struct buf *path)
{
    int64_t timeout = watch->options.timeout;
    int64_t seconds =
        (timeout + (int64_t)(env_random(watch->client->env) % (uint64_t)(timeout / 2))) / SECOND;

    buf_printf(path, "%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%" PRId64,
               watch->options.path, seconds);
    url_add_parameter(path, "resourceVersion", watch->version);
    return (struct kube_call){.timeout = seconds * SECOND + MAX(timeout / 3, SECOND),
                              .receive = on_events,
                              .done = on_watch_end};
}

static struct kube_call ask_for_page(struct watch *watch, struct buf *path)
{
    bool is_first = !watch->next_page && !watch->snapshot;
    /* From etcd, the server would have to decode every object. The cache ignores the limit, so if
     * it takes too long, the next attempt is in pages. */
    bool from_cache = is_first && watch->options.protobuf && !watch->has_asked;
    int64_t timeout = watch->options.timeout;

    buf_printf(path, "%s?limit=%d", watch->options.path, watch->unpaged ? 0 : PAGE_SIZE);
    url_add_parameter(path, "continue", watch->next_page);
    if (from_cache)
        url_add_parameter(path, "resourceVersion", "0");
    if (watch->snapshot) {
        url_add_parameter(path, "labelSelector", watch->options.protobuf->whole_label);
        buf_put_url_escaped(path, "=true");
    }
    if (watch->snapshot && !watch->next_page) {
        url_add_parameter(path, "resourceVersion", watch->snapshot);
        url_add_parameter(path, "resourceVersionMatch", "Exact");
    }
    if (is_first) {
        watch->left_out = false;
        if (watch->options.handler->begin_list)
            watch->options.handler->begin_list(watch->options.context);
    }

    /* The server may gather all of a list before it sends any, and gives up after a minute. */
    bool may_be_long = watch->unpaged || watch->snapshot;
    return (struct kube_call){.accepts_protobuf = accepts_protobuf(watch),
                              .silence = may_be_long ? MAX(timeout, UNPAGED_SILENCE) : timeout,
                              .bulk = true,
                              .receive = on_items,
                              .done = on_page};
}

static void send_next(void *watch_)
{
    struct watch *watch = watch_;
    struct buf path = {0};
    struct kube_call call =
        watch->version ? ask_for_events(watch, &path) : ask_for_page(watch, &path);

    url_add_parameter(&path, "labelSelector", watch->options.label_selector);
    url_add_parameter(&path, "fieldSelector", watch->options.field_selector);

    protobuf_list_reset(&watch->protobuf);
    watch->format = FORMAT_UNSEEN;
    watch->has_asked = true;
    framer_reset(&watch->framer);
    watch->framer.framing = watch->version ? FRAMING_WATCH : FRAMING_LIST;
    watch->framer.emit = watch->version ? on_event : on_item;
    watch->started = now(watch);
    watch->events_at_start = watch->state.events;
    watch->error_code = 0;
    call.path = path.data;
    call.context = watch;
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
    watch->protobuf = (struct protobuf_list){options->protobuf, OBJECT_MAX_BYTES, on_converted_item,
                                             .context = watch};
    watch->timer = timer_new(client->env, send_next, watch);
    timer_start(watch->timer, 0);
    return watch;
}

void watch_relist(struct watch *watch)
{
    kube_cancel(watch->request);
    watch->request = NULL;
    watch->has_asked = true;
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
    protobuf_list_reset(&watch->protobuf);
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

const char *watch_version(const struct watch *watch)
{
    return watch->version;
}
