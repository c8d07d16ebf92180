/* `tree`: the forest of cohorts and queues, with their figures. */
#include <inttypes.h>

#include "../cluster/follow.h"
#include "../cluster/member_view.h"
#include "../command.h"
#include "../output/report.h"
#include "../output/table.h"
#include "cohortd/json_walk.h"

#define LOCAL_QUEUES_NAMED 5

typedef VEC(const struct member *) member_vec;

static const char *const headings[] = {"NAME",     "STATE",        "WAITING", "FLAVOR",
                                       "RESOURCE", "USED/NOMINAL", "USAGE",   "BORROWED",
                                       "LENT",     "AVAILABLE",    "CAPACITY"};
#define WIDE_COLUMNS 2

struct drawing {
    const struct cluster *cluster;
    cJSON *items; /* NULL for a table. */
    struct table table;
    size_t figures;   /* How many of the headings are shown. */
    bool has_budgets; /* Which have a column after those. */
    struct buf notes;
    bool has_source[SOURCE_PARTIAL + 1];
};

static int by_name(const void *a, const void *b)
{
    return member_compare(*(const struct member *const *)a, *(const struct member *const *)b);
}

/* "" for a member whose object is there, or may be. */
static const char *absence_of(const struct drawing *drawing, const struct member *member)
{
    const struct record *record = &member_record_of(member)->record;

    if (record->exists || !cluster_knows(drawing->cluster, KINDS(record->kind)))
        return "";
    return member->is_queue ? "missing" : "implicit";
}

static void add_number(cJSON *object, const char *name, int64_t number)
{
    if (number == NOT_KNOWN)
        cJSON_AddNullToObject(object, name);
    else
        json_add_int(object, name, number);
}

static void add_item(struct drawing *drawing, const struct member *member,
                     const struct member_view *view)
{
    static const char *const sources[] = {"computed", "status", "partial"};
    cJSON *item = json_append_object(drawing->items, member->name);

    json_add_string(item, "kind", member_kind_name(member));
    json_add_string(item, "parent", member->named_parent ? member->named_parent->name : NULL);
    cJSON_AddBoolToObject(item, "implicit", *absence_of(drawing, member) != '\0');
    json_add_string(item, "source", sources[view->source]);
    if (view->is_stale)
        cJSON_AddTrueToObject(item, "stale");
    json_add_string(item, "state", view->state);
    json_add_string(item, "reason", view->reason);
    json_add_string(item, "message", view->message);
    add_number(item, "pendingWorkloads", view->tallies[TALLY_WORKLOADS_PENDING]);
    add_number(item, "admittedWorkloads", view->tallies[TALLY_WORKLOADS_ADMITTED]);
    add_number(item, "livePods", view->tallies[TALLY_PODS_LIVE]);
    add_number(item, "pendingPods", view->tallies[TALLY_PODS_PENDING]);

    if (view->budget)
        json_set(item, "budget", cJSON_Duplicate(view->budget, true));

    cJSON *resources = cJSON_AddArrayToObject(item, "resources");
    VEC_FOR_EACH (entry, &view->frs) {
        cJSON *resource = json_append_object(resources, entry->fr.resource);
        int64_t used = entry->figures[FIGURE_USED], nominal = entry->figures[FIGURE_NOMINAL];

        json_add_string(resource, "flavor", entry->fr.flavor);
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            add_number(resource, figure_names[figure], entry->figures[figure]);
        if (view->source == SOURCE_PARTIAL || used == NOT_KNOWN || nominal == NOT_KNOWN)
            cJSON_AddNullToObject(resource, "usedFraction");
        else
            item_add_fraction(resource, "usedFraction", used, nominal);
    }
}

static struct amount_text show(const char *resource, int64_t amount)
{
    return amount == NOT_KNOWN ? (struct amount_text){"?"} : amount_format(resource, amount);
}

static const char *at_least(const struct member_view *view, int64_t number)
{
    return view->source == SOURCE_PARTIAL && number != NOT_KNOWN ? "≥" : "";
}

static void add_bar(struct table *table, const struct flavor_resource_view *entry)
{
    int64_t used = entry->figures[FIGURE_USED], nominal = entry->figures[FIGURE_NOMINAL];
    enum colour colour = used > nominal ? COLOUR_YELLOW : COLOUR_GREEN;

    table_add_bar(table, entry->breaks_limit ? COLOUR_RED : colour, used, nominal);
}

/* A budget is for all flavors, and stands in the row of the first. */
static void add_budget(struct table *table, const struct member_view *view,
                       const struct flavor_resource_view *entry)
{
    const cJSON *line = json_find_named(json_get(view->budget, "resources"), entry->fr.resource);

    for (const struct flavor_resource_view *earlier = view->frs.items; earlier < entry; earlier++)
        if (earlier->fr.resource == entry->fr.resource)
            line = NULL;
    if (line)
        table_add(table, strcmp(text_at(line, "left"), "0h") == 0 ? COLOUR_RED : COLOUR_NONE,
                  "%s/%s a %s", text_at(line, "spent"), text_at(line, "limit"),
                  text_at(view->budget, "period"));
    else
        table_add(table, COLOUR_NONE, "%s", "");
}

