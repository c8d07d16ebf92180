#include "cohortd/write_queue.h"

#include <assert.h>

#include "cohortd/fair_queue.h"
#include "cohortd/list.h"
#include "cohortd/log.h"
#include "cohortd/map.h"
#include "cohortd/random.h"
#include "cohortd/scan.h"

#define MAX_IN_FLIGHT 12
#define MAX_MINOR_IN_FLIGHT 4 /* Leaves connections free for decisions. */
#define MAX_NEWS_IN_FLIGHT 8
#define MAX_BULK_IN_FLIGHT \
    2 /* Indirect changes and explanations must not slow the API server down. */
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
#define REVIEWS_AT_A_TIME 32
#define NEWS_RESERVE 0.1  /* The part of the burst that only news may spend. */
#define BATCH_SECONDS 0.2 /* A spent budget is saved up for so long: a batch costs less CPU. */
#define OLDEST_EVERY 8    /* One budgeted write in so many goes by age, so that none starves. */
#define HEAD_START \
    80 /* A job's few writes have the server to themselves, for half of the time at most. */
#define PROMPT_CONFLICTS 2 /* In a row, after which a newer version is tried at once. */

/* An object that has a write coming, or had one lately. Or an Event, which has no kind. */
struct task {
    struct map_entry entry;
    struct task_key {
        uintptr_t kind; /* An enum kind_id, as wide as the rest so that there is no padding. */
        struct key key;
    } key;
    struct write_queue *queue;
    struct list review_link; /* To be planned, to learn its urgency. */
    struct list link;        /* In one of `ready`, or in `flying`. */
    struct deadline deadline;
    enum urgency urgency;
    bool dirty, direct, news;
    bool awaits_version; /* Its backoff is only in case the watch never shows what it conflicted
                            with. */
    unsigned failures;
    int64_t ready_since, reviewed, written, retry_at;
    int64_t quiet_from; /* When its own figures will have been left alone for long enough. */
    struct flight *flight;
    char *event;
};

struct flight {
    struct write write;
    struct task *task;
    int64_t sent_at;
    bool may_be_slow;
};

struct write_queue {
    struct write_queue_options options;
    struct write_queue_stats stats;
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
    int64_t clear_until; /* The end of the last head start. */
    unsigned turn;
    int64_t now;
    size_t reviews_left;
};

static bool is_event(const struct task *task)
{
    return task->key.kind == KIND_NONE;
}

static void write_destroy(struct write *write)
{
    VEC_FOR_EACH (event, &write->events)
        free(*event);
    vec_free(&write->events);
    free(write->path);
    free(write->body);
    free(write->remark);
}

/* Only a write that must be quick does harm by landing late. The rest are conditional. */
static void note_doubt(struct write_queue *queue, const struct flight *flight)
{
    queue->doubt_until = MAX(queue->doubt_until, flight->sent_at + WRITE_TIMEOUT + SECOND);
}

static void unqueue(struct task *task)
{
    if (list_is_linked(&task->link) && !task->flight) {
        list_remove(&task->link);
        task->queue->stats.queued[task->urgency]--;
    }
}

static void end_review(struct task *task)
{
    task->queue->stats.to_review -= list_is_linked(&task->review_link);
    list_remove(&task->review_link);
}

static const void *tenant_of(const struct task *task)
{
    const struct write_queue_options *options = &task->queue->options;
    return options->planner->tenant(options->context, task->key.kind, task->key.key);
}

static void enqueue(struct task *task, enum urgency urgency)
{
    if (list_is_linked(&task->link) && task->urgency == urgency)
        return;
    unqueue(task);
    task->urgency = urgency;
    task->ready_since = task->queue->now;
    task->queue->stats.queued[urgency]++;
    if (urgency == URGENCY_DECISION)
        fair_queue_put(&task->queue->decisions, tenant_of(task), &task->link);
    else
        list_append(&task->queue->ready[urgency], &task->link);
}

static void land(struct task *task)
{
    struct write_queue *queue = task->queue;

    queue->stats.in_flight--;
    queue->minor_in_flight -= task->urgency != URGENCY_DECISION;
    list_remove(&task->link);
    write_destroy(&task->flight->write);
    free(task->flight);
    task->flight = NULL;
}

