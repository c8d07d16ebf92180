/* Decodes what the webhook is asked about, and picks the review for its kind. */
#include "review.h"

static char *review_subject(const struct subject *subject)
{
    enum kind_id kind = subject->review->kind;

    if (kind_adapter(kind))
        return review_suspendable(subject, kind_adapter(kind));
    return kind == KIND_QUEUED_POD ? review_pod(subject) : review_replicated(subject);
}

static struct object *decode(const struct kind *kind, const cJSON *json)
{
    if (!json)
        return NULL;

    char *text = json_print(json);
    struct object *object = object_decode(kind, span_of(text));
    free(text);
    return object;
}

char *job_review(const struct store *store, const struct review *review)
{
    const struct kind *kind = kind_of(review->kind);
    struct object *object = decode(kind, review->object), *old = decode(kind, review->old_object);
    struct subject subject = {store, review, (struct api_job *)object, (struct api_job *)old};
    char *refusal;

    if (!object)
        refusal = xstrdup("the request has no object");
    else if (object->error && !old)
        refusal = xstrdup(object->error);
    else
        refusal = review_subject(&subject);
    object_free(kind, object);
    object_free(kind, old);
    return refusal;
}
