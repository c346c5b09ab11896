#include "daemon/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon/config_url.h"
#include "record/known.h"

#define LINE_LIMIT 4096
#define CHAIN_ID_LIMIT 50 /* CometBFT's */

/* A setter's message is the rest of a sentence that starts with its key. */

static bool set_chain_id(struct config *config, const char *value, struct fault *fault) {
    bool valid = isalnum((unsigned char)*value) && strlen(value) <= CHAIN_ID_LIMIT;
    for (const char *at = value; *at; at++)
        valid = valid && (isalnum((unsigned char)*at) || strchr("._-", *at));
    if (!valid)
        return fail(fault, FAULT_INVALID,
                    "must be up to %d letters, digits, '.', '_' and '-', such as %s",
                    CHAIN_ID_LIMIT, known.chain_id);
    replace_string(&config->network.chain_id, value);
    return true;
}

/* Takes `url` over. */
static bool add_url(struct url_list *list, char *url, bool trusted, struct fault *fault) {
    AUTO(wipe_indirect) char *owned = url;
    if (!owned)
        return false;
    size_t i = 0;
    while (i < list->count && !text_equal(list->urls[i], owned))
        i++;
    if (i == ENDPOINTS_MAX)
        return fail(fault, FAULT_INVALID, "can be given at most %d times", ENDPOINTS_MAX);
    if (i == list->count)
        list->urls[list->count++] = copy_string(owned);
    list->trusted[i] |= trusted;
    return true;
}

static bool add_rpc(struct config *config, const char *value, struct fault *fault) {
    return add_url(&config->network.rpc, config_rpc_url(value, fault), false, fault);
}

static bool add_lcd(struct config *config, const char *value, struct fault *fault) {
    return add_url(&config->network.lcd, config_lcd_url(value, fault), false, fault);
}

static bool add_trusted_rpc(struct config *config, const char *value, struct fault *fault) {
    return add_url(&config->network.rpc, config_rpc_url(value, fault), true, fault);
}

static bool add_trusted_lcd(struct config *config, const char *value, struct fault *fault) {
    return add_url(&config->network.lcd, config_lcd_url(value, fault), true, fault);
}

static bool set_proxy(struct config *config, const char *value, struct fault *fault) {
    config->network.proxy = config_proxy_url(value, fault);
    return config->network.proxy;
}

static bool set_ca_file(struct config *config, const char *value, struct fault *fault) {
    struct stat file;
    if (*value != '/')
        return fail(fault, FAULT_INVALID, "must be an absolute path");
    if (access(value, R_OK) < 0 || stat(value, &file) < 0)
        return fail(fault, FAULT_INVALID, "%s cannot be read: %s", value, strerror(errno));
    if (!S_ISREG(file.st_mode))
        return fail(fault, FAULT_INVALID, "%s is not a file", value);
    config->network.ca_file = copy_string(value);
    return true;
}

static bool set_duration(uint64_t *slot, const char *value, unsigned hours, struct fault *fault) {
    if (duration_parse(value, slot) && *slot >= SECOND && *slot <= hours * HOUR)
        return true;
    return fail(fault, FAULT_INVALID, "must be a duration from 1s to %uh, such as 30s or 5m",
                hours);
}

static bool set_stall_timeout(struct config *config, const char *value, struct fault *fault) {
    return set_duration(&config->network.stall_timeout, value, 1, fault);
}

static bool set_refresh_interval(struct config *config, const char *value, struct fault *fault) {
    return set_duration(&config->network.refresh_interval, value, 7 * 24, fault);
}

