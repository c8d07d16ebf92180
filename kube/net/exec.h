/* Runs a kubeconfig's exec credential plugin, without blocking the loop. */
#ifndef COHORTD_KUBE_EXEC_H
#define COHORTD_KUBE_EXEC_H

#include <uv.h>

#include "cohortd/net.h"

/* `done` takes over the strings. */
struct exec_credential {
    char *token, *certificate, *key;
    int64_t expires; /* 0 for never. */
};

struct exec_run;

/* Calls `done` once, later, with either a credential or an error; unless it is cancelled. */
struct exec_run *exec_start(struct loop *loop, const struct kube_config *config,
                            void (*done)(void *context, const struct exec_credential *credential,
                                         const char *error),
                            void *context);
void exec_cancel(struct exec_run *run);

#endif
