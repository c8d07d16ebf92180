/* The dashboard's server. The page's own files hold nothing of the cluster, and are open to any
 * local user. All under /api/ needs the token. */
#ifndef COHORTD_CLI_SITE_H
#define COHORTD_CLI_SITE_H

#include "../cluster/follow.h"

struct site;

/* `port` may be NULL. Views wait until site_notify() says that the store is current. */
char *site_start(struct cluster *cluster, const char *port, struct site **site) MUST_USE;
void site_free(struct site *site);

/* With the token. */
char *site_address(const struct site *site) NEVER_NULL;

/* For cluster_keep_current(). */
bool site_notify(void *site, enum following state, const char *trouble);

#endif
