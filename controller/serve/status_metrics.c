#include "metrics.h"

static const char *const figure_help[FIGURE_COUNT] = {
    [FIGURE_NOMINAL] = "Nominal quota, here and below.",
    [FIGURE_USED] = "Charges, here and below.",
    [FIGURE_ALLOCATED] = "Requests of live pods, here and below.",
    [FIGURE_RELEASING] = "Requests of terminating pods, here and below.",
    [FIGURE_BORROWED] = "Quota borrowed from the parent.",
    [FIGURE_LENT] = "Quota that others have borrowed.",
    [FIGURE_AVAILABLE] = "What could still be admitted, borrowing included.",
    [FIGURE_CAPACITY] = "Allocatable on the Ready, schedulable nodes of the flavor.",
};

typedef void sampler(struct exposition *out, const struct store *store, const struct member *member,
                     int which);

static void sample_figure(struct exposition *out, const struct store *store,
                          const struct member *member, int figure)
{
    VEC_FOR_EACH (cell, &member->cells) {
        struct flavor_resource fr = (*cell)->own.fr;
        expose(out, LABELS(MEMBER(member), "flavor", fr.flavor, "resource", fr.resource),
               amount_in_units(fr.resource, amount_clamp(cell_figure(store, *cell, figure))));
    }
}

static void sample_tallies(struct exposition *out, const struct store *store UNUSED,
                           const struct member *member, int first)
{
    static const char *const states[TALLY_COUNT] = {"live",    "pending",   "unmatched",
                                                    "pending", "reserving", "admitted"};
    int end = first == TALLY_PODS_LIVE ? TALLY_WORKLOADS_PENDING : TALLY_COUNT;

    for (int tally = first; tally < end; tally++)
        expose(out, LABELS(MEMBER(member), "state", states[tally]), (double)member->tallies[tally]);
}

static void expose_condition(struct exposition *out, const struct member *member, const char *type,
                             struct condition condition)
{
    if (condition.status != TRUTH_UNKNOWN)
        expose(out, LABELS(MEMBER(member), "condition", type, "reason", condition.reason),
               condition.status == TRUTH_TRUE);
    free(condition.message);
}

static void sample_conditions(struct exposition *out, const struct store *store,
                              const struct member *member, int which UNUSED)
{
    expose_condition(out, member, "Active", member_active(store, member));
    expose_condition(out, member, "WithinLimits", member_within_limits(member));
    if (!member->is_queue)
        expose_condition(out, member, "Backed", member_backed(store, member));
}

static void sample_state(struct exposition *out, const struct store *store,
                         const struct member *member, int which UNUSED)
{
    enum member_state current = member_state(store, member);

    for (enum member_state state = 0; state < STATE_COUNT; state++)
        expose(out, LABELS(MEMBER(member), "state", member_state_names[state]), state == current);
}

/* Writes two families: one for cohorts and one for queues. */
static void expose_members(struct exposition *out, const struct store *store, const char *suffix,
                           const char *help, sampler *sample, int which)
{
    for (enum kind_id kind = KIND_COHORT; kind <= KIND_CLUSTER_QUEUE; kind++) {
        char *name =
            xasprintf("cohortd_%s_%s", kind == KIND_COHORT ? "cohort" : "cluster_queue", suffix);

        expose_family(out, name, "gauge", help);
        TABLE_FOR_EACH (record, store, kind, struct member_record)
            if (is_exported(record))
                sample(out, store, &record->member, which);
        free(name);
    }
}

static void expose_amounts(struct exposition *out, atom flavor, const resource_vec *names,
                           const resource_vec *amounts)
{
    VEC_FOR_EACH (resource, names)
        expose(out, LABELS("flavor", flavor, "resource", resource->name),
               amount_in_units(resource->name, resources_get(amounts, resource->name)));
}

static void expose_flavors(struct exposition *out, const struct store *store)
{
    static const struct {
        const char *name, *help;
        size_t offset;
    } families[] = {
        {"cohortd_flavor_capacity", "Allocatable on the flavor's Ready, schedulable nodes.",
         offsetof(struct supply, capacity)},
        {"cohortd_flavor_allocated", "Requests of all live pods on those nodes.",
         offsetof(struct supply, allocated)},
        {"cohortd_flavor_releasing", "Requests of terminating pods on those nodes.",
         offsetof(struct supply, releasing)},
        {"cohortd_flavor_idle", "What no pod has requested on those nodes.",
         offsetof(struct supply, idle)},
    };

    for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
        expose_family(out, families[i].name, "gauge", families[i].help);
        TABLE_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct flavor_record)
            expose_amounts(out, flavor->record.key.name, &flavor->supply.capacity,
                           (const void *)((const char *)&flavor->supply + families[i].offset));
    }
    expose_family(out, "cohortd_flavor_promised", "gauge", "Nominal quota in all trees.");
    TABLE_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct record) {
        resource_vec promised = flavor_promised(store, flavor->key.name);
        expose_amounts(out, flavor->key.name, &promised, &promised);
        resources_free(&promised);
    }
    expose_family(out, "cohortd_flavor_nodes", "gauge", "The flavor's Ready, schedulable nodes.");
    TABLE_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct flavor_record)
        if (flavor->record.exists)
            expose(out, LABELS("flavor", flavor->record.key.name), (double)flavor->supply.nodes);
}

