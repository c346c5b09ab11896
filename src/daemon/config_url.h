/* The URLs in the configuration. No message quotes one, since it may hold credentials. */
#pragma once

#include "base/fault.h"

/* `text` is a URL and then any number of "header=Name: value". Each gives an entry of a `url_list`,
 * or NULL. */
char *config_rpc_url(const char *text, struct fault *fault);
char *config_lcd_url(const char *text, struct fault *fault);

/* Each gives a URL for libcurl, or NULL. */
char *config_hook_url(const char *text, struct fault *fault);
char *config_proxy_url(const char *text, struct fault *fault);
