/* Sums up a pod template in the fields of a `workloads` item. */
#ifndef COHORTD_CLI_TEMPLATE_H
#define COHORTD_CLI_TEMPLATE_H

#include "cohortd/json.h"

/* Adds `resources`, `scheduling` and `environmentFrom`. `spec` is that of the pods. */
void template_describe(cJSON *item, const cJSON *spec);

#endif
