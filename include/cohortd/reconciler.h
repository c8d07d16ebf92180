/* Ties the parts together: watches feed the store, and what changes there is written back.
 *
 * Nothing is planned or written unless every watch that the ledger depends on is current. */
#ifndef COHORTD_RECONCILER_H
#define COHORTD_RECONCILER_H

#include "cohortd/activity.h"
#include "cohortd/dispatch.h"
#include "cohortd/fair_queue.h"
#include "cohortd/unqueued.h"
#include "cohortd/writer.h"

#define WORKER_KINDS (KIND_BIT(KIND_MULTIKUEUE_CLUSTER) | KIND_BIT(KIND_MULTIKUEUE_CONFIG))

enum mode { MODE_ENFORCE, MODE_AUDIT, MODE_SHADOW };

extern const char *const mode_names[];

struct reconciler_options {
    enum mode mode;
    bool leader_elect, fair_sharing;
    const char *namespace, *namespace_label, *kubeconfig_dir;
    const char *identity; /* Of this process, in Events. */
    int64_t watch_timeout;
    int64_t pods_ready_timeout, pods_ready_backoff, pods_ready_retries;
    int64_t write_rate, write_burst;
    struct dispatch_options dispatch; /* The reconciler sets its callbacks. */
    /* Neither may free the reconciler. */
    void (*synced)(void *context);
    void (*failed)(void *context, const char *advice); /* It cannot start. */
    void *context;
};

struct reconciler {
    struct reconciler_options options;
    uv_loop_t *loop;
    struct store *store;
    struct mirror *mirror;
    struct writer *writer;
    struct workers *workers;
    struct replica_options replica;
    struct dispatcher *dispatcher;
    struct unqueued *unqueued; /* NULL unless it enforces. */
    struct timer *timer;

    bool started; /* Every watch has been current at some time. */
    bool leading, must_catch_up, stopping, awaits_webhook, sweep_planned;
    bool workers_changed; /* In a way that any dispatch may depend on. */
    uint32_t current_kinds;
    enum {
        TOLD_NOTHING,
        TOLD_PASSING_FAULT,
        TOLD_LASTING_FAULT
    } told;                        /* Since all watches were last current. */
    int64_t next_sweep, next_pass; /* By the loop's clock. */
    /* Waiting Workloads that the writer has no room for yet: to be planned, and to be explained. */
    struct list unreviewed, unexplained;
    struct fair_queue explanations; /* The unexplained go on to here, by ClusterQueue. */
    struct map activities;
};

struct reconciler *reconciler_create(struct kube_client *client,
                                     const struct reconciler_options *options);
void reconciler_free(struct reconciler *reconciler);

/* It writes only while it leads. Otherwise it just keeps its store up to date. */
void reconciler_lead(struct reconciler *reconciler, bool leading);

/* Starts no more writes, and lets those in flight finish. */
void reconciler_stop(struct reconciler *reconciler);

/* Why it should get no traffic, or NULL. */
const char *reconciler_not_ready(const struct reconciler *reconciler);

#endif
