/* The Warning Events of a job, which tell what its Workload cannot: that it failed to start, say.
 */
#ifndef COHORTD_CLI_WARNINGS_H
#define COHORTD_CLI_WARNINGS_H

#include "../cluster/cluster.h"

/* The latest of each reason for the object with this UID in the cluster's namespace. The
 * list is empty if Events cannot be read, or `uid` is NULL. */
cJSON *warnings_read(struct cluster *cluster, const char *uid) NEVER_NULL;

#endif
