/* Kinds of job that are not built in: those that users declare, and external frameworks. What is
 * registered stays for the life of the process. */
#include <ctype.h>
#include <stdlib.h>

#include "cohortd/configuration.h"
#include "cohortd/job_adapter.h"

#define MAX_DECLARED_KINDS 100

struct declared_test {
    atom field;
    atom_vec values, conditions;
};

struct declared_kind {
    atom api_version, name, plural;
    atom suspend, managed_by, active_pods, index_label;
    VEC(struct part_rule) pod_sets;
    struct declared_test succeeded, failed, ready, active;
};

struct declarations {
    atom api_version, kind;
    VEC(struct declared_kind) kinds;
};

static const struct field pod_set_fields[] = {
    {FIELD("name", ATOM, struct part_rule, name)},
    {FIELD("forEach", ATOM, struct part_rule, path)},
    {FIELD("nameFrom", ATOM, struct part_rule, name_path)},
    {FIELD("template", ATOM, struct part_rule, template)},
    {FIELD("count", ATOM, struct part_rule, replicas)},
    {FIELD("optional", BOOL, struct part_rule, is_optional)},
    {0},
};

static const struct field test_fields[] = {
    {FIELD("field", ATOM, struct declared_test, field)},
    {FIELD("in", ATOMS, struct declared_test, values)},
    {FIELD("conditions", ATOMS, struct declared_test, conditions)},
    {0},
};

#define DECLARED(json, type, member) FIELD(json, type, struct declared_kind, member)

static const struct field kind_fields[] = {
    {DECLARED("apiVersion", ATOM, api_version)},
    {DECLARED("kind", ATOM, name)},
    {DECLARED("plural", ATOM, plural)},
    {DECLARED("suspend", ATOM, suspend)},
    {DECLARED("managedBy", ATOM, managed_by)},
    {FIELD_ITEMS("podSets", struct declared_kind, pod_sets, pod_set_fields)},
    {DECLARED("succeeded", OBJECT, succeeded), .fields = test_fields},
    {DECLARED("failed", OBJECT, failed), .fields = test_fields},
    {DECLARED("ready", OBJECT, ready), .fields = test_fields},
    {DECLARED("active", OBJECT, active), .fields = test_fields},
    {DECLARED("activePods", ATOM, active_pods)},
    {DECLARED("podIndexLabel", ATOM, index_label)},
    {0},
};

static const struct field document_fields[] = {
    {FIELD("apiVersion", ATOM, struct declarations, api_version)},
    {FIELD("kind", ATOM, struct declarations, kind)},
    {FIELD_ITEMS("kinds", struct declarations, kinds, kind_fields)},
    {0},
};

/* ---- Checking ---- */

static bool consists_of(const char *text, const char *others)
{
    const char *c = or_empty(text);

    while (*c && (isalnum((unsigned char)*c) || strchr(others, *c)))
        c++;
    return text && *text && !*c;
}

static char *check_path(const char *field, const char *path, const char *root, bool is_required)
{
    if (!path && !is_required)
        return NULL;
    if (path && starts_with(path, root) && path[strlen(root)] && !ends_with(path, ".") &&
        !strstr(path, ".."))
        return NULL;
    return xasprintf("%s: must be a path such as %sname", field, root);
}

static char *check_pod_set(const struct part_rule *rule)
{
    const char *root = rule->path ? "" : "spec.";

    if (rule->path ? !rule->name_path || rule->name : !rule->name || rule->name_path)
        return xstrdup("name: give either it, or forEach and nameFrom");

    char *error = check_path("forEach", rule->path, "spec.", false);
    if (!error)
        error = check_path("template", rule->template, root, true);
    return error ? error : check_path("count", rule->replicas, root, false);
}

static char *check_test(const char *name, const struct declared_test *test)
{
    if (!test->field != !test->values.count || (test->field && test->conditions.count))
        return xasprintf("%s: give either conditions, or field and in", name);
    return error_wrap(check_path("field", test->field, "status.", false), "%s", name);
}

/* These go into URLs, and into the expressions of the webhook. */
static char *check_names(const struct declared_kind *kind)
{
    const char *slash = strchr(or_empty(kind->api_version), '/');

    if (!consists_of(kind->api_version, "-./") || !slash || slash == kind->api_version ||
        !consists_of(slash + 1, ""))
        return xstrdup("apiVersion: must be a group and a version, such as example.com/v1");
    if (!consists_of(kind->name, ""))
        return xstrdup("kind: must be a name such as RenderJob");
    if (kind->plural && !consists_of(kind->plural, "-"))
        return xstrdup("plural: must be a name such as renderjobs");
    return NULL;
}

static char *check_kind(const struct declarations *all, const struct declared_kind *kind)
{
    char *errors[] = {
        check_names(kind),
        check_path("suspend", kind->suspend, "spec.", true),
        check_path("managedBy", kind->managed_by, "spec.", false),
        check_path("activePods", kind->active_pods, "status.", false),
        check_test("succeeded", &kind->succeeded),
        check_test("failed", &kind->failed),
        check_test("ready", &kind->ready),
        check_test("active", &kind->active),
        kind->pod_sets.count ? NULL : xstrdup("podSets: at least one is needed"),
    };
    char *error = first_error(errors, ARRAY_SIZE(errors));

    for (size_t i = 0; !error && i < kind->pod_sets.count; i++) {
        char *fault = check_pod_set(&kind->pod_sets.items[i]);

        error = fault ? xasprintf("podSets[%zu].%s", i, fault) : NULL;
        free(fault);
    }

    bool is_known = kind_find(kind->api_version, kind->name) != KIND_NONE;
    for (const struct declared_kind *earlier = all->kinds.items; earlier < kind; earlier++)
        is_known |= earlier->api_version == kind->api_version && earlier->name == kind->name;
    return !error && is_known
               ? xasprintf("kind: %s of %s is known already", kind->name, kind->api_version)
               : error;
}

