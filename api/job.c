#include "cohortd/job.h"

#include "cohortd/provisioning.h"
#include "cohortd/scan.h"
#include "fields.h"

#define JOB(json, member) FIELD(json, ATOM, struct api_job, member)
#define ANNEX(json, member) \
    FIELD(json, ATOM, struct job_annex, member), FIELD_ANNEX(struct api_job, annex)

static const struct field label_fields[] = {
    {JOB(QUEUE_LABEL, queue_name), FIELD_OPTIONAL(struct api_job, has_queue_label)},
    {JOB(PRIORITY_LABEL, priority_class)},
    {JOB(MAX_EXECUTION_LABEL, max_execution)},
    {JOB(PREBUILT_LABEL, prebuilt)},
    {JOB(GROUP_LABEL, group)},
    {JOB(POD_SET_LABEL, pod_set)},
    {JOB("pod-template-hash", template_hash)},
    {JOB(ORIGIN_LABEL, origin)},
    {ANNEX(LEADER_WORKER_NAME("name"), set_name)},
    {ANNEX(LEADER_WORKER_NAME("group-index"), group_index)},
    {0},
};

static const struct field annotation_fields[] = {
    {JOB(PREBUILT_LABEL, prebuilt)},
    {JOB(GATED_BY_ANNOTATION, gated_by)},
    {JOB(STOPPING_ANNOTATION, stopping)},
    {JOB(ADDED_METADATA_ANNOTATION, added_metadata)},
    {JOB(MIN_PARALLELISM_ANNOTATION, min_parallelism)},
    {JOB(COMPLETIONS_ANNOTATION, completions_follow)},
    {JOB(ELASTIC_ANNOTATION, elastic)},
    {JOB(GROUP_LABEL, group)},
    {JOB(GROUP_SIZE_ANNOTATION, group_size)},
    {JOB(ROLE_ANNOTATION, role)},
    {JOB(RETRIABLE_ANNOTATION, retriable)},
    {JOB(GROUP_SERVING_ANNOTATION, serving)},
    {JOB(GROUP_FAST_ANNOTATION, fast_admission)},
    {JOB(WORKLOAD_UID_ANNOTATION, workload_uid)},
    {JOB(ATTEMPT_ANNOTATION, attempt)},
    {JOB(PARENT_ANNOTATION, parent)},
    {JOB(REVISION_ANNOTATION, revision)},
    {ANNEX(ORIGIN_UID_ANNOTATION, origin_uid)},
    {ANNEX(LEADER_WORKER_NAME("leader-name"), leader)},
    {ANNEX("ray.io/ft-enabled", ray_is_fault_tolerant)},
    {FIELD(PROVISIONING_PARAMETER_PREFIX, PREFIXED, struct job_annex, provisioning_parameters),
     FIELD_ANNEX(struct api_job, annex)},
    {0},
};

const struct field job_metadata_fields[] = {
    IDENTITY_FIELDS,
    LIFECYCLE_FIELDS,
    {FIELD_ITEMS("ownerReferences", struct api_job, owners, owner_fields)},
    {FIELD("labels", LABELS, struct object, labels), .fields = label_fields},
    {"annotations", FIELD_OBJECT, .fields = annotation_fields},
    {0},
};

#define JOB_METADATA_FIELD "metadata", FIELD_OBJECT, .fields = job_metadata_fields

const struct field suspendable_job_fields[] = {
    {JOB_METADATA_FIELD},
    {FIELD("spec", JSON, struct api_job, spec)},
    {FIELD("status", JSON, struct api_job, status)},
    {0},
};

static const struct field queued_pod_metadata_fields[] = {
    IDENTITY_FIELDS,
    LIFECYCLE_FIELDS,
    {FIELD_ITEMS("ownerReferences", struct api_job, owners, owner_fields)},
    {FIELD("labels", LABELS, struct object, labels), .fields = label_fields},
    {FIELD("annotations", LABELS, struct api_job, annotations), .fields = annotation_fields},
    {0},
};

