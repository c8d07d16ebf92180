#include "registration.h"

#include "cohortd/job.h"

#define TIMEOUT_SECONDS 10

static void add_strings(cJSON *object, const char *name, const char *first, const char *second)
{
    cJSON_AddItemToObject(object, name,
                          cJSON_CreateStringArray((const char *[]){first, second}, second ? 2 : 1));
}

static void add_rule(cJSON *webhook, const struct kind *kind, bool with_updates)
{
    const char *slash = strchr(kind->api_version, '/');
    char *group = xstrndup(kind->api_version, kind_group(kind).size);
    cJSON *rule = json_append_object(json_ensure_array(webhook, "rules"), NULL);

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

static void add_values(cJSON *expression, const atom_vec *values)
{
    VEC_FOR_EACH (value, values)
        cJSON_AddItemToArray(json_ensure_array(expression, "values"), cJSON_CreateString(*value));
}

static void select_namespaces(cJSON *webhook, const struct selector *selector)
{
    VEC_FOR_EACH (label, &selector->labels)
        add_strings(add_selector(webhook, "namespaceSelector", label->key, "In"), "values",
                    label->value, NULL);
    VEC_FOR_EACH (requirement, &selector->expressions)
        add_values(add_selector(webhook, "namespaceSelector", requirement->key,
                                selector_operator_name(requirement->operator)),
                   &requirement->values);
}

static cJSON *add_webhook(cJSON *webhooks, const char *name,
                          const struct registration *registration)
{
    cJSON *webhook = json_append_object(webhooks, name);

    add_client(cJSON_AddObjectToObject(webhook, "clientConfig"), registration);
    add_strings(add_selector(webhook, "namespaceSelector", "kubernetes.io/metadata.name", "NotIn"),
                "values", "kube-system", registration->namespace);
    select_namespaces(webhook, &registration->store->configuration->namespaces);
    add_strings(webhook, "admissionReviewVersions", "v1", NULL);
    json_add_string(webhook, "failurePolicy", "Fail");
    json_add_string(webhook, "matchPolicy", "Equivalent");
    json_add_string(webhook, "reinvocationPolicy", "IfNeeded");
    json_add_string(webhook, "sideEffects", "None");
    cJSON_AddNumberToObject(webhook, "timeoutSeconds", TIMEOUT_SECONDS);
    return webhook;
}

static void add_condition(cJSON *webhook, const char *name, const char *expression)
{
    json_add_string(json_append_object(json_ensure_array(webhook, "matchConditions"), name),
                    "expression", expression);
}

static void select_labelled_work(cJSON *webhook, const struct registration *registration)
{
    KIND_FOR_EACH (kind)
        if (configuration_queues(registration->store->configuration, kind))
            add_rule(webhook, kind_of(kind), true);
    add_selector(webhook, "objectSelector", QUEUE_LABEL, "Exists");
    add_conditions(webhook, registration->user);
}

/* Kueue leaves the queue label out of a StatefulSet's template, and puts an annotation there. */
static void select_stateful_set_pods(cJSON *webhook)
{
    add_rule(webhook, kind_of(KIND_QUEUED_POD), false);
    add_selector(webhook, "objectSelector", QUEUE_LABEL, "DoesNotExist");
    add_selector(webhook, "objectSelector", "statefulset.kubernetes.io/pod-name", "Exists");
    add_condition(webhook, "is-queued",
                  "object.metadata.?annotations[?'" PARENT_ANNOTATION
                  "'].orValue('') in ['" STATEFUL_SET_PARENT "', '" LEADER_WORKER_PARENT "']");
}

/* The pods of jobs that run must still be made while cohortd is down. */
static void leave_out_children(cJSON *webhook, const struct configuration *configuration)
{
    struct buf kinds = {0};

    KIND_FOR_EACH (kind) {
        if (configuration_queues(configuration, kind) || kind_is_external(kind)) {
            buf_separate(&kinds, ", ");
            buf_printf(&kinds, "'%s/%s'", kind_of(kind)->api_version, kind_of(kind)->name);
        }
    }

    char *expression =
        xasprintf("!object.metadata.?ownerReferences.orValue([]).exists(o, "
                  "o.?controller.orValue(false) && (o.apiVersion + '/' + o.kind) in [%s])",
                  buf_text(&kinds));
    add_condition(webhook, "not-part-of-a-job", expression);
    add_condition(
        webhook, "not-a-pod-of-a-job",
        "request.kind.kind != 'Pod' || !object.metadata.?annotations[?'" WORKLOAD_ANNOTATION
        "'].hasValue()");
    free(expression);
    buf_free(&kinds);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const atom *)a, *(const atom *)b);
}

/* Only where they need it: everywhere with manageJobsWithoutQueueName, and else in the namespaces
 * that have a default LocalQueue. */
static void add_unlabelled_work(cJSON *webhooks, const struct registration *registration)
{
    const struct configuration *configuration = registration->store->configuration;
    atom_vec namespaces = {0};

    TABLE_FOR_EACH (queue, registration->store, KIND_LOCAL_QUEUE, struct record)
        if (queue->exists && strcmp(queue->key.name, DEFAULT_NAME) == 0)
            VEC_PUSH(&namespaces, queue->key.namespace);
    VEC_SORT(&namespaces, by_text);
    if (configuration->manages_unlabelled || (configuration->is_given && namespaces.count)) {
        cJSON *webhook = add_webhook(webhooks, "unlabelled.queue.cohortd.io", registration);

        if (!configuration->manages_unlabelled)
            add_values(
                add_selector(webhook, "namespaceSelector", "kubernetes.io/metadata.name", "In"),
                &namespaces);
        KIND_FOR_EACH (kind)
            if (configuration_queues(configuration, kind))
                add_rule(webhook, kind_of(kind),
                         configuration->manages_unlabelled && kind_adapter(kind));
        add_selector(webhook, "objectSelector", QUEUE_LABEL, "DoesNotExist");
        add_conditions(webhook, registration->user);
        leave_out_children(webhook, configuration);
    }
    vec_free(&namespaces);
}

cJSON *registration_to_json(const struct registration *registration)
{
    cJSON *webhooks = cJSON_CreateArray();

    select_labelled_work(add_webhook(webhooks, "queue.cohortd.io", registration), registration);
    if (configuration_queues(registration->store->configuration, KIND_QUEUED_POD))
        select_stateful_set_pods(
            add_webhook(webhooks, "statefulset.queue.cohortd.io", registration));
    add_unlabelled_work(webhooks, registration);
    return webhooks;
}
