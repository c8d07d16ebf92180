#include "input.h"

#include <errno.h>
#include <stdio.h>

#include "cohortd/file.h"

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "<stdin>" : path;
}

/* Not through /dev/stdin, which cannot be opened if it is a socket or another user's pipe. */
char *input_read(const char *path, size_t limit, struct buf *content)
{
    char chunk[4096];

    if (strcmp(path, "-") != 0)
        return file_read(path, limit, content);
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, stdin));) {
        if (content->size + size > limit)
            return xasprintf("it is larger than the limit of %zu MiB", limit >> 20);
        buf_append(content, chunk, size);
    }
    return ferror(stdin) ? xasprintf("cannot read: %s", strerror(errno)) : NULL;
}
