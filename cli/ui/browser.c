/* Every local user can read a command line. So the browser is given a private file, which leads on
 * to the address. */
#include "browser.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "../output/terminal.h"

#define SUFFIX ".html"

struct browser {
    uv_process_t process;
    char *file;
};

static void warn(const char *cause)
{
    tell("Warning: cannot open a browser (%s), so open the address yourself", cause);
}

static char *write_redirect(const char *address)
{
    char folder[PATH_MAX] = "/tmp";

    uv_os_tmpdir(folder, &(size_t){sizeof folder});

    char *file = xasprintf("%s/kubectl-cohort-XXXXXX" SUFFIX, folder);
    int fd = mkstemps(file, strlen(SUFFIX));
    if (fd < 0) {
        warn(strerror(errno));
        free(file);
        return NULL;
    }
    dprintf(fd, "<!doctype html><meta http-equiv=\"refresh\" content=\"0; url=%s\">\n", address);
    close(fd);
    return file;
}

static void on_exit_of(uv_process_t *process UNUSED, int64_t status, int signal UNUSED)
{
    if (status)
        warn("its command failed");
}

struct browser *browser_open(struct loop *loop, const char *address)
{
    char *file = write_redirect(address), *program = getenv("BROWSER");
    if (!file)
        return NULL;

    struct browser *browser = xcalloc(1, sizeof *browser);
    char *arguments[] = {program && *program ? program : "xdg-open", file, NULL};
    int result = uv_spawn(
        &loop->uv, &browser->process,
        &(uv_process_options_t){on_exit_of, arguments[0], arguments, .flags = UV_PROCESS_DETACHED});

    if (result)
        warn(uv_strerror(result));
    browser->file = file;
    return browser;
}

static void on_closed(uv_handle_t *process)
{
    free(CONTAINER_OF(process, struct browser, process));
}

void browser_forget(struct browser *browser)
{
    if (browser) {
        unlink(browser->file);
        free(browser->file);
        uv_close((uv_handle_t *)&browser->process, on_closed);
    }
}
