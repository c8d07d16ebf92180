/* `queue`: what waits, in order, with the cause and the expected start. */
#include "../cluster/dry_run.h"
#include "../cluster/expected.h"
#include "../command.h"
#include "../json_walk.h"
#include "../output/report.h"

static const struct column columns[] = {
    {"CLUSTERQUEUE", .path = "clusterQueue"},
    {"POSITION", .path = "position"},
    {"NAMESPACE", .path = "namespace"},
    {"NAME", .path = "name"},
    {"PRIORITY", .path = "priority"},
    {"LIMIT", "timeLimitSeconds", .unit = UNIT_SECONDS},
    {"WAITED", "waitedSeconds", .unit = UNIT_SECONDS},
    {"REASON", .path = "reason"},
    {"EXPECTED-START", .path = "expectedStart"},
    {"IN", "startsInSeconds", UNIT_SECONDS, .presence = SHOWN_IF_USED},
    {"NOTE", "startNote", .presence = SHOWN_IF_USED},
    {"MESSAGE", "message", .presence = SHOWN_IF_WIDE},
    {0},
};

typedef VEC(const struct workload_record *) workload_vec;

/* Those that can have quota now, then those in the queue, then those that are kept out of it. */
static int stage_of(const struct workload_record *workload)
{
    return workload->admission ? 0 : 1 + !workload->core.class;
}

static int in_order(const void *a_, const void *b_)
{
    const struct workload_record *a = *(const struct workload_record *const *)a_,
                                 *b = *(const struct workload_record *const *)b_;
    int order = strcmp(or_empty(workload_cluster_queue(a)), or_empty(workload_cluster_queue(b)));

    if (!order)
        order = COMPARE(stage_of(a), stage_of(b));
    return order
               ? order
               : COMPARE(workload_before(&b->core, &a->core), workload_before(&a->core, &b->core));
}

static struct condition cause_of(const struct cluster *cluster,
                                 const struct workload_record *workload)
{
    const struct api_condition *written =
        conditions_find(&workload->record.object->conditions, "QuotaReserved");

    if (workload->admission)
        return condition_make(TRUTH_TRUE, "Fits", "It can have its quota now");
    if (!cluster_is_partial(cluster))
        return workload_standing(cluster->store, workload);
    if (written)
        return condition_make(TRUTH_FALSE, written->reason, "%s", or_empty(written->message));
    return condition_make(TRUTH_UNKNOWN, "Unknown", "No controller has written why it waits");
}

static cJSON *describe(const struct cluster *cluster, const struct workload_record *workload,
                       int64_t position)
{
    cJSON *item = item_create(workload->record.key.name, workload->record.key.namespace);
    struct condition cause = cause_of(cluster, workload);

    json_add_string(item, "clusterQueue", workload_cluster_queue(workload));
    json_add_string(item, "queue", workload_spec(workload)->queue_name);
    if (workload->core.class && !cluster_is_partial(cluster))
        json_add_int(item, "position", position);
    json_add_int(item, "priority", workload->core.priority);
    if (workload_total_limit(workload) != NEVER)
        json_add_int(item, "timeLimitSeconds", workload_total_limit(workload) / SECOND);
    json_add_int(item, "waitedSeconds",
                 MAX(0, cluster->store->now - workload->core.queued_at) / SECOND);
    json_add_string(item, "reason", cause.reason);
    json_add_string(item, "message", cause.message);
    free(cause.message);
    return item;
}

static workload_vec find_waiting(const struct cluster *cluster, const char *queue)
{
    workload_vec waiting = {0};

    TABLE_FOR_EACH (workload, cluster->store, KIND_WORKLOAD, struct workload_record)
        if (workload->pending && (!queue || string_equal(workload_cluster_queue(workload), queue)))
            VEC_PUSH(&waiting, workload);
    if (!cluster_is_partial(cluster))
        dry_run_decisions(cluster->store);
    VEC_SORT(&waiting, in_order);
    return waiting;
}

static void report_waiting(const struct cluster *cluster, const char *queue, struct report *report)
{
    const char *namespace = cluster_scope(cluster, true);
    workload_vec waiting = find_waiting(cluster, queue);
    int64_t now = cluster->store->now, position = 0;
    const struct queue *last = NULL;
    VEC(cJSON *) items = {0};

    VEC_FOR_EACH (item, &waiting) {
        const struct workload_record *workload = *item;

        if (workload->core.class) {
            position = workload->core.queue == last ? position + 1 : 1;
            last = workload->core.queue;
        }
        if (!namespace || strcmp(namespace, workload->record.key.namespace) == 0)
            VEC_PUSH(&items, describe(cluster, workload, position));
    }
    add_expected_starts(cluster, items.items, items.count);
    VEC_FOR_EACH (item, &items) {
        int64_t start;

        if (time_parse(text_at(*item, "expectedStart"), &start))
            json_add_int(*item, "startsInSeconds", MAX(0, start - now + SECOND - 1) / SECOND);
        report_add(report, *item);
    }
    vec_free(&items);
    vec_free(&waiting);
}

static char *run(const struct options *options, struct cluster *cluster)
{
    struct report report = {options, columns, .keeps_order = true, .nothing = "No Workload waits"};
    const char *queue = options->operands[0];
    char *error = cluster_load_quotas(cluster);

    if (!error && queue && cluster_knows(cluster, KINDS(KIND_CLUSTER_QUEUE)) &&
        !store_object(cluster->store, KIND_CLUSTER_QUEUE, cluster_key(atom_find(queue))))
        error = xasprintf("there is no ClusterQueue \"%s\"", queue);
    if (!error) {
        cluster_warn_of_unread_settings(cluster);
        report_waiting(cluster, queue, &report);
    }
    report.partial = cluster_is_partial(cluster);
    return report_finish(&report, error);
}

const struct command queue_command = {
    .name = "queue",
    .operands = "[CLUSTERQUEUE]",
    .summary = "What waits, in order, with the cause and the expected start",
    .max_operands = 1,
    .flags = FLAGS_VIEW | FLAGS_LEDGER | FLAGS_SCHEDULER,
    .run = run,
};
