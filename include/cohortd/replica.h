/* What is known of one worker cluster: the same store and ledger as for our own, fed from there. */
#ifndef COHORTD_REPLICA_H
#define COHORTD_REPLICA_H

#include "cohortd/findings.h"
#include "cohortd/mirror.h"

struct replica_options {
    int64_t watch_timeout;
    const char *namespace_label;
    bool with_capacity; /* Also follow its nodes, pods and quota, where that is permitted. */
    void (*changed)(void *context); /* Called from within libcurl: only take note. */
    void *context;
};

struct replica {
    struct store *store;
    struct mirror *mirror;
    struct replica_options options;

    uint32_t current_kinds;
    uint64_t supply_digest;
};

struct replica *replica_create(struct kube_client *client, const struct replica_options *options);
void replica_free(struct replica *replica);

enum replica_news {
    NEWS_OF_WATCHES = 1 << 0, /* One has become current, or has stopped being so. */
    NEWS_OF_CAPACITY = 1 << 1,
};

/* Settles the store, and reports the key of each Workload that has changed, or whose job has. */
unsigned replica_update(struct replica *replica, int64_t now,
                        void (*changed)(void *context, struct key workload), void *context);

/* Whether its Workloads, and its jobs of one kind, are as the worker has them. */
bool replica_is_current(const struct replica *replica, enum kind_id job_kind);

/* True if its capacity is known, False with the cause if it cannot be, Unknown while it loads. */
struct finding replica_capacity(const struct replica *replica);

/* What its nodes hold; NULL unless that is known. Accepts NULL. */
const struct supply *replica_supply(const struct replica *replica);

/* Puts a stand-in for a Workload in the store. It is True, and stays until replica_withdraw() or
 * the real one replaces it, if the worker has quota and idle nodes for it now. It is False if it
 * could not even be queued there. Otherwise it is Unknown. */
struct finding replica_try(struct replica *replica, const struct api_workload *workload);
void replica_withdraw(struct replica *replica, struct key key);

/* A Workload that the worker really has, or NULL. */
const struct api_workload *replica_workload(const struct replica *replica, struct key key);

#endif
