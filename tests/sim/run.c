/* Real managers, on model clusters: first with traffic and faults, then left to settle. */
#include "run.h"

#include <assert.h>

#include "cohortd/manager.h"
#include "cohortd/store.h"
#include "controllers.h"
#include "elastic.h"
#include "invariants.h"
#include "network.h"
#include "racks.h"
#include "time_settings.h"
#include "usage.h"

#define ACTIONS 40
#define CLUSTERS 3
#define PROCESSES 4

/* Longer than any backoff, stalled watch or lost request of the simulator's. */
#define QUIET_TIME (130 * SECOND)
#define LONGEST_SETTLING (20 * QUIET_TIME)

/* With no Lease, only time keeps a new process from the writes of the last. */
#define RESTART_WITH_NO_LEASE (35 * SECOND)

struct cluster {
    struct server server;
    struct run *run;
    struct timer *controllers;
    bool is_built;
};

struct process {
    struct run *run;
    struct cluster *cluster;
    struct config config;
    struct network network;
    struct kube_client *client;
    struct manager *manager; /* NULL while it is down. */
    struct timer *exit, *restart;
    char *identity;
};

struct run {
    struct world *world;
    struct scenario scenario;
    struct usage_sum usage;
    struct configuration configuration; /* Of the home cluster. */
    struct cluster clusters[CLUSTERS];
    struct process processes[PROCESSES];
    int cluster_count, process_count;
};

static void require(struct run *run, char *failure)
{
    if (failure)
        world_fail(run->world, failure);
}

/* ---- Clusters ---- */

static void on_changed(void *cluster_, struct collection *collection)
{
    struct cluster *cluster = cluster_;
    struct run *run = cluster->run;

    network_notify(collection);
    if (!cluster->is_built ||
        !(string_equal(collection->plural, "workloads") ||
          string_equal(collection->plural, "nodes") || string_equal(collection->plural, "jobs") ||
          string_equal(collection->plural, "pods")))
        return;
    timer_hasten(cluster->controllers, pick(run->world, 10, SECOND));
    require(run, check_jobs_are_admitted(&cluster->server));
    if (run->scenario.has_elastic_jobs)
        require(run, check_elastic_pods_have_quota(&cluster->server));
    if (run->scenario.is_gentle)
        require(run, check_no_job_is_stopped(&cluster->server));
    if (run->scenario.blocks_admission)
        require(run, check_one_starts_at_a_time(&cluster->server));
    if (run->scenario.has_racks && string_equal(collection->plural, "workloads")) {
        require(run, check_no_node_is_overpromised(&run->scenario));
        require(run, check_required_racks(&run->scenario));
    }
    if (cluster == run->clusters && string_equal(collection->plural, "workloads")) {
        usage_sum_follow(&run->usage, &run->scenario);
        if (run->scenario.has_time_settings)
            require(run, check_time_settings(&run->scenario));
    }
    if (cluster == run->clusters)
        require(run, check_limits(&run->scenario));
    else
        require(run, check_no_job_runs_on_both(&run->clusters[1].server, &run->clusters[2].server));
}

static void run_controllers(void *server)
{
    controllers_run(server);
}

static struct cluster *add_cluster(struct run *run, const char *name)
{
    struct cluster *cluster = &run->clusters[run->cluster_count++];

    cluster->run = run;
    cluster->server = (struct server){run->world, name, .changed = on_changed, .context = cluster};
    cluster->controllers = timer_new(&run->world->env, run_controllers, &cluster->server);
    return cluster;
}

/* ---- Processes ---- */

static struct kube_client *connect_to_worker(void *process_, struct span kubeconfig,
                                             char **error UNUSED, bool *is_insecure UNUSED)
{
    struct process *process = process_;
    bool is_east = kubeconfig.data[0] == 'e';

    return network_connect(&process->network, &process->run->clusters[is_east ? 1 : 2].server);
}

static void on_duties_changed(void *process_)
{
    const struct process *process = process_;

    world_note(process->run->world, "%s %s", process->network.name,
               engine_is_leading(manager_engine(process->manager)) ? "leads" : "stands by");
}

static void on_stopped(void *process_, bool failed)
{
    struct process *process = process_;

    if (failed)
        world_fail(process->run->world, xasprintf("%s gave up", process->network.name));
    timer_start(process->exit, 0);
}

