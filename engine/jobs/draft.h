/* A suspendable job's spec and status as trees, to read and to edit. */
#ifndef COHORTD_JOBS_DRAFT_H
#define COHORTD_JOBS_DRAFT_H

#include "cohortd/job_adapter.h"
#include "cohortd/jobs.h"

struct draft {
    struct job_view view;
    cJSON *pod_sets; /* Of its Workload, if it has one of its own. */
};

struct draft draft_open(const struct job_record *job);
void draft_close(struct draft *draft);

bool draft_may_shrink(const struct draft *draft);

/* The name of the part's pod set in the Workload. */
const char *part_pod_set(const struct part *part);

/* Puts the spec back as it was before it was started. */
void draft_restore(struct draft *draft);

/* Unsuspends a restored draft, with what the admission brings. What the Workload could not tell
 * draft_restore() goes in `undos`, which the job must keep as its ADDED_METADATA_ANNOTATION. */
struct start_failure draft_start(struct draft *draft, const struct store *store,
                                 const struct api_workload *workload, cJSON *undos);

/* A patch with the changes made to the spec, and with an empty place for annotations. */
cJSON *draft_patch(const struct draft *draft, cJSON **annotations);

#endif
