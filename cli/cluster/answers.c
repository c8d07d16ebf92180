#include "answers.h"

#include "../output/terminal.h"
#include "../why/remedy.h"
#include "cohortd/json_walk.h"
#include "cohortd/visibility_api.h"
#include "fetch.h"

/* ---- Asking the controller ---- */

/* `namespace` may be NULL for all. */
static struct buf question_path(const char *namespace, const char *question)
{
    struct buf path = {0};

    buf_puts(&path, "/apis/" ANSWERS_GROUP "/" ANSWERS_VERSION);
    if (namespace) {
        buf_puts(&path, "/namespaces/");
        buf_put_url_escaped(&path, namespace);
    }
    buf_printf(&path, "/answers/%s?", question);
    return path;
}

static void add_count(struct buf *path, const char *name, size_t count)
{
    if (count)
        buf_printf(path, "&%s=%zu", name, count);
}

/* Frees the path. Returns NULL if there is no answer. Most clusters do not serve the API, and a
 * refusal says only what the caller knows already, so those two are not worth a word. */
static cJSON *ask(struct cluster *cluster, struct buf *path)
{
    cJSON *object, *answer;
    struct outcome outcome = fetch_object(cluster, path->data, &object);

    if (outcome.error && outcome.status != 403 && outcome.status != 404)
        tell("Warning: the controller did not answer: %s", outcome.error);
    answer = cJSON_DetachItemFromObjectCaseSensitive(object, "answer");
    if (answer)
        json_set(answer, "source", cJSON_CreateString("controller"));
    cJSON_Delete(object);
    free(outcome.error);
    buf_free(path);
    return answer;
}

static bool is_from_controller(const cJSON *answer)
{
    return string_equal(text_at(answer, "source"), "controller");
}

void answer_add_gap(cJSON *answer, const char *text)
{
    cJSON_AddItemToArray(json_ensure_array(answer, "gaps"), cJSON_CreateString(text));
}

bool answer_is_partial(const struct cluster *cluster, const cJSON *answer)
{
    return first_at(answer, "gaps") || (cluster_is_partial(cluster) && !is_from_controller(answer));
}

static struct inquiry inquiry_here(const struct cluster *cluster, int64_t forecast_time)
{
    return (struct inquiry){cluster->store, cluster_is_partial(cluster), .clock = clock_now,
                            .forecast_time = forecast_time};
}

/* ---- Why ---- */

cJSON *answer_why(struct cluster *cluster, const struct workload_record *workload,
                  int64_t forecast_time, int64_t trial_time)
{
    struct adviser adviser = {cluster, workload, .deadline = clock_now() + trial_time};
    struct inquiry inquiry = inquiry_here(cluster, forecast_time);
    cJSON *answer = NULL;

    if (inquiry.is_partial) {
        struct buf path = question_path(workload->record.key.namespace, "why");

        url_add_parameter(&path, "workload", workload->record.key.name);
        add_count(&path, "forecast", forecast_time > 0);
        answer = ask(cluster, &path);
    }
    cluster->quiet |= answer != NULL;
    if (answer)
        return answer;

    inquiry.advise = trial_time ? advise : NULL;
    inquiry.context = &adviser;
    answer = explain_workload(&inquiry, workload);
    if (adviser.gave_up)
        cJSON_AddTrueToObject(answer, "moreRemedies");
    return answer;
}

/* ---- Queues ---- */

static cJSON *ask_for_queue(struct cluster *cluster, const struct queue_query *query,
                            const char *namespace, int64_t forecast_time)
{
    struct buf path = question_path(namespace, "queue");

    url_add_parameter(&path, "clusterQueue", query->cluster_queue);
    add_count(&path, "offset", query->offset);
    add_count(&path, "limit", query->limit);
    add_count(&path, "running", query->with_running);
    add_count(&path, "forecast", forecast_time > 0);
    return ask(cluster, &path);
}

/* Deletes `more`. */
static void merge_queues(cJSON *answer, cJSON *more)
{
    static const char *const lists[][2] = {{"items", "total"}, {"running", "totalRunning"}};

    for (size_t i = 0; i < ARRAY_SIZE(lists) && json_get(more, lists[i][0]); i++) {
        cJSON *from = json_get(more, lists[i][0]), *to = json_ensure_array(answer, lists[i][0]);
        int64_t total = json_get_int(answer, lists[i][1], 0) + json_get_int(more, lists[i][1], 0);

        while (from->child)
            cJSON_AddItemToArray(to, cJSON_DetachItemViaPointer(from, from->child));
        json_set(answer, lists[i][1], cJSON_CreateNumber((double)total));
    }
    cJSON_Delete(more);
}

