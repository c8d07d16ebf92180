#include "cluster.h"

#include <strings.h>

#include "../output/terminal.h"
#include "cohortd/clock.h"
#include "cohortd/scan.h"
#include "fetch.h"
#include "settings.h"

/* Newest first. An older Kueue serves only the later ones, and the decoder reads them all. */
static const char *const kueue_versions[] = {KUEUE_API_VERSION, KUEUE_GROUP "/v1beta1",
                                             KUEUE_GROUP "/v1alpha1"};

struct member_text {
    struct map_entry entry;
    const struct record *record;
    char *json;
};

static void forget_member_texts(struct cluster *cluster)
{
    MAP_FOR_EACH (text, &cluster->member_texts, struct member_text) {
        map_remove(&cluster->member_texts, &text->entry);
        free(text->json);
        free(text);
    }
}

static struct loop *new_loop(void)
{
    struct loop *loop = xmalloc(sizeof *loop);

    loop_init(loop);
    return loop;
}

char *cluster_open(const struct options *options, struct cluster **result)
{
    struct kube_config *config;
    char *error = kube_config_load_as_kubectl(&options->kubectl, &config);
    if (error)
        return error;

    struct cluster *cluster = *result = xcalloc(1, sizeof *cluster);
    cluster->options = options;
    cluster->namespace = xstrdup(options->namespace ? options->namespace : config->namespace);
    if (!cluster->namespace)
        cluster->namespace = xstrdup("default");
    cluster->loop = new_loop();
    cluster->client = http_client_create(cluster->loop, config);
    error = cluster_load_settings(cluster);
    cluster->kinds = xcalloc(kind_count(), sizeof *cluster->kinds);
    cluster->store = store_create(&(struct store_options){
        or_empty(options->namespace_label), .own_namespace = cluster->own_namespace,
        .pods_ready = cluster->configuration.pods_ready, .configuration = &cluster->configuration});
    store_settle(cluster->store, clock_now());
    if (error) {
        cluster_close(cluster);
        *result = NULL;
    }
    return error;
}

void cluster_inherit(struct cluster *cluster)
{
    cluster->loop = new_loop();
    cluster->client = http_client_inherit(cluster->loop, cluster->client);
    cluster->is_followed = true;
    store_settle(cluster->store, MAX(cluster->store->now, clock_now()));
}

void cluster_warn_if_partial(struct cluster *cluster)
{
    if (cluster_is_partial(cluster) && !cluster->quiet)
        tell("Warning: the totals are partial, because you may not list all %s",
             cluster->withheld.data);
    cluster->quiet = true;
}

void cluster_warn_of_unread_settings(const struct cluster *cluster)
{
    if (cluster->settings_are_denied && !cluster_is_partial(cluster))
        tell("Warning: you may not get the ConfigMap " SETTINGS_NAMESPACE "/" SETTINGS_NAME
             ", so this holds only if cohortd runs with no --config");
}

void cluster_close(struct cluster *cluster)
{
    if (!cluster)
        return;
    cluster_warn_if_partial(cluster);
    kube_client_free(cluster->client);
    loop_destroy(cluster->loop);
    free(cluster->loop);
    KIND_FOR_EACH (kind)
        free(cluster->kinds[kind].version);
    free(cluster->kinds);
    forget_member_texts(cluster);
    store_free(cluster->store);
    configuration_destroy(&cluster->configuration);
    free(cluster->own_namespace);
    atoms_free(&cluster->namespaces);
    buf_free(&cluster->withheld);
    free(cluster->namespace);
    free(cluster);
}

const char *cluster_scope(const struct cluster *cluster, bool has_wide_filter)
{
    const struct options *options = cluster->options;
    return options->all_namespaces || (has_wide_filter && !options->namespace) ? NULL
                                                                               : cluster->namespace;
}

/* Sends `call` to the object that `key` names, or with no name visits the collection. The call's
 * path is its query. */
static struct outcome send_to(struct cluster *cluster, const struct listing *listing,
                              struct key key, struct kube_call call, cJSON **object)
{
    struct kind kind = *listing->kind;
    size_t versions = starts_with(kind.api_version, KUEUE_GROUP) ? ARRAY_SIZE(kueue_versions) : 1;
    struct outcome outcome = {404, NULL};
    const char *query = or_empty(call.path);

