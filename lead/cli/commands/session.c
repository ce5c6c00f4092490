/* A team that stays warm, and gets one task at a time. */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "lead/cli/commands/attach.h"
#include "lead/cli/flags.h"
#include "lead/cli/preferences.h"
#include "lead/cli/session_flags.h"
#include "lead/ops/session.h"
#include "lead/ops/session_open.h"
#include "lead/ops/session_routing.h"
#include "lead/ops/task.h"
#include "lead/ops/wait.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"
#include "schemas/session_files.h"

enum {
    FOCUS_BYTES = 32768,
};

/* These mean something else here than to a run. */
static const OptionGroup OPENING_OPTIONS = {
    .options =
        (const Option[]){
            {"on-blocked", "exit|wait", "The default of its `lead do`, `wait` and `stop`", 0},
            {"report", "FILE", "Write the report there after each `lead do`, and when it is stopped", 0},
            {"paths", "PATH,...", "The files that the work involves, for each briefing and for plan approval",
             0},
            {"plan-file", "FILE", "A master plan to brief the members with", 0},
            {"sub-plan", "ID,...", "Also brief them with the rows of these sub-plans, as in sp3", 0},
            {"aa-ma", "[TASK]", "Brief them with the active milestone of this AA-MA task, or of the only one",
             0},
            {"type", "TYPE", "Refused: it is for `lead launch`", 0},
            {"manual", NULL, "Refused: it is for `lead spawn`", 0},
            {"check", "NAME=COMMAND", "Refused: it is for `lead run audit`", 0},
            {"config", "FILE", "Refused: it is for `lead run audit`", 0},
            {"fail-on", "SEVERITY", "Refused: it is for `lead run audit`", 0},
            {0},
        },
    .record = &RUN_SETTINGS_TYPE,
};
static const OptionGroup UPKEEP_OPTIONS = {.title = "Conversations", .record = &SESSION_TERMS_TYPE};

static bool run_session(Invocation *lead, GError **error)
{
    RunDraft draft;
    if (!run_draft_open(lead, invocation_word(lead, 1), &draft, error) ||
        !session_terms_read(lead, &draft, error) ||
        !run_draft_choose(lead, invocation_word(lead, 0), &draft, error) ||
        !session_compile(lead, &draft, error))
        return false;
    RunSettings *run = &draft.preferences.all.run;
    bool quiet = run->quiet;
    /* There is nothing to follow, and what a detached run prints does not fit. */
    run->detach = run->quiet = true;
    TeamView team;
    if (!run_draft_start(lead, &draft, error))
        return false;
    if (run->dry_run || quiet)
        return true;
    if (!invocation_team(lead, &team, error))
        return false;
    LIST_EACH (reason, draft.reasons)
        if (run->yes)
            screen_note("%s", *reason);
    screen_outcome(&lead->screen, &TEAM_VIEW_TYPE, &team,
                   "Opened the session %s. `%s` gives it work, and `%s` ends it.", team.team.spec.name,
                   invocation_hint(lead, "do TASK"), invocation_hint(lead, "stop"));
    return true;
}

static bool find_session(Invocation *lead, TeamView *team, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!session_choose(lead, team, &cause))
        return fail(error, error_code(cause), "%s%s", cause->message,
                    error_code(cause) == ERROR_NOT_FOUND ? "\n`lead session feature` opens a session" : "");
    const char *name = team->team.spec.name;
    if (!team->team.spec.session)
        return fail(error, ERROR_CONFLICT,
                    "team %s is not a session; `lead session feature` opens one, and `%s` adds a task here",
                    name, invocation_hint(lead, "task add SUBJECT"));
    return team->team.state == TEAM_RUNNING ||
           fail(error, ERROR_CONFLICT, "the session %s is %s; `%s` opens it again once it is archived", name,
                enum_name(&TEAM_STATE_TYPE, team->team.state), invocation_hint(lead, "resume --detach"));
}

static bool read_text(Invocation *lead, const char *noun, size_t limit, const char **text, GError **error)
{
    *text = invocation_word(lead, 0);
    if (!text_or_input(lead, text, limit, error))
        return false;
    *text = g_strstrip(arena_text(lead->arena, *text ? *text : ""));
    if (!g_utf8_validate(*text, -1, NULL))
        return fail(error, ERROR_INVALID, "the %s is not UTF-8", noun);
    if (strlen(*text) > limit)
        return fail(error, ERROR_LIMIT, "the %s is limited to %zu KiB", noun, limit >> 10);
    return **text || fail(error, ERROR_INVALID, "the %s is empty", noun);
}