static void free_task(struct task *task)
{
    if (task->flight) {
        note_doubt(task->queue, task->flight);
        land(task);
    }
    unqueue(task);
    end_review(task);
    heap_remove(&task->queue->deadlines, &task->deadline.node);
    if (!is_event(task))
        map_remove(&task->queue->tasks, &task->entry);
    key_unref(task->key.key);
    free(task->event);
    free(task);
}

/* A task with nothing to write is kept for as long as its last write can delay the next. */
static void rest(struct task *task)
{
    int64_t until = MAX(task->written + LONGEST_SPACING, task->quiet_from);

    if (until <= task->queue->now) {
        free_task(task);
        return;
    }
    unqueue(task);
    end_review(task);
    task->dirty = task->direct = false;
    task->failures = 0;
    task->retry_at = 0;
    deadlines_set(&task->queue->deadlines, &task->deadline, until);
}

static void review_at(struct task *task, int64_t due)
{
    if (due <= task->queue->now) {
        if (!list_is_linked(&task->review_link)) {
            list_append(&task->queue->to_review, &task->review_link);
            task->queue->stats.to_review++;
        }
    } else {
        deadlines_hasten(&task->queue->deadlines, &task->deadline, due);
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
              is_event(task) ? "Event" : kind_of(task->key.kind)->name, "object",
              *name ? name : NULL, "error", response->error, "hint",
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
    task->queue->stats.events_dropped += response->error && response->status != 409;
    free_task(task);
}

static enum write_result result_of(const struct kube_response *response)
{
    if (!response->error)
        return WRITE_SUCCEEDED;
    return is_expected(response) ? WRITE_CONFLICTED : WRITE_FAILED;
}

void write_queue_answer(struct write_queue *queue, const struct write *answered,
                        const struct kube_response *response)
{
    struct task *task = CONTAINER_OF(answered, struct flight, write)->task;
    struct write *write = &task->flight->write;

    assert(write == answered && task->queue == queue);
    queue->stats.results[result_of(response)]++;
    task->failures = response->error ? task->failures + 1 : 0;
    if (response->status && queue->now - task->flight->sent_at >= WRITE_TIMEOUT - SECOND)
        queue->slow_until = queue->now + SLOW_PERIOD;
    if (response->error) {
        int64_t delay = backoff_delay(task->failures, FIRST_BACKOFF, LONGEST_BACKOFF,
                                      random_next(&queue->options.seed));

        log_failure(task, response);
        if (!kube_refused(response))
            note_doubt(queue, task->flight);
        task->awaits_version = response->status == 409 && write->urgency == URGENCY_DECISION &&
                               task->failures <= PROMPT_CONFLICTS;
        task->retry_at = task->awaits_version && task->dirty
                             ? 0
                             : queue->now + MAX(delay, response->retry_after);
        task->dirty = true;
        /* A server that asks for patience gets it from everything that can wait. */
        if (response->retry_after)
            queue->tokens =
                MIN(queue->tokens, -queue->options.rate * (double)response->retry_after / SECOND);
    } else {
        /* A decision delays nothing that follows it. */
        if (write->urgency != URGENCY_DECISION)
            task->written = queue->now;
        if (write->urgency == URGENCY_COHORT_NEWS || write->urgency == URGENCY_COHORT_FIGURES)
            task->quiet_from = queue->now + QUIET_TIME;
        VEC_FOR_EACH (event, &write->events)
            write_queue_post_event(queue, *event);
        vec_free(&write->events);
    }
    if (!is_event(task))
        queue->options.planner->answered(queue->options.context, write, response);
    land(task);

    if (is_event(task))
        finish_event(task, response);
    else if (task->dirty)
        review_at(task, task->retry_at);
    else
        rest(task);
}

/* Takes over `write`. */
static void take_off(struct task *task, const struct write *write)
{
    struct write_queue *queue = task->queue;
    bool may_be_slow = queue->now < queue->slow_until && !write->must_be_quick;

    assert(!task->flight && write->path);
    unqueue(task);
    end_review(task);
    heap_remove(&queue->deadlines, &task->deadline.node);
    list_append(&queue->flying, &task->link);
    task->urgency = write->urgency;
    task->dirty = task->direct = task->awaits_version = false;
    task->flight = xmalloc(sizeof *task->flight);
    *task->flight = (struct flight){*write, task, queue->now, may_be_slow};
    task->flight->write.timeout = may_be_slow ? SLOW_WRITE_TIMEOUT : WRITE_TIMEOUT;
    queue->stats.in_flight++;
    queue->minor_in_flight += write->urgency != URGENCY_DECISION;
    queue->tokens -= write->urgency >= URGENCY_COHORT_NEWS;
    if (write->urgency == URGENCY_DECISION && queue->now >= queue->clear_until + HEAD_START)
        queue->clear_until = queue->now + HEAD_START;
    if (!is_event(task))
        queue->options.planner->sent(queue->options.context, write);
}

void write_set_event(struct write *write, char *event)
{
    static const struct kind events = {.plural = "events", .api_version = "events.k8s.io/v1"};
    struct span namespace = scan_string(scan_member(span_of(event), "metadata"), "namespace");
    char *name = xstrndup(namespace.data, namespace.size);

    write->method = "POST";
    write->content_type = NULL;
    write->path = kind_path(&events, (struct key){name, NULL}, NULL);
    write->body = event;
    free(name);
}

/* News is not spaced from an earlier write of indirect figures, or of a condition. */
static int64_t spacing_of(const struct write *write)
{
    if (write->urgency == URGENCY_DECISION || write->urgency == URGENCY_COHORT_NEWS)
        return 0;
    return write->urgency < URGENCY_COHORT_NEWS ? CONDITION_SPACING : write->spacing;
}

static bool must_put_off(const struct task *task, enum urgency urgency)
{
    return urgency == URGENCY_EXPLANATION && !task->failures && !list_is_linked(&task->link) &&
           task->queue->stats.queued[URGENCY_EXPLANATION] >= MAX_EXPLANATIONS;
}

/* Plans the task's write. Returns true if it has its turn at that urgency, and is now in flight.
 * Otherwise it is queued or parked. */
static bool advance(struct task *task, bool has_turn)
{
    struct write_queue *queue = task->queue;
    struct write write = {.subject = task->key.kind,
                          .key = task->key.key,
                          .kind = KIND_NONE,
                          .method = "PATCH",
                          .content_type = MERGE_PATCH,
                          .failures = task->failures};

    end_review(task);
    task->reviewed = queue->now;
    if (is_event(task)) {
        write.urgency = URGENCY_EVENT;
        write_set_event(&write, xstrdup(task->event));
    } else if (!queue->options.planner->plan(queue->options.context, &write)) {
        write_destroy(&write);
        rest(task);
        return false;
    }
    if (write.urgency >= URGENCY_COHORT_FIGURES && !task->direct)
        write.urgency = MAX(write.urgency, URGENCY_INDIRECT);

    if (write.urgency == URGENCY_COHORT_FIGURES && task->news)
        write.urgency = URGENCY_COHORT_NEWS;

    int64_t due = !is_event(task) ? MAX(task->retry_at, task->written + spacing_of(&write)) : 0;
    if (due <= queue->now && has_turn && write.urgency <= task->urgency) {
        take_off(task, &write);
        return true;
    }
    if (must_put_off(task, write.urgency) &&
        queue->options.planner->put_off(queue->options.context, &write)) {
        free_task(task);
    } else if (due <= queue->now) {
        enqueue(task, write.urgency);
    } else {
        unqueue(task);
        deadlines_set(&queue->deadlines, &task->deadline, due);
    }
    write_destroy(&write);
    return false;
}

static struct task *first_ready(const struct write_queue *queue, enum urgency urgency)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that a task is unlinked when freed.
    return LIST_FRONT(&queue->ready[urgency], struct task, link);
}

