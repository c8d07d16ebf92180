/* Makes sure that Kueue is not in charge of the cluster, at the start and from then on. Two
 * controllers on one API would undo each other's work and admit twice the quota. */
#ifndef COHORTD_KUEUE_DETECTOR_H
#define COHORTD_KUEUE_DETECTOR_H

#include "cohortd/client.h"

struct kueue_detector_options {
    int64_t watch_timeout;
    const char *kueue_namespace, *own_namespace; /* Where Kueue's Lease counts. */
    void (*clear)(void *context);                /* Once, when the first look has found nothing. */
    void (*found)(void *context, const char *advice);
    void *context;
};

struct kueue_detector;

struct kueue_detector *kueue_detector_start(struct kube_client *client,
                                            const struct kueue_detector_options *options);
void kueue_detector_free(struct kueue_detector *check);

#endif
