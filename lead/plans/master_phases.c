/* What a master plan says of one sub-plan: its phases, and facts such as its wave. */
#include <stdlib.h>
#include <string.h>

#include "lead/plans/master_reader.h"

#define FACT_START "(?:^" ORNAMENT "|[(\\[,;|·] ?[*_]{0,2})"
#define FACT_IS "[*_]{0,2} ?[:=][*_`\\s]*+"
#define NEEDS "(?:depends(?: on)?|dependencies|blocked by)"

enum {
    LONGEST_RANGE = 100,
};

struct PhaseReader {
    Arena *arena;
    GRegex *fact, *gate_score, *wave, *needs, *id, *range, *model, *numbered, *done, *done_mark;
};

PhaseReader *phase_reader_new(Arena *arena)
{
    PhaseReader *reader = ARENA_NEW(arena, PhaseReader);
    *reader = (PhaseReader){
        .arena = arena,
        .fact = phrase_new("^" ORNAMENT "(?:gate[ -]score|wave|model|status|" NEEDS ")" FACT_IS),
        .gate_score = phrase_new("\\bgate[ -]score[*_:=\\s]{1,6}([0-9][0-9.]{0,8}(?: ?/ ?[0-9]{1,9}| ?%)?)"),
        .wave = phrase_new(FACT_START "wave[*_:=\\s]{1,6}([0-9]{1,9}|[a-z]\\b)"),
        .needs = phrase_new(FACT_START "(?:" NEEDS FACT_IS "|depends on (?=sp[- ]?[0-9]))"
                                       "((?:(?![,;] ?[\\w *]{1,20}:)[^()|·\\]])*+)"),
        .model = phrase_new(FACT_START "model" FACT_IS "([\\w./:-]{0,100}\\w)[*`\\s]*+(?:[)\\],;|]|$)"),
        .id = phrase_new("^(?:(?:sp|sub-?plan)[-_ ]?[0-9]|[0-9]++$)"),
        .range = phrase_new(
            "^\\D*+([0-9]{1,9})(?:\\s*+(?:[–-]|\\.\\.)\\s*+| to | through )(?:sp-?)?([0-9]{1,9})\\W*+$"),
        .numbered = phrase_new("^" ORNAMENT "phase\\s++(?:[0-9]|[a-z]\\b|[ivx]++\\b)"),
        .done = phrase_new("^\\s*+(?:\\[x\\]|x$|yes$|[✅✓✔☑]|done|complete|merged|shipped|skipped)"),
        .done_mark = phrase_new(DONE_MARK "|^" ORNAMENT "status" FACT_IS "(?:done|complete)"),
    };
    return reader;
}

void phase_reader_free(PhaseReader *reader)
{
    GRegex *patterns[] = {reader->fact,  reader->gate_score, reader->wave, reader->needs,
                          reader->model, reader->numbered,   reader->done, reader->done_mark,
                          reader->id,    reader->range};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        g_regex_unref(patterns[i]);
}

static bool begins_with_word(const char *title, const char *word)
{
    return !g_ascii_strncasecmp(title, word, strlen(word)) && !g_ascii_isalpha(title[strlen(word)]);
}

const Cell *row_cell(const Piece *row, const char *const *words)
{
    for (; *words; words++)
        for (size_t i = 0; i < MIN(row->cells.len, row->head->cells.len); i++)
            if (begins_with_word(row->head->cells.items[i].text, *words))
                return &row->cells.items[i];
    return NULL;
}

bool is_fact(const PhaseReader *reader, const char *text)
{
    return phrase_is_in(reader->fact, text);
}

bool is_marked_done(const PhaseReader *reader, const char *text)
{
    return phrase_is_in(reader->done_mark, text);
}

static const char *text_of(const Cell *cell)
{
    return cell && !phrase_is_nothing(cell->text) ? cell->text : NULL;
}

static void keep_first(const char **fact, const char *value)
{
    *fact = *fact ? *fact : value;
}

/* A range such as "sp1-sp3" adds all three. */
static void add_needs(const PhaseReader *reader, const char *item, int line, SubPlan *sub_plan)
{
    Arena *arena = reader->arena;
    const char *from = phrase_find(reader->range, item, 1, arena);
    *LIST_PUSH(arena, &sub_plan->needs) = (Mention){item, line};
    if (!from)
        return;
    long first = strtol(from, NULL, 10), last = strtol(phrase_find(reader->range, item, 2, arena), NULL, 10);
    for (long number = first + 1; number <= MIN(last, first + LONGEST_RANGE); number++)
        *LIST_PUSH(arena, &sub_plan->needs) = (Mention){arena_printf(arena, "sp%ld", number), line};
}

