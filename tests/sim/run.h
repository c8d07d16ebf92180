/* One run of the simulator. */
#ifndef COHORTD_SIM_RUN_H
#define COHORTD_SIM_RUN_H

#include "world.h"

/* Plays what the world's seed makes. Sets the world's `failure` if an invariant breaks. */
void simulate(struct world *world);

#endif
