/* Keeps the authorities of our certificate in the APIServices, which the chart makes. */
#ifndef COHORTD_VISIBILITY_API_SERVICES_H
#define COHORTD_VISIBILITY_API_SERVICES_H

#include "cohortd/client.h"
#include "cohortd/config.h"

struct api_services;

struct api_services *api_services_create(struct kube_client *client, const struct config *config);
void api_services_free(struct api_services *services);

/* Looks at each once, and writes those that differ. With no bundle it only stops doing so. */
void api_services_check(struct api_services *services, const char *bundle);

#endif
