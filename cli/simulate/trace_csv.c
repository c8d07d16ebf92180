/* A trace as a table, with a header. */
#include <csv.h>
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "cohortd/clock.h"
#include "cohortd/json.h"
#include "cohortd/labels.h"
#include "trace.h"

/* A title may stand above the header. */
#define LAST_HEADER_LINE 20
#define MAX_COLUMNS 1000

#define DIGITS "0123456789"

enum meaning {
    NAME,
    SUBMIT,
    DURATION,
    QUEUE,
    LIMIT,
    PRIORITY,
    MEANING_COUNT,
    REQUIRED_COUNT = QUEUE
};

static const char *const meanings[MEANING_COUNT] = {"name",  "submit", "duration",
                                                    "queue", "limit",  "priority"};

/* As the published GPU traces have them. */
static const char *const aliases[MEANING_COUNT] = {"job_id", "submission_time"};

struct reader {
    struct trace *trace;
    const word_vec *mappings;
    VEC(char *) fields; /* Of the row in hand. */
    size_t line, row_line;
    char *error;

    size_t width;                  /* 0 until the header is found. */
    size_t columns[MEANING_COUNT]; /* Counted from 1. */
    VEC(struct resource_column {
        size_t index;
        atom name;
    }) resources;
    int best_found;      /* Of the required columns, in a row that was not the header. */
    const char *missing; /* One that this row lacked. */
    size_t dates, numbers;
    char delimiter;
};

/* ---- The header ---- */

static const char *mapped(const word_vec *mappings, const char *header)
{
    VEC_FOR_EACH (mapping, mappings) {
        const char *meaning = strrchr(*mapping, '=') + 1;

        if (strlen(header) == (size_t)(meaning - 1 - *mapping) &&
            strncasecmp(*mapping, header, strlen(header)) == 0)
            return meaning;
    }
    return NULL;
}

/* A column that the user has mapped to it goes first, and one with another name for it last. */
static size_t find_column(const struct reader *reader, enum meaning meaning)
{
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < reader->fields.count; i++) {
            const char *header = reader->fields.items[i], *given = mapped(reader->mappings, header);
            const char *wanted = round == 2 ? aliases[meaning] : meanings[meaning];

            if (wanted && !given != !round && strcasecmp(given ? given : header, wanted) == 0)
                return i + 1;
        }
    }
    return 0;
}

static bool is_resource_name(const char *name)
{
    return label_key_is_valid(name) &&
           (strchr(name, '/') || strcmp(name, "cpu") == 0 || strcmp(name, "memory") == 0 ||
            strcmp(name, "ephemeral-storage") == 0 || starts_with(name, "hugepages-"));
}

static char *add_column(struct reader *reader, size_t index)
{
    const char *header = reader->fields.items[index], *given = mapped(reader->mappings, header);
    char *name = xstrdup(given ? given : header), *error = NULL;

    if (!given && !starts_with(name, "hugepages-"))
        string_lower(name);
    for (enum meaning meaning = 0; meaning < MEANING_COUNT; meaning++)
        if (strcasecmp(name, meanings[meaning]) == 0)
            error = xasprintf("two columns are the %s", meanings[meaning]);
    VEC_FOR_EACH (column, &reader->resources)
        if (!error && strcmp(column->name, name) == 0)
            error = xasprintf("two columns are %s", name);
    if (given || is_resource_name(name)) {
        VEC_PUSH(&reader->resources, (struct resource_column){index, atom_intern(name)});
    } else if (*header) {
        buf_separate(&reader->trace->ignored, ", ");
        buf_printf(&reader->trace->ignored, "%.40s", header);
    }
    free(name);
    return error;
}

static char *check_mappings_are_used(const struct reader *reader)
{
    VEC_FOR_EACH (mapping, reader->mappings) {
        bool is_used = false;

        VEC_FOR_EACH (header, &reader->fields)
            is_used |= mapped(&(word_vec){mapping, 1, 1}, *header) != NULL;
        if (!is_used)
            return xasprintf("the header has no column for --column %s", *mapping);
    }
    return NULL;
}

static char *read_header(struct reader *reader)
{
    const char *missing = NULL;
    int found = 0;

    for (enum meaning meaning = 0; meaning < MEANING_COUNT; meaning++) {
        reader->columns[meaning] = find_column(reader, meaning);
        if (meaning < REQUIRED_COUNT && reader->columns[meaning])
            found++;
        else if (meaning < REQUIRED_COUNT && !missing)
            missing = meanings[meaning];
    }
    if (missing && found > reader->best_found) {
        reader->best_found = found;
        reader->missing = missing;
    }
    if (missing)
        return NULL;

    char *error = check_mappings_are_used(reader);
    reader->width = reader->fields.count;
    for (size_t i = 0; !error && i < reader->width; i++) {
        bool has_meaning = false;

        for (enum meaning meaning = 0; meaning < MEANING_COUNT; meaning++)
            has_meaning |= reader->columns[meaning] == i + 1;
        error = has_meaning ? NULL : add_column(reader, i);
    }
    if (!error && !reader->resources.count)
        error =
            xstrdup("no column is a resource; name one, as with --column num_gpu=nvidia.com/gpu");
    return error;
}

