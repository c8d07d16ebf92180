/* Reads Kueue's Configuration. Every setting acts, or is listed as unused, or is refused. */
#include "cohortd/configuration.h"

#include <stdlib.h>

#include "cohortd/clock.h"
#include "cohortd/job_adapter.h"
#include "feature_gates.h"
#include "fields.h"

#define MINUTE (60 * SECOND)

enum requeue_order { BY_EVICTION, BY_CREATION };

/* The file as it is written, before defaults that depend on other settings. */
struct draft {
    struct configuration is;
    atom api_version, kind, gates, lock;
    atom_vec strategies;
    enum requeue_order requeue_order;
    int64_t backoff_seconds, longest_backoff_seconds;
    bool has_frameworks, has_recovery_timeout, has_block, has_election, has_webhook;
    bool has_fair_sharing, has_local_queue_metrics;
    bool waits_for_pods, shares_fairly; /* The `enable` of each, in v1beta1. */
    bool shows_local_queues;
};

#define SETTING(json, type, member) FIELD(json, type, struct draft, is.member)
#define DRAFT(json, type, member) FIELD(json, type, struct draft, member)
#define NOTED_IN(flag) FIELD_OPTIONAL(struct draft, flag)
#define NO_MEANING(json) json, .type = FIELD_UNUSED
#define NO_MEANING_IN(json, ...)                         \
    json, FIELD_UNUSED, .fields = (const struct field[]) \
    {                                                    \
        __VA_ARGS__,                                     \
        {                                                \
            0                                            \
        }                                                \
    }

static const struct choice requeue_orders[] = {
    {"Eviction", BY_EVICTION}, {"Creation", BY_CREATION}, {0}};
static const struct choice transformation_strategies[] = {
    {"Retain", TRANSFORM_RETAIN}, {"Replace", TRANSFORM_REPLACE}, {0}};
static const struct choice quota_checks[] = {
    {"BlockUndeclared", BLOCK_UNDECLARED}, {"IgnoreUndeclared", IGNORE_UNDECLARED}, {0}};

static const struct field transformation_fields[] = {
    {FIELD("input", ATOM, struct transformation, input)},
    {FIELD("multiplyBy", ATOM, struct transformation, multiplier)},
    {FIELD("strategy", ENUM, struct transformation, strategy),
     .choices = transformation_strategies},
    {FIELD("outputs", QUANTITIES, struct transformation, outputs), .is_signed = true},
    {0},
};

static const struct field source_fields[] = {
    {FIELD_NESTED("counter", {FIELD("name", ATOM, struct counter_source, counter)},
                  {FIELD("driver", ATOM, struct counter_source, driver)},
                  {NO_MEANING("deviceSelector")})},
    {FIELD("capacity", PRESENCE, struct counter_source, is_capacity)},
    {0},
};

static const struct field mapping_fields[] = {
    {FIELD("name", ATOM, struct device_mapping, resource)},
    {FIELD("deviceClassNames", ATOMS, struct device_mapping, classes)},
    {FIELD_ITEMS("sources", struct device_mapping, sources, source_fields)},
    {0},
};

static const struct field external_framework_fields[] = {
    {FIELD("name", ATOM, struct external_framework, name)},
    {0},
};

static const struct field pods_ready_fields[] = {
    {DRAFT("enable", BOOL, waits_for_pods)},
    {SETTING("timeout", DURATION, pods_ready.timeout)},
    {SETTING("recoveryTimeout", DURATION, pods_ready.recovery_timeout),
     NOTED_IN(has_recovery_timeout)},
    {SETTING("blockAdmission", BOOL, pods_ready.blocks_admission), NOTED_IN(has_block)},
    {FIELD_NESTED("requeuingStrategy",
                  {DRAFT("timestamp", ENUM, requeue_order), .choices = requeue_orders},
                  {SETTING("backoffLimitCount", INT, pods_ready.retries)},
                  {DRAFT("backoffBaseSeconds", INT, backoff_seconds)},
                  {DRAFT("backoffMaxSeconds", INT, longest_backoff_seconds)})},
    {0},
};

