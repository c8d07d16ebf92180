/* Leader election on a Lease, compatible with client-go's.
 *
 * Another holder's Lease expires when it has not been seen to change for its duration, by our own
 * clock, so clocks need not agree. A holder that cannot renew gives up 5 s before anyone else may
 * take over, which is as long as its last write can take. It then goes on as a candidate. */
#ifndef COHORTD_LEASE_H
#define COHORTD_LEASE_H

#include "cohortd/client.h"

/* On Kueue's Lease, it repeats the holder while that is cohortd. */
#define HOLDER_ANNOTATION "cohortd.io/holder"

struct lease_options {
    const char *namespace, *name, *identity;
    void (*changed)(void *context, bool held);
    void *context;
    int64_t duration, renew_deadline, retry_period;
};

struct lease;

struct lease *lease_start(struct kube_client *client, const struct lease_options *options);
void lease_free(struct lease *lease);

/* Stops standing, and frees the Lease if it is ours. Calls `done` once, later, whether or not
 * that worked. */
void lease_release(struct lease *lease, void (*done)(void *context));

#endif
