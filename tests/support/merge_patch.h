/* A JSON merge patch, applied as an API server applies it. */
#ifndef COHORTD_TESTS_MERGE_PATCH_H
#define COHORTD_TESTS_MERGE_PATCH_H

#include "cohortd/json.h"

/* A NULL patch changes nothing. */
void merge_patch(cJSON *target, const cJSON *patch);

#endif
