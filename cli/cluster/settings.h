/* Takes on the settings that the running controller has published. */
#ifndef COHORTD_CLI_SETTINGS_H
#define COHORTD_CLI_SETTINGS_H

#include "cluster.h"

/* It registers kinds, so it comes before the store. */
char *cluster_load_settings(struct cluster *cluster) MUST_USE;

#endif
