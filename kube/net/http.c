#include "http.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "cohortd/env.h"
#include "cohortd/vec.h"

#define MAX_CONNECTIONS 64

/* A page of a list, or a burst of TLS handshakes, would hold the loop for far longer. */
#define TIME_SLICE_NS 8000000

/* Input wakes the loop at once for so many times in a row, and then once in so many milliseconds.
 */
#define PROMPT_BURST 16
#define PROMPT_INTERVAL INT64_C(20)

typedef VEC(CURL *) transfer_vec;

/* The sockets are in an epoll set of their own, so that the loop can ignore them all with one
 * system call. With a uv_poll_t each, every pause would take two for each socket. */
struct http {
    struct loop *loop;
    CURLM *multi;
    void (*done)(CURL *easy, CURLcode result);
    struct timer *timeout, *resume, *next_slice;
    transfer_vec unstarted, paused;
    uint64_t slice_end;
    bool is_behind; /* Some sockets were ready, and had to be left. */
    int epoll;      /* -1 until there is a socket. */
    uv_poll_t poll;
    unsigned first; /* Moves on when time runs out, so that every socket gets its turn. */
    int64_t pause;
    int64_t paid_until; /* When the wake-ups so far will have been earned. */
};

static void begin_slice(struct http *http)
{
    http->slice_end = uv_hrtime() + TIME_SLICE_NS;
}

static bool slice_is_over(const struct http *http)
{
    return uv_hrtime() >= http->slice_end;
}

static void drop(transfer_vec *transfers, const CURL *easy)
{
    for (size_t i = 0; i < transfers->count; i++)
        if (transfers->items[i] == easy)
            VEC_REMOVE(transfers, i);
}

static void drive(struct http *http, curl_socket_t fd, int events)
{
    int count;

    curl_multi_socket_action(http->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));) {
        CURL *easy = message->easy_handle;
        CURLcode result = message->data.result;

        http_remove(http, easy);
        http->done(easy, result);
    }
}

/* Returns whether any socket was ready, and all were served. */
static bool serve_sockets(struct http *http)
{
    struct epoll_event ready[MAX_CONNECTIONS];
    int count = epoll_wait(http->epoll, ready, ARRAY_SIZE(ready), 0);

    begin_slice(http);
    http->is_behind = false;
    for (int i = 0; i < count; i++) {
        if (i && slice_is_over(http)) {
            http->first += (unsigned)i;
            http->is_behind = true;
            return false;
        }

        const struct epoll_event *next = &ready[(http->first + (unsigned)i) % (unsigned)count];
        /* On an error libcurl is made to touch the socket, so that it learns the real cause. */
        uint32_t events = next->events & (EPOLLERR | EPOLLHUP) ? UINT32_MAX : next->events;

        drive(http, next->data.fd,
              (events & EPOLLIN ? CURL_CSELECT_IN : 0) |
                  (events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
    }
    return count > 0;
}

/* Counts a wake-up, and returns whether there have been too many of late. */
static bool is_busy(struct http *http)
{
    int64_t now = env_steady(&http->loop->env), limit = now + PROMPT_BURST * PROMPT_INTERVAL;

    http->paid_until = MIN(MAX(http->paid_until, now) + PROMPT_INTERVAL, limit);
    return http->paid_until == limit;
}

static void on_ready(uv_poll_t *poll, int status UNUSED, int events UNUSED)
{
    struct http *http = poll->data;

    if (serve_sockets(http) && is_busy(http)) {
        uv_poll_stop(poll);
        timer_start(http->resume, http->pause);
    } else if (!uv_is_active((uv_handle_t *)poll)) {
        uv_poll_start(poll, UV_READABLE, on_ready);
    }
}

static void on_resume(void *http)
{
    on_ready(&((struct http *)http)->poll, 0, UV_READABLE);
}

static void on_timeout(void *http)
{
    begin_slice(http);
    drive(http, CURL_SOCKET_TIMEOUT, 0);
}

static CURL *take_first(transfer_vec *transfers)
{
    CURL *easy = transfers->items[0];

    VEC_REMOVE(transfers, 0);
    return easy;
}

/* Transfers start one at a time, since any of them may have to open a connection. */
static void on_next_slice(void *http_)
{
    struct http *http = http_;

    begin_slice(http);
    while (http->unstarted.count && !slice_is_over(http)) {
        curl_multi_add_handle(http->multi, take_first(&http->unstarted));
        drive(http, CURL_SOCKET_TIMEOUT, 0);
        /* Handshakes that pile up are all served at once, when their timers are due. */
        if (http->is_behind)
            break;
    }
    while (http->paused.count && !slice_is_over(http))
        curl_easy_pause(take_first(&http->paused), CURLPAUSE_CONT);
    if (http->unstarted.count || http->paused.count)
        timer_hasten(http->next_slice, 0);
}

static bool open_epoll(struct http *http)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);

    if (epoll < 0)
        return false;
    if (uv_poll_init(&http->loop->uv, &http->poll, epoll) < 0) {
        close(epoll);
        return false;
    }
    http->epoll = epoll;
    http->poll.data = http;
    uv_poll_start(&http->poll, UV_READABLE, on_ready);
    return true;
}

