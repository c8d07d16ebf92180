/* The decisions of the admission webhook. cohortd's own writes never come here. */
#ifndef COHORTD_JOBS_REVIEW_H
#define COHORTD_JOBS_REVIEW_H

#include "internal.h"

/* An object under review, decoded. */
struct subject {
    const struct store *store;
    const struct review *review;
    const struct api_job *job, *old; /* `old` is NULL on creation. */
};

/* Each returns why the object is refused, or NULL. */
char *review_suspendable(const struct subject *subject, const struct job_adapter *adapter) MUST_USE;
char *review_pod(const struct subject *subject) MUST_USE;
char *review_replicated(const struct subject *subject) MUST_USE;
char *review_leader_worker_set(const struct subject *subject) MUST_USE;

/* False for a new pod that another's Workload covers, or that could not wait. */
bool pod_needs_gate(const struct subject *subject);

/* ---- review_subject.c ---- */

/* A value that is there already is not checked again, so that an older object can be edited. */
#define IS_NEW(subject, member) \
    is_new_value((subject)->old ? &(subject)->old->member : NULL, (subject)->job->member)

static inline bool is_new_value(const atom *old, atom value)
{
    return !old || *old != value;
}

/* Whether it names a queue, or waits for quota without one. */
bool subject_is_queued(const struct subject *subject);

/* Checks the labels and annotations that every kind may have. */
char *subject_check_labels(const struct subject *subject) MUST_USE;

/* `label` holds `name`, which names an object of that kind. */
char *check_object_name(const char *label, const char *name, const char *kind) MUST_USE;

/* Adds an operation to the patch. Takes over `value`. */
void subject_put(const struct subject *subject, const char *pointer, cJSON *value);

cJSON *copy_at(const cJSON *object, const char *path, cJSON *(*otherwise)(void));

/* `map` is "labels" or "annotations". A NULL value takes the entry out. */
const char *metadata_get(const cJSON *metadata, const char *map, const char *key);
void metadata_set(cJSON *metadata, const char *map, const char *key, const char *value);

#endif
