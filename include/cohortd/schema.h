/* Decodes JSON into C structs, from a table of fields per struct.
 *
 * Members that no table names are dropped before cJSON sees them. Decoding goes on after an error,
 * so that what is sound in a bad object can still be used; the first error is reported, with its
 * field path. The same table frees the struct. */
#ifndef COHORTD_SCHEMA_H
#define COHORTD_SCHEMA_H

#include "cohortd/buf.h"
#include "cohortd/json.h"
#include "cohortd/labels.h"

/* Each with the C type that it fills. null counts as absent, and so does "" for text. */
enum field_type {
    FIELD_ATOM,       /* atom. Two fields with one offset are spellings, which must agree. */
    FIELD_STRING,     /* char *, for text that is secret or never repeats */
    FIELD_BOOL,       /* bool */
    FIELD_INT,        /* int64_t */
    FIELD_TIME,       /* int64_t, as in clock.h */
    FIELD_DURATION,   /* int64_t milliseconds */
    FIELD_QUANTITY,   /* wide, negative only if `is_signed` */
    FIELD_ENUM,       /* an enum, from `choices` */
    FIELD_ATOMS,      /* atom_vec */
    FIELD_LABELS,     /* label_vec; and any `fields`, at offsets in the same struct */
    FIELD_PREFIXED,   /* label_vec of all members whose names start with the field's */
    FIELD_QUANTITIES, /* resource_vec of quantities */
    FIELD_JSON,       /* atom: the value as JSON text; of a list, only the `fields`, if given */
    FIELD_PRESENCE,   /* bool: whether the member is there at all */
    FIELD_OBJECT,     /* `fields`, at offsets that count from this field's */
    FIELD_LIST,       /* a VEC of structs of `size` bytes, each with `fields` */
    FIELD_DIGESTS,    /* digest_vec of all members; and `fields`, at offsets in the same struct */
    FIELD_UNUSED,     /* nothing; see schema_audit() */
};

struct choice {
    const char *name;
    int value;
};

/* A table of fields, like one of choices, ends with a zeroed entry. */
struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    size_t presence; /* One more than the offset of a bool to set if the member is there, or 0. */
    const struct field *fields;
    size_t size;
    const struct choice *choices;
    void (*release)(void *item); /* For a list: frees what was derived in an item. */
    bool is_signed;
    /* For a member that is seldom there: one more than the offset of a pointer to the struct that
     * `offset` counts from. The decoder allocates that when it is needed, and the owner frees it.
     */
    size_t annex, annex_size;
};

/* The start of an initializer: {FIELD("name", ATOM, struct thing, name), .choices = ...}. */
#define FIELD(json, kind, owner, member) \
    .name = (json), .type = FIELD_##kind, .offset = offsetof(owner, member)
#define FIELD_OPTIONAL(owner, flag) .presence = offsetof(owner, flag) + 1
#define FIELD_ANNEX(owner, pointer) \
    .annex = offsetof(owner, pointer) + 1, .annex_size = sizeof *((owner *)0)->pointer
#define FIELD_ITEMS(json, owner, member, table)          \
    FIELD(json, LIST, owner, member), .fields = (table), \
                                      .size = VEC_ITEM_SIZE(&((owner *)0)->member)

/* A JSON object whose members go straight into the struct that holds it. */
#define FIELD_NESTED(json, ...)                                            \
    .name = (json), .type = FIELD_OBJECT, .fields = (const struct field[]) \
    {                                                                      \
        __VA_ARGS__,                                                       \
        {                                                                  \
            0                                                              \
        }                                                                  \
    }

/* Enough to tell whether a member has some value, without keeping the value. */
struct digest {
    atom name;
    uint64_t value;
};

typedef VEC(struct digest) digest_vec;

/* `out` starts zeroed, or with defaults in its plain members. Free it even after an error. */
char *schema_decode(const struct field *fields, const cJSON *json, void *out) MUST_USE;
char *schema_decode_text(const struct field *fields, struct span json, void *out) MUST_USE;
/* For a file in which every member must be known. Returns an error for the first that no table
 * names, and adds the paths of those of type FIELD_UNUSED to `unused`. */
char *schema_audit(const struct field *fields, const cJSON *json, atom_vec *unused) MUST_USE;

void schema_free(const struct field *fields, void *object);

const struct field *schema_find(const struct field *fields, struct span name);

/* The first name that stands for `value`. */
const char *choice_name(const struct choice *choices, int value);

/* Copies to `out` the parts of a JSON object that `fields` name. Fails on malformed text. */
bool schema_sift(const struct field *fields, struct span json, struct buf *out);

#endif
