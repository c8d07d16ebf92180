#include "sender.h"

struct sent_write {
    struct list link;
    struct sender *sender;
    const struct write *write;
    struct kube_request *request;
};

void sender_init(struct sender *sender, struct kube_client *client, struct engine *engine,
                 struct timer *step)
{
    *sender = (struct sender){client, engine, .step = step};
    list_init(&sender->requests);
}

static void forget(struct sent_write *sent)
{
    list_remove(&sent->link);
    free(sent);
}

static void on_answer(void *sent_, const struct kube_response *response)
{
    struct sent_write *sent = sent_;
    struct sender *sender = sent->sender;

    engine_answer(sender->engine, sent->write, response, env_moment(sender->client->env));
    timer_hasten(sender->step, 0);
    forget(sent);
}

static void send_write(struct sender *sender, const struct write *write)
{
    struct sent_write *sent = xcalloc(1, sizeof *sent);
    char *path = xasprintf("%s%ctimeout=%dms&fieldManager=cohortd%s", write->path,
                           strchr(write->path, '?') ? '&' : '?', write->timeout,
                           write->is_strict ? "&fieldValidation=Strict" : "");
    struct kube_call call = {
        .method = write->method,
        .path = path,
        .body = write->body,
        .content_type = write->content_type,
        .timeout = write->timeout + SECOND,
        .done = on_answer,
        .context = sent,
    };

    sent->sender = sender;
    sent->write = write;
    sent->request = kube_send(sender->client, &call);
    list_append(&sender->requests, &sent->link);
    free(path);
}

void sender_run(struct sender *sender)
{
    for (const struct write *write; (write = engine_take_write(sender->engine));)
        send_write(sender, write);
    kube_set_at_ease(sender->client,
                     !write_queue_is_in_a_hurry(engine_write_queue(sender->engine)));
}

void sender_cancel(struct sender *sender)
{
    LIST_FOR_EACH (sent, &sender->requests, struct sent_write, link) {
        kube_cancel(sent->request);
        forget(sent);
    }
}
