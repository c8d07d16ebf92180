/* `workloads`: whatever owns pods, as one list. Pods are counted first, by owner, and the counts of
 * ReplicaSets are handed up to their Deployments, so that every list can be streamed. */
#include "../cluster/custom_job.h"
#include "../cluster/template.h"
#include "../command.h"
#include "../output/report.h"
#include "cohortd/json_walk.h"
#include "cohortd/scan.h"

#define PROJECT_KEY "field.cattle.io/projectId"
#define MAX_OWNERS 10

static const struct column columns[] = {
    {"NAMESPACE", "namespace", .presence = SHOWN_ACROSS_NAMESPACES},
    {"NAME", .path = "name"},
    {"KIND", .path = "kind"},
    {"SCALE", .path = "scale"},
    {"PODS", .path = "pods"},
    {"READY", .path = "readyPods"},
    {"STATE", .path = "state"},
    {"QUEUE", "queue", .presence = SHOWN_IF_USED},
    {"QUEUE-STATE", "queueState", .presence = SHOWN_IF_USED},
    {"COHORT", "cohort", .presence = SHOWN_IF_USED},
    {"CPU-REQ", .path = "resources.cpu.request"},
    {"MEM-REQ", .path = "resources.memory.request"},
    {"GPU", "resources.nvidiaGPU.request", .presence = SHOWN_IF_USED},
    {"CPU-LIM", "resources.cpu.limit", .presence = SHOWN_IF_WIDE},
    {"MEM-LIM", "resources.memory.limit", .presence = SHOWN_IF_WIDE},
    {"NODE-SELECTOR", "scheduling.node.requireAll", .presence = SHOWN_IF_WIDE},
    {"TOLERATES", "scheduling.tolerate", .presence = SHOWN_IF_WIDE},
    {"PRIORITY-CLASS", "scheduling.priorityClassName", .presence = SHOWN_IF_WIDE},
    {0},
};

#define OWNER_KIND(kind, many, version)               \
    {                                                 \
        (kind), (many), (version), .namespaced = true \
    }

#define REPLICAS "spec.replicas", "status.replicas", "status.readyReplicas"

static const struct owner_type {
    struct kind kind;
    const char *scale, *pods, *ready; /* Paths: how many pods it wants, has, and has ready. */
} owner_types[] = {
    {OWNER_KIND("ReplicaSet", "replicasets", "apps/v1"), REPLICAS},
    {OWNER_KIND("Deployment", "deployments", "apps/v1"), REPLICAS},
    {OWNER_KIND("StatefulSet", "statefulsets", "apps/v1"), REPLICAS},
    {OWNER_KIND("DaemonSet", "daemonsets", "apps/v1"), "status.desiredNumberScheduled",
     "status.currentNumberScheduled", "status.numberReady"},
    {OWNER_KIND("ReplicationController", "replicationcontrollers", "v1"), REPLICAS},
    {OWNER_KIND("Job", "jobs", "batch/v1"), "spec.parallelism", "status.active", "status.ready"},
};

static const struct kind *const replica_sets = &owner_types[0].kind;

/* The unfinished pods of one owner. */
struct brood {
    struct map_entry entry;
    int64_t pods, ready, gated;
    struct brood *above; /* That of its own controller, where a custom kind may be at the top. */
    struct {
        int64_t pods, ready, gated;
    } all; /* With those of everything below it. */
    char uid[];
};

struct survey {
    const struct cluster *cluster;
    struct map broods;
    bool lacks_pods; /* Or their ReplicaSets. The owners' statuses then give the counts. */
    const char *project;
    atom_vec project_namespaces;
    const struct owner_type *type; /* Of the list that is being read. */
    struct report report;
    enum kind_id custom_kind; /* The same, for one that comes with a CRD. */
    VEC(struct custom_object {
        enum kind_id kind;
        char *json;
    }) customs;
};

static struct brood *brood_of(struct survey *survey, const char *uid)
{
    size_t size = strlen(uid);
    struct brood *brood = map_find(&survey->broods, uid, size);

    if (!brood) {
        brood = xcalloc(1, sizeof *brood + size + 1);
        memcpy(brood->uid, uid, size + 1);
        map_insert(&survey->broods, &brood->entry, brood->uid, size);
    }
    return brood;
}

static const cJSON *controller_among(const cJSON *owners)
{
    const cJSON *owner;

    cJSON_ArrayForEach (owner, owners)
        if (cJSON_IsTrue(json_get(owner, "controller")))
            return owner;
    return NULL;
}

