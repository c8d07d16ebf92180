/* The controller's own files among the manifests. */
#include <stdlib.h>

#include "cohortd/yaml.h"
#include "manifest.h"

/* Takes over `error`, which starts with a path. */
static void report(struct manifest_set *set, const struct manifest *manifest, char *error)
{
    char *colon = error ? strstr(error, ": ") : NULL;

    if (colon)
        *colon = '\0';
    if (error)
        manifest_complain(set, manifest, SEVERITY_ERROR, colon ? error : "", "%s",
                          colon ? colon + 2 : error);
    free(error);
}

static void take_configuration(struct manifest_set *set, const struct manifest *manifest)
{
    struct configuration configuration;
    char *error = configuration_decode(manifest->json, &configuration);

    if (!error)
        error = configuration_register_kinds(&configuration);
    if (error) {
        report(set, manifest, error);
        configuration_destroy(&configuration);
        return;
    }
    VEC_FOR_EACH (path, &configuration.unused)
        manifest_complain(set, manifest, SEVERITY_WARNING, *path, "has no meaning in cohortd");
    configuration_destroy(&set->configuration);
    set->configuration = configuration;
}

/* Kueue's own installation keeps its Configuration in a ConfigMap. */
static void check_config_map(struct manifest_set *set, const struct manifest *manifest)
{
    const cJSON *entry, *data = json_get(manifest->json, "data");

    cJSON_ArrayForEach (entry, data) {
        const char *text = or_empty(cJSON_GetStringValue(entry));
        struct configuration configuration = {0};
        cJSON *documents = NULL;
        char *error =
            strstr(text, CONFIGURATION_GROUP) ? yaml_read(span_of(text), &documents) : NULL;

        if (!error && documents && is_configuration(documents->child))
            error = configuration_decode(documents->child, &configuration);
        if (error)
            manifest_complain(set, manifest, SEVERITY_ERROR, "data", "%s: %s",
                              or_empty(entry->string), error);
        free(error);
        configuration_destroy(&configuration);
        cJSON_Delete(documents);
    }
}

void manifests_take_settings(struct manifest_set *set)
{
    uint32_t kept = 0;

    VEC_FOR_EACH (manifest, &set->manifests)
        if (is_job_kinds(manifest->json))
            report(set, manifest, job_kinds_declare(manifest->json));
    VEC_FOR_EACH (manifest, &set->manifests) {
        if (is_configuration(manifest->json))
            take_configuration(set, manifest);
        else if (string_equal(json_get_string(manifest->json, "kind"), "ConfigMap"))
            check_config_map(set, manifest);
        if (is_configuration(manifest->json) || is_job_kinds(manifest->json)) {
            atom_unref(manifest->file);
            cJSON_Delete(manifest->json);
            set->settings++;
        } else {
            set->manifests.items[kept++] = *manifest;
        }
    }
    set->manifests.count = kept;
}
