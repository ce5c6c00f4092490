/* The commands for a session, which is a team that keeps running and gets one task at a time. */
#include <string.h>

#include "base/text.h"
#include "lead/cli/flags.h"
#include "lead/cli/follow.h"
#include "lead/cli/proposal.h"
#include "lead/cli/question.h"
#include "lead/ops/session.h"
#include "lead/ops/task.h"
#include "lead/ops/wait.h"
#include "lead/render/records.h"
#include "lead/render/report/write.h"
#include "schemas/session_files.h"

enum {
    MAX_FOCUS_BYTES = 32768,
};

/* These flags mean something else to a session than to a run, or nothing at all. */
static const OptionGroup OPENING_OPTIONS = {
    .options =
        (const Option[]){
            {"on-blocked", "exit|wait", "The default for the session's `lead do`, `wait` and `stop`", 0},
            {"report", "FILE", "Write the report there after each `lead do`, and when the session is stopped",
             0},
            {"paths", "PATH,...", "The files that the work involves, for each briefing and for plan approval",
             0},
            {"plan-file", "FILE", "A plan to brief the members with", 0},
            {"sub-plan", "ID,...", "Also brief the members with the rows of these sub-plans, as in sp3", 0},
            {"aa-ma", "[TASK]",
             "Brief the members with the active milestone of this AA-MA task, or of the only one", 0},
            {"type", "TYPE", NULL, 0},
            {"manual", NULL, NULL, 0},
            {"check", "NAME=COMMAND", NULL, 0},
            {"config", "FILE", NULL, 0},
            {"fail-on", "SEVERITY", NULL, 0},
            {0},
        },
    .record = &RUN_SETTINGS_TYPE,
    .omitted = (const char *const[]){"schedule", "alert_on", "keep_audits", NULL},
};
static const OptionGroup CONVERSATION_OPTIONS = {.title = "Conversations", .record = &SESSION_TERMS_TYPE};

#define NO_AUDIT "and a session runs none of its blueprint's tasks or checks; use `lead run audit`"

static const struct {
    const char *flag, *why;
} REFUSED_FLAGS[] = {
    {"type",
     "chooses a blueprint for a goal, and a session has named its own; use `lead launch GOAL --type`, or "
     "`lead do TASK --to NAME` to say who takes a task"},
    {"check", "adds a check to an audit, " NO_AUDIT ", or --gate for a command that each task must pass"},
    {"config", "has an audit's settings for each host, " NO_AUDIT
               ", or .squadbus/config.yaml for a session's settings"},
    {"fail-on", "says which finding fails an audit, " NO_AUDIT},
};

static bool refuse_run_flags(const Invocation *cli, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(REFUSED_FLAGS); i++)
        if (flag_is_set(cli, REFUSED_FLAGS[i].flag))
            return fail(error, ERROR_INVALID, "--%s %s", REFUSED_FLAGS[i].flag, REFUSED_FLAGS[i].why);
    return true;
}

static bool run_session(Invocation *cli, GError **error)
{
    RunDraft draft;
    if (!run_draft_from_flags(cli, invocation_word(cli, 1), &draft, error) || !refuse_run_flags(cli, error) ||
        !lead_compile_session(cli->lead, invocation_word(cli, 0), &draft, error) ||
        !report_file_check(draft.request.charter.report, error))
        return false;
    const RunSettings *run = &draft.preferences.all.run;
    if (run->dry_run)
        return run_print_preview(cli, &draft);
    TeamView team;
    if (!run_start(cli, &draft, false, &team, error))
        return false;
    if (run->quiet)
        return true;
    if (!lead_get_team(cli->lead, &team, error))
        return false;
    if (run->yes)
        lead_notes(cli->lead, draft.reasons);
    screen_outcome(&cli->screen, &TEAM_VIEW_TYPE, &team,
                   "Opened the session %s. `%s` gives it work, and `%s` ends it.", team.team.spec.name,
                   lead_hint(cli->lead, "do TASK"), lead_hint(cli->lead, "stop"));
    return true;
}

