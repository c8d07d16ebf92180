/* Sends each gated pod to a domain of its pod set's assignment: that of its rank if it has a place
 * left, and else the first that has. */
#include <stdlib.h>

#include "elastic.h"
#include "group_member.h"

#define NO_RANK (-1)

/* A pod that is still gated. */
struct waiter {
    const struct object *pod;
    int64_t rank;
    bool is_seated;
};

struct seats {
    atom id;
    int64_t unused;
    int64_t end_rank; /* The ranks below this are here or in the domains before. */
};

struct seating {
    const struct store *store;
    const struct workload_record *workload;
    const struct pod_set_assignment *assigned;
    const struct record *subject;

    struct rank_labels ranks;
    int64_t group_offset;
    VEC(struct seats) domains;
    VEC(struct seats *) by_id;
    VEC(struct waiter) waiters;
};

/* ---- Ranks ---- */

static int64_t parse_index(const char *text)
{
    if (string_equal(text, "0"))
        return 0;
    return parse_count(text) ? parse_count(text) : NO_RANK;
}

static int64_t rank_of(const struct seating *seating, const label_vec *labels, const char *offset)
{
    const struct rank_labels *ranks = &seating->ranks;
    int64_t rank = ranks->index ? parse_index(labels_get(labels, ranks->index)) : NO_RANK;

    if (rank != NO_RANK && ranks->subgroup) {
        int64_t subgroup = parse_index(labels_get(labels, ranks->subgroup));
        int64_t size = ranks->subgroups > 0 ? seating->assigned->count / ranks->subgroups : 0;

        rank = subgroup != NO_RANK && rank < size ? rank + subgroup * size : NO_RANK;
    }
    return MAX(NO_RANK, rank - parse_count(offset) - seating->group_offset);
}

/* In a group the leader has the index 0, except where each Job numbers its own pods. */
static void read_ranks(struct seating *seating, const cJSON *pod_sets)
{
    const pod_set_vec *all = &seating->workload->core.shape->pod_sets;
    const struct pod_set *own = pod_sets_find(all, seating->assigned->name),
                         *partner = own ? pod_set_partner(all, own) : NULL;
    const cJSON *request =
        own ? json_get(cJSON_GetArrayItem(pod_sets, (int)(own - all->items)), "topologyRequest")
            : NULL;

    seating->ranks = (struct rank_labels){json_get_string(request, "podIndexLabel"),
                                          json_get_string(request, "subGroupIndexLabel"),
                                          json_get_int(request, "subGroupCount", 0)};
    if (partner && !string_equal(seating->ranks.index, COMPLETION_INDEX_LABEL) &&
        (own->full_count > partner->full_count ||
         (own->full_count == partner->full_count && own > partner)))
        seating->group_offset = partner->full_count;
}

/* ---- Who is where ---- */

static int by_id(const void *a, const void *b)
{
    return COMPARE((uintptr_t)(*(struct seats *const *)a)->id,
                   (uintptr_t)(*(struct seats *const *)b)->id);
}

static void read_domains(struct seating *seating)
{
    int64_t ranks = 0;

    VEC_FOR_EACH (domain, &seating->assigned->topology.domains)
        VEC_PUSH(&seating->domains,
                 (struct seats){domain->id, domain->count, ranks += domain->count});
    VEC_FOR_EACH (seats, &seating->domains)
        VEC_PUSH(&seating->by_id, seats);
    VEC_SORT(&seating->by_id, by_id);
}

static void take_seat(struct seating *seating, atom id)
{
    struct seats *wanted = &(struct seats){.id = id};
    struct seats **found = seating->by_id.count
                               ? bsearch(&wanted, seating->by_id.items, seating->by_id.count,
                                         sizeof(struct seats *), by_id)
                               : NULL;

    if (found)
        (*found)->unused--;
}

static void add_waiter(struct seating *seating, const struct object *pod, const char *offset)
{
    VEC_PUSH(&seating->waiters,
             (struct waiter){pod, rank_of(seating, &pod->labels, offset), false});
}

