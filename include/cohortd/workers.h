/* The connections to MultiKueue's worker clusters, one per MultiKueueCluster.
 *
 * A worker's kubeconfig is untrusted, and so is the worker. Each has its own client and its own
 * deadlines, so one that hangs delays no other. */
#ifndef COHORTD_WORKERS_H
#define COHORTD_WORKERS_H

#include "cohortd/findings.h"
#include "cohortd/mirror.h"

struct workers_options {
    const char *namespace;      /* Of the Secrets. */
    const char *kubeconfig_dir; /* Which a Path must not leave. */
    /* A worker's report has changed. */
    void (*changed)(void *context, atom name);
    void *context;
};

struct worker_report {
    struct finding active; /* TRUTH_UNKNOWN until the first attempt has ended. */
    char *server_version;
};

struct workers;

/* Follows the Secrets through `mirror` once a worker needs one. */
struct workers *workers_create(uv_loop_t *loop, const struct store *store, struct mirror *mirror,
                               const struct workers_options *options);
void workers_free(struct workers *workers);

/* Call when a MultiKueueCluster has come, changed or gone. */
void workers_update(struct workers *workers, atom name);

/* NULL if there is no such worker. */
const struct worker_report *workers_report(const struct workers *workers, atom name);

#endif
