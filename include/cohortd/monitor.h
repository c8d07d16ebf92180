/* Serves /metrics, /healthz and /readyz. Metrics are read from the store at each scrape, so they
 * never lag and leave no series behind. */
#ifndef COHORTD_MONITOR_H
#define COHORTD_MONITOR_H

#include "cohortd/webhook.h"

struct monitor;

/* `webhook` may be NULL. With no address to listen on, *monitor is left alone. */
char *monitor_start(struct loop *loop, struct manager *manager, const struct webhook *webhook,
                    struct monitor **monitor) MUST_USE;
void monitor_free(struct monitor *monitor);

#endif
