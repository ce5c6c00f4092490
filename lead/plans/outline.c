/* Finding the steps of a Markdown outline. Each dialect is tried in turn on the same tree. */
#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "lead/plans/outline_tree.h"
#include "lead/plans/phrases.h"

enum {
    LONGEST_RANGE = 100,
    SAME_TITLE_BYTES = 12,
    LONGEST_INTRODUCTION = 4,
    /* How much of a file's lines its steps must be, unless their labels or their heading show what they are.
     */
    LEAST_PERCENT = 10,
    SURE_PERCENT = 50,
    SURE_PERCENT_UNDER_HEADING = 15,
};

/* A node whose title begins with a label of the dialect. */
typedef struct Match {
    const OutlineNode *node, *end;
    const char *label; /* as in "task2.1" for "Task 02.1"; may be "" */
    const char *words; /* the title after the label */
    bool may_group, is_group;
    const struct Match *parent;
    PlanEntry *entry;
    size_t place; /* in the list of matches */
} Match;

typedef LIST_OF(Match *) MatchList;

/* The file as one dialect reads it. */
typedef struct {
    const OutlineDialect *dialect;
    GRegex *step, *group, *under; /* each may be NULL */
    MatchList matches;
    Match **owners; /* of each node: the innermost match that has it, or NULL */
    size_t steps;
    bool has_plain_step;
    bool is_refuted;            /* by `unless`, or as its numbers start again under no heading */
    const OutlineNode *restart; /* the first step whose plain number an earlier step has */
} Reading;

typedef struct {
    PlanReader *reader;
    const Markdown *markdown;
    OutlineTree tree;
    GPtrArray *patterns; /* owns them all */
    GRegex *mark, *status, *needs, *also_needs, *parallel, *reference, *labelled, *step_sections;
    const char *terms;  /* defines the named groups that patterns include */
    GHashTable *labels; /* matches, by label and by number; the first counts */
    Arena *arena;
} Outline;

static GRegex *compile(const Outline *outline, const char *pattern)
{
    GRegex *regex =
        pattern ? phrase_new(arena_printf(outline->arena, "%s%s", pattern, outline->terms)) : NULL;
    if (regex)
        g_ptr_array_add(outline->patterns, regex);
    return regex;
}

/* A box or a section's number may come before the label, as in "3. Phase 1". */
static GRegex *compile_label(const Outline *outline, const char *label)
{
    static const char BEFORE[] =
        "^(?:\\[[ x]\\])?" ORNAMENT "(?:[0-9][0-9.]*+\\s[*_]*+(?=\\p{L}++ [\\w.]++ ?[:—–-] )){0,1}?";
    static const char AFTER[] = "(?:(?<![\\p{L}\\p{N}])|(?![\\p{L}\\p{N}]))" SEPARATOR "(.*)";
    return compile(outline, label ? arena_printf(outline->arena, "%s(%s)%s", BEFORE, label, AFTER) : NULL);
}

static const char *normal_label(const char *written, Arena *arena)
{
    char *label = arena_text(arena, written), *end = label;
    for (const char *at = written; *at; at++) {
        bool is_in_number = end > label && g_ascii_isdigit(end[-1]);
        if (*at == '-' && is_in_number)
            *end++ = '.';
        else if (!strchr(" \t#-", *at) && (*at != '0' || is_in_number || !g_ascii_isdigit(at[1])))
            *end++ = g_ascii_tolower(*at);
    }
    *end = '\0';
    return label;
}

/* As "task2" is, and "2" is not. */
static bool is_named(const char *label)
{
    return g_unichar_isalpha(g_utf8_get_char(label));
}

static const char *number_of(const char *label)
{
    return label + strcspn(label, G_CSET_DIGITS);
}

