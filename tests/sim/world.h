/* A virtual clock, a seed and a transcript. Everything else in the simulator runs on these. */
#ifndef COHORTD_SIM_WORLD_H
#define COHORTD_SIM_WORLD_H

#include "cohortd/env.h"

#define TRANSCRIPT_LINES 40

struct world {
    struct env env;
    uint64_t seed;
    int64_t epoch, now;
    bool is_slow; /* Its traffic takes hours, so that usage adds up. */
    bool has_faults;
    uint64_t digest;    /* Of all that the controllers have written. */
    int64_t last_write; /* By a controller, of anything but a Lease or an Event. */
    char *failure;      /* The first invariant that broke. */
    bool is_verbose;    /* The transcript is printed as it grows. */
    char *transcript[TRANSCRIPT_LINES];
    size_t lines;
};

void world_init(struct world *world, uint64_t seed);
void world_destroy(struct world *world);

/* Fires timers for so many milliseconds, or until an invariant breaks. */
void world_run(struct world *world, int64_t duration);

/* From `least` to `most`, both included. */
int64_t pick(struct world *world, int64_t least, int64_t most);
bool one_in(struct world *world, int64_t count);

/* The same, but never once the faults have stopped. */
bool fault_one_in(struct world *world, int64_t count);

void world_note(struct world *world, const char *format, ...) PRINTF_FORMAT(2, 3);

/* Takes over `failure`. */
void world_fail(struct world *world, char *failure);
void world_print_transcript(const struct world *world);

#endif
