#include "admission_review.h"

#include "cohortd/jobs.h"
#include "cohortd/kubeconfig.h"

static enum kind_id kind_under_review(const cJSON *request)
{
    for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
        if (KIND_BIT(kind) & JOB_KINDS &&
            string_equal(json_get_string(json_get(request, "resource"), "resource"),
                         kind_of(kind)->plural))
            return kind;
    return KIND_COUNT;
}

static void decide(const struct store *store, cJSON *request, cJSON *response)
{
    cJSON *object = json_get(request, "object"), *old = json_get(request, "oldObject");
    struct review review = {kind_under_review(request), object, cJSON_IsObject(old) ? old : NULL,
                            cJSON_CreateArray()};
    const char *namespace = or_empty(json_get_string(request, "namespace"));
    char *refusal = NULL;

    if (review.kind != KIND_COUNT && cJSON_IsObject(object) && !store_exempts(store, namespace)) {
        json_set(json_ensure_object(object, "metadata"), "namespace",
                 cJSON_CreateString(namespace));
        refusal = job_review(store, &review);
    }
    cJSON_AddBoolToObject(response, "allowed", !refusal);
    if (refusal) {
        cJSON *status = cJSON_AddObjectToObject(response, "status");
        json_add_int(status, "code", 403);
        json_add_string(status, "message", refusal);
    } else if (review.patch->child) {
        char *text = json_print(review.patch), *encoded = base64_encode(span_of(text));
        json_add_string(response, "patchType", "JSONPatch");
        json_add_string(response, "patch", encoded);
        free(encoded);
        free(text);
    }
    cJSON_Delete(review.patch);
    free(refusal);
}

void answer_admission_review(void *store, struct span body, struct http_reply *reply)
{
    cJSON *question = json_parse(body), *request = json_get(question, "request");

    if (json_get_string(request, "uid")) {
        cJSON *answer = cJSON_CreateObject(),
              *response = cJSON_AddObjectToObject(answer, "response");

        json_add_string(answer, "apiVersion", "admission.k8s.io/v1");
        json_add_string(answer, "kind", "AdmissionReview");
        json_add_string(response, "uid", json_get_string(request, "uid"));
        decide(store, request, response);

        char *text = json_finish(answer);
        reply->content_type = "application/json";
        buf_puts(&reply->body, text);
        free(text);
    } else {
        reply->status = 400;
        buf_puts(&reply->body, "not an AdmissionReview\n");
    }
    cJSON_Delete(question);
}
