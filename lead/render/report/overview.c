#include "lead/render/report/overview.h"

#include <stdlib.h>

#include "lead/ops/finding.h"

enum {
    HOSTS_NAMED = 4,
    EVIDENCE_HOSTS = 3,
};

/* Returns the name's index in the list, and appends the name if it is new. */
static size_t find_or_append(const char *name, TextList *list, GHashTable *indexes, Arena *arena)
{
    size_t *position = g_hash_table_lookup(indexes, name);
    if (!position) {
        position = ARENA_NEW(arena, size_t);
        *position = list->len;
        *LIST_PUSH(arena, list) = name;
        g_hash_table_insert(indexes, (char *)name, position);
    }
    return *position;
}

static int compare_tasks(const void *first, const void *second)
{
    const Finding *a = first, *b = second;
    return (a->task > b->task) - (a->task < b->task);
}

FindingGrid findings_grid(FindingList findings, Arena *arena)
{
    FindingGrid grid = {0};
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree Finding *by_task = g_memdup2(findings.items, findings.len * sizeof(Finding));
    qsort(by_task, findings.len, sizeof(Finding), compare_tasks);
    for (size_t i = 0; i < findings.len; i++) {
        find_or_append(findings.items[i].host, &grid.hosts, rows, arena);
        find_or_append(by_task[i].column, &grid.columns, columns, arena);
    }
    grid.cells = arena_alloc(arena, grid.hosts.len * grid.columns.len * sizeof *grid.cells);
    LIST_EACH (finding, findings) {
        FindingCell *cell =
            &grid.cells[find_or_append(finding->host, &grid.hosts, rows, arena) * grid.columns.len +
                        find_or_append(finding->column, &grid.columns, columns, arena)];
        cell->severity = cell->severity ? cell->severity : finding->severity;
        cell->changed |= finding->changed;
    }
    return grid;
}

/* Findings with the same key share a headline. */
static const char *headline_key(const Finding *finding, Arena *arena)
{
    if (!finding->answered)
        return arena_printf(arena, "%d %s\n%s", finding->silenced, finding->host, finding->message);
    return arena_printf(arena, "%d %s\n%s\n%s\n%s", finding->severity, finding_change(finding, arena),
                        finding->check, finding->message, finding->evidence);
}

/* Counts the finding, and returns whether it is one of the first few of its check and severity. */
static bool shows_evidence(const Finding *finding, GHashTable *counts, Arena *arena)
{
    if (!*finding->evidence || !finding_is_notable(finding))
        return false;
    char *kind = arena_printf(arena, "%d %s", finding->severity, finding->check);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, kind)) + 1;
    g_hash_table_insert(counts, kind, GINT_TO_POINTER(count));
    return count <= EVIDENCE_HOSTS;
}

HeadlineList findings_headlines(FindingList findings, Arena *arena)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    HeadlineList headlines = {0};
    TextList keys = {0};
    LIST_EACH (finding, findings) {
        if (!finding_is_or_was_notable(finding))
            continue;
        size_t position = find_or_append(headline_key(finding, arena), &keys, indexes, arena);
        bool is_new = position >= headlines.len;
        if (is_new)
            *LIST_PUSH(arena, &headlines) =
                (Headline){finding, .with_evidence = shows_evidence(finding, counts, arena)};
        Headline *headline = &headlines.items[position];
        if (is_new || finding->answered)
            *LIST_PUSH(arena, &headline->hosts) = finding->host;
        headline->checks += is_new || !finding->answered;
        headline->changed += finding->changed;
    }
    return headlines;
}

const char *headline_change(const Headline *headline, Arena *arena)
{
    if (headline->checks == 1)
        return finding_change(headline->first, arena);
    if (headline->first->silenced)
        return " (silenced)";
    return headline->changed ? " (changed)" : "";
}

const char *hosts_describe(TextList hosts, Arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t named = hosts.len > HOSTS_NAMED + 1 ? HOSTS_NAMED : hosts.len;
    for (size_t i = 0; i < named; i++)
        g_string_append_printf(text, "%s%s", !i ? "" : i + 1 == hosts.len ? " and " : ", ", hosts.items[i]);
    if (named < hosts.len)
        g_string_append_printf(text, " and %zu more hosts", hosts.len - named);
    return arena_text(arena, text->str);
}
