/* Giving a plan's steps their keys and their order. */
#include "lead/plans/entries.h"

#include <string.h>

#include "base/text.h"

enum {
    KEY_BYTES = 40,
    KEY_DIGEST_CHARS = 8,
    MAX_NOTES = 12,
    SHARED_TEXT_BYTES = 4096,
    MAX_OPEN_STEPS = 10000,
    MAX_LINKS = 1000000,
};

typedef struct Node Node;
typedef LIST_OF(Node *) NodeList;

struct Node {
    const PlanEntry *entry;
    PlanStep step;
    NodeList members; /* the steps that are not done, of this group or of this step alone */
    NodeList waits;
    bool is_visited, is_sorted, is_awaited;
    const Node *listed_by; /* the last step that was made to wait for this one */
};

typedef struct {
    PlanReader *reader;
    GHashTable *nodes; /* by entry */
    NodeList sorted;
    size_t links;
} Sorter;

PlanState plan_reader_state(const PlanReader *reader, const char *status)
{
    for (guint i = 0; status && i < reader->states->len; i++)
        if (g_regex_match(reader->states->pdata[i], status, G_REGEX_MATCH_ANCHORED, NULL))
            return reader->dialects.states.items[i].state;
    return PLAN_STATE_UNSET;
}

PlanEntry *plan_reader_add(PlanReader *reader, const char *title, int line)
{
    PlanEntry *entry = *LIST_PUSH(reader->arena, &reader->entries) = ARENA_NEW(reader->arena, PlanEntry);
    g_autofree char *one_line = g_strstrip(text_for_line(title));
    entry->title = arena_take(reader->arena, text_clip(one_line, MAX_STEP_TITLE_BYTES));
    entry->line = line;
    return entry;
}

void plan_reader_note(PlanReader *reader, int line, const char *format, ...)
{
    TextList *notes = &reader->plan->notes;
    if (notes->len == MAX_NOTES)
        *LIST_PUSH(reader->arena, notes) = "There are more such remarks, which are not shown.";
    if (notes->len > MAX_NOTES)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *place = line ? g_strdup_printf(":%d", line) : g_strdup("");
    *LIST_PUSH(reader->arena, notes) = arena_printf(reader->arena, "%s%s: %s.", reader->file, place, note);
}

/* A digest stands for whatever the key has no room or no letters for. */
static char *make_key(const char *identity, Arena *arena)
{
    g_autofree char *folded = g_utf8_casefold(identity, -1);
    g_autoptr(GString) words = g_string_new(NULL);
    bool is_apart = false;
    for (const char *at = folded; *at; at = g_utf8_next_char(at)) {
        bool is_letter = g_unichar_isalnum(g_utf8_get_char(at));
        if (is_letter && is_apart && words->len)
            g_string_append_c(words, '-');
        if (is_letter)
            g_string_append_unichar(words, g_utf8_get_char(at));
        is_apart = !is_letter;
    }
    size_t plain = strspn(words->str, G_CSET_a_2_z G_CSET_DIGITS "-");
    if (plain && plain == words->len && plain <= KEY_BYTES)
        return arena_text(arena, words->str);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, words->str, -1);
    return arena_printf(arena, "%.*s%.*s", (int)MIN(plain, KEY_BYTES), words->str, KEY_DIGEST_CHARS, digest);
}

static bool is_within(const PlanEntry *entry, const PlanEntry *group)
{
    for (const PlanEntry *each = entry; each; each = each->parent)
        if (each == group)
            return true;
    return false;
}

static Node *node_of(const Sorter *sorter, const PlanEntry *entry)
{
    return g_hash_table_lookup(sorter->nodes, entry);
}

static bool add_nodes(Sorter *sorter, GError **error)
{
    PlanReader *reader = sorter->reader;
    Arena *arena = reader->arena;
    g_autoptr(GHashTable) uses = g_hash_table_new(g_str_hash, g_str_equal);
    size_t open = 0;
    LIST_EACH (entry, reader->entries)
        g_hash_table_insert(sorter->nodes, *entry, ARENA_NEW(arena, Node));
    LIST_EACH (each, reader->entries) {
        const PlanEntry *entry = *each;
        Node *node = node_of(sorter, entry);
        node->entry = entry;
        if (entry->is_group)
            continue;
        char *key = make_key(entry->identity, arena);
        int use = GPOINTER_TO_INT(g_hash_table_lookup(uses, key)) + 1;
        g_hash_table_insert(uses, key, GINT_TO_POINTER(use));
        node->step = (PlanStep){use == 1 ? key : arena_printf(arena, "%s.%d", key, use), entry->title,
                                entry->body, entry->line, .done = entry->state == PLAN_STATE_DONE};
        if (node->step.done)
            continue;
        if (entry->state == PLAN_STATE_POSTPONED || entry->state == PLAN_STATE_BLOCKED)
            node->step.left_out = arena_printf(arena, "it is marked '%s'",
                                               arena_take(arena, text_clip(entry->status, KEY_BYTES)));
        for (const PlanEntry *group = entry; group; group = group->parent)
            *LIST_PUSH(arena, &node_of(sorter, group)->members) = node;
        if (++open > MAX_OPEN_STEPS)
            return fail(error, ERROR_LIMIT, "%s:%d: a plan is limited to %d open steps; split it",
                        reader->file, entry->line, MAX_OPEN_STEPS);
    }
    return true;
}

