#include "lead/ops/exec.h"

#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "client/blob.h"
#include "lead/compose/blueprint/compile.h"
#include "lead/ops/team.h"
#include "schemas/codec/fields.h"
#include "schemas/duties.h"

#define EXEC_NAME "exec"
#define ABANDONED_TEAM_LIFETIME DAY

/* The team belongs to a folder of our own, so that it never becomes the team of the user's directory. */
static const char *team_directory(const Lead *lead)
{
    return arena_printf(lead->arena, "%s/" HOME_HOSTS, lead->home);
}

static const char *quote_words(TextList words, Arena *arena)
{
    g_autoptr(GString) line = g_string_new(NULL);
    LIST_EACH (word, words) {
        bool is_plain =
            g_regex_match_simple("^[\\w./:@%+,-]+$", *word, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
        g_string_append_printf(line, "%s%s", line->len ? " " : "",
                               is_plain ? *word : arena_take(arena, g_shell_quote(*word)));
    }
    return arena_text(arena, line->str);
}

/* No settings apply, because a repository's gates and hooks have nothing to do with a command on servers. */
static bool compile_exec_team(Lead *lead, TextList hosts, TeamCreate *request, GError **error)
{
    BlueprintMember member = {
        .identity.name = EXEC_NAME, .settings = {.agent = AGENT_SHELL, .hosts = hosts}, .each_host = true};
    BlueprintTask task = {.links.key = EXEC_NAME, .terms.command = "true", .member = EXEC_NAME};
    Blueprint blueprint = {.name = EXEC_NAME, .members = {&member, 1, 1}, .tasks = {&task, 1, 1}};
    Preferences no_settings = {0};
    CompileInput input = {.blueprint = &blueprint,
                          .directory = team_directory(lead),
                          .preferences = &no_settings,
                          .hosts = host_finder(lead, false)};
    Compiled compiled;
    if (!blueprint_compile(&input, &compiled, lead->arena, error))
        return false;
    *request = compiled.request;
    return true;
}

/* Each task waits for the end of the batch before its own. The broker applies `max_failures`. */
static void order_in_batches(NewTaskList tasks, const ExecRequest *request, Arena *arena)
{
    for (int64_t index = 0; index < (int64_t)tasks.len; index++) {
        NewTask *task = &tasks.items[index];
        int64_t batch_start = index - index % request->serial;
        task->spec.max_failures = some(request->max_fail);
        for (int64_t earlier = MAX(batch_start - request->serial, 0); earlier < batch_start; earlier++)
            *LIST_PUSH(arena, &task->blockers) = (Edge){.kind = EDGE_AFTER_END, .index = earlier};
    }
}

bool lead_exec_start(Lead *lead, const ExecRequest *request, Exec *exec, GError **error)
{
    Arena *arena = lead->arena;
    const char *command = quote_words(request->argv, arena);
    if (!request->argv.len || !*request->argv.items[0])
        return fail(error, ERROR_INVALID,
                    "give the program to run after `--`, as in `lead exec --hosts all -- uptime`");
    if (strlen(command) > LIMIT_COMMAND_BYTES)
        return fail(error, ERROR_LIMIT, "a command is limited to %d bytes", (int)LIMIT_COMMAND_BYTES);
    TeamCreate team;
    if (!compile_exec_team(lead, request->hosts, &team, error))
        return false;
    *exec = (Exec){0};
    for (size_t i = 0; i < team.tasks.len; i++) {
        TaskSpec *task = &team.tasks.items[i].spec;
        MemberSpec *member = &team.members.items[i];
        bool is_local = hosts_are_local(member->hosts);
        task->command = command;
        task->timeout = request->timeout;
        task->direct = member->runs_direct = true;
        member->dir = is_local ? lead->directory : NULL;
        /* After Ctrl-C, a command that has begun gets all of its time. */
        team.spec.drain = task_timeout(task);
        ExecResult *result = *LIST_PUSH(arena, &exec->results) = ARENA_NEW(arena, ExecResult);
        result->member = member->name;
        result->host = is_local ? LOCAL_HOST : member->hosts.items[0];
    }
    if (request->serial)
        order_in_batches(team.tasks, request, arena);
    team.spec.lease = request->lease;
    team.spec.name = lead->typed_team ? lead->typed_team : team.spec.name;
    team.numbered = !lead->typed_team;
    /*
     * A team that the user has named gets a goal, because lead_exec_clean_up erases only teams without one.
     */
    team.charter.goal = lead->typed_team ? command : NULL;
    return lead_open_team(lead, &team, true, &exec->team, error);
}

typedef struct {
    Lead *lead;
    Exec *exec;
    ExecListener listener;
    int64_t seen_events, seen_entries;
} Follower;

static bool forward_preview(Follower *follower, GError **error)
{
    ExecResult *result = follower->exec->results.items[0];
    for (bool has_more = follower->listener.preview && !result->is_final; has_more;) {
        g_autoptr(Arena) arena = arena_new();
        FeedRead request = {
            .stream = FEED_TRANSCRIPT, .member = result->member, .after = follower->seen_entries};
        Feed feed;
        if (!lead_call(follower->lead, OP_FEED_READ, &request, &feed, 0, arena, error))
            return false;
        LIST_EACH (entry, feed.entries) {
            follower->seen_entries = entry->seq;
            if (entry->type != ENTRY_OUTPUT || !entry->text)
                continue;
            result->previewed_bytes += strlen(entry->text);
            if (!follower->listener.preview(follower->listener.data, entry->text, error))
                return false;
        }
        has_more = feed.entries.len > 0;
    }
    return true;
}

/*
 * A stuck task may still get its host back, so this is called for such a task only once the team has ended.
 */
static bool finalise_result(Lead *lead, const Task *brief, ExecResult *result, GError **error)
{
    Task task = *brief;
    if (!task.attempts)
        record_detach(&TASK_TYPE, &task, lead->arena);
    else if (!ask_task_get(lead, &(TaskGet){task.identity.id}, &task, error))
        return false;
    result->is_final = true;
    result->has_started = task.attempts > 0;
    result->end = task.end;
    if (task.status != TASK_COMPLETED && !task.end.error)
        result->end.error = task.stuck                      ? task.stuck
                            : task.status == TASK_CANCELLED ? "its task was cancelled"
                                                            : "the run was stopped";
    return true;
}

static bool collect_results(Follower *follower, bool has_team_ended, GError **error)
{
    Lead *lead = follower->lead;
    ExecResults all = follower->exec->results, fresh = {0};
    g_autoptr(Pager) tasks = pager_new(lead->client, OP_LIST_TASKS, &(ListTasks){.brief = true});
    for (const Task *task; (task = pager_next(tasks)) && task->identity.id <= (int64_t)all.len;) {
        ExecResult *result = all.items[task->identity.id - 1];
        if (result->is_final || (!has_team_ended && task->status <= TASK_IN_PROGRESS))
            continue;
        if (!forward_preview(follower, error) || !finalise_result(lead, task, result, error))
            return false;
        *LIST_PUSH(lead->arena, &fresh) = result;
    }
    return pager_check(tasks, error) && (!fresh.len || !follower->listener.results ||
                                         follower->listener.results(follower->listener.data, fresh, error));
}

/* The broker writes to the lead when a host falls silent, and when a member cannot start. */
static bool forward_notices(Lead *lead, GError **error)
{
    Feed inbox;
    MessageMark mark = {.state = RECEIPT_READ};
    if (!ask_feed_read(lead, &(FeedRead){.stream = FEED_INBOX}, &inbox, error))
        return false;
    LIST_EACH (message, inbox.messages) {
        lead_note(lead, "%s", message->text);
        *LIST_PUSH(lead->arena, &mark.ids) = message->id;
    }
    return ask_message_mark(lead, &mark, NULL, error);
}

static bool poll_team(void *data, GError **error)
{
    Follower *follower = data;
    g_autoptr(Arena) arena = arena_new();
    TeamView view;
    if (!lead_call(follower->lead, OP_TEAM_GET, &(TeamGet){0}, &view, 0, arena, error))
        return false;
    bool has_changed = view.team.events != follower->seen_events;
    follower->seen_events = view.team.events;
    return forward_preview(follower, error) && (!view.unread || forward_notices(follower->lead, error)) &&
           (!has_changed || collect_results(follower, false, error));
}

bool lead_exec_follow(Lead *lead, Exec *exec, ExecListener listener, GError **error)
{
    Follower follower = {lead, exec, .listener = listener};
    WaitOptions options = {.until.archived = true,
                           .signals_stop_team = true,
                           .quiet = true,
                           .poll = poll_team,
                           .data = &follower};
    return lead_wait(lead, &exec->team, &options, &exec->end, error) &&
           (exec->end.cause != WAIT_REACHED || collect_results(&follower, true, error));
}

GBytes *lead_exec_output(Lead *lead, const ExecResult *result, bool of_errors, GError **error)
{
    const char *text = of_errors ? result->end.errors : result->end.result,
               *blob = of_errors ? result->end.errors_output : result->end.output;
    if (!blob)
        return g_bytes_new_static(text ? text : "", text ? strlen(text) : 0);
    g_auto(Descriptor) file = memory_file("", 0);
    if (file < 0)
        error_set_errno(error, ERROR_FAILED, "cannot hold the output of %s", result->host);
    if (file < 0 || !blob_download(lead->client, blob, file, error))
        return NULL;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file, FALSE, NULL);
    if (!mapped)
        error_set(error, ERROR_FAILED, "there is no memory for the output of %s", result->host);
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

bool lead_exec_clean_up(Lead *lead, const Exec *exec, GError **error)
{
    TeamViewList teams = {0};
    if (!lead_collect(lead, OP_LIST_TEAMS, &(ListTeams){0}, &teams, error))
        return false;
    LIST_EACH (view, teams) {
        const Team *team = &view->team;
        bool should_purge =
            team->id == exec->team.team.id || clock_wall() - team->ended_at > ABANDONED_TEAM_LIFETIME;
        if (team->state != TEAM_ARCHIVED || !should_purge || view->charter.goal ||
            !g_str_equal(view->charter.directory, exec->team.charter.directory) ||
            g_strcmp0(view->charter.blueprint, EXEC_NAME) != 0)
            continue;
        lead_pin_team(lead, team->id);
        /* Another command may have erased the team meanwhile. */
        ask_team_purge(lead, &(TeamPurge){0}, NULL, NULL);
    }
    return true;
}
