/* What is wrong and does not show in the quota tree. Nothing is said that could be for want of
 * rights. */
#include "views.h"

#define SHOWN_OF_A_KIND 5

/* Takes over the condition. */
static void add_trouble(cJSON *answer, const struct record *record, struct condition condition,
                        size_t *count)
{
    if (condition.status == TRUTH_FALSE && ++*count <= SHOWN_OF_A_KIND) {
        cJSON *item = json_append_object(json_get(answer, "items"), record->key.name);

        json_add_string(item, "kind", kind_of(record->kind)->name);
        json_add_string(item, "namespace", record->key.namespace);
        json_add_string(item, "reason", condition.reason);
        json_add_string(item, "message", condition.message);
    }
    free(condition.message);
}

static struct condition judge_flavor(const struct store *store, const struct record *record)
{
    return flavor_inactivity(store, (const struct api_flavor *)record->object);
}

/* What a root lacks is also what those below it lack. */
static struct condition judge_backing(const struct store *store, const struct record *record)
{
    const struct member *member = &((const struct member_record *)record)->member;

    return member->parent ? (struct condition){0} : member_backed(store, member);
}

/* One whose ClusterQueue is inactive would only repeat that. */
static struct condition judge_local_queue(const struct store *store, const struct record *record)
{
    const struct local_queue_record *local = (const struct local_queue_record *)record;
    bool has_own_cause = !local->cluster_queue || !local->cluster_queue->record.exists ||
                         ((const struct api_local_queue *)record->object)->stop != STOP_NONE;

    return has_own_cause ? local_queue_active(store, local) : (struct condition){0};
}

static struct condition judge_workload(const struct store *store, const struct record *record)
{
    const struct workload_record *workload = (const struct workload_record *)record;
    struct condition why = {0};

    if (workload->pending && !workload->core.class)
        why = workload_inadmissible_reason(store, workload);
    if (!string_equal(why.reason, "Misconfigured"))
        why.status = TRUTH_UNKNOWN;
    return why;
}

cJSON *find_troubles(const struct cluster *cluster)
{
    static const struct {
        enum kind_id kind;
        struct condition (*judge)(const struct store *store, const struct record *record);
    } checks[] = {{KIND_RESOURCE_FLAVOR, judge_flavor},
                  {KIND_COHORT, judge_backing},
                  {KIND_LOCAL_QUEUE, judge_local_queue},
                  {KIND_WORKLOAD, judge_workload}};
    cJSON *answer = cJSON_CreateObject();
    size_t more = 0;

    cJSON_AddArrayToObject(answer, "items");
    for (size_t i = 0; i < ARRAY_SIZE(checks) && !cluster_is_partial(cluster); i++) {
        size_t count = 0;

        TABLE_FOR_EACH (record, cluster->store, checks[i].kind, struct record)
            if (record->exists)
                add_trouble(answer, record, checks[i].judge(cluster->store, record), &count);
        more += count - MIN(count, SHOWN_OF_A_KIND);
    }
    json_add_int(answer, "more", (int64_t)more);
    return answer;
}