static bool any_holds(const cJSON *conditions, const char *type)
{
    const cJSON *condition;

    cJSON_ArrayForEach (condition, conditions)
        if (string_equal(text_at(condition, "type"), type))
            return string_equal(text_at(condition, "status"), "True");
    return false;
}

static cJSON *parse_part(struct span json, const char *outer, const char *inner)
{
    struct span part = scan_member(scan_member(json, outer), inner);
    return part.size ? json_parse(part) : NULL;
}

static void note_owner(void *survey, struct span json)
{
    cJSON *metadata = json_parse(scan_member(json, "metadata"));
    const cJSON *owner = controller_among(json_get(metadata, "ownerReferences"));

    if (owner)
        brood_of(survey, text_at(metadata, "uid"))->above = brood_of(survey, text_at(owner, "uid"));
    cJSON_Delete(metadata);
}

static void count_pod(void *survey, struct span json)
{
    cJSON *owners = parse_part(json, "metadata", "ownerReferences");
    cJSON *conditions = parse_part(json, "status", "conditions");
    cJSON *gates = parse_part(json, "spec", "schedulingGates");
    struct brood *brood = brood_of(survey, text_at(controller_among(owners), "uid"));

    struct span labels = scan_at(json, "metadata.labels");

    /* Such a pod owns more. */
    if (scan_member(labels, LEADER_WORKER_NAME("name")).size ||
        span_is(scan_string(labels, "spark-role"), "driver"))
        note_owner(survey, json);
    brood->pods++;
    brood->ready += any_holds(conditions, "Ready");
    brood->gated += json_find_named(gates, ADMISSION_GATE) != NULL;
    cJSON_Delete(owners);
    cJSON_Delete(conditions);
    cJSON_Delete(gates);
}

/* The Deployment that controls an object, or NULL. */
static const cJSON *deployment_above(const cJSON *metadata)
{
    const cJSON *owner = controller_among(json_get(metadata, "ownerReferences"));
    return string_equal(text_at(owner, "kind"), "Deployment") ? owner : NULL;
}

static void hand_up(void *survey, struct span json)
{
    cJSON *metadata = json_parse(scan_member(json, "metadata"));

    if (deployment_above(metadata)) {
        struct brood *own = brood_of(survey, text_at(metadata, "uid"));
        struct brood *top = brood_of(survey, text_at(deployment_above(metadata), "uid"));

        top->pods += own->pods;
        top->ready += own->ready;
        top->gated += own->gated;
    }
    cJSON_Delete(metadata);
}

/* Rancher writes CLUSTER:PROJECT in the annotation, and PROJECT alone in the label. */
static bool same_project(const char *a, const char *b)
{
    const char *in_a = strchr(a, ':'), *in_b = strchr(b, ':');

    if (in_a && in_b)
        return strcmp(a, b) == 0;
    return strcmp(in_a ? in_a + 1 : a, in_b ? in_b + 1 : b) == 0;
}

static void note_project(void *survey_, struct span json)
{
    struct survey *survey = survey_;
    cJSON *metadata = json_parse(scan_member(json, "metadata"));
    const char *project = json_get_string(json_get(metadata, "annotations"), PROJECT_KEY);

    project = project ? project : json_get_string(json_get(metadata, "labels"), PROJECT_KEY);
    if (project && same_project(project, survey->project))
        VEC_PUSH(&survey->project_namespaces, atom_intern(text_at(metadata, "name")));
    cJSON_Delete(metadata);
}

static const char *queue_of(const cJSON *object)
{
    const char *own = json_get_string(json_at(object, "metadata.labels"), QUEUE_LABEL);
    return own ? own
               : json_get_string(json_at(object, "spec.template.metadata.labels"), QUEUE_LABEL);
}

static bool is_stopped(const struct local_queue_record *local)
{
    const struct api_local_queue *spec = (const struct api_local_queue *)local->record.object;
    const struct api_cluster_queue *above =
        spec && local->cluster_queue ? local->cluster_queue->queue.spec : NULL;

    return (spec && spec->stop != STOP_NONE) || (above && above->stop != STOP_NONE);
}

