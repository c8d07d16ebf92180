/* Builds the status that an object should have, and turns the difference into a write.
 *
 * The write is a merge patch with only the fields that differ, made conditional on the version
 * that it was planned from. Fields and conditions that are not set here are left as they are. */
#ifndef COHORTD_STATUS_H
#define COHORTD_STATUS_H

#include "cohortd/engine.h"

#define STATUS_MESSAGE_MAX_BYTES 8192

/* Turns the state of one kind of object into writes. */
struct reconciler {
    /* Returns false if there is nothing to write. It must change nothing. */
    bool (*plan)(const struct engine *engine, struct key key, struct write *write);

    /* These are optional. By the time of `answered`, the store has what the server returned. */
    void (*sent)(struct engine *engine, struct key key, const struct write *write);
    void (*answered)(struct engine *engine, struct key key, const struct write *write,
                     const struct kube_response *response);
};

struct status {
    const struct engine *engine;
    enum kind_id kind;
    const struct object *object;
    struct write *write;
    cJSON *fields;          /* Add to it. A null takes the field away. */
    bool fields_all_differ; /* For a kind that keeps no digests to compare them with. */
    condition_vec conditions;
    bool conditions_changed;
    bool condition_flipped; /* In status or reason. */
};

void status_begin(struct status *status, const struct engine *engine, enum kind_id kind,
                  const struct object *object, struct write *write);

/* Takes over the condition. Returns whether its status or reason is news. */
bool status_set(struct status *status, const char *type, struct condition condition);

/* The same, with an Event for such news, unless it is a first True. */
void status_announce(struct status *status, const char *type, struct condition condition);

void status_drop(struct status *status, const char *type);

/* For a condition that was just set: it has held since an earlier time. */
void status_backdate(struct status *status, const char *type, int64_t since);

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

#endif