static const struct field integration_fields[] = {
    {SETTING("frameworks", ATOMS, frameworks), NOTED_IN(has_frameworks)},
    {SETTING("externalFrameworks", ATOMS, external_frameworks)},
    {SETTING("labelKeysToCopy", ATOMS, copied_labels)},
    {NO_MEANING("podOptions")},
    {0},
};

static const struct field multikueue_fields[] = {
    {SETTING("origin", ATOM, multikueue.origin)},
    {SETTING("workerLostTimeout", DURATION, multikueue.worker_lost_timeout)},
    {SETTING("dispatcherName", ATOM, multikueue.dispatcher)},
    {FIELD_NESTED("incrementalDispatcherConfig", {SETTING("stepSize", INT, multikueue.step_size)})},
    {FIELD_ITEMS("externalFrameworks", struct draft, is.multikueue.external_frameworks,
                 external_framework_fields)},
    {NO_MEANING("gcInterval")},
    {NO_MEANING("clusterProfile")},
    {0},
};

static const struct field resource_fields[] = {
    {SETTING("excludeResourcePrefixes", ATOMS, resources.excluded_prefixes)},
    {FIELD_ITEMS("transformations", struct draft, is.resources.transformations,
                 transformation_fields)},
    {SETTING("quotaCheckStrategy", ENUM, quota_check), .choices = quota_checks},
    {FIELD_ITEMS("deviceClassMappings", struct draft, is.resources.devices, mapping_fields)},
    {0},
};

static const struct field election_fields[] = {
    {SETTING("leaderElect", BOOL, election.is_on)},
    {SETTING("leaseDuration", DURATION, election.duration)},
    {SETTING("renewDeadline", DURATION, election.renew_deadline)},
    {SETTING("retryPeriod", DURATION, election.retry_period)},
    {SETTING("resourceName", ATOM, election.name)},
    {SETTING("resourceNamespace", ATOM, election.namespace)},
    {DRAFT("resourceLock", ATOM, lock)},
    {0},
};

static const struct field metrics_fields[] = {
    {SETTING("bindAddress", ATOM, metrics_address)},
    {FIELD_NESTED("localQueueMetrics", {DRAFT("enable", BOOL, shows_local_queues)},
                  {SETTING("localQueueSelector", OBJECT, local_queue_metrics),
                   NOTED_IN(is.local_queue_metrics.present), .fields = selector_fields}),
     NOTED_IN(has_local_queue_metrics)},
    {NO_MEANING("enableClusterQueueResources")},
    {NO_MEANING("customLabels")},
    {0},
};

