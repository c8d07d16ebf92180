/* Every kind that cohortd knows. */
#include <assert.h>
#include <strings.h>

#include "cohortd/job_adapter.h"
#include "fields.h"

/* A new kind of job is a file in jobs/, and a line here. */
#define MORE_JOB_KINDS(X)     \
    X(app_wrapper_kind)       \
    X(jax_job_kind)           \
    X(job_set_kind)           \
    X(mpi_job_kind)           \
    X(paddle_job_kind)        \
    X(pytorch_job_kind)       \
    X(ray_cluster_kind)       \
    X(ray_job_kind)           \
    X(ray_service_kind)       \
    X(spark_application_kind) \
    X(tf_job_kind)            \
    X(train_job_kind)         \
    X(xgboost_job_kind)       \
    /* The end of the list. */

#define DECLARE(name) extern const struct kind name;
#define ADDRESS(name) &(name),

MORE_JOB_KINDS(DECLARE)

static const struct kind *const built_in[] = {
    [KIND_COHORT] = &cohort_kind,
    [KIND_CLUSTER_QUEUE] = &cluster_queue_kind,
    [KIND_LOCAL_QUEUE] = &local_queue_kind,
    [KIND_RESOURCE_FLAVOR] = &resource_flavor_kind,
    [KIND_MULTIKUEUE_CLUSTER] = &multikueue_cluster_kind,
    [KIND_MULTIKUEUE_CONFIG] = &multikueue_config_kind,
    [KIND_ADMISSION_CHECK] = &admission_check_kind,
    [KIND_TOPOLOGY] = &topology_kind,
    [KIND_WORKLOAD_PRIORITY_CLASS] = &workload_priority_class_kind,
    [KIND_PRIORITY_CLASS] = &priority_class_kind,
    [KIND_LIMIT_RANGE] = &limit_range_kind,
    [KIND_RUNTIME_CLASS] = &runtime_class_kind,
    [KIND_WORKLOAD] = &workload_kind,
    [KIND_NAMESPACE] = &namespace_kind,
    [KIND_NODE] = &node_kind,
    [KIND_POD] = &pod_kind,
    [KIND_SECRET] = &secret_kind,
    [KIND_TOPOLOGY_POD] = &topology_pod_kind,
    [KIND_JOB] = &job_kind,
    [KIND_QUEUED_POD] = &queued_pod_kind,
    [KIND_STATEFUL_SET] = &stateful_set_kind,
    [KIND_DEPLOYMENT] = &deployment_kind,
    [KIND_LEADER_WORKER_SET] = &leader_worker_set_kind,
    [KIND_LEADER_WORKER_GROUP] = &leader_worker_group_kind,
    [KIND_TRAINING_RUNTIME] = &training_runtime_kind,
    [KIND_CLUSTER_TRAINING_RUNTIME] = &cluster_training_runtime_kind,
    [KIND_PROVISIONING_CONFIG] = &provisioning_config_kind,
    [KIND_PROVISIONING_REQUEST] = &provisioning_request_kind,
    [KIND_POD_TEMPLATE] = &pod_template_kind,
    [KIND_DEVICE_CLASS] = &device_class_kind,
    [KIND_RESOURCE_SLICE] = &resource_slice_kind,
    [KIND_CLAIM_TEMPLATE] = &claim_template_kind,
    [KIND_RESOURCE_CLAIM] = &resource_claim_kind,
    [KIND_CLAIM_HOLDER] = &claim_holder_kind,
    [KIND_USAGE_RECORD] = &usage_record_kind,
    MORE_JOB_KINDS(ADDRESS)};

/* Process-wide, like the table of atoms. It is filled at the start. */
static VEC(struct kind *) registered;

size_t kind_count(void)
{
    return ARRAY_SIZE(built_in) + registered.count;
}

const struct kind *kind_of(enum kind_id id)
{
    assert((size_t)id < kind_count());
    if ((size_t)id < ARRAY_SIZE(built_in))
        return built_in[id];
    return registered.items[id - ARRAY_SIZE(built_in)];
}

enum kind_id kind_named(const char *name)
{
    KIND_FOR_EACH (id)
        if (strcasecmp(kind_of(id)->name, name) == 0)
            return id;
    return KIND_NONE;
}

enum kind_id kind_register(struct kind *kind)
{
    assert(kind->adapter && kind_count() < KIND_NONE);
    kind->is_registered = true;
    VEC_PUSH(&registered, kind);
    return (enum kind_id)(kind_count() - 1);
}

void kind_correct_plural(enum kind_id id, const char *plural)
{
    if (kind_of(id)->is_registered && strcmp(kind_of(id)->plural, plural) != 0)
        registered.items[id - ARRAY_SIZE(built_in)]->plural = atom_intern(plural);
}

enum kind_id kind_find(const char *api_version, const char *name)
{
    enum kind_id found = KIND_NONE;

    KIND_FOR_EACH (id) {
        const struct kind *kind = kind_of(id);

        if (string_equal(name, kind->name) && string_equal(api_version, kind->api_version) &&
            (found == KIND_NONE || kind->is_registered))
            found = id;
    }
    return found;
}

struct span kind_group(const struct kind *kind)
{
    const char *slash = strchr(kind->api_version, '/');

    return (struct span){kind->api_version, slash ? (size_t)(slash - kind->api_version) : 0};
}

bool kind_is_job(enum kind_id id)
{
    return id != KIND_NONE && kind_of(id)->role == ROLE_JOB;
}

const struct job_adapter *kind_adapter(enum kind_id id)
{
    return id == KIND_NONE ? NULL : kind_of(id)->adapter;
}

bool kind_is_external(enum kind_id id)
{
    return kind_adapter(id) && kind_adapter(id)->is_external;
}

bool kinds_contain(const enum kind_id *kinds, enum kind_id id)
{
    while (*kinds != KIND_NONE && *kinds != id)
        kinds++;
    return *kinds != KIND_NONE;
}
