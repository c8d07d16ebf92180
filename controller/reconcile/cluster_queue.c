#include "member.h"

static void list_ignored(struct status *status, const struct api_cluster_queue *spec)
{
    struct buf ignored = {0};

    if (string_equal(spec->admission_mode, "UsageBasedAdmissionFairSharing"))
        buf_puts(&ignored, "spec.admissionScope");
    if (spec->has_concurrent_admission) {
        buf_separate(&ignored, ", ");
        buf_puts(&ignored, "spec.concurrentAdmissionPolicy");
    }
    status_list_ignored(status, &ignored);
}

static bool plan_cluster_queue(void *reconciler_, struct key key, struct write *write)
{
    const struct reconciler *reconciler = reconciler_;
    const struct member_record *queue = store_find(reconciler->store, KIND_CLUSTER_QUEUE, key);
    struct status status;

    if (!queue || !queue->record.exists)
        return false;
    status_begin(&status, reconciler, KIND_CLUSTER_QUEUE, queue->record.object, write);
    status_add_member(&status, &queue->member);
    list_ignored(&status, (const struct api_cluster_queue *)queue->record.object);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct write_class cluster_queue_writes = {"ClusterQueue", plan_cluster_queue,
                                                 .done = status_written};
