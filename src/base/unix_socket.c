#include "base/unix_socket.h"

#include <string.h>

#include "base/memory.h"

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

bool unix_peer_is_in(int fd, gid_t group) {
    socklen_t size = 0;
    /* Without room for the list, this gives its size. */
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    AUTO_FREE gid_t *groups = allocate(size + sizeof(gid_t));
    bool found = unix_peer(fd).gid == group;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
        for (size_t i = 0; i < size / sizeof(gid_t); i++)
            found = found || groups[i] == group;
    return found;
}
