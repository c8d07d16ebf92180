/* Topology requests and assignments as values. The scheduler uses these, so there is no JSON. */
#include "cohortd/topology.h"

bool topology_requests_equal(const struct topology_request *a, const struct topology_request *b)
{
    if (!a || !b)
        return a == b;
    return a->required == b->required && a->preferred == b->preferred && a->group == b->group &&
           a->is_unconstrained == b->is_unconstrained && VEC_EQUAL(&a->layers, &b->layers);
}

const struct domain_pods *assignment_find(const struct topology_assignment *assignment, atom id)
{
    VEC_FOR_EACH (domain, &assignment->domains)
        if (domain->id == id)
            return domain;
    return NULL;
}

struct topology_assignment assignment_copy(const struct topology_assignment *assignment)
{
    struct topology_assignment copy = {0};

    VEC_FOR_EACH (level, &assignment->levels)
        VEC_PUSH(&copy.levels, atom_ref(*level));
    VEC_RESERVE(&copy.domains, assignment->domains.count);
    VEC_FOR_EACH (domain, &assignment->domains)
        VEC_PUSH(&copy.domains, (struct domain_pods){atom_ref(domain->id), domain->count});
    return copy;
}

bool assignments_equal(const struct topology_assignment *a, const struct topology_assignment *b)
{
    return VEC_EQUAL(&a->levels, &b->levels) && VEC_EQUAL(&a->domains, &b->domains);
}

void assignment_destroy(struct topology_assignment *assignment)
{
    atoms_free(&assignment->levels);
    VEC_FOR_EACH (domain, &assignment->domains)
        atom_unref(domain->id);
    vec_free(&assignment->domains);
}

atom domain_of_labels(const atom_vec *levels, const label_vec *labels)
{
    if (levels->count == 1)
        return labels_get(labels, levels->items[0]);

    struct buf text = {0};
    for (size_t i = 0; i < levels->count; i++)
        buf_printf(&text, "%s%s", i ? DOMAIN_SEPARATOR : "",
                   or_empty(labels_get(labels, levels->items[i])));

    atom id = atom_find(buf_text(&text));
    buf_free(&text);
    return id;
}
