#include "worker-shim/sandbox/variables.h"

#include "client/agents.h"
#include "client/secrets.h"

/* Patterns for whole entries of the environment. No flag passes these. */
static const char *const UNSET[] = {
    /* Ways out */
    "TMUX=*",
    "TMUX_*",
    "SSH_AUTH_SOCK=*",
    "SSH_AGENT_PID=*",
    "DOCKER_HOST=*",
    "CONTAINER_HOST=*",
    "DBUS_*",
    "SQUADBUS_HOME=*",
    "SQUADBUS_JOIN_TOKEN*",
    /* It would name a place that is read-only or gone */
    "TMPDIR=*",
};

static bool is_unset(const char *entry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(UNSET); i++)
        if (g_pattern_match_simple(UNSET[i], entry))
            return true;
    /* An agent that runs the lead tells its own children so. */
    g_autofree char *name = g_strndup(entry, strcspn(entry, "="));
    LIST_EACH (glob, agents_together()->unset)
        if (g_pattern_match_simple(*glob, name))
            return true;
    return false;
}

bool variables_strip(const Confinement *confinement, Program *program, TextList *withheld, Arena *arena,
                     GError **error)
{
    char **kept = program->environment;
    for (char **entry = program->environment; *entry; entry++) {
        if (is_unset(*entry))
            g_free(*entry);
        else
            *kept++ = *entry;
    }
    *kept = NULL;
    g_autoptr(Secrets) secrets = secrets_new(arena, error);
    if (secrets)
        program->environment = secrets_withhold(secrets, program->environment, confinement->passed, withheld);
    return secrets != NULL;
}
