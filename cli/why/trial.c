/* The copy is a child process: fork() copies the store with all its indexes, and lazily. */
#include "trial.h"

#include <sys/wait.h>
#include <unistd.h>

#include "cohortd/clock.h"
#include "cohortd/dry_run.h"
#include "cohortd/json_walk.h"

/* ---- Quota ---- */

static void free_accounts(struct ledger *ledger, const struct cell *cell, wide *amount)
{
    LIST_FOR_EACH (account, &cell->accounts, struct account, link) {
        wide part = MIN(*amount, account->used);

        ledger_charge(ledger, account, (struct charge){.used = -part});
        *amount -= part;
    }
    LIST_FOR_EACH (child, &cell->children, struct cell, sibling)
        free_accounts(ledger, child, amount);
}

/* The nearest holders go first, since what they free is surest to reach the queue. */
static bool free_quota(struct store *store, const struct member *queue, const struct change *change)
{
    const struct cell *top = member_cell(change->member, change->fr);
    wide amount = change->amount;

    for (const struct cell *cell = member_cell(queue, change->fr); cell != top->parent;
         cell = cell->parent)
        free_accounts(&store->ledger, cell, &amount);
    return amount == 0;
}

static cJSON *find_quota(const cJSON *object, struct flavor_resource fr)
{
    JSON_FOR_EACH (group, object, "spec.resourceGroups") {
        cJSON *flavor = json_find_named(json_get(group, "flavors"), fr.flavor);

        if (flavor)
            return json_find_named(json_get(flavor, "resources"), fr.resource);
    }
    return NULL;
}

static bool add_to_quantity(cJSON *object, const char *name, const char *resource, wide more)
{
    int64_t amount;

    if (!amount_of_json(json_get(object, name), resource, &amount) || amount + more <= 0)
        return false;
    json_set(object, name, cJSON_CreateString(amount_format(resource, amount + more).text));
    return true;
}

static bool edit_member(cJSON *object, const struct change *change)
{
    if (change->type == CHANGE_RAISE)
        return add_to_quantity(find_quota(object, change->fr), change->field, change->fr.resource,
                               change->amount);
    json_set_at(json_ensure_object(object, "spec"), change->field,
                change->value ? cJSON_CreateString(change->value) : cJSON_CreateNull());
    return true;
}

/* Makes all the changes to one member at once, as one edit of its manifest would. */
static bool change_member(const struct cluster *cluster, const struct member *member,
                          const change_vec *changes)
{
    const struct record *record = &member_record_of(member)->record;
    cJSON *object = cluster_member_object(cluster, member);
    bool sound = object != NULL;

    VEC_FOR_EACH (change, changes)
        if (sound && change->member == member && change->type != CHANGE_FREE)
            sound = edit_member(object, change);
    if (sound)
        dry_run_update(cluster->store, record->kind, object);
    cJSON_Delete(object);
    return sound && !record->malformed;
}

/* ---- The Workload ---- */

/* A container that gives only a limit requests that much. It is left asking for something. */
static bool ask_less(const cJSON *pod, const char *resource, int64_t less)
{
    JSON_FOR_EACH (container, pod, "containers") {
        cJSON *requests = json_at(container, "resources.requests");

        if (!json_get(requests, resource))
            requests = json_at(container, "resources.limits");
        if (add_to_quantity(requests, resource, resource, -(wide)less))
            return true;
    }
    return false;
}

static void tolerate(cJSON *pod, const char *key)
{
    if (!cJSON_IsArray(json_get(pod, "tolerations")))
        json_set(pod, "tolerations", cJSON_CreateArray());

    cJSON *toleration = json_append_object(json_get(pod, "tolerations"), NULL);
    json_add_string(toleration, "key", key);
    json_add_string(toleration, "operator", "Exists");
}