/* ---- Rows ---- */

static const char *field_at(const struct reader *reader, size_t index)
{
    return index < reader->fields.count ? reader->fields.items[index] : "";
}

static const char *field_for(const struct reader *reader, enum meaning meaning)
{
    return reader->columns[meaning] ? field_at(reader, reader->columns[meaning] - 1) : "";
}

static char *read_submit(struct reader *reader, int64_t *submit)
{
    const char *text = field_for(reader, SUBMIT);
    double seconds;

    if (parse_decimal(text, &seconds) && seconds >= 0 && seconds <= TRACE_LAST_SUBMIT) {
        *submit = llround(seconds * SECOND);
        reader->numbers++;
    } else if (date_parse(text, submit) && *submit >= 0) {
        reader->dates++;
    } else {
        return xasprintf("submit is \"%.40s\", and must be seconds from 0 to 10000000000, such as "
                         "90.5, or a date such as 2026-03-01 14:30:00",
                         text);
    }
    return reader->dates && reader->numbers ? xstrdup("submit has both dates and seconds") : NULL;
}

/* As Slurm and spreadsheets write it: [DAYS-]HOURS:MM:SS. */
static bool parse_clock(const char *text, double *seconds)
{
    static const struct {
        char ending;
        double scale;
    } parts[] = {{'-', 86400}, {':', 3600}, {':', 60}, {'\0', 1}};

    *seconds = 0;
    for (size_t i = strchr(text, '-') ? 0 : 1; i < ARRAY_SIZE(parts); i++) {
        size_t digits = strspn(text, DIGITS);

        if (!digits || text[digits] != parts[i].ending)
            return false;
        *seconds += strtod(text, NULL) * parts[i].scale;
        text += digits + 1;
    }
    return true;
}

static char *read_length(const struct reader *reader, enum meaning meaning, int64_t *length)
{
    const char *text = field_for(reader, meaning);
    double seconds = 0;
    bool parsed = (!*text && meaning == LIMIT) || parse_decimal(text, &seconds) ||
                  parse_clock(text, &seconds);

    if (!parsed && duration_parse_days(text, &seconds)) {
        seconds /= SECOND;
        parsed = true;
    }
    if (!parsed || seconds < 0 || seconds > TRACE_MAX_SECONDS)
        return xasprintf(
            "%s is \"%.40s\", and must be from 0 to %d seconds, such as 90.5, 1h30m or 01:30:00",
            meanings[meaning], text, TRACE_MAX_SECONDS);
    *length = llround(seconds * SECOND);
    return NULL;
}

static char *read_priority(const struct reader *reader, int32_t *priority)
{
    const char *text = field_for(reader, PRIORITY);
    double number = 0;

    if (*text &&
        (!parse_decimal(text, &number) || number != floor(number) || fabs(number) > INT32_MAX))
        return xasprintf("priority is \"%.40s\", and must be a whole number of 32 bits", text);
    *priority = (int32_t)number;
    return NULL;
}

static char *read_requests(const struct reader *reader, atom *requests)
{
    cJSON *json = cJSON_CreateObject();
    char *error = NULL;

    VEC_FOR_EACH (column, &reader->resources) {
        const char *text = field_at(reader, column->index);
        wide quantity = 0;

        if (!error && *text && (!quantity_parse(text, &quantity) || quantity < 0))
            error = xasprintf("%s is \"%.40s\", and must be a quantity such as 8, 0.5 or 16Gi",
                              column->name, text);
        if (quantity > 0)
            json_add_amount(json, column->name, column->name,
                            quantity_to_amount(column->name, quantity));
    }

    char *text = json_finish(json);
    *requests = atom_intern(text);
    free(text);
    return error;
}

/* Where spreadsheets put semicolons between fields, they put points between thousands. */
static char *check_points(const struct reader *reader, size_t index)
{
    const char *text = field_at(reader, index);
    size_t digits = strspn(text, DIGITS);

    if (reader->delimiter != ';' || *text == '0' || !digits || digits > 3 || text[digits] != '.' ||
        strspn(text + digits + 1, DIGITS) != 3 || text[digits + 4])
        return NULL;
    return xasprintf("%s could be a fraction or thousands; write %s0 or %.*s%s", text, text,
                     (int)digits, text, text + digits + 1);
}

static char *check_ambiguity(const struct reader *reader)
{
    char *error = NULL;

    if (strcasecmp(field_for(reader, NAME), "total") == 0)
        return xstrdup("this seems to be a row of totals; delete it, or give the job another name");
    for (enum meaning meaning = SUBMIT; !error && meaning < MEANING_COUNT; meaning++)
        if (meaning != QUEUE && reader->columns[meaning])
            error = check_points(reader, reader->columns[meaning] - 1);
    VEC_FOR_EACH (column, &reader->resources)
        error = error ? error : check_points(reader, column->index);
    return error;
}

