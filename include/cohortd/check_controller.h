/* What answers the AdmissionChecks of one spec.controllerName from inside cohortd, as MultiKueue
 * and provisioning do. It may do I/O of its own between the engine's steps, but not in these calls.
 */
#ifndef COHORTD_CHECK_CONTROLLER_H
#define COHORTD_CHECK_CONTROLLER_H

#include "cohortd/views.h"

struct reconciler;

/* What a Workload's status should say. */
struct desired_status {
    atom check; /* NULL to leave the checks as they are. */
    enum check_status state;
    char *message;
    bool is_warning;
    int64_t requeue_after; /* Seconds, for CHECK_RETRY. */
    atom cluster;
    atom_vec nominated;
    const char *outcome; /* The reason to finish with, for a job whose end cohortd cannot read. */
};

/* What one of a Workload's checks should say. */
struct check_answer {
    enum check_status state;
    char *message; /* NULL to leave the check as it is. */
    bool is_warning;
    int64_t requeue_after;  /* Seconds, for CHECK_RETRY. */
    cJSON *pod_set_updates; /* May be NULL. */
};

/* The first member of an implementation. It needs `check_active` and `record_changed`. */
struct check_controller {
    const char *name;
    const char *event_reason; /* Of the Events that tell of a change to its check. */

    /* The Active condition of one of its checks. TRUTH_UNKNOWN leaves that as it is. */
    struct condition (*check_active)(const struct check_controller *self,
                                     const struct api_admission_check *check);

    /* Asked of every check of a Workload, whoever's it is. The caller frees the answer. */
    struct check_answer (*answer_check)(const struct check_controller *self,
                                        const struct api_workload *workload,
                                        const struct check_state *check);

    /* NULL if it has nothing to say of this version of the Workload. */
    const struct desired_status *(*workload_status)(const struct check_controller *self,
                                                    const struct api_workload *workload);

    /* A patch to a job's status, which goes before any other write to the job; or NULL. */
    cJSON *(*job_status)(const struct check_controller *self, const struct job_record *job);

    /* For a kind whose status it writes; else NULL. */
    const struct reconciler *(*reconciler_for)(enum kind_id kind);

    /* Told of each record that has changed. */
    void (*record_changed)(struct check_controller *self, const struct record *record);
};

#endif
