/* `simulate`: what some quotas would make of a trace of jobs, with no cluster. */
#include <errno.h>

#include "../command.h"
#include "../manifest/input.h"
#include "../output/emit.h"
#include "../output/spreadsheet.h"
#include "../output/table.h"
#include "../simulate/simulation.h"
#include "cohortd/json_walk.h"

enum style { STYLE_COUNT, STYLE_DURATION, STYLE_RATIO, STYLE_PERCENT };

static const struct figure_column {
    const char *heading, *name;
    enum style style;
} figures[] = {
    {"JOBS", "jobs", STYLE_COUNT},
    {"NEVER-ADMITTED", "neverAdmitted", STYLE_COUNT},
    {"MEAN-WAIT", "meanWaitSeconds", STYLE_DURATION},
    {"MAX-WAIT", "maxWaitSeconds", STYLE_DURATION},
    {"SLOWDOWN", "boundedSlowdown", STYLE_RATIO},
    {"UTILIZATION", "utilization", STYLE_PERCENT},
    {"EVICTIONS", "evictions", STYLE_COUNT},
    {"CUT-OFF", "cutOff", STYLE_COUNT},
};

#define ALL_QUEUES "(all)"

/* ---- Tables ---- */

/* `item` may be NULL. */
static void add_figure(struct table *table, const cJSON *item, const struct figure_column *figure)
{
    double number = item ? number_of(json_get(item, figure->name)) : 0;

    if (!item)
        table_add(table, COLOUR_NONE, "-");
    else if (figure->style == STYLE_DURATION)
        table_add(table, COLOUR_NONE, "%s", duration_format((int64_t)(number * SECOND)).text);
    else if (figure->style == STYLE_PERCENT)
        table_add(table, COLOUR_NONE, "%.1f%%", number * 100);
    else
        table_add(table, COLOUR_NONE, "%.*f", figure->style == STYLE_RATIO, number);
}

static void add_row(struct table *table, const char *name, const cJSON *item)
{
    table_add(table, COLOUR_NONE, "%s", name);
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        add_figure(table, item, &figures[i]);
}

static void draw_one(struct table *table, const cJSON *summary, bool has_headings)
{
    table->width = 1 + ARRAY_SIZE(figures);
    for (size_t i = 0; has_headings && i < table->width; i++)
        table_add(table, COLOUR_NONE, "%s", i ? figures[i - 1].heading : "QUEUE");
    JSON_FOR_EACH (queue, summary, "queues")
        add_row(table, text_at(queue, "name"), queue);
    if (cJSON_GetArraySize(json_get(summary, "queues")) != 1)
        add_row(table, ALL_QUEUES, summary);
}

/* With no `queue`, the figures of the whole. */
static void add_block(struct table *table, const cJSON *summaries, const char *queue)
{
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
        const char *name = queue ? queue : ALL_QUEUES;

        table_add(table, COLOUR_NONE, "%s", i ? "" : name);
        table_add(table, COLOUR_NONE, "%s", figures[i].heading);
        for (const cJSON *summary = summaries->child; summary; summary = summary->next)
            add_figure(table, queue ? json_find_named(json_get(summary, "queues"), queue) : summary,
                       &figures[i]);
    }
}

static void draw_side_by_side(struct table *table, const cJSON *summaries,
                              const struct options *options)
{
    atom_vec queues = {0};

    table->width = 2 + options->files.count;
    if (!options->no_headers) {
        table_add(table, COLOUR_NONE, "QUEUE");
        table_add(table, COLOUR_NONE, "FIGURE");
        VEC_FOR_EACH (file, &options->files)
            table_add(table, COLOUR_NONE, "%s", input_name(*file));
    }
    add_block(table, summaries, NULL);
    for (const cJSON *summary = summaries->child; summary && options->output == OUTPUT_WIDE;
         summary = summary->next)
        JSON_FOR_EACH (queue, summary, "queues")
            if (!atoms_contain(&queues, atom_find(text_at(queue, "name"))))
                VEC_PUSH(&queues, atom_intern(text_at(queue, "name")));
    VEC_FOR_EACH (queue, &queues)
        add_block(table, summaries, *queue);
    atoms_free(&queues);
}

/* Takes over `summaries`. */
static void print_summaries(cJSON *summaries, const struct options *options)
{
    cJSON *document = cJSON_CreateObject();
    struct table table = {0};
    struct buf out = {0};

    cJSON_AddItemToObject(document, "items", summaries);
    if (!output_is_table(options)) {
        emit_document(&out, cJSON_Duplicate(options->compare ? document : summaries->child, true),
                      options->output);
    } else {
        if (options->compare)
            draw_side_by_side(&table, summaries, options);
        else
            draw_one(&table, summaries->child, !options->no_headers);
        table_finish(&table, &out);
    }
    print_buf(&out);
    cJSON_Delete(document);
}

