/* The Standard Workload Format: a line of numbers for each job, and comments after a semicolon. */
#include <math.h>

#include "cohortd/clock.h"
#include "trace.h"

/* A spreadsheet may have put its own between the numbers. */
#define SEPARATORS " \t\r\n,;"

enum {
    SWF_NUMBER,
    SWF_SUBMIT,
    SWF_RUN_TIME = 3,
    SWF_ALLOCATED,
    SWF_PROCESSORS = 7,
    SWF_LIMIT,
    SWF_NEEDED
};

struct row {
    char *text;
    const char *name, *misfit; /* The second is a word that is no number. */
    double fields[SWF_NEEDED];
    size_t count; /* 0 for a comment, or an empty line. */
};

static struct row read_row(struct span line)
{
    struct row row = {.text = xstrndup(line.data, line.size)};
    char *rest;

    if (strchr(";#", row.text[strspn(row.text, " \t")]))
        return row;
    for (char *word = strtok_r(row.text, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        double number;

        if (!parse_decimal(word, &number) && !row.misfit)
            row.misfit = word;
        if (row.count < SWF_NEEDED)
            row.fields[row.count] = number;
        if (!row.count++)
            row.name = word;
    }
    return row;
}

bool trace_is_swf(struct span text)
{
    struct row row = {0};

    for (struct span line; !row.count && take_line(&text, &line); free(row.text))
        row = read_row(line);
    return row.count >= SWF_NEEDED && !row.misfit;
}

static char *add_job(struct trace *trace, const struct row *row, size_t line)
{
    const double *fields = row->fields;
    double processors = fields[SWF_PROCESSORS] > 0 ? fields[SWF_PROCESSORS] : fields[SWF_ALLOCATED];

    if (fields[SWF_RUN_TIME] <= 0 || processors <= 0) {
        trace->skipped++;
        return NULL;
    }
    if (fields[SWF_SUBMIT] < 0 || fields[SWF_SUBMIT] > TRACE_LAST_SUBMIT)
        return xstrdup("the submit time, in field 2, must be from 0 to 10,000,000,000 seconds");
    if (MAX(fields[SWF_RUN_TIME], fields[SWF_LIMIT]) > TRACE_MAX_SECONDS ||
        processors > INT32_MAX || processors != floor(processors))
        return xasprintf("the run time, the limit and the number of processors must be at most %d, "
                         "and the last a whole number",
                         INT32_MAX);
    VEC_PUSH(&trace->jobs,
             (struct trace_job){xstrdup(row->name), .requests = atom_intern("{\"cpu\":\"1\"}"),
                                .submit = llround(fields[SWF_SUBMIT] * SECOND),
                                .duration = llround(fields[SWF_RUN_TIME] * SECOND),
                                .limit = llround(MAX(0, fields[SWF_LIMIT]) * SECOND),
                                .pods = (int32_t)processors, .line = line});
    return NULL;
}

char *trace_parse_swf(struct span text, struct trace *trace)
{
    size_t number = 0, width = 0;
    char *error = NULL;

    for (struct span line; !error && take_line(&text, &line);) {
        struct row row = read_row(line);

        number++;
        width = width ? width : row.count;
        if (row.misfit)
            error = xasprintf("\"%.40s\" is not a number", row.misfit);
        else if (row.count && row.count != width)
            error = xasprintf("it has %zu fields, and the first job has %zu", row.count, width);
        else if (row.count)
            error = add_job(trace, &row, number);
        free(row.text);
    }
    return error_wrap(error, "line %zu", number);
}
