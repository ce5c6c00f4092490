#include "base/text.h"
#include "base/text_list.h"
#include "client/user_input.h"
#include "lead/compose/choose/fit_team.h"
#include "lead/compose/choose/keywords.h"
#include "lead/ops/session.h"
#include "lead/plans/plans.h"
#include "schemas/names.h"
#include "schemas/session_files.h"

static bool is_agent(const BlueprintMember *member)
{
    return !agent_is_shell(member->settings.agent) && !member->on_request && !member->each_host;
}

static const BlueprintMember *member_named(const Blueprint *blueprint, const char *name)
{
    LIST_EACH (member, blueprint->members)
        if (name_equal(member->identity.name, name))
            return member;
    return NULL;
}

static bool is_domain(KeywordGroupList domains, const char *name)
{
    LIST_EACH (domain, domains)
        if (name_equal(domain->name, name))
            return true;
    return false;
}

/*
 * A member that the blueprint made read-only cannot do its role's work, and a member that is named for
 * another domain serves that one.
 */
static const BlueprintMember *member_for_domain(const Blueprint *blueprint, KeywordGroupList domains,
                                                const KeywordGroup *domain)
{
    const BlueprintMember *named = member_named(blueprint, domain->name);
    if (named && is_agent(named))
        return named;
    LIST_EACH (member, blueprint->members)
        if (is_agent(member) && name_equal(member->settings.role, domain->role) &&
            !member->settings.read_only && !is_domain(domains, member->identity.name))
            return member;
    return NULL;
}

/* A member in reserve runs the same agent as the blueprint's first agent. */
static BlueprintMember make_reserve_member(const Blueprint *blueprint, KeywordGroupList domains,
                                           const KeywordGroup *domain, Arena *arena)
{
    bool shares_role = !domain->role;
    LIST_EACH (other, domains)
        shares_role |= other != domain && name_equal(other->role, domain->role);
    const char *stem = shares_role ? domain->name : domain->role, *name = stem;
    for (int number = 2; member_named(blueprint, name); number++)
        name = arena_printf(arena, "%s-%d", stem, number);
    BlueprintMember reserve = {.identity.name = name, .settings.role = domain->role};
    LIST_EACH (member, blueprint->members) {
        if (!is_agent(member))
            continue;
        reserve.settings.agent = member->settings.agent;
        reserve.settings.argv = member->settings.argv;
        break;
    }
    return reserve;
}

/* Gives each domain a member, adding one if none fits. The names of the added members go into `reserves`. */
static PairList plan_routes(Blueprint *blueprint, KeywordGroupList domains, TextList *reserves, Arena *arena)
{
    const Blueprint written = *blueprint;
    PairList routes = {0};
    LIST_EACH (domain, domains) {
        const BlueprintMember *member = member_for_domain(&written, domains, domain);
        BlueprintMember chosen = member ? *member : make_reserve_member(blueprint, domains, domain, arena);
        if (!member) {
            *LIST_PUSH(arena, &blueprint->members) = chosen;
            *LIST_PUSH(arena, reserves) = chosen.identity.name;
        }
        const char *name = chosen.identity.name;
        *LIST_PUSH(arena, &routes) =
            (Pair){domain->name, chosen.count > 1 ? arena_printf(arena, "%s-1", name) : name};
    }
    return routes;
}

static void set_reserves_aside(TeamCreate *request, TextList reserves, Arena *arena)
{
    MemberSpecList members = {0};
    LIST_EACH (member, request->members) {
        MemberSpecList *list = text_list_has(reserves, member->name) ? &request->charter.reserves : &members;
        *LIST_PUSH(arena, list) = *member;
    }
    request->members = members;
}

/*
 * When the user modifies the team, the flags move into the file, which has no members in reserve. So those
 * members stay as they were first proposed.
 */
static void keep_as_proposed(MemberSpecList reserves, MemberSpecList proposed)
{
    LIST_EACH (reserve, reserves)
        LIST_EACH (earlier, proposed)
            if (name_equal(earlier->name, reserve->name))
                *reserve = *earlier;
}

static void explain_session(RunDraft *draft, TextList reserves, Arena *arena)
{
    g_autoptr(GString) routes = g_string_new(NULL);
    LIST_EACH (route, draft->request.charter.routes)
        g_string_append_printf(routes, "%s%s to %s%s", routes->len ? ", " : "", route->name, route->value,
                               text_list_has(reserves, route->value) ? " (added when first needed)" : "");
    *LIST_PUSH(arena, &draft->reasons) =
        "Members work in this directory itself: you see each change at once, and they see yours.";
    bool is_local = true;
    LIST_EACH (member, draft->request.members)
        is_local &= member->dir || hosts_are_local(member->hosts);
    if (!is_local)
        *LIST_PUSH(arena, &draft->reasons) =
            "On another host a member has an empty folder instead; --member NAME.dir=PATH names one there.";
    if (routes->len)
        *LIST_PUSH(arena, &draft->reasons) = arena_printf(arena, "`lead do` routes %s.", routes->str);
}

