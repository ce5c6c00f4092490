/* The checks that --check and --config add. */
#include "client/probes.h"
#include "lead/compose/blueprint/compiler.h"

/* An added check replaces an existing check of the same name. */
static const TaskSpec *add_check(Compiler *compiler, const Pair *check, const TaskSpec *model,
                                 CopyList copies)
{
    const char *host = compiler->place->host;
    TaskSpec *spec = NULL;
    for (size_t i = 0; i < copies.len; i++)
        if (g_strcmp0(compiler->request->tasks.items[i].spec.check, check->name) == 0 &&
            (!host || g_strcmp0(copies.items[i].host, host) == 0))
            spec = &compiler->request->tasks.items[i].spec;
    const char *key = spec ? spec->key : NULL;
    if (!spec)
        spec = &LIST_PUSH(compiler->arena, &compiler->request->tasks)->spec;
    *spec = *model;
    spec->key = spec->subject = spec->check = check->name;
    spec->command = check->value;
    tasks_bind_to_host(compiler, spec, false);
    spec->key = key ? key : spec->key;
    /* Reports show commands, and this one has a password in a URL. */
    if (g_regex_match_simple("://[^/\\s]*@", check->value, G_REGEX_RAW, 0))
        probe_attach(spec, NULL, check->value, compiler->arena);
    return spec;
}

bool checks_compile(Compiler *compiler, const AddedChecks *terms, CopyList copies, GError **error)
{
    const DeclaredMember *declared = members_find(compiler, &terms->member, error);
    if (!declared)
        return false;
    LIST_EACH (place, declared->places) {
        TaskSpec model = {0};
        member_host_enter(compiler, place);
        if (!tasks_assign(compiler, &terms->member, true, &model.assignee, &model.role, error) ||
            !tasks_render_timeout(compiler, &terms->timeout, &model.timeout, error))
            return false;
        LIST_EACH (check, place->checks)
            if (!member_host_skips(place, check->name) &&
                !growth_add_record(compiler, &TASK_SPEC_TYPE, add_check(compiler, check, &model, copies),
                                   error))
                return false;
    }
    member_host_enter(compiler, NULL);
    return true;
}
