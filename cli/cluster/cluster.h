/* Reads a cluster, one request at a time. Only cluster_patch() writes.
 *
 * Lists are streamed, an object at a time. A kind that is not served is empty. What the user may
 * not read is left out, and closing the cluster says so. So the store may lack anything: ask
 * cluster_knows() before drawing a conclusion from it. */
#ifndef COHORTD_CLI_CLUSTER_H
#define COHORTD_CLI_CLUSTER_H

#include "../options.h"
#include "cohortd/net.h"
#include "cohortd/store.h"

struct cluster {
    const struct options *options;
    struct loop *loop;
    struct kube_client *client;
    struct store *store;
    struct configuration configuration; /* The running controller's. */
    char *own_namespace;                /* Its own, if it has said. */
    bool settings_are_denied, topologies_are_denied;
    char *namespace; /* From -n, else the context's, else "default". */
    bool quiet;
    bool is_followed; /* A parent process keeps what is loaded up to date, so it is not read again.
                       */

    struct buf withheld; /* The plurals that could not be read in full. */
    struct {
        bool denied; /* The store does not have all of it. */
        bool served; /* cluster_load() found it. */
        bool loaded;
        char *version; /* Of its last list. */
    } * kinds;
    bool has_old_api;    /* Some Kueue kind is not served in v1beta2. */
    atom_vec namespaces; /* Where to look when a list across all of them is denied. */
    bool has_all_namespaces;
    struct map member_texts;
};

struct listing {
    const struct kind *kind;
    const char *namespace; /* NULL for all. Ignored for a cluster-scoped kind. */
    const char *labels, *fields;
    void (*visit)(void *context, struct span object);
    void *context;
    bool required;      /* Being able to read none of it is an error. */
    bool optional;      /* Being unable to read it, for any reason, is not worth a word. */
    bool may_be_denied; /* The caller says so, if that matters. */
    bool found;         /* Set if any of it could be read. */
    bool partial;       /* Set if any of it was denied. */
    char **version;     /* Optional. Gets the resourceVersion of the list. */
};

#define UNFINISHED_PODS "status.phase!=Succeeded,status.phase!=Failed"

/* What each kind of answer depends on: what nodes hold; the forest and its quotas; whether a member
 * is active; which member is charged for a pod; in which flavor; and how much is used. They go
 * inside KINDS(). */
#define NODE_KINDS KIND_NODE, KIND_DEVICE_CLASS, DEVICE_KINDS
#define MEMBER_KINDS KIND_COHORT, KIND_CLUSTER_QUEUE
#define ACTIVITY_KINDS MEMBER_KINDS, KIND_RESOURCE_FLAVOR, KIND_TOPOLOGY, KIND_ADMISSION_CHECK
#define PAYER_KINDS KIND_CLUSTER_QUEUE, KIND_LOCAL_QUEUE, KIND_NAMESPACE
#define ROUTING_KINDS PAYER_KINDS, KIND_WORKLOAD
#define CHARGING_KINDS ROUTING_KINDS, KIND_COHORT, KIND_RESOURCE_FLAVOR, NODE_KINDS
#define USAGE_KINDS CHARGING_KINDS, KIND_POD

char *cluster_open(const struct options *options, struct cluster **cluster) MUST_USE;
void cluster_close(struct cluster *cluster);

char *cluster_list(struct cluster *cluster, struct listing *listing) MUST_USE;

/* Leaves *object NULL if there is none. A refusal is an error that also sets *forbidden. */
char *cluster_get(struct cluster *cluster, const struct kind *kind, struct key key, cJSON **object,
                  bool *forbidden) MUST_USE;

/* Sends a merge patch, and takes it over. An object that does not exist is an error. */
char *cluster_patch(struct cluster *cluster, const struct kind *kind, struct key key, cJSON *patch,
                    bool is_dry_run) MUST_USE;

/* Takes an event of a watch into the store. */
void cluster_apply(struct cluster *cluster, const struct watch_event *event);

/* In a child of a process that follows the cluster: gives it connections of its own. */
void cluster_inherit(struct cluster *cluster);

/* Lists some kinds into the store, in place of what it had of them, and settles it. */
char *cluster_load(struct cluster *cluster, const enum kind_id *kinds,
                   const char *namespace) MUST_USE;

/* For a command that is about to work a TrainJob out. */
char *cluster_load_runtimes(struct cluster *cluster) MUST_USE;

/* Loads as much as it may of what the scheduler reads. Fails if the cluster has no quota API. */
char *cluster_load_quotas(struct cluster *cluster) MUST_USE;

/* The namespace that a list is for, or NULL for all. A filter that reaches across namespaces
 * means all, unless -n is given. */
const char *cluster_scope(const struct cluster *cluster, bool has_wide_filter);

/* The object of a member as cluster_load() read it, or NULL. The caller deletes it. */
cJSON *cluster_member_object(const struct cluster *cluster, const struct member *member);

/* Whether the store has every object of these kinds, in the namespace that was loaded. */
bool cluster_knows(const struct cluster *cluster, const enum kind_id *kinds);

static inline bool cluster_found_members(const struct cluster *cluster)
{
    return cluster->kinds[KIND_COHORT].served || cluster->kinds[KIND_CLUSTER_QUEUE].served;
}

/* False for a reason of member_inactivity() that may only mean that something could not be read. */
bool cluster_may_say_inactive(const struct cluster *cluster, const char *reason);

/* Records that a kind could not be read in full. */
void cluster_note_denial(struct cluster *cluster, enum kind_id kind);

/* Rights to Topologies are missed only once a flavor names one. */
void cluster_note_needed_topologies(struct cluster *cluster);

static inline bool cluster_is_partial(const struct cluster *cluster)
{
    return cluster->withheld.size > 0;
}

/* For a command whose answer the settings could change. */
void cluster_warn_of_unread_settings(const struct cluster *cluster);

/* Says so once, and from then on nothing more. */
void cluster_warn_if_partial(struct cluster *cluster);

/* The kind that "job", "Jobs" or "jobs.batch" stands for, or KIND_NONE. */
enum kind_id kind_from_word(struct span word);

#endif
