#include "spreadsheet.h"

#include <csv.h>

#include "terminal.h"

void put_csv_text(struct buf *out, const char *text)
{
    const char *start = text + strspn(text, " ");
    struct buf field = {0};

    if (*start && strchr("=+-@", *start))
        buf_put_char(&field, '\'');
    put_visible(&field, text);

    /* In some countries a semicolon starts the next cell, which could then be a formula. */
    for (char *cut = field.data; cut && (cut = strchr(cut, ';'));) {
        cut += 1 + strspn(cut + 1, " \"");
        if (*cut && strchr("=+-@", *cut)) {
            size_t at = (size_t)(cut - field.data);

            buf_put_char(&field, ' ');
            memmove(field.data + at + 1, field.data + at, field.size - at - 1);
            field.data[at] = '\'';
            cut = field.data + at;
        }
    }
    if (strpbrk(buf_text(&field), "\",; ")) {
        size_t size = csv_write(NULL, 0, field.data, field.size);
        char *quoted = xmalloc(size);

        buf_append(out, quoted, csv_write(quoted, size, field.data, field.size));
        free(quoted);
    } else {
        buf_puts(out, buf_text(&field));
    }
    buf_free(&field);
}
