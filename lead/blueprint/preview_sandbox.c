#include "lead/blueprint/preview_sandbox.h"

#include "base/text_list.h"
#include "client/default_hosts.h"
#include "client/repository.h"
#include "client/secrets.h"
#include "lead/blueprint/hosts.h"
#include "schemas/codec/json.h"
#include "schemas/protocol.h"
#include "schemas/runtime.h"

typedef struct {
    Confinement confinement;
    char **environment;
    SandboxPreview *preview;
    TextList passed; /* to any sandbox of this machine */
    bool has_local;
    Arena *arena;
} Survey;

/* With no member, those that every sandbox reaches. */
static void add_services(const Survey *survey, const MemberSpec *member, bool is_local)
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

static void add_member(Survey *survey, const MemberSpec *member)
{
    bool is_local = hosts_are_local(member->hosts);
    if (!survey->preview->registries.len)
        add_services(survey, NULL, is_local);
    add_services(survey, member, is_local);
    survey->preview->remote |= !is_local;
    survey->has_local |= is_local;
    if (is_local && !agent_is_shell(member->agent)) {
        AgentNeeds needs = agent_needs(member, &survey->confinement, survey->arena);
        survey->passed = text_list_union(survey->passed, needs.variables, survey->arena);
    }
    if (is_local)
        survey->passed = text_list_union(survey->passed, member->sandbox_env, survey->arena);
    LIST_EACH (next, member->fallback) {
        MemberSpec successor = member_on_fallback(member, next);
        successor.fallback.len = 0;
        add_member(survey, &successor);
    }
}

/* A survey reads files, and a pool may have thousands of members that differ only in their names. */
static char *likeness_of(const MemberSpec *member)
{
    MemberSpec alike = *member;
    alike.name = alike.prompt = NULL;
    g_autoptr(json_t) json = json_encode(&MEMBER_SPEC_TYPE, &alike);
    return json_print(json, false);
}

const SandboxPreview *preview_sandbox(const TeamCreate *request, Arena *arena)
{
    g_autoptr(Secrets) secrets = secrets_new(arena, NULL);
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* The team starts only once the repository's settings are trusted, so they count here. */
    const char *root = repository_root(repository_find(request->charter.directory, arena));
    Survey survey = {{.workspace = request->charter.directory,
                      .writable = request->charter.writable,
                      .checkout = root,
                      .trusted = root},
                     environment,
                     ARENA_NEW(arena, SandboxPreview),
                     request->charter.sandbox_env,
                     .arena = arena};
    LIST_EACH (member, request->members)
        if (secrets && member_sandbox(member) != SANDBOX_NONE && g_hash_table_add(seen, likeness_of(member)))
            add_member(&survey, member);
    if (survey.has_local)
        g_strfreev(secrets_withhold(secrets, g_get_environ(), survey.passed, &survey.preview->withheld));
    return g_hash_table_size(seen) ? survey.preview : NULL;
}
