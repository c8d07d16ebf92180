/* `plan`: applies manifests to a copy of the cluster, and reports what the scheduler then does.
 * Quotas go in first and together; then the work, in the order of the files.
 *
 * The scheduler is not run on a copy that lacks anything. */
#include <inttypes.h>

#include "../cluster/member_view.h"
#include "../cluster/snapshot.h"
#include "../command.h"
#include "../manifest/manifest.h"
#include "../manifest/queueing.h"
#include "../output/terminal.h"
#include "cohortd/dry_run.h"
#include "cohortd/json_walk.h"
#include "cohortd/places.h"

#define MAX_REPLICAS 10000

static const struct column columns[] = {
    {"CHANGE", .path = "change"},
    {"KIND", .path = "kind"},
    {"NAMESPACE", "namespace", .presence = SHOWN_IF_USED},
    {"NAME", .path = "name"},
    {"DETAIL", .path = "detail"},
    {0},
};

struct plan {
    struct cluster *cluster;
    struct store *store;
    VEC(struct key) submitted; /* The Workloads that the files bring. */
    struct report report;
};

/* ---- Outcomes ---- */

/* The name of a planned job's Workload depends on a UID that it has yet to get, so it goes by the
 * name of the job. */
static void report_outcome(struct plan *plan, const struct workload_record *workload,
                           const char *change, struct condition condition)
{
    const struct job_record *job = workload_first_job(workload);
    const struct record *subject = job ? &job->record : &workload->record;
    cJSON *item = change_create(change, kind_of(subject->kind)->name, subject->object->key,
                                "%s: %s", condition.reason, condition.message);

    if (workload->admission)
        cJSON_AddItemToObject(item, "admission", admission_to_json(workload->admission));
    report_add(&plan->report, item);
    free(condition.message);
}

static bool is_draining(const struct workload_record *workload)
{
    const struct api_cluster_queue *queue = workload->core.queue->spec;
    const struct api_local_queue *local =
        workload->local_queue ? (const struct api_local_queue *)workload->local_queue->record.object
                              : NULL;

    return (queue && queue->stop == STOP_HOLD_AND_DRAIN) ||
           (local && local->stop == STOP_HOLD_AND_DRAIN) || !workload_spec(workload)->active;
}

/* Returns whether any Workload left. */
static bool see_off_leavers(struct plan *plan)
{
    VEC(const struct workload_record *) leavers = {0};

    TABLE_FOR_EACH (workload, plan->store, KIND_WORKLOAD, struct workload_record)
        if (workload->admission && (workload->core.evicted || is_draining(workload)))
            VEC_PUSH(&leavers, workload);
    VEC_FOR_EACH (leaver, &leavers) {
        const struct workload_record *workload = *leaver;
        char *held = holdings_format(&workload->core);

        if (workload->eviction)
            report_outcome(
                plan, workload, "preempt",
                condition_make(TRUTH_TRUE, workload->eviction->reason, "loses %s", held));
        else if (workload->core.evicted)
            report_outcome(
                plan, workload, "leave",
                condition_make(TRUTH_TRUE, "Evicted", "gives back %s in any case", held));
        else
            report_outcome(
                plan, workload, "evict",
                condition_make(TRUTH_TRUE,
                               workload_spec(workload)->active ? "Stopped" : "Deactivated",
                               "loses %s", held));
        store_remove_workload(plan->store, workload);
        free(held);
    }

    bool any = leavers.count > 0;
    vec_free(&leavers);
    return any;
}

static void decide(struct plan *plan)
{
    cluster_note_needed_topologies(plan->cluster);
    if (cluster_is_partial(plan->cluster))
        return;
    do
        dry_run_decisions(plan->store);
    while (see_off_leavers(plan));
}

static void report_admissions(struct plan *plan)
{
    TABLE_FOR_EACH (workload, plan->store, KIND_WORKLOAD, struct workload_record) {
        if (!workload->assumed)
            continue;

        const struct queue *queue = workload->core.queue;
        char *held = holdings_format(&workload->core),
             *places = places_format(plan->store, workload);
        report_outcome(
            plan, workload, "admit",
            condition_make(
                TRUTH_TRUE, queue->member->name, "gets %s%s%s", *held ? held : "in", places,
                queue->spec->checks.count ? ", and then waits for any admission checks" : ""));
        free(places);
        free(held);
    }
    VEC_FOR_EACH (key, &plan->submitted) {
        const struct workload_record *workload = store_find(plan->store, KIND_WORKLOAD, *key);

        if (workload && workload->record.exists && !workload->admission)
            report_outcome(plan, workload, "wait", workload_standing(plan->store, workload));
    }
}

