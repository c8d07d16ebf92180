/* Jobs and Workloads in the namespace "ns", and what the job framework makes of them. */
#ifndef COHORTD_TESTS_SUPPORT_JOBS_H
#define COHORTD_TESTS_SUPPORT_JOBS_H

#include "cluster.h"
#include "cohortd/jobs.h"

/* Pieces of YAML. An object's UID is "ns/" and its name. */
#define K "kueue.x-k8s.io/"
#define OWNER(version, kind, name, ...)                                                         \
    "ownerReferences: [{apiVersion: " version ", kind: " kind ", name: " name ", uid: ns/" name \
    ", " __VA_ARGS__ "}], "
#define CONTROLLER(version, kind, name) OWNER(version, kind, name, "controller: true")
#define CONDITION(type, reason) "{type: " type ", status: 'True', reason: " reason "}"
#define ADMITTED CONDITION("QuotaReserved", "QuotaReserved") ", " CONDITION("Admitted", "Admitted")
#define EVICTED ADMITTED ", " CONDITION("Evicted", "Preempted")
#define POD_SET(name, count, spec) \
    "{name: " name ", count: " #count ", template: {spec: {" spec "}}}"
#define ASSIGNED(name, count) "{name: " name ", count: " #count ", flavors: {cpu: f}}"
#define ADMISSION(assigned) "admission: {clusterQueue: q, podSetAssignments: [" assigned "]}"

/* With the flavor "f", which selects pool=a. */
struct store *job_cluster_create(void);

/* The name that a job's Workload gets, with its namespace. It lasts until the next call. */
const char *workload_of(enum kind_id kind, const char *name) NEVER_NULL;

struct job_record *job_named(const struct store *store, enum kind_id kind, const char *name);

/* That of the Workload which the job names. The caller destroys it. */
struct job_report report_for(const struct store *store, enum kind_id kind, const char *name);

/* "wait", or the action, the Event and the patch. It lasts until the next call. */
const char *next_step(const struct store *store, enum kind_id kind, const char *name) NEVER_NULL;

/* As put(), and returns the job for take_step(). The caller deletes it. */
cJSON *put_job(struct store *store, enum kind_id kind, const char *name, const char *body);

/* Merges the patch of the job's next step into it, as the API server would. */
void take_step(struct store *store, enum kind_id kind, cJSON *job);

#endif
