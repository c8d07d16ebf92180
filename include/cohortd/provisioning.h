/* The cluster autoscaler's ProvisioningRequests, and the settings by which they are made. */
#ifndef COHORTD_PROVISIONING_H
#define COHORTD_PROVISIONING_H

#include "cohortd/object.h"

#define AUTOSCALING_NAME(name) "autoscaling.x-k8s.io/" name

/* Annotations of a job or a Workload that start with this are parameters of its requests. */
#define PROVISIONING_PARAMETER_PREFIX "provreq." KUEUE_GROUP "/"

/* Tells the objects of one reservation from those of an earlier one, which have the same names. */
#define RESERVATION_ANNOTATION "cohortd.io/reservation"

enum merge_policy { MERGE_NOTHING, MERGE_SAME_TEMPLATES, MERGE_SAME_REQUIREMENTS };

/* An entry of a node selector, whose value is a detail of the autoscaler's answer. */
struct detail_selector {
    atom key, detail;
};

struct api_provisioning_config {
    struct object object;
    atom class;
    label_vec parameters;
    atom_vec managed_resources; /* Empty means all. */
    enum merge_policy merge;
    VEC(struct detail_selector) selectors;
    bool has_retries, has_backoff, has_longest_backoff;
    int64_t retries, backoff, longest_backoff; /* The last two are in seconds. */
};

/* A PodTemplate, and the part of a ProvisioningRequest that is like one. */
struct api_provision {
    struct object object;
    owner_vec owners;
    atom reservation; /* NULL in one that Kueue made. */
};

struct api_provisioning_request {
    struct api_provision provision;
    atom class;
    label_vec parameters, details;
    VEC(struct template_reference { atom name; }) templates;
};

/* The Workload that controls it, or NULL. */
const struct owner *provision_workload(const struct api_provision *provision);

bool provisioning_request_names(const struct api_provisioning_request *request,
                                const char *template);

/* The names that Kueue gives. */
char *provisioning_request_name(const char *workload, const char *check,
                                int64_t attempt) NEVER_NULL;
char *provisioning_template_name(const char *request, const char *pod_set) NEVER_NULL;

#endif
