#include "network.h"

#include <inttypes.h>

/* How long a server may still carry out a request that it was given no time for. */
#define DEFAULT_SERVER_TIMEOUT (3 * SECOND)

/* Answers for the version, for the groups and for any one group. */
#define DISCOVERY                                                                                \
    "{\"gitVersion\":\"v1\",\"groups\":[{\"versions\":[{\"groupVersion\":\"kueue.x-k8s.io/"      \
    "v1beta2\"}]},"                                                                              \
    "{\"versions\":[{\"groupVersion\":\"cohortd.io/v1\"}]}],"                                    \
    "\"resources\":[{\"name\":\"topologies\",\"kind\":\"Topology\"},{\"name\":\"usagerecords\"," \
    "\"kind\":\"UsageRecord\"}]}"

struct client {
    struct kube_client base;
    struct network *network;
    struct server *server;
};

/* A request has two halves, which end by themselves: the server's work, and the client's wait. */
struct exchange {
    struct kube_request base; /* Its client is NULL once the wait has ended. */
    struct list link, watch_link;
    struct network *network;
    struct server *server;
    struct kube_call call;
    char *path, *body, *parts;
    struct target target;

    struct timer *work, *answer;
    bool has_work, loses_answer;
    int status; /* Of the answer. 0 is a timeout. */
    char *text;
    int64_t version, stalled_until; /* Of a watch. */
};

static void end_if_over(struct exchange *exchange)
{
    if (exchange->base.client || exchange->has_work)
        return;
    list_remove(&exchange->link);
    timer_free(exchange->work);
    timer_free(exchange->answer);
    free(exchange->path);
    free(exchange->body);
    free(exchange->parts);
    free(exchange->text);
    free(exchange);
}

static void cancel(struct kube_request *request)
{
    struct exchange *exchange = (struct exchange *)request;

    request->client = NULL;
    timer_stop(exchange->answer);
    list_remove(&exchange->watch_link);
    exchange->has_work &= exchange->call.method != NULL;
    end_if_over(exchange);
}

static int64_t latency(struct world *world)
{
    return fault_one_in(world, 40) ? pick(world, 100, 2 * SECOND) : pick(world, 1, 15);
}

static void answer_with(struct exchange *exchange, int status, int64_t delay)
{
    if (exchange->base.client && !exchange->loses_answer) {
        exchange->status = status;
        timer_start(exchange->answer, delay);
    }
}

static void on_answer(void *exchange_)
{
    struct exchange *exchange = exchange_;
    struct kube_call call = exchange->call;
    char *text = exchange->status == 200 ? xstrdup(exchange->text) : NULL;
    char *error = exchange->status == 200 ? NULL : xasprintf("HTTP %d", exchange->status);
    struct kube_response response = {exchange->status ? KUBE_ANSWERED : KUBE_TIMED_OUT,
                                     exchange->status, span_of(or_empty(text)), .error = error};

    cancel(&exchange->base);
    if (text && call.receive)
        call.receive(call.context, response.body);
    call.done(call.context, &response);
    free(text);
    free(error);
}

/* Returns 0 if there is none. */
static int64_t parameter(const struct exchange *exchange, const char *name)
{
    const char *found = strstr(exchange->path, name);
    return found ? strtoll(found + strlen(name), NULL, 10) : 0;
}

/* ---- Watches ---- */

static bool is_cut(const struct exchange *exchange)
{
    return exchange->server->world->now < exchange->network->cut_until;
}

/* The one selector that the model has. */
static bool is_closed_record(const struct exchange *exchange, const char *object)
{
    return string_equal(exchange->target.plural, "usagerecords") &&
           !strstr(object, "cohortd.io/open");
}

static void send_change(struct exchange *exchange, const char *event)
{
    char *deletion = is_closed_record(exchange, event)
                         ? xasprintf("{\"type\":\"DELETED\"%s", strchr(event, ','))
                         : NULL;

    exchange->call.receive(exchange->call.context, span_of(deletion ? deletion : event));
    free(deletion);
}

