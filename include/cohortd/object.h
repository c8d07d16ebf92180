/* What all API objects have in common, and the table of the kinds that cohortd knows. */
#ifndef COHORTD_OBJECT_H
#define COHORTD_OBJECT_H

#include "cohortd/schema.h"

#define KUEUE_GROUP "kueue.x-k8s.io"
#define KUEUE_API_VERSION KUEUE_GROUP "/v1beta2"
#define KUEUE_NAME(name) KUEUE_GROUP "/" name

enum truth { TRUTH_UNKNOWN, TRUTH_FALSE, TRUTH_TRUE };

extern const struct choice truth_choices[];

struct api_condition {
    atom type, reason, message;
    int64_t since; /* lastTransitionTime */
    int64_t generation;
    enum truth status;
};

typedef VEC(struct api_condition) condition_vec;

const struct api_condition *conditions_find(const condition_vec *conditions, const char *type);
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

/* The kinds that code refers to by name. Other kinds of job get the ids that follow. */
enum kind_id {
    KIND_COHORT,
    KIND_CLUSTER_QUEUE,
    KIND_LOCAL_QUEUE,
    KIND_RESOURCE_FLAVOR,
    KIND_MULTIKUEUE_CLUSTER,
    KIND_MULTIKUEUE_CONFIG,
    KIND_ADMISSION_CHECK,
    KIND_TOPOLOGY,
    KIND_WORKLOAD_PRIORITY_CLASS,
    KIND_PRIORITY_CLASS,
    KIND_LIMIT_RANGE,
    KIND_RUNTIME_CLASS,
    KIND_WORKLOAD,
    KIND_NAMESPACE,
    KIND_NODE,
    KIND_POD,
    KIND_SECRET,
    KIND_TOPOLOGY_POD, /* Another view of the pods that topology places, until they have a node. */
    KIND_JOB,
    KIND_QUEUED_POD, /* A second, fuller view of the pods that wait behind our gate or once did. */
    KIND_STATEFUL_SET,
    KIND_DEPLOYMENT,
    KIND_LEADER_WORKER_SET,
    KIND_LEADER_WORKER_GROUP, /* One replica of a LeaderWorkerSet, which the store derives from it.
                               */
    KIND_TRAINING_RUNTIME,
    KIND_CLUSTER_TRAINING_RUNTIME,
    KIND_PROVISIONING_CONFIG,
    KIND_PROVISIONING_REQUEST,
    KIND_POD_TEMPLATE,
    KIND_DEVICE_CLASS,
    KIND_RESOURCE_SLICE,
    KIND_CLAIM_TEMPLATE,
    KIND_RESOURCE_CLAIM,
    KIND_CLAIM_HOLDER, /* Stands in for a pod, for an allocated ResourceClaim that has none. */
    KIND_USAGE_RECORD,
    KIND_NONE = UINT16_MAX,
};

/* For KINDS(): what is watched once devices are charged. */
#define DEVICE_KINDS KIND_RESOURCE_SLICE, KIND_CLAIM_TEMPLATE, KIND_RESOURCE_CLAIM

/* What cohortd needs a kind for, which decides when it is watched and what waits for it. */
enum kind_role {
    ROLE_QUOTA,     /* Must be synced before any write. */
    ROLE_WORKERS,   /* Must be synced at the start, and later only for MultiKueue. */
    ROLE_JOB,       /* Watched in enforce mode. Must be synced before any write, unless optional. */
    ROLE_ON_DEMAND, /* Watched once something needs it. */
    ROLE_RUNTIME,   /* Holds the templates of TrainJobs, and is watched if they are. */
    ROLE_PROVISIONING, /* Watched in enforce mode. Only provisioning waits for it. */
    ROLE_USAGE,        /* Watched unless in shadow mode. Only budgets wait for it. */
    ROLE_DERIVED,      /* Never watched. */
};

struct kind {
    const char *name, *plural, *api_version;
    const char *selector; /* If only objects with some label are of interest. */
    enum kind_role role;
    bool namespaced;
    bool optional;                     /* Its CRD need not be installed. */
    bool is_registered;                /* It is not built in. */
    const struct job_adapter *adapter; /* For a kind of job that can be suspended. */
    size_t size;
    const struct field *fields;
    const struct protobuf_form *protobuf; /* If it is best listed so. */
    /* Optional: applies defaults and checks what the fields alone cannot. Returns an error. */
    char *(*finish)(struct object *object);
    /* Optional: frees what `finish` added, and any annex. */
    void (*destroy)(struct object *object);
};

/* ---- The registry ---- */

const struct kind *kind_of(enum kind_id id) NEVER_NULL;
size_t kind_count(void);

#define KIND_FOR_EACH(id) for (enum kind_id id = 0; (size_t)(id) < kind_count(); (id)++)

/* The first kind with that name in any case, or KIND_NONE. */
enum kind_id kind_named(const char *name);

/* Adds a kind of job for the rest of the process's life. No store or informer may exist yet. */
enum kind_id kind_register(struct kind *kind);

/* For a kind that was registered with a guess, once discovery has told. */
void kind_correct_plural(enum kind_id id, const char *plural);

/* The kind with that apiVersion and name, or KIND_NONE. One that was registered goes first. */
enum kind_id kind_find(const char *api_version, const char *name);

/* Its API group; empty for the core group. */
struct span kind_group(const struct kind *kind);

/* These two accept KIND_NONE. */
bool kind_is_job(enum kind_id id);
const struct job_adapter *kind_adapter(enum kind_id id);

/* Whether it is a kind of job whose Workloads another controller makes. Accepts KIND_NONE. */
bool kind_is_external(enum kind_id id);

/* A set of kinds is an array that ends with KIND_NONE. */
#define KINDS(...) ((const enum kind_id[]){__VA_ARGS__, KIND_NONE})

bool kinds_contain(const enum kind_id *kinds, enum kind_id id);

/* ---- Objects ---- */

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

/* Appends it to a list of ownerReferences, and returns the item. */
cJSON *owner_append(cJSON *references, const struct owner *owner);

/* A kind of job, or KIND_NONE. */
enum kind_id owner_kind(const struct owner *owner);

/* "namespace/name" or "name". */
char *key_format(struct key key) NEVER_NULL;

/* Orders two resourceVersions of one kind. */
int version_compare(const char *a, const char *b);

#endif
