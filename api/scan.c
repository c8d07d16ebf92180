#include "cohortd/scan.h"

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* The closing quote of the string whose text starts at `start`, or NULL. */
static const char *string_end(const char *start, const char *end)
{
    for (const char *quote = start; (quote = memchr(quote, '"', (size_t)(end - quote))); quote++) {
        const char *backslash = quote;

        while (backslash > start && backslash[-1] == '\\')
            backslash--;
        if ((quote - backslash) % 2 == 0)
            return quote;
    }
    return NULL;
}

/* Just past the value that starts at `start`, or NULL. */
static const char *value_end(const char *start, const char *end)
{
    const char *at = start;

    if (*start == '{' || *start == '[')
        return scan_to_closer(&(struct nesting){0}, start, end);
    if (*start == '"') {
        at = string_end(start + 1, end);
        return at ? at + 1 : NULL;
    }
    while (at < end && *at != ',' && *at != '}' && *at != ']' && !is_space(*at))
        at++;
    return at > start ? at : NULL;
}

/* Skips white space, then `c` if it comes next. */
static bool accept(struct scanner *scanner, char c)
{
    while (scanner->at < scanner->end && is_space(*scanner->at))
        scanner->at++;
    if (scanner->at == scanner->end || *scanner->at != c)
        return false;
    scanner->at++;
    return true;
}

static bool fail(struct scanner *scanner)
{
    scanner->failed = true;
    return false;
}

static bool reach_value(struct scanner *scanner)
{
    return (!accept(scanner, ',') && scanner->at < scanner->end) || fail(scanner);
}

bool scan_take(struct scanner *scanner, struct span *value)
{
    const char *end = value_end(scanner->at, scanner->end);
    if (!end)
        return fail(scanner);
    *value = (struct span){scanner->at, (size_t)(end - scanner->at)};
    scanner->at = end;
    accept(scanner, ',');
    return true;
}

bool scan_open(struct scanner *scanner, struct span json, char opener)
{
    *scanner = (struct scanner){json.data, json.data + json.size, opener == '{' ? '}' : ']', false};
    return accept(scanner, opener) || fail(scanner);
}

bool scan_enter(struct scanner *scanner, char opener, struct scanner *inner)
{
    return *scanner->at == opener &&
           scan_open(inner, (struct span){scanner->at, (size_t)(scanner->end - scanner->at)},
                     opener);
}

void scan_leave(struct scanner *scanner, const struct scanner *inner)
{
    scanner->at = inner->at;
    scanner->failed |= inner->failed;
    accept(scanner, ',');
}

bool scan_to_item(struct scanner *scanner)
{
    return !scanner->failed && !accept(scanner, scanner->closer) && reach_value(scanner);
}

bool scan_to_member(struct scanner *scanner, struct span *name)
{
    if (scanner->failed || accept(scanner, scanner->closer))
        return false;

    const char *quote = accept(scanner, '"') ? string_end(scanner->at, scanner->end) : NULL;
    if (!quote)
        return fail(scanner);
    *name = (struct span){scanner->at, (size_t)(quote - scanner->at)};
    scanner->at = quote + 1;
    return accept(scanner, ':') ? reach_value(scanner) : fail(scanner);
}

bool scan_next_item(struct scanner *scanner, struct span *value)
{
    return scan_to_item(scanner) && scan_take(scanner, value);
}

bool scan_next_member(struct scanner *scanner, struct span *name, struct span *value)
{
    return scan_to_member(scanner, name) && scan_take(scanner, value);
}

struct span scan_member(struct span object, const char *name)
{
    struct scanner scanner;
    struct span found, value;

    scan_open(&scanner, object, '{');
    while (scan_next_member(&scanner, &found, &value))
        if (span_is(found, name))
            return value;
    return span_of("");
}

struct span scan_at(struct span object, const char *path)
{
    struct span wanted = {path, strcspn(path, ".")}, name, value;
    struct scanner scanner;

    scan_open(&scanner, object, '{');
    while (scan_next_member(&scanner, &name, &value))
        if (name.size == wanted.size && memcmp(name.data, wanted.data, name.size) == 0)
            return path[wanted.size] ? scan_at(value, path + wanted.size + 1) : value;
    return span_of("");
}

struct span scan_text(struct span value)
{

    if (value.size < 2 || value.data[0] != '"')
        return span_of("");
    return (struct span){value.data + 1, value.size - 2};
}

struct span scan_string(struct span object, const char *name)
{
    return scan_text(scan_member(object, name));
}
