/* The figures and conditions of every member at one moment, for `plan` to compare. */
#ifndef COHORTD_CLI_SNAPSHOT_H
#define COHORTD_CLI_SNAPSHOT_H

#include "../output/report.h"
#include "cluster.h"

void snapshot_take(const struct store *store, struct map *snapshot);

/* Adds an item for each figure and condition that is now different, and frees the snapshot. Those
 * that depend on something that could not be read are left out. */
void snapshot_compare(const struct cluster *cluster, struct map *snapshot, struct report *report);

/* An item of `plan`. */
cJSON *change_create(const char *change, const char *kind, struct key key, const char *format, ...)
    PRINTF_FORMAT(4, 5);

#endif