static const struct field document_fields[] = {
    {DRAFT("apiVersion", ATOM, api_version)},
    {DRAFT("kind", ATOM, kind)},
    {SETTING("namespace", ATOM, namespace)},
    {SETTING("manageJobsWithoutQueueName", BOOL, manages_unlabelled)},
    {SETTING("managedJobsNamespaceSelector", OBJECT, namespaces), NOTED_IN(is.namespaces.present),
     .fields = selector_fields},
    {"integrations", FIELD_OBJECT, .fields = integration_fields},
    {"waitForPodsReady", FIELD_OBJECT, .fields = pods_ready_fields},
    {"multiKueue", FIELD_OBJECT, .fields = multikueue_fields},
    {"resources", FIELD_OBJECT, .fields = resource_fields},
    {"leaderElection", FIELD_OBJECT, NOTED_IN(has_election), .fields = election_fields},
    {"metrics", FIELD_OBJECT, .fields = metrics_fields},
    {FIELD_NESTED("fairSharing", {DRAFT("enable", BOOL, shares_fairly)},
                  {DRAFT("preemptionStrategies", ATOMS, strategies)}),
     NOTED_IN(has_fair_sharing)},
    {FIELD_NESTED("admissionFairSharing", {SETTING("usageHalfLifeTime", DURATION, usage.half_life)},
                  {SETTING("usageSamplingInterval", DURATION, usage.interval)},
                  {SETTING("resourceWeights", QUANTITIES, usage.weights)}),
     NOTED_IN(is.usage.is_on)},
    {FIELD_NESTED(
        "objectRetentionPolicies",
        {FIELD_NESTED("workloads",
                      {SETTING("afterFinished", DURATION, after_finished.time),
                       NOTED_IN(is.after_finished.is_set)},
                      {SETTING("afterDeactivatedByKueue", DURATION, after_deactivated.time),
                       NOTED_IN(is.after_deactivated.is_set)})})},
    {FIELD_NESTED("webhook", {SETTING("port", INT, webhook_port)},
                  {SETTING("host", ATOM, webhook_host)}, {NO_MEANING("certDir")}),
     NOTED_IN(has_webhook)},
    {FIELD_NESTED("health", {SETTING("healthProbeBindAddress", ATOM, health_address)},
                  {SETTING("readinessEndpointName", ATOM, readiness_name)},
                  {SETTING("livenessEndpointName", ATOM, liveness_name)})},
    {DRAFT("featureGates", JSON, gates)},
    {NO_MEANING("pprofBindAddress")},
    {NO_MEANING_IN("controller", {NO_MEANING("groupKindConcurrency")},
                   {NO_MEANING("cacheSyncTimeout")})},
    {NO_MEANING_IN("clientConnection", {NO_MEANING("qps")}, {NO_MEANING("burst")})},
    {NO_MEANING_IN("tls", {NO_MEANING("minVersion")}, {NO_MEANING("cipherSuites")},
                   {NO_MEANING("curvePreferences")})},
    {NO_MEANING_IN("internalCertManagement", {NO_MEANING("enable")},
                   {NO_MEANING("webhookServiceName")}, {NO_MEANING("webhookSecretName")})},
    {NO_MEANING_IN("visibilityServer", {NO_MEANING("bindAddress")}, {NO_MEANING("bindPort")})},
    {NO_MEANING("queueVisibility")},
    {0},
};

/* ---- Frameworks ---- */

char *kind_framework(const struct kind *kind)
{
    struct span group = kind_group(kind);
    bool is_bare = !kind->optional && !kind->adapter;
    char *name = is_bare ? xstrdup(kind->name)
                         : xasprintf("%.*s/%s", (int)group.size, group.data, kind->name);

    string_lower(name);
    return name;
}

static enum kind_id framework_kind(const char *framework)
{
    enum kind_id found = KIND_NONE;

    KIND_FOR_EACH (id) {
        char *name = kind_is_job(id) ? kind_framework(kind_of(id)) : NULL;

        if (found == KIND_NONE && string_equal(name, framework))
            found = id;
        free(name);
    }
    return found;
}

bool configuration_queues(const struct configuration *configuration, enum kind_id kind)
{
    if (!kind_is_job(kind))
        return false;
    if (kind_of(kind)->is_registered)
        return !kind_adapter(kind)->is_external;
    VEC_FOR_EACH (queued, &configuration->kinds)
        if (*queued == kind)
            return true;
    return !configuration->is_given;
}

static char *finish_frameworks(struct draft *draft)
{
    struct configuration *is = &draft->is;

    if (!draft->has_frameworks)
        VEC_PUSH(&is->kinds, KIND_JOB);
    VEC_FOR_EACH (name, &is->frameworks) {
        enum kind_id kind = framework_kind(*name);

        if (kind == KIND_NONE)
            return xasprintf("integrations.frameworks[%td]: \"%.253s\" is not a framework, such as "
                             "batch/job or ray.io/rayjob",
                             name - is->frameworks.items, *name);
        VEC_PUSH(&is->kinds, kind);
        if (!kind_adapter(kind))
            VEC_PUSH(&is->kinds, KIND_QUEUED_POD);
    }
    return NULL;
}

