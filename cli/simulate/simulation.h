/* Replays a trace against one set of quotas. */
#ifndef COHORTD_CLI_SIMULATION_H
#define COHORTD_CLI_SIMULATION_H

#include "../manifest/manifest.h"
#include "../options.h"
#include "cohortd/store.h"
#include "trace.h"

/* One time that a job ran, by the trace's clock. */
struct job_run {
    size_t job;
    int64_t start, end;
    bool was_evicted;
};

struct simulation {
    const struct trace *trace;
    struct store *store;                      /* As the last job left it. */
    const struct local_queue_record **queues; /* By job. */
    VEC(struct job_run) runs;                 /* By start, and then by job. */
    int64_t epoch;                            /* The store's time when the trace's is 0. */
};

/* Destroy the simulation even after an error. */
char *simulation_run(struct simulation *simulation, const struct manifest_set *set,
                     const struct trace *trace, const struct options *options) MUST_USE;
void simulation_destroy(struct simulation *simulation);

/* Warns of the jobs that are left waiting, with the first of each reason. */
void simulation_tell_of_those_left(const struct simulation *simulation);

/* The figures of the whole trace, with those of each ClusterQueue in "queues". */
cJSON *simulation_summary(const struct simulation *simulation);

#endif
