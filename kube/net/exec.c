#include "exec.h"

#include <unistd.h>

#include "cohortd/clock.h"
#include "cohortd/env.h"
#include "cohortd/yaml.h"

#define EXEC_TIMEOUT (30 * SECOND)
#define OUTPUT_MAX_BYTES (1 << 20)

struct exec_run {
    uv_process_t process;
    uv_pipe_t output;
    struct timer *timer;
    const struct kube_config *config;
    void (*done)(void *context, const struct exec_credential *credential, const char *error);
    void *context;
    struct buf text;
    char chunk[4096];
    char *error;
    bool detached, running, reading, ended;
    int open_handles;
};

typedef VEC(char *) string_vec;

struct reply {
    char *api_version;
    struct exec_credential credential;
};

static const struct field reply_fields[] = {
    {FIELD("apiVersion", STRING, struct reply, api_version)},
    {FIELD_NESTED("status", {FIELD("token", STRING, struct reply, credential.token)},
                  {FIELD("clientCertificateData", STRING, struct reply, credential.certificate)},
                  {FIELD("clientKeyData", STRING, struct reply, credential.key)},
                  {FIELD("expirationTimestamp", TIME, struct reply, credential.expires)})},
    {0},
};

static char *parse_reply(const struct exec_run *run, struct reply *reply)
{
    const struct exec_credential *credential = &reply->credential;
    cJSON *documents;
    char *error = yaml_read(buf_span(&run->text), &documents);

    if (!error)
        error = documents->child ? schema_decode(reply_fields, documents->child, reply)
                                 : xstrdup("it is empty");
    cJSON_Delete(documents);
    if (error)
        return error_wrap(error, "its output is not an ExecCredential");
    if (!string_equal(reply->api_version, run->config->exec.api_version))
        return xasprintf("its output must have apiVersion %s", run->config->exec.api_version);
    if (!credential->certificate != !credential->key || (!credential->token && !credential->key))
        return xstrdup("its output has neither a token nor a certificate with a key");
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct exec_run *run = handle->data;

    if (--run->open_handles == 0) {
        buf_free(&run->text);
        free(run->error);
        free(run);
    }
}

void exec_cancel(struct exec_run *run)
{
    if (!run)
        return;
    run->ended = true;
    timer_free(run->timer);
    uv_close((uv_handle_t *)&run->output, on_closed);
    /* A running process keeps its handle until it has been reaped. */
    if (run->running)
        uv_kill(run->detached ? -run->process.pid : run->process.pid, SIGKILL);
    else if (run->process.type == UV_PROCESS)
        uv_close((uv_handle_t *)&run->process, on_closed);
}

static void finish(void *run_)
{
    struct exec_run *run = run_;
    struct reply reply = {0};

    if (!run->error)
        run->error = run->running || run->reading ? xstrdup("no answer within 30 s")
                                                  : parse_reply(run, &reply);
    run->error = error_wrap(run->error, "exec plugin %s", run->config->exec.command);
    exec_cancel(run);
    run->done(run->context, run->error ? NULL : &reply.credential, run->error);
    if (!run->error)
        reply.credential = (struct exec_credential){0};
    schema_free(reply_fields, &reply);
}

static void finish_if_over(struct exec_run *run)
{
    if (run->error || (!run->running && !run->reading))
        timer_start(run->timer, 0);
}

static void on_exited(uv_process_t *process, int64_t status, int signal)
{
    struct exec_run *run = process->data;

    run->running = false;
    if (run->ended) {
        uv_close((uv_handle_t *)process, on_closed);
        return;
    }
    if (status || signal)
        string_replace(&run->error, xasprintf("%s %d", signal ? "killed by signal" : "exit status",
                                              signal ? signal : (int)status));
    finish_if_over(run);
}

static void on_alloc(uv_handle_t *handle, size_t suggested UNUSED, uv_buf_t *buffer)
{
    struct exec_run *run = handle->data;
    *buffer = uv_buf_init(run->chunk, sizeof run->chunk);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct exec_run *run = stream->data;

    if (size > 0)
        buf_append(&run->text, buffer->base, (size_t)size);
    if (run->text.size > OUTPUT_MAX_BYTES)
        string_replace(&run->error, xstrdup("it printed more than 1 MiB"));
    if (size < 0 || run->error) {
        uv_read_stop(stream);
        run->reading = false;
        finish_if_over(run);
    }
}

static bool is_interactive(const struct kube_config *config)
{
    return config->attended && !string_equal(config->exec.interactive_mode, "Never") &&
           isatty(STDIN_FILENO);
}

static void add_flag(cJSON *object, const char *name, bool is_set)
{
    if (is_set)
        cJSON_AddTrueToObject(object, name);
}

