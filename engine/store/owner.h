/* What ties jobs to their owners' Workloads. */
#ifndef COHORTD_STORE_OWNER_H
#define COHORTD_STORE_OWNER_H

#include "internal.h"

/* owner.c. Each follows a change of the record's object. */
void owner_link_child(struct store *store, struct job_record *job);
void owner_link_workload(struct store *store, struct workload_record *workload,
                         const struct api_workload *old);

/* job.c */
void job_link_workload(struct store *store, struct job_record *job);
void jobs_doubt_starts(struct store *store);

/* The Workload of another that covers a job which has been linked; or NULL. */
struct workload_record *owner_covering_workload(const struct store *store,
                                                const struct job_record *job);

#endif