    key.namespace = kind.namespaced ? key.namespace : NULL;
    for (size_t i = 0; i < versions && outcome.status == 404; i++) {
        kind.api_version = i ? kueue_versions[i] : kind.api_version;
        char *path = kind_path(&kind, key, NULL), *target = xasprintf("%s%s", path, query);

        call.path = target;
        free(outcome.error);
        outcome =
            key.name ? fetch_answer(cluster, call, object) : fetch_list(cluster, path, listing);
        cluster->has_old_api |= i && !outcome.error;
        free(target);
        free(path);
    }
    return outcome;
}

static struct outcome fetch(struct cluster *cluster, const struct listing *listing, struct key key,
                            cJSON **object)
{
    return send_to(cluster, listing, key, (struct kube_call){0}, object);
}

char *cluster_patch(struct cluster *cluster, const struct kind *kind, struct key key, cJSON *patch,
                    bool is_dry_run)
{
    char *body = json_finish(patch);
    char *query = xasprintf("?fieldManager=kubectl-cohort%s", is_dry_run ? "&dryRun=All" : "");
    cJSON *object = NULL;
    struct outcome outcome =
        send_to(cluster, &(struct listing){.kind = kind}, key,
                (struct kube_call){"PATCH", query, body, .content_type = MERGE_PATCH}, &object);

    cJSON_Delete(object);
    free(query);
    free(body);
    return outcome.error;
}

char *cluster_get(struct cluster *cluster, const struct kind *kind, struct key key, cJSON **object,
                  bool *forbidden)
{
    struct outcome outcome = fetch(cluster, &(struct listing){.kind = kind}, key, object);

    *forbidden = outcome.status == 403;
    if (outcome.status == 404)
        string_replace(&outcome.error, NULL);
    return error_wrap(outcome.error, "cannot get %s %s", kind->name, key.name);
}

static void note_namespace(void *namespaces, struct span json)
{
    struct object *namespace = object_decode(kind_of(KIND_NAMESPACE), json);

    if (namespace->key.name)
        VEC_PUSH((atom_vec *)namespaces, atom_ref(namespace->key.name));
    object_free(kind_of(KIND_NAMESPACE), namespace);
}

/* All that the user can name: those that they may list, else the one that they work in. */
static const atom_vec *known_namespaces(struct cluster *cluster)
{
    struct listing listing = {kind_of(KIND_NAMESPACE), .visit = note_namespace,
                              .context = &cluster->namespaces};

    if (!cluster->namespaces.count) {
        char *error = fetch(cluster, &listing, (struct key){0}, NULL).error;

        cluster->has_all_namespaces = !error;
        free(error);
    }
    if (!cluster->namespaces.count)
        VEC_PUSH(&cluster->namespaces, atom_intern(cluster->namespace));
    return &cluster->namespaces;
}

static char *list_each_namespace(struct cluster *cluster, struct listing *listing)
{
    const atom_vec *namespaces = known_namespaces(cluster);

    listing->partial = !cluster->has_all_namespaces;
    VEC_FOR_EACH (namespace, namespaces) {
        struct outcome outcome = fetch(cluster, listing, (struct key){*namespace, NULL}, NULL);

        listing->found |= !outcome.error;
        listing->partial |= outcome.status == 403;
        if (outcome.error && outcome.status != 403 && outcome.status != 404)
            return outcome.error;
        free(outcome.error);
    }
    return NULL;
}

/* Someone who may not list namespaces can often still get their own, and its labels matter. */
static void visit_own_namespace(struct cluster *cluster, struct listing *listing)
{
    cJSON *namespace = NULL;
    bool forbidden;

    free(cluster_get(cluster, listing->kind, cluster_key(cluster->namespace), &namespace,
                     &forbidden));
    if (namespace) {
        char *json = json_finish(namespace);

        listing->visit(listing->context, span_of(json));
        listing->partial = !listing->namespace;
        free(json);
    }
}

static void withhold(struct cluster *cluster, const char *plural)
{
    char *list = xasprintf(" %s,", buf_text(&cluster->withheld)), *word = xasprintf(" %s,", plural);

    if (!strstr(list, word)) {
        buf_separate(&cluster->withheld, ", ");
        buf_puts(&cluster->withheld, plural);
    }
    free(list);
    free(word);
}

