/* What one admission check asks of the autoscaler, for one reservation of a Workload. */
#ifndef COHORTD_RECONCILE_PROVISIONING_ORDER_H
#define COHORTD_RECONCILE_PROVISIONING_ORDER_H

#include "cohortd/provisioning.h"
#include "cohortd/store.h"

/* One pod set of the request, which stands for one or more of the Workload's. */
struct order_line {
    const cJSON *template;
    const struct pod_set_assignment *assigned; /* The first of them. */
    VEC(atom) pod_sets;                        /* Borrowed. */
    char *template_name;
    int64_t count;
};

struct order {
    const struct store *store;
    const struct api_workload *workload;
    const struct check_state *check;
    const struct api_provisioning_config *config; /* NULL if there is no sound one. */
    int64_t attempt;
    char *name, *reservation;
    const struct api_provisioning_request *request; /* NULL unless there is one that counts. */

    /* Only while the check is Pending, and has a config. */
    cJSON *pod_sets;
    VEC(struct order_line) lines;
};

/* The config that an AdmissionCheck names. Else NULL, with the cause in *problem if that is given.
 */
const struct api_provisioning_config *
check_provisioning_config(const struct store *store, const struct api_admission_check *check,
                          char **problem);

/* False, with nothing to close, unless the check is for provisioning and the Workload holds quota
 * that it is not about to give up. */
bool order_open(struct order *order, const struct store *store, const struct api_workload *workload,
                const struct check_state *check);
void order_close(struct order *order);

/* Whether the Workload controls the object, and it was made for this reservation. */
bool order_owns(const struct order *order, const struct api_provision *provision);

/* Sets *problem instead, if the pods cannot be told. */
cJSON *order_template(const struct order *order, const struct order_line *line, char **problem);
cJSON *order_request(const struct order *order);

/* The patch that passes a template on to the request, so that it goes with that. */
cJSON *order_handover(const struct order *order);

/* The podSetUpdates that send pods to what the request has provisioned. */
cJSON *order_updates(const struct order *order);

#endif
