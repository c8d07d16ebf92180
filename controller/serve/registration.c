#include "registration.h"

#include "cohortd/job.h"

#define TIMEOUT_SECONDS 10

static void add_strings(cJSON *object, const char *name, const char *first, const char *second)
{
    cJSON_AddItemToObject(object, name,
                          cJSON_CreateStringArray((const char *[]){first, second}, second ? 2 : 1));
}

static void add_rule(cJSON *rules, const struct kind *kind, bool with_updates)
{
    const char *slash = strchr(kind->api_version, '/');
    char *group = xstrndup(kind->api_version, slash ? (size_t)(slash - kind->api_version) : 0);
    cJSON *rule = json_append_object(rules, NULL);

    add_strings(rule, "operations", "CREATE", with_updates ? "UPDATE" : NULL);
    add_strings(rule, "apiGroups", group, NULL);
    add_strings(rule, "apiVersions", slash ? slash + 1 : kind->api_version, NULL);
    add_strings(rule, "resources", kind->plural, NULL);
    json_add_string(rule, "scope", "Namespaced");
    free(group);
}

static cJSON *add_selector(cJSON *webhook, const char *name, const char *key, const char *operator)
{
    cJSON *selector = json_ensure_object(webhook, name);

    if (!selector->child)
        cJSON_AddArrayToObject(selector, "matchExpressions");

    cJSON *expression = json_append_object(selector->child, NULL);
    json_add_string(expression, "key", key);
    json_add_string(expression, "operator", operator);
    return expression;
}

/* What these leave out goes through even while cohortd is down. */
static void add_conditions(cJSON *webhook, const char *user)
{
    cJSON *conditions = cJSON_AddArrayToObject(webhook, "matchConditions");
    struct buf own = {0};

    /* The field manager matters where cohortd and a person share credentials. */
    buf_puts(&own, "request.userInfo.username != ");
    buf_put_quoted(&own, user);
    buf_puts(&own,
             " || !has(request.options.fieldManager) || request.options.fieldManager != 'cohortd'");
    json_add_string(json_append_object(conditions, "not-our-own-write"), "expression", own.data);
    json_add_string(json_append_object(conditions, "more-than-finalizers-change"), "expression",
                    "oldObject == null || object.?spec != oldObject.?spec || "
                    "object.metadata.?labels != oldObject.metadata.?labels || "
                    "object.metadata.?annotations != oldObject.metadata.?annotations");
    json_add_string(json_append_object(conditions, "not-of-a-daemon-set"), "expression",
                    "oldObject != null || !object.metadata.?ownerReferences.orValue([]).exists(o, "
                    "o.kind == 'DaemonSet' && o.?controller.orValue(false))");
    buf_free(&own);
}

static void add_client(cJSON *client, const struct registration *registration)
{
    json_add_string(client, "caBundle", registration->ca_bundle);
    json_add_string(client, "url", registration->url);
    if (registration->url)
        return;

    cJSON *service = cJSON_AddObjectToObject(client, "service");
    json_add_string(service, "namespace", registration->namespace);
    json_add_string(service, "name", registration->service);
    json_add_string(service, "path", WEBHOOK_PATH);
    cJSON_AddNumberToObject(service, "port", 443);
}

static cJSON *add_webhook(cJSON *webhooks, const char *name,
                          const struct registration *registration)
{
    cJSON *webhook = json_append_object(webhooks, name);

    add_client(cJSON_AddObjectToObject(webhook, "clientConfig"), registration);
    add_strings(add_selector(webhook, "namespaceSelector", "kubernetes.io/metadata.name", "NotIn"),
                "values", "kube-system", registration->namespace);
    add_strings(webhook, "admissionReviewVersions", "v1", NULL);
    json_add_string(webhook, "failurePolicy", "Fail");
    json_add_string(webhook, "matchPolicy", "Equivalent");
    json_add_string(webhook, "reinvocationPolicy", "IfNeeded");
    json_add_string(webhook, "sideEffects", "None");
    cJSON_AddNumberToObject(webhook, "timeoutSeconds", TIMEOUT_SECONDS);
    return webhook;
}

static void select_labelled_work(cJSON *webhook, const char *user)
{
    cJSON *rules = cJSON_AddArrayToObject(webhook, "rules");

    KIND_FOR_EACH (kind)
        if (kind_is_job(kind))
            add_rule(rules, kind_of(kind), true);
    add_selector(webhook, "objectSelector", QUEUE_LABEL, "Exists");
    add_conditions(webhook, user);
}

/* Kueue leaves the queue label out of a StatefulSet's template, and puts an annotation there. */
static void select_stateful_set_pods(cJSON *webhook)
{
    add_rule(cJSON_AddArrayToObject(webhook, "rules"), kind_of(KIND_QUEUED_POD), false);
    add_selector(webhook, "objectSelector", QUEUE_LABEL, "DoesNotExist");
    add_selector(webhook, "objectSelector", "statefulset.kubernetes.io/pod-name", "Exists");
    json_add_string(
        json_append_object(cJSON_AddArrayToObject(webhook, "matchConditions"), "is-queued"),
        "expression",
        "object.metadata.?annotations[?'" PARENT_ANNOTATION
        "'].orValue('') == '" STATEFUL_SET_PARENT "'");
}

cJSON *registration_to_json(const struct registration *registration)
{
    cJSON *webhooks = cJSON_CreateArray();

    select_labelled_work(add_webhook(webhooks, "queue.cohortd.io", registration),
                         registration->user);
    select_stateful_set_pods(add_webhook(webhooks, "statefulset.queue.cohortd.io", registration));
    return webhooks;
}
