#include "worker-shim/worker/confinement.h"

#include <inttypes.h>
#include <unistd.h>

#include "client/default_hosts.h"
#include "client/step.h"
#include "git/git.h"
#include "worker-shim/code/isolation.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/worker/network.h"

static void append_copies(TextList *list, TextList more, Arena *arena)
{
    LIST_EACH (text, more)
        *LIST_PUSH(arena, list) = arena_text(arena, *text);
}

static void append_names(TextList *list, PairList variables, Arena *arena)
{
    LIST_EACH (variable, variables)
        *LIST_PUSH(arena, list) = variable->name;
}

/* Adds what the user has granted the team or the member, and the vars of the team and the task. */
static void add_grants(const Shim *shim, Confinement *confinement)
{
    Arena *arena = shim->assignment_arena;
    const MemberSpec *spec = &shim_member(shim)->spec;
    append_copies(&confinement->readable, shim->charter.readable, arena);
    append_copies(&confinement->readable, spec->readable, arena);
    append_copies(&confinement->passed, shim->charter.sandbox_env, arena);
    append_copies(&confinement->passed, spec->sandbox_env, arena);
    append_names(&confinement->passed, shim->charter.vars, arena);
    if (shim->assignment->task)
        append_names(&confinement->passed, shim->assignment->task->spec.env, arena);
}

/*
 * A lead must not get a joined host's keys or ports by calling its own program `claude`, nor by naming them
 * in the repository's settings.
 */
void shim_drop_lead_settings(const Shim *shim, MemberSpec *member, Confinement *confinement)
{
    if (!shim->host_policy)
        return;
    member->argv.len = 0;
    confinement->trusted = confinement->shown_at = NULL;
}

void shim_add_agent_grants(const Shim *shim, AgentProfile *profile)
{
    if (agent_is_shell(profile->spec->agent) || profile->confinement.sandbox == SANDBOX_NONE)
        return;
    /*
     * The sandbox shows the files that the command names, as in `python3 /home/me/agent.py`. A joined host
     * shows only the program, so that a lead cannot read its other files.
     */
    LIST_EACH (word, profile->spec->argv)
        if (!shim->host_policy || (word == profile->spec->argv.items && access(*word, X_OK) == 0))
            *LIST_PUSH(shim->assignment_arena, &profile->confinement.programs) = *word;
    MemberSpec effective_spec = *profile->spec;
    effective_spec.model = profile->model;
    Confinement confinement = profile->confinement;
    shim_drop_lead_settings(shim, &effective_spec, &confinement);
    AgentNeeds needs = agent_needs(&effective_spec, &confinement, shim->assignment_arena);
    append_copies(&profile->confinement.passed, needs.variables, shim->assignment_arena);
    profile->confinement.agent_config = needs.config;
}

static char **set_or_unset(char **environment, const char *name, const char *value)
{
    return value ? g_environ_setenv(environment, name, value, TRUE) : g_environ_unsetenv(environment, name);
}

char **shim_environment(const Shim *shim, int64_t task_id, const TaskSpec *task)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    g_autofree char *task_id_text = task_id ? g_strdup_printf("%" PRId64, task_id) : NULL;
    char **environment = environment_with(g_get_environ(), shim->charter.vars);
    if (shim->worktree.name)
        environment = git_environment_clean(environment);
    if (shim->worktree.shown_at && spec->sandbox == SANDBOX_NONE)
        environment = isolation_redirect(environment, shim->worktree.shown_at, shim->worktree.checkout,
                                         shim->worktree.environments);
    if (task)
        environment = environment_with(environment, task->env);
    environment = set_or_unset(environment, "SQUADBUS_TEAM", shim->assignment->team->spec.name);
    environment =
        set_or_unset(environment, "SQUADBUS_HOST", shim->host_policy ? shim_member(shim)->host : LOCAL_HOST);
    environment = set_or_unset(environment, "SQUADBUS_WORKER", spec->name);
    environment = set_or_unset(environment, "SQUADBUS_MODEL", assignment_model(shim->assignment));
    return set_or_unset(environment, "SQUADBUS_TASK", task_id_text);
}

bool shim_runs_code(const Shim *shim)
{
    return shim->worktree.name &&
           (!shim_member(shim)->spec.read_only || shim->charter.setup || shim->charter.gates.len);
}

bool shim_writes_in_place(const Shim *shim)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    return !shim->worktree.name && !spec->read_only && spec->sandbox != SANDBOX_NONE &&
           !agent_is_shell(spec->agent);
}

static Confinement base_confinement(const Shim *shim, bool sandbox_only_if_asked, bool may_write)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    /* Code that agents may have written runs in a sandbox, even if this member asked for none. */
    bool forces_sandbox =
        !sandbox_only_if_asked && shim->assignment->team->agents_write && spec->sandbox == SANDBOX_NONE;
    SandboxKind sandbox = forces_sandbox ? SANDBOX_BUBBLEWRAP : spec->sandbox;
    /*
     * A read-only member may write to its worktree, because tests need to and nothing there is ever uploaded.
     */
    bool worktree_is_scratch = spec->read_only && shim_runs_code(shim);
    Confinement confinement = {
        .container = spec->container,
        .sandbox = sandbox,
        .workspace = shim->workspace,
        .may_write = may_write || worktree_is_scratch,
        /* A build cache holds what the other members have compiled. */
        .own_cache = spec->read_only || spec->isolated,
        .writable = shim->charter.writable,
        .folder = shim->folder,
        .checkout = shim->worktree.checkout,
        .mirror = shim->worktree.mirror,
        .shown_at = sandbox == SANDBOX_NONE ? NULL : shim->worktree.shown_at,
        .trusted = shim->worktree.trusted,
        .overlays = sandbox == SANDBOX_BUBBLEWRAP ? shim->worktree.environments : (PairList){0},
    };
    add_grants(shim, &confinement);
    return confinement;
}

/* A `shell` member with a worktree runs what the agents have committed, so it is confined as checks are. */
Confinement shim_confinement(const Shim *shim, bool may_write)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    bool is_agent = !agent_is_shell(spec->agent);
    Confinement confinement = base_confinement(shim, !shim->worktree.name || is_agent, may_write);
    if (is_agent)
        confinement.agent =
            agent_program(spec->agent) || !spec->argv.len ? agent_program(spec->agent) : spec->argv.items[0];
    network_confine(shim->network, false, &confinement);
    return confinement;
}

const char *shim_directory(const Shim *shim, Arena *arena)
{
    Confinement confinement = base_confinement(shim, true, false);
    return sandbox_workspace(&confinement, arena);
}

Confinement shim_check_confinement(const Shim *shim)
{
    Confinement confinement = base_confinement(shim, false, true);
    network_confine(shim->network, true, &confinement);
    return confinement;
}
