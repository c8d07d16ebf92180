/* What can be read of the engine. */
#include "internal.h"

const struct config *engine_config(const struct engine *engine)
{
    return engine->config;
}

const struct store *engine_store(const struct engine *engine)
{
    return engine->store;
}

const struct write_queue *engine_write_queue(const struct engine *engine)
{
    return engine->queue;
}

const struct map *engine_activities(const struct engine *engine)
{
    return &engine->activities;
}

const struct check_controller *engine_check_controller(const struct engine *engine,
                                                       const char *name)
{
    VEC_FOR_EACH (controller, &engine->check_controllers)
        if (string_equal((*controller)->name, name))
            return *controller;
    return NULL;
}

size_t engine_count_unexplained(const struct engine *engine)
{
    return fair_queue_count(&engine->explanations);
}

bool engine_has_started(const struct engine *engine)
{
    return engine->started;
}

bool engine_is_leading(const struct engine *engine)
{
    return engine->leading;
}

bool engine_is_admitting(const struct engine *engine)
{
    return engine->is_active && enforces(engine);
}

struct attempts engine_attempts(const struct engine *engine)
{
    return engine->attempts;
}