static bool read_label(const Outline *outline, const Reading *reading, const OutlineNode *node, Match *match)
{
    const GRegex *pattern = reading->step && phrase_matches(reading->step, node->text)     ? reading->step
                            : reading->group && phrase_matches(reading->group, node->text) ? reading->group
                                                                                           : NULL;
    if (!pattern)
        return false;
    *match = (Match){
        node, node->end, normal_label(phrase_find(pattern, node->text, 1, outline->arena), outline->arena),
        phrase_find(pattern, node->text, 2, outline->arena), .may_group = pattern == reading->group};
    return *match->label || *match->words;
}

static bool can_be_step(const Reading *reading, const OutlineNode *node)
{
    return text_list_has(reading->dialect->forms, node->form) &&
           (!node->is_aside || reading->dialect->anywhere) &&
           (!reading->under || phrase_matches(reading->under, node->above));
}

/* As "2.1" does "2", whether or not it is indented. */
static bool extends_label(const Match *match, const Match *parent)
{
    size_t size = strlen(parent->label);
    return size && !strncmp(match->label, parent->label, size) && match->label[size] == '.';
}

/* A line such as "**Step 2: Export**" takes what follows it, up to the next heading or labelled line. */
static const OutlineNode *end_of_line_step(const Outline *outline, const Reading *reading,
                                           const OutlineNode *node)
{
    Match next;
    for (node++; node < outline->tree.items + outline->tree.len; node++)
        if (node->piece->kind == BLOCK_HEADING ||
            (g_str_equal(node->form, "line") && read_label(outline, reading, node, &next)))
            break;
    return node;
}

/* "Phase 4.5" follows "Phase 4" if their headings have one level, and "Phase 4" has work of its own. */
static bool is_neighbour(const Match *match, const Match *earlier)
{
    int level = match->node->piece->level;
    return level && level == earlier->node->piece->level &&
           earlier->end - earlier->node > LONGEST_INTRODUCTION;
}

/* Returns the group that the match belongs to, or NULL. */
static Match *find_parent(const Reading *reading, const Match *match, Match *owner)
{
    const Match *earlier = reading->matches.len ? reading->matches.items[reading->matches.len - 1] : NULL;
    for (; earlier; earlier = earlier->parent)
        if (extends_label(match, earlier) && !is_neighbour(match, earlier))
            return (Match *)earlier;
    return owner;
}

static const char *identity_of(const Outline *outline, const Match *match)
{
    g_autofree char *serial = g_regex_replace_literal(outline->parallel, match->words, -1, 0, "", 0, NULL);
    const char *words = serial ? serial : match->words;
    g_autoptr(GMatchInfo) mark = NULL;
    int start = 0, end = 0;
    if (g_regex_match(outline->mark, words, 0, &mark) &&
        plan_reader_state(outline->reader, arena_take(outline->arena, g_match_info_fetch(mark, 1))))
        g_match_info_fetch_pos(mark, 0, &start, &end);
    /* The mark of a tick runs to the end of the title, and a line through it has no letters anyway. */
    const char *identity =
        start ? arena_printf(outline->arena, "%.*s%s", start, words, words + end)
              : arena_text(outline->arena, words[end] && *words != '~' ? words + end : words);
    return *identity ? identity : match->label;
}

/* "Phase 1" may also head a summary, or have a row in another table. */
static bool is_repeat(const Outline *outline, const Match *match, const Match *first)
{
    if (!first || !is_named(match->label))
        return false;
    if (match->node->piece->head)
        return !g_str_equal(match->node->above, first->node->above);
    return match->may_group &&
           (!*match->words || match->node < first->end ||
            !phrase_matches(outline->labelled, match->node->text) ||
            !g_ascii_strncasecmp(identity_of(outline, match), identity_of(outline, first), SAME_TITLE_BYTES));
}

/* Whether the match is only a part of a step, or a row such as "Total". `owner` may be NULL. */
static bool is_detail(const Reading *reading, const Match *match, const Match *owner)
{
    if (!owner)
        return !*match->label && reading->matches.len && *reading->matches.items[0]->label;
    if (extends_label(match, owner))
        return !owner->may_group && (!owner->node->piece->level || reading->under);
    return !owner->may_group || g_ascii_isdigit(*match->label);
}

