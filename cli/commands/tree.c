/* `tree`: the forest of cohorts and queues, with figures worked out here by the ledger. */
#include <inttypes.h>

#include "../cluster/follow.h"
#include "../command.h"
#include "../output/report.h"
#include "../output/table.h"
#include "cohortd/findings.h"

#define BAR_WIDTH 10

typedef VEC(const struct member *) member_vec;

static const char *const headings[] = {"NAME",     "STATE",        "WAITING", "FLAVOR",
                                       "RESOURCE", "USED/NOMINAL", "USAGE",   "BORROWED",
                                       "LENT",     "AVAILABLE",    "CAPACITY"};
#define WIDE_COLUMNS 2

struct drawing {
    const struct store *store;
    cJSON *items; /* NULL for a table. */
    struct table table;
    struct buf notes;
};

static int by_name(const void *a, const void *b)
{
    return member_compare(*(const struct member *const *)a, *(const struct member *const *)b);
}

/* The worst thing to be said of a member, or a finding with no message. */
static struct finding trouble_of(const struct store *store, const struct member *member)
{
    struct finding finding = member_active(store, member);

    /* A queue's broken limit is also its cohort's, and need be told only once. */
    if (finding.status == TRUTH_TRUE && member_breach(member).breach) {
        free(finding.message);
        finding = member_within_limits(member);
    }
    if (finding.status == TRUTH_TRUE)
        string_replace(&finding.message, NULL);
    return finding;
}

static void add_item(struct drawing *drawing, const struct member *member, struct finding trouble)
{
    cJSON *item = json_append_object(drawing->items, member->name);

    json_add_string(item, "kind", member_kind_name(member));
    json_add_string(item, "parent", member->named_parent ? member->named_parent->name : NULL);
    cJSON_AddBoolToObject(item, "implicit", !member_record_of(member)->record.exists);
    json_add_string(item, "state", member_state_names[member_state(drawing->store, member)]);
    json_add_string(item, "reason", trouble.message ? trouble.reason : NULL);
    json_add_string(item, "message", trouble.message);
    json_add_int(item, "pendingWorkloads", member->tallies[TALLY_WORKLOADS_PENDING]);
    json_add_int(item, "admittedWorkloads", member->tallies[TALLY_WORKLOADS_ADMITTED]);
    json_add_int(item, "livePods", member->tallies[TALLY_PODS_LIVE]);
    json_add_int(item, "pendingPods", member->tallies[TALLY_PODS_PENDING]);

    cJSON *resources = cJSON_AddArrayToObject(item, "resources");
    VEC_FOR_EACH (cell, &member->cells) {
        cJSON *resource = json_append_object(resources, (*cell)->own.slot.resource);

        json_add_string(resource, "flavor", (*cell)->own.slot.flavor);
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            json_add_int(resource, figure_names[figure],
                         amount_clamp(cell_figure(drawing->store, *cell, figure)));
        item_add_fraction(resource, "usedFraction", (*cell)->used, (*cell)->nominal);
    }
}

static void add_bar(struct table *table, const struct cell *cell, enum colour colour)
{
    /* Rounded down so that only a full bar looks full, but any use at all shows. */
    wide filled = cell->nominal ? cell->used * BAR_WIDTH / cell->nominal : cell->used * BAR_WIDTH;
    struct buf bar = {0};

    for (int i = 0; i < BAR_WIDTH; i++)
        buf_puts(&bar, i < filled || (!i && cell->used) ? "█" : "░");
    table_add(table, colour, "%s%s", bar.data, cell->used > cell->nominal ? "+" : "");
    buf_free(&bar);
}

static void add_cell(struct drawing *drawing, struct cell *cell)
{
    static const enum figure figures[] = {FIGURE_BORROWED, FIGURE_LENT, FIGURE_AVAILABLE,
                                          FIGURE_CAPACITY};
    struct table *table = &drawing->table;
    atom resource = cell->own.slot.resource;
    bool broken = member_breach(cell->member).cell == cell;

    table_add(table, COLOUR_NONE, "%s", cell->own.slot.flavor);
    table_add(table, COLOUR_NONE, "%s", resource);
    table_add(table, broken ? COLOUR_RED : COLOUR_NONE, "%s/%s%s",
              amount_format(resource, cell->used).text, amount_format(resource, cell->nominal).text,
              broken ? " !" : "");
    add_bar(table, cell,
            broken                       ? COLOUR_RED
            : cell->used > cell->nominal ? COLOUR_YELLOW
                                         : COLOUR_GREEN);
    for (size_t i = 0; table->cells.count % table->width; i++) {
        wide amount = cell_figure(drawing->store, cell, figures[i]);
        table_add(table, COLOUR_NONE, "%s",
                  amount || figures[i] > FIGURE_LENT ? amount_format(resource, amount).text : "");
    }
}

