/* Tries changes on a copy of the store, to see whether they would let a waiting Workload in. */
#ifndef COHORTD_CLI_TRIAL_H
#define COHORTD_CLI_TRIAL_H

#include "../cluster/cluster.h"

#define TRIAL_MAX_OBSTACLES 48

enum change_type {
    CHANGE_FREE,       /* `amount` in `flavor resource`, at or below `member`. */
    CHANGE_RAISE,      /* The limit `field` of `member` in `flavor resource`, by `amount`. */
    CHANGE_SET,        /* `field` in the spec of `member`, to `value`; with NULL it is removed. */
    CHANGE_ASK_LESS,   /* `amount` less of the resource, for each pod of `pod_set`. */
    CHANGE_FEWER_PODS, /* `amount` of them, in `pod_set`. */
    CHANGE_TOLERATE,   /* The taint whose key is `value`, in `pod_set`. */
    CHANGE_SELECT,     /* The nodes of the flavor, for `pod_set`. */
    CHANGE_PREFER,     /* The level `value`, which `pod_set` requires. */
    CHANGE_PRIORITY,   /* To one above `amount`. */
};

/* Owns nothing. */
struct change {
    enum change_type type;
    const struct member *member;
    struct flavor_resource fr;
    atom pod_set;
    const char *field, *value;
    int64_t amount;
};

typedef VEC(struct change) change_vec;

struct trial {
    bool works; /* It gets quota, at once or when its victims have gone. */
    uint32_t count;
    struct obstacle items[TRIAL_MAX_OBSTACLES]; /* What is still in its way. Owns nothing. */
};

struct trial trial_run(const struct cluster *cluster, const struct workload_record *workload,
                       const change_vec *changes);

#endif
