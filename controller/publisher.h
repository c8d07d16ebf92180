/* Keeps the controller's settings in a ConfigMap, so that the plugin decides as the controller
 * does. With no settings it removes that ConfigMap. Only the leader writes. */
#ifndef COHORTD_PUBLISHER_H
#define COHORTD_PUBLISHER_H

#include "cohortd/manager.h"

struct publisher;

/* `data` may be NULL, and must outlive it. */
struct publisher *publisher_start(struct kube_client *client, const struct manager *manager,
                                  const cJSON *data);
void publisher_free(struct publisher *publisher);

/* Has it look now, as after an election. */
void publisher_refresh(struct publisher *publisher);

#endif
