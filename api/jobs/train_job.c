/* Kubeflow Trainer's TrainJob. Its templates are those of the JobSet in the runtime that it names,
 * and what an admission adds goes in a patch of that runtime. */
#include "../fields.h"
#include "cohortd/job_adapter.h"
#include "cohortd/scan.h"

#define TRAINER_API_VERSION "trainer.kubeflow.org/v1alpha1"
#define PATCH_MANAGER KUEUE_NAME("manager")
#define PATCHED_JOBS "trainingRuntimeSpec.template.spec.replicatedJobs"
#define STEP_LABEL "trainer.kubeflow.org/trainjob-ancestor-step"
#define NODE "node" /* The name of the container that trains, and of the job of MPI's workers. */

static cJSON *own_patch(const cJSON *spec)
{
    cJSON *patch, *patches = json_get(spec, "runtimePatches");

    cJSON_ArrayForEach (patch, patches)
        if (string_equal(json_get_string(patch, "manager"), PATCH_MANAGER))
            break;
    return patch;
}

/* Kueue cannot start a job without it, so it is there from the start. */
static void add_own_patch(cJSON *spec)
{
    if (!own_patch(spec))
        json_add_string(json_append_object(json_ensure_array(spec, "runtimePatches"), NULL),
                        "manager", PATCH_MANAGER);
}

/* ---- Templates ---- */

static void apply_patch(cJSON *template, const cJSON *patch)
{
    cJSON *metadata = json_ensure_object(template, "metadata"),
          *spec = json_ensure_object(template, "spec");

    json_merge_into(metadata, "labels", json_at(patch, "metadata.labels"));
    json_merge_into(metadata, "annotations", json_at(patch, "metadata.annotations"));
    json_merge_into(spec, "nodeSelector", json_at(patch, "spec.nodeSelector"));
    json_merge_into(spec, "affinity", json_at(patch, "spec.affinity"));
    if (json_at(patch, "spec.tolerations"))
        json_copy_member(spec, json_get(patch, "spec"), "tolerations");
}

static cJSON *patched_template(const struct job_view *view, const struct part *part)
{
    const cJSON *patch, *patches = json_get(view->spec, "runtimePatches");
    cJSON *template = cJSON_Duplicate(part->template, true);

    cJSON_ArrayForEach (patch, patches)
        if (patch != own_patch(view->spec))
            apply_patch(template, json_at(json_find_named(json_at(patch, PATCHED_JOBS), part->name),
                                          "template.spec.template"));
    return template;
}

/* Only its resources bear on quota, but Kueue stops a job whose containers differ in any way from
 * those that it would derive. */
static void set_up_node(const cJSON *trainer, cJSON *node, bool is_trainer, bool gets_environment)
{
    const cJSON *variable, *variables = gets_environment ? json_get(trainer, "env") : NULL;

    json_merge_into(json_ensure_object(node, "resources"), "requests",
                    json_at(trainer, "resourcesPerNode.requests"));
    json_merge_into(json_ensure_object(node, "resources"), "limits",
                    json_at(trainer, "resourcesPerNode.limits"));
    for (const char *const *name = STRINGS("image", "command", "args"); is_trainer && *name; name++)
        if (json_get(trainer, *name))
            json_copy_member(node, trainer, *name);
    cJSON_ArrayForEach (variable, variables) {
        cJSON *own = json_ensure_array(node, "env"),
              *known = json_find_named(own, json_get_string(variable, "name"));

        if (known)
            cJSON_ReplaceItemViaPointer(own, known, cJSON_Duplicate(variable, true));
        else
            cJSON_AddItemToArray(own, cJSON_Duplicate(variable, true));
    }
}

static void derive(struct job_view *view, const cJSON *runtime, const struct part *part)
{
    const cJSON *job =
        json_find_named(json_at(runtime, "template.spec.replicatedJobs"), part->name);
    const cJSON *policy = json_get(runtime, "mlPolicy"), *mpi = json_get(policy, "mpi");
    bool is_trainer = string_equal(
        json_get_string(json_at(job, "template.metadata.labels"), STEP_LABEL), "trainer");
    bool is_mpi_worker = mpi && strcmp(part->name, NODE) == 0;
    bool launcher_is_node = cJSON_IsTrue(json_get(mpi, "runLauncherAsNode"));
    int64_t nodes = job_view_count(view, view->spec, "trainer.numNodes", -1);
    int64_t replicas = is_trainer ? 1 : part->replicas,
            pods = count_at(part->body, "parallelism", 1);
    cJSON *template = patched_template(view, part);

    if (is_mpi_worker && nodes)
        pods = MAX(1, nodes - launcher_is_node);
    else if (is_trainer)
        pods = nodes && !mpi ? nodes : count_at(policy, "numNodes", 1);

    cJSON *node = json_find_named(json_at(template, "spec.containers"), NODE);
    if (node && (is_trainer || is_mpi_worker))
        set_up_node(json_get(view->spec, "trainer"), node, is_trainer,
                    is_trainer || launcher_is_node);
    job_view_derive(view, part->name, NULL, template, replicas, pods);
}

