/* Writes Prometheus' text format. */
#ifndef COHORTD_EXPOSITION_H
#define COHORTD_EXPOSITION_H

#include "cohortd/buf.h"

#define HISTOGRAM_MAX_BOUNDS 16

/* Zeroed, it is empty. Its bounds are passed in: rising, and ending with 0. */
struct histogram {
    uint64_t counts[HISTOGRAM_MAX_BOUNDS + 1];
    double sum;
};

void histogram_observe(struct histogram *histogram, const double *bounds, double value);

struct exposition {
    struct buf *text;
    const char *name; /* Of the family that is being written. */
    const char *role; /* Kueue's replica_role label, which is added to families with its prefix. */
};

/* `name` must last until the next family. */
void expose_family(struct exposition *out, const char *name, const char *type, const char *help);

/* Pairs of a name and a value. A pair whose value is NULL is left out. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `labels` may be NULL. */
void expose(struct exposition *out, const char *const *labels, double value);
void expose_histogram(struct exposition *out, const char *const *labels,
                      const struct histogram *histogram, const double *bounds);

#endif
