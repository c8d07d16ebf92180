/* Leader election on a Lease, compatible with client-go's.
 *
 * Another holder's Lease expires when it has not been seen to change for its duration, by our own
 * clock, so clocks need not agree. A holder that cannot renew gives up 5 s before anyone else may
 * take over, which is as long as its last write can take. It then goes on as a candidate.
 *
 * Candidates ask for the Lease every second. They also watch it, to take it as soon as it is freed.
 */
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
    int64_t watch_timeout; /* 0 for no watch. */
};

struct lease;

struct lease *lease_start(struct kube_client *client, const struct lease_options *options);
void lease_free(struct lease *lease);

/* Stops standing, and frees the Lease if it is ours. Calls `done` once, later, whether or not
 * that worked. `note` is for the next holder, and may be NULL. */
void lease_release(struct lease *lease, const char *note, void (*done)(void *context));

/* What the holder just before us has left, or NULL. Valid while `changed` tells of taking over. */
const char *lease_note(const struct lease *lease);

#endif
