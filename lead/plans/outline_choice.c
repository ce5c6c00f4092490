/* Choosing among the ways in which the dialects read an outline, and saying when the choice is in doubt. */
#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "lead/plans/outline_reading.h"

enum {
    /* How much of a file's lines its steps must be, unless a label or a heading shows what they are. */
    LEAST_PERCENT = 10,
    SURE_PERCENT = 50,
    SURE_PERCENT_UNDER_HEADING = 15,
    NEARLY_ALL_PERCENT = 80,
    MOST_HEADINGS_OF_LIST = 3,
    /* A reading is clearly better than another if it scores this many times as much. */
    CLEAR_LEAD = 2,
};

typedef LIST_OF(Reading) ReadingList;

/* How much of the file is in the steps. Asides do not count. */
static size_t percent_of(const Outline *outline, const Reading *reading)
{
    size_t inside = 0, all = 0;
    LIST_EACH (node, outline->tree) {
        bool is_inside = reading->owners[node - outline->tree.items] != NULL;
        inside += is_inside ? outline_node_lines(node) : 0;
        all += is_inside || (!node->is_aside && !node->piece->level) ? outline_node_lines(node) : 0;
    }
    return all ? inside * 100 / all : 0;
}

/* A heading "Task 1" is a step wherever it stands. A number or a box may also list features or checks. */
static bool is_clearly_step(const Match *match)
{
    return match->node->piece->head ||
           (step_label_is_named(match->label) && (match->node->piece->level || match->node->box));
}

/* Whether a heading above the step, or the file's title, says that steps follow. */
static bool is_under_step_heading(const Outline *outline, const Match *match)
{
    const char *title = outline->reader->plan->title;
    return outline_node_is_under(match->node, outline->step_sections) ||
           (title && phrase_matches(outline->step_sections, title));
}

static bool looks_like_work(const Outline *outline, const Reading *reading)
{
    return matches_work_percent(outline, reading->matches.items, reading->matches.len) >= LEAST_WORK_PERCENT;
}

/*
 * A dialect is wrong if most open boxes are outside its steps. The exception is a list of checks, which is
 * has no tick yet, and is much shorter than the steps or stands beside their own heading.
 */
static bool misses_most_boxes(const Outline *outline, const Reading *reading)
{
    size_t inside = 0, outside = 0, lines_inside = 0;
    bool is_ticked_outside = false;
    LIST_EACH (node, outline->tree) {
        const Match *owner = reading->owners[node - outline->tree.items];
        inside += owner && (node->box == BOX_OPEN || (owner->node == node && node->state != PLAN_STATE_DONE &&
                                                      !match_has_only_ticks(owner)));
        lines_inside += owner && owner->node->state != PLAN_STATE_DONE ? outline_node_lines(node) : 0;
        outside += !owner && node->box == BOX_OPEN && !node->is_aside;
        is_ticked_outside |= !owner && node->box == BOX_TICKED && !node->is_aside;
    }
    /* Only tools give such labels to checkboxes, so their other boxes are checks. */
    const Match *first = reading->matches.items[0];
    if (inside && reading->dialect->anywhere && step_label_is_named(first->label))
        return false;
    bool is_short = lines_inside < 2 * outside && !(reading->under && match_is_surely_step(outline, first));
    return inside < outside && (!inside || is_ticked_outside || is_short);
}

/* Whether the dialect takes any list item, wherever it stands. */
static bool takes_any_item(const OutlineDialect *dialect)
{
    return text_list_has(dialect->forms, "item") && dialect->step && !*dialect->step && !dialect->under &&
           !dialect->titled;
}

/* Bullets under many headings are usually a description, unless they ask for work. */
static bool is_plain_task_list(const Outline *outline, const Reading *reading)
{
    size_t headings = 0;
    LIST_EACH (node, outline->tree)
        headings += g_str_equal(node->form, "heading");
    return percent_of(outline, reading) >= NEARLY_ALL_PERCENT &&
           !match_is_description(outline, reading->matches.items[0]) &&
           (headings <= MOST_HEADINGS_OF_LIST || looks_like_work(outline, reading));
}

