/* The aggregated APIs: Kueue's pending Workloads, and our answers for those who may read only their
 * own namespace. Every replica serves them, from a copy of its store. See docs/visibility.md. */
#ifndef COHORTD_VISIBILITY_H
#define COHORTD_VISIBILITY_H

#include "cohortd/manager.h"
#include "cohortd/net.h"

struct visibility;

struct visibility *visibility_start(struct loop *loop, struct kube_client *client,
                                    const struct manager *manager);
void visibility_free(struct visibility *visibility);

/* A certificate_user. It listens from the first call on, and with a bundle keeps that in the
 * APIServices. */
char *visibility_serve(void *visibility, const char *certificate, const char *key,
                       const char *bundle) MUST_USE;

#endif