/* ---- What the tables cannot check ---- */

static bool is_old(const struct draft *draft)
{
    return ends_with(draft->api_version, "/v1beta1");
}

static char *check_version(const struct draft *draft, const cJSON *document)
{
    const char *const *foreign =
        is_old(draft)
            ? STRINGS("resources.quotaCheckStrategy", "visibilityServer",
                      "multiKueue.clusterProfile", "multiKueue.incrementalDispatcherConfig")
            : STRINGS("waitForPodsReady.enable", "fairSharing.enable", "integrations.podOptions",
                      "queueVisibility");

    for (; *foreign; foreign++)
        if (json_at(document, *foreign))
            return xasprintf("%s: unknown setting in %s", *foreign, draft->api_version);
    return NULL;
}

/* Without it, cohortd would queue other things than Kueue does. */
static char *check_unsupported(const cJSON *document)
{
    if (cJSON_GetArraySize(json_at(document, "integrations.podOptions")))
        return xstrdup("integrations.podOptions: not supported; select namespaces with "
                       "managedJobsNamespaceSelector");
    return NULL;
}

static char *finish_pods_ready(struct draft *draft, const cJSON *gates)
{
    struct pods_ready_policy *policy = &draft->is.pods_ready;

    if (policy->retries < 0 || draft->backoff_seconds < 0 || draft->longest_backoff_seconds < 0)
        return xstrdup("waitForPodsReady.requeuingStrategy: a count or a time is negative");
    policy->backoff = MIN(draft->backoff_seconds, INT32_MAX) * SECOND;
    policy->longest_backoff = MIN(draft->longest_backoff_seconds, INT32_MAX) * SECOND;
    policy->requeues_by_creation = draft->requeue_order == BY_CREATION;
    if (!policy->timeout)
        policy->timeout = (is_old(draft) ? 5 : 30) * MINUTE;
    if (!draft->has_recovery_timeout)
        policy->recovery_timeout = policy->timeout;
    if (!draft->has_block)
        policy->blocks_admission = is_old(draft);
    if ((is_old(draft) && !draft->waits_for_pods) ||
        feature_gate_is_on(gates, "DisableWaitForPodsReady")) {
        policy->timeout = policy->recovery_timeout = 0;
        policy->blocks_admission = false;
    }
    return NULL;
}

static char *finish_fair_sharing(struct draft *draft)
{
    const atom_vec *listed = &draft->strategies;
    bool by_final = listed->count && strcmp(listed->items[0], "LessThanOrEqualToFinalShare") == 0;
    bool by_initial =
        listed->count && strcmp(listed->items[listed->count - 1], "LessThanInitialShare") == 0;

    draft->is.fair_sharing = is_old(draft) ? draft->shares_fairly : draft->has_fair_sharing;
    if (!draft->is.fair_sharing || (is_old(draft) && !listed->count))
        return NULL;
    if (!listed->count || listed->count != (size_t)by_final + by_initial)
        return xstrdup("fairSharing.preemptionStrategies: must be LessThanOrEqualToFinalShare, "
                       "LessThanInitialShare, or both in that order");
    if (listed->count == 1)
        draft->is.share_strategy = by_final ? BY_FINAL_SHARE : BY_INITIAL_SHARE;
    return NULL;
}

static char *check_resources(const struct configuration *is)
{
    const struct transformation *first = is->resources.transformations.items;

    if (is->quota_check == IGNORE_UNDECLARED && is->resources.excluded_prefixes.count)
        return xstrdup("resources.excludeResourcePrefixes: cannot go with quotaCheckStrategy "
                       "IgnoreUndeclared");
    VEC_FOR_EACH (transformation, &is->resources.transformations) {
        bool is_sound = transformation->input != NULL;

        for (const struct transformation *earlier = first; earlier < transformation; earlier++)
            is_sound &= earlier->input != transformation->input;
        if (!is_sound)
            return xasprintf("resources.transformations[%td].input: must name a resource that no "
                             "other transformation does",
                             transformation - first);
    }
    return NULL;
}

