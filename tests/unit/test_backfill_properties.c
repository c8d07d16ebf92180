/* Random traffic, with the test as the API server: promises are kept, and forecasts come true. */
#include <inttypes.h>
#include <stdio.h>

#include "../support/timed.h"
#include "cohortd/replay.h"

#define JOBS 40
#define QUEUES 3
#define FLAVORS 2
#define RESOURCES 2

/* Times are seconds from the start. */
struct job {
    char name[16];
    int queue, priority, asks[RESOURCES];
    int64_t submit, limit, duration;

    bool has_arrived, is_running, has_ended;
    int flavor;
    int64_t started, first_start, past, promised;
};

struct world {
    uint64_t seed, first_seed;
    struct store *store;
    struct job jobs[JOBS];
    int flavors, quota[FLAVORS][RESOURCES]; /* Of the first queue. */
    unsigned version;
    int64_t now;
};

static void put_member(struct world *world, int index, const char *settings, const char *spec,
                       int most)
{
    struct buf text = {0};

    buf_printf(&text,
               "cohortName: c%d, %s resourceGroups: [{coveredResources: [cpu, memory], flavors: [",
               index % 2, spec);
    for (int flavor = 0; flavor < world->flavors; flavor++) {
        int cpu = most ? 5 + (int)pick(&world->seed, (unsigned)most) : 0,
            memory = most ? 5 + (int)pick(&world->seed, (unsigned)most) : 0;

        buf_printf(&text,
                   "{name: %c, resources: [{name: cpu, nominalQuota: %d}, {name: memory, "
                   "nominalQuota: %d}]}, ",
                   'f' + flavor, cpu, memory);
        if (!index)
            memcpy(world->quota[flavor], (int[]){cpu, memory}, sizeof world->quota[flavor]);
    }
    buf_puts(&text, "]}]");
    put_timed_queue(world->store, (char[]){'q', (char)('0' + index), 0}, settings, text.data);
    buf_free(&text);
}

static void begin(struct world *world, uint64_t seed)
{
    *world = (struct world){seed << 20, seed, .store = cluster_create()};
    world->flavors = 1 + (int)pick(&world->seed, FLAVORS);
    put(world->store, KIND_RESOURCE_FLAVOR, "g", "spec: {}");
    put(world->store, KIND_COHORT, "c1", "spec: {parentName: c0}");
    for (int i = 0; i < JOBS; i++) {
        struct job *job = &world->jobs[i];

        *job = (struct job){.queue = pick(&world->seed, 2) ? 0 : (int)pick(&world->seed, QUEUES),
                            .first_start = NEVER,
                            .promised = NEVER};
        snprintf(job->name, sizeof job->name, "ns/j%02d", i);
        for (int resource = 0; resource < RESOURCES; resource++)
            job->asks[resource] = 1 + (int)pick(&world->seed, pick(&world->seed, 3) ? 3 : 11);
        job->submit = (i ? job[-1].submit : 0) + pick(&world->seed, 8);
        job->duration = job->limit = 1 + pick(&world->seed, 100);
    }
}

/* ---- The API server, and the jobs ---- */

static void put_job(struct world *world, const struct job *job, const char *status)
{
    put(world->store, KIND_WORKLOAD, job->name,
        "resourceVersion: '%u', creationTimestamp: '%s' | spec: {queueName: q%d, priority: %d, "
        "maximumExecutionTimeSeconds: %d, "
        "podSets: [{template: {spec: {" ASKS(
            "cpu: %d, memory: %d") "}}}]}, status: {accumulatedPastExecutionTimeSeconds: %d, %s}",
        ++world->version, time_format(START_TIME + job->submit * SECOND).text, job->queue,
        job->priority, (int)job->limit, job->asks[0], job->asks[1], (int)job->past, status);
}

static void write_admission(struct world *world, struct job *job, const struct admission *admission)
{
    struct time_text now = time_format(world->store->now);
    char *json = json_finish(admission_to_json(admission));
    char *status = xasprintf(
        "admission: %s, conditions: [{type: QuotaReserved, status: 'True', lastTransitionTime: "
        "'%s'}, {type: Admitted, status: 'True', lastTransitionTime: '%s'}]",
        json, now.text, now.text);

    job->flavor = admission->pod_sets.items[0].flavors.items[0].value[0] - 'f';
    job->is_running = true;
    job->started = world->now;
    job->first_start = MIN(job->first_start, world->now);
    put_job(world, job, status);
    free(status);
    free(json);
}

