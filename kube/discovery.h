/* Asks the API server, every few seconds, which of the kinds that come with a CRD it serves. */
#ifndef COHORTD_KUBE_DISCOVERY_H
#define COHORTD_KUBE_DISCOVERY_H

#include "cohortd/client.h"

struct discovery_options {
    bool (*is_sought)(void *context, enum kind_id kind);

    /* `api_version` is the kind's own if that is served; else another that is; else NULL. */
    void (*found)(void *context, enum kind_id kind, const char *api_version);
    void *context;
};

struct discovery;

struct discovery *discovery_start(struct kube_client *client,
                                  const struct discovery_options *options);
void discovery_free(struct discovery *discovery);

#endif
