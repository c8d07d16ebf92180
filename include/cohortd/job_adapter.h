/* A kind of job that can be suspended, as data. Each has a file in api/jobs, or is declared by a
 * user. The watch, the Workload, starting and stopping, the webhook's rule and the RBAC rules all
 * follow from it. */
#ifndef COHORTD_JOB_ADAPTER_H
#define COHORTD_JOB_ADAPTER_H

#include "cohortd/job.h"

/* The start of its struct kind; and of one that comes with a CRD. */
#define SUSPENDABLE_KIND(kind, many, version) \
    JOB_KIND(kind, many, version, QUEUE_LABEL), .fields = suspendable_job_fields
#define CUSTOM_KIND(kind, many, version) SUSPENDABLE_KIND(kind, many, version), .optional = true

/* ---- The description. Paths are dotted. ---- */

/* Where some pod sets are. A table of these ends with one that has no template. */
struct part_rule {
    const char *name;      /* Of the one pod set at `path`. */
    const char *path;      /* From the spec. NULL for the spec itself. */
    const char *name_path; /* If `path` is a list of pod sets: where each has its name. */
    const char *replicas;  /* How many bodies there are. */
    const char *body;      /* Holds the next three. NULL if they are beside `replicas`. */
    const char *template, *parallelism, *completions;
    bool is_optional; /* A job may lack the template. */
};

#define PART_RULES(...) ((const struct part_rule[]){__VA_ARGS__, {0}})

/* Holds if the status field at `path` has one of `values`; with no path, if a condition of one of
 * those types is True. With no values it never holds. */
struct status_test {
    const char *path;
    const char *const *values;
};

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* How far the pods of one pod set have got. */
struct progress {
    int64_t reclaimable;
    bool ready;
};

enum ending { NOT_ENDED, ENDED_WELL, ENDED_BADLY };

struct job_view;
struct part;

struct job_adapter {
    /* In the spec. */
    const char *suspend;
    const char *managed_by;     /* NULL if it cannot be sent to a worker. */
    const char *own_manager;    /* What that field is for its own controller. */
    const char *priority_class; /* One that goes before those of its templates. */
    const char *time_to_live;   /* Has it deleted once it has ended. */
    const struct part_rule *parts;
    struct rank_labels ranks; /* Of its pods. Each replica of a part is a subgroup. */

    /* In the status. */
    struct status_test succeeded, failed, ready, active;
    const char *active_counts; /* It is active, too, while one is above 0. A * is every item. */
    const char *start_time;    /* A field that must be unset for the template to change. */

    bool can_shrink;            /* It takes partial admission. */
    bool can_resize;            /* It may be elastic. */
    bool can_restart;           /* It may run pods again that had succeeded. */
    bool counts_pending_pods;   /* It is active while it has any pod, even one with no node. */
    bool names_its_jobs;        /* Its pods belong only to Jobs whose names start with its own. */
    bool has_ownerless_pods;    /* They get their owner only after they are created. */
    bool is_fixed_once_started; /* What it runs no longer follows its templates then. */
    bool is_external;           /* Another controller makes its Workload, and starts it. */

    /* A kind of child that its operator passes `suspend` on to only when it creates one. */
    const char *unfollowing_child;

    /* A kind of child whose counts, and not its own, say how large it is while it runs. */
    const char *sized_by;

    /* The rest is optional, for what paths cannot say. */

    /* Adds the parts that `parts` does not describe. */
    void (*find_parts)(struct job_view *view);

    /* Adds what the operator will add to a copy of the part's pod spec. */
    void (*complete_pod)(const struct job_view *view, const struct part *part, cJSON *pod_spec);

    /* Why the job cannot be queued, or NULL. */
    char *(*check)(const struct job_view *view);

    /* Edits the spec of a job that is being created. */
    void (*prepare)(cJSON *spec);