static bool fits(const Outline *outline, const Reading *reading)
{
    if (reading->is_ruled_out || (reading->step && !reading->has_plain_step))
        return false;
    const Match *first = reading->matches.items[0];
    if (takes_any_item(reading->dialect))
        return is_plain_task_list(outline, reading);
    return is_clearly_step(first) || step_label_is_named(first->label) ||
           (reading->under && *first->node->above) || is_under_step_heading(outline, first) ||
           percent_of(outline, reading) >= LEAST_PERCENT;
}

/* Whether one plain step, such as a file's only task, includes all of the other reading's steps. */
static bool includes_all(const Reading *single, const Reading *other)
{
    const Match *step = single->steps ? single->matches.items[0] : NULL;
    return step && !step->may_group && step->node < other->matches.items[0]->node &&
           step->end > other->matches.items[other->matches.len - 1]->node;
}

/*
 * The lines of the steps, weighted by the signs that they are steps. Lines that the other reading has too do
 * not count, as the two then take the same work in larger or smaller steps. `other` may be NULL.
 */
static double score_of(const Outline *outline, const Reading *reading, const Reading *other)
{
    size_t lines = 0;
    for (size_t i = 0; i < outline->tree.len; i++)
        lines += reading->owners[i] && !(other && other->owners[i])
                     ? outline_node_lines(&outline->tree.items[i])
                     : 0;
    const Match *first = reading->matches.items[0];
    double signs = 1 + is_clearly_step(first) + outline_node_is_under(first->node, outline->step_sections) +
                   (double)matches_work_percent(outline, reading->matches.items, reading->matches.len) / 100;
    return (double)lines * signs / (1 + (reading->restart != NULL) + match_is_description(outline, first));
}

/* The readings that fit, in the dialects' order. One label may be chance, so several steps are preferred. */
static ReadingList find_candidates(const Outline *outline)
{
    ReadingList candidates = {0};
    Reading single = {0};
    size_t usable = 0;
    LIST_EACH (dialect, outline->reader->dialects.outlines) {
        const char *title = outline->reader->plan->title;
        if (dialect->titled && !(title && phrase_matches(outline_compile(outline, dialect->titled), title)))
            continue;
        if (takes_any_item(dialect) && (usable || single.steps))
            continue;
        Reading reading = outline_read_series(outline, dialect);
        if (!reading.steps || !fits(outline, &reading))
            continue;
        reading.misses_most_boxes = misses_most_boxes(outline, &reading);
        if (reading.misses_most_boxes) {
            if (reading.steps > 1 && is_clearly_step(reading.matches.items[0]))
                *LIST_PUSH(outline->arena, &candidates) = reading;
            continue;
        }
        if (reading.steps == 1) {
            single = single.steps ? single : reading;
            continue;
        }
        if (!usable && includes_all(&single, &reading))
            break;
        *LIST_PUSH(outline->arena, &candidates) = reading;
        /* Only tools such as spec-kit and Kiro give labels to checkboxes, so no other reading is needed. */
        if (++usable == 1 && dialect->anywhere && reading.matches.items[0]->node->box)
            break;
    }
    if (!usable && single.steps)
        *LIST_PUSH(outline->arena, &candidates) = single;
    return candidates;
}

