/* The API of topology-aware scheduling: a Topology, what a pod set asks of one, and what it gets.
 */
#ifndef COHORTD_TOPOLOGY_H
#define COHORTD_TOPOLOGY_H

#include "cohortd/object.h"

#define HOSTNAME_LABEL "kubernetes.io/hostname"
#define MAX_TOPOLOGY_LEVELS 16
#define MAX_SLICE_LAYERS 3

#define TOPOLOGY_GATE KUEUE_NAME("topology")

/* Annotations of a pod template. */
#define REQUIRED_ANNOTATION KUEUE_NAME("podset-required-topology")
#define PREFERRED_ANNOTATION KUEUE_NAME("podset-preferred-topology")
#define UNCONSTRAINED_ANNOTATION KUEUE_NAME("podset-unconstrained-topology")
#define SLICE_LEVEL_ANNOTATION KUEUE_NAME("podset-slice-required-topology")
#define SLICE_SIZE_ANNOTATION KUEUE_NAME("podset-slice-size")
#define SLICE_LAYERS_ANNOTATION KUEUE_NAME("podset-slice-required-topology-constraints")
#define POD_SET_GROUP_ANNOTATION KUEUE_NAME("podset-group-name")
#define INDEX_OFFSET_ANNOTATION KUEUE_NAME("pod-index-offset")

struct api_topology {
    struct object object;
    VEC(struct topology_level { atom label; }) levels; /* Widest first. */
};

/* ---- Requests ---- */

struct slice_layer {
    atom level;
    int64_t size;
};

struct topology_request {
    atom required, preferred, group;
    bool is_unconstrained;
    VEC(struct slice_layer) layers; /* Widest first. */
    struct slice_layer only_layer;  /* The older spelling, which is folded into `layers`. */
};

/* Accepts NULL for either. */
bool topology_requests_equal(const struct topology_request *a, const struct topology_request *b);

/* Where the pods of a pod set have their ranks. */
struct rank_labels {
    const char *index;    /* NULL if they have none. */
    const char *subgroup; /* For a pod set that is several Jobs. */
    int64_t subgroups;
};

/* Gives a pod set the topologyRequest that its template's annotations call for, if any. */
void pod_set_add_topology_request(cJSON *pod_set, const cJSON *annotations,
                                  struct rank_labels ranks);

/* What is wrong with the annotations of a template for so many pods. */
char *topology_annotations_check(const cJSON *annotations, int64_t count) MUST_USE;

/* What is wrong with the leader and worker groups in a list of pod sets. */
char *pod_set_groups_check(const cJSON *pod_sets) MUST_USE;

/* Whether they say required, preferred or unconstrained. */
bool topology_annotations_have_mode(const cJSON *annotations);

/* ---- Assignments ---- */

/* A domain's id is its values, joined by a character that no label's value has. */
#define DOMAIN_SEPARATOR "/"

struct domain_pods {
    atom id;
    int64_t count;
};

/* If the last level is the hostname, that is the only one. */
struct topology_assignment {
    atom_vec levels; /* Empty if there is no assignment. */
    VEC(struct domain_pods) domains;
};

static inline bool assignment_is_by_host(const struct topology_assignment *assignment)
{
    return assignment->levels.count == 1 &&
           strcmp(assignment->levels.items[0], HOSTNAME_LABEL) == 0;
}

/* NULL if it has no pods there. */
const struct domain_pods *assignment_find(const struct topology_assignment *assignment, atom id);

struct topology_assignment assignment_copy(const struct topology_assignment *assignment);
bool assignments_equal(const struct topology_assignment *a, const struct topology_assignment *b);
void assignment_destroy(struct topology_assignment *assignment);

/* The id of the domain that some labels name, if any assignment has that id; else NULL. */
atom domain_of_labels(const atom_vec *levels, const label_vec *labels);

/* Adds the labels of a domain to a node selector. */
void domain_to_selector(const atom_vec *levels, atom id, cJSON *selector);

/* Reads the encoding of v1beta2 or of v1beta1. It is left empty after an error. */
char *assignment_decode(const char *json, struct topology_assignment *assignment) MUST_USE;
cJSON *assignment_to_json(const struct topology_assignment *assignment) NEVER_NULL;

/* ---- Pods ---- */

/* A pod that is to be placed by topology, for as long as it has no node; or a gated pod of an
 * elastic job. */
struct api_topology_pod {
    struct object object; /* With its labels. */
    atom index_offset;
    label_vec node_selector;
    VEC(struct scheduling_gate { atom name; }) gates;
};

bool pod_has_gate(const struct api_topology_pod *pod, const char *name);

#endif