/* On a failure the transfer runs into its deadline. Returning -1 would end all the others too. */
static int watch_socket(CURL *easy UNUSED, curl_socket_t fd, int what, void *http_,
                        void *socket UNUSED)
{
    struct http *http = http_;
    struct epoll_event event = {
        (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0), {.fd = fd}};

    if (what == CURL_POLL_REMOVE)
        epoll_ctl(http->epoll, EPOLL_CTL_DEL, fd, NULL);
    else if ((http->epoll >= 0 || open_epoll(http)) &&
             epoll_ctl(http->epoll, EPOLL_CTL_ADD, fd, &event) < 0 && errno == EEXIST)
        epoll_ctl(http->epoll, EPOLL_CTL_MOD, fd, &event);
    return 0;
}

static int set_timer(CURLM *multi UNUSED, long delay, void *http_)
{
    struct http *http = http_;

    if (delay < 0) {
        timer_stop(http->timeout);
        return 0;
    }
    /* libcurl does not ask again if it is woken early, and the loop's clock lags behind its own. */
    if (delay)
        uv_update_time(&http->loop->uv);
    timer_start(http->timeout, delay ? delay + 1 : 0);
    return 0;
}

struct http *http_create(struct loop *loop, void (*done)(CURL *easy, CURLcode result))
{
    struct http *http = xcalloc(1, sizeof *http);

    http->loop = loop;
    http->done = done;
    http->timeout = timer_new(&loop->env, on_timeout, http);
    http->resume = timer_new(&loop->env, on_resume, http);
    http->next_slice = timer_new(&loop->env, on_next_slice, http);
    http->epoll = -1;
    http->multi = curl_multi_init();
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)MAX_CONNECTIONS);
    return http;
}

static void on_closed(uv_handle_t *poll)
{
    free(poll->data);
}

void http_free(struct http *http)
{
    curl_multi_cleanup(http->multi);
    timer_free(http->timeout);
    timer_free(http->resume);
    timer_free(http->next_slice);
    vec_free(&http->paused);
    vec_free(&http->unstarted);
    if (http->epoll < 0) {
        free(http);
        return;
    }
    uv_close((uv_handle_t *)&http->poll, on_closed);
    close(http->epoll);
}

void http_set_pause(struct http *http, int64_t pause)
{
    http->pause = pause;
}

void http_add(struct http *http, CURL *easy)
{
    VEC_PUSH(&http->unstarted, easy);
    timer_hasten(http->next_slice, 0);
}

bool http_must_yield(struct http *http, CURL *easy)
{
    if (!slice_is_over(http))
        return false;
    VEC_PUSH(&http->paused, easy);
    timer_hasten(http->next_slice, 0);
    return true;
}

void http_remove(struct http *http, CURL *easy)
{
    drop(&http->unstarted, easy);
    drop(&http->paused, easy);
    curl_multi_remove_handle(http->multi, easy);
}
