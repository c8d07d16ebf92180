/* The life of the process: start, lead or stand by, and stop cleanly. */
#ifndef COHORTD_DAEMON_H
#define COHORTD_DAEMON_H

#include "cohortd/webhook.h"

struct daemon_options {
    struct reconciler_options reconciler;
    struct webhook_options webhook; /* Off if it has no address. */
    const char *http;
    const char *kueue_namespace;
};

/* Takes over `config`. Returns the exit status. */
int daemon_run(struct daemon_options *options, struct kube_config *config);

#endif
