#include "api/command.h"

const struct command author_commands[] = {{0}};
