/* Ties ProvisioningRequests and PodTemplates to the Workloads that control them. */
#include "cohortd/provisioning.h"
#include "internal.h"

static struct provisions *find(const struct store *store, struct key workload)
{
    return map_find(&store->provisions, &workload, sizeof workload);
}

const struct provisions *store_provisions(const struct store *store, struct key workload)
{
    return find(store, workload);
}

static struct provisions *find_or_add(struct store *store, struct key workload)
{
    struct provisions *provisions = find(store, workload);

    if (!provisions) {
        provisions = xcalloc(1, sizeof *provisions);
        provisions->key = key_ref(workload);
        map_insert(&store->provisions, &provisions->entry, &provisions->key, sizeof workload);
    }
    return provisions;
}

static void note_change(struct store *store, struct provisions *provisions)
{
    struct record *workload = record_find(store, KIND_WORKLOAD, provisions->key);

    if (workload)
        record_changed(store, workload);
    if (provisions->records.count || provisions->error)
        return;
    map_remove(&store->provisions, &provisions->entry);
    key_unref(provisions->key);
    vec_free(&provisions->records);
    free(provisions);
}

static struct provisions *lister_of(struct store *store, const struct object *object)
{
    const struct owner *owner =
        object ? provision_workload((const struct api_provision *)object) : NULL;

    return owner ? find_or_add(store, (struct key){object->key.namespace, owner->name}) : NULL;
}

static void update_provision(struct store *store, struct record *record, const struct object *old)
{
    struct provisions *before = lister_of(store, old), *after = lister_of(store, record->object);

    if (before && before != after) {
        for (size_t i = 0; i < before->records.count; i++)
            if (before->records.items[i] == record)
                VEC_REMOVE(&before->records, i);
        note_change(store, before);
    }
    if (after && after != before)
        VEC_PUSH(&after->records, record);
    if (after)
        note_change(store, after);
}

const struct record_class provision_class = {
    .size = sizeof(struct record),
    .silent = true, /* It shows through its Workload. */
    .update = update_provision,
};

static bool awaits_check(const struct workload_record *workload)
{
    return workload->record.exists && workload_spec(workload)->annex->whole_pod_sets;
}

void store_set_provisioning_error(struct store *store, const struct workload_record *workload,
                                  const char *error)
{
    struct provisions *provisions = find(store, workload->record.key);

    error = awaits_check(workload) ? error : NULL;
    if (string_equal(provisions ? provisions->error : NULL, error))
        return;
    provisions = find_or_add(store, workload->record.key);
    string_replace(&provisions->error, xstrdup(error));
    note_change(store, provisions);
}

void provisions_follow_workload(struct store *store, const struct workload_record *workload)
{
    if (!awaits_check(workload))
        store_set_provisioning_error(store, workload, NULL);
}
