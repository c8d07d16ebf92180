/* Finds its way around JSON text without building a tree.
 *
 * The scanner only tells where values begin and end; cJSON judges the syntax of those that are
 * kept. On malformed text it stops early, and never reads outside the span. */
#ifndef COHORTD_SCAN_H
#define COHORTD_SCAN_H

#include "cohortd/util.h"

/* How far into an object or an array some text has led. Start with it zeroed. */
struct nesting {
    int64_t depth;
    bool in_string, escaped;
};

/* Reads on in an object or an array, from its opening bracket or from where the last call left off.
 * Returns just past its closing bracket, or NULL if the text ends first. */
const char *scan_to_closer(struct nesting *nesting, const char *at, const char *end);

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

/* The same in steps, for a caller that goes into some values: the text is then read only once.
 * Each of the first two stops before a value. Take that whole, or enter it and later leave it. */
bool scan_to_member(struct scanner *scanner, struct span *name);
bool scan_to_item(struct scanner *scanner);
bool scan_take(struct scanner *scanner, struct span *value);
/* Does nothing unless the value starts with `opener`. */
bool scan_enter(struct scanner *scanner, char opener, struct scanner *inner);
/* Once `inner` has no more to give. If it has failed, so does `scanner`. */
void scan_leave(struct scanner *scanner, const struct scanner *inner);

/* The value of the first member called `name`; empty if there is none. */
struct span scan_member(struct span object, const char *name);

/* The same for a dotted path. */
struct span scan_at(struct span object, const char *path);

/* The text of a value or a member that is a string, still escaped; empty if it is not. */
struct span scan_text(struct span value);
struct span scan_string(struct span object, const char *name);

#endif
