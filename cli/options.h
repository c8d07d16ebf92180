/* What the command line says. Each command takes some groups of flags. */
#ifndef COHORTD_CLI_OPTIONS_H
#define COHORTD_CLI_OPTIONS_H

#include "cohortd/explain.h"
#include "cohortd/kubeconfig.h"

enum output_format { OUTPUT_TABLE, OUTPUT_WIDE, OUTPUT_JSON, OUTPUT_YAML, OUTPUT_CSV };
enum decision_filter {
    DECISIONS_ALL,
    DECISIONS_ADMISSIONS,
    DECISIONS_PREEMPTIONS,
    DECISIONS_EVICTIONS
};
enum dry_run { DRY_RUN_NONE, DRY_RUN_CLIENT, DRY_RUN_SERVER };

/* Ends with NULL. */
extern const char *const decision_filter_names[];

struct options {
    struct kubectl_flags kubectl;
    const char *namespace, *namespace_label, *selector;
    int64_t request_timeout; /* 0 for none. */
    const char *cache_dir;
    bool all_namespaces, disable_compression;
    enum toggle fair_sharing;

    enum output_format output;
    const char *sort_by;
    bool no_headers, watch;
    const char *cohort, *project;

    word_vec files;
    bool recursive;

    const char *api_version, *parent, *weight, *location, *location_type;
    word_vec labels, annotations, quotas, borrowing_limits, lending_limits, clusters;

    const char *trace, *queue, *jobs_out;
    word_vec columns;
    bool compare;

    const char *from, *to;
    enum usage_grouping by;

    enum decision_filter decisions;
    int64_t since;

    enum dry_run dry_run;
    bool keeps_running;

    const char *port;
    bool no_open;

    bool help, version;
    char **operands; /* After the command's name. Ends with NULL. */
};

enum flag_group {
    FLAGS_CLUSTER = 1 << 0,
    FLAGS_NAMESPACE = 1 << 1,
    FLAGS_ALL_NAMESPACES = 1 << 2,
    FLAGS_OUTPUT = 1 << 3,
    FLAGS_LIST = 1 << 4,
    FLAGS_LEDGER = 1 << 5,
    FLAGS_SCHEDULER = 1 << 6,
    FLAGS_FILES = 1 << 7,
    FLAGS_WATCH = 1 << 8,
    FLAGS_COHORT = 1 << 9,
    FLAGS_PROJECT = 1 << 10,
    FLAGS_RENDER = 1 << 11,
    FLAGS_TRACE = 1 << 12,
    FLAGS_USAGE = 1 << 13, /* In place of FLAGS_OUTPUT. */
    FLAGS_EVENTS = 1 << 14,
    FLAGS_WRITE = 1 << 15,
    FLAGS_STOP = 1 << 16,
    FLAGS_UI = 1 << 17,
    FLAGS_EVERY = (1 << 18) - 1,
};

/* The table for a set of groups. The caller frees it. */
struct flag *options_flags(unsigned groups) NEVER_NULL;

/* Here `operands` starts with the command's name. Destroy the options even after an error. */
char *options_parse(unsigned groups, int argc, char **argv, struct options *options) MUST_USE;
void options_destroy(struct options *options);

static inline bool output_is_table(const struct options *options)
{
    return options->output <= OUTPUT_WIDE;
}

#endif
