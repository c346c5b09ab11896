#include "ctl/lines.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define FIRST_CAPACITY (128 * 1024)

static char *find_line_feed(const struct lines *lines, size_t skipped) {
    size_t from = lines->start + skipped;
    return from < lines->end ? memchr(lines->buffer + from, '\n', lines->end - from) : NULL;
}

bool lines_ready(const struct lines *lines) {
    return find_line_feed(lines, 0);
}

/* Not with realloc(), which would leave a copy of a secret behind. */
static void make_room(struct lines *lines) {
    size_t held = lines->end - lines->start;
    char *old = lines->buffer;
    if (held == lines->capacity) {
        lines->capacity = old ? 2 * held : FIRST_CAPACITY;
        lines->buffer = allocate(lines->capacity + 1);
    }
    if (old)
        memmove(lines->buffer, old + lines->start, held);
    if (old != lines->buffer)
        wipe_and_free(old);
    lines->start = 0;
    lines->end = held;
}

static bool await_input(const struct lines *lines) {
    for (uint64_t now; (now = clock_now()) < lines->deadline;) {
        uint64_t left = (lines->deadline - now) / MILLISECOND + 1;
        struct pollfd input = {.fd = lines->fd, .events = POLLIN};
        if (poll(&input, 1, left < INT_MAX ? (int)left : INT_MAX) > 0)
            return true;
    }
    errno = ETIMEDOUT;
    return false;
}

static ssize_t fill(struct lines *lines) {
    if (lines->end == lines->capacity)
        make_room(lines);
    if (lines->deadline && !await_input(lines))
        return -1;
    ssize_t size = read(lines->fd, lines->buffer + lines->end, lines->capacity - lines->end);
    lines->end += size > 0 ? (size_t)size : 0;
    return size;
}

enum line_status lines_next(struct lines *lines, struct line *ret) {
    char *feed = find_line_feed(lines, 0);
    while (!feed && lines->end - lines->start <= lines->limit) {
        size_t searched = lines->end - lines->start;
        ssize_t size = fill(lines);
        if (size < 0)
            return LINE_FAILED;
        if (size == 0 && searched == 0)
            return LINE_END;
        if (size == 0)
            break;
        feed = find_line_feed(lines, searched);
    }
    ret->text = lines->buffer + lines->start;
    ret->length = feed ? (size_t)(feed - ret->text) : lines->end - lines->start;
    ret->complete = feed;
    ret->text[ret->length] = '\0';
    lines->start += ret->length + ret->complete;
    return ret->length > lines->limit ? LINE_TOO_LONG : LINE_READ;
}

bool line_is_blank(const struct line *line) {
    AUTO(wipe_indirect) char *copy = copy_string(line->text);
    return strlen(copy) == line->length && !*text_trim(copy);
}

void lines_clear(struct lines *lines) {
    wipe_and_free(lines->buffer);
    lines->buffer = NULL;
    lines->capacity = lines->start = lines->end = 0;
}