/* `branch` leads to the member's name, and `trunk` goes on below it. */
static void add_rows(struct drawing *drawing, const struct member *member, const char *branch,
                     const char *trunk)
{
    struct table *table = &drawing->table;
    enum member_state state = member_state(drawing->store, member);

    table_add(table, COLOUR_NONE, "%s%s%s", branch, member->name,
              member->is_queue                          ? " (queue)"
              : member_record_of(member)->record.exists ? ""
                                                        : " (implicit)");
    table_add(table, state <= STATE_OVER_LIMIT ? COLOUR_RED : COLOUR_NONE, "%s",
              member_state_names[state]);
    table_add(table, COLOUR_NONE, "%" PRId64, member->tallies[TALLY_WORKLOADS_PENDING]);
    VEC_FOR_EACH (cell, &member->cells) {
        if (cell != member->cells.items) {
            table_add(table, COLOUR_NONE, "%s%s", trunk,
                      list_is_empty(&member->children) ? "" : "│");
            table_add(table, COLOUR_NONE, "%s", "");
            table_add(table, COLOUR_NONE, "%s", "");
        }
        add_cell(drawing, *cell);
    }
    while (table->cells.count % table->width)
        table_add(table, COLOUR_NONE, "%s", "");
}

static void add_note(struct drawing *drawing, const struct member *member, struct finding trouble)
{
    char *note = xasprintf(" %s: %s: %s", member->name, trouble.reason, trouble.message);

    buf_puts(&drawing->notes, drawing->notes.size ? "" : "\n");
    put_coloured(&drawing->notes, COLOUR_RED, "!");
    put_visible(&drawing->notes, note);
    buf_puts(&drawing->notes, "\n");
    free(note);
}

static void draw_member(struct drawing *drawing, const struct member *member, const char *branch,
                        const char *trunk)
{
    struct finding trouble = trouble_of(drawing->store, member);
    member_vec children = {0};

    if (drawing->items)
        add_item(drawing, member, trouble);
    else
        add_rows(drawing, member, branch, trunk);
    if (trouble.message)
        add_note(drawing, member, trouble);
    free(trouble.message);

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
    struct drawing drawing = {cluster->store,
                              .table.width = ARRAY_SIZE(headings) -
                                             (options->output == OUTPUT_WIDE ? 0 : WIDE_COLUMNS)};
    member_vec tops = find_tops(cluster->store, options->operands[0]);
    cJSON *document = output_is_table(options) ? NULL : cJSON_CreateObject();
    bool found = tops.count > 0;

    if (document)
        drawing.items = cJSON_AddArrayToObject(document, "items");
    else if (found && !options->no_headers)
        for (size_t i = 0; i < drawing.table.width; i++)
            table_add(&drawing.table, COLOUR_NONE, "%s", headings[i]);
    VEC_FOR_EACH (top, &tops)
        draw_member(&drawing, *top, "", "");
    table_finish(&drawing.table, out);
    if (document && cluster_is_partial(cluster))
        cJSON_AddTrueToObject(document, "partial");
    if (document)
        emit_document(out, document, options->output);
    else
        buf_puts(out, buf_text(&drawing.notes));
    buf_free(&drawing.notes);
    vec_free(&tops);
    return found;
}

static char *run(const struct options *options, struct cluster *cluster)
{
    char *error = cluster_load_quotas(cluster);
    if (error)
        return error;

    struct buf out = {0};
    bool found = draw(cluster, &out);
    if (!found && options->operands[0])
        error = xasprintf("there is no Cohort or ClusterQueue \"%s\"", options->operands[0]);
    else if (!out.size)
        tell("No Cohorts or ClusterQueues found.");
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
