#include "cohortd/kueue_detector.h"

#include "cohortd/clock.h"
#include "cohortd/configuration.h"
#include "cohortd/lease.h"
#include "cohortd/log.h"
#include "cohortd/object.h"
#include "cohortd/random.h"
#include "cohortd/scan.h"
#include "cohortd/watch.h"

#define OUR_CATEGORY "cohortd"
#define DISCOVERY_INTERVAL (30 * SECOND)
#define DISCOVERY_TIMEOUT (10 * SECOND)
/* By then a user who has no rights at all has been told that, and cohortd has stopped. */
#define DENIALS_UNTIL_WARNING 7
#define WAY_OUT "Run with --mode shadow beside Kueue, or move over as docs/migration.md describes"

struct kueue_detector {
    struct kube_client *client;
    struct kueue_detector_options options;
    struct timer *timer;
    struct kube_request *request;
    struct watch *leases;
    unsigned failures, denials;
    uint64_t last_uid, last_spec; /* Digests, of the Lease that was seen last. */
    bool listing, crds_checked, leases_checked, reported;
};

static void report_if_clear(struct kueue_detector *check)
{
    if (check->crds_checked && check->leases_checked && !check->reported) {
        check->reported = true;
        check->options.clear(check->options.context);
    }
}

/* Takes over `advice`. */
static void report_found(struct kueue_detector *check, char *advice)
{
    check->reported = true;
    check->options.found(check->options.context, advice);
    free(advice);
}

static bool is_foreign(const cJSON *resource)
{
    const cJSON *category, *categories = json_get(resource, "categories");

    cJSON_ArrayForEach (category, categories)
        if (string_equal(cJSON_GetStringValue(category), OUR_CATEGORY))
            return false;
    KIND_FOR_EACH (id)
        if (string_equal(json_get_string(resource, "name"), kind_of(id)->plural))
            return !kind_of(id)->optional; /* An earlier release left Kueue's Topology in place. */
    return false;                          /* A subresource, or a kind that only Kueue has. */
}

/* Discovery shows whose CRDs these are, and needs no permission. */
static void on_discovery(void *check_, const struct kube_response *response)
{
    struct kueue_detector *check = check_;
    cJSON *list = response->error ? NULL : json_parse(response->body);
    const cJSON *resource, *resources = json_get(list, "resources");

    check->request = NULL;
    check->failures = resources ? 0 : check->failures + 1;
    timer_start(check->timer, resources ? DISCOVERY_INTERVAL
                                        : backoff_delay(check->failures, 100, 5 * SECOND,
                                                        env_random(check->client->env)));
    cJSON_ArrayForEach (resource, resources) {
        if (is_foreign(resource)) {
            report_found(check,
                         xasprintf("the CRD %s." KUEUE_GROUP " is Kueue's, not cohortd's. " WAY_OUT,
                                   json_get_string(resource, "name")));
            break;
        }
    }
    check->crds_checked |= resources != NULL;
    cJSON_Delete(list);
    report_if_clear(check);
}

static void discover(void *check_)
{
    struct kueue_detector *check = check_;
    struct kube_call call = {.path = "/apis/" KUEUE_API_VERSION,
                             .timeout = DISCOVERY_TIMEOUT,
                             .done = on_discovery,
                             .context = check};

    check->request = kube_send(check->client, &call);
}

/* Our clock judges a Lease that is listed. If that is wrong, its next renewal gives it away. */
static void on_lease(void *check_, struct span object)
{
    struct kueue_detector *check = check_;
    struct span head = scan_member(object, "metadata"), uid = scan_string(head, "uid");
    struct span namespace = scan_string(head, "namespace");

    /* Anywhere else a tenant could have made it, to stop cohortd. */
    if (!span_is(namespace, check->options.kueue_namespace) &&
        !span_is(namespace, check->options.own_namespace))
        return;

    cJSON *lease = json_parse(object);
    const cJSON *spec = json_get(lease, "spec"), *metadata = json_get(lease, "metadata");
    int64_t renewed = 0;

    time_parse(or_empty(json_get_string(spec, "renewTime")), &renewed);
    bool fresh = (env_wall(check->client->env) - renewed) / SECOND <
                 json_get_int(spec, "leaseDurationSeconds", 0);
    uint64_t digest = spec ? json_digest(spec) : 0;
    uint64_t which = hash_bytes(uid.data, uid.size, 0);
    bool renewing = !check->listing && which == check->last_uid && digest != check->last_spec;

    check->last_uid = which;
    check->last_spec = digest;

    const char *holder = or_empty(json_get_string(spec, "holderIdentity"));
    bool is_cohortd =
        string_equal(holder, json_get_string(json_get(metadata, "annotations"), HOLDER_ANNOTATION));
    if (*holder && !is_cohortd && (fresh || renewing))
        report_found(check, xasprintf("Kueue is running: it holds the Lease %s/" KUEUE_LEASE_NAME
                                      ". " WAY_OUT,
                                      or_empty(json_get_string(metadata, "namespace"))));
    cJSON_Delete(lease);
}

static void on_lease_gone(void *check UNUSED, struct span object UNUSED)
{
}

static void on_begin_list(void *check)
{
    ((struct kueue_detector *)check)->listing = true;
}

static void on_end_list(void *check_)
{
    struct kueue_detector *check = check_;

    check->listing = false;
    check->leases_checked = true;
    report_if_clear(check);
}

static void on_progress(void *check_, const struct kube_response *failure)
{
    struct kueue_detector *check = check_;

    if (!failure || failure->status != 403)
        return;
    if (++check->denials == DENIALS_UNTIL_WARNING)
        LOG_WARN("cannot tell whether Kueue is running", "hint",
                 "grant this user list and watch on leases named " KUEUE_LEASE_NAME);
    on_end_list(check);
}

struct kueue_detector *kueue_detector_start(struct kube_client *client,
                                            const struct kueue_detector_options *options)
{
    static const struct watch_handler handler = {on_begin_list, on_end_list, on_lease,
                                                 on_lease_gone, on_progress};
    struct kueue_detector *check = xcalloc(1, sizeof *check);
    struct watch_options watch = {
        .path = "/apis/coordination.k8s.io/v1/leases",
        .field_selector = "metadata.name=" KUEUE_LEASE_NAME,
        .timeout = options->watch_timeout,
        .handler = &handler,
        .context = check,
    };

    check->client = client;
    check->options = *options;
    check->timer = timer_new(client->env, discover, check);
    check->leases = watch_start(client, &watch);
    discover(check);
    return check;
}

void kueue_detector_free(struct kueue_detector *check)
{
    if (check) {
        kube_cancel(check->request);
        watch_free(check->leases);
        timer_free(check->timer);
        free(check);
    }
}
