/* What a list shows of a job whose kind comes with a CRD. */
#ifndef COHORTD_CLI_CUSTOM_JOB_H
#define COHORTD_CLI_CUSTOM_JOB_H

#include "cohortd/job_adapter.h"
#include "cohortd/store.h"

struct custom_job {
    int64_t pods; /* That it asks for. */
    enum ending ending;
    bool is_suspended;
    cJSON *pod_spec; /* Of the pod set with the most pods, or NULL. The caller deletes it. */
};

/* The store has the runtimes. */
struct custom_job custom_job_read(const struct store *store, enum kind_id kind, struct span json);

#endif
