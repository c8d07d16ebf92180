/* Answers a question about the store. Only a child process may call this. */
#ifndef COHORTD_VISIBILITY_ANSWER_H
#define COHORTD_VISIBILITY_ANSWER_H

#include "cohortd/engine.h"
#include "question.h"

/* Returns the HTTP status. `client` is the parent's. */
int answer(const struct question *question, const struct engine *engine,
           const struct kube_client *client, struct buf *out);

#endif
