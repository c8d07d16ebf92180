/* What pods ask for, may use, and do use. The controller keeps only the first. */
#ifndef COHORTD_CLI_FOOTPRINT_H
#define COHORTD_CLI_FOOTPRINT_H

#include "cluster.h"

/* Amounts. */
struct footprint {
    resource_vec requests, limits;
};

/* Of a pod's spec or a template's, as `kubectl describe node` adds them up. */
struct footprint footprint_of_spec(struct span spec);
void footprint_add(struct footprint *sum, const struct footprint *more);
void footprint_destroy(struct footprint *footprint);

/* Adds the GPUs that are claimed through DRA to those that the gauge shows. */
void gather_gpus(const struct store *store, resource_vec *amounts);

/* A pod from a list, as it was put in the store. */
struct sighted_pod {
    struct key key;
    atom node, phase;
    struct footprint footprint;
    const struct pod_record *record; /* NULL for a pod with no name. */
};

struct sighted_pod pod_sight(struct store *store, struct span json);
void sighted_pod_destroy(struct sighted_pod *pod);

/* Reads metrics.k8s.io into a map, which stays empty if that cannot be read. */
void usage_read(struct cluster *cluster, bool of_pods, const char *namespace, struct map *usage);

/* Amounts, or NULL if there is no sample. */
const resource_vec *usage_find(const struct map *usage, struct key key);
void usage_free(struct map *usage);

/* The resources that get fields of their own in an item, such as cpuRequests. */
struct gauge {
    const char *prefix, *resource;
    bool is_measured;
};

/* Ends with a zeroed entry. */
extern const struct gauge gauges[];

/* Each adds the field that is named by the gauge's prefix and `suffix`. With no `amounts`, or no
 * `part`, that field is null. */
void gauge_add(cJSON *item, const struct gauge *gauge, const char *suffix,
               const resource_vec *amounts);
void gauge_add_fraction(cJSON *item, const struct gauge *gauge, const char *suffix,
                        const resource_vec *part, const resource_vec *whole);

/* 0 for a resource that is not there. */
wide amount_of(const resource_vec *amounts, const char *resource);

#endif
