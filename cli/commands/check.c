/* `check`: whether manifests would be accepted and work, with no cluster. */
#include "../command.h"
#include "../manifest/manifest.h"
#include "../output/report.h"
#include "../output/terminal.h"

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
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
    VEC_FOR_EACH (manifest, &set->manifests)
        checked += manifest->kind != KIND_COUNT &&
                   starts_with(kind_of(manifest->kind)->api_version, KUEUE_GROUP);
    if (!set->errors)
        print_line("OK: %zu Kueue object%s, %zu of other groups, %zu warning%s", checked,
                   plural(checked), set->manifests.count - checked, warnings, plural(warnings));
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
    emit_document(&out, document, format);
    print_buf(&out);
}

static char *run(const struct options *options, struct cluster *cluster UNUSED)
{
    struct manifest_set set = {0};

    manifests_read(&set, &options->files, options->recursive);
    manifests_check_schemas(&set);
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
