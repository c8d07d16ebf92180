#include "listen.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

static int open_socket(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1,
        off = 0;
    if (fd < 0)
        return -1;

    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;

    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static char *listen_at(const char *host, const char *port, int *fd)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
    int result = getaddrinfo(host, port, &hints, &found);
    if (result)
        return xstrdup(gai_strerror(result));

    *fd = -1;
    for (const struct addrinfo *address = found; address && *fd < 0; address = address->ai_next)
        *fd = open_socket(address);

    char *error = *fd < 0 ? xstrdup(strerror(errno)) : NULL;
    freeaddrinfo(found);
    return error;
}

static int port_of(int fd)
{
    /* The port is at the same place in both families' addresses. */
    struct sockaddr_in6 address = {0};
    socklen_t size = sizeof address;

    getsockname(fd, (struct sockaddr *)&address, &size);
    return ntohs(address.sin6_port);
}

char *listen_on(const char *address, int *fd, int *port)
{
    const char *colon = strrchr(address, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")] ||
        strtol(colon + 1, NULL, 10) > UINT16_MAX)
        return xstrdup("must be HOST:PORT, such as 127.0.0.1:8080 or :8080");

    bool bracketed = address[0] == '[' && colon[-1] == ']';
    char *host = xstrndup(address + bracketed, (size_t)(colon - address) - (bracketed ? 2 : 0));
    char *error = listen_at(*host ? host : "::", colon + 1, fd);

    if (error && !*host)
        string_replace(&error, listen_at("0.0.0.0", colon + 1, fd)); /* No IPv6 here. */
    if (!error)
        *port = port_of(*fd);
    free(host);
    return error;
}
