#include "terminal.h"

#include <unistd.h>

bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && !string_equal(getenv("TERM"), "dumb");
}

/* Line separators, marks that reorder text, and what YAML forbids. 0 for any other character. */
static unsigned treacherous_at(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] >> 4 != 0xe)
        return 0;

    unsigned code = (bytes[0] & 0xfU) << 12 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
    bool treacherous = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
                       code == 0xfeff || code >= 0xfffe;
    return treacherous ? code : 0;
}

void put_quoted(struct buf *out, const char *text)
{
    struct buf quoted = {0};

    buf_put_quoted(&quoted, text);
    for (const char *at = quoted.data; *at;) {
        unsigned code = treacherous_at(at);

        if (code)
            buf_printf(out, "\\u%04x", code);
        else
            buf_append(out, at, 1);
        at += code ? 3 : 1;
    }
    buf_free(&quoted);
}

void put_visible(struct buf *out, const char *text)
{
    struct buf quoted = {0};

    put_quoted(&quoted, text);
    for (size_t i = 1; i + 1 < quoted.size; i++) {
        if (quoted.data[i] == '\\' && quoted.data[i + 1] != 'u')
            i++;
        buf_append(out, quoted.data + i, 1);
    }
    buf_free(&quoted);
}

void put_coloured(struct buf *out, enum colour colour, const char *text)
{
    if (colour && !*or_empty(getenv("NO_COLOR")) && is_terminal(stdout))
        buf_printf(out, "\033[3%dm%s\033[0m", (int)colour, text);
    else
        buf_puts(out, text);
}

void put_note(struct buf *out, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);

    put_coloured(out, COLOUR_RED, "!");
    buf_puts(out, " ");
    put_visible(out, text);
    buf_puts(out, "\n");
    free(text);
}

size_t count_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

PRINTF_FORMAT(2, 0) static void write_line(FILE *stream, const char *format, va_list args)
{
    char *text = xvasprintf(format, args);
    struct buf line = {0};

    put_visible(&line, text);
    fprintf(stream, "%s\n", buf_text(&line));
    buf_free(&line);
    free(text);
}

void print_line(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(stdout, format, args);
    va_end(args);
}

void tell(const char *format, ...)
{
    va_list args;

    fflush(stdout);
    va_start(args, format);
    write_line(stderr, format, args);
    va_end(args);
}

void print_buf(struct buf *text)
{
    fputs(buf_text(text), stdout);
    buf_free(text);
}
