/* Lines of bounded length from a descriptor, without a copy. Set `fd` and `limit`; zero the rest.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lines {
    int fd;
    size_t limit;
    uint64_t deadline; /* on clock_now(), or 0 for none */
    char *buffer;
    size_t capacity, start, end;
};

struct line {
    char *text; /* with a terminator in place of the line feed; good until the next call */
    size_t length;
    bool complete; /* it had a line feed */
};

enum line_status {
    LINE_READ,
    LINE_END,
    LINE_TOO_LONG, /* more than `limit` bytes were dropped, and `complete` tells if that was all */
    LINE_FAILED,   /* see errno, which is ETIMEDOUT past the deadline */
};

enum line_status lines_next(struct lines *lines, struct line *ret);

/* Whether lines_next() has a line without reading. */
bool lines_ready(const struct lines *lines);

bool line_is_blank(const struct line *line);

/* Wipes the buffer, and leaves the descriptor open. */
void lines_clear(struct lines *lines);
