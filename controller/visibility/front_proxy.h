/* Authentication. The API server has done that already, and says who the user is in headers. They
 * are believed only from a client with the front proxy's certificate. */
#ifndef COHORTD_VISIBILITY_FRONT_PROXY_H
#define COHORTD_VISIBILITY_FRONT_PROXY_H

#include "cohortd/server.h"

struct front_proxy;

/* Follows the ConfigMap in which the API server publishes what to trust. */
struct front_proxy *front_proxy_start(struct kube_client *client, int64_t watch_timeout);
void front_proxy_free(struct front_proxy *proxy);

/* Why nobody can be authenticated, or NULL. */
const char *front_proxy_trouble(const struct front_proxy *proxy);

/* The user, in the fields of a SubjectAccessReview's spec; or NULL. */
cJSON *front_proxy_authenticate(const struct front_proxy *proxy,
                                const struct server_request *request);

#endif
