/* Validates a tree against the OpenAPI schema of a CRD, and fills in its defaults. */
#ifndef COHORTD_CLI_OPENAPI_H
#define COHORTD_CLI_OPENAPI_H

#include "cohortd/map.h"
#include "manifest.h"

struct validator {
    struct manifest_set *set;
    const struct manifest *manifest;
    struct buf path;
    bool fields_only; /* For a part that the server drops, and where only unknown fields count. */
    struct map patterns;
};

void openapi_validate(struct validator *validator, const cJSON *schema, cJSON *value);

/* The same for the member `name` of an object, if it is there. */
void openapi_validate_member(struct validator *validator, const cJSON *schema, cJSON *object,
                             const char *name);

bool openapi_matches(struct validator *validator, const char *pattern, const char *text);
void validator_destroy(struct validator *validator);

/* Whether the CEL rule holds for `self` when an object is created. False for a rule that is not
 * known here, so that a new one cannot pass unchecked. */
bool rule_holds(const cJSON *rule, const cJSON *self);

/* The text of crds/, which the build puts here. */
extern const unsigned char embedded_crds[];
extern const size_t embedded_crds_size;

#endif
