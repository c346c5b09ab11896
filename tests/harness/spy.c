/* Preloaded into the daemon by spy.py. It notes lookups, connections and disk syncs in the folder
 * SNIP52_SPY, and holds one up for as long as that folder has a file named after its kind. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void note(const char *kind, const char *detail) {
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/log", getenv("SNIP52_SPY"));
    int log = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    dprintf(log, "%s %s\n", kind, detail);
    close(log);
    snprintf(path, sizeof(path), "%s/%s", getenv("SNIP52_SPY"), kind);
    while (access(path, F_OK) == 0)
        usleep(5000);
}

/* Every name is 127.0.0.1, so no resolver is ever asked. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **ret) {
    __typeof__(getaddrinfo) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    note("lookup", name);
    return real("127.0.0.1", service, hints, ret);
}

int connect(int fd, __CONST_SOCKADDR_ARG to, socklen_t size) {
    char host[NI_MAXHOST], port[NI_MAXSERV], detail[NI_MAXHOST + NI_MAXSERV];
    if (to.__sockaddr__->sa_family != AF_UNIX &&
        getnameinfo(to.__sockaddr__, size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0) {
        snprintf(detail, sizeof(detail), "%s:%s", host, port);
        note("connect", detail);
    }
    return (int)syscall(SYS_connect, fd, to.__sockaddr__, size);
}

int fsync(int fd) {
    note("sync", "all");
    return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fd) {
    note("sync", "data");
    return (int)syscall(SYS_fdatasync, fd);
}
