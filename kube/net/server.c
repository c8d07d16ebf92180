#include "cohortd/server.h"

#include <assert.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <poll.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cohortd/clock.h"
#include "cohortd/env.h"
#include "cohortd/list.h"
#include "listen.h"

#define CONNECTION_MEMORY (16 * 1024) /* Which also bounds the headers. */
#define HELD_MAX_BYTES (16 << 20)     /* Of all bodies and replies together. */
#define REPLY_TIME (30 * SECOND)
#define PROXIED_MEMORY (128 * 1024) /* A user may be in a thousand groups. */
#define EXCHANGE_TIME (65 * SECOND) /* The API server waits for a minute. */

/* Accepted beyond the limit, so that room is made only when someone needs it. Further clients wait
 * in the kernel's backlog. */
#define SPARE_CONNECTIONS 64

struct limits {
    size_t connections;
    int64_t grace; /* How long a client may keep its place in silence while others wait for one. */
    int64_t request_time, idle_time;
};

/* A probe waits only a second. */
static const struct limits plain_limits = {256, 100, 5 * SECOND, 30 * SECOND};

/* The API server opens a connection for each call in flight, and waits 10 s for the answer. It
 * hangs up after 90 s, and does not repeat a call that crosses our hanging up. */
static const struct limits tls_limits = {768, 2 * SECOND, 10 * SECOND, 120 * SECOND};

/* libmicrohttpd takes a certificate only when it starts, so there is one of these for each. */
struct daemon {
    struct server *server;
    struct MHD_Daemon *http;
    uv_poll_t poll;
    struct timer *timer;
    struct list exchanges; /* Those that are suspended. */
};

struct server {
    struct server_options options;
    struct daemon *current;
    struct daemon *retired; /* Answers on the connections that it has, and accepts no more. */
    struct loop *loop;
    int fd;
    const struct limits *limits;
    struct list connections; /* The one that has been in its present phase longest is first. */
    size_t connection_count; /* Without those that were cut off. */
    size_t held;
    struct timer *crowding;
    bool freed_place;
    int port;
};

struct connection {
    struct list link;
    struct server *server;
    struct timer *deadline;
    int fd;
    int64_t since; /* The start of its present phase. */
    struct buf body;
    size_t held; /* The bytes set aside for its body, or for its reply. */
    bool replying;
    bool displaced; /* Its body gave way to another. The rest is read and dropped. */
};

struct exchange {
    struct list link;
    struct daemon *daemon; /* NULL once its connection has gone. */
    struct MHD_Connection *http;
    struct http_reply reply;
    bool is_answered;
};

/* What libmicrohttpd keeps for us from one call about a request to the next. */
struct progress {
    const struct http_route *route;
    struct exchange *exchange;
};

/* ---- Memory ---- */

static void hold(struct connection *connection, size_t size)
{
    struct server *server = connection->server;

    assert(server->held >= connection->held);
    server->held = server->held - connection->held + size;
    connection->held = size;
}

static void release(struct connection *connection)
{
    buf_free(&connection->body);
    hold(connection, 0);
}

/* libmicrohttpd's own timeout starts again with every byte, so a slow client never meets it. */
static void cut_off(void *connection_)
{
    struct connection *connection = connection_;

    shutdown(connection->fd, SHUT_RDWR);
    connection->server->connection_count -= list_is_linked(&connection->link);
    list_remove(&connection->link);
    release(connection);
}

static bool has_room(const struct connection *connection, size_t size)
{
    return connection->server->held - connection->held + size <= HELD_MAX_BYTES;
}

static int64_t grace_left(const struct connection *connection)
{
    const struct server *server = connection->server;
    return connection->since + server->limits->grace - env_steady(&server->loop->env);
}

/* Takes the memory of the oldest other client that holds more than `size` or has stalled. So large
 * bodies cannot keep ordinary requests out. Returns whether there was such a client. */
static bool displace_one(const struct connection *connection, size_t size)
{
    LIST_FOR_EACH (other, &connection->server->connections, struct connection, link) {
        if (other == connection || !other->held || (other->held <= size && grace_left(other) > 0))
            continue;
        other->displaced = true;
        if (other->replying)
            cut_off(other);
        else
            release(other);
        return true;
    }
    return false;
}

static bool hold_body(struct connection *connection, size_t size)
{
    while (!has_room(connection, size))
        if (!displace_one(connection, size))
            return false;
    hold(connection, size);
    return true;
}

/* A reply has been made already, so it is sent whatever its size. Short ones displace nothing. */
static void hold_reply(struct connection *connection, size_t size)
{
    if (size < CONNECTION_MEMORY)
        return;
    while (!has_room(connection, size) && displace_one(connection, 0))
        continue;
    hold(connection, size);
}

