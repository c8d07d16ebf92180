/* `topology`: the domains of each flavor, what is free in them, and the largest gang that fits. */
#include "../cluster/follow.h"
#include "../command.h"
#include "../output/report.h"
#include "../output/table.h"
#include "cohortd/views.h"

#define NEEDED_KINDS KIND_RESOURCE_FLAVOR, KIND_TOPOLOGY, NODE_KINDS, KIND_POD, KIND_WORKLOAD

typedef VEC(const struct api_flavor *) flavor_vec;

/* ---- Figures ---- */

/* What its gangs are measured in: its devices if it has any, else its cores. */
static bool is_leading(const struct domain_tree *tree, atom resource)
{
    VEC_FOR_EACH (other, &tree->resources)
        if (strchr(*other, '/'))
            return strchr(resource, '/');
    return strcmp(resource, "cpu") == 0;
}

struct node_counts {
    uint32_t all, usable;
};

static struct node_counts count_nodes(const struct domain_tree *tree, uint32_t domain)
{
    struct range leaves = domain_descendants(tree, domain, tree->levels.count);
    struct node_counts counts = {0};

    for (uint32_t at = leaves.begin; at < leaves.end; at++) {
        counts.all += tree->leaves.items[at - leaf_domain(tree, 0)].nodes;
        counts.usable += tree->leaves.items[at - leaf_domain(tree, 0)].usable_nodes;
    }
    return counts;
}

/* The nodes of the leaves that have all of the resource free. */
static uint32_t count_whole_nodes(const struct domain_tree *tree, uint32_t domain, atom resource)
{
    struct range leaves = domain_descendants(tree, domain, tree->levels.count);
    uint32_t count = 0;

    for (uint32_t at = leaves.begin; at < leaves.end; at++) {
        int64_t room = domain_room(tree, at, resource, ROOM_NOW);

        if (room && room == domain_room(tree, at, resource, ROOM_EMPTY))
            count += count_nodes(tree, at).usable;
    }
    return count;
}

/* The largest gangs that fit in one domain at a depth: of small pods, and of one pod a node. */
struct largest {
    int64_t amount;
    uint32_t domain, whole_nodes;
};

static struct largest find_largest(const struct domain_tree *tree, uint32_t depth, atom resource)
{
    struct largest largest = {0};

    for (uint32_t at = tree->first_at[depth]; at < tree->first_at[depth + 1]; at++) {
        int64_t room = domain_room(tree, at, resource, ROOM_NOW);
        uint32_t whole_nodes = count_whole_nodes(tree, at, resource);

        largest.whole_nodes = MAX(largest.whole_nodes, whole_nodes);
        if (room > largest.amount) {
            largest.amount = room;
            largest.domain = at;
        }
    }
    return largest;
}

/* ---- JSON ---- */

static void add_domain(cJSON *item, const struct domain_tree *tree, uint32_t index)
{
    const struct domain *domain = &tree->domains.items[index];
    struct node_counts nodes = count_nodes(tree, index);

    json_add_int(item, "nodes", nodes.all);
    json_add_int(item, "usableNodes", nodes.usable);

    cJSON *capacity = cJSON_AddObjectToObject(item, "capacity");
    cJSON *room = cJSON_AddObjectToObject(item, "free");
    VEC_FOR_EACH (resource, &tree->resources) {
        json_add_int(capacity, *resource, domain_room(tree, index, *resource, ROOM_EMPTY));
        json_add_int(room, *resource, domain_room(tree, index, *resource, ROOM_NOW));
    }
    if (domain->depth == tree->levels.count)
        return;

    cJSON *children = cJSON_AddArrayToObject(item, "domains");
    for (uint32_t at = domain->first_child; at < domain->end_child; at++)
        add_domain(json_append_object(children, tree->domains.items[at].value), tree, at);
}

static void add_level(cJSON *level, const struct domain_tree *tree, uint32_t depth)
{
    json_add_string(level, "nodeLabel", tree->levels.items[depth - 1]);
    json_add_int(level, "domains", tree->first_at[depth + 1] - tree->first_at[depth]);

    cJSON *gangs = cJSON_AddObjectToObject(level, "largestGang");
    VEC_FOR_EACH (resource, &tree->resources) {
        struct largest largest = find_largest(tree, depth, *resource);
        cJSON *gang = cJSON_AddObjectToObject(gangs, *resource);
        char *path = largest.amount ? domain_path(tree, largest.domain) : NULL;

        json_add_int(gang, "amount", largest.amount);
        json_add_string(gang, "domain", path);
        json_add_int(gang, "wholeNodes", largest.whole_nodes);
        free(path);
    }
}

