/* The Events of the core API, which has them all. */
#ifndef COHORTD_CLI_EVENTS_H
#define COHORTD_CLI_EVENTS_H

#include "cluster.h"

extern const struct kind event_kind;

/* When it was last seen, or 0. */
int64_t event_time(const cJSON *event);

#endif