/* ---- Connections ---- */

static void allow(struct connection *connection, int64_t time)
{
    if (!list_is_linked(&connection->link))
        return;
    connection->since = env_steady(&connection->server->loop->env);
    timer_start(connection->deadline, time);
    list_append(&connection->server->connections, &connection->link);
}

static void thin_out(void *server_)
{
    struct server *server = server_;

    while (server->connection_count > server->limits->connections) {
        struct connection *oldest = CONTAINER_OF(server->connections.next, struct connection, link);
        int64_t left = grace_left(oldest);

        if (left > 0) {
            timer_start(server->crowding, left);
            return;
        }
        cut_off(oldest);
    }
}

static gnutls_session_t session_of(struct MHD_Connection *http)
{
    return MHD_get_connection_info(http, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

static void on_connection(void *server_, struct MHD_Connection *http, void **fr,
                          enum MHD_ConnectionNotificationCode code)
{
    struct server *server = server_;
    struct connection *connection = *fr;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        server->connection_count -= list_is_linked(&connection->link);
        server->freed_place = true;
        list_remove(&connection->link);
        timer_free(connection->deadline);
        release(connection);
        free(connection);
        return;
    }
    connection = *fr = xcalloc(1, sizeof *connection);
    connection->server = server;
    connection->fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection->deadline = timer_new(&server->loop->env, cut_off, connection);
    if (server->options.is_behind_proxy)
        gnutls_certificate_server_set_request(session_of(http), GNUTLS_CERT_REQUEST);
    list_append(&server->connections, &connection->link);
    server->connection_count++;
    allow(connection, server->limits->request_time);
    thin_out(server);
}

/* ---- Requests ---- */

static struct connection *connection_of(struct MHD_Connection *http)
{
    return MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* A kept-alive connection stops being idle here, before its headers have come. */
static void *on_request_line(void *server, const char *target UNUSED, struct MHD_Connection *http)
{
    allow(connection_of(http), ((struct server *)server)->limits->request_time);
    return NULL;
}

static struct daemon *daemon_of(struct MHD_Connection *http)
{
    const struct server *server = connection_of(http)->server;
    const struct MHD_Daemon *own =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_DAEMON)->daemon;

    return server->retired && server->retired->http == own ? server->retired : server->current;
}

/* Closing after an answer is the one way to free a place that cannot cross a client's request. */
static bool should_close(struct MHD_Connection *http)
{
    const struct server *server = connection_of(http)->server;

    return daemon_of(http) == server->retired ||
           server->connection_count > server->limits->connections / 2;
}

static enum MHD_Result send_reply(struct MHD_Connection *http, struct http_reply *reply)
{
    struct connection *connection = connection_of(http);
    size_t size = reply->body.size;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, buf_take(&reply->body), MHD_RESPMEM_MUST_FREE);

    MHD_add_response_header(response, "Content-Type",
                            reply->content_type ? reply->content_type
                                                : "text/plain; charset=utf-8");
    for (const struct http_field *header = connection->server->options.headers;
         header && header->name; header++)
        MHD_add_response_header(response, header->name, header->value);
    if (should_close(http))
        MHD_add_response_header(response, "Connection", "close");
    /* With this the API server sends its call again. */
    if (reply->status == MHD_HTTP_TOO_MANY_REQUESTS)
        MHD_add_response_header(response, "Retry-After", "1");
    enum MHD_Result result =
        MHD_queue_response(http, reply->status ? (unsigned)reply->status : MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    release(connection);
    hold_reply(connection, size);
    connection->replying = true;
    allow(connection, REPLY_TIME);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *http, int status)
{
    struct http_reply reply = {.status = status};

    buf_printf(&reply.body, "%s\n", MHD_get_reason_phrase_for((unsigned)status));
    return send_reply(http, &reply);
}

/* ---- Replies that come later ---- */

const char *http_fields_find(const http_field_vec *fields, const char *name)
{
    VEC_FOR_EACH (field, fields)
        if (strcasecmp(field->name, name) == 0)
            return field->value;
    return NULL;
}

static enum MHD_Result add_field(void *fields, enum MHD_ValueKind kind UNUSED, const char *name,
                                 const char *value)
{
    VEC_PUSH((http_field_vec *)fields, (struct http_field){name, or_empty(value)});
    return MHD_YES;
}

static void add_certificates(struct server_request *request, struct MHD_Connection *http)
{
    unsigned count = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session_of(http), &count);

    for (unsigned i = 0; chain && i < count; i++)
        VEC_PUSH(&request->certificates, (struct span){(const char *)chain[i].data, chain[i].size});
}

