#include "admission_review.h"

#include "cohortd/jobs.h"
#include "cohortd/kubeconfig.h"
#include "cohortd/scan.h"

/* What a body grows to: a value takes some 300 bytes once parsed, and text is copied often. */
struct bulk {
    size_t values, text;
};

/* An update brings two objects, and needs room for the fields that they have gained. */
static const struct bulk creation_limit = {50000, 3 << 20}, update_limit = {120000, 6 << 20};

static enum kind_id kind_under_review(const struct store *store, const cJSON *request)
{
    const cJSON *resource = json_get(request, "resource");
    const char *group = json_get_string(resource, "group");

    KIND_FOR_EACH (kind)
        if (configuration_queues(store->configuration, kind) &&
            string_equal(json_get_string(resource, "resource"), kind_of(kind)->plural) &&
            (!group || span_is(kind_group(kind_of(kind)), group)))
            return kind;
    return KIND_NONE;
}

/* It cannot be told by an Event, since cohortd will never see it. */
static void warn_of_blindness(cJSON *response, const struct kind *kind)
{
    char *warning = xasprintf(
        "cohortd cannot watch %s, so this one will wait until it can; its log has the cause",
        kind->plural);

    cJSON_AddItemToArray(json_ensure_array(response, "warnings"), cJSON_CreateString(warning));
    free(warning);
}

/* Takes over `message`. */
static void refuse(cJSON *response, char *message)
{
    cJSON *status = cJSON_AddObjectToObject(response, "status");

    json_add_int(status, "code", 403);
    json_add_string(status, "message", message);
    free(message);
}

static void decide(const struct store *store, cJSON *request, cJSON *response)
{
    cJSON *object = json_get(request, "object"), *old = json_get(request, "oldObject");
    struct review review = {kind_under_review(store, request), object,
                            cJSON_IsObject(old) ? old : NULL, cJSON_CreateArray()};
    const char *namespace = or_empty(json_get_string(request, "namespace"));
    char *refusal = NULL;

    if (review.kind != KIND_NONE && cJSON_IsObject(object) && !store_reserves(store, namespace)) {
        json_set(json_ensure_object(object, "metadata"), "namespace",
                 cJSON_CreateString(namespace));
        refusal = job_review(store, &review);
        if (store_sync(store, review.kind) == SYNC_BROKEN)
            warn_of_blindness(response, kind_of(review.kind));
    }
    cJSON_AddBoolToObject(response, "allowed", !refusal);
    if (refusal) {
        refuse(response, refusal);
    } else if (review.patch->child) {
        char *text = json_print(review.patch), *encoded = base64_encode(span_of(text));
        json_add_string(response, "patchType", "JSONPatch");
        json_add_string(response, "patch", encoded);
        free(encoded);
        free(text);
    }
    cJSON_Delete(review.patch);
}

/* An empty object or array counts as two values. */
static struct bulk measure(struct span json)
{
    struct bulk bulk = {.values = 1};
    bool in_string = false;

    for (size_t i = 0; i < json.size; i++) {
        char c = json.data[i];

        bulk.text += in_string;
        if (c == '\\')
            i += i + 1 < json.size && json.data[i + 1] == 'u' ? strlen("u0000") : 1;
        else if (c == '"')
            in_string = !in_string;
        else if (!in_string)
            bulk.values += c == ',' || c == '[' || c == '{';
    }
    return bulk;
}

static char *check_bulk(struct span body)
{
    if (body.size < creation_limit.values)
        return NULL;

    struct bulk bulk = measure(body);
    bool is_update = span_is(scan_string(scan_member(body, "request"), "operation"), "UPDATE");
    struct bulk limit = is_update ? update_limit : creation_limit;
    const char *subject = is_update ? "the old and the new object have" : "the object has";

    if (bulk.values > limit.values)
        return xasprintf("%s about %zu fields and list items, and the limit is %zu", subject,
                         bulk.values, limit.values);
    if (bulk.text > limit.text)
        return xasprintf("%s more than the limit of %zu MiB of text", subject, limit.text >> 20);
    return NULL;
}

/* Takes over `response`. */
static void answer(struct http_reply *reply, const char *uid, cJSON *response)
{
    cJSON *review = cJSON_CreateObject();

    json_add_string(review, "apiVersion", "admission.k8s.io/v1");
    json_add_string(review, "kind", "AdmissionReview");
    json_add_string(response, "uid", uid);
    cJSON_AddItemToObject(review, "response", response);

    char *text = json_finish(review);
    if (uid) {
        reply->content_type = "application/json";
        buf_puts(&reply->body, text);
    } else {
        reply->status = 400;
        buf_puts(&reply->body, "not an AdmissionReview\n");
    }
    free(text);
}

/* Takes over `cause`. */
static void refuse_unparsed(struct span body, char *cause, struct http_reply *reply)
{
    struct span id = scan_string(scan_member(body, "request"), "uid");
    char *uid = id.size ? xstrndup(id.data, id.size) : NULL;
    cJSON *response = cJSON_CreateObject();

    cJSON_AddFalseToObject(response, "allowed");
    refuse(response, error_wrap(cause, "too large to queue"));
    answer(reply, uid, response);
    free(uid);
}

void answer_admission_review(void *store, struct span body, struct http_reply *reply)
{
    char *excess = check_bulk(body);

    if (excess) {
        refuse_unparsed(body, excess, reply);
        return;
    }

    cJSON *question = json_parse(body), *request = json_get(question, "request");
    cJSON *response = cJSON_CreateObject();
    const char *uid = json_get_string(request, "uid");

    if (uid)
        decide(store, request, response);
    answer(reply, uid, response);
    cJSON_Delete(question);
}
