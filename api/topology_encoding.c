/* A topologyAssignment as JSON. Where v1beta1 lists domains, v1beta2 has slices of them, in which
 * each level's values share a prefix and a suffix. */
#include <stdlib.h>

#include "cohortd/topology.h"

#define MAX_SLICES 1000
#define MAX_DOMAINS 100000

/* ---- Reading ---- */

/* Gives the values of one level, or the counts, for one domain after another. */
struct column {
    const cJSON *universal, *next;
    const char *prefix, *suffix;
};

static const cJSON *take(struct column *column)
{
    const cJSON *item = column->universal ? column->universal : column->next;

    if (column->next)
        column->next = column->next->next;
    return item;
}

static const cJSON *first_item(const cJSON *list)
{
    return cJSON_IsArray(list) ? list->child : NULL;
}

/* Of the `depth` columns, only those from `first` go into the id. */
static const char *read_domain(struct topology_assignment *assignment, struct column *columns,
                               size_t first, size_t depth, const cJSON *count)
{
    struct domain_pods domain = {0};
    struct buf id = {0};
    const char *fault = NULL;

    for (size_t i = first; i < depth; i++) {
        const char *root = cJSON_GetStringValue(take(&columns[i]));

        buf_printf(&id, "%s%.63s%.63s%.63s", i > first ? DOMAIN_SEPARATOR : "",
                   or_empty(columns[i].prefix), or_empty(root), or_empty(columns[i].suffix));
        if (!root)
            fault = "a domain lacks the value of a level";
    }
    if (!json_to_int(count, &domain.count) || domain.count < 1 || domain.count > INT32_MAX)
        fault = "a domain lacks its number of pods";
    if (assignment->domains.count == MAX_DOMAINS)
        fault = "it has more than 100,000 domains";
    domain.id = atom_intern(buf_text(&id));
    VEC_PUSH(&assignment->domains, domain);
    buf_free(&id);
    return fault;
}

static const char *read_slice(struct topology_assignment *assignment, const cJSON *slice,
                              size_t first, size_t depth)
{
    struct column columns[MAX_TOPOLOGY_LEVELS];
    struct column counts = {json_at(slice, "podCounts.universal"),
                            .next = first_item(json_at(slice, "podCounts.individual"))};
    const char *fault = NULL;

    for (size_t i = 0; i < depth; i++) {
        const cJSON *level = cJSON_GetArrayItem(json_get(slice, "valuesPerLevel"), (int)i),
                    *individual = json_get(level, "individual");

        columns[i] = (struct column){
            json_get(level, "universal"), first_item(json_get(individual, "roots")),
            json_get_string(individual, "prefix"), json_get_string(individual, "suffix")};
    }
    for (int64_t left = json_get_int(slice, "domainCount", 0); !fault && left > 0; left--)
        fault = read_domain(assignment, columns, first, depth, take(&counts));
    return fault;
}

static const char *read_listed(struct topology_assignment *assignment, const cJSON *domain,
                               size_t first, size_t depth)
{
    struct column columns[MAX_TOPOLOGY_LEVELS];

    for (size_t i = 0; i < depth; i++)
        columns[i] =
            (struct column){.universal = cJSON_GetArrayItem(json_get(domain, "values"), (int)i)};
    return read_domain(assignment, columns, first, depth, json_get(domain, "count"));
}

static const char *read_assignment(struct topology_assignment *assignment, const cJSON *json)
{
    const cJSON *levels = json_get(json, "levels"), *item;
    size_t depth = (size_t)cJSON_GetArraySize(levels), first = 0;
    const char *fault = NULL;

    if (!depth || depth > MAX_TOPOLOGY_LEVELS)
        return "it must have from 1 to 16 levels";
    if (string_equal(cJSON_GetStringValue(cJSON_GetArrayItem(levels, (int)depth - 1)),
                     HOSTNAME_LABEL))
        first = depth - 1;
    for (item = cJSON_GetArrayItem(levels, (int)first); item; item = item->next) {
        if (!cJSON_IsString(item))
            return "a level must be the key of a label";
        VEC_PUSH(&assignment->levels, atom_intern(item->valuestring));
    }
    for (item = first_item(json_get(json, "slices")); item && !fault; item = item->next)
        fault = read_slice(assignment, item, first, depth);
    for (item = first_item(json_get(json, "domains")); item && !fault; item = item->next)
        fault = read_listed(assignment, item, first, depth);
    return fault;
}

char *assignment_decode(const char *text, struct topology_assignment *assignment)
{
    cJSON *json = json_parse(span_of(text));
    const char *fault = read_assignment(assignment, json);

    cJSON_Delete(json);
    if (fault)
        assignment_destroy(assignment);
    return fault ? xasprintf("topologyAssignment: %s", fault) : NULL;
}

/* ---- Writing ---- */

