/* Reads manifests as kubectl does, and judges them as the API server and the controller would,
 * with no cluster. Problems are collected, not returned: one bad file does not hide the next. */
#ifndef COHORTD_CLI_MANIFEST_H
#define COHORTD_CLI_MANIFEST_H

#include "cohortd/configuration.h"
#include "cohortd/flags.h"
#include "cohortd/object.h"

struct manifest {
    atom file;
    cJSON *json;       /* Once checked, with the CRD's defaults filled in. */
    enum kind_id kind; /* Once checked. KIND_NONE for one that cohortd does not know. */
    bool rejected;     /* The API server would not take it. */
    bool has_schema;   /* Otherwise little but its metadata was checked. */
};

enum severity { SEVERITY_WARNING, SEVERITY_ERROR };

struct problem {
    enum severity severity;
    atom file;
    int line;             /* 0 if there is none to give. */
    char *object, *field; /* Each may be NULL. */
    char *message;
};

/* A zeroed set is empty. */
struct manifest_set {
    VEC(struct manifest) manifests;
    VEC(struct problem) problems;
    size_t errors;
    size_t settings;                    /* How many documents were files of settings. */
    struct configuration configuration; /* The last that was sound. */
};

/* Each path is a file, a folder or "-". */
void manifests_read(struct manifest_set *set, const word_vec *paths, bool recursive);
void manifests_parse(struct manifest_set *set, const char *file, struct span text);

/* Takes over `json`. A List is replaced by its items. */
void manifests_add(struct manifest_set *set, const char *file, cJSON *json);

/* Takes out the documents that are for --config and --job-kinds, checks them, and registers their
 * kinds. No store may exist yet. */
void manifests_take_settings(struct manifest_set *set);

/* What the API server checks of each object. */
void manifests_check_schemas(struct manifest_set *set);

/* After that: what the controller checks, and what only the whole set shows. */
void manifests_check_together(struct manifest_set *set);

void manifests_destroy(struct manifest_set *set);

/* The line is that of `field`, a path such as spec.resourceGroups[0], or of as much of it as is
 * there. */
void manifest_complain(struct manifest_set *set, const struct manifest *manifest,
                       enum severity severity, const char *field, const char *format, ...)
    PRINTF_FORMAT(5, 6);

/* As a compiler would: FILE:LINE: error: OBJECT: FIELD: MESSAGE. */
char *problem_format(const struct problem *problem) NEVER_NULL;

/* Prints every problem on stderr. */
void manifests_tell_problems(const struct manifest_set *set);

/* The object as JSON, in `namespace` unless it names its own. */
char *manifest_text(const struct manifest *manifest, const char *namespace) NEVER_NULL;

#endif
