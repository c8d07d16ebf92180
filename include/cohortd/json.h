/* cJSON, less its traps: names are case-sensitive, allocation cannot fail, and what is parsed
 * prints with the same value. An integer of 16 digits or more is a raw node for that reason. Every
 * getter accepts NULL and a value of the wrong type. */
#ifndef COHORTD_JSON_H
#define COHORTD_JSON_H

#include <cjson/cJSON.h>

#include "cohortd/quantity.h"

/* Makes cJSON abort when memory runs out. Call once, before any other use. */
void json_init(void);

/* NULL unless `text` is exactly one JSON value. */
cJSON *json_parse(struct span text);

/* An empty object for anything that is no object, and for NULL. */
cJSON *json_parse_object(const char *text) NEVER_NULL;

/* While this is set, nodes are much cheaper, as long as all of them are soon deleted. Returns the
 * setting before. */
bool json_set_brief(bool is_brief);

char *json_print(const cJSON *json) NEVER_NULL;

/* Prints `json` and deletes it. */
char *json_finish(cJSON *json) NEVER_NULL;

/* False unless it is an integer that fits. */
bool json_to_int(const cJSON *json, int64_t *value);

cJSON *json_get(const cJSON *object, const char *name);
const char *json_get_string(const cJSON *object, const char *name);
int64_t json_get_int(const cJSON *object, const char *name, int64_t fallback);

/* Of a string or a number. 0 for anything that is not a quantity. */
wide json_get_quantity(const cJSON *value);

/* Follows a dotted path, such as "spec.template" or "spec.containers[0].image". */
cJSON *json_at(const cJSON *object, const char *path);

/* The item of an array whose "name" is `name`. */
cJSON *json_find_named(const cJSON *array, const char *name);

/* The condition of that type among a status's conditions, and whether it is True. */
cJSON *json_find_condition(const cJSON *status, const char *type);
bool json_condition_holds(const cJSON *status, const char *type);

/* The member called `name`, which is made an empty object if it is not an object. */
cJSON *json_ensure_object(cJSON *object, const char *name);

/* Adds `value`, in place of any member of that name. */
void json_set(cJSON *object, const char *name, cJSON *value);

void json_set_at(cJSON *object, const char *path, cJSON *value);

/* Makes a member of `to` a copy of that of `from`, or takes it out if `from` has none. */
void json_copy_member(cJSON *to, const cJSON *from, const char *name);

/* Copies each member of `from` into the object called `name`, which is made only if there is one.
 */
void json_merge_into(cJSON *parent, const char *name, const cJSON *from);

/* The member called `name`, which is made an empty array if it is not an array. */
cJSON *json_ensure_array(cJSON *object, const char *name);

/* Takes out what a dotted path leads to, if anything. */
void json_remove_at(cJSON *object, const char *path);

/* Adds nothing if `text` is NULL. */
void json_add_string(cJSON *object, const char *name, const char *text);
void json_add_int(cJSON *object, const char *name, int64_t value);
void json_add_time(cJSON *object, const char *name, int64_t time);
void json_add_amount(cJSON *object, const char *name, const char *resource, wide amount);

/* Appends an object to `array` and returns it. It gets a "name" unless that is NULL. */
cJSON *json_append_object(cJSON *array, const char *name);

/* Equal for equal values, whatever the order of an object's members. */
uint64_t json_digest(const cJSON *json);

/* The merge patch that turns one object into the other. */
cJSON *json_merge_diff(const cJSON *before, const cJSON *after);

/* Appends to a JSON Patch an operation that sets a member. Takes over `value`. */
void json_patch_add(cJSON *patch, const char *pointer, cJSON *value);

/* Whether the two are equal, apart from members that only `whole` has. */
bool json_contains(const cJSON *whole, const cJSON *part);

#endif
