/* A clock that the test moves, and a client whose requests the test answers. */
#ifndef COHORTD_TESTS_SUPPORT_FAKE_H
#define COHORTD_TESTS_SUPPORT_FAKE_H

#include "cohortd/client.h"
#include "test.h"

/* It has one request at a time. */
struct fake {
    struct env env;
    struct kube_client client;
    struct kube_request request;
    struct kube_call call; /* Its `done` is NULL if there is no request. */
    char text[1024];       /* Of the last request: its method, path and body. */
    int64_t now;
};

void fake_init(struct fake *fake);
void fake_destroy(struct fake *fake);

/* Moves the clock, and fires the timers on the way. */
void fake_wait(struct fake *fake, int64_t duration);

/* The request that waits for an answer, or "". */
const char *fake_request(struct fake *fake);

/* ' stands for " in these bodies. A status of 0 is a timeout. */
void fake_stream(struct fake *fake, const char *data);
void fake_answer(struct fake *fake, int status, const char *body);

#endif
