/* The part of the status that Cohorts and ClusterQueues share. */
#ifndef COHORTD_RECONCILE_MEMBER_H
#define COHORTD_RECONCILE_MEMBER_H

#include "internal.h"

void status_add_member(struct status *status, const struct member *member);

/* The counts that ClusterQueues and LocalQueues both have. */
void status_add_workload_counts(struct status *status, int64_t pending, int64_t reserving,
                                int64_t admitted);

typedef VEC(const struct cell *) ordered_cells;

/* A queue's cells as Kueue lists them: flavors in the order of the spec, and their resources by
 * name. Flavors that the spec does not have come last. The caller frees the list. */
ordered_cells queue_cells_in_order(const struct member *queue);

/* Adds an entry for a flavor resource to a list of flavors with their resources. Flavor resources
 * must come by flavor. */
cJSON *resource_entry(cJSON *flavors, struct flavor_resource fr);

#endif
