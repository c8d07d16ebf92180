/* Turns what happens to Workloads into the activities that metrics show. */
#include "owned.h"

#define DEACTIVATED_PREFIX "DeactivatedDueTo"

static const struct api_condition *holding(const struct api_workload *workload, const char *type)
{
    const struct api_condition *condition = conditions_find(&workload->object.conditions, type);

    return condition && condition->status == TRUTH_TRUE ? condition : NULL;
}

static double seconds_since(const struct engine *engine, int64_t time)
{
    return (double)(engine->now.wall - time) / SECOND;
}

/* For as long as the condition has held; 0 if it does not. */
static double seconds_in(const struct engine *engine, const struct api_workload *workload,
                         const char *type)
{
    return holding(workload, type) ? seconds_since(engine, holding(workload, type)->since) : 0;
}

static double seconds_queued(const struct engine *engine, const struct api_workload *workload)
{
    return holding(workload, "Requeued") ? seconds_in(engine, workload, "Requeued")
                                         : seconds_since(engine, workload->object.created);
}

static void note(struct engine *engine, struct activity_key key, double seconds)
{
    enum kind_id kind = key.namespace ? KIND_LOCAL_QUEUE : KIND_CLUSTER_QUEUE;

    if (store_object(engine->store, kind, (struct key){key.namespace, key.subject}))
        activity_note(&engine->activities, key, seconds);
}

/* In its LocalQueue as well as in the ClusterQueue of `key`. */
static void note_twice(struct engine *engine, const struct api_workload *workload,
                       struct activity_key key, double seconds)
{
    key.priority_class = or_empty(workload->priority_class);
    note(engine, key, seconds);
    key.subject = workload->queue_name;
    key.namespace = workload->object.key.namespace;
    if (!engine->config->configuration->hides_local_queue_metrics)
        note(engine, key, seconds);
}

static void note_admitted(struct engine *engine, const struct api_workload *workload,
                          enum activity_type type, double seconds)
{
    note_twice(engine, workload,
               (struct activity_key){type, .subject = workload->annex->admission.cluster_queue},
               seconds);
}

static void note_admission(struct engine *engine, const struct api_workload *workload)
{
    const struct member_record *queue = store_find(
        engine->store, KIND_CLUSTER_QUEUE, cluster_key(workload->annex->admission.cluster_queue));

    note_admitted(engine, workload, ACTIVITY_ADMITTED, seconds_queued(engine, workload));
    if (workload->annex->checks.count)
        note_admitted(engine, workload, ACTIVITY_PASSED_CHECKS,
                      seconds_in(engine, workload, "QuotaReserved"));
    for (const struct member *cohort = queue ? queue->member.parent : NULL; cohort;
         cohort = cohort->parent)
        activity_note(&engine->activities,
                      (struct activity_key){ACTIVITY_ADMITTED_BELOW, cohort->name,
                                            .priority_class = or_empty(workload->priority_class)},
                      0);
}

/* With the reason and the cause of its last eviction. */
static struct activity_key eviction_key(const struct api_workload *workload,
                                        enum activity_type type, atom queue)
{
    const struct api_condition *evicted = conditions_find(&workload->object.conditions, "Evicted");
    const struct api_condition *ready = conditions_find(&workload->object.conditions, "PodsReady");
    struct activity_key key = {type, queue, .reason = evicted ? or_empty(evicted->reason) : "",
                               .cause = ""};

    if (starts_with(key.reason, DEACTIVATED_PREFIX)) {
        key.cause = key.reason + strlen(DEACTIVATED_PREFIX);
        key.reason = "Deactivated";
    } else if (strcmp(key.reason, "PodsReadyTimeout") == 0) {
        key.cause = ready && string_equal(ready->reason, "WaitForRecovery") ? "WaitForRecovery"
                                                                            : "WaitForStart";
    }
    return key;
}

