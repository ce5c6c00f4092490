#include "lead/compose/blueprint/preview.h"

#include "base/paths.h"
#include "base/text_list.h"
#include "client/default_hosts.h"
#include "client/identity.h"
#include "client/repository.h"
#include "client/secrets.h"
#include "lead/core/host_selector.h"
#include "schemas/codec/json.h"
#include "schemas/names.h"
#include "schemas/protocol.h"
#include "schemas/runtime.h"

typedef struct {
    Confinement confinement;
    char **environment;
    SandboxPreview *preview;
    TextList passed_variables; /* the variables that any sandbox on this machine receives */
    bool has_local;
    Arena *arena;
} SandboxSurvey;

/* If `member` is NULL, adds the services that every sandbox reaches. */
static void add_services(const SandboxSurvey *survey, const MemberSpec *member, bool is_local)
{
    SandboxPreview *preview = survey->preview;
    HostGroupList groups;
    if (!default_hosts(member, &survey->confinement, is_local ? survey->environment : (char *[]){NULL},
                       &groups, survey->arena, NULL))
        return;
    LIST_EACH (group, groups) {
        TextList *names = member ? &preview->services : &preview->registries;
        if (group->built_in.len && !text_list_has(preview->registries, group->name))
            *names = text_list_union(*names, (TextList){&group->name, 1, 1}, survey->arena);
        preview->hosts = text_list_union(preview->hosts, group->built_in, survey->arena);
        if (is_local)
            preview->configured = text_list_union(preview->configured, group->configured, survey->arena);
    }
}

static void add_member(SandboxSurvey *survey, const MemberSpec *member)
{
    bool is_local = hosts_are_local(member->hosts);
    if (!survey->preview->registries.len)
        add_services(survey, NULL, is_local);
    add_services(survey, member, is_local);
    survey->preview->remote |= !is_local;
    survey->has_local |= is_local;
    if (is_local && !agent_is_shell(member->agent)) {
        AgentNeeds needs = agent_needs(member, &survey->confinement, survey->arena);
        survey->passed_variables = text_list_union(survey->passed_variables, needs.variables, survey->arena);
    }
    if (is_local)
        survey->passed_variables =
            text_list_union(survey->passed_variables, member->sandbox_env, survey->arena);
    LIST_EACH (next, member->fallback) {
        MemberSpec successor = member_on_fallback(member, next);
        successor.fallback.len = 0;
        add_member(survey, &successor);
    }
}

/*
 * Members that differ only in their names are examined once, because that reads files and a pool may have
 * thousands.
 */
static char *deduplication_key(const MemberSpec *member)
{
    MemberSpec anonymous = *member;
    anonymous.name = anonymous.prompt = NULL;
    g_autoptr(json_t) json = json_encode(&MEMBER_SPEC_TYPE, &anonymous);
    return json_print(json, false);
}

/* NULL if no member has a sandbox. For other hosts, only the built-in defaults are known. */
static const SandboxPreview *preview_sandbox(const TeamCreate *request, Arena *arena)
{
    g_autoptr(Secrets) secrets = secrets_new(arena, NULL);
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* The team starts only once the repository's settings are trusted, so they count here. */
    const char *root = repository_root(repository_find(request->charter.directory, arena));
    SandboxSurvey survey = {{.workspace = request->charter.directory,
                             .writable = request->charter.writable,
                             .checkout = root,
                             .trusted = root},
                            environment,
                            ARENA_NEW(arena, SandboxPreview),
                            request->charter.sandbox_env,
                            .arena = arena};
    LIST_EACH (member, request->members)
        if (secrets && member_sandbox(member) != SANDBOX_NONE &&
            g_hash_table_add(seen, deduplication_key(member)))
            add_member(&survey, member);
    if (survey.has_local)
        g_strfreev(
            secrets_withhold(secrets, g_get_environ(), survey.passed_variables, &survey.preview->withheld));
    return g_hash_table_size(seen) ? survey.preview : NULL;
}

static void index_if_first(GHashTable *index, const char *name, const MemberSpec *member)
{
    char *folded = name ? name_fold(name) : NULL;
    if (folded && !g_hash_table_contains(index, folded))
        g_hash_table_insert(index, folded, (void *)member);
    else
        g_free(folded);
}

/* `agents` maps each name, or each role and pool, to its first agent. The key "" gives the first of all. */
static const char *planned_prompt(const TaskSpec *task, const char *owner, GHashTable *agents, Arena *arena)
{
    if (task->command || task->duty)
        return NULL;
    g_autofree char *folded = name_fold(owner ? owner : "");
    const MemberSpec *member = g_hash_table_lookup(agents, folded);
    return member && member->prompt ? arena_printf(arena, "%s\n\n%s", member->prompt, task->description)
                                    : task->description;
}

static const char *remote_hosts_notice(MemberSpecList members)
{
    bool is_local = true;
    LIST_EACH (member, members)
        is_local &= hosts_are_local(member->hosts);
    g_autofree char *home = home_path();
    if (is_local || home_has_joined(home))
        return NULL;
    return "The broker is on this machine, so work on other hosts stops while it sleeps or is offline. "
           "`lead join` uses a broker on a server.";
}

DryRun preview_of(const TeamCreate *request, Arena *arena)
{
    DryRun preview = {.charter = request->charter,
                      .team = request->spec.name,
                      .budget = request->spec.budget,
                      .sandbox = preview_sandbox(request, arena),
                      .notice = remote_hosts_notice(request->members)};
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_role = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (member, request->members) {
        if (!agent_is_shell(member->agent)) {
            index_if_first(by_name, member->name, member);
            index_if_first(by_role, member->role, member);
            index_if_first(by_role, member->pool, member);
            index_if_first(by_role, "", member);
        }
        MemberSpec *shown = LIST_PUSH(arena, &preview.members);
        *shown = *member;
        shown->sandbox = member_sandbox(member);
    }
    LIST_EACH (task, request->tasks) {
        PlannedTask *shown = LIST_PUSH(arena, &preview.tasks);
        shown->identity.id = (int64_t)preview.tasks.len;
        shown->spec = task->spec;
        shown->owner = task->spec.assignee ? task->spec.assignee : task->spec.role;
        shown->prompt =
            planned_prompt(&task->spec, shown->owner, task->spec.assignee ? by_name : by_role, arena);
        LIST_EACH (edge, task->blockers)
            *LIST_PUSH(arena, edge->kind == EDGE_AFTER_END ? &shown->after_end : &shown->after) =
                edge->index + 1;
    }
    return preview;
}
