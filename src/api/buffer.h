/* Bytes on their way from or to a socket. They may be secret, so they are wiped as they go. */
#pragma once

#include <stddef.h>

/* Zeroed, it is empty. */
struct buffer {
    char *storage;
    size_t start, end, capacity;
};

static inline size_t buffer_size(const struct buffer *buffer) {
    return buffer->end - buffer->start;
}

static inline const char *buffer_bytes(const struct buffer *buffer) {
    return buffer->storage + buffer->start;
}

void buffer_append(struct buffer *buffer, const char *bytes, size_t size);

/* Its memory stays in proportion to its size, which is what limits count. An empty one has none. */
void buffer_consume(struct buffer *buffer, size_t size);