static bool select_flavor(const struct store *store, cJSON *pod, atom name)
{
    const struct api_flavor *flavor = store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(name));

    if (!flavor)
        return false;
    cJSON_DeleteItemFromObjectCaseSensitive(pod, "affinity");
    VEC_FOR_EACH (label, &flavor->node_labels)
        json_set(json_ensure_object(pod, "nodeSelector"), label->key,
                 cJSON_CreateString(or_empty(label->value)));
    return true;
}

static bool edit_workload(const struct store *store, cJSON *object, const struct change *change)
{
    if (change->type == CHANGE_PRIORITY) {
        json_set_at(object, "spec.priority", cJSON_CreateNumber((double)change->amount + 1));
        return change->amount < INT32_MAX;
    }

    cJSON *pod_set = json_find_named(json_at(object, "spec.podSets"), change->pod_set);
    cJSON *pod = json_at(pod_set, "template.spec");
    if (!cJSON_IsObject(pod))
        return false;

    int64_t count = json_get_int(pod_set, "count", 1) - change->amount;
    switch (change->type) {
    case CHANGE_ASK_LESS:
        return ask_less(pod, change->fr.resource, change->amount);
    case CHANGE_FEWER_PODS:
        json_set(pod_set, "count", cJSON_CreateNumber((double)count));
        return count > 0;
    case CHANGE_PREFER:
        json_set_at(pod_set, "topologyRequest.preferred", cJSON_CreateString(change->value));
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(pod_set, "topologyRequest"), "required");
        return true;
    case CHANGE_TOLERATE:
        tolerate(pod, change->value);
        return true;
    default:
        return select_flavor(store, pod, change->fr.flavor);
    }
}

/* ---- The trial ---- */

static bool apply(const struct cluster *cluster, const struct workload_record *workload,
                  const change_vec *changes)
{
    cJSON *object = NULL;
    bool sound = true;

    VEC_FOR_EACH (change, changes) {
        if (change->type == CHANGE_FREE) {
            sound &= free_quota(cluster->store, workload->core.queue->member, change);
        } else if (change->member) {
            sound &= change_member(cluster, change->member, changes);
        } else {
            object = object ? object : workload_to_json(workload);
            sound &= edit_workload(cluster->store, object, change);
        }
    }
    if (object)
        dry_run_put(cluster->store, KIND_WORKLOAD, object);
    cJSON_Delete(object);
    return sound;
}

/* Names of members, flavor resources, pod sets and taints were interned before the fork, so they
 * mean the same to the parent. The texts of OBSTACLE_OTHER and OBSTACLE_PLACEMENT may not. */
static struct trial run_here(const struct cluster *cluster, const struct workload_record *workload,
                             const change_vec *changes)
{
    struct trial trial = {0};

    if (!apply(cluster, workload, changes))
        return trial;
    dry_run_decisions(cluster->store);

    const struct wait *wait = scheduler_wait(&workload->core);
    trial.works = workload->admission || workload_awaits_victims(workload);
    if (wait)
        VEC_FOR_EACH (obstacle, &wait->obstacles)
            if (obstacle->type != OBSTACLE_OTHER && obstacle->type != OBSTACLE_PLACEMENT &&
                trial.count < TRIAL_MAX_OBSTACLES)
                trial.items[trial.count++] = *obstacle;
    return trial;
}

struct trial trial_run(const struct cluster *cluster, const struct workload_record *workload,
                       const change_vec *changes)
{
    struct trial trial = {0};
    int ends[2];

    _Static_assert(sizeof trial <= PIPE_BUF, "a result crosses the pipe in one piece");
    if (pipe(ends) != 0)
        return trial;

    pid_t child = fork();
    if (child == 0) {
        trial = run_here(cluster, workload, changes);
        _exit(write(ends[1], &trial, sizeof trial) != sizeof trial);
    }
    close(ends[1]);
    if (read(ends[0], &trial, sizeof trial) != sizeof trial)
        trial = (struct trial){0};
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return trial;
}
