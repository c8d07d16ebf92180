/* Builds the status that an object should have, and turns the difference into a write.
 *
 * The write is a merge patch with only the fields that differ, made conditional on the version
 * that it was planned from. Fields and conditions that are not set here are left as they are. */
#ifndef COHORTD_RECONCILE_STATUS_H
#define COHORTD_RECONCILE_STATUS_H

#include "patch.h"

#define STATUS_MESSAGE_MAX_BYTES 8192

struct status {
    const struct reconciler *reconciler;
    enum kind_id kind;
    const struct object *object;
    struct write *write;
    cJSON *fields;          /* Add to it. A null takes the field away. */
    bool fields_all_differ; /* For a kind that keeps no digests to compare them with. */
    condition_vec conditions;
    bool conditions_changed;
    bool condition_flipped; /* In status or reason. */
};

void status_begin(struct status *status, const struct reconciler *reconciler, enum kind_id kind,
                  const struct object *object, struct write *write);

/* Takes over the finding. Returns whether its status or reason is news. */
bool status_set(struct status *status, const char *type, struct finding finding);

/* The same, with an Event for such news, unless it is a first True. */
void status_announce(struct status *status, const char *type, struct finding finding);

void status_drop(struct status *status, const char *type);

/* Adds a field to a list for status_list_ignored(), if it is set. */
void list_field(struct buf *ignored, bool is_set, const char *field);

/* Sets or drops the condition that lists, in `ignored`, the fields that have no effect. Frees it.
 */
void status_list_ignored(struct status *status, struct buf *ignored);

/* Has an Event posted if the write succeeds. */
void status_event(struct status *status, bool warning, const char *reason, const char *note);

/* Fills in the write, and returns false if none is needed. `urgency` is that of a change of
 * figures. */
bool status_finish(struct status *status, enum urgency urgency);

/* An Event about `object`, as JSON. */
char *event_make(const struct reconciler *reconciler, enum kind_id kind,
                 const struct object *object, bool warning, const char *reason,
                 const char *note) NEVER_NULL;

/* The same, for a kind that the store does not hold. */
char *event_make_for(const struct reconciler *reconciler, const struct kind *kind,
                     const struct object *object, bool warning, const char *reason,
                     const char *note) NEVER_NULL;

/* Adds "; NAME why" to `absent` for each of the others. */
unsigned count_active_clusters(const struct reconciler *reconciler,
                               const struct api_multikueue_config *config, struct buf *absent);

/* NULL for a kind that is never written. */
const struct write_class *job_writes(enum kind_id kind);

extern const struct write_class cohort_writes, cluster_queue_writes, local_queue_writes,
    flavor_writes;
extern const struct write_class admission_check_writes, workload_writes;
extern const struct write_class multikueue_cluster_writes, multikueue_config_writes;

#endif
