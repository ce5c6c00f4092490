#include "worker-shim/worker/grants.h"

#include <unistd.h>

#include "base/paths.h"
#include "client/secrets.h"
#include "client/trust.h"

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

/* Where it works in place, an agent may have made the file that would name a secret. */
static const char *trusted_settings(const Shim *shim, Arena *arena)
{
    if (shim->worktree)
        return shim->premises ? NULL : shim->trusted;
    Trust trust = {repository_find(shim->workspace, arena), .home = arena_take(arena, home_path())};
    return repository_has_agent_settings(trust.repository) && trust_require(&trust, NULL)
               ? repository_root(trust.repository)
               : NULL;
}

void grants_confine_agent(const Shim *shim, AgentProfile *profile)
{
    if (profile->spec->agent == AGENT_SHELL || profile->confinement.sandbox == SANDBOX_NONE)
        return;
    /* As in `python3 /home/me/agent.py`. A joined host shows the lead no file but the program. */
    LIST_EACH (word, profile->spec->argv)
        if (!shim->premises || (word == profile->spec->argv.items && access(*word, X_OK) == 0))
            *LIST_PUSH(shim->assignment_arena, &profile->confinement.programs) = *word;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Secrets) secrets = secrets_new(arena, NULL);
    MemberSpec running = *profile->spec;
    running.model = profile->model;
    /* A lead must not get a joined host's key by calling its own program `claude`. */
    running.argv.len = shim->premises ? 0 : running.argv.len;
    if (!secrets)
        return;
    AgentNeeds needs =
        secrets_of_agent(secrets, &running, profile->project,
                         agent_converses(running.agent) ? trusted_settings(shim, arena) : NULL);
    add_all(&profile->confinement.passed, needs.variables, shim->assignment_arena);
    profile->confinement.agent_config = arena_text(shim->assignment_arena, needs.config);
}
