/* Finding the steps of a Markdown outline in one dialect. */
#include "lead/plans/outline_reading.h"

#include <string.h>

#include "base/text.h"
#include "base/text_list.h"

enum {
    SAME_TITLE_BYTES = 12,
    SAME_TITLE_PERCENT = 60,
    LONGEST_INTRODUCTION = 4,
};

GRegex *outline_compile(const Outline *outline, const char *pattern)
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
        "^(?:\\[[ x]\\])?" ORNAMENT "(?:[0-9][0-9.]*+\\)?\\s[*_]*+(?=\\p{L}++ [\\w.]++ ?[:—–-] )){0,1}?";
    static const char AFTER[] = "(?:(?<![\\p{L}\\p{N}])|(?![\\p{L}\\p{N}]))" SEPARATOR "(.*)";
    return outline_compile(outline,
                           label ? arena_printf(outline->arena, "%s(%s)%s", BEFORE, label, AFTER) : NULL);
}

const char *step_label_normalise(const char *written, Arena *arena)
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

bool step_label_is_named(const char *label)
{
    return g_unichar_isalpha(g_utf8_get_char(label));
}

const char *step_label_number(const char *label)
{
    return label + strcspn(label, G_CSET_DIGITS);
}

bool match_read(const Outline *outline, const Reading *reading, const OutlineNode *node, Match *match)
{
    const GRegex *pattern = reading->step && phrase_matches(reading->step, node->text)     ? reading->step
                            : reading->group && phrase_matches(reading->group, node->text) ? reading->group
                                                                                           : NULL;
    if (!pattern)
        return false;
    *match =
        (Match){node, node->end,
                step_label_normalise(phrase_find(pattern, node->text, 1, outline->arena), outline->arena),
                phrase_find(pattern, node->text, 2, outline->arena), .may_group = pattern == reading->group};
    return *match->label || *match->words;
}

/* A heading "Verification" is an aside, but "4. Verification" may well be the last step. */
static bool can_be_step(const Outline *outline, const Reading *reading, const OutlineNode *node)
{
    bool is_aside = node->is_aside && (!node->piece->level || (node->heading && node->heading->is_aside) ||
                                       !phrase_matches(outline->verification, node->text));
    return text_list_has(reading->dialect->forms, node->form) && (!is_aside || reading->dialect->anywhere) &&
           (!reading->under || phrase_matches(reading->under, node->above));
}

/* Whether the label adds a number to that of the parent, as "2.1" does to "2", and "A1" to "A". */
static bool extends_label(const Match *match, const Match *parent)
{
    size_t size = strlen(parent->label);
    return size && !strncmp(match->label, parent->label, size) &&
           (match->label[size] == '.' ||
            (size == 1 && match->node < parent->end && step_label_is_named(parent->label) &&
             g_ascii_isdigit(match->label[1])));
}

/* A line such as "**Step 2: Export**" takes what follows it, up to the next heading or labelled line. */
static const OutlineNode *end_of_line_step(const Outline *outline, const Reading *reading,
                                           const OutlineNode *node)
{
    Match next;
    for (node++; node < outline->tree.items + outline->tree.len; node++)
        if (node->piece->kind == BLOCK_HEADING ||
            (g_str_equal(node->form, "line") && match_read(outline, reading, node, &next)))
            break;
    return node;
}

/* "Phase 4.5" follows "Phase 4" if their headings have one level, and "Phase 4" has work of its own. */
static bool is_sibling(const Match *match, const Match *earlier)
{
    int level = match->node->piece->level;
    return level && level == earlier->node->piece->level &&
           (earlier->end - earlier->node > LONGEST_INTRODUCTION || earlier->end[-1].piece->depth);
}

/* Returns the group that the match belongs to, or NULL. */
static Match *find_parent(const Reading *reading, const Match *match, Match *owner)
{
    const Match *earlier = reading->matches.len ? reading->matches.items[reading->matches.len - 1] : NULL;
    for (; earlier; earlier = earlier->parent)
        if (extends_label(match, earlier) && !is_sibling(match, earlier))
            return (Match *)earlier;
    return owner;
}

const char *match_identity(const Outline *outline, const Match *match)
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

