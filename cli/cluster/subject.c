#include "subject.h"

#include <strings.h>

#include "../json_walk.h"
#include "rehearsal.h"

/* Pod, Job, JobSet is the longest real chain. Owners can be made to form a loop. */
#define MAX_OWNERS 4

static struct workload_record *find_named(const struct cluster *cluster, const char *name)
{
    struct workload_record *workload =
        store_find(cluster->store, KIND_WORKLOAD,
                   (struct key){atom_find(cluster->namespace), atom_find(name)});
    return workload && workload->record.exists ? workload : NULL;
}

/* This serves for any kind that Kueue queues, known here or not. */
static struct workload_record *find_owned(const struct cluster *cluster, struct span kind,
                                          const char *name)
{
    struct workload_record *newest = NULL;

    TABLE_FOR_EACH (workload, cluster->store, KIND_WORKLOAD, struct workload_record) {
        if (!workload->record.exists ||
            strcmp(workload->record.key.namespace, cluster->namespace) != 0)
            continue;
        VEC_FOR_EACH (owner, &workload_spec(workload)->owners)
            if (string_equal(owner->name, name) && strlen(or_empty(owner->kind)) == kind.size &&
                strncasecmp(or_empty(owner->kind), kind.data, kind.size) == 0 &&
                (!newest || workload->record.object->created > newest->record.object->created))
                newest = workload;
    }
    return newest;
}

/* Each pod of a Deployment has its own. One that waits is the one worth explaining. */
static struct workload_record *workload_of(const struct job_record *job)
{
    struct workload_record *found = job->workload;

    if (!found)
        LIST_FOR_EACH (pod, &job->children, struct job_record, sibling)
            if (pod->workload && (!found || found->admission))
                found = pod->workload;
    return found;
}

static char *find_through(struct cluster *cluster, enum kind_id kind, const char *name, int depth,
                          struct workload_record **workload);

static char *find_for_object(struct cluster *cluster, enum kind_id kind, cJSON *object, int depth,
                             struct workload_record **workload)
{
    const cJSON *labels = json_at(object, "metadata.labels");
    const char *named =
        json_get_string(json_at(object, "metadata.annotations"), WORKLOAD_ANNOTATION);
    bool is_queued = json_get(labels, kind == KIND_QUEUED_POD ? MANAGED_LABEL : QUEUE_LABEL);
    const struct job_record *job = (struct job_record *)rehearse_put(cluster->store, kind, object);

    *workload = find_named(cluster, named);
    if (*workload || !job)
        return NULL;

    const struct owner *owner = owners_controller(&job_spec(job)->owners);
    enum kind_id above = owner && owner->name ? owner_kind(owner) : KIND_COUNT;
    if ((above == KIND_JOB || above == KIND_JOB_SET) && depth < MAX_OWNERS)
        return find_through(cluster, above, owner->name, depth + 1, workload);

    struct workload_record *own = workload_of(job);
    *workload = own && (own->record.exists || is_queued) ? own : NULL;
    return *workload ? error_wrap(rehearse_workload(cluster->store, own), "%s %s has no Workload",
                                  kind_of(kind)->name, job->record.key.name)
                     : NULL;
}

static char *find_through(struct cluster *cluster, enum kind_id kind, const char *name, int depth,
                          struct workload_record **workload)
{
    cJSON *object = NULL;
    char *error = cluster_get(cluster, kind_of(kind), cluster->namespace, name, &object);

    if (!error && !object)
        error = xasprintf("there is no %s \"%s\" in namespace %s", kind_of(kind)->name, name,
                          cluster->namespace);
    if (!error)
        error = find_for_object(cluster, kind, object, depth, workload);
    if (!error && !*workload)
        error = xasprintf("%s %s does not wait in any queue: it has no Workload%s",
                          kind_of(kind)->name, name,
                          json_get(json_at(object, "metadata.labels"), QUEUE_LABEL)
                              ? ""
                              : ", and no label " QUEUE_LABEL);
    cJSON_Delete(object);
    return error;
}

char *subject_find(struct cluster *cluster, struct span word, const char *name,
                   struct workload_record **workload)
{
    enum kind_id kind = kind_from_word(word);

    kind = kind == KIND_POD ? KIND_QUEUED_POD : kind;
    if (KIND_BIT(kind) & JOB_KINDS) {
        bool has_pods = kind != KIND_JOB && kind != KIND_JOB_SET;
        char *error =
            cluster_load(cluster, has_pods ? KIND_BIT(KIND_QUEUED_POD) : 0, cluster->namespace);

        return error ? error : find_through(cluster, kind, name, 0, workload);
    }
    *workload = kind == KIND_WORKLOAD ? find_named(cluster, name) : find_owned(cluster, word, name);
    return *workload ? NULL
                     : xasprintf("there is no Workload for %.*s/%s in namespace %s", (int)word.size,
                                 word.data, name, cluster->namespace);
}
