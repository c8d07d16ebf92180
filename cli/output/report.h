/* A list of items, printed as a table, JSON, YAML or CSV.
 *
 * A command builds each item once, as JSON, and describes its table as data. An item is turned to
 * text as soon as it is added, so a long list holds no trees. */
#ifndef COHORTD_CLI_REPORT_H
#define COHORTD_CLI_REPORT_H

#include "emit.h"

enum column_unit { UNIT_PLAIN, UNIT_MILLICORES, UNIT_BYTES, UNIT_SECONDS, UNIT_HOURS };

enum column_presence {
    SHOWN_ALWAYS,
    SHOWN_IF_USED, /* Left out while every item has 0 or nothing there. */
    SHOWN_IF_WIDE,
    SHOWN_ACROSS_NAMESPACES,
};

/* A table ends with a zeroed entry. A list shows as its items, and an object as amounts. */
struct column {
    const char *heading, *path;
    enum column_unit unit;
    enum column_presence presence;
    const char *fraction; /* The path of a percentage to show beside the value. Optional. */
    bool sums_pods;
};

struct report {
    const struct options *options;
    const struct column *columns;
    bool across_namespaces;
    bool keeps_order;    /* Unless --sort-by is given. Otherwise by namespace and name. */
    bool partial;        /* Some of the cluster could not be read. */
    bool lacks_pods;     /* So a column that sums pods is only a lower bound. */
    cJSON *total;        /* Optional: one more item, which stays last. The report deletes it. */
    const char *nothing; /* Said in place of an empty table, with no full stop. */

    VEC(struct report_row) rows;
    uint64_t used_columns;
    bool sort_field_seen;
};

/* Takes over `item`. */
void report_add(struct report *report, cJSON *item);

/* Takes over an answer of explain.h, which may be NULL. Adds its items, and warns of its gaps. */
void report_add_answer(struct report *report, cJSON *answer);

/* Prints the report unless there is an `error`, and frees it. Returns that error or its own. */
char *report_finish(struct report *report, char *error) MUST_USE;

/* A new item, with its name. `namespace` may be NULL. */
cJSON *item_create(const char *name, const char *namespace);

/* Adds `part` as a percentage of `whole`, which gives 0 if that is 0. */
void item_add_fraction(cJSON *item, const char *name, wide part, wide whole);

/* Adds an object with a number for each of `amounts`. */
void item_add_amounts(cJSON *item, const char *name, const resource_vec *amounts);

/* Appends the text of `buf` to a list, and empties `buf`. */
void list_take_text(cJSON *list, struct buf *text);

#endif
