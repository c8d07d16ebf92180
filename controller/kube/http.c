#include "http.h"

#include "cohortd/list.h"
#include "cohortd/timer.h"

#define MAX_CONNECTIONS 64L

struct http {
    uv_loop_t *loop;
    CURLM *multi;
    struct timer *timer;
    struct list sockets;
    void (*done)(CURL *easy, CURLcode result);
};

struct socket {
    uv_poll_t poll;
    struct list link;
    struct http *http;
    curl_socket_t fd;
};

static void drive(struct http *http, curl_socket_t fd, int events)
{
    int count;

    curl_multi_socket_action(http->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));) {
        CURL *easy = message->easy_handle;
        CURLcode result = message->data.result;

        curl_multi_remove_handle(http->multi, easy);
        http->done(easy, result);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct socket *socket = poll->data;
    int flags = (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);

    /* On an error libcurl is made to touch the socket, so that it learns the real cause. */
    drive(socket->http, socket->fd, status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT : flags);
}

static void on_timeout(void *http)
{
    drive(http, CURL_SOCKET_TIMEOUT, 0);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_socket(struct socket *socket)
{
    list_remove(&socket->link);
    uv_close((uv_handle_t *)&socket->poll, on_closed);
}

static int watch_socket(CURL *easy UNUSED, curl_socket_t fd, int what, void *http_, void *socket_)
{
    struct http *http = http_;
    struct socket *socket = socket_;

    if (what == CURL_POLL_REMOVE) {
        if (socket)
            close_socket(socket);
        return 0;
    }
    if (!socket) {
        socket = xcalloc(1, sizeof *socket);
        if (uv_poll_init_socket(http->loop, &socket->poll, fd) < 0) {
            free(socket);
            return 0; /* The transfer runs into its deadline; -1 would end all the others too. */
        }
        socket->poll.data = socket;
        socket->http = http;
        socket->fd = fd;
        list_append(&http->sockets, &socket->link);
        curl_multi_assign(http->multi, fd, socket);
    }
    uv_poll_start(&socket->poll,
                  (what & CURL_POLL_IN ? UV_READABLE : 0) |
                      (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
                  on_ready);
    return 0;
}

static int set_timer(CURLM *multi UNUSED, long delay, void *http_)
{
    struct http *http = http_;

    if (delay < 0) {
        timer_stop(http->timer);
        return 0;
    }
    /* libcurl does not ask again if it is woken early, and the loop's clock lags behind its own. */
    if (delay)
        uv_update_time(http->loop);
    timer_start(http->timer, delay ? delay + 1 : 0);
    return 0;
}

struct http *http_create(uv_loop_t *loop, void (*done)(CURL *easy, CURLcode result))
{
    struct http *http = xcalloc(1, sizeof *http);

    http->loop = loop;
    http->done = done;
    http->timer = timer_new(loop, on_timeout, http);
    list_init(&http->sockets);
    http->multi = curl_multi_init();
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, MAX_CONNECTIONS);
    return http;
}

void http_free(struct http *http)
{
    curl_multi_cleanup(http->multi);
    LIST_FOR_EACH (socket, &http->sockets, struct socket, link)
        close_socket(socket);
    timer_free(http->timer);
    free(http);
}

void http_add(struct http *http, CURL *easy)
{
    curl_multi_add_handle(http->multi, easy);
}

void http_remove(struct http *http, CURL *easy)
{
    curl_multi_remove_handle(http->multi, easy);
}
