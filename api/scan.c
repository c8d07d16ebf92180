#include "cohortd/scan.h"

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

const char *scan_string_end(const char *at, const char *end)
{
    for (; at < end; at++) {
        if (*at == '"')
            return at;
        if (*at == '\\' && ++at == end)
            break;
    }
    return NULL;
}

/* Just past the value that starts at `at`, or NULL. */
static const char *value_end(const char *at, const char *end)
{
    if (*at != '"' && *at != '{' && *at != '[') {
        const char *start = at;
        while (at < end && *at != ',' && *at != '}' && *at != ']' && !is_space(*at))
            at++;
        return at > start ? at : NULL;
    }

    for (size_t depth = 0; at < end; at++) {
        if (*at == '"' && !(at = scan_string_end(at + 1, end)))
            return NULL;
        if (*at == '{' || *at == '[')
            depth++;
        else if (*at == '}' || *at == ']')
            depth--;
        if (!depth)
            return at + 1;
    }
    return NULL;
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

static bool take_value(struct scanner *scanner, struct span *value)
{
    if (accept(scanner, ',') || scanner->at == scanner->end)
        return fail(scanner);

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

bool scan_next_item(struct scanner *scanner, struct span *value)
{
    return !scanner->failed && !accept(scanner, scanner->closer) && take_value(scanner, value);
}

bool scan_next_member(struct scanner *scanner, struct span *name, struct span *value)
{
    if (scanner->failed || accept(scanner, scanner->closer))
        return false;

    const char *quote = accept(scanner, '"') ? scan_string_end(scanner->at, scanner->end) : NULL;
    if (!quote)
        return fail(scanner);
    *name = (struct span){scanner->at, (size_t)(quote - scanner->at)};
    scanner->at = quote + 1;
    return accept(scanner, ':') ? take_value(scanner, value) : fail(scanner);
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

struct span scan_string(struct span object, const char *name)
{
    struct span value = scan_member(object, name);

    if (value.size < 2 || value.data[0] != '"')
        return span_of("");
    return (struct span){value.data + 1, value.size - 2};
}