static void start_process(void *process_)
{
    struct process *process = process_;
    struct world *world = process->run->world;
    struct manager_options options = {
        {connect_to_worker, process}, on_duties_changed, on_stopped, .context = process};

    world_note(world, "%s starts", process->network.name);
    string_replace(&process->identity, xasprintf("%s-%d", process->network.name, (int)world->now));
    process->config.identity = process->identity;
    process->client = network_connect(&process->network, &process->cluster->server);
    process->manager = manager_start(&process->config, process->client, &options);
}

static void kill_process(void *process_)
{
    struct process *process = process_;
    struct world *world = process->run->world;

    if (!process->manager)
        return;
    world_note(world, "%s exits", process->network.name);
    manager_free(process->manager);
    kube_client_free(process->client);
    process->manager = NULL;
    timer_stop(process->exit);
    timer_start(process->restart,
                process->config.leader_elect ? pick(world, 0, 5 * SECOND) : RESTART_WITH_NO_LEASE);
}

static void add_process(struct run *run, struct cluster *cluster, const char *name,
                        const struct config *config)
{
    struct process *process = &run->processes[run->process_count++];

    *process = (struct process){run, cluster, .config = *config};
    network_init(&process->network, name);
    process->exit = timer_new(&run->world->env, kill_process, process);
    process->restart = timer_new(&run->world->env, start_process, process);
    timer_start(process->restart, pick(run->world, 0, SECOND));
}

/* ---- The run ---- */

/* Samples are a day apart, since a run must come to rest. Admissions still move the usage. */
static void configure(struct run *run, struct config *config)
{
    run->configuration.usage =
        (struct usage_policy){run->scenario.orders_by_usage, DAY, .interval = DAY};
    run->configuration.share_strategy =
        pick(run->world, BY_FINAL_THEN_INITIAL_SHARE, BY_INITIAL_SHARE);
    config->configuration = &run->configuration;
    config->pods_ready.blocks_admission = run->scenario.blocks_admission;
    config->pods_ready.timeout = run->scenario.blocks_admission ? DAY : 0;
}

static void set_up(struct run *run)
{
    struct world *world = run->world;
    struct cluster *home = add_cluster(run, "home");
    struct config config;
    char *error = config_parse(&config, 1, (char *[]){"cohortd", NULL});

    assert(!error);
    config.namespace = "cohortd-system";
    config.watch_timeout = 60 * SECOND;
    scenario_build(&run->scenario, &home->server, one_in(world, 5));
    for (int i = 0; run->scenario.has_workers && i < 2; i++) {
        struct cluster *worker = add_cluster(run, i ? "west" : "east");

        scenario_add_worker(&run->scenario, &worker->server);
        add_process(run, worker, i ? "cohortd-west" : "cohortd-east", &config);
    }
    config.fair_sharing = one_in(world, 3);
    config.leader_elect = !one_in(world, 5);
    config.multikueue.policy = pick(world, DISPATCH_CAPACITY, DISPATCH_INCREMENTAL);
    configure(run, &config);
    add_process(run, home, "cohortd-1", &config);
    if (config.leader_elect)
        add_process(run, home, "cohortd-2", &config);
    for (int i = 0; i < run->cluster_count; i++)
        run->clusters[i].is_built = true;
}

/* The next leader's cache then lacks the last leader's reservations, and has older Workloads that
 * seem to fit in their place. */
static void hand_over_to_a_laggard(struct run *run, struct process *laggard)
{
    struct world *world = run->world;
    struct sim_member *queue = scenario_hold_backlog(&run->scenario);

    world_run(world, 200);
    world_note(world, "%s falls behind on Workloads", laggard->network.name);
    laggard->network.lag_until = world->now + 60 * SECOND;
    run->usage.stalled_until = env_wall(&world->env) + 60 * SECOND;
    scenario_overtake_backlog(&run->scenario, queue);
    for (struct process *other = run->processes; other < run->processes + run->process_count;
         other++)
        if (other != laggard && other->cluster == laggard->cluster)
            timer_hasten(other->exit, pick(world, 5 * SECOND, 15 * SECOND));
}

static void cause_trouble(struct run *run)
{
    struct world *world = run->world;
    struct process *process = &run->processes[pick(world, 0, run->process_count - 1)];
    int64_t choice = pick(world, 1, 5);

    if (choice == 1) {
        kill_process(process);
    } else if (choice == 2 && process->manager) {
        world_note(world, "%s gets SIGTERM", process->network.name);
        manager_stop(process->manager);
    } else if (choice == 3) {
        world_note(world, "%s is cut off", process->network.name);
        process->network.cut_until = world->now + pick(world, SECOND, 25 * SECOND);
    } else if (choice == 4) {
        hand_over_to_a_laggard(run, process);
    } else {
        process->cluster->server.compacted = process->cluster->server.history.count;
    }
}

