/* Elastic jobs, which change size as they run. Their pods are gated, and only as many are let
 * through as the Workload holds quota for, so no change of size is a reason to stop the job. */
#include "elastic.h"

#include "template.h"

/* ---- Which jobs are elastic ---- */

static bool asks_for_a_domain(const struct part *part)
{
    const cJSON *annotations = json_at(part->template, "metadata.annotations");

    for (const char *const *name =
             STRINGS(REQUIRED_ANNOTATION, PREFERRED_ANNOTATION, SLICE_LEVEL_ANNOTATION,
                     SLICE_LAYERS_ANNOTATION, POD_SET_GROUP_ANNOTATION);
         *name; name++)
        if (json_get(annotations, *name))
            return true;
    return false;
}

const char *view_why_inelastic(const struct store *store, const struct job_view *view)
{
    const struct job_adapter *adapter = view->adapter;

    if (!adapter->can_resize)
        return "is not of a kind that can be resized";
    if (adapter->sized_by &&
        !configuration_queues(store->configuration, kind_named(adapter->sized_by)))
        return "is sized by a kind that is not among integrations.frameworks";
    if (string_equal(cJSON_GetStringValue(json_at(view->spec, adapter->managed_by)),
                     MULTIKUEUE_CONTROLLER))
        return "goes to a worker";
    if (adapter->can_shrink && view->job->min_parallelism)
        return "takes partial admission";
    VEC_FOR_EACH (part, &view->parts)
        if (asks_for_a_domain(part))
            return "asks for a topology";
    return NULL;
}

const char *job_why_inelastic(const struct store *store, const struct job_record *job)
{
    if (!kind_adapter(job->record.kind))
        return "is not of a kind that can be resized";

    struct draft draft = draft_open(job);
    const char *why = view_why_inelastic(store, &draft.view);

    draft_close(&draft);
    return why;
}

bool job_is_elastic(const struct store *store, const struct job_record *job)
{
    return job_asks_to_be_elastic(job_spec(job)) && !job_why_inelastic(store, job);
}

bool draft_is_resizable(const struct draft *draft, const struct workload_record *workload)
{
    if (!draft->view.adapter->can_resize || !workload->admission ||
        !workload_is_elastic(workload_spec(workload)))
        return false;
    /* Without its gate a template would make pods that nothing holds back. */
    VEC_FOR_EACH (part, &draft->view.parts)
        if (draft->view.started && !template_has_gate(part->template, ELASTIC_GATE))
            return false;
    return true;
}

/* ---- Sizes ---- */

static const struct pod_set *pod_set_for(const struct workload_record *workload,
                                         const struct part *part)
{
    return workload->core.shape
               ? pod_sets_find(&workload->core.shape->pod_sets, atom_find(part_pod_set(part)))
               : NULL;
}

static int64_t reclaimable_in(const struct draft *draft, const struct part *part)
{
    return job_view_progress(&draft->view, part).reclaimable;
}

static void set_count(struct job_report *report, const struct part *part, int64_t count)
{
    json_set(json_find_named(report->pod_sets, part->name), "count",
             cJSON_CreateNumber((double)count));
    cJSON_DeleteItemFromObjectCaseSensitive(report->reclaimable, part_pod_set(part));
}

void elastic_describe(const struct draft *draft, struct job_report *report)
{
    report->outgrown = false;
    VEC_FOR_EACH (part, &draft->view.parts) {
        const struct pod_set *pod_set = pod_set_for(report->lead->workload, part);
        int64_t reclaimable = reclaimable_in(draft, part);

        if (pod_set)
            set_count(report, part, pod_set->full_count);
        if (pod_set && reclaimable)
            add_reclaimable(report, part_pod_set(part),
                            pod_set->full_count - (part_pods(part) - reclaimable));
    }
}

struct part elastic_granted_part(const struct workload_record *workload, const struct part *part)
{
    const struct pod_set *pod_set = pod_set_for(workload, part);
    struct part granted = *part;

    if (pod_set)
        granted.pods_each = MIN(granted.pods_each, pod_set->count);
    return granted;
}

static bool sets_size(const struct job_record *child, const struct job_record *job)
{
    return string_equal(kind_of(child->record.kind)->name,
                        kind_adapter(job->record.kind)->sized_by) &&
           child->owners_workload == job->workload && !child->record.object->deleted;
}

