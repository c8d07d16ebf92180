/* What the annotations of a Cohort or a ClusterQueue say about time. See docs/time.md. */
#ifndef COHORTD_TIME_SETTINGS_H
#define COHORTD_TIME_SETTINGS_H

#include "cohortd/clock.h"
#include "cohortd/labels.h"
#include "cohortd/quantity.h"

#define SETTING_PREFIX "cohortd.io/"
#define NOT_SET INT64_C(-1)

/* The settings that are inherited. Each may be NOT_SET. A limit of 0 is none. */
struct time_policy {
    int64_t default_limit, max_limit, min_run_time, evict_after;
    int64_t backfill; /* 0 or 1. */
};

extern const struct time_policy no_time_policy;

/* Fills in what `policy` does not set. */
void time_policy_inherit(struct time_policy *policy, const struct time_policy *above);

struct allowance {
    atom resource;
    double seconds; /* Times units, which are cores for cpu. */
};

struct time_settings {
    struct time_policy policy;
    VEC(struct allowance) budget;
    enum period period;
    resource_vec namespace_limit; /* Amounts. */
    char *faults;                 /* What is wrong with those that were left unset, or NULL. */
};

/* From the annotations that have the prefix. NULL if there are none. */
struct time_settings *time_settings_parse(const label_vec *annotations, bool is_queue);
void time_settings_free(struct time_settings *settings);

#endif
