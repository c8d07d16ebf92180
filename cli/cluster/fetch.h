/* Blocking requests on top of the asynchronous client. */
#ifndef COHORTD_CLI_FETCH_H
#define COHORTD_CLI_FETCH_H

#include "cluster.h"

struct outcome {
    int status;
    char *error; /* NULL on success. The caller frees it. */
};

/* For a call that is answered with one object. */
struct outcome fetch_answer(struct cluster *cluster, struct kube_call call, cJSON **object);

static inline struct outcome fetch_object(struct cluster *cluster, const char *path, cJSON **object)
{
    return fetch_answer(cluster, (struct kube_call){.path = path}, object);
}

/* Visits every object on every page. Shows progress on a terminal if that takes long. */
struct outcome fetch_list(struct cluster *cluster, const char *path, const struct listing *listing);

#endif
