#include "cluster.h"

#include "cohortd/yaml.h"

char *yaml_to_json(const char *yaml)
{
    cJSON *documents;
    char *error = yaml_read(span_of(yaml), &documents);

    if (error)
        fail_msg("%s in %s", error, yaml);

    char *json = json_print(documents->child);
    cJSON_Delete(documents);
    return json;
}

struct store *cluster_create(void)
{
    struct store *store =
        store_create(&(struct store_options){.namespace_label = "cohortd.io/cohort"});

    store_settle(store, START_TIME);
    return store;
}

void cluster_free(struct store *store)
{
    store_free(store);
    assert_int_equal(atom_count(), 0);
}

char *object_json(const char *name, const char *body)
{
    const char *slash = strchr(name, '/'), *bar = strchr(body, '|');
    struct buf yaml = {0};

    buf_printf(&yaml, "{metadata: {name: '%s', uid: '%s', ", slash ? slash + 1 : name, name);
    if (slash)
        buf_printf(&yaml, "namespace: '%.*s', ", (int)(slash - name), name);
    buf_printf(&yaml, "%.*s}, %s}", bar ? (int)(bar - body) : 0, body, bar ? bar + 1 : body);

    char *json = yaml_to_json(yaml.data);
    buf_free(&yaml);
    return json;
}

void put(struct store *store, enum kind_id kind, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *body = xvasprintf(format, args), *json = object_json(name, body);
    va_end(args);

    store_put(store, kind, span_of(json));
    store_settle(store, store->now);
    free(json);
    free(body);
}

void drop(struct store *store, enum kind_id kind, const char *name)
{
    char *json = object_json(name, "");

    store_delete(store, kind, span_of(json));
    store_settle(store, store->now);
    free(json);
}

struct member *member_named(const struct store *store, const char *name)
{
    struct member_record *record =
        (void *)store_find(store, KIND_COHORT, cluster_key(atom_find(name)));

    if (!record)
        record = (void *)store_find(store, KIND_CLUSTER_QUEUE, cluster_key(atom_find(name)));
    assert_non_null(record);
    return &record->member;
}

struct cell *cell_named(const struct store *store, const char *member, const char *flavor,
                        const char *resource)
{
    VEC_FOR_EACH (cell, &member_named(store, member)->cells)
        if (string_equal((*cell)->own.fr.flavor, flavor) &&
            string_equal((*cell)->own.fr.resource, resource))
            return *cell;
    fail_msg("%s has no %s in flavor %s", member, resource, flavor);
    return NULL;
}

void assert_condition(struct condition condition, const char *reason, const char *part_of_message)
{
    assert_string_equal(condition.reason, reason);
    assert_contains(condition.message, part_of_message);
    free(condition.message);
}
