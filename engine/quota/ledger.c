/* Keeps the cells of a tree consistent. Every change has one form: note what a cell passes to its
 * parent, change the cell, and carry the difference upwards. */
#include "cohortd/ledger.h"

#include <assert.h>

/* What a cell adds to its parent's figures. */
struct passed {
    wide quota, usage[VIEW_COUNT];
    wide nominal, used, allocated, releasing, reserved, admitted;
};

static struct passed passed_by(const struct cell *cell)
{
    wide kept = cell_kept(cell);

    return (struct passed){
        .quota = cell->quota - kept,
        .usage = {MAX(0, cell->usage[VIEW_NOW] - kept), MAX(0, cell->usage[VIEW_SOON] - kept)},
        .nominal = cell->nominal,
        .used = cell->used,
        .allocated = cell->allocated,
        .releasing = cell->releasing,
        .reserved = cell->reserved,
        .admitted = cell->admitted,
    };
}

/* Replaces `before` with `after` in the figures of `cell`, and so on up to the root. */
static void carry(struct ledger *ledger, struct cell *cell, struct passed before,
                  struct passed after)
{
    for (; cell; cell = cell->parent) {
        struct passed own = passed_by(cell);

        cell->quota += after.quota - before.quota;
        for (int view = 0; view < VIEW_COUNT; view++)
            cell->usage[view] += after.usage[view] - before.usage[view];
        cell->nominal += after.nominal - before.nominal;
        cell->used += after.used - before.used;
        cell->allocated += after.allocated - before.allocated;
        cell->releasing += after.releasing - before.releasing;
        cell->reserved += after.reserved - before.reserved;
        cell->admitted += after.admitted - before.admitted;
        ledger_touch_status(ledger, cell->member);

        before = own;
        after = passed_by(cell);
    }
}

static int flavor_resource_compare(struct flavor_resource a, struct flavor_resource b)
{
    if (a.flavor != b.flavor)
        return strcmp(a.flavor, b.flavor);
    return a.resource == b.resource ? 0 : strcmp(a.resource, b.resource);
}

