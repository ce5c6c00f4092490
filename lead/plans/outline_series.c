/* Splitting a dialect's matches into series of rising labels, and keeping the series that are steps. */
#include <string.h>

#include "lead/plans/outline_reading.h"

enum {
    DEEPEST_SERIES = 3,
    /* Sections may be steps if they are this much of the file, and fewer than this many are chapters. */
    SERIES_PERCENT = 25,
    CHAPTERS_PERCENT = 25,
    MINOR_SERIES_RATIO = 4,
};

bool match_is_description(const Outline *outline, const Match *match)
{
    const OutlineNode *heading = match->node->heading;
    return heading && phrase_matches(outline->description, heading->text) &&
           !phrase_matches(outline->step_sections, heading->text);
}

size_t matches_work_percent(const Outline *outline, Match *const *matches, size_t count)
{
    size_t work = 0;
    for (size_t i = 0; i < count; i++)
        work +=
            phrase_matches(outline->action, matches[i]->words) || matches[i]->node->state == PLAN_STATE_OPEN;
    return count ? work * 100 / count : 0;
}

bool match_is_surely_step(const Outline *outline, const Match *match)
{
    return phrase_matches(outline->surely_steps, match->node->above);
}

/* Steps or groups whose numbers run on. The parts of a group are not listed. */
typedef struct {
    MatchList matches;
    size_t lines;
} Series;

typedef LIST_OF(Series) SeriesList;

/* Numbers are compared if both labels have one, so that "Phase 2" may follow "Epic 1". */
static bool continues_series(const Reading *reading, const Match *match, const Match *earlier)
{
    const char *number = step_label_number(match->label), *earlier_number = step_label_number(earlier->label);
    if (!reading->dialect->loose)
        return !*number || !*earlier_number || strverscmp(number, earlier_number) > 0;
    return match->node->piece->level == earlier->node->piece->level &&
           strverscmp(match->label, earlier->label) > 0 &&
           (match->node->heading == earlier->node->heading || (*number && *earlier_number) ||
            *match->label == *earlier->label + 1);
}

static SeriesList split_into_series(const Outline *outline, const Reading *reading)
{
    SeriesList all = {0};
    size_t *places = arena_alloc(outline->arena, (reading->matches.len + 1) * sizeof *places);
    const Match *earlier = NULL;
    LIST_EACH (each, reading->matches) {
        Match *match = *each;
        if (match->parent) {
            places[match->place] = places[match->parent->place];
            continue;
        }
        if (!earlier || !continues_series(reading, match, earlier))
            LIST_PUSH(outline->arena, &all);
        places[match->place] = all.len - 1;
        *LIST_PUSH(outline->arena, &all.items[all.len - 1].matches) = match;
        earlier = match;
    }
    for (size_t i = 0; i < outline->tree.len; i++)
        if (reading->owners[i])
            all.items[places[reading->owners[i]->place]].lines += outline_node_lines(&outline->tree.items[i]);
    return all;
}

/* Whether the series is the document's own chapters, as it is if it begins with an overview. */
static bool is_chapters(const Outline *outline, const Series *series)
{
    size_t chapters = 0;
    LIST_EACH (match, series->matches)
        chapters += phrase_matches(outline->chapter, (*match)->words);
    return phrase_matches(outline->chapter, series->matches.items[0]->words) ||
           chapters * 100 >= series->matches.len * CHAPTERS_PERCENT;
}

/* Numbered sections may only group a checklist, and numbered subsections are usual in a specification. */
static bool has_parts(const Series *series)
{
    LIST_EACH (match, series->matches)
        if ((*match)->is_group || strchr((*match)->label, '.') || match_has_box(*match, BOX_OPEN))
            return true;
    return false;
}