static bool read_text_argument(Invocation *cli, const char *noun, size_t limit, const char **text,
                               GError **error)
{
    *text = invocation_word(cli, 0);
    if (!text_or_input(cli, text, limit, error))
        return false;
    *text = g_strstrip(arena_text(cli->arena, *text ? *text : ""));
    if (!g_utf8_validate(*text, -1, NULL))
        return fail(error, ERROR_INVALID, "the %s is not UTF-8", noun);
    if (strlen(*text) > limit)
        return fail(error, ERROR_LIMIT, "the %s is limited to %zu KiB", noun, limit >> 10);
    return **text || fail(error, ERROR_INVALID, "the %s is empty", noun);
}

static bool add_task(Invocation *cli, Task *task, TeamView *team, GError **error)
{
    const char *text;
    if (!read_text_argument(cli, "task", LIMIT_TEXT_BYTES, &text, error))
        return false;
    TaskSpec spec = task_spec_of_text(text, cli->arena);
    spec.paths = flag_list(cli, "paths");
    spec.model = flag_text(cli, "model");
    return lead_route_task(cli->lead, spec, flag_text(cli, "to"), task, team, error);
}

static bool reroute_task(Invocation *cli, Task *task, TeamView *team, GError **error)
{
    int64_t id;
    if (invocation_word(cli, 0) || flag_is_set(cli, "model") || flag_is_set(cli, "paths"))
        return fail(error, ERROR_INVALID,
                    "--reroute moves a task as it is, so it takes no TASK, --model or --paths");
    return id_parse(flag_text(cli, "reroute"), &id, error) &&
           lead_reroute_task(cli->lead, id, flag_text(cli, "to"), task, team, error);
}

static void print_task_result(Invocation *cli, const Task *task, WaitCause cause)
{
    int64_t id = task->identity.id;
    if (cli->screen.json) {
        screen_document(&cli->screen, json_encode(&TASK_TYPE, task));
    } else if (task_has_ended(task) && !text_is_empty(task->end.result)) {
        const char *result = task->end.result;
        screen_content(&cli->screen,
                       g_str_has_suffix(result, "\n") ? result : arena_printf(cli->arena, "%s\n", result));
    }
    if (task->status == TASK_COMPLETED)
        return;
    if (task_has_ended(task)) {
        Style style;
        const char *why = task->stuck ? task->stuck : task->end.error;
        screen_note("task %" PRId64 " %s %s%s%s", id, task->status == TASK_FAILED ? "has" : "is",
                    task_standing(task, &style), why ? ": " : "", why ? why : "");
        screen_note("`%s` tries it again", lead_hint(cli->lead, "do --reroute %" PRId64 " --to NAME", id));
        cli->status = STATUS_FAILED;
    } else if (cause == WAIT_BLOCKED) {
        screen_note("task %" PRId64 " waits for an approval: `%s`", id, lead_hint(cli->lead, "approvals"));
        cli->status = STATUS_BLOCKED;
    } else {
        screen_note("task %" PRId64 " goes on; `%s` waits for it", id,
                    lead_hint(cli->lead, "wait %" PRId64, id));
        cli->status = STATUS_TIMEOUT;
    }
}

static bool run_do(Invocation *cli, GError **error)
{
    FollowOptions options;
    TeamView team;
    Task task;
    if (!follow_flags_read(cli, &options, error) ||
        !(flag_is_set(cli, "reroute") ? reroute_task : add_task)(cli, &task, &team, error))
        return false;
    int64_t id = task.identity.id;
    const char *assignment = arena_printf(cli->arena, "%" PRId64 " goes to %s: %s", id, task.spec.assignee,
                                          task.spec.routing ? task.spec.routing : "you chose it");
    if (flag_is_set(cli, "detach")) {
        screen_outcome(&cli->screen, &TASK_TYPE, &task, "Task %s. `%s` waits for it.", assignment,
                       lead_hint(cli->lead, "wait %" PRId64, id));
        return true;
    }
    screen_note("task %s", assignment);
    follow_inherit_options(cli, &team, &options);
    WaitOptions wait = {
        .until = {.tasks = {&id, 1, 1}, .or_blocked = !question_is_possible() && !options.wait_when_blocked},
        .timeout = options.timeout,
        .quiet = true,
    };
    WaitEnd end;
    if (!lead_wait(cli->lead, &team, &wait, &end, error) ||
        !ask_task_get(cli->lead, &(TaskGet){.task = id}, &task, error))
        return false;
    session_save_report(cli, &team);
    print_task_result(cli, &task, end.cause);
    return true;
}

