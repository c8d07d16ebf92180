/* A store that tests fill with objects written as YAML. */
#ifndef COHORTD_TESTS_SUPPORT_CLUSTER_H
#define COHORTD_TESTS_SUPPORT_CLUSTER_H

#include "cohortd/views.h"
#include "test.h"

#define START_TIME INT64_C(1767225600000) /* 2026-01-01T00:00:00Z */

char *yaml_to_json(const char *yaml) NEVER_NULL;

struct store *cluster_create(void);

/* Frees the store, and checks that nothing else is left. */
void cluster_free(struct store *store);

/* `name` is "name" or "namespace/name". `format` gives the members beside the metadata; it may
 * start with more metadata, which a "|" then ends. Both settle the store. */
void put(struct store *store, enum kind_id kind, const char *name, const char *format, ...)
    PRINTF_FORMAT(4, 5);
void drop(struct store *store, enum kind_id kind, const char *name);

/* The JSON that put() would give to the store. */
char *object_json(const char *name, const char *body) NEVER_NULL;

/* Pieces of YAML. */
#define QUOTA(resource, ...)                         \
    "resourceGroups: [{coveredResources: [" resource \
    "], flavors: [{name: f, resources: [{name: " resource ", nominalQuota: " __VA_ARGS__ "}]}]}]"
#define READY "conditions: [{type: Ready, status: 'True'}]"
#define ASKS(requests) "containers: [{name: c, resources: {requests: {" requests "}}}]"
#define IN_COHORT(name) "labels: {cohortd.io/cohort: " name "} |"
#define IN_QUEUE(name) "labels: {kueue.x-k8s.io/queue-name: " name "} |"

/* A cohort, or else a queue. */
struct member *member_named(const struct store *store, const char *name);
struct cell *cell_named(const struct store *store, const char *member, const char *flavor,
                        const char *resource);

/* The figure in flavor "f", as status would give it. */
#define assert_figure(store, member, resource, figure, expected)                             \
    assert_string_equal(                                                                     \
        amount_format(resource, cell_figure(store, cell_named(store, member, "f", resource), \
                                            FIGURE_##figure))                                \
            .text,                                                                           \
        expected)

/* Frees the condition. */
void assert_condition(struct condition condition, const char *reason, const char *part_of_message);

#endif
