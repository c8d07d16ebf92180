/* `nodes`: what each node holds, set against what its pods ask for and use. */
#include "../cluster/footprint.h"
#include "../command.h"
#include "../output/report.h"
#include "cohortd/scan.h"

static const struct column columns[] = {
    {"NAME", .path = "name"},
    {"STATUS", .path = "status"},
    {"CPU", "cpuUsages", UNIT_MILLICORES, .fraction = "cpuUsagesFraction"},
    {"CPU-REQ", "cpuRequests", UNIT_MILLICORES, .fraction = "cpuRequestsFraction",
     .sums_pods = true},
    {"CPU-LIM", "cpuLimits", UNIT_MILLICORES, .fraction = "cpuLimitsFraction", .sums_pods = true},
    {"CPU-CAP", "cpuCapacity", .unit = UNIT_MILLICORES},
    {"MEMORY", "memoryUsages", UNIT_BYTES, .fraction = "memoryUsagesFraction"},
    {"MEM-REQ", "memoryRequests", UNIT_BYTES, .fraction = "memoryRequestsFraction",
     .sums_pods = true},
    {"MEM-LIM", "memoryLimits", UNIT_BYTES, .fraction = "memoryLimitsFraction", .sums_pods = true},
    {"MEM-CAP", "memoryCapacity", .unit = UNIT_BYTES},
    {"GPU-REQ", "nvidiaGpuCountsRequests", .presence = SHOWN_IF_USED,
     "nvidiaGpuCountsRequestsFraction", .sums_pods = true},
    {"GPU-CAP", "nvidiaGpuCountsCapacity", .presence = SHOWN_IF_USED},
    {"GPU-MEM-REQ", "aliyunGpuMemRequests", .presence = SHOWN_IF_USED,
     "aliyunGpuMemRequestsFraction", .sums_pods = true},
    {"GPU-MEM-CAP", "aliyunGpuMemCapacity", .presence = SHOWN_IF_USED},
    {"PODS", "allocatedPods", .fraction = "podFraction", .sums_pods = true},
    {"FLAVORS", "flavors", .presence = SHOWN_IF_USED},
    {"IDLE", "idle", .presence = SHOWN_IF_WIDE},
    {"RELEASING", "releasing", .presence = SHOWN_IF_WIDE},
    {"TAINTS", "taints", .presence = SHOWN_IF_WIDE},
    {"KUBELET", "info.kubeletVersion", .presence = SHOWN_IF_WIDE},
    {"OS", "info.osImage", .presence = SHOWN_IF_WIDE},
    {"KERNEL", "info.kernelVersion", .presence = SHOWN_IF_WIDE},
    {"RUNTIME", "info.containerRuntimeVersion", .presence = SHOWN_IF_WIDE},
    {0},
};

/* Amounts, for one node or for all. */
struct load {
    struct footprint pods;
    resource_vec allocatable, used, releasing, idle;
    resource_vec usage, measured; /* The second is the allocatable of the nodes with a sample. */
};

struct tenancy {
    struct map_entry entry;
    atom node;
    struct footprint pods;
};

struct survey {
    const struct cluster *cluster;
    struct store *store;
    struct map tenancies, usage;
    struct load total;
    struct report report;
};

static void count_pod(void *survey_, struct span json)
{
    struct survey *survey = survey_;
    struct sighted_pod pod = pod_sight(survey->store, json);
    struct tenancy *tenancy = map_find(&survey->tenancies, &pod.node, sizeof pod.node);

    if (!tenancy) {
        tenancy = xcalloc(1, sizeof *tenancy);
        tenancy->node = atom_ref(pod.node);
        map_insert(&survey->tenancies, &tenancy->entry, &tenancy->node, sizeof tenancy->node);
    }
    footprint_add(&tenancy->pods, &pod.footprint);
    sighted_pod_destroy(&pod);
}