/* Where the flavor resource's cell is, or would be. */
static size_t cell_index(const struct member *member, struct flavor_resource fr)
{
    size_t low = 0, high = member->cells.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (flavor_resource_compare(member->cells.items[middle]->own.fr, fr) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct cell *member_cell(const struct member *member, struct flavor_resource fr)
{
    size_t index = cell_index(member, fr);
    struct cell *cell = index < member->cells.count ? member->cells.items[index] : NULL;

    return cell && flavor_resource_equal(cell->own.fr, fr) ? cell : NULL;
}

static struct quota no_quota(struct flavor_resource fr)
{
    return (struct quota){fr, 0, NO_LIMIT, NO_LIMIT};
}

static void link_cell(struct ledger *ledger, struct cell *cell);
static void unlink_cell(struct ledger *ledger, struct cell *cell);

static struct cell *acquire_cell(struct ledger *ledger, struct member *member,
                                 struct flavor_resource fr)
{
    struct cell *cell = member_cell(member, fr);

    if (!cell) {
        size_t index = cell_index(member, fr);

        cell = xcalloc(1, sizeof *cell);
        cell->own = no_quota((struct flavor_resource){atom_ref(fr.flavor), atom_ref(fr.resource)});
        cell->member = member;
        list_init(&cell->children);
        list_init(&cell->accounts);
        *VEC_OPEN(&member->cells, index) = cell;
        link_cell(ledger, cell);
        ledger_touch_status(ledger, member);
    }
    cell->refs++;
    return cell;
}

static void release_cell(struct ledger *ledger, struct cell *cell)
{
    if (--cell->refs)
        return;
    assert(!cell->used && !cell->allocated && !cell->nominal);
    unlink_cell(ledger, cell);
    ledger_touch_status(ledger, cell->member);
    VEC_REMOVE(&cell->member->cells, cell_index(cell->member, cell->own.fr));
    atom_unref(cell->own.fr.flavor);
    atom_unref(cell->own.fr.resource);
    free(cell);
}

static void link_cell(struct ledger *ledger, struct cell *cell)
{
    if (cell->member->parent) {
        cell->parent = acquire_cell(ledger, cell->member->parent, cell->own.fr);
        list_append(&cell->parent->children, &cell->sibling);
        carry(ledger, cell->parent, (struct passed){0}, passed_by(cell));
    }
}

static void unlink_cell(struct ledger *ledger, struct cell *cell)
{
    if (cell->parent) {
        carry(ledger, cell->parent, passed_by(cell), (struct passed){0});
        list_remove(&cell->sibling);
        release_cell(ledger, cell->parent);
        cell->parent = NULL;
    }
}

static void set_own_quota(struct ledger *ledger, struct cell *cell, struct quota quota)
{
    struct passed before = passed_by(cell);

    cell->quota += (wide)quota.nominal - cell->own.nominal;
    cell->nominal += (wide)quota.nominal - cell->own.nominal;
    cell->own = quota;
    carry(ledger, cell->parent, before, passed_by(cell));
}

void ledger_set_quotas(struct ledger *ledger, struct member *member, const quota_vec *quotas)
{
    quota_vec old = member->quotas;
    bool same_flavor_resources = old.count == quotas->count;

    /* The old quotas keep their references until the end, so cells that stay are not remade. */
    VEC_FOR_EACH (quota, &old) {
        struct cell *cell = member_cell(member, quota->fr);
        set_own_quota(ledger, cell, no_quota(quota->fr));
        cell->has_quota = false;
    }
    member->quotas = (quota_vec){0};
    VEC_RESERVE(&member->quotas, quotas->count);
    VEC_FOR_EACH (quota, quotas) {
        struct cell *cell = acquire_cell(ledger, member, quota->fr);
        set_own_quota(ledger, cell, *quota);
        cell->has_quota = true;
        same_flavor_resources =
            same_flavor_resources &&
            flavor_resource_equal(old.items[member->quotas.count].fr, quota->fr);
        VEC_PUSH(&member->quotas, *quota);
    }
    VEC_FOR_EACH (quota, &old)
        release_cell(ledger, member_cell(member, quota->fr));
    vec_free(&old);

    ledger_touch(ledger, member);
    if (!same_flavor_resources)
        list_append(&ledger->reshaped, &member->reshaped_link);
}

/* Adds the member's tallies to its ancestors, or takes them away. */
static void pass_tallies(struct ledger *ledger, const struct member *member, int sign)
{
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        ledger_count(ledger, member->parent, tally, sign * member->tallies[tally]);
}

void ledger_reshape(struct ledger *ledger, struct member *member)
{
    ledger_touch(ledger, member);
    list_append(&ledger->reshaped, &member->reshaped_link);
}

static void attach(struct ledger *ledger, struct member *member)
{
    member->parent = member->named_parent;
    member->is_awake = false; /* So that its new ancestors are woken with it. */
    ledger_reshape(ledger, member);
    if (!member->parent)
        return;
    list_append(&member->parent->children, &member->sibling);
    VEC_FOR_EACH (cell, &member->cells)
        link_cell(ledger, *cell);
    pass_tallies(ledger, member, 1);
}

static void detach(struct ledger *ledger, struct member *member)
{
    ledger_reshape(ledger, member);
    if (!member->parent)
        return;
    ledger_reshape(ledger, member->parent);
    pass_tallies(ledger, member, -1);
    VEC_FOR_EACH (cell, &member->cells)
        unlink_cell(ledger, *cell);
    list_remove(&member->sibling);
    member->parent = NULL;
}

void ledger_set_parent(struct ledger *ledger, struct member *member, struct member *parent)
{
    if (parent == member->named_parent)
        return;

    if (member->on_cycle) {
        for (struct member *other = member->named_parent; other != member;
             other = other->named_parent) {
            other->on_cycle = false;
            attach(ledger, other);
        }
        member->on_cycle = false;
    }
    detach(ledger, member);
    member->named_parent = parent;

    if (!parent || member_root(parent) != member) {
        attach(ledger, member);
        return;
    }
    /* Cutting every edge of the cycle gives one result, whichever edge came last. */
    for (struct member *other = member; !other->on_cycle; other = other->named_parent) {
        other->on_cycle = true;
        detach(ledger, other);
    }
}

static struct account *find_account(const struct ledger *ledger, struct cell *cell, atom namespace)
{
    struct account_key key = {cell, namespace};

    return map_find(&ledger->accounts, &key, sizeof key);
}

wide namespace_usage(const struct ledger *ledger, const struct member *member, atom namespace,
                     atom resource)
{
    wide sum = 0;

    VEC_FOR_EACH (cell, &member->cells) {
        const struct account *account =
            (*cell)->own.fr.resource == resource ? find_account(ledger, *cell, namespace) : NULL;

        sum += account ? account->used : 0;
    }
    return sum;
}

struct account *ledger_open(struct ledger *ledger, struct member *member, struct flavor_resource fr,
                            atom namespace)
{
    struct account *account = find_account(ledger, member_cell(member, fr), namespace);

    if (!account) {
        account = xcalloc(1, sizeof *account);
        account->key.cell = acquire_cell(ledger, member, fr);
        account->key.namespace = atom_ref(namespace);
        list_append(&account->key.cell->accounts, &account->link);
        map_insert(&ledger->accounts, &account->entry, &account->key, sizeof account->key);
    }
    account->refs++;
    return account;
}

void ledger_close(struct ledger *ledger, struct account *account)
{
    if (--account->refs)
        return;
    map_remove(&ledger->accounts, &account->entry);
    list_remove(&account->link);
    release_cell(ledger, account->key.cell);
    atom_unref(account->key.namespace);
    free(account);
}

void ledger_charge(struct ledger *ledger, struct account *account, struct charge charge)
{
    struct passed change = {
        .usage = {[VIEW_NOW] = charge.used, [VIEW_SOON] = charge.used - charge.freeing},
        .used = charge.used,
        .allocated = charge.allocated,
        .releasing = charge.releasing,
        .reserved = charge.reserved,
        .admitted = charge.admitted,
    };

    account->used += charge.used;
    account->reserved += charge.reserved;
    account->allocated += charge.allocated;
    if (ledger->metered && (charge.reserved || charge.allocated))
        ledger->metered(ledger->context, account);
    carry(ledger, account->key.cell, (struct passed){0}, change);
    if (charge.used || charge.freeing)
        ledger_touch_usage(ledger, account->key.cell->member);
}

void ledger_count(struct ledger *ledger, struct member *member, enum tally tally, int64_t change)
{
    for (; member && change; member = member->parent) {
        member->tallies[tally] += change;
        ledger_touch_status(ledger, member);
    }
}

void member_wake(struct member *member)
{
    for (; member && !member->is_awake; member = member->parent)
        member->is_awake = true;
}

void ledger_touch_status(struct ledger *ledger, struct member *member)
{
    member_wake(member);
    ledger->version++;
    if (!list_is_linked(&member->touched_link))
        list_append(&ledger->touched, &member->touched_link);
}

void ledger_touch_usage(struct ledger *ledger, struct member *member)
{
    ledger_touch_status(ledger, member);
    for (; member; member = member->parent)
        member->usage_version = ledger->version;
}

/* Any member on the way up may be a root next. */
void ledger_touch(struct ledger *ledger, struct member *member)
{
    ledger_touch_status(ledger, member);
    for (; member; member = member->parent)
        member->spec_version = member->usage_version = ledger->version;
}

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){.version = 1};
    list_init(&ledger->touched);
    list_init(&ledger->reshaped);
}
