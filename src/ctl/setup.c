/* The page is served by a program of its own, so that snip52ctl links no network library. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "ctl/command.h"

#define IN_BUILD_FOLDER "/src/ctl/snip52ctl"

static char *find_program(void) {
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    int folder_length = self ? (int)strlen(self) - (int)strlen(IN_BUILD_FOLDER) : -1;
    if (folder_length >= 0 && text_equal(self + folder_length, IN_BUILD_FOLDER))
        return format("%.*s/src/setup/snip52d-setup", folder_length, self);
    return copy_string(SNIP52D_LIBEXEC "/snip52d-setup");
}

static bool run_setup(struct ctl *ctl) {
    AUTO_FREE char *program = find_program();
    AUTO(wipe_indirect) char *options = must(json_dumps(ctl->options, JSON_COMPACT));
    execl(program, program, options, NULL);
    return fail(&ctl->fault, FAULT_UNSUPPORTED, "cannot run %s: %s", program, strerror(errno));
}

const struct command setup_command = {
    .name = "setup",
    .usage = "[--no-browser]",
    .summary = "Watch your tokens, with one signature in Keplr",
    .details = "It starts the service if need be, and opens a page that only you can use.",
    .examples = "snip52ctl setup\nsnip52ctl setup --no-browser",
    .options =
        {
            {"no-browser", .help = "Only print the page's address"},
            {"timeout", "DURATION", OPTION_DURATION,
             .help = "End when the page is left alone this long (15m)"},
        },
    .run = run_setup,
};
