#include "lead/ops/team.h"

#include "base/clock.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/local_host.h"
#include "lead/cli/follow.h"
#include "lead/cli/preferences.h"
#include "lead/compose/project/filters.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/notifier.h"
#include "lead/ops/task.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"
#include "schemas/network.h"

/* Four starts of three minutes, and the pauses between them. */
#define SPAWN_PATIENCE (13 * MINUTE)

/* For a rehearsal: the local host gets its folder and key only once the hooks have passed. */
static const char *stand_in_key(Arena *arena)
{
    KeyPair keys = keypair_generate();
    return arena_text(arena, keys.public);
}

static bool check_tasks(Invocation *lead, const TeamCreate *request, GError **error)
{
    TeamView future = {.team.spec = request->spec, .charter = request->charter};
    LIST_EACH (member, request->members)
        future.team.agents_write |=
            !agent_is_shell(member->agent) && member->sandbox != SANDBOX_NONE && !member->read_only;
    TeamCreate rehearsed = *request;
    rehearsed.host_key = stand_in_key(lead->arena);
    rehearsed.host_name = arena_take(lead->arena, machine_name());
    return work_check_new_tasks(lead, &future, request->tasks, OP_TEAM_CREATE, &rehearsed, error);
}

static bool submit(Invocation *lead, Op op, const void *request, const char *host_key, Daemon *host,
                   TeamView *team, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (invocation_ask(lead, op, request, team, 0, &refusal))
        return true;
    /* The team may exist although no answer came. Its host then finds out for itself. */
    if (error_code(refusal) != ERROR_UNREACHABLE && error_code(refusal) != ERROR_OUTCOME_UNKNOWN)
        local_host_discard(lead->home, host_key, host);
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static bool await_host(Daemon *host, const TeamView *team, GError **error)
{
    if (local_host_await(host, error))
        return true;
    g_prefix_error(error, "team %s is open, and `lead attach` tries again, but ", team->team.spec.name);
    return false;
}

static bool prepare_host(Invocation *lead, const char **key, const char **name, GError **error)
{
    KeyPair keys;
    if (!invocation_client(lead, error) || !local_host_prepare(lead->home, &keys, error))
        return false;
    *key = arena_text(lead->arena, keys.public);
    *name = arena_take(lead->arena, machine_name());
    return true;
}

/* `host` is NULL for a team with no member, which needs none yet. */
static bool open_team(Invocation *lead, Op op, const void *request, const char *host_key, Daemon *host,
                      bool followed, TeamView *team, GError **error)
{
    if (host && !local_host_start(lead->home, host_key, host, error)) {
        local_host_discard(lead->home, host_key, NULL);
        return false;
    }
    if (followed)
        follow_hold_signals();
    Daemon notifier;
    if (op == OP_TEAM_CREATE)
        notifier_start(lead, &((const TeamCreate *)request)->charter, NULL, host_key, &notifier);
    else
        notifier_start(lead, &team->charter, team, host_key, &notifier);
    bool opened = submit(lead, op, request, host_key, host, team, error);
    notifier_release(&notifier);
    if (!opened)
        return false;
    invocation_pin_team(lead, team->team.id);
    return !host || await_host(host, team, error);
}

/* An agent would see only status 502, which many tools show without its cause. */
static void note_unusable_proxy(const Charter *charter)
{
    const char *const *name = (const char *[]){"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", NULL};
    while (*name && text_is_empty(g_getenv(*name)))
        name++;
    if (*name &&
        g_regex_match_simple("^(?!http:)\\w+://", g_getenv(*name), G_REGEX_CASELESS | G_REGEX_RAW, 0) &&
        !text_list_has(charter->network, NETWORK_OPEN))
        screen_note(
            "sandboxes cannot use your %s, which is not an http:// URL; they need --sandbox-network open",
            *name);
}

bool found_team(Invocation *lead, TeamCreate *request, bool followed, TeamView *team, GError **error)
{
    if (!g_utf8_validate(request->charter.directory, -1, NULL))
        return fail(error, ERROR_INVALID, "the path of this directory is not UTF-8 text; rename it");
    if (request->charter.code) {
        Codebase *code = (void *)arena_copy(lead->arena, request->charter.code, sizeof *code);
        request->charter.code = code;
        if (!branches_find_earlier_base(lead, code, error))
            return false;
    }
    note_unusable_proxy(&request->charter);
    Daemon daemon, *host = request->members.len ? &daemon : NULL;
    return name_check_new(request->spec.name, error) && check_tasks(lead, request, error) &&
           prepare_host(lead, &request->host_key, &request->host_name, error) &&
           open_team(lead, OP_TEAM_CREATE, request, request->host_key, host, followed, team, error);
}

bool found_team_again(Invocation *lead, TeamResume request, bool followed, TeamView *team, GError **error)
{
    if (team->host_key)
        local_host_await_exit(lead->home, team->host_key);
    request.host_key = stand_in_key(lead->arena);
    request.host_name = arena_take(lead->arena, machine_name());
    Daemon daemon, *host = team->team.members ? &daemon : NULL;
    return work_check_new_tasks(lead, team, request.tasks, OP_TEAM_RESUME, &request, error) &&
           prepare_host(lead, &request.host_key, &request.host_name, error) &&
           open_team(lead, OP_TEAM_RESUME, &request, request.host_key, host, followed, team, error);
}

bool found_team_for_merge(Invocation *lead, TeamMerge *request, TeamView *team, GError **error)
{
    Daemon host;
    local_host_await_exit(lead->home, team->host_key);
    return prepare_host(lead, &request->host_key, &request->host_name, error) &&
           open_team(lead, OP_TEAM_MERGE, request, request->host_key, &host, false, team, error);
}

static bool check_trust(Invocation *lead, const char *directory, const Codebase *code, GError **error)
{
    Trust trust = preferences_trust(lead);
    Preferences preferences;
    if (!settings_load(&lead->arguments, &trust, &preferences, lead->arena, error))
        return false;
    /* Describing a member has checked only the folder where this command runs. */
    trust.repository = repository_find(directory, lead->arena);
    return (g_str_equal(directory, lead->directory) || trust_require_for_agents(&trust, error)) &&
           project_require_trust(code, &trust, lead->arena, error);
}

bool found_codebase(Invocation *lead, const TeamView *team, GError **error)
{
    Project project;
    if (team->charter.code)
        return true;
    if (!project_survey(team->charter.directory, team->charter.base, &project, lead->arena, error) ||
        !project_check_portable(&project, error) || !filters_check(&project, error) ||
        !check_trust(lead, team->charter.directory, &project.code, error) ||
        !branches_find_earlier_base(lead, &project.code, error))
        return false;
    if (project_count_uncommitted(&project))
        screen_note("worktrees start from commit %.12s, without your uncommitted changes", project.code.base);
    const char *gaps = project_describe_gaps(&project);
    if (gaps)
        screen_note("%s", gaps);
    return ask_codebase_set(lead, &(CodebaseSet){&project.code}, NULL, error);
}

static bool await_start(Invocation *lead, const char *name, int64_t patience, Member *member, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (invocation_ask(lead, OP_MEMBER_GET, &(MemberGet){name, MILESTONE_STARTED}, member, patience, &cause))
        return true;
    if (error_code(cause) == ERROR_TIMEOUT)
        return fail(
            error, ERROR_TIMEOUT,
            "%s is not ready after %s, and goes on starting. `%s` shows what it has said; `%s` ends it", name,
            arena_take(lead->arena, duration_format(patience)), invocation_hint(lead, "logs %s", name),
            invocation_hint(lead, "shutdown %s --force", name));
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool found_member_begin(Invocation *lead, const MemberSpec *spec, const char *invitation, Member *member,
                        GError **error)
{
    TeamView team;
    return name_check_new_member(spec->name, error) && record_check(&MEMBER_SPEC_TYPE, spec, error) &&
           invocation_team(lead, &team, error) && (!spec->worktree || found_codebase(lead, &team, error)) &&
           work_ensure_host(lead, &team, error) &&
           ask_member_spawn(lead, &(MemberSpawn){*spec, invitation}, member, error);
}

bool found_member(Invocation *lead, const MemberSpec *spec, const char *invitation, int64_t patience,
                  Member *member, GError **error)
{
    TeamView team;
    if (!found_member_begin(lead, spec, invitation, member, error) || !invocation_team(lead, &team, error) ||
        !await_start(lead, spec->name, patience ? patience : SPAWN_PATIENCE + team.team.spec.start_timeout,
                     member, error))
        return false;
    return !member_has_ended(member) || fail(error, ERROR_FAILED, "%s did not start: %s", spec->name,
                                             member->reason ? member->reason : "it was stopped");
}
