/* A lead that names a team, or only its directory, gets the one that it means or a refusal that says why. */
#include "broker/rules/core/tables.h"
#include "schemas/codec/msgpack.h"
#include "tests/sim/checks.h"

static bool was_made_in(const Change *change, const Team *team, const char *directory, Arena *arena)
{
    Charter charter;
    store_get(change->store, KEY(team->id, TABLE_CHARTER), &CHARTER_TYPE, &charter, arena);
    return g_strcmp0(charter.directory, directory) == 0;
}

/* NULL, with the cause, if there is no such team or there are several. */
static const Team *team_chosen(const Change *change, const TeamChoice *choice, ErrorCode *cause, Arena *arena)
{
    const Team *latest = NULL, *live = NULL;
    *cause = ERROR_NOT_FOUND;
    LIST_EACH (records, change->before->teams) {
        const Team *team = &records->team;
        if (choice->team ? g_ascii_strcasecmp(team->spec.name, choice->team) != 0
                         : !was_made_in(change, team, choice->directory, arena))
            continue;
        if (live && team->state != TEAM_ARCHIVED) {
            *cause = ERROR_CONFLICT;
            return NULL;
        }
        live = team->state != TEAM_ARCHIVED ? team : live;
        latest = !latest || team->id > latest->id ? team : latest;
    }
    return live ? live : latest;
}

void check_choice(const Change *change)
{
    /* Such a lead chooses among its own teams only, which check_lead_limits covers. */
    if (change_is_by_limited_lead(change))
        return;
    const Call *call = change->packet->call;
    const Reply *reply = &change->applied->reply;
    bool is_revoked = reply->code && error_code_named(reply->code) == ERROR_REVOKED;
    if ((!call->choice.team && !call->choice.directory) || !change_is_by_person(change) || is_revoked)
        return;
    g_autoptr(Arena) arena = arena_new();
    ErrorCode cause;
    /* The directory of a team that is being purged may be gone already. */
    if (has_busy_team(change->before))
        return;
    const Team *meant = team_chosen(change, &call->choice, &cause, arena);
    TeamView view;
    if (meant)
        REQUIRE(change->world,
                !reply->code && msgpack_decode(&TEAM_VIEW_TYPE, reply->body, &view, arena, NULL) &&
                    view.team.id == meant->id,
                "a lead that meant team %" PRId64 " did not get it", meant->id);
    else
        REQUIRE(change->world, reply->code && error_code_named(reply->code) == cause,
                "a lead that meant no one team was not refused as %s", error_code_name(cause));
}
