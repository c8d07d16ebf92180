/* Makes sure that Kueue is not in charge of the cluster, at the start and from then on. Two
 * controllers on one API would undo each other's work and admit twice the quota. */
#ifndef COHORTD_RIVAL_H
#define COHORTD_RIVAL_H

#include "cohortd/client.h"

struct rival_options {
    int64_t watch_timeout;
    const char *kueue_namespace, *own_namespace; /* Where Kueue's Lease counts. */
    void (*clear)(void *context);                /* Once, when the first look has found nothing. */
    void (*found)(void *context, const char *advice);
    void *context;
};

struct rival_check;

struct rival_check *rival_check_start(struct kube_client *client,
                                      const struct rival_options *options);
void rival_check_free(struct rival_check *check);

#endif
