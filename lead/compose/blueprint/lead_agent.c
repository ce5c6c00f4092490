/* The member that `--lead` adds. As a member it runs under the host, so the run does not depend on `lead`. */
#include "base/error.h"
#include "lead/compose/blueprint/compiler.h"
#include "schemas/names.h"
#include "schemas/protocol.h"

#define LEAD_AGENT_NAME "lead-agent"
#define LEAD_ROLE "lead"

static bool describe(const Compiler *compiler, MemberSettings *lead, GError **error)
{
    const Settings *settings = &compiler->job.preferences->all;
    MemberSettings defaults = settings->member;
    defaults.prompt = NULL;
    defaults.plan = false;
    defaults.hosts = (TextList){0};
    /* The default model may be one that only the workers' agent knows. */
    if (!agent_is(defaults.agent, settings->run.lead))
        defaults.model = NULL;
    *lead = member_settings_complete(
        (MemberSettings){.agent = settings->run.lead, .role = LEAD_ROLE, .read_only = true}, &defaults);
    if (agent_is_shell(lead->agent))
        return fail(error, ERROR_INVALID, "a `shell` member reads no messages; name an agent");
    LIST_EACH (member, compiler->request->members)
        if (name_equal(member->name, LEAD_AGENT_NAME))
            return fail(error, ERROR_INVALID,
                        "the blueprint has a member named " LEAD_AGENT_NAME "; rename it");
    RoleResolver *resolver = compiler->job.resolver;
    return member_settings_check(lead, error) && (!resolver || (role_resolver_fill(resolver, lead, error) &&
                                                                role_resolver_finish(resolver, lead, error)));
}

bool members_add_lead(Compiler *compiler, GError **error)
{
    MemberSettings settings;
    if (!compiler->job.preferences->all.run.lead)
        return true;
    if (!members_have_agents(compiler->request->members)) {
        if (compiler->job.preferences->flags.run.lead)
            *LIST_PUSH(compiler->arena, compiler->notes) =
                "no lead agent is started: `shell` members ask nothing";
        return true;
    }
    if (!describe(compiler, &settings, error)) {
        g_prefix_error(error, "--lead: ");
        return false;
    }
    MemberSpec spec = member_settings_spec(LEAD_AGENT_NAME, &settings, compiler->arena);
    spec.leads = true;
    *LIST_PUSH(compiler->arena, &compiler->request->members) = spec;
    return true;
}
