/* Kueue's feature gates, as a Configuration sets them. `gates` may be NULL. */
#ifndef COHORTD_API_FEATURE_GATES_H
#define COHORTD_API_FEATURE_GATES_H

#include "cohortd/atom.h"
#include "cohortd/json.h"

/* Refuses a gate that is unknown, or that asks for other decisions than cohortd makes. Adds the
 * paths of those that mean nothing here to `unused`. */
char *feature_gates_check(const cJSON *gates, atom_vec *unused) MUST_USE;

/* For one of those that act. */
bool feature_gate_is_on(const cJSON *gates, const char *name);

#endif