/* As its pods are charged: through the queue if that leads anywhere, else by their namespace. */
static void add_payer(cJSON *item, const struct cluster *cluster, atom namespace, const char *queue)
{
    const struct store *store = cluster->store;
    const struct local_queue_record *local =
        store_find(store, KIND_LOCAL_QUEUE, (struct key){namespace, atom_find(queue)});
    const struct namespace_record *home = store_find(store, KIND_NAMESPACE, cluster_key(namespace));
    const struct member_record *target = local ? local->cluster_queue : NULL;

    json_add_string(item, "queue", queue);
    if (local && is_stopped(local))
        json_add_string(item, "queueState", "Stopped");
    if (!cluster_knows(cluster, queue ? KINDS(PAYER_KINDS) : KINDS(KIND_NAMESPACE))) {
        cJSON_AddNullToObject(item, "cohort");
    } else if (target && target->record.exists && home && queue_selects(target, home)) {
        json_add_string(item, "clusterQueue", target->member.name);
        json_add_string(item, "cohort",
                        target->member.named_parent ? target->member.named_parent->name : NULL);
    } else if (home && home->record.object) {
        json_add_string(item, "cohort",
                        labels_get(&home->record.object->labels, store->options.namespace_label));
    }
}

static const char *state_of(const cJSON *object, const struct brood *brood, int64_t scale,
                            bool is_job)
{
    const cJSON *conditions = json_at(object, "status.conditions");

    if (json_at(object, "metadata.deletionTimestamp"))
        return "Terminating";
    if (any_holds(conditions, "Complete"))
        return "Complete";
    if (any_holds(conditions, "Failed") || any_holds(conditions, "ReplicaFailure"))
        return "Failed";
    if (cJSON_IsTrue(json_at(object, "spec.suspend")))
        return queue_of(object) ? "Queued" : "Suspended";
    if (cJSON_IsTrue(json_at(object, "spec.paused")))
        return "Paused";
    if (brood->gated)
        return "Queued";
    if (is_job)
        return brood->pods ? "Running" : "Pending";
    if (!scale && !brood->pods)
        return "Idle";
    return brood->ready == scale && brood->pods == scale ? "Ready" : "Progressing";
}

static cJSON *describe(struct survey *survey, const cJSON *object)
{
    const char *namespace = text_at(object, "metadata.namespace"), *kind = survey->type->kind.name;
    struct brood *brood = brood_of(survey, text_at(object, "metadata.uid"));
    int64_t scale = count_at(object, survey->type->scale, 0);
    cJSON *item = item_create(text_at(object, "metadata.name"), namespace);

    if (survey->lacks_pods) {
        brood->pods = count_at(object, survey->type->pods, 0);
        brood->ready = count_at(object, survey->type->ready, 0);
    }
    json_add_string(item, "kind", kind);
    json_add_int(item, "scale", scale);
    json_add_int(item, "pods", brood->pods);
    json_add_int(item, "readyPods", brood->ready);
    json_add_string(item, "state", state_of(object, brood, scale, strcmp(kind, "Job") == 0));
    add_payer(item, survey->cluster, atom_find(namespace), queue_of(object));
    template_describe(item, json_at(object, "spec.template.spec"));
    return item;
}

static bool is_in_scope(const struct survey *survey, const cJSON *object)
{
    return !survey->project ||
           atoms_contain(&survey->project_namespaces, text_at(object, "metadata.namespace"));
}

static void report_owner(void *survey_, struct span json)
{
    struct survey *survey = survey_;
    cJSON *object = json_parse(json);
    bool is_top =
        &survey->type->kind != replica_sets || !deployment_above(json_get(object, "metadata"));

    if (is_top && is_in_scope(survey, object))
        report_add(&survey->report, describe(survey, object));
    cJSON_Delete(object);
}

/* ---- Kinds that come with a CRD. Their pods may be several owners away. ---- */

static void keep_custom(void *survey_, struct span json)
{
    struct survey *survey = survey_;

    VEC_PUSH(&survey->customs,
             (struct custom_object){survey->custom_kind, xstrndup(json.data, json.size)});
}

static void sum_broods(struct survey *survey)
{
    MAP_FOR_EACH (own, &survey->broods, struct brood) {
        struct brood *brood = own;

        for (int depth = 0; brood && depth < MAX_OWNERS; depth++, brood = brood->above) {
            brood->all.pods += own->pods;
            brood->all.ready += own->ready;
            brood->all.gated += own->gated;
        }
    }
}

static const char *custom_state(const cJSON *object, const struct custom_job *job,
                                const struct brood *brood)
{
    if (json_at(object, "metadata.deletionTimestamp"))
        return "Terminating";
    if (job->ending)
        return job->ending == ENDED_WELL ? "Complete" : "Failed";
    if (job->is_suspended || brood->all.gated)
        return queue_of(object) ? "Queued" : "Suspended";
    return brood->all.pods ? "Running" : "Pending";
}

