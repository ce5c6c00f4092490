#include "broker/rules/teams/team.h"

#include "base/clock.h"
#include "broker/rules/access/model_lead.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/scratchpad.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/spawn.h"
#include "broker/rules/tasks/task_add.h"
#include "schemas/budget.h"
#include "schemas/grants.h"
#include "schemas/names.h"

#define DEFAULT_STALL (5 * MINUTE)
#define DEFAULT_DRAIN (5 * MINUTE)
#define DEFAULT_GRACE (15 * SECOND)

void team_list_changed(Context *ctx)
{
    Root *root = root_get(ctx);
    root->teams_revision++;
    record_changed(ctx, root);
    *LIST_PUSH(ctx->result_arena, &ctx->applied->effects.topics) = TEAM_LIST_TOPIC;
}

void team_set_live(Context *ctx, bool live)
{
    Team *team = ctx->team;
    Root *root = root_get(ctx);
    root->live_teams += live ? 1 : -1;
    root->live_members += live ? team->members : -team->members;
    assert_consistent(ctx, root->live_teams >= 0 && root->live_members >= 0);
    record_changed(ctx, root);
    Key key = KEY(NO_TEAM, TABLE_LIVE, team->place, team->id);
    if (live) {
        store_put_number(ctx->store, key, 0);
        team_list_changed(ctx);
    } else {
        index_remove(ctx, key);
    }
    timer_move(ctx, TIMER_RUN, 0, &team->stopping.deadline, live ? team->spec.timeout : 0);
    if (team->remote)
        hosts_adjust_lease(ctx);
}

void team_move(Context *ctx, const char *directory)
{
    Team *team = ctx->team;
    Charter *charter = team_charter(ctx);
    int64_t place = text_hash(directory);
    const Table tables[] = {TABLE_PLACES, TABLE_LIVE};
    for (size_t i = 0; i < (team->state == TEAM_ARCHIVED ? 1 : G_N_ELEMENTS(tables)); i++) {
        store_delete(ctx->store, KEY(NO_TEAM, tables[i], team->place, team->id));
        store_put_number(ctx->store, KEY(NO_TEAM, tables[i], place, team->id), 0);
    }
    team->place = place;
    charter->directory = directory;
    record_changed(ctx, charter);
    team_touch(ctx);
}

/*
 * Returns the name with the separator and the lowest number, from `first` up, that gives a name no team has.
 * The name is shortened if the result would be too long.
 */
static const char *find_unused_name(Context *ctx, const char *name, char separator, int64_t first)
{
    for (int64_t number = first;; number++) {
        const char *suffix = arena_printf(ctx->arena, "%c%" PRId64, separator, number);
        glong kept = MIN(g_utf8_strlen(name, -1), LIMIT_NAME_CHARS - g_utf8_strlen(suffix, -1));
        char *stem = arena_take(ctx->arena, g_utf8_substring(name, 0, kept));
        /* The separator is left out after a dot, so that the name never contains `..`. */
        const char *candidate = arena_printf(ctx->arena, "%s%s", stem, suffix + g_str_has_suffix(stem, "."));
        if (!store_get_number(ctx->store, team_name_key(ctx, candidate)))
            return candidate;
    }
}

/*
 * If the name is taken, a `numbered` team gets a number added. Otherwise an archived team that has the name
 * is renamed to free it.
 */
static bool claim_name(Context *ctx, const char **name, bool numbered, GError **error)
{
    int64_t taken_by = store_get_number(ctx->store, team_name_key(ctx, *name));
    if (!taken_by)
        return true;
    if (numbered) {
        *name = find_unused_name(ctx, *name, '-', 2);
        return true;
    }
    Team *old = team_get(ctx, taken_by);
    if (!caller_may_use(ctx, old))
        return fail(error, ERROR_CONFLICT, "another lead has a team named %s; choose another name",
                    old->spec.name);
    if (old->state != TEAM_ARCHIVED)
        return fail(error, ERROR_CONFLICT, "a team named %s is live; stop it, or choose another name",
                    old->spec.name);
    old->spec.name = find_unused_name(ctx, old->spec.name, '.', old->id);
    record_changed(ctx, old);
    store_put_number(ctx->store, team_name_key(ctx, old->spec.name), old->id);
    return true;
}

