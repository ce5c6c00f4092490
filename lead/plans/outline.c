/* Turning the best reading of a Markdown outline into entries, with their states, dependencies and texts. */
#include <string.h>

#include "base/text.h"
#include "lead/plans/outline_reading.h"

enum {
    LONGEST_RANGE = 100,
};

/* What a step says of itself comes first, then its boxes, then its group and the headings above it. */
static void set_state(const Outline *outline, const Match *match)
{
    PlanEntry *entry = match->entry;
    entry->state = match->node->state;
    entry->status = match->node->status;
    for (const OutlineNode *node = match->node->end; !entry->state && node < match->end; node++) {
        entry->status = phrase_find(outline->status, node->text, 1, outline->arena);
        entry->state = plan_reader_state(outline->reader, entry->status);
    }
    if (!entry->state && (match_has_only_ticks(match) ||
                          (match_parts_are_done(match, "heading") && !match_has_box(match, BOX_OPEN))))
        entry->state = PLAN_STATE_DONE;
}

static void inherit_state(const Match *match)
{
    PlanEntry *entry = match->entry;
    const PlanEntry *group = entry->parent;
    PlanState state = group ? group->state : PLAN_STATE_UNSET;
    const char *status = group ? group->status : NULL;
    /* The tick in a heading such as "✅ Checklist" is only decoration, if no box under it has one. */
    bool has_only_open_boxes = match_has_box(match, BOX_OPEN) && !match_has_box(match, BOX_TICKED);
    for (const OutlineNode *above = match->node->heading; !state && above; above = above->heading) {
        if (above->state == PLAN_STATE_DONE && has_only_open_boxes && !g_ascii_isalpha(*above->status))
            continue;
        state = above->state;
        status = above->status;
    }
    if (!entry->state || (entry->state == PLAN_STATE_OPEN && state > PLAN_STATE_DONE)) {
        entry->state = state;
        entry->status = status;
    }
}

/* A plain number means a step of the same kind, and "Task 3" may also mean "3." or "T003". */
static const Match *find_named(const Outline *outline, const Match *from, const char *kind,
                               const char *number)
{
    Arena *arena = outline->arena;
    const char *own_kind =
        arena_copy(arena, from->label, (size_t)(step_label_number(from->label) - from->label));
    const Match *named = g_hash_table_lookup(
        outline->labels,
        step_label_normalise(arena_printf(arena, "%s%s", *kind ? kind : own_kind, number), arena));
    bool is_general = !*kind || strchr("ts", g_ascii_tolower(*kind));
    return named || !is_general ? named
                                : g_hash_table_lookup(outline->labels, step_label_normalise(number, arena));
}

/* Returns whether the text names steps of the file and nothing else, or says that there are none. */
static bool add_needs(const Outline *outline, const Reading *reading, const Match *match, const char *text)
{
    Arena *arena = outline->arena;
    TextList items = phrase_items(text, arena);
    bool is_whole = *text;
    LIST_EACH (item, items) {
        const char *kind = phrase_find(outline->reference, *item, 1, arena);
        const char *range_end = kind ? phrase_find(outline->reference, *item, 3, arena) : NULL;
        const Match *first =
            kind ? find_named(outline, match, kind, phrase_find(outline->reference, *item, 2, arena)) : NULL;
        const Match *last = text_is_empty(range_end) ? first : find_named(outline, match, kind, range_end);
        if (!first || !last || last->place - first->place > LONGEST_RANGE) {
            is_whole = false;
            if (kind && *kind && match->entry->state != PLAN_STATE_DONE)
                plan_reader_note(outline->reader, match->entry->line,
                                 "the dependency '%s' is no step of this file, so the file's order is kept",
                                 arena_take(arena, text_clip(*item, MAX_STEP_TITLE_BYTES)));
            continue;
        }
        for (size_t place = first->place; place <= last->place; place++)
            *LIST_PUSH(arena, &match->entry->needs) = reading->matches.items[place]->entry;
    }
    return is_whole;
}

