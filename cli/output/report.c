#include "report.h"

#include <strings.h>

#include "cohortd/clock.h"
#include "cohortd/json_walk.h"
#include "spreadsheet.h"
#include "table.h"

struct report_row {
    char *text; /* JSON, YAML, or the text of each column with a NUL after it. */
    char *identity, *sort_text;
    double sort_number;
    size_t arrival;
    bool descending;
};

cJSON *item_create(const char *name, const char *namespace)
{
    cJSON *item = cJSON_CreateObject();

    json_add_string(item, "name", or_empty(name));
    json_add_string(item, "namespace", namespace);
    return item;
}

/* Rounded down to two places, so that its whole part is the figure that kubectl shows. */
void item_add_fraction(cJSON *item, const char *name, wide part, wide whole)
{
    wide hundredths = whole > 0 ? part * 10000 / whole : 0;
    cJSON_AddNumberToObject(item, name, (double)hundredths / 100);
}

void item_add_amounts(cJSON *item, const char *name, const resource_vec *amounts)
{
    cJSON *object = cJSON_AddObjectToObject(item, name);

    VEC_FOR_EACH (amount, amounts)
        json_add_int(object, amount->name, amount_clamp(amount->value));
}

void list_take_text(cJSON *list, struct buf *text)
{
    cJSON_AddItemToArray(list, cJSON_CreateString(buf_text(text)));
    buf_free(text);
}

/* ---- Cells ---- */

static void put_bytes(struct buf *out, double bytes)
{
    static const char *const suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    size_t scale = 0;

    for (; bytes >= 1024 && scale + 1 < ARRAY_SIZE(suffixes); scale++)
        bytes /= 1024;
    buf_printf(out, "%.*f%s", bytes == (double)(int64_t)bytes ? 0 : 1, bytes, suffixes[scale]);
}

static enum column_unit unit_of_resource(const char *name)
{
    if (strcmp(name, "cpu") == 0)
        return UNIT_MILLICORES;
    return ends_with(name, "memory") || ends_with(name, "storage") ? UNIT_BYTES : UNIT_PLAIN;
}

static void put_value(struct buf *out, const cJSON *value, enum column_unit unit)
{
    if (cJSON_IsString(value) || (cJSON_IsRaw(value) && unit == UNIT_PLAIN))
        buf_puts(out, value->valuestring);
    else if (is_number(value) && unit == UNIT_BYTES)
        put_bytes(out, number_of(value));
    else if (is_number(value) && unit == UNIT_MILLICORES)
        buf_puts(out, amount_format("cpu", (wide)number_of(value)).text);
    else if (is_number(value) && unit == UNIT_SECONDS)
        buf_puts(out, duration_format((int64_t)(number_of(value) * SECOND)).text);
    else if (is_number(value) && unit == UNIT_HOURS)
        buf_printf(out, number_of(value) < 1 ? "%.3f" : "%.1f", number_of(value));
    else if (is_number(value))
        buf_printf(out, "%.15g", number_of(value));
    else if (cJSON_IsBool(value))
        buf_puts(out, cJSON_IsTrue(value) ? "true" : "false");
    else if (!value || !value->child)
        buf_puts(out, "-");

    for (const cJSON *child = value ? value->child : NULL; child; child = child->next) {
        const char *name = or_empty(child->string);

        buf_printf(out, "%s%s%s", child == value->child ? "" : ",", name, *name ? "=" : "");
        put_value(out, child, unit_of_resource(name));
    }
}

static char *make_cells(struct report *report, const cJSON *item)
{
    struct buf cells = {0};

    for (const struct column *column = report->columns; column->heading; column++) {
        const cJSON *value = json_at(item, column->path);
        const cJSON *fraction = column->fraction ? json_at(item, column->fraction) : NULL;

        if (column->sums_pods && report->lacks_pods)
            buf_puts(&cells, "≥");
        put_value(&cells, value, column->unit);
        if (is_number(fraction) && !(column->sums_pods && report->lacks_pods))
            buf_printf(&cells, " (%lld%%)", (long long)MIN(number_of(fraction), 1e15));
        buf_append(&cells, "", 1);
        if (is_number(value) ? number_of(value) != 0
                             : value && (value->child || value->valuestring))
            report->used_columns |= UINT64_C(1) << (column - report->columns);
    }
    return buf_take(&cells);
}

/* Every column, in full. */
static void put_csv_row(struct buf *out, const struct column *columns, const cJSON *item)
{
    for (const struct column *column = columns; column->heading; column++) {
        const cJSON *value = json_at(item, column->path);

        if (!item)
            put_csv_text(out, column->path);
        else if (cJSON_IsString(value))
            put_csv_text(out, value->valuestring);
        else if (is_number(value))
            put_value(out, value, UNIT_PLAIN);
        buf_put_char(out, column[1].heading ? ',' : '\n');
    }
}

/* ---- Order ---- */

/* Takes a heading, or a path in any of kubectl's forms: name, .name, {.metadata.name}. */
static const cJSON *sort_value(struct report *report, const cJSON *item)
{
    const char *field = report->options->sort_by;

    field += strspn(field, "-{.");
    field += starts_with(field, "metadata.") ? strlen("metadata.") : 0;

    char *path = xstrndup(field, strcspn(field, "}"));
    const cJSON *value = json_at(item, path);
    for (const struct column *column = report->columns; column->heading; column++) {
        if (strcasecmp(column->heading, path) == 0 || strcmp(column->path, path) == 0) {
            value = json_at(item, column->path);
            report->sort_field_seen = true;
        }
    }
    report->sort_field_seen |= value != NULL;
    free(path);
    return value;
}