static Match *add_match(const Outline *outline, Reading *reading, const Match *found, Match *owner)
{
    Match *match = ARENA_NEW(outline->arena, Match), *parent = find_parent(reading, found, owner);
    *match = *found;
    match->parent = parent;
    match->place = reading->matches.len;
    *LIST_PUSH(outline->arena, &reading->matches) = match;
    reading->steps += !parent || parent->is_group;
    reading->has_plain_step |= !match->may_group;
    if (parent)
        parent->is_group = true;
    return match;
}

static Reading read_as(const Outline *outline, const OutlineDialect *dialect, const char *group)
{
    const OutlineNode *start = outline->tree.items;
    Reading reading = {dialect, compile_label(outline, dialect->step), compile_label(outline, group),
                       compile(outline, dialect->under),
                       .owners = arena_alloc(outline->arena, (outline->tree.len + 1) * sizeof(Match *))};
    const GRegex *unless = compile(outline, dialect->unless);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (node, outline->tree) {
        Match found, *owner = reading.owners[node - start];
        if (!can_be_step(&reading, node) || !read_label(outline, &reading, node, &found) ||
            is_detail(&reading, &found, owner))
            continue;
        if (g_str_equal(node->form, "line"))
            found.end = end_of_line_step(outline, &reading, node);
        Match *match = g_hash_table_lookup(seen, found.label);
        reading.is_refuted |=
            (match && reading.under && !*node->above) || (unless && phrase_matches(unless, found.words));
        if (match && !reading.restart && g_ascii_isdigit(*found.label) && reading.under)
            reading.restart = node;
        if (!is_repeat(outline, &found, match))
            match = add_match(outline, &reading, &found, owner);
        g_hash_table_insert(seen, (void *)match->label, match);
        for (const OutlineNode *part = node; part < found.end; part++)
            reading.owners[part - start] = match;
    }
    return reading;
}

static bool has_box(const Match *match, Box box)
{
    for (const OutlineNode *node = match->node; node < match->end; node++)
        if (node->box == box)
            return true;
    return false;
}

/* The first two letters tell a sprint from a stage, and a milestone from its short form. */
static const char *kind_of(const char *label, Arena *arena)
{
    const char *end = label;
    for (int letters = 0; letters < 2 && is_named(end); letters++)
        end = g_utf8_next_char(end);
    return arena_copy(arena, label, (size_t)(end - label));
}

/*
 * A file may describe its work twice, as phases and as sprints. So a group with no steps counts only if it is
 * of a kind that has steps or open boxes elsewhere, or of the first step's kind.
 */
static Reading read_main_view(const Outline *outline, const OutlineDialect *dialect)
{
    Reading reading = read_as(outline, dialect, dialect->group);
    TextList kinds = {0};
    bool has_other_kind = false, has_step = reading.has_plain_step;
    LIST_EACH (match, reading.matches) {
        const char *kind = kind_of((*match)->label, outline->arena);
        if ((*match)->may_group && ((*match)->is_group || !has_step || has_box(*match, BOX_OPEN)) &&
            is_named(kind) && !text_list_has(kinds, kind))
            *LIST_PUSH(outline->arena, &kinds) = kind;
        has_step |= !(*match)->is_group;
        has_other_kind |= (*match)->may_group && is_named(kind) && !text_list_has(kinds, kind);
    }
    g_autoptr(GString) wanted = g_string_new("(?=(*FAIL)");
    LIST_EACH (kind, kinds)
        g_string_append_printf(wanted, "|%s", *kind);
    g_string_append_printf(wanted, ")(?:%s)", dialect->group ? dialect->group : "");
    return has_other_kind ? read_as(outline, dialect, wanted->str) : reading;
}

static bool has_only_ticks(const Match *match)
{
    return has_box(match, BOX_TICKED) && !has_box(match, BOX_OPEN);
}

