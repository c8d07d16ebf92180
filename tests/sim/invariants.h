/* What must hold of the objects on the servers. None of this uses the engine's own arithmetic.
 * Each check returns what is wrong, or NULL. */
#ifndef COHORTD_SIM_INVARIANTS_H
#define COHORTD_SIM_INVARIANTS_H

#include "scenario.h"

/* ---- After every change ---- */

char *check_limits(const struct scenario *scenario);
char *check_jobs_are_admitted(struct server *server);
char *check_one_starts_at_a_time(struct server *server); /* With blockAdmission. */
char *check_no_job_runs_on_both(struct server *a, struct server *b);

/* ---- Once the faults have stopped and all has settled ---- */

char *check_nothing_that_fits_waits(const struct scenario *scenario);
char *check_nothing_is_half_done(struct server *server);

/* After scenario_clear(). A worker keeps its quota. */
char *check_nothing_is_left(struct server *server, bool is_worker);

#endif
