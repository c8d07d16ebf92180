/* The kinds of Kubeflow's training operator, and MPIJob. Each has a map of roles. */
#include "cohortd/job_adapter.h"

#define ROLE(map, role)                                                                         \
    {                                                                                           \
        role, map "." role, .replicas = "replicas", .template = "template", .is_optional = true \
    }

#define KUBEFLOW_ADAPTER(operator, ...)                                                    \
    .suspend = "runPolicy.suspend", .managed_by = "runPolicy.managedBy",                   \
    .own_manager = "kubeflow.org/" operator,                                               \
    .priority_class = "runPolicy.schedulingPolicy.priorityClass",                          \
    .time_to_live = "runPolicy.ttlSecondsAfterFinished", .parts = PART_RULES(__VA_ARGS__), \
    .ranks.index = "training.kubeflow.org/replica-index",                                  \
    .succeeded.values = STRINGS("Succeeded"), .failed.values = STRINGS("Failed"),          \
    .ready.values = STRINGS("Running"), .active_counts = "replicaStatuses.*.active"

#define TRAINING_KIND(kind, many, ...)                                                 \
    CUSTOM_KIND(kind, many, "kubeflow.org/v1"), .adapter = &(const struct job_adapter) \
    {                                                                                  \
        KUBEFLOW_ADAPTER("training-operator", __VA_ARGS__)                             \
    }

const struct kind pytorch_job_kind = {
    TRAINING_KIND("PyTorchJob", "pytorchjobs", ROLE("pytorchReplicaSpecs", "Master"),
                  ROLE("pytorchReplicaSpecs", "Worker")),
};

const struct kind tf_job_kind = {
    TRAINING_KIND("TFJob", "tfjobs", ROLE("tfReplicaSpecs", "Chief"),
                  ROLE("tfReplicaSpecs", "Master"), ROLE("tfReplicaSpecs", "PS"),
                  ROLE("tfReplicaSpecs", "Worker"), ROLE("tfReplicaSpecs", "Evaluator")),
};

const struct kind xgboost_job_kind = {
    TRAINING_KIND("XGBoostJob", "xgboostjobs", ROLE("xgbReplicaSpecs", "Master"),
                  ROLE("xgbReplicaSpecs", "Worker")),
};

const struct kind paddle_job_kind = {
    TRAINING_KIND("PaddleJob", "paddlejobs", ROLE("paddleReplicaSpecs", "Master"),
                  ROLE("paddleReplicaSpecs", "Worker")),
};

const struct kind jax_job_kind = {
    TRAINING_KIND("JAXJob", "jaxjobs", ROLE("jaxReplicaSpecs", "Worker")),
};

/* A launcher that is a worker too has the index 0, so the workers' ranks begin at 1. */
static void offset_workers(cJSON *spec)
{
    cJSON *worker = json_at(spec, "mpiReplicaSpecs.Worker.template");

    if (cJSON_IsTrue(json_get(spec, "runLauncherAsWorker")) && cJSON_IsObject(worker) &&
        !json_get(json_at(worker, "metadata.annotations"), POD_SET_GROUP_ANNOTATION))
        json_set(json_ensure_object(json_ensure_object(worker, "metadata"), "annotations"),
                 INDEX_OFFSET_ANNOTATION, cJSON_CreateString("1"));
}

static const struct job_adapter mpi_adapter = {
    KUBEFLOW_ADAPTER("mpi-operator", ROLE("mpiReplicaSpecs", "Launcher"),
                     ROLE("mpiReplicaSpecs", "Worker")),
    .prepare = offset_workers,
};

const struct kind mpi_job_kind = {
    CUSTOM_KIND("MPIJob", "mpijobs", "kubeflow.org/v2beta1"),
    .adapter = &mpi_adapter,
};
