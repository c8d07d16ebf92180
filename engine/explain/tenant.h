/* What may be named in an answer. */
#ifndef COHORTD_EXPLAIN_TENANT_H
#define COHORTD_EXPLAIN_TENANT_H

#include "cohortd/explain.h"

static inline bool may_name(const struct inquiry *inquiry, atom namespace)
{
    return !inquiry->tenant || string_equal(inquiry->tenant, namespace);
}

#endif
