/* Stores of any size, filled as the watches would fill them. */
#ifndef COHORTD_MICROBENCH_SCENES_H
#define COHORTD_MICROBENCH_SCENES_H

#include "cohortd/store.h"

struct store *scene_create(bool fair_sharing);

/* One tree of ClusterQueues "q0", "q1"..., ten to a cohort, each with a namespace of its name.
 * They may borrow, reclaim, and preempt lower priorities. */
void scene_add_queues(struct store *store, int count, int cpu_each);
void scene_add_nodes(struct store *store, int count, int cpu_each);

#define GPU "nvidia.com/gpu"

/* Nodes of 8 GPUs in racks and blocks, with a queue for them. A third have a pod of one GPU. */
void scene_add_racks(struct store *store, int nodes);
void scene_put_pod(struct store *store, int serial, int node, const char *phase);

/* Each pod needs a whole node, and it prefers one rack. */
struct workload_record *scene_add_gang(struct store *store, int pods);

struct job_spec {
    int queue, serial;
    int pods; /* Of one CPU each. */
    int priority;
    bool running;
};

struct workload_record *scene_add_workload(struct store *store, struct job_spec job);

/* Deals with all changes, as the engine does in each turn of the loop. */
void scene_settle(struct store *store);

#endif
