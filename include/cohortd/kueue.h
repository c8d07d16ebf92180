/* Kueue's kinds that configure quota. Every spelling of every served version is read. */
#ifndef COHORTD_KUEUE_H
#define COHORTD_KUEUE_H

#include "cohortd/object.h"
#include "cohortd/time_settings.h"

/* Quantities, as they were written. */
struct resource_quota {
    atom name;
    bool has_borrowing_limit, has_lending_limit;
    wide nominal, borrowing_limit, lending_limit;
};

struct flavor_quotas {
    atom name;
    VEC(struct resource_quota) resources;
};

struct resource_group {
    atom_vec covered;
    VEC(struct flavor_quotas) flavors;
};

/* A Cohort, and the part of a ClusterQueue that is like one. */
struct api_member {
    struct object object;
    atom parent;
    VEC(struct resource_group) groups;
    bool has_weight;
    wide weight; /* A quantity. */
    /* What is wrong in a spec whose amounts are sound, or NULL. Like object.error it makes the
     * member inactive, but the quota stands, so that running work is not taken for borrowed and
     * evicted. */
    char *mistake;
    label_vec annotations;          /* Those with SETTING_PREFIX. */
    struct time_settings *settings; /* What they say, or NULL. */
};

enum stop_policy { STOP_NONE, STOP_HOLD, STOP_HOLD_AND_DRAIN };

enum preemption_policy {
    PREEMPT_NEVER,
    PREEMPT_LOWER_PRIORITY,
    PREEMPT_LOWER_OR_NEWER_EQUAL_PRIORITY,
    PREEMPT_ANY,
};

enum queueing_strategy { BEST_EFFORT_FIFO, STRICT_FIFO };
enum flavor_search { SEARCH_DEFAULT, SEARCH_MAY_STOP, SEARCH_TRY_NEXT };
enum flavor_preference { PREFER_BORROWING, PREFER_PREEMPTION };

struct queue_policy {
    enum queueing_strategy strategy;
    enum flavor_search when_can_borrow, when_can_preempt;
    enum flavor_preference preference;
    enum preemption_policy within_queue, reclaim, borrow;
    bool has_borrow_threshold, requires_node_fit;
    int64_t borrow_threshold;
};

struct check_rule {
    atom name;
    atom_vec flavors; /* Empty means all. */
};

struct api_cluster_queue {
    struct api_member member;
    struct selector namespaces;
    struct queue_policy policy;
    enum stop_policy stop;
    VEC(struct check_rule) checks;
    atom_vec check_names; /* The older spelling, which is folded into `checks`. */
    atom admission_mode;
    bool has_concurrent_admission;
    atom node_fit; /* The annotation, which finish turns into policy.requires_node_fit. */
};

static inline bool queue_orders_by_usage(const struct api_cluster_queue *queue)
{
    return string_equal(queue->admission_mode, "UsageBasedAdmissionFairSharing");
}

/* Whether the check applies whichever of the queue's flavors a Workload gets. */
bool check_rule_covers_all(const struct check_rule *rule, const struct api_cluster_queue *queue);

struct api_local_queue {
    struct object object;
    atom cluster_queue;
    enum stop_policy stop;
    bool has_weight;
    wide weight;
    resource_vec consumed; /* Quantities, from the status of admission fair sharing. */
    int64_t consumed_at;
};

struct api_flavor {
    struct object object;
    label_vec node_labels;
    taint_vec taints;
    toleration_vec tolerations;
    atom topology;
};

struct api_multikueue_cluster {
    struct object object;
    atom location;
    atom location_type; /* NULL means "Secret". */
    atom profile;
};

struct api_multikueue_config {
    struct object object;
    atom_vec clusters;
    atom quota_management;
};

#endif
