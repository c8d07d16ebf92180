/* Any file can be checked, and a manifest that passes can be written as YAML and read again. */
#include "../../cli/manifest/manifest.h"
#include "../../cli/manifest/queueing.h"
#include "../../cli/output/emit.h"
#include "cohortd/yaml.h"
#include "fuzz.h"

/* YAML allows a key of 1024 characters, and an escape takes up to six. */
#define LONGEST_SAFE_KEY 160

static bool has_long_key(const cJSON *json)
{
    for (const cJSON *child = json->child; child; child = child->next)
        if (strlen(or_empty(child->string)) > LONGEST_SAFE_KEY || has_long_key(child))
            return true;
    return false;
}

static void require_readable(const cJSON *json)
{
    struct buf text = {0};
    cJSON *documents;

    emit_yaml(&text, json, 0);
    REQUIRE(!yaml_read(buf_span(&text), &documents));
    REQUIRE(string_equal(json_get_string(json_get(json, "metadata"), "name"),
                         json_get_string(json_get(documents->child, "metadata"), "name")));
    cJSON_Delete(documents);
    buf_free(&text);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct manifest_set set = {0};
    bool any_error = false;

    manifests_parse(&set, "input", (struct span){data, size});
    manifests_check_schemas(&set);
    manifests_check_queueing(&set);
    manifests_check_together(&set);
    VEC_FOR_EACH (problem, &set.problems) {
        REQUIRE(problem->line >= 0 && (size_t)problem->line <= size + 2);
        any_error |= problem->severity == SEVERITY_ERROR;
        free(problem_format(problem));
    }
    REQUIRE(any_error == (set.errors > 0));
    VEC_FOR_EACH (manifest, &set.manifests)
        if (!manifest->rejected && manifest->kind <= KIND_MULTIKUEUE_CONFIG &&
            !has_long_key(manifest->json))
            require_readable(manifest->json);
    manifests_destroy(&set);
    return 0;
}
