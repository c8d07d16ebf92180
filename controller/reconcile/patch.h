/* Writes to an object's metadata and spec. Like a status write, each is a merge patch that holds
 * only if the object is still as it was seen. */
#ifndef COHORTD_RECONCILE_PATCH_H
#define COHORTD_RECONCILE_PATCH_H

#include "cohortd/reconciler.h"

/* Takes over `patch`. `subresource` may be NULL. Returns true, for a plan to pass on. */
bool patch_plan(struct write *write, enum kind_id kind, const struct object *object,
                const char *subresource, cJSON *patch);

/* Holds only for the object that was seen, and not for a later one of the same name. With
 * `if_unchanged`, only for the version that was seen. */
bool patch_plan_delete(struct write *write, enum kind_id kind, const struct object *object,
                       bool if_unchanged);

/* Plans to keep the object from going while it is in use. Returns false if that needs no write. */
bool patch_plan_guard(const struct reconciler *reconciler, struct write *write, enum kind_id kind,
                      const struct object *object,
                      bool (*in_use)(const struct store *store, atom name));

/* The usual `done` of a write class: gives the store what the server returned. */
void patch_written(void *reconciler, struct key key, const struct write *write,
                   const struct kube_response *response);

#endif
