/* What the controller makes of a set of manifests, found by putting them in a store of its own. */
#include "cohortd/json_walk.h"
#include "cohortd/views.h"
#include "cohortd/yaml.h"
#include "manifest.h"

struct audit {
    struct manifest_set *set;
    struct store *store;
    const struct manifest *manifest;
    struct map declared; /* Of struct declaration. */
};

/* An object that the set names, even if it is rejected: what refers to it is not to blame. */
struct declaration {
    struct map_entry entry;
    const struct manifest *last;
    char identity[];
};

#define WARN(audit, ...) \
    manifest_complain((audit)->set, (audit)->manifest, SEVERITY_WARNING, __VA_ARGS__)

static const char *namespace_of(const struct manifest *manifest)
{
    const char *namespace = text_at(manifest->json, "metadata.namespace");
    return *namespace ? namespace : "default";
}

static struct declaration *declaration_of(struct audit *audit, enum kind_id kind, const char *name)
{
    char *identity = xasprintf(
        "%d/%s/%s", kind, kind_of(kind)->namespaced ? namespace_of(audit->manifest) : "", name);
    size_t size = strlen(identity);
    struct declaration *declaration = map_find(&audit->declared, identity, size);

    if (!declaration) {
        declaration = xcalloc(1, sizeof *declaration + size + 1);
        memcpy(declaration->identity, identity, size + 1);
        map_insert(&audit->declared, &declaration->entry, declaration->identity, size);
    }
    free(identity);
    return declaration;
}

static struct declaration *own_declaration(struct audit *audit)
{
    return declaration_of(audit, audit->manifest->kind,
                          text_at(audit->manifest->json, "metadata.name"));
}

static void expect_object(struct audit *audit, const char *field, enum kind_id kind,
                          const char *name)
{
    if (name && *name && !declaration_of(audit, kind, name)->last)
        WARN(audit, field, "%s %s is not in these files", kind_of(kind)->name, name);
}

/* The controller's messages start with the field, where there is one. */
static void report_invalid(struct audit *audit, const char *error)
{
    size_t size = strcspn(error, " ");
    bool has_field = size && error[size - 1] == ':' && error[size];
    char *field = has_field ? xstrndup(error, size - 1) : xstrdup("spec");

    manifest_complain(audit->set, audit->manifest, SEVERITY_ERROR, field, "%s",
                      has_field ? error + size + 1 : error);
    free(field);
}

/* ---- Members ---- */

static const char *parent_field(const struct manifest *manifest)
{
    static const char *const spellings[] = {"spec.parent", "spec.cohort", "spec.cohortName"};

    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
        if (json_at(manifest->json, spellings[i]))
            return spellings[i];
    return "spec.parentName";
}

static void check_limits(struct audit *audit, const char *field, const struct cell *cell)
{
    const struct member *root = member_root(cell->member);
    const struct cell *top = member_cell(root, cell->own.fr);
    atom resource = cell->own.fr.resource;
    wide others = top->nominal - cell->nominal;

    if (cell->own.lending_limit > 0 && cell->own.lending_limit >= cell->quota)
        WARN(audit, field, "the lendingLimit has no effect: there is only %s of %s to lend",
             amount_format(resource, cell->quota).text, resource);

    /* Under a root that is not here, the rest of the tree may be missing too. */
    if (member_record_of(root)->record.exists && cell->own.borrowing_limit > others)
        WARN(audit, field, "the borrowingLimit has no effect: the rest of %s has only %s of %s",
             root->name, amount_format(resource, others).text, resource);
}

static void check_flavor(struct audit *audit, const struct member *member,
                         const struct flavor_quotas *flavor, struct buf *field)
{
    size_t base = field->size;

    expect_object(audit, field->data, KIND_RESOURCE_FLAVOR, flavor->name);
    for (size_t i = 0; i < flavor->resources.count && !member_root(member)->on_cycle; i++) {
        const struct cell *cell = member_cell(
            member, (struct flavor_resource){flavor->name, flavor->resources.items[i].name});

        buf_printf(field, ".resources[%zu]", i);
        if (cell)
            check_limits(audit, field->data, cell);
        buf_truncate(field, base);
    }
}

static void check_member(struct audit *audit, const struct record *record)
{
    const struct member *member = &((const struct member_record *)record)->member;
    const struct api_member *spec = (const struct api_member *)record->object;
    struct buf field = {0};

    if (member_root(member)->on_cycle) {
        struct condition active = member_active(audit->store, member);

        manifest_complain(audit->set, audit->manifest, SEVERITY_ERROR,
                          parent_field(audit->manifest), "%s", active.message);
        free(active.message);
    }
    if (spec->settings && spec->settings->faults)
        WARN(audit, "metadata.annotations", "%s", spec->settings->faults);
    expect_object(audit, parent_field(audit->manifest), KIND_COHORT, spec->parent);
    for (size_t g = 0; g < spec->groups.count; g++) {
        for (size_t f = 0; f < spec->groups.items[g].flavors.count; f++) {
            buf_printf(&field, "spec.resourceGroups[%zu].flavors[%zu]", g, f);
            check_flavor(audit, member, &spec->groups.items[g].flavors.items[f], &field);
            buf_free(&field);
        }
    }
}

