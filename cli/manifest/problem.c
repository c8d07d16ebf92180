/* Records problems, and words them. */
#include "../output/terminal.h"
#include "cohortd/json_walk.h"
#include "cohortd/yaml.h"
#include "manifest.h"

/* So that a file of nothing but mistakes cannot take up time and memory without bound. */
#define MAX_PROBLEMS 1000

/* Takes one step along *path. A key may itself hold dots, so the longest that fits is taken. */
static const cJSON *step(const cJSON *node, const char **path)
{
    const cJSON *found = NULL;
    size_t longest = 0;

    if (**path == '[') {
        char *end;
        long index = strtol(*path + 1, &end, 10);

        *path = end + (*end == ']');
        return cJSON_IsArray(node) ? cJSON_GetArrayItem(node, (int)index) : NULL;
    }
    *path += **path == '.';
    for (const cJSON *member = cJSON_IsObject(node) ? node->child : NULL; member;
         member = member->next) {
        size_t size = strlen(member->string);

        if (size > longest && starts_with(*path, member->string) && strchr(".[", (*path)[size])) {
            found = member;
            longest = size;
        }
    }
    *path += longest;
    return found;
}

static int line_of(const cJSON *node, const char *path)
{
    int line = yaml_line(node);

    while (*path && (node = step(node, &path)))
        line = yaml_line(node) ? yaml_line(node) : line;
    return line;
}

void manifest_complain(struct manifest_set *set, const struct manifest *manifest,
                       enum severity severity, const char *field, const char *format, ...)
{
    const char *kind = text_at(manifest->json, "kind"),
               *name = text_at(manifest->json, "metadata.name");
    va_list args;

    set->errors += severity == SEVERITY_ERROR;
    if ((severity == SEVERITY_ERROR ? set->errors : set->problems.count) > MAX_PROBLEMS)
        return;
    va_start(args, format);
    VEC_PUSH(&set->problems,
             (struct problem){
                 .severity = severity,
                 .file = atom_ref(manifest->file),
                 .line = line_of(manifest->json, field),
                 .object = *kind ? xasprintf("%.64s%s%.253s", kind, *name ? "/" : "", name) : NULL,
                 .field = *field ? xstrdup(field) : NULL,
                 .message = xvasprintf(format, args),
             });
    va_end(args);
}

char *problem_format(const struct problem *problem)
{
    struct buf text = {0};

    buf_puts(&text, problem->file);
    if (problem->line)
        buf_printf(&text, ":%d", problem->line);
    buf_puts(&text, problem->severity == SEVERITY_ERROR ? ": error: " : ": warning: ");
    if (problem->object)
        buf_printf(&text, "%s: ", problem->object);
    if (problem->field)
        buf_printf(&text, "%s: ", problem->field);
    buf_puts(&text, problem->message);
    return buf_take(&text);
}

void manifests_tell_problems(const struct manifest_set *set)
{
    VEC_FOR_EACH (problem, &set->problems) {
        char *text = problem_format(problem);
        tell("%s", text);
        free(text);
    }
}
