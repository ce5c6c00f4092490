#include "lead/mcp/petition.h"

#include "lead/ops/message.h"
#include "schemas/codec/json.h"

json_t *ask_person(Lead *lead, Petition petition, GError **error)
{
    TeamView team;
    Approval approval;
    if (!lead_petition(lead, petition, &team, &approval, error))
        return NULL;
    const char *next =
        arena_printf(lead->arena,
                     "Only the user can allow this. Ask them to see `lead approvals --team %s` in a "
                     "terminal. Their answer reaches you as a message, and a yes takes effect by itself.",
                     team.team.spec.name);
    return json_pack("{s:o,s:s}", "approval", json_encode(&APPROVAL_TYPE, &approval), "next", next);
}
