/* Random pods and nodes, written as protobuf and as JSON, become the same records. */
#include <inttypes.h>

#include "../../api/protobuf_fields.h"
#include "../support/test.h"
#include "../support/wire.h"
#include "cohortd/clock.h"
#include "cohortd/object.h"

/* A field of one of Kubernetes' messages. Many are not read, and must be stepped over. */
struct shape {
    unsigned number;
    enum { TEXT, FLAG, NUMBER, TIME, ONE, MANY, TEXTS, AMOUNTS } type;
    const char *name;
    const char *words; /* Between bars: the values of a text, or the keys of a map. */
    const struct shape *inner;
};

#define INNER(...) .inner = ((const struct shape[]){__VA_ARGS__, {0}})
#define K KUEUE_GROUP "/"
#define ANY "a|b|true|say \"so\"|back\\slash|tab\t|\x7f|naïve ☃"
#define RESOURCES "cpu|memory|nvidia.com/gpu|hugepages-2Mi"

static const struct shape metadata[] = {
    {1, TEXT, "name", .words = "a|b"},
    {2, TEXT, "generateName", .words = ANY},
    {3, TEXT, "namespace", .words = "x|y"},
    {5, TEXT, "uid", .words = ANY},
    {6, TEXT, "resourceVersion", .words = "1|23456"},
    {7, NUMBER, .name = "generation"},
    {8, TIME, .name = "creationTimestamp"},
    {9, TIME, .name = "deletionTimestamp"},
    {11, TEXTS, "labels",
     .words = "app|" K "queue-name|" K "local-queue-name|" K "podset|" K "pod-group-name|" K
              "managed|" K "prebuilt-workload-name"},
    {12, TEXTS, "annotations",
     .words = "note|" K "workload|" K "workload-slice-name|" K "podset-required-topology|" K
              "pod-index-offset"},
    {17, MANY, "managedFields", INNER({1, TEXT, "manager", .words = ANY})},
    {0},
};

static const struct shape condition[] = {
    {1, TEXT, "type", .words = "Ready|PodResizePending"},
    {2, TEXT, "status", .words = "True|False|Unknown"},
    {4, TIME, .name = "lastTransitionTime"},
    {5, TEXT, "reason", .words = "Infeasible|Deferred"},
    {6, TEXT, "message", .words = ANY},
    {0},
};

static const struct shape resources[] = {
    {1, AMOUNTS, "limits", .words = RESOURCES},
    {2, AMOUNTS, "requests", .words = RESOURCES},
    {0},
};

static const struct shape container[] = {
    {1, TEXT, "name", .words = "a|b"},
    {2, TEXT, "image", .words = ANY},
    {8, ONE, "resources", .inner = resources},
    {16, FLAG, .name = "stdin"},
    {24, TEXT, "restartPolicy", .words = "Always"},
    {0},
};

static const struct shape container_status[] = {
    {1, TEXT, "name", .words = "a|b"},
    {5, NUMBER, .name = "restartCount"},
    {10, AMOUNTS, "allocatedResources", .words = RESOURCES},
    {11, ONE, "resources", .inner = resources},
    {0},
};

static const struct shape pod_spec[] = {
    {2, MANY, "containers", .inner = container},
    {4, NUMBER, .name = "terminationGracePeriodSeconds"},
    {7, TEXTS, "nodeSelector", .words = "pool|zone"},
    {10, TEXT, "nodeName", .words = ANY},
    {20, MANY, "initContainers", .inner = container},
    {32, AMOUNTS, "overhead", .words = RESOURCES},
    {38, MANY, "schedulingGates", INNER({1, TEXT, "name", .words = K "topology|other"})},
    {40, ONE, "resources", .inner = resources},
    {999, TEXT, "ofALaterRelease", .words = ANY},
    {0},
};

static const struct shape pod_status[] = {
    {1, TEXT, "phase", .words = "Pending|Running|Succeeded"},
    {2, MANY, "conditions", .inner = condition},
    {7, TIME, .name = "startTime"},
    {8, MANY, "containerStatuses", .inner = container_status},
    {10, MANY, "initContainerStatuses", .inner = container_status},
    {19, AMOUNTS, "allocatedResources", .words = RESOURCES},
    {20, ONE, "resources", .inner = resources},
    {0},
};

static const struct shape pod[] = {
    {1, ONE, "metadata", .inner = metadata},
    {2, ONE, "spec", .inner = pod_spec},
    {3, ONE, "status", .inner = pod_status},
    {0},
};

