/* Who holds the quota or the room that a Workload is short of, and why it cannot take that from
 * them. */
#ifndef COHORTD_EXPLAIN_HOLDERS_H
#define COHORTD_EXPLAIN_HOLDERS_H

#include "tenant.h"

/* Adds "holders", "moreHolders" and for a tenant "heldByOthers", for those at or below `cell`; and
 * "preemption" if `is_stuck`.
 */
void holders_add(cJSON *entry, const struct inquiry *inquiry, const struct workload *workload,
                 const struct cell *cell, bool is_stuck);

/* For an obstacle of placement: adds the scarcest "resource" in the best domain, its "capacity",
 * what is "free", and the holders of the rest. */
void holders_add_of_domain(cJSON *entry, const struct inquiry *inquiry,
                           const struct workload *workload, const struct obstacle *obstacle);

#endif
