/* An HTTP server on the libuv loop, over libmicrohttpd. No client can hold up another:
 *
 * - A request has a few seconds and a bounded size.
 * - All bodies and replies share 16 MiB. Past that, large and stalled bodies get 429.
 * - When connections run out, newcomers wait, and a client that has stalled gives up its place. */
#ifndef COHORTD_SERVER_H
#define COHORTD_SERVER_H

#include "cohortd/buf.h"
#include "cohortd/net.h"

struct http_reply {
    int status;               /* 200 unless set. */
    const char *content_type; /* Plain text unless set. */
    struct buf body;
};

/* A table ends with a zeroed entry. A GET route also answers HEAD, and the path "*" is any. */
struct http_route {
    const char *method, *path;
    void (*handle)(void *context, struct span body, struct http_reply *reply);
};

struct server_options {
    const char *address; /* HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
    const struct http_route *routes;
    size_t max_body;
    void *context;
    const char *certificate, *key; /* In PEM, for TLS; or NULL. Read only during the call. */
};

struct server;

char *server_start(struct loop *loop, const struct server_options *options,
                   struct server **server) MUST_USE;
void server_free(struct server *server);

/* Open connections keep the old one, and are closed after their next answer. After an error the
 * server can only be freed. */
char *server_set_certificate(struct server *server, const char *certificate,
                             const char *key) MUST_USE;

/* The port that it listens on, which is news if 0 was asked for. */
int server_port(const struct server *server);

#endif