/* A field replaces the file's order. A remark in a title, as in "(depends on T012)", adds to it. */
static void read_needs(const Outline *outline, const Reading *reading, const Match *match,
                       const OutlineNode *node)
{
    const Cell *cell = node->piece->head ? ROW_CELL(node->piece, "depends", "dependencies", "blocked by",
                                                    "after", "requires")
                                         : NULL;
    const char *field = cell ? (*cell->text ? cell->text : "none")
                             : phrase_find(outline->needs, node->text, 1, outline->arena);
    const char *remark =
        node == match->node ? phrase_find(outline->also_needs, node->text, 1, outline->arena) : NULL;
    if (field)
        match->entry->is_free = add_needs(outline, reading, match, field);
    else if (remark)
        add_needs(outline, reading, match, remark);
}

static void add_entries(Outline *outline, const Reading *reading)
{
    LIST_EACH (each, reading->matches) {
        Match *match = *each;
        g_autoptr(GString) title = g_string_new(match->node->text);
        g_string_replace(title, "**", "", 0);
        PlanEntry *entry = match->entry =
            plan_reader_add(outline->reader, title->str, match->node->piece->line);
        entry->identity = match_identity(outline, match);
        entry->is_group = match->is_group;
        entry->parent = match->parent ? match->parent->entry : NULL;
        const OutlineNode *section = match->parent ? match->parent->node : match->node->heading;
        if (phrase_matches(outline->parallel, match->node->text))
            entry->parallel = (section ? section : outline->tree.items)->piece;
        set_state(outline, match);
        if (!g_hash_table_contains(outline->labels, match->label))
            g_hash_table_insert(outline->labels, (void *)match->label, match);
        else if ((!match->parent || strchr(match->label, '.')) && step_label_is_named(match->label) &&
                 entry->state != PLAN_STATE_DONE)
            plan_reader_note(outline->reader, entry->line,
                             "'%s' has the label of an earlier step, and is taken as another", entry->title);
        if (!match->is_group && !g_hash_table_contains(outline->labels, step_label_number(match->label)))
            g_hash_table_insert(outline->labels, (void *)step_label_number(match->label), match);
    }
}

/* The introduction may say that a range of steps is done, as in "Steps 1-3 are complete". */
static void read_done_ranges(const Outline *outline, const Reading *reading)
{
    Arena *arena = outline->arena;
    const GRegex *range = outline_compile(
        outline,
        "(?&sentence_start)(task|step|phase|milestone|stage)s ([\\w.]++) ?[–-] ?([\\w.]++)(?&are_done)");
    const Match *start = reading->matches.items[0];
    for (const OutlineNode *node = outline->tree.items; node < start->node && !node->heading; node++) {
        const char *kind = node->box ? NULL : phrase_find(range, node->text, 1, arena);
        const Match *first =
            kind ? find_named(outline, start, kind, phrase_find(range, node->text, 2, arena)) : NULL;
        const Match *last =
            first ? find_named(outline, start, kind, phrase_find(range, node->text, 3, arena)) : NULL;
        if (!last || last->place < first->place)
            continue;
        for (size_t place = first->place; place <= last->place; place++) {
            PlanEntry *entry = reading->matches.items[place]->entry;
            entry->state = entry->state ? entry->state : PLAN_STATE_DONE;
        }
        plan_reader_note(
            outline->reader, node->piece->line,
            "because of this line, the steps from '%s' to '%s' are taken as done, unless they have a status",
            first->entry->title, last->entry->title);
        return;
    }
}

/* Returns the status that the file gives itself, in its introduction or under a heading "Status". */
static const char *find_own_status(const Outline *outline, const OutlineNode *node, const GRegex *heading)
{
    const char *field = phrase_find(outline->status, node->text, 1, outline->arena);
    if (!node->heading)
        return field;
    if (node->heading->heading || !phrase_matches(heading, node->heading->text))
        return NULL;
    return field || node != node->heading + 1 || !g_str_equal(node->form, "line") ? field : node->text;
}

