#include "cohortd/writer.h"

#include "cohortd/clock.h"
#include "cohortd/fair_queue.h"
#include "cohortd/heap.h"
#include "cohortd/list.h"
#include "cohortd/log.h"
#include "cohortd/map.h"
#include "cohortd/object.h"
#include "cohortd/scan.h"
#include "cohortd/timer.h"

#define MAX_IN_FLIGHT 12
#define MAX_MINOR_IN_FLIGHT 4 /* Leaves connections free for decisions. */
#define MAX_NEWS_IN_FLIGHT 8
#define MAX_BULK_IN_FLIGHT 2  /* Ripples and explanations must not slow the API server down. */
#define MAX_SLOW_IN_FLIGHT 32 /* Beside the others, so a slow webhook delays nothing else. */
#define SLOW_AFTER SECOND
#define SLOW_WRITE_TIMEOUT (32 * SECOND)
#define SLOW_PERIOD (600 * SECOND)
#define MAX_EVENTS 1000
#define EVENT_ATTEMPTS 5
#define FIRST_BACKOFF 100
#define LONGEST_BACKOFF (5 * SECOND)
#define LONGEST_SPACING (5 * SECOND)
#define CONDITION_SPACING 100 /* Against a condition that flaps. */
#define REVIEW_INTERVAL 50    /* How often a busy object is looked at for a change of condition. */
#define QUIET_TIME (10 * SECOND) /* After which a change of figures is news. */
#define TIME_SLICE_NS 1000000
#define NEWS_RESERVE 0.1  /* The part of the burst that only news may spend. */
#define BATCH_SECONDS 0.2 /* A spent budget is saved up for so long: a batch costs less CPU. */
#define OLDEST_EVERY 8    /* One budgeted write in so many goes by age, so that none starves. */

/* An object that has a write coming, or had one lately. Or an Event, which has no class. */
struct task {
    struct map_entry entry;
    struct task_key {
        const struct write_class *class;
        struct key key;
    } key;
    struct writer *writer;
    struct list review_link; /* To be planned, to learn its urgency. */
    struct list link;        /* In one of `ready`, or in `flying`. */
    struct deadline deadline;
    enum urgency urgency;
    bool dirty, direct, news;
    unsigned failures;
    int64_t ready_since, reviewed, written, retry_at;
    int64_t quiet_from; /* When its own figures will have been left alone for long enough. */
    struct flight *flight;
    char *event;
};

struct flight {
    struct write write;
    struct kube_request *request;
    int64_t sent_at;
    bool may_be_slow;
};

struct writer {
    struct kube_client *client;
    struct writer_options options;
    struct writer_stats stats;
    struct map tasks;
    struct list to_review, ready[URGENCY_COUNT], flying;
    struct fair_queue decisions; /* In place of ready[URGENCY_DECISION]. */
    struct heap deadlines;
    size_t minor_in_flight;
    double tokens;
    bool saving;
    int64_t refilled;
    int64_t doubt_until; /* A write that got no clear answer may take effect until then. */
    int64_t slow_until;  /* The server has lately needed more than WRITE_TIMEOUT. */
    unsigned turn;
    uv_idle_t idle;
    struct timer *timer;
};

static int64_t now_of(const struct writer *writer)
{
    return (int64_t)uv_now(kube_client_loop(writer->client));
}

static void write_destroy(struct write *write)
{
    VEC_FOR_EACH (event, &write->events)
        free(*event);
    vec_free(&write->events);
    free(write->path);
    free(write->body);
}

/* Only a write that must be quick does harm by landing late. The rest are conditional. */
static void note_doubt(struct writer *writer, const struct flight *flight)
{
    writer->doubt_until = MAX(writer->doubt_until, flight->sent_at + WRITE_TIMEOUT + SECOND);
}

static void unqueue(struct task *task)
{
    if (list_is_linked(&task->link) && !task->flight) {
        list_remove(&task->link);
        task->writer->stats.queued[task->urgency]--;
    }
}

