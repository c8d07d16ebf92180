/* What is known of one worker cluster: the same store and ledger as for our own, fed from there. */
#ifndef COHORTD_WORKER_CACHE_H
#define COHORTD_WORKER_CACHE_H

#include "cohortd/informers.h"
#include "cohortd/views.h"

struct worker_cache_options {
    int64_t watch_timeout;
    const char *namespace_label;
    bool with_capacity; /* Also follow its nodes, pods and quota, where that is permitted. */
    void (*changed)(void *context); /* Called from within the client: only take note. */
    void *context;
    const struct configuration *configuration; /* Says which kinds of job may be sent. */
};

struct worker_cache {
    struct store *store;
    struct informers *informers;
    struct worker_cache_options options;

    bool sync_changed; /* Of some kind, since the last update. */
    uint64_t supply_digest;
};

/* Whether it is a kind of job with a managedBy, or a group of a LeaderWorkerSet. */
bool kind_can_be_dispatched(enum kind_id kind);

/* The kind of the object that is created on a worker for it. */
enum kind_id kind_on_worker(enum kind_id kind);

struct worker_cache *worker_cache_create(struct kube_client *client,
                                         const struct worker_cache_options *options);
void worker_cache_free(struct worker_cache *cache);

enum worker_cache_news {
    NEWS_OF_WATCHES = 1 << 0, /* One has become current, or has stopped being so. */
    NEWS_OF_CAPACITY = 1 << 1,
};

/* Settles the store, and reports the key of each Workload that has changed, or whose job has. */
unsigned worker_cache_update(struct worker_cache *cache, int64_t now,
                             void (*changed)(void *context, struct key workload), void *context);

/* Whether its Workloads, and its jobs of one kind, are as the worker has them. */
bool worker_cache_is_current(const struct worker_cache *cache, enum kind_id job_kind);

/* True if its capacity is known, False with the cause if it cannot be, Unknown while it loads. */
struct condition worker_cache_capacity(const struct worker_cache *cache);

/* What its nodes hold; NULL unless that is known. Accepts NULL. */
const struct supply *worker_cache_supply(const struct worker_cache *cache);

/* Puts a stand-in for a Workload in the store. It is True, and stays until replica_withdraw() or
 * the real one replaces it, if the worker has quota and idle nodes for it now. It is False if it
 * could not even be queued there. Otherwise it is Unknown. */
struct condition worker_cache_try(struct worker_cache *cache, const struct api_workload *workload);
void worker_cache_withdraw(struct worker_cache *cache, struct key key);

/* A Workload that the worker really has, or NULL. */
const struct api_workload *worker_cache_workload(const struct worker_cache *cache, struct key key);

#endif