    /* For derived parts: puts in the spec what an admission has `added` to the template, as a merge
     * patch; and takes it all out again, once the templates have been restored. */
    void (*start_part)(struct job_view *view, const struct part *part, const cJSON *added);
    void (*restore)(struct job_view *view);

    enum ending (*ending)(const cJSON *status);
    struct progress (*progress)(const struct part *part, const cJSON *status);
};

/* ---- A job, as its adapter reads it ---- */

/* One pod set. */
struct part {
    atom name;
    const struct part_rule
        *rule;   /* NULL if the template is derived, and not in the spec as such. */
    cJSON *body; /* Holds the template and its counts, or what it is derived from. */
    cJSON *template;
    const cJSON *pod_set; /* Its counterpart in the Workload, or NULL. */
    int64_t replicas, pods_each;
    struct rank_labels ranks;
};

struct job_view {
    const struct job_adapter *adapter;
    const struct api_job *job;
    const struct api_runtime *runtime; /* The one that it names, if that exists. */
    cJSON *spec, *status;
    VEC(struct part) parts;
    bool suspended;
    bool started;  /* It has what an admission adds. */
    char *problem; /* Why `parts` is not all of them. */
};

struct job_view job_view_open(const struct job_adapter *adapter, const struct api_job *job,
                              const struct api_runtime *runtime);
void job_view_close(struct job_view *view);

/* Why it cannot be queued, or NULL. */
char *job_view_check(const struct job_view *view) MUST_USE;

/* The part of that which concerns the annotations for topology. */
char *job_view_check_topology(const struct job_view *view) MUST_USE;

/* The pod sets of its Workload, one for each part. */
cJSON *job_view_pod_sets(const struct job_view *view) NEVER_NULL;

struct progress job_view_progress(const struct job_view *view, const struct part *part);
void part_count_pods(struct part *part);
int64_t part_pods(const struct part *part);

bool status_test_holds(const struct status_test *test, const cJSON *status);
enum ending adapter_ending(const struct job_adapter *adapter, const cJSON *status);

/* For a job that has ended: the last time that its status gives, or 0. */
int64_t status_ended_at(const cJSON *status);
bool adapter_is_active(const struct job_adapter *adapter, const cJSON *status);

/* Edits a status so that it shows nothing running. */
void adapter_put_at_rest(const struct job_adapter *adapter, cJSON *status);

/* ---- For adapters ---- */

/* Adds the parts that `rules` find in `spec`, which need not be the view's own. */
void job_view_follow_rules(struct job_view *view, const struct part_rule *rules, cJSON *spec);

/* Takes over `template`. The part is good until the next is added. */
struct part *job_view_derive(struct job_view *view, const char *name, cJSON *body, cJSON *template,
                             int64_t replicas, int64_t pods_each);

/* Sets the problem, unless there is one already. */
void job_view_fail(struct job_view *view, const char *format, ...) PRINTF_FORMAT(2, 3);

/* A count at a path, which may be NULL. Anything but a count is a problem. */
int64_t job_view_count(struct job_view *view, const cJSON *object, const char *path,
                       int64_t fallback);

/* The same for a status, or for what was checked already. */
int64_t count_at(const cJSON *object, const char *path, int64_t fallback);

/* Appends a pod set with a copy of the pod spec, and of the metadata if that is given. */
cJSON *add_pod_set(cJSON *pod_sets, const char *name, int64_t count, const cJSON *metadata,
                   const cJSON *spec);

bool template_is_started(const cJSON *template);

/* Of the spec of a batch Job. */
bool job_is_indexed(const cJSON *spec);

/* For a kind whose status has a list that counts Jobs by part, as a JobSet's does. */
struct progress replicated_job_progress(const struct part *part, const cJSON *list);

#define JOB_SET_RANKS                                                      \
    {                                                                      \
        COMPLETION_INDEX_LABEL, .subgroup = "jobset.sigs.k8s.io/job-index" \
    }

/* The parts of a JobSet's spec. */
extern const struct part_rule job_set_parts[];

#endif
