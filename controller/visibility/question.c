#include "question.h"

#include <errno.h>

#include "cohortd/version.h"

#define MAX_SEGMENTS 8
#define DEFAULT_PAGE 1000
#define LARGEST_PAGE 100000

const struct served_api served_apis[] = {
    {VISIBILITY_GROUP, "v1beta1"},
    {VISIBILITY_GROUP, "v1beta2"},
    {ANSWERS_GROUP, ANSWERS_VERSION},
    {0},
};

static bool is_kueues(const struct served_api *api)
{
    return strcmp(api->group, VISIBILITY_GROUP) == 0;
}

/* ---- Reading ---- */

static const char *keep(struct question *question, const char *text)
{
    atom kept = atom_intern(text);

    VEC_PUSH(&question->texts, kept);
    return kept;
}

/* Returns 0 for a path that can be no route. */
static size_t split_path(struct question *question, const char *path,
                         const char *segments[MAX_SEGMENTS])
{
    char *copy = xstrdup(path + (*path == '/')), *rest = copy;
    size_t count = 0;

    while (rest && count < MAX_SEGMENTS && *rest && *rest != '/')
        segments[count++] = keep(question, strsep(&rest, "/"));
    if (rest && *rest)
        count = 0;
    free(copy);
    return count;
}

static enum question_type read_route(struct question *question, const char *const *segments,
                                     size_t count)
{
    if (!count)
        return ASKS_DISCOVERY;
    if (count > 2 && strcmp(segments[0], "namespaces") == 0) {
        question->namespace = segments[1];
        segments += 2;
        count -= 2;
    }
    if (is_kueues(question->api)) {
        if (count != 3 || strcmp(segments[2], "pendingworkloads") != 0 ||
            strcmp(segments[0], question->namespace ? "localqueues" : "clusterqueues") != 0)
            return ASKS_NOTHING_KNOWN;
        question->name = segments[1];
        return ASKS_PENDING_WORKLOADS;
    }
    if (count != 2 || strcmp(segments[0], "answers") != 0)
        return ASKS_NOTHING_KNOWN;
    if (strcmp(segments[1], "queue") == 0)
        return ASKS_QUEUE;
    if (strcmp(segments[1], "usage") == 0)
        return ASKS_USAGE;
    return strcmp(segments[1], "why") == 0 && question->namespace ? ASKS_WHY : ASKS_NOTHING_KNOWN;
}

/* Leaves *number alone if the parameter is absent or 0. */
static char *read_number(const http_field_vec *parameters, const char *name, int64_t *number)
{
    const char *text = or_empty(http_fields_find(parameters, name));
    char *end;

    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (*end || errno)
        return xasprintf("%s must be a whole number", name);
    if (value)
        *number = value;
    return NULL;
}

/* As in Kueue, a negative limit gives an empty page. */
static char *read_page(struct question *question, const http_field_vec *parameters)
{
    int64_t offset = 0, limit = is_kueues(question->api) ? DEFAULT_PAGE : 0;
    char *error = read_number(parameters, "offset", &offset);

    if (!error)
        error = read_number(parameters, "limit", &limit);
    question->queue.offset = limit < 0 ? UINT32_MAX : (size_t)MAX(0, MIN(offset, UINT32_MAX));
    question->queue.limit = (size_t)MAX(0, MIN(limit, LARGEST_PAGE));
    return error;
}

static char *read_grouping(const char *name, enum usage_grouping *by)
{
    for (*by = 0; name && !string_equal(name, usage_grouping_names[*by]); ++*by)
        if (*by == BY_NAMESPACE)
            return xstrdup("by must be queue, cohort or namespace");
    return NULL;
}

static bool is_on(const http_field_vec *parameters, const char *name)
{
    const char *value = http_fields_find(parameters, name);
    return string_equal(value, "1") || string_equal(value, "true");
}

static char *read_parameters(struct question *question, const http_field_vec *parameters)
{
    question->wants_forecast = is_on(parameters, "forecast");
    switch (question->type) {
    case ASKS_PENDING_WORKLOADS:
        return read_page(question, parameters);
    case ASKS_QUEUE:
        question->queue =
            (struct queue_query){keep(question, http_fields_find(parameters, "clusterQueue")),
                                 question->namespace, .with_running = is_on(parameters, "running")};
        return read_page(question, parameters);
    case ASKS_WHY:
        question->name = keep(question, http_fields_find(parameters, "workload"));
        return question->name ? NULL : xstrdup("the parameter workload is required");
    case ASKS_USAGE:
        question->usage =
            (struct usage_query){keep(question, http_fields_find(parameters, "from")),
                                 keep(question, http_fields_find(parameters, "to")),
                                 question->namespace, .is_daily = is_on(parameters, "daily")};
        return read_grouping(http_fields_find(parameters, "by"), &question->usage.by);
    default:
        return NULL;
    }
}

