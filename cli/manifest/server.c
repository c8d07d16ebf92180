/* What the API server checks when an object is created: its type, its metadata and its schema. */
#include <assert.h>
#include <ctype.h>

#include "../json_walk.h"
#include "cohortd/yaml.h"
#include "openapi.h"

#define REJECT(validator, ...) \
    manifest_complain((validator)->set, (validator)->manifest, SEVERITY_ERROR, __VA_ARGS__)

#define DNS_LABEL "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
#define DNS_NAME DNS_LABEL "(\\." DNS_LABEL ")*"
#define LABEL_WORD "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
#define WORD_RULE "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"

#define LONGEST_NAME 253
#define LONGEST_WORD 63
#define ANNOTATIONS_MAX_BYTES (256 << 10)

/* A CRD says only that metadata is an object. */
static const char metadata_schema[] =
    "type: object\n"
    "properties:\n"
    "  name: &text {type: string}\n"
    "  generateName: *text\n"
    "  namespace: *text\n"
    "  uid: *text\n"
    "  resourceVersion: *text\n"
    "  selfLink: *text\n"
    "  generation: {type: integer}\n"
    "  creationTimestamp: &time {type: string, format: date-time}\n"
    "  deletionTimestamp: *time\n"
    "  deletionGracePeriodSeconds: {type: integer}\n"
    "  labels: &texts {type: object, additionalProperties: *text}\n"
    "  annotations: *texts\n"
    "  finalizers: {type: array, items: *text}\n"
    "  managedFields: {type: array}\n"
    "  ownerReferences:\n"
    "    type: array\n"
    "    items:\n"
    "      type: object\n"
    "      required: [apiVersion, kind, name, uid]\n"
    "      properties: {apiVersion: *text, kind: *text, name: *text, uid: *text,\n"
    "        controller: {type: boolean}, blockOwnerDeletion: {type: boolean}}\n";

static cJSON *read_built_in(struct span text)
{
    cJSON *documents;
    char *error = yaml_read(text, &documents);

    assert(!error);
    free(error);
    return documents;
}

/* ---- Metadata ---- */

static bool is_qualified_name(struct validator *validator, const char *key)
{
    const char *slash = strchr(key, '/');

    return strlen(slash ? slash + 1 : key) <= LONGEST_WORD &&
           (!slash || slash - key <= LONGEST_NAME) &&
           openapi_matches(validator, "^(" DNS_NAME "/)?" LABEL_WORD "$", key);
}

static void check_entry(struct validator *validator, const cJSON *entry, bool is_label)
{
    char *field =
        xasprintf("metadata.%s.%.320s", is_label ? "labels" : "annotations", entry->string);
    char *key = xstrdup(entry->string);
    const char *value = entry->valuestring;

    /* The key of an annotation may have capitals in its prefix too. */
    for (char *at = key; !is_label && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!is_qualified_name(validator, key))
        REJECT(validator, field, "a key is an optional DNS name and '/', then " WORD_RULE);
    if (is_label &&
        (strlen(value) > LONGEST_WORD || !openapi_matches(validator, "^(" LABEL_WORD ")?$", value)))
        REJECT(validator, field, "a label's value is " WORD_RULE);
    free(key);
    free(field);
}

static void check_names(struct validator *validator, const cJSON *metadata, bool namespaced)
{
    const char *name = text_at(metadata, "name"), *namespace = text_at(metadata, "namespace");

    if (!*name)
        REJECT(validator, "metadata.name", "is required");
    else if (strlen(name) > LONGEST_NAME || !openapi_matches(validator, "^" DNS_NAME "$", name))
        REJECT(validator, "metadata.name",
               "must be at most 253 small letters, digits, '-' or '.', with a letter or digit at "
               "each end");
    if (namespaced && *namespace &&
        (strlen(namespace) > LONGEST_WORD ||
         !openapi_matches(validator, "^" DNS_LABEL "$", namespace)))
        REJECT(
            validator, "metadata.namespace",
            "must be at most 63 small letters, digits or '-', with a letter or digit at each end");
}

static void check_metadata(struct validator *validator, const cJSON *metadata, bool namespaced)
{
    size_t bytes = 0;

    check_names(validator, metadata, namespaced);
    JSON_FOR_EACH (label, metadata, "labels")
        check_entry(validator, label, true);
    JSON_FOR_EACH (annotation, metadata, "annotations") {
        check_entry(validator, annotation, false);
        bytes += strlen(annotation->string) + strlen(annotation->valuestring);
    }
    if (bytes > ANNOTATIONS_MAX_BYTES)
        REJECT(validator, "metadata.annotations", "may take at most 256 KiB in all");
    JSON_FOR_EACH (finalizer, metadata, "finalizers")
        if (!is_qualified_name(validator, finalizer->valuestring))
            REJECT(validator, "metadata.finalizers",
                   "\"%.64s\" is not a name such as example.com/keep", finalizer->valuestring);
}