/* People also number goals, findings and chapters, so a loose label needs another sign. */
static bool is_series_of_steps(const Outline *outline, const Series *series)
{
    const Match *first = series->matches.items[0], *last = series->matches.items[series->matches.len - 1];
    bool is_top_section = first->node->piece->level && !first->node->heading;
    if (series->matches.len + is_top_section < SHORTEST_SERIES || match_is_description(outline, first))
        return false;
    if (matches_work_percent(outline, series->matches.items, series->matches.len) >= LEAST_WORK_PERCENT)
        return true;
    bool is_announced = outline_node_is_under(first->node, outline->step_sections);
    /* Numbers that run on through several sections are not those of one section's list. */
    if (is_announced && first->node->heading != last->node->heading)
        return true;
    if (!first->node->piece->level || is_chapters(outline, series))
        return false;
    bool fills_file = series->lines * 100 >= outline->lines * SERIES_PERCENT;
    /* Plain numbers say less than labels do, as they may number any section's topics. */
    return step_label_is_named(first->label) ? is_announced || fills_file
                                             : fills_file && is_top_section && !has_parts(series);
}

/* Whether most of the numbers are the chief series' too. Steps that are only out of order have their own. */
static bool repeats_numbers(const Series *series, GHashTable *chief_numbers)
{
    size_t repeated = 0;
    LIST_EACH (match, series->matches)
        repeated += g_hash_table_contains(chief_numbers, step_label_number((*match)->label));
    return repeated * 2 > series->matches.len;
}

/* The first two letters tell a sprint from a stage. "M1" has only one, and is short for a milestone. */
static bool is_same_kind(const char *label, const char *other)
{
    return label[0] == other[0] &&
           (label[1] == other[1] || g_ascii_isdigit(label[1]) || g_ascii_isdigit(other[1]));
}

/*
 * A file may label something else as it labels its steps, such as the phases of a rollout. Steps may start
 * again in another section of like size, but phases do not.
 */
static bool is_minor_series(const Outline *outline, const Series *series, const Series *chief,
                            GHashTable *chief_numbers)
{
    const Match *first = series->matches.items[0], *other = chief->matches.items[0];
    if (series == chief || first->is_group || first->node->box || first->node->piece->head)
        return false;
    if (!step_label_is_named(first->label))
        return match_is_surely_step(outline, other) && !match_is_surely_step(outline, first);
    if ((first->may_group != other->may_group && !other->is_group) ||
        (first->may_group && other->may_group && !is_same_kind(first->label, other->label)))
        return true;
    return first->node->piece->level && repeats_numbers(series, chief_numbers) &&
           (first->may_group || (first->node->heading != other->node->heading &&
                                 series->lines * MINOR_SERIES_RATIO < chief->lines));
}

/* A series with plain numbers needs a heading to be the chief one. Otherwise the longest is. */
static const Series *find_chief_series(const Outline *outline, SeriesList all)
{
    const Series *longest = all.items;
    LIST_EACH (series, all) {
        const Match *first = series->matches.items[0];
        if (!step_label_is_named(first->label) && match_is_surely_step(outline, first))
            return series;
        longest = series->lines > longest->lines ? series : longest;
    }
    return longest;
}

/* Marks each series that is no steps, and returns whether there was one. */
static bool exclude_other_series(const Outline *outline, const Reading *reading, bool *is_excluded)
{
    SeriesList all = split_into_series(outline, reading);
    const Series *chief = find_chief_series(outline, all);
    g_autoptr(GHashTable) chief_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; all.len && i < chief->matches.len; i++)
        g_hash_table_add(chief_numbers, (void *)step_label_number(chief->matches.items[i]->label));
    bool has_other = false;
    LIST_EACH (series, all) {
        if (reading->dialect->loose ? is_series_of_steps(outline, series)
                                    : !is_minor_series(outline, series, chief, chief_numbers))
            continue;
        has_other = true;
        LIST_EACH (match, series->matches)
            is_excluded[(*match)->node - outline->tree.items] = true;
    }
    return has_other;
}

/* A section that is excluded may have another series in it, so the file is read again. */
Reading outline_read_series(const Outline *outline, const OutlineDialect *dialect)
{
    bool *is_excluded = arena_alloc(outline->arena, outline->tree.len + 1);
    for (int depth = 0; depth <= DEEPEST_SERIES; depth++) {
        Reading reading = outline_read_as(outline, dialect, is_excluded);
        if (exclude_other_series(outline, &reading, is_excluded))
            continue;
        for (size_t i = outline->tree.len; !dialect->loose && i--;)
            if (is_excluded[i] && !reading.owners[i] && g_ascii_isdigit(*outline->tree.items[i].text))
                reading.other_list = &outline->tree.items[i];
        return reading;
    }
    return (Reading){0};
}