static bool add_task(Invocation *lead, Task *task, TeamView *team, GError **error)
{
    Arena *arena = lead->arena;
    TaskAdd request = {0};
    TaskSpec *spec = &LIST_PUSH(arena, &request.tasks)->spec;
    const char *text;
    Route route;
    if (!read_text(lead, "task", LIMIT_TEXT_BYTES, &text, error) || !find_session(lead, team, error) ||
        !route_choose(lead, team, text, flag_text(lead, "to"), &route, error))
        return false;
    *spec = work_task_of_text(text, arena);
    spec->assignee = route.member;
    spec->domain = route.domain;
    spec->routing = route.reason;
    spec->paths = flag_list(lead, "paths");
    spec->model = flag_text(lead, "model");
    TasksAdded added;
    if (!record_check(&TASK_SPEC_TYPE, spec, error) || !route_staff(lead, team, &route, error) ||
        !work_add_tasks(lead, &request, &added, error))
        return false;
    *task = *added.task;
    return true;
}

static bool reroute_task(Invocation *lead, Task *task, TeamView *team, GError **error)
{
    TaskUpdate request = {0};
    Route route;
    if (invocation_word(lead, 0) || flag_is_set(lead, "model") || flag_is_set(lead, "paths"))
        return fail(error, ERROR_INVALID,
                    "--reroute moves a task as it is, so it takes no TASK, --model or --paths");
    if (!id_parse(flag_text(lead, "reroute"), &request.task, error) || !find_session(lead, team, error) ||
        !ask_task_get(lead, &(TaskGet){.task = request.task}, task, error))
        return false;
    if (task->status == TASK_COMPLETED)
        return fail(error, ERROR_CONFLICT,
                    "task %" PRId64 " is completed, which is final; `%s` adds a new one", request.task,
                    invocation_hint(lead, "do TASK --to NAME"));
    if (!route_choose(lead, team, NULL, flag_text(lead, "to"), &route, error) ||
        !route_staff(lead, team, &route, error))
        return false;
    request.owner = route.member;
    request.status = task->status == TASK_IN_PROGRESS ? TASK_UNSET : TASK_PENDING;
    return work_update_task(lead, &request, task, error);
}

static void print_end(Invocation *lead, const Task *task, WaitCause cause)
{
    int64_t id = task->identity.id;
    if (lead->screen.json) {
        screen_document(&lead->screen, json_encode(&TASK_TYPE, task));
    } else if (task_has_ended(task) && !text_is_empty(task->end.result)) {
        const char *result = task->end.result;
        screen_content(&lead->screen,
                       g_str_has_suffix(result, "\n") ? result : arena_printf(lead->arena, "%s\n", result));
    }
    if (task->status == TASK_COMPLETED)
        return;
    if (task_has_ended(task)) {
        Style style;
        const char *why = task->stuck ? task->stuck : task->end.error;
        screen_note("task %" PRId64 " %s %s%s%s", id, task->status == TASK_FAILED ? "has" : "is",
                    task_standing(task, &style), why ? ": " : "", why ? why : "");
        screen_note("`%s` tries it again", invocation_hint(lead, "do --reroute %" PRId64 " --to NAME", id));
        lead->status = STATUS_FAILED;
    } else if (cause == WAIT_BLOCKED) {
        screen_note("task %" PRId64 " waits for an approval: `%s`", id, invocation_hint(lead, "approvals"));
        lead->status = STATUS_BLOCKED;
    } else {
        screen_note("task %" PRId64 " goes on; `%s` waits for it", id,
                    invocation_hint(lead, "wait %" PRId64, id));
        lead->status = STATUS_TIMEOUT;
    }
}

static bool run_do(Invocation *lead, GError **error)
{
    FollowOptions options;
    TeamView team;
    Task task;
    if (!follow_flags_read(lead, &options, error) ||
        !(flag_is_set(lead, "reroute") ? reroute_task : add_task)(lead, &task, &team, error))
        return false;
    int64_t id = task.identity.id;
    const char *news = arena_printf(lead->arena, "%" PRId64 " goes to %s: %s", id, task.spec.assignee,
                                    task.spec.routing ? task.spec.routing : "you chose it");
    if (flag_is_set(lead, "detach")) {
        screen_outcome(&lead->screen, &TASK_TYPE, &task, "Task %s. `%s` waits for it.", news,
                       invocation_hint(lead, "wait %" PRId64, id));
        return true;
    }
    screen_note("task %s", news);
    session_terms_inherit(lead, &team, &options);
    WaitOptions terms = {
        .until = {.tasks = {&id, 1, 1}, .or_blocked = !user_can_be_asked() && !options.wait_when_blocked},
        .timeout = options.timeout,
        .quiet = true,
    };
    WaitEnd end;
    if (!lead_wait(lead, &team, &terms, &end, error) ||
        !ask_task_get(lead, &(TaskGet){.task = id}, &task, error))
        return false;
    session_save_report(lead, &team);
    print_end(lead, &task, end.cause);
    return true;
}