static void report_doubt(const Outline *outline, const Reading *reading)
{
    const Match *first = reading->matches.items[0];
    size_t percent = percent_of(outline, reading);
    bool is_expected = reading->dialect->loose ? outline_node_is_under(first->node, outline->step_sections)
                                               : is_under_step_heading(outline, first);
    bool is_plain = !first->node->box && !step_label_is_named(first->label) && !is_clearly_step(first);
    size_t sure = is_clearly_step(first) ? LEAST_PERCENT
                  : is_expected          ? SURE_PERCENT_UNDER_HEADING
                  : is_plain             ? NEARLY_ALL_PERCENT
                                         : SURE_PERCENT;
    bool is_sure = first->node->piece->head ? first->node->state != PLAN_STATE_UNSET
                                            : reading->under && match_is_surely_step(outline, first);
    if (percent < sure && !is_sure)
        plan_reader_note(outline->reader, first->node->piece->line,
                         "it is not certain that the steps begin here, as they are only %zu %% of the file. "
                         "Check the tasks",
                         percent);
    else if (is_plain && reading->steps < SHORTEST_SERIES && percent < NEARLY_ALL_PERCENT)
        plan_reader_note(outline->reader, first->node->piece->line,
                         "so few steps with no label may be only details of one change. Check the tasks");
    else if (is_plain && !is_expected && !first->node->piece->level && !looks_like_work(outline, reading))
        plan_reader_note(outline->reader, first->node->piece->line,
                         "nothing says that these items are work to do. Check the tasks");
    else if (reading->dialect->loose && !is_expected && !looks_like_work(outline, reading))
        plan_reader_note(outline->reader, first->node->piece->line,
                         "these sections may describe the work rather than be its steps. Check the tasks");
    if (reading->other_list)
        plan_reader_note(
            outline->reader, reading->other_list->piece->line,
            "these numbers are not taken as steps, as another section lists the steps. Check the tasks");
    if (reading->restart)
        plan_reader_note(outline->reader, reading->restart->piece->line,
                         "the numbers start again here, so some of these may be no steps. Check the tasks");
}

/* Notes the best of the other readings, if it comes close or its dialect is the stricter one. */
static void report_other_reading(const Outline *outline, ReadingList candidates, const Reading *chosen)
{
    const Reading *second_best = NULL;
    double best = 0, close = score_of(outline, chosen, NULL) / CLEAR_LEAD;
    LIST_EACH (other, candidates) {
        double score = score_of(outline, other, chosen);
        /* Sections that only surround the steps are no other view of the work. */
        bool only_surrounds = score_of(outline, chosen, other) == 0 && !looks_like_work(outline, other);
        if (score > best && !only_surrounds && (score >= close || other < chosen)) {
            second_best = other;
            best = score;
        }
    }
    if (!second_best)
        return;
    Match *const *match = second_best->matches.items;
    while (match < &second_best->matches.items[second_best->matches.len - 1] &&
           chosen->owners[(*match)->node - outline->tree.items])
        match++;
    g_autofree char *title = text_clip((*match)->node->text, MAX_STEP_TITLE_BYTES / 2);
    plan_reader_note(outline->reader, (*match)->node->piece->line,
                     "the file could also be read as %s, with steps such as '%s'. Check the tasks",
                     second_best->dialect->name, title);
}

static bool is_clearly_better(const Outline *outline, const Reading *reading, const Reading *other)
{
    /* Lists whose numbers start again in each section are the details of those sections. */
    if (other->restart && !reading->restart && reading->matches.items[0]->node->piece->level &&
        score_of(outline, other, reading) == 0)
        return true;
    /* Boxes that no heading announces are only checks, if a list has a heading such as "Steps". */
    const Match *first = reading->matches.items[0], *rival = other->matches.items[0];
    if (rival->node->box && !*rival->label && rival->node->heading &&
        !phrase_matches(outline->step_sections, rival->node->above) && reading->under &&
        match_is_surely_step(outline, first) && score_of(outline, other, reading) > 0)
        return true;
    /* Sections that only fill the file give way to a list that its heading announces. */
    if (other->dialect->loose && reading->under && *first->label && !reading->restart &&
        !looks_like_work(outline, other) && !step_label_is_named(rival->label) && !rival->node->heading)
        return true;
    return looks_like_work(outline, reading) &&
           score_of(outline, reading, other) > CLEAR_LEAD * score_of(outline, other, NULL);
}

/* The dialects go from strict to loose, so a later one wins only if it is clearly better. */
Reading outline_choose_reading(const Outline *outline)
{
    ReadingList candidates = find_candidates(outline);
    const Reading *chosen = NULL;
    LIST_EACH (other, candidates)
        if (!other->misses_most_boxes && (!chosen || is_clearly_better(outline, other, chosen)))
            chosen = other;
    if (!chosen)
        return (Reading){0};
    report_other_reading(outline, candidates, chosen);
    report_doubt(outline, chosen);
    return *chosen;
}
