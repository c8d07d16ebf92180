/* Answers for people, as JSON: why a Workload waits, what waits in a queue, and what was used. The
 * plugin and the controller give the same ones.
 *
 * Most of them run the scheduler, so the store is no longer the cluster's afterwards. A process
 * that must keep its store asks in a child: see forks.h. */
#ifndef COHORTD_EXPLAIN_H
#define COHORTD_EXPLAIN_H

#include "cohortd/dry_run.h"

struct inquiry {
    struct store *store;
    bool is_partial;    /* The store lacks something, so only the statuses can be trusted. */
    const char *tenant; /* If set, no other namespace is named, nor anything in one. */

    int64_t (*clock)(void);
    int64_t forecast_time; /* By that clock. With 0 there is no forecast. */

    /* Optional. Adds sentences to `list`: how to get past the obstacle; or with none, how to go
     * before others. */
    void (*advise)(void *context, const struct obstacle *obstacle, cJSON *list);
    void *context;
};

/* ---- One Workload ---- */

/* An item of `why`. */
cJSON *explain_workload(const struct inquiry *inquiry, const struct workload_record *workload);

/* Its name, and its job's. */
cJSON *workload_item(const struct workload_record *workload);

static inline bool obstacle_is_shortage(const struct obstacle *obstacle)
{
    return obstacle->type <= OBSTACLE_LENDING_LIMIT;
}

/* As in Kueue's API, where there is such a field. */
const char *obstacle_name(const struct obstacle *obstacle);

/* For a shortage: the cell below which freeing quota would help. */
const struct cell *contested_cell(const struct workload *workload, const struct obstacle *obstacle);

/* ---- Queues ---- */

/* Each may be zero, for all. */
struct queue_query {
    const char *cluster_queue, *namespace;
    size_t offset, limit;
    bool with_running;
};

/* Has "items", in order, and the "total" of which they are a page. The same for those that hold
 * quota are "running" and "totalRunning", which `offset` does not move. */
cJSON *explain_queue(const struct inquiry *inquiry, const struct queue_query *query);

/* The "items" of Kueue's PendingWorkloadsSummary, as text. `local` may be NULL. It changes nothing.
 */
void put_pending_workloads(struct buf *out, const struct store *store,
                           const struct member_record *queue,
                           const struct local_queue_record *local, size_t offset, size_t limit);

/* ---- Usage ---- */

enum usage_grouping { BY_QUEUE, BY_COHORT, BY_NAMESPACE };

/* Ends with NULL. */
extern const char *const usage_grouping_names[];

struct usage_query {
    const char *from, *to; /* Days or months. Each may be NULL, as may the namespace. */
    const char *namespace;
    enum usage_grouping by;
    bool is_daily; /* Each item gets "dailyHours". */
};

struct usage_survey;

/* The meters must be on by the time that records are added. */
char *usage_survey_begin(const struct store *store, const struct usage_query *query,
                         struct usage_survey **survey) MUST_USE;

/* The label selector for the UsageRecords that it needs. */
char *usage_survey_selector(const struct usage_survey *survey) NEVER_NULL;

/* Takes a struct usage_survey. */
void usage_survey_add(void *survey, struct span record);

/* Frees it. Has "items", the first day as "from", and "gaps", which say what it may lack. */
cJSON *usage_survey_finish(struct usage_survey *survey);

#endif
