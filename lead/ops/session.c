#include "lead/ops/session.h"

#include <inttypes.h>

#include "base/arena_paths.h"
#include "base/suggest.h"
#include "base/text_list.h"
#include "lead/compose/choose/intent.h"
#include "lead/compose/roles/resolver.h"
#include "lead/core/foreign_team.h"
#include "lead/ops/task.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"
#include "schemas/session_files.h"

typedef struct {
    const char *member;
    const char *domain; /* NULL if the task's words point to none */
    const char *reason;
} Route;

typedef struct {
    const Charter *charter;
    MemberList members;
    Arena *arena;
} Router;

static const MemberSpec *reserve_named(const Charter *charter, const char *name)
{
    LIST_EACH (reserve, charter->reserves)
        if (name_equal(reserve->name, name))
            return reserve;
    return NULL;
}

static bool takes_prompts(const MemberSpec *spec)
{
    return !agent_is_shell(spec->agent) && !spec->leads;
}

static const char *member_named(const Router *router, const char *name)
{
    LIST_EACH (member, router->members)
        if (takes_prompts(&member->spec) && name_equal(member->spec.name, name))
            return member->spec.name;
    return NULL;
}

static const char *member_in_role(const Router *router, const char *role)
{
    LIST_EACH (member, router->members)
        if (takes_prompts(&member->spec) &&
            (name_equal(member->spec.role, role) || name_equal(member->spec.pool, role)))
            return member->spec.name;
    return NULL;
}

static const char *member_of_domain(const Router *router, const char *domain)
{
    LIST_EACH (route, router->charter->routes)
        if (name_equal(route->name, domain))
            return route->value;
    return NULL;
}

static const char *list_choices(const Router *router, Suggestion *nearest)
{
    TextList all = {0};
    LIST_EACH (member, router->members)
        if (takes_prompts(&member->spec))
            *LIST_PUSH(router->arena, &all) = member->spec.name;
    LIST_EACH (reserve, router->charter->reserves)
        if (!member_named(router, reserve->name))
            *LIST_PUSH(router->arena, &all) = reserve->name;
    LIST_EACH (name, all)
        if (nearest)
            suggestion_consider(nearest, *name);
    return text_list_join(router->arena, all);
}

