/* The mutating admission webhook: its server, its certificate and its registration.
 *
 * Every replica serves it, with the certificate in one Secret. The leader keeps that Secret and the
 * MutatingWebhookConfiguration as they should be. */
#ifndef COHORTD_WEBHOOK_H
#define COHORTD_WEBHOOK_H

#include "cohortd/reconciler.h"

struct webhook_options {
    const char *address;
    const char *url;     /* Where the API server finds it; if NULL, through `service`. */
    const char *service; /* In cohortd's namespace, on port 443. */
    int64_t rotation;    /* How long each certificate is served. */
    void (*failed)(void *context, const char *advice);
    void *context;
};

struct webhook;

char *webhook_start(struct kube_client *client, struct reconciler *reconciler,
                    const struct webhook_options *options, struct webhook **webhook) MUST_USE;
void webhook_free(struct webhook *webhook);

/* Has it look at the Secret and the registration now, as after an election. */
void webhook_refresh(struct webhook *webhook);

#endif