static struct exchange *begin_exchange(const struct http_route *route, struct MHD_Connection *http,
                                       const char *path, const char *method)
{
    struct connection *connection = connection_of(http);
    const struct server_options *options = &connection->server->options;
    struct server_request request = {method, path, .body = buf_span(&connection->body)};
    struct exchange *exchange = xcalloc(1, sizeof *exchange);

    exchange->daemon = daemon_of(http);
    exchange->http = http;
    MHD_get_connection_values(http, MHD_HEADER_KIND, add_field, &request.headers);
    MHD_get_connection_values(http, MHD_GET_ARGUMENT_KIND, add_field, &request.parameters);
    if (options->is_behind_proxy)
        add_certificates(&request, http);
    route->begin(options->context, &request, exchange);
    vec_free(&request.headers);
    vec_free(&request.parameters);
    vec_free(&request.certificates);
    return exchange;
}

static enum MHD_Result suspend(struct exchange *exchange)
{
    list_append(&exchange->daemon->exchanges, &exchange->link);
    release(connection_of(exchange->http));
    allow(connection_of(exchange->http), EXCHANGE_TIME);
    MHD_suspend_connection(exchange->http);
    return MHD_YES;
}

static void resume(struct exchange *exchange)
{
    list_remove(&exchange->link);
    MHD_resume_connection(exchange->http);
    timer_start(exchange->daemon->timer, 0);
}

/* It is freed by the later of its reply and the end of its request. */
static void exchange_free_if_done(struct exchange *exchange)
{
    if (exchange->is_answered && !exchange->daemon) {
        buf_free(&exchange->reply.body);
        free(exchange);
    }
}

void exchange_reply(struct exchange *exchange, struct http_reply *reply)
{
    assert(!exchange->is_answered);
    exchange->is_answered = true;
    exchange->reply = *reply;
    reply->body = (struct buf){0};
    if (list_is_linked(&exchange->link))
        resume(exchange);
    exchange_free_if_done(exchange);
}