static size_t lines_of(const OutlineNode *node)
{
    return (size_t)MAX(node->piece->last - node->piece->line, 0) + 1;
}

/* How much of the file is in the steps. Asides do not count. */
static size_t percent_of(const Outline *outline, const Reading *reading)
{
    size_t inside = 0, all = 0;
    LIST_EACH (node, outline->tree) {
        bool is_inside = reading->owners[node - outline->tree.items] != NULL;
        inside += is_inside ? lines_of(node) : 0;
        all += is_inside || (!node->is_aside && !node->piece->level) ? lines_of(node) : 0;
    }
    return all ? inside * 100 / all : 0;
}

/* A heading "Task 1" is a step wherever it stands. A number or a box may also list features or checks. */
static bool is_evident(const Match *match)
{
    return match->node->piece->head ||
           (is_named(match->label) && (match->node->piece->level || match->node->box));
}

/* Whether a heading above the step, or the file's title, says that steps follow. */
static bool is_announced(const Outline *outline, const Match *match)
{
    for (const OutlineNode *above = match->node->heading; above; above = above->heading)
        if (phrase_matches(outline->step_sections, above->text))
            return true;
    const char *title = outline->reader->plan->title;
    return title && phrase_matches(outline->step_sections, title);
}

/*
 * Open boxes outside the steps show that the dialect is wrong, if they are the most. But a list of checks at
 * the end of a plan is much shorter than the steps, and nobody has ticked it yet.
 */
static bool is_outweighed(const Outline *outline, const Reading *reading)
{
    size_t inside = 0, outside = 0, lines_inside = 0;
    bool is_ticked_outside = false;
    LIST_EACH (node, outline->tree) {
        const Match *owner = reading->owners[node - outline->tree.items];
        inside += owner && (node->box == BOX_OPEN || (owner->node == node && node->state != PLAN_STATE_DONE &&
                                                      !has_only_ticks(owner)));
        lines_inside += owner && owner->node->state != PLAN_STATE_DONE ? lines_of(node) : 0;
        outside += !owner && node->box == BOX_OPEN && !node->is_aside;
        is_ticked_outside |= !owner && node->box == BOX_TICKED && !node->is_aside;
    }
    return inside < outside && (!inside || is_ticked_outside || lines_inside < 2 * outside);
}

static bool fits(const Outline *outline, const Reading *reading)
{
    if (!reading->steps || reading->is_refuted || (reading->step && !reading->has_plain_step) ||
        is_outweighed(outline, reading))
        return false;
    const Match *first = reading->matches.items[0];
    return is_evident(first) || is_named(first->label) || (reading->under && *first->node->above) ||
           is_announced(outline, first) || percent_of(outline, reading) >= LEAST_PERCENT;
}

/* Whether one plain step, such as a file's only task, includes all of the other reading's steps. */
static bool includes_all(const Reading *single, const Reading *other)
{
    const Match *step = single->steps ? single->matches.items[0] : NULL;
    return step && !step->may_group && step->node < other->matches.items[0]->node &&
           step->end > other->matches.items[other->matches.len - 1]->node;
}

/* One label may be chance, so a later dialect with several steps is preferred. */
static Reading choose_reading(const Outline *outline)
{
    Reading single = {0};
    LIST_EACH (dialect, outline->reader->dialects.outlines) {
        const char *title = outline->reader->plan->title;
        if (dialect->titled && !(title && phrase_matches(compile(outline, dialect->titled), title)))
            continue;
        Reading reading = read_main_view(outline, dialect);
        if (!fits(outline, &reading))
            continue;
        if (reading.steps > 1)
            return includes_all(&single, &reading) ? single : reading;
        single = single.steps ? single : reading;
    }
    return single;
}

