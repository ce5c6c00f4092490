#include "worker-shim/sandbox/mount_table.h"

#include <string.h>

#include "base/error.h"

struct MountTable {
    Arena *arena;
    GHashTable *rules; /* real path to Mount */
};

static Mount *add_rule(MountTable *table, const char *real, Access access)
{
    Mount *rule = ARENA_NEW(table->arena, Mount);
    *rule = (Mount){real, access, NULL};
    g_hash_table_insert(table->rules, (char *)real, rule);
    return rule;
}

static const Mount *rule_in_force(const MountTable *table, const char *real)
{
    const Mount *rule;
    while (!(rule = g_hash_table_lookup(table->rules, real)))
        real = path_parent(table->arena, real);
    return rule;
}

static const Mount *parent_rule(const MountTable *table, const char *real)
{
    return rule_in_force(table, path_parent(table->arena, real));
}

MountTable *mount_table_new(Arena *arena)
{
    MountTable *table = g_new(MountTable, 1);
    *table = (MountTable){arena, g_hash_table_new(g_str_hash, g_str_equal)};
    add_rule(table, "/", ACCESS_READ);
    return table;
}

void mount_table_free(MountTable *table)
{
    g_hash_table_destroy(table->rules);
    g_free(table);
}

void mount_table_set(MountTable *table, const char *path, Access access)
{
    const char *real = path_resolve(table->arena, path);
    if (real)
        add_rule(table, real, access);
}

Access mount_table_access(const MountTable *table, const char *path)
{
    const char *real;
    while (!(real = path_resolve(table->arena, path)))
        path = path_parent(table->arena, path);
    return rule_in_force(table, real)->access;
}

void mount_table_protect(MountTable *table, const char *path)
{
    const char *real = path_resolve(table->arena, path);
    if (real && rule_in_force(table, real)->access == ACCESS_WRITE)
        add_rule(table, real, ACCESS_READ);
}

void mount_table_reveal(MountTable *table, const char *path)
{
    const char *real = path_resolve(table->arena, path);
    if (!real)
        return;
    const Mount *rule = rule_in_force(table, real);
    if ((rule->access == ACCESS_PRIVATE || rule->access == ACCESS_EMPTY) && !g_str_equal(rule->path, real))
        add_rule(table, real, ACCESS_READ);
    TextList links = path_links(table->arena, path);
    LIST_EACH (link, links)
        add_rule(table, *link, ACCESS_LINK);
}

void mount_table_replace(MountTable *table, const char *path, const char *source)
{
    const char *real = path_resolve(table->arena, path);
    if (real)
        add_rule(table, real, ACCESS_READ)->source = source;
}

bool mount_table_has_writable_link(const MountTable *table, const char *workspace, const char *path)
{
    TextList links = path_links(table->arena, path);
    LIST_EACH (link, links)
        if (path_is_within(*link, workspace) ||
            mount_table_access(table, path_parent(table->arena, *link)) == ACCESS_WRITE)
            return true;
    return false;
}

bool mount_table_agent_controls(const MountTable *table, const char *workspace, const char *path,
                                const char *real)
{
    return path_is_within(real, workspace) || mount_table_access(table, real) == ACCESS_WRITE ||
           mount_table_has_writable_link(table, workspace, path);
}

bool mount_table_protect_links(MountTable *table, const char *path, GError **error)
{
    TextList links = path_links(table->arena, path);
    LIST_EACH (link, links) {
        const char *folder = path_parent(table->arena, *link);
        const Mount *rule = rule_in_force(table, folder);
        if (rule->access != ACCESS_WRITE)
            continue;
        if (g_str_equal(rule->path, folder))
            return fail(error, ERROR_FAILED,
                        "the sandbox cannot protect %s, since an agent could replace the link %s; "
                        "put the real thing in its place, work in another folder, or pass --read-only",
                        path, *link);
        add_rule(table, folder, ACCESS_READ);
    }
    return true;
}

/*
 * Makes each writable folder above a rule a mount point. An agent could otherwise rename that folder, and the
 * next sandbox would not protect what had moved.
 */
static void pin_parents(MountTable *table)
{
    g_autoptr(GList) rules = g_hash_table_get_values(table->rules);
    for (const GList *each = rules; each; each = each->next) {
        const Mount *rule = each->data;
        for (const char *path = rule->path; rule->access != ACCESS_LINK && path[1];) {
            path = path_parent(table->arena, path);
            if (rule_in_force(table, path)->access == ACCESS_WRITE)
                add_rule(table, path, ACCESS_WRITE);
        }
    }
}

static bool changes_anything(const MountTable *table, const Mount *rule)
{
    Access parent_access = parent_rule(table, rule->path)->access;
    bool is_visible = parent_access == ACCESS_READ || parent_access == ACCESS_WRITE;
    switch (rule->access) {
    case ACCESS_READ:
        return parent_access != ACCESS_READ || !rule->path[1] || rule->source;
    case ACCESS_HIDDEN:
        return is_visible;
    case ACCESS_LINK:
        return parent_access == ACCESS_PRIVATE || parent_access == ACCESS_EMPTY ||
               parent_access == ACCESS_HIDDEN;
    default:
        return true;
    }
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const Mount *)left)->path, ((const Mount *)right)->path);
}

MountList mount_table_mounts(MountTable *table)
{
    pin_parents(table);
    MountList mounts = {0};
    g_autoptr(GList) rules = g_list_sort(g_hash_table_get_values(table->rules), compare_paths);
    for (const GList *each = rules; each; each = each->next)
        if (changes_anything(table, each->data))
            *LIST_PUSH(table->arena, &mounts) = *(const Mount *)each->data;
    return mounts;
}
