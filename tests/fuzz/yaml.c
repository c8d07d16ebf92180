/* YAML gives either an error or a tree of bounded depth. */
#include "cohortd/yaml.h"
#include "fuzz.h"

static int depth_of(const cJSON *json)
{
    int deepest = 0;

    for (const cJSON *child = json->child; child; child = child->next) {
        int depth = 1 + depth_of(child);

        REQUIRE(child->string || !cJSON_IsObject(json));
        deepest = MAX(deepest, depth);
    }
    return deepest;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    cJSON *documents = NULL;
    char *error = yaml_read((struct span){data, size}, &documents);

    if (!error) {
        REQUIRE(cJSON_IsArray(documents));
        /* JSON input is bounded by cJSON instead. */
        REQUIRE(depth_of(documents) <= 1 + MAX(YAML_MAX_DEPTH, CJSON_NESTING_LIMIT));
        cJSON_Delete(documents);
    }
    free(error);
    return 0;
}
