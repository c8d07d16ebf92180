/* Serves /metrics, /healthz and /readyz. Metrics are read from the store at each scrape, so they
 * never lag and leave no series behind. */
#ifndef COHORTD_MONITOR_H
#define COHORTD_MONITOR_H

#include "cohortd/reconciler.h"

struct monitor;

char *monitor_start(struct reconciler *reconciler, const char *address,
                    struct monitor **monitor) MUST_USE;
void monitor_free(struct monitor *monitor);

#endif
