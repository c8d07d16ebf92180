#include "cases.h"

#include "scenes.h"

#define WAITING_PER_QUEUE 50
#define RUNNING_PER_QUEUE 20
#define CPU_PER_NODE 8

static struct workload_record *next_subject(struct trial *trial)
{
    return trial->subjects.items[trial->turn++ % trial->subjects.count];
}

static void set_up_charges(struct trial *trial)
{
    trial->store = scene_create(false);
    scene_add_queues(trial->store, trial->size, 2);
    for (int i = 0; i < trial->size; i++)
        VEC_PUSH(
            &trial->subjects,
            scene_add_workload(trial->store, (struct job_spec){i, .pods = 1, .running = true}));
}

static bool charge_and_refund(struct trial *trial)
{
    struct account *account = next_subject(trial)->core.holdings.items[0].account;
    wide room = cell_room(account->key.cell, VIEW_NOW);

    ledger_charge(&trial->store->ledger, account, (struct charge){.used = 1});
    bool shows = cell_room(account->key.cell, VIEW_NOW) == room - 1;
    ledger_charge(&trial->store->ledger, account, (struct charge){.used = -1});
    return shows;
}

/* Every queue has a line, and all but the first are full. */
static void set_up_backlog(struct trial *trial, bool fair_sharing)
{
    trial->store = scene_create(fair_sharing);
    scene_add_queues(trial->store, trial->size, 1);
    for (int i = 0; i < trial->size; i++) {
        for (int serial = 0; serial <= WAITING_PER_QUEUE; serial++) {
            struct workload_record *workload = scene_add_workload(
                trial->store, (struct job_spec){i, serial, 1, .running = i && !serial});
            if (!trial->subjects.count)
                VEC_PUSH(&trial->subjects, workload);
        }
    }
}

static void set_up_by_priority(struct trial *trial)
{
    set_up_backlog(trial, false);
}

static void set_up_by_share(struct trial *trial)
{
    set_up_backlog(trial, true);
}

static bool admit_and_withdraw(struct trial *trial)
{
    struct workload_record *first = next_subject(trial);
    size_t made = 0;

    /* With the pass that follows an admission, and finds nothing more. */
    while (store_is_undecided(trial->store))
        made += store_decide(trial->store, SIZE_MAX);

    bool right = made == 1 && first->assumed;
    store_withdraw(trial->store, first, 0);
    scene_settle(trial->store);
    return right;
}

/* Half of the queues borrow all that the others own, and the first wants its own back. */
static void set_up_borrowers(struct trial *trial)
{
    int borrowers = trial->size / RUNNING_PER_QUEUE;

    trial->store = scene_create(false);
    scene_add_queues(trial->store, 2 * borrowers, RUNNING_PER_QUEUE / 2);
    for (int serial = 0; serial < trial->size; serial++)
        scene_add_workload(trial->store, (struct job_spec){borrowers + serial % borrowers, serial,
                                                           1, serial % 7, .running = true});
    VEC_PUSH(&trial->subjects,
             scene_add_workload(trial->store, (struct job_spec){.pods = RUNNING_PER_QUEUE / 2}));
}

static bool find_victims(struct trial *trial)
{
    struct proposal proposal =
        scheduler_propose(&trial->store->scheduler, &next_subject(trial)->core);
    bool right = proposal.victims.count == RUNNING_PER_QUEUE / 2;

    proposal_destroy(&proposal);
    return right;
}

/* A gang that needs half of all the nodes. */
static void set_up_nodes(struct trial *trial)
{
    int pods = trial->size * CPU_PER_NODE / 2;

    trial->store = scene_create(false);
    scene_add_queues(trial->store, 1, pods);
    scene_add_nodes(trial->store, trial->size, CPU_PER_NODE);
    VEC_PUSH(&trial->subjects,
             scene_add_workload(trial->store, (struct job_spec){.pods = pods, .running = true}));
}

static bool fit_on_nodes(struct trial *trial)
{
    return store_nodes_hold(trial->store, next_subject(trial)->record.key);
}

/* 1,024 pods on 5,000 nodes, and in that proportion on fewer. */
static int gang_size(const struct trial *trial)
{
    return trial->size * 1024 / 5000;
}

static void set_up_racks(struct trial *trial)
{
    trial->store = scene_create(false);
    scene_add_racks(trial->store, trial->size);
    VEC_PUSH(&trial->subjects, scene_add_gang(trial->store, gang_size(trial)));
}

static bool place_gang(struct trial *trial)
{
    struct proposal proposal =
        scheduler_propose(&trial->store->scheduler, &next_subject(trial)->core);
    bool right = proposal.fit == FIT_NOW &&
                 (int)proposal.gang.items[0].assignment.domains.count == gang_size(trial);

    proposal_destroy(&proposal);
    return right;
}

static bool place_first_of_its_kind(struct trial *trial)
{
    domain_tree_forget_counts(trial->store->forest.trees.items[0]);
    return place_gang(trial);
}

static bool start_and_end_a_pod(struct trial *trial)
{
    const struct domain_tree *tree = trial->store->forest.trees.items[0];
    int node = (int)(trial->turn++ * 7919 % (size_t)trial->size);
    uint64_t clock = tree->clock;

    scene_put_pod(trial->store, -1, node, "Running");
    scene_settle(trial->store);
    scene_put_pod(trial->store, -1, node, "Succeeded");
    scene_settle(trial->store);
    return tree->clock > clock;
}

const struct bench_case bench_cases[] = {
    {"ledger update", "queues", 30, set_up_charges, charge_and_refund},
    {"admission", "queues", 10, set_up_by_priority, admit_and_withdraw},
    {"admission by fair share", "queues", 10, set_up_by_share, admit_and_withdraw},
    {"victim search", "running Workloads", 100, set_up_borrowers, find_victims},
    {"node fit", "nodes", 50, set_up_nodes, fit_on_nodes},
    {"gang placement", "nodes", 50, set_up_racks, place_gang},
    {"first gang placement", "nodes", 50, set_up_racks, place_first_of_its_kind},
    {"pod events in a topology", "nodes", 50, set_up_racks, start_and_end_a_pod},
    {0},
};