/* libmicrohttpd does not watch a connection that is suspended. */
bool exchange_is_abandoned(const struct exchange *exchange)
{
    return !exchange->daemon ||
           poll(&(struct pollfd){connection_of(exchange->http)->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

/* ---- Routing ---- */

static bool matches(const char *pattern, const char *text)
{
    return strcmp(pattern, "*") == 0 || strcmp(pattern, text) == 0;
}

/* Judges a request by its headers. Sets *request to its progress if it may go on. */
static enum MHD_Result begin_request(struct server *server, struct MHD_Connection *http,
                                     const char *path, const char *method, void **request)
{
    const char *length = MHD_lookup_connection_value(http, MHD_HEADER_KIND, "Content-Length");
    size_t size = length ? strtoull(length, NULL, 10) : 0;
    const struct http_route *route = server->options.routes;

    while (route->path && !matches(route->path, path))
        route++;
    if (!route->path)
        return refuse(http, MHD_HTTP_NOT_FOUND);
    if (!matches(route->method, method))
        return refuse(http, MHD_HTTP_METHOD_NOT_ALLOWED);
    if (size > server->options.max_body)
        return refuse(http, MHD_HTTP_CONTENT_TOO_LARGE);
    if (size && !hold_body(connection_of(http), size))
        return refuse(http, MHD_HTTP_TOO_MANY_REQUESTS);

    if (size)
        buf_reserve(&connection_of(http)->body, size);

    struct progress *progress = *request = xcalloc(1, sizeof *progress);
    progress->route = route;
    return MHD_YES;
}

/* A body in chunks announces no size. One that outgrows its room can only be hung up on. */
static bool take_data(struct connection *connection, struct span data)
{
    size_t size = connection->body.size + data.size;

    if (connection->displaced)
        return true;
    if (size > connection->server->options.max_body ||
        (size > connection->held && !hold_body(connection, size)))
        return false;
    buf_append(&connection->body, data.data, data.size);
    return true;
}

static enum MHD_Result on_request(void *server_, struct MHD_Connection *http, const char *path,
                                  const char *method, const char *version UNUSED, const char *data,
                                  size_t *size, void **request)
{
    struct server *server = server_;
    struct connection *connection = connection_of(http);
    struct progress *progress = *request;
    struct http_reply reply = {0};

    method = strcmp(method, "HEAD") == 0 ? "GET" : method;
    if (!list_is_linked(&connection->link))
        return MHD_NO;
    if (!progress)
        return begin_request(server, http, path, method, request);
    if (*size) {
        struct span piece = {data, *size};

        *size = 0;
        return take_data(connection, piece) ? MHD_YES : MHD_NO;
    }
    if (connection->displaced)
        return refuse(http, MHD_HTTP_TOO_MANY_REQUESTS);
    if (progress->route->handle) {
        progress->route->handle(server->options.context, buf_span(&connection->body), &reply);
        return send_reply(http, &reply);
    }
    if (!progress->exchange)
        progress->exchange = begin_exchange(progress->route, http, path, method);
    return progress->exchange->is_answered ? send_reply(http, &progress->exchange->reply)
                                           : suspend(progress->exchange);
}

static void on_completed(void *server, struct MHD_Connection *http, void **request,
                         enum MHD_RequestTerminationCode code UNUSED)
{
    struct connection *connection = connection_of(http);
    struct progress *progress = *request;

    if (progress && progress->exchange) {
        progress->exchange->daemon = NULL;
        exchange_free_if_done(progress->exchange);
    }
    free(progress);
    *request = NULL;
    release(connection);
    connection->replying = connection->displaced = false;
    allow(connection, ((struct server *)server)->limits->idle_time);
}

/* ---- The loop ---- */

static void run(void *daemon_)
{
    struct daemon *daemon = daemon_;
    MHD_UNSIGNED_LONG_LONG delay;

    daemon->server->freed_place = false;
    MHD_run(daemon->http);
    /* A daemon that was full starts to listen again only in its next run. */
    if (daemon->server->freed_place) {
        timer_start(daemon->timer, 1);
        return;
    }
    /* At least 1: libuv would run a timer of 0 again without looking at any socket. */
    if (MHD_get_timeout(daemon->http, &delay) == MHD_YES)
        timer_start(daemon->timer, MAX((int64_t)delay, 1));
    else
        timer_stop(daemon->timer);
}

static void on_readable(uv_poll_t *poll, int status UNUSED, int events UNUSED)
{
    run(poll->data);
}

static void on_closed(uv_handle_t *poll)
{
    free(poll->data);
}

static void daemon_free(struct daemon *daemon)
{
    if (daemon) {
        /* libmicrohttpd will not stop while any is suspended. */
        LIST_FOR_EACH (exchange, &daemon->exchanges, struct exchange, link)
            resume(exchange);
        uv_close((uv_handle_t *)&daemon->poll, on_closed);
        MHD_stop_daemon(daemon->http);
        timer_free(daemon->timer);
    }
}

static void retire_daemon(struct server *server)
{
    daemon_free(server->retired);
    server->retired = server->current;
    server->current = NULL;
    if (server->retired)
        close(MHD_quiesce_daemon(server->retired->http));
}

/* Each daemon gets a copy of the listener, so that the port stays open in between. */
char *server_set_certificate(struct server *server, const char *certificate, const char *key)
{
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    size_t memory = server->options.is_behind_proxy ? PROXIED_MEMORY : CONNECTION_MEMORY;

    retire_daemon(server);
    server->limits = certificate ? &tls_limits : &plain_limits;
    // clang-format off
    struct MHD_Daemon *http = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (certificate ? MHD_USE_TLS : 0), 0,
        NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fcntl(server->fd, F_DUPFD_CLOEXEC, 0),
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)server->limits->connections + SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, memory,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_ARRAY, certificate ? tls : &tls[ARRAY_SIZE(tls) - 1],
        MHD_OPTION_END);
    // clang-format on
    if (!http)
        return xstrdup("libmicrohttpd cannot start");

    struct daemon *daemon = server->current = xcalloc(1, sizeof *daemon);
    daemon->server = server;
    daemon->http = http;
    list_init(&daemon->exchanges);
    daemon->timer = timer_new(&server->loop->env, run, daemon);
    uv_poll_init(&server->loop->uv, &daemon->poll,
                 MHD_get_daemon_info(http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    daemon->poll.data = daemon;
    uv_poll_start(&daemon->poll, UV_READABLE, on_readable);
    return NULL;
}

/* Under the usual soft limit of 1,024, clients could leave no descriptor for the API server. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

char *server_start(struct loop *loop, const struct server_options *options, struct server **result)
{
    int fd, port;
    char *error = listen_on(options->address, &fd, &port);
    if (error)
        return error;

    struct server *server = xmalloc(sizeof *server);
    *server = (struct server){.options = *options, .loop = loop, .fd = fd, .port = port};
    list_init(&server->connections);
    server->crowding = timer_new(&loop->env, thin_out, server);
    raise_file_limit();
    error = server_set_certificate(server, options->certificate, options->key);
    if (error)
        server_free(server);
    else
        *result = server;
    return error;
}

void server_free(struct server *server)
{
    if (server) {
        daemon_free(server->retired);
        daemon_free(server->current);
        timer_free(server->crowding);
        close(server->fd);
        free(server);
    }
}

int server_port(const struct server *server)
{
    return server->port;
}