bool cluster_knows(const struct cluster *cluster, const enum kind_id *kinds)
{
    while (*kinds != KIND_NONE && !cluster->kinds[*kinds].denied)
        kinds++;
    return *kinds == KIND_NONE;
}

void cluster_note_denial(struct cluster *cluster, enum kind_id kind)
{
    cluster->kinds[kind].denied = true;
    withhold(cluster, kind_of(kind)->plural);
}

void cluster_note_needed_topologies(struct cluster *cluster)
{
    if (cluster->topologies_are_denied && store_uses_topology(cluster->store))
        cluster_note_denial(cluster, KIND_TOPOLOGY);
}

/* Makes do with what the user may read. Takes over `denial`. */
static char *list_what_is_allowed(struct cluster *cluster, struct listing *listing, char *denial)
{
    const struct kind *kind = listing->kind;

    listing->partial = true;
    char *error =
        kind->namespaced && !listing->namespace ? list_each_namespace(cluster, listing) : NULL;
    if (kind == kind_of(KIND_NAMESPACE))
        visit_own_namespace(cluster, listing);
    if (!error && listing->required && !listing->found)
        return denial;
    if (listing->partial && !listing->optional && !listing->may_be_denied)
        withhold(cluster, kind->plural);
    free(denial);
    return error;
}

char *cluster_list(struct cluster *cluster, struct listing *listing)
{
    struct outcome outcome = fetch(cluster, listing, (struct key){listing->namespace, NULL}, NULL);

    listing->found = !outcome.error;
    if (outcome.status == 403)
        outcome.error = list_what_is_allowed(cluster, listing, outcome.error);
    if (listing->optional || (outcome.status == 404 && !listing->required))
        string_replace(&outcome.error, NULL);
    return error_wrap(outcome.error, "cannot list %s at %s", listing->kind->plural,
                      cluster->client->server);
}

/* ---- The store ---- */

struct loading {
    struct cluster *cluster;
    enum kind_id kind;
};

/* The store keeps neither a status nor anything that could be edited and put back. */
static void keep_member_text(struct cluster *cluster, enum kind_id kind, struct span json)
{
    struct span quoted = scan_string(scan_member(json, "metadata"), "name");
    char *name = xstrndup(or_empty(quoted.data), quoted.size);
    const struct record *record = store_find(cluster->store, kind, cluster_key(atom_find(name)));
    struct member_text *text = map_find(&cluster->member_texts, &record, sizeof(void *));

    if (!text) {
        text = xcalloc(1, sizeof *text);
        text->record = record;
        map_insert(&cluster->member_texts, &text->entry, &text->record, sizeof(void *));
    }
    string_replace(&text->json, xstrndup(json.data, json.size));
    free(name);
}

cJSON *cluster_member_object(const struct cluster *cluster, const struct member *member)
{
    const struct record *record = &member_record_of(member)->record;
    const struct member_text *text = map_find(&cluster->member_texts, &record, sizeof(void *));

    return text && record->exists ? json_parse(span_of(text->json)) : NULL;
}

bool cluster_may_say_inactive(const struct cluster *cluster, const char *reason)
{
    return cluster_knows(cluster, KINDS(ACTIVITY_KINDS)) || string_equal(reason, "Stopped") ||
           string_equal(reason, "InvalidSpec") || string_equal(reason, "CycleDetected") ||
           string_equal(reason, "Terminating");
}

void cluster_apply(struct cluster *cluster, const struct watch_event *event)
{
    store_apply(cluster->store, event);
    if (event->type == WATCH_PUT && kinds_contain(KINDS(MEMBER_KINDS), event->kind))
        keep_member_text(cluster, event->kind, event->object);
}

static void put_object(void *loading_, struct span json)
{
    const struct loading *loading = loading_;

    cluster_apply(loading->cluster,
                  &(struct watch_event){WATCH_PUT, loading->kind, .object = json});
}