static struct task *next_budgeted(struct write_queue *queue, enum urgency least)
{
    bool by_age = ++queue->turn % OLDEST_EVERY == 0;
    struct task *next = NULL;

    for (enum urgency urgency = URGENCY_COHORT_FIGURES; urgency <= least; urgency++) {
        struct task *task = first_ready(queue, urgency);
        if (task && (!next || (by_age && task->ready_since < next->ready_since)))
            next = task;
    }
    return next;
}

static bool budgeted_writes_wait(const struct write_queue *queue)
{
    for (enum urgency urgency = URGENCY_COHORT_FIGURES; urgency < URGENCY_COUNT; urgency++)
        if (queue->stats.queued[urgency])
            return true;
    return false;
}

static double news_reserve(const struct write_queue *queue)
{
    return NEWS_RESERVE * (queue->options.burst - 1);
}

/* What must be in the budget before anything but news may spend from it. */
static double threshold(const struct write_queue *queue)
{
    double batch = queue->saving ? BATCH_SECONDS * queue->options.rate : 0;
    return MIN(news_reserve(queue) + MAX(1, batch), queue->options.burst);
}

static struct task *next_minor(struct write_queue *queue, bool decisions_wait)
{
    /* One lane stays open to them, so that status is not silent all through a backlog. */
    bool has_lane = queue->minor_in_flight < (decisions_wait ? 1 : MAX_MINOR_IN_FLIGHT);
    bool has_news_lane = queue->minor_in_flight < (decisions_wait ? 1 : MAX_NEWS_IN_FLIGHT);
    struct task *news = queue->tokens >= 1 ? first_ready(queue, URGENCY_COHORT_NEWS) : NULL;

