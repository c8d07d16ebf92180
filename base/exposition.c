#include "cohortd/exposition.h"

#include <math.h>
#include <stdio.h>

void histogram_observe(struct histogram *histogram, const double *bounds, double value)
{
    size_t bucket = 0;

    while (bounds[bucket] > 0 && value > bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += value;
}

void expose_family(struct exposition *out, const char *name, const char *type, const char *help)
{
    out->name = name;
    buf_printf(out->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_label(struct buf *text, bool *first, const char *name, const char *value)
{
    if (!value)
        return;
    buf_put_char(text, *first ? '{' : ',');
    buf_puts(text, name);
    buf_puts(text, "=\"");
    *first = false;
    while (*value) {
        size_t plain = strcspn(value, "\\\"\n");

        buf_append(text, value, plain);
        value += plain;
        if (*value) {
            buf_printf(text, "\\%c", *value == '\n' ? 'n' : *value);
            value++;
        }
    }
    buf_put_char(text, '"');
}

/* A large cluster has some 30,000 samples, and printf is slow. */
static void put_count(struct buf *text, uint64_t count)
{
    char digits[24], *first = digits + sizeof digits;

    *--first = '\n';
    do
        *--first = (char)('0' + count % 10);
    while (count /= 10);
    buf_append(text, first, (size_t)(digits + sizeof digits - first));
}

/* With no more digits than it takes to read the same value back. */
static void put_fraction(struct buf *text, double value)
{
    char digits[32];

    snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value)
        snprintf(digits, sizeof digits, "%.17g", value);
    buf_printf(text, "%s\n", digits);
}

static void put_sample(struct exposition *out, const char *suffix, const char *const *labels,
                       const char *bound, double value)
{
    bool first = true;

    buf_puts(out->text, out->name);
    buf_puts(out->text, suffix);
    for (; labels && *labels; labels += 2)
        put_label(out->text, &first, labels[0], labels[1]);
    put_label(out->text, &first, "replica_role",
              starts_with(out->name, "kueue_") ? out->role : NULL);
    put_label(out->text, &first, "le", bound);
    buf_puts(out->text, first ? " " : "} ");

    if (isinf(value))
        buf_puts(out->text, "+Inf\n");
    else if (isnan(value))
        buf_puts(out->text, "NaN\n");
    else if (value >= 0 && value < 1e18 && value == (double)(uint64_t)value)
        put_count(out->text, (uint64_t)value);
    else
        put_fraction(out->text, value);
}

void expose(struct exposition *out, const char *const *labels, double value)
{
    put_sample(out, "", labels, NULL, value);
}

void expose_histogram(struct exposition *out, const char *const *labels,
                      const struct histogram *histogram, const double *bounds)
{
    uint64_t count = 0;
    size_t bucket = 0;

    for (char bound[32]; bounds[bucket] > 0; bucket++) {
        count += histogram->counts[bucket];
        snprintf(bound, sizeof bound, "%g", bounds[bucket]);
        put_sample(out, "_bucket", labels, bound, (double)count);
    }
    count += histogram->counts[bucket];
    put_sample(out, "_bucket", labels, "+Inf", (double)count);
    put_sample(out, "_sum", labels, NULL, histogram->sum);
    put_sample(out, "_count", labels, NULL, (double)count);
}