static bool wait_for(Sorter *sorter, Node *node, NodeList others, GError **error)
{
    sorter->links += others.len;
    if (sorter->links > MAX_LINKS)
        return fail(error, ERROR_LIMIT, "%s:%d: a plan is limited to %d dependencies; split it",
                    sorter->reader->file, node->step.line, MAX_LINKS);
    LIST_EACH (other, others)
        if ((*other)->listed_by != node) {
            (*other)->listed_by = node;
            *LIST_PUSH(sorter->reader->arena, &node->waits) = *other;
        }
    return true;
}

/* Only the dependencies that the file names can form a cycle. The file's order is applied afterwards. */
static bool sort_from(Sorter *sorter, Node *node, GError **error)
{
    node->is_visited = true;
    for (const PlanEntry *group = node->entry; group && !node->step.done; group = group->parent)
        LIST_EACH (need, group->needs)
            if (!is_within(node->entry, *need) && !is_within(*need, group) &&
                !wait_for(sorter, node, node_of(sorter, *need)->members, error))
                return false;
    LIST_EACH (other, node->waits) {
        if ((*other)->is_visited && !(*other)->is_sorted)
            return fail(error, ERROR_INVALID,
                        "%s:%d: '%s' and '%s' wait for each other; remove a dependency of this cycle",
                        sorter->reader->file, node->step.line, node->step.title, (*other)->step.title);
        if (!(*other)->is_visited && !sort_from(sorter, *other, error))
            return false;
    }
    node->is_sorted = true;
    *LIST_PUSH(sorter->reader->arena, &sorter->sorted) = node;
    return true;
}

/* Removes the steps that another one waits for, and returns a copy of the rest. */
static NodeList keep_last_steps(NodeList *steps, Arena *arena)
{
    NodeList last = {0};
    LIST_EACH (step, *steps)
        if (!(*step)->is_awaited)
            *LIST_PUSH(arena, &last) = *step;
    steps->len = 0;
    LIST_EACH (step, last)
        *LIST_PUSH(arena, steps) = *step;
    return last;
}

/* A step waits for all that comes before it. A run of parallel steps waits for what comes before the run. */
static bool follow_file_order(Sorter *sorter, GError **error)
{
    Arena *arena = sorter->reader->arena;
    NodeList earlier = {0}, before_run = {0};
    const Piece *run = NULL;
    LIST_EACH (each, sorter->sorted) {
        Node *node = *each;
        const PlanEntry *entry = node->entry;
        run = entry->parallel == run ? run : NULL;
        if (node->step.done || entry->state == PLAN_STATE_POSTPONED)
            continue;
        LIST_EACH (other, node->waits)
            (*other)->listed_by = node;
        if (!entry->is_free && !run)
            before_run = keep_last_steps(&earlier, arena);
        if (!entry->is_free && !wait_for(sorter, node, before_run, error))
            return false;
        run = entry->is_free ? run : entry->parallel;
        LIST_EACH (other, node->waits) {
            (*other)->is_awaited = true;
            *LIST_PUSH(arena, &node->step.after) = (*other)->step.key;
            if ((*other)->step.left_out && !node->step.left_out)
                node->step.left_out = arena_printf(arena, "it waits for '%s'", (*other)->step.title);
        }
        *LIST_PUSH(arena, &earlier) = node;
    }
    return true;
}

bool entries_order(PlanReader *reader, GError **error)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    Sorter sorter = {reader, nodes, .links = 0};
    if (!add_nodes(&sorter, error))
        return false;
    LIST_EACH (entry, reader->entries) {
        Node *node = node_of(&sorter, *entry);
        if (!(*entry)->is_group && !node->is_visited && !sort_from(&sorter, node, error))
            return false;
    }
    if (!follow_file_order(&sorter, error))
        return false;
    LIST_EACH (node, sorter.sorted)
        *LIST_PUSH(reader->arena, &reader->plan->steps) = (*node)->step;
    return true;
}

const char *plan_shared_text(const char *text, Arena *arena)
{
    return arena_take(arena, text_clip(text, SHARED_TEXT_BYTES));
}