static const struct shape taint[] = {
    {1, TEXT, "key", .words = ANY},
    {2, TEXT, "value", .words = ANY},
    {3, TEXT, "effect", .words = "NoSchedule|NoExecute"},
    {4, TIME, .name = "timeAdded"},
    {0},
};

static const struct shape node[] = {
    {1, ONE, "metadata", .inner = metadata},
    {2, ONE, "spec",
     INNER({1, TEXT, "podCIDR", .words = ANY}, {4, FLAG, .name = "unschedulable"},
           {5, MANY, "taints", .inner = taint})},
    {3, ONE, "status",
     INNER({1, AMOUNTS, "capacity", .words = RESOURCES},
           {2, AMOUNTS, "allocatable", .words = RESOURCES},
           {4, MANY, "conditions", .inner = condition},
           {8, MANY, "images", INNER({2, NUMBER, .name = "sizeBytes"})})},
    {0},
};

/* ---- Writing both ---- */

static char *any_of(uint64_t *seed, const char *words)
{
    unsigned count = 1;

    for (const char *bar = words; (bar = strchr(bar, '|')); bar++)
        count++;
    for (unsigned skipped = pick(seed, count); skipped; skipped--)
        words += strcspn(words, "|") + 1;
    return xstrndup(words, strcspn(words, "|"));
}

static void make_entry(uint64_t *seed, const struct shape *shape, cJSON *map, struct buf *wire)
{
    char *key = any_of(seed, shape->words);
    char *value = any_of(seed, shape->type == TEXTS ? ANY "|" : "0|1|250m|1536Mi|1e3|8Ei");
    struct buf entry = {0}, quantity = {0};

    if (!json_get(map, key)) {
        cJSON_AddStringToObject(map, key, value);
        wire_put_bytes(&quantity, 1, span_of(value));
        wire_put_bytes(&entry, 1, span_of(key));
        wire_put_bytes(&entry, 2, shape->type == TEXTS ? span_of(value) : buf_span(&quantity));
        wire_put_message(wire, shape->number, &entry);
    }
    buf_free(&quantity);
    free(key);
    free(value);
}

static cJSON *make_message(uint64_t *seed, const struct shape *shapes, unsigned number,
                           struct buf *wire);

/* Gives NULL for a value that JSON leaves out. Go still writes some of those in protobuf. */
static cJSON *make_value(uint64_t *seed, const struct shape *shape, struct buf *wire)
{
    unsigned count = pick(seed, 4), number = count ? pick(seed, 2000000000) : 0;
    struct buf time = {0};
    cJSON *json = NULL;

    switch (shape->type) {
    case TEXT: {
        char *text = any_of(seed, count ? shape->words : "");

        wire_put_bytes(wire, shape->number, span_of(text));
        json = count ? cJSON_CreateString(text) : NULL;
        free(text);
        return json;
    }
    case FLAG:
        wire_put_integer(wire, shape->number, count > 1);
        return count > 1 ? cJSON_CreateTrue() : NULL;
    case NUMBER:
        wire_put_integer(wire, shape->number, number);
        return cJSON_CreateNumber(number);
    case TIME:
        if (count) {
            wire_put_integer(&time, 1, number);
            wire_put_integer(&time, 2, 0);
        }
        wire_put_message(wire, shape->number, &time);
        return count ? cJSON_CreateString(time_format((int64_t)number * SECOND).text)
                     : cJSON_CreateNull();
    case ONE:
        return count ? make_message(seed, shape->inner, shape->number, wire) : NULL;
    case MANY:
        for (json = count ? cJSON_CreateArray() : NULL; count; count--)
            cJSON_AddItemToArray(json, make_message(seed, shape->inner, shape->number, wire));
        return json;
    default:
        for (json = count ? cJSON_CreateObject() : NULL; count; count--)
            make_entry(seed, shape, json, wire);
        return json;
    }
}

static cJSON *make_message(uint64_t *seed, const struct shape *shapes, unsigned number,
                           struct buf *wire)
{
    cJSON *json = cJSON_CreateObject();
    struct buf message = {0};

    for (const struct shape *shape = shapes; shape->name; shape++) {
        cJSON *value = make_value(seed, shape, &message);

        if (value)
            cJSON_AddItemToObject(json, shape->name, value);
    }
    wire_put_message(wire, number, &message);
    return json;
}

/* ---- Comparing records ---- */

