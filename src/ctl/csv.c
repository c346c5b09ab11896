#include "ctl/csv.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "record/phrase.h"

/* Spreadsheets keep numbers as doubles, and round whatever is longer without a word. */
#define DIGITS_KEPT 15

static const struct column {
    const char *title;
    enum member member;
    bool in_tokens;
} columns[] = {
    {"seq", .member = MEMBER_SEQ},
    {"time", .member = MEMBER_TIME},
    {"watch", .member = MEMBER_WATCH},
    {"kind", .member = MEMBER_KIND},
    {"channel", .member = MEMBER_CHANNEL},
    {"direction", .member = MEMBER_DIRECTION},
    {"amount", .member = MEMBER_AMOUNT, .in_tokens = true},
    {"symbol", .member = MEMBER_SYMBOL},
    {"exact", .member = MEMBER_EXACT},
    {"base_units", .member = MEMBER_AMOUNT},
    {"sender", .member = MEMBER_SENDER},
    {"recipient", .member = MEMBER_RECIPIENT},
    {"memo", .member = MEMBER_MEMO},
    {"summary", .member = MEMBER_SUMMARY},
    {"height", .member = MEMBER_HEIGHT},
    {"txhash", .member = MEMBER_TXHASH},
    {"account", .member = MEMBER_ACCOUNT},
    {"contract", .member = MEMBER_CONTRACT},
    {"id", .member = MEMBER_ID},
    {"contact", .member = MEMBER_CONTACT},
};

static bool starts_formula(const char *text) {
    static const char *const signs[] = {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    text += strspn(text, " \"");
    if (isalnum((unsigned char)*text))
        return false;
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
    if (!isalpha((unsigned char)*text) &&
        (starts_formula(text) || would_lose_digits(text) || would_be_converted(text)))
        putchar('\'');
    if (!quoted) {
        fputs_unlocked(text, stdout);
        return;
    }
    for (const char *at = text; *at; at++) {
        putchar_unlocked(*at);
        if (*at == '"')
            putchar('"');
        if (*at == ';' && starts_formula(at + 1))
            putchar('\'');
    }
    putchar('"');
}

static char *cell_of(const struct record_view *record, const struct column *column) {
    if (!column->in_tokens)
        return record_view_text(record, column->member);
    AUTO_FREE char *digits = record_view_text(record, column->member);
    uint64_t decimals = 0;
    view_number(record->members[MEMBER_DECIMALS], &decimals);
    char *amount = phrase_amount(digits, (unsigned)decimals);
    return amount ? amount : copy_string("");
}

static void end_column(size_t i) {
    if (i + 1 < LENGTH(columns))
        putchar_unlocked(',');
    else
        fputs("\r\n", stdout);
}

/* Without a byte-order mark, Excel reads the file in the system's old code page. */
void csv_print_titles(void) {
    fputs("\uFEFF", stdout);
    for (size_t i = 0; i < LENGTH(columns); i++) {
        fputs(columns[i].title, stdout);
        end_column(i);
    }
}

void csv_print_record(const struct record_view *record) {
    for (size_t i = 0; i < LENGTH(columns); i++) {
        AUTO_FREE char *text = cell_of(record, &columns[i]);
        print_cell(text);
        end_column(i);
    }
}