static bool resolve_recipient(const Router *router, const char *choice, Route *route, GError **error)
{
    const MemberSpec *reserve = reserve_named(router->charter, choice);
    const char *candidates[] = {member_named(router, choice), member_of_domain(router, choice),
                                member_in_role(router, choice), reserve ? reserve->name : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if ((route->member = candidates[i]))
            return true;
    Suggestion nearest = {.typed = choice};
    const char *choices = list_choices(router, &nearest);
    return fail(error, ERROR_NOT_FOUND,
                "the session has no agent, domain or role named '%.80s'%s (it has %s)", choice,
                arena_take(router->arena, suggestion_phrase(&nearest)), choices);
}

static bool ask_user(const Lead *lead, const Router *router, const char *why_unclear, Route *route,
                     GError **error)
{
    const char *choices = list_choices(router, NULL);
    if (!lead->frontend.ask)
        return fail(error, ERROR_INVALID, "%s; say who takes it with --to: %s", why_unclear, choices);
    lead_note(lead, "%s", why_unclear);
    for (;;) {
        g_autoptr(GError) cause = NULL;
        g_autofree char *line = lead->frontend.ask(arena_printf(lead->arena, "Who takes it? (%s)", choices));
        if (!line || !*line)
            return fail(error, ERROR_FORBIDDEN, "nobody was chosen, and nothing has changed");
        if (resolve_recipient(router, line, route, &cause))
            return true;
        lead_note(lead, "%s", cause->message);
    }
}

static bool can_write(const Router *router, const char *name)
{
    LIST_EACH (member, router->members)
        if (name_equal(member->spec.name, name))
            return !member->spec.read_only;
    const MemberSpec *reserve = reserve_named(router->charter, name);
    return reserve && !reserve->read_only;
}

/* The member of the first domain that can write, or NULL. */
static const char *first_writer(const Router *router)
{
    LIST_EACH (route, router->charter->routes)
        if (can_write(router, route->value))
            return route->value;
    return NULL;
}

/* The session's domains that match the most words. */
static KeywordMatches best_matches(const Router *router, KeywordMatches matches, bool needs_writer)
{
    KeywordMatches best = {0};
    LIST_EACH (match, matches) {
        const char *member = member_of_domain(router, match->group->name);
        if (!member || (needs_writer && !can_write(router, member)))
            continue;
        if (best.len && match->words.len > best.items[0].words.len)
            best.len = 0;
        if (!best.len || match->words.len == best.items[0].words.len)
            *LIST_PUSH(router->arena, &best) = *match;
    }
    return best;
}

static const char *describe_matches(KeywordMatches matches, Arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    LIST_EACH (match, matches)
        g_string_append_printf(text, "%s%s (%s)", text->len ? " and " : "", match->group->name,
                               keywords_quote(match, arena));
    return arena_text(arena, text->str);
}

static bool share_a_member(const Router *router, KeywordMatches matches)
{
    bool all = true;
    LIST_EACH (match, matches)
        all &= name_equal(member_of_domain(router, match->group->name),
                          member_of_domain(router, matches.items[0].group->name));
    return all;
}

/* Returns false if the words leave the choice to the user. */
static bool route_by_words(const Router *router, KeywordMatches best, const Intent *intent, Route *route)
{
    if (!best.len) {
        route->member = first_writer(router);
        route->reason = "it is the first member that can write, and no word points to another";
        return route->member != NULL;
    }
    if (!intent->change && !share_a_member(router, best))
        return false;
    route->domain = best.items[0].group->name;
    route->member = member_of_domain(router, route->domain);
    route->reason =
        arena_printf(router->arena, "its words point to %s", describe_matches(best, router->arena));
    return true;
}

static bool check_can_do(const Router *router, const char *member, const Intent *intent, GError **error)
{
    const char *writer = first_writer(router);
    return !intent->change || can_write(router, member) ||
           fail(error, ERROR_INVALID,
                "%s is read-only, and the task asks for a change (%s); %s%s, or word the task as a question",
                member, intent->change, writer ? "give it to a member that can write, such as " : "",
                writer ? writer : "add a member that can write");
}

/* If `to` is NULL, the task's words decide. If they cannot, or the task is rerouted, the user is asked. */
static bool route_choose(Lead *lead, const TeamView *team, const TaskSpec *task, bool is_rerouted,
                         const char *to, Route *route, GError **error)
{
    Arena *arena = lead->arena;
    Router router = {.charter = &team->charter, .arena = arena};
    Keywords keywords;
    *route = (Route){.reason = "you chose it"};
    if (!keywords_load(&keywords, arena, error) ||
        !lead_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &router.members, error))
        return false;
    const char *text = task->description ? task->description : task->subject;
    Intent intent = intent_read(&keywords, text, arena);
    /* A member that can write can also answer, so a task of unknown intent goes to such a member. */
    bool needs_writer = first_writer(&router) && !goal_type_only_reads(intent.type) &&
                        (!intent.weak_type || intent.type == GOAL_IMPLEMENTATION);
    KeywordMatches best =
        best_matches(&router, keywords_match(keywords.domains, is_rerouted ? "" : text, arena), needs_writer);
    Route by_words = {0};
    if (!to && !is_rerouted && route_by_words(&router, best, &intent, &by_words)) {
        *route = by_words;
        return check_can_do(&router, route->member, &intent, error);
    }
    const char *why_unclear =
        is_rerouted ? "the task needs a new member"
        : best.len  ? arena_printf(arena, "the task points to %s alike", describe_matches(best, arena))
                    : "no word of the task points to a domain";
    if (!(to ? resolve_recipient(&router, to, route, error)
             : ask_user(lead, &router, why_unclear, route, error)) ||
        !check_can_do(&router, route->member, &intent, error))
        return false;
    /* A member that has a domain of its own keeps it, and the broker fills that in. */
    bool has_domain = false;
    LIST_EACH (known, team->charter.routes)
        has_domain |= name_equal(known->value, route->member);
    route->domain = !has_domain && best.len == 1 ? best.items[0].group->name : NULL;
    return true;
}

/* Adds the route's member if it is in reserve, or spawns it again if it has ended. */
static bool ensure_member(Lead *lead, TeamView *team, const Route *route, GError **error)
{
    Member member;
    g_autoptr(GError) lookup_error = NULL, refusal = NULL;
    bool exists = ask_member_get(lead, &(MemberGet){.name = route->member}, &member, &lookup_error);
    if (exists && !member_has_ended(&member))
        return true;
    const MemberSpec *spec = exists ? &member.spec : reserve_named(&team->charter, route->member);
    if (!exists && (!spec || error_code(lookup_error) != ERROR_NOT_FOUND))
        return fail_with(error, &lookup_error);
    MemberSpawn request = {.spec = *spec};
    if (!agent_require(spec, error) || !lead_ensure_host(lead, team, error))
        return false;
    if (ask_member_spawn(lead, &request, &member, &refusal)) {
        lead_note(lead, exists ? "%s had ended, and starts again" : "the session had no %s, so one is added",
                  route->member);
        return true;
    }
    /* Another `lead do` may have spawned the member first. */
    if (ask_member_get(lead, &(MemberGet){.name = route->member}, &member, NULL) &&
        !member_has_ended(&member))
        return true;
    return fail_with(error, &refusal);
}

