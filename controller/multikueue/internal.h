/* What the files of the dispatcher share. */
#ifndef COHORTD_MULTIKUEUE_INTERNAL_H
#define COHORTD_MULTIKUEUE_INTERNAL_H

#include "cohortd/dispatch.h"

/* One Workload's dealings with one worker. It has one request in flight at most. */
struct remote_workload {
    struct list link;
    struct dispatch *dispatch;
    atom worker;
    struct kube_request *request;
    enum kind_id kind; /* Of what the request is about. */
    atom name;
    unsigned failures;
    int64_t retry_at, refused_until;
    int64_t job_may_land_until; /* After a creation of the job that got no clear answer. */
    bool lacks_job;             /* The worker has said so, since the job was last sent there. */
    bool vetted;                /* A dry run has shown that the worker would take the job. */
    char *refusal;        /* Why the worker is passed over. It is asked again at `refused_until`. */
    char *priority_error; /* Why its copy could not be given a new priority. */
};

/* An object here, as it was fetched, made ready to be created on a worker. */
struct manifest {
    cJSON *json; /* NULL if it is not at hand. */
    char *uid;
    int64_t generation;
};

struct dispatch {
    struct map_entry entry;
    struct key key;
    struct dispatcher *dispatcher;
    struct list marked_link, remotes;
    struct deadline deadline;

    /* Tells this reservation's copies from an earlier one's. NULL if there is none. */
    char *attempt;
    struct manifest workload_copy, job_copy;
    enum kind_id job_kind;
    atom job_name;
    bool shares_job; /* It is for a later group of a LeaderWorkerSet, which goes with the first. */
    struct kube_request *fetch;
    int64_t fetch_at;
    int64_t offered_at, widened_at;
    atom_vec offered;      /* The workers that get a copy. */
    int64_t missing_since; /* When its worker's MultiKueueCluster was found to be gone. */

    struct desired_status desired;
    char *desired_for_version;
};

struct dispatcher {
    struct env *env;
    struct kube_client *manager;
    const struct store *store;
    struct workers *workers;
    struct dispatch_options options;
    struct map dispatches;
    struct list marked;
    struct heap deadlines;
    struct timer *timer;
    int64_t now;
};

/* dispatcher.c */
void dispatch_wake(struct dispatch *dispatch);
void dispatch_wake_at(struct dispatch *dispatch, int64_t time);

/* step.c */
/* Returns false once there is nothing left to do or to wait for. */
bool dispatch_step(struct dispatch *dispatch);

/* What a worker has under the Workload's name. */
struct remote_objects {
    struct worker_cache *cache; /* NULL if the worker cannot be seen now. */
    const struct api_workload *copy;
    const struct job_record *job;
    bool is_foreign; /* `copy` would be someone else's. */
    bool is_stale;   /* The copy or the job is of another attempt. */
};

struct remote_objects look_at(const struct dispatch *dispatch, atom worker);

/* offer.c */
void offer_to_workers(struct dispatch *dispatch, const struct api_workload *workload,
                      const atom_vec *clusters);
#define OLD_PRIORITY "keeps its old priority"
void put_refusals(const struct dispatch *dispatch, struct buf *text);

/* remote_workload.c */
struct remote_workload *remote_workload_for(struct dispatch *dispatch, atom worker);
void remote_workload_free(struct remote_workload *remote);
/* Takes over `why`. */
void remote_workload_refuse(struct remote_workload *remote, char *why);
/* These do nothing while the remote workload is busy or backing off. */
void remote_workload_create_copy(struct remote_workload *remote);
void remote_workload_create_job(struct remote_workload *remote);
void remote_workload_sync_priority(struct remote_workload *remote,
                                   const struct api_workload *workload,
                                   const struct api_workload *copy);
void remote_workload_scale_job(struct remote_workload *remote, const struct api_job *set,
                               int64_t replicas);

/* Returns whether nothing of ours is left there. */
bool remote_workload_clean_up(struct remote_workload *remote, const struct remote_objects *objects);

/* copy.c */
/* Whether the manifests for the workers are at hand. If not, they are being fetched. */
bool copies_are_ready(struct dispatch *dispatch, const struct api_workload *workload,
                      const struct job_record *job);
void copies_forget(struct dispatch *dispatch);
bool is_managed_by_multikueue(const struct job_record *job);

/* False for a job that is only a part of the one that its Workload is for. */
static inline bool is_dispatched_itself(const struct job_record *job)
{
    return kind_can_be_dispatched(job->record.kind) &&
           (job->workload || (job->owners_workload && kind_is_external(job->record.kind)));
}

/* job_status.c */
/* Whether the job has ended on the worker, and does not show that here yet. */
bool has_unreported_end(const struct job_record *job, const struct remote_objects *objects);

#endif
