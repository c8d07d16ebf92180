/* The role of a pod in its group. A group can outlive a move to or from Kueue, and each side names
 * the role of a replacement pod, so the hash is the one that Kueue computes. */
#include <openssl/sha.h>
#include <stdio.h>

#include "cohortd/job.h"

static void add_or_null(cJSON *object, const char *name, const cJSON *value)
{
    cJSON_AddItemToObject(object, name, value ? cJSON_Duplicate(value, true) : cJSON_CreateNull());
}

static void add_member(cJSON *to, const cJSON *from, const char *name)
{
    add_or_null(to, name, json_get(from, name));
}

static void add_containers(cJSON *shape, const cJSON *spec, const char *name)
{
    const cJSON *container, *containers = json_get(spec, name);
    cJSON *list = cJSON_GetArraySize(containers) ? cJSON_CreateArray() : cJSON_CreateNull();

    cJSON_ArrayForEach (container, containers) {
        cJSON *item = json_append_object(list, NULL);

        add_member(item, container, "ports");
        add_or_null(cJSON_AddObjectToObject(item, "resources"), "requests",
                    json_at(container, "resources.requests"));
    }
    cJSON_AddItemToObject(shape, name, list);
}

struct role_text pod_role_hash(const cJSON *spec)
{
    cJSON *document = cJSON_CreateObject(), *shape = cJSON_AddObjectToObject(document, "spec");

    /* The order is part of the hash. */
    add_member(shape, spec, "affinity");
    add_containers(shape, spec, "containers");
    add_containers(shape, spec, "initContainers");
    add_member(shape, spec, "nodeSelector");
    add_member(shape, spec, "overhead");
    add_member(shape, spec, "priority");
    add_member(shape, spec, "resourceClaims");
    if (json_get(spec, "resources"))
        add_or_null(shape, "resources", json_at(spec, "resources.requests"));
    add_member(shape, spec, "runtimeClassName");
    add_member(shape, spec, "tolerations");
    add_member(shape, spec, "topologySpreadConstraints");

    char *text = json_finish(document);
    unsigned char hash[SHA256_DIGEST_LENGTH];
    struct role_text role;

    SHA256((const unsigned char *)text, strlen(text), hash);
    snprintf(role.text, sizeof role.text, "%02x%02x%02x%02x", hash[0], hash[1], hash[2], hash[3]);
    free(text);
    return role;
}
