/* Elastic Jobs: how their users resize them, and what must hold of their slices and their pods. A
 * check returns what is wrong, or NULL. */
#ifndef COHORTD_SIM_ELASTIC_H
#define COHORTD_SIM_ELASTIC_H

#include "scenario.h"

#define ELASTIC_COMPLETIONS 7

/* Of a Job or a Workload. */
bool is_elastic(const cJSON *object);

/* From 2 pods to 6, from 6 to 3, and from any other size to any. */
void elastic_resize(struct server *server, const cJSON *job);

/* The slice that this one is to replace, if that holds quota; else NULL. */
const cJSON *elastic_base(struct server *server, const cJSON *workload);

/* For how many pods a Workload holds quota that no other slice of its job holds already. */
int64_t pods_reserved(struct server *server, const cJSON *workload);

/* After every change. */
char *check_elastic_pods_have_quota(struct server *server);
char *check_no_job_is_stopped(struct server *server); /* Where nothing but resizing could. */

/* Once all has settled. */
char *check_elastic_jobs_have_their_sizes(struct server *server);

#endif
