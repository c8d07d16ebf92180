/* An AdmissionCheck's status is its own controller's. That may be one of the engine's. */
#include "internal.h"

static bool is_named_by_a_queue(const struct store *store, atom name)
{
    TABLE_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record)
        if (queue_names_check(queue, name))
            return true;
    return false;
}

static bool plan_check(const struct engine *engine, struct key key, struct write *write)
{
    const struct api_admission_check *check =
        store_object(engine->store, KIND_ADMISSION_CHECK, key);
    struct status status;

    if (!check)
        return false;
    if (patch_plan_guard(engine, write, KIND_ADMISSION_CHECK, &check->object, is_named_by_a_queue))
        return true;

    const struct check_controller *controller = engine_check_controller(engine, check->controller);
    if (!controller || engine->config->mode != MODE_ENFORCE)
        return false;

    struct condition active = controller->check_active(controller, check);
    if (active.status == TRUTH_UNKNOWN)
        return false;
    status_begin(&status, engine, KIND_ADMISSION_CHECK, &check->object, write);
    status_announce(&status, "Active", active);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct reconciler admission_check_reconciler = {.plan = plan_check};