static void expose_largest_free(struct exposition *out, const struct domain_tree *tree)
{
    for (uint32_t depth = 1; depth <= tree->levels.count; depth++) {
        resource_vec largest = domain_tree_largest_free(tree, depth);

        VEC_FOR_EACH (resource, &largest)
            expose(out,
                   LABELS("flavor", tree->flavor_name, "level", tree->levels.items[depth - 1],
                          "resource", resource->name),
                   amount_in_units(resource->name, resource->value));
        resources_free(&largest);
    }
}

static void expose_topologies(struct exposition *out, const struct domain_forest *forest)
{
    expose_family(out, "cohortd_flavor_largest_free_domain", "gauge",
                  "The most that one domain of a level of the flavor's Topology has free.");
    VEC_FOR_EACH (tree, &forest->trees)
        expose_largest_free(out, *tree);
    expose_family(out, "cohortd_flavor_unlabelled_nodes", "gauge",
                  "The flavor's nodes that lack the label of a level of its Topology.");
    VEC_FOR_EACH (tree, &forest->trees)
        expose(out, LABELS("flavor", (*tree)->flavor_name), (*tree)->unlabelled_nodes);
}

static const struct condition *worker_condition(const struct workers *workers, atom name)
{
    const struct worker_report *report = workers_report(workers, name);
    return report && report->active.status != TRUTH_UNKNOWN ? &report->active : NULL;
}

static void expose_worker_capacity(struct exposition *out, const struct engine *engine,
                                   const struct workers *workers, bool idle)
{
    expose_family(out,
                  idle ? "cohortd_multikueue_cluster_idle" : "cohortd_multikueue_cluster_capacity",
                  "gauge",
                  idle ? "What no pod has requested on the worker's Ready, schedulable nodes."
                       : "Allocatable on the worker's Ready, schedulable nodes.");
    TABLE_FOR_EACH (cluster, engine_store(engine), KIND_MULTIKUEUE_CLUSTER, struct record) {
        const struct supply *supply =
            worker_cache_supply(workers_cache(workers, cluster->key.name));

        if (supply)
            VEC_FOR_EACH (resource, &supply->capacity)
                expose(out, LABELS("cluster", cluster->key.name, "resource", resource->name),
                       amount_in_units(resource->name,
                                       idle ? resources_get(&supply->idle, resource->name)
                                            : resource->value));
    }
}

static void expose_workers(struct exposition *out, const struct engine *engine,
                           const struct workers *workers)
{
    expose_family(out, "cohortd_multikueue_cluster_active", "gauge",
                  "1 while the worker cluster answers.");
    TABLE_FOR_EACH (cluster, engine_store(engine), KIND_MULTIKUEUE_CLUSTER, struct record) {
        const struct condition *active = worker_condition(workers, cluster->key.name);
        if (active)
            expose(out, LABELS("cluster", cluster->key.name, "reason", active->reason),
                   active->status == TRUTH_TRUE);
    }

    expose_family(out, "cohortd_multikueue_config_clusters", "gauge",
                  "The clusters that a MultiKueueConfig names, and those that are active.");
    TABLE_FOR_EACH (record, engine_store(engine), KIND_MULTIKUEUE_CONFIG, struct record) {
        const struct api_multikueue_config *config =
            (const struct api_multikueue_config *)record->object;
        unsigned count = 0;

        if (!config || engine_config(engine)->mode == MODE_SHADOW)
            continue;
        VEC_FOR_EACH (name, &config->clusters) {
            const struct condition *active = worker_condition(workers, *name);
            count += active && active->status == TRUTH_TRUE;
        }
        expose(out, LABELS("config", record->key.name, "state", "active"), count);
        expose(out, LABELS("config", record->key.name, "state", "total"), config->clusters.count);
    }
}

void expose_status(struct exposition *out, const struct engine *engine,
                   const struct workers *workers)
{
    const struct store *store = engine_store(engine);

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        expose_members(out, store, figure_names[figure], figure_help[figure], sample_figure,
                       figure);
    expose_members(out, store, "pods", "Pods that are or would be charged here and below.",
                   sample_tallies, TALLY_PODS_LIVE);
    expose_members(out, store, "workloads", "Workloads here and below.", sample_tallies,
                   TALLY_WORKLOADS_PENDING);
    expose_members(out, store, "condition", "1 if the condition is True, 0 if it is False.",
                   sample_conditions, 0);
    expose_members(out, store, "state", "1 for the state that kubectl get shows.", sample_state, 0);
    expose_flavors(out, store);
    expose_topologies(out, &store->forest);
    expose_workers(out, engine, workers);
    expose_worker_capacity(out, engine, workers, false);
    expose_worker_capacity(out, engine, workers, true);
}
