#include "discovery.h"
#include "cohortd/random.h"

#include <stdlib.h>

#define INTERVAL (5 * SECOND)
#define REQUEST_TIMEOUT (10 * SECOND)

/* What the round so far says of one kind. */
struct finding {
    bool is_sought, is_in_doubt;
    atom api_version;
};

struct discovery {
    struct kube_client *client;
    struct discovery_options options;
    struct timer *timer;
    struct kube_request *request;
    unsigned failures;
    atom_vec versions; /* Of groups, whose resources are yet to be listed. */
    struct finding findings[];
};

static void ask(struct discovery *discovery, const char *path,
                void (*done)(void *discovery, const struct kube_response *response))
{
    struct kube_call call = {
        .path = path, .timeout = REQUEST_TIMEOUT, .done = done, .context = discovery};

    discovery->request = kube_send(discovery->client, &call);
}

static bool is_sought_in(const struct discovery *discovery, enum kind_id kind,
                         const char *api_version)
{
    struct span group = kind_group(kind_of(kind));

    return discovery->findings[kind].is_sought &&
           strncmp(api_version, group.data, group.size + 1) == 0;
}

static void end_round(struct discovery *discovery, bool failed)
{
    KIND_FOR_EACH (kind) {
        struct finding finding = discovery->findings[kind];

        discovery->findings[kind] = (struct finding){0};
        failed |= finding.is_in_doubt;
        if (finding.is_sought &&
            (!finding.is_in_doubt || string_equal(finding.api_version, kind_of(kind)->api_version)))
            discovery->options.found(discovery->options.context, kind, finding.api_version);
        atom_unref(finding.api_version);
    }
    discovery->failures = failed ? discovery->failures + 1 : 0;
    timer_start(discovery->timer, failed ? backoff_delay(discovery->failures, 100, INTERVAL,
                                                         env_random(discovery->client->env))
                                         : INTERVAL);
}

static void on_resources(void *discovery, const struct kube_response *response);

static void ask_for_next_version(struct discovery *discovery)
{
    discovery->request = NULL;
    if (!discovery->versions.count) {
        end_round(discovery, false);
        return;
    }

    char *path = xasprintf("/apis/%s", discovery->versions.items[0]);
    ask(discovery, path, on_resources);
    free(path);
}

static const char *find_plural(const cJSON *resources, const char *kind)
{
    const cJSON *resource;

    cJSON_ArrayForEach (resource, resources) {
        const char *name = json_get_string(resource, "name");

        if (name && !strchr(name, '/') && string_equal(json_get_string(resource, "kind"), kind))
            return name;
    }
    return NULL;
}

static void on_resources(void *discovery_, const struct kube_response *response)
{
    struct discovery *discovery = discovery_;
    atom api_version = discovery->versions.items[0];
    cJSON *list = response->error ? NULL : json_parse(response->body);

    KIND_FOR_EACH (kind) {
        struct finding *finding = &discovery->findings[kind];
        const char *plural = find_plural(json_get(list, "resources"), kind_of(kind)->name);

        if (!is_sought_in(discovery, kind, api_version))
            continue;
        finding->is_in_doubt |= !list && response->status != 404;
        if (plural &&
            (!finding->api_version || strcmp(api_version, kind_of(kind)->api_version) == 0)) {
            atom_assign(&finding->api_version, api_version);
            kind_correct_plural(kind, plural);
        }
    }
    cJSON_Delete(list);
    atom_unref(api_version);
    VEC_REMOVE(&discovery->versions, 0);
    ask_for_next_version(discovery);
}

static void note_version(struct discovery *discovery, const char *api_version)
{
    KIND_FOR_EACH (kind) {
        if (is_sought_in(discovery, kind, api_version)) {
            VEC_PUSH(&discovery->versions, atom_intern(api_version));
            return;
        }
    }
}

/* A group's versions come with the preferred one first. */
static void on_groups(void *discovery_, const struct kube_response *response)
{
    struct discovery *discovery = discovery_;
    cJSON *list = response->error ? NULL : json_parse(response->body);
    const cJSON *group, *version, *groups = json_get(list, "groups");

    discovery->request = NULL;
    if (!list) {
        end_round(discovery, true);
        return;
    }
    KIND_FOR_EACH (kind)
        discovery->findings[kind].is_sought =
            kind_of(kind)->optional &&
            discovery->options.is_sought(discovery->options.context, kind);
    cJSON_ArrayForEach (group, groups) {
        const cJSON *versions = json_get(group, "versions");

        cJSON_ArrayForEach (version, versions)
            note_version(discovery, or_empty(json_get_string(version, "groupVersion")));
    }
    cJSON_Delete(list);
    ask_for_next_version(discovery);
}

static void begin_round(void *discovery)
{
    ask(discovery, "/apis", on_groups);
}

struct discovery *discovery_start(struct kube_client *client,
                                  const struct discovery_options *options)
{
    struct discovery *discovery =
        xcalloc(1, sizeof *discovery + kind_count() * sizeof *discovery->findings);

    discovery->client = client;
    discovery->options = *options;
    discovery->timer = timer_new(client->env, begin_round, discovery);
    timer_start(discovery->timer, 0);
    return discovery;
}

void discovery_free(struct discovery *discovery)
{
    if (!discovery)
        return;
    kube_cancel(discovery->request);
    timer_free(discovery->timer);
    atoms_free(&discovery->versions);
    KIND_FOR_EACH (kind)
        atom_unref(discovery->findings[kind].api_version);
    free(discovery);
}
