#include "subject.h"

#include <strings.h>

#include "../manifest/queueing.h"
#include "cohortd/dry_run.h"
#include "cohortd/json_walk.h"

/* Pod, Job, JobSet, TrainJob is the longest usual chain. Owners can be made to form a loop. */
#define MAX_OWNERS 4

static const struct workload_record *find_named(const struct cluster *cluster, const char *name)
{
    const struct workload_record *workload =
        store_find(cluster->store, KIND_WORKLOAD,
                   (struct key){atom_find(cluster->namespace), atom_find(name)});
    return workload && workload->record.exists ? workload : NULL;
}

/* Someone who may not list Workloads may still be able to get one. */
static char *get_named(struct cluster *cluster, const char *name,
                       const struct workload_record **workload)
{
    cJSON *object = NULL;
    bool forbidden;
    char *error = NULL;

    if (name && !find_named(cluster, name) && !cluster_knows(cluster, KINDS(KIND_WORKLOAD)))
        error = cluster_get(cluster, kind_of(KIND_WORKLOAD), (struct key){cluster->namespace, name},
                            &object, &forbidden);
    if (object)
        dry_run_put(cluster->store, KIND_WORKLOAD, object);
    cJSON_Delete(object);
    *workload = find_named(cluster, name);
    return error;
}

static const char *as_far_as_known(const struct cluster *cluster)
{
    return cluster_knows(cluster, KINDS(KIND_WORKLOAD, KIND_QUEUED_POD)) ? ""
                                                                         : " that you may read";
}

/* In the singular or the plural, and in any case. */
static bool names_kind(struct span word, const char *kind)
{
    size_t size = strlen(kind);
    bool is_plural = word.size == size + 1 && word.data[size] == 's';

    return (word.size == size || is_plural) && strncasecmp(kind, word.data, size) == 0;
}

/* This serves for any kind that Kueue queues, known here or not. */
static const struct workload_record *find_owned(const struct cluster *cluster, struct span kind,
                                                const char *name)
{
    const struct workload_record *newest = NULL;

    TABLE_FOR_EACH (workload, cluster->store, KIND_WORKLOAD, struct workload_record) {
        if (!workload->record.exists ||
            strcmp(workload->record.key.namespace, cluster->namespace) != 0)
            continue;
        VEC_FOR_EACH (owner, &workload_spec(workload)->owners)
            if (string_equal(owner->name, name) && names_kind(kind, or_empty(owner->kind)) &&
                (!newest || workload->record.object->created > newest->record.object->created))
                newest = workload;
    }
    return newest;
}

/* Each pod of a Deployment has its own, and each group of a LeaderWorkerSet. One that waits is the
 * one worth explaining. */
static const struct job_record *queued_job(const struct job_record *job)
{
    const struct job_record *found = job->workload ? job : NULL;

    if (!found)
        LIST_FOR_EACH (pod, &job->children, struct job_record, sibling)
            if (pod->workload && (!found || found->workload->admission))
                found = pod;
    return found;
}

/* For a job whose Workload exists. */
static char *take_job(const struct job_record *job, struct subject *subject)
{
    char *conflict = job_name_conflict(job);

    *subject = (struct subject){job->workload, job->record.object->uid};
    return error_wrap(conflict, "%s %s has no Workload", kind_of(job->record.kind)->name,
                      job->record.key.name);
}

static char *find_through(struct cluster *cluster, enum kind_id kind, const char *name, int depth,
                          struct subject *subject);

static char *find_for_object(struct cluster *cluster, enum kind_id kind, cJSON *object, int depth,
                             struct subject *subject)
{
    const cJSON *labels = json_at(object, "metadata.labels");
    const char *named =
        json_get_string(json_at(object, "metadata.annotations"), WORKLOAD_ANNOTATION);
    bool is_queued = kind == KIND_QUEUED_POD ? json_get(labels, MANAGED_LABEL) != NULL
                                             : configuration_queues(&cluster->configuration, kind);
    const struct job_record *job = (struct job_record *)dry_run_put(cluster->store, kind, object);
    char *error = get_named(cluster, named, &subject->workload);

    if (!error && job && job->runtime)
        error = cluster_load_runtimes(cluster);
    if (error || subject->workload || !job)
        return error;

    const struct owner *owner = owners_controller(&job_spec(job)->owners);
    enum kind_id above = owner && owner->name ? owner_kind(owner) : KIND_NONE;
    const struct job_record *queued = queued_job(job);
    if (queued && queued->workload->record.exists)
        return take_job(queued, subject);
    if (job->owners_workload && job->owners_workload->record.exists)
        subject->workload = job->owners_workload;
    if (subject->workload)
        return NULL;
    if (owner && kind_adapter(above) && depth < MAX_OWNERS)
        return find_through(cluster, above, owner->name, depth + 1, subject);
    if (owner)
        subject->workload = find_owned(cluster, span_of(or_empty(owner->kind)), owner->name);
    if (subject->workload || !queued || !is_queued)
        return NULL;
    if (cluster_is_partial(cluster))
        error = get_named(cluster, queued->workload->record.key.name, &subject->workload);
    else
        error = error_wrap(dry_run_workload(cluster->store, queued->workload),
                           "%s %s has no Workload", kind_of(kind)->name, job->record.key.name);
    return error || !queued->workload->record.exists ? error : take_job(queued, subject);
}

