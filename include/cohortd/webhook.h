/* The mutating admission webhook: its server, its certificate and its registration.
 *
 * Every replica serves it, with the certificate in one Secret. The leader keeps that Secret and the
 * MutatingWebhookConfiguration as they should be. */
#ifndef COHORTD_WEBHOOK_H
#define COHORTD_WEBHOOK_H

#include "cohortd/manager.h"
#include "cohortd/net.h"

struct webhook;

char *webhook_start(struct loop *loop, struct kube_client *client, struct manager *manager,
                    struct webhook **webhook) MUST_USE;
void webhook_free(struct webhook *webhook);

/* Has it look at the Secret and the registration now, as after an election. */
void webhook_refresh(struct webhook *webhook);

/* False until it has a certificate. */
bool webhook_is_serving(const struct webhook *webhook);

#endif
