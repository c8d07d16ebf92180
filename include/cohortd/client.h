/* Requests to one API server, on a libuv loop. Nothing here blocks: not name resolution, and not a
 * credential plugin. Credentials are renewed as they rotate or expire.
 *
 * A request calls back exactly once, later, unless it is cancelled first. */
#ifndef COHORTD_CLIENT_H
#define COHORTD_CLIENT_H

#include <uv.h>

#include "cohortd/kubeconfig.h"

/* Above anything that an API server accepts, which is 3 MiB in a request. */
#define OBJECT_MAX_BYTES (16 << 20)

#define MERGE_PATCH "application/merge-patch+json"

/* Why a request got no complete answer. */
enum kube_failure {
    KUBE_ANSWERED,
    KUBE_NO_CREDENTIALS,
    KUBE_TLS_FAILED,
    KUBE_TIMED_OUT,
    KUBE_CONNECTION_FAILED,
};

struct kube_response {
    enum kube_failure failure;
    int status; /* 0 unless it was answered. */
    struct span body;
    int64_t retry_after; /* In milliseconds; 0 if the server did not say. */
    const char *error;   /* NULL for a 2xx answer. The same fault gives the same text. */
};

struct kube_call {
    const char *method; /* GET if NULL. */
    const char *path;   /* With any query, already escaped. */
    const char *body;
    const char *content_type; /* application/json if NULL. */
    int64_t timeout;          /* For the whole exchange, in milliseconds; or 0. */
    int64_t silence;          /* How long the server may send nothing; or 0. */
    bool bulk;                /* Much is to come, so input is hardly left to gather. */
    /* Optional. Gets a successful answer in pieces instead of whole, starting with an empty one.
     * It must not send or cancel a request; returning false ends this one as failed. */
    bool (*receive)(void *context, struct span data);
    void (*done)(void *context, const struct kube_response *response);
    void *context;
};

struct kube_client;
struct kube_request;

/* Call once, before anything else here or in kubeconfig.h. */
void kube_init(void);

/* Takes over `config`. */
struct kube_client *kube_client_create(uv_loop_t *loop, struct kube_config *config);

/* Cancels what is left. Not from within one of its own callbacks. */
void kube_client_free(struct kube_client *client);

uv_loop_t *kube_client_loop(const struct kube_client *client);
const char *kube_client_server(const struct kube_client *client);

/* Copies what it needs from `call`. */
struct kube_request *kube_send(struct kube_client *client, const struct kube_call *call) NEVER_NULL;

/* A busy client lets its input gather for up to 20 ms at a time, to save CPU. It takes all of that
 * only while it is at ease: while no request is waiting for another to end. */
void kube_set_at_ease(struct kube_client *client, bool at_ease);

/* Accepts NULL. */
void kube_cancel(struct kube_request *request);

/* Whether the server surely did not carry out the request. After a timeout or a 5xx it may have. */
static inline bool kube_refused(const struct kube_response *response)
{
    return response->status >= 400 && response->status < 500;
}

#endif