static void feed_watch(struct exchange *exchange)
{
    struct server *server = exchange->server;
    struct world *world = server->world;
    const struct collection *collection = server_collection(server, exchange->target.plural);

    /* Each kind has its own watch, so this reorders events across kinds. */
    if (fault_one_in(world, 25))
        exchange->stalled_until =
            world->now + pick(world, 100, one_in(world, 3) ? 30 * SECOND : 2 * SECOND);
    if (string_equal(collection->plural, "workloads"))
        exchange->stalled_until = MAX(exchange->stalled_until, exchange->network->lag_until);

    int64_t wait = MAX(exchange->stalled_until, exchange->network->cut_until) - world->now;
    if (wait > 0 || fault_one_in(world, 100)) {
        if (wait > 0)
            timer_start(exchange->work, wait);
        else
            answer_with(exchange, 0, 0);
        return;
    }
    while (exchange->version < server->history.count) {
        const struct change *change = &server->history.items[exchange->version++];

        if (change->collection != collection)
            continue;
        send_change(exchange, change->event);
        if (one_in(world, 3)) {
            timer_start(exchange->work, latency(world));
            return;
        }
    }
}

void network_notify(struct collection *collection)
{
    LIST_FOR_EACH (watch, &collection->watches, struct exchange, watch_link)
        timer_hasten(watch->work, latency(collection->server->world));
}

static void open_watch(struct exchange *exchange)
{
    struct server *server = exchange->server;

    exchange->version = parameter(exchange, "resourceVersion=");
    if (exchange->version < server->compacted) {
        answer_with(exchange, 410, latency(server->world));
        return;
    }
    exchange->call.receive(exchange->call.context, span_of(""));
    answer_with(exchange, 200, parameter(exchange, "timeoutSeconds=") * SECOND);
    /* Only Leases are watched by a field selector. Ours is also polled, and Kueue's never exists.
     */
    if (!strstr(exchange->path, "fieldSelector=")) {
        list_append(&server_collection(server, exchange->target.plural)->watches,
                    &exchange->watch_link);
        timer_start(exchange->work, latency(server->world));
    }
}

/* ---- Other requests ---- */

static char *list_objects(const struct exchange *exchange)
{
    struct buf text = {0};

    buf_printf(&text, "{\"metadata\":{\"resourceVersion\":\"%u\"},\"items\":[",
               (unsigned)exchange->server->history.count);
    OBJECTS_FOR_EACH (object, exchange->server, exchange->target.plural) {
        char *item = strstr(exchange->path, "fieldSelector=") ? NULL : json_print(object);

        if (item && !is_closed_record(exchange, item))
            buf_printf(&text, "%s%s", ends_with(text.data, "[") ? "" : ",", item);
        free(item);
    }
    buf_puts(&text, "]}");
    return buf_take(&text);
}

static int read_objects(struct exchange *exchange)
{
    struct target target = exchange->target;
    const cJSON *object =
        target.name ? server_get(exchange->server, target.plural, target.name) : NULL;

    if (!target.plural)
        exchange->text = xstrdup(DISCOVERY);
    else if (!target.name)
        exchange->text = list_objects(exchange);
    else if (object)
        exchange->text = json_print(object);
    return exchange->text ? 200 : 404;
}

static int write_object(struct exchange *exchange)
{
    struct world *world = exchange->server->world;
    struct target target = exchange->target;

    if (string_equal(target.plural, "events") || strstr(exchange->path, "dryRun")) {
        exchange->text = xstrdup("{}");
        return 200;
    }

    bool is_lease = string_equal(target.plural, "leases");
    if (!is_lease) {
        world->last_write = world->now;
        world_note(world, "%s: %s %s %s/%s%s %s", exchange->server->name, exchange->network->name,
                   exchange->call.method, target.plural, or_empty(target.name),
                   exchange->loses_answer ? " (answer lost)" : "", exchange->body);
    }

    int status = server_write(exchange->server, exchange->call.method, target, exchange->body,
                              &exchange->text);
    if (status != 200 && !is_lease)
        world_note(world, "    refused with %d", status);
    return status;
}

