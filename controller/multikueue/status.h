/* The status of MultiKueue's own objects. */
#ifndef COHORTD_MULTIKUEUE_STATUS_H
#define COHORTD_MULTIKUEUE_STATUS_H

#include "cohortd/dispatch.h"
#include "cohortd/status.h"

struct multikueue {
    struct check_controller controller;
    struct engine *engine;
    struct workers *workers;
    struct dispatcher *dispatcher;
    struct worker_cache_options cache_options;
    struct timer *wake;
    atom_vec changed_clusters;
    bool workers_changed; /* In a way that any dispatch may depend on. */
};

struct condition multikueue_check_active(const struct check_controller *multikueue,
                                         const struct api_admission_check *check);
const struct reconciler *multikueue_reconciler_for(enum kind_id kind);

#endif
