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

struct naming {
    const struct workload *waiting;
    bool is_discreet;
    struct buf names;
    size_t named, unnamed;
};

static void name_holders(struct naming *naming, const struct queue *queue)
{
    const struct workload *waiting = naming->waiting;

    LIST_FOR_EACH (holder, &queue->holders, const struct workload, link) {
        bool is_in_the_way = false;

        VEC_FOR_EACH (holding, &holder->holdings)
            is_in_the_way |= is_wanted(waiting, holding->account->key.cell->own.fr);
        if (!is_in_the_way)
            continue;
        if (naming->named == NAMED ||
            (naming->is_discreet && holder->key->namespace != waiting->key->namespace)) {
            naming->unnamed++;
            continue;
        }
        naming->named++;
        buf_separate(&naming->names, ", ");
        buf_printf(&naming->names, "%s/%s", holder->key->namespace, holder->key->name);
    }
}

/* Those of its own queue are named first. */
static char *name_endless_work(const struct workload *waiting, bool is_discreet)
{
    struct member *root = member_root(waiting->queue->member);
    struct naming naming = {waiting, .is_discreet = is_discreet};

    name_holders(&naming, waiting->queue);
    SUBTREE_FOR_EACH (member, root)
        if (member->queue && member->queue != waiting->queue)
            name_holders(&naming, member->queue);

    size_t count = naming.named + naming.unnamed;
    if (!count)
        return xstrdup(
            "it waits for room that pods outside its tree's Workloads hold, with no time limit");
    if (!naming.named)
        buf_printf(&naming.names, "%zu %s", count,
                   count == 1 ? "Workload of another namespace" : "Workloads of other namespaces");
    else if (naming.unnamed)
        buf_printf(&naming.names, " and %zu more", naming.unnamed);
    buf_printf(&naming.names, " %s no time limit", count == 1 ? "has" : "have");
    return buf_take(&naming.names);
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
        if (expectation->is_discreet && first->key->namespace != expectation->key.namespace)
            expectation->note =
                xstrdup("it is behind a Workload of another namespace, which can never start");
        else
            expectation->note = xasprintf("it is behind %s/%s, which can never start",
                                          first->key->namespace, first->key->name);
    } else {
        expectation->prospect = PROSPECT_UNKNOWN;
        expectation->note = answer ? xstrdup(answer->expectation->note)
                                   : name_endless_work(&workload->core, expectation->is_discreet);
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