static void report_custom(struct survey *survey, const struct custom_object *custom,
                          const cJSON *object)
{
    struct custom_job job =
        custom_job_read(survey->cluster->store, custom->kind, span_of(custom->json));
    const struct brood *brood = brood_of(survey, text_at(object, "metadata.uid"));
    const char *namespace = text_at(object, "metadata.namespace");
    cJSON *item = item_create(text_at(object, "metadata.name"), namespace);

    json_add_string(item, "kind", kind_of(custom->kind)->name);
    json_add_int(item, "scale", job.pods);
    if (!survey->lacks_pods) {
        json_add_int(item, "pods", brood->all.pods);
        json_add_int(item, "readyPods", brood->all.ready);
    }
    if (!survey->lacks_pods || job.ending || job.is_suspended)
        json_add_string(item, "state", custom_state(object, &job, brood));
    add_payer(item, survey->cluster, atom_find(namespace), queue_of(object));
    template_describe(item, job.pod_spec);
    report_add(&survey->report, item);
    cJSON_Delete(job.pod_spec);
}

/* A refusal says nothing, since it is also the answer for a kind that is not installed. */
static char *survey_customs(struct survey *survey, struct cluster *cluster, const char *namespace)
{
    char *error = NULL;
    bool has_runtimes = false;

    KIND_FOR_EACH (kind) {
        struct listing listing = {
            kind_of(kind),        namespace,         cluster->options->selector,
            .visit = keep_custom, .context = survey, .optional = true};

        survey->custom_kind = kind;
        if (kind_is_job(kind) && kind_of(kind)->optional && !kind_is_external(kind))
            free(cluster_list(cluster, &listing));
    }
    for (size_t i = 1; !error && survey->customs.count && i < ARRAY_SIZE(owner_types); i++)
        error = cluster_list(cluster, &(struct listing){&owner_types[i].kind, namespace,
                                                        .visit = note_owner, .context = survey});
    VEC_FOR_EACH (custom, &survey->customs) {
        note_owner(survey, span_of(custom->json));
        has_runtimes |= scan_at(span_of(custom->json), "spec.runtimeRef").size > 0;
    }
    if (!error && has_runtimes)
        error = cluster_load_runtimes(cluster);
    sum_broods(survey);
    VEC_FOR_EACH (custom, &survey->customs) {
        cJSON *object = json_parse(span_of(custom->json));

        if (!error && is_in_scope(survey, object))
            report_custom(survey, custom, object);
        cJSON_Delete(object);
        free(custom->json);
    }
    vec_free(&survey->customs);
    return error;
}

static char *take_survey(struct survey *survey, struct cluster *cluster, const char *namespace)
{
    struct listing pods = {kind_of(KIND_POD), namespace, .fields = UNFINISHED_PODS, count_pod,
                           .context = survey};
    struct listing sets = {replica_sets, namespace, .visit = hand_up, .context = survey};
    char *error = cluster_load(cluster, KINDS(PAYER_KINDS), namespace);

    if (!error && survey->project)
        error = cluster_list(cluster, &(struct listing){kind_of(KIND_NAMESPACE), namespace,
                                                        .visit = note_project, .context = survey});
    if (!error)
        error = cluster_list(cluster, &pods);
    if (!error)
        error = cluster_list(cluster, &sets);
    survey->lacks_pods = pods.partial || sets.partial;
    for (size_t i = 0; !error && i < ARRAY_SIZE(owner_types); i++) {
        survey->type = &owner_types[i];
        error = cluster_list(cluster, &(struct listing){&survey->type->kind, namespace,
                                                        cluster->options->selector,
                                                        .visit = report_owner, .context = survey});
    }
    return error ? error : survey_customs(survey, cluster, namespace);
}

static char *run(const struct options *options, struct cluster *cluster)
{
    const char *namespace = cluster_scope(cluster, options->project);
    struct survey survey = {
        cluster, .project = options->project,
        .report = {options, columns, !namespace, .nothing = "No workloads found"}};
    char *error = take_survey(&survey, cluster, namespace);

    MAP_FOR_EACH (brood, &survey.broods, struct brood) {
        map_remove(&survey.broods, &brood->entry);
        free(brood);
    }
    atoms_free(&survey.project_namespaces);
    survey.report.partial = cluster_is_partial(cluster);
    return report_finish(&survey.report, error);
}

const struct command workloads_command = {
    .name = "workloads",
    .summary = "Deployments, Jobs and all else that owns pods, as one list",
    .flags = FLAGS_VIEW | FLAGS_LIST | FLAGS_LEDGER | FLAGS_PROJECT,
    .run = run,
};