static void on_work(void *exchange_)
{
    struct exchange *exchange = exchange_;
    struct world *world = exchange->server->world;

    if (list_is_linked(&exchange->watch_link)) {
        feed_watch(exchange);
        return;
    }
    exchange->has_work = false;
    if (strstr(exchange->path, "watch=true"))
        open_watch(exchange);
    else
        answer_with(exchange,
                    exchange->call.method ? write_object(exchange) : read_objects(exchange),
                    latency(world));
    end_if_over(exchange);
}

/* Such as /apis/GROUP/VERSION/namespaces/NAMESPACE/PLURAL/NAME/status. */
static void find_target(struct exchange *exchange)
{
    const char *words[10] = {0};
    char *rest = exchange->parts = xstrndup(exchange->path + 1, strcspn(exchange->path, "?") - 1);

    for (size_t i = 0; rest && i < 8; i++)
        words[i] = strsep(&rest, "/");

    const char **word = words + (string_equal(words[0], "apis") ? 3 : 2);
    if (string_equal(word[0], "namespaces") && word[2])
        word += 2;
    exchange->target = (struct target){word[0], word[1], word[2] != NULL};
}

/* A request's own namespace is in its path, and the server puts it in the object. */
static char *with_namespace(const char *path, const char *body)
{
    if (!body || !strstr(path, "/namespaces/default/workloads?"))
        return xstrdup(body);

    cJSON *object = json_parse(span_of(body));
    json_set_at(object, "metadata.namespace", cJSON_CreateString("default"));
    return json_finish(object);
}

static void choose_fate(struct exchange *exchange, struct world *world)
{
    int64_t time_given = parameter(exchange, "?timeout=");
    int64_t delay = latency(world);

    if (is_cut(exchange) || fault_one_in(world, 60))
        return;
    if (fault_one_in(world, 40)) {
        answer_with(exchange, one_in(world, 2) ? 429 : 500, delay);
        return;
    }
    if (exchange->call.method && fault_one_in(world, 12)) {
        /* It is carried out, at any time that the server was given, and the client is not told. */
        if (one_in(world, 2))
            answer_with(exchange, 504, delay);
        exchange->loses_answer = true;
        delay = pick(world, 1, time_given > SECOND ? time_given : DEFAULT_SERVER_TIMEOUT);
    }
    exchange->has_work = true;
    timer_start(exchange->work, delay);
}

static struct kube_request *send_request(struct kube_client *base, const struct kube_call *call)
{
    const struct client *client = (struct client *)base;
    struct world *world = client->server->world;
    struct exchange *exchange = xmalloc(sizeof *exchange);

    *exchange = (struct exchange){
        {base},        .network = client->network,  .server = client->server,
        .call = *call, .path = xstrdup(call->path), .body = with_namespace(call->path, call->body)};
    exchange->work = timer_new(&world->env, on_work, exchange);
    exchange->answer = timer_new(&world->env, on_answer, exchange);
    list_append(&client->network->exchanges, &exchange->link);
    find_target(exchange);
    if (call->method) {
        world->digest =
            hash_bytes(call->path, strlen(call->path), world->digest + (uint64_t)world->now);
        world->digest = hash_bytes(call->body, strlen(call->body), world->digest);
    }
    timer_start(exchange->answer, call->timeout ? call->timeout : call->silence);
    choose_fate(exchange, world);
    return &exchange->base;
}

static void free_client(struct kube_client *client)
{
    LIST_FOR_EACH (exchange, &((struct client *)client)->network->exchanges, struct exchange, link)
        if (exchange->base.client == client)
            cancel(&exchange->base);
    free(client);
}

struct kube_client *network_connect(struct network *network, struct server *server)
{
    static const struct kube_client_class class = {send_request, cancel, .free = free_client};
    struct client *client = xmalloc(sizeof *client);

    *client = (struct client){{&class, &server->world->env, server->name}, network, server};
    return &client->base;
}

void network_init(struct network *network, const char *name)
{
    *network = (struct network){.name = name};
    list_init(&network->exchanges);
}

void network_destroy(struct network *network)
{
    LIST_FOR_EACH (exchange, &network->exchanges, struct exchange, link) {
        exchange->has_work = false;
        end_if_over(exchange);
    }
}
