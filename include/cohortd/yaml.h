/* Reads YAML as kubectl does, into cJSON trees: YAML 1.1 booleans and integers, anchors and merge
 * keys, byte order marks, and JSON. */
#ifndef COHORTD_YAML_H
#define COHORTD_YAML_H

#include "cohortd/json.h"

#define YAML_MAX_DEPTH 100

/* Aliases included, so that a small file cannot expand without bound. */
#define YAML_MAX_EXPANDED_BYTES (64 << 20)

/* Gives an array of the documents that are not empty. An error has a line number, and never
 * quotes a value, since that could be a credential. An integer of more than 15 digits is a raw
 * node, so that it stays exact. */
char *yaml_read(struct span text, cJSON **documents) MUST_USE;

/* Where a node that yaml_read() gave starts, or its key does, counted from 1. */
int yaml_line(const cJSON *node);
void yaml_set_line(cJSON *node, size_t line);

#endif