    if (has_news_lane && first_ready(queue, URGENCY_CONDITION) && (has_lane || news))
        return first_ready(queue, URGENCY_CONDITION);
    if (has_news_lane && news)
        return news;
    if (!has_lane)
        return NULL;

    bool has_bulk_lane = queue->minor_in_flight < MAX_BULK_IN_FLIGHT;
    enum urgency least = decisions_wait ? URGENCY_INDIRECT : URGENCY_EVENT;
    struct task *task = NULL;

    queue->saving = queue->tokens < threshold(queue);
    if (!queue->saving && budgeted_writes_wait(queue) && queue->now >= queue->clear_until)
        task = next_budgeted(queue, has_bulk_lane ? least : URGENCY_FIGURES);
    if (task || decisions_wait || !has_bulk_lane)
        return task;
    return first_ready(queue, URGENCY_EXPLANATION);
}

static bool has_free_lane(const struct write_queue *queue)
{
    size_t slow = 0;

    if (queue->stats.in_flight >= MAX_IN_FLIGHT)
        LIST_FOR_EACH (task, &queue->flying, struct task, link)
            slow += task->flight->may_be_slow && queue->now - task->flight->sent_at >= SLOW_AFTER;
    return queue->stats.in_flight < MAX_IN_FLIGHT + MIN(slow, MAX_SLOW_IN_FLIGHT);
}

/* The next task that may be sent now. */
static struct task *next_to_send(struct write_queue *queue)
{
    if (!has_free_lane(queue))
        return NULL;

    bool decisions_wait = queue->stats.queued[URGENCY_DECISION] > 0;
    struct task *minor = next_minor(queue, decisions_wait);
    if (minor || !decisions_wait)
        return minor;
    return CONTAINER_OF(fair_queue_next(&queue->decisions), struct task, link);
}

static void refill(struct write_queue *queue)
{
    double earned = queue->options.rate * (double)(queue->now - queue->refilled) / SECOND;

    queue->tokens = MIN(queue->tokens + earned, queue->options.burst);
    queue->refilled = queue->now;
}

/* What the budget must hold before the next budgeted write; 0 if none waits. */
static double tokens_wanted(const struct write_queue *queue)
{
    if (queue->tokens < 1 && queue->stats.queued[URGENCY_COHORT_NEWS])
        return 1;
    return budgeted_writes_wait(queue) ? threshold(queue) : 0;
}

int64_t write_queue_deadline(const struct write_queue *queue)
{
    int64_t due = deadlines_next(&queue->deadlines);
    double wanted = tokens_wanted(queue);

    if (!list_is_empty(&queue->to_review))
        return queue->now;
    if (wanted > 0 && queue->tokens < wanted)
        due = MIN(due, queue->now + 1 +
                           (int64_t)((wanted - queue->tokens) * SECOND / queue->options.rate));
    if (budgeted_writes_wait(queue) && queue->now < queue->clear_until)
        due = MIN(due, queue->clear_until);
    if (queue->stats.queued[URGENCY_DECISION] && queue->now < queue->slow_until)
        due = MIN(due, queue->now + SLOW_AFTER);
    return due;
}

bool write_queue_is_in_a_hurry(const struct write_queue *queue)
{
    if (queue->stats.in_flight > queue->minor_in_flight)
        return true;
    for (enum urgency urgency = 0; urgency < URGENCY_COHORT_NEWS; urgency++)
        if (queue->stats.queued[urgency])
            return true;
    return budgeted_writes_wait(queue) && queue->tokens > queue->options.burst / 2;
}