/* ---- Applying ---- */

/* What the controller last wrote of the queue that a job names. */
static void put_queue_status(struct buf *text, const struct cluster *cluster,
                             const struct record *record)
{
    atom name = record->kind == KIND_WORKLOAD
                    ? ((const struct api_workload *)record->object)->queue_name
                    : ((const struct api_job *)record->object)->queue_name;
    const struct local_queue_record *local =
        store_find(cluster->store, KIND_LOCAL_QUEUE, (struct key){record->key.namespace, name});
    if (!local || !local->cluster_queue)
        return;

    struct member_view view = member_view(cluster, &local->cluster_queue->member);
    if (view.source != SOURCE_PARTIAL) {
        buf_printf(text, ". %s ClusterQueue %s is %s",
                   view.source == SOURCE_STATUS ? "By its status," : "For now",
                   local->cluster_queue->member.name, view.state);
        VEC_FOR_EACH (entry, &view.frs) {
            bool has_room = entry->figures[FIGURE_AVAILABLE] != NOT_KNOWN;
            int64_t amount = entry->figures[has_room ? FIGURE_AVAILABLE : FIGURE_USED];

            if (amount != NOT_KNOWN)
                buf_printf(text, "; %s in %s: %s %s", entry->fr.resource, entry->fr.flavor,
                           amount_format(entry->fr.resource, amount).text,
                           has_room ? "available" : "used");
        }
    }
    member_view_destroy(&view);
}

static void report_unknown(struct plan *plan, const struct record *record)
{
    struct buf text = {0};

    buf_puts(&text, "Whether it gets quota depends on what you may not read");
    put_queue_status(&text, plan->cluster, record);
    report_add(&plan->report, change_create("unknown", kind_of(record->kind)->name,
                                            record->object->key, "%s", text.data));
    buf_free(&text);
}

static bool is_work_kind(enum kind_id kind)
{
    return kind_is_job(kind) || kind == KIND_WORKLOAD || kind == KIND_POD;
}

static void submit(struct plan *plan, const struct record *record)
{
    const struct job_record *job =
        record->kind == KIND_WORKLOAD ? NULL : (const struct job_record *)record;
    const struct workload_record *workload =
        job ? job->workload : (const struct workload_record *)record;
    const char *kind = kind_of(record->kind)->name;

    if (!workload) {
        report_add(&plan->report,
                   change_create("skip", kind, record->object->key,
                                 job_spec(job)->is_passed_over
                                     ? "It runs on a cluster that exists already"
                                     : "Jobs in its namespace, or with its owner, are left alone"));
        return;
    }
    if (cluster_is_partial(plan->cluster)) {
        report_unknown(plan, record);
        return;
    }

    char *problem = job ? job_name_conflict(job) : NULL;
    if (!problem)
        problem = dry_run_workload(plan->store, workload);
    if (problem)
        report_add(&plan->report, change_create("wait", kind, record->object->key, "%s", problem));
    else
        VEC_PUSH(&plan->submitted, key_ref(workload->record.key));
    free(problem);
    decide(plan);
}

static void submit_groups(struct plan *plan, const struct job_record *set)
{
    if (list_is_empty(&set->children) && job_spec(set)->replicas)
        submit(plan, &set->record);
    LIST_FOR_EACH (group, &set->children, struct job_record, sibling)
        if (group->record.kind == KIND_LEADER_WORKER_GROUP)
            submit(plan, &group->record);
}

/* As the webhook leaves a pod that names a queue. */
static const struct record *put_gated_pod(struct store *store, cJSON *pod)
{
    cJSON *gates = cJSON_CreateArray();

    json_append_object(gates, ADMISSION_GATE);
    json_set_at(pod, "spec.schedulingGates", gates);
    return dry_run_put(store, KIND_QUEUED_POD, pod);
}

static void set_entry(cJSON *object, const char *map, const char *key, const char *value)
{
    json_set(json_ensure_object(json_ensure_object(object, "metadata"), map), key,
             cJSON_CreateString(value));
}

static cJSON *make_replica(const cJSON *owner, int64_t index)
{
    cJSON *pod = cJSON_CreateObject();
    char *name = xasprintf("%s-%" PRId64, text_at(owner, "metadata.name"), index);

    json_set_at(pod, "metadata.name", cJSON_CreateString(name));
    json_set_at(pod, "metadata.namespace",
                cJSON_CreateString(text_at(owner, "metadata.namespace")));
    JSON_FOR_EACH (label, owner, "spec.template.metadata.labels")
        set_entry(pod, "labels", or_empty(label->string), or_empty(label->valuestring));
    JSON_FOR_EACH (label, owner, "metadata.labels")
        set_entry(pod, "labels", or_empty(label->string), or_empty(label->valuestring));
    json_set(pod, "spec", cJSON_Duplicate(json_at(owner, "spec.template.spec"), true));
    free(name);
    return pod;
}

