#include "trace.h"

#include "cohortd/clock.h"

#include <math.h>

/* The numbers that spreadsheets give to the first days of these years. */
#define SPREADSHEET_2000 36526
#define SPREADSHEET_2100 73051

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool take_line(struct span *text, struct span *line)
{
    size_t size = 0;

    while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r')
        size++;
    size += size + 1 < text->size && text->data[size] == '\r' && text->data[size + 1] == '\n';
    size += size < text->size;
    *line = (struct span){text->data, size};
    *text = (struct span){text->data + size, text->size - size};
    return size > 0;
}

bool parse_decimal(const char *text, double *number)
{
    char *end;

    *number = strtod(text, &end);
    return end != text && !*end && !text[strspn(text, "0123456789+-.eE")] && isfinite(*number);
}

static char *check_text(struct span text)
{
    struct span line;

    if (text.size >= 2 && memcmp(text.data, "\x1f\x8b", 2) == 0)
        return xstrdup("line 1: it is compressed; unpack it, as with zcat FILE | kubectl cohort "
                       "simulate --trace -");
    for (size_t number = 1; take_line(&text, &line); number++)
        if (memchr(line.data, '\0', line.size))
            return xasprintf("line %zu: this is not UTF-8 text; save the trace as CSV in UTF-8",
                             number);
    return NULL;
}

/* Nothing depends on the order of the rows. */
static int by_submission(const void *a_, const void *b_, void *has_numbers)
{
    const struct trace_job *a = a_, *b = b_;
    int order = COMPARE(a->submit, b->submit);

    if (!order)
        order = *(bool *)has_numbers ? strverscmp(a->name, b->name) : strcmp(a->name, b->name);
    if (!order)
        order = strcmp(or_empty(a->queue), or_empty(b->queue));
    if (!order)
        order = strcmp(a->requests, b->requests);
    if (!order)
        order = a->pods != b->pods ? COMPARE(a->pods, b->pods) : COMPARE(a->priority, b->priority);
    if (!order)
        order =
            a->limit != b->limit ? COMPARE(a->limit, b->limit) : COMPARE(a->duration, b->duration);
    return order;
}

static bool asks_for_anything(const struct trace *trace)
{
    VEC_FOR_EACH (job, &trace->jobs)
        if (strcmp(job->requests, "{}") != 0)
            return true;
    return false;
}

bool trace_may_count_days(const struct trace *trace)
{
    bool has_fractions = false;

    VEC_FOR_EACH (job, &trace->jobs) {
        if (job->submit < SPREADSHEET_2000 * SECOND || job->submit >= SPREADSHEET_2100 * SECOND)
            return false;
        has_fractions |= job->submit % SECOND != 0;
    }
    return has_fractions;
}

char *trace_parse(struct span text, const word_vec *mappings, struct trace *trace)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    char *error = check_text(text);

    *trace = (struct trace){0};
    if (error)
        return error;
    if (text.size >= mark && memcmp(text.data, BYTE_ORDER_MARK, mark) == 0)
        text = (struct span){text.data + mark, text.size - mark};

    bool is_swf = trace_is_swf(text);
    if (text.size)
        error = is_swf ? trace_parse_swf(text, trace) : trace_parse_csv(text, mappings, trace);
    if (error)
        return error;
    if (!trace->jobs.count)
        return xasprintf("there is no job in it%s",
                         trace->skipped ? " that has a run time and processors" : "");
    if (!asks_for_anything(trace))
        return xstrdup("no job asks for any resource");
    qsort_r(trace->jobs.items, trace->jobs.count, sizeof *trace->jobs.items, by_submission,
            &is_swf);
    return NULL;
}

void trace_destroy(struct trace *trace)
{
    VEC_FOR_EACH (job, &trace->jobs) {
        free(job->name);
        atom_unref(job->queue);
        atom_unref(job->requests);
    }
    vec_free(&trace->jobs);
    buf_free(&trace->ignored);
}
