#include "base/log.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

#define LINE_LIMIT 2048

static int lowest_priority = LOG_INFO;
static bool to_journal;

/* A terminal inherits JOURNAL_STREAM from its desktop session, so being set is not enough. */
static bool stderr_is_journal(void) {
    struct stat stream;
    if (fstat(STDERR_FILENO, &stream) < 0)
        return false;
    AUTO_FREE char *name = format("%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
    return text_equal(getenv("JOURNAL_STREAM"), name);
}

void log_setup(bool debug) {
    lowest_priority = debug ? LOG_DEBUG : LOG_INFO;
    to_journal = stderr_is_journal();
}

void log_at(int priority, const char *pattern, ...) {
    if (priority > lowest_priority)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    AUTO_FREE char *message = text_vformat(LINE_LIMIT, pattern, arguments);
    va_end(arguments);
    const char *label = priority == LOG_ERR       ? "error: "
                        : priority == LOG_WARNING ? "warning: "
                                                  : "";
    if (to_journal)
        fprintf(stderr, "<%d>%s\n", priority, message);
    else
        fprintf(stderr, "snip52d: %s%s\n", label, message);
}
