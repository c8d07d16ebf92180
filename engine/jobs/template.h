/* What an admission adds to a pod or a pod template, and how that is undone. An `undo` is an object
 * that holds what the Workload cannot tell later. Wherever it is only read, it may be NULL. */
#ifndef COHORTD_JOBS_TEMPLATE_H
#define COHORTD_JOBS_TEMPLATE_H

#include "cohortd/jobs.h"

/* Adds labels, the flavors' node selector and tolerations, the scheduling gates, and what the
 * admission checks ask for. It fails rather than change a value that is there already. */
struct start_failure template_start(const struct store *store, const struct api_workload *workload,
                                    const struct pod_set_assignment *assigned, cJSON *template,
                                    cJSON *undo);

/* For a template that need not be the same as its Workload's. */
void template_remember(const cJSON *template, cJSON *undo);

/* `pod_set` is its counterpart in the Workload, or NULL. */
void template_restore(cJSON *template, const cJSON *pod_set, const cJSON *undo);

bool template_has_gate(const cJSON *template, const char *name);
void template_add_gate(cJSON *template, const char *name);

/* Takes away the gates for admission and topology. The elastic one stays, as Kueue requires. */
void template_ungate(cJSON *template);

#endif
