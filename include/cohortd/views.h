/* What the store says about a member, in the words of its conditions. Status and metrics both
 * come from here, so they cannot disagree. */
#ifndef COHORTD_VIEWS_H
#define COHORTD_VIEWS_H

#include "cohortd/store.h"

struct condition {
    enum truth status;
    const char *reason;
    char *message; /* The caller frees it. */
};

struct condition condition_make(enum truth status, const char *reason, const char *format, ...)
    PRINTF_FORMAT(3, 4);

struct condition member_active(const struct store *store, const struct member *member);
/* The same, but all zero for a member that is active. */
struct condition member_inactivity(const struct store *store, const struct member *member);
struct condition flavor_inactivity(const struct store *store, const struct api_flavor *flavor);
struct condition local_queue_active(const struct store *store,
                                    const struct local_queue_record *queue);
struct condition member_within_limits(const struct member *member);
struct condition member_backed(const struct store *store, const struct member *member);
struct condition member_within_budget(const struct store *store, const struct budget *budget);

/* As status.budget has it. */
cJSON *budget_to_json(const struct store *store, const struct budget *budget);

/* What keeps a pending Workload out of its queue. It has no reason if nothing does. */
struct condition workload_inadmissible_reason(const struct store *store,
                                              const struct workload_record *workload);

/* The same, or else why the scheduler has left it waiting: its QuotaReserved condition. */
struct condition workload_wait_reason(const struct store *store,
                                      const struct workload_record *workload);

enum member_state {
    STATE_INVALID,
    STATE_OVER_LIMIT,
    STATE_BORROWING,
    STATE_LENDING,
    STATE_OK,
    STATE_COUNT
};

extern const char *const member_state_names[STATE_COUNT];

enum member_state member_state(const struct store *store, const struct member *member);

/* "Cohort" or "ClusterQueue". */
const char *member_kind_name(const struct member *member);

/* The figures that status and metrics give for a cell. */
enum figure {
    FIGURE_NOMINAL,
    FIGURE_USED,
    FIGURE_ALLOCATED,
    FIGURE_RELEASING,
    FIGURE_BORROWED,
    FIGURE_LENT,
    FIGURE_AVAILABLE,
    FIGURE_CAPACITY,
    FIGURE_COUNT,
};

extern const char *const figure_names[FIGURE_COUNT];

wide cell_figure(const struct store *store, struct cell *cell, enum figure figure);

/* The nominal quota that all trees have in a flavor, as amounts. The caller frees it. */
resource_vec flavor_promised(const struct store *store, atom flavor);

#endif
