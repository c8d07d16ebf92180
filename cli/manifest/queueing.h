/* What the queue label on a manifest would lead to. */
#ifndef COHORTD_CLI_QUEUEING_H
#define COHORTD_CLI_QUEUEING_H

#include "cohortd/store.h"
#include "manifest.h"

#define LEFT_OUT_WARNING \
    "This kind is not among integrations.frameworks, so cohortd does not hold it back"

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

/* Whether it is a kind of job that the configuration does not queue. */
bool is_left_out(const struct configuration *configuration, enum kind_id kind);

/* Gives a new object the default queue and priority class, as the webhook would. */
void apply_default_labels(const struct store *store, enum kind_id kind, cJSON *object);

#endif