/* Any event hides a lost wake-up, so the objects on the server would show only a delay. */
static void require_nothing_overdue(struct run *run)
{
    for (const struct process *process = run->processes;
         process < run->processes + run->process_count; process++) {
        const struct engine *engine = process->manager ? manager_engine(process->manager) : NULL;

        if (engine && engine_has_started(engine) && !manager_is_stopping(process->manager) &&
            store_deadline(engine_store(engine)) < env_wall(&run->world->env))
            world_fail(run->world, xasprintf("%s sleeps past a deadline", process->network.name));
    }
}

/* The network's faults rest meanwhile, which would otherwise be most of the run's work. */
static void pause_traffic(struct world *world)
{
    world->has_faults = false;
    world_run(world, pick(world, HOUR / 2, 2 * HOUR));
    world->has_faults = true;
}

static void play_traffic(struct run *run)
{
    struct world *world = run->world;

    world_run(world, pick(world, 0, 2 * SECOND));
    world->has_faults = true;
    for (int i = 0; i < ACTIONS && !world->failure; i++) {
        scenario_act(&run->scenario);
        if (one_in(world, 2))
            scenario_end_a_pod(&run->clusters[pick(world, 0, run->cluster_count - 1)].server);
        world_run(world, pick(world, 0, 100));
        if (one_in(world, 6))
            cause_trouble(run);
        world_run(world, one_in(world, 2) ? 0 : pick(world, 0, 6 * SECOND));
        require_nothing_overdue(run);
        if (world->is_slow && one_in(world, 4))
            pause_traffic(world);
    }
    world->has_faults = false;
    if (run->scenario.has_time_settings)
        time_settings_ease(&run->scenario);
    world_note(world, "the faults stop");
}

/* A pause in preemption can outlast QUIET_TIME. */
static bool any_deadline_is_pending(const struct run *run)
{
    for (int i = 0; i < run->process_count; i++) {
        const struct manager *manager = run->processes[i].manager;

        if (manager && store_deadline(engine_store(manager_engine(manager))) <
                           env_wall(&run->world->env) + DAY / 2)
            return true;
    }
    return false;
}

static void settle(const struct run *run)
{
    struct world *world = run->world;
    int64_t start = world->last_write = world->now;

    while (!world->failure &&
           (world->now < world->last_write + QUIET_TIME || any_deadline_is_pending(run))) {
        world_run(world, MAX(SECOND, world->last_write + QUIET_TIME - world->now));
        if (world->now > start + LONGEST_SETTLING)
            world_fail(world, xstrdup("the writes do not stop"));
    }
}

/* Each new process computes everything afresh, and writes whatever differs. */
static void compare_with_a_fresh_start(struct run *run)
{
    struct world *world = run->world;
    int64_t start = world->now;

    for (int i = 0; i < run->process_count; i++)
        if (run->processes[i].cluster == run->clusters)
            kill_process(&run->processes[i]);
    world_run(world, RESTART_WITH_NO_LEASE + 5 * SECOND);
    if (world->last_write >= start)
        world_fail(world, xstrdup("a fresh start finds something to write"));
}

static void tear_down(struct run *run)
{
    for (struct process *process = run->processes; process < run->processes + run->process_count;
         process++) {
        kill_process(process);
        network_destroy(&process->network);
        timer_free(process->exit);
        timer_free(process->restart);
        free(process->identity);
    }
    for (int i = 0; i < run->cluster_count; i++) {
        timer_free(run->clusters[i].controllers);
        server_destroy(&run->clusters[i].server);
    }
}

void simulate(struct world *world)
{
    struct run run = {.world = world};

    set_up(&run);
    play_traffic(&run);
    if (world->is_slow)
        world_run(world, MAX(0, 9 * HOUR - world->now));
    settle(&run);
    require(&run, check_nothing_that_fits_waits(&run.scenario));
    require(&run, check_elastic_jobs_have_their_sizes(run.scenario.server));
    if (run.scenario.has_racks)
        require(&run, check_pods_are_in_their_places(&run.scenario));
    for (int i = 0; i < run.cluster_count; i++)
        require(&run, check_nothing_is_half_done(&run.clusters[i].server));
    compare_with_a_fresh_start(&run);
    scenario_clear(&run.scenario);
    settle(&run);
    for (int i = 0; i < run.cluster_count; i++)
        require(&run, check_nothing_is_left(&run.clusters[i].server, i > 0));
    require(&run, check_usage_records(&run.usage, &run.scenario, world->is_slow));
    tear_down(&run);
}
