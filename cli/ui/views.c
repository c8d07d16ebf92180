#include "views.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../cluster/answers.h"
#include "../cluster/decisions.h"
#include "../command.h"
#include "../output/terminal.h"
#include "../why/subject.h"
#include "../why/warnings.h"
#include "cohortd/json_walk.h"

/* A page asks twice: for what is quick, and with "thorough" for forecasts and remedies too. */
#define TIME_TO_BE_THOROUGH (3 * SECOND)
#define PAGE_SIZE 50
#define DECISIONS_SHOWN 200

/* ---- Parameters ---- */

struct view_request view_request_make(const struct page_view *view,
                                      const struct server_request *from)
{
    struct view_request request = {view, .parameters = cJSON_CreateObject()};

    VEC_FOR_EACH (field, &from->parameters)
        if (*field->value)
            json_set(request.parameters, field->name, cJSON_CreateString(field->value));
    buf_append(&request.body, from->body.data, from->body.size);
    return request;
}

void view_request_destroy(struct view_request *request)
{
    cJSON_Delete(request->parameters);
    buf_free(&request->body);
}

static const char *parameter(const struct view_request *request, const char *name)
{
    return json_get_string(request->parameters, name);
}

/* The first for any other text. */
static int choice(const struct view_request *request, const char *name, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (string_equal(parameter(request, name), choices[i]))
            return i;
    return 0;
}

static int64_t time_allowed(const struct view_request *request)
{
    return parameter(request, "thorough") ? TIME_TO_BE_THOROUGH : 0;
}

/* Takes over `answer`, which may be NULL, and returns `error`. */
static char *print_answer(cJSON *answer, char *error)
{
    JSON_FOR_EACH (gap, answer, "gaps")
        tell("%s", or_empty(cJSON_GetStringValue(gap)));

    char *text = answer ? json_finish(answer) : NULL;
    fputs(or_empty(text), stdout);
    free(text);
    return error;
}

/* ---- The views ---- */

static char *print_command(const struct view_request *request, struct cluster *cluster,
                           struct options *options)
{
    char *operands[] = {(char *)parameter(request, "name"), NULL}, **given = options->operands;

    options->operands = operands;

    char *error = command_find(request->view->name)->run(options, cluster);
    options->operands = given;
    return error;
}

static char *print_plan(const struct view_request *request, struct cluster *cluster,
                        struct options *options)
{
    int fd = memfd_create("manifests", 0);

    if (fd < 0 || pwrite(fd, request->body.data, request->body.size, 0) < 0 ||
        dup2(fd, STDIN_FILENO) < 0)
        return xasprintf("cannot keep the manifests: %s", strerror(errno));
    VEC_PUSH(&options->files, "-");
    return plan_command.run(options, cluster);
}

static struct usage_query usage_query_of(const struct view_request *request)
{
    return (struct usage_query){parameter(request, "from"), parameter(request, "to"),
                                parameter(request, "namespace"),
                                choice(request, "by", usage_grouping_names), .is_daily = true};
}

static char *print_usage(const struct view_request *request, struct cluster *cluster,
                         struct options *options UNUSED)
{
    struct usage_query query = usage_query_of(request);
    cJSON *answer;
    char *error = answer_usage(cluster, &query, &answer);

    return print_answer(answer, error);
}

static char *print_usage_csv(const struct view_request *request, struct cluster *cluster,
                             struct options *options)
{
    struct usage_query query = usage_query_of(request);

    options->output = OUTPUT_CSV;
    options->from = query.from;
    options->to = query.to;
    options->by = query.by;
    return usage_command.run(options, cluster);
}

static char *print_queue(const struct view_request *request, struct cluster *cluster,
                         struct options *options)
{
    size_t page = strtoul(or_empty(parameter(request, "page")), NULL, 10);
    struct queue_query query = {parameter(request, "name"), options->namespace,
                                MIN(page, INT32_MAX) * PAGE_SIZE, PAGE_SIZE, .with_running = true};
    cJSON *answer;
    char *error = answer_queue(cluster, &query, time_allowed(request), &answer);

    return print_answer(answer, error);
}

static char *print_why(const struct view_request *request, struct cluster *cluster,
                       struct options *options UNUSED)
{
    const char *kind = parameter(request, "kind"), *name = parameter(request, "name");
    struct subject subject;

    if (!kind || !name)
        return xasprintf("the link must name a kind and a job");

    char *error = subject_find(cluster, span_of(kind), name, &subject);
    if (error)
        return error;

    int64_t time = time_allowed(request);
    cJSON *warnings = warnings_read(cluster, time ? subject.job_uid : NULL);
    cJSON *answer = answer_why(cluster, subject.workload, time, time);

    json_set(answer, "warnings", warnings);
    return print_answer(answer, NULL);
}

static char *print_events(const struct view_request *request, struct cluster *cluster,
                          struct options *options)
{
    struct decision_query query = {
        options->namespace, parameter(request, "queue"), parameter(request, "workload"),
        choice(request, "type", decision_filter_names), .limit = DECISIONS_SHOWN};
    cJSON *answer;
    char *error = decisions_read(cluster, &query, &answer);

    return print_answer(answer, error);
}

static char *print_troubles(const struct view_request *request UNUSED, struct cluster *cluster,
                            struct options *options UNUSED)
{
    return print_answer(find_troubles(cluster), NULL);
}

static char *print_search(const struct view_request *request, struct cluster *cluster,
                          struct options *options UNUSED)
{
    return print_answer(search_names(cluster->store, or_empty(parameter(request, "text"))), NULL);
}

const struct page_view *view_find(const char *name)
{
    static const struct page_view views[] = {
        {"tree", .print = print_command},     {"topology", .print = print_command},
        {"clusters", .print = print_command}, {"plan", print_plan, .takes_body = true},
        {"usage", .print = print_usage},      {"usage.csv", print_usage_csv, .is_text = true},
        {"queue", .print = print_queue},      {"why", .print = print_why},
        {"events", .print = print_events},    {"troubles", .print = print_troubles},
        {"search", .print = print_search},
    };

    for (size_t i = 0; i < ARRAY_SIZE(views); i++)
        if (strcmp(views[i].name, name) == 0)
            return &views[i];
    return NULL;
}

char *view_print(const struct view_request *request, struct cluster *cluster)
{
    const struct options *given = cluster->options;
    struct options options = *given;

    options.output = OUTPUT_JSON;
    options.namespace = parameter(request, "namespace");
    if (options.namespace)
        string_replace(&cluster->namespace, xstrdup(options.namespace));
    cluster->options = &options;
    cluster_inherit(cluster);

    char *error = request->view->print(request, cluster, &options);
    cluster->options = given;
    return error;
}
