#include "lead/ops/session_routing.h"

#include <stdio.h>

#include "base/suggest.h"
#include "base/text_list.h"
#include "lead/cli/preferences.h"
#include "lead/compose/choose/keywords.h"
#include "lead/compose/roles/installed.h"
#include "lead/core/paging.h"
#include "lead/ops/task.h"
#include "schemas/names.h"

typedef struct {
    const Charter *charter;
    MemberList members;
    Arena *arena;
} Directory;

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

static const char *member_named(const Directory *directory, const char *name)
{
    LIST_EACH (member, directory->members)
        if (takes_prompts(&member->spec) && name_equal(member->spec.name, name))
            return member->spec.name;
    return NULL;
}

static const char *member_in_role(const Directory *directory, const char *role)
{
    LIST_EACH (member, directory->members)
        if (takes_prompts(&member->spec) &&
            (name_equal(member->spec.role, role) || name_equal(member->spec.pool, role)))
            return member->spec.name;
    return NULL;
}

static const char *member_of_domain(const Directory *directory, const char *domain)
{
    LIST_EACH (route, directory->charter->routes)
        if (name_equal(route->name, domain))
            return route->value;
    return NULL;
}

static const char *list_choices(const Directory *directory, Suggestion *nearest)
{
    TextList all = {0};
    LIST_EACH (member, directory->members)
        if (takes_prompts(&member->spec))
            *LIST_PUSH(directory->arena, &all) = member->spec.name;
    LIST_EACH (reserve, directory->charter->reserves)
        if (!member_named(directory, reserve->name))
            *LIST_PUSH(directory->arena, &all) = reserve->name;
    LIST_EACH (name, all)
        if (nearest)
            suggestion_consider(nearest, *name);
    return text_list_join(directory->arena, all);
}

static bool resolve(const Directory *directory, const char *choice, Route *route, GError **error)
{
    const MemberSpec *reserve = reserve_named(directory->charter, choice);
    const char *ways[] = {member_named(directory, choice), member_of_domain(directory, choice),
                          member_in_role(directory, choice), reserve ? reserve->name : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        if ((route->member = ways[i]))
            return true;
    Suggestion nearest = {.typed = choice};
    const char *choices = list_choices(directory, &nearest);
    return fail(error, ERROR_NOT_FOUND,
                "the session has no agent, domain or role named '%.80s'%s (it has %s)", choice,
                arena_take(directory->arena, suggestion_phrase(&nearest)), choices);
}

static bool ask_user(const Directory *directory, const char *doubt, Route *route, GError **error)
{
    const char *choices = list_choices(directory, NULL);
    if (!user_can_be_asked())
        return fail(error, ERROR_INVALID, "%s; say who takes it with --to: %s", doubt, choices);
    screen_note("%s", doubt);
    /* The task itself may have been typed, and ended with Ctrl-D. */
    clearerr(stdin);
    g_autofree char *line = NULL;
    for (size_t size = 0;;) {
        g_autoptr(GError) mistake = NULL;
        fprintf(stderr, "Who takes it? (%s) ", choices);
        if (getline(&line, &size, stdin) < 0 || !*g_strstrip(line))
            return fail(error, ERROR_FORBIDDEN, "nobody was chosen, and nothing has changed");
        if (resolve(directory, line, route, &mistake))
            return true;
        screen_note("%s", mistake->message);
    }
}

/* Of the domains that the session was opened with, those with the most words. */
static KeywordMatches best_matches(const Directory *directory, KeywordMatches matches)
{
    KeywordMatches best = {0};
    LIST_EACH (match, matches) {
        if (!member_of_domain(directory, match->group->name))
            continue;
        if (best.len && match->words.len > best.items[0].words.len)
            best.len = 0;
        if (!best.len || match->words.len == best.items[0].words.len)
            *LIST_PUSH(directory->arena, &best) = *match;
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

static bool share_a_member(const Directory *directory, KeywordMatches matches)
{
    bool all = true;
    LIST_EACH (match, matches)
        all &= name_equal(member_of_domain(directory, match->group->name),
                          member_of_domain(directory, matches.items[0].group->name));
    return all;
}

bool route_choose(Invocation *lead, const TeamView *team, const char *text, const char *to, Route *route,
                  GError **error)
{
    Arena *arena = lead->arena;
    Directory directory = {.charter = &team->charter, .arena = arena};
    Keywords keywords;
    *route = (Route){.reason = "you chose it"};
    if (!keywords_load(&keywords, arena, error))
        return false;
    KeywordMatches best = best_matches(&directory, keywords_match(keywords.domains, text ? text : "", arena));
    if (!to && best.len && share_a_member(&directory, best)) {
        route->domain = best.items[0].group->name;
        route->member = member_of_domain(&directory, route->domain);
        route->reason = arena_printf(arena, "its words point to %s", describe_matches(best, arena));
        return true;
    }
    const char *doubt =
        !text      ? "the task needs a new member"
        : best.len ? arena_printf(arena, "the task points to %s alike", describe_matches(best, arena))
                   : "no word of the task points to a domain";
    if (!paging_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &directory.members, error) ||
        !(to ? resolve(&directory, to, route, error) : ask_user(&directory, doubt, route, error)))
        return false;
    /* A member that has a domain of its own keeps to that; the broker knows which. */
    bool has_domain = false;
    LIST_EACH (known, team->charter.routes)
        has_domain |= name_equal(known->value, route->member);
    route->domain = !has_domain && best.len == 1 ? best.items[0].group->name : NULL;
    return true;
}

bool route_staff(Invocation *lead, TeamView *team, const Route *route, GError **error)
{
    Member member;
    g_autoptr(GError) absence = NULL, refusal = NULL;
    bool exists = ask_member_get(lead, &(MemberGet){.name = route->member}, &member, &absence);
    if (exists && !member_has_ended(&member))
        return true;
    const MemberSpec *spec = exists ? &member.spec : reserve_named(&team->charter, route->member);
    if (!exists && (!spec || error_code(absence) != ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&absence));
        return false;
    }
    MemberSpawn request = {.spec = *spec};
    if (!agent_require(spec, error) || !work_ensure_host(lead, team, error))
        return false;
    if (ask_member_spawn(lead, &request, &member, &refusal)) {
        screen_note(exists ? "%s had ended, and starts again" : "the session had no %s, so one is added",
                    route->member);
        return true;
    }
    /* Another `lead do` may have been first. */
    if (ask_member_get(lead, &(MemberGet){.name = route->member}, &member, NULL) &&
        !member_has_ended(&member))
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}
