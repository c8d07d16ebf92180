/* Makes and deletes the ProvisioningRequests and PodTemplates of a Workload, whose key it is given.
 * Their names follow from the Workload, so a write that is repeated after a crash makes no second.
 */
#include "internal.h"
#include "provisioning_order.h"

/* Until then, a name that is taken may be ours, on its way through the watch. */
#define QUIET_FAILURES 3

enum { STEP_CREATES = 1 << 0, STEP_CLEARS_NAME = 1 << 1 };

typedef VEC(struct order) order_vec;

bool provisioning_concerns(const struct store *store, const struct workload_record *workload)
{
    if (!workload->record.exists)
        return false;
    if (workload->admission)
        VEC_FOR_EACH (check, &workload_spec(workload)->annex->checks) {
            const struct api_admission_check *object =
                store_object(store, KIND_ADMISSION_CHECK, cluster_key(check->name));

            if (object && string_equal(object->controller, PROVISIONING_CONTROLLER))
                return true;
        }
    return store_provisions(store, workload->record.key) != NULL;
}

static bool order_needs(const struct order *order, const struct record *record)
{
    if (record->kind == KIND_PROVISIONING_REQUEST)
        return order->request && &order->request->provision.object == record->object;
    if (!order_owns(order, (const struct api_provision *)record->object))
        return false;
    if (order->request)
        return provisioning_request_names(order->request, record->key.name);
    VEC_FOR_EACH (line, &order->lines)
        if (strcmp(line->template_name, record->key.name) == 0)
            return true;
    return false;
}

/* Deletes what no order needs, and passes each template on to its request. */
static bool plan_upkeep(const order_vec *orders, const struct record *record, struct write *write)
{
    if (record->object->deleted)
        return false;
    VEC_FOR_EACH (order, orders)
        if (order_needs(order, record))
            return record->kind == KIND_POD_TEMPLATE && order->request &&
                   patch_plan(write, record->kind, record->object, NULL, order_handover(order));
    return patch_plan_delete(write, record->kind, record->object, false);
}

static bool plan_creation(const struct order *order, enum kind_id kind, cJSON *manifest,
                          struct write *write)
{
    write->flags = STEP_CREATES;
    return patch_plan_create(write, kind, order->workload->object.key.namespace, manifest);
}

/* `old` has its name, and is left from an earlier request. It may be NULL. */
static bool plan_template(const struct order *order, const struct order_line *line,
                          const struct object *old, struct write *write)
{
    if (old && !old->deleted) {
        write->flags = STEP_CLEARS_NAME;
        return patch_plan_delete(write, KIND_POD_TEMPLATE, old, false);
    }

    char *problem;
    cJSON *template = order_template(order, line, &problem);

    free(problem); /* The check's message tells. */
    return template && plan_creation(order, KIND_POD_TEMPLATE, template, write);
}

/* The autoscaler fails a request whose templates it cannot find, so they go first. */
static bool plan_order(const struct engine *engine, const struct order *order, struct write *write)
{
    if (order->request || !order->lines.count || !order->workload->active)
        return false;
    VEC_FOR_EACH (line, &order->lines) {
        const struct api_provision *template = store_object(
            engine->store, KIND_POD_TEMPLATE,
            (struct key){order->workload->object.key.namespace, atom_find(line->template_name)});

        if (!template || template->object.deleted || !order_owns(order, template))
            return plan_template(order, line, template ? &template->object : NULL, write);
    }

    char *note = xasprintf("Created ProvisioningRequest %s", order->name);
    VEC_PUSH(&write->events, event_make(engine, KIND_WORKLOAD, &order->workload->object, false,
                                        "ProvisioningRequestCreated", note));
    free(note);
    return plan_creation(order, KIND_PROVISIONING_REQUEST, order_request(order), write);
}

static bool plan(const struct engine *engine, struct key key, struct write *write)
{
    const struct api_workload *workload = store_object(engine->store, KIND_WORKLOAD, key);
    const struct provisions *provisions = store_provisions(engine->store, key);
    order_vec orders = {0};
    bool planned = false;

    /* What a Workload leaves behind is the garbage collector's. */
    if (!workload || !store_are_current(engine->store, PROVISIONING_KINDS))
        return false;
    VEC_FOR_EACH (check, &workload->annex->checks) {
        struct order order;

        if (order_open(&order, engine->store, workload, check))
            VEC_PUSH(&orders, order);
    }
    write->urgency = URGENCY_DECISION;
    if (provisions)
        VEC_FOR_EACH (record, &provisions->records)
            planned = planned || plan_upkeep(&orders, *record, write);
    VEC_FOR_EACH (order, &orders) {
        planned = planned || plan_order(engine, order, write);
        order_close(order);
    }
    vec_free(&orders);
    return planned;
}

static void on_answered(struct engine *engine, struct key key, const struct write *write,
                        const struct kube_response *response)
{
    const struct workload_record *workload = store_find(engine->store, KIND_WORKLOAD, key);

    /* That template is not the Workload's, so its going would not be noticed. */
    if (write->flags & STEP_CLEARS_NAME)
        write_queue_mark(engine->queue, write->subject, key, URGENCY_FIGURES);
    if (workload && write->flags & STEP_CREATES &&
        (!response->error || write_is_rejected(response) || write->failures >= QUIET_FAILURES))
        store_set_provisioning_error(engine->store, workload, response->error);
}

const struct reconciler provisioning_reconciler = {plan, .answered = on_answered};
