/* The connections to MultiKueue's worker clusters, one per MultiKueueCluster.
 *
 * A worker's kubeconfig is untrusted, and so is the worker. Each has its own client and its own
 * deadlines, so one that hangs delays no other. */
#ifndef COHORTD_WORKERS_H
#define COHORTD_WORKERS_H

#include "cohortd/worker_cache.h"

struct workers_options {
    const char *namespace;      /* Of the Secrets. */
    const char *kubeconfig_dir; /* Which a Path must not leave. */
    struct kube_connector connector;
    /* A worker's report has changed. */
    void (*changed)(void *context, atom name);
    /* A worker's client is about to go. */
    void (*disconnecting)(void *context, atom name);
    void *context;
    const struct worker_cache_options *cache; /* NULL if nothing is dispatched. */
};

struct worker_report {
    struct condition active; /* TRUTH_UNKNOWN until the first attempt has ended. */
    char *server_version;
    int64_t connecting_since; /* When its kubeconfig was last new, by the wall clock. */
};

struct workers;

/* Follows the Secrets through `mirror` once a worker needs one. */
struct workers *workers_create(struct env *env, const struct store *store,
                               struct informers *informers, const struct workers_options *options);
void workers_free(struct workers *workers);

/* Call when a MultiKueueCluster has come, changed or gone. */
void workers_update(struct workers *workers, atom name);

/* NULL if there is no such worker. */
const struct worker_report *workers_report(const struct workers *workers, atom name);

/* NULL until the worker has answered once. The client is there whenever the cache is. */
struct worker_cache *workers_cache(const struct workers *workers, atom name);
struct kube_client *workers_client(const struct workers *workers, atom name);

#endif
