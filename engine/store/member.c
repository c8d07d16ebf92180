/* Cohorts, ClusterQueues and LocalQueues: from their specs into the ledger. */
#include "meters.h"

static void init_member(struct record *record)
{
    struct member_record *member = (struct member_record *)record;

    member_init(&member->member, record->key.name, record->kind == KIND_CLUSTER_QUEUE);
    list_init(&member->routes);
    list_init(&member->local_queues);
    member->mending.type = DEADLINE_BREACH;
    if (member->member.is_queue)
        queue_init(&member->queue, &member->member);
}

static void destroy_member(struct store *store, struct record *record)
{
    struct member_record *member = (struct member_record *)record;

    list_remove(&member->dirty_tree_link);
    list_remove(&member->undecided_link);
    list_remove(&member->topology_link);
    list_remove(&member->broken_link);
    deadlines_set(&store->deadlines, &member->mending, NEVER);
    queue_destroy(&member->queue);
    member_destroy(&member->member);
}

static int64_t limit_of(atom resource, bool is_set, wide quantity)
{
    return is_set ? quantity_to_amount(resource, quantity) : NO_LIMIT;
}

/* An invalid member gives no quota. It still covers its resources, and so keeps its charges. */
static void add_quotas(quota_vec *quotas, const struct flavor_quotas *flavor, bool valid)
{
    VEC_FOR_EACH (spec, &flavor->resources) {
        if (!flavor->name || !spec->name)
            continue;
        VEC_PUSH(quotas, (struct quota){
                             .fr = {flavor->name, spec->name},
                             .nominal = valid ? quantity_to_amount(spec->name, spec->nominal) : 0,
                             .borrowing_limit = limit_of(spec->name, spec->has_borrowing_limit,
                                                         spec->borrowing_limit),
                             .lending_limit =
                                 limit_of(spec->name, spec->has_lending_limit, spec->lending_limit),
                         });
    }
}

static void mark_named(struct store *store, enum kind_id kind, atom name)
{
    struct record *record = record_find(store, kind, cluster_key(name));

    if (record)
        record_changed(store, record);
}

/* A flavor's status shows how much of it is promised. */
static void mark_flavors(struct store *store, const struct member *member)
{
    VEC_FOR_EACH (quota, &member->quotas)
        mark_named(store, KIND_RESOURCE_FLAVOR, quota->fr.flavor);
}

static void set_quotas(struct store *store, struct member *member, const struct api_member *spec)
{
    quota_vec quotas = {0};

    if (spec)
        VEC_FOR_EACH (group, &spec->groups)
            VEC_FOR_EACH (flavor, &group->flavors)
                add_quotas(&quotas, flavor, !spec->object.error);
    mark_flavors(store, member);
    ledger_set_quotas(&store->ledger, member, &quotas);
    mark_flavors(store, member);
    vec_free(&quotas);
}

static void set_parent(struct store *store, struct member *member, atom name)
{
    struct member *old = member->named_parent;
    struct member_record *parent = record_acquire(store, KIND_COHORT, cluster_key(name));

    ledger_set_parent(&store->ledger, member, parent ? &parent->member : NULL);
    if (old)
        record_release(store, member_record_of(old));
}

static bool same_selector(const struct object *a, const struct object *b)
{
    return a && b &&
           selector_equal(&((const struct api_cluster_queue *)a)->namespaces,
                          &((const struct api_cluster_queue *)b)->namespaces);
}

static void place_workloads(struct store *store, const struct local_queue_record *queue)
{
    LIST_FOR_EACH (workload, &queue->workloads, struct workload_record, local_queue_link)
        workload_place(store, workload);
}

void queue_place_workloads(struct store *store, const struct member_record *queue)
{
    LIST_FOR_EACH (local, &queue->local_queues, struct local_queue_record, cluster_queue_link)
        place_workloads(store, local);
}

/* An AdmissionCheck keeps its finalizer while a queue names it. */
static void mark_checks(struct store *store, const struct api_cluster_queue *spec)
{
    if (spec)
        VEC_FOR_EACH (rule, &spec->checks)
            mark_named(store, KIND_ADMISSION_CHECK, rule->name);
}

/* A Workload that waits lists the checks that cover all flavors. */
static bool checks_differ(const struct api_cluster_queue *a, const struct api_cluster_queue *b)
{
    if (!a || !b)
        return false;
    if (a->checks.count != b->checks.count)
        return true;
    for (size_t i = 0; i < a->checks.count; i++) {
        const struct check_rule *x = &a->checks.items[i], *y = &b->checks.items[i];

        if (x->name != y->name || check_rule_covers_all(x, a) != check_rule_covers_all(y, b))
            return true;
    }
    return false;
}

static void update_queue(struct store *store, struct member_record *queue, const struct object *old)
{
    const struct api_cluster_queue *before = (const struct api_cluster_queue *)old;

    queue_follow_topologies(store, queue);
    mark_checks(store, before);
    mark_checks(store, queue->queue.spec);
    LIST_FOR_EACH (local, &queue->local_queues, struct local_queue_record, cluster_queue_link) {
        if (!same_selector(queue->record.object, old))
            routes_resolve(store, &local->routes);
        place_workloads(store, local);
        if (checks_differ(before, queue->queue.spec))
            LIST_FOR_EACH (workload, &local->workloads, struct workload_record, local_queue_link)
                record_changed(store, &workload->record);
    }
    LIST_FOR_EACH (holder, &queue->queue.holders, struct workload_record, core.link)
        record_changed(store, &holder->record);
}