/* As lead_get_team, but of several live teams in this directory it takes the only session. */
static bool choose_team(Lead *lead, TeamView *team, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (lead_get_team(lead, team, &cause))
        return true;
    int64_t id = 0, count = 0;
    const char *top = repository_top(lead->directory, lead->arena);
    g_autoptr(Pager) teams =
        error_code(cause) == ERROR_CONFLICT ? lead_pager(lead, OP_LIST_TEAMS, &(ListTeams){0}, NULL) : NULL;
    for (const TeamView *view; teams && (view = pager_next(teams));)
        if (view->team.spec.session && view->team.state == TEAM_RUNNING && !team_is_foreign(view) &&
            path_is_within(lead->directory, view->charter.directory) &&
            path_is_within(view->charter.directory, top ? top : lead->directory)) {
            id = view->team.id;
            count++;
        }
    if (count != 1 || !pager_check(teams, NULL))
        return fail(error, error_code(cause), "%s", cause->message);
    lead_pin_team(lead, id);
    return lead_get_team(lead, team, error);
}

static bool find_session(Lead *lead, TeamView *team, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!choose_team(lead, team, &cause))
        return fail(error, error_code(cause), "%s%s", cause->message,
                    error_code(cause) == ERROR_NOT_FOUND ? "\n`lead session feature` opens a session" : "");
    const char *name = team->team.spec.name;
    if (!team->team.spec.session)
        return fail(error, ERROR_CONFLICT,
                    "team %s is not a session; `lead session feature` opens one, and `%s` adds a task here",
                    name, lead_hint(lead, "task add SUBJECT"));
    return team->team.state == TEAM_RUNNING ||
           fail(error, ERROR_CONFLICT, "the session %s is %s; `%s` opens it again once it is archived", name,
                enum_name(&TEAM_STATE_TYPE, team->team.state), lead_hint(lead, "resume --detach"));
}

bool lead_route_task(Lead *lead, TaskSpec spec, const char *to, Task *task, TeamView *team, GError **error)
{
    Route route;
    if (!find_session(lead, team, error) || !route_choose(lead, team, &spec, false, to, &route, error))
        return false;
    spec.assignee = route.member;
    spec.domain = route.domain;
    spec.routing = route.reason;
    TasksAdded added;
    if (!record_check(&TASK_SPEC_TYPE, &spec, error) || !ensure_member(lead, team, &route, error) ||
        !lead_add_tasks(lead, &(TaskAdd){.tasks = {&(NewTask){.spec = spec}, 1, 1}}, &added, error))
        return false;
    *task = *added.task;
    return true;
}

bool lead_reroute_task(Lead *lead, int64_t id, const char *to, Task *task, TeamView *team, GError **error)
{
    Route route;
    if (!find_session(lead, team, error) || !ask_task_get(lead, &(TaskGet){id}, task, error))
        return false;
    if (task->status == TASK_COMPLETED)
        return fail(error, ERROR_CONFLICT,
                    "task %" PRId64 " is completed, which is final; `%s` adds a new one", id,
                    lead_hint(lead, "do TASK --to NAME"));
    if (!route_choose(lead, team, &task->spec, true, to, &route, error) ||
        !ensure_member(lead, team, &route, error))
        return false;
    TaskUpdate request = {.task = id,
                          .owner = route.member,
                          .status = task->status == TASK_IN_PROGRESS ? TASK_UNSET : TASK_PENDING};
    return lead_update_task(lead, &request, task, error);
}

bool lead_focus(Lead *lead, const char *text, StateFile *file, MemberPage *compacting, GError **error)
{
    TeamView team;
    StatePut request = {.path = FOCUS_FILE, .content = arena_printf(lead->arena, "%s\n", text)};
    if (!find_session(lead, &team, error) || !ask_state_put(lead, &request, file, error))
        return false;
    /* ERROR_CONFLICT only means that no agent is warm, so there is nothing to compact. */
    g_autoptr(GError) refusal = NULL;
    *compacting = (MemberPage){0};
    return ask_member_compact(lead, &(MemberCompact){0}, compacting, &refusal) ||
           error_code(refusal) == ERROR_CONFLICT ||
           fail(error, error_code(refusal), "the focus is set, but no agent compacts: %s", refusal->message);
}

bool lead_relay(Lead *lead, const char *name, MemberPage *asked, GError **error)
{
    return lead_get_team(lead, &(TeamView){0}, error) &&
           ask_member_relay(lead, &(MemberRelay){name}, asked, error);
}

bool lead_await_relay(Lead *lead, Member *member, GError **error)
{
    return member->claim.task ||
           ask_member_get(lead, &(MemberGet){member->spec.name, MILESTONE_RELAYED}, member, error);
}
