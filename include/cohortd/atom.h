/* Interned, reference-counted strings: equal text has one address, so atoms compare with ==.
 *
 * The table is process-wide, like the allocator that it stands on, and is for the loop's thread
 * only. An atom goes with its last reference. NULL stands for "not set" everywhere. */
#ifndef COHORTD_ATOM_H
#define COHORTD_ATOM_H

#include "cohortd/vec.h"

typedef const char *atom;

atom atom_intern(const char *text);
atom atom_ref(atom text);
void atom_unref(atom text);

/* The atom for `text` if anyone holds it, without taking a reference. */
atom atom_find(const char *text);

/* Stores a new reference to `text` in *place and drops the old one. */
void atom_assign(atom *place, atom text);

/* How many distinct strings are held. */
size_t atom_count(void);

typedef VEC(atom) atom_vec;

bool atoms_contain(const atom_vec *atoms, const char *text);
void atoms_free(atom_vec *atoms);

/* Names an object within its kind. */
struct key {
    atom namespace; /* NULL for a cluster-scoped kind. */
    atom name;
};

struct key key_ref(struct key key);
void key_unref(struct key key);

/* By namespace, then name. */
int key_compare(struct key a, struct key b);

#endif
