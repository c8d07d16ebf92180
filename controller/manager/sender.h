/* Sends the engine's writes, and gives it the answers. */
#ifndef COHORTD_MANAGER_SENDER_H
#define COHORTD_MANAGER_SENDER_H

#include "cohortd/client.h"
#include "cohortd/engine.h"

struct sender {
    struct kube_client *client;
    struct engine *engine;
    struct timer *step; /* Hastened after each answer. */
    struct list requests;
};

void sender_init(struct sender *sender, struct kube_client *client, struct engine *engine,
                 struct timer *step);

/* Sends all that the engine hands out. */
void sender_run(struct sender *sender);

/* Cancels the writes in flight, which may still take effect. */
void sender_cancel(struct sender *sender);

#endif
