/* Writes protobuf, as an API server does. */
#ifndef COHORTD_TESTS_SUPPORT_WIRE_H
#define COHORTD_TESTS_SUPPORT_WIRE_H

#include "cohortd/buf.h"

void wire_put_integer(struct buf *wire, unsigned field, uint64_t value);
void wire_put_bytes(struct buf *wire, unsigned field, struct span bytes);

/* Frees `message`. */
void wire_put_message(struct buf *wire, unsigned field, struct buf *message);

/* The whole answer to a list at version 7. `items` has each as field 2, and is freed. */
struct buf wire_list(struct buf *items);

#endif
