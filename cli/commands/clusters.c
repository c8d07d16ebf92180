/* `clusters`: the MultiKueue workers, as their status has them. */
#include "../command.h"
#include "../output/report.h"

static const struct column columns[] = {
    {"NAME", .path = "name"},
    {"ACTIVE", .path = "active"},
    {"REASON", .path = "reason"},
    {"VERSION", .path = "serverVersion"},
    {"NODES", .path = "nodes"},
    {"IDLE", .path = "idle"},
    {"CAPACITY", "capacity", .presence = SHOWN_IF_WIDE},
    {"CONFIGS", "configs", .presence = SHOWN_IF_WIDE},
    {"MESSAGE", "message", .presence = SHOWN_IF_WIDE},
    {0},
};

struct survey {
    const struct cluster *cluster;
    struct report report;
};

static void add_figure(cJSON *item, const cJSON *resources, const char *figure)
{
    cJSON *amounts = cJSON_AddObjectToObject(item, figure);
    const cJSON *resource;

    cJSON_ArrayForEach (resource, resources) {
        const char *name = json_get_string(resource, "name");
        wide quantity;

        if (name && quantity_parse(or_empty(json_get_string(resource, figure)), &quantity))
            json_add_int(amounts, name, quantity_to_amount(name, quantity));
    }
}

static void add_configs(cJSON *item, const struct store *store, const char *worker)
{
    cJSON *configs = cJSON_AddArrayToObject(item, "configs");

    TABLE_FOR_EACH (record, store, KIND_MULTIKUEUE_CONFIG, struct record)
        if (record->object &&
            atoms_contain(&((struct api_multikueue_config *)record->object)->clusters, worker))
            cJSON_AddItemToArray(configs, cJSON_CreateString(record->key.name));
}

static void report_worker(void *survey_, struct span json)
{
    struct survey *survey = survey_;
    struct object *worker = object_decode(kind_of(KIND_MULTIKUEUE_CLUSTER), json);
    const struct api_condition *active = conditions_find(&worker->conditions, "Active");
    cJSON *tree = json_parse(json), *status = json_get(tree, "status");
    cJSON *item = item_create(worker->key.name, NULL);

    cJSON_AddBoolToObject(item, "active", active && active->status == TRUTH_TRUE);
    json_add_string(item, "reason", active ? active->reason : NULL);
    json_add_string(item, "message", active ? active->message : "No controller has reported on it");
    json_add_string(item, "serverVersion", json_get_string(status, "serverVersion"));
    if (json_get(status, "nodes"))
        json_add_int(item, "nodes", json_get_int(status, "nodes", 0));
    add_figure(item, json_get(status, "resources"), "capacity");
    add_figure(item, json_get(status, "resources"), "idle");
    if (cluster_knows(survey->cluster, KINDS(KIND_MULTIKUEUE_CONFIG)))
        add_configs(item, survey->cluster->store, or_empty(worker->key.name));
    else
        cJSON_AddNullToObject(item, "configs");
    report_add(&survey->report, item);
    cJSON_Delete(tree);
    object_free(kind_of(KIND_MULTIKUEUE_CLUSTER), worker);
}

static char *run(const struct options *options, struct cluster *cluster)
{
    struct survey survey = {cluster, {options, columns, .nothing = "No MultiKueueClusters found"}};
    char *error = cluster_load(cluster, KINDS(KIND_MULTIKUEUE_CONFIG), NULL);

    if (!error)
        error = cluster_list(cluster,
                             &(struct listing){kind_of(KIND_MULTIKUEUE_CLUSTER),
                                               .labels = options->selector, .visit = report_worker,
                                               .context = &survey, .required = true});
    survey.report.partial = cluster_is_partial(cluster);
    return report_finish(&survey.report, error);
}

const struct command clusters_command = {
    .name = "clusters",
    .summary = "The MultiKueue workers, their state and their idle capacity",
    .flags = FLAGS_VIEW | FLAGS_LIST,
    .run = run,
};