/* Whether the step has parts of this form, and each of them is marked done. */
static bool are_all_done(const Match *match, const char *form)
{
    bool has_part = false;
    for (const OutlineNode *node = match->node + 1; node < match->end;) {
        bool is_part = g_str_equal(node->form, form) && !node->is_aside;
        if (is_part && node->state != PLAN_STATE_DONE)
            return false;
        has_part |= is_part;
        node = is_part ? node->end : node + 1;
    }
    return has_part;
}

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
    if (!entry->state &&
        (has_only_ticks(match) || (are_all_done(match, "heading") && !has_box(match, BOX_OPEN))))
        entry->state = PLAN_STATE_DONE;
}

static void inherit_state(const Match *match)
{
    PlanEntry *entry = match->entry;
    const PlanEntry *group = entry->parent;
    PlanState state = group ? group->state : PLAN_STATE_UNSET;
    const char *status = group ? group->status : NULL;
    /* The tick in a heading such as "✅ Checklist" is an ornament, if no box under it has one. */
    bool is_untouched = has_box(match, BOX_OPEN) && !has_box(match, BOX_TICKED);
    for (const OutlineNode *above = match->node->heading; !state && above; above = above->heading) {
        if (above->state == PLAN_STATE_DONE && is_untouched && !g_ascii_isalpha(*above->status))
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
    const char *own_kind = arena_copy(arena, from->label, (size_t)(number_of(from->label) - from->label));
    const Match *named = g_hash_table_lookup(
        outline->labels, normal_label(arena_printf(arena, "%s%s", *kind ? kind : own_kind, number), arena));
    bool is_general = !*kind || strchr("ts", g_ascii_tolower(*kind));
    return named || !is_general ? named : g_hash_table_lookup(outline->labels, normal_label(number, arena));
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
        entry->identity = identity_of(outline, match);
        entry->is_group = match->is_group;
        entry->parent = match->parent ? match->parent->entry : NULL;
        const OutlineNode *section = match->parent ? match->parent->node : match->node->heading;
        if (phrase_matches(outline->parallel, match->node->text))
            entry->parallel = (section ? section : outline->tree.items)->piece;
        set_state(outline, match);
        if (!g_hash_table_contains(outline->labels, match->label))
            g_hash_table_insert(outline->labels, (void *)match->label, match);
        else if ((!match->parent || strchr(match->label, '.')) && is_named(match->label) &&
                 entry->state != PLAN_STATE_DONE)
            plan_reader_note(outline->reader, entry->line,
                             "'%s' has the label of an earlier step, and is taken as another", entry->title);
        if (!match->is_group && !g_hash_table_contains(outline->labels, number_of(match->label)))
            g_hash_table_insert(outline->labels, (void *)number_of(match->label), match);
    }
}

/* A table or list of progress may name the steps again, with their states and dependencies. */
static bool read_summary(const Outline *outline, const Reading *reading, const OutlineNode *node)
{
    Match found;
    const Match *match = *node->form && read_label(outline, reading, node, &found) && *found.label
                             ? g_hash_table_lookup(outline->labels, found.label)
                             : NULL;
    if (match && !match->entry->state && !node->is_aside) {
        match->entry->state = node->state;
        match->entry->status = node->status;
    }
    if (match && node->piece->head && !match->entry->needs.len)
        read_needs(outline, reading, match, node);
    return match != NULL;
}

/* Returns the text outside all steps. Each entry gets its own text, and its dependencies. */
static const char *share_out_text(const Outline *outline, const Reading *reading, bool *is_summary)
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

typedef struct {
    const char *reason;
    const OutlineNode *first;
    size_t count;
} LeftOut;

static void note_left_out(const Outline *outline, const LeftOut *left_out)
{
    if (!left_out->count)
        return;
    size_t more = left_out->count - 1;
    g_autofree char *title = text_clip(left_out->first->text, MAX_STEP_TITLE_BYTES / 2);
    plan_reader_note(
        outline->reader, left_out->first->piece->line, "'%s' is not taken as a step%s: %s", title,
        more ? arena_printf(outline->arena, ", nor %s %zu more like it", more == 1 ? "is" : "are", more) : "",
        left_out->reason);
}

