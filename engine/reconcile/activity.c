#include "cohortd/activity.h"

/* Those of Kueue's wait-time histograms, so that its dashboards work. */
const double activity_bounds[] = {1,   2.5, 5,    10,   20,   40,    80, 160,
                                  320, 640, 1280, 2560, 5120, 10240, 0};

static void release_key(const struct activity_key *key)
{
    atom_unref(key->queue);
    atom_unref(key->priority_class);
    atom_unref(key->reason);
    atom_unref(key->cause);
    atom_unref(key->worker);
}

void activity_note(struct map *activities, struct activity_key key, double seconds)
{
    key = (struct activity_key){key.type,
                                atom_intern(key.queue),
                                atom_intern(key.priority_class),
                                atom_intern(key.reason),
                                atom_intern(key.cause),
                                atom_intern(key.worker)};

    struct activity *activity = map_find(activities, &key, sizeof key);
    if (activity) {
        release_key(&key);
    } else {
        activity = xcalloc(1, sizeof *activity);
        activity->key = key;
        map_insert(activities, &activity->entry, &activity->key, sizeof activity->key);
    }
    activity->count++;
    histogram_observe(&activity->seconds, activity_bounds, MAX(0, seconds));
}

void activity_forget(struct map *activities, atom queue)
{
    MAP_FOR_EACH (activity, activities, struct activity) {
        if (!queue || activity->key.queue == queue) {
            map_remove(activities, &activity->entry);
            release_key(&activity->key);
            free(activity);
        }
    }
}
