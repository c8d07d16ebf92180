#include "member.h"

static bool plan_cohort(const struct engine *engine, struct key key, struct write *write)
{
    const struct member_record *cohort = store_find(engine->store, KIND_COHORT, key);
    struct status status;

    if (!cohort || !cohort->record.exists)
        return false;
    status_begin(&status, engine, KIND_COHORT, cohort->record.object, write);
    status_add_member(&status, &cohort->member);
    status_announce(&status, "Backed", member_backed(engine->store, &cohort->member));

    cJSON *workloads = cJSON_AddObjectToObject(status.fields, "workloads");
    json_add_int(workloads, "admitted", cohort->member.tallies[TALLY_WORKLOADS_ADMITTED]);
    json_add_int(workloads, "pending", cohort->member.tallies[TALLY_WORKLOADS_PENDING]);
    return status_finish(&status, URGENCY_COHORT_FIGURES);
}

const struct reconciler cohort_reconciler = {.plan = plan_cohort};
