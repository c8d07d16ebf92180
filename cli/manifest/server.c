/* What the API server checks when an object is created: its type, its metadata and its schema. */
#include <assert.h>
#include <ctype.h>
#include <strings.h>

#include "cohortd/json_walk.h"
#include "cohortd/yaml.h"
#include "openapi.h"

#define REJECT(validator, ...) \
    manifest_complain((validator)->set, (validator)->manifest, SEVERITY_ERROR, __VA_ARGS__)

#define DNS_LABEL "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
#define DNS_NAME DNS_LABEL "(\\." DNS_LABEL ")*"
#define LABEL_WORD "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
#define WORD_RULE "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
#define DNS_LABEL_RULE \
    "must be at most 63 small letters, digits or '-', with a letter or digit at each end"

#define LONGEST_NAME 253
#define LONGEST_WORD 63
#define ANNOTATIONS_MAX_BYTES (256 << 10)
#define REQUEST_MAX_BYTES (3 << 20)

#define KUEUE_CONFIG_GROUP "config." KUEUE_GROUP "/"
#define KUEUE_CONFIG_ADVICE \
    "Give Kueue's Configuration to cohortd with --config, or as the chart's value `config`"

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
    "      properties: {apiVersion: &word {type: string, minLength: 1}, kind: *word, name: *word,\n"
    "        uid: *word, controller: {type: boolean}, blockOwnerDeletion: {type: boolean}}\n";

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

static bool is_dns_label(struct validator *validator, const char *text)
{
    return strlen(text) <= LONGEST_WORD && openapi_matches(validator, "^" DNS_LABEL "$", text);
}

/* The rule that a name breaks, or NULL. Each kind has its own, and all must fit in a URL's path. */
static const char *name_fault(struct validator *validator, const char *name)
{
    const struct manifest *manifest = validator->manifest;
    enum kind_id kind = manifest->kind;

    if (!*name)
        return "is required";
    if (kind == KIND_NONE)
        return strpbrk(name, "/%") || strcmp(name, ".") == 0 || strcmp(name, "..") == 0
                   ? "may not hold '/' or '%', or be '.' or '..'"
                   : NULL;
    if (kind == KIND_NAMESPACE || kind == KIND_STATEFUL_SET)
        return is_dns_label(validator, name) ? NULL : DNS_LABEL_RULE;
    if (strlen(name) > LONGEST_NAME || !openapi_matches(validator, "^" DNS_NAME "$", name))
        return "must be at most 253 small letters, digits, '-' or '.', with a letter or digit at "
               "each end";
    if (kind == KIND_JOB && strlen(name) > LONGEST_WORD &&
        !cJSON_IsTrue(json_at(manifest->json, "spec.manualSelector")))
        return "must be at most 63 characters, since it becomes a label of the Job's pods";
    return NULL;
}

static void check_owners(struct validator *validator, const cJSON *metadata)
{
    int controllers = 0;

    JSON_FOR_EACH (owner, metadata, "ownerReferences")
        controllers += cJSON_IsTrue(json_get(owner, "controller"));
    if (controllers > 1)
        REJECT(validator, "metadata.ownerReferences", "may have only one controller");
}

static void check_names(struct validator *validator, const cJSON *metadata)
{
    enum kind_id kind = validator->manifest->kind;
    const char *fault = name_fault(validator, text_at(metadata, "name"));
    const char *namespace = text_at(metadata, "namespace");
    bool namespaced = kind != KIND_NONE && kind_of(kind)->namespaced;

    if (fault)
        REJECT(validator, "metadata.name", "%s", fault);
    if (namespaced && *namespace && !is_dns_label(validator, namespace))
        REJECT(validator, "metadata.namespace", DNS_LABEL_RULE);
}

