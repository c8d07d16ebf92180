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
    bool seeks_all; /* It also finds out whether the kinds of job that it does not follow are
                       served. */
};

struct informers;

struct informers *informers_create(struct kube_client *client,
                                   const struct informers_options *options);
void informers_free(struct informers *informers);

/* Starts to follow a kind, if it is not followed already. `namespace` may be NULL for all. A
 * kind that comes with a CRD is watched in all, for as long as discovery shows it. */
void informers_follow(struct informers *informers, enum kind_id kind, const char *namespace);
/* The same with another label selector than the kind's own, or with none. It is not copied. */
void informers_follow_selected(struct informers *informers, enum kind_id kind,
                               const char *namespace, const char *selector);
/* For a kind that the caller has just listed in all namespaces: goes on from that version. */
void informers_follow_from(struct informers *informers, enum kind_id kind, const char *version);

/* The apiVersion in which a kind was last found to be served, or NULL. */
const char *informers_served_version(const struct informers *informers, enum kind_id kind);

void informers_relist(struct informers *informers, enum kind_id kind);

/* NULL for a kind that is not being watched. */
const struct watch_state *informers_state(const struct informers *informers, enum kind_id kind);

/* The advice for a kind whose watch has a lasting failure, or NULL. */
const char *informers_trouble(const struct informers *informers, enum kind_id kind);

#endif
