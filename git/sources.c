#include "git/sources.h"

#include "base/text_list.h"
#include "git/history.h"

static TextList commits_of(MergeSourceList sources, Arena *arena)
{
    TextList commits = {0};
    /* The user's branch is the first parent, as it would be in their own merge. */
    for (int pinned = 1; pinned >= 0; pinned--)
        LIST_EACH (source, sources)
            if (source->is_pinned == pinned)
                *LIST_PUSH(arena, &commits) = source->commit;
    return commits;
}

/* What the older sources that went into the latest result say of other commits is out of date. */
static bool drop_merged(const Git *mirror, MergeSourceList *sources, GError **error)
{
    const MergeSource *result = NULL;
    LIST_EACH (source, *sources)
        result = source->is_result ? source : result;
    if (!result)
        return true;
    TextList merged = text_list_both(mirror->arena, ONE_TEXT(result->commit), result->replaces);
    g_autoptr(GHashTable) outside =
        git_commits_between(mirror, commits_of(*sources, mirror->arena), merged, error);
    MergeSourceList kept = {0};
    LIST_EACH (source, *sources)
        if (outside &&
            (source >= result || source->is_pinned || g_hash_table_contains(outside, source->commit)))
            *LIST_PUSH(mirror->arena, &kept) = *source;
    *sources = kept;
    return outside != NULL;
}

bool sources_find_lacking(const Git *mirror, const char *tip, TextList commits, TextList *lacking,
                          GError **error)
{
    g_autoptr(GHashTable) outside = git_commits_between(mirror, commits, ONE_TEXT(tip), error);
    LIST_EACH (commit, commits)
        if (outside && g_hash_table_remove(outside, *commit))
            *LIST_PUSH(mirror->arena, lacking) = *commit;
    return outside != NULL;
}

static bool find_replaced(const Git *mirror, MergeSourceList sources, TextList *replaced)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = sources.len; i--;) {
        const MergeSource *source = &sources.items[i];
        LIST_EACH (commit, source->replaces)
            if (g_hash_table_add(seen, (void *)*commit) && git_has_commit(mirror, *commit))
                *LIST_PUSH(mirror->arena, replaced) = *commit;
        /* The user may have put a branch back where it was. */
        g_hash_table_add(seen, (void *)source->commit);
    }
    return replaced->len > 0;
}

/* The sources whose whole history stands: what replaces others, unless it has been replaced in turn. */
static bool find_standing(const Git *mirror, MergeSourceList sources, TextList replaced, TextList *standing,
                          GError **error)
{
    LIST_EACH (source, sources) {
        TextList lacking = {0};
        if (source->replaces.len && !sources_find_lacking(mirror, source->commit, replaced, &lacking, error))
            return false;
        if (source->is_pinned || lacking.len == replaced.len)
            *LIST_PUSH(mirror->arena, standing) = source->commit;
    }
    return true;
}

static bool builds_on(const Git *mirror, const char *commit, TextList standing, GHashTable *removed,
                      bool *builds, GError **error)
{
    g_autoptr(GHashTable) own = git_commits_between(mirror, ONE_TEXT(commit), standing, error);
    g_autoptr(GList) names = own ? g_hash_table_get_keys(own) : NULL;
    for (const GList *name = names; name; name = name->next)
        *builds |= g_hash_table_contains(removed, name->data);
    return own != NULL;
}

/* Takes out of `commits` those that were removed, and moves those that build on such to `stale`. */
static bool sort_out(const Git *mirror, MergeSourceList sources, TextList replaced, TextList *commits,
                     TextList *stale, GError **error)
{
    TextList standing = {0}, others = {0};
    if (!find_standing(mirror, sources, replaced, &standing, error))
        return false;
    if (!standing.len)
        return true;
    g_assert(commits->len);
    g_autoptr(GHashTable) removed = git_commits_between(mirror, replaced, standing, error);
    if (!removed)
        return false;
    LIST_EACH (commit, *commits)
        if (!g_hash_table_contains(removed, *commit))
            *LIST_PUSH(mirror->arena, &others) = *commit;
    if (!history_tips(mirror, others, &others, error))
        return false;
    *commits = text_list_both(
        mirror->arena, (TextList){commits->items, text_list_has(standing, commits->items[0]), 0}, standing);
    LIST_EACH (tip, others) {
        bool is_stale = false;
        if (!builds_on(mirror, *tip, standing, removed, &is_stale, error))
            return false;
        TextList *list = is_stale ? stale : commits;
        *LIST_PUSH(mirror->arena, list) = *tip;
    }
    return true;
}

bool sources_sort(const Git *mirror, MergeSourceList sources, SortedSources *sorted, GError **error)
{
    *sorted = (SortedSources){0};
    if (!drop_merged(mirror, &sources, error))
        return false;
    TextList commits = commits_of(sources, mirror->arena);
    return (!find_replaced(mirror, sources, &sorted->replaced) ||
            sort_out(mirror, sources, sorted->replaced, &commits, &sorted->stale, error)) &&
           history_tips(mirror, commits, &sorted->sound, error);
}
