#include "footprint.h"

#include "../output/report.h"
#include "cohortd/scan.h"

#define GAUGED_GPU "nvidia.com/gpu"

static const struct field requirement_fields[] = {
    {FIELD("requests", QUANTITIES, struct container, requests)},
    {FIELD("limits", QUANTITIES, struct container, limits)},
    {0},
};

static const struct field container_fields[] = {
    {FIELD("restartPolicy", ATOM, struct container, restart_policy)},
    {"resources", FIELD_OBJECT, .fields = requirement_fields},
    {0},
};

static const struct field spec_fields[] = {
    {FIELD_ITEMS("containers", struct pod_resources, containers, container_fields)},
    {FIELD_ITEMS("initContainers", struct pod_resources, init_containers, container_fields)},
    {FIELD("resources", OBJECT, struct pod_resources, whole), .fields = requirement_fields},
    {FIELD("overhead", QUANTITIES, struct pod_resources, overhead)},
    {0},
};

static const struct field pod_fields[] = {
    {FIELD_NESTED("metadata", {FIELD("name", ATOM, struct sighted_pod, key.name)},
                  {FIELD("namespace", ATOM, struct sighted_pod, key.namespace)})},
    {FIELD_NESTED("spec", {FIELD("nodeName", ATOM, struct sighted_pod, node)})},
    {FIELD_NESTED("status", {FIELD("phase", ATOM, struct sighted_pod, phase)})},
    {0},
};

static void for_each_container(struct pod_resources *pod, void (*change)(struct container *))
{
    VEC_FOR_EACH (container, &pod->containers)
        change(container);
    VEC_FOR_EACH (container, &pod->init_containers)
        change(container);
}

/* As the API server will for the pods of a template. */
static void default_requests(struct container *container)
{
    resources_default(&container->requests, &container->limits);
}

static void swap_in_limits(struct container *container)
{
    resource_vec requests = container->requests;

    container->requests = container->limits;
    container->limits = requests;
}

/* Limits add up as requests do, but overhead puts no limit on what had none. */
static resource_vec effective_limits(struct pod_resources *pod)
{
    for_each_container(pod, swap_in_limits);
    swap_in_limits(&pod->whole);

    struct pod_resources bare = *pod;
    bare.overhead = (resource_vec){0};
    resource_vec limits = pod_effective_quantities(&bare);
    VEC_FOR_EACH (limit, &limits)
        limit->value += limit->value ? resources_get(&pod->overhead, limit->name) : 0;
    resources_round(&limits);
    return limits;
}

struct footprint footprint_of_spec(struct span spec)
{
    struct pod_resources pod = {0};
    struct footprint footprint;

    free(schema_decode_text(spec_fields, spec, &pod));
    for_each_container(&pod, default_requests);
    footprint.requests = pod_effective_requests(&pod);
    footprint.limits = effective_limits(&pod);
    schema_free(spec_fields, &pod);
    return footprint;
}

void footprint_add(struct footprint *sum, const struct footprint *more)
{
    resources_add(&sum->requests, &more->requests);
    resources_add(&sum->limits, &more->limits);
}

void footprint_destroy(struct footprint *footprint)
{
    resources_free(&footprint->requests);
    resources_free(&footprint->limits);
}

void gather_gpus(const struct store *store, resource_vec *amounts)
{
    const struct resource_rules *rules = &store->configuration->resources;
    atom gauge = atom_intern(GAUGED_GPU);

    VEC_FOR_EACH (mapping, &rules->devices)
        if (mapping->resource != gauge && resource_rules_is_gpu(rules, mapping->resource))
            resources_adjust(amounts, gauge, resources_get(amounts, mapping->resource));
    atom_unref(gauge);
}

struct sighted_pod pod_sight(struct store *store, struct span json)
{
    struct sighted_pod pod = {.footprint = footprint_of_spec(scan_member(json, "spec"))};

    free(schema_decode_text(pod_fields, json, &pod));
    store_put(store, KIND_POD, json);
    pod.record = store_find(store, KIND_POD, pod.key);