static void write_decisions(struct world *world)
{
    for (bool again = true; again;) {
        again = false;
        decide(world->store);
        for (struct job *job = world->jobs; job < world->jobs + JOBS; job++) {
            const struct workload_record *workload = workload_named(world->store, job->name);

            if (workload && workload->assumed)
                write_admission(world, job, workload->assumed);
            if (workload && workload->eviction) {
                job->is_running = false;
                job->past += world->now - job->started;
                put_job(world, job, "");
                again = true;
            }
        }
    }
}

static int64_t end_of(const struct job *job)
{
    return job->started + MIN(job->duration, job->limit - job->past);
}

static void take_a_step(struct world *world)
{
    store_settle(world->store, START_TIME + world->now * SECOND);
    for (struct job *job = world->jobs; job < world->jobs + JOBS; job++) {
        if (job->is_running && end_of(job) <= world->now) {
            job->is_running = false;
            job->has_ended = true;
            drop(world->store, KIND_WORKLOAD, job->name);
        }
        if (!job->has_arrived && job->submit <= world->now) {
            job->has_arrived = true;
            put_job(world, job, "");
        }
    }
    write_decisions(world);
}

/* Returns false if nothing more will happen. */
static bool move_on(struct world *world)
{
    int64_t due = store_deadline(world->store),
            next = due == NEVER ? NEVER : (due - START_TIME) / SECOND;

    for (const struct job *job = world->jobs; job < world->jobs + JOBS; job++) {
        if (job->is_running)
            next = MIN(next, end_of(job));
        if (!job->has_arrived)
            next = MIN(next, job->submit);
    }
    world->now = next;
    return next != NEVER;
}

/* ---- Promises ---- */

static bool fits_at(const struct world *world, const struct job *head, int flavor, int64_t time)
{
    for (int resource = 0; resource < RESOURCES; resource++) {
        int used = head->asks[resource];

        for (const struct job *job = world->jobs; job < world->jobs + JOBS; job++)
            if (job->is_running && job->flavor == flavor && job->started + job->limit > time)
                used += job->asks[resource];
        if (used > world->quota[flavor][resource])
            return false;
    }
    return true;
}

/* Worked out here, by trying every second. No limit is above 100. */
static int64_t earliest_start(const struct world *world, const struct job *head)
{
    for (int64_t time = world->now; time <= world->now + 100; time++)
        for (int flavor = 0; flavor < world->flavors; flavor++)
            if (fits_at(world, head, flavor, time))
                return time;
    return NEVER;
}

/* Returns how many later jobs of the first queue have just passed its head. */
static int check_promise(struct world *world)
{
    struct job *head = world->jobs, *end = world->jobs + JOBS;
    int passed = 0;

    while (head < end && (head->queue || !head->has_arrived || head->first_start != NEVER ||
                          earliest_start(world, head) == NEVER))
        head++;
    if (head == end)
        return 0;
    head->promised = MIN(head->promised, earliest_start(world, head));
    if (head->promised <= world->now || earliest_start(world, head) > head->promised)
        fail_msg("seed %" PRIu64 ": %s will miss its promise of %" PRId64 " s", world->first_seed,
                 head->name, head->promised);
    for (const struct job *job = head; job < end; job++)
        passed += !job->queue && job->first_start == world->now;
    return passed;
}

/* The first queue has all the quota, and the others borrow it. Jobs may end early. */
TEST(a_promise_is_never_missed)
{
    int passed = 0;

    for (uint64_t seed = 1; seed <= property_seeds(150); seed++) {
        struct world world;

        begin(&world, seed);
        put_member(&world, 0, BACKFILL, pick(&world.seed, 2) ? "queueingStrategy: StrictFIFO," : "",
                   8);
        put_member(&world, 1, BACKFILL, "", 0);
        put_member(&world, 2, "", "", 0);
        store_set_fair_sharing(world.store, pick(&world.seed, 2));
        store_set_slice(world.store, pick(&world.seed, 2) ? 0 : 50 + pick(&world.seed, 300));
        for (int i = 0; i < JOBS; i++)
            world.jobs[i].duration -=
                pick(&world.seed, 2) ? 0 : pick(&world.seed, (unsigned)world.jobs[i].limit);
        do {
            take_a_step(&world);
            passed += check_promise(&world);
        } while (move_on(&world));
        for (const struct job *job = world.jobs; job < world.jobs + JOBS; job++)
            assert_true(job->promised == NEVER || job->first_start <= job->promised);
        cluster_free(world.store);
    }
    assert_true(passed > 150);
}