static void end_review(struct task *task)
{
    task->writer->stats.to_review -= list_is_linked(&task->review_link);
    list_remove(&task->review_link);
}

static const void *tenant_of(const struct task *task)
{
    const struct writer_options *options = &task->writer->options;
    return options->tenant ? options->tenant(options->context, task->key.class, task->key.key)
                           : NULL;
}

static void enqueue(struct task *task, enum urgency urgency)
{
    if (list_is_linked(&task->link) && task->urgency == urgency)
        return;
    unqueue(task);
    task->urgency = urgency;
    task->ready_since = now_of(task->writer);
    task->writer->stats.queued[urgency]++;
    if (urgency == URGENCY_DECISION)
        fair_queue_put(&task->writer->decisions, tenant_of(task), &task->link);
    else
        list_append(&task->writer->ready[urgency], &task->link);
}

static void land(struct task *task)
{
    struct writer *writer = task->writer;

    writer->stats.in_flight--;
    writer->minor_in_flight -= task->urgency != URGENCY_DECISION;
    list_remove(&task->link);
    write_destroy(&task->flight->write);
    free(task->flight);
    task->flight = NULL;
}

static void free_task(struct task *task)
{
    if (task->flight) {
        note_doubt(task->writer, task->flight);
        kube_cancel(task->flight->request);
        land(task);
    }
    unqueue(task);
    end_review(task);
    heap_remove(&task->writer->deadlines, &task->deadline.node);
    if (task->key.class)
        map_remove(&task->writer->tasks, &task->entry);
    key_unref(task->key.key);
    free(task->event);
    free(task);
}

/* A task with nothing to write is kept for as long as its last write can delay the next. */
static void rest(struct task *task)
{
    int64_t until = MAX(task->written + LONGEST_SPACING, task->quiet_from);

    if (until <= now_of(task->writer)) {
        free_task(task);
        return;
    }
    unqueue(task);
    end_review(task);
    task->dirty = task->direct = false;
    task->failures = 0;
    task->retry_at = 0;
    deadlines_set(&task->writer->deadlines, &task->deadline, until);
}

static void review_at(struct task *task, int64_t due)
{
    if (due <= now_of(task->writer)) {
        if (!list_is_linked(&task->review_link)) {
            list_append(&task->writer->to_review, &task->review_link);
            task->writer->stats.to_review++;
        }
    } else if (!task->deadline.node.position || due < task->deadline.due) {
        deadlines_set(&task->writer->deadlines, &task->deadline, due);
    }
}

static bool is_expected(const struct kube_response *response)
{
    return response->status == 409 || response->status == 404;
}

static void log_failure(const struct task *task, const struct kube_response *response)
{
    /* The first failure is told, then ever fewer. */
    bool loud = !is_expected(response) && (task->failures & (task->failures - 1)) == 0;
    char *name = key_format(task->key.key);

    log_write(loud ? LEVEL_WARN : LEVEL_DEBUG, "write failed", "kind",
              task->key.class ? task->key.class->name : "Event", "object", *name ? name : NULL,
              "error", response->error, "hint",
              response->status == 403 ? "grant cohortd's user the rules of its ClusterRole" : NULL,
              NULL);
    free(name);
}

static void finish_event(struct task *task, const struct kube_response *response)
{
    bool hopeless = kube_refused(response) && response->status != 429 && response->status != 401;

    if (response->error && !hopeless && task->failures < EVENT_ATTEMPTS) {
        enqueue(task, URGENCY_EVENT);
        return;
    }
    task->writer->stats.events_dropped += response->error && response->status != 409;
    free_task(task);
}

