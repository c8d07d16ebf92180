/* Labels, selectors, taints and tolerations, matched as Kubernetes matches them. */
#ifndef COHORTD_LABELS_H
#define COHORTD_LABELS_H

#include "cohortd/atom.h"

struct label {
    atom key, value;
};

typedef VEC(struct label) label_vec;

/* NULL if there is no such label. */
atom labels_get(const label_vec *labels, const char *key);
bool labels_include(const label_vec *labels, const label_vec *wanted);
bool labels_equal(const label_vec *a, const label_vec *b);

/* By Kubernetes' rules. A resource's name has the form of a key, and a value may be NULL. */
bool label_key_is_valid(const char *key);
bool label_value_is_valid(const char *value);

/* Each of these says what the API server would refuse, or returns NULL. */
char *label_check(const char *key, const char *value) MUST_USE;
char *labels_check(const label_vec *labels) MUST_USE;

enum selector_operator {
    SELECT_INVALID,
    SELECT_IN,
    SELECT_NOT_IN,
    SELECT_EXISTS,
    SELECT_DOES_NOT_EXIST,
    SELECT_GT,
    SELECT_LT
};

const char *selector_operator_name(enum selector_operator operator);

struct requirement {
    atom key;
    enum selector_operator operator;
    atom_vec values;
};

typedef VEC(struct requirement) requirement_vec;

/* `value` is that of the requirement's key, or NULL if it is absent. */
bool requirement_matches(const struct requirement *requirement, const char *value);

struct selector {
    bool present; /* An absent selector matches nothing, and an empty one everything. */
    label_vec labels;
    requirement_vec expressions;
};

bool selector_matches(const struct selector *selector, const label_vec *labels);
bool selector_equal(const struct selector *a, const struct selector *b);
char *selector_check(const struct selector *selector) MUST_USE;

struct taint {
    atom key, value, effect;
};

struct toleration {
    atom key, operator, value, effect;
    bool has_seconds;
    int64_t seconds;
};

typedef VEC(struct taint) taint_vec;
typedef VEC(struct toleration) toleration_vec;

/* Whether the taint keeps pods away, rather than only discouraging them. */
bool taint_blocks(const struct taint *taint);
bool tolerations_cover(const toleration_vec *tolerations, const struct taint *taint);

/* `field` is the path of the list, for the error. */
char *taints_check(const taint_vec *taints, const char *field) MUST_USE;
char *tolerations_check(const toleration_vec *tolerations, const char *field) MUST_USE;

#endif
