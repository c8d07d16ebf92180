#include "cohortd/activity.h"

const double attempt_bounds[] = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 0};

#define WAITS 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10240

const double *activity_bounds(const struct activity_key *key)
{
    static const double usual[] = {WAITS, 0}, longer[] = {WAITS, 20480, 40960, 0};
    static const double brief[] = {0.01, 0.02, 0.04, 0.08, 0.16,  0.32,
                                   0.64, 1.28, 2.56, 5.12, 10.24, 0};

    if (key->type == ACTIVITY_UNGATED)
        return attempt_bounds;
    if (key->type == ACTIVITY_CREATED)
        return brief;
    return key->type == ACTIVITY_RAN || (key->type == ACTIVITY_ADMITTED && !key->namespace) ? longer
                                                                                            : usual;
}

static void release_key(const struct activity_key *key)
{
    atom_unref(key->subject);
    atom_unref(key->namespace);
    atom_unref(key->priority_class);
    atom_unref(key->reason);
    atom_unref(key->cause);
    atom_unref(key->worker);
}

void activity_note(struct map *activities, struct activity_key key, double seconds)
{
    key = (struct activity_key){key.type,
                                atom_intern(key.subject),
                                atom_intern(key.namespace),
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
    histogram_observe(&activity->seconds, activity_bounds(&activity->key), MAX(0, seconds));
}

void activity_forget(struct map *activities, struct key subject, bool is_cohort)
{
    MAP_FOR_EACH (activity, activities, struct activity) {
        const struct activity_key *key = &activity->key;

        if (!subject.name || (key->subject == subject.name && key->namespace == subject.namespace &&
                              (key->type == ACTIVITY_ADMITTED_BELOW) == is_cohort)) {
            map_remove(activities, &activity->entry);
            release_key(&activity->key);
            free(activity);
        }
    }
}