static char *check_all(const struct declarations *all)
{
    if (all->kinds.count > MAX_DECLARED_KINDS)
        return xasprintf("kinds: there may be at most %d", MAX_DECLARED_KINDS);
    VEC_FOR_EACH (kind, &all->kinds) {
        char *error = check_kind(all, kind);

        if (error) {
            string_replace(&error, xasprintf("kinds[%td].%s", kind - all->kinds.items, error));
            return error;
        }
    }
    return NULL;
}

/* ---- Registering ---- */

static struct job_adapter *register_kind(const char *api_version, const char *name,
                                         const char *plural)
{
    struct {
        struct kind kind;
        struct job_adapter adapter;
    } *both = xcalloc(1, sizeof *both);
    char *guess = xasprintf("%ss", name);

    string_lower(guess);
    both->kind = (struct kind){
        CUSTOM_KIND(atom_intern(name), atom_intern(plural ? plural : guess),
                    atom_intern(api_version)),
        .adapter = &both->adapter,
    };
    kind_register(&both->kind);
    free(guess);
    return &both->adapter;
}

/* Adapters start their paths below "spec" or "status". */
static atom below_root(const char *path)
{
    return path ? atom_intern(strchr(path, '.') + 1) : NULL;
}

static struct status_test make_test(const struct declared_test *test)
{
    const atom_vec *given = test->field ? &test->values : &test->conditions;
    atom *values = given->count ? xcalloc(given->count + 1, sizeof(atom)) : NULL;

    for (size_t i = 0; i < given->count; i++)
        values[i] = atom_ref(given->items[i]);
    return (struct status_test){below_root(test->field), values};
}

static const struct part_rule *make_rules(const struct declared_kind *kind)
{
    struct part_rule *rules = xcalloc(kind->pod_sets.count + 1, sizeof *rules), *rule = rules;

    VEC_FOR_EACH (given, &kind->pod_sets)
        *rule++ = (struct part_rule){
            .name = atom_ref(given->name),
            .path = below_root(given->path),
            .name_path = atom_ref(given->name_path),
            .replicas = given->path ? atom_ref(given->replicas) : below_root(given->replicas),
            .template = given->path ? atom_ref(given->template) : below_root(given->template),
            .is_optional = given->is_optional,
        };
    return rules;
}

static void declare(const struct declared_kind *kind)
{
    *register_kind(kind->api_version, kind->name, kind->plural) = (struct job_adapter){
        .suspend = below_root(kind->suspend),
        .managed_by = below_root(kind->managed_by),
        .parts = make_rules(kind),
        .ranks.index = atom_ref(kind->index_label),
        .succeeded = make_test(&kind->succeeded),
        .failed = make_test(&kind->failed),
        .ready = make_test(&kind->ready),
        .active = make_test(&kind->active),
        .active_counts = below_root(kind->active_pods),
    };
}

bool is_job_kinds(const cJSON *document)
{
    return string_equal(json_get_string(document, "apiVersion"), JOB_KINDS_API_VERSION) &&
           string_equal(json_get_string(document, "kind"), "JobKinds");
}

char *job_kinds_declare(const cJSON *document)
{
    struct declarations all = {0};
    char *error = is_job_kinds(document)
                      ? schema_audit(document_fields, document, NULL)
                      : xstrdup("kind: must be JobKinds, with apiVersion " JOB_KINDS_API_VERSION);

    if (!error)
        error = schema_decode(document_fields, document, &all);
    if (!error)
        error = check_all(&all);
    if (!error)
        VEC_FOR_EACH (kind, &all.kinds)
            declare(kind);
    schema_free(document_fields, &all);
    return error;
}

/* `text` is Kind.version.group. A kind that is built in may be left to another controller. */
static char *register_external(const struct configuration *configuration, const char *text,
                               bool is_dispatched)
{
    char *name = xstrdup(or_empty(text)), *group = name;

    strsep(&group, ".");

    const char *version = strsep(&group, ".");
    char *api_version = xasprintf("%s/%s", or_empty(group), or_empty(version));
    char *error = check_names(&(struct declared_kind){.api_version = api_version, .name = name});
    enum kind_id known = kind_find(api_version, name);

    if (error) {
        string_replace(
            &error, xasprintf("\"%.253s\" is not of the form Kind.version.group", or_empty(text)));
    } else if (configuration_queues(configuration, known)) {
        error = xasprintf("%s is queued by cohortd itself", name);
    } else if (known == KIND_NONE || !kind_of(known)->is_registered) {
        *register_kind(api_version, name, NULL) =
            (struct job_adapter){.suspend = "suspend",
                                 .managed_by = is_dispatched ? "managedBy" : NULL,
                                 .is_external = true};
    }
    free(api_version);
    free(name);
    return error;
}

char *configuration_register_kinds(const struct configuration *configuration)
{
    char *error = NULL;

    for (size_t i = 0; !error && i < configuration->multikueue.external_frameworks.count; i++)
        error = error_wrap(
            register_external(configuration,
                              configuration->multikueue.external_frameworks.items[i].name, true),
            "multiKueue.externalFrameworks[%zu].name", i);
    for (size_t i = 0; !error && i < configuration->external_frameworks.count; i++)
        error = error_wrap(
            register_external(configuration, configuration->external_frameworks.items[i], false),
            "integrations.externalFrameworks[%zu]", i);
    return error;
}