static bool set_show(struct config *config, const char *value, struct fault *fault) {
    static const char *const names[] = {
        [ALERTS_DETAILS] = "details", [ALERTS_DISCREET] = "discreet", [ALERTS_OFF] = "off"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (strcasecmp(value, names[i]) == 0) {
            config->show = (enum alerts_show)i;
            return true;
        }
    return fail(fault, FAULT_INVALID, "must be details, discreet or off");
}

static const struct setting {
    const char *section, *key;
    bool (*set)(struct config *config, const char *value, struct fault *fault);
    bool repeats;
} settings[] = {
    {"network", "chain-id", set_chain_id, false},
    {"network", "rpc", add_rpc, true},
    {"network", "lcd", add_lcd, true},
    {"network", "trusted-rpc", add_trusted_rpc, true},
    {"network", "trusted-lcd", add_trusted_lcd, true},
    {"network", "proxy", set_proxy, false},
    {"network", "ca-file", set_ca_file, false},
    {"network", "stall-timeout", set_stall_timeout, false},
    {"network", "refresh-interval", set_refresh_interval, false},
    {"alerts", "show", set_show, false},
};

struct reading {
    FILE *file;
    struct config *config;
    struct fault fault; /* the first one, which ends the reading */
    unsigned line_number;
    char line[LINE_LIMIT + 1];
    char *value; /* in `line` */
    unsigned set_on_line[LENGTH(settings)];
};

static bool section_is(const char *written, const char *name) {
    AUTO_FREE char *copy = copy_string(written);
    return strcasecmp(text_trim(copy), name) == 0;
}

/* Drops a trailing comment and quotes. NULL if the quotes do not enclose the whole value. */
static char *bare_value(char *value) {
    char *start = value + strspn(value, " \t");
    if (*start == '"' || *start == '\'') {
        char *end = strchr(start + 1, *start);
        if (!end || !strchr("#;", *text_trim(end + 1)))
            return NULL;
        *end = '\0';
        return text_trim(start + 1);
    }
    for (char *at = value; *at; at++)
        if (isblank((unsigned char)at[0]) && (at[1] == '#' || at[1] == ';'))
            at[1] = '\0';
    return text_trim(value);
}

static bool apply(struct reading *reading, const struct setting *setting, const char *section) {
    struct fault *fault = &reading->fault;
    unsigned *earlier = &reading->set_on_line[setting - settings];
    if (!section_is(section, setting->section))
        return fail(fault, FAULT_INVALID, "belongs under [%s]", setting->section);
    if (*earlier && !setting->repeats)
        return fail(fault, FAULT_INVALID, "is already set on line %u", *earlier);
    *earlier = reading->line_number;
    const char *value = bare_value(reading->value);
    if (!value)
        return fail(fault, FAULT_INVALID, "has quotes that do not enclose its value");
    if (!*value)
        return fail(fault, FAULT_INVALID, "has no value; give one, or remove the line");
    return setting->set(reading->config, value, fault);
}

static int on_key(void *context, const char *section, const char *key, const char *no_value) {
    (void)no_value;
    struct reading *reading = context;
    struct fault *fault = &reading->fault;
    for (const struct setting *setting = settings; setting < settings + LENGTH(settings); setting++)
        if (strcasecmp(key, setting->key) == 0)
            return apply(reading, setting, section) ||
                   fail(fault, FAULT_INVALID, "%s %s", setting->key, fault->message);
    /* What follows a slash or an at sign is a stray piece of URL. */
    return fail(fault, FAULT_INVALID, "unknown key \"%.*s\"; see snip52d.conf(5)",
                (int)strcspn(key, "/@"), key);
}

static int on_section(void *fault, const char *section, const char *no_key, const char *no_value) {
    (void)no_key, (void)no_value;
    return section_is(section, "network") || section_is(section, "alerts") ||
           fail(fault, FAULT_INVALID, "unknown section [%s]; there are [network] and [alerts]",
                section);
}

/* inih reports a section only along with a key, so this lends it one. */
static void check_heading(const char *line, struct fault *fault) {
    const char *end = strchr(line, ']');
    AUTO_FREE char *sample = end ? format("%.*s]\nkey=", (int)(end - line), line) : NULL;
    if (!end || !strchr("#;", end[1 + strspn(end + 1, " \t")]))
        fail(fault, FAULT_INVALID, "expected a [section] on a line of its own");
    else
        ini_parse_string(sample, on_section, fault);
}

static bool read_line(struct reading *reading) {
    size_t length = 0;
    int byte;
    reading->line_number++;
    while ((byte = getc(reading->file)) != EOF && byte != '\n' && byte != '\r') {
        if (byte == '\0')
            return fail(&reading->fault, FAULT_INVALID, "has a NUL byte; save the file as UTF-8");
        if (length == LINE_LIMIT)
            return fail(&reading->fault, FAULT_INVALID, "the line is longer than %d bytes",
                        LINE_LIMIT);
        reading->line[length++] = (char)byte;
    }
    if (byte == '\r' && (byte = getc(reading->file)) != '\n')
        ungetc(byte, reading->file);
    if (ferror(reading->file))
        return fail(&reading->fault, FAULT_INVALID, "cannot read: %s", strerror(errno));
    reading->line[length] = '\0';
    return byte != EOF || length > 0;
}

/* inih cuts lines at 199 bytes, and takes an indented one for a continuation. So it gets each line
 * trimmed and without its value, which waits in `reading`. */
static char *next_line(char *ret, int size, void *context) {
    struct reading *reading = context;
    if (reading->fault.kind || !read_line(reading))
        return NULL;
    char *line = text_trim(reading->line);
    size_t length = strcspn(line, "=:");
    if (*line == '[')
        check_heading(line, &reading->fault);
    else if (strchr("#;", *line))
        length = 0;
    else if (!line[length] || length + 2 > (size_t)size)
        fail(&reading->fault, FAULT_INVALID, "expected \"key = value\" or a [section]");
    reading->value = line + length + 1;
    snprintf(ret, (size_t)size, "%.*s", (int)length + 1, line);
    return reading->fault.kind ? NULL : ret;
}

static bool read_file(struct config *config, const char *path, struct fault *fault) {
    AUTO(wipe_indirect) struct reading *reading = NEW(struct reading);
    reading->config = config;
    reading->file = fopen(path, "re");
    if (!reading->file)
        return fail(fault, FAULT_INVALID, "cannot read %s: %s", path, strerror(errno));
    int bad_line = ini_parse_stream(next_line, reading, on_key, reading);
    fclose(reading->file);
    if (reading->fault.kind)
        return fail(fault, FAULT_INVALID, "%s:%u: %s", path, reading->line_number,
                    reading->fault.message);
    return bad_line == 0 ||
           fail(fault, FAULT_INVALID, "%s:%d: expected \"key = value\"", path, bad_line);
}

static bool complete(struct network *network, const char *path, struct fault *fault) {
    bool lacks_rpc = network->rpc.count == 0, lacks_lcd = network->lcd.count == 0;
    if ((lacks_rpc || lacks_lcd) && !text_equal(network->chain_id, known.chain_id))
        return fail(fault, FAULT_INVALID,
                    "%s: only %s has default endpoints; for %s, add \"%s = URL\" under [network]",
                    path, known.chain_id, network->chain_id, lacks_rpc ? "rpc" : "lcd");
    for (size_t i = 0; i < known.operator_count; i++) {
        if (lacks_rpc)
            add_url(&network->rpc, copy_string(known.operators[i].rpc), false, fault);
        if (lacks_lcd)
            add_url(&network->lcd, copy_string(known.operators[i].lcd), false, fault);
    }
    return true;
}

struct config *config_load(const char *path, struct fault *fault) {
    AUTO_FREE char *default_path = path_config_file();
    /* A broken link is not an absent file: the defaults would go round the proxy that it names. */
    bool absent = !path && lstat(default_path, &(struct stat){0}) < 0 && errno == ENOENT;
    path = path ? path : default_path;
    struct config *config = NEW(struct config);
    config->network.chain_id = copy_string(known.chain_id);
    config->network.stall_timeout = 30 * SECOND;
    config->network.refresh_interval = HOUR;
    config->show = ALERTS_DETAILS;
    if ((absent || read_file(config, path, fault)) && complete(&config->network, path, fault))
        return config;
    config_free(config);
    return NULL;
}

static void clear_urls(struct url_list *list) {
    while (list->count > 0)
        wipe_and_free(list->urls[--list->count]);
}

void config_free(struct config *config) {
    if (!config)
        return;
    free(config->network.chain_id);
    clear_urls(&config->network.rpc);
    clear_urls(&config->network.lcd);
    wipe_and_free(config->network.proxy);
    free(config->network.ca_file);
    free(config);
}

static bool same_urls(const struct url_list *a, const struct url_list *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = text_equal(a->urls[i], b->urls[i]) && a->trusted[i] == b->trusted[i];
    return same;
}

static bool same_or_unset(const char *a, const char *b) {
    return (!a && !b) || text_equal(a, b);
}

bool config_same_network(const struct config *a, const struct config *b) {
    const struct network *x = &a->network, *y = &b->network;
    return text_equal(x->chain_id, y->chain_id) && same_urls(&x->rpc, &y->rpc) &&
           same_urls(&x->lcd, &y->lcd) && same_or_unset(x->proxy, y->proxy) &&
           same_or_unset(x->ca_file, y->ca_file) && x->stall_timeout == y->stall_timeout &&
           x->refresh_interval == y->refresh_interval;
}
