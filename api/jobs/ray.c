/* RayCluster, and RayJob and RayService, each of which holds the spec of one. */
#include <stdlib.h>

#include "cohortd/buf.h"
#include "cohortd/job_adapter.h"
#include "cohortd/scan.h"

#define SUBMITTER "ray-job-submitter"
#define SUBMITTER_RESOURCES                                                                     \
    "{\"limits\":{\"cpu\":\"1\",\"memory\":\"1Gi\"},\"requests\":{\"cpu\":\"500m\",\"memory\":" \
    "\"200Mi\"}}"
#define AUTOSCALER_RESOURCES                                                              \
    "{\"limits\":{\"cpu\":\"500m\",\"memory\":\"512Mi\"},\"requests\":{\"cpu\":\"500m\"," \
    "\"memory\":\"512Mi\"}}"

#define CLUSTER_PARTS(prefix)                                            \
    PART_RULES({"head", prefix "headGroupSpec", .template = "template"}, \
               {.path = prefix "workerGroupSpecs",                       \
                .name_path = "groupName",                                \
                .replicas = "replicas",                                  \
                .template = "template",                                  \
                .parallelism = "numOfHosts"})

#define RAY_ADAPTER                                                                          \
    .managed_by = "managedBy", .own_manager = "ray.io/kuberay-operator", .can_resize = true, \
    .complete_pod = complete_head

/* ---- The cluster ---- */

static const cJSON *cluster_of(const struct job_view *view)
{
    const char *head = view->adapter->parts->path, *dot = strchr(head, '.');
    char *name = dot ? xstrndup(head, (size_t)(dot - head)) : NULL;
    const cJSON *cluster = name ? json_get(view->spec, name) : view->spec;

    free(name);
    return cluster;
}

static bool autoscales(const struct job_view *view)
{
    return cJSON_IsTrue(json_get(cluster_of(view), "enableInTreeAutoscaling"));
}

static bool submits_in_mode(const struct job_view *view, const char *mode)
{
    const char *own = json_get_string(view->spec, "submissionMode");

    return strcmp(own && *own ? own : "K8sJobMode", mode) == 0;
}

static void count_hosts(struct job_view *view)
{
    VEC_FOR_EACH (part, &view->parts)
        part->pods_each = MAX(1, part->pods_each);
}

static cJSON *add_container(cJSON *pod_spec, const char *name, const cJSON *resources,
                            const char *otherwise)
{
    cJSON *container = json_append_object(json_ensure_array(pod_spec, "containers"), name);

    json_set(container, "resources",
             resources ? cJSON_Duplicate(resources, true) : json_parse(span_of(otherwise)));
    return container;
}

/* A limit stands in for a request that is missing, so it must not be lowered to the least. */
static void raise_request(cJSON *container, const char *resource, const char *least)
{
    cJSON *resources = json_ensure_object(container, "resources");
    const cJSON *own = json_get(json_get(resources, "requests"), resource);
    wide floor = 0;

    if (!own)
        own = json_get(json_get(resources, "limits"), resource);
    quantity_parse(least, &floor);
    if (json_get_quantity(own) < floor)
        json_set(json_ensure_object(resources, "requests"), resource, cJSON_CreateString(least));
}

static void complete_head(const struct job_view *view, const struct part *part, cJSON *pod_spec)
{
    const cJSON *cluster = cluster_of(view);
    cJSON *ray = json_at(pod_spec, "containers[0]");

    if (part->rule != view->adapter->parts)
        return;

    /* A Job of this size cleans Redis up, once the head has gone. */
    if (cJSON_IsObject(ray) &&
        (json_get(cluster, "gcsFaultToleranceOptions") ||
         strcasecmp(or_empty(job_annex(view->job)->ray_is_fault_tolerant), "true") == 0)) {
        raise_request(ray, "cpu", "200m");
        raise_request(ray, "memory", "256Mi");
    }
    if (autoscales(view))
        add_container(pod_spec, "autoscaler", json_at(cluster, "autoscalerOptions.resources"),
                      AUTOSCALER_RESOURCES);
    if (submits_in_mode(view, "SidecarMode"))
        add_container(pod_spec, SUBMITTER, NULL, SUBMITTER_RESOURCES);
}

static char *check_cluster(const struct job_view *view)
{
    if (autoscales(view) && !job_asks_to_be_elastic(view->job))
        return xstrdup("With enableInTreeAutoscaling it could outgrow its quota, so it needs the "
                       "annotation " ELASTIC_ANNOTATION ": \"true\"");
    return NULL;
}

static char *check_ray_cluster(const struct job_view *view)
{
    if (autoscales(view) &&
        string_equal(json_get_string(view->spec, "managedBy"), MULTIKUEUE_CONTROLLER))
        return xstrdup("A RayCluster with enableInTreeAutoscaling cannot be sent to a worker");
    return check_cluster(view);
}

static const struct job_adapter cluster_adapter = {
    RAY_ADAPTER,
    .suspend = "suspend",
    .parts = CLUSTER_PARTS(""),
    .ready = {"state", STRINGS("ready")},
    .active = {"state", STRINGS("ready")},
    .find_parts = count_hosts,
    .check = check_ray_cluster,
};