static char *read_job(struct reader *reader)
{
    const char *name = field_for(reader, NAME), *queue = field_for(reader, QUEUE);
    struct trace_job *job = VEC_ADD(&reader->trace->jobs);

    *job = (struct trace_job){utf8_clip(name, SIZE_MAX), atom_intern(*queue ? queue : NULL),
                              .pods = 1, .line = reader->row_line};
    if (strcmp(job->name, name) != 0)
        return xstrdup("the name is not valid UTF-8; save the trace as CSV in UTF-8");

    char *errors[] = {check_ambiguity(reader),
                      *name ? NULL : xstrdup("the name is empty"),
                      read_submit(reader, &job->submit),
                      read_length(reader, DURATION, &job->duration),
                      read_length(reader, LIMIT, &job->limit),
                      read_priority(reader, &job->priority),
                      read_requests(reader, &job->requests)};
    return first_error(errors, ARRAY_SIZE(errors));
}

/* ---- libcsv ---- */

static void on_field(void *data, size_t size, void *reader_)
{
    struct reader *reader = reader_;
    const char *text = size ? data : "";

    for (; size && isblank((unsigned char)*text); size--)
        text++;
    while (size && isblank((unsigned char)text[size - 1]))
        size--;
    if (reader->fields.count <= MAX_COLUMNS)
        VEC_PUSH(&reader->fields, xstrndup(text, size));
}

static void forget_fields(struct reader *reader)
{
    VEC_FOR_EACH (field, &reader->fields)
        free(*field);
    vec_free(&reader->fields);
}

/* A row that stops short of a resource may have been cut off, so that is not taken for 0. */
static char *read_row(struct reader *reader)
{
    size_t width = reader->fields.count;

    if (width > MAX_COLUMNS)
        return xasprintf("it has more than the limit of %d columns", MAX_COLUMNS);
    while (reader->fields.count && !*reader->fields.items[reader->fields.count - 1])
        free(reader->fields.items[--reader->fields.count]);
    if (!reader->fields.count || (reader->fields.count == 1 && reader->fields.items[0][0] == '#'))
        return NULL;
    if (!reader->width)
        return read_header(reader);
    if (reader->fields.count > reader->width ||
        width <= reader->resources.items[reader->resources.count - 1].index)
        return xasprintf("it has %zu fields, and the header has %zu", width, reader->width);
    return read_job(reader);
}

static void on_row(int ending UNUSED, void *reader_)
{
    struct reader *reader = reader_;

    if (!reader->error)
        reader->error = read_row(reader);
    if (!reader->error)
        reader->row_line = 0;
    forget_fields(reader);
}

static void read_with(struct reader *reader, struct span text, char delimiter)
{
    struct csv_parser parser;
    bool is_sound = true;

    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    reader->delimiter = delimiter;
    reader->line = reader->row_line = 0;
    for (struct span line; is_sound && !reader->error &&
                           (reader->width || reader->line < LAST_HEADER_LINE) &&
                           take_line(&text, &line);) {
        reader->line++;
        reader->row_line = reader->row_line ? reader->row_line : reader->line;
        is_sound = csv_parse(&parser, line.data, line.size, on_field, on_row, reader) == line.size;
    }
    is_sound = is_sound && csv_fini(&parser, on_field, on_row, reader) == 0;
    if (!is_sound && reader->width && !reader->error)
        reader->error =
            xstrdup("a quote is not closed, or stands inside a field that is not quoted");
    forget_fields(reader);
    csv_free(&parser);
}

static char *check_mappings(const word_vec *mappings)
{
    VEC_FOR_EACH (mapping, mappings) {
        const char *meaning = strrchr(*mapping, '=');

        if (!meaning || meaning == *mapping || !label_key_is_valid(meaning + 1))
            return xasprintf("--column %s must be HEADER=MEANING, such as num_gpu=nvidia.com/gpu",
                             *mapping);
    }
    return NULL;
}

char *trace_parse_csv(struct span text, const word_vec *mappings, struct trace *trace)
{
    struct reader reader = {trace, mappings, .missing = meanings[NAME]};
    char *error = check_mappings(mappings);

    if (error)
        return error;
    /* The delimiter is the one that gives a header. */
    for (const char *delimiter = ",;\t|"; *delimiter && !reader.width && !reader.error; delimiter++)
        read_with(&reader, text, *delimiter);
    VEC_FOR_EACH (column, &reader.resources)
        atom_unref(column->name);
    vec_free(&reader.resources);
    if (!reader.width && !reader.error)
        return xasprintf("line 1: it is not SWF, and no header has the columns name, submit and "
                         "duration; if another stands for %s, add --column HEADER=%s",
                         reader.missing, reader.missing);
    return error_wrap(reader.error, "line %zu", reader.row_line);
}