/* The pods of a Deployment are queued one by one, and those of a StatefulSet as a group. */
static void submit_replicas(struct plan *plan, const cJSON *owner, bool as_group)
{
    int64_t replicas = MIN(json_get_int(json_get(owner, "spec"), "replicas", 1), MAX_REPLICAS);
    char *size = xasprintf("%" PRId64, replicas),
         *group = xasprintf("statefulset-%s", text_at(owner, "metadata.name"));

    for (int64_t i = 0; i < replicas; i++) {
        cJSON *pod = make_replica(owner, i);

        if (as_group) {
            set_entry(pod, "labels", GROUP_LABEL, group);
            set_entry(pod, "annotations", GROUP_SIZE_ANNOTATION, size);
        }

        const struct record *record = put_gated_pod(plan->store, pod);
        if (record && (!as_group || i + 1 == replicas))
            submit(plan, record);
        cJSON_Delete(pod);
    }
    free(group);
    free(size);
}

/* The manifest's spec stands in for the live one. The rest stays, with its labels added. */
static void overlay(cJSON *live, const cJSON *object)
{
    JSON_FOR_EACH (label, object, "metadata.labels")
        set_entry(live, "labels", or_empty(label->string), or_empty(label->valuestring));
    JSON_FOR_EACH (annotation, object, "metadata.annotations")
        set_entry(live, "annotations", or_empty(annotation->string),
                  or_empty(annotation->valuestring));
    for (const cJSON *member = object->child; member; member = member->next)
        if (strcmp(member->string, "metadata") != 0 && strcmp(member->string, "status") != 0 &&
            strcmp(member->string, "apiVersion") != 0)
            json_set(live, member->string, cJSON_Duplicate(member, true));
    if (!json_get(object, "spec") && starts_with(text_at(object, "apiVersion"), KUEUE_GROUP))
        cJSON_DeleteItemFromObjectCaseSensitive(live, "spec");
}

/* Returns whether that changes anything. */
static bool update(cJSON *live, const cJSON *object)
{
    cJSON *metadata = json_get(live, "metadata");
    uint64_t before = json_digest(live);

    overlay(live, object);
    if (json_digest(live) == before)
        return false;

    /* The store looks at a spec again only if its generation has moved. */
    json_set(metadata, "generation",
             cJSON_CreateNumber((double)json_get_int(metadata, "generation", 0) + 1));
    return true;
}

static void put(struct plan *plan, enum kind_id kind, cJSON *object)
{
    if (kind == KIND_DEPLOYMENT || kind == KIND_STATEFUL_SET) {
        submit_replicas(plan, object, kind == KIND_STATEFUL_SET && has_queue_label(object));
        return;
    }
    if (kind == KIND_NAMESPACE)
        set_entry(object, "labels", "kubernetes.io/metadata.name",
                  text_at(object, "metadata.name"));

    const struct record *record = kind == KIND_POD ? put_gated_pod(plan->store, object)
                                                   : dry_run_put(plan->store, kind, object);
    if (record && kind == KIND_LEADER_WORKER_SET)
        submit_groups(plan, (const struct job_record *)record);
    else if (record && is_work_kind(kind))
        submit(plan, record);
}

/* Why what the object would do cannot be worked out here; or NULL. */
static const char *reason_to_skip(const struct plan *plan, enum kind_id kind, const cJSON *object,
                                  bool exists)
{
    bool is_replicated = kind == KIND_DEPLOYMENT || kind == KIND_STATEFUL_SET;

    if (has_idle_queue_label(kind, object))
        return idle_queue_label_warning(object);
    if (kind == KIND_SECRET)
        return "Quota does not depend on this kind";
    if (kind == KIND_WORKLOAD || (kind != KIND_NONE && !(is_work_kind(kind))))
        return NULL;
    if (is_left_out(plan->store->configuration, kind))
        return LEFT_OUT_WARNING;
    if (has_queue_label(object) ||
        (kind != KIND_NONE && plan->store->configuration->manages_unlabelled) ||
        (is_replicated && has_queue_label(json_at(object, "spec.template"))))
        return exists ? "It exists already, and only new jobs are planned" : NULL;
    if (has_queue_label_anywhere(object))
        return "Only a template in it has the queue label, and what is made from that is not "
               "planned";
    if (kind == KIND_NONE)
        return "This kind is not planned. Any pods that it makes would not wait for quota";
    return "It has no label " QUEUE_LABEL ", so it would not wait for quota";
}