static char *exec_info(const struct kube_config *config)
{
    cJSON *info = cJSON_CreateObject();

    json_add_string(info, "apiVersion", config->exec.api_version);
    json_add_string(info, "kind", "ExecCredential");
    cJSON *spec = cJSON_AddObjectToObject(info, "spec");
    cJSON_AddBoolToObject(spec, "interactive", is_interactive(config));
    if (config->exec.provide_cluster_info) {
        cJSON *cluster = cJSON_AddObjectToObject(spec, "cluster");
        char *ca = config->ca.text ? base64_encode(span_of(config->ca.text)) : NULL;

        json_add_string(cluster, "server", config->server);
        json_add_string(cluster, "tls-server-name", config->server_name);
        json_add_string(cluster, "proxy-url", config->proxy);
        json_add_string(cluster, "certificate-authority-data", ca);
        add_flag(cluster, "insecure-skip-tls-verify", config->insecure);
        add_flag(cluster, "disable-compression", config->disable_compression);
        cJSON_AddRawToObject(cluster, "config",
                             config->exec.cluster_config ? config->exec.cluster_config : "null");
        free(ca);
    }
    return json_finish(info);
}

static void set_variable(string_vec *environment, const char *name, const char *value)
{
    char *entry = xasprintf("%s=%s", or_empty(name), or_empty(value));

    VEC_FOR_EACH (old, environment) {
        if (strncmp(*old, entry, strlen(or_empty(name)) + 1) == 0) {
            string_replace(old, entry);
            return;
        }
    }
    VEC_PUSH(environment, entry);
}

static int spawn(struct loop *loop, struct exec_run *run, int output)
{
    const struct exec_config *exec = &run->config->exec;
    string_vec args = {0}, environment = {0};
    char *info = exec_info(run->config);

    VEC_PUSH(&args, exec->command);
    VEC_FOR_EACH (arg, &exec->args)
        VEC_PUSH(&args, (char *)*arg);
    VEC_PUSH(&args, NULL);
    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(&environment, xstrdup(*entry));
    VEC_FOR_EACH (variable, &exec->env)
        set_variable(&environment, variable->name, variable->value);
    set_variable(&environment, "KUBERNETES_EXEC_INFO", info);
    VEC_PUSH(&environment, NULL);

    uv_stdio_container_t stdio[] = {
        {.flags = is_interactive(run->config) ? UV_INHERIT_FD : UV_IGNORE, .data.fd = STDIN_FILENO},
        {.flags = UV_INHERIT_FD, .data.fd = output},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
    };
    uv_process_options_t options = {
        .exit_cb = on_exited,
        .flags = run->detached ? UV_PROCESS_DETACHED : 0,
        .file = exec->command,
        .args = args.items,
        .env = environment.items,
        .stdio_count = ARRAY_SIZE(stdio),
        .stdio = stdio,
    };
    int result = uv_spawn(&loop->uv, &run->process, &options);

    VEC_FOR_EACH (entry, &environment)
        free(*entry);
    vec_free(&environment);
    vec_free(&args);
    free(info);
    return result;
}

/* libuv would give it a socket, which a script cannot open as /dev/stdout. */
static int spawn_with_pipe(struct loop *loop, struct exec_run *run)
{
    uv_file ends[2];
    int result = uv_pipe(ends, UV_NONBLOCK_PIPE, 0);
    if (result)
        return result;

    uv_pipe_open(&run->output, ends[0]);
    result = spawn(loop, run, ends[1]);
    run->open_handles++;
    close(ends[1]);
    return result;
}

struct exec_run *exec_start(struct loop *loop, const struct kube_config *config,
                            void (*done)(void *context, const struct exec_credential *credential,
                                         const char *error),
                            void *context)
{
    struct exec_run *run = xmalloc(sizeof *run);

    *run = (struct exec_run){.config = config, .done = done, .context = context, .open_handles = 1};
    /* In a group of its own, a wrapper script's children can be ended with it. But it would lose
     * the terminal, which a person may need in order to log in, for as long as that takes. */
    run->detached = !config->attended;
    run->timer = timer_new(&loop->env, finish, run);
    uv_pipe_init(&loop->uv, &run->output, 0);

    if (string_equal(config->exec.interactive_mode, "Always") && !is_interactive(config)) {
        run->error = xstrdup("interactiveMode is Always, but standard input is not a terminal");
    } else {
        int result = spawn_with_pipe(loop, run);
        const char *hint = result == UV_ENOENT ? config->exec.install_hint : NULL;

        if (result)
            run->error = xasprintf("cannot be run: %s%s%s", uv_strerror(result), hint ? ". " : "",
                                   or_empty(hint));
    }
    run->process.data = run->output.data = run;
    run->running = run->reading = !run->error;
    if (run->running)
        uv_read_start((uv_stream_t *)&run->output, on_alloc, on_read);
    if (run->error || !config->attended)
        timer_start(run->timer, run->error ? 0 : EXEC_TIMEOUT);
    return run;
}