static int compare_rows(const void *a_, const void *b_)
{
    const struct report_row *a = a_, *b = b_;
    int order = COMPARE(a->sort_number, b->sort_number);

    if (!order)
        order = strcmp(or_empty(a->sort_text), or_empty(b->sort_text));
    if (order)
        return a->descending ? -order : order;
    order = strcmp(or_empty(a->identity), or_empty(b->identity));
    return order ? order : COMPARE(a->arrival, b->arrival);
}

static char *make_text(struct report *report, const cJSON *item)
{
    struct buf text = {0};

    if (output_is_table(report->options))
        return make_cells(report, item);
    if (report->options->output == OUTPUT_CSV)
        put_csv_row(&text, report->columns, item);
    else if (report->options->output == OUTPUT_JSON)
        emit_json(&text, item, 4);
    else
        emit_yaml(&text, item, 2);
    return xrealloc(text.data, text.size + 1);
}

void report_add(struct report *report, cJSON *item)
{
    struct report_row row = {make_text(report, item), .arrival = report->rows.count};

    if (!report->keeps_order)
        row.identity = xasprintf("%s %s", or_empty(json_get_string(item, "namespace")),
                                 or_empty(json_get_string(item, "name")));
    if (report->options->sort_by) {
        const cJSON *value = sort_value(report, item);

        row.sort_number = cJSON_IsTrue(value) ? 1 : -1e300;
        if (is_number(value))
            row.sort_number = number_of(value);
        row.sort_text = xstrdup(cJSON_GetStringValue(value));
        row.descending = report->options->sort_by[0] == '-';
    }
    VEC_PUSH(&report->rows, row);
    cJSON_Delete(item);
}

void report_add_answer(struct report *report, cJSON *answer)
{
    JSON_FOR_EACH (gap, answer, "gaps")
        tell("Warning: %s", or_empty(cJSON_GetStringValue(gap)));
    for (cJSON *item; (item = first_at(answer, "items"));)
        report_add(report, cJSON_DetachItemViaPointer(json_get(answer, "items"), item));
    cJSON_Delete(answer);
}

/* ---- Printing ---- */

static bool is_shown(const struct report *report, const struct column *column)
{
    switch (column->presence) {
    case SHOWN_IF_USED:
        return report->used_columns >> (column - report->columns) & 1;
    case SHOWN_IF_WIDE:
        return report->options->output == OUTPUT_WIDE;
    case SHOWN_ACROSS_NAMESPACES:
        return report->across_namespaces;
    default:
        return true;
    }
}

static void add_cells(const struct report *report, const char *cells, struct table *table)
{
    for (const struct column *column = report->columns; column->heading; column++) {
        if (is_shown(report, column))
            table_add(table, COLOUR_NONE, "%s", cells);
        cells += strlen(cells) + 1;
    }
}

static void print_table(struct report *report)
{
    bool decorated = !report->options->no_headers;
    char *total = report->total && decorated ? make_cells(report, report->total) : NULL;
    struct table table = {0};
    struct buf out = {0};

    for (const struct column *column = report->columns; column->heading; column++) {
        table.width += is_shown(report, column);
        if (decorated && is_shown(report, column))
            table_add(&table, COLOUR_NONE, "%s", column->heading);
    }
    VEC_FOR_EACH (row, &report->rows)
        add_cells(report, row->text, &table);
    if (total)
        add_cells(report, total, &table);
    table_finish(&table, &out);
    print_buf(&out);
    free(total);
}

static void print_json(const struct report *report)
{
    struct buf tail = {0};

    fputs("{\n  \"items\": [", stdout);
    VEC_FOR_EACH (row, &report->rows)
        printf("%s\n    %s", row == report->rows.items ? "" : ",", row->text);
    buf_puts(&tail, report->rows.count ? "\n  ]" : "]");
    if (report->total) {
        buf_puts(&tail, ",\n  \"total\": ");
        emit_json(&tail, report->total, 2);
    }
    buf_puts(&tail, report->partial ? ",\n  \"partial\": true\n}\n" : "\n}\n");
    print_buf(&tail);
}

static void print_yaml(const struct report *report)
{
    struct buf tail = {0};

    puts(report->rows.count ? "items:" : "items: []");
    VEC_FOR_EACH (row, &report->rows)
        printf("- %s", row->text);
    if (report->total) {
        buf_puts(&tail, "total:\n  ");
        emit_yaml(&tail, report->total, 2);
    }
    buf_puts(&tail, report->partial ? "partial: true\n" : "");
    print_buf(&tail);
}

static void print_csv(const struct report *report)
{
    struct buf out = {0};

    if (!report->options->no_headers)
        put_csv_row(&out, report->columns, NULL);
    VEC_FOR_EACH (row, &report->rows)
        buf_puts(&out, row->text);
    print_buf(&out);
}

static void print_report(struct report *report)
{
    VEC_SORT(&report->rows, compare_rows);
    if (report->options->output == OUTPUT_JSON)
        print_json(report);
    else if (report->options->output == OUTPUT_YAML)
        print_yaml(report);
    else if (report->options->output == OUTPUT_CSV)
        print_csv(report);
    else if (report->rows.count)
        print_table(report);
    else
        tell("%s%s.", report->nothing, report->partial ? " in what you may read" : "");
}

char *report_finish(struct report *report, char *error)
{
    if (!error && report->options->sort_by && report->rows.count && !report->sort_field_seen)
        error = xasprintf("--sort-by: no item has the field \"%s\"; -o json shows the fields",
                          report->options->sort_by);
    if (!error)
        print_report(report);
    VEC_FOR_EACH (row, &report->rows) {
        free(row->text);
        free(row->identity);
        free(row->sort_text);
    }
    vec_free(&report->rows);
    cJSON_Delete(report->total);
    return error;
}
