/* All of cohortd's decisions, with no I/O and no clock.
 *
 * Give it watch events and the answers to its writes. Then step it, send the writes that it hands
 * out, and step it again at its deadline. Nothing is decided or written unless every kind that the
 * ledger depends on is current. */
#ifndef COHORTD_ENGINE_H
#define COHORTD_ENGINE_H

#include "cohortd/activity.h"
#include "cohortd/check_controller.h"
#include "cohortd/config.h"
#include "cohortd/write_queue.h"

struct engine;

/* The config must outlive the engine. `seed` varies its backoffs. */
struct engine *engine_create(const struct config *config, struct moment now, uint64_t seed);
void engine_free(struct engine *engine);

/* Before the first step. The controller must stay until the last. */
void engine_add_check_controller(struct engine *engine, struct check_controller *controller);

/* Whether it needs the events of a kind from the start. */
bool engine_watches(const struct engine *engine, enum kind_id kind);

/* Whether it has come to need those of a kind that is watched on demand. */
bool engine_demands(const struct engine *engine, enum kind_id kind);

/* The label selector for those events, or NULL. */
const char *engine_selector(const struct engine *engine, enum kind_id kind);

/* Whether it starts and stops jobs of a kind, if that is installed. */
bool engine_queues(const struct engine *engine, enum kind_id kind);

/* ---- Input ---- */

void engine_handle(struct engine *engine, const struct watch_event *event, struct moment now);

/* Exactly once for each write that was taken. The write is freed. */
void engine_answer(struct engine *engine, const struct write *write,
                   const struct kube_response *response, struct moment now);

/* It writes only while it leads, and otherwise just keeps its store up to date. When it stops
 * leading, the writes in flight are freed, and must get no answer. */
void engine_lead(struct engine *engine, bool leading, struct moment now);

/* It hands out no more writes, and still takes the answers to those in flight. */
void engine_stop(struct engine *engine);

/* Once no write of a leader's can still land: the version of Workloads that its successor must have
 * seen; or NULL, and then the successor lists them again. Valid until the next input. */
const char *engine_handover(const struct engine *engine);

/* Just after engine_lead(): what the leader before has handed over. */
void engine_take_handover(struct engine *engine, const char *version);

/* For a check controller: the status of an object, or of all of a kind, may need a write. */
void engine_mark(struct engine *engine, enum kind_id kind, struct key key);
void engine_mark_all(struct engine *engine, enum kind_id kind);

void engine_note_activity(struct engine *engine, struct activity_key key);

/* Has a Warning Event posted on an object of any kind. */
void engine_warn(struct engine *engine, const struct kind *kind, const struct object *object,
                 const char *reason, const char *note, struct moment now);

/* ---- Output ---- */

/* Does a bounded amount of the work that the input and the time call for. */
void engine_step(struct engine *engine, struct moment now);

/* After a step, until it gives NULL. The write stays the engine's. */
const struct write *engine_take_write(struct engine *engine);

/* After a step, until it gives KIND_NONE: a kind to list again. That kind is not current now. */
enum kind_id engine_take_relist(struct engine *engine);

/* When to step it if there is no input before, by the steady clock; or NEVER. */
int64_t engine_deadline(const struct engine *engine);

/* ---- Views ---- */

const struct config *engine_config(const struct engine *engine);
const struct store *engine_store(const struct engine *engine);
const struct write_queue *engine_write_queue(const struct engine *engine);

/* Of struct activity. */
const struct map *engine_activities(const struct engine *engine);
struct attempts engine_attempts(const struct engine *engine);

/* The one with that name, or NULL. */
const struct check_controller *engine_check_controller(const struct engine *engine,
                                                       const char *name);

/* How many Workloads wait for room in the write queue, to be told why they wait. */
size_t engine_count_unexplained(const struct engine *engine);

/* Whether every kind that it cannot start without is current. */
bool engine_is_synced(const struct engine *engine);

/* Whether that was so at some step. */
bool engine_has_started(const struct engine *engine);

/* Whether it has started, and the kinds that the ledger depends on are current. */
bool engine_trusts_ledger(const struct engine *engine);

bool engine_is_leading(const struct engine *engine);

/* Whether it leads in enforce mode, and its last step could decide. */
bool engine_is_admitting(const struct engine *engine);

#endif