static void on_written(void *task_, const struct kube_response *response)
{
    struct task *task = task_;
    struct writer *writer = task->writer;
    struct write *write = &task->flight->write;

    writer->stats.results[!response->error        ? WRITE_SUCCEEDED
                          : is_expected(response) ? WRITE_CONFLICTED
                                                  : WRITE_FAILED]++;
    task->failures = response->error ? task->failures + 1 : 0;
    if (response->status && now_of(writer) - task->flight->sent_at >= WRITE_TIMEOUT - SECOND)
        writer->slow_until = now_of(writer) + SLOW_PERIOD;
    if (response->error) {
        int64_t delay = backoff_delay(task->failures, FIRST_BACKOFF, LONGEST_BACKOFF);

        log_failure(task, response);
        if (!kube_refused(response))
            note_doubt(writer, task->flight);
        task->retry_at = now_of(writer) + MAX(delay, response->retry_after);
        task->dirty = true;
        /* A server that asks for patience gets it from everything that can wait. */
        writer->tokens =
            MIN(writer->tokens, response->retry_after
                                    ? -writer->options.rate * (double)response->retry_after / SECOND
                                    : writer->tokens);
    } else {
        /* A decision delays nothing that follows it. */
        if (write->urgency != URGENCY_DECISION)
            task->written = now_of(writer);
        if (write->urgency == URGENCY_COHORT_NEWS || write->urgency == URGENCY_COHORT_FIGURES)
            task->quiet_from = now_of(writer) + QUIET_TIME;
        VEC_FOR_EACH (event, &write->events)
            writer_post_event(writer, *event);
        vec_free(&write->events);
    }
    if (task->key.class)
        task->key.class->done(writer->options.context, task->key.key, write, response);
    land(task);

    if (!task->key.class)
        finish_event(task, response);
    else if (task->dirty)
        review_at(task, task->retry_at);
    else
        rest(task);
    writer_wake(writer);
}

/* Takes over `write`. */
static void send_write(struct task *task, const struct write *write)
{
    struct writer *writer = task->writer;
    bool may_be_slow = now_of(writer) < writer->slow_until && !write->must_be_quick;
    int timeout = may_be_slow ? SLOW_WRITE_TIMEOUT : WRITE_TIMEOUT;
    char *path = xasprintf("%s?timeout=%dms&fieldManager=cohortd", write->path, timeout);
    struct kube_call call = {
        .method = write->method,
        .path = path,
        .body = write->body,
        .content_type = write->content_type,
        .timeout = timeout + SECOND,
        .done = on_written,
        .context = task,
    };

    unqueue(task);
    end_review(task);
    heap_remove(&writer->deadlines, &task->deadline.node);
    list_append(&writer->flying, &task->link);
    task->urgency = write->urgency;
    task->dirty = task->direct = false;
    task->flight = xmalloc(sizeof *task->flight);
    *task->flight =
        (struct flight){*write, kube_send(writer->client, &call), now_of(writer), may_be_slow};
    writer->stats.in_flight++;
    writer->minor_in_flight += write->urgency != URGENCY_DECISION;
    writer->tokens -= write->urgency >= URGENCY_COHORT_NEWS;
    if (task->key.class && task->key.class->sent)
        task->key.class->sent(writer->options.context, task->key.key, write);
    free(path);
}

char *event_path(const char *namespace)
{
    static const struct kind events = {.plural = "events", .api_version = "events.k8s.io/v1"};
    return kind_path(&events, (struct key){namespace, NULL}, NULL);
}

static void plan_event(const struct task *task, struct write *write)
{
    struct span namespace = scan_string(scan_member(span_of(task->event), "metadata"), "namespace");
    char *name = xstrndup(namespace.data, namespace.size);

    *write = (struct write){URGENCY_EVENT, "POST", .path = event_path(name),
                            .body = xstrdup(task->event)};
    free(name);
}

/* News does not wait for having been written in a ripple, or for a condition. */
static int64_t spacing_of(const struct write *write)
{
    if (write->urgency == URGENCY_DECISION || write->urgency == URGENCY_COHORT_NEWS)
        return 0;
    return write->urgency < URGENCY_COHORT_NEWS ? CONDITION_SPACING : write->spacing;
}