/*
 * "Status: complete" at the top is about the work, unless a step says otherwise. A longer status, such as
 * "Design complete", may be about the document, so only the user can tell.
 */
static void read_own_status(const Outline *outline, const Reading *reading)
{
    bool has_state = false, has_done = false, has_open = false;
    LIST_EACH (match, reading->matches) {
        has_done |= (*match)->entry->state == PLAN_STATE_DONE;
        has_state |= (*match)->entry->state != PLAN_STATE_UNSET;
        has_open |= match_is_open_step(*match);
    }
    const PlanDialects *dialects = &outline->reader->dialects;
    const GRegex *heading = outline_compile(outline, dialects->status_column);
    const GRegex *all_done = outline_compile(outline, "(?&all_done)");
    const GRegex *dropped = outline_compile(outline, dialects->dropped);
    /* Once some steps are marked done, a status such as "Phase 1 done" says nothing new. */
    const GRegex *claims_done = has_done ? all_done : outline_compile(outline, dialects->claims_done);
    const OutlineNode *claim = NULL;
    bool is_done = true;
    for (const OutlineNode *node = outline->tree.items; node < reading->matches.items[0]->node; node++) {
        const char *status = find_own_status(outline, node, heading);
        if (!status)
            continue;
        bool is_dropped = phrase_matches(dropped, status);
        claim = !claim && (is_dropped || phrase_matches(claims_done, status)) ? node : claim;
        /* Every status counts, because Cursor's front matter gives one to each of its tasks. */
        is_done &= is_dropped || (!has_state && phrase_matches(all_done, status));
    }
    if (!claim || !has_open)
        return;
    for (size_t i = 0; is_done && i < reading->matches.len; i++)
        reading->matches.items[i]->entry->state = PLAN_STATE_DONE;
    plan_reader_note(
        outline->reader, claim->piece->line, "%s",
        is_done ? "because of this status, every step is taken as done. To run the steps, remove the line"
                : "the file's status suggests that work is done, but its steps are not marked so");
}

/* A table may say "01" where its checklist says "Plan 01". */
static const Match *find_row(const Outline *outline, const Match *listed)
{
    for (const char *label = listed->label; label <= step_label_number(listed->label); label++) {
        const Match *row = g_hash_table_lookup(outline->labels, label);
        if (row && title_shared_percent(listed->words, row->words))
            return row;
    }
    return NULL;
}

/* A table or list of progress may name the steps again, with their states and dependencies. */
static bool read_summary(const Outline *outline, const Reading *reading, const OutlineNode *node)
{
    Match found;
    bool is_labelled = *node->form && match_read(outline, reading, node, &found) && *found.label;
    const Match *match = is_labelled ? g_hash_table_lookup(outline->labels, found.label) : NULL;
    if (!match && is_labelled && node->box && reading->matches.items[0]->node->piece->head)
        match = find_row(outline, &found);
    if (match && !match->entry->state && !node->is_aside) {
        match->entry->state = node->state;
        match->entry->status = node->status;
    }
    if (match && node->piece->head && !match->entry->needs.len)
        read_needs(outline, reading, match, node);
    return match != NULL;
}

/* Returns the text outside all steps. Each entry gets its own text, and its dependencies. */
static const char *assign_text(const Outline *outline, const Reading *reading, bool *is_summary)
{
    Arena *arena = outline->arena;
    PieceList context = {0}, *pieces = arena_alloc(arena, (reading->matches.len + 1) * sizeof *pieces);
    LIST_EACH (node, outline->tree) {
        const Match *owner = reading->owners[node - outline->tree.items];
        *LIST_PUSH(arena, owner ? &pieces[owner->place] : &context) = node->piece;
        if (!owner || node < owner->node || node >= owner->end)
            is_summary[node - outline->tree.items] = read_summary(outline, reading, node);
        if (owner && (!node->piece->head || node == owner->node))
            read_needs(outline, reading, owner, node);
    }
    LIST_EACH (each, reading->matches) {
        const Match *match = *each;
        const OutlineNode *heading = match->node->heading;
        const char *text = markdown_excerpt(outline->markdown, pieces[match->place]);
        const char *part_of = match->parent ? match->parent->entry->body : heading ? heading->text : NULL;
        match->entry->body =
            part_of ? arena_printf(arena, "%s\n\nIt is part of: %s", text, plan_shared_text(part_of, arena))
                    : text;
        inherit_state(match);
    }
    return markdown_excerpt(outline->markdown, context);
}