void facts_read(const PhaseReader *reader, const Share *share, SubPlan *sub_plan)
{
    Arena *arena = reader->arena;
    const Piece *row = share->piece->head ? share->piece : NULL;
    const char *text = share->text;
    keep_first(&sub_plan->gate_score, row ? text_of(ROW_CELL(row, "gate score", "gate-score", "score"))
                                          : phrase_find(reader->gate_score, text, 1, arena));
    keep_first(&sub_plan->wave,
               row ? text_of(ROW_CELL(row, "wave")) : phrase_find(reader->wave, text, 1, arena));
    const char *needs = row ? text_of(ROW_CELL(row, "depends", "dependencies", "blocked by"))
                            : phrase_find(reader->needs, text, 1, arena);
    TextList items = needs ? phrase_items(needs, arena) : (TextList){0};
    /* Its own phases are in order anyway, and the rest may be libraries or services. */
    LIST_EACH (item, items)
        if (phrase_is_in(reader->id, *item))
            add_needs(reader, *item, share->piece->line, sub_plan);
}

static PlanPhase phase_of_row(const PhaseReader *reader, const Piece *row)
{
    const Cell *number = ROW_CELL(row, "phase"), *status = ROW_CELL(row, "status", "done", "state");
    const Cell *work = ROW_CELL(row, "title", "task", "description", "work", "name", "goal", "deliverable");
    PlanPhase phase = {.model = text_of(ROW_CELL(row, "model")),
                       .done = status && phrase_is_in(reader->done, status->text)};
    const Cell *longest = &(const Cell){.text = ""};
    LIST_EACH (cell, row->cells) {
        /* A tick under "Reviewed" does not overrule the status. */
        phase.done |= (!status || cell == status) && phrase_is_in(reader->done_mark, cell->text);
        longest = strlen(cell->text) > strlen(longest->text) ? cell : longest;
    }
    bool is_number = number && g_ascii_isdigit(*number->text) && !strchr(number->text, ' ');
    work = work ? work : number && !is_number ? number : longest;
    phase.title =
        !number || number == work
            ? work->text
            : arena_printf(reader->arena, "%s%s: %s", is_number ? "Phase " : "", number->text, work->text);
    return phase;
}

static PlanPhase phase_of(const PhaseReader *reader, const Share *share)
{
    if (share->piece->cells.len)
        return phase_of_row(reader, share->piece);
    GString *title = g_string_new(share->text);
    g_string_replace(title, "**", "", 0);
    return (PlanPhase){.title = arena_take(reader->arena, g_string_free(title, FALSE)),
                       .done = share->piece->box ? share->piece->box == BOX_TICKED
                                                 : phrase_is_in(reader->done_mark, share->text)};
}

/* A check box or the word "Phase" marks a phase. Only if there is neither does every item or row count. */
static bool is_phase(const PhaseReader *reader, const Share *share, bool is_marked)
{
    const Piece *piece = share->piece;
    if (share->is_label || piece->kind == BLOCK_VERBATIM)
        return false;
    if (piece->kind == BLOCK_ROW)
        return !is_marked || ROW_CELL(piece, "phase");
    return piece->box ||
           (phrase_is_in(reader->numbered, share->text) && (piece->opens_item || !piece->depth)) ||
           (!is_marked && piece->opens_item && !is_fact(reader, share->text));
}

static bool belongs_to(const PhaseReader *reader, const Share *share, const Piece *first)
{
    const Piece *piece = share->piece;
    if (first->depth || first->kind == BLOCK_ROW)
        return piece_is_within(piece, first);
    if (piece->kind == BLOCK_HEADING)
        return first->kind == BLOCK_HEADING && piece->level > first->level;
    return !share->is_label && !phrase_is_in(reader->numbered, share->text);
}

/* A phase with no check box of its own is done when all the boxes under it are ticked. */
static void judge_boxes(PlanPhase *phase)
{
    bool has_open = false, has_ticked = false;
    LIST_EACH (piece, phase->pieces) {
        has_open |= (*piece)->box == BOX_OPEN;
        has_ticked |= (*piece)->box == BOX_TICKED;
    }
    phase->done |= has_ticked && !has_open;
}

void phases_read(const PhaseReader *reader, ShareList shares, SubPlan *sub_plan)
{
    Arena *arena = reader->arena;
    bool is_marked = false;
    LIST_EACH (share, shares)
        is_marked = is_marked || is_phase(reader, share, true);
    PlanPhase *phase = NULL;
    LIST_EACH (share, shares) {
        if (phase && !belongs_to(reader, share, phase->pieces.items[0]))
            phase = NULL;
        if (phase && !phase->pieces.items[0]->box && is_fact(reader, share->text))
            phase->done |= phrase_is_in(reader->done_mark, share->text);
        if (!phase && is_phase(reader, share, is_marked)) {
            phase = LIST_PUSH(arena, &sub_plan->phases);
            *phase = phase_of(reader, share);
            phase->done |= share->is_done && share->piece->box != BOX_OPEN;
        }
        keep_first(phase ? &phase->model : &sub_plan->model,
                   phrase_find(reader->model, share->text, 1, arena));
        if (phase)
            *LIST_PUSH(arena, &phase->pieces) = share->piece;
    }
    LIST_EACH (each, sub_plan->phases)
        judge_boxes(each);
}
