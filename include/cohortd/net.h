/* The real environment and the real client, on libuv and libcurl. Nothing here blocks: not name
 * resolution, and not a credential plugin. Credentials are renewed as they rotate or expire. */
#ifndef COHORTD_NET_H
#define COHORTD_NET_H

#include <uv.h>

#include "cohortd/client.h"
#include "cohortd/kubeconfig.h"

struct loop {
    struct env env;
    uv_loop_t uv;
    uv_prepare_t before_poll;
    uv_check_t after_poll;
    uv_timer_t poll_timeout;
};

/* Call once, before anything else here or in kubeconfig.h. */
void net_init(void);

/* uv_run() on it goes on until uv_stop(). */
void loop_init(struct loop *loop);

/* Waits for the handles that are being closed. No other may be left. */
void loop_destroy(struct loop *loop);

/* From the system's generator. */
uint64_t system_random(void);

/* Takes over `config`. */
struct kube_client *http_client_create(struct loop *loop, struct kube_config *config);

/* For a child process: a client with the same credentials, and with connections of its own on a
 * new loop. Neither client may be freed. */
struct kube_client *http_client_inherit(struct loop *loop, const struct kube_client *parent);

/* A kube_connector, whose context is the loop. */
struct kube_client *http_client_connect(void *loop, struct span kubeconfig, char **error,
                                        bool *is_insecure);

#endif