static void add_scratchpad_file(TeamCreate *request, const char *path, const char *text, Arena *arena)
{
    LIST_EACH (file, request->scratchpad)
        if (g_str_equal(file->name, path))
            return;
    *LIST_PUSH(arena, &request->scratchpad) = (Pair){path, text};
}

/* Members in reserve are briefed too, but stay out of the blueprint that the user may modify. */
static bool brief_members(Lead *lead, RunDraft *draft, Blueprint *with_reserves, GError **error)
{
    BlueprintMemberList *members = &draft->file.blueprint.members;
    size_t written = members->len;
    const char *plan;
    *members = with_reserves->members;
    if (!plans_compose_briefing(lead, draft, &plan, error) ||
        (draft->preferences.all.run.paths.len && !fit_team_keeping_size(lead, draft, error)))
        return false;
    if (plan)
        run_draft_brief(draft, plan, lead->arena);
    members->len = written;
    return true;
}

/* Keeps the settings `on_blocked` and `report` for the session's later commands. */
static void save_run_settings(const Lead *lead, RunDraft *draft)
{
    const RunSettings *run = &draft->preferences.all.run;
    Charter *charter = &draft->request.charter;
    charter->on_blocked = run->on_blocked;
    charter->report = run->report;
    if (run->report)
        *LIST_PUSH(lead->arena, &draft->reasons) = arena_printf(
            lead->arena, "The report is written to %s after each `lead do`, and when the session is stopped.",
            run->report);
}

static bool compile_session(Lead *lead, RunDraft *draft, bool is_briefed, GError **error)
{
    Arena *arena = lead->arena;
    Keywords keywords;
    if (draft->preferences.flags.member.worktree)
        return fail(
            error, ERROR_INVALID,
            "--worktree: a session works in this directory; open it in a `git worktree` of your own, or "
            "use `lead run`");
    if (!keywords_load(&keywords, arena, error))
        return false;
    Blueprint *written = &draft->file.blueprint, *blueprint = ARENA_NEW(arena, Blueprint);
    written->tasks = (BlueprintTaskList){0};
    written->added_checks = NULL;
    written->needs_goal = written->reviews_changes = false;
    *blueprint = *written;
    MemberSpecList proposed = draft->request.charter.reserves;
    TextList reserves = {0};
    PairList routes = plan_routes(blueprint, keywords.domains, &reserves, arena);
    LIST_EACH (member, blueprint->members)
        member->workspace = WORKSPACE_DIRECTORY;
    draft->input.blueprint = blueprint;
    draft->input.is_session = true;
    if ((!is_briefed && !brief_members(lead, draft, blueprint, error)) ||
        !run_draft_compile(lead, draft, error))
        return false;

    TeamCreate *request = &draft->request;
    const char *goal = request->charter.goal;
    request->spec.one_run = false;
    request->spec.session = true;
    request->spec.terms = draft->preferences.all.session;
    request->charter.routes = routes;
    set_reserves_aside(request, reserves, arena);
    keep_as_proposed(request->charter.reserves, proposed);
    add_scratchpad_file(request, FOCUS_FILE, text_is_empty(goal) ? "" : arena_printf(arena, "%s\n", goal),
                        arena);
    add_scratchpad_file(request, DECISIONS_FILE, "", arena);
    add_scratchpad_file(request, ERRORS_FILE, "", arena);
    explain_session(draft, reserves, arena);
    save_run_settings(lead, draft);
    return true;
}

static bool recompile(Lead *lead, RunDraft *draft, GError **error)
{
    return compile_session(lead, draft, true, error);
}

/* The settings that describe one run, such as its plan, count for a session only if they are flags. */
static void drop_run_settings(const Lead *lead, RunDraft *draft)
{
    RunSettings *all = &draft->preferences.all.run, *flags = &draft->preferences.flags.run;
    all->config = NULL;
    all->fail_on = flags->fail_on;
    all->paths = flags->paths;
    all->plan_file = flags->plan_file;
    all->sub_plan = flags->sub_plan;
    all->aa_ma = flags->aa_ma;
    all->report = flags->report;
    /* The path is made absolute, because `lead stop` may run in another directory. */
    if (!text_is_empty(all->report) && !g_str_has_suffix(all->report, "/"))
        all->report = user_path(all->report, lead->directory, lead->arena);
}

bool lead_compile_session(Lead *lead, const char *blueprint, RunDraft *draft, GError **error)
{
    drop_run_settings(lead, draft);
    draft->recompile = recompile;
    return run_draft_choose(lead, blueprint, draft, error) && compile_session(lead, draft, false, error);
}
