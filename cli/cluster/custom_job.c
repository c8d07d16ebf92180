#include "custom_job.h"

static void read_pod_sets(struct custom_job *summary, cJSON *pod_sets, int64_t copies)
{
    const cJSON *pod_set, *largest = NULL;

    cJSON_ArrayForEach (pod_set, pod_sets) {
        summary->pods += copies * count_at(pod_set, "count", 0);
        if (count_at(pod_set, "count", 0) > count_at(largest, "count", 0))
            largest = pod_set;
    }
    summary->pod_spec = cJSON_Duplicate(json_at(largest, "template.spec"), true);
    cJSON_Delete(pod_sets);
}

struct custom_job custom_job_read(const struct store *store, enum kind_id kind, struct span json)
{
    struct api_job *job = (struct api_job *)object_decode(kind_of(kind), json);
    struct custom_job summary = {0};

    if (kind_adapter(kind)) {
        struct key key = job_runtime_key(job);
        struct job_view view =
            job_view_open(kind_adapter(kind), job,
                          key.name ? store_object(store, job_annex(job)->runtime_kind, key) : NULL);

        summary.ending = adapter_ending(view.adapter, view.status);
        summary.is_suspended = view.suspended;
        read_pod_sets(&summary, job_view_pod_sets(&view), 1);
        job_view_close(&view);
    } else {
        read_pod_sets(&summary, json_parse(span_of(job->spec)), job->replicas);
    }
    object_free(kind_of(kind), &job->object);
    return summary;
}
