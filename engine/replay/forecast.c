/* When Workloads will start: runs the store forward, and for those that never do, says why. */
#include "cohortd/replay.h"
#include "cohortd/views.h"

#define NAMED 3

struct watched {
    struct map_entry entry;
    struct expectation *expectation;
};

struct forecaster {
    struct store *store;
    struct map watched;
    size_t open;
};

static int64_t on_started(void *forecaster_, const struct workload_record *workload)
{
    struct forecaster *forecaster = forecaster_;
    const struct watched *watched =
        map_find(&forecaster->watched, &workload->record.key, sizeof(struct key));

    if (watched && watched->expectation->prospect == PROSPECT_OPEN) {
        watched->expectation->prospect = PROSPECT_STARTS;
        watched->expectation->start = forecaster->store->now;
        forecaster->open--;
    }
    return NEVER;
}

/* ---- Those that are left ---- */

/* With no obstacle that names quota, such as behind another, any that its queue has may be short.
 */
static bool is_wanted(const struct workload *waiting, struct flavor_resource fr)
{
    const struct wait *wait = scheduler_wait(waiting);
    bool names_any = false;

    if (wait)
        VEC_FOR_EACH (obstacle, &wait->obstacles) {
            if (obstacle->fr.resource == fr.resource &&
                (!obstacle->fr.flavor || obstacle->fr.flavor == fr.flavor))
                return true;
            names_any |= obstacle->fr.resource && !obstacle->forever;
        }
    return !names_any && member_cell(waiting->queue->member, fr);
}

static void name_holders(const struct workload *waiting, const struct queue *queue,
                         struct buf *names, size_t *count)
{
    LIST_FOR_EACH (holder, &queue->holders, const struct workload, link) {
        bool is_in_the_way = false;

        VEC_FOR_EACH (holding, &holder->holdings)
            is_in_the_way |= is_wanted(waiting, holding->account->key.cell->own.fr);
        if (is_in_the_way && ++*count <= NAMED) {
            buf_separate(names, ", ");
            buf_printf(names, "%s/%s", holder->key->namespace, holder->key->name);
        }
    }
}

/* Those of its own queue are named first. */
static char *name_endless_work(const struct workload *waiting)
{
    struct member *root = member_root(waiting->queue->member);
    struct buf names = {0};
    size_t count = 0;

    name_holders(waiting, waiting->queue, &names, &count);
    SUBTREE_FOR_EACH (member, root)
        if (member->queue && member->queue != waiting->queue)
            name_holders(waiting, member->queue, &names, &count);
    if (count > NAMED)
        buf_printf(&names, " and %zu more", count - NAMED);
    if (count)
        buf_printf(&names, " %s no time limit", count == 1 ? "has" : "have");
    else
        buf_puts(
            &names,
            "it waits for room that pods outside its tree's Workloads hold, with no time limit");
    return buf_take(&names);
}

static bool is_stuck(const struct workload *waiting)
{
    const struct wait *wait = scheduler_wait(waiting);

    return waiting->queue->inactive || (wait && wait_is_hopeless(wait));
}

/* Those of one class have the same answer. */
struct answer {
    struct map_entry entry;
    const void *class;
    const struct expectation *expectation;
};

static void explain(const struct store *store, struct expectation *expectation, struct map *answers)
{
    const struct workload_record *workload = store_find(store, KIND_WORKLOAD, expectation->key);
    const void *class = workload ? workload->core.class : NULL;

    if (!class) {
        expectation->prospect = PROSPECT_UNKNOWN;
        expectation->note = xstrdup("it is not in its queue");
        return;
    }

    const struct workload *first =
        queue_is_strict(workload->core.queue) ? queue_first(workload->core.queue) : NULL;
    struct answer *answer = map_find(answers, &class, sizeof class);

    if (is_stuck(&workload->core)) {
        expectation->prospect = PROSPECT_NEVER;
    } else if (first && is_stuck(first)) {
        expectation->prospect = PROSPECT_NEVER;
        expectation->note = xasprintf("it is behind %s/%s, which can never start",
                                      first->key->namespace, first->key->name);
    } else {
        expectation->prospect = PROSPECT_UNKNOWN;
        expectation->note =
            answer ? xstrdup(answer->expectation->note) : name_endless_work(&workload->core);
        if (!answer) {
            answer = xmalloc(sizeof *answer);
            *answer = (struct answer){.class = class, .expectation = expectation};
            map_insert(answers, &answer->entry, &answer->class, sizeof class);
        }
    }
}

static void explain_the_rest(const struct store *store, struct expectation *expectations,
                             size_t count)
{
    struct map answers = {0};

    for (size_t i = 0; i < count; i++)
        if (expectations[i].prospect == PROSPECT_OPEN)
            explain(store, &expectations[i], &answers);
    MAP_FOR_EACH (answer, &answers, struct answer) {
        map_remove(&answers, &answer->entry);
        free(answer);
    }
}

/* ---- The forecast ---- */

/* Returns false if it was stopped. */
static bool run_forward(struct forecaster *forecaster, bool (*has_time)(void *context),
                        void *context)
{
    struct replay replay;
    bool is_done = false;

    replay_begin(&replay, forecaster->store, (struct replay_hooks){.started = on_started},
                 forecaster);
    while (!is_done && (!has_time || has_time(context))) {
        replay_decide(&replay);
        is_done = !forecaster->open || replay_is_over(&replay);
        if (!is_done)
            replay_advance(&replay, replay_next(&replay));
    }
    replay_end(&replay);
    return is_done;
}

void forecast(struct store *store, struct expectation *expectations, size_t count,
              bool (*has_time)(void *context), void *context)
{
    struct forecaster forecaster = {store, .open = count};
    struct watched *watched = xcalloc(MAX(1, count), sizeof *watched);

    for (size_t i = 0; i < count; i++) {
        watched[i].expectation = &expectations[i];
        map_insert(&forecaster.watched, &watched[i].entry, &expectations[i].key,
                   sizeof(struct key));
    }
    if (run_forward(&forecaster, has_time, context))
        explain_the_rest(store, expectations, count);
    for (size_t i = 0; i < count; i++)
        map_remove(&forecaster.watched, &watched[i].entry);
    free(watched);
}