/* ---- The runs ---- */

/* `configuration` may be NULL. */
static void put_runs(struct buf *out, const struct simulation *simulation,
                     const char *configuration)
{
    VEC_FOR_EACH (run, &simulation->runs) {
        const struct trace_job *job = &simulation->trace->jobs.items[run->job];

        put_csv_text(out, job->name);
        buf_printf(out, ",%.15g,%.15g,%.15g%s", (double)job->submit / SECOND,
                   (double)run->start / SECOND, (double)run->end / SECOND,
                   configuration ? "," : "");
        put_csv_text(out, or_empty(configuration));
        buf_put_char(out, '\n');
    }
}

static char *write_runs(const struct options *options, const struct buf *runs)
{
    FILE *file = fopen(options->jobs_out, "we");
    bool is_written =
        file &&
        fprintf(file, "name,submit,start,end%s\n", options->compare ? ",configuration" : "") > 0 &&
        fwrite(buf_text(runs), 1, runs->size, file) == runs->size;

    if ((file && fclose(file)) || !is_written)
        return xasprintf("cannot write %s: %s", options->jobs_out, strerror(errno));
    return NULL;
}

/* ---- The command ---- */

static char *read_trace(const struct options *options, struct trace *trace)
{
    struct buf text = {0};
    char *error = input_read(options->trace, TRACE_MAX_BYTES, &text);

    if (!error)
        error = trace_parse(buf_span(&text), &options->columns, trace);
    if (!error && trace->skipped)
        tell("Skipped, with no run time or no processors: %zu of the trace's rows", trace->skipped);
    if (!error && trace_may_count_days(trace))
        tell("Warning: submit is read as seconds, but looks like a spreadsheet's count of days. "
             "If it is, save it as dates such as 2026-03-01 14:30:00");
    if (!error && trace->ignored.size)
        tell("Warning: these columns are not read: %.400s. --column HEADER=RESOURCE reads one",
             trace->ignored.data);
    buf_free(&text);
    return error_wrap(error, "%s", input_name(options->trace));
}

static char *simulate(const struct options *options, const word_vec *files,
                      const struct trace *trace, cJSON *summaries, struct buf *runs)
{
    const char *name = options->compare ? input_name(files->items[0]) : NULL;
    struct simulation simulation = {0};
    struct manifest_set set = {0};

    manifests_read(&set, files, options->recursive);
    manifests_take_settings(&set);
    manifests_check_schemas(&set);
    manifests_check_together(&set);
    manifests_tell_problems(&set);

    char *error = set.errors ? xstrdup("these manifests could not be applied")
                             : simulation_run(&simulation, &set, trace, options);
    if (!error) {
        cJSON *summary = simulation_summary(&simulation);

        json_add_string(summary, "name", name);
        cJSON_AddItemToArray(summaries, summary);
        simulation_tell_of_those_left(&simulation);
        if (options->jobs_out)
            put_runs(runs, &simulation, name);
    }
    simulation_destroy(&simulation);
    manifests_destroy(&set);
    return name ? error_wrap(error, "with %s", name) : error;
}

static char *check_options(const struct options *options)
{
    size_t from_stdin = strcmp(options->trace, "-") == 0;

    VEC_FOR_EACH (file, &options->files)
        from_stdin += strcmp(*file, "-") == 0;
    if (from_stdin > 1)
        return xstrdup("only one of the files can be standard input");
    if (options->compare && options->files.count < 2)
        return xstrdup("--compare needs -f twice, once for each configuration");
    return NULL;
}

static char *run(const struct options *options, struct cluster *cluster UNUSED)
{
    cJSON *summaries = cJSON_CreateArray();
    struct trace trace = {0};
    struct buf runs = {0};
    char *error = check_options(options);

    if (!error)
        error = read_trace(options, &trace);
    if (!error && !options->compare)
        error = simulate(options, &options->files, &trace, summaries, &runs);
    VEC_FOR_EACH (file, &options->files)
        if (!error && options->compare)
            error = simulate(options, &(word_vec){file, 1, 1}, &trace, summaries, &runs);
    if (!error && options->jobs_out)
        error = write_runs(options, &runs);
    if (error)
        cJSON_Delete(summaries);
    else
        print_summaries(summaries, options);
    trace_destroy(&trace);
    buf_free(&runs);
    return error;
}

const struct command simulate_command = {
    .name = "simulate",
    .summary = "Replay a trace of jobs against some quotas, with no cluster",
    .flags = FLAGS_FILES | FLAGS_TRACE | FLAGS_OUTPUT | FLAGS_SCHEDULER,
    .run = run,
};
