/* Runs a job on one of several worker clusters, by MultiKueue's protocol.
 *
 * A Workload that has quota here, and has passed its other checks, is copied to workers. The first
 * to admit its copy is written to status.clusterName, and only then is the job created there. That
 * write is conditional, and the field is cleared only once the job is gone from there, so no crash
 * can start a job twice.
 *
 * All follows from the objects here and on the workers. The dispatcher writes to workers itself;
 * what it wants written here it leaves as a desired status. */
#ifndef COHORTD_DISPATCH_H
#define COHORTD_DISPATCH_H

#include "cohortd/check_controller.h"
#include "cohortd/config.h"
#include "cohortd/workers.h"

struct dispatch_options {
    const struct multikueue_config *config;
    void (*wake)(void *context); /* dispatcher_run() is needed. */
    void (*status_changed)(
        void *context, struct key workload); /* Its desired status, or its job's status, is news. */
    void (*sent)(void *context, atom queue, atom worker, bool is_job);
    void *context;
};

struct dispatcher;

struct dispatcher *dispatcher_create(struct kube_client *manager, const struct store *store,
                                     struct workers *workers,
                                     const struct dispatch_options *options);
void dispatcher_free(struct dispatcher *dispatcher);

/* Something about the Workload has changed, here or on a worker. */
void dispatcher_mark(struct dispatcher *dispatcher, struct key workload);
void dispatcher_mark_all(struct dispatcher *dispatcher);

/* Must be called before the worker's client goes. */
void dispatcher_drop_worker(struct dispatcher *dispatcher, atom worker);

/* Takes the next steps for what was marked. Only the leader may call it. */
void dispatcher_run(struct dispatcher *dispatcher, int64_t now);

/* Cancels and forgets everything, as when the Lease is lost. */
void dispatcher_clear(struct dispatcher *dispatcher);

/* NULL if there is none for this version of the Workload. */
const struct desired_status *dispatcher_desired_status(const struct dispatcher *dispatcher,
                                                       const struct api_workload *workload);

/* A patch that brings a dispatched job's status here in line with the worker's; or NULL. It goes
 * before any other write to the job, which the API server may refuse without it. */
cJSON *dispatcher_job_status(const struct dispatcher *dispatcher, const struct job_record *job);

/* The MultiKueueConfig of one of MultiKueue's AdmissionChecks, or NULL. */
const struct api_multikueue_config *check_config(const struct store *store,
                                                 const struct api_admission_check *check);

#endif
