/* The search box: names that contain some text. */
#include "views.h"

#define FOUND_OF_A_KIND 6

struct match {
    const struct record *record;
    size_t length; /* The shortest name is the closest. */
};

static const char *job_name(const struct record *record)
{
    const struct owner *owner =
        record->kind == KIND_WORKLOAD
            ? owners_controller(&((const struct api_workload *)record->object)->owners)
            : NULL;

    return owner && owner->name ? owner->name : record->key.name;
}

static int closest_first(const void *a_, const void *b_)
{
    const struct match *a = a_, *b = b_;
    int order = COMPARE(a->length, b->length);

    return order ? order : key_compare(a->record->key, b->record->key);
}

static void add_match(cJSON *items, const struct record *record)
{
    cJSON *item = record->kind == KIND_WORKLOAD
                      ? workload_item((const struct workload_record *)record)
                      : cJSON_CreateObject();

    if (record->kind != KIND_WORKLOAD) {
        json_add_string(item, "name", record->key.name);
        json_add_string(item, "namespace", record->key.namespace);
    }
    if (record->kind == KIND_LOCAL_QUEUE)
        json_add_string(item, "clusterQueue",
                        ((const struct api_local_queue *)record->object)->cluster_queue);
    json_add_string(item, "kind", kind_of(record->kind)->name);
    cJSON_AddItemToArray(items, item);
}

cJSON *search_names(const struct store *store, const char *text)
{
    cJSON *answer = cJSON_CreateObject(), *items = cJSON_AddArrayToObject(answer, "items");

    for (const enum kind_id *kind = KINDS(KIND_CLUSTER_QUEUE, KIND_COHORT, KIND_NAMESPACE,
                                          KIND_LOCAL_QUEUE, KIND_WORKLOAD);
         *kind != KIND_NONE; kind++) {
        VEC(struct match) matches = {0};

        TABLE_FOR_EACH (record, store, *kind, struct record)
            if (record->exists &&
                (strcasestr(record->key.name, text) || strcasestr(job_name(record), text)))
                VEC_PUSH(&matches, (struct match){record, strlen(job_name(record))});
        VEC_SORT(&matches, closest_first);
        for (size_t i = 0; i < MIN(matches.count, FOUND_OF_A_KIND); i++)
            add_match(items, matches.items[i].record);
        vec_free(&matches);
    }
    return answer;
}