static void check_cluster_queue(struct audit *audit, const struct record *record)
{
    const struct api_cluster_queue *queue = (const struct api_cluster_queue *)record->object;

    check_member(audit, record);
    VEC_FOR_EACH (rule, &queue->checks)
        expect_object(audit,
                      queue->check_names.count ? "spec.admissionChecks"
                                               : "spec.admissionChecksStrategy",
                      KIND_ADMISSION_CHECK, rule->name);
    if (!queue->namespaces.present)
        WARN(audit, "spec.namespaceSelector",
             "is not set, so no namespace may use the queue; {} selects all");
}

/* ---- Other kinds ---- */

static void check_resource_flavor(struct audit *audit, const struct record *record)
{
    expect_object(audit, "spec.topologyName", KIND_TOPOLOGY,
                  ((const struct api_flavor *)record->object)->topology);
}

static void check_local_queue(struct audit *audit, const struct record *record)
{
    expect_object(audit, "spec.clusterQueue", KIND_CLUSTER_QUEUE,
                  ((const struct api_local_queue *)record->object)->cluster_queue);
}

static void check_workers(struct audit *audit, const struct record *record)
{
    VEC_FOR_EACH (name, &((const struct api_multikueue_config *)record->object)->clusters)
        expect_object(audit, "spec.clusters", KIND_MULTIKUEUE_CLUSTER, *name);
}

static void check_admission_check(struct audit *audit, const struct record *record)
{
    const struct api_admission_check *check = (const struct api_admission_check *)record->object;

    if (string_equal(check->parameters_kind, kind_of(KIND_MULTIKUEUE_CONFIG)->name))
        expect_object(audit, "spec.parameters.name", KIND_MULTIKUEUE_CONFIG,
                      check->parameters_name);
}

static void check_workload(struct audit *audit, const struct record *record)
{
    const struct workload_record *workload = (const struct workload_record *)record;
    const struct shape_record *shape = workload_shape(workload);

    if (shape && shape->error)
        report_invalid(audit, shape->error);
    expect_object(audit, "spec.queueName", KIND_LOCAL_QUEUE, workload_spec(workload)->queue_name);
}

static void check_job(struct audit *audit, const struct record *record)
{
    expect_object(audit, "metadata.labels." QUEUE_LABEL, KIND_LOCAL_QUEUE,
                  ((const struct api_job *)record->object)->queue_name);
}

static void (*const checks[])(struct audit *, const struct record *) = {
    [KIND_COHORT] = check_member,
    [KIND_CLUSTER_QUEUE] = check_cluster_queue,
    [KIND_RESOURCE_FLAVOR] = check_resource_flavor,
    [KIND_LOCAL_QUEUE] = check_local_queue,
    [KIND_MULTIKUEUE_CONFIG] = check_workers,
    [KIND_ADMISSION_CHECK] = check_admission_check,
    [KIND_WORKLOAD] = check_workload,
};

static void declare(struct audit *audit)
{
    const struct manifest *manifest = audit->manifest;
    struct declaration *declaration = own_declaration(audit);

    if (declaration->last)
        WARN(audit, "metadata.name", "this replaces the one at %s:%d", declaration->last->file,
             yaml_line(declaration->last->json));
    declaration->last = manifest;
    if (!manifest->rejected) {
        char *json = manifest_text(manifest, namespace_of(manifest));
        store_put(audit->store, manifest->kind, span_of(json));
        free(json);
    }
}

static void check(struct audit *audit)
{
    const struct manifest *manifest = audit->manifest;
    struct key key = {kind_of(manifest->kind)->namespaced ? atom_find(namespace_of(manifest))
                                                          : NULL,
                      atom_find(text_at(manifest->json, "metadata.name"))};
    const struct record *record = store_find(audit->store, manifest->kind, key);

    if (manifest->rejected || own_declaration(audit)->last != manifest || !record ||
        !record->object)
        return;
    if (record->object->error)
        report_invalid(audit, record->object->error);
    else if (kind_adapter(manifest->kind))
        check_job(audit, record);
    else if ((size_t)manifest->kind < ARRAY_SIZE(checks) && checks[manifest->kind])
        checks[manifest->kind](audit, record);
}

static void for_each_known(struct audit *audit, void (*visit)(struct audit *))
{
    VEC_FOR_EACH (manifest, &audit->set->manifests) {
        audit->manifest = manifest;
        if (manifest->kind != KIND_NONE)
            visit(audit);
    }
}

void manifests_check_together(struct manifest_set *set)
{
    struct audit audit = {set,
                          .store = store_create(&(struct store_options){.namespace_label = ""})};

    for_each_known(&audit, declare);
    store_settle(audit.store, 0);
    for_each_known(&audit, check);
    MAP_FOR_EACH (declaration, &audit.declared, struct declaration) {
        map_remove(&audit.declared, &declaration->entry);
        free(declaration);
    }
    store_free(audit.store);
}