/* The controller answers a tenant for one namespace at a time. */
static cJSON *ask_for_each_namespace(struct cluster *cluster, const struct queue_query *query,
                                     int64_t forecast_time)
{
    atom_vec namespaces = {0};

    TABLE_FOR_EACH (workload, cluster->store, KIND_WORKLOAD, struct workload_record)
        if (workload->core.shape && !atoms_contain(&namespaces, workload->record.key.namespace))
            VEC_PUSH(&namespaces, workload->record.key.namespace);

    cJSON *answer = ask_for_queue(
        cluster, query, namespaces.count ? namespaces.items[0] : cluster->namespace, forecast_time);
    for (size_t i = 1; answer && i < namespaces.count; i++) {
        cJSON *more = ask_for_queue(cluster, query, namespaces.items[i], forecast_time);

        if (more) {
            merge_queues(answer, more);
        } else {
            cJSON_Delete(answer);
            answer = NULL;
        }
    }
    if (answer)
        answer_add_gap(answer, "this has only the namespaces that you may read");
    vec_free(&namespaces);
    return answer;
}

char *answer_queue(struct cluster *cluster, const struct queue_query *query, int64_t forecast_time,
                   cJSON **answer)
{
    struct inquiry inquiry = inquiry_here(cluster, forecast_time);
    const char *queue = query->cluster_queue;

    *answer = NULL;
    if (queue && cluster_knows(cluster, KINDS(KIND_CLUSTER_QUEUE)) &&
        !store_object(cluster->store, KIND_CLUSTER_QUEUE, cluster_key(atom_find(queue))))
        return xasprintf("there is no ClusterQueue \"%s\"", queue);
    if (inquiry.is_partial && (query->namespace || cluster_knows(cluster, KINDS(KIND_WORKLOAD))))
        *answer = ask_for_queue(cluster, query, query->namespace, forecast_time);
    else if (inquiry.is_partial)
        *answer = ask_for_each_namespace(cluster, query, forecast_time);
    cluster->quiet |= *answer != NULL;
    if (*answer)
        return NULL;

    cluster_warn_of_unread_settings(cluster);
    *answer = explain_queue(&inquiry, query);
    json_add_string(*answer, "source", inquiry.is_partial ? "status" : "computed");
    return NULL;
}

/* ---- Usage ---- */

static cJSON *ask_for_usage(struct cluster *cluster, const struct usage_query *query)
{
    bool is_narrowed = !query->namespace && !cluster_knows(cluster, KINDS(KIND_WORKLOAD));
    struct buf path = question_path(is_narrowed ? cluster->namespace : query->namespace, "usage");

    url_add_parameter(&path, "from", query->from);
    url_add_parameter(&path, "to", query->to);
    url_add_parameter(&path, "by", usage_grouping_names[query->by]);
    add_count(&path, "daily", query->is_daily);

    cJSON *answer = ask(cluster, &path);
    if (answer && is_narrowed) {
        char *gap = xasprintf("this is the usage of namespace %s alone", cluster->namespace);

        answer_add_gap(answer, gap);
        free(gap);
    }
    return answer;
}

static char *read_records(struct cluster *cluster, struct usage_survey *survey)
{
    char *months = usage_survey_selector(survey);
    struct listing records = {kind_of(KIND_USAGE_RECORD), .labels = months,
                              .visit = usage_survey_add, .context = survey, .required = true};
    char *error = cluster_list(cluster, &records);

    free(months);
    return error_wrap(error, "usage needs cohortd's CRDs, and the role cohortd-view");
}

char *answer_usage(struct cluster *cluster, const struct usage_query *query, cJSON **answer)
{
    struct usage_survey *survey;
    char *error = usage_survey_begin(cluster->store, query, &survey);

    *answer = NULL;
    if (error)
        return error;
    error = cluster_load_quotas(cluster);

    /* Someone who may read the records is not narrowed to one namespace. */
    bool has_records = cluster->kinds[KIND_USAGE_RECORD].served;
    if (!error &&
        (!has_records || (cluster_is_partial(cluster) &&
                          (query->namespace || cluster_knows(cluster, KINDS(KIND_WORKLOAD))))))
        *answer = ask_for_usage(cluster, query);
    cluster->quiet |= *answer != NULL;
    if (!error && !*answer)
        error = read_records(cluster, survey);

    cJSON *own = usage_survey_finish(survey);
    json_add_string(own, "source", "computed");
    if (error || *answer)
        cJSON_Delete(own);
    else
        *answer = own;
    return error;
}