/* A class can be in two mappings only if each charges another counter. */
static bool mappings_clash(const struct device_mapping *a, const struct device_mapping *b)
{
    bool shares_class = false;

    VEC_FOR_EACH (class, &a->classes)
        shares_class |= atoms_contain(&b->classes, *class);
    return shares_class && (!a->sources.count || !b->sources.count ||
                            a->sources.items[0].counter == b->sources.items[0].counter);
}

static char *check_mapping(const struct device_mapping *mapping, const struct device_mapping *first)
{
    if (!mapping->resource || !label_key_is_valid(mapping->resource))
        return xstrdup("name: must be the name of a resource");
    if (!mapping->classes.count)
        return xstrdup("deviceClassNames: must name a DeviceClass");
    VEC_FOR_EACH (source, &mapping->sources) {
        if (source->is_capacity)
            return xstrdup("sources: capacity is not supported, only counter");
        if (!source->counter || !source->driver)
            return xstrdup("sources: each needs a counter with a name and a driver");
    }
    for (const struct device_mapping *earlier = first; earlier < mapping; earlier++) {
        if (earlier->resource == mapping->resource)
            return xasprintf("name: %s is mapped twice", mapping->resource);
        if (mappings_clash(earlier, mapping))
            return xasprintf("deviceClassNames: one is mapped to %s already", earlier->resource);
    }
    return NULL;
}

static char *check_devices(const struct resource_rules *rules)
{
    VEC_FOR_EACH (mapping, &rules->devices) {
        char *error = check_mapping(mapping, rules->devices.items);

        if (error) {
            string_replace(&error, xasprintf("resources.deviceClassMappings[%td].%s",
                                             mapping - rules->devices.items, error));
            return error;
        }
    }
    return NULL;
}

static void set_default(atom *setting, const char *text)
{
    if (!*setting)
        *setting = atom_intern(text);
}

static char *finish_election(struct draft *draft)
{
    struct configuration *is = &draft->is;

    is->election.is_on &= draft->has_election;
    if (draft->has_election)
        set_default(&is->election.name, KUEUE_LEASE_NAME);
    if (draft->lock && strcmp(draft->lock, "leases") != 0)
        return xstrdup("leaderElection.resourceLock: must be leases");
    if (!label_key_is_valid(is->election.name ? is->election.name : KUEUE_LEASE_NAME) ||
        strchr(or_empty(is->election.name), '/'))
        return xstrdup("leaderElection.resourceName: must be the name of a Lease");
    if (is->election.duration <= is->election.renew_deadline)
        return xstrdup("leaderElection.leaseDuration: must be longer than renewDeadline");
    if (is->election.renew_deadline <= is->election.retry_period || !is->election.retry_period)
        return xstrdup(
            "leaderElection.retryPeriod: must be above 0, and shorter than renewDeadline");
    return NULL;
}