static char *report_no_workload(const struct cluster *cluster, enum kind_id kind,
                                const cJSON *object)
{
    const char *name = text_at(object, "metadata.name");

    if (has_queue_label(object) && !configuration_queues(&cluster->configuration, kind))
        return xasprintf("%s %s has no Workload. " LEFT_OUT_WARNING, kind_of(kind)->name, name);
    if (has_queue_label(object) && store_exempts(cluster->store, cluster->namespace) &&
        cluster_knows(cluster, KINDS(KIND_NAMESPACE)))
        return xasprintf("%s %s does not wait in any queue: jobs in namespace %s are left alone",
                         kind_of(kind)->name, name, cluster->namespace);
    if (!has_queue_label_anywhere(object))
        return xasprintf(
            "%s %s does not wait in any queue: it has no Workload%s, and no label " QUEUE_LABEL,
            kind_of(kind)->name, name, as_far_as_known(cluster));
    if (cluster_is_partial(cluster))
        return xasprintf("%s %s has no Workload%s, and the cause cannot be worked out from part of "
                         "the cluster: see its Events",
                         kind_of(kind)->name, name, as_far_as_known(cluster));
    return xasprintf("%s %s does not wait in any queue: it has no Workload", kind_of(kind)->name,
                     name);
}

static char *find_through(struct cluster *cluster, enum kind_id kind, const char *name, int depth,
                          struct subject *subject)
{
    cJSON *object = NULL;
    bool forbidden;
    char *error = cluster_get(cluster, kind_of(kind), (struct key){cluster->namespace, name},
                              &object, &forbidden);

    if (forbidden)
        subject->workload = find_owned(cluster, span_of(kind_of(kind)->name), name);
    if (subject->workload) {
        free(error);
        return NULL;
    }
    if (!error && !object)
        error = xasprintf("there is no %s \"%s\" in namespace %s", kind_of(kind)->name, name,
                          cluster->namespace);
    if (!error)
        error = find_for_object(cluster, kind, object, depth, subject);
    if (!error && !subject->workload)
        error = report_no_workload(cluster, kind, object);
    cJSON_Delete(object);
    return error;
}

static char *find(struct cluster *cluster, struct span word, const char *name,
                  struct subject *subject)
{
    enum kind_id kind = kind_from_word(word);

    kind = kind == KIND_POD ? KIND_QUEUED_POD : kind;
    if (kind_is_job(kind)) {
        bool has_pods = !kind_adapter(kind);
        char *error =
            has_pods ? cluster_load(cluster, KINDS(KIND_QUEUED_POD), cluster->namespace) : NULL;

        return error ? error : find_through(cluster, kind, name, 0, subject);
    }
    if (kind == KIND_WORKLOAD) {
        char *error = get_named(cluster, name, &subject->workload);

        if (error || subject->workload)
            return error;
        return xasprintf("there is no Workload \"%s\" in namespace %s", name, cluster->namespace);
    }
    subject->workload = find_owned(cluster, word, name);
    if (subject->workload)
        return NULL;
    return xasprintf("there is no Workload%s for %.*s/%s in namespace %s. " UNMANAGED_KIND_WARNING,
                     as_far_as_known(cluster), (int)word.size, word.data, name, cluster->namespace);
}

/* Of an elastic job's Workloads, one that waits to grow it is the one worth explaining. */
static const struct workload_record *latest_slice(const struct workload_record *workload)
{
    const struct workload_record *next = workload->slices ? workload->slices->next : NULL;

    return next && next->record.exists ? next : current_slice(workload);
}

bool subject_split(char *const *operands, struct span *kind, const char **name)
{
    const char *slash = strchr(operands[0], '/');

    *kind = (struct span){operands[0], strcspn(operands[0], "/.")};
    *name = slash ? slash + 1 : operands[1];
    return *name && **name && !(slash && operands[1]);
}

char *subject_find(struct cluster *cluster, struct span word, const char *name,
                   struct subject *subject)
{
    *subject = (struct subject){0};
    char *error = find(cluster, word, name, subject);

    cluster_warn_of_unread_settings(cluster);
    if (!error && kind_from_word(word) != KIND_WORKLOAD)
        subject->workload = latest_slice(subject->workload);
    if (!error && !subject->job_uid) {
        const struct owner *owner = owners_controller(&workload_spec(subject->workload)->owners);
        subject->job_uid = owner ? owner->uid : NULL;
    }
    return error;
}
