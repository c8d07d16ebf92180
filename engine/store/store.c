/* Tables of records, and their life cycle. */
#include <assert.h>

#include "cohortd/scan.h"
#include "devices.h"
#include "meters.h"
#include "placer.h"

/* A LimitRange can change the requests of a whole backlog. */
#define SHAPES_AT_A_TIME 200

static const struct record_class *class_of(enum kind_id kind)
{
    static const struct record_class plain_class = {.size = sizeof(struct record)};
    static const struct record_class silent_class = {.size = sizeof(struct record), .silent = true};
    static const struct record_class *const classes[] = {
        [KIND_USAGE_RECORD] = &silent_class,
        [KIND_COHORT] = &member_class,
        [KIND_CLUSTER_QUEUE] = &member_class,
        [KIND_LOCAL_QUEUE] = &local_queue_class,
        [KIND_RESOURCE_FLAVOR] = &flavor_class,
        [KIND_ADMISSION_CHECK] = &admission_check_class,
        [KIND_TOPOLOGY] = &topology_class,
        [KIND_TOPOLOGY_POD] = &topology_pod_class,
        [KIND_WORKLOAD_PRIORITY_CLASS] = &priority_class_class,
        [KIND_PRIORITY_CLASS] = &priority_class_class,
        [KIND_LIMIT_RANGE] = &limit_range_class,
        [KIND_RUNTIME_CLASS] = &runtime_class_class,
        [KIND_WORKLOAD] = &workload_class,
        [KIND_NAMESPACE] = &namespace_class,
        [KIND_NODE] = &node_class,
        [KIND_POD] = &pod_class,
        [KIND_LEADER_WORKER_GROUP] = &job_class,
        [KIND_TRAINING_RUNTIME] = &training_runtime_class,
        [KIND_CLUSTER_TRAINING_RUNTIME] = &training_runtime_class,
        [KIND_PROVISIONING_REQUEST] = &provision_class,
        [KIND_POD_TEMPLATE] = &provision_class,
        [KIND_DEVICE_CLASS] = &device_class_class,
        [KIND_RESOURCE_SLICE] = &slice_class,
        [KIND_CLAIM_TEMPLATE] = &claim_template_class,
        [KIND_RESOURCE_CLAIM] = &claim_class,
        [KIND_CLAIM_HOLDER] = &pod_class,
    };
    if (kind_is_job(kind))
        return &job_class;
    return (size_t)kind < ARRAY_SIZE(classes) && classes[kind] ? classes[kind] : &plain_class;
}

void *record_find(const struct store *store, enum kind_id kind, struct key key)
{
    return map_find(&store->tables[kind].records, &key, sizeof key);
}

const void *store_find(const struct store *store, enum kind_id kind, struct key key)
{
    return record_find(store, kind, key);
}

bool store_are_current(const struct store *store, const enum kind_id *kinds)
{
    while (*kinds != KIND_NONE && store_is_current(store, *kinds))
        kinds++;
    return *kinds == KIND_NONE;
}

const void *store_object(const struct store *store, enum kind_id kind, struct key key)
{
    const struct record *record = record_find(store, kind, key);
    return record ? record->object : NULL;
}

void *record_acquire(struct store *store, enum kind_id kind, struct key key)
{
    if (!key.name)
        return NULL;

    struct record *record = record_find(store, kind, key);
    if (!record) {
        const struct record_class *class = class_of(kind);

        record = xcalloc(1, class->size);
        record->key = key_ref(key);
        record->kind = (uint16_t)kind;
        map_insert(&store->tables[kind].records, &record->entry, &record->key, sizeof record->key);
        if (class->init)
            class->init(record);
    }
    record->refs++;
    return record;
}

void record_release(struct store *store, void *record_)
{
    struct record *record = record_;

    assert(!record || record->refs > 0);
    if (!record || --record->refs)
        return;
    assert(!record->exists && !record->changed);
    const struct record_class *class = class_of(record->kind);
    map_remove(&store->tables[record->kind].records, &record->entry);
    if (class->destroy)
        class->destroy(store, record);
    key_unref(record->key);
    free(record);
}

void record_changed(struct store *store, struct record *record)
{
    record->restated = false;
    if (!record->changed && !class_of(record->kind)->silent) {
        record->changed = true;
        record->refs++;
        VEC_PUSH(&store->changes, record);
    }
}