/* The annotation for node fit can change with no change of generation. */
static void set_queue_spec(struct store *store, struct member_record *queue)
{
    const struct api_cluster_queue *spec = (const struct api_cluster_queue *)queue->record.object;
    bool requires_fit = spec && spec->policy.requires_node_fit;

    queue->queue.spec = spec;
    if (requires_fit == list_is_linked(&queue->node_fit_link))
        return;
    list_remove(&queue->node_fit_link);
    if (requires_fit)
        list_append(&store->node_fit_queues, &queue->node_fit_link);
    ledger_touch(&store->ledger, &queue->member);
}

/* So can the others. */
static void follow_settings(struct store *store, struct member_record *member,
                            const struct api_member *old)
{
    const struct api_member *spec = (const struct api_member *)member->record.object;
    const label_vec none = {0};

    if (labels_equal(spec ? &spec->annotations : &none, old ? &old->annotations : &none))
        return;
    ledger_reshape(&store->ledger, &member->member);
    budget_follow_spec(store, member);
}

static void update_member(struct store *store, struct record *record, const struct object *old)
{
    struct member_record *member = (struct member_record *)record;
    const struct api_member *spec = (const struct api_member *)record->object;

    if (member->member.is_queue)
        set_queue_spec(store, member);
    follow_settings(store, member, (const struct api_member *)old);
    if (same_spec(record->object, old))
        return;
    set_quotas(store, &member->member, spec);
    set_parent(store, &member->member, spec ? spec->parent : NULL);
    member->member.weight = spec && spec->has_weight ? (double)spec->weight / QUANTITY_ONE : 1;
    if (member->member.is_queue)
        update_queue(store, member, old);
}

const struct record_class member_class = {
    .size = sizeof(struct member_record),
    .init = init_member,
    .update = update_member,
    .destroy = destroy_member,
};

static void init_local_queue(struct record *record)
{
    struct local_queue_record *queue = (struct local_queue_record *)record;

    list_init(&queue->routes);
    list_init(&queue->workloads);
    list_init(&queue->tenant.classes);
    queue->sampling.type = DEADLINE_SAMPLE;
}

static void destroy_local_queue(struct store *store UNUSED, struct record *record)
{
    vec_free(&((struct local_queue_record *)record)->usages);
}

static void update_local_queue(struct store *store, struct record *record, const struct object *old)
{
    struct local_queue_record *queue = (struct local_queue_record *)record;
    const struct api_local_queue *spec = (const struct api_local_queue *)record->object;
    struct member_record *previous = queue->cluster_queue;

    usage_follow_status(store, queue, old);
    if (!spec != !old && strcmp(record->key.name, DEFAULT_NAME) == 0)
        store->default_queues_version++;
    if (same_spec(record->object, old))
        return;
    queue->cluster_queue =
        record_acquire(store, KIND_CLUSTER_QUEUE, cluster_key(spec ? spec->cluster_queue : NULL));
    list_remove(&queue->cluster_queue_link);
    if (queue->cluster_queue)
        list_append(&queue->cluster_queue->local_queues, &queue->cluster_queue_link);
    routes_resolve(store, &queue->routes);
    place_workloads(store, queue);
    record_release(store, previous);
}

const struct record_class local_queue_class = {
    .size = sizeof(struct local_queue_record),
    .init = init_local_queue,
    .update = update_local_queue,
    .destroy = destroy_local_queue,
};

struct local_usage local_queue_usage(const struct local_queue_record *queue,
                                     struct flavor_resource fr)
{
    VEC_FOR_EACH (local, &queue->usages)
        if (flavor_resource_equal(local->fr, fr))
            return *local;
    return (struct local_usage){fr, 0, 0};
}

const struct api_admission_check *store_multikueue_check(const struct store *store, atom name)
{
    const struct api_admission_check *check =
        store_object(store, KIND_ADMISSION_CHECK, cluster_key(name));
    return check && string_equal(check->controller, MULTIKUEUE_CONTROLLER) ? check : NULL;
}

bool queue_names_check(const struct member_record *queue, atom check)
{
    if (queue->queue.spec)
        VEC_FOR_EACH (rule, &queue->queue.spec->checks)
            if (rule->name == check)
                return true;
    return false;
}

static void update_admission_check(struct store *store, struct record *record,
                                   const struct object *old UNUSED)
{
    RECORDS_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record)
        if (queue_names_check(queue, record->key.name))
            ledger_touch(&store->ledger, &queue->member);
}

const struct record_class admission_check_class = {
    .size = sizeof(struct record),
    .update = update_admission_check,
};

bool queue_selects(const struct member_record *queue, const struct namespace_record *namespace)
{
    const struct api_cluster_queue *spec = (const struct api_cluster_queue *)queue->record.object;
    const struct object *object = namespace->record.object;

    return spec && selector_matches(&spec->namespaces, object ? &object->labels : &(label_vec){0});
}

static void take_worse(struct verdict *worst, const struct member *member)
{
    struct verdict verdict = member_breach(member);

    /* Ties go by name, so that the result does not depend on the order of arrival. */
    if (verdict.breach > worst->breach || (verdict.breach && verdict.breach == worst->breach &&
                                           member_compare(member, worst->cell->member) < 0))
        *worst = verdict;
}

struct verdict store_breach(const struct member *member)
{
    struct verdict worst = member_breach(member);

    if (!worst.breach)
        LIST_FOR_EACH (child, &member->children, struct member, sibling)
            if (child->is_queue)
                take_worse(&worst, child);
    if (member->parent && !member_record_of(member->parent)->record.exists)
        take_worse(&worst, member->parent);
    return worst;
}
