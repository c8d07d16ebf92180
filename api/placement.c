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
