#include "decisions.h"

#include "answers.h"
#include "cohortd/json_walk.h"
#include "events.h"

#define EVICTION_PREFIX "EvictedDueTo"
#define PREEMPTED "Preempted"

/* A condition's time is cut to the second, and its Event's is not. */
#define SAME_TIME (2 * SECOND)

/* A Workload that something is known of. It may have been deleted. */
struct subject {
    struct map_entry entry;
    atom uid, queue;
    struct key key;
    int64_t last_event[2]; /* Of an eviction, and of an admission. */
};

struct decision {
    int64_t time;
    struct subject *subject;
    atom reason; /* Of an eviction; NULL for an admission. */
    atom message;
};

struct history {
    const struct store *store;
    struct map subjects; /* By UID. */
    VEC(struct decision) decisions;
    bool lacks_events, lacks_workloads;
};

/* ---- Gathering ---- */

static struct subject *subject_for(struct history *history, const char *uid, const char *namespace,
                                   const char *name)
{
    atom key = atom_intern(uid);
    struct subject *subject = map_find(&history->subjects, &key, sizeof key);

    if (!subject) {
        subject = xcalloc(1, sizeof *subject);
        subject->uid = atom_ref(key);
        subject->key = (struct key){atom_intern(namespace), atom_intern(name)};
        map_insert(&history->subjects, &subject->entry, &subject->uid, sizeof key);
    }
    atom_unref(key);
    return subject;
}

/* cohortd and Kueue both say "Admitted by ClusterQueue NAME". */
static void note_queue(struct subject *subject, const char *message)
{
    const char *lead = "ClusterQueue ", *name = strstr(message, lead);

    if (name && !subject->queue) {
        char *queue = xstrndup(name + strlen(lead), strcspn(name + strlen(lead), " ,;"));

        subject->queue = atom_intern(queue);
        free(queue);
    }
}

static struct subject *subject_of_event(struct history *history, const cJSON *event)
{
    return subject_for(history, text_at(event, "involvedObject.uid"),
                       text_at(event, "involvedObject.namespace"),
                       text_at(event, "involvedObject.name"));
}

static void note_event(void *history_, struct span json)
{
    struct history *history = history_;
    cJSON *event = json_parse(json);
    const char *reason = text_at(event, "reason"), *message = text_at(event, "message");
    struct subject *subject = subject_of_event(history, event);
    bool is_admission = strcmp(reason, "Admitted") == 0;

    if (is_admission || starts_with(reason, EVICTION_PREFIX)) {
        struct decision decision = {
            event_time(event), subject,
            atom_intern(is_admission ? NULL : reason + strlen(EVICTION_PREFIX)),
            atom_intern(message)};

        subject->last_event[is_admission] = MAX(subject->last_event[is_admission], decision.time);
        VEC_PUSH(&history->decisions, decision);
    }
    if (is_admission)
        note_queue(subject, message);
    cJSON_Delete(event);
}

static void note_name(void *history, struct span json)
{
    cJSON *event = json_parse(json);

    subject_of_event(history, event);
    cJSON_Delete(event);
}

static void note_condition(struct history *history, struct subject *subject,
                           const struct object *object, bool is_admission)
{
    const struct api_condition *condition =
        conditions_find(&object->conditions, is_admission ? "Admitted" : "Evicted");

    if (condition && condition->status == TRUTH_TRUE &&
        condition->since > subject->last_event[is_admission] + SAME_TIME)
        VEC_PUSH(&history->decisions,
                 (struct decision){condition->since, subject,
                                   atom_intern(is_admission ? NULL : or_empty(condition->reason)),
                                   atom_intern(or_empty(condition->message))});
}

/* One that is deactivated while it waits is marked as evicted too, and has lost nothing. */
static void note_workloads(struct history *history)
{
    TABLE_FOR_EACH (workload, history->store, KIND_WORKLOAD, struct workload_record) {
        const struct object *object = workload->record.object;

        if (!object)
            continue;

        struct subject *subject =
            subject_for(history, or_empty(object->uid), object->key.namespace, object->key.name);
        if (!subject->queue)
            subject->queue = atom_ref(workload_cluster_queue(workload));
        note_condition(history, subject, object, true);
        if (conditions_find(&object->conditions, "Admitted") || workload->admission)
            note_condition(history, subject, object, false);
    }
}

static char *gather(struct history *history, struct cluster *cluster,
                    const struct decision_query *query)
{
    char *fields = xasprintf(
        "involvedObject.kind=Workload,type=Normal,reason!=QuotaReserved,reason!=" PREEMPTED "%s%s",
        query->workload ? ",involvedObject.name=" : "", or_empty(query->workload));
    struct listing events = {&event_kind, query->namespace, .fields = fields, note_event, history};
    char *error = cluster_load(cluster, KINDS(KIND_WORKLOAD), NULL);

    if (!error)
        error = cluster_load(cluster, KINDS(KIND_LOCAL_QUEUE), NULL);
    if (!error)
        error = cluster_list(cluster, &events);
    if (!error && !events.found && !cluster->kinds[KIND_WORKLOAD].served)
        error = xstrdup("permission denied: this needs list on events or workloads");

    history->lacks_events = events.partial;
    history->lacks_workloads = query->namespace ? !cluster->kinds[KIND_WORKLOAD].served
                                                : !cluster_knows(cluster, KINDS(KIND_WORKLOAD));
    cluster->quiet = true;

    /* A preemptor that has been deleted is named only by its own Events. */
    if (!error && query->namespace && !query->workload)
        error = cluster_list(cluster,
                             &(struct listing){&event_kind, .fields = "reason=PreemptedWorkload",
                                               note_name, history, .optional = true});
    note_workloads(history);
    free(fields);
    return error;
}

/* ---- Telling ---- */

