#include "table.h"

#define GUTTER 3
#define BAR_WIDTH 10

void table_add(struct table *table, enum colour colour, const char *format, ...)
{
    struct buf visible = {0};
    va_list args;

    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    put_visible(&visible, text);
    VEC_PUSH(&table->cells, (struct table_cell){xstrdup(buf_text(&visible)), colour});
    buf_free(&visible);
    free(text);
}

/* Padding is owed until something follows it, so that no line ends in spaces. */
static void put_row(const struct table_cell *cells, const size_t *widths, size_t count,
                    struct buf *out)
{
    size_t owed = 0;

    for (size_t i = 0; i < count; i++) {
        if (*cells[i].text) {
            buf_printf(out, "%*s", (int)owed, "");
            put_coloured(out, cells[i].colour, cells[i].text);
            owed = 0;
        }
        owed += widths[i] - count_characters(cells[i].text) + GUTTER;
    }
    buf_puts(out, "\n");
}

void table_add_bar(struct table *table, enum colour colour, int64_t used, int64_t whole)
{
    /* Rounded down so that only a full bar looks full, but any use at all shows. */
    wide filled = (wide)used * BAR_WIDTH / MAX(whole, 1);
    struct buf bar = {0};

    for (int i = 0; i < BAR_WIDTH; i++)
        buf_puts(&bar, i < filled || (!i && used) ? "█" : "░");
    table_add(table, colour, "%s%s", bar.data, used > whole ? "+" : "");
    buf_free(&bar);
}

void table_finish(struct table *table, struct buf *out)
{
    size_t *widths = xcalloc(table->width, sizeof *widths);

    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->width] =
            MAX(widths[i % table->width], count_characters(table->cells.items[i].text));
    for (size_t i = 0; i + table->width <= table->cells.count; i += table->width)
        put_row(table->cells.items + i, widths, table->width, out);
    VEC_FOR_EACH (cell, &table->cells)
        free(cell->text);
    vec_free(&table->cells);
    free(widths);
}
