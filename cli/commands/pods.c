/* `pods`: what each pod asks for and uses, and who is charged for it. */
#include "../cluster/footprint.h"
#include "../command.h"
#include "../output/report.h"
#include "cohortd/views.h"

static const struct column columns[] = {
    {"NAMESPACE", "namespace", .presence = SHOWN_ACROSS_NAMESPACES},
    {"NAME", .path = "name"},
    {"STATUS", .path = "status"},
    {"CPU", "cpuUsages", UNIT_MILLICORES, .fraction = "cpuUsagesFraction"},
    {"CPU-REQ", "cpuRequests", .unit = UNIT_MILLICORES},
    {"CPU-LIM", "cpuLimits", .unit = UNIT_MILLICORES},
    {"MEMORY", "memoryUsages", UNIT_BYTES, .fraction = "memoryUsagesFraction"},
    {"MEM-REQ", "memoryRequests", .unit = UNIT_BYTES},
    {"MEM-LIM", "memoryLimits", .unit = UNIT_BYTES},
    {"GPU", "nvidiaGpuCountsRequests", .presence = SHOWN_IF_USED},
    {"GPU-MEM", "aliyunGpuMemRequests", .presence = SHOWN_IF_USED},
    {"NODE", .path = "node"},
    {"CHARGED-TO", "member", .presence = SHOWN_IF_USED},
    {"FLAVOR", "flavor", .presence = SHOWN_IF_USED},
    {"KIND", "memberKind", .presence = SHOWN_IF_WIDE},
    {"WORKLOAD", "workload", .presence = SHOWN_IF_WIDE},
    {0},
};

struct survey {
    const struct cluster *cluster;
    struct map usage;
    atom cohort; /* From --cohort. */
    struct report report;
};

/* NULL unless the pod is charged, or will be once it has a node. */
static const struct member *payer_of(const struct pod_record *pod)
{
    return pod->state != POD_UNCOUNTED && pod->route->member ? &pod->route->member->member : NULL;
}

static bool is_within(const struct member *member, atom name)
{
    while (member && member->name != name)
        member = member->parent;
    return member != NULL;
}

static void add_flavors(cJSON *item, const struct pod_record *pod)
{
    cJSON *flavors = cJSON_AddObjectToObject(item, "flavors");
    atom_vec distinct = {0};
    struct buf names = {0};

    VEC_FOR_EACH (request, pod->requests->charged) {
        const struct account *account = pod_account(pod, request);
        atom flavor = account ? account->key.cell->own.fr.flavor : NULL;

        json_add_string(flavors, request->resource, flavor);
        if (flavor && !atoms_contain(&distinct, flavor)) {
            VEC_PUSH(&distinct, flavor);
            buf_separate(&names, ",");
            buf_puts(&names, flavor);
        }
    }
    json_add_string(item, "flavor", names.data);
    vec_free(&distinct);
    buf_free(&names);
}

/* What is absent is not charged, and what is null cannot be told. */
static void add_charge(cJSON *item, const struct cluster *cluster, const struct pod_record *pod)
{
    const struct member *payer = payer_of(pod);

    if (!cluster_knows(cluster, KINDS(ROUTING_KINDS))) {
        cJSON_AddNullToObject(item, "member");
        return;
    }
    if (!payer)
        return;
    if (cluster_knows(cluster, KINDS(CHARGING_KINDS)))
        add_flavors(item, pod);
    else
        cJSON_AddNullToObject(item, "flavors");
    json_add_string(item, "member", payer->name);
    json_add_string(item, "memberKind", member_kind_name(payer));
    if (pod->route->through_workload)
        json_add_string(item, "workload", pod->route->key.workload->record.key.name);
}

static cJSON *describe(const struct survey *survey, const struct sighted_pod *pod)
{
    const resource_vec *usage = usage_find(&survey->usage, pod->key);
    cJSON *item = item_create(pod->key.name, pod->key.namespace);
    const resource_vec *limits = &pod->footprint.limits;

    json_add_string(item, "status", pod->record->deleted ? "Terminating" : pod->phase);
    json_add_string(item, "node", pod->node);
    for (const struct gauge *gauge = gauges; gauge->prefix; gauge++) {
        if (gauge->is_measured) {
            gauge_add(item, gauge, "Usages", usage);
            gauge_add_fraction(item, gauge, "Usages",
                               amount_of(limits, gauge->resource) ? usage : NULL, limits);
        }
        gauge_add(item, gauge, "Requests", &pod->footprint.requests);
        gauge_add(item, gauge, "Limits", limits);
    }
    add_charge(item, survey->cluster, pod->record);
    return item;
}

static void report_pod(void *survey_, struct span json)
{
    struct survey *survey = survey_;
    struct sighted_pod pod = pod_sight(survey->cluster->store, json);

    if (pod.record && (!survey->cohort || (pod.record->state == POD_LIVE &&
                                           is_within(payer_of(pod.record), survey->cohort))))
        report_add(&survey->report, describe(survey, &pod));
    sighted_pod_destroy(&pod);
}

static char *check_cohort(const struct cluster *cluster, atom name)
{
    if (!cluster_knows(cluster, KINDS(ROUTING_KINDS, KIND_COHORT)))
        return xasprintf("--cohort: who is charged for a pod cannot be told without listing all %s",
                         cluster->withheld.data);
    if (!store_find(cluster->store, KIND_COHORT, cluster_key(name)) &&
        !store_find(cluster->store, KIND_CLUSTER_QUEUE, cluster_key(name)))
        return xasprintf("there is no Cohort or ClusterQueue \"%s\"", name);
    return NULL;
}

static char *run(const struct options *options, struct cluster *cluster)
{
    const char *namespace = cluster_scope(cluster, options->cohort);
    struct survey survey = {cluster,
                            .cohort = options->cohort ? atom_intern(options->cohort) : NULL,
                            .report = {options, columns, !namespace, .nothing = "No pods found"}};
    char *error = cluster_load(cluster, KINDS(CHARGING_KINDS), namespace);

    if (!error && survey.cohort)
        error = check_cohort(cluster, survey.cohort);
    if (!error) {
        usage_read(cluster, true, namespace, &survey.usage);
        error = cluster_list(cluster, &(struct listing){kind_of(KIND_POD), namespace,
                                                        options->selector, .visit = report_pod,
                                                        .context = &survey, .required = true});
    }
    survey.report.partial = cluster_is_partial(cluster);
    usage_free(&survey.usage);
    atom_unref(survey.cohort);
    return report_finish(&survey.report, error);
}

const struct command pods_command = {
    .name = "pods",
    .summary = "Requests, limits and usage of each pod, and who is charged for it",
    .flags = FLAGS_VIEW | FLAGS_LIST | FLAGS_LEDGER | FLAGS_COHORT,
    .run = run,
};
