/* The queries for one piece of work on one watch, which all go to the same LCD.
 *
 * An LCD can replay a history or balance query, and so learn which blocks are the account's. This
 * file chooses the LCD for all of them: if one is trusted, no other is ever asked. */
#pragma once

#include "books/movements.h"
#include "books/parts.h"

bool books_have_trusted_lcd(const struct books_parts *parts);
/* Whether the watch's history may be read without the user asking, and can be. */
bool books_may_read_unasked(const struct books_parts *parts, const struct watch *watch);

typedef void lcd_session_step(void *context, const struct fault *fault);

struct lcd_session {
    struct books_parts *parts;
    char *subject;
    struct endpoint *endpoint; /* chosen by lcd_session_ask_height() */
    uint64_t as_of;            /* the height that it has reached */
    uint64_t scanned;          /* for the watch, when the session began */

    /* Private. */
    uint64_t started_at;
    lcd_session_step *done;
    void *context;
};

struct lcd_session lcd_session_new(struct books_parts *parts, const struct watch *watch);
void lcd_session_clear(struct lcd_session *session);

/* Fails if it has been removed or added again meanwhile, or is on no token. */
struct watch *lcd_session_watch(const struct lcd_session *session, struct fault *fault);

/* Sets `endpoint` and `as_of`, and fails if that LCD lags. A trusted one that is known to have
 * reached `needed` is not asked again. */
void lcd_session_ask_height(struct lcd_session *session, uint64_t needed, lcd_session_step *done,
                            void *context);

/* The highest height that both the watch's scan and the LCD had got through. */
uint64_t lcd_session_last_height(const struct lcd_session *session, const struct watch *watch);

/* Fails with "try later", and has the next session start with another LCD. */
bool lcd_session_fail_for_lag(const struct lcd_session *session, uint64_t lacking,
                              struct fault *fault);

/* After lcd_session_ask_height(), from the same LCD. */
void lcd_session_read_history(const struct lcd_session *session, uint64_t first, bool expects_few,
                              movements_batch *batch, movements_done *done, void *context);

/* Gives the amount, or NULL and a fault. It goes to the session's LCD if that has been chosen. */
typedef void lcd_session_balance(void *context, const char *amount, const struct fault *fault);
void lcd_session_ask_balance(struct lcd_session *session, lcd_session_balance *done, void *context);