/* "0" turns a listener off. */
static char *finish_address(atom *address, const char *path)
{
    const char *colon = strrchr(or_empty(*address), ':');

    if (string_equal(*address, "0"))
        atom_assign(address, NULL);
    if (!*address || (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")]))
        return NULL;
    return xasprintf("%s: must be HOST:PORT, :PORT or \"0\"", path);
}

static char *finish_listeners(struct draft *draft)
{
    struct configuration *is = &draft->is;

    if (!draft->has_webhook || is->webhook_port < 0)
        is->webhook_port = 0;
    if (is->webhook_port > UINT16_MAX)
        return xstrdup("webhook.port: must be a port number");

    char *error = finish_address(&is->metrics_address, "metrics.bindAddress");
    return error ? error : finish_address(&is->health_address, "health.healthProbeBindAddress");
}

static char *check_the_rest(const struct configuration *is)
{
    if (!is->usage.interval)
        return xstrdup("admissionFairSharing.usageSamplingInterval: must be above 0");
    if (is->multikueue.step_size < 1)
        return xstrdup("multiKueue.incrementalDispatcherConfig.stepSize: must be at least 1");
    if (!label_value_is_valid(is->multikueue.origin))
        return xstrdup("multiKueue.origin: must be a label's value");
    if (is->namespace && (!label_value_is_valid(is->namespace) || strpbrk(is->namespace, "._")))
        return xstrdup("namespace: must be the name of a namespace");

    char *error = error_wrap(selector_check(&is->namespaces), "managedJobsNamespaceSelector");
    return error ? error
                 : error_wrap(selector_check(&is->local_queue_metrics),
                              "metrics.localQueueMetrics.localQueueSelector");
}

static char *finish(struct draft *draft, const cJSON *document)
{
    const cJSON *gates = json_get(document, "featureGates");
    struct configuration *is = &draft->is;
    char *errors[] = {
        check_version(draft, document),
        check_unsupported(document),
        feature_gates_check(gates, &is->unused),
        finish_frameworks(draft),
        finish_pods_ready(draft, gates),
        finish_fair_sharing(draft),
        check_resources(is),
        check_devices(&is->resources),
        finish_election(draft),
        finish_listeners(draft),
        check_the_rest(is),
    };

    is->usage.is_on &= feature_gate_is_on(gates, "AdmissionFairSharing");
    is->defaults_priority_class = feature_gate_is_on(gates, "WorkloadPriorityClassDefaulting");
    is->hides_local_queue_metrics = !feature_gate_is_on(gates, "LocalQueueMetrics") ||
                                    (draft->has_local_queue_metrics && !draft->shows_local_queues);
    return first_error(errors, ARRAY_SIZE(errors));
}

/* ---- The document ---- */

bool is_configuration(const cJSON *document)
{
    return starts_with(or_empty(json_get_string(document, "apiVersion")),
                       CONFIGURATION_GROUP "/") &&
           string_equal(json_get_string(document, "kind"), "Configuration");
}

static char *check_type(const cJSON *document)
{
    const char *version = json_get_string(document, "apiVersion");

    if (!string_equal(version, CONFIGURATION_GROUP "/v1beta1") &&
        !string_equal(version, CONFIGURATION_GROUP "/v1beta2"))
        return xstrdup("apiVersion: must be " CONFIGURATION_GROUP "/v1beta2 or v1beta1");
    return is_configuration(document) ? NULL : xstrdup("kind: must be Configuration");
}

char *configuration_decode(const cJSON *document, struct configuration *configuration)
{
    struct draft draft = {
        .is.is_given = true,
        .is.pods_ready.retries = INT32_MAX,
        .is.usage.interval = 5 * MINUTE,
        .is.multikueue = {.worker_lost_timeout = 15 * MINUTE, .step_size = 3},
        .is.election = {true, .duration = 15 * SECOND, .renew_deadline = 10 * SECOND,
                        .retry_period = 2 * SECOND},
        .is.webhook_port = 9443,
        .backoff_seconds = 60,
        .longest_backoff_seconds = 3600,
    };
    char *error = check_type(document);

    if (!error)
        error = schema_audit(document_fields, document, &draft.is.unused);
    if (!error)
        error = schema_decode(document_fields, document, &draft);
    if (!error)
        error = finish(&draft, document);
    *configuration = draft.is;
    draft.is = (struct configuration){0};
    schema_free(document_fields, &draft);
    return error;
}

void configuration_destroy(struct configuration *configuration)
{
    schema_free(document_fields, &(struct draft){.is = *configuration});
    atoms_free(&configuration->unused);
    vec_free(&configuration->kinds);
    *configuration = (struct configuration){0};
}
