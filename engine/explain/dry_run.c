#include "cohortd/dry_run.h"

#include "cohortd/clock.h"
#include "cohortd/jobs.h"
#include "cohortd/json_walk.h"

const struct record *dry_run_put(struct store *store, enum kind_id kind, cJSON *object)
{
    if (!json_at(object, "metadata.uid")) {
        /* One millisecond each keeps their order, and makes the time unique enough for a UID. */
        store_settle(store, store->now + 1);
        struct time_text now = time_format_micro(store->now);
        json_set_at(object, "metadata.uid", cJSON_CreateString(now.text));
        json_set_at(object, "metadata.creationTimestamp", cJSON_CreateString(now.text));
    }

    char *json = json_print(object);
    store_put(store, kind, span_of(json));
    store_settle(store, store->now);
    free(json);

    atom namespace =
        kind_of(kind)->namespaced ? atom_find(text_at(object, "metadata.namespace")) : NULL;
    return store_find(store, kind,
                      (struct key){namespace, atom_find(text_at(object, "metadata.name"))});
}

/* The store looks at a spec again only if its generation has moved. */
const struct record *dry_run_update(struct store *store, enum kind_id kind, cJSON *object)
{
    cJSON *metadata = json_get(object, "metadata");
    struct key key = {atom_find(json_get_string(metadata, "namespace")),
                      atom_find(text_at(metadata, "name"))};
    const struct object *old = store_object(store, kind, key);
    int64_t generation = old ? old->generation : json_get_int(metadata, "generation", 0);

    json_set(metadata, "generation", cJSON_CreateNumber((double)generation + 1));
    return dry_run_put(store, kind, object);
}

char *dry_run_workload(struct store *store, const struct workload_record *workload)
{
    if (workload->record.exists)
        return NULL;

    struct job_report report = jobs_report(workload);
    char *problem;
    cJSON *object = job_workload_to_create(store, &report, &problem);

    if (object) {
        json_set_at(object, "metadata.namespace",
                    cJSON_CreateString(workload->record.key.namespace));
        dry_run_put(store, KIND_WORKLOAD, object);
    } else if (!problem) {
        problem = xstrdup(report.outcome ? "It has finished" : report.incomplete);
        if (!problem)
            problem = xstrdup("It waits for a Workload or for pods that do not exist yet");
    }
    cJSON_Delete(object);
    job_report_destroy(&report);
    return problem;
}

char *job_name_conflict(const struct job_record *job)
{
    if (job_owns_workload(job))
        return NULL;
    return xasprintf("WorkloadNameConflict: it names Workload %s, which belongs to something else",
                     job->workload->record.key.name);
}

void dry_run_decisions(struct store *store)
{
    store_settle(store, store->now);
    while (store_is_undecided(store))
        store_decide(store, SIZE_MAX);
}

struct condition workload_standing(const struct store *store,
                                   const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);

    if (workload_is_finished(spec))
        return condition_make(
            TRUTH_FALSE, "Finished", "%s",
            or_empty(conditions_find(&spec->object.conditions, "Finished")->message));
    if (!spec->active)
        return condition_make(TRUTH_FALSE, "Deactivated",
                              "spec.active is false; set it to true to queue it again");
    if (spec->object.deleted)
        return condition_make(TRUTH_FALSE, "Terminating", "It is being deleted");

    struct condition inadmissible = workload_wait_reason(store, workload);
    return inadmissible.reason
               ? inadmissible
               : condition_make(TRUTH_FALSE, "PendingEvaluation", "Others in its queue go first");
}

bool workload_awaits_victims(const struct workload_record *workload)
{
    const struct wait *wait = scheduler_wait(&workload->core);
    return wait && string_equal(wait->reason, "WaitingForPreemptedWorkloads");
}

char *holdings_format(const struct workload *workload)
{
    struct buf text = {0};

    VEC_FOR_EACH (holding, &workload->holdings) {
        struct flavor_resource fr = holding->account->key.cell->own.fr;

        buf_separate(&text, ", ");
        buf_printf(&text, "%s %s in %s", fr.resource,
                   amount_format(fr.resource, MAX(holding->reserved, holding->live)).text,
                   fr.flavor);
    }
    return buf_take(&text);
}
