/* Kueue's counters and histograms. */
#include <stdio.h>

#include "metrics.h"

enum form { COUNTER, HISTOGRAM };

static const struct activity_family {
    enum activity_type type;
    enum form form;
    const char *name, *help;
    const char *subject; /* The label that names it. NULL for a family that LocalQueues have too. */
} families[] = {
    {ACTIVITY_RESERVED, COUNTER, "quota_reserved_workloads_total",
     .help = "Workloads that were given quota."},
    {ACTIVITY_RESERVED, HISTOGRAM, "quota_reserved_wait_time_seconds",
     .help = "The time from queueing to quota."},
    {ACTIVITY_ADMITTED, COUNTER, "admitted_workloads_total",
     .help = "Workloads that were admitted."},
    {ACTIVITY_ADMITTED, HISTOGRAM, "admission_wait_time_seconds",
     .help = "The time from queueing to admission."},
    {ACTIVITY_PASSED_CHECKS, HISTOGRAM, "admission_checks_wait_time_seconds",
     .help = "The time from quota to admission."},
    {ACTIVITY_READY, HISTOGRAM, "ready_wait_time_seconds",
     .help = "The time from queueing until all pods are ready."},
    {ACTIVITY_STARTED, HISTOGRAM, "admitted_until_ready_wait_time_seconds",
     .help = "The time from admission until all pods are ready."},
    {ACTIVITY_FINISHED, COUNTER, "finished_workloads_total",
     .help = "Workloads that have finished."},
    {ACTIVITY_RAN, HISTOGRAM, "execution_time_seconds",
     .help = "How long a Workload that has finished was admitted, in all."},
    {ACTIVITY_REPLACED, COUNTER, "replaced_workload_slices_total",
     "Workloads of elastic jobs that a larger one has replaced.", "cluster_queue"},
    {ACTIVITY_EVICTED, COUNTER, "evicted_workloads_total", .help = "Workloads that were evicted."},
    {ACTIVITY_FIRST_EVICTED, COUNTER, "evicted_workloads_once_total",
     "Workloads that were evicted, each counted once for a reason.", "cluster_queue"},
    {ACTIVITY_INTERRUPTED, HISTOGRAM, "pods_ready_to_evicted_time_seconds",
     "How long the pods were ready before an eviction.", "cluster_queue"},
    {ACTIVITY_RELEASED, HISTOGRAM, "workload_eviction_latency_seconds",
     "The time from an eviction until the quota is back.", "cluster_queue"},
    {ACTIVITY_PREEMPTED, COUNTER, "preempted_workloads_total",
     "Workloads that were chosen as victims.", "preempting_cluster_queue"},
    {ACTIVITY_OFFERED, COUNTER, "multikueue_workloads_dispatched_total",
     "Workloads that were copied to a worker.", "cluster_queue"},
    {ACTIVITY_DISPATCHED, COUNTER, "multikueue_workloads_admitted_total",
     "Jobs that were created on the worker that admitted them.", "cluster_queue"},
    {ACTIVITY_UNGATED, HISTOGRAM, "pod_scheduling_gate_removal_seconds",
     "The time from admission until a pod's gate is removed.", "cluster_queue"},
    {ACTIVITY_ADMITTED_BELOW, COUNTER, "cohort_subtree_admitted_workloads_total",
     "Workloads that were admitted, here and below.", "cohort"},
    {ACTIVITY_CREATED, HISTOGRAM, "workload_creation_latency_seconds",
     "The time from a job's creation to its Workload's.", "job_kind"},
};

static void expose_activity(struct exposition *out, const struct activity_family *family,
                            const struct activity *activity)
{
    const struct activity_key *key = &activity->key;
    const char *subject = family->subject ? family->subject : "cluster_queue";
    bool is_gate = key->type == ACTIVITY_UNGATED;
    const char *const *labels =
        LABELS(key->namespace ? "name" : subject, key->subject, "namespace", key->namespace,
               "priority_class", key->priority_class, is_gate ? "name" : "reason", key->reason,
               is_gate ? "is_group" : "underlying_cause", key->cause, "cluster", key->worker);

    if (family->form == HISTOGRAM)
        expose_histogram(out, labels, &activity->seconds, activity_bounds(key));
    else
        expose(out, labels, (double)activity->count);
}

static void expose_activity_family(struct exposition *out, const struct engine *engine,
                                   const struct activity_family *family, const char *prefix)
{
    const struct store *store = engine_store(engine);
    bool is_local = ends_with(prefix, "local_queue_");
    char name[100];

    snprintf(name, sizeof name, "%s%s", prefix, family->name);
    expose_family(out, name, family->form == HISTOGRAM ? "histogram" : "counter", family->help);
    MAP_FOR_EACH (activity, engine_activities(engine), const struct activity) {
        struct key key = {activity->key.namespace, activity->key.subject};

        if (activity->key.type == family->type && is_local == (key.namespace != NULL) &&
            (!is_local || local_queue_is_exported(store, store_find(store, KIND_LOCAL_QUEUE, key))))
            expose_activity(out, family, activity);
    }
    out->name = NULL;
}

void expose_activities(struct exposition *out, const struct engine *engine,
                       const struct histogram *attempt_seconds)
{
    static const char *const results[ATTEMPT_RESULTS] = {"success", "inadmissible"};

    for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
        expose_activity_family(out, engine, &families[i], "kueue_");
        if (!families[i].subject)
            expose_activity_family(out, engine, &families[i], "kueue_local_queue_");
        /* Kueue has these with no prefix, and cohortd was released with one. */
        if (starts_with(families[i].name, "multikueue_"))
            expose_activity_family(out, engine, &families[i], "");
    }
    expose_family(out, "kueue_admission_attempts_total", "counter",
                  "Passes of the scheduler, by whether they admitted anything.");
    for (size_t result = 0; result < ATTEMPT_RESULTS; result++)
        expose(out, LABELS("result", results[result]),
               (double)engine_attempts(engine).counts[result]);
    expose_family(out, "kueue_admission_attempt_duration_seconds", "histogram",
                  "How long the steps with such a pass took.");
    for (size_t result = 0; result < ATTEMPT_RESULTS; result++)
        expose_histogram(out, LABELS("result", results[result]), &attempt_seconds[result],
                         attempt_bounds);
}