static TeamSpec with_defaults(TeamSpec spec)
{
    spec.lease = spec.lease ? spec.lease : DEFAULT_LEASE;
    spec.stall = spec.stall ? spec.stall : DEFAULT_STALL;
    spec.drain = spec.drain ? spec.drain : DEFAULT_DRAIN;
    spec.grace = spec.grace ? spec.grace : DEFAULT_GRACE;
    return spec;
}

static void add_team(Context *ctx, const TeamSpec *spec, const Charter *given)
{
    Root *root = root_get(ctx);
    int64_t id = ++root->teams;
    ctx->team = record_ensure(ctx, KEY(NO_TEAM, TABLE_TEAMS, id), &TEAM_TYPE);
    *ctx->team = (Team){
        .spec = *spec,
        .id = id,
        .state = TEAM_RUNNING,
        .outcome = OUTCOME_RUNNING,
        .created_at = ctx->command->now,
        .steward = caller_as_steward(ctx),
        .place = text_hash(given->directory),
        .has_code = given->code != NULL,
        .indexes_notable = true,
        .creator = ctx->actor,
        .owner = ctx->caller.hosts.len ? caller_person_key(ctx) : NULL,
        .host_limit = ctx->caller.hosts,
    };
    Charter *charter = record_ensure(ctx, TEAM_KEY(ctx, TABLE_CHARTER), &CHARTER_TYPE);
    *charter = *given;
    record_changed(ctx, charter);
    store_put_number(ctx->store, team_name_key(ctx, spec->name), id);
    store_put_number(ctx->store, KEY(NO_TEAM, TABLE_PLACES, ctx->team->place, id), 0);
    team_set_live(ctx, true);
    event_add(ctx, (Event){.type = EVENT_TEAM_CREATED, .text = spec->name});
}

HANDLER(team_create, TeamCreate, TeamView)
{
    TeamSpec spec = with_defaults(request->spec);
    if (ctx->caller.hosts.len && (spec.backlog || spec.item))
        return fail(error, ERROR_FORBIDDEN, "a lead that is limited to some hosts cannot work for a backlog");
    if (!name_check_unreserved(spec.name, error) || !budget_check_team(&spec, error) ||
        !grants_check(GRANTS_OF(&request->charter), error) ||
        !claim_name(ctx, &spec.name, request->numbered, error))
        return false;
    add_team(ctx, &spec, &request->charter);
    if (!ctx->hooks->team_added(ctx, error) ||
        !host_add_local(ctx, request->host_key, request->host_name, error))
        return false;
    LIST_EACH (member, request->members) {
        if (member->manual)
            return fail(error, ERROR_INVALID, "%s: only `lead spawn` adds a manual member", member->name);
        if (!member_declare(ctx, member, error))
            return false;
    }
    members_await_tasks(ctx, request->tasks);
    LIST_EACH (file, request->scratchpad)
        if (!scratchpad_write(ctx, file->name, file->value, LEAD_NAME, error))
            return false;
    if (!tasks_add(ctx, request->tasks, error))
        return false;
    team_settle(ctx);
    *reply = team_view(ctx, ctx->team);
    return true;
}

HANDLER(team_get, TeamGet, TeamView)
{
    *reply = team_view(ctx, ctx->team);
    return true;
}

HANDLER(list_teams, ListTeams, TeamPage)
{
    Page page = {0};
    Key teams = KEY(NO_TEAM, TABLE_TEAMS);
    SCAN_EACH (scan, ctx->store, scan_after(teams, key_with_number(teams, request->after))) {
        if ((reply->more = page_is_full(&page)))
            break;
        const Team *team = team_get(ctx, key_last_number(&scan.key));
        const Unfinished *work = unfinished_find(ctx, team->id);
        if (!caller_may_see(ctx, team) || (work && !work->state))
            continue;
        TeamView *view = LIST_PUSH(ctx->arena, &reply->teams);
        *view = team_view(ctx, team);
        /* The list does not wait for a busy team, and shows it as it was before the work began. */
        if (work) {
            view->team.state = work->state;
            view->team.outcome = work->outcome;
            view->team.counts = *work->counts;
        }
        page_add(&page, &TEAM_VIEW_TYPE, view);
    }
    return true;
}
