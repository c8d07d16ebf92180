#include "publisher.h"
#include "cohortd/random.h"

#include <stdlib.h>

#define ROUND_INTERVAL (60 * SECOND)
#define REQUEST_TIMEOUT (10 * SECOND)
#define FAILURES_UNTIL_WARNING 4

struct publisher {
    struct kube_client *client;
    const struct manager *manager;
    const cJSON *data;
    struct timer *timer;
    struct kube_request *request;
    unsigned failures;
};

static void ask(struct publisher *publisher, struct kube_call call)
{
    call.timeout = REQUEST_TIMEOUT;
    call.context = publisher;
    publisher->request = kube_send(publisher->client, &call);
}

static void end_round(void *publisher_, const struct kube_response *response)
{
    struct publisher *publisher = publisher_;

    /* A role from before there were settings may not look, and then there is nothing to remove. */
    bool failed = response->error &&
                  (publisher->data || (response->status != 403 && response->status != 404));

    publisher->request = NULL;
    publisher->failures = failed ? publisher->failures + 1 : 0;
    if (publisher->failures == FAILURES_UNTIL_WARNING && publisher->data)
        LOG_WARN("cannot publish the settings, so kubectl cohort will not know them", "error",
                 response->error);
    if (failed)
        timer_start(publisher->timer, backoff_delay(publisher->failures, 200, ROUND_INTERVAL,
                                                    env_random(publisher->client->env)));
    else if (publisher->data)
        timer_start(publisher->timer, ROUND_INTERVAL);
}

/* An apply, since a role can be limited to creating one name only that way. */
static void apply(struct publisher *publisher)
{
    cJSON *object = cJSON_CreateObject();

    json_add_string(object, "apiVersion", "v1");
    json_add_string(object, "kind", "ConfigMap");
    json_set_at(object, "metadata.name", cJSON_CreateString(SETTINGS_NAME));
    json_set(object, "data", cJSON_Duplicate(publisher->data, true));

    char *body = json_finish(object);
    ask(publisher, (struct kube_call){"PATCH", SETTINGS_PATH "?fieldManager=cohortd&force=true",
                                      body, "application/apply-patch+yaml", .done = end_round});
    free(body);
}

static void on_read(void *publisher_, const struct kube_response *response)
{
    struct publisher *publisher = publisher_;
    cJSON *stored = response->error ? NULL : json_parse(response->body);

    if (stored && !publisher->data)
        ask(publisher, (struct kube_call){"DELETE", SETTINGS_PATH, .done = end_round});
    else if (publisher->data && (stored || response->status == 404) &&
             !cJSON_Compare(json_get(stored, "data"), publisher->data, true))
        apply(publisher);
    else
        end_round(publisher, response);
    cJSON_Delete(stored);
}

static void begin_round(void *publisher_)
{
    struct publisher *publisher = publisher_;

    if (engine_is_leading(manager_engine(publisher->manager)) &&
        !manager_is_stopping(publisher->manager))
        ask(publisher, (struct kube_call){.path = SETTINGS_PATH, .done = on_read});
}

void publisher_refresh(struct publisher *publisher)
{
    if (publisher && !publisher->request)
        timer_start(publisher->timer, 0);
}

struct publisher *publisher_start(struct kube_client *client, const struct manager *manager,
                                  const cJSON *data)
{
    struct publisher *publisher = xmalloc(sizeof *publisher);

    *publisher = (struct publisher){client, manager, data,
                                    .timer = timer_new(client->env, begin_round, publisher)};
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    if (publisher) {
        kube_cancel(publisher->request);
        timer_free(publisher->timer);
        free(publisher);
    }
}
