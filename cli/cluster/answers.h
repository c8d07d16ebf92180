/* Answers that depend on the whole cluster. They are worked out here if all of it could be read.
 * Otherwise the controller is asked, and if it does not answer they go by the statuses.
 *
 * Call these after cluster_load_quotas(), and nothing else on the store afterwards. Each answer has
 * a "source". With a `forecast_time` of 0 there is no forecast. */
#ifndef COHORTD_CLI_ANSWERS_H
#define COHORTD_CLI_ANSWERS_H

#include "cluster.h"

#define TIME_FOR_A_FORECAST (10 * SECOND)

/* With `trial_time` for trying remedies. */
cJSON *answer_why(struct cluster *cluster, const struct workload_record *workload,
                  int64_t forecast_time, int64_t trial_time);

char *answer_queue(struct cluster *cluster, const struct queue_query *query, int64_t forecast_time,
                   cJSON **answer) MUST_USE;

/* This one loads the quotas itself. */
char *answer_usage(struct cluster *cluster, const struct usage_query *query,
                   cJSON **answer) MUST_USE;

/* Says what it may lack. */
void answer_add_gap(cJSON *answer, const char *text);

/* Whether it may lack something, for want of rights. */
bool answer_is_partial(const struct cluster *cluster, const cJSON *answer);

#endif
