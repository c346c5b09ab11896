#include "ctl/command.h"
#include "ctl/output.h"

static void show_muting(const json_t *watch) {
    say("Desktop alerts for %s are %s.", text_at(watch, "name"),
        json_flag_at(watch, "muted") ? "muted" : "on");
}

static bool run_muting(struct ctl *ctl) {
    return command_forward(ctl, show_muting);
}

const struct command mute_command = {
    .name = "mute",
    .usage = "NAME",
    .summary = "Silence a watch's desktop alerts",
    .details = "Its records are still stored, and still reach the socket and D-Bus.",
    .examples = "snip52ctl mute savings",
    .fewest_operands = 1,
    .most_operands = 1,
    .operand_param = "name",
    .run = run_muting,
};

const struct command unmute_command = {
    .name = "unmute",
    .usage = "NAME",
    .summary = "Show a watch's desktop alerts again",
    .examples = "snip52ctl unmute savings",
    .fewest_operands = 1,
    .most_operands = 1,
    .operand_param = "name",
    .run = run_muting,
};

static void show_alerted(const json_t *result) {
    (void)result;
    say("Sent a sample alert to the desktop.");
}

static bool run_test_alert(struct ctl *ctl) {
    return command_forward(ctl, show_alerted);
}

const struct command test_alert_command = {
    .name = "test-alert",
    .usage = "",
    .summary = "Show a sample desktop alert",
    .examples = "snip52ctl test-alert",
    .run = run_test_alert,
};
