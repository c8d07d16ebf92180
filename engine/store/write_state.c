/* What is remembered of the writes to an object. A new leader starts without it. */
#include <assert.h>

#include "internal.h"

/* The store's own record, for one that it handed out as const. */
static void *own(struct store *store UNUSED, const struct record *record)
{
    assert(record->refs > 0);
    return (void *)record;
}

void store_doubt_reservation(struct store *store, const struct workload_record *workload_)
{
    struct workload_record *workload = own(store, &workload_->record);

    assert(workload->assumed || workload->placed);
    workload->in_doubt = true;
}

void store_set_shrink_in_doubt(struct store *store, const struct workload_record *workload_,
                               bool in_doubt)
{
    struct workload_record *workload = own(store, &workload_->record);

    workload->shrink_in_doubt = in_doubt;
    if (!in_doubt)
        record_changed(store, &workload->record);
}

void store_set_start_in_doubt(struct store *store, const struct job_record *job_, bool in_doubt)
{
    struct job_record *job = own(store, &job_->record);
    job->start_in_doubt = in_doubt;
}

void store_set_sent_to(struct store *store, const struct record *pod, atom domain)
{
    if (pod->kind == KIND_TOPOLOGY_POD)
        atom_assign(&((struct topology_pod_record *)own(store, pod))->sent_to, domain);
    else
        atom_assign(&((struct job_record *)own(store, pod))->sent_to, domain);
}

void store_count_refusal(struct store *store, const struct job_record *job_)
{
    struct job_record *job = own(store, &job_->record);

    if (!job->workload)
        return;
    if (job->refusals.reserved_at != job->workload->core.reserved_at)
        job->refusals.count = 0;
    job->refusals.reserved_at = job->workload->core.reserved_at;
    job->refusals.count++;
}

void store_set_write_error(struct store *store, const struct job_record *job_, const char *error)
{
    struct job_record *job = own(store, &job_->record);

    string_replace(&job->refusals.error, xstrdup(error));
    if (!error)
        job->refusals.count = 0;
}

void store_set_last_warning(struct store *store, const struct record *record, uint32_t digest)
{
    assert(record->kind == KIND_WORKLOAD || record->kind == KIND_TOPOLOGY_POD ||
           kind_is_job(record->kind));
    if (record->kind == KIND_WORKLOAD)
        ((struct workload_record *)own(store, record))->last_warning = digest;
    else if (record->kind == KIND_TOPOLOGY_POD)
        ((struct topology_pod_record *)own(store, record))->last_warning = digest;
    else
        ((struct job_record *)own(store, record))->last_warning = digest;
}

struct list *store_line_link(struct store *store, const struct workload_record *workload)
{
    return &((struct workload_record *)own(store, &workload->record))->line_link;
}