static void check_metadata(struct validator *validator, const cJSON *rules)
{
    size_t errors = validator->set->errors, bytes = 0;

    openapi_validate_member(validator, rules, validator->manifest->json, "metadata");
    if (validator->set->errors > errors)
        return;

    const cJSON *metadata = json_get(validator->manifest->json, "metadata");
    check_names(validator, metadata);
    check_owners(validator, metadata);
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

/* The group of a custom resource must have a dot. */
static bool is_built_in(const char *api_version)
{
    return !strchr(api_version, '.');
}

/* For a group with no dot. The other built-in groups gain kinds with most releases. */
static bool is_served(const char *api_version, const char *kind)
{
    static const char *const served[][2] = {
        {"v1", " Binding ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume "
               "PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret "
               "Service ServiceAccount "},
        {"apps/v1", " ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet "},
        {"autoscaling/v1", " HorizontalPodAutoscaler "},
        {"autoscaling/v2", " HorizontalPodAutoscaler "},
        {"batch/v1", " CronJob Job "},
        {"policy/v1", " PodDisruptionBudget "},
    };
    char *word = xasprintf(" %s ", kind);
    bool found = false;

    for (size_t i = 0; i < ARRAY_SIZE(served); i++)
        found |= strcmp(served[i][0], api_version) == 0 && strstr(served[i][1], word);
    free(word);
    return found;
}

static bool in_same_group(const char *api_version, const char *other)
{
    return strncmp(api_version, other, strcspn(other, "/") + 1) == 0;
}

/* A mistyped group is taken for Kueue's too. Only Workload is a kind of other APIs as well. */
static bool means_kueue(const char *api_version, const char *kind, bool has_crd)
{
    if (has_crd && strcmp(kind, "Workload") != 0)
        return true;
    if (has_crd)
        return is_built_in(api_version) || strcasestr(api_version, "kue") ||
               strstr(api_version, "x-k8s");
    return strstr(api_version, KUEUE_GROUP) || starts_with(api_version, "kueue.k8s.io");
}

static void check_custom(struct validator *validator, struct manifest *manifest, const cJSON *crd,
                         const cJSON *metadata_rules)
{
    const cJSON *schema = find_schema(validator, crd, text_at(manifest->json, "apiVersion"));

    manifest->kind = kind_named(text_at(manifest->json, "kind"));
    manifest->has_schema = true;
    if (!schema)
        return;
    check_metadata(validator, metadata_rules);
    openapi_validate(validator, schema, manifest->json);
    cJSON_DeleteItemFromObjectCaseSensitive(manifest->json, "status");
}

/* There is no schema for it here, so it is only asked for what every object must have. */
static void check_foreign(struct validator *validator, struct manifest *manifest,
                          const cJSON *metadata_rules)
{
    const char *name = text_at(manifest->json, "kind");
    const char *api_version = text_at(manifest->json, "apiVersion");
    enum kind_id exact = kind_find(api_version, name),
                 kind = exact == KIND_NONE ? kind_named(name) : exact;
    const struct kind *known = kind == KIND_NONE ? NULL : kind_of(kind);

    if (known && strcmp(name, known->name) == 0 && strcmp(api_version, known->api_version) == 0)
        manifest->kind = kind;
    else if (known && !known->optional && kind != KIND_WORKLOAD &&
             (is_built_in(api_version) || in_same_group(api_version, known->api_version)))
        REJECT(validator, strcmp(name, known->name) == 0 ? "apiVersion" : "kind",
               "no cluster serves this; did you mean %s in %s?", known->name, known->api_version);
    else if (!openapi_matches(validator, "^[A-Za-z][-A-Za-z0-9]*$", name))
        REJECT(validator, "kind", "may have only ASCII letters, digits and '-'");
    else if (is_built_in(api_version) && !is_served(api_version, name))
        REJECT(validator, "kind", "Kubernetes has no such kind in \"%.64s\"", api_version);
    else if (!is_built_in(api_version) &&
             !openapi_matches(validator, "^" DNS_NAME "/" DNS_LABEL "$", api_version))
        REJECT(validator, "apiVersion", "must be GROUP/VERSION");
    check_metadata(validator, metadata_rules);
}

static void check_size(struct validator *validator, const cJSON *json)
{
    char *text = json_print(json);

    if (strlen(text) > REQUEST_MAX_BYTES)
        REJECT(validator, "", "the API server takes at most 3 MiB");
    free(text);
}

static void check_manifest(struct validator *validator, struct manifest *manifest,
                           const cJSON *crds, const cJSON *metadata_rules)
{
    const cJSON *json = manifest->json;
    const char *kind = text_at(json, "kind"), *api_version = text_at(json, "apiVersion");
    const cJSON *crd = find_crd(crds, kind);

    check_size(validator, json);
    if (!cJSON_IsObject(json))
        REJECT(validator, "", "a manifest must be a mapping, with apiVersion, kind and metadata");
    else if (!*kind || !*api_version)
        REJECT(validator, *kind ? "apiVersion" : "kind", "is required");
    else if (strcmp(kind, "List") == 0)
        REJECT(validator, "items", "must be a list");
    else if (starts_with(api_version, KUEUE_CONFIG_GROUP))
        REJECT(validator, "kind", "kubectl cannot apply this. " KUEUE_CONFIG_ADVICE);
    else if (!means_kueue(api_version, kind, crd))
        check_foreign(validator, manifest, metadata_rules);
    else if (crd)
        check_custom(validator, manifest, crd, metadata_rules);
    else
        REJECT(validator, "kind", "cohortd has no CRD for \"%.64s\"", kind);
}

/* Kueue's own installation keeps its Configuration in a ConfigMap. */
static void warn_of_configuration(struct manifest_set *set, const struct manifest *manifest)
{
    if (strcmp(text_at(manifest->json, "kind"), "ConfigMap") == 0)
        JSON_FOR_EACH (entry, manifest->json, "data")
            if (strstr(or_empty(cJSON_GetStringValue(entry)), KUEUE_CONFIG_GROUP))
                manifest_complain(set, manifest, SEVERITY_WARNING, "data", KUEUE_CONFIG_ADVICE);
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
        check_manifest(&validator, manifest, crds, metadata_rules->child);
        warn_of_configuration(set, manifest);
        manifest->rejected = set->errors > errors;
    }
    validator_destroy(&validator);
}