void store_take_changes(struct store *store,
                        void (*visit)(void *context, const struct record *record), void *context)
{
    for (size_t i = 0; i < store->changes.count; i++) {
        struct record *record = store->changes.items[i];

        record->changed = false;
        if (visit)
            visit(context, record);
        record_release(store, record);
    }
    vec_free(&store->changes);
}

size_t store_take_dirty_trees(struct store *store,
                              void (*visit)(void *context, const struct record *record),
                              void *context)
{
    size_t count = 0;

    for (struct member_record *first;
         (first = LIST_FRONT(&store->dirty_trees, struct member_record, dirty_tree_link));) {
        struct member *root = member_root(&first->member);

        SUBTREE_FOR_EACH (member, root) {
            list_remove(&member_record_of(member)->dirty_tree_link);
            visit(context, &member_record_of(member)->record);
            count++;
        }
    }
    return count;
}

void record_replace(struct store *store, struct record *record, struct object *object)
{
    const struct record_class *class = class_of(record->kind);
    const struct kind *kind = kind_of(record->kind);
    struct object *old = record->object;
    bool existed = record->exists, malformed = object && object->error;

    if (malformed && !record->malformed && store->options.malformed)
        store->options.malformed(store->options.context, record->kind, object);
    record->malformed = malformed;
    record->object = object;
    record->exists = object != NULL;
    record->refs += record->exists;

    if (class->update)
        class->update(store, record, old);
    bool restated = (!record->changed || record->restated) && same_spec(object, old);

    object_free(kind, old);
    if (class->summary_only) {
        object_free(kind, object);
        record->object = NULL;
    }
    record_changed(store, record);
    record->restated = restated;
    if (existed)
        record_release(store, record);
}

static struct object *decode_sparingly(struct store *store, enum kind_id kind, struct span json)
{
    struct object *object = object_decode(kind_of(kind), json);

    if (kind_is_job(kind) && kind != KIND_QUEUED_POD)
        job_keep_labels((struct api_job *)object, &store->configuration->copied_labels);
    if (kind_adapter(kind))
        job_pack_spec((struct api_job *)object, &store->tables[kind].packer);
    if (kind == KIND_WORKLOAD)
        workload_keep_templates((struct api_workload *)object, json);
    return object;
}

/* NULL for an object that does not even have a name. */
static struct object *decode(struct store *store, enum kind_id kind, struct span json)
{
    struct object *object = decode_sparingly(store, kind, json);

    if (object->key.name && (object->key.namespace || !kind_of(kind)->namespaced))
        return object;
    if (!object->error)
        object->error = xstrdup("metadata: the name or the namespace is missing");
    if (store->options.malformed)
        store->options.malformed(store->options.context, kind, object);
    object_free(kind_of(kind), object);
    return NULL;
}

static bool is_newer(const struct object *a, const struct object *b)
{
    return a && b && a->uid == b->uid && version_compare(a->version, b->version) > 0;
}

static atom find_atom(struct span text)
{
    char *copy = xstrndup(text.data, text.size);
    atom found = atom_find(copy);

    free(copy);
    return found;
}

/* The record, if it has this very version already. Each write of ours comes back twice: as the
 * answer, and through the watch. A new list is not taken on trust, for the sake of a restore. */
static struct record *find_same_version(const struct store *store, enum kind_id kind,
                                        struct span json)
{
    struct span name, value, version = {0};
    struct key key = {0};
    struct scanner object, metadata = {.failed = true};

    if (class_of(kind)->summary_only)
        return NULL;
    scan_open(&object, json, '{');
    while (scan_to_member(&object, &name) &&
           !(span_is(name, "metadata") && scan_enter(&object, '{', &metadata)))
        scan_take(&object, &value);
    while (scan_next_member(&metadata, &name, &value)) {
        if (span_is(name, "name"))
            key.name = find_atom(scan_text(value));
        else if (span_is(name, "namespace"))
            key.namespace = find_atom(scan_text(value));
        else if (span_is(name, "resourceVersion"))
            version = scan_text(value);
    }

    struct record *record = version.size ? record_find(store, kind, key) : NULL;
    return record && record->exists && record->listing == store->tables[kind].listing &&
                   span_is(version, or_empty(record->object->version))
               ? record
               : NULL;
}