/* Whether the node is a heading such as "Chore 3: Tidy" with no step under it, or a row among the steps. */
static bool is_unread_section(const Outline *outline, const Reading *reading, const OutlineNode *node)
{
    if (node->piece->head && reading->steps)
        return node->piece->head == reading->matches.items[0]->node->piece->head;
    if (!g_str_equal(node->form, "heading") || !phrase_matches(outline->labelled, node->text))
        return false;
    for (const OutlineNode *part = node; reading->steps && part < node->end; part++)
        if (reading->owners[part - outline->tree.items])
            return false;
    return true;
}

/* Reports what looks like open work, and is in no open step. */
static void report_left_out(const Outline *outline, const Reading *reading, const bool *is_summary)
{
    LeftOut in_done = {.reason = "its box is open, but what it belongs to is marked done"},
            in_aside = {.reason = "it is under a heading for checks, remarks or later work"},
            other = {.reason = "it is not written as the steps are"};
    LIST_EACH (node, outline->tree) {
        const Match *owner = reading->steps ? reading->owners[node - outline->tree.items] : NULL;
        bool is_in_done = owner && owner->entry->state == PLAN_STATE_DONE;
        bool is_taken = owner && (owner->node == node || (!is_in_done && !owner->is_group));
        if (is_taken || is_summary[node - outline->tree.items] || node->state == PLAN_STATE_DONE ||
            node->box == BOX_TICKED || (!node->box && !is_unread_section(outline, reading, node)))
            continue;
        LeftOut *left_out = is_in_done ? &in_done : node->is_aside ? &in_aside : &other;
        left_out->first = left_out->count++ ? left_out->first : node;
    }
    note_left_out(outline, &other);
    note_left_out(outline, &in_done);
    note_left_out(outline, &in_aside);
}

static void report_doubt(const Outline *outline, const Reading *reading)
{
    if (!reading->steps)
        return;
    const Match *first = reading->matches.items[0];
    size_t percent = percent_of(outline, reading);
    if (!is_evident(first) &&
        percent < (is_announced(outline, first) ? SURE_PERCENT_UNDER_HEADING : SURE_PERCENT))
        plan_reader_note(outline->reader, first->node->piece->line,
                         "it is not certain that the steps begin here, as they are only %zu %% of the file. "
                         "Check the tasks",
                         percent);
    if (reading->restart)
        plan_reader_note(outline->reader, reading->restart->piece->line,
                         "the numbers start again here, so some of these may be no steps. Check the tasks");
}

static bool share_a_word(const char *one, const char *other)
{
    g_auto(GStrv) words = g_str_tokenize_and_fold(one, NULL, NULL);
    for (char **word = words; *word; word++)
        if (strlen(*word) > strlen("the") && g_str_match_string(*word, other, FALSE))
            return true;
    return false;
}

/* Elsewhere the file may say that an open step is done, or give the steps' labels to other work. */
static void report_other_mentions(const Outline *outline, const Reading *reading)
{
    const OutlineNode *stranger = NULL;
    int strangers = 0, namesakes = 0;
    LIST_EACH (node, outline->tree) {
        Match found;
        if (!reading->steps || !*node->form || !read_label(outline, reading, node, &found) ||
            !is_named(found.label))
            continue;
        const Match *match = g_hash_table_lookup(outline->labels, found.label);
        const Match *owner = reading->owners[node - outline->tree.items];
        if (!match || match->node == node || (owner && owner != match))
            continue;
        if (node->state == PLAN_STATE_DONE && match->entry->state != PLAN_STATE_DONE)
            plan_reader_note(outline->reader, node->piece->line,
                             "this line suggests that '%s' is done, but it is taken as open",
                             match->entry->title);
        if (owner || node->is_aside || node->piece->head || !phrase_matches(outline->labelled, node->text))
            continue;
        if (share_a_word(found.words, match->words))
            namesakes++;
        else if (!strangers++)
            stranger = node;
    }
    if (strangers > namesakes + 2)
        plan_reader_note(
            outline->reader, stranger->piece->line,
            "from here the steps' labels have other titles, which are not read. Check the tasks");
}

