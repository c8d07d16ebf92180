/* The operations of the pure core that are timed. */
#ifndef COHORTD_MICROBENCH_CASES_H
#define COHORTD_MICROBENCH_CASES_H

#include "cohortd/store.h"

struct trial {
    struct store *store;
    int size;
    VEC(struct workload_record *) subjects;
    size_t turn;
};

struct bench_case {
    const char *name, *unit;
    int usual_size;
    void (*set_up)(struct trial *trial);
    /* Leaves the store as it found it. Returns whether the outcome was the expected one. */
    bool (*step)(struct trial *trial);
};

/* Ends with a zeroed entry. */
extern const struct bench_case bench_cases[];

#endif