static bool also_feeds_topology_pods(const struct store *store, enum kind_id kind)
{
    return kind == KIND_POD && store->options.derives_topology_pods;
}

static bool also_feeds_queued_pods(const struct store *store, enum kind_id kind)
{
    return kind == KIND_POD && store->options.derives_queued_pods;
}

/* One that is queued by itself gets its domain when it is started. */
static bool awaits_topology(const struct store *store, const struct api_pod *pod)
{
    const struct api_job *queued =
        pod->managed ? store_object(store, KIND_QUEUED_POD, pod->object.key) : NULL;

    return (pod->asks_for_topology || (pod->first_slice && pod->has_gates)) && pod->workload &&
           !pod->node && !pod->object.deleted && !pod_is_finished(pod) &&
           !(queued && pod->has_gates && queued->gated);
}

static void put_object(struct store *store, enum kind_id kind, struct object *object)
{
    struct record *record = record_acquire(store, kind, object->key);
    /* A list that began after the write is trusted, even if versions went back in a restore. */
    bool ahead = record->ahead && record->listing == store->tables[kind].listing;

    record->listing = store->tables[kind].listing;
    record->ahead = ahead && is_newer(record->object, object);
    if (ahead && !is_newer(object, record->object) && object->uid == record->object->uid)
        object_free(kind_of(kind), object);
    else
        record_replace(store, record, object);
    record_release(store, record);
}

/* Some kinds are watched whole, since a job with no label may stand between two that have one. */
static bool is_bystander(const struct store *store, enum kind_id kind, const struct object *object)
{
    const struct api_job *job = (const struct api_job *)object;

    return store->options.drops_bystanders && kind_is_job(kind) && kind_of(kind)->optional &&
           !kind_is_external(kind) && !job->has_queue_label &&
           !store->configuration->manages_unlabelled && !store_has_framework_owner(store, job);
}

void store_put(struct store *store, enum kind_id kind, struct span json)
{
    struct object *object = decode(store, kind, json);
    if (!object)
        return;
    if (is_bystander(store, kind, object)) {
        store_forget(store, kind, object->key);
        object_free(kind_of(kind), object);
        return;
    }
    if (also_feeds_queued_pods(store, kind)) {
        if (string_equal(((struct api_pod *)object)->managed, "true"))
            store_put(store, KIND_QUEUED_POD, json);
        else
            store_forget(store, KIND_QUEUED_POD, object->key);
    }
    if (!also_feeds_topology_pods(store, kind)) {
        put_object(store, kind, object);
    } else if (awaits_topology(store, (struct api_pod *)object)) {
        put_object(store, kind, object);
        store_put(store, KIND_TOPOLOGY_POD, json);
    } else {
        store_forget(store, KIND_TOPOLOGY_POD, object->key);
        put_object(store, kind, object);
    }
}

/* For text that is just as the API server sent it: a known version is passed over. */
static void put_watched(struct store *store, enum kind_id kind, struct span json)
{
    struct record *same = find_same_version(store, kind, json);

    if (same)
        same->ahead = false;
    else
        store_put(store, kind, json);
}

void store_put_written(struct store *store, enum kind_id kind, struct span json)
{
    if (find_same_version(store, kind, json))
        return;
    struct object *object = decode_sparingly(store, kind, json);
    struct record *record = record_find(store, kind, object->key);

    if (!record || !is_newer(object, record->object)) {
        object_free(kind_of(kind), object);
        return;
    }
    record->ahead = true;
    record->listing = store->tables[kind].listing;
    record_replace(store, record, object);
}

static void delete_record(struct store *store, struct record *record)
{
    if (record && record->exists) {
        record->ahead = false;
        record_replace(store, record, NULL);
    }
}

void store_forget(struct store *store, enum kind_id kind, struct key key)
{
    if (also_feeds_queued_pods(store, kind))
        store_forget(store, KIND_QUEUED_POD, key);
    if (also_feeds_topology_pods(store, kind))
        store_forget(store, KIND_TOPOLOGY_POD, key);
    delete_record(store, record_find(store, kind, key));
}

void store_delete(struct store *store, enum kind_id kind, struct span json)
{
    struct object *object = object_decode(kind_of(kind), json);

    store_forget(store, kind, object->key);
    object_free(kind_of(kind), object);
}

