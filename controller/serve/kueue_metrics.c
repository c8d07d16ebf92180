#include "metrics.h"

/* One family with a sample per cell. A negative value gives no sample. */
struct cell_family {
    enum kind_id kind;
    const char *name, *help;
    wide (*value)(const struct cell *cell);
};

static wide nominal_quota(const struct cell *cell)
{
    return cell->has_quota ? cell->own.nominal : -1;
}

static wide borrowing_limit(const struct cell *cell)
{
    return cell->own.borrowing_limit;
}

static wide lending_limit(const struct cell *cell)
{
    return cell->own.lending_limit;
}

static wide subtree_quota(const struct cell *cell)
{
    return cell->quota;
}

static wide reserved(const struct cell *cell)
{
    return cell->reserved;
}

static wide admitted(const struct cell *cell)
{
    return cell->admitted;
}

static const struct cell_family cell_families[] = {
    {KIND_CLUSTER_QUEUE, "kueue_cluster_queue_resource_reservation",
     "Quota that the queue's Workloads hold.", reserved},
    {KIND_CLUSTER_QUEUE, "kueue_cluster_queue_resource_usage",
     "Quota that its admitted Workloads hold.", admitted},
    {KIND_COHORT, "kueue_cohort_subtree_resource_reservations",
     "Quota that Workloads hold, here and below.", reserved},
    {KIND_CLUSTER_QUEUE, "kueue_cluster_queue_nominal_quota", "The queue's nominalQuota.",
     nominal_quota},
    {KIND_CLUSTER_QUEUE, "kueue_cluster_queue_borrowing_limit",
     "The queue's borrowingLimit, if it has one.", borrowing_limit},
    {KIND_CLUSTER_QUEUE, "kueue_cluster_queue_lending_limit",
     "The queue's lendingLimit, if it has one.", lending_limit},
    {KIND_COHORT, "kueue_cohort_subtree_quota",
     "The cohort's own quota and what its members may lend.", subtree_quota},
};

static void expose_cells(struct exposition *out, const struct member *member,
                         const struct cell_family *family)
{
    VEC_FOR_EACH (cell, &member->cells) {
        struct flavor_resource fr = (*cell)->own.fr;
        wide value = family->value(*cell);

        if (value >= 0)
            expose(out, LABELS(MEMBER(member), "flavor", fr.flavor, "resource", fr.resource),
                   amount_in_units(fr.resource, value));
    }
}

static void expose_places(struct exposition *out, const struct store *store, enum kind_id kind,
                          const char *name, const char *label)
{
    expose_family(out, name, "gauge", "Always 1. The labels give the place in the hierarchy.");
    TABLE_FOR_EACH (record, store, kind, struct member_record) {
        const struct member *root = member_root(&record->member);

        if (is_exported(record))
            expose(out,
                   LABELS(label, record->member.name, "parent_cohort", parent_name(&record->member),
                          "root_cohort", root->is_queue ? "" : root->name),
                   1);
    }
}

static void expose_queue_status(struct exposition *out, const struct store *store)
{
    expose_family(out, "kueue_cluster_queue_status", "gauge",
                  "1 for the status that the queue is in.");
    TABLE_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record) {
        if (!queue->record.exists)
            continue;

        struct condition condition = member_active(store, &queue->member);
        bool active = condition.status == TRUTH_TRUE, terminating = queue->record.object->deleted;

        expose(out, LABELS("cluster_queue", queue->member.name, "status", "active"), active);
        expose(out, LABELS("cluster_queue", queue->member.name, "status", "pending"),
               !active && !terminating);
        expose(out, LABELS("cluster_queue", queue->member.name, "status", "terminating"),
               terminating);
        free(condition.message);
    }
}

void expose_kueue(struct exposition *out, const struct engine *engine)
{
    const struct store *store = engine_store(engine);

    for (size_t i = 0; i < ARRAY_SIZE(cell_families); i++) {
        expose_family(out, cell_families[i].name, "gauge", cell_families[i].help);
        TABLE_FOR_EACH (record, store, cell_families[i].kind, struct member_record)
            if (is_exported(record))
                expose_cells(out, &record->member, &cell_families[i]);
    }
    expose_places(out, store, KIND_COHORT, "kueue_cohort_info", "cohort");
    expose_places(out, store, KIND_CLUSTER_QUEUE, "kueue_cluster_queue_info", "cluster_queue");
    expose_queue_status(out, store);
}
