/* All settings of the controller, in one struct. Durations are in milliseconds. */
#ifndef COHORTD_CONFIG_H
#define COHORTD_CONFIG_H

#include "cohortd/configuration.h"
#include "cohortd/flags.h"
#include "cohortd/log.h"

enum mode { MODE_ENFORCE, MODE_AUDIT, MODE_SHADOW };
enum dispatch_policy {
    DISPATCH_CAPACITY,
    DISPATCH_ALL_AT_ONCE,
    DISPATCH_INCREMENTAL,
    DISPATCH_EXTERNAL
};

extern const char *const mode_names[];

struct config {
    const char *kubeconfig, *context;
    enum mode mode;
    bool leader_elect, fair_sharing;
    const char *namespace, *namespace_label, *kueue_namespace;
    const char *identity; /* Of this process, in the Lease and in Events. No flag sets it. */
    int64_t watch_timeout;
    int64_t write_rate, write_burst;
    int64_t usage_months;
    const char *http, *visibility;

    struct pods_ready_policy pods_ready;

    const char *configuration_file, *job_kinds_file;
    const struct configuration *configuration; /* Never NULL. What the flags do not repeat of it. */

    struct {
        const char *name, *namespace; /* With no namespace, it is cohortd's own. */
        int64_t duration, renew_deadline, retry_period;
    } lease;

    struct multikueue_config {
        enum dispatch_policy policy;
        const char *origin, *kubeconfig_dir;
        int64_t widen_after, worker_lost_timeout, step_size;
    } multikueue;

    struct webhook_config {
        const char *address; /* NULL for no webhook. */
        const char *url;     /* Where the API server finds it; if NULL, through `service`. */
        const char *service; /* In cohortd's namespace, on port 443. */
        int64_t rotation;    /* How long each certificate is served. */
        bool is_unreachable; /* So it is served, but not registered. */
    } webhook;

    enum log_level log_level;
    enum log_format log_format;
    bool help, version;
};

extern const struct flag config_flags[];

/* Fills in the defaults, and then the flags. The strings point into `argv`. */
char *config_parse(struct config *config, int argc, char **argv) MUST_USE;

/* Puts a Configuration in the place of the defaults, and then applies the flags again. It must
 * outlive the config. */
char *config_adopt(struct config *config, const struct configuration *configuration, int argc,
                   char **argv) MUST_USE;

#endif
