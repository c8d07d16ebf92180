/* A client whose requests reach a model server late, or never, and whose answers may be lost. */
#ifndef COHORTD_SIM_NETWORK_H
#define COHORTD_SIM_NETWORK_H

#include "cohortd/client.h"
#include "server.h"

/* One process's link to the servers. Its requests outlive the process. */
struct network {
    const char *name;
    int64_t cut_until; /* Nothing gets through before then. */
    int64_t lag_until; /* Its watches of Workloads bring nothing before then. */
    struct list exchanges;
};

void network_init(struct network *network, const char *name);
void network_destroy(struct network *network);

struct kube_client *network_connect(struct network *network, struct server *server);

/* To be called for each change. */
void network_notify(struct collection *collection);

#endif