const struct kind ray_cluster_kind = {
    CUSTOM_KIND("RayCluster", "rayclusters", "ray.io/v1"),
    .adapter = &cluster_adapter,
};

/* What a job is to run can be long, and differs between jobs that could otherwise share a spec. */
static void forget_program(struct api_job *job)
{
    struct span name, value;
    struct scanner members;
    struct buf kept = {0};

    if (!scan_open(&members, span_of(or_empty(job->spec)), '{'))
        return;
    buf_puts(&kept, "{");
    while (scan_next_member(&members, &name, &value))
        if (!span_is(name, "entrypoint") && !span_is(name, "runtimeEnvYAML") &&
            !span_is(name, "metadata") && !span_is(name, "jobId") &&
            !span_is(name, "serveConfigV2"))
            buf_printf(&kept, "%s\"%.*s\":%.*s", kept.size > 1 ? "," : "", (int)name.size,
                       name.data, (int)value.size, value.data);
    buf_puts(&kept, "}");
    atom_unref(job->spec);
    job->spec = atom_intern(kept.data);
    buf_free(&kept);
}

/* ---- RayService ---- */

static char *finish_service(struct object *object)
{
    forget_program((struct api_job *)object);
    return NULL;
}

static const struct job_adapter service_adapter = {
    RAY_ADAPTER,
    .suspend = "rayClusterConfig.suspend",
    .parts = CLUSTER_PARTS("rayClusterConfig."),
    .ready.values = STRINGS("Ready"),
    .active.values = STRINGS("Ready"),
    .unfollowing_child = "RayCluster",
    .sized_by = "RayCluster",
    .find_parts = count_hosts,
    .check = check_cluster,
};

const struct kind ray_service_kind = {
    CUSTOM_KIND("RayService", "rayservices", "ray.io/v1"),
    .adapter = &service_adapter,
    .finish = finish_service,
};

/* ---- RayJob ---- */

static void find_submitter(struct job_view *view)
{
    static const struct part_rule given[] = {{"submitter", .template = "submitterPodTemplate"},
                                             {0}};

    count_hosts(view);
    if (!submits_in_mode(view, "K8sJobMode"))
        return;
    if (json_get(view->spec, given->template)) {
        job_view_follow_rules(view, given, view->spec);
        return;
    }

    cJSON *template = cJSON_CreateObject(), *spec = cJSON_AddObjectToObject(template, "spec");
    json_copy_member(add_container(spec, SUBMITTER, NULL, SUBMITTER_RESOURCES),
                     json_at(cluster_of(view), "headGroupSpec.template.spec.containers[0]"),
                     "image");
    json_add_string(spec, "restartPolicy", "Never");
    job_view_derive(view, given->name, NULL, template, 1, 1);
}

/* The operator's default could not carry a flavor, so it is written out. */
static void start_submitter(struct job_view *view, const struct part *part,
                            const cJSON *added UNUSED)
{
    json_set(view->spec, "submitterPodTemplate", cJSON_Duplicate(part->template, true));
}

static char *check_job(const struct job_view *view)
{
    if (cJSON_GetArraySize(json_get(view->spec, "clusterSelector")))
        return xstrdup("A queued RayJob takes rayClusterSpec or clusterSelector, and not both");
    if (!cJSON_IsTrue(json_get(view->spec, "shutdownAfterJobFinishes")))
        return xstrdup("A queued RayJob needs shutdownAfterJobFinishes: true, or its cluster would "
                       "outlast its quota");
    return check_cluster(view);
}

/* The operator never looks again at a job that has failed its validation. */
static enum ending job_ending(const cJSON *status)
{
    const struct status_test ended = {"jobDeploymentStatus",
                                      STRINGS("Complete", "Failed", "ValidationFailed")};

    if (!status_test_holds(&ended, status))
        return NOT_ENDED;
    return string_equal(json_get_string(status, "jobStatus"), "SUCCEEDED") ? ENDED_WELL
                                                                           : ENDED_BADLY;
}

static char *finish_job(struct object *object)
{
    struct api_job *job = (struct api_job *)object;

    forget_program(job);

    /* It runs on a cluster that has its own quota. */
    struct span spec = span_of(or_empty(job->spec));
    job->is_passed_over = scan_member(spec, "clusterSelector").size > strlen("{}") &&
                          !scan_member(spec, "rayClusterSpec").size;
    return NULL;
}

static const struct job_adapter job_adapter = {
    RAY_ADAPTER,
    .suspend = "suspend",
    .parts = CLUSTER_PARTS("rayClusterSpec."),
    .ready = {"rayClusterStatus.state", STRINGS("ready")},
    .active = {"jobDeploymentStatus",
               STRINGS("Initializing", "Waiting", "Running", "Retrying", "Suspending")},
    .sized_by = "RayCluster",
    .find_parts = find_submitter,
    .check = check_job,
    .start_part = start_submitter,
    .ending = job_ending,
};

const struct kind ray_job_kind = {
    CUSTOM_KIND("RayJob", "rayjobs", "ray.io/v1"),
    .adapter = &job_adapter,
    .finish = finish_job,
};
