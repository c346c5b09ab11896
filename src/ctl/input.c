#include "ctl/input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "ctl/lines.h"

#define KEY_LIMIT (4 * KIB)

const char *input_name(const char *path) {
    return text_equal(path, "-") ? "standard input" : path;
}

bool input_unreadable(const char *path, struct fault *fault) {
    return fail(fault, FAULT_INVALID, "cannot read %s: %s", input_name(path), strerror(errno));
}

static bool too_large(const char *path, size_t limit, struct fault *fault) {
    return fail(fault, FAULT_INVALID, "%s is larger than the limit of %zu KiB", input_name(path),
                limit / KIB);
}

int input_open(const char *path, struct fault *fault) {
    int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        input_unreadable(path, fault);
    return fd;
}

/* `ret` has room for `limit` bytes and two more. */
static bool read_whole(const char *path, size_t limit, char *ret, size_t *ret_length,
                       struct fault *fault) {
    int fd = input_open(path, fault);
    if (fd < 0)
        return false;
    size_t length = 0;
    ssize_t size = 0;
    while (length <= limit && (size = read(fd, ret + length, limit + 1 - length)) > 0)
        length += (size_t)size;
    bool done =
        size < 0 ? input_unreadable(path, fault) : length <= limit || too_large(path, limit, fault);
    close(fd);
    *ret_length = length;
    return done;
}

static bool check_text(const char *text, size_t length, struct fault *fault) {
    json_auto_t *valid = strlen(text) == length ? json_string(text) : NULL;
    return valid || fail(fault, FAULT_INVALID, "not UTF-8 text; save it as that");
}

/* jansson quotes the input after " near", and that may be a secret. */
static const char *reason_of(json_error_t *error) {
    char *quotation = strstr(error->text, " near '");
    if (quotation)
        *quotation = '\0';
    return json_error_code(error) == json_error_null_character ? "text cannot hold NUL"
                                                               : error->text;
}

json_t *input_parse_object(char *text, size_t length, struct fault *fault) {
    if (!check_text(text, length, fault))
        return NULL;
    bool one_line = !strchr(text, '\n');
    const char *start = text_trim(text);
    json_error_t error;
    json_auto_t *value = json_loads(start, JSON_REJECT_DUPLICATES, &error);
    if (json_is_object(value))
        return json_incref(value);
    for (const char *skipped = text; skipped < start; skipped++)
        error.line += *skipped == '\n';
    if (value || !*start)
        fail(fault, FAULT_INVALID, "expected a JSON object, but found %s",
             value ? "an array" : "nothing");
    else if (one_line)
        fail(fault, FAULT_INVALID, "not JSON at column %d: %s", error.column, reason_of(&error));
    else
        fail(fault, FAULT_INVALID, "not JSON at line %d: %s", error.line, reason_of(&error));
    return NULL;
}

static json_t *from_source(json_t *value, const char *path, struct fault *fault) {
    if (!value)
        fail(fault, fault->kind, "%s: %s", input_name(path), fault->message);
    return value;
}

json_t *input_object(const char *path, size_t limit, struct fault *fault) {
    AUTO(wipe_indirect) char *text = allocate(limit + 2);
    size_t length;
    if (!read_whole(path, limit, text, &length, fault))
        return NULL;
    return from_source(input_parse_object(text, length, fault), path, fault);
}

static json_t *parse_key(char *text, size_t length, struct fault *fault) {
    if (!check_text(text, length, fault))
        return NULL;
    const char *key = text_trim(text);
    if (*key && !strpbrk(key, "\r\n"))
        return json_string(key);
    fail(fault, FAULT_INVALID,
         *key ? "expected the viewing key alone, on one line" : "no viewing key was given");
    return NULL;
}

static json_t *key_from_line(bool skip_blanks, struct fault *fault) {
    AUTO(lines_clear) struct lines lines = {.fd = STDIN_FILENO, .limit = KEY_LIMIT};
    struct line line;
    enum line_status status;
    size_t skipped = 0;
    while ((status = lines_next(&lines, &line)) == LINE_READ && skip_blanks &&
           line_is_blank(&line) && skipped < KEY_LIMIT)
        skipped += line.length + 1;
    switch (status) {
    case LINE_READ:
        return from_source(parse_key(line.text, line.length, fault), "-", fault);
    case LINE_END:
        fail(fault, FAULT_INVALID,
             "no viewing key on standard input; give one, or --viewing-key-file FILE");
        break;
    case LINE_TOO_LONG:
        too_large("-", KEY_LIMIT, fault);
        break;
    case LINE_FAILED:
        input_unreadable("-", fault);
        break;
    }
    return NULL;
}

static struct termios echoing;

static void restore_echo_and_end(int signal_number) {
    tcsetattr(STDIN_FILENO, TCSANOW, &echoing);
    raise(signal_number);
}

static json_t *key_from_prompt(struct fault *fault) {
    static const int endings[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = restore_echo_and_end, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < LENGTH(endings); i++)
        sigaction(endings[i], &action, NULL);
    struct termios silent = echoing;
    silent.c_lflag = (silent.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    /* A shell that resumes a suspended program would leave the echo on. */
    silent.c_cc[VSUSP] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &silent);
    fputs("Viewing key: ", stderr);
    json_t *key = key_from_line(false, fault);
    /* The flush keeps the rest of a paste from reaching the shell. */
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &echoing);
    return key;
}

json_t *input_viewing_key(const char *path, struct fault *fault) {
    bool from_stdin = !path || text_equal(path, "-");
    if (from_stdin && tcgetattr(STDIN_FILENO, &echoing) == 0)
        return key_from_prompt(fault);
    if (from_stdin)
        return key_from_line(true, fault);
    AUTO(wipe_indirect) char *text = allocate(KEY_LIMIT + 2);
    size_t length;
    if (!read_whole(path, KEY_LIMIT, text, &length, fault))
        return NULL;
    return from_source(parse_key(text, length, fault), path, fault);
}

bool input_confirm(const char *question) {
    fflush(stdout);
    fprintf(stderr, "%s [y/N] ", question);
    char line[64] = "";
    const char *answer = fgets(line, sizeof(line), stdin) ? text_trim(line) : "";
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

bool input_address(const char *text, const char *what, char ret[SNIP52_ADDRESS_MAX],
                   struct fault *fault) {
    struct snip52_error error;
    return snip52_address_normalize(text, ret, &error) == SNIP52_OK ||
           fail(fault, FAULT_INVALID, "%s: %s", what, error.text);
}