static void describe(struct buf *text, const struct field *fields, const char *record)
{
    for (const struct field *field = fields; field->name; field++) {
        const void *member = record + field->offset;
        const VEC(char) *list = member;

        buf_printf(text, " %s%s=", field->name,
                   field->presence && record[field->presence - 1] ? "!" : "");
        switch (field->type) {
        case FIELD_ATOM:
        case FIELD_STRING:
            buf_puts(text, or_empty(*(const char *const *)member));
            break;
        case FIELD_BOOL:
        case FIELD_PRESENCE:
            buf_printf(text, "%d", *(const bool *)member);
            break;
        case FIELD_ENUM:
            buf_printf(text, "%d", *(const int *)member);
            break;
        case FIELD_TIME:
            buf_printf(text, "%" PRId64, *(const int64_t *)member);
            break;
        case FIELD_LABELS:
            VEC_FOR_EACH (label, (const label_vec *)member)
                buf_printf(text, "%s:%s,", label->key, or_empty(label->value));
            break;
        case FIELD_QUANTITIES:
            VEC_FOR_EACH (resource, (const resource_vec *)member)
                buf_printf(text, "%s:%a,", resource->name, (double)resource->value);
            break;
        case FIELD_OBJECT:
            describe(text, field->fields, member);
            break;
        case FIELD_LIST:
            for (size_t i = 0; i < list->count; i++)
                describe(text, field->fields, list->items + i * field->size);
            break;
        default:
            fail_msg("%s has a type that this test cannot compare", field->name);
        }
    }
}

struct records {
    const struct kind *kind;
    struct buf text;
};

static bool add_record(void *records_, struct span json, bool whole)
{
    struct records *records = records_;
    struct object *object = object_decode(records->kind, json);

    describe(&records->text, records->kind->fields, (const char *)object);
    buf_printf(&records->text, " error=%s\n", or_empty(object->error));
    object_free(records->kind, object);
    return whole;
}

static void compare(uint64_t seed, const struct kind *kind, const struct shape *shape,
                    const struct protobuf_form *form)
{
    struct records from_json = {.kind = kind}, from_protobuf = {.kind = kind};
    struct protobuf_list list = {form, SIZE_MAX, add_record, .context = &from_protobuf};
    struct buf items = {0};
    uint64_t state = seed << 32;

    for (unsigned count = pick(&state, 4); count; count--) {
        char *json = json_finish(make_message(&state, shape, 2, &items));

        add_record(&from_json, span_of(json), true);
        free(json);
    }

    struct buf answer = wire_list(&items);
    for (size_t at = 0, size; at < answer.size; at += size) {
        size = 1 + pick(&state, (unsigned)MIN(answer.size - at, seed % 2 ? 9 : 9000));
        assert_true(protobuf_list_feed(&list, (struct span){answer.data + at, size}));
    }
    assert_true(protobuf_list_is_complete(&list));
    assert_string_equal(buf_text(&list.envelope), "{\"metadata\":{\"resourceVersion\":\"7\"}}");
    if (strcmp(buf_text(&from_json.text), buf_text(&from_protobuf.text)) != 0)
        fail_msg("seed %" PRIu64 ": JSON gives\n%s\nand protobuf\n%s", seed,
                 buf_text(&from_json.text), buf_text(&from_protobuf.text));
    protobuf_list_reset(&list);
    buf_free(&answer);
    buf_free(&from_json.text);
    buf_free(&from_protobuf.text);
}

TEST(both_formats_give_the_same_records)
{
    for (uint64_t seed = 1; seed <= property_seeds(300); seed++) {
        compare(seed, kind_of(KIND_POD), pod, &pod_protobuf);
        compare(seed, kind_of(KIND_TOPOLOGY_POD), pod, &pod_protobuf);
        compare(seed, kind_of(KIND_NODE), node, &node_protobuf);
    }
}

static void require_numbers(const struct field *fields, const struct protobuf_field *known)
{
    for (const struct field *field = fields; field->name; field++) {
        const struct protobuf_field *found = known;

        while (found->name && strcmp(found->name, field->name) != 0)
            found++;
        if (!found->name)
            fail_msg("%s is read from JSON, and has no number in protobuf_fields.c", field->name);
        if (found->fields && field->fields)
            require_numbers(field->fields, found->fields);
    }
}

TEST(every_field_that_is_read_has_a_number)
{
    require_numbers(kind_of(KIND_POD)->fields, pod_protobuf.fields);
    require_numbers(kind_of(KIND_TOPOLOGY_POD)->fields, pod_protobuf.fields);
    require_numbers(kind_of(KIND_NODE)->fields, node_protobuf.fields);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_formats_give_the_same_records),
        cmocka_unit_test(every_field_that_is_read_has_a_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