/* Both controllers write "a Workload (UID ...)", in slightly different ways. */
static struct span find_mention(const char *message, struct span *uid)
{
    const char *start = strcasestr(message, "a workload (UID"),
               *end = start ? strchr(start, ')') : NULL;

    if (!end)
        return (struct span){0};
    uid->data = start + strlen("a workload (UID");
    uid->data += strspn(uid->data, ": ");
    uid->size = strcspn(uid->data, ",)");
    return (struct span){start, (size_t)(end + 1 - start)};
}

static const struct subject *find_preemptor(const struct history *history,
                                            const struct decision *decision, struct span *mention)
{
    struct span uid = span_of("");

    *mention = find_mention(decision->message, &uid);

    char *text = xstrndup(uid.data, uid.size);
    atom key = mention->data ? atom_find(text) : NULL;
    free(text);
    return key ? map_find(&history->subjects, &key, sizeof key) : NULL;
}

static cJSON *describe_subject(const struct history *history, const struct subject *subject)
{
    const struct workload_record *workload =
        store_find(history->store, KIND_WORKLOAD, subject->key);
    bool exists =
        workload && workload->record.exists && workload->record.object->uid == subject->uid;
    cJSON *item = exists ? workload_item(workload) : cJSON_CreateObject();

    if (!exists) {
        json_add_string(item, "name", subject->key.name);
        json_add_string(item, "namespace", subject->key.namespace);
        cJSON_AddTrueToObject(item, "deleted");
    }
    json_add_string(item, "clusterQueue", subject->queue);
    return item;
}

static void add_preemptor(cJSON *item, const struct history *history,
                          const struct decision *decision)
{
    struct span mention;
    const struct subject *preemptor = find_preemptor(history, decision, &mention);

    if (!preemptor) {
        cJSON_AddNullToObject(item, "preemptor");
        return;
    }

    char *message =
        xasprintf("%.*s%s/%s%s", (int)(mention.data - decision->message), decision->message,
                  preemptor->key.namespace, preemptor->key.name, mention.data + mention.size);
    json_set(item, "preemptor", describe_subject(history, preemptor));
    json_set(item, "message", cJSON_CreateString(message));
    free(message);
}

static bool is_preemption(const struct decision *decision)
{
    return string_equal(decision->reason, PREEMPTED);
}

static cJSON *describe(const struct history *history, const struct decision *decision)
{
    cJSON *item = describe_subject(history, decision->subject);
    const char *event = decision->reason ? "Evicted" : "Admitted";

    json_add_time(item, "time", decision->time);
    json_add_string(item, "event", is_preemption(decision) ? PREEMPTED : event);
    json_add_string(item, "reason", decision->reason);
    json_add_string(item, "message", decision->message);
    if (is_preemption(decision))
        add_preemptor(item, history, decision);
    return item;
}

static bool is_about(const struct subject *subject, const struct decision_query *query)
{
    return subject &&
           (!query->namespace || string_equal(subject->key.namespace, query->namespace)) &&
           (!query->workload || string_equal(subject->key.name, query->workload)) &&
           (!query->cluster_queue || string_equal(subject->queue, query->cluster_queue));
}

static bool is_wanted(const struct history *history, const struct decision *decision,
                      const struct decision_query *query)
{
    bool is_of_type[] = {
        [DECISIONS_ALL] = true,
        [DECISIONS_ADMISSIONS] = !decision->reason,
        [DECISIONS_PREEMPTIONS] = is_preemption(decision),
        [DECISIONS_EVICTIONS] = decision->reason != NULL,
    };

    return is_of_type[query->filter] && is_about(decision->subject, query) &&
           (!query->since || decision->time >= history->store->now - query->since);
}

/* An eviction makes room for the admission that has the same time. */
static int by_time(const void *a_, const void *b_)
{
    const struct decision *a = a_, *b = b_;
    int order = COMPARE(a->time, b->time);

    if (!order)
        order = COMPARE(!a->reason, !b->reason);
    return order ? order : key_compare(a->subject->key, b->subject->key);
}

static cJSON *tell_of(struct history *history, const struct decision_query *query)
{
    cJSON *answer = cJSON_CreateObject(), *items = cJSON_AddArrayToObject(answer, "items");
    size_t total = 0, seen = 0;

    VEC_SORT(&history->decisions, by_time);
    VEC_FOR_EACH (decision, &history->decisions)
        total += is_wanted(history, decision, query);
    VEC_FOR_EACH (decision, &history->decisions)
        if (is_wanted(history, decision, query) && (!query->limit || ++seen + query->limit > total))
            cJSON_AddItemToArray(items, describe(history, decision));
    json_add_int(answer, "total", (int64_t)total);
    if (history->lacks_events)
        answer_add_gap(answer, "you may not list all Events, and without them only the last "
                               "admission and eviction of each Workload are known");
    if (history->lacks_workloads)
        answer_add_gap(answer, "you may not list all Workloads, and without them nothing is known "
                               "once its Event has expired");
    return answer;
}

static void history_destroy(struct history *history)
{
    VEC_FOR_EACH (decision, &history->decisions) {
        atom_unref(decision->reason);
        atom_unref(decision->message);
    }
    vec_free(&history->decisions);
    MAP_FOR_EACH (subject, &history->subjects, struct subject) {
        map_remove(&history->subjects, &subject->entry);
        atom_unref(subject->uid);
        atom_unref(subject->queue);
        key_unref(subject->key);
        free(subject);
    }
}

char *decisions_read(struct cluster *cluster, const struct decision_query *query, cJSON **answer)
{
    struct history history = {.store = cluster->store};
    char *error = gather(&history, cluster, query);

    *answer = error ? NULL : tell_of(&history, query);
    history_destroy(&history);
    return error;
}
