#include "lead/ops/takeover.h"

#include "lead/ops/team.h"

bool lead_find_local_member(Lead *lead, const char *name, const char *command, TeamView *team, Member *member,
                            GError **error)
{
    if (!lead_get_team(lead, team, error) || !ask_member_get(lead, &(MemberGet){.name = name}, member, error))
        return false;
    name = member->spec.name;
    if (!member->key)
        return fail(error, ERROR_CONFLICT, "%s is %s, so it has no sandbox now; `%s` %s", name,
                    enum_name(&MEMBER_STATE_TYPE, member->state),
                    member_has_ended(member) ? lead_hint(lead, "logs %s", name)
                                             : lead_hint(lead, "send %s TEXT", name),
                    member_has_ended(member) ? "shows its conversation" : "starts it");
    return (member->host_id == team->team.host && team->host_is_near) ||
           fail(error, ERROR_CONFLICT,
                "%s runs on %s. Log in there as the user that runs it, with the same SQUADBUS_HOME, and run: "
                "worker-shim %s %s --team %s",
                name, member->host, command, name, team->team.spec.name);
}
