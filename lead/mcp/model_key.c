#include "lead/mcp/model_key.h"

#include "base/keypair.h"
#include "client/identity.h"
#include "client/settings.h"

static KeyPair model_key(const Lead *lead)
{
    return keypair_derive(client_credentials(lead->client)->secret,
                          arena_printf(lead->arena, "the model's lead in %s", lead->directory));
}

static bool read_mandate(Lead *lead, Mandate *mandate, GError **error)
{
    Trust trust = lead_trust(lead);
    Preferences preferences;
    if (!settings_load(NULL, &trust, &preferences, lead->arena, error))
        return false;
    TeamCreate team = {0};
    settings_apply_to_team(&preferences.all.team, &team, lead->arena);
    MemberSpec *member = ARENA_NEW(lead->arena, MemberSpec);
    *member = member_settings_spec("any", &preferences.all.member, lead->arena);
    member->agent = member->agent ? member->agent : AGENT_COMMAND;
    *mandate = (Mandate){.terms = team_terms(&team), .directory = lead->directory, .member = member};
    return true;
}

bool model_key_admit(Lead *lead, bool renew_mandate, GError **error)
{
    Mandate mandate;
    if ((renew_mandate && !read_mandate(lead, &mandate, error)) || !lead_client(lead, error))
        return false;
    KeyPair pair = model_key(lead);
    return ask_model_admit(lead, &(ModelAdmit){pair.public, renew_mandate ? &mandate : NULL}, NULL, error);
}

bool model_key_entrust(Lead *lead, GError **error)
{
    if (!model_key_admit(lead, false, error))
        return false;
    KeyPair pair = model_key(lead);
    return ask_team_entrust(lead, &(TeamEntrust){pair.public}, NULL, error);
}

bool model_key_switch_to(Lead *lead, GError **error)
{
    g_autoptr(Client) user_client = lead_client(lead, error);
    if (!user_client)
        return false;
    KeyPair pair = model_key(lead);
    lead->client = lead_connect_as(user_client, pair.secret);
    lead->is_model = true;
    lead_choose_team(lead, &lead->team);
    return true;
}