static void find_parts(struct job_view *view)
{
    const struct job_annex *named = job_annex(view->job);

    view->started = cJSON_GetArraySize(json_at(own_patch(view->spec), PATCHED_JOBS)) > 0;
    if (!named->runtime) {
        job_view_fail(view,
                      "spec.runtimeRef must name a TrainingRuntime or a ClusterTrainingRuntime");
        return;
    }
    if (!view->runtime) {
        job_view_fail(view, "%s %s does not exist", kind_of(named->runtime_kind)->name,
                      named->runtime);
        return;
    }

    struct job_view runtime = {.spec = json_parse(span_of(or_empty(view->runtime->spec)))};
    job_view_follow_rules(&runtime, job_set_parts, json_at(runtime.spec, "template.spec"));
    if (runtime.problem)
        job_view_fail(view, "%s %s: %s", kind_of(named->runtime_kind)->name, named->runtime,
                      runtime.problem);
    VEC_FOR_EACH (part, &runtime.parts)
        derive(view, runtime.spec, part);
    job_view_close(&runtime);
}

/* ---- Starting and stopping ---- */

/* The tolerations come whole, as they must: a patch replaces the runtime's. */
static void start_part(struct job_view *view, const struct part *part, const cJSON *added)
{
    add_own_patch(view->spec);

    cJSON *patch = own_patch(view->spec);
    if (!cJSON_IsArray(json_at(patch, PATCHED_JOBS)))
        json_set_at(patch, PATCHED_JOBS, cJSON_CreateArray());
    json_set_at(json_append_object(json_at(patch, PATCHED_JOBS), part->name),
                "template.spec.template", cJSON_Duplicate(added, true));
}

static void restore(struct job_view *view)
{
    json_remove_at(own_patch(view->spec), PATCHED_JOBS);
}

static struct progress train_job_progress(const struct part *part, const cJSON *status)
{
    return replicated_job_progress(part, json_get(status, "jobsStatus"));
}

static char *finish_train_job(struct object *object)
{
    struct api_job *job = (struct api_job *)object;
    cJSON *reference = json_parse(scan_member(span_of(or_empty(job->spec)), "runtimeRef"));
    const char *kind = json_get_string(reference, "kind");
    struct job_annex *annex = job_ensure_annex(job);

    annex->runtime_kind = string_equal(kind, training_runtime_kind.name)
                              ? KIND_TRAINING_RUNTIME
                              : KIND_CLUSTER_TRAINING_RUNTIME;
    if (!kind || strcmp(kind, kind_of(annex->runtime_kind)->name) == 0)
        annex->runtime = atom_intern(json_get_string(reference, "name"));
    cJSON_Delete(reference);
    return NULL;
}

static const struct job_adapter adapter = {
    .suspend = "suspend",
    .ranks = JOB_SET_RANKS,
    .managed_by = "managedBy",
    .own_manager = "trainer.kubeflow.org/trainjob-controller",
    .succeeded.values = STRINGS("Complete"),
    .failed.values = STRINGS("Failed"),
    .active_counts = "jobsStatus.*.active",
    .can_restart = true,
    .counts_pending_pods = true,
    .names_its_jobs = true,
    .is_fixed_once_started = true,
    .find_parts = find_parts,
    .prepare = add_own_patch,
    .start_part = start_part,
    .restore = restore,
    .progress = train_job_progress,
};

const struct kind train_job_kind = {
    CUSTOM_KIND("TrainJob", "trainjobs", TRAINER_API_VERSION),
    .adapter = &adapter,
    .finish = finish_train_job,
};

/* ---- Runtimes ---- */

static const struct field runtime_fields[] = {
    {METADATA_FIELD},
    {FIELD("spec", JSON, struct api_runtime, spec)},
    {0},
};

#define RUNTIME_KIND(kind, many)                                                                \
    .name = (kind), .plural = (many), .api_version = TRAINER_API_VERSION, .role = ROLE_RUNTIME, \
    .optional = true, .size = sizeof(struct api_runtime), .fields = runtime_fields

const struct kind training_runtime_kind = {RUNTIME_KIND("TrainingRuntime", "trainingruntimes"),
                                           .namespaced = true};
const struct kind cluster_training_runtime_kind = {
    RUNTIME_KIND("ClusterTrainingRuntime", "clustertrainingruntimes")};
