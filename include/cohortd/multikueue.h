/* MultiKueue, as a check controller of the engine. It connects to the workers and dispatches. */
#ifndef COHORTD_MULTIKUEUE_H
#define COHORTD_MULTIKUEUE_H

#include "cohortd/engine.h"
#include "cohortd/workers.h"

struct multikueue;

/* It hastens `wake` when multikueue_run() is needed. */
struct multikueue *multikueue_start(struct kube_client *client, struct engine *engine,
                                    struct informers *informers, struct kube_connector connector,
                                    struct timer *wake);
void multikueue_free(struct multikueue *multikueue);

/* Between a step of the engine and the taking of its writes. */
void multikueue_run(struct multikueue *multikueue);

/* Cancels and forgets all dispatches, when the Lease is won or lost. */
void multikueue_reset(struct multikueue *multikueue);

const struct workers *multikueue_workers(const struct multikueue *multikueue);

#endif
