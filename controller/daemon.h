/* The life of the process: start, lead or stand by, and stop cleanly. */
#ifndef COHORTD_DAEMON_H
#define COHORTD_DAEMON_H

#include "cohortd/reconciler.h"

struct daemon_options {
    struct reconciler_options reconciler;
    const char *http;
};

/* Takes over `config`. Returns the exit status. */
int daemon_run(struct daemon_options *options, struct kube_config *config);

#endif
