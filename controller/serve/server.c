#include "cohortd/server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <unistd.h>

#include "cohortd/clock.h"
#include "cohortd/list.h"
#include "cohortd/timer.h"
#include "listen.h"

#define MAX_CONNECTIONS 256
#define CONNECTION_MEMORY (16 * 1024) /* Which also bounds the headers. */
#define REQUEST_TIME (5 * SECOND)
#define REPLY_TIME (30 * SECOND)
#define IDLE_TIME (30 * SECOND)
/* The API server hangs up after 90 s, and does not repeat a call that crosses our hanging up. */
#define TLS_IDLE_TIME (120 * SECOND)

/* libmicrohttpd takes a certificate only when it starts, so there is one of these for each. */
struct daemon {
    struct MHD_Daemon *http;
    uv_poll_t poll;
    struct timer *timer;
};

struct server {
    struct server_options options;
    struct daemon *current;
    struct daemon *retired; /* Answers on the connections that it has, and accepts no more. */
    uv_loop_t *loop;
    int fd;
    int64_t idle_time;
    struct list connections; /* The one that has been in its present phase longest is first. */
    size_t connection_count;
    int port;
};

struct connection {
    struct list link;
    struct server *server;
    struct timer *deadline;
    int fd;
    struct buf body;
};

/* libmicrohttpd's own timeout starts again with every byte, so a slow client never meets it. */
static void cut_off(void *connection_)
{
    struct connection *connection = connection_;

    shutdown(connection->fd, SHUT_RDWR);
    list_remove(&connection->link);
}

static void allow(struct connection *connection, int64_t time)
{
    timer_start(connection->deadline, time);
    list_append(&connection->server->connections, &connection->link);
}

static void on_connection(void *server_, struct MHD_Connection *http, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    struct server *server = server_;
    struct connection *connection = *slot;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        server->connection_count--;
        list_remove(&connection->link);
        timer_free(connection->deadline);
        buf_free(&connection->body);
        free(connection);
        return;
    }
    if (++server->connection_count > MAX_CONNECTIONS && !list_is_empty(&server->connections))
        cut_off(CONTAINER_OF(server->connections.next, struct connection, link));

    connection = *slot = xcalloc(1, sizeof *connection);
    connection->server = server;
    connection->fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection->deadline = timer_new(server->loop, cut_off, connection);
    allow(connection, REQUEST_TIME);
}

static struct connection *connection_of(struct MHD_Connection *http)
{
    return MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* A kept-alive connection stops being idle here, before its headers have come. */
static void *on_request_line(void *server UNUSED, const char *target UNUSED,
                             struct MHD_Connection *http)
{
    allow(connection_of(http), REQUEST_TIME);
    return NULL;
}

static bool is_retired(struct MHD_Connection *http)
{
    const struct daemon *retired = connection_of(http)->server->retired;

    return retired &&
           retired->http == MHD_get_connection_info(http, MHD_CONNECTION_INFO_DAEMON)->daemon;
}

static enum MHD_Result send_reply(struct MHD_Connection *http, struct http_reply *reply)
{
    size_t size = reply->body.size;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, buf_take(&reply->body), MHD_RESPMEM_MUST_FREE);

    MHD_add_response_header(response, "Content-Type",
                            reply->content_type ? reply->content_type
                                                : "text/plain; charset=utf-8");
    if (is_retired(http))
        MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result result =
        MHD_queue_response(http, reply->status ? (unsigned)reply->status : MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    allow(connection_of(http), REPLY_TIME);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *http, int status)
{
    struct http_reply reply = {.status = status};

    buf_printf(&reply.body, "%s\n", MHD_get_reason_phrase_for((unsigned)status));
    return send_reply(http, &reply);
}

/* Judges a request by its headers. Sets *request to its route if it may go on. */
static enum MHD_Result begin_request(struct server *server, struct MHD_Connection *http,
                                     const char *path, const char *method, void **request)
{
    const char *length = MHD_lookup_connection_value(http, MHD_HEADER_KIND, "Content-Length");
    const struct http_route *route = server->options.routes;

    while (route->path && strcmp(route->path, path) != 0 && strcmp(route->path, "*") != 0)
        route++;
    if (!route->path)
        return refuse(http, MHD_HTTP_NOT_FOUND);
    if (strcmp(route->method, strcmp(method, "HEAD") == 0 ? "GET" : method) != 0)
        return refuse(http, MHD_HTTP_METHOD_NOT_ALLOWED);
    if (length && strtoull(length, NULL, 10) > server->options.max_body)
        return refuse(http, MHD_HTTP_CONTENT_TOO_LARGE);

    *request = (void *)route;
    return MHD_YES;
}

static enum MHD_Result on_request(void *server_, struct MHD_Connection *http, const char *path,
                                  const char *method, const char *version UNUSED, const char *data,
                                  size_t *size, void **request)
{
    struct server *server = server_;
    struct connection *connection = connection_of(http);
    const struct http_route *route = *request;
    struct http_reply reply = {0};

    if (!route)
        return begin_request(server, http, path, method, request);
    if (*size) {
        if (connection->body.size + *size > server->options.max_body)
            return MHD_NO;
        buf_append(&connection->body, data, *size);
        *size = 0;
        return MHD_YES;
    }
    route->handle(server->options.context, buf_span(&connection->body), &reply);
    buf_free(&connection->body);
    return send_reply(http, &reply);
}

static void on_completed(void *server, struct MHD_Connection *http, void **request UNUSED,
                         enum MHD_RequestTerminationCode code UNUSED)
{
    allow(connection_of(http), ((struct server *)server)->idle_time);
}

static void run(void *daemon_)
{
    struct daemon *daemon = daemon_;
    MHD_UNSIGNED_LONG_LONG delay;

    MHD_run(daemon->http);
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

    retire_daemon(server);
    server->idle_time = certificate ? TLS_IDLE_TIME : IDLE_TIME;
    // clang-format off
    struct MHD_Daemon *http = MHD_start_daemon(MHD_USE_EPOLL | (certificate ? MHD_USE_TLS : 0), 0,
        NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fcntl(server->fd, F_DUPFD_CLOEXEC, 0),
        MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_ARRAY, certificate ? tls : &tls[ARRAY_SIZE(tls) - 1],
        MHD_OPTION_END);
    // clang-format on
    if (!http)
        return xstrdup("libmicrohttpd cannot start");

    struct daemon *daemon = server->current = xcalloc(1, sizeof *daemon);
    daemon->http = http;
    daemon->timer = timer_new(server->loop, run, daemon);
    uv_poll_init(server->loop, &daemon->poll,
                 MHD_get_daemon_info(http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    daemon->poll.data = daemon;
    uv_poll_start(&daemon->poll, UV_READABLE, on_readable);
    return NULL;
}

char *server_start(uv_loop_t *loop, const struct server_options *options, struct server **result)
{
    int fd, port;
    char *error = listen_on(options->address, &fd, &port);
    if (error)
        return error;

    struct server *server = xmalloc(sizeof *server);
    *server = (struct server){.options = *options, .loop = loop, .fd = fd, .port = port};
    list_init(&server->connections);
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
        close(server->fd);
        free(server);
    }
}

int server_port(const struct server *server)
{
    return server->port;
}