static const struct field container_end_fields[] = {
    {FIELD_NESTED("state", {FIELD_NESTED("terminated", {"finishedAt", FIELD_TIME, .offset = 0})})},
    {0},
};

static const struct field queued_pod_fields[] = {
    {"metadata", FIELD_OBJECT, .fields = queued_pod_metadata_fields},
    {FIELD("spec", JSON, struct api_job, spec)},
    {FIELD_NESTED(
        "status", {JOB("phase", phase)},
        {FIELD_ITEMS("containerStatuses", struct job_annex, container_ends, container_end_fields),
         FIELD_ANNEX(struct api_job, annex)},
        {FIELD_ITEMS("conditions", struct object, conditions, brief_condition_fields)})},
    {0},
};

static const struct field template_metadata_fields[] = {
    {FIELD_NESTED("labels", {JOB(GROUP_LABEL, workload)})},
    {FIELD_NESTED("annotations", {JOB(PARENT_ANNOTATION, parent)},
                  {JOB(REVISION_ANNOTATION, revision)})},
    {0},
};

static const struct field deployment_fields[] = {{JOB_METADATA_FIELD}, {0}};

/* Of its spec as JSON, only the update strategy is kept. */
static const struct field stateful_set_fields[] = {
    {JOB_METADATA_FIELD},
    {FIELD_NESTED("spec", {FIELD("replicas", INT, struct api_job, replicas)},
                  {FIELD_NESTED("ordinals", {FIELD("start", INT, struct api_job, first_ordinal)})},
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

enum truth parse_truth(const char *text)
{
    static const char *const spellings[][2] = {
        {"true", "false"}, {"True", "False"}, {"TRUE", "FALSE"}, {"t", "f"}, {"T", "F"}, {"1", "0"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
        if (string_equal(text, spellings[i][0]))
            return TRUTH_TRUE;
        if (string_equal(text, spellings[i][1]))
            return TRUTH_FALSE;
    }
    return TRUTH_UNKNOWN;
}

bool pod_is_serving(const struct api_job *pod)
{
    return pod->group && string_equal(pod->serving, "true");
}

const struct owner *pod_stateful_set(const struct api_job *pod)
{
    const struct owner *owner = owners_controller(&pod->owners);
    return owner && owner_kind(owner) == KIND_STATEFUL_SET && !pod_is_of_leader_worker_set(pod)
               ? owner
               : NULL;
}

char *stateful_set_group(const char *name, const char *uid, const char *revision)
{
    char *group =
        workload_name_for(stateful_set_kind.api_version, stateful_set_kind.name, name, uid);

    if (revision)
        string_replace(&group, xasprintf("%s-%s", group, revision));
    return group;
}

bool stateful_set_uses_group(const struct api_job *set, atom group)
{
    if (group == set->workload || set->revision || !set->parent)
        return group == set->workload;

    char *older = stateful_set_group(set->object.key.name, NULL, NULL);
    bool is_older = string_equal(group, older);

    free(older);
    return is_older;
}

void job_name_workload(const struct kind *kind, struct api_job *job)
{
    atom given = kind == &queued_pod_kind && !job->prebuilt ? job->group : job->prebuilt;
    char *name = given ? xstrdup(given)
                       : workload_name_for(kind->api_version, kind->name, job->object.key.name,
                                           job->object.uid);

    job->workload = atom_intern(name);
    free(name);
}

static void measure_pod(struct api_job *pod)
{
    char *text = xasprintf("[{\"template\":{\"spec\":%s}}]", pod->spec);
    pod_set_vec pod_sets;

    free(pod_sets_decode(text, NULL, &pod_sets)); /* Its Workload reports what is malformed. */
    VEC_FOR_EACH (pod_set, &pod_sets) {
        pod->requests = pod_effective_requests(pod_set->resources);
        pod->placement = placement_digest(&pod_set->placement);
    }
    pod_sets_free(&pod_sets);
    free(text);
}

static void forget_entries(label_vec *entries)
{
    VEC_FOR_EACH (entry, entries) {
        atom_unref(entry->key);
        atom_unref(entry->value);
    }
    vec_free(entries);
}

static char *finish_queued_pod(struct object *object)
{
    struct api_job *pod = (struct api_job *)object;
    bool has_gates = pod->spec && strstr(pod->spec, "schedulingGates");
    cJSON *spec = has_gates ? json_parse(span_of(pod->spec)) : NULL;
    const cJSON *gates = json_get(spec, "schedulingGates");

    pod->gated = json_find_named(gates, ADMISSION_GATE) || json_find_named(gates, TOPOLOGY_GATE);
    if (pod->gated && pod->group) {
        measure_pod(pod);
        if (!pod->role)
            pod->role = atom_intern(pod_role_hash(spec).text);
    }
    if (!pod->gated) {
        atom_assign(&pod->spec, NULL);
        forget_entries(&object->labels);
        forget_entries(&pod->annotations);
    }
    /* Kueue calls a StatefulSet's Workload prebuilt, but it is the controller that builds it. */
    if (string_equal(pod->parent, STATEFUL_SET_PARENT) || pod_is_of_leader_worker_set(pod))
        atom_assign(&pod->prebuilt, NULL);
    if (pod->group || !pod_is_of_leader_worker_set(pod))
        job_name_workload(&queued_pod_kind, pod);
    cJSON_Delete(spec);
    return NULL;
}

/* An older template names the group in a label, which `workload` has been read from. */
static char *finish_stateful_set(struct object *object)
{
    struct api_job *set = (struct api_job *)object;

    if (!set->workload && string_equal(set->parent, STATEFUL_SET_PARENT)) {
        char *group = stateful_set_group(object->key.name, object->uid, set->revision);

        set->workload = atom_intern(group);
        free(group);
    }
    return NULL;
}

/* These are derived, so no table of fields frees them. */
void job_destroy(struct object *object)
{
    struct api_job *job = (struct api_job *)object;

    atom_assign(&job->workload, NULL);
    resources_free(&job->requests);
    packed_free(job->packed_spec);
    if (job->annex)
        atom_unref(job->annex->runtime);
    free(job->annex);
}

const struct job_annex *job_annex(const struct api_job *job)
{
    static const struct job_annex empty;

    return job->annex ? job->annex : &empty;
}

struct job_annex *job_ensure_annex(struct api_job *job)
{
    if (!job->annex)
        job->annex = xcalloc(1, sizeof *job->annex);
    return job->annex;
}

void job_pack_spec(struct api_job *job, struct packer *packer)
{
    job->packed_spec = packed_create(packer, or_empty(job->spec));
    atom_assign(&job->spec, NULL);
}

static char *copy_spec(const struct api_job *job)
{
    return job->packed_spec ? packed_text(job->packed_spec) : xstrdup(or_empty(job->spec));
}

cJSON *job_parse_spec(const struct api_job *job)
{
    char *text = copy_spec(job);
    cJSON *spec = json_parse_object(text);

    free(text);
    return spec;
}

bool job_spec_has(const struct api_job *job, const char *path, const char *json)
{
    char *text = copy_spec(job);
    bool has = span_is(scan_at(span_of(text), path), json);

    free(text);
    return has;
}

void job_keep_labels(struct api_job *job, const atom_vec *keys)
{
    label_vec kept = {0};

    VEC_FOR_EACH (label, &job->object.labels)
        if (atoms_contain(keys, label->key))
            VEC_PUSH(&kept, (struct label){atom_ref(label->key), atom_ref(label->value)});
    forget_entries(&job->object.labels);
    job->object.labels = kept;
}

const struct kind queued_pod_kind = {
    JOB_KIND("Pod", "pods", "v1", MANAGED_LABEL "=true"),
    .fields = queued_pod_fields,
    .finish = finish_queued_pod,
};

const struct kind stateful_set_kind = {
    JOB_KIND("StatefulSet", "statefulsets", "apps/v1", QUEUE_LABEL),
    .fields = stateful_set_fields,
    .finish = finish_stateful_set,
};

const struct kind deployment_kind = {
    JOB_KIND("Deployment", "deployments", "apps/v1", QUEUE_LABEL),
    .fields = deployment_fields,
};
