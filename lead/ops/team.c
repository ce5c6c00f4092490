#include "lead/ops/team.h"
#include "lead/ops/audit.h"

#include "base/arena_paths.h"
#include "base/clock.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/kept_conversation.h"
#include "client/local_host.h"
#include "lead/core/foreign_team.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/diff.h"
#include "lead/ops/notifier.h"
#include "lead/ops/task.h"
#include "lead/ops/wait.h"
#include "schemas/names.h"
#include "schemas/network.h"

/*
 * A throwaway key for a rehearsal. The local host gets its folder and real key only once the hooks have
 * passed.
 */
static const char *make_throwaway_key(Arena *arena)
{
    KeyPair keys = keypair_generate();
    return arena_text(arena, keys.public);
}

static bool run_task_created_hooks(Lead *lead, const TeamCreate *request, GError **error)
{
    TeamView planned = {.team.spec = request->spec, .charter = request->charter};
    LIST_EACH (member, request->members)
        planned.team.agents_write |=
            !agent_is_shell(member->agent) && member->sandbox != SANDBOX_NONE && !member->read_only;
    TeamCreate rehearsed = *request;
    rehearsed.host_key = make_throwaway_key(lead->arena);
    rehearsed.host_name = arena_take(lead->arena, machine_name());
    return lead_check_new_tasks(lead, &planned, request->tasks, OP_TEAM_CREATE, &rehearsed, error);
}

static bool submit(Lead *lead, Op op, const void *request, const char *host_key, Daemon *host, TeamView *team,
                   GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (lead_ask(lead, op, request, team, 0, &refusal))
        return true;
    /* The team may exist although no answer came, so the host is kept, and learns that from the broker. */
    if (error_code(refusal) != ERROR_UNREACHABLE && error_code(refusal) != ERROR_OUTCOME_UNKNOWN)
        local_host_discard(lead->home, host_key, host);
    return fail_with(error, &refusal);
}

static bool await_host(Daemon *host, const TeamView *team, GError **error)
{
    if (local_host_await(host, error))
        return true;
    g_prefix_error(error, "team %s is open, and `lead attach` tries again, but ", team->team.spec.name);
    return false;
}

static bool prepare_host(Lead *lead, const char **key, const char **name, GError **error)
{
    KeyPair keys;
    if (!lead_client(lead, error) || !local_host_prepare(lead->home, &keys, error))
        return false;
    *key = arena_text(lead->arena, keys.public);
    *name = arena_take(lead->arena, machine_name());
    return true;
}

/* `host` is NULL for a team with no member, which needs no host yet. */
static bool open_team(Lead *lead, Op op, const void *request, const char *host_key, Daemon *host,
                      bool followed, TeamView *team, GError **error)
{
    if (host && !local_host_start(lead->home, host_key, host, error)) {
        local_host_discard(lead->home, host_key, NULL);
        return false;
    }
    if (followed)
        wait_hold_signals();
    Daemon notifier;
    if (op == OP_TEAM_CREATE)
        notifier_start(lead, &((const TeamCreate *)request)->charter, NULL, host_key, &notifier);
    else
        notifier_start(lead, &team->charter, team, host_key, &notifier);
    bool opened = submit(lead, op, request, host_key, host, team, error);
    notifier_release(&notifier);
    if (!opened)
        return false;
    lead_pin_team(lead, team->team.id);
    return !host || await_host(host, team, error);
}

/* Without this note, an agent would see only status 502, which many tools show without its cause. */
static void note_unusable_proxy(const Lead *lead, const Charter *charter)
{
    const char *const *name = (const char *[]){"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", NULL};
    while (*name && text_is_empty(g_getenv(*name)))
        name++;
    if (*name &&
        g_regex_match_simple("^(?!http:)\\w+://", g_getenv(*name), G_REGEX_CASELESS | G_REGEX_RAW, 0) &&
        !text_list_has(charter->network, NETWORK_OPEN))
        lead_note(
            lead,
            "sandboxes cannot use your %s, which is not an http:// URL; they need --sandbox-network open",
            *name);
}

bool lead_open_team(Lead *lead, TeamCreate *request, bool followed, TeamView *team, GError **error)
{
    if (!g_utf8_validate(request->charter.directory, -1, NULL))
        return fail(error, ERROR_INVALID, "the path of this directory is not UTF-8 text; rename it");
    if (request->charter.code) {
        Codebase *code = (void *)arena_copy(lead->arena, request->charter.code, sizeof *code);
        request->charter.code = code;
        if (!branches_find_earlier_base(lead, code, error))
            return false;
    }
    note_unusable_proxy(lead, &request->charter);
    request->charter.audit.awaits_report = followed && request->charter.audit.schedule;
    lead_trim_audits(lead, &request->charter);
    Daemon daemon, *host = request->members.len ? &daemon : NULL;
    return name_check_unreserved(request->spec.name, error) && run_task_created_hooks(lead, request, error) &&
           prepare_host(lead, &request->host_key, &request->host_name, error) &&
           open_team(lead, OP_TEAM_CREATE, request, request->host_key, host, followed, team, error);
}

