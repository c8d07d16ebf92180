/* Which jobs wait for quota. */
#include "internal.h"

bool store_reserves(const struct store *store, const char *namespace)
{
    return strcmp(namespace, "kube-system") == 0 ||
           string_equal(namespace, store->options.own_namespace);
}

bool store_exempts(const struct store *store, const char *namespace)
{
    const struct selector *selector = &store->configuration->namespaces;

    if (!selector->present)
        return store_reserves(store, namespace);

    /* Until its labels are known, nothing in it is touched. */
    const struct object *object =
        store_object(store, KIND_NAMESPACE, cluster_key(atom_find(namespace)));
    return store_reserves(store, namespace) || !object ||
           !selector_matches(selector, &object->labels);
}

bool store_has_framework_owner(const struct store *store, const struct api_job *job)
{
    const struct owner *owner = owners_controller(&job->owners);
    enum kind_id kind = owner ? owner_kind(owner) : KIND_NONE;

    return kind_is_external(kind) || configuration_queues(store->configuration, kind);
}

bool store_claims_unlabelled(const struct store *store, const struct api_job *job)
{
    return store->configuration->manages_unlabelled && !store_has_framework_owner(store, job);
}

bool store_manages(const struct store *store, enum kind_id kind, const struct api_job *job)
{
    if (job->is_passed_over || store_exempts(store, job->object.key.namespace))
        return false;
    return kind == KIND_QUEUED_POD || job->has_queue_label || store_claims_unlabelled(store, job);
}

bool store_has_default_queue(const struct store *store, atom namespace)
{
    return store->configuration->is_given &&
           store_object(store, KIND_LOCAL_QUEUE, (struct key){namespace, atom_find(DEFAULT_NAME)});
}