static bool is_first_of_its_kind(const struct api_workload *workload, struct activity_key key)
{
    cJSON *entry, *evictions = json_parse(span_of(or_empty(workload->annex->evictions)));
    bool is_first = false;

    cJSON_ArrayForEach (entry, evictions)
        is_first |= string_equal(json_get_string(entry, "reason"), key.reason) &&
                    string_equal(json_get_string(entry, "underlyingCause"), key.cause) &&
                    json_get_int(entry, "count", 0) == 1;
    cJSON_Delete(evictions);
    return is_first;
}

static void note_eviction(struct engine *engine, const struct api_workload *workload)
{
    struct activity_key key =
        eviction_key(workload, ACTIVITY_EVICTED, workload->annex->admission.cluster_queue);

    note_twice(engine, workload, key, 0);
    key.type = ACTIVITY_INTERRUPTED;
    if (holding(workload, "PodsReady"))
        note(engine, key, seconds_in(engine, workload, "PodsReady"));
    key.type = ACTIVITY_FIRST_EVICTED;
    key.priority_class = or_empty(workload->priority_class);
    if (is_first_of_its_kind(workload, key))
        note(engine, key, 0);
}

void tally_write(struct engine *engine, const struct api_workload *workload,
                 const struct write *write)
{
    if (write->flags & WROTE_RESERVATION)
        note_admitted(engine, workload, ACTIVITY_RESERVED, seconds_queued(engine, workload));
    if (write->flags & WROTE_ADMISSION)
        note_admission(engine, workload);
    if (write->flags & WROTE_EVICTION)
        note_eviction(engine, workload);
}

/* One that has been edited may have waited for its user. */
void tally_creation(struct engine *engine, const struct job_record *job)
{
    if (job->record.object->generation <= 1)
        activity_note(
            &engine->activities,
            (struct activity_key){ACTIVITY_CREATED, .subject = kind_of(job->record.kind)->name},
            seconds_since(engine, job->record.object->created));
}

void tally_ungating(struct engine *engine, const struct workload_record *record, const char *gate,
                    bool is_group)
{
    const struct api_workload *workload = record ? workload_spec(record) : NULL;

    if (workload && workload->has_admission)
        note(engine,
             (struct activity_key){ACTIVITY_UNGATED, workload->annex->admission.cluster_queue,
                                   .reason = gate, .cause = is_group ? "true" : "false"},
             seconds_in(engine, workload, "Admitted"));
}

static void note_end(struct engine *engine, const struct workload_record *record)
{
    const struct api_workload *workload = workload_spec(record);
    struct activity_key key = {ACTIVITY_FINISHED, .subject = workload_cluster_queue(record)};

    if (workload_finished_as(workload, SLICE_REPLACED))
        note(engine, (struct activity_key){ACTIVITY_REPLACED, .subject = key.subject}, 0);
    note_twice(engine, workload, key, 0);
    key.type = ACTIVITY_RAN;
    if (holding(workload, "Admitted") && !workload_is_retired(workload))
        note_twice(engine, workload, key,
                   seconds_in(engine, workload, "Admitted") +
                       (double)workload->annex->past_execution_seconds);
}

void tally_update(void *engine_, const struct workload_record *record,
                  const struct api_workload *old)
{
    struct engine *engine = engine_;
    const struct api_workload *workload = workload_spec(record);
    const struct api_condition *ready = holding(workload, "PodsReady");

    if (!enforces(engine))
        return;
    if (workload_is_finished(workload) && !workload_is_finished(old))
        note_end(engine, record);
    if (ready && !holding(old, "PodsReady") && !string_equal(ready->reason, "Recovered")) {
        note_admitted(engine, workload, ACTIVITY_READY, seconds_queued(engine, workload));
        note_admitted(engine, workload, ACTIVITY_STARTED, seconds_in(engine, workload, "Admitted"));
    }
    if (holding(workload, "Evicted") && workload_has_reservation(old) &&
        !workload_has_reservation(workload)) {
        struct activity_key key =
            eviction_key(workload, ACTIVITY_RELEASED, old->annex->admission.cluster_queue);

        key.cause = NULL;
        note(engine, key, seconds_in(engine, workload, "Evicted"));
    }
}