static bool must_put_off(const struct task *task, enum urgency urgency)
{
    return urgency == URGENCY_EXPLANATION && task->key.class->put_off && !task->failures &&
           !list_is_linked(&task->link) &&
           task->writer->stats.queued[URGENCY_EXPLANATION] >= MAX_EXPLANATIONS;
}

/* Plans the task's write. Sends it if it has its turn at that urgency; else queues or parks it. */
static void advance(struct task *task, bool has_turn)
{
    struct writer *writer = task->writer;
    struct write write = {
        .method = "PATCH", .content_type = MERGE_PATCH, .failures = task->failures};

    end_review(task);
    task->reviewed = now_of(writer);
    if (!task->key.class) {
        plan_event(task, &write);
    } else if (!task->key.class->plan(writer->options.context, task->key.key, &write)) {
        write_destroy(&write);
        rest(task);
        return;
    }
    if (write.urgency >= URGENCY_COHORT_FIGURES && !task->direct)
        write.urgency = MAX(write.urgency, URGENCY_RIPPLE);

    if (write.urgency == URGENCY_COHORT_FIGURES && task->news)
        write.urgency = URGENCY_COHORT_NEWS;

    int64_t due = task->key.class ? MAX(task->retry_at, task->written + spacing_of(&write)) : 0;
    if (due <= now_of(writer) && has_turn && write.urgency <= task->urgency) {
        send_write(task, &write);
        return;
    }
    if (task->key.class && must_put_off(task, write.urgency)) {
        task->key.class->put_off(writer->options.context, task->key.key);
        free_task(task);
    } else if (due <= now_of(writer)) {
        enqueue(task, write.urgency);
    } else {
        unqueue(task);
        deadlines_set(&writer->deadlines, &task->deadline, due);
    }
    write_destroy(&write);
}

static struct task *first_ready(const struct writer *writer, enum urgency urgency)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that a task is unlinked when freed.
    return LIST_FRONT(&writer->ready[urgency], struct task, link);
}

static struct task *next_budgeted(struct writer *writer, enum urgency least)
{
    bool by_age = ++writer->turn % OLDEST_EVERY == 0;
    struct task *next = NULL;

    for (enum urgency urgency = URGENCY_COHORT_FIGURES; urgency <= least; urgency++) {
        struct task *task = first_ready(writer, urgency);
        if (task && (!next || (by_age && task->ready_since < next->ready_since)))
            next = task;
    }
    return next;
}

static bool budgeted_writes_wait(const struct writer *writer)
{
    for (enum urgency urgency = URGENCY_COHORT_FIGURES; urgency < URGENCY_COUNT; urgency++)
        if (writer->stats.queued[urgency])
            return true;
    return false;
}

static double news_reserve(const struct writer *writer)
{
    return NEWS_RESERVE * (writer->options.burst - 1);
}

/* What must be in the budget before anything but news may spend from it. */
static double threshold(const struct writer *writer)
{
    double batch = writer->saving ? BATCH_SECONDS * writer->options.rate : 0;
    return MIN(news_reserve(writer) + MAX(1, batch), writer->options.burst);
}

static struct task *next_minor(struct writer *writer, bool decisions_wait)
{
    /* One lane stays open to them, so that status is not silent all through a backlog. */
    bool has_lane = writer->minor_in_flight < (decisions_wait ? 1 : MAX_MINOR_IN_FLIGHT);
    bool has_news_lane = writer->minor_in_flight < (decisions_wait ? 1 : MAX_NEWS_IN_FLIGHT);
    struct task *news = writer->tokens >= 1 ? first_ready(writer, URGENCY_COHORT_NEWS) : NULL;

    if (has_news_lane && first_ready(writer, URGENCY_CONDITION) && (has_lane || news))
        return first_ready(writer, URGENCY_CONDITION);
    if (has_news_lane && news)
        return news;
    if (!has_lane)
        return NULL;

