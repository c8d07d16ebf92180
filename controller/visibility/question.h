/* What a request asks for, and the right that it needs. */
#ifndef COHORTD_VISIBILITY_QUESTION_H
#define COHORTD_VISIBILITY_QUESTION_H

#include "cohortd/explain.h"
#include "cohortd/server.h"
#include "cohortd/visibility_api.h"

struct served_api {
    const char *group, *version;
};

/* Ends with a zeroed entry. */
extern const struct served_api served_apis[];

enum question_type {
    ASKS_NOTHING_KNOWN,
    ASKS_DISCOVERY,
    ASKS_OPENAPI,           /* Of the version in `name`. */
    ASKS_PENDING_WORKLOADS, /* Of a ClusterQueue, or with a namespace of a LocalQueue. */
    ASKS_QUEUE,
    ASKS_WHY,
    ASKS_USAGE,
};

struct question {
    enum question_type type;
    const struct served_api *api;
    const char *namespace, *name; /* Each may be NULL. The name is of a queue or a Workload. */
    bool wants_forecast;
    struct queue_query queue; /* Its page is also that of pending Workloads. */
    struct usage_query usage;
    atom_vec texts; /* Which the rest points into. */
};

/* Returns what is wrong with its parameters. Destroy the question even then. */
char *question_read(struct question *question, const struct server_request *request) MUST_USE;
void question_destroy(struct question *question);

/* Adds the attributes to the spec of a SubjectAccessReview, and returns them in words. */
char *question_add_attributes(const struct question *question, cJSON *spec) NEVER_NULL;

void put_discovery(struct buf *out, const struct served_api *api);

/* It describes nothing, but without one the API server logs an error every minute. */
void put_openapi(struct buf *out, const char *version);

/* A Status of failure. */
void put_status(struct buf *out, int code, const char *message);

#endif