static void add_flavor_resource(struct drawing *drawing, const struct member_view *view,
                                const struct flavor_resource_view *entry)
{
    static const enum figure figures[] = {FIGURE_BORROWED, FIGURE_LENT, FIGURE_AVAILABLE,
                                          FIGURE_CAPACITY};
    struct table *table = &drawing->table;
    atom resource = entry->fr.resource;
    int64_t used = entry->figures[FIGURE_USED], nominal = entry->figures[FIGURE_NOMINAL];

    table_add(table, COLOUR_NONE, "%s", entry->fr.flavor);
    table_add(table, COLOUR_NONE, "%s", resource);
    table_add(table, entry->breaks_limit ? COLOUR_RED : COLOUR_NONE, "%s%s/%s%s",
              at_least(view, used), show(resource, used).text, show(resource, nominal).text,
              entry->breaks_limit ? " !" : "");
    if (view->source == SOURCE_PARTIAL || used == NOT_KNOWN || nominal == NOT_KNOWN)
        table_add(table, COLOUR_NONE, "?");
    else
        add_bar(table, entry);
    for (size_t i = 0; i + ARRAY_SIZE(headings) < drawing->figures + ARRAY_SIZE(figures); i++) {
        int64_t amount = entry->figures[figures[i]];
        table_add(table, COLOUR_NONE, "%s",
                  amount || figures[i] > FIGURE_LENT ? show(resource, amount).text : "");
    }
    if (drawing->has_budgets)
        add_budget(table, view, entry);
}

static void add_name(struct drawing *drawing, const struct member *member, const char *branch)
{
    const char *absence = absence_of(drawing, member);

    if (member->is_queue)
        table_add(&drawing->table, COLOUR_NONE, "%s%s (%s%squeue)", branch, member->name, absence,
                  *absence ? " " : "");
    else
        table_add(&drawing->table, COLOUR_NONE, *absence ? "%s%s (%s)" : "%s%s%s", branch,
                  member->name, absence);
}

/* `trunk` goes on below the member's name. */
static void add_rows(struct drawing *drawing, const struct member *member,
                     const struct member_view *view, const char *trunk)
{
    struct table *table = &drawing->table;
    int64_t waiting = view->tallies[TALLY_WORKLOADS_PENDING];
    bool is_bad = view->reason || string_equal(view->state, member_state_names[STATE_OVER_LIMIT]);

    table_add(table, is_bad ? COLOUR_RED : COLOUR_NONE, "%s", view->state);
    if (waiting == NOT_KNOWN)
        table_add(table, COLOUR_NONE, "?");
    else
        table_add(table, COLOUR_NONE, "%s%" PRId64, at_least(view, waiting), waiting);
    VEC_FOR_EACH (entry, &view->frs) {
        if (entry != view->frs.items) {
            table_add(table, COLOUR_NONE, "%s%s", trunk,
                      list_is_empty(&member->children) ? "" : "│");
            table_add(table, COLOUR_NONE, "%s", "");
            table_add(table, COLOUR_NONE, "%s", "");
        }
        add_flavor_resource(drawing, view, entry);
    }
    while (table->cells.count % table->width)
        table_add(table, COLOUR_NONE, "%s", "");
}

static void add_note(struct drawing *drawing, const struct member *member, const char *reason,
                     const char *message)
{
    put_note(&drawing->notes, "%s: %s: %s", member->name, reason, message);
}

/* A LocalQueue has no row, yet a stopped one keeps work out of a queue that looks open. */
static void note_stopped_local_queues(struct drawing *drawing, const struct member *member)
{
    struct buf names = {0};
    size_t count = 0;

    TABLE_FOR_EACH (local, drawing->cluster->store, KIND_LOCAL_QUEUE, struct local_queue_record) {
        const struct api_local_queue *spec = (const struct api_local_queue *)local->record.object;

        if (spec && spec->stop != STOP_NONE && local->cluster_queue == member_record_of(member) &&
            count++ < LOCAL_QUEUES_NAMED) {
            buf_separate(&names, ", ");
            buf_printf(&names, "%s/%s", local->record.key.namespace, local->record.key.name);
        }
    }
    if (count > LOCAL_QUEUES_NAMED)
        buf_printf(&names, " and %zu more", count - LOCAL_QUEUES_NAMED);
    if (count)
        add_note(drawing, member, "LocalQueueStopped", names.data);
    buf_free(&names);
}

