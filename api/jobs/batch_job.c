/* batch/v1 Job. */
#include "../fields.h"
#include "cohortd/job_adapter.h"

struct index_range {
    int64_t first, last;
};

typedef VEC(struct index_range) range_vec;

/* Reads a list such as "1,3-5". */
static void add_ranges(range_vec *ranges, const char *list)
{
    for (char *end; list && *list; list = *end ? end + 1 : end) {
        struct index_range range = {.first = strtoll(list, &end, 10)};

        if (end == list)
            continue;
        range.last = *end == '-' ? strtoll(end + 1, &end, 10) : range.first;
        if (range.first >= 0 && (*end == ',' || !*end))
            VEC_PUSH(ranges, range);
    }
}

static int by_first_index(const void *a, const void *b)
{
    return COMPARE(((const struct index_range *)a)->first, ((const struct index_range *)b)->first);
}

/* The indexes that will never run again. The lists outlast a cut in `completions`. */
static int64_t count_ended_indexes(const cJSON *status, int64_t completions)
{
    range_vec ranges = {0};
    int64_t count = 0, next = 0;

    add_ranges(&ranges, json_get_string(status, "completedIndexes"));
    add_ranges(&ranges, json_get_string(status, "failedIndexes"));
    VEC_SORT(&ranges, by_first_index);
    VEC_FOR_EACH (range, &ranges) {
        int64_t first = MAX(range->first, next), last = MIN(range->last, completions - 1);

        if (first <= last) {
            count += last - first + 1;
            next = last + 1;
        }
    }
    vec_free(&ranges);
    return count;
}

bool job_is_indexed(const cJSON *spec)
{
    return string_equal(json_get_string(spec, "completionMode"), "Indexed");
}

static struct progress job_progress(const struct part *part, const cJSON *status)
{
    int64_t succeeded = count_at(status, "succeeded", 0);
    int64_t uncounted = cJSON_GetArraySize(json_at(status, "uncountedTerminatedPods.succeeded"));
    int64_t completions = count_at(part->body, "completions", part->pods_each);
    int64_t ended =
        job_is_indexed(part->body) ? count_ended_indexes(status, completions) : succeeded;

    return (struct progress){

        .reclaimable = MAX(0, part->pods_each - MAX(0, completions - ended)),
        /* An index that has failed for good will never be ready. */
        .ready =
            count_at(status, "ready", 0) + MAX(ended, succeeded) + uncounted >= part->pods_each,
    };
}

static const struct job_adapter adapter = {
    .suspend = "suspend",
    .managed_by = "managedBy",
    .own_manager = "kubernetes.io/job-controller",
    .time_to_live = "ttlSecondsAfterFinished",
    .parts = PART_RULES({"main", .template = "template", .parallelism = "parallelism",
                         .completions = "completions"}),
    .ranks.index = COMPLETION_INDEX_LABEL,
    .succeeded.values = STRINGS("Complete"),
    .failed.values = STRINGS("Failed"),
    .active_counts = "active",
    .start_time = "startTime",
    .can_shrink = true,
    .can_resize = true,
    .counts_pending_pods = true,
    .progress = job_progress,
};

const struct kind job_kind = {SUSPENDABLE_KIND("Job", "jobs", "batch/v1"), .adapter = &adapter};
