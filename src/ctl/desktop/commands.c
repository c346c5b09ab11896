#include "ctl/desktop/commands.h"

const struct command *const desktop_commands[] = {
    &contact_command, &mute_command, &unmute_command, &wording_command, &test_alert_command, NULL};
