/* Where a blueprint's members work: each of the hosts of one with `each_host`, and one site for any other. */
#include "client/user_input.h"
#include "lead/blueprint/compiler.h"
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

static void add_host(Compiler *compiler, Post *post, const char *host, bool alone)
{
    Site *site = LIST_PUSH(compiler->arena, &post->sites);
    *site = (Site){.host = host, .is_local = g_str_equal(host, LOCAL_HOST)};
    site->is_named = !alone || !site->is_local;
    LIST_EACH (check, compiler->added_checks)
        *LIST_PUSH(compiler->arena, &site->checks) = *check;
    if (!pairs_find(compiler->job.blueprint->vars, HOST_VAR))
        pairs_set(&site->vars, HOST_VAR, host, compiler->arena);
    config_apply(compiler, site);
}

bool sites_compile(Compiler *compiler, GError **error)
{
    if (!config_load(compiler, error))
        return false;
    LIST_EACH (post, compiler->posts) {
        TextList selector = user_list(post->member.settings.hosts, compiler->arena), hosts = {0};
        if (!post->member.each_host)
            *LIST_PUSH(compiler->arena, &post->sites) =
                (Site){.is_local = hosts_are_local(selector), .checks = compiler->added_checks};
        else if (!hosts_resolve(&compiler->job.hosts, selector, &hosts, compiler->arena, error))
            return false;
        LIST_EACH (host, hosts)
            add_host(compiler, post, *host, hosts.len == 1);
    }
    return true;
}

const Site *site_on(const Post *post, const Site *other)
{
    LIST_EACH (site, post->sites)
        if (!site->host || g_strcmp0(site->host, other->host) == 0)
            return site;
    return NULL;
}

bool site_skips(const Site *site, const char *task)
{
    LIST_EACH (name, site->skip)
        if (name_equal(*name, task))
            return true;
    return false;
}

const char *site_member_name(const Post *post, const Site *site, const char *name, Arena *arena)
{
    if (!site->is_named)
        return name;
    const char *whole = arena_printf(arena, "%s.%s", name, site->host);
    /* The two may be too long together, or of different scripts. */
    return name_check(whole, NULL) ? whole
                                   : arena_printf(arena, "%s._%td", name, site - post->sites.items + 1);
}

void site_enter(Compiler *compiler, const Site *site)
{
    if (compiler->site)
        LIST_EACH (var, compiler->site->vars)
            g_hash_table_remove(compiler->values, var->name);
    if (compiler->site && compiler->site->vars.len)
        LIST_EACH (var, compiler->request->charter.vars)
            g_hash_table_insert(compiler->values, (void *)var->name, (void *)var->value);
    compiler->site = site;
    if (site)
        LIST_EACH (var, site->vars)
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
