/* One watch for each kind that is followed, as one stream of events. */
#ifndef COHORTD_INFORMERS_H
#define COHORTD_INFORMERS_H

#include "cohortd/watch.h"

struct informers_options {
    int64_t watch_timeout;
    /* Called from within the client: it must not send requests. */
    void (*handle)(void *context, const struct watch_event *event);
    /* Optional. A watch has failed and will be retried. `advice` says what to do about it. If
     * `lasting`, retrying has not helped and is unlikely to. */
    void (*failed)(void *context, enum kind_id kind, const char *advice, bool lasting);
    void *context;
};

struct informers;

struct informers *informers_create(struct kube_client *client,
                                   const struct informers_options *options);
void informers_free(struct informers *informers);

/* Starts to follow a kind, if it is not followed already. `namespace` may be NULL for all. */
void informers_follow(struct informers *informers, enum kind_id kind, const char *namespace);
void informers_relist(struct informers *informers, enum kind_id kind);

/* NULL for a kind that is not followed. */
const struct watch_state *informers_state(const struct informers *informers, enum kind_id kind);

/* The advice for a kind whose watch has a lasting failure, or NULL. */
const char *informers_trouble(const struct informers *informers, enum kind_id kind);

#endif
