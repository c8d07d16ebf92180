/* A trace of jobs, read from SWF or CSV. Times are in milliseconds. */
#ifndef COHORTD_CLI_TRACE_H
#define COHORTD_CLI_TRACE_H

#include "cohortd/atom.h"
#include "cohortd/buf.h"
#include "cohortd/flags.h"

#define TRACE_MAX_BYTES (256 << 20)

/* So that no sum of times overflows, and a limit fits in a Workload. */
#define TRACE_MAX_SECONDS INT32_MAX
#define TRACE_LAST_SUBMIT 1e10

struct trace_job {
    char *name;
    atom queue;    /* As it was written, or NULL. */
    atom requests; /* Of each pod, as a JSON object. */
    int64_t submit, duration;
    int64_t limit; /* 0 for none. */
    int32_t priority, pods;
    size_t line;
};

struct trace {
    VEC(struct trace_job) jobs; /* By the time of submission, and then by name. */
    size_t skipped;
    struct buf ignored; /* The headers of the columns that have no meaning. */
};

/* `mappings` are HEADER=MEANING. An error starts with its line. Destroy the trace even then. */
char *trace_parse(struct span text, const word_vec *mappings, struct trace *trace) MUST_USE;
void trace_destroy(struct trace *trace);

/* Whether the times of submission look like the dates of a spreadsheet that lost their format. */
bool trace_may_count_days(const struct trace *trace);

/* ---- For the two formats ---- */

/* Takes the next line, with its ending. Returns false at the end. */
bool take_line(struct span *text, struct span *line);

/* A decimal number, and nothing else. */
bool parse_decimal(const char *text, double *number);

bool trace_is_swf(struct span text);
char *trace_parse_swf(struct span text, struct trace *trace) MUST_USE;
char *trace_parse_csv(struct span text, const word_vec *mappings, struct trace *trace) MUST_USE;

#endif
