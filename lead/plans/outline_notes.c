/* Telling the user what a reading of an outline leaves out, or may have got wrong. */
#include <string.h>

#include "base/text.h"
#include "lead/plans/outline_reading.h"

enum {
    SHORTEST_UNLABELLED_SERIES = 3,
};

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

/* Whether the first columns have the same title. `other` may be NULL. */
static bool is_like_table(const TableHead *table, const TableHead *other)
{
    return other && table->cells.len &&
           !g_ascii_strcasecmp(table->cells.items[0].text, other->cells.items[0].text);
}

/* Whether the node is a heading such as "Chore 3: Tidy" with no step under it, or a row like the steps'. */
static bool is_unread_section(const Outline *outline, const Reading *reading, const OutlineNode *node)
{
    if (node->piece->head && reading->steps)
        return is_like_table(node->piece->head, reading->matches.items[0]->node->piece->head);
    if (!g_str_equal(node->form, "heading") || !phrase_matches(outline->labelled, node->text))
        return false;
    for (const OutlineNode *part = node; reading->steps && part < node->end; part++)
        if (reading->owners[part - outline->tree.items])
            return false;
    return true;
}

/* Whether the node has a box such as `[?]`, or asks for work under a heading such as "Next steps". */
static bool is_unread_work(const Outline *outline, const OutlineNode *node)
{
    const char *text = node->text;
    bool is_item = g_str_equal(node->form, "item");
    if (is_item && phrase_matches(outline->unknown_box, text))
        return true;
    bool is_listed = is_item ? node->piece->depth <= 1 : node->piece->level && g_ascii_isdigit(*text);
    return is_listed && !node->is_aside && node->heading && node->heading->state != PLAN_STATE_DONE &&
           phrase_matches(outline->step_sections, node->heading->text) &&
           phrase_matches(outline->action, text + strspn(text, G_CSET_DIGITS "."));
}

/* Reports what looks like open work, and is in no open step. Returns whether any is outside asides. */
static bool report_left_out(const Outline *outline, const Reading *reading, const bool *is_summary)
{
    LeftOut in_done = {.reason = "its box is open, but what it belongs to is marked done"},
            in_aside = {.reason = "it is under a heading for checks, remarks or later work"},
            other = {.reason = "it is not written as the steps are. If it is one, write it as they are"};
    const GRegex *checks = outline_compile(outline, "(?&checks)");
    LIST_EACH (node, outline->tree) {
        const Match *owner = reading->steps ? reading->owners[node - outline->tree.items] : NULL;
        bool is_in_done = owner && owner->entry->state == PLAN_STATE_DONE;
        bool is_taken = owner && (owner->node == node || (!is_in_done && !owner->is_group));
        if (is_taken || is_summary[node - outline->tree.items] || node->state == PLAN_STATE_DONE ||
            node->box == BOX_TICKED)
            continue;
        if (!node->box && (phrase_matches(outline->remark, node->text) ||
                           (!is_unread_section(outline, reading, node) &&
                            !(reading->steps && !owner && is_unread_work(outline, node)))))
            continue;
        /* Nobody expects a criterion such as "All tests pass" to be a step. */
        if (node->is_aside && reading->steps && (!node->box || outline_node_is_under(node, checks)))
            continue;
        LeftOut *left_out = is_in_done ? &in_done : node->is_aside ? &in_aside : &other;
        left_out->first = left_out->count++ ? left_out->first : node;
    }
    note_left_out(outline, &other);
    note_left_out(outline, &in_done);
    note_left_out(outline, &in_aside);
    return other.count;
}

/* Elsewhere the file may say that an open step is done, or give the steps' labels to other work. */
static void report_other_mentions(const Outline *outline, const Reading *reading)
{
    const OutlineNode *first_other = NULL;
    int other_titles = 0, same_titles = 0;
    LIST_EACH (node, outline->tree) {
        Match found;
        if (!reading->steps || !*node->form || !match_read(outline, reading, node, &found) ||
            !step_label_is_named(found.label))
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
        if (title_shared_percent(found.words, match->words))
            same_titles++;
        else if (!other_titles++)
            first_other = node;
    }
    if (other_titles > same_titles + 2)
        plan_reader_note(
            outline->reader, first_other->piece->line,
            "from here the steps' labels have other titles, which are not read. Check the tasks");
}

/* People put a tick before finished work, but also before goals, so such a step stays open. */
static void report_ticked_parts(const Outline *outline, const Reading *reading)
{
    LIST_EACH (each, reading->matches) {
        const Match *match = *each;
        if (!match->is_group && !match->entry->state &&
            (match_parts_are_done(match, "item") || match_parts_are_done(match, "row")))
            plan_reader_note(outline->reader, match->entry->line,
                             "'%s' is taken as open, although all that it lists has a tick",
                             match->entry->title);
    }
}

/* A tick may be only decoration, as in "Phase 7: Verify ✅" after six open phases. */
static void report_single_tick(const Outline *outline, const Reading *reading)
{
    const Match *ticked = NULL;
    LIST_EACH (match, reading->matches) {
        if ((*match)->entry->state != PLAN_STATE_DONE)
            continue;
        if (ticked || !(*match)->place || !(*match)->node->status || (*match)->node->box ||
            !g_str_has_prefix((*match)->node->status, "✅"))
            return;
        ticked = *match;
    }
    if (ticked)
        plan_reader_note(outline->reader, ticked->entry->line,
                         "'%s' is taken as done because of its tick, although no other step is done",
                         ticked->entry->title);
}

/* In a file with no steps, the longest list, table or run of subsections may be meant as steps. */
static void report_unlabelled_series(const Outline *outline)
{
    LeftOut longest = {0};
    const OutlineNode *best_end = NULL, *end = outline->tree.items + outline->tree.len;
    for (const OutlineNode *first = outline->tree.items; first < end;) {
        LeftOut series = {"it has no label. If these are steps, give each a checkbox", first, 0};
        const OutlineNode *next = first;
        for (; next < end && g_str_equal(next->form, first->form) && next->heading == first->heading;
             next = next->end)
            series.count++;
        bool is_series =
            series.count >= SHORTEST_UNLABELLED_SERIES && *first->form && !first->is_aside &&
            (first->heading || first->piece->level <= 1 || g_ascii_isdigit(*first->text)) &&
            (!g_str_equal(first->form, "line") || phrase_matches(outline->action, first[1].text));
        if (is_series && (!longest.count || next - first > best_end - longest.first)) {
            longest = series;
            best_end = next;
        }
        first = is_series || !first->piece->level ? next : first + 1;
    }
    note_left_out(outline, &longest);
}

void outline_add_notes(const Outline *outline, const Reading *reading, const bool *is_summary)
{
    if (reading->steps)
        outline_add_doubts(outline, reading);
    report_other_mentions(outline, reading);
    if (!report_left_out(outline, reading, is_summary) && !reading->steps)
        report_unlabelled_series(outline);
    report_ticked_parts(outline, reading);
    report_single_tick(outline, reading);
}
