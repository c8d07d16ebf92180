#include "cohortd/flags.h"

#include <ctype.h>
#include <getopt.h>

#include "cohortd/buf.h"
#include "cohortd/clock.h"
#include "cohortd/vec.h"

#define FIRST_LONG_OPTION 256
#define NUMBER_MAX 1000000000

/* Returns the end of the digits, or NULL. */
static const char *parse_number(const char *text, int64_t *number)
{
    char *end;

    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && *number <= NUMBER_MAX ? end : NULL;
}

static bool parse_duration(const char *text, int64_t *duration)
{
    for (*duration = 0; *text; text++) {
        int64_t number;

        text = parse_number(text, &number);
        if (!text || !*text || !strchr("smh", *text) || *duration > NUMBER_MAX * SECOND)
            return false;
        if (*text == 'h')
            number *= 3600;
        else if (*text == 'm')
            number *= 60;
        *duration += number * SECOND;
    }
    return *duration >= SECOND;
}

/* A bare number counts seconds. */
static bool parse_timeout(const char *text, int64_t *timeout)
{
    const char *end = parse_number(text, timeout);

    if (!end || *end)
        return duration_parse(text, timeout);
    *timeout *= SECOND;
    return true;
}

static char *parse_choice(const char *const *choices, const char *text, int *index)
{
    struct buf expected = {0};

    for (*index = 0; choices[*index]; ++*index) {
        if (strcmp(choices[*index], text) == 0) {
            buf_free(&expected);
            return NULL;
        }
        buf_printf(&expected, "%s%s", *index ? ", " : "must be one of ", choices[*index]);
    }
    return buf_take(&expected);
}

static char *parse_switch(const char *text, bool *on)
{
    *on = !text || strcmp(text, "true") == 0;
    return *on || strcmp(text, "false") == 0 ? NULL : xstrdup("must be true or false");
}

static char *parse_toggle(const char *text, enum toggle *toggle)
{
    bool on;
    char *error = parse_switch(text, &on);

    *toggle = on ? TOGGLE_ON : TOGGLE_OFF;
    return error;
}

bool flag_takes_value(const struct flag *flag)
{
    return flag->type != FLAG_SWITCH && flag->type != FLAG_TOGGLE;
}

static char *parse_value(const struct flag *flag, const char *text, void *out)
{
    const char *end;

    switch (flag->type) {
    case FLAG_SWITCH:
        return parse_switch(text, out);
    case FLAG_TOGGLE:
        return parse_toggle(text, out);
    case FLAG_WORDS:
        VEC_PUSH((word_vec *)out, text);
        return *text ? NULL : xstrdup("must not be empty");
    case FLAG_TEXT:
        *(const char **)out = text;
        return *text ? NULL : xstrdup("must not be empty");
    case FLAG_OR_EMPTY:
        *(const char **)out = *text ? text : NULL;
        return NULL;
    case FLAG_TIMEOUT:
        return parse_timeout(text, out) ? NULL : xstrdup("must be a duration, such as 30s or 2m");
    case FLAG_COUNT:
        end = parse_number(text, out);
        return end && !*end && *(int64_t *)out > 0 ? NULL
                                                   : xstrdup("must be a whole number above 0");
    case FLAG_DURATION:
        return parse_duration(text, out)
                   ? NULL
                   : xstrdup("must be a duration of 1s or more, such as 90s or 15m");
    case FLAG_CHOICE:
        return parse_choice(flag->choices, text, out);
    }
    return NULL;
}

/* `word` is quoted, since it is about to reach a terminal. */
static char *complain(const char *before, const char *word, const char *after)
{
    struct buf text = {0};

    buf_puts(&text, before);
    buf_put_quoted(&text, word);
    buf_puts(&text, after);
    return buf_take(&text);
}

static char *set_flag(const struct flag *flag, const char *text, void *out)
{
    char *error = parse_value(flag, text, (char *)out + flag->offset);
    if (!error)
        return NULL;

    char *detail = complain(", not ", text, "");
    string_replace(&error, xasprintf("--%s %s%s", flag->name, error, detail));
    free(detail);
    return error;
}

static const struct flag *find_flag(const struct flag *flags, int code)
{
    if (code >= FIRST_LONG_OPTION)
        return &flags[code - FIRST_LONG_OPTION];
    while (flags->name && flags->letter != code)
        flags++;
    return flags->name ? flags : NULL;
}

char *flags_parse(const struct flag *flags, int argc, char **argv, void *out, int *first_operand)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        char *error = flag->fallback ? set_flag(flag, flag->fallback, out) : NULL;

        if (error)
            return error;
    }
    return flags_override(flags, argc, argv, out, first_operand);
}

char *flags_override(const struct flag *flags, int argc, char **argv, void *out, int *first_operand)
{
    VEC(struct option) options = {0};
    struct buf letters = {0};
    char *error = NULL;

    buf_puts(&letters, ":");
    for (const struct flag *flag = flags; flag->name; flag++) {
        int argument = flag_takes_value(flag) ? required_argument : optional_argument;

        VEC_PUSH(&options, (struct option){flag->name, argument, NULL,
                                           FIRST_LONG_OPTION + (int)(flag - flags)});
        if (flag->letter)
            buf_printf(&letters, "%c%s", flag->letter, flag_takes_value(flag) ? ":" : "");
    }
    VEC_ADD(&options);

    optind = 0;
    for (int code;
         !error && (code = getopt_long(argc, argv, letters.data, options.items, NULL)) != -1;) {
        const struct flag *flag = find_flag(flags, code);
        char letter[] = {'-', (char)optopt, '\0'};

        /* kubectl reads -o=json as -o json. */
        if (flag && code < FIRST_LONG_OPTION && optarg && *optarg == '=')
            optarg++;
        if (flag)
            error = set_flag(flag, optarg, out);
        else if (code == ':')
            error = complain("flag ", argv[optind - 1], " needs a value");
        else
            error = complain("unknown flag ", optopt ? letter : argv[optind - 1], "");
    }
    *first_operand = optind;
    vec_free(&options);
    buf_free(&letters);
    return error;
}

void flags_print_help(const struct flag *flags, FILE *stream)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        fputs("  ", stream);
        if (flag->letter)
            fprintf(stream, "-%c, ", flag->letter);
        fprintf(stream, "--%s%s%s", flag->name, flag->placeholder ? " " : "",
                or_empty(flag->placeholder));
        for (const char *const *choice = flag->choices; choice && *choice; choice++)
            fprintf(stream, "%c%s", choice == flag->choices ? ' ' : '|', *choice);
        fprintf(stream, "\n      %s", flag->help);
        if (flag->fallback)
            fprintf(stream, " Default: %s.", flag->fallback);
        fputc('\n', stream);
    }
}
