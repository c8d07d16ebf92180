/* The files that --config and --job-kinds name. */
#ifndef COHORTD_SETTINGS_H
#define COHORTD_SETTINGS_H

#include "cohortd/config.h"

struct settings {
    struct configuration configuration;
    cJSON *published; /* The data of the ConfigMap for the plugin. NULL with neither file. */
};

/* Reads the files, registers their kinds and updates the config, which they must outlive. */
char *settings_load(struct settings *settings, struct config *config, int argc,
                    char **argv) MUST_USE;
void settings_destroy(struct settings *settings);

#endif
