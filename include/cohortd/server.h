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

struct http_field {
    const char *name, *value;
};

typedef VEC(struct http_field) http_field_vec;

/* The first with that name in any case, or NULL. */
const char *http_fields_find(const http_field_vec *fields, const char *name);

/* Good only during the call that it is passed to. The path and the parameters are decoded. */
struct server_request {
    const char *method, *path;
    http_field_vec headers, parameters;
    struct span body;
    VEC(struct span) certificates; /* In DER. The client has the key of the first. Not verified. */
};

/* A request that waits for its reply. */
struct exchange;

/* Exactly once for each, at any time, even after the server is freed. Takes over the body. */
void exchange_reply(struct exchange *exchange, struct http_reply *reply);

/* Whether the client has hung up. It must be replied to all the same. */
bool exchange_is_abandoned(const struct exchange *exchange);

/* A table ends with a zeroed entry. A GET route also answers HEAD, and "*" is any method or path.
 * A route has one of the two functions: the first replies at once, and the second may do so later.
 */
struct http_route {
    const char *method, *path;
    void (*handle)(void *context, struct span body, struct http_reply *reply);
    void (*begin)(void *context, const struct server_request *request, struct exchange *exchange);
};

struct server_options {
    const char *address; /* HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
    const struct http_route *routes;
    size_t max_body;
    void *context;
    const char *certificate, *key; /* In PEM, for TLS; or NULL. Read only during the call. */
    bool is_behind_proxy; /* Asks for a client certificate, and has room for many headers. */
    const struct http_field *headers; /* Optional, for every reply. Ends with a zeroed entry. */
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
