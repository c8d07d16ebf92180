/* Adds up the quota that Workloads hold, from the server's objects, to check the UsageRecords by.
 */
#ifndef COHORTD_SIM_USAGE_H
#define COHORTD_SIM_USAGE_H

#include "scenario.h"

/* A run is shorter than a day, so it has at most two. */
#define SIM_DAYS 2

/* In CPUs and seconds, by day and queue. */
struct usage_sum {
    int64_t first_day, time;
    double rates[MAX_MEMBERS], held[SIM_DAYS][MAX_MEMBERS];

    /* While a watch of Workloads stalls, one that is deleted goes on counting. */
    int64_t stalled_until;
    double unseen;
};

/* To be called after each change. */
void usage_sum_follow(struct usage_sum *sum, const struct scenario *scenario);

/* Once nothing runs. With `is_exact`, the whole must agree to 0.1%, apart from what was unseen. */
char *check_usage_records(const struct usage_sum *sum, const struct scenario *scenario,
                          bool is_exact);

#endif
