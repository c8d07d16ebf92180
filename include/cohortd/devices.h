/* The kinds of dynamic resource allocation, as far as quota needs them. No CEL is evaluated. */
#ifndef COHORTD_DEVICES_H
#define COHORTD_DEVICES_H

#include "cohortd/object.h"

struct api_device_class {
    struct object object;
    atom extended_resource;
    VEC(struct device_selector { atom expression; }) selectors;
    atom driver; /* The one that its selectors confine it to, or NULL. */
};

struct device {
    atom name;
    atom consumes;         /* JSON, only while it is being decoded. */
    resource_vec consumed; /* Amounts, by counter. */
};

struct api_resource_slice {
    struct object object;
    atom driver, pool;
    atom node; /* NULL unless all its devices are on one. */
    int64_t pool_generation, count;
    VEC(struct device) devices; /* Those that consume counters. */
    atom shares;                /* JSON, only while it is being decoded. */
    resource_vec shared;        /* Amounts, by counter, over all its counter sets. */
};

/* Lets go of `devices`, which only a counter source needs. */
void resource_slice_forget_devices(struct api_resource_slice *slice);

struct device_alternative {
    atom name, class;
};

struct device_request {
    atom name, class, mode;
    int64_t count;
    bool has_selectors, is_for_admin;
    VEC(struct device_alternative) alternatives;
};

/* A ResourceClaimTemplate, and the part of a ResourceClaim that is like one. */
struct api_claim_template {
    struct object object;
    VEC(struct device_request) requests;
};

struct allocated_device {
    atom request, driver, pool, name;
    bool is_for_admin;
};

struct claim_consumer {
    atom group, resource, name;
};

struct claim_node_term {
    requirement_vec fields;
};

struct api_resource_claim {
    struct api_claim_template asks;
    atom queue_name;
    bool is_for_extended_resource; /* The scheduler made it for what a container requests. */
    VEC(struct allocated_device) devices;
    VEC(struct claim_consumer) consumers;
    VEC(struct claim_node_term) node_terms;
};

/* The DeviceClass from which one of its devices was allocated, or NULL. */
atom resource_claim_class(const struct api_resource_claim *claim,
                          const struct allocated_device *device);

/* The one node that its devices are on, or NULL. */
atom resource_claim_node(const struct api_resource_claim *claim);

#endif
