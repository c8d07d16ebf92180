#include "api_services.h"

#include "cohortd/json_walk.h"
#include "question.h"

#define REQUEST_TIMEOUT (10 * SECOND)

struct api_service {
    struct api_services *services;
    char *name;
    struct kube_request *request;
    char *trouble; /* As last logged. */
};

struct api_services {
    struct kube_client *client;
    const struct config *config;
    char *bundle;
    VEC(struct api_service) all;
};

static void ask(struct api_service *service, struct kube_call call)
{
    char *path = xasprintf("/apis/apiregistration.k8s.io/v1/apiservices/%s", service->name);

    call.path = path;
    call.timeout = REQUEST_TIMEOUT;
    call.context = service;
    service->request = kube_send(service->services->client, &call);
    free(path);
}

static void end_check(struct api_service *service, const char *trouble)
{
    service->request = NULL;
    if (trouble && !string_equal(trouble, service->trouble))
        LOG_WARN("cannot register a visibility API; retrying", "apiService", service->name, "error",
                 trouble);
    string_replace(&service->trouble, xstrdup(trouble));
}

static void on_written(void *service, const struct kube_response *response)
{
    if (!response->error)
        LOG_INFO("visibility API registered", "apiService", ((struct api_service *)service)->name);
    end_check(service, response->error);
}

static void write_bundle(struct api_service *service, const cJSON *object)
{
    cJSON *patch = cJSON_CreateObject();

    json_copy_member(json_ensure_object(patch, "metadata"), json_get(object, "metadata"),
                     "resourceVersion");
    json_add_string(json_ensure_object(patch, "spec"), "caBundle", service->services->bundle);

    char *body = json_finish(patch);
    ask(service, (struct kube_call){"PATCH", .body = body, MERGE_PATCH, .done = on_written});
    free(body);
}

static void on_read(void *service_, const struct kube_response *response)
{
    struct api_service *service = service_;
    const struct config *config = service->services->config;
    cJSON *object = response->error ? NULL : json_parse(response->body);

    if (response->error)
        end_check(service, response->error);
    else if (!string_equal(text_at(object, "spec.service.namespace"), config->namespace) ||
             !string_equal(text_at(object, "spec.service.name"), config->webhook.service))
        end_check(service, "it leads to another Service than that of --webhook-service");
    else if (string_equal(text_at(object, "spec.caBundle"), service->services->bundle))
        end_check(service, NULL);
    else
        write_bundle(service, object);
    cJSON_Delete(object);
}

void api_services_check(struct api_services *services, const char *bundle)
{
    string_replace(&services->bundle, xstrdup(bundle));
    VEC_FOR_EACH (service, &services->all) {
        kube_cancel(service->request);
        service->request = NULL;
        if (bundle)
            ask(service, (struct kube_call){.done = on_read});
    }
}

struct api_services *api_services_create(struct kube_client *client, const struct config *config)
{
    struct api_services *services = xcalloc(1, sizeof *services);

    services->client = client;
    services->config = config;
    for (const struct served_api *api = served_apis; api->group; api++)
        VEC_PUSH(
            &services->all,
            (struct api_service){services, .name = xasprintf("%s.%s", api->version, api->group)});
    return services;
}

void api_services_free(struct api_services *services)
{
    api_services_check(services, NULL);
    VEC_FOR_EACH (service, &services->all) {
        free(service->name);
        free(service->trouble);
    }
    vec_free(&services->all);
    free(services);
}
