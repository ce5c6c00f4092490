#include "tests/sim/model_grants.h"

#include "base/text_list.h"
#include "tests/sim/chance.h"

#define ONLY(texts, index) ((TextList){(const char **)&(texts)[index], 1, 1})

enum {
    ALLOWED,
    SHARED,
    PRIVATE,
};

static const char *const HOSTS[] = {"*.example.org", "api.example.org:443", "localhost:5432"};
static const char *const PATHS[] = {"/srv/data", "/srv/data/sets", "/srv/database"};
static const char *const VARIABLES[] = {"NPM_*", "NPM_TOKEN", "*"};

Grants any_grants(World *world)
{
    if (!percent(world, 25))
        return (Grants){0};
    int which = percent(world, 50) ? SHARED : PRIVATE;
    return ONE_OF(world, Grants, {.sandbox_network = ONLY(HOSTS, which)},
                  {.sandbox_readable = ONLY(PATHS, which)}, {.sandbox_env = ONLY(VARIABLES, which)});
}

void confine(HostTerms *terms)
{
    static const char *const AGENTS[] = {"command", "acp", "claude"};
    terms->unsandboxed = false;
    terms->agents = (TextList){(const char **)AGENTS, G_N_ELEMENTS(AGENTS), G_N_ELEMENTS(AGENTS)};
    terms->grants = (Grants){ONLY(HOSTS, ALLOWED), ONLY(PATHS, ALLOWED), ONLY(VARIABLES, ALLOWED)};
}

bool has_private_grant(Grants grants)
{
    return text_list_has(grants.sandbox_network, HOSTS[PRIVATE]) ||
           text_list_has(grants.sandbox_readable, PATHS[PRIVATE]) ||
           text_list_has(grants.sandbox_env, VARIABLES[PRIVATE]);
}
