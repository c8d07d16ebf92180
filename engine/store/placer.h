/* A placer says whether the pods of a Workload fit on the nodes. The scheduler asks once the quota
 * is there. Each placer keeps its own picture of the nodes, which the store tells it when to drop.
 */
#ifndef COHORTD_STORE_PLACER_H
#define COHORTD_STORE_PLACER_H

#include "cohortd/store.h"

struct applicant {
    const struct shape *shape;
    struct admission *admission;
};

struct placer {
    bool (*applies_to)(const struct api_cluster_queue *queue);

    /* Why the nodes cannot hold the pods, as a new reference; or NULL. With `victims`, once they
     * and all else that is leaving have gone. Adds to *work. */
    atom (*misfit)(struct store *store, const struct shape *shape,
                   const struct admission *admission, const victim_vec *victims, size_t *work);

    /* Whether they could with nothing on them. */
    bool (*could_fit)(struct store *store, const struct shape *shape,
                      const struct admission *admission, size_t *work);

    /* Whether one that starts now would leave no room for another, once `gone` have. */
    bool (*crowds_out)(struct store *store, struct applicant now, struct applicant later,
                       const victim_vec *gone, size_t *work);

    /* Around a run of the scheduler. With `keep`, the next run follows soon. */
    void (*resume)(struct store *store);
    void (*suspend)(struct store *store, bool keep);

    /* During a run, after an admission. */
    void (*placed)(const struct store *store, const struct workload_record *holder);

    /* After an eviction, and at the end. */
    void (*forget)(struct store *store);
};

extern const struct placer node_fit_placer;

#define PLACERS_FOR_EACH(item)                                       \
    for (const struct placer *const *item =                          \
             (const struct placer *const[]){&node_fit_placer, NULL}; \
         *(item); (item)++)

#endif
