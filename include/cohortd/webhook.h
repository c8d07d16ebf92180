/* The mutating admission webhook: its server, its certificate and its registration.
 *
 * Every replica serves it, with the certificate in one Secret. The leader keeps that Secret and the
 * MutatingWebhookConfiguration as they should be. */
#ifndef COHORTD_WEBHOOK_H
#define COHORTD_WEBHOOK_H

#include "cohortd/manager.h"
#include "cohortd/net.h"

struct webhook;

/* Another server behind the same Service. */
struct certificate_user {
    /* Called in every round, with all in PEM. `bundle` is in base64, and NULL unless this replica
     * writes. An error is fatal. */
    char *(*use)(void *context, const char *certificate, const char *key, const char *bundle);
    void *context;
};

/* `guest` may be zeroed. */
char *webhook_start(struct loop *loop, struct kube_client *client, struct manager *manager,
                    struct certificate_user guest, struct webhook **webhook) MUST_USE;
void webhook_free(struct webhook *webhook);

/* Has it look at the Secret and the registration now, as after an election. */
void webhook_refresh(struct webhook *webhook);

/* False until it has a certificate. */
bool webhook_is_serving(const struct webhook *webhook);

#endif
