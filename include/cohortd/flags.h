/* Command-line flags, described once for both parsing and --help. */
#ifndef COHORTD_FLAGS_H
#define COHORTD_FLAGS_H

#include <stdio.h>

#include "cohortd/vec.h"

/* Points into `argv`. */
typedef VEC(const char *) word_vec;

/* Each with the C type that it fills. */
enum flag_type {
    FLAG_SWITCH,   /* bool; also takes =true or =false */
    FLAG_TEXT,     /* const char *, not empty */
    FLAG_OR_EMPTY, /* const char *, which is NULL if it is empty, as kubectl has it */
    FLAG_COUNT,    /* int64_t, above 0 */
    FLAG_DURATION, /* int64_t milliseconds, at least a second: 90s, 15m, 1h30m */
    FLAG_TIMEOUT,  /* int64_t milliseconds, in kubectl's forms: 0, 30, 500ms, 1.5m */
    FLAG_CHOICE,   /* an enum: the index in `choices` */
    FLAG_WORDS,    /* word_vec, one for each time it is given; the caller frees it */
    FLAG_TOGGLE,   /* enum toggle: a switch whose absence can be told from =false */
};

enum toggle { TOGGLE_UNSET, TOGGLE_OFF, TOGGLE_ON };

/* A table ends with a zeroed entry. */
struct flag {
    const char *name;
    enum flag_type type;
    size_t offset;
    const char *placeholder; /* For its value, in the help. */
    const char *fallback;    /* The default, as it would be typed; or NULL. */
    const char *help;
    const char *const *choices;
    char letter; /* Optional. */
};

/* Fills `out`. Sets *first_operand to the index in `argv` of the first word that is not a flag,
 * after moving all such words to the end. */
char *flags_parse(const struct flag *flags, int argc, char **argv, void *out,
                  int *first_operand) MUST_USE;

/* The same, but it leaves alone what is not on the command line. */
char *flags_override(const struct flag *flags, int argc, char **argv, void *out,
                     int *first_operand) MUST_USE;

bool flag_takes_value(const struct flag *flag);
void flags_print_help(const struct flag *flags, FILE *stream);

#endif