    /* The store's figure takes in a resize that is under way, its devices, and its own slot. */
    if (pod.record && pod.record->requests) {
        resources_free(&pod.footprint.requests);
        VEC_FOR_EACH (request, pod.record->requests)
            *resources_at(&pod.footprint.requests, request->resource) = request->amount;
        gather_gpus(store, &pod.footprint.requests);
    }
    return pod;
}

void sighted_pod_destroy(struct sighted_pod *pod)
{
    schema_free(pod_fields, pod);
    footprint_destroy(&pod->footprint);
}

/* ---- Usage ---- */

struct sample {
    struct map_entry entry;
    struct key key;
    resource_vec usage;
    container_vec containers; /* With their usage in `requests`. */
};

static const struct field sampled_container_fields[] = {
    {FIELD("usage", QUANTITIES, struct container, requests)},
    {0},
};

static const struct field sample_fields[] = {
    {FIELD_NESTED("metadata", {FIELD("name", ATOM, struct sample, key.name)},
                  {FIELD("namespace", ATOM, struct sample, key.namespace)})},
    {FIELD("usage", QUANTITIES, struct sample, usage)},
    {FIELD_ITEMS("containers", struct sample, containers, sampled_container_fields)},
    {0},
};

static void add_sample(void *usage, struct span json)
{
    struct sample *sample = xcalloc(1, sizeof *sample);

    free(schema_decode_text(sample_fields, json, sample));
    VEC_FOR_EACH (container, &sample->containers) {
        resources_add(&sample->usage, &container->requests);
        resources_free(&container->requests);
    }
    vec_free(&sample->containers);
    resources_round(&sample->usage);
    map_insert(usage, &sample->entry, &sample->key, sizeof sample->key);
}

void usage_read(struct cluster *cluster, bool of_pods, const char *namespace, struct map *usage)
{
    const struct kind kind = {.plural = of_pods ? "pods" : "nodes",
                              .api_version = "metrics.k8s.io/v1beta1",
                              .namespaced = of_pods};

    free(cluster_list(cluster,
                      &(struct listing){&kind, namespace, cluster->options->selector,
                                        .visit = add_sample, .context = usage, .optional = true}));
}

const resource_vec *usage_find(const struct map *usage, struct key key)
{
    const struct sample *sample = map_find(usage, &key, sizeof key);
    return sample ? &sample->usage : NULL;
}

void usage_free(struct map *usage)
{
    MAP_FOR_EACH (sample, usage, struct sample) {
        map_remove(usage, &sample->entry);
        schema_free(sample_fields, sample);
        free(sample);
    }
}

/* ---- Gauges ---- */

const struct gauge gauges[] = {
    {"cpu", "cpu", true},
    {"memory", "memory", true},
    {"nvidiaGpuCounts", GAUGED_GPU, false},
    {"aliyunGpuMem", "aliyun.com/gpu-mem", false},
    {0},
};

wide amount_of(const resource_vec *amounts, const char *resource)
{
    atom name = atom_find(resource);
    return name ? resources_get(amounts, name) : 0;
}

void gauge_add(cJSON *item, const struct gauge *gauge, const char *suffix,
               const resource_vec *amounts)
{
    char *name = xasprintf("%s%s", gauge->prefix, suffix);

    if (amounts)
        json_add_int(item, name, amount_clamp(amount_of(amounts, gauge->resource)));
    else
        cJSON_AddNullToObject(item, name);
    free(name);
}

void gauge_add_fraction(cJSON *item, const struct gauge *gauge, const char *suffix,
                        const resource_vec *part, const resource_vec *whole)
{
    char *name = xasprintf("%s%sFraction", gauge->prefix, suffix);

    if (part)
        item_add_fraction(item, name, amount_of(part, gauge->resource),
                          amount_of(whole, gauge->resource));
    else
        cJSON_AddNullToObject(item, name);
    free(name);
}