static void add_sources(struct drawing *drawing)
{
    if (drawing->has_source[SOURCE_STATUS])
        buf_puts(&drawing->notes, "You may read only part of the cluster, so these figures are "
                                  "from the status that the controller wrote.\n");
    if (drawing->has_source[SOURCE_PARTIAL])
        buf_puts(&drawing->notes, "Where no status gives a figure, ? is unknown, and ≥ counts only "
                                  "what you may read.\n");
}

/* `branch` leads to the member's name, and `trunk` goes on below it. */
static void draw_member(struct drawing *drawing, const struct member *member, const char *branch,
                        const char *trunk)
{
    struct member_view view = member_view(drawing->cluster, member);
    member_vec children = {0};

    if (drawing->items) {
        add_item(drawing, member, &view);
    } else {
        add_name(drawing, member, branch);
        add_rows(drawing, member, &view, trunk);
    }
    if (view.reason)
        add_note(drawing, member, view.reason, view.message);
    if (view.is_stale)
        add_note(drawing, member, "Stale", "Its status was written for an older spec");
    if (member->is_queue)
        note_stopped_local_queues(drawing, member);
    drawing->has_source[view.source] = true;
    member_view_destroy(&view);

    LIST_FOR_EACH (child, &member->children, struct member, sibling)
        VEC_PUSH(&children, child);
    VEC_SORT(&children, by_name);
    for (size_t i = 0; i < children.count; i++) {
        bool last = i + 1 == children.count;
        char *twig = xasprintf("%s%s", trunk, last ? "└─ " : "├─ ");
        char *below = xasprintf("%s%s", trunk, last ? "   " : "│  ");

        draw_member(drawing, children.items[i], twig, below);
        free(twig);
        free(below);
    }
    vec_free(&children);
}

/* The members called `name`, or with no name the roots. */
static member_vec find_tops(const struct store *store, const char *name)
{
    member_vec tops = {0};

    for (enum kind_id kind = KIND_COHORT; kind <= KIND_CLUSTER_QUEUE; kind++) {
        TABLE_FOR_EACH (record, store, kind, struct member_record) {
            const struct member *member = &record->member;
            bool matters =
                record->record.exists || member->cells.count || !list_is_empty(&member->children);

            if (matters && (name ? strcmp(member->name, name) == 0 : !member->parent))
                VEC_PUSH(&tops, member);
        }
    }
    VEC_SORT(&tops, by_name);
    return tops;
}

static bool draw(const struct cluster *cluster, struct buf *out)
{
    const struct options *options = cluster->options;
    struct drawing drawing = {cluster, .has_budgets = store_has_budgets(cluster->store),
                              .figures = ARRAY_SIZE(headings) -
                                         (options->output == OUTPUT_WIDE ? 0 : WIDE_COLUMNS)};
    member_vec tops = find_tops(cluster->store, options->operands[0]);
    cJSON *document = output_is_table(options) ? NULL : cJSON_CreateObject();
    bool found = tops.count > 0;

    drawing.table.width = drawing.figures + drawing.has_budgets;
    if (document)
        drawing.items = cJSON_AddArrayToObject(document, "items");
    else if (found && !options->no_headers)
        for (size_t i = 0; i < drawing.table.width; i++)
            table_add(&drawing.table, COLOUR_NONE, "%s",
                      i < drawing.figures ? headings[i] : "BUDGET");
    VEC_FOR_EACH (top, &tops)
        draw_member(&drawing, *top, "", "");
    table_finish(&drawing.table, out);
    add_sources(&drawing);
    if (document && cluster_is_partial(cluster))
        cJSON_AddTrueToObject(document, "partial");
    if (document)
        emit_document(out, document, options->output);
    else if (drawing.notes.size)
        buf_printf(out, "\n%s", drawing.notes.data);
    buf_free(&drawing.notes);
    vec_free(&tops);
    return found;
}

static char *run(const struct options *options, struct cluster *cluster)
{
    char *error = cluster_load_quotas(cluster);
    if (error)
        return error;
    if (!cluster_found_members(cluster))
        return xstrdup("permission denied: this needs list on cohorts or clusterqueues");

    const char *among =
        cluster_knows(cluster, KINDS(MEMBER_KINDS)) ? "" : " among those that you may list";
    struct buf out = {0};
    bool found = draw(cluster, &out);
    if (!found && options->operands[0])
        error =
            xasprintf("there is no Cohort or ClusterQueue \"%s\"%s", options->operands[0], among);
    else if (!out.size)
        tell("No Cohorts or ClusterQueues found%s.", among);
    else if (!options->watch)
        print_buf(&out);
    buf_free(&out);
    return error || !options->watch ? error : cluster_follow(cluster, draw);
}

const struct command tree_command = {
    .name = "tree",
    .operands = "[NAME]",
    .summary = "The hierarchy of cohorts and queues, with what each uses, borrows and lends",
    .max_operands = 1,
    .flags = FLAGS_VIEW | FLAGS_LEDGER | FLAGS_WATCH,
    .run = run,
};