void write_queue_set_time(struct write_queue *queue, int64_t now)
{
    assert(now >= queue->now);
    queue->now = now;
    queue->reviews_left = REVIEWS_AT_A_TIME;
    refill(queue);
}

const struct write *write_queue_take(struct write_queue *queue)
{
    for (struct deadline *due; (due = deadlines_pop(&queue->deadlines, queue->now));) {
        struct task *task = CONTAINER_OF(due, struct task, deadline);

        if (task->dirty)
            review_at(task, 0);
        else
            free_task(task);
    }
    LIST_FOR_EACH (task, &queue->to_review, struct task, review_link) {
        if (!queue->reviews_left)
            break;
        queue->reviews_left--;
        advance(task, false);
    }
    for (struct task *task; (task = next_to_send(queue));)
        if (advance(task, true))
            return &task->flight->write;
    return NULL;
}

static struct task *create_task(struct write_queue *queue)
{
    struct task *task = xcalloc(1, sizeof *task);

    task->queue = queue;
    task->key.kind = KIND_NONE;
    task->written = task->reviewed = queue->now - LONGEST_SPACING;
    return task;
}

void write_queue_mark(struct write_queue *queue, enum kind_id kind, struct key key,
                      enum urgency hint)
{
    struct task_key wanted = {kind, key};
    struct task *task = map_find(&queue->tasks, &wanted, sizeof wanted);

    if (!task) {
        task = create_task(queue);
        task->key = (struct task_key){kind, key_ref(key)};
        map_insert(&queue->tasks, &task->entry, &task->key, sizeof task->key);
    }

    bool was_dirty = task->dirty;
    bool is_first_change = !task->direct && hint != URGENCY_INDIRECT;

    task->dirty = true;
    task->direct |= is_first_change;
    if (task->awaits_version)
        task->retry_at = 0;
    if (is_first_change)
        task->news =
            queue->now >= task->quiet_from && !(task->flight && task->urgency < URGENCY_INDIRECT);
    if (task->flight || (was_dirty && hint == URGENCY_INDIRECT))
        return;
    if (hint == URGENCY_DECISION)
        enqueue(task, URGENCY_DECISION);
    else if (!list_is_linked(&task->link) || task->urgency > URGENCY_CONDITION)
        review_at(task, was_dirty && !is_first_change ? task->reviewed + REVIEW_INTERVAL : 0);
}

void write_queue_post_event(struct write_queue *queue, char *event)
{
    if (queue->stats.queued[URGENCY_EVENT] >= MAX_EVENTS) {
        free_task(first_ready(queue, URGENCY_EVENT));
        queue->stats.events_dropped++;
    }

    struct task *task = create_task(queue);
    task->event = event;
    enqueue(task, URGENCY_EVENT);
}

void write_queue_clear(struct write_queue *queue)
{
    MAP_FOR_EACH (task, &queue->tasks, struct task)
        free_task(task);
    LIST_FOR_EACH (task, &queue->flying, struct task, link)
        free_task(task);
    LIST_FOR_EACH (task, &queue->ready[URGENCY_EVENT], struct task, link)
        free_task(task);
}

struct write_queue *write_queue_create(const struct write_queue_options *options, int64_t now)
{
    struct write_queue *queue = xcalloc(1, sizeof *queue);

    queue->options = *options;
    queue->tokens = options->burst;
    queue->now = queue->refilled = now;
    queue->clear_until = now - HEAD_START;
    list_init(&queue->to_review);
    list_init(&queue->flying);
    fair_queue_init(&queue->decisions);
    for (int urgency = 0; urgency < URGENCY_COUNT; urgency++)
        list_init(&queue->ready[urgency]);
    deadlines_init(&queue->deadlines);
    return queue;
}

void write_queue_free(struct write_queue *queue)
{
    if (queue) {
        write_queue_clear(queue);
        fair_queue_destroy(&queue->decisions);
        free(queue);
    }
}

int64_t write_queue_quiet_from(const struct write_queue *queue)
{
    return queue->stats.in_flight ? NEVER : queue->doubt_until;
}

bool write_queue_owes(const struct write_queue *queue, const void *tenant)
{
    return fair_queue_has(&queue->decisions, tenant);
}

const struct write_queue_stats *write_queue_stats(const struct write_queue *queue)
{
    return &queue->stats;
}