size_t title_shared_percent(const char *title, const char *other)
{
    /* Chinese and Japanese have no spaces, so each of their characters counts as a word. */
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (const char *at = title; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        g_string_append_unichar(spaced, g_unichar_isalnum(letter) ? letter : ' ');
        g_string_append(spaced, g_unichar_iswide(letter) ? " " : "");
    }
    g_auto(GStrv) words = g_str_tokenize_and_fold(spaced->str, NULL, NULL);
    g_auto(GStrv) other_words = g_str_tokenize_and_fold(other, NULL, NULL);
    g_autofree char *folded = g_strjoinv(" ", other_words);
    size_t all = 0, shared = 0;
    for (char **word = words; *word; word++) {
        bool counts = strlen(*word) > strlen("the") || !g_str_is_ascii(*word);
        all += counts;
        shared += counts && strstr(folded, *word);
    }
    return all ? shared * 100 / all : 0;
}

/* "Phase 1" may also head a summary such as "Phase 1 checklist", or have a row in another table. */
static bool is_repeat(const Outline *outline, const Match *match, const Match *first)
{
    if (!step_label_is_named(match->label))
        return false;
    if (match->node->piece->head)
        return !g_str_equal(match->node->above, first->node->above);
    if (!phrase_matches(outline->labelled, match->node->text))
        return match->may_group ||
               (match->node->piece->level && match->node->heading == first->node->heading &&
                phrase_matches(outline->labelled, first->node->text));
    return match->may_group && (!*match->words || match->node < first->end ||
                                title_shared_percent(match->words, first->words) >= SAME_TITLE_PERCENT ||
                                title_shared_percent(first->words, match->words) >= SAME_TITLE_PERCENT ||
                                !g_ascii_strncasecmp(match_identity(outline, match),
                                                     match_identity(outline, first), SAME_TITLE_BYTES));
}

/* Numbers that start again under no heading are no steps. Nor is a phase that several boxes of a list name.
 */
static bool is_wrong_repeat(const Reading *reading, const Match *match, const Match *first)
{
    const OutlineNode *node = match->node;
    return (reading->under && !*node->above) ||
           (match->may_group && step_label_is_named(match->label) && node->box && first->node->box &&
            node->heading == first->node->heading);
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
    /* Kiro lists a task's own work as bullets, so optional tests under the task do not replace it. */
    bool is_part = parent && !(match->node->is_optional && g_str_equal(parent->node[1].form, "item"));
    reading->steps += !is_part || parent->is_group;
    reading->has_plain_step |= !match->may_group;
    if (is_part)
        parent->is_group = true;
    return match;
}

Reading outline_read_as(const Outline *outline, const OutlineDialect *dialect, const bool *is_excluded)
{
    const OutlineNode *start = outline->tree.items;
    Reading reading = {dialect, compile_label(outline, dialect->step), compile_label(outline, dialect->group),
                       outline_compile(outline, dialect->under),
                       .owners = arena_alloc(outline->arena, (outline->tree.len + 1) * sizeof(Match *))};
    const GRegex *unless = outline_compile(outline, dialect->unless);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (node, outline->tree) {
        Match found, *owner = reading.owners[node - start];
        if (is_excluded[node - start] || !can_be_step(outline, &reading, node) ||
            !match_read(outline, &reading, node, &found) || is_detail(&reading, &found, owner))
            continue;
        if (g_str_equal(node->form, "line"))
            found.end = end_of_line_step(outline, &reading, node);
        Match *match = g_hash_table_lookup(seen, found.label);
        reading.is_ruled_out |= (match && is_wrong_repeat(&reading, &found, match)) ||
                                (unless && phrase_matches(unless, found.words));
        if (match && !reading.restart && g_ascii_isdigit(*found.label) && !node->box && !node->piece->head)
            reading.restart = node;
        if (!match || !is_repeat(outline, &found, match))
            match = add_match(outline, &reading, &found, owner);
        g_hash_table_insert(seen, (void *)match->label, match);
        for (const OutlineNode *part = node; part < found.end; part++)
            reading.owners[part - start] = match;
    }
    return reading;
}

bool match_has_box(const Match *match, Box box)
{
    for (const OutlineNode *node = match->node; node < match->end; node++)
        if (node->box == box)
            return true;
    return false;
}

bool match_is_open_step(const Match *match)
{
    return !match->is_group && (!match->entry->state || match->entry->state == PLAN_STATE_OPEN);
}

const char *outline_short_text(const Outline *outline, const char *text)
{
    return arena_take(outline->arena, text_clip(text, MAX_STEP_TITLE_BYTES / 2));
}

bool match_has_only_ticks(const Match *match)
{
    return match_has_box(match, BOX_TICKED) && !match_has_box(match, BOX_OPEN);
}

bool match_parts_are_done(const Match *match, const char *form)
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