static void load_add_node(struct load *load, const struct survey *survey,
                          const struct node_record *record)
{
    const struct api_node *node = (const struct api_node *)record->record.object;
    const struct tenancy *tenancy =
        map_find(&survey->tenancies, &node->object.key.name, sizeof(atom));
    const resource_vec *usage = usage_find(&survey->usage, node->object.key);

    resource_vec held = {0}, used = {0};

    resources_add(&held, &node->allocatable);
    resources_add(&used, &record->used);
    gather_gpus(survey->store, &held);
    gather_gpus(survey->store, &used);
    if (tenancy) {
        resources_add(&load->pods.limits, &tenancy->pods.limits);
        resources_raise(&used, &tenancy->pods.requests);
    }
    resources_add(&load->pods.requests, &used);
    if (usage) {
        resources_add(&load->usage, usage);
        resources_add(&load->measured, &node->allocatable);
    }
    resources_add(&load->allocatable, &held);
    resources_free(&held);
    resources_free(&used);
    resources_add(&load->used, &record->used);
    resources_add(&load->releasing, &record->releasing);
    VEC_FOR_EACH (resource, &node->allocatable) {
        *resources_at(&load->idle, resource->name) +=
            MAX(0, resource->value - resources_get(&record->used, resource->name));
        resources_at(&load->used, resource->name);
        resources_at(&load->releasing, resource->name);
    }
}

/* Adds the load's figures to an item, and frees it. */
static void load_finish(struct load *load, bool lacks_pods, cJSON *item)
{
    const resource_vec *usage = load->usage.count ? &load->usage : NULL;
    wide pods = amount_of(&load->pods.requests, "pods"),
         capacity = amount_of(&load->allocatable, "pods");

    for (const struct gauge *gauge = gauges; gauge->prefix; gauge++) {
        if (gauge->is_measured) {
            gauge_add(item, gauge, "Usages", usage);
            gauge_add_fraction(item, gauge, "Usages", usage, &load->measured);
        }
        gauge_add(item, gauge, "Requests", &load->pods.requests);
        gauge_add_fraction(item, gauge, "Requests", &load->pods.requests, &load->allocatable);
        gauge_add(item, gauge, "Limits", &load->pods.limits);
        gauge_add_fraction(item, gauge, "Limits", &load->pods.limits, &load->allocatable);
        gauge_add(item, gauge, "Capacity", &load->allocatable);
    }
    json_add_int(item, "allocatedPods", amount_clamp(pods));
    json_add_int(item, "podCapacity", amount_clamp(capacity));
    item_add_fraction(item, "podFraction", pods, capacity);
    if (lacks_pods)
        cJSON_AddNullToObject(item, "idle");
    else
        item_add_amounts(item, "idle", &load->idle);
    item_add_amounts(item, "used", &load->used);
    item_add_amounts(item, "releasing", &load->releasing);

    resource_vec *lists[] = {&load->allocatable, &load->used,  &load->releasing,
                             &load->idle,        &load->usage, &load->measured};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        resources_free(lists[i]);
    footprint_destroy(&load->pods);
}

static void add_placement(cJSON *item, const struct store *store, const struct api_node *node)
{
    cJSON *taints = cJSON_AddArrayToObject(item, "taints"),
          *flavors = cJSON_AddArrayToObject(item, "flavors");
    struct buf text = {0};

    VEC_FOR_EACH (taint, &node->taints) {
        buf_printf(&text, "%s%s%s:%s", or_empty(taint->key), taint->value ? "=" : "",
                   or_empty(taint->value), or_empty(taint->effect));
        list_take_text(taints, &text);
    }
    TABLE_FOR_EACH (record, store, KIND_RESOURCE_FLAVOR, struct record)
        if (record->object && labels_include(&node->object.labels,
                                             &((struct api_flavor *)record->object)->node_labels))
            cJSON_AddItemToArray(flavors, cJSON_CreateString(record->key.name));

    buf_printf(&text, "%s%s", node->ready ? "Ready" : "NotReady",
               node->unschedulable ? ",SchedulingDisabled" : "");
    json_add_string(item, "status", text.data);
    cJSON_AddBoolToObject(item, "ready", node->ready);
    cJSON_AddBoolToObject(item, "unschedulable", node->unschedulable);
    buf_free(&text);
}

