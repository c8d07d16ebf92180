#include "settings.h"

#include <stdlib.h>

#include "cohortd/file.h"
#include "cohortd/yaml.h"

#define FILE_MAX_BYTES (256 << 10)

static char *read_document(const char *path, cJSON **document)
{
    struct buf text = {0};
    cJSON *documents = NULL;
    char *error = file_read(path, FILE_MAX_BYTES, &text);

    if (!error)
        error = yaml_read(buf_span(&text), &documents);
    if (!error && (cJSON_GetArraySize(documents) != 1 || !cJSON_IsObject(documents->child)))
        error = xstrdup("it must hold one YAML object");
    *document = error ? NULL : cJSON_DetachItemViaPointer(documents, documents->child);
    cJSON_Delete(documents);
    buf_free(&text);
    return error;
}

/* Takes over `document`. */
static void publish(struct settings *settings, const char *key, cJSON *document)
{
    char *text = json_finish(document);

    if (!settings->published)
        settings->published = cJSON_CreateObject();
    json_add_string(settings->published, key, text);
    free(text);
}

static char *load_job_kinds(struct settings *settings, const char *path)
{
    cJSON *document;
    char *error = read_document(path, &document);

    if (!error)
        error = job_kinds_declare(document);
    publish(settings, SETTINGS_JOB_KINDS, document);
    return error_wrap(error, "--job-kinds %s", path);
}

static char *load_configuration(struct settings *settings, const char *path)
{
    cJSON *document;
    char *error = read_document(path, &document);

    if (!error)
        error = configuration_decode(document, &settings->configuration);
    if (!error)
        error = configuration_register_kinds(&settings->configuration);
    if (!error)
        VEC_FOR_EACH (setting, &settings->configuration.unused)
            LOG_INFO("a setting has no meaning in cohortd", "setting", *setting);

    /* Its commands could have a credential among their arguments. */
    json_remove_at(document, "multiKueue.clusterProfile");
    publish(settings, SETTINGS_CONFIGURATION, document);
    return error_wrap(error, "--config %s", path);
}

char *settings_load(struct settings *settings, struct config *config, int argc, char **argv)
{
    char *error = config->job_kinds_file ? load_job_kinds(settings, config->job_kinds_file) : NULL;

    if (error || !config->configuration_file)
        return error;
    error = load_configuration(settings, config->configuration_file);
    return error ? error : config_adopt(config, &settings->configuration, argc, argv);
}

void settings_destroy(struct settings *settings)
{
    configuration_destroy(&settings->configuration);
    cJSON_Delete(settings->published);
}
