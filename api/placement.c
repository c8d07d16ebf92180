#include "cohortd/workload.h"

const struct taint *placement_untolerated(const struct placement *placement,
                                          const struct api_flavor *flavor, const taint_vec *taints)
{
    VEC_FOR_EACH (taint, taints)
        if (taint_blocks(taint) && !tolerations_cover(&placement->tolerations, taint) &&
            !tolerations_cover(&flavor->tolerations, taint))
            return taint;
    return NULL;
}

static bool term_allows_flavor(const struct node_term *term, const label_vec *labels)
{
    VEC_FOR_EACH (requirement, &term->expressions) {
        atom value = labels_get(labels, requirement->key);
        if (value && !requirement_matches(requirement, value))
            return false;
    }
    return true;
}

bool placement_selects_flavor(const struct placement *placement, const struct api_flavor *flavor)
{
    VEC_FOR_EACH (wanted, &placement->node_selector) {
        atom value = labels_get(&flavor->node_labels, wanted->key);
        if (value && value != wanted->value)
            return false;
    }
    VEC_FOR_EACH (term, &placement->terms)
        if (term_allows_flavor(term, &flavor->node_labels))
            return true;
    return !placement->terms.count;
}

static bool term_selects_node(const struct node_term *term, const struct object *node)
{
    VEC_FOR_EACH (requirement, &term->expressions)
        if (!requirement_matches(requirement, labels_get(&node->labels, requirement->key)))
            return false;
    VEC_FOR_EACH (requirement, &term->fields)
        if (!string_equal(requirement->key, "metadata.name") ||
            !requirement_matches(requirement, node->key.name))
            return false;
    return term->expressions.count || term->fields.count;
}

bool placement_selects_node(const struct placement *placement, const struct object *node)
{
    bool selected = !placement->terms.count;

    VEC_FOR_EACH (term, &placement->terms)
        selected = selected || term_selects_node(term, node);
    return selected && labels_include(&node->labels, &placement->node_selector);
}

static uint64_t digest_text(const char *text, uint64_t seed)
{
    return hash_bytes(or_empty(text), strlen(or_empty(text)) + 1, seed);
}

uint64_t tolerations_digest(const toleration_vec *tolerations)
{
    uint64_t sum = 0;

    VEC_FOR_EACH (toleration, tolerations) {
        uint64_t digest =
            hash_bytes(&toleration->seconds, sizeof toleration->seconds, toleration->has_seconds);

        digest = digest_text(toleration->key, digest);
        digest = digest_text(toleration->operator? toleration->operator: "Equal", digest);
        digest = digest_text(toleration->value, digest);
        sum += digest_text(toleration->effect, digest);
    }
    return sum;
}

static uint64_t digest_requirements(const requirement_vec *requirements, uint64_t digest)
{
    VEC_FOR_EACH (requirement, requirements) {
        digest = digest_text(requirement->key, digest + requirement->operator);
        VEC_FOR_EACH (value, &requirement->values)
            digest = digest_text(*value, digest);
    }
    return digest;
}

uint64_t placement_digest(const struct placement *placement)
{
    uint64_t sum = tolerations_digest(&placement->tolerations);

    VEC_FOR_EACH (label, &placement->node_selector)
        sum += digest_text(label->value, digest_text(label->key, 0));
    VEC_FOR_EACH (term, &placement->terms)
        sum += digest_requirements(&term->fields, digest_requirements(&term->expressions, 1) + 1);
    return sum;
}

const struct pod_set *pod_sets_find(const pod_set_vec *pod_sets, atom name)
{
    VEC_FOR_EACH (pod_set, pod_sets)
        if (pod_set->name == name)
            return pod_set;
    return NULL;
}

const struct pod_set *pod_set_partner(const pod_set_vec *pod_sets, const struct pod_set *pod_set)
{
    if (pod_set->topology && pod_set->topology->group)
        VEC_FOR_EACH (other, pod_sets)
            if (other != pod_set && other->topology &&
                other->topology->group == pod_set->topology->group)
                return other;
    return NULL;
}
