/* Flavors with a Topology: their nodes and how those fail, a model of kube-scheduler, and what must
 * hold of the places that Workloads are given. A check returns what is wrong, or NULL. */
#ifndef COHORTD_SIM_RACKS_H
#define COHORTD_SIM_RACKS_H

#include "scenario.h"

#define RACK_LABEL "rack"

/* Makes the Topology, and each flavor with its nodes. */
void racks_build(struct scenario *scenario);

/* A node stops being Ready, is deleted, or comes back. */
void racks_change_node(struct scenario *scenario);

/* Binds a pod that has no gate to the node that it selects, if that has room. Evicts one whose node
 * has failed. */
void racks_schedule_pod(struct server *server, const cJSON *pod);

/* Whether the free room on a flavor's Ready nodes would hold so many of a Workload's pods. */
bool racks_have_room(const struct scenario *scenario, int flavor, const cJSON *workload,
                     int64_t pods);

/* After every change. */
char *check_no_node_is_overpromised(const struct scenario *scenario);
char *check_required_racks(const struct scenario *scenario);

/* Once all has settled. */
char *check_pods_are_in_their_places(const struct scenario *scenario);

#endif