char *question_read(struct question *question, const struct server_request *request)
{
    const char *segments[MAX_SEGMENTS];

    *question = (struct question){0};

    size_t count = split_path(question, request->path, segments);
    if (count == 2 && strcmp(segments[0], "openapi") == 0) {
        question->type = ASKS_OPENAPI;
        question->name = segments[1];
    }
    if (count < 3 || strcmp(segments[0], "apis") != 0)
        return NULL;
    for (const struct served_api *api = served_apis; api->group; api++)
        if (strcmp(segments[1], api->group) == 0 && strcmp(segments[2], api->version) == 0)
            question->api = api;
    if (!question->api)
        return NULL;
    question->type = read_route(question, segments + 3, count - 3);
    return read_parameters(question, &request->parameters);
}

void question_destroy(struct question *question)
{
    atoms_free(&question->texts);
}

/* ---- Rights ---- */

char *question_add_attributes(const struct question *question, cJSON *spec)
{
    const struct served_api *api = question->api;
    bool is_discovery = question->type == ASKS_DISCOVERY;
    cJSON *attributes = cJSON_AddObjectToObject(spec, is_discovery ? "nonResourceAttributes"
                                                                   : "resourceAttributes");
    struct buf words = {0};

    /* An answer of ours tells no more than the Workloads that it is about. */
    json_add_string(attributes, "verb", is_discovery || is_kueues(api) ? "get" : "list");
    if (is_discovery) {
        buf_printf(&words, "get /apis/%s/%s", api->group, api->version);
        json_add_string(attributes, "path", words.data + strlen("get "));
    } else if (is_kueues(api)) {
        const char *resource = question->namespace ? "localqueues" : "clusterqueues";

        json_add_string(attributes, "group", api->group);
        json_add_string(attributes, "version", api->version);
        json_add_string(attributes, "resource", resource);
        json_add_string(attributes, "subresource", "pendingworkloads");
        json_add_string(attributes, "name", question->name);
        buf_printf(&words, "get %s/pendingworkloads", resource);
    } else {
        json_add_string(attributes, "group", KUEUE_GROUP);
        json_add_string(attributes, "resource", "workloads");
        buf_puts(&words, "list workloads");
    }
    json_add_string(attributes, "namespace", question->namespace);
    if (question->namespace)
        buf_printf(&words, " in the namespace %s", question->namespace);
    return buf_take(&words);
}

/* ---- Fixed replies ---- */

static void put_document(struct buf *out, const char *kind, cJSON *document)
{
    json_add_string(document, "kind", kind);
    json_add_string(document, "apiVersion", "v1");

    char *text = json_finish(document);
    buf_puts(out, text);
    free(text);
}

/* A resource that can be neither listed nor deleted is left alone by every controller. */
static void add_resource(cJSON *list, const char *name, const char *kind, bool is_namespaced,
                         bool can_get)
{
    cJSON *resource = json_append_object(list, name);

    json_add_string(resource, "singularName", "");
    cJSON_AddBoolToObject(resource, "namespaced", is_namespaced);
    json_add_string(resource, "kind", kind);
    json_set(resource, "verbs", cJSON_CreateStringArray((const char *[]){"get"}, can_get));
}

void put_discovery(struct buf *out, const struct served_api *api)
{
    cJSON *document = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(document, "resources");
    char *group_version = xasprintf("%s/%s", api->group, api->version);

    json_add_string(document, "groupVersion", group_version);
    if (is_kueues(api)) {
        add_resource(list, "clusterqueues", "ClusterQueue", false, false);
        add_resource(list, "clusterqueues/pendingworkloads", "PendingWorkloadsSummary", false,
                     true);
        add_resource(list, "localqueues", "LocalQueue", true, false);
        add_resource(list, "localqueues/pendingworkloads", "PendingWorkloadsSummary", true, true);
    } else {
        add_resource(list, "answers", "Answer", true, true);
    }
    put_document(out, "APIResourceList", document);
    free(group_version);
}

void put_openapi(struct buf *out, const char *version)
{
    buf_puts(out, "{");
    if (strcmp(version, "v2") == 0)
        buf_puts(
            out,
            "\"swagger\":\"2.0\",\"info\":{\"title\":\"cohortd\",\"version\":\"" COHORTD_VERSION
            "\"},");
    buf_puts(out, "\"paths\":{}}");
}

static const char *reason_for(int code)
{
    static const struct {
        int code;
        const char *reason;
    } reasons[] = {{400, "BadRequest"},        {401, "Unauthorized"},     {403, "Forbidden"},
                   {404, "NotFound"},          {405, "MethodNotAllowed"}, {429, "TooManyRequests"},
                   {503, "ServiceUnavailable"}};

    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        if (reasons[i].code == code)
            return reasons[i].reason;
    return "InternalError";
}

void put_status(struct buf *out, int code, const char *message)
{
    cJSON *status = cJSON_CreateObject();
    char *valid = utf8_clip(message, 1000);

    cJSON_AddObjectToObject(status, "metadata");
    json_add_string(status, "status", "Failure");
    json_add_string(status, "message", valid);
    json_add_string(status, "reason", reason_for(code));
    json_add_int(status, "code", code);
    put_document(out, "Status", status);
    free(valid);
}
