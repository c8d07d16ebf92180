#ifndef COHORTD_KUBE_LISTEN_H
#define COHORTD_KUBE_LISTEN_H

#include "cohortd/util.h"

/* Opens a non-blocking TCP listener on HOST:PORT, [IPV6]:PORT or :PORT. A host name is resolved
 * on the spot, so this is for start-up only. */
char *listen_on(const char *address, int *fd, int *port) MUST_USE;

#endif
