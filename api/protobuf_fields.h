/* Which fields of a protobuf message become JSON. */
#ifndef COHORTD_API_PROTOBUF_FIELDS_H
#define COHORTD_API_PROTOBUF_FIELDS_H

#include "cohortd/protobuf.h"

enum protobuf_type {
    PROTOBUF_STRING,
    PROTOBUF_BOOL,
    PROTOBUF_TIME,
    PROTOBUF_MESSAGE, /* With `fields`. */
    /* The rest are repeated. */
    PROTOBUF_MESSAGES,   /* With `fields`. */
    PROTOBUF_STRINGS,    /* A map. */
    PROTOBUF_QUANTITIES, /* A map. */
};

/* A table is in the order of the numbers, and ends with a zeroed entry. */
struct protobuf_field {
    uint32_t number;
    enum protobuf_type type;
    const char *name; /* In JSON. */
    const struct protobuf_field *fields;
};

extern const struct protobuf_form list_metadata_protobuf, status_protobuf;

#endif
