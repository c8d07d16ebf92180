/* An AdmissionCheck's status is its own controller's. Only its finalizer is kept here. */
#include "status.h"

static bool is_named_by_a_queue(const struct store *store, atom name)
{
    TABLE_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record)
        if (queue_names_check(queue, name))
            return true;
    return false;
}

static bool plan_check(void *reconciler_, struct key key, struct write *write)
{
    const struct reconciler *reconciler = reconciler_;
    const struct object *check = store_object(reconciler->store, KIND_ADMISSION_CHECK, key);

    return check &&
           patch_plan_guard(reconciler, write, KIND_ADMISSION_CHECK, check, is_named_by_a_queue);
}

const struct write_class admission_check_writes = {"AdmissionCheck", plan_check, patch_written};
