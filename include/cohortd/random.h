/* Seeded random numbers, which are not fit for secrets, and the backoff that uses them. */
#ifndef COHORTD_RANDOM_H
#define COHORTD_RANDOM_H

#include "cohortd/util.h"

/* Any value is a good seed. */
uint64_t random_next(uint64_t *seed);

/* The delay before retry number `failures`, counted from 1. It doubles from `first` up to
 * `longest`, and `random` then cuts it by up to a half, so that clients do not act in step. */
int64_t backoff_delay(unsigned failures, int64_t first, int64_t longest, uint64_t random);

#endif
