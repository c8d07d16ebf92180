/* `check`: whether manifests would be accepted and work, with no cluster. */
#include "../command.h"
#include "../manifest/manifest.h"
#include "../manifest/queueing.h"
#include "../output/report.h"
#include "../output/terminal.h"
#include "cohortd/json_walk.h"
#include "cohortd/yaml.h"

#define KINDS_NAMED 20

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_unchecked(const struct manifest_set *set)
{
    atom_vec kinds = {0};
    struct buf names = {0};

    VEC_FOR_EACH (manifest, &set->manifests) {
        const char *kind = text_at(manifest->json, "kind");

        if (manifest->has_schema || kinds.count > KINDS_NAMED ||
            atoms_contain(&kinds, atom_find(kind)))
            continue;
        VEC_PUSH(&kinds, atom_intern(kind));
        buf_separate(&names, ", ");
        buf_printf(&names, "%.64s", kinds.count > KINDS_NAMED ? "and more" : kind);
    }
    if (kinds.count)
        print_line("Not checked against a schema: %s. Use kubectl apply --dry-run=server for that.",
                   names.data);
    atoms_free(&kinds);
    buf_free(&names);
}

static void print_lines(const struct manifest_set *set)
{
    size_t checked = 0, warnings = 0;

    VEC_FOR_EACH (problem, &set->problems) {
        char *text = problem_format(problem);

        print_line("%s", text);
        warnings += problem->severity == SEVERITY_WARNING;
        free(text);
    }
    if (set->errors)
        return;
    VEC_FOR_EACH (manifest, &set->manifests)
        checked += manifest->has_schema;
    checked += set->settings;
    print_line("%s: %zu Kueue object%s, %zu of other groups, %zu warning%s",
               checked ? "OK" : "No verdict", checked, plural(checked),
               set->manifests.count + set->settings - checked, warnings, plural(warnings));
    print_unchecked(set);
}

static void add_unchecked(cJSON *list, const struct manifest_set *set)
{
    VEC_FOR_EACH (manifest, &set->manifests) {
        if (manifest->has_schema || manifest->rejected)
            continue;

        cJSON *item = json_append_object(list, text_at(manifest->json, "metadata.name"));
        json_add_string(item, "kind", text_at(manifest->json, "kind"));
        json_add_string(item, "file", manifest->file);
        json_add_int(item, "line", yaml_line(manifest->json));
    }
}

static void print_items(const struct manifest_set *set, enum output_format format)
{
    cJSON *document = cJSON_CreateObject(), *items = cJSON_AddArrayToObject(document, "items");
    struct buf out = {0};

    VEC_FOR_EACH (problem, &set->problems) {
        cJSON *item = json_append_object(items, or_empty(problem->object));

        json_add_string(item, "severity",
                        problem->severity == SEVERITY_ERROR ? "error" : "warning");
        json_add_string(item, "file", problem->file);
        json_add_int(item, "line", problem->line);
        json_add_string(item, "field", problem->field);
        json_add_string(item, "message", problem->message);
    }
    add_unchecked(cJSON_AddArrayToObject(document, "unchecked"), set);
    emit_document(&out, document, format);
    print_buf(&out);
}

static char *run(const struct options *options, struct cluster *cluster UNUSED)
{
    struct manifest_set set = {0};

    manifests_read(&set, &options->files, options->recursive);
    manifests_take_settings(&set);
    manifests_check_schemas(&set);
    manifests_check_queueing(&set);
    manifests_check_together(&set);
    if (output_is_table(options))
        print_lines(&set);
    else
        print_items(&set, options->output);

    size_t errors = set.errors;
    manifests_destroy(&set);
    return errors ? xasprintf("the check found %zu error%s", errors, plural(errors)) : NULL;
}

const struct command check_command = {
    .name = "check",
    .summary = "Check manifests as the API server and the controller would, with no cluster",
    .flags = FLAGS_FILES | FLAGS_OUTPUT,
    .run = run,
};
