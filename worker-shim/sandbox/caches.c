#include "worker-shim/sandbox/caches.h"

#include "base/files.h"
#include "worker-shim/sandbox/policy.h"

#define INSIDE_CACHE INSIDE "/cache"

/* One that may not write gets a cache of its own, or it could plant code for those that may. */
void caches_add(Command *command, const Confinement *confinement, Program *program)
{
    const char *shared = policy_shared_cache(command->arena);
    const char *cache = INSIDE "/" WORKER_STATE "/cache";
    if (confinement->may_write && folder_make(shared, NULL)) {
        cache = INSIDE_CACHE;
        ADD(command, "--bind", shared, cache);
    }
    program_set_variable(program, "XDG_CACHE_HOME", cache);
    program_set_variable(program, "npm_config_cache", arena_printf(command->arena, "%s/npm", cache));
    program_set_variable(program, "GOMODCACHE", arena_printf(command->arena, "%s/go-mod", cache));
}