static bool run_focus(Invocation *cli, GError **error)
{
    const char *text;
    StateFile file;
    MemberPage page;
    if (!read_text_argument(cli, "focus", MAX_FOCUS_BYTES, &text, error) ||
        !lead_focus(cli->lead, text, &file, &page, error))
        return false;
    screen_outcome(&cli->screen, &STATE_FILE_TYPE, &file,
                   "The focus is in %s, and goes with every task from now on.", FOCUS_FILE);
    LIST_EACH (member, page.members)
        screen_say(&cli->screen, "%s compacts its conversation before its next turn.", member->spec.name);
    return true;
}

static bool run_relay(Invocation *cli, GError **error)
{
    MemberPage page;
    if (!lead_relay(cli->lead, invocation_word(cli, 0), &page, error))
        return false;
    LIST_EACH (member, page.members) {
        const char *name = member->spec.name;
        int64_t relays_before = member->relays;
        if (!flag_is_set(cli, "detach") && !lead_await_relay(cli->lead, member, error))
            return false;
        if (member->relays > relays_before)
            screen_say(&cli->screen, "A fresh agent has taken over as %s. Its note: `%s`", name,
                       lead_hint(cli->lead, "state get " RELAY_NOTE_PATTERN, name));
        else
            screen_say(&cli->screen,
                       member->conversation.relay_due ? "%s hands over before its next turn."
                                                      : "%s did not hand over.",
                       name);
    }
    if (cli->screen.json)
        screen_list(&cli->screen, &MEMBER_FORMAT, &page.members, NULL);
    return true;
}

const Command SESSION_COMMANDS[] = {
    {
        .name = "session",
        .arguments = "BLUEPRINT [FOCUS] [-- ARGV...]",
        .summary = "Open a team that stays up, and takes tasks from `lead do`",
        .details = "The session has the blueprint's members but none of its tasks. Each member starts when "
                   "it is first needed, and works in this directory "
                   "itself. The session lasts until `lead stop`.",
        .example = "lead session feature\nlead session debug 'The checkout times out' --agent codex --yes",
        .groups = {&OPENING_OPTIONS, &CONVERSATION_OPTIONS, &TEAM_OPTIONS, &MEMBER_OPTIONS, &MODEL_OPTIONS,
                   &TRUST_OPTIONS},
        .most_used = "agent model yes dry-run gate=COMMAND budget",
        .run = run_session,
    },
    {
        .name = "do",
        .arguments = "TASK",
        .accepts = "[TASK]",
        .summary = "Give a task to the right member of a session, and print the result",
        .details = "The task's words choose a domain, such as frontend, and so a member. If they are "
                   "unclear, you are asked. Ctrl-C ends "
                   "only the wait: `lead task cancel ID` takes the task back.",
        .example = "lead do 'Add an endpoint for invoices'\nlead do 'Look over my changes' --to reviewer\n"
                   "lead do --reroute 7 --to frontend",
        .groups = {OPTIONS(
            {"to", "NAME", "The member, domain or role that takes it", 0},
            {"reroute", "ID", "Take this task back, and give it to another member", 0},
            {"model", "MODEL", "A tier or model for this task alone", 0},
            {"paths", "GLOB,...", "Lock these files while the task runs", 0},
            {"detach", NULL, "Return once the task has a member", 0},
            {"timeout", "DURATION", "Wait no longer than this: exit 5, and the task goes on", 0},
            ON_BLOCKED_OPTION)},
        .run = run_do,
    },
    {
        .name = "focus",
        .arguments = "TEXT",
        .summary = "Change the session's topic, and compact its agents' conversations",
        .details = "TEXT replaces context.md in the scratchpad, and goes with every task.",
        .example = "lead focus 'Invoices: PDF export first'",
        .run = run_focus,
    },
    {
        .name = "relay",
        .arguments = "[NAME]",
        .summary = "Replace an agent, or each running one, with a fresh agent",
        .details = "The agent writes a note, relay/NAME.md, which its successor starts from. An agent that "
                   "is in a turn finishes "
                   "that first.",
        .example = "lead relay backend",
        .groups = {OPTIONS({"detach", NULL, "Do not wait for the note", 0})},
        .run = run_relay,
    },
    {0},
};
