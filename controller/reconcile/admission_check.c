/* An AdmissionCheck's status is its own controller's. That is cohortd only for MultiKueue's. */
#include "status.h"

static bool is_named_by_a_queue(const struct store *store, atom name)
{
    TABLE_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record)
        if (queue_names_check(queue, name))
            return true;
    return false;
}

static struct finding find_active(const struct reconciler *reconciler,
                                  const struct api_admission_check *check)
{
    const struct api_multikueue_config *config = check_config(reconciler->store, check);
    if (!config)
        return finding_make(TRUTH_FALSE, "BadConfig",
                            "spec.parameters must name a MultiKueueConfig that exists");

    struct buf absent = {0};
    unsigned active = count_active_clusters(reconciler, config, &absent);
    struct finding finding = finding_make(active ? TRUTH_TRUE : TRUTH_FALSE,
                                          !active       ? "NoUsableClusters"
                                          : absent.size ? "SomeActiveClusters"
                                                        : "Active",
                                          "%u of %u clusters are active%s", active,
                                          config->clusters.count, buf_text(&absent));
    buf_free(&absent);
    return finding;
}

static bool plan_check(void *reconciler_, struct key key, struct write *write)
{
    const struct reconciler *reconciler = reconciler_;
    const struct api_admission_check *check =
        store_object(reconciler->store, KIND_ADMISSION_CHECK, key);
    struct status status;

    if (!check)
        return false;
    if (patch_plan_guard(reconciler, write, KIND_ADMISSION_CHECK, &check->object,
                         is_named_by_a_queue))
        return true;
    if (reconciler->options.mode != MODE_ENFORCE ||
        !store_multikueue_check(reconciler->store, key.name) ||
        !mirror_is_current(reconciler->mirror, WORKER_KINDS))
        return false;
    status_begin(&status, reconciler, KIND_ADMISSION_CHECK, &check->object, write);
    status_announce(&status, "Active", find_active(reconciler, check));
    return status_finish(&status, URGENCY_FIGURES);
}

const struct write_class admission_check_writes = {"AdmissionCheck", plan_check,
                                                   .done = patch_written};
