/* SparkApplication. Spark builds its pods from settings, so each role's template is derived.
 *
 * The containers are those that Kueue derives, so that either can take a running job over. Spark
 * asks for more than they say, and that is the pod's `overhead` here. */
#include <ctype.h>
#include <stdlib.h>

#include "cohortd/job_adapter.h"

#define MEBIBYTE (INT64_C(1) << 20)
#define DEFAULT_MEMORY (1024 * MEBIBYTE)
#define LEAST_MEMORY_OVERHEAD (384 * MEBIBYTE)
#define LOCAL_DIRECTORY "spark-local-dir-"

/* ---- What Spark asks for ---- */

/* A field of the role, else the same setting in sparkConf. */
static const char *setting(const struct job_view *view, const cJSON *role, const char *field,
                           const char *key)
{
    char *name = xasprintf("spark.%s.%s", role->string, key);
    const char *text = field ? json_get_string(role, field) : NULL;

    if (!text)
        text = json_get_string(json_get(view->spec, "sparkConf"), name);
    free(name);
    return text;
}

/* As the JVM writes sizes: 512m, 2g, 2gb. A bare number counts mebibytes. Gives -1 for any other.
 */
static int64_t parse_size(const char *text, int64_t fallback)
{
    static const char units[] = "bkmgtp";
    char *end;

    if (!text)
        return fallback;

    wide size = strtoll(text, &end, 10);
    const char *unit = strchr(units, *end ? tolower((unsigned char)*end) : 'm');
    if (!isdigit((unsigned char)*text) || !unit ||
        (*end && end[1] && strcasecmp(end + 1, "b") != 0))
        return -1;
    return amount_clamp(size << (10 * (unit - units)));
}

static int64_t size_setting(struct job_view *view, const cJSON *role, const char *field,
                            const char *key, int64_t fallback)
{
    int64_t size = parse_size(setting(view, role, field, key), fallback);

    if (size < 0)
        job_view_fail(view, "The %s's %s must be a size such as 512m or 4g", role->string, key);
    return MAX(0, size);
}

static double overhead_factor(const struct job_view *view, const cJSON *role)
{
    const char *text = setting(view, role, NULL, "memoryOverheadFactor");
    const char *type = json_get_string(view->spec, "type");

    if (!text)
        text = json_get_string(view->spec, "memoryOverheadFactor");
    if (!text)
        text = json_get_string(json_get(view->spec, "sparkConf"),
                               "spark.kubernetes.memoryOverheadFactor");
    if (text && strtod(text, NULL) > 0)
        return MIN(strtod(text, NULL), 100);
    return string_equal(type, "Python") || string_equal(type, "R") ? 0.4 : 0.1;
}

static wide true_memory(struct job_view *view, const cJSON *role)
{
    int64_t heap = size_setting(view, role, "memory", "memory", DEFAULT_MEMORY);
    int64_t mebibytes = heap / MEBIBYTE;
    wide by_factor = (wide)(overhead_factor(view, role) * (double)mebibytes) * MEBIBYTE;
    wide extra = size_setting(view, role, "memoryOverhead", "memoryOverhead",
                              amount_clamp(MAX(by_factor, LEAST_MEMORY_OVERHEAD)));

    if (string_equal(json_get_string(view->spec, "type"), "Python"))
        extra += size_setting(view, role, NULL, "pyspark.memory", 0);
    return (heap + extra) * QUANTITY_ONE;
}

static wide true_cpu(struct job_view *view, const cJSON *role)
{
    if (json_get(role, "coreRequest"))
        return json_get_quantity(json_get(role, "coreRequest"));

    int64_t configured = parse_count(setting(view, role, NULL, "cores"));
    return (wide)job_view_count(view, role, "cores", configured ? configured : 1) * QUANTITY_ONE;
}

static void add_overhead(cJSON *pod_spec, const cJSON *resources, const char *name, wide wanted)
{
    const cJSON *request = json_get(json_get(resources, "requests"), name);
    wide counted =
        json_get_quantity(request ? request : json_get(json_get(resources, "limits"), name));

    if (wanted > counted)
        json_add_amount(json_ensure_object(pod_spec, "overhead"), name, name,
                        quantity_to_amount(name, wanted - counted));
}

/* ---- Templates ---- */

static void put(cJSON *resources, const char *map, const char *name, const cJSON *value)
{
    if (name && value)
        json_set(json_ensure_object(resources, map), name, cJSON_Duplicate(value, true));
}

static void put_size(struct job_view *view, cJSON *resources, const char *map, const cJSON *role,
                     const char *field)
{
    if (json_get_string(role, field))
        json_add_amount(json_ensure_object(resources, map), "memory", "memory",
                        size_setting(view, role, field, field, 0));
}

static void add_mounts(const struct job_view *view, const cJSON *role, cJSON *pod_spec,
                       cJSON *container)
{
    const cJSON *mount, *mounts = json_get(role, "volumeMounts");

    cJSON_ArrayForEach (mount, mounts) {
        const char *name = or_empty(json_get_string(mount, "name"));
        const cJSON *volume = json_find_named(json_get(view->spec, "volumes"), name);

        if (!volume || starts_with(name, LOCAL_DIRECTORY))
            continue;
        if (!json_find_named(json_get(pod_spec, "volumes"), name))
            cJSON_AddItemToArray(json_ensure_array(pod_spec, "volumes"),
                                 cJSON_Duplicate(volume, true));
        cJSON_AddItemToArray(json_ensure_array(container, "volumeMounts"),
                             cJSON_Duplicate(mount, true));
    }
}

