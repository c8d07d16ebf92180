#include "cohortd/time_settings.h"

#include <ctype.h>

#include "cohortd/buf.h"

#define LONGEST_SETTING (INT32_MAX * SECOND) /* As for a Workload's own limit. */
#define LARGEST_ALLOWANCE 1e30
#define MAX_LISTED 64

const struct time_policy no_time_policy = {NOT_SET, NOT_SET, NOT_SET, NOT_SET, NOT_SET};

static void inherit(int64_t *own, int64_t above)
{
    if (*own == NOT_SET)
        *own = above;
}

void time_policy_inherit(struct time_policy *policy, const struct time_policy *above)
{
    inherit(&policy->default_limit, above->default_limit);
    inherit(&policy->max_limit, above->max_limit);
    inherit(&policy->min_run_time, above->min_run_time);
    inherit(&policy->evict_after, above->evict_after);
    inherit(&policy->backfill, above->backfill);
}

static char *trim(char *text)
{
    size_t size = strlen(text);

    while (size && isspace((unsigned char)text[size - 1]))
        text[--size] = '\0';
    return text + strspn(text, " \t\r\n");
}

/* ---- Values. Each function returns NULL, or what the value should have been. ---- */

static const char *parse_duration(const char *text, int64_t *duration)
{
    double exact;

    if (!duration_parse_days(text, &exact) || exact > LONGEST_SETTING || (exact && exact < SECOND))
        return "0, or a duration of at least 1s, such as 90m or 2d";
    *duration = (int64_t)exact;
    return NULL;
}

static const char *parse_switch(const char *text, int64_t *value)
{
    if (strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
        return "\"true\" or \"false\"";
    *value = *text == 't';
    return NULL;
}

static const char *parse_period(const char *text, enum period *period)
{
    for (enum period each = 0; each < PERIOD_COUNT; each++) {
        if (strcmp(text, period_names[each]) == 0) {
            *period = each;
            return NULL;
        }
    }
    return "day, week or month";
}

/* Cuts the next NAME=VALUE off a list. Returns false if it is something else. */
static bool take_pair(char **list, const char **name, char **value)
{
    *value = strsep(list, ",");
    *name = trim(strsep(value, "="));
    if (*value)
        *value = trim(*value);
    return *value && label_key_is_valid(*name);
}

/* A duration, or for bytes a quantity of hours: 512Gih. */
static bool parse_resource_time(char *text, double *seconds)
{
    wide quantity;

    if (duration_parse_days(text, seconds)) {
        *seconds /= SECOND;
        return *seconds < LARGEST_ALLOWANCE;
    }
    if (!ends_with(text, "h"))
        return false;
    text[strlen(text) - 1] = '\0';
    if (!quantity_parse(text, &quantity) || quantity < 0)
        return false;
    *seconds = (double)quantity / QUANTITY_ONE * HOUR / SECOND;
    return true;
}

static void drop_budget(struct time_settings *settings)
{
    VEC_FOR_EACH (allowance, &settings->budget)
        atom_unref(allowance->resource);
    vec_free(&settings->budget);
}

static const char *parse_budget(char *list, struct time_settings *settings)
{
    while (list) {
        const char *name;
        char *value;
        double seconds = 0;
        bool is_sound = take_pair(&list, &name, &value) && parse_resource_time(value, &seconds) &&
                        settings->budget.count < MAX_LISTED;

        VEC_FOR_EACH (known, &settings->budget)
            is_sound &= strcmp(known->resource, name) != 0;
        if (!is_sound) {
            drop_budget(settings);
            return "up to 64 different resources and their hours, such as "
                   "nvidia.com/gpu=1000h,cpu=5000h";
        }
        VEC_PUSH(&settings->budget, (struct allowance){atom_intern(name), seconds});
    }
    return NULL;
}

static const char *parse_amounts(char *list, resource_vec *amounts)
{
    while (list) {
        const char *name;
        char *value;
        wide quantity;

        if (!take_pair(&list, &name, &value) || !quantity_parse(value, &quantity) || quantity < 0 ||
            resources_find(amounts, atom_find(name)) || amounts->count == MAX_LISTED) {
            resources_free(amounts);
            return "up to 64 different resources and their quantities, such as "
                   "nvidia.com/gpu=8,memory=1Ti";
        }

        atom resource = atom_intern(name);
        *resources_at(amounts, resource) = quantity_to_amount(resource, quantity);
        atom_unref(resource);
    }
    return NULL;
}

/* ---- Settings ---- */

/* Returns what is wrong, or NULL. */
static char *parse_setting(struct time_settings *settings, bool is_queue, const char *name,
                           char *value)
{
    struct time_policy *policy = &settings->policy;
    const char *expected;

    if (strcmp(name, "default-exec-time") == 0)
        expected = parse_duration(value, &policy->default_limit);
    else if (strcmp(name, "max-exec-time") == 0)
        expected = parse_duration(value, &policy->max_limit);
    else if (strcmp(name, "min-run-time") == 0)
        expected = parse_duration(value, &policy->min_run_time);
    else if (strcmp(name, "evict-over-quota-after") == 0)
        expected = parse_duration(value, &policy->evict_after);
    else if (strcmp(name, "backfill") == 0)
        expected = parse_switch(value, &policy->backfill);
    else if (strcmp(name, "budget") == 0)
        expected = parse_budget(value, settings);
    else if (strcmp(name, "budget-period") == 0)
        expected = parse_period(value, &settings->period);
    else if (strcmp(name, "namespace-limit") == 0 && is_queue)
        expected = parse_amounts(value, &settings->namespace_limit);
    else
        return xasprintf("is not a setting of a %s", is_queue ? "ClusterQueue" : "Cohort");
    return expected ? xasprintf("must be %s", expected) : NULL;
}

struct time_settings *time_settings_parse(const label_vec *annotations, bool is_queue)
{
    if (!annotations->count)
        return NULL;

    struct time_settings *settings = xmalloc(sizeof *settings);
    struct buf faults = {0};

    *settings = (struct time_settings){no_time_policy, .period = PERIOD_MONTH};
    VEC_FOR_EACH (annotation, annotations) {
        char *value = xstrdup(or_empty(annotation->value));
        char *fault = parse_setting(settings, is_queue, annotation->key + strlen(SETTING_PREFIX),
                                    trim(value));

        if (fault) {
            buf_separate(&faults, ". ");
            buf_printf(&faults, "%s %s, so \"%.100s\" is ignored", annotation->key, fault,
                       or_empty(annotation->value));
        }
        free(fault);
        free(value);
    }
    settings->faults = faults.data;
    return settings;
}

void time_settings_free(struct time_settings *settings)
{
    if (settings) {
        drop_budget(settings);
        resources_free(&settings->namespace_limit);
        free(settings->faults);
        free(settings);
    }
}
