/* What a seed makes: a tree of quotas, and the users' traffic. */
#ifndef COHORTD_SIM_SCENARIO_H
#define COHORTD_SIM_SCENARIO_H

#include "server.h"

#define MAX_MEMBERS 7
#define MAX_FLAVORS 2
#define MAX_NODES 12
#define RACKS 2
#define UNLIMITED (-1)

/* In whole CPUs, and the same in each flavor. */
struct sim_member {
    char name[8];
    int parent; /* An index, which is lower than its own; -1 for the root. */
    bool is_queue, is_strict, is_stopped, protects, limits_namespaces;
    int64_t nominal, borrowing_limit, lending_limit;
};

struct sim_node {
    char name[4];
    int flavor, rack;
    int64_t cpus;
};

struct scenario {
    struct server *server;
    struct sim_member members[MAX_MEMBERS];
    struct sim_node nodes[MAX_NODES]; /* With `has_racks`. */
    int member_count, flavor_count, node_count;
    bool has_workers, has_racks, orders_by_usage, blocks_admission, has_elastic_jobs,
        has_time_settings;
    bool is_gentle; /* Nothing is preempted, stopped or deleted. */
    unsigned names_used;
};

void scenario_build(struct scenario *scenario, struct server *server, bool has_workers);

/* Gives a worker the queues that the scenario's jobs name, and names it to the manager. */
void scenario_add_worker(const struct scenario *scenario, struct server *worker);

/* One thing that a user or an administrator does. */
void scenario_act(struct scenario *scenario);

/* Stops a queue with work waiting in it. The second adds newer work, and starts it again. */
struct sim_member *scenario_hold_backlog(struct scenario *scenario);
void scenario_overtake_backlog(struct scenario *scenario, struct sim_member *queue);

/* A pod of any cluster succeeds, if there is one. */
void scenario_end_a_pod(struct server *server);

/* Deletes all work and all quota. */
void scenario_clear(const struct scenario *scenario);

#endif
