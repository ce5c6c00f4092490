#include "lead/ops/status.h"

#include <inttypes.h>
#include <stdio.h>

#include "lead/core/paging.h"
#include "lead/render/records.h"
#include "schemas/budget.h"

static void add_member_row(Table *table, const void *record)
{
    const Member *member = record;
    table_cell(table, STYLE_PLAIN, member->spec.name);
    table_cell(table, STYLE_PLAIN, member->spec.model ? member->spec.model : member->spec.agent);
    table_cell(table, STYLE_PLAIN, member->host ? member->host : "-");
    table_cell(table, member_style(member), enum_name(&MEMBER_STATE_TYPE, member->state));
    table_id(table, member->claim.task);
    table_cellf(table, STYLE_PLAIN, "%" PRId64, member->tasks_done);
    if (member->context_percent.set)
        table_cellf(table, STYLE_PLAIN, "%s%" PRId64 "%%", member->upkeep.context_estimated ? "~" : "",
                    member->context_percent.value);
    else
        table_cell(table, STYLE_FAINT, "-");
    table_cellf(table, STYLE_PLAIN, "%" PRId64, member->compactions);
    table_cellf(table, STYLE_PLAIN, "%" PRId64, member->relays);
    if (member->tokens.set)
        table_cellf(table, STYLE_PLAIN, "%" PRId64, member->tokens.value);
    else
        table_cell(table, STYLE_FAINT, "-");
    if (member->waiting_for)
        table_cellf(table, STYLE_FAINT, "waits for %s", member->waiting_for);
    else
        table_cell(table, STYLE_FAINT, member->upkeep.relay_due ? "a relay is due" : member->reason);
}

const RecordFormat SESSION_MEMBER_FORMAT = {
    .type = &MEMBER_TYPE,
    .columns = (const Column[]){{.title = "MEMBER"},
                                {"MODEL", .elastic = true},
                                {"HOST", .elastic = true},
                                {.title = "STATE"},
                                {"TASK", .right = true, .optional = true},
                                {"DONE", .right = true},
                                {"CONTEXT", .right = true},
                                {"COMPACTIONS", .right = true},
                                {"RELAYS", .right = true},
                                {"TOKENS", .right = true},
                                {"NOTE", .elastic = true, .optional = true},
                                {0}},
    .add_row = add_member_row,
};

static const char *phase_of(const Team *team, int64_t warm)
{
    if (team->state != TEAM_RUNNING)
        return enum_name(&TEAM_STATE_TYPE, team->state);
    if (team->open_approvals)
        return "waiting";
    if (team->counts.in_progress || team->counts.pending > team->counts.stuck)
        return "working";
    return warm ? "idle" : "cold";
}

static bool count_file(void *count, G_GNUC_UNUSED const void *file, G_GNUC_UNUSED GError **error)
{
    ++*(int64_t *)count;
    return true;
}

bool session_status_gather(Invocation *lead, const Team *team, MemberList members, SessionStatus *status,
                           GError **error)
{
    *status = (SessionStatus){.scratchpad_bytes = team->scratchpad_bytes};
    Maybe micro_usd = {0};
    LIST_EACH (member, members) {
        status->warm += member->lifecycle == LIFE_RUNNING;
        status->compactions += member->compactions;
        status->relays += member->relays;
        if (member->tokens.set)
            status->tokens = some(status->tokens.value + member->tokens.value);
        if (member->micro_usd.set)
            micro_usd = some(micro_usd.value + member->micro_usd.value);
    }
    status->cost = micro_usd.set ? arena_take(lead->arena, money_format(micro_usd.value)) : NULL;
    status->phase = phase_of(team, status->warm);
    Feed last;
    if (!ask_feed_read(lead, &(FeedRead){FEED_EVENTS, .after = team->events - 1, .credit = 1}, &last, error))
        return false;
    status->updated_at = last.events.len ? last.events.items[0].at : team->created_at;
    return paging_visit(lead, OP_LIST_STATE, &(ListState){0}, count_file, &status->scratchpad_files, error);
}

void session_status_print(const Screen *screen, const Team *team, const SessionStatus *status)
{
    g_autofree char *compactions = count_describe(status->compactions, "compaction"),
                    *relays = count_describe(status->relays, "relay"),
                    *files = count_describe(status->scratchpad_files, "file"),
                    *size = g_format_size((guint64)status->scratchpad_bytes),
                    *age = age_describe(status->updated_at);
    g_autoptr(GString) spent = g_string_new(NULL);
    if (status->tokens.set)
        g_string_append_printf(spent, ", %" PRId64 " tokens", status->tokens.value);
    if (status->cost)
        g_string_append_printf(spent, ", %s", status->cost);
    putchar('\n');
    screen_say(screen, "Phase: %s", status->phase);
    screen_say(screen, "Totals: %" PRId64 " of %" PRId64 " members warm, %s, %s%s", status->warm,
               team->members, compactions, relays, spent->str);
    screen_say(screen, "Open approvals: %" PRId64, team->open_approvals);
    screen_say(screen, "Scratchpad: %s, %s (`lead state list`)", files, size);
    screen_say(screen, "Last update: %s", age);
}
