#include "base/unix_socket.h"

#include <string.h>

bool unix_address(const char *path, struct sockaddr_un *ret, struct fault *fault) {
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!*path || strlen(path) >= sizeof(ret->sun_path))
        return fail(fault, FAULT_INVALID, "a socket's path has 1 to %zu bytes, unlike \"%s\"",
                    sizeof(ret->sun_path) - 1, path);
    memcpy(ret->sun_path, path, strlen(path) + 1);
    return true;
}

struct ucred unix_peer(int fd) {
    struct ucred peer = {.pid = -1, .uid = (uid_t)-1, .gid = (gid_t)-1};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
    return peer;
}
