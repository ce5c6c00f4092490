/*
 * An order that a file lists apart from its steps: Kiro's block of JSON with waves, whose steps run side by
 * side, or a list under a heading such as "Execution order", in which each step is a wave of its own.
 */
#include <stdlib.h>

#include "base/text_list.h"
#include "lead/plans/outline_reading.h"

enum {
    /* Each step waits for the whole wave before it, so the links grow with the square of this. */
    MAX_ORDERED_STEPS = 2000,
};

typedef struct {
    const Match *step;
    const Match *listed_as; /* the step itself or its group; NULL if no wave has it */
    size_t wave;
} Placed;

/* A step that no wave has, such as a checkpoint, comes after the steps of its wave. */
static int compare_placed(const void *first, const void *second)
{
    const Placed *a = first, *b = second;
    if (a->wave != b->wave)
        return a->wave < b->wave ? -1 : 1;
    if (!a->listed_as != !b->listed_as)
        return a->listed_as ? -1 : 1;
    return (a->step->place > b->step->place) - (a->step->place < b->step->place);
}

/* Maps each match that the block names to its wave, counted from 1. */
static GHashTable *read_waves(const Outline *outline, const char *block)
{
    GHashTable *waves = g_hash_table_new(NULL, NULL);
    TextList lists = text_list_matches(outline->arena, "\"tasks\"\\s*+:\\s*+\\[([^\\]]*+)\\]", 0, block);
    for (size_t wave = lists.len; wave; wave--) {
        TextList ids = text_list_matches(outline->arena, "([^\\s\",]++)", 0, lists.items[wave - 1]);
        LIST_EACH (id, ids) {
            Match *match = g_hash_table_lookup(outline->labels, step_label_normalise(*id, outline->arena));
            if (match)
                g_hash_table_insert(waves, match, GSIZE_TO_POINTER(wave));
        }
    }
    return waves;
}

static void link_waves(const Placed *placed, size_t count, Arena *arena)
{
    for (size_t i = 0, start = 0, earlier = 0; i < count; i++) {
        if (i && (placed[i].wave != placed[i - 1].wave || !placed[i].listed_as)) {
            earlier = start;
            start = i;
        }
        PlanEntry *entry = placed[i].step->entry;
        entry->is_free = true;
        /* The parts of a group keep their order. */
        bool follows_part = i > start && placed[i].listed_as == placed[i - 1].listed_as;
        for (size_t other = follows_part ? i - 1 : earlier; other < (follows_part ? i : start); other++)
            *LIST_PUSH(arena, &entry->needs) = placed[other].step->entry;
    }
}

static const Match *find_listed(GHashTable *waves, const Match *step)
{
    while (step && !g_hash_table_contains(waves, step))
        step = step->parent;
    return step;
}

static void follow_waves(const Outline *outline, const Reading *reading, GHashTable *waves)
{
    g_autofree Placed *placed = g_new(Placed, reading->matches.len);
    size_t count = 0, latest = 0;
    LIST_EACH (match, reading->matches) {
        PlanState state = (*match)->entry->state;
        if ((*match)->is_group || state == PLAN_STATE_DONE || state == PLAN_STATE_POSTPONED)
            continue;
        const Match *listed = find_listed(waves, *match);
        size_t wave = listed ? GPOINTER_TO_SIZE(g_hash_table_lookup(waves, listed)) : latest;
        latest = MAX(latest, wave);
        placed[count++] = (Placed){*match, listed, wave};
    }
    qsort(placed, count, sizeof *placed, compare_placed);
    link_waves(placed, count, outline->arena);
}

static bool use_waves(const Outline *outline, const Reading *reading)
{
    const GRegex *names_waves = outline_compile(outline, "(?&waves)");
    LIST_EACH (node, outline->tree) {
        if (node->piece->kind != BLOCK_VERBATIM || reading->owners[node - outline->tree.items])
            continue;
        const char *block = outline_node_text(outline->markdown, node);
        g_autoptr(GHashTable) waves = phrase_matches(names_waves, block) ? read_waves(outline, block) : NULL;
        if (!waves || !g_hash_table_size(waves))
            continue;
        follow_waves(outline, reading, waves);
        Plan *plan = outline->reader->plan;
        plan->dialect = arena_printf(outline->arena, "%s, in its waves", plan->dialect);
        return true;
    }
    return false;
}

/* Returns the steps and groups that the text names, in its order. */
static MatchList find_mentions(const Outline *outline, const GRegex *label, const char *text)
{
    MatchList mentions = {0};
    g_autoptr(GMatchInfo) info = NULL;
    for (g_regex_match(label, text, 0, &info); g_match_info_matches(info); g_match_info_next(info, NULL)) {
        g_autofree char *written = g_match_info_fetch(info, 0);
        Match *match = g_hash_table_lookup(outline->labels, step_label_normalise(written, outline->arena));
        if (match && match->entry->state != PLAN_STATE_DONE)
            *LIST_PUSH(outline->arena, &mentions) = match;
    }
    return mentions;
}