/* People put a tick before what they have finished, but also before what they hope for. */
static void report_ticked_parts(const Outline *outline, const Reading *reading)
{
    LIST_EACH (each, reading->matches) {
        const Match *match = *each;
        if (!match->is_group && !match->entry->state &&
            (are_all_done(match, "item") || are_all_done(match, "row")))
            plan_reader_note(outline->reader, match->entry->line,
                             "'%s' is taken as open, although all that it lists has a tick",
                             match->entry->title);
    }
}

/* "Status: complete" at the top may be about the document or about its work, so only the user can tell. */
static void report_own_status(const Outline *outline, const Reading *reading)
{
    LIST_EACH (match, reading->matches)
        if ((*match)->entry->state == PLAN_STATE_DONE)
            return;
    const GRegex *claims_done = compile(outline, outline->reader->dialects.claims_done);
    for (const OutlineNode *node = outline->tree.items;
         reading->steps && node < reading->matches.items[0]->node; node++) {
        const char *status = phrase_find(outline->status, node->text, 1, outline->arena);
        if (status && !node->heading && phrase_matches(claims_done, status))
            plan_reader_note(outline->reader, node->piece->line,
                             "the file's status suggests that work is done, but no step is marked so");
    }
}

void outline_read(PlanReader *reader, const Markdown *markdown)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    const PlanDialects *dialects = &reader->dialects;
    Outline outline = {reader,   markdown,         outline_tree_make(reader, markdown),
                       patterns, .labels = labels, .arena = reader->arena};
    outline.terms = "";
    LIST_EACH (term, dialects->terms)
        outline.terms = arena_printf(outline.arena, "%s(?(DEFINE)%s)", outline.terms, *term);
    outline.step_sections = compile(&outline, dialects->step_sections);
    outline.mark = compile(&outline, dialects->mark);
    outline.status = compile(&outline, dialects->status);
    outline.needs = compile(&outline, dialects->needs);
    outline.also_needs = compile(&outline, dialects->also_needs);
    outline.parallel = compile(&outline, dialects->parallel);
    outline.labelled = compile(
        &outline,
        "^" ORNAMENT
        "(?:\\p{L}++ )?\\p{L}++[ -]?(?:[0-9][0-9a-z.]*+|(?<= )(?-i:[A-Z]))[*_\\s]*+(?:[:.—–-]|(?<=\\.) )");
    /* Its groups are a kind, a number, and the end of a range. */
    outline.reference =
        compile(&outline, "^" ORNAMENT "(task|step|phase|milestone|stage|sub-?plan|sp|[tm]|)s?[\\s#-]*+"
                          "((?:[0-9]++|(?<=\\s)[a-z](?![a-z])[0-9]*+)(?:\\.[0-9]++)*+[a-z]?+)\\b(?:(?:\\s*+["
                          "–-]\\s*+| to | through )[a-z -]*+([0-9][0-9.]*+))?");
    LIST_EACH (piece, markdown->pieces)
        if (!reader->plan->title && (*piece)->level == 1)
            reader->plan->title = arena_take(reader->arena, text_clip((*piece)->text, MAX_STEP_TITLE_BYTES));
    Reading reading = choose_reading(&outline);
    bool *is_summary = arena_alloc(reader->arena, outline.tree.len + 1);
    add_entries(&outline, &reading);
    reader->plan->dialect = reading.steps ? reading.dialect->name : "a document with no steps";
    reader->plan->context = reading.steps ? share_out_text(&outline, &reading, is_summary)
                                          : markdown_excerpt(markdown, markdown->pieces);
    report_doubt(&outline, &reading);
    report_other_mentions(&outline, &reading);
    report_left_out(&outline, &reading, is_summary);
    report_ticked_parts(&outline, &reading);
    report_own_status(&outline, &reading);
}
