/* What the queue label on a manifest would lead to. */
#ifndef COHORTD_CLI_QUEUEING_H
#define COHORTD_CLI_QUEUEING_H

#include "manifest.h"

#define UNMANAGED_KIND_WARNING                                                                \
    "cohortd does not manage this kind, so it runs without waiting for quota unless another " \
    "controller makes a Workload for it"

bool has_queue_label(const cJSON *object);

/* On the object, or on any template in it. */
bool has_queue_label_anywhere(const cJSON *object);

/* Whether it has the label though nothing acts on that for its kind, which may be KIND_NONE. */
bool has_idle_queue_label(enum kind_id kind, const cJSON *object);
const char *idle_queue_label_warning(const cJSON *object);

/* After manifests_check_schemas(): warns of such labels, and rejects what the webhook would. */
void manifests_check_queueing(struct manifest_set *set);

#endif