static void add_item(cJSON *items, const struct store *store, const struct api_flavor *flavor)
{
    const struct domain_tree *tree = forest_tree(&store->forest, flavor->object.key.name);
    struct condition inactivity = flavor_inactivity(store, flavor);
    cJSON *item = json_append_object(items, flavor->object.key.name);

    json_add_string(item, "topology", flavor->topology);
    json_add_string(item, "reason", inactivity.reason);
    json_add_string(item, "message", inactivity.message);
    free(inactivity.message);
    if (!tree)
        return;
    json_add_int(item, "unlabelledNodes", tree->unlabelled_nodes);

    cJSON *levels = cJSON_AddArrayToObject(item, "levels");
    for (uint32_t depth = 1; depth <= tree->levels.count; depth++)
        add_level(json_append_object(levels, NULL), tree, depth);
    add_domain(item, tree, 0);
}

/* ---- Tables ---- */

struct drawing {
    const struct options *options;
    const struct domain_tree *tree;
    VEC(atom) resources; /* Those that are shown, the leading ones first. */
    struct table table;
};

static void choose_resources(struct drawing *drawing)
{
    const struct domain_tree *tree = drawing->tree;

    VEC_FOR_EACH (resource, &tree->resources)
        if (is_leading(tree, *resource))
            VEC_PUSH(&drawing->resources, *resource);
    VEC_FOR_EACH (resource, &tree->resources)
        if (!is_leading(tree, *resource) &&
            (drawing->options->output == OUTPUT_WIDE || !drawing->resources.count))
            VEC_PUSH(&drawing->resources, *resource);
}

static void draw_figures(struct drawing *drawing, uint32_t domain)
{
    const struct domain_tree *tree = drawing->tree;
    struct node_counts nodes = count_nodes(tree, domain);

    table_add(&drawing->table, nodes.usable < nodes.all ? COLOUR_RED : COLOUR_NONE, "%u/%u",
              nodes.usable, nodes.all);
    VEC_FOR_EACH (resource, &drawing->resources) {
        int64_t room = domain_room(tree, domain, *resource, ROOM_NOW),
                capacity = domain_room(tree, domain, *resource, ROOM_EMPTY);

        if (resource == drawing->resources.items)
            table_add_bar(&drawing->table, room ? COLOUR_GREEN : COLOUR_YELLOW, capacity - room,
                          capacity);
        table_add(&drawing->table, COLOUR_NONE, "%s/%s", amount_format(*resource, room).text,
                  amount_format(*resource, capacity).text);
    }
}

static void draw_children(struct drawing *drawing, uint32_t parent, const char *trunk)
{
    const struct domain *all = drawing->tree->domains.items;

    for (uint32_t at = all[parent].first_child; at < all[parent].end_child; at++) {
        bool last = at + 1 == all[parent].end_child;
        char *below = xasprintf("%s%s", trunk, last ? "   " : "│  ");

        table_add(&drawing->table, COLOUR_NONE, "%s%s%s", trunk, last ? "└─ " : "├─ ",
                  all[at].value);
        draw_figures(drawing, at);
        draw_children(drawing, at, below);
        free(below);
    }
}

static void draw_domains(struct drawing *drawing, struct buf *out)
{
    static const char *const headings[] = {"DOMAIN", "USABLE NODES", "USAGE"};

    drawing->table.width = ARRAY_SIZE(headings) + drawing->resources.count;
    if (!drawing->options->no_headers) {
        for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
            table_add(&drawing->table, COLOUR_NONE, "%s", headings[i]);
        VEC_FOR_EACH (resource, &drawing->resources)
            table_add(&drawing->table, COLOUR_NONE, "FREE %s", *resource);
    }
    table_add(&drawing->table, COLOUR_NONE, "%s (Topology %s)", drawing->tree->flavor_name,
              drawing->tree->topology);
    draw_figures(drawing, 0);
    draw_children(drawing, 0, "");
    table_finish(&drawing->table, out);
}

static void draw_largest(struct drawing *drawing, uint32_t depth, atom resource)
{
    const struct domain_tree *tree = drawing->tree;
    struct largest largest = find_largest(tree, depth, resource);
    char *path = domain_path(tree, largest.domain);

    table_add(&drawing->table, COLOUR_NONE, "%s", tree->levels.items[depth - 1]);
    table_add(&drawing->table, COLOUR_NONE, "%s %s", resource,
              amount_format(resource, largest.amount).text);
    table_add(&drawing->table, COLOUR_NONE, "%s", path);
    table_add(&drawing->table, COLOUR_NONE, "%u", largest.whole_nodes);
    free(path);
}

