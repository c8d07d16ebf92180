#include "expected.h"

#include "cohortd/json_walk.h"

struct time_allowed {
    int64_t (*clock)(void);
    int64_t deadline;
};

static bool has_time(void *allowance_)
{
    const struct time_allowed *allowance = allowance_;
    return allowance->clock() < allowance->deadline;
}

static void add_expectation(cJSON *item, const struct expectation *expectation, const char *excuse)
{
    static const char *const words[] = {
        [PROSPECT_OPEN] = "unknown", [PROSPECT_UNKNOWN] = "unknown", [PROSPECT_NEVER] = "never"};

    if (expectation->prospect == PROSPECT_STARTS)
        json_add_time(item, "expectedStart", expectation->start);
    else
        json_add_string(item, "expectedStart", words[expectation->prospect]);
    json_add_string(item, "startNote",
                    expectation->prospect == PROSPECT_OPEN ? excuse : expectation->note);
}

void add_expected_starts(const struct inquiry *inquiry, cJSON *first)
{
    if (!inquiry->forecast_time)
        return;

    struct time_allowed allowance = {inquiry->clock, inquiry->clock() + inquiry->forecast_time};
    char *excuse = inquiry->is_partial
                       ? xstrdup("you may read only part of the cluster")
                       : xasprintf("it is further off than %g s of forecasting could reach",
                                   (double)inquiry->forecast_time / SECOND);
    VEC(struct expectation) expectations = {0};

    for (const cJSON *item = first; item; item = item->next)
        VEC_PUSH(&expectations, (struct expectation){{atom_intern(text_at(item, "namespace")),
                                                      atom_intern(text_at(item, "name"))},
                                                     .is_discreet = inquiry->tenant != NULL});
    if (!inquiry->is_partial)
        forecast(inquiry->store, expectations.items, expectations.count, has_time, &allowance);
    VEC_FOR_EACH (expectation, &expectations) {
        add_expectation(first, expectation, excuse);
        key_unref(expectation->key);
        free(expectation->note);
        first = first->next;
    }
    vec_free(&expectations);
    free(excuse);
}
