#include "template.h"

#include "../output/report.h"
#include "cohortd/json_walk.h"
#include "footprint.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

static void add_if_set(cJSON *object, const char *name, const char *text)
{
    json_add_string(object, name, *text ? text : NULL);
}

static void add_resources(cJSON *resources, const cJSON *spec)
{
    static const struct {
        const char *field, *resource;
    } shown[] = {{"cpu", "cpu"}, {"memory", "memory"}, {"nvidiaGPU", "nvidia.com/gpu"}};
    char *text = json_print(spec);
    struct footprint footprint = footprint_of_spec(span_of(text));

    for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
        cJSON *entry = cJSON_AddObjectToObject(resources, shown[i].field);
        const char *resource = shown[i].resource;

        if (amount_of(&footprint.requests, resource))
            json_add_amount(entry, "request", resource, amount_of(&footprint.requests, resource));
        if (amount_of(&footprint.limits, resource))
            json_add_amount(entry, "limit", resource, amount_of(&footprint.limits, resource));
    }
    footprint_destroy(&footprint);
    free(text);
}

/* ---- Scheduling ---- */

/* In the syntax of kubectl's --selector. */
static void put_requirement(struct buf *text, const cJSON *requirement)
{
    static const struct {
        const char *name, *before, *after, *close;
    } syntax[] = {{"In", "", " in (", ")"}, {"NotIn", "", " notin (", ")"},
                  {"Exists", "", "", ""},   {"DoesNotExist", "!", "", ""},
                  {"Gt", "", ">", ""},      {"Lt", "", "<", ""}};

    for (size_t i = 0; i < ARRAY_SIZE(syntax); i++) {
        if (strcmp(syntax[i].name, text_at(requirement, "operator")) != 0)
            continue;
        buf_separate(text, ",");
        buf_printf(text, "%s%s%s", syntax[i].before, text_at(requirement, "key"), syntax[i].after);
        JSON_FOR_EACH (value, requirement, "values")
            buf_printf(text, "%s%s", or_empty(cJSON_GetStringValue(value)), value->next ? "," : "");
        buf_puts(text, syntax[i].close);
    }
}

static void put_label(struct buf *text, const cJSON *label)
{
    buf_separate(text, ",");
    buf_printf(text, "%s=%s", or_empty(label->string), or_empty(cJSON_GetStringValue(label)));
}

/* A term of a node affinity, or a label selector. */
static void put_term(struct buf *text, const cJSON *term)
{
    JSON_FOR_EACH (label, term, "matchLabels")
        put_label(text, label);
    JSON_FOR_EACH (requirement, term, "matchExpressions")
        put_requirement(text, requirement);
    JSON_FOR_EACH (requirement, term, "matchFields")
        put_requirement(text, requirement);
}

static void add_node_rules(cJSON *node, const cJSON *spec)
{
    const cJSON *affinity = json_at(spec, "affinity.nodeAffinity");
    struct buf text = {0};

    add_if_set(node, "name", text_at(spec, "nodeName"));
    cJSON *all = cJSON_AddArrayToObject(node, "requireAll");
    JSON_FOR_EACH (label, spec, "nodeSelector") {
        put_label(&text, label);
        list_take_text(all, &text);
    }
    cJSON *any = cJSON_AddArrayToObject(node, "requireAny");
    JSON_FOR_EACH (term, affinity, REQUIRED ".nodeSelectorTerms") {
        put_term(&text, term);
        list_take_text(any, &text);
    }
    cJSON *preferred = cJSON_AddArrayToObject(node, "preferred");
    JSON_FOR_EACH (term, affinity, PREFERRED) {
        put_term(&text, json_get(term, "preference"));
        list_take_text(preferred, &text);
    }
}

static void put_repulsion(struct buf *text, const cJSON *term, const char *remark)
{
    struct buf selector = {0};

    put_term(&selector, json_get(term, "labelSelector"));
    buf_separate(text, "; ");
    buf_printf(text, "%s per %s%s", selector.size ? selector.data : "any pod",
               text_at(term, "topologyKey"), remark);
    buf_free(&selector);
}

static void add_scheduling(cJSON *scheduling, const cJSON *spec)
{
    struct buf text = {0};

    add_node_rules(cJSON_AddObjectToObject(scheduling, "node"), spec);
    cJSON *tolerate = cJSON_AddArrayToObject(scheduling, "tolerate");
    JSON_FOR_EACH (toleration, spec, "tolerations") {
        const char *key = text_at(toleration, "key"), *value = text_at(toleration, "value"),
                   *effect = text_at(toleration, "effect");

        buf_printf(&text, "%s%s%s%s%s", *key ? key : "*", *value ? "=" : "", value,
                   *effect ? ":" : "", effect);
        list_take_text(tolerate, &text);
    }
    JSON_FOR_EACH (term, spec, "affinity.podAntiAffinity." REQUIRED)
        put_repulsion(&text, term, "");
    JSON_FOR_EACH (term, spec, "affinity.podAntiAffinity." PREFERRED)
        put_repulsion(&text, json_get(term, "podAffinityTerm"), " (preferred)");
    json_add_string(scheduling, "antiAffinity", buf_text(&text));
    buf_free(&text);

    add_if_set(scheduling, "scheduler", text_at(spec, "schedulerName"));
    if (json_get(spec, "priority"))
        json_add_int(scheduling, "priority", json_get_int(spec, "priority", 0));
    add_if_set(scheduling, "priorityClassName", text_at(spec, "priorityClassName"));
}

/* ---- Environment ---- */

/* Only references are followed. A literal value may be a secret, and is never shown. */
static void add_sources(cJSON *sources, const cJSON *entry, const cJSON *container)
{
    static const struct {
        const char *path, *source, *name, *key;
    } references[] = {
        {"configMapRef", "configMap", "name", "key"},
        {"secretRef", "secret", "name", "key"},
        {"valueFrom.configMapKeyRef", "configMap", "name", "key"},
        {"valueFrom.secretKeyRef", "secret", "name", "key"},
        {"valueFrom.fieldRef", "field", "fieldPath", "key"},
        {"valueFrom.resourceFieldRef", "resource", "containerName", "resource"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
        const cJSON *reference = json_at(entry, references[i].path);
        if (!reference)
            continue;

        cJSON *source = json_append_object(sources, NULL);
        json_add_string(source, "source", references[i].source);
        add_if_set(source, "sourceName", text_at(reference, references[i].name));
        add_if_set(source, "sourceKey", text_at(reference, references[i].key));
        add_if_set(source, "prefix", text_at(entry, "prefix"));
        cJSON_AddBoolToObject(source, "optional", cJSON_IsTrue(json_get(reference, "optional")));
        add_if_set(source, "targetKey", text_at(entry, "name"));
        add_if_set(source, "container", text_at(container, "name"));
    }
}

static void add_environment(cJSON *sources, const cJSON *spec, const char *containers)
{
    JSON_FOR_EACH (container, spec, containers) {
        JSON_FOR_EACH (entry, container, "envFrom")
            add_sources(sources, entry, container);
        JSON_FOR_EACH (entry, container, "env")
            add_sources(sources, entry, container);
    }
}

void template_describe(cJSON *item, const cJSON *spec)
{
    add_resources(cJSON_AddObjectToObject(item, "resources"), spec);
    add_scheduling(cJSON_AddObjectToObject(item, "scheduling"), spec);

    cJSON *sources = cJSON_AddArrayToObject(item, "environmentFrom");
    add_environment(sources, spec, "containers");
    add_environment(sources, spec, "initContainers");
}
