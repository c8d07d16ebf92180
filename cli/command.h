/* The subcommands. Each is one file in commands/. */
#ifndef COHORTD_CLI_COMMAND_H
#define COHORTD_CLI_COMMAND_H

#include "cluster/cluster.h"

struct command {
    const char *name, *operands, *summary;
    int min_operands, max_operands;
    unsigned flags; /* Of enum flag_group. With FLAGS_CLUSTER it is given a cluster, else NULL. */
    char *(*run)(const struct options *options, struct cluster *cluster);
    const char *const *first_operands; /* For completion. Optional. */
};

#define FLAGS_VIEW (FLAGS_CLUSTER | FLAGS_NAMESPACE | FLAGS_ALL_NAMESPACES | FLAGS_OUTPUT)

extern const struct command tree_command, topology_command, nodes_command, pods_command,
    workloads_command, queue_command, why_command, usage_command, clusters_command, check_command,
    plan_command, simulate_command, render_command, events_command, stop_command, resume_command,
    ui_command;

/* Ends with NULL. */
extern const struct command *const commands[];

const struct command *command_find(const char *name);

/* Answers kubectl's completion hook. `words` is argv + 1; the last is the one being typed. */
void complete(int count, char **words);

#endif
