/* Blocking GETs on top of the asynchronous client. */
#ifndef COHORTD_CLI_FETCH_H
#define COHORTD_CLI_FETCH_H

#include "cluster.h"

struct outcome {
    int status;
    char *error; /* NULL on success. The caller frees it. */
};

struct outcome fetch_object(struct cluster *cluster, const char *path, cJSON **object);

/* Visits every object on every page. Shows progress on a terminal if that takes long. */
struct outcome fetch_list(struct cluster *cluster, const char *path, const struct listing *listing);

#endif