    bool has_bulk_lane = writer->minor_in_flight < MAX_BULK_IN_FLIGHT;
    enum urgency least = decisions_wait ? URGENCY_RIPPLE : URGENCY_EVENT;
    struct task *task = NULL;

    writer->saving = writer->tokens < threshold(writer);
    if (!writer->saving && budgeted_writes_wait(writer))
        task = next_budgeted(writer, has_bulk_lane ? least : URGENCY_FIGURES);
    if (task || decisions_wait || !has_bulk_lane)
        return task;
    return first_ready(writer, URGENCY_EXPLANATION);
}

static bool has_free_lane(const struct writer *writer)
{
    size_t slow = 0;

    if (writer->stats.in_flight >= MAX_IN_FLIGHT)
        LIST_FOR_EACH (task, &writer->flying, struct task, link)
            slow +=
                task->flight->may_be_slow && now_of(writer) - task->flight->sent_at >= SLOW_AFTER;
    return writer->stats.in_flight < MAX_IN_FLIGHT + MIN(slow, MAX_SLOW_IN_FLIGHT);
}

/* The next task that may be sent now. */
static struct task *next_to_send(struct writer *writer)
{
    if (!has_free_lane(writer))
        return NULL;

    bool decisions_wait = writer->stats.queued[URGENCY_DECISION] > 0;
    struct task *minor = next_minor(writer, decisions_wait);
    if (minor || !decisions_wait)
        return minor;
    return CONTAINER_OF(fair_queue_next(&writer->decisions), struct task, link);
}

static void refill(struct writer *writer)
{
    double earned = writer->options.rate * (double)(now_of(writer) - writer->refilled) / SECOND;

    writer->tokens = MIN(writer->tokens + earned, writer->options.burst);
    writer->refilled = now_of(writer);
}

static void set_timer(struct writer *writer)
{
    int64_t due = deadlines_next(&writer->deadlines);

    double wanted = writer->tokens < 1 && writer->stats.queued[URGENCY_COHORT_NEWS] ? 1
                    : budgeted_writes_wait(writer) ? threshold(writer)
                                                   : 0;

    if (wanted > 0 && writer->tokens < wanted)
        due = MIN(due, now_of(writer) + 1 +
                           (int64_t)((wanted - writer->tokens) * SECOND / writer->options.rate));
    if (writer->stats.queued[URGENCY_DECISION] && now_of(writer) < writer->slow_until)
        due = MIN(due, now_of(writer) + SLOW_AFTER);
    if (due == NEVER)
        timer_stop(writer->timer);
    else
        timer_start(writer->timer, due - now_of(writer));
}

/* Whether it is the connections, and not the budget, that hold writes back. */
static bool is_short_of_lanes(const struct writer *writer)
{
    for (enum urgency urgency = 0; urgency < URGENCY_COHORT_NEWS; urgency++)
        if (writer->stats.queued[urgency])
            return true;
    return budgeted_writes_wait(writer) && writer->tokens > writer->options.burst / 2;
}

static void run(uv_idle_t *idle)
{
    struct writer *writer = idle->data;

    uv_idle_stop(idle);
    if (!writer->options.prepare(writer->options.context))
        return;

    refill(writer);
    for (struct deadline *deadline;
         (deadline = deadlines_pop(&writer->deadlines, now_of(writer)));) {
        struct task *task = CONTAINER_OF(deadline, struct task, deadline);
        if (task->dirty)
            review_at(task, 0);
        else
            free_task(task);
    }

    uint64_t end = uv_hrtime() + TIME_SLICE_NS;
    LIST_FOR_EACH (task, &writer->to_review, struct task, review_link) {
        if (uv_hrtime() >= end)
            break;
        advance(task, false);
    }
    for (struct task *task; (task = next_to_send(writer));)
        advance(task, true);

    if (!list_is_empty(&writer->to_review))
        writer_wake(writer);
    set_timer(writer);
    kube_set_at_ease(writer->client, !is_short_of_lanes(writer));
}

