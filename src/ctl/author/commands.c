#include "ctl/command.h"

const struct command *const author_commands[] = {NULL};