void outline_read(PlanReader *reader, const Markdown *markdown)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    const PlanDialects *dialects = &reader->dialects;
    Outline outline = {reader,
                       markdown,
                       outline_tree_make(reader, markdown),
                       .patterns = patterns,
                       .labels = labels,
                       .arena = reader->arena};
    outline.terms = "";
    LIST_EACH (term, dialects->terms)
        outline.terms = arena_printf(outline.arena, "%s(?(DEFINE)%s)", outline.terms, *term);
    outline.step_sections = outline_compile(&outline, dialects->step_sections);
    outline.action = outline_compile(&outline, "^" ORNAMENT "(?&action)");
    outline.description = outline_compile(&outline, "(?&description)");
    outline.chapter = outline_compile(&outline, "(?&chapter)");
    outline.verification = outline_compile(&outline, "(?&verification)");
    outline.surely_steps = outline_compile(&outline, "(?&surely_steps)");
    outline.remark = outline_compile(&outline, "(?&remark)");
    outline.unknown_box = outline_compile(&outline, "(?&unknown_box)");
    outline.mark = outline_compile(&outline, dialects->mark);
    outline.status = outline_compile(&outline, dialects->status);
    outline.needs = outline_compile(&outline, dialects->needs);
    outline.also_needs = outline_compile(&outline, dialects->also_needs);
    outline.parallel = outline_compile(&outline, dialects->parallel);
    outline.labelled = outline_compile(
        &outline,
        "^" ORNAMENT
        "(?:\\p{L}++ )?\\p{L}++[ -]?(?:[0-9][0-9a-z.]*+|(?<= )(?-i:[A-Z]))[*_\\s]*+(?:[:.—–-]|(?<=\\.) )");
    /* Its groups are a kind, a number, and the end of a range. */
    outline.reference = outline_compile(
        &outline, "^" ORNAMENT "(task|step|phase|milestone|stage|sub-?plan|sp|[tm]|)s?[\\s#-]*+"
                  "((?:[0-9]++|(?<=\\s)[a-z](?![a-z])[0-9]*+)(?:\\.[0-9]++)*+[a-z]?+)\\b(?:(?:\\s*+["
                  "–-]\\s*+| to | through )[a-z -]*+([0-9][0-9.]*+))?");
    LIST_EACH (piece, markdown->pieces)
        if (!reader->plan->title && (*piece)->level == 1)
            reader->plan->title = arena_take(reader->arena, text_clip((*piece)->text, MAX_STEP_TITLE_BYTES));
    LIST_EACH (node, outline.tree)
        outline.lines += node->is_aside ? 0 : outline_node_lines(node);
    Reading reading = outline_choose_reading(&outline);
    bool *is_summary = arena_alloc(reader->arena, outline.tree.len + 1);
    add_entries(&outline, &reading);
    if (reading.steps)
        read_done_ranges(&outline, &reading);
    reader->plan->dialect = reading.steps ? reading.dialect->name : "a document with no steps";
    reader->plan->context = reading.steps ? assign_text(&outline, &reading, is_summary)
                                          : markdown_excerpt(markdown, markdown->pieces);
    if (reading.steps) {
        read_own_status(&outline, &reading);
        outline_use_order(&outline, &reading);
    }
    outline_add_notes(&outline, &reading, is_summary);
}