static bool reopen_team(Lead *lead, TeamResume request, bool followed, TeamView *team, GError **error)
{
    if (team->team.spec.one_run && team->team.outcome == OUTCOME_COMPLETED && !request.tasks.len &&
        !request.comments.len && !request.gates.len)
        lead_note(lead, "no task failed or was deferred, so nothing runs again; `lead run` starts afresh");
    if (team->host_key)
        local_host_await_exit(lead->home, team->host_key);
    request.host_key = make_throwaway_key(lead->arena);
    request.host_name = arena_take(lead->arena, machine_name());
    Daemon daemon, *host = team->team.members ? &daemon : NULL;
    return lead_check_new_tasks(lead, team, request.tasks, OP_TEAM_RESUME, &request, error) &&
           prepare_host(lead, &request.host_key, &request.host_name, error) &&
           open_team(lead, OP_TEAM_RESUME, &request, request.host_key, host, followed, team, error);
}

bool lead_reopen_for_merge(Lead *lead, TeamMerge *request, TeamView *team, GError **error)
{
    Daemon host;
    local_host_await_exit(lead->home, team->host_key);
    return prepare_host(lead, &request->host_key, &request->host_name, error) &&
           open_team(lead, OP_TEAM_MERGE, request, request->host_key, &host, false, team, error);
}

bool lead_create_team(Lead *lead, const SettingsLayer *flags, TeamCreate *request, TeamView *team,
                      GError **error)
{
    Trust trust = lead_trust(lead);
    Preferences preferences;
    if (!settings_load(flags, &trust, &preferences, lead->arena, error))
        return false;
    request->charter.directory = lead->directory;
    if (request->charter.setup)
        preferences.all.team.setup = NULL;
    if (request->charter.base)
        preferences.all.team.base = NULL;
    settings_apply_to_team(&preferences.all.team, request, lead->arena);
    return lead_open_team(lead, request, false, team, error);
}

const char *lead_path_from_top(const Lead *lead, const TeamView *team, const char *path)
{
    Git git = git_in(lead->directory, lead->arena);
    const Codebase *code = team->charter.code;
    const char *top = code ? GIT(&git, NULL, "rev-parse", "--show-toplevel") : NULL;
    if (!top)
        top = code ? code->root : team->charter.directory;
    const char *from = path_is_within(lead->directory, top) ? lead->directory : top;
    const char *full = arena_take(lead->arena, g_canonicalize_filename(path, from));
    if (!path_is_within(full, top))
        full = path_resolve(lead->arena, full);
    if (!full || !path_is_within(full, top))
        return NULL;
    return full + strlen(top) + (full[strlen(top)] == '/');
}

static bool check_suits_live_team(const TeamResume *request, const Team *team, GError **error)
{
    const Grants *grants = &request->grants;
    bool changes_team = request->gates.len || request->setup || request->sandbox_writable.len ||
                        grants->sandbox_network.len || grants->sandbox_readable.len ||
                        grants->sandbox_env.len;
    return ((request->comments.len || request->tasks.len) && !changes_team) ||
           fail(error, ERROR_CONFLICT,
                "team %s is not archived but %s, so it takes only comments and a TEXT; `lead attach --team "
                "%s` "
                "follows it, and after `lead cancel` it can be resumed",
                team->spec.name, enum_name(&TEAM_STATE_TYPE, team->state), team->spec.name);
}

/* A run may end at any moment. `team` is then left archived, for the caller to reopen. */
static bool give_to_live_team(Lead *lead, const TeamResume *request, TeamView *team, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (!check_suits_live_team(request, &team->team, error) || !lead_revive_host(lead, team, error))
        return false;
    if (lead_check_new_tasks(lead, team, request->tasks, OP_TEAM_RESUME, request, &refusal) &&
        ask_team_resume(lead, request, team, &refusal))
        return true;
    if (error_code(refusal) != ERROR_CONFLICT || !lead_get_team(lead, team, NULL) ||
        (team->team.state == TEAM_RUNNING && !team->team.merging_after))
        return fail_with(error, &refusal);
    Standstill end;
    if (!ask_team_wait(lead, &(TeamWait){.archived = true, .or_blocked = true}, &end, error))
        return false;
    *team = end.view;
    return !end.blocked || fail_with(error, &refusal);
}

