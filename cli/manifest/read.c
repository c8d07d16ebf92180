/* From files and folders to a set of manifests. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "cohortd/json_walk.h"
#include "cohortd/yaml.h"
#include "input.h"
#include "manifest.h"
#include "text.h"

#define FILE_MAX_BYTES (64 << 20)

/* Takes over `message`. */
static void fail_file(struct manifest_set *set, const char *file, int line, char *message)
{
    VEC_PUSH(&set->problems,
             (struct problem){SEVERITY_ERROR, atom_intern(file), line, .message = message});
    set->errors++;
}

/* The items of a typed list, such as a CohortList, need not repeat what they are. */
static void inherit_type(cJSON *item, const cJSON *list)
{
    const char *kind = text_at(list, "kind");

    if (!cJSON_IsObject(item) || json_get(item, "kind") || json_get(item, "apiVersion"))
        return;

    char *singular = xstrndup(kind, strlen(kind) - strlen("List"));
    json_add_string(item, "kind", singular);
    json_add_string(item, "apiVersion", text_at(list, "apiVersion"));
    free(singular);
}

void manifests_add(struct manifest_set *set, const char *file, cJSON *json)
{
    cJSON *items = json_get(json, "items");

    if (!ends_with(text_at(json, "kind"), "List") || !*text_at(json, "apiVersion") ||
        !(cJSON_IsArray(items) || cJSON_IsNull(items))) {
        VEC_PUSH(&set->manifests, (struct manifest){atom_intern(file), json, .kind = KIND_NONE});
        return;
    }
    while (items->child) {
        cJSON *item = cJSON_DetachItemViaPointer(items, items->child);

        if (cJSON_IsArray(json_get(item, "items")))
            fail_file(set, file, yaml_line(item), xstrdup("a List cannot hold another List"));
        inherit_type(item, json);
        manifests_add(set, file, item);
    }
    cJSON_Delete(json);
}

void manifests_parse(struct manifest_set *set, const char *file, struct span text)
{
    struct text_fault fault = text_find_fault(text);
    if (fault.message) {
        fail_file(set, file, fault.line, xstrdup(fault.message));
        return;
    }

    cJSON *documents;
    char *error = yaml_read(text, &documents);
    if (error) {
        char *message;
        long line = strtol(error + strlen("line "), &message, 10);

        fail_file(set, file, (int)line, xstrdup(message + strlen(": ")));
        free(error);
        return;
    }
    while (documents->child)
        manifests_add(set, file, cJSON_DetachItemViaPointer(documents, documents->child));
    cJSON_Delete(documents);
}

static void read_file(struct manifest_set *set, const char *path)
{
    const char *name = input_name(path);
    struct buf content = {0};
    char *error = input_read(path, FILE_MAX_BYTES, &content);

    if (error)
        fail_file(set, name, 0, error);
    else
        manifests_parse(set, name, buf_span(&content));
    buf_free(&content);
}

/* Links to folders are not followed, so there can be no loop. */
static void read_folder(struct manifest_set *set, const char *folder, bool recursive)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);

    if (count < 0)
        fail_file(set, folder, 0, xasprintf("cannot list: %s", strerror(errno)));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = xasprintf("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
        struct stat status;
        bool is_folder = lstat(path, &status) == 0 && S_ISDIR(status.st_mode);

        if (is_folder && recursive && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            read_folder(set, path, true);
        if (!is_folder &&
            (ends_with(name, ".yaml") || ends_with(name, ".yml") || ends_with(name, ".json")))
            read_file(set, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

void manifests_read(struct manifest_set *set, const word_vec *paths, bool recursive)
{
    VEC_FOR_EACH (path, paths) {
        struct stat status;

        if (strcmp(*path, "-") != 0 && stat(*path, &status) == 0 && S_ISDIR(status.st_mode))
            read_folder(set, *path, recursive);
        else
            read_file(set, *path);
    }
    if (paths->count && !set->manifests.count && !set->errors)
        fail_file(set, paths->items[0], 0, xstrdup("there is no object in it"));
}

char *manifest_text(const struct manifest *manifest, const char *namespace)
{
    cJSON *json = cJSON_Duplicate(manifest->json, true);

    if (!*text_at(json, "metadata.namespace"))
        json_set_at(json, "metadata.namespace", cJSON_CreateString(namespace));
    return json_finish(json);
}

void manifests_destroy(struct manifest_set *set)
{
    VEC_FOR_EACH (manifest, &set->manifests) {
        atom_unref(manifest->file);
        cJSON_Delete(manifest->json);
    }
    VEC_FOR_EACH (problem, &set->problems) {
        atom_unref(problem->file);
        free(problem->object);
        free(problem->field);
        free(problem->message);
    }
    vec_free(&set->manifests);
    vec_free(&set->problems);
    configuration_destroy(&set->configuration);
}