static void draw_levels(struct drawing *drawing, struct buf *out)
{
    static const char *const headings[] = {"LEVEL", "LARGEST GANG", "IN", "MOST WHOLE NODES"};

    drawing->table.width = ARRAY_SIZE(headings);
    for (size_t i = 0; i < ARRAY_SIZE(headings) && !drawing->options->no_headers; i++)
        table_add(&drawing->table, COLOUR_NONE, "%s", headings[i]);
    VEC_FOR_EACH (resource, &drawing->resources)
        for (uint32_t depth = 1; depth <= drawing->tree->levels.count; depth++)
            draw_largest(drawing, depth, *resource);
    buf_puts(out, "\n");
    table_finish(&drawing->table, out);
}

static void draw_flavor(const struct cluster *cluster, const struct api_flavor *flavor,
                        struct buf *out)
{
    atom name = flavor->object.key.name;
    const struct domain_tree *tree = forest_tree(&cluster->store->forest, name);
    struct condition inactivity = flavor_inactivity(cluster->store, flavor);

    if (tree) {
        struct drawing drawing = {cluster->options, .tree = tree};

        choose_resources(&drawing);
        draw_domains(&drawing, out);
        draw_levels(&drawing, out);
        vec_free(&drawing.resources);
    }
    if (inactivity.reason)
        put_note(out, "%s: %s: %s", name, inactivity.reason, inactivity.message);
    if (tree && tree->unlabelled_nodes)
        put_note(out, "%s: %u of its nodes cannot be used, for lack of a label such as %s", name,
                 tree->unlabelled_nodes, tree->missing_label);
    free(inactivity.message);
}

/* ---- The command ---- */

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const struct object *const *)a)->key.name,
                  (*(const struct object *const *)b)->key.name);
}

/* Those that name a Topology. */
static flavor_vec find_flavors(const struct store *store, const char *name)
{
    flavor_vec flavors = {0};

    TABLE_FOR_EACH (record, store, KIND_RESOURCE_FLAVOR, struct record) {
        const struct api_flavor *flavor = (const struct api_flavor *)record->object;

        if (flavor && flavor->topology && (!name || strcmp(record->key.name, name) == 0))
            VEC_PUSH(&flavors, flavor);
    }
    VEC_SORT(&flavors, by_name);
    return flavors;
}

static bool draw(const struct cluster *cluster, struct buf *out)
{
    const struct options *options = cluster->options;
    flavor_vec flavors = find_flavors(cluster->store, options->operands[0]);
    bool found = flavors.count > 0;

    if (!cluster_knows(cluster, KINDS(NEEDED_KINDS))) {
        put_note(out, "What is free cannot be told: you may no longer list all %s",
                 cluster->withheld.data);
    } else if (output_is_table(options)) {
        VEC_FOR_EACH (flavor, &flavors) {
            buf_puts(out, flavor == flavors.items ? "" : "\n");
            draw_flavor(cluster, *flavor, out);
        }
    } else {
        cJSON *document = cJSON_CreateObject(), *items = cJSON_AddArrayToObject(document, "items");

        VEC_FOR_EACH (flavor, &flavors)
            add_item(items, cluster->store, *flavor);
        emit_document(out, document, options->output);
    }
    vec_free(&flavors);
    return found;
}

static char *run(const struct options *options, struct cluster *cluster)
{
    const char *name = options->operands[0];
    char *error = cluster_load_quotas(cluster);

    cluster->quiet = true; /* The answer is whole, or there is none. */
    if (error)
        return error;
    if (!cluster_knows(cluster, KINDS(NEEDED_KINDS)))
        return xasprintf("permission denied: you may not list all %s. The status of a "
                         "ResourceFlavor has the largest free domain of each level",
                         cluster->withheld.data);

    struct buf out = {0};
    if (!draw(cluster, &out) && name)
        error = xasprintf(
            store_object(cluster->store, KIND_RESOURCE_FLAVOR, cluster_key(atom_find(name)))
                ? "ResourceFlavor \"%s\" has no spec.topologyName"
                : "there is no ResourceFlavor \"%s\"",
            name);
    else if (!out.size)
        tell("No ResourceFlavor has a spec.topologyName.");
    else if (!options->watch)
        print_buf(&out);
    buf_free(&out);
    return error || !options->watch ? error : cluster_follow(cluster, draw);
}

const struct command topology_command = {
    .name = "topology",
    .operands = "[FLAVOR]",
    .summary = "Blocks, racks and nodes, what is free in each, and the largest gang that fits",
    .max_operands = 1,
    .flags = FLAGS_VIEW | FLAGS_LEDGER | FLAGS_WATCH,
    .run = run,
};
