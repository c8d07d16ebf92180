/* `render`: a manifest from flags. It is printed only if `check` finds no error in it. */
#include "../command.h"
#include "../manifest/manifest.h"
#include "../output/emit.h"
#include "../output/terminal.h"
#include "cohortd/json_walk.h"

static char *add_pairs(cJSON *metadata, const char *name, const char *flag, const word_vec *pairs)
{
    VEC_FOR_EACH (pair, pairs) {
        const char *equals = strchr(*pair, '=');
        if (!equals)
            return xasprintf("--%s takes KEY=VALUE, not \"%s\"", flag, *pair);

        char *key = xstrndup(*pair, (size_t)(equals - *pair));
        json_set(json_ensure_object(metadata, name), key, cJSON_CreateString(equals + 1));
        free(key);
    }
    return NULL;
}

/* ---- Cohorts ---- */

static cJSON *ensure_named(cJSON *list, const char *start, const char *end)
{
    char *name = xstrndup(start, (size_t)(end - start));
    cJSON *item = json_find_named(list, name);

    item = item ? item : json_append_object(list, name);
    free(name);
    return item;
}

/* A limit with no --quota goes with a nominal quota of 0. */
static char *add_quotas(cJSON *flavors, const char *field, const char *flag, const word_vec *words)
{
    VEC_FOR_EACH (word, words) {
        const char *colon = strchr(*word, ':'), *equals = colon ? strchr(colon, '=') : NULL;
        if (!equals)
            return xasprintf("--%s takes FLAVOR:RESOURCE=QUANTITY, not \"%s\"", flag, *word);

        cJSON *flavor = ensure_named(flavors, *word, colon);
        if (!json_get(flavor, "resources"))
            cJSON_AddArrayToObject(flavor, "resources");

        cJSON *resource = ensure_named(json_get(flavor, "resources"), colon + 1, equals);
        if (json_get(resource, field))
            return xasprintf("--%s is given twice for %.*s", flag, (int)(equals - *word), *word);
        if (!json_get(resource, "nominalQuota") && strcmp(field, "nominalQuota") != 0)
            json_add_string(resource, "nominalQuota", "0");
        json_add_string(resource, field, equals + 1);
    }
    return NULL;
}

static bool group_fits(const cJSON *group, const cJSON *resources)
{
    JSON_FOR_EACH (name, group, "coveredResources")
        if (!json_find_named(resources, name->valuestring))
            return false;
    return cJSON_GetArraySize(resources) == cJSON_GetArraySize(json_get(group, "coveredResources"));
}

/* Flavors with the same resources share a group, and list them in the group's order. */
static void add_to_group(cJSON *groups, const cJSON *flavor)
{
    const cJSON *resources = json_get(flavor, "resources");
    cJSON *group = groups->child;

    while (group && !group_fits(group, resources))
        group = group->next;
    if (!group) {
        group = json_append_object(groups, NULL);
        cJSON *covered = cJSON_AddArrayToObject(group, "coveredResources");
        JSON_FOR_EACH (resource, flavor, "resources")
            cJSON_AddItemToArray(covered, cJSON_CreateString(text_at(resource, "name")));
        cJSON_AddArrayToObject(group, "flavors");
    }

    cJSON *ordered = cJSON_AddArrayToObject(
        json_append_object(json_get(group, "flavors"), text_at(flavor, "name")), "resources");
    JSON_FOR_EACH (name, group, "coveredResources")
        cJSON_AddItemToArray(ordered,
                             cJSON_Duplicate(json_find_named(resources, name->valuestring), true));
}

static char *fill_cohort(cJSON *spec, const struct options *options, const char *version)
{
    cJSON *flavors = cJSON_CreateArray();
    char *error = add_quotas(flavors, "nominalQuota", "quota", &options->quotas);

    if (!error)
        error =
            add_quotas(flavors, "borrowingLimit", "borrowing-limit", &options->borrowing_limits);
    if (!error)
        error = add_quotas(flavors, "lendingLimit", "lending-limit", &options->lending_limits);
    json_add_string(spec, strcmp(version, "v1alpha1") == 0 ? "parent" : "parentName",
                    options->parent);

    cJSON *groups = flavors->child ? cJSON_AddArrayToObject(spec, "resourceGroups") : NULL;
    for (const cJSON *flavor = flavors->child; flavor; flavor = flavor->next)
        add_to_group(groups, flavor);
    if (options->weight)
        json_set_at(spec, "fairSharing.weight", cJSON_CreateString(options->weight));
    cJSON_Delete(flavors);
    return error;
}

/* ---- MultiKueue ---- */

