/* Keeps a store in step with a cluster, through one watch per kind. */
#ifndef COHORTD_MIRROR_H
#define COHORTD_MIRROR_H

#include "cohortd/store.h"
#include "cohortd/watch.h"

struct mirror_options {
    int64_t watch_timeout;
    /* The store or a watch's state has changed. Called from within libcurl: only take note. */
    void (*changed)(void *context);
    /* Optional. A watch has failed and will be retried. `advice` says what to do about it. If
     * `lasting`, retrying has not helped and is unlikely to. */
    void (*failed)(void *context, enum kind_id kind, const char *advice, bool lasting);
    void *context;
};

struct mirror;

struct mirror *mirror_create(struct kube_client *client, struct store *store,
                             const struct mirror_options *options);
void mirror_free(struct mirror *mirror);

/* Starts to follow a kind, if it is not followed already. `namespace` may be NULL for all. */
void mirror_follow(struct mirror *mirror, enum kind_id kind, const char *namespace);
void mirror_relist(struct mirror *mirror, enum kind_id kind);

/* Whether each of the kinds in a set of KIND_BITs is listed and being watched. */
bool mirror_is_current(const struct mirror *mirror, uint32_t kinds);

uint32_t mirror_current_kinds(const struct mirror *mirror);

/* NULL for a kind that is not followed. */
const struct watch_state *mirror_state(const struct mirror *mirror, enum kind_id kind);

/* The advice for a kind whose watch has a lasting failure, or NULL. */
const char *mirror_trouble(const struct mirror *mirror, enum kind_id kind);

#endif