/* The section must list every open step, or its group. Returns whether that has changed the order. */
static bool use_listed_order(const Outline *outline, const Reading *reading, const OutlineNode *section,
                             const GRegex *label, const GRegex *comes_after)
{
    g_autoptr(GHashTable) waves = g_hash_table_new(NULL, NULL);
    for (const OutlineNode *node = section + 1; node < section->end; node++) {
        if (!node->piece->opens_item || node->piece->depth > 1 || reading->owners[node - outline->tree.items])
            continue;
        MatchList mentions = find_mentions(outline, label, node->text);
        mentions.len = MIN(mentions.len, phrase_matches(comes_after, node->text) ? 1 : SIZE_MAX);
        LIST_EACH (mention, mentions)
            if (!g_hash_table_contains(waves, *mention))
                g_hash_table_insert(waves, *mention, GSIZE_TO_POINTER(g_hash_table_size(waves) + 1));
    }
    size_t latest = 0;
    bool differs = false;
    LIST_EACH (match, reading->matches) {
        const Match *listed = find_listed(waves, *match);
        if (!match_is_open_step(*match))
            continue;
        if (!listed || (*match)->entry->parallel)
            return false;
        size_t wave = GPOINTER_TO_SIZE(g_hash_table_lookup(waves, listed));
        differs |= wave < latest;
        latest = wave;
    }
    if (!differs)
        return false;
    follow_waves(outline, reading, waves);
    plan_reader_note(outline->reader, section->piece->line, "the steps run in the order that '%s' lists",
                     outline_short_text(outline, section->text));
    return true;
}

/* Notes a section on order or dependencies, unless it was used or names the steps in the file's order. */
static bool report_order_section(const Outline *outline, const Reading *reading, const OutlineNode *section,
                                 bool is_order, const GRegex *label, const GRegex *comes_after)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const GRegex *needs_words = outline_compile(outline, "(?&needs_words)");
    const Match *latest = NULL, *misplaced = NULL;
    for (const OutlineNode *node = section; node < section->end; node++) {
        MatchList mentions = find_mentions(outline, label, outline_node_text(outline->markdown, node));
        if (reading->owners[node - outline->tree.items] ||
            (mentions.len && node->piece->head && mentions.items[0]->entry->is_free))
            return false;
        bool lists_needs = phrase_matches(comes_after, node->text);
        /* What a step waits for may be named in words. */
        if (mentions.len == 1 && !mentions.items[0]->place && phrase_matches(needs_words, node->text))
            misplaced = misplaced ? misplaced : mentions.items[0];
        LIST_EACH (mention, mentions) {
            if (lists_needs && (*mention)->place > mentions.items[0]->place)
                misplaced = misplaced ? misplaced : mentions.items[0];
            if (!g_hash_table_add(seen, *mention) || (lists_needs && mention > mentions.items))
                continue;
            if (latest && (*mention)->place < latest->place && (*mention)->parent == latest->parent)
                misplaced = misplaced ? misplaced : *mention;
            latest = *mention;
        }
    }
    size_t unnamed = 0;
    LIST_EACH (match, reading->matches)
        unnamed += match_is_open_step(*match) && !g_hash_table_contains(seen, *match) &&
                   !g_hash_table_contains(seen, (*match)->parent) &&
                   (!latest || (*match)->place < latest->place);
    /* A section on dependencies that names no step is about libraries. */
    if (!misplaced && !(is_order && unnamed))
        return false;
    plan_reader_note(outline->reader, section->piece->line,
                     "'%s' is not used%s. The steps keep the file's order; to change that, give a step a "
                     "line 'Depends on:'",
                     outline_short_text(outline, section->text),
                     misplaced ? arena_printf(outline->arena, ", and may put '%s' later",
                                              outline_short_text(outline, misplaced->entry->title))
                               : "");
    return true;
}

static void read_order_sections(const Outline *outline, const Reading *reading, bool may_reorder)
{
    const GRegex *order = outline_compile(outline, "(?&order)");
    const GRegex *dependencies = outline_compile(outline, "(?&dependencies)");
    const GRegex *comes_after = outline_compile(outline, "(?&comes_after)");
    const GRegex *usual = outline_compile(outline, "(?&usual_order)");
    const GRegex *label = outline_compile(outline, "(?&task)|(?&phase)|\\bT[0-9]{2,4}\\b");
    for (const OutlineNode *node = outline->tree.items; node < outline->tree.items + outline->tree.len;
         node++) {
        if (!g_str_equal(node->form, "heading"))
            continue;
        bool is_order = phrase_matches(order, node->text);
        if (phrase_matches(usual, node->text))
            node = node->end - 1;
        else if ((is_order && may_reorder && use_listed_order(outline, reading, node, label, comes_after)) ||
                 ((is_order || phrase_matches(dependencies, node->text)) &&
                  report_order_section(outline, reading, node, is_order, label, comes_after)))
            return;
    }
}

void outline_use_order(const Outline *outline, const Reading *reading)
{
    size_t open = 0;
    bool has_needs = false;
    LIST_EACH (match, reading->matches) {
        open += match_is_open_step(*match);
        has_needs |= (*match)->entry->needs.len > 0;
    }
    /* What a step says of its own dependencies comes first, and another order might contradict it. */
    bool may_reorder = !has_needs && open <= MAX_ORDERED_STEPS;
    if (open > 1 && !(may_reorder && use_waves(outline, reading)))
        read_order_sections(outline, reading, may_reorder);
}