static void add_info(cJSON *item, const struct api_node *node, struct span json)
{
    static const char *const copied[] = {
        "operatingSystem",         "osImage",        "architecture",    "kernelVersion",
        "containerRuntimeVersion", "kubeletVersion", "kubeProxyVersion"};
    struct span text = scan_member(scan_member(json, "status"), "nodeInfo");
    cJSON *info = cJSON_AddObjectToObject(item, "info"),
          *reported = text.size ? json_parse(text) : NULL;

    json_add_int(info, "cpuCount", amount_clamp((amount_of(&node->capacity, "cpu") + 999) / 1000));
    json_add_int(info, "memTotalKiB", amount_clamp(amount_of(&node->capacity, "memory") / 1024));
    for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
        if (*or_empty(json_get_string(reported, copied[i])))
            json_add_string(info, copied[i], json_get_string(reported, copied[i]));
    cJSON_Delete(reported);
}

static void report_node(void *survey_, struct span json)
{
    struct survey *survey = survey_;
    struct api_node *node = (struct api_node *)object_decode(kind_of(KIND_NODE), json);

    store_put(survey->store, KIND_NODE, json);
    const struct node_record *record = store_find(survey->store, KIND_NODE, node->object.key);
    if (record) {
        cJSON *item = item_create(node->object.key.name, NULL);
        struct load load = {0};

        load_add_node(&load, survey, record);
        load_add_node(&survey->total, survey, record);
        load_finish(&load, survey->report.lacks_pods, item);
        add_placement(item, survey->store, node);
        if (!cluster_knows(survey->cluster, KINDS(KIND_RESOURCE_FLAVOR)))
            json_set(item, "flavors", cJSON_CreateNull());
        add_info(item, node, json);
        report_add(&survey->report, item);
    }
    object_free(kind_of(KIND_NODE), &node->object);
}

static char *run(const struct options *options, struct cluster *cluster)
{
    struct survey survey = {cluster, cluster->store,
                            .report = {options, columns, .nothing = "No nodes found"}};
    struct listing pods = {kind_of(KIND_POD),
                           .fields = UNFINISHED_PODS ",spec.nodeName!=", .visit = count_pod,
                           .context = &survey};
    char *error =
        cluster_load(cluster, KINDS(KIND_RESOURCE_FLAVOR, KIND_DEVICE_CLASS, DEVICE_KINDS), NULL);

    if (!error)
        error = cluster_list(cluster, &pods);
    survey.report.lacks_pods = pods.partial || !cluster_knows(cluster, KINDS(KIND_RESOURCE_CLAIM));
    if (!error) {
        usage_read(cluster, false, NULL, &survey.usage);
        error = cluster_list(
            cluster, &(struct listing){kind_of(KIND_NODE), .labels = options->selector,
                                       .visit = report_node, .context = &survey, .required = true});
    }
    survey.report.partial = cluster_is_partial(cluster);
    survey.report.total = item_create("TOTAL", NULL);
    load_finish(&survey.total, survey.report.lacks_pods, survey.report.total);

    usage_free(&survey.usage);
    MAP_FOR_EACH (tenancy, &survey.tenancies, struct tenancy) {
        map_remove(&survey.tenancies, &tenancy->entry);
        atom_unref(tenancy->node);
        footprint_destroy(&tenancy->pods);
        free(tenancy);
    }
    return report_finish(&survey.report, error);
}

const struct command nodes_command = {
    .name = "nodes",
    .summary = "Requests, limits and usage on each node, against what it can hold",
    .flags = FLAGS_VIEW | FLAGS_LIST,
    .run = run,
};
