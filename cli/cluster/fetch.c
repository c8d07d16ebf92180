#include "fetch.h"

#include "../output/terminal.h"
#include "cohortd/clock.h"
#include "cohortd/framer.h"
#include "cohortd/random.h"
#include "cohortd/scan.h"

#define PAGE_SIZE 500
#define MAX_ATTEMPTS 4
#define PROGRESS_AFTER SECOND

struct exchange {
    const struct listing *listing; /* NULL for a single object. */
    struct framer framer;
    size_t visited;
    char *last_key; /* Of the last object that was visited. */
    bool unpaged;   /* The pages have expired, so the list is read again from its start. */
    uv_loop_t *loop;
    bool done;
    int64_t retry_after;
    struct outcome outcome;
    cJSON *answer; /* Of a list, all but its items. */
};

/* Lists are in the order of these. */
static char *key_of(struct span item)
{
    struct span metadata = scan_member(item, "metadata");
    struct span namespace = scan_string(metadata, "namespace"),
                name = scan_string(metadata, "name");

    return xasprintf("%.*s/%.*s", (int)namespace.size, or_empty(namespace.data), (int)name.size,
                     or_empty(name.data));
}

static bool on_item(void *exchange_, struct span item, bool whole)
{
    struct exchange *exchange = exchange_;
    char *key = key_of(item);
    bool is_repeated = exchange->unpaged && strcmp(key, or_empty(exchange->last_key)) <= 0;

    if (exchange->unpaged)
        free(key);
    else
        string_replace(&exchange->last_key, key);
    if (is_repeated)
        return true;
    exchange->visited++;
    if (whole)
        exchange->listing->visit(exchange->listing->context, item);
    else
        tell("Warning: skipped one of the %s, which is larger than 16 MiB",
             exchange->listing->kind->plural);
    return true;
}

static bool on_data(void *exchange, struct span data)
{
    return framer_feed(&((struct exchange *)exchange)->framer, data);
}

static void on_done(void *exchange_, const struct kube_response *response)
{
    struct exchange *exchange = exchange_;

    exchange->done = true;
    uv_stop(exchange->loop);
    exchange->retry_after = response->retry_after;
    exchange->outcome = (struct outcome){response->status, xstrdup(response->error)};
    if (response->error)
        return;
    exchange->answer =
        json_parse(exchange->listing ? buf_span(&exchange->framer.envelope) : response->body);
    if (!json_get(exchange->answer, exchange->listing ? "items" : "metadata"))
        exchange->outcome.error = xstrdup("the answer is not that of a Kubernetes API server");
}

/* Such an answer has surely visited nothing. */
static bool asks_for_retry(const struct exchange *exchange)
{
    return exchange->outcome.status == 429 ||
           (exchange->outcome.status >= 500 && exchange->retry_after);
}

static void perform(struct cluster *cluster, struct kube_call call, struct exchange *exchange)
{
    call.silence = roundup(cluster->options->request_timeout, SECOND);
    call.bulk = true;
    call.receive = exchange->listing ? on_data : NULL;
    call.done = on_done;
    call.context = exchange;
    exchange->loop = &cluster->loop->uv;
    for (unsigned attempt = 1;; attempt++) {
        exchange->done = false;
        uv_update_time(&cluster->loop->uv);
        kube_send(cluster->client, &call);
        while (!exchange->done)
            uv_run(&cluster->loop->uv, UV_RUN_DEFAULT);
        if (!asks_for_retry(exchange) || attempt == MAX_ATTEMPTS)
            return;
        string_replace(&exchange->outcome.error, NULL);
        uv_sleep(
            (unsigned)MAX(exchange->retry_after, backoff_delay(attempt, 200, 2 * SECOND,
                                                               env_random(&cluster->loop->env))));
    }
}

struct outcome fetch_answer(struct cluster *cluster, struct kube_call call, cJSON **object)
{
    struct exchange exchange = {0};

    perform(cluster, call, &exchange);
    if (exchange.outcome.error)
        cJSON_Delete(exchange.answer);
    *object = exchange.outcome.error ? NULL : exchange.answer;
    return exchange.outcome;
}

/* Replaces *token with that of the next page, or with NULL. */
static void fetch_page(struct cluster *cluster, const char *path, struct exchange *exchange,
                       char **token)
{
    struct buf url = {0};

    buf_printf(&url, "%s?limit=%d", path, exchange->unpaged ? 0 : PAGE_SIZE);
    url_add_parameter(&url, "labelSelector", exchange->listing->labels);
    url_add_parameter(&url, "fieldSelector", exchange->listing->fields);
    url_add_parameter(&url, "continue", *token);
    perform(cluster, (struct kube_call){.path = url.data}, exchange);

    const char *next = cJSON_GetStringValue(json_at(exchange->answer, "metadata.continue"));
    string_replace(token, next && *next && !exchange->outcome.error ? xstrdup(next) : NULL);
    if (exchange->listing->version)
        string_replace(
            exchange->listing->version,
            xstrdup(cJSON_GetStringValue(json_at(exchange->answer, "metadata.resourceVersion"))));
    cJSON_Delete(exchange->answer);
    exchange->answer = NULL;
    framer_reset(&exchange->framer);
    buf_free(&url);
}

struct outcome fetch_list(struct cluster *cluster, const char *path, const struct listing *listing)
{
    struct exchange exchange = {
        listing, {FRAMING_LIST, OBJECT_MAX_BYTES, on_item, .context = &exchange}, .done = false};
    int64_t started = clock_now();
    bool may_show = !cluster->quiet && is_terminal(stderr), shown = false;
    char *token = NULL;

    do {
        bool is_later_page = token != NULL;

        fetch_page(cluster, path, &exchange, &token);
        if (is_later_page && exchange.outcome.status == 410) {
            string_replace(&exchange.outcome.error, NULL);
            exchange.unpaged = true;
            fetch_page(cluster, path, &exchange, &token);
        }
        if (token && may_show && clock_now() - started >= PROGRESS_AFTER) {
            fprintf(stderr, "\rReading %s: %zu", listing->kind->plural, exchange.visited);
            shown = true;
        }
    } while (token);
    free(exchange.last_key);
    if (shown)
        fputs("\r\033[K", stderr);
    return exchange.outcome;
}
