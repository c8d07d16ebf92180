/* kubectl cuts a file at each line that starts with "---", and reads one document from each piece.
 */
#include "text.h"

#include "cohortd/buf.h"

#define SEPARATOR "---"
#define BLANKS " \t\r"

/* A copy with no byte order mark. Of UTF-16 it keeps only the ASCII, and libyaml checks the rest.
 */
static struct buf narrow(struct span text)
{
    bool is_little = text.size >= 2 && memcmp(text.data, "\xff\xfe", 2) == 0;
    bool is_big = text.size >= 2 && memcmp(text.data, "\xfe\xff", 2) == 0;
    struct buf copy = {0};

    if (is_little || is_big) {
        for (size_t at = 2; at + 1 < text.size; at += 2) {
            const char *low = &text.data[at + is_big];
            buf_append(&copy, text.data[at + is_little] || *low & 0x80 ? "?" : low, 1);
        }
    } else if (text.size) {
        size_t mark = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        buf_append(&copy, text.data + mark, text.size - mark);
    }
    return copy;
}

static const char *byte_fault(const char *line, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)line[i] < ' ' && line[i] != '\t' && line[i] != '\r')
            return "control characters are not allowed";

    char *valid = utf8_clip(line, SIZE_MAX);
    bool is_valid = strcmp(valid, line) == 0;
    free(valid);
    return is_valid ? NULL : "a byte is not valid UTF-8: save the file as UTF-8";
}

static bool is_blank(const char *line)
{
    line += strspn(line, BLANKS);
    return !*line || *line == '#';
}

/* `has_content` tells whether the piece so far has more than comments. */
static const char *layout_fault(const char *line, bool *has_content)
{
    if (strstr(line, "\r" SEPARATOR))
        return "lines end in CR alone, so kubectl would not see where a document ends";
    if (starts_with(line, SEPARATOR)) {
        *has_content = false;
        return is_blank(line + strlen(SEPARATOR))
                   ? NULL
                   : "kubectl allows only a comment after " SEPARATOR;
    }
    if (!*has_content && *line == '%')
        return "kubectl does not allow a directive such as %YAML";
    if (!*has_content && starts_with(line, "..."))
        return "kubectl does not allow ... at the end of an empty document";
    *has_content |= !is_blank(line);
    return NULL;
}

struct text_fault text_find_fault(struct span text)
{
    struct buf copy = narrow(text);
    struct text_fault fault = {0};
    bool has_content = false;

    for (size_t at = 0, size; at < copy.size && !fault.message; at += size + 1) {
        char *line = copy.data + at, *end = memchr(line, '\n', copy.size - at);

        size = end ? (size_t)(end - line) : copy.size - at;
        line[size] = '\0';
        fault.line++;
        fault.message = byte_fault(line, size);
        if (!fault.message)
            fault.message = layout_fault(line, &has_content);
    }
    buf_free(&copy);
    return fault;
}
