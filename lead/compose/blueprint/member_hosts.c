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

static void add_host(Compiler *compiler, DeclaredMember *declared, const char *host, bool alone)
{
    MemberHost *place = LIST_PUSH(compiler->arena, &declared->places);
    *place = (MemberHost){.host = host, .is_local = g_str_equal(host, LOCAL_HOST)};
    place->is_named = !alone || !place->is_local;
    LIST_EACH (check, compiler->added_checks)
        *LIST_PUSH(compiler->arena, &place->checks) = *check;
    if (!pairs_find(compiler->job.blueprint->vars, HOST_VAR))
        pairs_set(&place->vars, HOST_VAR, host, compiler->arena);
    config_apply(compiler, place);
}

bool member_hosts_compile(Compiler *compiler, GError **error)
{
    if (!config_load(compiler, error))
        return false;
    LIST_EACH (declared, compiler->declared_members) {
        TextList selector = user_list(declared->member.settings.hosts, compiler->arena), hosts = {0};
        if (!declared->member.each_host)
            *LIST_PUSH(compiler->arena, &declared->places) =
                (MemberHost){.is_local = hosts_are_local(selector), .checks = compiler->added_checks};
        else if (!hosts_resolve(&compiler->job.hosts, selector, &hosts, compiler->arena, error))
            return false;
        LIST_EACH (host, hosts)
            add_host(compiler, declared, *host, hosts.len == 1);
    }
    return true;
}

const MemberHost *member_host_beside(const DeclaredMember *declared, const MemberHost *other)
{
    LIST_EACH (place, declared->places)
        if (!place->host || g_strcmp0(place->host, other->host) == 0)
            return place;
    return NULL;
}

bool member_host_skips(const MemberHost *place, const char *task)
{
    LIST_EACH (name, place->skip)
        if (name_equal(*name, task))
            return true;
    return false;
}

const char *member_name_on_host(const DeclaredMember *declared, const MemberHost *place, const char *name,
                                Arena *arena)
{
    if (!place->is_named)
        return name;
    const char *whole = arena_printf(arena, "%s.%s", name, place->host);
    /* The joined name may be too long, or may mix scripts. */
    return name_check(whole, NULL) ? whole
                                   : arena_printf(arena, "%s._%td", name, place - declared->places.items + 1);
}

void member_host_enter(Compiler *compiler, const MemberHost *place)
{
    if (compiler->place)
        LIST_EACH (var, compiler->place->vars)
            g_hash_table_remove(compiler->values, var->name);
    if (compiler->place && compiler->place->vars.len)
        LIST_EACH (var, compiler->request->charter.vars)
            g_hash_table_insert(compiler->values, (void *)var->name, (void *)var->value);
    compiler->place = place;
    if (place)
        LIST_EACH (var, place->vars)
            g_hash_table_insert(compiler->values, (void *)var->name, (void *)var->value);
}

void copies_keep_to_hosts(CopyList copies, NewTaskList tasks, Arena *arena)
{
    g_autoptr(GHashTable) here = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < copies.len; i++) {
        const char *host = copies.items[i].host;
        EdgeList all = tasks.items[i].blockers, kept = {0};
        if (!host)
            continue;
        g_hash_table_remove_all(here);
        LIST_EACH (edge, all)
            if (g_strcmp0(copies.items[edge->index].host, host) == 0)
                g_hash_table_add(here, (void *)copies.items[edge->index].written);
        LIST_EACH (edge, all) {
            const Copy *blocker = &copies.items[edge->index];
            if (g_strcmp0(blocker->host, host) == 0 || !g_hash_table_contains(here, blocker->written))
                *LIST_PUSH(arena, &kept) = *edge;
        }
        tasks.items[i].blockers = kept;
    }
}