void writer_wake(struct writer *writer)
{
    uv_idle_start(&writer->idle, run);
}

static void on_timer(void *writer)
{
    writer_wake(writer);
}

static struct task *create_task(struct writer *writer)
{
    struct task *task = xcalloc(1, sizeof *task);

    task->writer = writer;
    task->written = task->reviewed = now_of(writer) - LONGEST_SPACING;
    return task;
}

void writer_mark(struct writer *writer, const struct write_class *class, struct key key,
                 enum urgency hint)
{
    struct task_key wanted = {class, key};
    struct task *task = map_find(&writer->tasks, &wanted, sizeof wanted);

    if (!task) {
        task = create_task(writer);
        task->key = (struct task_key){class, key_ref(key)};
        map_insert(&writer->tasks, &task->entry, &task->key, sizeof task->key);
    }

    bool was_dirty = task->dirty;
    bool is_first_change = !task->direct && hint != URGENCY_RIPPLE;

    task->dirty = true;
    task->direct |= is_first_change;
    if (is_first_change)
        task->news =
            now_of(writer) >= task->quiet_from && !(task->flight && task->urgency < URGENCY_RIPPLE);
    if (task->flight || (was_dirty && hint == URGENCY_RIPPLE))
        return;
    if (hint == URGENCY_DECISION)
        enqueue(task, URGENCY_DECISION);
    else if (!list_is_linked(&task->link) || task->urgency > URGENCY_CONDITION)
        review_at(task, was_dirty && !is_first_change ? task->reviewed + REVIEW_INTERVAL : 0);
    writer_wake(writer);
}

void writer_post_event(struct writer *writer, char *event)
{
    if (writer->stats.queued[URGENCY_EVENT] >= MAX_EVENTS) {
        free_task(first_ready(writer, URGENCY_EVENT));
        writer->stats.events_dropped++;
    }

    struct task *task = create_task(writer);
    task->event = event;
    enqueue(task, URGENCY_EVENT);
    writer_wake(writer);
}

void writer_clear(struct writer *writer)
{
    MAP_FOR_EACH (task, &writer->tasks, struct task)
        free_task(task);
    LIST_FOR_EACH (task, &writer->flying, struct task, link)
        free_task(task);
    LIST_FOR_EACH (task, &writer->ready[URGENCY_EVENT], struct task, link)
        free_task(task);
}

struct writer *writer_create(struct kube_client *client, const struct writer_options *options)
{
    struct writer *writer = xcalloc(1, sizeof *writer);

    writer->client = client;
    writer->options = *options;
    writer->tokens = options->burst;
    writer->refilled = now_of(writer);
    writer->timer = timer_new(kube_client_loop(client), on_timer, writer);
    list_init(&writer->to_review);
    list_init(&writer->flying);
    fair_queue_init(&writer->decisions);
    for (int urgency = 0; urgency < URGENCY_COUNT; urgency++)
        list_init(&writer->ready[urgency]);
    deadlines_init(&writer->deadlines);
    uv_idle_init(kube_client_loop(client), &writer->idle);
    writer->idle.data = writer;
    return writer;
}

static void on_closed(uv_handle_t *idle)
{
    free(idle->data);
}

void writer_free(struct writer *writer)
{
    if (writer) {
        writer_clear(writer);
        fair_queue_destroy(&writer->decisions);
        timer_free(writer->timer);
        uv_close((uv_handle_t *)&writer->idle, on_closed);
    }
}

bool writer_is_quiet(const struct writer *writer)
{
    return !writer->stats.in_flight && now_of(writer) >= writer->doubt_until;
}

bool writer_owes(const struct writer *writer, const void *tenant)
{
    return fair_queue_has(&writer->decisions, tenant);
}

const struct writer_stats *writer_stats(const struct writer *writer)
{
    return &writer->stats;
}
