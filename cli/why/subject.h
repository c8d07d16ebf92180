/* Finds the Workload behind what a user names. */
#ifndef COHORTD_CLI_SUBJECT_H
#define COHORTD_CLI_SUBJECT_H

#include "../cluster/cluster.h"

struct subject {
    const struct workload_record *workload;
    atom job_uid; /* Of the job or pod that the Workload was found through, or is for; or NULL. */
};

/* Reads KIND/NAME, or KIND NAME, from one or two operands. */
bool subject_split(char *const *operands, struct span *kind, const char **name);

/* In the cluster's namespace, after cluster_load_quotas(). A job that has no Workload yet is given
 * one in the store, if the whole cluster could be read. */
char *subject_find(struct cluster *cluster, struct span kind, const char *name,
                   struct subject *subject) MUST_USE;

#endif
