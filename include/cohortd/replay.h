/* Runs a store forward on a virtual clock. It plays the API server and the jobs: what gets quota
 * starts at once, and what ends or is evicted is gone at once. The store is then no longer the
 * cluster's. */
#ifndef COHORTD_REPLAY_H
#define COHORTD_REPLAY_H

#include "cohortd/store.h"

/* Each is optional. */
struct replay_hooks {
    /* Returns for how long it would run with no limit. Without the hook, that is for ever. */
    int64_t (*started)(void *context, const struct workload_record *workload);
    /* An evicted Workload goes back to its queue. */
    void (*ended)(void *context, const struct workload_record *workload, bool is_evicted);
};

struct replay {
    struct store *store;
    struct replay_hooks hooks;
    void *context;
    struct map runs;
    struct heap ends;
    int64_t active_at; /* When a run last ended. The caller moves it on when it adds work. */
    VEC(const struct workload_record *) evicted;
};

/* What holds quota already runs to its time limit. */
void replay_begin(struct replay *replay, struct store *store, struct replay_hooks hooks,
                  void *context);
void replay_end(struct replay *replay);

/* Decides until nothing more can be done at this time. */
void replay_decide(struct replay *replay);

/* When anything next happens by itself, or NEVER. */
int64_t replay_next(const struct replay *replay);

/* Whether nothing is left to end, and no deadline could still let anything start. */
bool replay_is_over(const struct replay *replay);

/* To a time that is no later than replay_next(). */
void replay_advance(struct replay *replay, int64_t time);

/* Takes a Workload and its pods away. */
void store_remove_workload(struct store *store, const struct workload_record *workload);

/* With all that the scheduler reads of it while it waits. */
cJSON *workload_to_json(const struct workload_record *workload);

/* ---- Forecasts ---- */

enum prospect {
    PROSPECT_OPEN,    /* The forecast was stopped before it could tell. */
    PROSPECT_STARTS,  /* At `start`. */
    PROSPECT_UNKNOWN, /* It waits for something that has no known end, which `note` names. */
    PROSPECT_NEVER,   /* Not unless something is changed. */
};

struct expectation {
    struct key key; /* Of a Workload. The caller keeps it alive. */
    enum prospect prospect;
    int64_t start;
    char *note;       /* The caller frees it. */
    bool is_discreet; /* Set by the caller: the note names nothing in another namespace. */
};

/* Fills in the expectations, if all that runs takes its whole time limit and nothing arrives.
 * `has_time` is optional, and is asked at each step. */
void forecast(struct store *store, struct expectation *expectations, size_t count,
              bool (*has_time)(void *context), void *context);

#endif
