#include "worker-shim/worker/grants.h"

#include <unistd.h>

#include "client/default_hosts.h"

static void add_all(TextList *list, TextList more, Arena *arena)
{
    LIST_EACH (text, more)
        *LIST_PUSH(arena, list) = arena_text(arena, *text);
}

static void add_names(TextList *list, PairList variables, Arena *arena)
{
    LIST_EACH (variable, variables)
        *LIST_PUSH(arena, list) = variable->name;
}

void grants_confine(const Shim *shim, Confinement *confinement)
{
    Arena *arena = shim->assignment_arena;
    const MemberSpec *spec = &shim_member(shim)->spec;
    add_all(&confinement->readable, shim->charter.readable, arena);
    add_all(&confinement->readable, spec->readable, arena);
    add_all(&confinement->passed, shim->charter.sandbox_env, arena);
    add_all(&confinement->passed, spec->sandbox_env, arena);
    add_names(&confinement->passed, shim->charter.vars, arena);
    if (shim->assignment->task)
        add_names(&confinement->passed, shim->assignment->task->spec.env, arena);
}

/*
 * A lead must not get a joined host's keys or ports by calling its own program `claude`, nor by naming them
 * in the repository's settings.
 */
void grants_drop_leads_claims(const Shim *shim, MemberSpec *member, Confinement *confinement)
{
    if (!shim->premises)
        return;
    member->argv.len = 0;
    confinement->trusted = confinement->shown_at = NULL;
}

void grants_confine_agent(const Shim *shim, AgentProfile *profile)
{
    if (agent_is_shell(profile->spec->agent) || profile->confinement.sandbox == SANDBOX_NONE)
        return;
    /* As in `python3 /home/me/agent.py`. A joined host shows the lead no file but the program. */
    LIST_EACH (word, profile->spec->argv)
        if (!shim->premises || (word == profile->spec->argv.items && access(*word, X_OK) == 0))
            *LIST_PUSH(shim->assignment_arena, &profile->confinement.programs) = *word;
    MemberSpec running = *profile->spec;
    running.model = profile->model;
    Confinement places = profile->confinement;
    grants_drop_leads_claims(shim, &running, &places);
    AgentNeeds needs = agent_needs(&running, &places, shim->assignment_arena);
    add_all(&profile->confinement.passed, needs.variables, shim->assignment_arena);
    profile->confinement.agent_config = needs.config;
}
