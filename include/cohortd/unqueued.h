/* Notices jobs that have the queue label, but are of a kind that the configuration leaves out, or
 * of a version that cohortd cannot read. They would otherwise run outside their quota with no word
 * to anyone. A failure here stops nothing else. */
#ifndef COHORTD_UNQUEUED_H
#define COHORTD_UNQUEUED_H

#include "cohortd/client.h"
#include "cohortd/engine.h"
#include "cohortd/informers.h"
#include "cohortd/store.h"

struct unqueued_options {
    int64_t watch_timeout;
    /* Returns false if the job cannot be told now, and is then called again later. */
    bool (*found)(void *context, const struct kind *kind, const struct object *job);
    void *context;
};

struct unqueued;

struct unqueued *unqueued_start(struct kube_client *client, const struct engine *engine,
                                const struct informers *informers,
                                const struct unqueued_options *options);
void unqueued_free(struct unqueued *unqueued);

/* Calls `visit` for each kind that is being watched. Accepts NULL. */
void unqueued_count(const struct unqueued *unqueued,
                    void (*visit)(void *context, const char *kind, size_t count), void *context);

#endif
