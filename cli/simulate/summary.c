/* The figures of a simulation. */
#include <math.h>

#include "cohortd/json_walk.h"
#include "simulation.h"

/* A shorter job counts as this long, or a wait of a minute would dwarf all else. */
#define SLOWDOWN_BOUND (10 * SECOND)

struct outcome {
    int64_t runs, evictions, ran, last_run, end;
    bool has_ended;
};

struct sums {
    struct map_entry entry;
    const struct member_record *queue;
    int64_t jobs, never_admitted, ended, cut_off, evictions, longest_wait;
    double waited, slowdown;
    resource_vec used; /* Amounts times milliseconds. */
};

static struct outcome *find_outcomes(const struct simulation *simulation, int64_t *last_end)
{
    struct outcome *outcomes = xcalloc(simulation->trace->jobs.count, sizeof *outcomes);

    VEC_FOR_EACH (run, &simulation->runs) {
        struct outcome *outcome = &outcomes[run->job];

        outcome->runs++;
        outcome->evictions += run->was_evicted;
        outcome->last_run = run->end - run->start;
        outcome->ran += outcome->last_run;
        outcome->end = run->end;
        outcome->has_ended = !run->was_evicted;
        *last_end = MAX(*last_end, run->end);
    }
    return outcomes;
}

static void add_job(struct sums *sums, const struct trace_job *job, const struct outcome *outcome,
                    const cJSON *requests)
{
    int64_t waited = outcome->end - job->submit - outcome->ran;

    sums->jobs++;
    sums->never_admitted += !outcome->runs;
    sums->evictions += outcome->evictions;
    for (const cJSON *request = requests->child; request; request = request->next) {
        atom resource = atom_intern(request->string);
        int64_t amount = 0;

        amount_of_json(request, resource, &amount);
        *resources_at(&sums->used, resource) +=
            (wide)amount_clamp((wide)amount * job->pods) * outcome->ran;
        atom_unref(resource);
    }
    if (!outcome->has_ended)
        return;
    sums->ended++;
    sums->cut_off += outcome->last_run < job->duration;
    sums->waited += (double)waited;
    sums->longest_wait = MAX(sums->longest_wait, waited);
    sums->slowdown += MAX(1, (double)(outcome->end - job->submit) /
                                 (double)MAX(outcome->last_run, SLOWDOWN_BOUND));
}

static void add_nominal(resource_vec *nominal, const struct member *member)
{
    VEC_FOR_EACH (cell, &member->cells)
        *resources_at(nominal, (*cell)->own.fr.resource) += (*cell)->nominal;
}

static void add_rounded(cJSON *item, const char *name, double number)
{
    cJSON_AddNumberToObject(item, name, round(number * 1e4) / 1e4);
}

/* Utilization is that of the resource that is used most. Frees both lists. */
static void add_figures(cJSON *item, struct sums *sums, resource_vec *nominal, int64_t span)
{
    double ended = (double)MAX(1, sums->ended), utilization = 0;

    VEC_FOR_EACH (quota, nominal)
        if (quota->value && span)
            utilization = MAX(utilization, (double)resources_get(&sums->used, quota->name) /
                                               (double)quota->value / (double)span);
    json_add_int(item, "jobs", sums->jobs);
    json_add_int(item, "neverAdmitted", sums->never_admitted);
    add_rounded(item, "meanWaitSeconds", sums->waited / ended / SECOND);
    add_rounded(item, "maxWaitSeconds", (double)sums->longest_wait / SECOND);
    add_rounded(item, "boundedSlowdown", sums->slowdown / ended);
    add_rounded(item, "utilization", utilization);
    json_add_int(item, "evictions", sums->evictions);
    json_add_int(item, "cutOff", sums->cut_off);
    resources_free(&sums->used);
    resources_free(nominal);
}

static struct sums *sums_of(struct map *queues, const struct member_record *queue)
{
    struct sums *sums = map_find(queues, &queue, sizeof(void *));

    if (!sums) {
        sums = xcalloc(1, sizeof *sums);
        sums->queue = queue;
        map_insert(queues, &sums->entry, &sums->queue, sizeof(void *));
    }
    return sums;
}

static int by_name(const void *a, const void *b)
{
    return member_compare(&(*(struct sums *const *)a)->queue->member,
                          &(*(struct sums *const *)b)->queue->member);
}

/* Empties `queues`. */
static void add_queues(cJSON *list, struct map *queues, int64_t span)
{
    VEC(struct sums *) sorted = {0};

    MAP_FOR_EACH (sums, queues, struct sums) {
        map_remove(queues, &sums->entry);
        VEC_PUSH(&sorted, sums);
    }
    VEC_SORT(&sorted, by_name);
    VEC_FOR_EACH (sums, &sorted) {
        resource_vec nominal = {0};

        add_nominal(&nominal, &(*sums)->queue->member);
        add_figures(json_append_object(list, (*sums)->queue->member.name), *sums, &nominal, span);
        free(*sums);
    }
    vec_free(&sorted);
}

cJSON *simulation_summary(const struct simulation *simulation)
{
    const struct trace *trace = simulation->trace;
    int64_t first = trace->jobs.items[0].submit, last = first;
    struct outcome *outcomes = find_outcomes(simulation, &last);
    cJSON *summary = cJSON_CreateObject();
    resource_vec nominal = {0};
    struct map queues = {0};
    struct sums all = {0};

    for (size_t i = 0; i < trace->jobs.count; i++) {
        cJSON *requests = json_parse(span_of(trace->jobs.items[i].requests));

        add_job(&all, &trace->jobs.items[i], &outcomes[i], requests);
        if (simulation->queues[i]->cluster_queue)
            add_job(sums_of(&queues, simulation->queues[i]->cluster_queue), &trace->jobs.items[i],
                    &outcomes[i], requests);
        cJSON_Delete(requests);
    }
    for (enum kind_id kind = KIND_COHORT; kind <= KIND_CLUSTER_QUEUE; kind++)
        TABLE_FOR_EACH (record, simulation->store, kind, struct member_record)
            if (!record->member.parent)
                add_nominal(&nominal, &record->member);
    add_figures(summary, &all, &nominal, last - first);
    json_add_int(summary, "skipped", (int64_t)trace->skipped);
    add_queues(cJSON_AddArrayToObject(summary, "queues"), &queues, last - first);
    free(outcomes);
    return summary;
}