/* A text that names a file goes to that file's author. Failing that, the broker chooses. */
static void assign_to_author(Lead *lead, const TeamView *team, TaskSpec *spec)
{
    Remark remark = {.text = spec->description ? spec->description : spec->subject};
    Task work;
    Member author;
    if (lead_find_authors(lead, team, &remark, NULL) && remark.authors.len &&
        ask_task_get(lead, &(TaskGet){remark.authors.items[0]}, &work, NULL) && !work.spec.command &&
        ask_member_get(lead, &(MemberGet){.name = work.owner}, &author, NULL) && !author.spec.manual &&
        (team->team.state == TEAM_ARCHIVED || !member_has_ended(&author)))
        spec->assignee = work.owner;
}

bool lead_resume(Lead *lead, TeamResume request, bool followed, TeamView *team, GError **error)
{
    if (request.to && !request.comments.len && !request.tasks.len)
        return fail(error, ERROR_INVALID, "there is nothing to give to %s; add a comment, or give a TEXT",
                    request.to);
    if (!lead_get_team(lead, team, error) || !adopt_user_commits(lead, team, error))
        return false;
    LIST_EACH (task, request.tasks) {
        /* A run that makes no branch has only its tasks' results to report. */
        task->spec.reports = team->team.spec.one_run && !team->charter.code;
        if (team->team.spec.one_run && team->charter.code && !request.to && !task->spec.assignee)
            assign_to_author(lead, team, &task->spec);
    }
    if (team->team.state != TEAM_ARCHIVED && !give_to_live_team(lead, &request, team, error))
        return false;
    if (team->team.state != TEAM_ARCHIVED)
        return true;
    if (!g_file_test(team->charter.directory, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_NOT_FOUND,
                    "team %s works in %s, which is gone; put it back, or run this in its new place",
                    team->team.spec.name, team->charter.directory);
    return reopen_team(lead, request, followed, team, error);
}

bool lead_stop_team(Lead *lead, const TeamStop *request, TeamView *team, GError **error)
{
    if (!ask_team_stop(lead, request, team, error))
        return false;
    /* Starting the host earlier would start work. If the host fails, the stop waits for its lease to run out.
     */
    lead_revive_host(lead, team, NULL);
    return true;
}

bool lead_delete_team(Lead *lead, G_GNUC_UNUSED const TeamDeleteTool *request, TeamView *deleted,
                      GError **error)
{
    TeamView team;
    Standstill end;
    if (!lead_get_team(lead, &team, error))
        return false;
    /* A host that is started again tells the broker which shims died with it. */
    TeamStop stop = {.mode = STOP_DELETE, .host_gone = lead_lacks_host(lead, &team)};
    if (!ask_team_stop(lead, &stop, &team, error) || !lead_revive_host(lead, &team, error))
        return false;
    if (!ask_team_wait(lead, &(TeamWait){.archived = true}, &end, error))
        return false;
    local_host_await_exit(lead->home, team.host_key);
    *deleted = end.view;
    return !team.charter.code || branches_announce(lead, error);
}

/* A live team that is named stays in the list, so that the broker explains why it cannot be purged. */
bool lead_find_purgeable(Lead *lead, int64_t age, TeamViewList *found, GError **error)
{
    TeamViewList teams = {0};
    bool named = lead->team.team != NULL;
    if (named ? !lead_get_team(lead, LIST_PUSH(lead->arena, &teams), error)
              : !lead_collect(lead, OP_LIST_TEAMS, &(ListTeams){0}, &teams, error))
        return false;
    LIST_EACH (view, teams)
        if (view->team.state == TEAM_ARCHIVED ? !age || clock_wall() - view->team.ended_at >= age : named)
            *LIST_PUSH(lead->arena, found) = *view;
    return true;
}

bool lead_purge_team(Lead *lead, const TeamView *team, bool force, GError **error)
{
    if (team->team.state == TEAM_ARCHIVED && team->host_key && local_host_has_key(lead->home, team->host_key))
        local_host_await_exit(lead->home, team->host_key);
    lead_pin_team(lead, team->team.id);
    Branches branches;
    if (!branches_update(lead, team, &branches, error))
        return false;
    if (branches.delivery_error && !force)
        return fail(error, ERROR_CONFLICT,
                    "team %s has work that is not in your repository yet: %s. --force erases it anyway",
                    team->team.spec.name, branches.delivery_error);
    return ask_team_purge(lead, &(TeamPurge){0}, NULL, error) &&
           kept_conversations_remove(lead->home, team->team.id, team->team.created_at, error);
}

/* Each repository is handled once, because branches_drop_mirror lists all teams. */
bool lead_drop_mirrors(Lead *lead, TeamViewList purged, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (view, purged) {
        const Codebase *code = view->charter.code;
        if (code && !team_is_foreign(view) && g_hash_table_add(seen, (void *)code->repository) &&
            !branches_drop_mirror(lead, code, error))
            return false;
    }
    return true;
}
