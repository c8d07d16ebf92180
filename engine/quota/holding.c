/* The charges of a Workload that holds quota. */
#include "internal.h"

static struct charge charge_of(const struct workload *workload, const struct holding *holding)
{
    wide used = MAX(holding->reserved, holding->live);
    wide staying = workload->evicted ? 0 : holding_staying(holding);

    return (struct charge){
        .used = used,
        .freeing = used - staying,
        .allocated = holding->live,
        .releasing = holding->releasing,
        .reserved = holding->reserved,
        .admitted = workload->admitted ? holding->reserved : 0,
    };
}

static void replace_charge(struct ledger *ledger, struct account *account, struct charge before,
                           struct charge after)
{
    ledger_charge(ledger, account,
                  (struct charge){
                      .used = after.used - before.used,
                      .freeing = after.freeing - before.freeing,
                      .allocated = after.allocated - before.allocated,
                      .releasing = after.releasing - before.releasing,
                      .reserved = after.reserved - before.reserved,
                      .admitted = after.admitted - before.admitted,
                  });
}

void workload_hold(struct ledger *ledger, struct workload *workload, struct queue *queue)
{
    workload->queue = queue;
    list_append(&queue->holders, &workload->link);
    ledger_count(ledger, queue->member, TALLY_WORKLOADS_RESERVING, 1);
}

static struct holding *holding_in(struct ledger *ledger, struct workload *workload,
                                  struct flavor_resource fr)
{
    VEC_FOR_EACH (holding, &workload->holdings)
        if (flavor_resource_equal(holding->account->key.cell->own.fr, fr))
            return holding;

    struct holding *holding = VEC_ADD(&workload->holdings);
    holding->account = ledger_open(ledger, workload->queue->member, fr, workload->key->namespace);
    return holding;
}

void workload_charge(struct ledger *ledger, struct workload *workload, struct flavor_resource fr,
                     struct holding change)
{
    struct holding *holding = holding_in(ledger, workload, fr);
    struct charge before = charge_of(workload, holding);

    holding->reserved += change.reserved;
    holding->live += change.live;
    holding->releasing += change.releasing;
    replace_charge(ledger, holding->account, before, charge_of(workload, holding));
    if (!holding->reserved && !holding->live) {
        ledger_close(ledger, holding->account);
        VEC_REMOVE(&workload->holdings, (size_t)(holding - workload->holdings.items));
    }
}

void workload_set_state(struct ledger *ledger, struct workload *workload, bool admitted,
                        bool evicted)
{
    struct workload before = *workload;

    if (admitted == before.admitted && evicted == before.evicted)
        return;
    workload->admitted = admitted;
    workload->evicted = evicted;
    ledger_count(ledger, workload->queue->member, TALLY_WORKLOADS_ADMITTED,
                 admitted - before.admitted);
    VEC_FOR_EACH (holding, &workload->holdings)
        replace_charge(ledger, holding->account, charge_of(&before, holding),
                       charge_of(workload, holding));
}

void workload_release(struct ledger *ledger, struct workload *workload)
{
    workload_set_state(ledger, workload, false, false);
    VEC_FOR_EACH (holding, &workload->holdings) {
        replace_charge(ledger, holding->account, charge_of(workload, holding), (struct charge){0});
        ledger_close(ledger, holding->account);
    }
    vec_free(&workload->holdings);
    ledger_count(ledger, workload->queue->member, TALLY_WORKLOADS_RESERVING, -1);
    list_remove(&workload->link);
    workload->started_at = 0;
    workload->queue = NULL;
}

int64_t workload_ends_at(const struct workload *workload, int64_t now)
{
    if (workload->limit == NEVER)
        return NEVER;
    return (workload->started_at ? workload->started_at : now) + workload->limit;
}

int64_t workload_protected_until(const struct workload *holder)
{
    int64_t least = holder->queue->time.min_run_time;

    return least > 0 ? MAX(holder->started_at, holder->reserved_at) + least : 0;
}
