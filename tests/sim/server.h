/* A model of an API server: versions, conflicts, the status subresource, finalizers and a history
 * that is compacted. It has no schemas and no selectors. */
#ifndef COHORTD_SIM_SERVER_H
#define COHORTD_SIM_SERVER_H

#include "cohortd/json.h"
#include "cohortd/list.h"
#include "world.h"

/* What a request is about. Each cluster has one namespace of users, so names are unique. */
struct target {
    const char *plural, *name;
    bool is_status;
};

struct change {
    struct collection *collection;
    int64_t version;
    char *event; /* A line of a watch. */
};

struct collection {
    struct server *server;
    char *plural;
    cJSON *objects;      /* By name. */
    struct list watches; /* The clients'. */
};

struct server {
    struct world *world;
    const char *name;
    VEC(struct collection *) collections;
    VEC(struct change) history; /* The change with version N is at N - 1. */
    int64_t compacted;
    void (*changed)(void *context, struct collection *collection);
    void *context;
};

void server_destroy(struct server *server);

struct collection *server_collection(struct server *server, const char *plural) NEVER_NULL;

/* NULL if there is none. It lasts until the object next changes. */
const cJSON *server_get(struct server *server, const char *plural, const char *name);

/* The loop's body may change or delete `item`, after which it must not read it, but no other. */
#define OBJECTS_FOR_EACH(item, server, plural)                                  \
    for (const cJSON *item = server_collection(server, plural)->objects->child, \
                     *item##_next = (item) ? (item)->next : NULL;               \
         item; (item) = item##_next, item##_next = (item) ? (item)->next : NULL)

/* Carries out a write, and returns its HTTP status. Sets *answer, if that is given, on success. */
int server_write(struct server *server, const char *method, struct target target, const char *body,
                 char **answer);

/* The same for a user or another controller, with the body made by printf(). ' stands for ". */
void server_do(struct server *server, const char *method, struct target target, const char *format,
               ...) PRINTF_FORMAT(4, 5);

const char *name_of(const cJSON *object);
bool is_deleted(const cJSON *object);
bool holds(const cJSON *object, const char *condition);

/* The UID of its controller, or NULL. */
const char *owner_of(const cJSON *object);
const char *uid_of(const cJSON *object);

#endif
