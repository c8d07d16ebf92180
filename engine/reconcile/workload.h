/* One change to a Workload's status, in the making. */
#ifndef COHORTD_RECONCILE_WORKLOAD_H
#define COHORTD_RECONCILE_WORKLOAD_H

#include "internal.h"

/* What a write does, for the metrics once it has succeeded. */
enum {
    WROTE_RESERVATION = 1 << 0,
    WROTE_ADMISSION = 1 << 1,
    WROTE_EVICTION = 1 << 2,
    WROTE_CREATION = 1 << 3,
    WROTE_WARNING = 1 << 4,
    WROTE_UPDATE = 1 << 5,
    WROTE_REVISION = 1 << 6,
    WROTE_SHRINK = 1 << 7,
    WROTE_IN_DOUBT = 1 << 8, /* An earlier shrink was, already. */
};

#define NODE_FAILURES "NodeFailures"

struct edit {
    struct status status;
    const struct workload_record *record;
    const struct api_workload *spec;
    check_vec checks; /* Borrows its strings. */
    bool checks_changed;
    atom_vec kept; /* Strings of `checks` that nothing else holds. */
    int64_t now;
};

void edit_begin(struct edit *edit, const struct engine *engine,
                const struct workload_record *record, struct write *write);
bool edit_finish(struct edit *edit, enum urgency urgency);

/* Takes over the condition. Changes the condition only if its status or reason is news. */
bool edit_condition(struct edit *edit, const char *type, struct condition condition);

/* Lists the checks that the queue asks of these flavors; with NULL, of all its flavors. */
void edit_sync_checks(struct edit *edit, const struct api_cluster_queue *queue,
                      const struct admission *admission);

/* Sets the checks back to Pending, and the time to requeue to what those in Retry ask for. */
void edit_reset_checks(struct edit *edit);

bool edit_checks_are_ready(const struct edit *edit);

/* Sets Admitted from the reservation and the checks. */
void edit_sync_admitted(struct edit *edit, bool reserved);

/* Sets PodsReady to what it is before any pod has started. The second does so only if it is there.
 */
void edit_await_pods(struct edit *edit);
void edit_reset_pods_ready(struct edit *edit);

/* Takes over `message`. `cause` may be NULL. Returns how often it has been evicted for both. */
int64_t edit_evict(struct edit *edit, const char *reason, const char *cause, char *message);

/* `first` doubles with each try after the first. */
void edit_back_off(struct edit *edit, int64_t first, int64_t longest, int64_t tries);

/* Evicts it, with a backoff. Takes over `message`. */
void edit_fail_start(struct edit *edit, char *message);

/* Takes over `message`. */
void edit_deactivate(struct edit *edit, const char *reason, char *message);

/* Returns whether any of them asks for a change. */
bool edit_follow_check_controllers(struct edit *edit);

/* `workload` is as the write left it. */
void log_decision(const struct api_workload *workload, const struct write *write);

#endif