/* Returns false if it knows nothing of the pod's place. */
static bool count_queued_pod(struct seating *seating, const struct job_record *record)
{
    const struct api_job *pod = record ? job_spec(record) : NULL;

    if (!pod || record->workload != seating->workload || !(pod->gated || record->sent_to))
        return false;

    const struct pod_set *pod_set = pod_set_of(record);
    if (!pod_set || pod_set->name != seating->assigned->name)
        return true;
    if (!pod->gated || (record->sent_to && record->start_in_doubt))
        take_seat(seating, record->sent_to);
    else
        add_waiter(seating, &pod->object, labels_get(&pod->annotations, INDEX_OFFSET_ANNOTATION));
    return true;
}

static void count_topology_pod(struct seating *seating, const struct topology_pod_record *record)
{
    const struct api_topology_pod *pod = record ? (const void *)record->record.object : NULL;

    if (!pod)
        return;
    if (record->sent_to)
        take_seat(seating, record->sent_to);
    else if (pod_has_gate(pod, TOPOLOGY_GATE))
        add_waiter(seating, &pod->object, pod->index_offset);
    else
        take_seat(seating,
                  domain_of_labels(&seating->assigned->topology.levels, &pod->node_selector));
}

/* A terminating pod leaves its place to the next, which waits on that node for it to go. */
static void count_pod(struct seating *seating, const struct pod_record *pod)
{
    const struct store *store = seating->store;
    bool is_of_pod_set = pod->route->key.pod_set == seating->assigned->name;

    if (pod->deleted)
        return;
    if (pod->node && is_of_pod_set && pod->node->record.exists)
        take_seat(seating, domain_of_labels(&seating->assigned->topology.levels,
                                            &pod->node->record.object->labels));
    if (!pod->node &&
        !count_queued_pod(seating, store_find(store, KIND_QUEUED_POD, pod->record.key)) &&
        is_of_pod_set)
        count_topology_pod(seating, store_find(store, KIND_TOPOLOGY_POD, pod->record.key));
}

/* ---- Seating ---- */

static int oldest_first(const void *a_, const void *b_)
{
    const struct waiter *a = a_, *b = b_;

    if (a->pod->created != b->pod->created)
        return COMPARE(a->pod->created, b->pod->created);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : key_compare(a->pod->key, b->pod->key);
}

static struct seats *seats_of_rank(const struct seating *seating, int64_t rank)
{
    size_t low = 0, high = seating->domains.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (seating->domains.items[middle].end_rank <= rank)
            low = middle + 1;
        else
            high = middle;
    }
    return rank != NO_RANK && low < seating->domains.count ? &seating->domains.items[low] : NULL;
}

/* Seats the waiters until it comes to the subject. */
static atom seat_subject(struct seating *seating)
{
    int64_t unused = 0;

    VEC_FOR_EACH (seats, &seating->domains)
        unused += MAX(0, seats->unused);
    VEC_SORT(&seating->waiters, oldest_first);
    seating->waiters.count = (uint32_t)MIN(seating->waiters.count, unused);
    VEC_FOR_EACH (waiter, &seating->waiters) {
        struct seats *own = seats_of_rank(seating, waiter->rank);

        waiter->is_seated = own && own->unused > 0;
        if (waiter->is_seated && waiter->pod == seating->subject->object)
            return own->id;
        if (waiter->is_seated)
            own->unused--;
    }

    struct seats *next = seating->domains.items;
    VEC_FOR_EACH (waiter, &seating->waiters) {
        if (waiter->is_seated)
            continue;
        while (next->unused <= 0)
            next++;
        if (waiter->pod == seating->subject->object)
            return next->id;
        next->unused--;
    }
    return NULL;
}

/* Where a write that may yet land sends it, or NULL. */
static atom domain_in_doubt(const struct record *pod)
{
    if (pod->kind == KIND_TOPOLOGY_POD)
        return ((const struct topology_pod_record *)pod)->sent_to;

    const struct job_record *job = (const struct job_record *)pod;
    return job->start_in_doubt ? job->sent_to : NULL;
}

static atom choose_domain(struct seating *seating)
{
    cJSON *pod_sets = json_parse(span_of(or_empty(workload_spec(seating->workload)->pod_sets)));

    read_ranks(seating, pod_sets);
    read_domains(seating);
    LIST_FOR_EACH (link, &seating->workload->routes, struct route_link, link)
        LIST_FOR_EACH (pod, &link->route->pods, struct pod_record, route_link)
            count_pod(seating, pod);

    atom domain = seat_subject(seating);
    vec_free(&seating->domains);
    vec_free(&seating->by_id);
    vec_free(&seating->waiters);
    cJSON_Delete(pod_sets);
    return domain;
}

