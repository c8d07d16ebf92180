/* The annotations on time, and what must hold under them. */
#ifndef COHORTD_SIM_TIME_SETTINGS_H
#define COHORTD_SIM_TIME_SETTINGS_H

#include "scenario.h"

/* Gives each member some. */
void time_settings_add(struct scenario *scenario);

/* Takes away those that would keep work waiting, or the writes from stopping. */
void time_settings_ease(struct scenario *scenario);

char *check_time_settings(const struct scenario *scenario);

#endif
