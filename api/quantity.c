#include "cohortd/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define QUANTITY_MAX ((wide)AMOUNT_MAX * QUANTITY_ONE)
#define NANO_DIGITS 9
#define EXPONENT_MAX 100000000

/* The value is the digits, read as an integer, times 10^exponent times 2^shift. */
struct decimal {
    const char *first, *end; /* May have a '.' among them. */
    int64_t exponent;
    int shift;
};

static bool parse_suffix(const char *suffix, struct decimal *number)
{
    static const char decimal[] = "num kMGTPE", binary[] = "KMGTPE";

    if (!suffix[0])
        return true;
    if (strchr(binary, suffix[0]) && strcmp(suffix + 1, "i") == 0) {
        number->shift = 10 * (int)(strchr(binary, suffix[0]) - binary + 1);
        return true;
    }
    if (suffix[0] != ' ' && strchr(decimal, suffix[0]) && !suffix[1]) {
        number->exponent += 3 * (strchr(decimal, suffix[0]) - decimal - 3);
        return true;
    }
    if (suffix[0] != 'e' && suffix[0] != 'E')
        return false;
    if (!isdigit((unsigned char)suffix[suffix[1] == '+' || suffix[1] == '-' ? 2 : 1]))
        return false;

    char *end;
    long long exponent = strtoll(suffix + 1, &end, 10);
    number->exponent += MAX(-EXPONENT_MAX, MIN(exponent, EXPONENT_MAX));
    return !*end;
}

/* Long multiplication from the last digit on, so that any number of digits is exact. */
static wide to_nanos(const struct decimal *number)
{
    const char *digit = number->end;
    wide carry = 0, total = 0, weight = 1;
    int64_t place = number->exponent + NANO_DIGITS;
    bool inexact = false;

    for (int64_t i = 0; i < place && weight <= QUANTITY_MAX; i++)
        weight *= 10;
    for (; digit > number->first || carry; carry /= 10, place++) {
        if (digit > number->first && digit[-1] == '.')
            digit--;
        if (digit > number->first)
            carry += (wide)(*--digit - '0') << number->shift;
        if (place < 0) {
            inexact |= carry % 10 != 0;
            continue;
        }
        total = MIN(total + carry % 10 * weight, QUANTITY_MAX);
        if (weight <= QUANTITY_MAX)
            weight *= 10;
    }
    return MIN(total + inexact, QUANTITY_MAX);
}

bool quantity_parse(const char *text, wide *quantity)
{
    bool negative = *text == '-';
    if (*text == '-' || *text == '+')
        text++;

    size_t whole = strspn(text, "0123456789");
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
    struct decimal number = {
        .first = text,
        .end = text + whole + (text[whole] == '.') + fraction,
        .exponent = -(int64_t)fraction,
    };
    if (whole + fraction == 0 || !parse_suffix(number.end, &number))
        return false;
    *quantity = negative ? -to_nanos(&number) : to_nanos(&number);
    return true;
}

static bool is_cpu(const char *resource)
{
    return strcmp(resource, "cpu") == 0;
}

int64_t amount_clamp(wide amount)
{
    return (int64_t)MAX(0, MIN(amount, AMOUNT_MAX));
}

int64_t quantity_to_amount(const char *resource, wide quantity)
{
    int64_t unit = is_cpu(resource) ? QUANTITY_ONE / 1000 : QUANTITY_ONE;
    return amount_clamp((quantity + unit - 1) / unit);
}

/* With the largest suffix that leaves an integer. */
static struct amount_text scaled(int64_t value, int64_t base, const char *const *suffixes)
{
    struct amount_text result;

    for (; value % base == 0 && suffixes[1]; suffixes++)
        value /= base;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%s", value, *suffixes);
    return result;
}

static bool counts_bytes(const char *resource)
{
    return ends_with(resource, "memory") || ends_with(resource, "storage") ||
           starts_with(resource, "hugepages-");
}

struct amount_text amount_format(const char *resource, wide amount)
{
    static const char *const decimal[] = {"m", "", "k", "M", "G", "T", "P", "E", NULL};
    static const char *const binary[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", NULL};
    int64_t value = amount_clamp(amount);

    if (!value)
        return (struct amount_text){"0"};
    if (is_cpu(resource))
        return scaled(value, 1000, decimal);

    struct amount_text plain = scaled(value, 1000, decimal + 1);
    if (value % (counts_bytes(resource) ? 1 << 10 : 1 << 20))
        return plain;

    struct amount_text bytes = scaled(value, 1024, binary);
    return strlen(bytes.text) <= strlen(plain.text) + 1 ? bytes : plain;
}

double amount_in_units(const char *resource, wide amount)
{
    return (double)amount / (strcmp(resource, "cpu") == 0 ? 1000 : 1);
}
