#include "fake.h"

#include <stdio.h>

static int64_t fake_now(const struct env *env)
{
    return ((const struct fake *)env)->now;
}

static uint64_t no_jitter(struct env *env UNUSED)
{
    return 0;
}

static struct kube_request *send_request(struct kube_client *client, const struct kube_call *call)
{
    struct fake *fake = (struct fake *)client->env;

    assert_null(fake->call.done);
    fake->call = *call;
    snprintf(fake->text, sizeof fake->text, "%s %s %s", call->method ? call->method : "GET",
             call->path, or_empty(call->body));
    return &fake->request;
}

static void cancel(struct kube_request *request)
{
    ((struct fake *)request->client->env)->call.done = NULL;
}

void fake_init(struct fake *fake)
{
    static const struct env_class env_class = {fake_now, fake_now, no_jitter};
    static const struct kube_client_class client_class = {send_request, .cancel = cancel};

    *fake =
        (struct fake){.client = {&client_class, &fake->env, "fake"}, .request = {&fake->client}};
    env_init(&fake->env, &env_class);
}

void fake_destroy(struct fake *fake)
{
    assert_null(fake->call.done);
    assert_true(env_next_timer(&fake->env) == NEVER);
    heap_clear(&fake->env.timers);
}

void fake_wait(struct fake *fake, int64_t duration)
{
    int64_t end = fake->now + duration;

    while (env_next_timer(&fake->env) <= end) {
        fake->now = MAX(fake->now, env_next_timer(&fake->env));
        env_run_timers(&fake->env);
    }
    fake->now = end;
}

const char *fake_request(struct fake *fake)
{
    fake_wait(fake, 0);
    return fake->call.done ? fake->text : "";
}

static char *requote(const char *text)
{
    char *copy = xstrdup(text);

    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

void fake_stream(struct fake *fake, const char *data)
{
    char *text = requote(data);

    fake->call.receive(fake->call.context, span_of(text));
    free(text);
}

void fake_answer(struct fake *fake, int status, const char *body)
{
    assert_true(*fake_request(fake));

    struct kube_call call = fake->call;
    char *text = requote(body);

    if (call.receive && status == 200)
        fake_stream(fake, body);
    fake->call.done = NULL;
    call.done(call.context,
              &(struct kube_response){status ? KUBE_ANSWERED : KUBE_TIMED_OUT, status,
                                      span_of(text), .error = status == 200 ? NULL : "failed"});
    free(text);
}
