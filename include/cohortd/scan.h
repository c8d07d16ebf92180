/* Finds its way around JSON text without building a tree.
 *
 * The scanner only tells where values begin and end; cJSON judges the syntax of those that are
 * kept. On malformed text it stops early, and never reads outside the span. */
#ifndef COHORTD_SCAN_H
#define COHORTD_SCAN_H

#include "cohortd/util.h"

/* The closing quote of the string whose text starts at `at`, or NULL. */
const char *scan_string_end(const char *at, const char *end);

/* Walks the members of an object, or the items of an array. */
struct scanner {
    const char *at, *end;
    char closer;
    bool failed; /* The text was malformed or cut short. */
};

/* Fails unless `json` starts with `opener`, which is '{' or '['. */
bool scan_open(struct scanner *scanner, struct span json, char opener);

/* `name` excludes the quotes, and keeps any escapes. */
bool scan_next_member(struct scanner *scanner, struct span *name, struct span *value);
bool scan_next_item(struct scanner *scanner, struct span *value);

/* The value of the first member called `name`; empty if there is none. */
struct span scan_member(struct span object, const char *name);

/* The text of a member that is a string, still escaped; empty if there is none. */
struct span scan_string(struct span object, const char *name);

#endif