void store_begin_list(struct store *store, enum kind_id kind)
{
    if (also_feeds_queued_pods(store, kind))
        store_begin_list(store, KIND_QUEUED_POD);
    if (also_feeds_topology_pods(store, kind))
        store_begin_list(store, KIND_TOPOLOGY_POD);
    /* The counter is small. Before it comes round, every record must be made to look old. */
    if (++store->tables[kind].listing == 0) {
        RECORDS_FOR_EACH (record, store, kind, struct record)
            record->listing = 0;
        store->tables[kind].listing = 1;
    }
}

void store_end_list(struct store *store, enum kind_id kind)
{
    VEC(struct record *) gone = {0};

    if (also_feeds_queued_pods(store, kind))
        store_end_list(store, KIND_QUEUED_POD);
    if (also_feeds_topology_pods(store, kind))
        store_end_list(store, KIND_TOPOLOGY_POD);
    /* In two steps, since deleting one record can free others of its kind. */
    RECORDS_FOR_EACH (record, store, kind, struct record)
        if (record->exists && record->listing != store->tables[kind].listing)
            VEC_PUSH(&gone, record);
    VEC_FOR_EACH (record, &gone)
        delete_record(store, *record);
    vec_free(&gone);
    /* Or the Workloads that are listed next would all be placed a second time. */
    if (kind == KIND_COHORT || kind == KIND_CLUSTER_QUEUE)
        policies_settle(store);
}

void store_apply(struct store *store, const struct watch_event *event)
{
    bool was_broken = store_sync(store, event->kind) == SYNC_BROKEN;

    switch (event->type) {
    case WATCH_LIST_BEGUN:
        store_begin_list(store, event->kind);
        break;
    case WATCH_LIST_ENDED:
        store_end_list(store, event->kind);
        break;
    case WATCH_PUT:
        put_watched(store, event->kind, event->object);
        break;
    case WATCH_DELETED:
        store_delete(store, event->kind, event->object);
        break;
    case WATCH_SYNC_CHANGED:
        store->tables[event->kind].sync = event->sync;
        store->prices_are_stale |=
            kinds_contain(KINDS(KIND_DEVICE_CLASS, DEVICE_KINDS), event->kind);
        if (also_feeds_queued_pods(store, event->kind))
            store->tables[KIND_QUEUED_POD].sync = event->sync;
        if (was_broken != (event->sync == SYNC_BROKEN))
            jobs_follow_sync(store, event->kind);
        break;
    }
}

static void recharge_member(struct member *member, void *store)
{
    routes_recharge(store, &member_record_of(member)->routes);
}

/* It goes before the trees that have had a turn and need another. */
static void mark_undecided(struct store *store, const struct member *member)
{
    struct member_record *root = member_record_of(member_root(member));
    struct list *next = &store->undecided;

    if (list_is_linked(&root->undecided_link))
        return;
    while (next->prev != &store->undecided &&
           CONTAINER_OF(next->prev, struct member_record, undecided_link)->member.unfinished)
        next = next->prev;
    list_append(next, &root->undecided_link);
}

static void follow_nodes(struct store *store)
{
    scheduler_touch_nodes(&store->scheduler);
    LIST_FOR_EACH (queue, &store->node_fit_queues, struct member_record, node_fit_link)
        if (queue_has_waiting(&queue->queue))
            mark_undecided(store, &queue->member);
    store->nodes_changed = false;
}

static void follow_room(struct store *store)
{
    scheduler_touch_room(&store->scheduler);
    LIST_FOR_EACH (queue, &store->topology_queues, struct member_record, topology_link)
        if (queue_has_waiting(&queue->queue))
            mark_undecided(store, &queue->member);
    store->room_has_grown = false;
}

/* Only one Workload can be admitted next, so the tree of the first in line must go first. */
static void resume_admission(struct store *store)
{
    const struct workload *first = NULL;

    RECORDS_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record) {
        LIST_FOR_EACH (workload, &queue->queue.singled_out, struct workload, link)
            if (!first || workload_before(workload, first))
                first = workload;
        if (!list_is_empty(&queue->queue.singled_out))
            ledger_touch_usage(&store->ledger, &queue->member);
    }
    if (first) {
        struct list *link = &member_record_of(member_root(first->queue->member))->undecided_link;

        list_remove(link);
        list_append(store->undecided.next, link);
    }
    store->unblocked = false;
}