static bool run_focus(Invocation *lead, GError **error)
{
    const char *text;
    TeamView team;
    StateFile file;
    MemberPage asked = {0};
    g_autoptr(GError) refusal = NULL;
    if (!read_text(lead, "focus", FOCUS_BYTES, &text, error) || !find_session(lead, &team, error))
        return false;
    StatePut request = {.path = FOCUS_FILE, .content = arena_printf(lead->arena, "%s\n", text)};
    if (!ask_state_put(lead, &request, &file, error))
        return false;
    /* A conflict only says that no agent is warm. */
    if (!ask_member_compact(lead, &(MemberCompact){0}, &asked, &refusal) &&
        error_code(refusal) != ERROR_CONFLICT)
        return fail(error, error_code(refusal), "the focus is set, but no agent compacts: %s",
                    refusal->message);
    screen_outcome(&lead->screen, &STATE_FILE_TYPE, &file,
                   "The focus is in %s, and goes with every task from now on.", FOCUS_FILE);
    LIST_EACH (member, asked.members)
        screen_say(&lead->screen, "%s compacts its conversation before its next turn.", member->spec.name);
    return true;
}

static bool run_relay(Invocation *lead, GError **error)
{
    MemberPage asked;
    TeamView team;
    if (!invocation_team(lead, &team, error) ||
        !ask_member_relay(lead, &(MemberRelay){invocation_word(lead, 0)}, &asked, error))
        return false;
    LIST_EACH (member, asked.members) {
        const char *name = member->spec.name;
        int64_t before = member->relays;
        /* One that holds a task may be at it for hours. */
        if (!member->claim.task && !flag_is_set(lead, "detach") &&
            !ask_member_get(lead, &(MemberGet){name, MILESTONE_RELAYED}, member, error))
            return false;
        if (member->relays > before)
            screen_say(&lead->screen, "A fresh agent has taken over as %s. Its note: `%s`", name,
                       invocation_hint(lead, "state get " RELAY_NOTE_PATTERN, name));
        else
            screen_say(&lead->screen,
                       member->upkeep.relay_due ? "%s hands over before its next turn."
                                                : "%s did not hand over.",
                       name);
    }
    if (lead->screen.json)
        screen_list(&lead->screen, &MEMBER_FORMAT, &asked.members, NULL);
    return true;
}

const Command SESSION_COMMANDS[] = {
    {
        .name = "session",
        .arguments = "BLUEPRINT [FOCUS] [-- ARGV...]",
        .min_words = 1,
        .max_words = 2,
        .takes_argv = true,
        .summary = "Open a team that stays warm, for `lead do`",
        .details =
            "It has the blueprint's members, all cold, and none of its tasks. They work in this directory "
            "itself. It lives until `lead stop`.",
        .example = "lead session feature\nlead session debug 'The checkout times out' --agent codex --yes",
        .groups = {&OPENING_OPTIONS, &UPKEEP_OPTIONS, &TEAM_OPTIONS, &MEMBER_OPTIONS, &MODEL_OPTIONS,
                   &TRUST_OPTIONS},
        .run = run_session,
    },
    {
        .name = "do",
        .arguments = "TASK",
        .max_words = 1,
        .summary = "Give a task to the session's member for it, and print the result",
        .details =
            "The domain with the most words in the task wins; a tie, or none, is asked about. Ctrl-C ends "
            "only the wait: `lead task cancel ID` takes the task back.",
        .example = "lead do 'Add an endpoint for invoices'\nlead do 'Look over my changes' --to reviewer\n"
                   "lead do --reroute 7 --to frontend",
        .groups = {OPTIONS(
            {"to", "NAME", "The member, domain or role that takes it", 0},
            {"reroute", "ID", "Take this task back, and give it to another member", 0},
            {"model", "MODEL", "A tier or model for this task alone", 0},
            {"paths", "GLOB,...", "Lock these while it runs", 0},
            {"detach", NULL, "Return once it is routed", 0},
            {"timeout", "DURATION", "Wait no longer than this: exit 5, and the task goes on", 0},
            ON_BLOCKED_OPTION)},
        .run = run_do,
    },
    {
        .name = "focus",
        .arguments = "TEXT",
        .min_words = 1,
        .max_words = 1,
        .summary = "Say what the session is about now, and have its agents compact",
        .details = "TEXT replaces context.md in the scratchpad, and goes with every task.",
        .example = "lead focus 'Invoices: PDF export first'",
        .run = run_focus,
    },
    {
        .name = "relay",
        .arguments = "[NAME]",
        .max_words = 1,
        .summary = "Have an agent, or each warm one, hand over to a fresh agent",
        .details = "It writes relay/NAME.md, which its successor starts from. One that is in a turn finishes "
                   "that first.",
        .example = "lead relay backend",
        .groups = {OPTIONS({"detach", NULL, "Do not wait for the note", 0})},
        .run = run_relay,
    },
    {0},
};
