/* Where a blueprint's members work. A member with `each_host` is copied to each of its hosts. */
#include "client/user_input.h"
#include "lead/compose/blueprint/compiler.h"
#include "schemas/names.h"
#include "schemas/protocol.h"

#define HOST_VAR "host"

Pair *pairs_find(PairList pairs, const char *name)
{
    LIST_EACH (pair, pairs)
        if (g_str_equal(pair->name, name))
            return pair;
    return NULL;
}

void pairs_set(PairList *pairs, const char *name, const char *value, Arena *arena)
{
    Pair *pair = pairs_find(*pairs, name);
    *(pair ? pair : LIST_PUSH(arena, pairs)) = (Pair){name, value};
}

static void add_host(Compiler *compiler, DeclaredMember *declared, const char *host, bool is_only_host)
{
    MemberHost *member_host = LIST_PUSH(compiler->arena, &declared->member_hosts);
    *member_host = (MemberHost){.host = host, .is_local = g_str_equal(host, LOCAL_HOST)};
    member_host->has_host_suffix = !is_only_host || !member_host->is_local;
    LIST_EACH (check, compiler->added_checks)
        *LIST_PUSH(compiler->arena, &member_host->checks) = *check;
    if (!pairs_find(compiler->input.blueprint->vars, HOST_VAR))
        pairs_set(&member_host->vars, HOST_VAR, host, compiler->arena);
    config_apply(compiler, member_host);
}

bool member_hosts_compile(Compiler *compiler, GError **error)
{
    if (!config_load(compiler, error))
        return false;
    LIST_EACH (declared, compiler->declared_members) {
        TextList selector = user_list(declared->member.settings.hosts, compiler->arena), hosts = {0};
        if (!declared->member.each_host)
            *LIST_PUSH(compiler->arena, &declared->member_hosts) =
                (MemberHost){.is_local = hosts_are_local(selector), .checks = compiler->added_checks};
        else if (!hosts_resolve(&compiler->input.hosts, selector, &hosts, compiler->arena, error))
            return false;
        LIST_EACH (host, hosts)
            add_host(compiler, declared, *host, hosts.len == 1);
    }
    return true;
}

const MemberHost *member_host_matching(const DeclaredMember *declared, const MemberHost *other)
{
    LIST_EACH (member_host, declared->member_hosts)
        if (!member_host->host || g_strcmp0(member_host->host, other->host) == 0)
            return member_host;
    return NULL;
}

bool member_host_skips(const MemberHost *member_host, const char *task)
{
    LIST_EACH (name, member_host->skip)
        if (name_equal(*name, task))
            return true;
    return false;
}

const char *member_name_on_host(const DeclaredMember *declared, const MemberHost *member_host,
                                const char *name, Arena *arena)
{
    if (!member_host->has_host_suffix)
        return name;
    const char *suffixed = arena_printf(arena, "%s.%s", name, member_host->host);
    /* The joined name may be too long, or may mix scripts. */
    return name_check(suffixed, NULL)
               ? suffixed
               : arena_printf(arena, "%s._%td", name, member_host - declared->member_hosts.items + 1);
}

void member_host_enter(Compiler *compiler, const MemberHost *member_host)
{
    if (compiler->member_host)
        LIST_EACH (var, compiler->member_host->vars)
            g_hash_table_remove(compiler->values, var->name);
    if (compiler->member_host && compiler->member_host->vars.len)
        LIST_EACH (var, compiler->request->charter.vars)
            g_hash_table_insert(compiler->values, (void *)var->name, (void *)var->value);
    compiler->member_host = member_host;
    if (member_host)
        LIST_EACH (var, member_host->vars)
            g_hash_table_insert(compiler->values, (void *)var->name, (void *)var->value);
}

void copies_drop_cross_host_blockers(TaskCopyList copies, NewTaskList tasks, Arena *arena)
{
    g_autoptr(GHashTable) written_on_host = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < copies.len; i++) {
        const char *host = copies.items[i].host;
        EdgeList all = tasks.items[i].blockers, kept = {0};
        if (!host)
            continue;
        g_hash_table_remove_all(written_on_host);
        LIST_EACH (edge, all)
            if (g_strcmp0(copies.items[edge->index].host, host) == 0)
                g_hash_table_add(written_on_host, (void *)copies.items[edge->index].written);
        LIST_EACH (edge, all) {
            const TaskCopy *blocker = &copies.items[edge->index];
            if (g_strcmp0(blocker->host, host) == 0 ||
                !g_hash_table_contains(written_on_host, blocker->written))
                *LIST_PUSH(arena, &kept) = *edge;
        }
        tasks.items[i].blockers = kept;
    }
}
