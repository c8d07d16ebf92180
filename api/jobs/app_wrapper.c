/* CodeFlare's AppWrapper, which holds objects of any kind. Its operator applies what an admission
 * adds, from a list beside each of them. */
#include <stdlib.h>

#include "cohortd/job_adapter.h"

#define RANK_ANNOTATION(name) "workload.codeflare.dev.appwrapper/tas-" name

static void set_default(cJSON *container, const char *name, const char *value)
{
    if (!*or_empty(json_get_string(container, name)))
        json_set(container, name, cJSON_CreateString(value));
}

static const char *default_pull_policy(const char *image)
{
    const char *slash = strrchr(image, '/'), *tag = strpbrk(slash ? slash : image, ":@");
    bool is_latest =
        !tag || (strcspn(tag, "@") == strlen(":latest") && starts_with(tag, ":latest"));

    return *image && is_latest ? "Always" : "IfNotPresent";
}

/* Kueue stops a job whose containers differ in any way from those that it would derive. It has no
 * restartPolicy either, but a sidecar would be charged too little without one. */
static void trim_containers(cJSON *containers)
{
    for (cJSON *whole = containers && cJSON_IsArray(containers) ? containers->child : NULL; whole;
         whole = whole->next) {
        cJSON *trimmed = cJSON_CreateObject();

        for (const char *const *name =
                 STRINGS("name", "image", "command", "args", "resources", "restartPolicy",
                         "securityContext", "imagePullPolicy", "terminationMessagePath",
                         "terminationMessagePolicy");
             *name; name++)
            json_copy_member(trimmed, whole, *name);
        set_default(trimmed, "imagePullPolicy",
                    default_pull_policy(or_empty(json_get_string(whole, "image"))));
        set_default(trimmed, "terminationMessagePath", "/dev/termination-log");
        set_default(trimmed, "terminationMessagePolicy", "File");
        cJSON_ReplaceItemViaPointer(containers, whole, trimmed);
        whole = trimmed;
    }
}

static void derive(struct job_view *view, cJSON *component, const cJSON *template, int64_t count,
                   struct rank_labels ranks)
{
    char *name = xasprintf("%s-%u", or_empty(view->job->object.key.name), view->parts.count);
    cJSON *copy = cJSON_CreateObject();

    json_merge_into(json_ensure_object(copy, "metadata"), "labels",
                    json_at(template, "metadata.labels"));
    json_merge_into(json_ensure_object(copy, "metadata"), "annotations",
                    json_at(template, "metadata.annotations"));
    json_copy_member(copy, template, "spec");
    trim_containers(json_at(copy, "spec.containers"));
    trim_containers(json_at(copy, "spec.initContainers"));
    job_view_derive(view, name, component, copy, count, 1)->ranks = ranks;
    free(name);
}

static struct rank_labels ranks_of(const cJSON *pod_set)
{
    const cJSON *annotations = json_get(pod_set, "annotations");

    return (struct rank_labels){
        json_get_string(annotations, RANK_ANNOTATION("pod-index-label")),
        json_get_string(annotations, RANK_ANNOTATION("sub-group-index-label")),
        parse_count(json_get_string(annotations, RANK_ANNOTATION("sub-group-count")))};
}

static void follow_pod_sets(struct job_view *view, cJSON *component, const cJSON *pod_sets)
{
    const cJSON *pod_set;

    cJSON_ArrayForEach (pod_set, pod_sets) {
        const char *path = or_empty(json_get_string(pod_set, "path"));
        const cJSON *template = json_at(component, path);

        if (json_get(template, "spec"))
            derive(view, component, template, job_view_count(view, pod_set, "replicas", 1),
                   ranks_of(pod_set));
        else
            job_view_fail(view, "A component has no pod template at \"%.253s\"", path);
    }
}