/* A node that comes back may do so after another was chosen in its place. */
static bool is_being_replaced(const struct workload_record *workload, atom pod_set, atom domain)
{
    const struct admission *revised = workload->placed ? workload->placed->revised : NULL;
    const struct pod_set_assignment *next = revised ? admission_find(revised, pod_set) : NULL;

    return next && !assignment_find(&next->topology, domain);
}

struct job_step pod_find_domain(const struct store *store, const struct workload_record *workload,
                                const struct pod_set_assignment *assigned, const struct record *pod)
{
    atom domain = domain_in_doubt(pod);

    if (!assignment_find(&assigned->topology, domain))
        domain = choose_domain(&(struct seating){store, workload, assigned, .subject = pod});
    if (!domain)
        return warning_step("ExcessPod",
                            xasprintf("Every place that pod set %s has in the topology is taken. "
                                      "This pod starts if another goes",
                                      assigned->name));
    if (store_host_has_failed(store, workload, assigned, domain) ||
        is_being_replaced(workload, assigned->name, domain))
        return warning_step(
            "NodeFailure",
            xasprintf("Its place is on node %s, which cannot run it now. It waits for that "
                      "to come back or be replaced",
                      domain));
    return (struct job_step){.domain = domain};
}

/* ---- The pods of jobs ---- */

static struct job_step ungate(const struct api_topology_pod *pod,
                              const struct topology_assignment *assignment, atom domain)
{
    cJSON *patch = ungating_patch(pod, TOPOLOGY_GATE), *spec = json_get(patch, "spec");

    if (domain)
        domain_to_selector(&assignment->levels, domain,
                           cJSON_AddObjectToObject(spec, "nodeSelector"));
    return (struct job_step){JOB_PATCH, patch, .starts = true, .domain = domain};
}

/* Its selector cannot be changed, and no node will take it. Its job makes another. */
static struct job_step fail(const struct store *store, atom host)
{
    char *note = xasprintf("It was sent to node %s, which cannot run it any more", host);
    cJSON *patch = cJSON_CreateObject(), *status = cJSON_AddObjectToObject(patch, "status");
    cJSON *condition = json_append_object(cJSON_AddArrayToObject(status, "conditions"), NULL);

    json_add_string(status, "phase", "Failed");
    json_add_string(condition, "type", "TerminatedByKueue");
    json_add_string(condition, "status", "True");
    json_add_string(condition, "reason", "UnschedulableOnAssignedNode");
    json_add_string(condition, "message", note);
    json_add_time(condition, "lastTransitionTime", store->now);
    return (struct job_step){JOB_PATCH_STATUS, patch, "PodTerminatedByKueue", .note = note};
}

static bool is_stranded(const struct store *store, const struct workload_record *workload,
                        const struct pod_set_assignment *assigned, atom host)
{
    if (!host || !assignment_is_by_host(&assigned->topology))
        return false;
    if (workload_is_for_one_pod(workload_spec(workload)))
        return store_host_has_failed(store, workload, assigned, host);
    return !assignment_find(&assigned->topology, host);
}

struct job_step topology_pod_step(const struct store *store,
                                  const struct topology_pod_record *record)
{
    const struct api_topology_pod *pod = (const struct api_topology_pod *)record->record.object;
    const struct pod_record *whole = store_find(store, KIND_POD, record->record.key);
    const struct workload_record *workload =
        whole && whole->route ? whole->route->key.workload : NULL;
    const struct pod_set_assignment *assigned =
        workload && !why_not_running(workload)
            ? admission_find(workload->admission, whole->route->key.pod_set)
            : NULL;

    if (!assigned)
        return (struct job_step){0};
    if (pod_has_gate(pod, ELASTIC_GATE))
        return elastic_pod_step(store, record, whole->route);
    if (!pod_has_gate(pod, TOPOLOGY_GATE)) {
        atom host = labels_get(&pod->node_selector, HOSTNAME_LABEL);

        return is_stranded(store, workload, assigned, host) ? fail(store, host)
                                                            : (struct job_step){0};
    }
    if (!assigned->topology.levels.count)
        return ungate(pod, NULL, NULL);

    struct job_step found = pod_find_domain(store, workload, assigned, &record->record);
    return found.domain ? ungate(pod, &assigned->topology, found.domain) : found;
}