static void add_containers(struct job_view *view, const cJSON *role, cJSON *pod_spec)
{
    char *name = xasprintf("spark-kubernetes-%s", role->string);
    cJSON *containers = cJSON_AddArrayToObject(pod_spec, "containers"),
          *spark = json_append_object(containers, name);
    cJSON *resources = cJSON_AddObjectToObject(spark, "resources");
    const cJSON *sidecar, *sidecars = json_get(role, "sidecars");

    put(resources, "requests", "cpu", json_get(role, "coreRequest"));
    put(resources, "limits", "cpu", json_get(role, "coreLimit"));
    put_size(view, resources, "requests", role, "memory");
    put_size(view, resources, "limits", role, "memoryLimit");
    put(resources, "limits", json_get_string(json_get(role, "gpu"), "name"),
        json_at(role, "gpu.quantity"));
    add_overhead(pod_spec, resources, "cpu", true_cpu(view, role));
    add_overhead(pod_spec, resources, "memory", true_memory(view, role));
    add_mounts(view, role, pod_spec, spark);
    cJSON_ArrayForEach (sidecar, sidecars)
        cJSON_AddItemToArray(containers, cJSON_Duplicate(sidecar, true));
    free(name);
}

static void derive(struct job_view *view, const char *name, const char *count, int64_t fallback)
{
    cJSON *role = json_ensure_object(view->spec, name), *template = cJSON_CreateObject();
    cJSON *metadata = cJSON_AddObjectToObject(template, "metadata"),
          *spec = cJSON_AddObjectToObject(template, "spec");

    json_copy_member(metadata, role, "labels");
    json_copy_member(metadata, role, "annotations");
    for (const char *const *field =
             STRINGS("initContainers", "priorityClassName", "affinity", "tolerations");
         *field; field++)
        json_copy_member(spec, role, *field);
    json_merge_into(spec, "nodeSelector", json_get(role, "nodeSelector"));
    json_merge_into(spec, "nodeSelector", json_get(view->spec, "nodeSelector"));
    add_containers(view, role, spec);
    job_view_derive(view, name, role, template, job_view_count(view, role, count, fallback), 1);
}

static void find_parts(struct job_view *view)
{
    derive(view, "driver", NULL, 1);
    derive(view, "executor", "instances",
           parse_count(
               json_get_string(json_get(view->spec, "sparkConf"), "spark.executor.instances")));
}

static char *check(const struct job_view *view)
{
    const char *mode = json_get_string(view->spec, "mode");

    if (mode && strcmp(mode, "cluster") != 0)
        return xstrdup("A queued SparkApplication needs mode: cluster");
    if (cJSON_IsTrue(json_at(view->spec, "dynamicAllocation.enabled")) ||
        string_equal(
            json_get_string(json_get(view->spec, "sparkConf"), "spark.dynamicAllocation.enabled"),
            "true"))
        return xstrdup("With dynamicAllocation it could outgrow its quota");
    return NULL;
}

/* ---- Starting and stopping ---- */

/* A role has no field for gates, but Spark starts its pods from the role's template. */
static void write_gate(const struct part *part)
{
    cJSON *gates = json_at(part->body, "template.spec.schedulingGates");

    cJSON_Delete(cJSON_DetachItemViaPointer(gates, json_find_named(gates, TOPOLOGY_GATE)));
    if (!json_at(part->template, "spec.schedulingGates"))
        return;

    cJSON *spec = json_ensure_object(json_ensure_object(part->body, "template"), "spec");
    json_append_object(json_ensure_array(spec, "schedulingGates"), TOPOLOGY_GATE);
    if (!json_at(spec, "containers[0]"))
        json_append_object(json_ensure_array(spec, "containers"),
                           json_get_string(json_at(part->template, "spec.containers[0]"), "name"));
}

/* The operator refuses a job that has a selector both of its own and in a role. */
static void write_role(struct job_view *view, const struct part *part, const cJSON *added UNUSED)
{
    json_remove_at(view->spec, "nodeSelector");
    json_copy_member(part->body, json_get(part->template, "metadata"), "labels");
    json_copy_member(part->body, json_get(part->template, "metadata"), "annotations");
    json_copy_member(part->body, json_get(part->template, "spec"), "nodeSelector");
    json_copy_member(part->body, json_get(part->template, "spec"), "tolerations");
    write_gate(part);
}

static void restore(struct job_view *view)
{
    VEC_FOR_EACH (part, &view->parts)
        write_role(view, part, NULL);
}

static struct progress progress(const struct part *part, const cJSON *status)
{
    const cJSON *executor, *executors = json_get(status, "executorState");
    int64_t ready = 0;

    cJSON_ArrayForEach (executor, executors)
        ready += string_equal(cJSON_GetStringValue(executor), "RUNNING") ||
                 string_equal(cJSON_GetStringValue(executor), "COMPLETED");
    return (struct progress){.ready = strcmp(part->name, "driver") == 0 || ready >= part->replicas};
}

static const struct job_adapter adapter = {
    .suspend = "suspend",
    .succeeded = {"applicationState.state", STRINGS("COMPLETED")},
    .failed = {"applicationState.state", STRINGS("FAILED", "SUBMISSION_FAILED")},
    .ready = {"applicationState.state", STRINGS("RUNNING")},
    .active = {"applicationState.state", STRINGS("SUBMITTED", "RUNNING", "SUSPENDING")},
    .has_ownerless_pods = true,
    .find_parts = find_parts,
    .check = check,
    .start_part = write_role,
    .restore = restore,
    .progress = progress,
};

const struct kind spark_application_kind = {
    CUSTOM_KIND("SparkApplication", "sparkapplications", "sparkoperator.k8s.io/v1beta2"),
    .adapter = &adapter,
};
