#include "cohortd/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static char *read_with(const char *path, int flags, size_t limit, struct buf *content)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | flags);
    if (fd < 0)
        return xasprintf("cannot open %s: %s", path, strerror(errno));

    char *error = NULL;
    char chunk[4096];
    for (ssize_t size; !error && (size = read(fd, chunk, sizeof chunk));) {
        if (size < 0 && errno != EINTR)
            error = xasprintf("cannot read %s: %s", path, strerror(errno));
        else if (size > 0 && content->size + (size_t)size > limit)
            error = xasprintf("%s is larger than the limit of %zu bytes", path, limit);
        else if (size > 0)
            buf_append(content, chunk, (size_t)size);
    }
    close(fd);
    return error;
}

char *file_read(const char *path, size_t limit, struct buf *content)
{
    return read_with(path, 0, limit, content);
}

static bool is_below(const char *directory, const char *path)
{
    size_t size = strlen(directory);

    while (size && directory[size - 1] == '/')
        size--;
    return strncmp(path, directory, size) == 0 && path[size] == '/';
}

char *file_read_inside(const char *directory, const char *path, size_t limit, struct buf *content,
                       bool *refused)
{
    char *joined = path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", directory, path);
    char *root = realpath(directory, NULL);
    char *resolved = realpath(joined, NULL);
    int cause = errno;
    char *error;
    struct stat status;

    /* A missing path outside gets the same answer as a present one: nothing is revealed. */
    *refused = resolved ? !root || !is_below(root, resolved)
                        : !is_below(directory, joined) || strstr(joined, "/../");
    if (*refused) {
        error = xasprintf("%s leads outside %s", path, directory);
    } else if (!resolved) {
        error = xasprintf("cannot open %s: %s", joined, strerror(cause));
    } else if (lstat(resolved, &status) == 0 && !S_ISREG(status.st_mode)) {
        *refused = true;
        error = xasprintf("%s is not a regular file", path);
    } else {
        error = read_with(resolved, O_NOFOLLOW | O_NONBLOCK, limit, content);
    }
    free(resolved);
    free(root);
    free(joined);
    return error;
}
