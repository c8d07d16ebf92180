/* Models of the other controllers: the Job controller, a kubelet, the garbage collector, the owner
 * of Workloads that have no job, and the controller of the check "approval". */
#ifndef COHORTD_SIM_CONTROLLERS_H
#define COHORTD_SIM_CONTROLLERS_H

#include "server.h"

void controllers_run(struct server *server);

bool job_has_ended(const cJSON *job);

/* Whether it is for this cluster's Job controller to make its pods now. */
bool job_runs_here(const cJSON *job);

/* The kubelet's part, and the Job controller's count. */
void pod_succeed(struct server *server, const cJSON *pod);

/* Sets conditions, and merges `fields` into the status. Each of `conditions` is
 * "Type=Status:Reason". */
void set_conditions(struct server *server, const char *plural, const cJSON *object,
                    const char *fields, const char *const *conditions);

#define CONDITIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
