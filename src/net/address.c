#include "net/address.h"

#include <ctype.h>
#include <libpsl.h>
#include <snip52/encoding.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "net/http.h"

#define NAME_LIMIT 200
#define QUOTABLE_SIZE 4096
/* Servers echo a key cut short or escaped, so any run of this many of its characters is hidden. */
#define SECRET_PIECE 8
/* A part of a URL is taken for a key by its length alone from here on. Companies' own domain names
 * run longer than the words in front of them and in paths. */
#define KEY_LENGTH 16
#define DOMAIN_KEY_LENGTH 24

static size_t without_final_slashes(const char *path) {
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    return length;
}

static size_t count_digits_and_capitals(const char *text, size_t length) {
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += isdigit((unsigned char)text[i]) || isupper((unsigned char)text[i]);
    return count;
}

static void keep_secret(struct address *address, char *secret) {
    address->secrets = grow(address->secrets, address->secret_count, sizeof(char *));
    address->secrets[address->secret_count++] = secret;
}

/* Short words, as in "?chain=secret", are no keys, and hiding them would garble every message. */
static void add_secret(struct address *address, const char *text, size_t length) {
    if (length < (count_digits_and_capitals(text, length) > 0 ? 4 : 7))
        return;
    keep_secret(address, must(strndup(text, length)));
    char *decoded = must(curl_easy_unescape(NULL, text, (int)length, NULL));
    if (strlen(decoded) < length && *decoded)
        keep_secret(address, copy_string(decoded));
    curl_free(decoded);
}

static bool looks_like_key(const char *part, size_t length, size_t key_length) {
    return length >= key_length || memchr(part, '=', length) ||
           (length >= 8 && count_digits_and_capitals(part, length) >= 2);
}

/* A host name or path with "..." for each part that looks like a key. Those become secrets. */
static char *hide_keys(struct address *address, const char *text, char separator) {
    char *shown = allocate(3 * strlen(text) + 1), *to = shown;
    for (const char *part = text; *part;) {
        const char *end = strchrnul(part, separator);
        size_t length = (size_t)(end - part);
        bool domain = separator == '.' && (!*end || !strchr(end + 1, '.'));
        if (looks_like_key(part, length, domain ? DOMAIN_KEY_LENGTH : KEY_LENGTH)) {
            add_secret(address, part, length);
            to = stpcpy(to, separator == '.' ? "***" : "...");
        } else {
            to = mempcpy(to, part, length);
        }
        *to++ = *end;
        part = *end ? end + 1 : end;
    }
    return shown;
}

static void add_query_secrets(struct address *address, const char *query) {
    for (const char *pair = query; *pair;) {
        const char *end = strchrnul(++pair, '&');
        const char *equals = memchr(pair, '=', (size_t)(end - pair));
        /* A key may stand alone, with base64's padding at its end. */
        const char *value = equals && equals + strspn(equals, "=") < end ? equals + 1 : pair;
        add_secret(address, value, (size_t)(end - value));
        pair = end;
    }
}

static void add_header(struct address *address, const char *line) {
    const char *last_word = strrchr(line, ' ') + 1, *value = strchr(line, ' ') + 1;
    /* An authorization's first word is its scheme, such as "Bearer". */
    const char *secret = strcasestr(line, "Authorization:") ? last_word : value;
    add_secret(address, secret, strlen(secret));
    address->headers = must(curl_slist_append(address->headers, line));
}

/* As a header, it serves libcurl and libwebsockets alike. */
static void add_password(struct address *address, CURLU *url) {
    AUTO(wipe_indirect) char *user = http_url_part(url, CURLUPART_USER, CURLU_URLDECODE);
    AUTO(wipe_indirect) char *password = http_url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE);
    if (!user)
        return;
    add_secret(address, user, strlen(user));
    if (password)
        add_secret(address, password, strlen(password));
    AUTO(wipe_indirect) char *pair = format("%s:%s", user, password ? password : "");
    AUTO(wipe_indirect) char *encoded = must(snip52_base64_encode((uint8_t *)pair, strlen(pair)));
    AUTO(wipe_indirect) char *line = format("Authorization: Basic %s", encoded);
    add_header(address, line);
}

static char *operator_key(const char *host, const char *port_suffix) {
    size_t length = strlen(host);
    AUTO_FREE char *name = must(strndup(host, host[length - 1] == '.' ? length - 1 : length));
    const char *last_dot = strrchr(name, '.');
    bool is_name = last_dot && isalpha((unsigned char)last_dot[1]);
    const char *domain = is_name ? psl_registrable_domain(psl_builtin(), name) : NULL;
    return domain ? copy_string(domain) : format("%s%s", name, port_suffix);
}

static void read_path(struct address *address, CURLU *url, bool socket_scheme) {
    char *path = address->path = must(http_url_part(url, CURLUPART_PATH, 0));
    size_t length = without_final_slashes(path), suffix = strlen(ADDRESS_SOCKET_PATH);
    bool has_suffix =
        length >= suffix && memcmp(path + length - suffix, ADDRESS_SOCKET_PATH, suffix) == 0;
    if (socket_scheme || has_suffix)
        address->socket_path = copy_string(path);
    if (has_suffix)
        path[MAX(length - suffix, 1)] = '\0';
}

