/* Ties the parts together: watches feed the store, and what changes there is written back.
 *
 * Nothing is planned or written unless every watch that the ledger depends on is current. */
#ifndef COHORTD_RECONCILER_H
#define COHORTD_RECONCILER_H

#include "cohortd/workers.h"
#include "cohortd/writer.h"

struct reconciler_options {
    const char *namespace, *namespace_label, *kubeconfig_dir;
    const char *identity; /* Of this process, in Events. */
    int64_t watch_timeout;
    int64_t write_rate, write_burst;
    /* It cannot start, for a cause that it has logged. Do not free it from here. */
    void (*failed)(void *context);
    void *context;
};

struct reconciler {
    struct reconciler_options options;
    uv_loop_t *loop;
    struct store *store;
    struct mirror *mirror;
    struct writer *writer;
    struct workers *workers;
    struct timer *timer;

    bool started; /* Every watch has been current at some time. */
    bool current, failed;
    enum {
        TOLD_NOTHING,
        TOLD_PASSING_FAULT,
        TOLD_LASTING_FAULT
    } told; /* Since all watches were last current. */
    int64_t next_sweep;
};

struct reconciler *reconciler_create(struct kube_client *client,
                                     const struct reconciler_options *options);
void reconciler_free(struct reconciler *reconciler);

#endif
