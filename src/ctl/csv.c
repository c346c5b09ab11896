#include "ctl/csv.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "ctl/output.h"

/* Spreadsheets keep numbers as doubles, and round whatever is longer without a word. */
#define DIGITS_KEPT 15

static const struct column {
    const char *title;
    const char *within, *key; /* the member; its key is the title unless given */
    bool in_tokens;
} columns[] = {
    {.title = "seq"},
    {.title = "time"},
    {.title = "watch"},
    {.title = "kind"},
    {.title = "channel"},
    {"direction", .within = "transfer"},
    {"amount", .within = "transfer", .in_tokens = true},
    {"symbol", .within = "transfer"},
    {"exact", .within = "transfer"},
    {"base_units", .within = "transfer", .key = "amount"},
    {"sender", .within = "data"},
    {"recipient", .within = "data"},
    {"memo", .within = "data"},
    {.title = "summary"},
    {.title = "height"},
    {.title = "txhash"},
    {.title = "account"},
    {.title = "contract"},
    {.title = "id"},
    {.title = "contact"},
};

static bool starts_formula(const char *text) {
    static const char *const signs[] = {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    text += strspn(text, " \"");
    for (size_t i = 0; i < LENGTH(signs); i++)
        if (strncmp(text, signs[i], strlen(signs[i])) == 0)
            return true;
    return false;
}

/* A number with too many digits, or with zeros in front as a reference in a memo may have. */
static bool would_lose_digits(const char *text) {
    if (text[strspn(text, "0123456789.")])
        return false;
    const char *significant = text + strspn(text, "0.");
    return strlen(significant) - (strchr(significant, '.') != NULL) > DIGITS_KEPT ||
           (text[0] == '0' && text[1] && text[1] != '.');
}

/* A reference such as 12E3 or 3/4 would become another number, or a date. */
static bool would_be_converted(const char *text) {
    return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.eE+-/:")] &&
           text[strspn(text, "0123456789.")];
}

/* An apostrophe makes a cell text. Where the list separator is a semicolon, a spreadsheet starts a
 * cell after each of those, quoted or not. */
static void print_cell(const char *text) {
    bool quoted = strpbrk(text, "\",;");
    if (quoted)
        putchar('"');
    if (starts_formula(text) || would_lose_digits(text) || would_be_converted(text))
        putchar('\'');
    for (const char *at = text; *at; at++) {
        putchar_unlocked(*at);
        if (*at == '"')
            putchar('"');
        if (*at == ';' && starts_formula(at + 1))
            putchar('\'');
    }
    if (quoted)
        putchar('"');
}

static char *cell_of(const json_t *record, const struct column *column) {
    const json_t *object = column->within ? json_object_get(record, column->within) : record;
    const char *key = column->key ? column->key : column->title;
    const json_t *value = json_object_get(object, key);
    if (column->in_tokens)
        return in_tokens(text_at(object, key), object);
    if (json_is_integer(value))
        return format("%" PRIu64, json_number_at(object, key));
    if (json_is_boolean(value))
        return copy_string(json_is_true(value) ? "true" : "false");
    return printable_at(object, key);
}

static const char *after_column(size_t i) {
    return i + 1 < LENGTH(columns) ? "," : "\r\n";
}

/* Without a byte-order mark, Excel reads the file in the system's old code page. */
void csv_print_titles(void) {
    fputs("\uFEFF", stdout);
    for (size_t i = 0; i < LENGTH(columns); i++)
        printf("%s%s", columns[i].title, after_column(i));
}

void csv_print_record(const json_t *record) {
    for (size_t i = 0; i < LENGTH(columns); i++) {
        AUTO_FREE char *text = cell_of(record, &columns[i]);
        print_cell(text);
        fputs(after_column(i), stdout);
    }
}
