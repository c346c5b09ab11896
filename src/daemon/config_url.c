#include "daemon/config_url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "net/http.h"

#define FEED_PATH "/websocket"

static void url_cleanup(CURLU **url) {
    curl_url_cleanup(*url);
}

static bool part_is(CURLU *url, CURLUPart part, const char *expected) {
    AUTO_FREE char *text = http_url_part(url, part, 0);
    return text_equal(text, expected);
}

static void lower_host(CURLU *url) {
    AUTO_FREE char *host = must(http_url_part(url, CURLUPART_HOST, 0));
    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    curl_url_set(url, CURLUPART_HOST, host, 0);
}

static bool parse(CURLU *url, const char *text, const char *example, struct fault *fault) {
    const char *separator = strstr(text, "://");
    if (!separator || separator[3] == '/')
        return fail(fault, FAULT_INVALID, "is not a URL such as %s", example);
    if (strstr(separator + 1, "://"))
        return fail(fault, FAULT_INVALID, "takes one URL a line");
    if (strpbrk(text, "?#"))
        return fail(
            fault, FAULT_INVALID,
            "cannot have a query or fragment; in a password, write ? as %%3F and # as %%23");
    CURLUcode code = curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    if (code == CURLUE_OK && part_is(url, CURLUPART_PORT, "0"))
        code = CURLUE_BAD_PORT_NUMBER;
    if (code != CURLUE_OK)
        return fail(fault, FAULT_INVALID, "is not a URL such as %s: %s", example,
                    curl_url_strerror(code));
    lower_host(url);
    return true;
}

static void drop_trailing_slashes(char *text) {
    for (size_t length = strlen(text); length > 0 && text[length - 1] == '/'; length--)
        text[length - 1] = '\0';
}

static void drop_feed_path(CURLU *url) {
    AUTO_FREE char *path = must(http_url_part(url, CURLUPART_PATH, 0));
    drop_trailing_slashes(path);
    char *last = strrchr(path, '/');
    if (text_equal(last, FEED_PATH)) {
        last[1] = '\0';
        curl_url_set(url, CURLUPART_PATH, path, 0);
    }
}

static char *whole(CURLU *url, unsigned flags) {
    char *text = must(http_url_part(url, CURLUPART_URL, flags));
    drop_trailing_slashes(text);
    return text;
}

static char *endpoint(CURLU *url, const char *schemes, struct fault *fault) {
    if (part_is(url, CURLUPART_SCHEME, "https") || part_is(url, CURLUPART_SCHEME, "http"))
        return whole(url, CURLU_NO_DEFAULT_PORT);
    fail(fault, FAULT_INVALID, "must start with %s", schemes);
    return NULL;
}

char *config_rpc_url(const char *text, struct fault *fault) {
    AUTO(url_cleanup) CURLU *url = must(curl_url());
    if (!parse(url, text, "https://rpc.example.org", fault))
        return NULL;
    if (part_is(url, CURLUPART_SCHEME, "wss"))
        curl_url_set(url, CURLUPART_SCHEME, "https", 0);
    if (part_is(url, CURLUPART_SCHEME, "ws"))
        curl_url_set(url, CURLUPART_SCHEME, "http", 0);
    drop_feed_path(url);
    return endpoint(url, "https://, http://, wss:// or ws://", fault);
}

char *config_lcd_url(const char *text, struct fault *fault) {
    AUTO(url_cleanup) CURLU *url = must(curl_url());
    if (!parse(url, text, "https://lcd.example.org", fault))
        return NULL;
    return endpoint(url, "https:// or http://", fault);
}

static bool check_proxy(CURLU *url, struct fault *fault) {
    if (part_is(url, CURLUPART_SCHEME, "socks5"))
        return fail(fault, FAULT_INVALID,
                    "cannot be socks5://, which would look names up locally; write socks5h://");
    if (!part_is(url, CURLUPART_SCHEME, "socks5h") && !part_is(url, CURLUPART_SCHEME, "http"))
        return fail(fault, FAULT_INVALID, "must start with socks5h:// or http://");
    AUTO_FREE char *port = http_url_part(url, CURLUPART_PORT, 0);
    if (!port)
        return fail(fault, FAULT_INVALID, "needs a port, as in socks5h://127.0.0.1:9050");
    return part_is(url, CURLUPART_PATH, "/") || fail(fault, FAULT_INVALID, "cannot have a path");
}

char *config_proxy_url(const char *text, struct fault *fault) {
    AUTO(url_cleanup) CURLU *url = must(curl_url());
    if (!parse(url, text, "socks5h://127.0.0.1:9050", fault) || !check_proxy(url, fault))
        return NULL;
    return whole(url, 0);
}
