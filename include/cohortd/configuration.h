/* Kueue's Configuration file, and the file in which users declare kinds of job. */
#ifndef COHORTD_CONFIGURATION_H
#define COHORTD_CONFIGURATION_H

#include "cohortd/object.h"

#define CONFIGURATION_GROUP "config." KUEUE_GROUP
#define JOB_KINDS_API_VERSION "cohortd.io/v1"
#define KUEUE_LEASE_NAME "c1f6bfd2." KUEUE_GROUP

/* Where a controller that has either file publishes it for the plugin, and under which keys. */
#define SETTINGS_NAMESPACE "kube-public"
#define SETTINGS_NAME "cohortd-settings"
#define SETTINGS_PATH "/api/v1/namespaces/" SETTINGS_NAMESPACE "/configmaps/" SETTINGS_NAME
#define SETTINGS_CONFIGURATION "configuration"
#define SETTINGS_JOB_KINDS "jobKinds"
#define SETTINGS_OWN_NAMESPACE "namespace"

/* The name of the LocalQueue, and of the WorkloadPriorityClass, for jobs that name none. */
#define DEFAULT_NAME "default"

/* Durations are in milliseconds. */
struct pods_ready_policy {
    int64_t timeout, recovery_timeout; /* 0 for none. */
    int64_t backoff, longest_backoff, retries;
    bool blocks_admission, requeues_by_creation;
};

enum transformation_strategy { TRANSFORM_RETAIN, TRANSFORM_REPLACE };

struct transformation {
    atom input, multiplier;
    enum transformation_strategy strategy;
    resource_vec outputs; /* Quantities, for each unit of the input. */
};

struct counter_source {
    atom counter, driver;
    bool is_capacity;
};

/* Charges the devices of some classes as one resource: one each, or by what they consume. */
struct device_mapping {
    atom resource;
    atom_vec classes;
    VEC(struct counter_source) sources;
};

/* What a pod is charged, where that is not just what it requests. */
struct resource_rules {
    atom_vec excluded_prefixes;
    VEC(struct transformation) transformations;
    VEC(struct device_mapping) devices;
};

/* Fills an empty list with the amounts that a pod is charged, unless no rule applies to it. */
bool resource_rules_apply(const struct resource_rules *rules, const resource_vec *amounts,
                          resource_vec *charged);

/* Whether the rules charge something under this name, which nodes need not have. */
bool resource_rules_produce(const struct resource_rules *rules, atom resource);

/* The first mapping that lists a DeviceClass, or NULL. */
const struct device_mapping *resource_rules_mapping(const struct resource_rules *rules, atom class);

/* Whether the resource counts GPUs, going by its name and by those of its DeviceClasses. */
bool resource_rules_is_gpu(const struct resource_rules *rules, const char *resource);

/* When a Workload under fair sharing may preempt in another queue. */
enum share_strategy { BY_FINAL_THEN_INITIAL_SHARE, BY_FINAL_SHARE, BY_INITIAL_SHARE };

enum quota_check { BLOCK_UNDECLARED, IGNORE_UNDECLARED };

/* Admission fair sharing. */
struct usage_policy {
    bool is_on;
    int64_t half_life, interval;
    resource_vec weights; /* Quantities. */
};

struct retention {
    bool is_set;
    int64_t time;
};

/* Zeroed, it is what cohortd does with no file. */
struct configuration {
    bool is_given;
    atom namespace;

    /* Which jobs are queued. */
    atom_vec frameworks, external_frameworks, copied_labels;
    VEC(enum kind_id) kinds; /* Those that `frameworks` names or implies. */
    bool manages_unlabelled, defaults_priority_class;
    struct selector namespaces; /* If absent, all. */

    /* How they are admitted, and what becomes of them. */
    struct pods_ready_policy pods_ready;
    bool fair_sharing;
    enum share_strategy share_strategy;
    struct usage_policy usage;
    struct resource_rules resources;
    enum quota_check quota_check;
    struct retention after_finished, after_deactivated;

    struct {
        atom origin, dispatcher;
        int64_t worker_lost_timeout, step_size;
        VEC(struct external_framework { atom name; }) external_frameworks;
    } multikueue;

    struct {
        bool is_on;
        atom name, namespace;
        int64_t duration, renew_deadline, retry_period;
    } election;

    /* An address that is NULL is not listened on. */
    atom metrics_address, health_address, readiness_name, liveness_name, webhook_host;
    int64_t webhook_port; /* 0 for none. */
    bool hides_local_queue_metrics;
    struct selector local_queue_metrics; /* If absent, all. */

    atom_vec unused; /* The paths of the settings that mean nothing to cohortd. */
};

bool is_configuration(const cJSON *document);

/* Reads either version, with Kueue's defaults. An error starts with the path of the setting.
 * Destroy the configuration even then. */
char *configuration_decode(const cJSON *document, struct configuration *configuration) MUST_USE;
void configuration_destroy(struct configuration *configuration);

/* Whether jobs of a kind are queued. Accepts any kind, and KIND_NONE. */
bool configuration_queues(const struct configuration *configuration, enum kind_id kind);

/* Its name in integrations.frameworks. */
char *kind_framework(const struct kind *kind) NEVER_NULL;

/* ---- More kinds. No store or informer may exist yet. ---- */

bool is_job_kinds(const cJSON *document);

/* Registers the kinds that a JobKinds document declares, or none of them if it returns an error. */
char *job_kinds_declare(const cJSON *document) MUST_USE;

/* After that, registers the external frameworks. */
char *configuration_register_kinds(const struct configuration *configuration) MUST_USE;

#endif