static void read_url(struct address *address, CURLU *url) {
    AUTO_FREE char *scheme = must(http_url_part(url, CURLUPART_SCHEME, 0));
    bool socket_scheme = text_equal(scheme, "ws") || text_equal(scheme, "wss");
    if (socket_scheme) {
        replace_string(&scheme, text_equal(scheme, "wss") ? "https" : "http");
        curl_url_set(url, CURLUPART_SCHEME, scheme, 0);
    }
    AUTO_FREE char *host = must(http_url_part(url, CURLUPART_HOST, 0));
    AUTO_FREE char *port = http_url_part(url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    AUTO_FREE char *port_suffix = port ? format(":%s", port) : copy_string("");
    AUTO(wipe_indirect) char *query = http_url_part(url, CURLUPART_QUERY, 0);
    address->origin = format("%s://%s%s", scheme, host, port_suffix);
    address->query = query && *query ? format("?%s", query) : copy_string("");
    address->operator_key = operator_key(host, port_suffix);
    read_path(address, url, socket_scheme);
    add_query_secrets(address, address->query);

    AUTO_FREE char *shown_host = *host == '[' ? copy_string(host) : hide_keys(address, host, '.');
    AUTO_FREE char *shown_path = hide_keys(address, address->path, '/');
    AUTO_FREE char *name = format("%s://%s%s%.*s", scheme, shown_host, port_suffix,
                                  (int)without_final_slashes(shown_path), shown_path);
    address->name = text_printable(name, strlen(name), NAME_LIMIT);
}

struct address *address_new(const char *entry) {
    struct address *address = NEW(struct address);
    AUTO(wipe_indirect) char *lines = copy_string(entry);
    AUTO(http_url_cleanup) CURLU *url = must(curl_url());
    char *rest = lines;
    curl_url_set(url, CURLUPART_URL, strsep(&rest, "\n"), CURLU_NON_SUPPORT_SCHEME);
    read_url(address, url);
    while (rest)
        add_header(address, strsep(&rest, "\n"));
    if (!http_headers_have(address->headers, "Authorization"))
        add_password(address, url);
    return address;
}

void address_free(struct address *address) {
    wipe_and_free(address->origin);
    wipe_and_free(address->path);
    wipe_and_free(address->query);
    wipe_and_free(address->socket_path);
    wipe_and_free(address->operator_key);
    http_headers_free(address->headers);
    for (size_t i = 0; i < address->secret_count; i++)
        wipe_and_free(address->secrets[i]);
    free(address->secrets);
    free(address->name);
    free(address);
}

static bool same_but_for_final_slashes(const char *path, const char *other) {
    size_t length = without_final_slashes(path);
    return length == without_final_slashes(other) && memcmp(path, other, length) == 0;
}

bool address_same(const char *entry, const char *other_entry) {
    struct address *a = address_new(entry), *b = address_new(other_entry);
    bool same = text_equal(a->origin, b->origin) && same_but_for_final_slashes(a->path, b->path) &&
                text_equal(a->query, b->query);
    const struct curl_slist *x = a->headers, *y = b->headers;
    for (; x && y; x = x->next, y = y->next)
        same = same && text_equal(x->data, y->data);
    same = same && !x && !y;
    address_free(a);
    address_free(b);
    return same;
}

char *address_below(const struct address *address, const char *suffix) {
    bool joins = *address->query && strchr(suffix, '?');
    return format("%.*s%s%s%s", (int)without_final_slashes(address->path), address->path, suffix,
                  joins ? "&" : "", address->query + joins);
}

bool address_has_path_of(const struct address *address, const char *url) {
    AUTO(http_url_cleanup) CURLU *parts = must(curl_url());
    if (curl_url_set(parts, CURLUPART_URL, url, 0) != CURLUE_OK)
        return false;
    AUTO_FREE char *path = must(http_url_part(parts, CURLUPART_PATH, 0));
    return same_but_for_final_slashes(path, address->path);
}

void address_redact(const struct address *address, char *text, size_t size) {
    size = MIN(size, QUOTABLE_SIZE);
    bool hidden[QUOTABLE_SIZE] = {0};
    for (size_t i = 0; i < address->secret_count; i++) {
        const char *secret = address->secrets[i];
        size_t length = MIN(strlen(secret), SECRET_PIECE);
        for (size_t at = 0; at + length <= size; at++) {
            char piece[SECRET_PIECE + 1] = {0};
            memcpy(piece, text + at, length);
            if (strlen(piece) == length && strcasestr(secret, piece))
                memset(hidden + at, true, length);
        }
    }
    for (size_t at = 0; at < size; at++)
        if (hidden[at])
            text[at] = '*';
}

char *address_describe_redirect(const struct address *address, long status, const char *target) {
    AUTO(http_url_cleanup) CURLU *url = must(curl_url());
    curl_url_set(url, CURLUPART_URL, address->origin, 0);
    CURLUcode code = curl_url_set(url, CURLUPART_URL, target, CURLU_NON_SUPPORT_SCHEME);
    AUTO_FREE char *host = http_url_part(url, CURLUPART_HOST, 0);
    if (code != CURLUE_OK || !host || !*host)
        return format("HTTP %ld, a redirect to no web address", status);
    struct address *moved = NEW(struct address);
    read_url(moved, url);
    address_redact(address, moved->name, strlen(moved->name));
    char *words = format("HTTP %ld, a redirect to %s; configure that address if you trust it",
                         status, moved->name);
    address_free(moved);
    return words;
}