char *cluster_load(struct cluster *cluster, const enum kind_id *kinds, const char *namespace)
{
    KIND_FOR_EACH (kind) {
        if (!kinds_contain(kinds, kind) || (cluster->is_followed && cluster->kinds[kind].loaded) ||
            (kinds_contain(KINDS(DEVICE_KINDS), kind) && !store_uses_devices(cluster->store)))
            continue;

        struct listing listing = {
            kind_of(kind),
            namespace,
            kind_of(kind)->selector,
            kind == KIND_POD ? UNFINISHED_PODS : NULL,
            put_object,
            .context = &(struct loading){cluster, kind},
            .version = &cluster->kinds[kind].version,
            .may_be_denied = kind == KIND_TOPOLOGY ||
                             (kind == KIND_USAGE_RECORD && !store_has_budgets(cluster->store)) ||
                             (kind == KIND_DEVICE_CLASS && !store_uses_devices(cluster->store))};
        store_begin_list(cluster->store, kind);
        char *error = cluster_list(cluster, &listing);
        if (error)
            return error;
        store_end_list(cluster->store, kind);
        store_settle(cluster->store, clock_now());
        cluster->kinds[kind].loaded = true;
        cluster->kinds[kind].served |= listing.found;
        if (kind == KIND_TOPOLOGY)
            cluster->topologies_are_denied = listing.partial;
        else if (!listing.may_be_denied)
            cluster->kinds[kind].denied |= listing.partial;
    }
    cluster_note_needed_topologies(cluster);
    return NULL;
}

char *cluster_load_runtimes(struct cluster *cluster)
{
    return cluster_load(cluster, KINDS(KIND_TRAINING_RUNTIME, KIND_CLUSTER_TRAINING_RUNTIME), NULL);
}

static bool reports_shares(const struct store *store, enum kind_id kind)
{
    TABLE_FOR_EACH (record, store, kind, struct record)
        if (record->object)
            VEC_FOR_EACH (member, &record->object->status)
                if (string_equal(member->name, "fairSharing"))
                    return true;
    return false;
}

char *cluster_load_quotas(struct cluster *cluster)
{
    struct store *store = cluster->store;
    enum toggle fair = cluster->options->fair_sharing;

    /* The parent's meters began long ago, and the controller's records know better. */
    if (cluster->is_followed) {
        metering_start(store, cluster->kinds[KIND_USAGE_RECORD].served);
        return NULL;
    }

    /* Rights and namespaces can change while --watch runs. */
    KIND_FOR_EACH (kind)
        cluster->kinds[kind].denied = false;
    buf_free(&cluster->withheld);
    atoms_free(&cluster->namespaces);
    forget_member_texts(cluster);
    metering_stop(store);

    char *error = cluster_load(cluster, KINDS(MEMBER_KINDS), NULL);
    if (error)
        return error;
    if (!cluster_found_members(cluster) && cluster_knows(cluster, KINDS(MEMBER_KINDS)))
        return xstrdup("the cluster does not serve " KUEUE_GROUP
                       ": install cohortd's CRDs, or Kueue");

    /* A flag of the controller's may have overruled its file, so the statuses go first. */
    bool is_fair = cluster->member_texts.head ? reports_shares(store, KIND_COHORT) ||
                                                    reports_shares(store, KIND_CLUSTER_QUEUE)
                                              : cluster->configuration.fair_sharing;
    store_set_fair_sharing(store, fair ? fair == TOGGLE_ON : is_fair);
    KIND_FOR_EACH (kind)
        if (!error && kind_of(kind)->role == ROLE_QUOTA &&
            !kinds_contain(KINDS(MEMBER_KINDS), kind))
            error = cluster_load(cluster, KINDS(kind), NULL);
    if (!error)
        error = cluster_load(cluster, KINDS(DEVICE_KINDS, KIND_USAGE_RECORD), NULL);
    if (!error)
        metering_start(store, cluster->kinds[KIND_USAGE_RECORD].served);
    return error;
}

static bool word_is(struct span word, const char *name)
{
    return strlen(name) == word.size && strncasecmp(word.data, name, word.size) == 0;
}

enum kind_id kind_from_word(struct span word)
{
    static const char *const short_names[] = {[KIND_WORKLOAD] = "wl",
                                              [KIND_POD] = "po",
                                              [KIND_STATEFUL_SET] = "sts",
                                              [KIND_DEPLOYMENT] = "deploy",
                                              [KIND_LEADER_WORKER_SET] = "lws"};
    const char *dot = memchr(word.data, '.', word.size);

    word.size = dot ? (size_t)(dot - word.data) : word.size;
    KIND_FOR_EACH (kind)
        if (word_is(word, kind_of(kind)->name) || word_is(word, kind_of(kind)->plural) ||
            (kind < ARRAY_SIZE(short_names) && short_names[kind] &&
             word_is(word, short_names[kind])))
            return kind;
    return KIND_NONE;
}
