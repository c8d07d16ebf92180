/* Runs the engine against an API server: feeds it from informers, sends its writes, and has it
 * lead while this replica holds the Lease. It needs only a client and its environment, so the
 * daemon and the simulator run the same code. */
#ifndef COHORTD_MANAGER_H
#define COHORTD_MANAGER_H

#include "cohortd/engine.h"
#include "cohortd/informers.h"
#include "cohortd/unqueued.h"
#include "cohortd/workers.h"

/* Neither callback may free the manager. */
struct manager_options {
    struct kube_connector connector; /* For MultiKueue's workers. */

    /* It has gained or lost the lead, or leads and the default LocalQueues have changed. */
    void (*duties_changed)(void *context);
    void (*stopped)(void *context, bool failed);
    void *context;
    uint64_t (*nanoseconds)(void); /* Optional. A fine clock, for metrics. */
};

struct manager;

/* The config and the client must outlive it. */
struct manager *manager_start(const struct config *config, struct kube_client *client,
                              const struct manager_options *options);
void manager_free(struct manager *manager);

/* Lets the writes in flight end, releases the Lease, and then calls `stopped`. */
void manager_stop(struct manager *manager);

/* The same, with `advice` logged as the cause. */
void manager_fail(struct manager *manager, const char *advice);

/* Steps the engine now if input waits for that, so that its views are up to date. */
void manager_flush(struct manager *manager);

/* Why it should get no traffic, or NULL. */
const char *manager_not_ready(const struct manager *manager);
bool manager_is_stopping(const struct manager *manager);

const struct engine *manager_engine(const struct manager *manager);
const struct informers *manager_informers(const struct manager *manager);
const struct workers *manager_workers(const struct manager *manager);

/* NULL unless it is in enforce mode. */
const struct unqueued *manager_unqueued(const struct manager *manager);

/* How long its attempts to admit took, by enum attempt_result and with `attempt_bounds`. */
const struct histogram *manager_attempt_seconds(const struct manager *manager);

#endif
