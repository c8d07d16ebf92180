#include "cohortd/job.h"

#include "fields.h"

#define JOB(json, member) FIELD(json, ATOM, struct api_job, member)

static const struct field label_fields[] = {
    {JOB(QUEUE_LABEL, queue_name)},
    {JOB(PRIORITY_LABEL, priority_class)},
    {JOB(MAX_EXECUTION_LABEL, max_execution)},
    {JOB(PREBUILT_LABEL, prebuilt)},
    {JOB(GROUP_LABEL, group)},
    {JOB("pod-template-hash", template_hash)},
    {JOB(ORIGIN_LABEL, origin)},
    {0},
};

static const struct field annotation_fields[] = {
    {JOB(PREBUILT_LABEL, prebuilt)},
    {JOB(GATED_BY_ANNOTATION, gated_by)},
    {JOB(STOPPING_ANNOTATION, stopping)},
    {JOB(ADDED_METADATA_ANNOTATION, added_metadata)},
    {JOB(KUEUE_NAME("job-min-parallelism"), min_parallelism)},
    {JOB(KUEUE_NAME("job-completions-equal-parallelism"), completions_follow)},
    {JOB(KUEUE_NAME("elastic-job"), elastic)},
    {JOB(GROUP_LABEL, group)},
    {JOB(GROUP_SIZE_ANNOTATION, group_size)},
    {JOB(ROLE_ANNOTATION, role)},
    {JOB(KUEUE_NAME("retriable-in-group"), retriable)},
    {JOB(GROUP_SERVING_ANNOTATION, serving)},
    {JOB(GROUP_FAST_ANNOTATION, fast_admission)},
    {JOB(WORKLOAD_UID_ANNOTATION, workload_uid)},
    {JOB(ATTEMPT_ANNOTATION, attempt)},
    {0},
};

static const struct field job_metadata_fields[] = {
    IDENTITY_FIELDS,
    LIFECYCLE_FIELDS,
    {FIELD_ITEMS("ownerReferences", struct api_job, owners, owner_fields)},
    {"labels", FIELD_OBJECT, .fields = label_fields},
    {"annotations", FIELD_OBJECT, .fields = annotation_fields},
    {0},
};

#define JOB_METADATA_FIELD "metadata", FIELD_OBJECT, .fields = job_metadata_fields

static const struct field suspendable_fields[] = {
    {JOB_METADATA_FIELD},
    {FIELD("spec", JSON, struct api_job, spec)},
    {FIELD("status", JSON, struct api_job, status)},
    {0},
};

static const struct field queued_pod_fields[] = {
    {JOB_METADATA_FIELD},
    {FIELD("spec", JSON, struct api_job, spec)},
    {FIELD_NESTED("status", {JOB("phase", phase)},
                  {FIELD_ITEMS("conditions", struct object, conditions, brief_condition_fields)})},
    {0},
};

static const struct field template_metadata_fields[] = {
    {FIELD_NESTED("labels", {JOB(GROUP_LABEL, workload)})},
    {0},
};

static const struct field deployment_fields[] = {{JOB_METADATA_FIELD}, {0}};

/* Of its spec as JSON, only the update strategy is kept. */
static const struct field stateful_set_fields[] = {
    {JOB_METADATA_FIELD},
    {FIELD_NESTED("spec", {FIELD("replicas", INT, struct api_job, replicas)},
                  {FIELD("updateStrategy", JSON, struct api_job, spec)},
                  {FIELD_NESTED("template",
                                {"metadata", FIELD_OBJECT, .fields = template_metadata_fields})})},
    {0},
};

int64_t parse_count(const char *text)
{
    char *end;
    long long count = strtoll(or_empty(text), &end, 10);

    return !*end && count > 0 && count <= INT32_MAX ? count : 0;
}

static void name_workload(const struct kind *kind, struct api_job *job)
{
    char *derived =
        workload_name_for(kind->api_version, kind->name, job->object.key.name, job->object.uid);

    job->workload = atom_intern(job->prebuilt                            ? job->prebuilt
                                : kind == &queued_pod_kind && job->group ? job->group
                                                                         : derived);
    free(derived);
}

static char *finish_job(struct object *object)
{
    name_workload(&job_kind, (struct api_job *)object);
    return NULL;
}

static char *finish_job_set(struct object *object)
{
    name_workload(&job_set_kind, (struct api_job *)object);
    return NULL;
}

static char *finish_queued_pod(struct object *object)
{
    struct api_job *pod = (struct api_job *)object;
    cJSON *spec =
        pod->spec && strstr(pod->spec, ADMISSION_GATE) ? json_parse(span_of(pod->spec)) : NULL;

    pod->gated = json_find_named(json_get(spec, "schedulingGates"), ADMISSION_GATE) != NULL;
    if (pod->gated && pod->group && !pod->role)
        pod->role = atom_intern(pod_spec_role(spec).text);
    if (!pod->gated)
        atom_assign(&pod->spec, NULL);
    name_workload(&queued_pod_kind, pod);
    cJSON_Delete(spec);
    return NULL;
}

/* `workload` is derived, so no table of fields frees it. */
static void destroy_job(struct object *object)
{
    atom_assign(&((struct api_job *)object)->workload, NULL);
}

#define JOB_KIND(kind, many, version, label)                                         \
    .name = (kind), .plural = (many), .api_version = (version), .selector = (label), \
    .namespaced = true, .size = sizeof(struct api_job), .destroy = destroy_job

const struct kind job_kind = {
    JOB_KIND("Job", "jobs", "batch/v1", QUEUE_LABEL),
    .fields = suspendable_fields,
    .finish = finish_job,
};

const struct kind job_set_kind = {
    JOB_KIND("JobSet", "jobsets", "jobset.x-k8s.io/v1alpha2", QUEUE_LABEL),
    .optional = true,
    .fields = suspendable_fields,
    .finish = finish_job_set,
};

const struct kind queued_pod_kind = {
    JOB_KIND("Pod", "pods", "v1", MANAGED_LABEL "=true"),
    .fields = queued_pod_fields,
    .finish = finish_queued_pod,
};

const struct kind stateful_set_kind = {
    JOB_KIND("StatefulSet", "statefulsets", "apps/v1", QUEUE_LABEL),
    .fields = stateful_set_fields,
};

const struct kind deployment_kind = {
    JOB_KIND("Deployment", "deployments", "apps/v1", QUEUE_LABEL),
    .fields = deployment_fields,
};
