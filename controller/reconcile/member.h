/* The part of the status that Cohorts and ClusterQueues share. */
#ifndef COHORTD_RECONCILE_MEMBER_H
#define COHORTD_RECONCILE_MEMBER_H

#include "status.h"

void status_add_member(struct status *status, const struct member *member);

/* The `resources` of the last entry of `flavors`, after adding an entry if that is not `flavor`. */
cJSON *flavor_entry(cJSON *flavors, const char *flavor);

#endif
