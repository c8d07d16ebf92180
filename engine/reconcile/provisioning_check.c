/* The check controller for ProvisioningRequests: from the autoscaler's conditions to a check's
 * state.
 */
#include "internal.h"
#include "provisioning_order.h"

/* Why no request can be made, or all zero. While a kind is being listed, the status is unknown. */
static struct condition outage(const struct store *store)
{
    for (const enum kind_id *kind = PROVISIONING_KINDS; *kind != KIND_NONE; kind++) {
        const char *plural = kind_of(*kind)->plural;
        enum sync_state sync = store_sync(store, *kind);

        if (sync == SYNC_ABSENT)
            return condition_make(
                TRUTH_FALSE, "NotServed", "The cluster does not serve %s: install %s", plural,
                *kind == KIND_PROVISIONING_CONFIG ? "cohortd's CRDs"
                                                  : "the cluster autoscaler's CRD");
        if (sync == SYNC_BROKEN)
            return condition_make(TRUTH_FALSE, "CannotWatch",
                                  "cohortd cannot watch %s in %s; its log has the cause", plural,
                                  kind_of(*kind)->api_version);
        if (sync == SYNC_PENDING)
            return (struct condition){TRUTH_UNKNOWN, "Pending", NULL};
    }
    return (struct condition){0};
}

static struct condition check_active(const struct check_controller *self,
                                     const struct api_admission_check *check)
{
    const struct store *store = ((const struct provisioning *)self)->engine->store;
    struct condition fault = outage(store);

    if (fault.reason)
        return fault;
    if (!check_provisioning_config(store, check, &fault.message))
        return (struct condition){TRUTH_FALSE, "BadParametersRef", fault.message};
    return condition_make(TRUTH_TRUE, "Active", "The admission check is active");
}

/* ---- Answers. One with no message changes nothing. ---- */

static const struct api_condition *find_true(const struct order *order, const char *type)
{
    const struct api_condition *condition =
        conditions_find(&order->request->provision.object.conditions, type);

    return condition && condition->status == TRUTH_TRUE ? condition : NULL;
}

static char *quote(const struct api_condition *condition)
{
    return xstrdup(condition->message ? condition->message : condition->type);
}

static struct check_answer give_up_or_retry(const struct order *order,
                                            const struct api_condition *cause, const char *what)
{
    const struct api_provisioning_config *config = order->config;

    if (!config || order->attempt > config->retries)
        return (struct check_answer){CHECK_REJECTED, quote(cause), .is_warning = true};
    return (struct check_answer){
        CHECK_RETRY, error_wrap(quote(cause), "Retrying after %s", what), .is_warning = true,
        .requeue_after =
            MIN(config->backoff << MIN(order->attempt - 1, 31), config->longest_backoff)};
}

static struct check_answer follow_request(const struct order *order)
{
    const struct api_condition *found;

    if ((found = find_true(order, "Failed")))
        return give_up_or_retry(order, found, "failure");
    if ((found = find_true(order, "CapacityRevoked")))
        return (struct check_answer){CHECK_REJECTED, quote(found), .is_warning = true};

    /* Every booking expires in the end. By then, pods that were admitted hold the nodes. */
    if ((found = find_true(order, "BookingExpired")) &&
        !conditions_hold(&order->workload->object.conditions, "Admitted"))
        return give_up_or_retry(order, found, "booking expired");
    if (order->check->state == CHECK_READY)
        return (struct check_answer){0};
    if ((found = find_true(order, "Provisioned")))
        return (struct check_answer){CHECK_READY, quote(found),
                                     .pod_set_updates = order_updates(order)};

    found = conditions_find(&order->request->provision.object.conditions, "Provisioned");
    found = found && found->message ? found : find_true(order, "Accepted");
    return (struct check_answer){
        CHECK_PENDING,
        .message = found ? quote(found)
                         : xasprintf("No autoscaler has accepted ProvisioningRequest %s yet",
                                     order->name)};
}

static char *why_no_request(const struct order *order)
{
    const struct provisions *provisions =
        store_provisions(order->store, order->workload->object.key);
    char *problem = NULL;

    VEC_FOR_EACH (line, &order->lines)
        if (!problem)
            cJSON_Delete(order_template(order, line, &problem));
    if (!problem && provisions)
        problem = xstrdup(provisions->error);
    return error_wrap(problem, "Cannot make ProvisioningRequest %s", order->name);
}

static struct check_answer answer_order(const struct order *order)
{
    const struct store *store = order->store;
    struct condition fault = outage(store);
    bool is_pending = order->check->state == CHECK_PENDING;

    if (!fault.reason && is_pending && !order->config)
        check_provisioning_config(
            store, store_object(store, KIND_ADMISSION_CHECK, cluster_key(order->check->name)),
            &fault.message);
    if (fault.reason || fault.message) {
        if (!is_pending)
            string_replace(&fault.message, NULL);
        return (struct check_answer){CHECK_PENDING, fault.message, .is_warning = true};
    }
    if (order->request)
        return follow_request(order);
    if (!is_pending)
        return (struct check_answer){0};
    if (!order->lines.count)
        return (struct check_answer){CHECK_READY,
                                     .message = xstrdup("No pod set needs provisioning")};
    return (struct check_answer){CHECK_PENDING, why_no_request(order), .is_warning = true};
}

static struct check_answer answer_check(const struct check_controller *self,
                                        const struct api_workload *workload,
                                        const struct check_state *check)
{
    const struct store *store = ((const struct provisioning *)self)->engine->store;
    struct order order;

    if (check->state == CHECK_RETRY || check->state == CHECK_REJECTED || !workload->active ||
        !order_open(&order, store, workload, check))
        return (struct check_answer){0};

    struct check_answer answer = answer_order(&order);
    order_close(&order);
    return answer;
}

/* ---- The controller ---- */

void provisioning_mark_all(struct engine *engine)
{
    engine_mark_all(engine, KIND_ADMISSION_CHECK);
    TABLE_FOR_EACH (workload, engine->store, KIND_WORKLOAD, struct workload_record)
        if (provisioning_concerns(engine->store, workload))
            engine_mark(engine, KIND_WORKLOAD, workload->record.key);
}

static void follow_record(struct check_controller *self, const struct record *record)
{
    const struct api_admission_check *check =
        record->kind == KIND_ADMISSION_CHECK ? (const void *)record->object : NULL;

    if (record->kind == KIND_PROVISIONING_CONFIG ||
        (check && !record->restated && string_equal(check->controller, PROVISIONING_CONTROLLER)))
        provisioning_mark_all(((struct provisioning *)self)->engine);
}

void provisioning_start(struct engine *engine)
{
    engine->provisioning = (struct provisioning){
        {PROVISIONING_CONTROLLER, "AdmissionCheckUpdated", check_active,
         .answer_check = answer_check, .record_changed = follow_record},
        engine,
    };
    engine_add_check_controller(engine, &engine->provisioning.controller);
}
