#include "cohortd/forks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cohortd/list.h"

#define LOWEST_PRIORITY 19
#define CHECK_INTERVAL 50
#define STREAMS 2 /* stdout and stderr */

struct forks {
    struct loop *loop;
    struct fork_limits limits;
    struct list waiting, running;
    size_t waiting_count, running_count;
    struct timer *starter;
    bool is_held;
};

struct child {
    struct list link;
    struct forks *forks;
    struct fork_task task;
    struct fork_result result;
    pid_t pid; /* 0 until it has started. */
    int64_t deadline;
    struct timer *check;
    uv_pipe_t pipes[STREAMS];
    int open_pipes, open_handles;
};

/* ---- In the child ---- */

/* One that stayed open here would not close when the parent closes it. Pipes stay, because libuv
 * locks its signals with one. */
static void close_sockets(void)
{
    DIR *folder = opendir("/proc/self/fd");

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        struct stat about;

        if (fd > STDERR_FILENO && fstat(fd, &about) == 0 && S_ISSOCK(about.st_mode))
            close(fd);
    }
    if (folder)
        closedir(folder);
}

static _Noreturn void work(const struct child *child, int ends[STREAMS][2])
{
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    /* In case the parent dies first. */
    alarm((unsigned)(2 * child->forks->limits.time / SECOND));
    if (!child->task.is_urgent)
        setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    dup2(ends[0][1], STDOUT_FILENO);
    dup2(ends[1][1], STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    close_sockets();

    int status = child->task.work(child->task.context);
    fflush(stdout);
    _exit(status);
}

/* ---- In the parent ---- */

static void on_closed(uv_handle_t *pipe)
{
    struct child *child = pipe->data;

    if (--child->open_handles == 0)
        free(child);
}

static void reap(struct child *child)
{
    int status = 0;

    if (child->result.error)
        kill(child->pid, SIGKILL);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!child->result.error && WIFSIGNALED(status))
        child->result.error = strsignal(WTERMSIG(status));
    child->result.status = WEXITSTATUS(status);
}

static void finish(struct child *child, const char *error)
{
    struct forks *forks = child->forks;

    child->result.error = error;
    list_remove(&child->link);
    if (child->pid) {
        reap(child);
        forks->running_count--;
    } else {
        forks->waiting_count--;
    }
    timer_free(child->check);
    timer_start(forks->starter, 0);
    child->task.done(child->task.context, &child->result);
    buf_free(&child->result.out);
    buf_free(&child->result.err);
    for (int i = 0; i < STREAMS; i++)
        uv_close((uv_handle_t *)&child->pipes[i], on_closed);
}

static void check(void *child_)
{
    struct child *child = child_;

    if (exchange_is_abandoned(child->task.asker))
        finish(child, FORK_ABANDONED);
    else if (child->pid && env_steady(&child->forks->loop->env) >= child->deadline)
        finish(child, "it took too long");
    else
        timer_start(child->check, CHECK_INTERVAL);
}

static struct buf *output_of(const uv_handle_t *pipe)
{
    struct child *child = pipe->data;

    return pipe == (uv_handle_t *)child->pipes ? &child->result.out : &child->result.err;
}

static void on_allocate(uv_handle_t *pipe, size_t size, uv_buf_t *room)
{
    struct buf *output = output_of(pipe);

    buf_reserve(output, size);
    *room = uv_buf_init(output->data + output->size, (unsigned)size);
}

static void on_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *room UNUSED)
{
    struct buf *output = output_of((uv_handle_t *)pipe);
    struct child *child = pipe->data;

    output->size += (size_t)MAX(0, size);
    output->data[output->size] = '\0';
    if (size >= 0)
        return;
    uv_read_stop(pipe);
    if (--child->open_pipes == 0)
        finish(child, NULL);
}

static void start(struct child *child)
{
    struct forks *forks = child->forks;
    int ends[STREAMS][2] = {{-1, -1}, {-1, -1}};

    fflush(stdout);
    pid_t pid = pipe2(ends[0], O_CLOEXEC) || pipe2(ends[1], O_CLOEXEC) ? -1 : fork();
    if (pid == 0)
        work(child, ends);

    int cause = errno;
    for (int i = 0; i < STREAMS && ends[i][0] >= 0; i++) {
        close(ends[i][1]);
        uv_pipe_open(&child->pipes[i], ends[i][0]);
        uv_read_start((uv_stream_t *)&child->pipes[i], on_allocate, on_read);
    }
    if (pid < 0) {
        finish(child, strerror(cause));
        return;
    }
    child->pid = pid;
    list_append(&forks->running, &child->link);
    forks->waiting_count--;
    forks->running_count++;
    child->deadline = env_steady(&forks->loop->env) + forks->limits.time;
}

/* From a timer, so that nothing is half done in the copy. */
static void start_waiting(void *forks_)
{
    struct forks *forks = forks_;

    while (!forks->is_held && forks->waiting_count && forks->running_count < forks->limits.running)
        start(LIST_FRONT(&forks->waiting, struct child, link));
}

bool forks_run(struct forks *forks, struct fork_task task)
{
    if (forks->waiting_count >= forks->limits.waiting)
        return false;

    struct child *child = xmalloc(sizeof *child);
    *child = (struct child){
        .forks = forks, .task = task, .open_pipes = STREAMS, .open_handles = STREAMS};
    child->check = timer_new(&forks->loop->env, check, child);
    timer_start(child->check, CHECK_INTERVAL);
    for (int i = 0; i < STREAMS; i++) {
        uv_pipe_init(&forks->loop->uv, &child->pipes[i], false);
        child->pipes[i].data = child;
    }
    list_append(&forks->waiting, &child->link);
    forks->waiting_count++;
    timer_start(forks->starter, 0);
    return true;
}

void forks_hold(struct forks *forks, bool is_held)
{
    forks->is_held = is_held;
    timer_start(forks->starter, 0);
}

struct forks *forks_create(struct loop *loop, struct fork_limits limits)
{
    struct forks *forks = xmalloc(sizeof *forks);

    *forks = (struct forks){.loop = loop, .limits = limits};
    list_init(&forks->waiting);
    list_init(&forks->running);
    forks->starter = timer_new(&loop->env, start_waiting, forks);
    return forks;
}

void forks_free(struct forks *forks)
{
    if (!forks)
        return;
    list_splice(&forks->running, &forks->waiting);
    LIST_FOR_EACH (child, &forks->running, struct child, link)
        finish(child, "it is stopping");
    timer_free(forks->starter);
    free(forks);
}
