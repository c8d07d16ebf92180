/* Any request gets a refusal or a well-formed answer, and leaves nothing behind. */
#include "../../controller/serve/admission_review.h"

#include "cohortd/json.h"
#include "cohortd/kubeconfig.h"
#include "cohortd/store.h"
#include "fuzz.h"

/* So that a request can name a queued owner. */
static const char parent[] =
    "{\"metadata\":{\"name\":\"parent\",\"namespace\":\"ns\",\"uid\":\"p\",\"resourceVersion\":"
    "\"1\",\"labels\":{\"kueue.x-k8s.io/queue-name\":\"main\"}},\"spec\":{\"template\":{}}}";

static void check_patch(const char *encoded)
{
    char *text = base64_decode(encoded, NULL);

    REQUIRE(text);
    cJSON *operation, *patch = json_parse(span_of(text));
    REQUIRE(cJSON_IsArray(patch));
    cJSON_ArrayForEach (operation, patch)
        REQUIRE(starts_with(or_empty(json_get_string(operation, "path")), "/") &&
                json_get(operation, "value"));
    cJSON_Delete(patch);
    free(text);
}

static void check_answer(struct span question_text, struct span answer_text)
{
    cJSON *question = json_parse(question_text), *answer = json_parse(answer_text);
    const cJSON *response = json_get(answer, "response"), *allowed = json_get(response, "allowed");
    const char *patch = json_get_string(response, "patch");

    REQUIRE(cJSON_IsBool(allowed));
    REQUIRE(string_equal(json_get_string(response, "uid"),
                         json_get_string(json_get(question, "request"), "uid")));
    if (cJSON_IsFalse(allowed))
        REQUIRE(!patch && json_get_string(json_get(response, "status"), "message"));
    if (patch)
        check_patch(patch);
    cJSON_Delete(question);
    cJSON_Delete(answer);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    size_t atoms = atom_count();
    struct store *store =
        store_create(&(struct store_options){.namespace_label = "cohortd.io/cohort"});
    struct http_reply reply = {0};

    store_put(store, KIND_JOB, span_of(parent));
    answer_admission_review(store, (struct span){data, size}, &reply);
    if (reply.status)
        REQUIRE(reply.status == 400);
    else
        check_answer((struct span){data, size}, buf_span(&reply.body));
    buf_free(&reply.body);
    store_free(store);
    REQUIRE(atom_count() == atoms);
    return 0;
}
