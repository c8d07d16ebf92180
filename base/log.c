#include "cohortd/log.h"

#include <ctype.h>
#include <stdio.h>

#include "cohortd/buf.h"
#include "cohortd/clock.h"

const char *const log_level_names[] = {"debug", "info", "warn", "error", NULL};
const char *const log_format_names[] = {"text", "json", NULL};

static struct {
    enum log_level threshold;
    enum log_format format;
} settings = {LEVEL_INFO, LOG_FORMAT_TEXT};

void log_configure(enum log_level threshold, enum log_format format)
{
    settings.threshold = threshold;
    settings.format = format;
}

static bool needs_quotes(const char *value)
{
    for (const char *c = value; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("-._/:+@", *c))
            return true;
    return !*value;
}

static void put_pair(struct buf *line, const char *key, const char *value)
{
    if (settings.format == LOG_FORMAT_JSON)
        buf_printf(line, "%c\"%s\":", line->size ? ',' : '{', key);
    else
        buf_printf(line, "%s%s=", line->size ? " " : "", key);

    if (settings.format == LOG_FORMAT_JSON || needs_quotes(value))
        buf_put_quoted(line, value);
    else
        buf_puts(line, value);
}

void log_write(enum log_level level, const char *message, ...)
{
    if (level < settings.threshold)
        return;

    struct buf line = {0};
    put_pair(&line, "time", time_format_micro(clock_now()).text);
    put_pair(&line, "level", log_level_names[level]);
    put_pair(&line, "msg", message);

    va_list args;
    va_start(args, message);
    for (const char *key; (key = va_arg(args, const char *));) {
        const char *value = va_arg(args, const char *);
        if (value)
            put_pair(&line, key, value);
    }
    va_end(args);

    buf_puts(&line, settings.format == LOG_FORMAT_JSON ? "}\n" : "\n");
    fwrite(line.data, 1, line.size, stderr);
    buf_free(&line);
}
