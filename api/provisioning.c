#include "cohortd/provisioning.h"

#include <inttypes.h>
#include <openssl/sha.h>

#include "cohortd/job.h"
#include "fields.h"

#define LONGEST_PLAIN_NAME 247

#define CONFIG(json, type, member) FIELD(json, type, struct api_provisioning_config, member)
#define GIVEN(flag) FIELD_OPTIONAL(struct api_provisioning_config, flag)
#define REQUEST(json, type, member) FIELD(json, type, struct api_provisioning_request, member)

static const struct choice merge_choices[] = {
    {"IdenticalPodTemplates", MERGE_SAME_TEMPLATES},
    {"IdenticalWorkloadSchedulingRequirements", MERGE_SAME_REQUIREMENTS},
    {0},
};

static const struct field detail_selector_fields[] = {
    {FIELD("key", ATOM, struct detail_selector, key)},
    {FIELD("valueFromProvisioningClassDetail", ATOM, struct detail_selector, detail)},
    {0},
};

static const struct field config_spec_fields[] = {
    {CONFIG("provisioningClassName", ATOM, class)},
    {CONFIG("parameters", LABELS, parameters)},
    {CONFIG("managedResources", ATOMS, managed_resources)},
    {CONFIG("podSetMergePolicy", ENUM, merge), .choices = merge_choices},
    {FIELD_NESTED("podSetUpdates", {FIELD_ITEMS("nodeSelector", struct api_provisioning_config,
                                                selectors, detail_selector_fields)})},
    {FIELD_NESTED("retryStrategy", {CONFIG("backoffLimitCount", INT, retries), GIVEN(has_retries)},
                  {CONFIG("backoffBaseSeconds", INT, backoff), GIVEN(has_backoff)},
                  {CONFIG("backoffMaxSeconds", INT, longest_backoff), GIVEN(has_longest_backoff)})},
    {0},
};

static const struct field config_fields[] = {
    {METADATA_FIELD},
    {"spec", FIELD_OBJECT, .fields = config_spec_fields},
    {0},
};

static int64_t count_or(bool is_given, int64_t count, int64_t fallback)
{
    return is_given ? MAX(0, MIN(count, INT32_MAX)) : fallback;
}

static char *finish_config(struct object *object)
{
    struct api_provisioning_config *config = (struct api_provisioning_config *)object;

    config->retries = count_or(config->has_retries, config->retries, 3);
    config->backoff = count_or(config->has_backoff, config->backoff, 60);
    config->longest_backoff = count_or(config->has_longest_backoff, config->longest_backoff, 1800);
    VEC_FOR_EACH (selector, &config->selectors)
        if (!selector->key || !selector->detail)
            return xstrdup("spec.podSetUpdates.nodeSelector: each needs a key and a detail");
    return config->class ? NULL : xstrdup("spec.provisioningClassName is not set");
}

const struct kind provisioning_config_kind = {
    .name = "ProvisioningRequestConfig",
    .plural = "provisioningrequestconfigs",
    .api_version = KUEUE_API_VERSION,
    .role = ROLE_PROVISIONING,
    .optional = true,
    .size = sizeof(struct api_provisioning_config),
    .fields = config_fields,
    .finish = finish_config,
};

static const struct field provision_metadata_fields[] = {
    IDENTITY_FIELDS,
    {FIELD_ITEMS("ownerReferences", struct api_provision, owners, owner_fields)},
    {FIELD_NESTED("annotations",
                  {FIELD(RESERVATION_ANNOTATION, ATOM, struct api_provision, reservation)})},
    {0},
};

static const struct field template_reference_fields[] = {
    {FIELD_NESTED("podTemplateRef", {FIELD("name", ATOM, struct template_reference, name)})},
    {0},
};

static const struct field request_fields[] = {
    {"metadata", FIELD_OBJECT, .fields = provision_metadata_fields},
    {FIELD_NESTED("spec", {REQUEST("provisioningClassName", ATOM, class)},
                  {REQUEST("parameters", LABELS, parameters)},
                  {FIELD_ITEMS("podSets", struct api_provisioning_request, templates,
                               template_reference_fields)})},
    {FIELD_NESTED("status", {CONDITIONS_FIELD},
                  {REQUEST("provisioningClassDetails", LABELS, details)})},
    {0},
};

const struct kind provisioning_request_kind = {
    .name = "ProvisioningRequest",
    .plural = "provisioningrequests",
    .api_version = AUTOSCALING_NAME("v1"),
    .selector = MANAGED_LABEL "=true",
    .role = ROLE_PROVISIONING,
    .namespaced = true,
    .optional = true,
    .size = sizeof(struct api_provisioning_request),
    .fields = request_fields,
};

static const struct field template_fields[] = {
    {"metadata", FIELD_OBJECT, .fields = provision_metadata_fields},
    {0},
};

const struct kind pod_template_kind = {
    .name = "PodTemplate",
    .plural = "podtemplates",
    .api_version = "v1",
    .selector = MANAGED_LABEL "=true",
    .role = ROLE_ON_DEMAND,
    .namespaced = true,
    .size = sizeof(struct api_provision),
    .fields = template_fields,
};

const struct owner *provision_workload(const struct api_provision *provision)
{
    const struct owner *owner = owners_controller(&provision->owners);

    return owner && owner->name && string_equal(owner->kind, workload_kind.name) &&
                   starts_with(or_empty(owner->api_version), KUEUE_GROUP "/")
               ? owner
               : NULL;
}

bool provisioning_request_names(const struct api_provisioning_request *request,
                                const char *template)
{
    VEC_FOR_EACH (reference, &request->templates)
        if (string_equal(reference->name, template))
            return true;
    return false;
}

/* Takes over the name. Unlike Kueue it drops a dot at the cut, which would make it invalid. */
static char *shorten(char *name)
{
    unsigned char hash[SHA_DIGEST_LENGTH];
    int kept = LONGEST_PLAIN_NAME;

    if (strlen(name) <= LONGEST_PLAIN_NAME)
        return name;
    SHA1((const unsigned char *)name, strlen(name), hash);
    kept -= name[kept - 1] == '.';
    string_replace(&name, xasprintf("%.*s-%02x%02x%x", kept, name, hash[0], hash[1], hash[2] >> 4));
    return name;
}

char *provisioning_request_name(const char *workload, const char *check, int64_t attempt)
{
    return shorten(xasprintf("%s-%s-%" PRId64, workload, check, attempt));
}

char *provisioning_template_name(const char *request, const char *pod_set)
{
    return shorten(xasprintf("ppt-%s-%s", request, pod_set));
}
