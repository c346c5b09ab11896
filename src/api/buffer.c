#include "api/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define SPARE_ROOM 1024

static void release(struct buffer *buffer) {
    if (buffer->storage)
        explicit_bzero(buffer->storage, buffer->end);
    free(buffer->storage);
    *buffer = (struct buffer){0};
}

void buffer_append(struct buffer *buffer, const char *bytes, size_t size) {
    if (!buffer->storage || size > buffer->capacity - buffer->end) {
        struct buffer larger = {.end = buffer_size(buffer)};
        larger.capacity = 2 * larger.end + size + SPARE_ROOM;
        larger.storage = must(malloc(larger.capacity));
        if (buffer->storage)
            memcpy(larger.storage, buffer_bytes(buffer), larger.end);
        release(buffer);
        *buffer = larger;
    }
    memcpy(buffer->storage + buffer->end, bytes, size);
    buffer->end += size;
}

void buffer_consume(struct buffer *buffer, size_t size) {
    buffer->start += size;
    if (buffer->start <= buffer_size(buffer) && buffer_size(buffer) > 0)
        return;
    struct buffer rest = {0};
    if (buffer_size(buffer) > 0)
        buffer_append(&rest, buffer_bytes(buffer), buffer_size(buffer));
    release(buffer);
    *buffer = rest;
}
