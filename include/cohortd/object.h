/* What all API objects have in common, and the table of the kinds that cohortd knows. */
#ifndef COHORTD_OBJECT_H
#define COHORTD_OBJECT_H

#include "cohortd/schema.h"

#define KUEUE_GROUP "kueue.x-k8s.io"
#define KUEUE_API_VERSION KUEUE_GROUP "/v1beta2"
#define KUEUE_NAME(name) KUEUE_GROUP "/" name

enum truth { TRUTH_UNKNOWN, TRUTH_FALSE, TRUTH_TRUE };

extern const struct choice truth_choices[];

struct condition {
    atom type, reason, message;
    int64_t since; /* lastTransitionTime */
    int64_t generation;
    enum truth status;
};

typedef VEC(struct condition) condition_vec;

const struct condition *conditions_find(const condition_vec *conditions, const char *type);
bool conditions_hold(const condition_vec *conditions, const char *type);

/* The first member of every decoded object. A kind fills only what is used of it. */
struct object {
    struct key key;
    atom uid;
    char *version;
    int64_t generation;
    int64_t created, deleted; /* 0 if not set. */
    label_vec labels;
    atom_vec finalizers;
    condition_vec conditions;
    digest_vec status; /* Of each member of the status, to tell whether a write is needed. */
    char *error;       /* Why the object is malformed or invalid. The rest is what could be read. */
};

enum kind_id {
    KIND_COHORT,
    KIND_CLUSTER_QUEUE,
    KIND_LOCAL_QUEUE,
    KIND_RESOURCE_FLAVOR,
    KIND_MULTIKUEUE_CLUSTER,
    KIND_MULTIKUEUE_CONFIG,
    KIND_ADMISSION_CHECK,
    KIND_WORKLOAD_PRIORITY_CLASS,
    KIND_PRIORITY_CLASS,
    KIND_LIMIT_RANGE,
    KIND_RUNTIME_CLASS,
    KIND_WORKLOAD,
    KIND_NAMESPACE,
    KIND_NODE,
    KIND_POD,
    KIND_SECRET, /* This kind and those after it are followed only where they are needed. */
    KIND_JOB,
    KIND_JOB_SET,
    KIND_QUEUED_POD, /* A second, fuller view of the pods that wait behind our gate or once did. */
    KIND_STATEFUL_SET,
    KIND_DEPLOYMENT,
    KIND_COUNT,
};

/* A set of kinds. */
#define KIND_BIT(id) (UINT32_C(1) << (id))

#define JOB_KINDS (KIND_BIT(KIND_COUNT) - KIND_BIT(KIND_JOB))

struct kind {
    const char *name, *plural, *api_version;
    const char *selector; /* If only objects with some label are of interest. */
    bool namespaced;
    bool optional; /* Its CRD need not be installed. */
    size_t size;
    const struct field *fields;
    /* Optional: applies defaults and checks what the fields alone cannot. Returns an error. */
    char *(*finish)(struct object *object);
    /* Optional: frees what `finish` added, and any annex. */
    void (*destroy)(struct object *object);
};

const struct kind *kind_of(enum kind_id id) NEVER_NULL;

/* The URL path of an object; with no name, of its collection. `subresource` may be NULL. */
char *kind_path(const struct kind *kind, struct key key, const char *subresource) NEVER_NULL;

/* Always gives an object: look at its `error`, and at whether it has a name. */
struct object *object_decode(const struct kind *kind, struct span json) NEVER_NULL;
void object_free(const struct kind *kind, struct object *object);

/* Sets the finalizers in a merge patch to those of the object, with or without one. */
void object_patch_finalizer(cJSON *patch, const struct object *object, const char *finalizer,
                            bool present);

struct owner {
    atom api_version, kind, name, uid;
    bool is_controller;
};

typedef VEC(struct owner) owner_vec;

/* NULL if none of them is the controller. */
const struct owner *owners_controller(const owner_vec *owners);

/* One of JOB_KINDS, or KIND_COUNT. */
enum kind_id owner_kind(const struct owner *owner);

/* "namespace/name" or "name". */
char *key_format(struct key key) NEVER_NULL;

/* Orders two resourceVersions of one kind. */
int version_compare(const char *a, const char *b);

#endif