/* The server adds five random characters to a generateName. */
static void generate_name(cJSON *json)
{
    const char *prefix = text_at(json, "metadata.generateName");

    if (*prefix && !*text_at(json, "metadata.name")) {
        char *name = xasprintf("%.58s%05d", prefix, yaml_line(json) % 100000);
        json_set_at(json, "metadata.name", cJSON_CreateString(name));
        free(name);
    }
}

/* ---- Types ---- */

static const cJSON *find_crd(const cJSON *crds, const char *kind)
{
    const cJSON *crd = crds->child;

    while (crd && strcmp(text_at(crd, "spec.names.kind"), kind) != 0)
        crd = crd->next;
    return crd;
}

static const cJSON *find_schema(struct validator *validator, const cJSON *crd,
                                const char *api_version)
{
    const char *group = KUEUE_GROUP "/";
    const cJSON *version =
        starts_with(api_version, group)
            ? json_find_named(json_at(crd, "spec.versions"), api_version + strlen(group))
            : NULL;
    struct buf served = {0};

    if (version)
        return json_at(version, "schema.openAPIV3Schema");
    JSON_FOR_EACH (each, crd, "spec.versions") {
        buf_separate(&served, ", ");
        buf_printf(&served, "%s%s", group, text_at(each, "name"));
    }
    REJECT(validator, "apiVersion", "\"%.64s\" is not one of %s", api_version, buf_text(&served));
    buf_free(&served);
    return NULL;
}

/* With no `api_version`, of Kueue's kinds. */
static enum kind_id find_kind(const char *name, const char *api_version)
{
    enum kind_id kind = 0;

    while (kind < KIND_COUNT &&
           (strcmp(kind_of(kind)->name, name) != 0 ||
            strcmp(kind_of(kind)->api_version, api_version ? api_version : KUEUE_API_VERSION) != 0))
        kind++;
    return kind;
}

static void check_custom(struct validator *validator, const cJSON *crd, const cJSON *metadata_rules)
{
    cJSON *json = validator->manifest->json;
    const cJSON *schema = find_schema(validator, crd, text_at(json, "apiVersion"));
    size_t errors = validator->set->errors;

    if (!schema)
        return;
    openapi_validate_member(validator, metadata_rules, json, "metadata");
    if (validator->set->errors == errors)
        check_metadata(validator, json_get(json, "metadata"),
                       string_equal(text_at(crd, "spec.scope"), "Namespaced"));
    openapi_validate(validator, schema, json);
    cJSON_DeleteItemFromObjectCaseSensitive(json, "status");
}

/* Returns the kind. Objects of other groups are only asked for what every object must have. */
static enum kind_id check_manifest(struct validator *validator, const cJSON *crds,
                                   const cJSON *metadata_rules)
{
    const cJSON *json = validator->manifest->json;
    const char *kind = text_at(json, "kind"), *api_version = text_at(json, "apiVersion");
    const cJSON *crd = find_crd(crds, kind);
    bool is_ours = starts_with(api_version, "kueue.") || (crd && !strchr(api_version, '.'));

    if (!cJSON_IsObject(json))
        REJECT(validator, "", "a manifest must be a mapping, with apiVersion, kind and metadata");
    else if (!*kind || !*api_version)
        REJECT(validator, *kind ? "apiVersion" : "kind", "is required");
    else if (is_ours && !crd)
        REJECT(validator, "kind", "cohortd has no CRD for \"%.64s\"", kind);
    else if (is_ours)
        check_custom(validator, crd, metadata_rules);
    return find_kind(kind, is_ours ? NULL : api_version);
}

void manifests_check_schemas(struct manifest_set *set)
{
    /* Read once and kept, since they never change. */
    static cJSON *crds, *metadata_rules;
    struct validator validator = {.set = set};

    if (!crds) {
        crds = read_built_in((struct span){(const char *)embedded_crds, embedded_crds_size});
        metadata_rules = read_built_in(span_of(metadata_schema));
    }
    VEC_FOR_EACH (manifest, &set->manifests) {
        size_t errors = set->errors;

        validator.manifest = manifest;
        generate_name(manifest->json);
        manifest->kind = check_manifest(&validator, crds, metadata_rules->child);
        manifest->rejected = set->errors > errors;
    }
    validator_destroy(&validator);
}