/* Reports what becomes of the object, and returns what to put in the store, or NULL. */
static cJSON *settle(struct plan *plan, enum kind_id kind, struct key key, cJSON *object,
                     cJSON *live)
{
    const char *excuse = reason_to_skip(plan, kind, object, live), *change = "create";

    if (excuse)
        change = "skip";
    else if (live)
        change = update(live, object) ? "update" : "keep";
    report_add(&plan->report,
               change_create(change, text_at(object, "kind"), key, "%s", or_empty(excuse)));
    if (excuse)
        return NULL;
    return live ? live : object;
}

static char *apply(struct plan *plan, const struct manifest *manifest)
{
    char *text = manifest_text(manifest, plan->cluster->namespace), *error = NULL;
    cJSON *object = json_parse(span_of(text)), *live = NULL, *result = object;
    const struct kind *kind = manifest->kind == KIND_NONE ? NULL : kind_of(manifest->kind);
    struct key key = {kind && kind->namespaced ? text_at(object, "metadata.namespace") : NULL,
                      text_at(object, "metadata.name")};
    bool forbidden = false;

    apply_default_labels(plan->store, manifest->kind, object);
    if (!reason_to_skip(plan, manifest->kind, object, false))
        error = cluster_get(plan->cluster, kind, key, &live, &forbidden);
    if (forbidden) {
        string_replace(&error, NULL);
        cluster_note_denial(plan->cluster, manifest->kind);
        report_add(&plan->report, change_create("unknown", text_at(object, "kind"), key,
                                                "You may not read it, so it may exist already"));
    } else {
        result = error ? NULL : settle(plan, manifest->kind, key, object, live);
    }
    if (result)
        put(plan, manifest->kind, result);
    cJSON_Delete(live);
    cJSON_Delete(object);
    free(text);
    return error;
}

static char *apply_all(struct plan *plan, const struct manifest_set *set, bool work)
{
    VEC_FOR_EACH (manifest, &set->manifests) {
        bool is_work = is_work_kind(manifest->kind);
        char *error = is_work == work ? apply(plan, manifest) : NULL;

        if (error)
            return error;
    }
    decide(plan);
    return NULL;
}

static char *make_plan(struct plan *plan, const struct manifest_set *set)
{
    struct map before = {0};

    snapshot_take(plan->store, &before);
    char *error = apply_all(plan, set, false);
    if (!error)
        error = apply_all(plan, set, true);
    if (cluster_is_partial(plan->cluster))
        report_add(&plan->report,
                   change_create(
                       "unknown", "Workload", cluster_key("*"),
                       "Who would be admitted or evicted cannot be told: you may not list all %s",
                       plan->cluster->withheld.data));
    else
        report_admissions(plan);
    snapshot_compare(plan->cluster, &before, &plan->report);

    VEC_FOR_EACH (key, &plan->submitted)
        key_unref(*key);
    vec_free(&plan->submitted);
    plan->report.partial = cluster_is_partial(plan->cluster);
    return report_finish(&plan->report, error);
}

static bool names_a_runtime(const struct manifest_set *set)
{
    VEC_FOR_EACH (manifest, &set->manifests)
        if (kind_adapter(manifest->kind) && json_at(manifest->json, "spec.runtimeRef"))
            return true;
    return false;
}

static char *run(const struct options *options, struct cluster *cluster)
{
    struct plan plan = {
        cluster, cluster->store,
        .report = {options, columns, .keeps_order = true, .nothing = "Nothing would change"}};
    struct manifest_set set = {0};

    manifests_read(&set, &options->files, options->recursive);
    manifests_check_schemas(&set);
    manifests_check_queueing(&set);
    manifests_tell_problems(&set);

    char *error =
        set.errors ? xstrdup("these manifests could not be applied") : cluster_load_quotas(cluster);
    if (!error && names_a_runtime(&set))
        error = cluster_load_runtimes(cluster);
    if (!error) {
        cluster_warn_of_unread_settings(cluster);
        error = make_plan(&plan, &set);
    }
    manifests_destroy(&set);
    return error;
}

const struct command plan_command = {
    .name = "plan",
    .summary = "What applying these quotas or jobs would do. Nothing is written",
    .flags = FLAGS_CLUSTER | FLAGS_NAMESPACE | FLAGS_FILES | FLAGS_OUTPUT | FLAGS_LEDGER |
             FLAGS_SCHEDULER,
    .run = run,
};
