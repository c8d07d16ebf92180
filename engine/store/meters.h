/* What the files that count usage share. */
#ifndef COHORTD_STORE_METERS_H
#define COHORTD_STORE_METERS_H

#include "internal.h"

/* meters.c */
struct usage_book *book_of(struct store *store, atom queue) NEVER_NULL;
struct meter *meter_for(struct store *store, struct usage_book *book,
                        struct usage_key series) NEVER_NULL;
/* Under the cohorts that the book is under now. */
struct meter *meter_in(struct store *store, atom queue, atom namespace,
                       struct flavor_resource fr) NEVER_NULL;
/* Has it written before long. */
void book_touch(struct store *store, struct usage_book *book);
/* With no record, the start of this month. */
int64_t book_read_at(const struct store *store, atom queue);
/* Adds to a meter's past, as far as that is not archived. */
void meter_add(struct store *store, struct meter *meter, int64_t from, int64_t to, double held,
               double live);
void meters_follow_account(void *store, const struct account *account);
/* Counts an admission or an eviction that `old` did not have, or that came after the record. */
void meters_count_events(struct store *store, const struct api_workload *workload,
                         const struct api_workload *old);
/* For a new version of a Workload, before it is placed. */
void meters_follow_workload(struct store *store, const struct workload_record *workload,
                            const struct api_workload *old);
void meters_follow_tree(struct store *store, const struct member *queue);
void meters_settle(struct store *store);
void book_on_deadline(struct store *store, struct usage_book *book);

/* budgets.c */
void budget_follow_spec(struct store *store, struct member_record *member);
/* The meter's quota has been held for so much more since `from`, and goes on being if `lasts`. */
void budgets_charge(struct store *store, const struct meter *meter, int64_t from, double held,
                    bool lasts);
void budgets_settle(struct store *store);

#endif