/* For the kinds whose pod sets the operator infers, in its order. */
static const struct job_adapter *adapter_for(const cJSON *object)
{
    static const struct part_rule replicas[] = {
        {"main", .replicas = "replicas", .template = "template"}, {0}};
    static const struct job_adapter replicated = {.parts = replicas}, unknown;
    enum kind_id kind =
        kind_find(json_get_string(object, "apiVersion"), json_get_string(object, "kind"));

    if (kind == KIND_DEPLOYMENT || kind == KIND_STATEFUL_SET)
        return &replicated;
    for (const char *const *name = STRINGS("Job", "JobSet", "PyTorchJob", "RayCluster", "RayJob");
         *name; name++)
        if (kind_adapter(kind) && strcmp(kind_of(kind)->name, *name) == 0)
            return kind_adapter(kind_named(*name));
    return &unknown;
}

static void infer_pod_sets(struct job_view *view, cJSON *component)
{
    const cJSON *object = json_get(component, "template");
    struct job_view inner = {.adapter = adapter_for(object)};

    if (kind_find(json_get_string(object, "apiVersion"), json_get_string(object, "kind")) ==
        KIND_POD)
        derive(view, component, object, 1, (struct rank_labels){0});
    job_view_follow_rules(&inner, inner.adapter->parts, json_get(object, "spec"));
    if (inner.problem)
        job_view_fail(view, "Its %s: %s", json_get_string(object, "kind"), inner.problem);
    VEC_FOR_EACH (part, &inner.parts) {
        part->ranks.subgroups = part->replicas;
        derive(view, component, part->template, MIN(part->replicas * part->pods_each, INT32_MAX),
               part->ranks);
    }
    job_view_close(&inner);
}

static void find_parts(struct job_view *view)
{
    cJSON *component, *components = json_get(view->spec, "components");
    const cJSON *statuses = json_get(view->status, "componentStatus");
    const cJSON *status = statuses ? statuses->child : NULL;
    bool started = false;

    cJSON_ArrayForEach (component, components) {
        const cJSON *pod_sets = json_get(status, "podSets");

        if (!cJSON_GetArraySize(pod_sets))
            pod_sets = json_get(component, "podSets");
        if (cJSON_GetArraySize(pod_sets))
            follow_pod_sets(view, component, pod_sets);
        else
            infer_pod_sets(view, component);
        started |= cJSON_GetArraySize(json_get(component, "podSetInfos")) > 0;
        status = status ? status->next : NULL;
    }
    view->started = started;
}

static void start_part(struct job_view *view UNUSED, const struct part *part, const cJSON *added)
{
    cJSON *info = json_append_object(json_ensure_array(part->body, "podSetInfos"), NULL);

    json_copy_member(info, json_get(added, "metadata"), "labels");
    json_copy_member(info, json_get(added, "metadata"), "annotations");
    json_copy_member(info, json_get(added, "spec"), "nodeSelector");
    json_copy_member(info, json_get(added, "spec"), "tolerations");
    if (json_at(added, "spec.schedulingGates"))
        json_append_object(cJSON_AddArrayToObject(info, "schedulingGates"), TOPOLOGY_GATE);
}

static void restore(struct job_view *view)
{
    cJSON *component, *components = json_get(view->spec, "components");

    cJSON_ArrayForEach (component, components)
        json_remove_at(component, "podSetInfos");
}

/* One that has failed keeps its pods for a while, for debugging. */
static enum ending ending(const cJSON *status)
{
    const char *phase = json_get_string(status, "phase");

    if (string_equal(phase, "Succeeded"))
        return ENDED_WELL;
    return string_equal(phase, "Failed") && !json_condition_holds(status, "ResourcesDeployed")
               ? ENDED_BADLY
               : NOT_ENDED;
}

static const struct job_adapter adapter = {
    .suspend = "suspend",
    .managed_by = "managedBy",
    .own_manager = "workload.codeflare.dev/appwrapper-controller",
    .ready.values = STRINGS("PodsReady"),
    .active.values = STRINGS("QuotaReserved"),
    .is_fixed_once_started = true,
    .find_parts = find_parts,
    .start_part = start_part,
    .restore = restore,
    .ending = ending,
};

const struct kind app_wrapper_kind = {
    CUSTOM_KIND("AppWrapper", "appwrappers", "workload.codeflare.dev/v1beta2"),
    .adapter = &adapter,
};