static struct span value_at(const char *id, size_t level)
{
    for (; level && strchr(id, *DOMAIN_SEPARATOR); level--)
        id = strchr(id, *DOMAIN_SEPARATOR) + 1;
    return (struct span){id, strcspn(id, DOMAIN_SEPARATOR)};
}

static cJSON *text_of(const char *data, size_t size)
{
    char *text = xstrndup(data, size);
    cJSON *json = cJSON_CreateString(text);

    free(text);
    return json;
}

void domain_to_selector(const atom_vec *levels, atom id, cJSON *selector)
{
    for (size_t i = 0; i < levels->count; i++) {
        struct span value = value_at(id, i);

        json_set(selector, levels->items[i], text_of(value.data, value.size));
    }
}

static void write_level(cJSON *json, const struct domain_pods *begin, const struct domain_pods *end,
                        size_t level)
{
    struct span first = value_at(begin->id, level);
    size_t prefix = first.size, suffix = first.size, shortest = first.size, longest = first.size;

    for (const struct domain_pods *domain = begin; domain < end; domain++) {
        struct span value = value_at(domain->id, level);
        size_t front = 0, back = 0;

        shortest = MIN(shortest, value.size);
        longest = MAX(longest, value.size);
        while (front < MIN(prefix, shortest) && value.data[front] == first.data[front])
            front++;
        while (back < MIN(suffix, shortest) &&
               value.data[value.size - 1 - back] == first.data[first.size - 1 - back])
            back++;
        prefix = front;
        suffix = back;
    }
    if (prefix == longest) {
        json_set(json, "universal", text_of(first.data, first.size));
        return;
    }
    prefix = MIN(prefix, shortest - suffix);

    cJSON *individual = cJSON_AddObjectToObject(json, "individual"),
          *roots = cJSON_AddArrayToObject(individual, "roots");
    if (prefix)
        json_set(individual, "prefix", text_of(first.data, prefix));
    if (suffix)
        json_set(individual, "suffix", text_of(first.data + first.size - suffix, suffix));
    for (const struct domain_pods *domain = begin; domain < end; domain++) {
        struct span value = value_at(domain->id, level);

        cJSON_AddItemToArray(roots, text_of(value.data + prefix, value.size - prefix - suffix));
    }
}

static void write_counts(cJSON *json, const struct domain_pods *begin,
                         const struct domain_pods *end)
{
    const struct domain_pods *other = begin;

    while (other < end && other->count == begin->count)
        other++;
    if (other == end) {
        json_add_int(json, "universal", begin->count);
        return;
    }

    cJSON *counts = cJSON_AddArrayToObject(json, "individual");
    for (const struct domain_pods *domain = begin; domain < end; domain++)
        cJSON_AddItemToArray(counts, cJSON_CreateNumber((double)domain->count));
}

static void write_slice(cJSON *slices, size_t depth, const struct domain_pods *begin,
                        const struct domain_pods *end)
{
    cJSON *slice = json_append_object(slices, NULL);

    json_add_int(slice, "domainCount", end - begin);
    for (size_t level = 0; level < depth; level++)
        write_level(json_append_object(json_ensure_array(slice, "valuesPerLevel"), NULL), begin,
                    end, level);
    write_counts(cJSON_AddObjectToObject(slice, "podCounts"), begin, end);
}

/* Cloud nodes are named after their pool, up to the last dash. */
static size_t pool_length(const char *host)
{
    const char *dash = strrchr(host, '-');
    return dash ? (size_t)(dash - host) + 1 : 0;
}

/* A run of one pool's hosts is worth a slice if its prefix saves more than two slices cost. */
static void write_slices(cJSON *slices, const struct topology_assignment *assignment)
{
    enum { BYTES_OF_TWO_SLICES = 220 };
    const struct domain_pods *begin = assignment->domains.items,
                             *end = begin + assignment->domains.count;
    int left = assignment_is_by_host(assignment) ? MAX_SLICES - 1 : 0;

    for (const struct domain_pods *run = begin, *next; run < end && left >= 2; run = next) {
        size_t length = pool_length(run->id);

        for (next = run + 1; next < end && strncmp(next->id, run->id, length) == 0;)
            next++;
        if ((size_t)(next - run) * length < BYTES_OF_TWO_SLICES)
            continue;
        if (run > begin)
            write_slice(slices, 1, begin, run);
        write_slice(slices, 1, run, next);
        begin = next;
        left -= 2;
    }
    if (begin < end)
        write_slice(slices, assignment->levels.count, begin, end);
}

cJSON *assignment_to_json(const struct topology_assignment *assignment)
{
    cJSON *json = cJSON_CreateObject();
    cJSON *slices = cJSON_AddArrayToObject(json, "slices");

    json_set(json, "levels",
             cJSON_CreateStringArray(assignment->levels.items, (int)assignment->levels.count));
    if (assignment->domains.count)
        write_slices(slices, assignment);
    return json;
}
