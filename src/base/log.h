/* One line on standard error for each message, with its priority when that goes to the journal.
 * No level may carry a secret, an account, an amount, a counterparty or a matched transaction.
 *
 *   error    the daemon cannot do its job until someone acts
 *   warning  something failed and is being retried or worked around
 *   info     a change of state that an operator would want to see
 *   debug    requests and heights */
#pragma once

#include <stdbool.h>
#include <syslog.h>

/* Call before any thread starts. */
void log_setup(bool debug);

void log_at(int priority, const char *pattern, ...) __attribute__((format(printf, 2, 3)));

#define log_error(...) log_at(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_DEBUG, __VA_ARGS__)