static void meet_deadlines(struct store *store)
{
    for (struct deadline *due; (due = deadlines_pop(&store->deadlines, store->now));) {
        switch (due->type) {
        case DEADLINE_NODE:
            node_recharge_pods(store, CONTAINER_OF(due, struct node_record, expiry));
            break;
        case DEADLINE_WORKLOAD:
            workload_place(store, CONTAINER_OF(due, struct workload_record, deadline));
            break;
        case DEADLINE_SAMPLE:
            usage_sample(store, CONTAINER_OF(due, struct local_queue_record, sampling));
            break;
        case DEADLINE_BREACH:
            ledger_touch_status(&store->ledger,
                                &CONTAINER_OF(due, struct member_record, mending)->member);
            break;
        case DEADLINE_BOOK:
            book_on_deadline(store, CONTAINER_OF(due, struct usage_book, deadline));
            break;
        case DEADLINE_BUDGET:
            list_append(&store->metering.to_review,
                        &CONTAINER_OF(due, struct budget, deadline)->review_link);
            break;
        default:
            scheduler_on_deadline(&store->scheduler, due);
        }
    }
}

void store_settle(struct store *store, int64_t now)
{
    store->now = store->scheduler.now = now;
    policies_settle(store);
    ledger_reorder(&store->ledger, recharge_member, store);
    prices_settle(store);
    nodes_settle(store);
    shapes_settle(store, SHAPES_AT_A_TIME);
    meet_deadlines(store);
    forest_settle(store);
    meters_settle(store);
    budgets_settle(store);
    if (store->unblocked)
        resume_admission(store);
    LIST_FOR_EACH (member, &store->ledger.touched, struct member, touched_link) {
        list_remove(&member->touched_link);
        record_changed(store, &member_record_of(member)->record);
        list_append(&store->dirty_trees, &member_record_of(member)->dirty_tree_link);
        if (breach_follow(store, member_record_of(member)) ||
            member_root(member)->tallies[TALLY_WORKLOADS_PENDING])
            mark_undecided(store, member);
    }
    if (store->nodes_changed)
        follow_nodes(store);
    if (store->room_has_grown)
        follow_room(store);
}

int64_t store_deadline(const struct store *store)
{
    return store->stale_shapes.count ? store->now : deadlines_next(&store->deadlines);
}

struct store *store_create(const struct store_options *options)
{
    static const struct configuration no_configuration;
    struct store *store = xcalloc(1, sizeof *store);

    store->options = *options;
    store->configuration = options->configuration ? options->configuration : &no_configuration;
    store->pods_resource = atom_intern("pods");
    ledger_init(&store->ledger);
    deadlines_init(&store->deadlines);
    store->tables = xcalloc(kind_count(), sizeof *store->tables);
    list_init(&store->dirty_trees);
    list_init(&store->undecided);
    list_init(&store->node_fit_queues);
    list_init(&store->topology_queues);
    list_init(&store->placed);
    list_init(&store->to_review);
    list_init(&store->unplaced);
    list_init(&store->loose_slices);
    list_init(&store->broken);
    list_init(&store->metering.changed);
    list_init(&store->metering.due);
    list_init(&store->metering.budgets);
    list_init(&store->metering.to_review);
    scheduler_init(&store->scheduler, &store->ledger, &store->forest, &store->deadlines,
                   &store_scheduler_hooks, store);
    store_set_fair_sharing(store, options->fair_sharing);
    store->scheduler.share_strategy = store->configuration->share_strategy;
    store->scheduler.quota_check = store->configuration->quota_check;
    return store;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    metering_stop(store);
    for (enum kind_id kind = kind_count(); kind-- > 0;) {
        if (kind_of(kind)->role == ROLE_DERIVED)
            continue;
        store_begin_list(store, kind);
        store_end_list(store, kind);
    }
    shapes_settle(store, SIZE_MAX);
    store_take_changes(store, NULL, NULL);
    KIND_FOR_EACH (kind)
        assert(!map_count(&store->tables[kind].records));
    assert(deadlines_next(&store->deadlines) == NEVER);
    PLACERS_FOR_EACH (placer)
        (*placer)->forget(store);
    forest_clear(&store->forest);
    drivers_free(&store->drivers);
    free(store->tables);
    supply_free(&store->all_nodes);
    atom_unref(store->pods_resource);
    free(store);
}
