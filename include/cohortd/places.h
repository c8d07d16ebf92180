/* Where in a topology the pods of a Workload are. */
#ifndef COHORTD_PLACES_H
#define COHORTD_PLACES_H

#include "cohortd/store.h"

/* Such as ", in rack b1/r3, on n5, n6", to follow what it holds; or "" if it has no places. */
char *places_format(const struct store *store, const struct workload_record *workload) NEVER_NULL;

/* How much of a resource its places take in one domain. */
wide places_amount(const struct store *store, const struct workload_record *workload,
                   const struct domain_tree *tree, uint32_t domain, atom resource);

#endif
