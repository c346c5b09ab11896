#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "ctl/watches.h"

static void tabulate(struct table *table, const json_t *transfer, const json_t *result) {
    if (!table->columns)
        table_start(table, ">HEIGHT TIME ACTION >AMOUNT COUNTERPARTY RECORD MEMO");
    bool incoming = text_equal(text_at(transfer, "direction"), "in");
    AUTO_FREE char *time = local_time_of(transfer);
    AUTO_FREE char *amount = in_tokens(text_at(transfer, "amount"), result);
    AUTO_FREE char *memo = printable_at(transfer, "memo");
    table_add(table, PLAIN, "%" PRIu64, json_number_at(transfer, "height"));
    table_add(table, PLAIN, "%s", time);
    table_add(table, PLAIN, "%s", text_at(transfer, "action"));
    table_add(table, incoming ? GOOD : PLAIN, "%c%s %s", incoming ? '+' : '-', amount,
              text_at(result, "symbol"));
    table_add(table, PLAIN, "%s", text_at(transfer, incoming ? "sender" : "recipient"));
    table_add(table, PLAIN, json_flag_at(transfer, "new") ? "new" : "known");
    table_add(table, PLAIN, "%s", memo);
    table_flush_if_long(table);
}

static void show_omissions(const json_t *result) {
    const json_t *rows = json_object_get(result, "skipped_rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        say_to(stdout, NOTABLE, "Skipped a row of the history: %s.",
               text_at(json_array_get(rows, i), "reason"));
    uint64_t more = json_number_at(result, "skipped") - json_array_size(rows);
    if (more > 0)
        say_to(stdout, NOTABLE, "Skipped %" PRIu64 " more row%s.", more, plural(more));
    if (json_flag_at(result, "before_migration"))
        say_to(stdout, NOTABLE,
               "--since reaches back past the start of this account's history. The token keeps "
               "transfers from before its migration apart, and they were not compared.");
}

static void show_reconciled(const json_t *result) {
    const json_t *transfers = json_object_get(result, "transfers");
    struct table table = {0};
    for (size_t i = 0; i < json_array_size(transfers); i++)
        tabulate(&table, json_array_get(transfers, i), result);
    table_flush(&table);
    uint64_t count = json_array_size(transfers), appended = json_number_at(result, "appended");
    uint64_t from = json_number_at(result, "from"), to = json_number_at(result, "to");
    if (from > to)
        say("%s: nothing to compare until block %" PRIu64 " is scanned.", text_at(result, "name"),
            from);
    else
        say("%s: %" PRIu64 " transfer%s from height %" PRIu64 " to %" PRIu64 ", %" PRIu64
            " record%s appended.",
            text_at(result, "name"), count, plural(count), from, to, appended, plural(appended));
    show_omissions(result);
    uint64_t pending = json_number_at(result, "pending");
    if (pending > 0)
        say_to(stdout, NOTABLE,
               "Blocks that are not scanned yet hold %" PRIu64
               " transfer%s: run 'snip52ctl wait', then this again.",
               pending, plural(pending));
}

struct tally {
    size_t tried, failed;
};

/* One watch's failure does not keep the others from their turn. */
static bool reconcile_if_token(struct ctl *ctl, const json_t *watch, void *context) {
    struct tally *tally = context;
    if (!json_object_get(watch, "decimals"))
        return true;
    if (tally->tried++ > 0 && !ctl->json)
        putchar('\n');
    json_put_text(ctl->params, "name", text_at(watch, "name"));
    if (!command_forward(ctl, show_reconciled) && ctl->client.connected) {
        complain("%s: %s", text_at(watch, "name"), ctl->fault.message);
        tally->failed++;
    }
    return ctl->client.connected;
}

static bool run_reconcile(struct ctl *ctl) {
    if (json_object_get(ctl->params, "name"))
        return command_forward(ctl, show_reconciled);
    struct tally tally = {0};
    if (!watches_visit(ctl, reconcile_if_token, &tally))
        return false;
    if (tally.tried == 0 && !ctl->json)
        say("No watch is on a SNIP-20 token.");
    return tally.failed == 0 ||
           fail(&ctl->fault, FAULT_UNAVAILABLE, "%zu of %zu could not be reconciled", tally.failed,
                tally.tried);
}

const struct command reconcile_command = {
    .name = "reconcile",
    .usage = "[NAME] [--since HEIGHT|DATE]",
    .summary = "Read a token's own history, and record what is missing",
    .details = "It finds wraps, exact amounts, and transfers behind a gap or a possible record.\n"
               "Without NAME it goes through every watch on a SNIP-20 token. It is safe to repeat.",
    .examples = "snip52ctl reconcile\nsnip52ctl reconcile savings --since 2027-01-01",
    .most_operands = 1,
    .operand_param = "name",
    .options = {{"since", "HEIGHT|DATE", OPTION_START,
                 .help = "Start there, instead of where the watch began", .param = "since"}},
    .run = run_reconcile,
};
