#include "settings.h"

#include <stdlib.h>

#include "fetch.h"

static char *adopt(struct cluster *cluster, const cJSON *data)
{
    cJSON *kinds = json_parse(span_of(or_empty(json_get_string(data, SETTINGS_JOB_KINDS))));
    cJSON *configuration =
        json_parse(span_of(or_empty(json_get_string(data, SETTINGS_CONFIGURATION))));
    char *error = kinds ? job_kinds_declare(kinds) : NULL;

    if (!error && configuration)
        error = configuration_decode(configuration, &cluster->configuration);
    if (!error)
        error = configuration_register_kinds(&cluster->configuration);
    cluster->own_namespace = xstrdup(json_get_string(data, SETTINGS_OWN_NAMESPACE));
    cJSON_Delete(kinds);
    cJSON_Delete(configuration);
    return error_wrap(error,
                      "this plugin may be older than the controller, whose settings it cannot use");
}

char *cluster_load_settings(struct cluster *cluster)
{
    cJSON *object;
    struct outcome outcome = fetch_object(cluster, SETTINGS_PATH, &object);

    cluster->settings_are_denied = outcome.status == 403;
    if (outcome.status == 403 || outcome.status == 404)
        string_replace(&outcome.error, NULL);

    char *error = object ? adopt(cluster, json_get(object, "data"))
                         : error_wrap(outcome.error, "cannot get the controller's settings at %s",
                                      cluster->client->server);
    cJSON_Delete(object);
    return error;
}
