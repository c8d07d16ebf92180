/* The life of the process: start, lead or stand by, and stop cleanly. */
#ifndef COHORTD_DAEMON_H
#define COHORTD_DAEMON_H

#include "cohortd/config.h"
#include "cohortd/kubeconfig.h"
#include "settings.h"

/* Takes over `kubeconfig`. Returns the exit status. */
int daemon_run(struct config *config, struct settings *settings, struct kube_config *kubeconfig);

#endif