/* ---- Forecasts ---- */

/* Any mix of settings, up to the last arrival. */
static void play_until_all_have_come(struct world *world, uint64_t seed)
{
    static const char *const settings[] = {"", BACKFILL, BACKFILL SETTING("min-run-time", "20s"),
                                           SETTING("namespace-limit", "cpu=9")};
    static const char *const specs[] = {
        "", "queueingStrategy: StrictFIFO,",
        "preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any},"};

    begin(world, seed);
    for (int i = 0; i < QUEUES; i++)
        put_member(world, i, settings[pick(&world->seed, ARRAY_SIZE(settings))],
                   specs[pick(&world->seed, ARRAY_SIZE(specs))], 1);
    for (int i = 0; i < JOBS; i++) {
        world->jobs[i].priority = (int)pick(&world->seed, 3);
        world->jobs[i].submit /= 2;
    }
    do
        take_a_step(world);
    while (!world->jobs[JOBS - 1].has_arrived && move_on(world));
}

TEST(where_jobs_run_to_their_limits_the_forecast_is_the_real_start)
{
    int foretold = 0;

    for (uint64_t seed = 1; seed <= property_seeds(100); seed++) {
        struct expectation expectations[JOBS];
        struct world real, twin;
        int indexes[JOBS];
        size_t count = 0;

        play_until_all_have_come(&real, seed);
        play_until_all_have_come(&twin, seed);
        for (int i = 0; i < JOBS; i++) {
            if (twin.jobs[i].first_start == NEVER) {
                indexes[count] = i;
                expectations[count++] = (struct expectation){
                    .key = key_ref(workload_named(twin.store, twin.jobs[i].name)->record.key)};
            }
        }
        forecast(twin.store, expectations, count, NULL, NULL);
        while (move_on(&real))
            take_a_step(&real);
        for (size_t i = 0; i < count; i++) {
            int64_t start = expectations[i].prospect == PROSPECT_STARTS
                                ? (expectations[i].start - START_TIME) / SECOND
                                : NEVER;

            if (start != real.jobs[indexes[i]].first_start ||
                (start == NEVER && expectations[i].prospect != PROSPECT_NEVER))
                fail_msg("seed %" PRIu64 ": job %d was expected at %" PRId64 " s", seed, indexes[i],
                         start);
            foretold += start != NEVER;
            key_unref(expectations[i].key);
            free(expectations[i].note);
        }
        store_free(twin.store);
        cluster_free(real.store);
    }
    assert_true(foretold > 500);
}

TEST(a_forecast_that_rests_on_work_with_no_limit_names_it)
{
    struct store *store = cluster_create();
    struct expectation expectations[3];

    put_queue(store, "q", QUOTA("cpu", "4"));
    ARRIVE(store, "timed", .cpu = 4, .limit = 60);
    ARRIVE(store, "endless", .cpu = 3);
    ARRIVE(store, "behind-it", .cpu = 2, .limit = 5);
    ARRIVE(store, "giant", .cpu = 5);
    for (size_t i = 0; i < 3; i++)
        expectations[i] = (struct expectation){
            .key = {atom_find("ns"),
                    atom_find((const char *[]){"endless", "behind-it", "giant"}[i])}};
    forecast(store, expectations, 3, NULL, NULL);
    assert_int_equal(expectations[0].start, START_TIME + 60 * SECOND);
    assert_int_equal(expectations[1].prospect, PROSPECT_UNKNOWN);
    assert_string_equal(expectations[1].note, "ns/endless has no time limit");
    assert_int_equal(expectations[2].prospect, PROSPECT_NEVER);
    free(expectations[1].note);
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_promise_is_never_missed),
        cmocka_unit_test(where_jobs_run_to_their_limits_the_forecast_is_the_real_start),
        cmocka_unit_test(a_forecast_that_rests_on_work_with_no_limit_names_it),
    };

    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