/* Ray's autoscaler edits the RayCluster, and a RayService has two while it is upgraded. */
static int64_t pods_wanted(const struct job_record *job, const struct part *part)
{
    int64_t sum = 0;
    bool is_known = false;

    LIST_FOR_EACH (child, &job->children, struct job_record, sibling) {
        if (!sets_size(child, job))
            continue;

        struct draft draft = draft_open(child);
        VEC_FOR_EACH (own, &draft.view.parts) {
            if (own->name == part->name && !draft.view.suspended) {
                sum += part_pods(own);
                is_known = true;
            }
        }
        draft_close(&draft);
    }
    return is_known ? MIN(sum, INT32_MAX) : part_pods(part);
}

struct size {
    const struct pod_set *pod_set; /* Of the current Workload. */
    int64_t wanted;                /* With the reclaimable pods. */
    int64_t needed;                /* Without them, and at least the pods that run and stay. */
};

typedef VEC(struct size) size_vec;

/* One for each part; or none, if the job cannot be resized now. */
static size_vec measure(const struct store *store, const struct job_record *job,
                        const struct draft *draft)
{
    const char *child = draft->view.adapter->sized_by;
    size_vec sizes = {0};

    if (!draft_is_resizable(draft, job->workload) || job_spec(job)->prebuilt ||
        (child && store_sync(store, kind_named(child)) == SYNC_PENDING))
        return sizes;
    VEC_FOR_EACH (part, &draft->view.parts) {
        struct size size = {pod_set_for(job->workload, part), .wanted = pods_wanted(job, part)};

        if (!size.pod_set) {
            vec_free(&sizes);
            break;
        }

        struct gate_count pods = count_at_gate(store, job->workload, size.pod_set->name);
        size.needed = MAX(size.wanted - reclaimable_in(draft, part),
                          MIN(pods.through - pods.leaving, size.pod_set->count));
        VEC_PUSH(&sizes, size);
    }
    return sizes;
}

static bool is_in_step(const struct job_report *report)
{
    return report->lead && report->pod_sets && !report->differs;
}

/* ---- Shrinking ---- */

cJSON *job_shrink_patch(const struct store *store, const struct job_report *report)
{
    if (!is_in_step(report) || !report->lead->workload->slices)
        return NULL;

    const pod_set_vec *all = &report->lead->workload->core.shape->pod_sets;
    struct draft draft = draft_open(report->lead);
    size_vec sizes = measure(store, report->lead, &draft);
    cJSON *patch = NULL;

    VEC_FOR_EACH (size, &sizes) {
        int64_t count = MAX(size->wanted, size->needed + pod_set_reclaimed(size->pod_set));

        if (count >= size->pod_set->full_count)
            continue;

        char *path = xasprintf("/spec/podSets/%td/count", size->pod_set - all->items);
        patch = patch ? patch : cJSON_CreateArray();
        json_patch_add(patch, path, cJSON_CreateNumber((double)count));
        free(path);
    }
    vec_free(&sizes);
    draft_close(&draft);
    return patch;
}

/* ---- Growing ---- */

/* Returns false if no pod set is to grow. None gets smaller here, so that the next slice can take
 * over whatever the current one lets through meanwhile. */
static bool describe_growth(const struct store *store, struct job_report *report)
{
    struct draft draft = draft_open(report->lead);
    size_vec sizes = measure(store, report->lead, &draft);
    bool grows = false;

    for (size_t i = 0; i < sizes.count; i++) {
        const struct size *size = &sizes.items[i];

        grows |= size->needed > size->pod_set->count;
        set_count(report, &draft.view.parts.items[i], MAX(size->needed, size->pod_set->count));
    }
    vec_free(&sizes);
    draft_close(&draft);
    return grows;
}

struct job_report next_slice_report(const struct store *store, const struct workload_record *next)
{
    const struct workload_record *current = next->slices->current;
    const struct job_record *job = why_not_running(current) ? NULL : lead_job(current);
    struct job_report report = job ? suspendable_report(job) : (struct job_report){0};

    if (!is_in_step(&report) || !describe_growth(store, &report)) {
        job_report_destroy(&report);
        report = (struct job_report){0};
    }
    report.next_slice = next;
    report.unstarted = NULL;
    report.halted = report.pods_gone = true;
    report.pods_ready = false;
    /* Once it has quota it goes ahead, and is resized afterwards. */
    report.differs =
        report.lead && next->record.exists && !next->admission &&
        !pod_sets_equivalent(report.pod_sets, workload_spec(next)->pod_sets, MATCH_SIZE);
    return report;
}
