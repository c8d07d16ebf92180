/* Kueue's gauges for LocalQueues. */
#include "cohortd/views.h"
#include "metrics.h"

#include <stdlib.h>

#define LOCAL_QUEUE(queue) \
    "name", (queue)->record.key.name, "namespace", (queue)->record.key.namespace

bool local_queue_is_exported(const struct store *store, const struct local_queue_record *queue)
{
    const struct selector *selector = &store->configuration->local_queue_metrics;

    return queue && queue->record.exists && !store->configuration->hides_local_queue_metrics &&
           (!selector->present || selector_matches(selector, &queue->record.object->labels));
}

int64_t count_finished(const struct local_queue_record *queue)
{
    int64_t count = 0;

    LIST_FOR_EACH (workload, &queue->workloads, struct workload_record, local_queue_link)
        count += !workload->core.shape;
    return count;
}

static struct hindrance hindrance_of(const struct workload_record *workload)
{
    const struct api_condition *reserved =
        conditions_find(&workload->record.object->conditions, "QuotaReserved");

    if (reserved && reserved->status == TRUTH_TRUE)
        return (struct hindrance){"UnsatisfiedAdmissionChecks", "", 1};
    return (struct hindrance){"NoReservation",
                              reserved ? or_empty(reserved->reason) : "PendingEvaluation", 1};
}

static void add_hindrance(hindrance_vec *hindrances, struct hindrance one)
{
    VEC_FOR_EACH (known, hindrances) {
        if (strcmp(known->reason, one.reason) == 0 && strcmp(known->cause, one.cause) == 0) {
            known->count++;
            return;
        }
    }
    VEC_PUSH(hindrances, one);
}

void count_unadmitted(const struct local_queue_record *queue, hindrance_vec *hindrances)
{
    LIST_FOR_EACH (workload, &queue->workloads, struct workload_record, local_queue_link)
        if (workload->core.shape && !workload->core.admitted)
            add_hindrance(hindrances, hindrance_of(workload));
}

/* ---- The samples of one queue ---- */

struct scrape {
    struct exposition *out;
    const struct store *store;
};

static const char *cluster_queue_of(const struct local_queue_record *queue)
{
    return queue->cluster_queue ? queue->cluster_queue->member.name : "";
}

static void pending(struct scrape scrape, const struct local_queue_record *queue)
{
    int64_t active = 0;

    LIST_FOR_EACH (workload, &queue->workloads, struct workload_record, local_queue_link)
        active += workload_is_active(&workload->core);
    expose(scrape.out, LABELS(LOCAL_QUEUE(queue), "status", "active"), (double)active);
    expose(scrape.out, LABELS(LOCAL_QUEUE(queue), "status", "inadmissible"),
           (double)(queue->pending - active));
}

static void reserving(struct scrape scrape, const struct local_queue_record *queue)
{
    expose(scrape.out, LABELS(LOCAL_QUEUE(queue)), (double)queue->reserving);
}

static void admitted(struct scrape scrape, const struct local_queue_record *queue)
{
    expose(scrape.out, LABELS(LOCAL_QUEUE(queue)), (double)queue->admitted);
}

static void finished(struct scrape scrape, const struct local_queue_record *queue)
{
    expose(scrape.out, LABELS(LOCAL_QUEUE(queue)), (double)count_finished(queue));
}

static void unadmitted(struct scrape scrape, const struct local_queue_record *queue)
{
    hindrance_vec hindrances = {0};

    count_unadmitted(queue, &hindrances);
    VEC_FOR_EACH (hindrance, &hindrances)
        expose(scrape.out,
               LABELS(LOCAL_QUEUE(queue), "cluster_queue", cluster_queue_of(queue),
                      HINDRANCE(hindrance)),
               (double)hindrance->count);
    vec_free(&hindrances);
}

static void holdings(struct scrape scrape, const struct local_queue_record *queue,
                     bool only_admitted)
{
    if (!queue->cluster_queue)
        return;
    VEC_FOR_EACH (cell, &queue->cluster_queue->member.cells) {
        struct flavor_resource fr = (*cell)->own.fr;
        struct local_usage local = local_queue_usage(queue, fr);

        expose(scrape.out, LABELS(LOCAL_QUEUE(queue), "flavor", fr.flavor, "resource", fr.resource),
               amount_in_units(fr.resource, only_admitted ? local.admitted : local.reserved));
    }
}

static void reservation(struct scrape scrape, const struct local_queue_record *queue)
{
    holdings(scrape, queue, false);
}

static void usage(struct scrape scrape, const struct local_queue_record *queue)
{
    holdings(scrape, queue, true);
}

static void status(struct scrape scrape, const struct local_queue_record *queue)
{
    struct condition active = local_queue_active(scrape.store, queue);

    expose(scrape.out, LABELS(LOCAL_QUEUE(queue), "active", "True"), active.status == TRUTH_TRUE);
    expose(scrape.out, LABELS(LOCAL_QUEUE(queue), "active", "False"), active.status == TRUTH_FALSE);
    expose(scrape.out, LABELS(LOCAL_QUEUE(queue), "active", "Unknown"),
           active.status == TRUTH_UNKNOWN);
    free(active.message);
}

static void fair_sharing_usage(struct scrape scrape, const struct local_queue_record *queue)
{
    if (scrape.store->configuration->usage.is_on)
        expose(scrape.out, LABELS(LOCAL_QUEUE(queue), "cluster_queue", cluster_queue_of(queue)),
               queue->tenant.usage);
}

void expose_local_queues(struct exposition *out, const struct store *store)
{
    static const struct {
        const char *name, *help;
        void (*samples)(struct scrape scrape, const struct local_queue_record *queue);
    } families[] = {
        {"kueue_local_queue_pending_workloads", "Workloads with no quota.", pending},
        {"kueue_local_queue_reserving_active_workloads", "Workloads that hold quota.", reserving},
        {"kueue_local_queue_admitted_active_workloads", "Workloads that are admitted.", admitted},
        {"kueue_local_queue_finished_workloads",
         "Workloads that have finished and are still there.", finished},
        {"kueue_local_queue_unadmitted_workloads", "Workloads that are not admitted, by why.",
         unadmitted},
        {"kueue_local_queue_resource_reservation", "Quota that the queue's Workloads hold.",
         reservation},
        {"kueue_local_queue_resource_usage", "Quota that its admitted Workloads hold.", usage},
        {"kueue_local_queue_status", "1 for the status of its Active condition.", status},
        {"kueue_local_queue_admission_fair_sharing_usage",
         "The weighted usage by which it takes its turn.", fair_sharing_usage},
    };

    for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
        expose_family(out, families[i].name, "gauge", families[i].help);
        TABLE_FOR_EACH (queue, store, KIND_LOCAL_QUEUE, struct local_queue_record)
            if (local_queue_is_exported(store, queue))
                families[i].samples((struct scrape){out, store}, queue);
    }
}
