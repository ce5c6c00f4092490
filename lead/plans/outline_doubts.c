/* Telling the user what else an outline may mean: other sizes of step, or other states. */
#include "lead/plans/outline_reading.h"

/* Returns the step's first open checkbox if another is ticked, as the author may mean each as a step. */
static const OutlineNode *find_open_part(const Match *match)
{
    bool has_tick = match_has_box(match, BOX_TICKED);
    for (const OutlineNode *node = match->node + 1; has_tick && node < match->end; node++)
        if (node->box == BOX_OPEN && !node->is_aside && node->state != PLAN_STATE_DONE)
            return node;
    return NULL;
}

/* A task is one step whatever it lists. A phase may be one step, or only a group of steps. */
static void report_step_size(const Outline *outline, const Reading *reading)
{
    const GRegex *task = outline_compile(outline, "^(?:(?&task)|t[0-9x])");
    const GRegex *phase = outline_compile(outline, "^" ORNAMENT "(?&phase)\\b");
    bool has_whole_phase = false;
    LIST_EACH (match, reading->matches)
        has_whole_phase |= (*match)->may_group && !(*match)->parent && match_is_open_step(*match);
    const OutlineNode *part = NULL, *split = NULL;
    LIST_EACH (each, reading->matches) {
        const Match *match = *each;
        if (!match_is_open_step(match) || phrase_matches(task, match->label))
            continue;
        if (!part && !match->node->box && (part = find_open_part(match)))
            plan_reader_note(outline->reader, part->piece->line,
                             "'%s' is taken as one step, with parts such as '%s'. To make each part a step, "
                             "give it a heading such as 'Task 1: Title'",
                             outline_short_text(outline, match->entry->title),
                             outline_short_text(outline, part->text));
        const OutlineNode *above = match->node->heading;
        if (!split && !match->node->box && above && phrase_matches(phase, above->text) && has_whole_phase)
            split = above;
    }
    if (split)
        plan_reader_note(
            outline->reader, split->piece->line,
            "each part of '%s' is taken as a step. To make it one step, list its parts as plain bullets",
            outline_short_text(outline, split->text));
}

/* A list of progress may name the steps in words that the reader cannot match. */
static void report_unused_ticks(const Outline *outline, const Reading *reading)
{
    LIST_EACH (match, reading->matches)
        if ((*match)->entry->state == PLAN_STATE_DONE)
            return;
    /* If every criterion is ticked, the work may well be done. */
    bool has_open_box = false;
    LIST_EACH (node, outline->tree)
        has_open_box |= node->box == BOX_OPEN;
    LIST_EACH (node, outline->tree)
        if (node->box == BOX_TICKED && !(node->is_aside && has_open_box) &&
            !reading->owners[node - outline->tree.items]) {
            plan_reader_note(outline->reader, node->piece->line,
                             "this tick belongs to no step, so no step is taken as done. To skip a step, "
                             "mark it '(done)'");
            return;
        }
}

/* A heading's status counts for the steps under it, so the headings are looked at too. */
static void report_unknown_status(const Outline *outline, const Reading *reading)
{
    const GRegex *status_like = outline_compile(outline, "(?&status_like)");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (match, reading->matches)
        for (const OutlineNode *node = (*match)->node; node && match_is_open_step(*match);
             node = node->heading) {
            const char *status = node->unknown_status
                                     ? node->unknown_status
                                     : phrase_find(status_like, node->text, 0, outline->arena);
            if (status && plan_reader_state(outline->reader, status) != PLAN_STATE_OPEN &&
                g_hash_table_add(seen, (void *)status))
                plan_reader_note(
                    outline->reader, node->piece->line,
                    "'%s' may be a status, but its steps are taken as open. To skip a step, mark "
                    "it '(done)' or '(deferred)'",
                    outline_short_text(outline, status));
        }
}

static void report_checks(const Outline *outline, const Reading *reading)
{
    const GRegex *checks = outline_compile(outline, "(?&checks)");
    LIST_EACH (match, reading->matches) {
        const OutlineNode *node = (*match)->node;
        bool follows_text = node > outline->tree.items && g_str_equal(node[-1].form, "line");
        if (node->box && !*(*match)->label && match_is_open_step(*match) &&
            ((node->heading && phrase_matches(checks, node->heading->text)) ||
             (follows_text && phrase_matches(checks, node[-1].text)))) {
            plan_reader_note(outline->reader, node->piece->line,
                             "these checkboxes are taken as steps. If they are only checks, put them under a "
                             "heading 'Acceptance criteria'");
            return;
        }
    }
}

void outline_add_doubts(const Outline *outline, const Reading *reading)
{
    report_step_size(outline, reading);
    report_checks(outline, reading);
    report_unused_ticks(outline, reading);
    report_unknown_status(outline, reading);
}