static char *fill_worker(cJSON *spec, const struct options *options, const char *version)
{
    if (!options->location)
        return xstrdup("a multikueuecluster needs --location");

    cJSON *source = cJSON_CreateObject();
    json_add_string(source, "location", options->location);
    json_add_string(source, "locationType",
                    options->location_type ? options->location_type : "Secret");
    json_set_at(spec, strcmp(version, "v1beta2") == 0 ? "clusterSource.kubeConfig" : "kubeConfig",
                source);
    return NULL;
}

static char *fill_workers(cJSON *spec, const struct options *options, const char *version UNUSED)
{
    if (!options->clusters.count)
        return xstrdup("a multikueueconfig needs --cluster");
    cJSON_AddItemToObject(
        spec, "clusters",
        cJSON_CreateStringArray(options->clusters.items, (int)options->clusters.count));
    return NULL;
}

static char *(*const fillers[])(cJSON *, const struct options *, const char *) = {
    [KIND_COHORT] = fill_cohort,
    [KIND_MULTIKUEUE_CLUSTER] = fill_worker,
    [KIND_MULTIKUEUE_CONFIG] = fill_workers,
};

static char *check_flags(enum kind_id kind, const struct options *options)
{
    bool for_cohort = options->parent || options->weight || options->quotas.count ||
                      options->borrowing_limits.count || options->lending_limits.count;

    if ((size_t)kind >= ARRAY_SIZE(fillers) || !fillers[kind])
        return xasprintf("render makes a cohort, multikueuecluster or multikueueconfig, not \"%s\"",
                         options->operands[0]);
    if (for_cohort && kind != KIND_COHORT)
        return xstrdup("only a cohort has a parent, a weight, quotas and limits");
    if ((options->location || options->location_type) && kind != KIND_MULTIKUEUE_CLUSTER)
        return xstrdup("only a multikueuecluster has a location");
    return options->clusters.count && kind != KIND_MULTIKUEUE_CONFIG
               ? xstrdup("only a multikueueconfig has clusters")
               : NULL;
}

static char *build(cJSON *manifest, enum kind_id kind, const struct options *options)
{
    const char *slash = strchr(options->api_version, '/');
    char *api_version = xasprintf("%s%s", slash ? "" : KUEUE_GROUP "/", options->api_version);

    json_add_string(manifest, "apiVersion", api_version);
    json_add_string(manifest, "kind", kind_of(kind)->name);
    free(api_version);

    cJSON *metadata = cJSON_AddObjectToObject(manifest, "metadata");
    json_add_string(metadata, "name", options->operands[1]);

    char *error = slash && !starts_with(options->api_version, KUEUE_GROUP "/")
                      ? xstrdup("--api-version must be in the group " KUEUE_GROUP)
                      : add_pairs(metadata, "labels", "label", &options->labels);
    if (!error)
        error = add_pairs(metadata, "annotations", "annotation", &options->annotations);
    if (error)
        return error;
    return fillers[kind](cJSON_AddObjectToObject(manifest, "spec"), options,
                         slash ? slash + 1 : options->api_version);
}

/* Warnings are about other objects, which one manifest cannot be expected to hold. */
static char *validate(const cJSON *manifest)
{
    struct manifest_set set = {0};
    struct buf errors = {0};

    manifests_add(&set, "flags", cJSON_Duplicate(manifest, true));
    manifests_check_schemas(&set);
    manifests_check_together(&set);
    VEC_FOR_EACH (problem, &set.problems) {
        if (problem->severity == SEVERITY_ERROR) {
            buf_separate(&errors, "; ");
            buf_printf(&errors, "%s: %s", or_empty(problem->field), problem->message);
        }
    }
    manifests_destroy(&set);
    return errors.data;
}

static char *run(const struct options *options, struct cluster *cluster UNUSED)
{
    enum kind_id kind = kind_from_word(span_of(options->operands[0]));
    char *error = check_flags(kind, options);
    if (error)
        return error;

    cJSON *manifest = cJSON_CreateObject();
    error = build(manifest, kind, options);
    if (!error)
        error = validate(manifest);

    struct buf out = {0};
    emit_document(&out, manifest, options->output);
    if (!error)
        print_buf(&out);
    buf_free(&out);
    return error;
}

const struct command render_command = {
    .name = "render",
    .operands = "cohort|multikueuecluster|multikueueconfig NAME",
    .summary = "Print a validated manifest, made from flags",
    .min_operands = 2,
    .max_operands = 2,
    .flags = FLAGS_RENDER | FLAGS_OUTPUT,
    .run = run,
    .first_operands =
        (const char *const[]){"cohort", "multikueuecluster", "multikueueconfig", NULL},
};
