/* Requests to one API server. net.h has the real client, and tests have their own.
 *
 * A request calls back exactly once, later, unless it is cancelled first. */
#ifndef COHORTD_CLIENT_H
#define COHORTD_CLIENT_H

#include "cohortd/env.h"
#include "cohortd/messages.h"

struct kube_call {
    const char *method; /* GET if NULL. */
    const char *path;   /* With any query, already escaped. */
    const char *body;
    const char *content_type; /* application/json if NULL. */
    bool accepts_protobuf;    /* Only with `receive`. The server may still send JSON. */
    int64_t timeout;          /* For the whole exchange, in milliseconds; or 0. */
    int64_t silence;          /* How long the server may send nothing; or 0. */
    bool bulk;                /* Much is to come, so input is hardly left to gather. */
    /* Optional. Gets a successful answer in pieces instead of whole, starting with an empty one.
     * It must not send or cancel a request; returning false ends this one as failed. */
    bool (*receive)(void *context, struct span data);
    void (*done)(void *context, const struct kube_response *response);
    void *context;
};

/* These two are the first members of an implementation's structs. */
struct kube_client {
    const struct kube_client_class *class;
    struct env *env;
    const char *server; /* Its URL, for messages. */
};

struct kube_request {
    struct kube_client *client;
};

struct kube_client_class {
    struct kube_request *(*send)(struct kube_client *client, const struct kube_call *call);
    void (*cancel)(struct kube_request *request);
    void (*free)(struct kube_client *client);
    void (*set_at_ease)(struct kube_client *client, bool at_ease); /* Optional. */
};

/* Makes a client from a kubeconfig that is not trusted. On failure it returns NULL, sets *error,
 * and sets *is_insecure if the kubeconfig would run a program or read a file. */
struct kube_connector {
    struct kube_client *(*connect)(void *context, struct span kubeconfig, char **error,
                                   bool *is_insecure);
    void *context;
};

/* Copies what it needs from `call`. Never returns NULL. */
static inline struct kube_request *kube_send(struct kube_client *client,
                                             const struct kube_call *call)
{
    return client->class->send(client, call);
}

static inline void kube_cancel(struct kube_request *request)
{
    if (request)
        request->client->class->cancel(request);
}

/* Cancels what is left. Not from within one of the client's own callbacks. */
static inline void kube_client_free(struct kube_client *client)
{
    if (client)
        client->class->free(client);
}

/* A busy client lets its input gather for up to 20 ms at a time, to save CPU. It takes all of that
 * only while it is at ease: while nothing is waiting for a request to end. */
static inline void kube_set_at_ease(struct kube_client *client, bool at_ease)
{
    if (client->class->set_at_ease)
        client->class->set_at_ease(client, at_ease);
}

#endif
