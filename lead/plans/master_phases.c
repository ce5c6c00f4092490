/* What a master plan says of one sub-plan: its phases, and facts such as its wave. */
#include <stdlib.h>
#include <string.h>

#include "lead/plans/master_reader.h"

#define FACT_START "(?:^" ORNAMENT "|[(\\[,;|·] ?[*_]{0,2})"
#define FACT_SEPARATOR "[*_]{0,2} ?[:=][*_`\\s]*+"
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
        .fact = phrase_new("^" ORNAMENT "(?:gate[ -]score|wave|model|status|" NEEDS ")" FACT_SEPARATOR),
        .gate_score = phrase_new("\\bgate[ -]score[*_:=\\s]{1,6}([0-9][0-9.]{0,8}(?: ?/ ?[0-9]{1,9}| ?%)?)"),
        .wave = phrase_new(FACT_START "wave[*_:=\\s]{1,6}([0-9]{1,9}|[a-z]\\b)"),
        .needs = phrase_new(FACT_START "(?:" NEEDS FACT_SEPARATOR "|depends on (?=sp[- ]?[0-9]))"
                                       "((?:(?![,;] ?[\\w *]{1,20}:)[^()|·\\]])*+)"),
        .model =
            phrase_new(FACT_START "model" FACT_SEPARATOR "([\\w./:-]{0,100}\\w)[*`\\s]*+(?:[)\\],;|]|$)"),
        .id = phrase_new("^(?:(?:sp|sub-?plan)[-_ ]?[0-9]|[0-9]++$)"),
        .range = phrase_new(
            "^\\D*+([0-9]{1,9})(?:\\s*+(?:[–-]|\\.\\.)\\s*+| to | through )(?:sp-?)?([0-9]{1,9})\\W*+$"),
        .numbered = phrase_new("^" ORNAMENT "phase\\s++(?:[0-9]|[a-z]\\b|[ivx]++\\b)"),
        .done = phrase_new("^\\s*+(?:\\[x\\]|x$|yes$|[✅✓✔☑]|done|complete|merged|shipped|skipped)"),
        .done_mark = phrase_new(DONE_MARK "|^" ORNAMENT "status" FACT_SEPARATOR "(?:done|complete)"),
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

bool is_fact(const PhaseReader *reader, const char *text)
{
    return phrase_matches(reader->fact, text);
}

bool is_marked_done(const PhaseReader *reader, const char *text)
{
    return phrase_matches(reader->done_mark, text);
}

static const char *cell_value(const Cell *cell)
{
    return cell && !phrase_is_nothing(cell->text) ? cell->text : NULL;
}

static void set_if_unset(const char **fact, const char *value)
{
    *fact = *fact ? *fact : value;
}

/* A range such as "sp1-sp3" adds all three. */
static void add_dependencies(const PhaseReader *reader, const char *item, int line, SubPlan *sub_plan)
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

void facts_read(const PhaseReader *reader, const SubPlanPiece *owned, SubPlan *sub_plan)
{
    Arena *arena = reader->arena;
    const Piece *row = owned->piece->head ? owned->piece : NULL;
    const char *text = owned->text;
    set_if_unset(&sub_plan->gate_score, row ? cell_value(ROW_CELL(row, "gate score", "gate-score", "score"))
                                            : phrase_find(reader->gate_score, text, 1, arena));
    set_if_unset(&sub_plan->wave,
                 row ? cell_value(ROW_CELL(row, "wave")) : phrase_find(reader->wave, text, 1, arena));
    const char *needs = row ? cell_value(ROW_CELL(row, "depends", "dependencies", "blocked by"))
                            : phrase_find(reader->needs, text, 1, arena);
    TextList items = needs ? phrase_items(needs, arena) : (TextList){0};
    /*
     * Only sub-plans count. A sub-plan's phases run in order anyway, and other items may be libraries or
     * services.
     */
    LIST_EACH (item, items)
        if (phrase_matches(reader->id, *item))
            add_dependencies(reader, *item, owned->piece->line, sub_plan);
}

static PlanPhase phase_of_row(const PhaseReader *reader, const Piece *row)
{
    const Cell *number = ROW_CELL(row, "phase"), *status = ROW_CELL(row, "status", "done", "state");
    const Cell *work = ROW_CELL(row, "title", "task", "description", "work", "name", "goal", "deliverable");
    PlanPhase phase = {.model = cell_value(ROW_CELL(row, "model")),
                       .done = status && phrase_matches(reader->done, status->text)};
    const Cell *longest = &(const Cell){.text = ""};
    LIST_EACH (cell, row->cells) {
        /* A tick under "Reviewed" does not overrule the status. */
        phase.done |= (!status || cell == status) && phrase_matches(reader->done_mark, cell->text);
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

static PlanPhase phase_of(const PhaseReader *reader, const SubPlanPiece *owned)
{
    if (owned->piece->cells.len)
        return phase_of_row(reader, owned->piece);
    GString *title = g_string_new(owned->text);
    g_string_replace(title, "**", "", 0);
    return (PlanPhase){.title = arena_take(reader->arena, g_string_free(title, FALSE)),
                       .done = owned->piece->box ? owned->piece->box == BOX_TICKED
                                                 : phrase_matches(reader->done_mark, owned->text)};
}

/* A check box or the word "Phase" marks a phase. Only if there is neither does every item or row count. */
static bool is_phase(const PhaseReader *reader, const SubPlanPiece *owned, bool has_marked_phases)
{
    const Piece *piece = owned->piece;
    if (owned->is_label || piece->kind == BLOCK_VERBATIM)
        return false;
    if (piece->kind == BLOCK_ROW)
        return !has_marked_phases || ROW_CELL(piece, "phase");
    return piece->box ||
           (phrase_matches(reader->numbered, owned->text) && (piece->opens_item || !piece->depth)) ||
           (!has_marked_phases && piece->opens_item && !is_fact(reader, owned->text));
}

static bool continues_phase(const PhaseReader *reader, const SubPlanPiece *owned, const Piece *first)
{
    const Piece *piece = owned->piece;
    if (first->depth || first->kind == BLOCK_ROW)
        return piece_is_within(piece, first);
    if (piece->kind == BLOCK_HEADING)
        return first->kind == BLOCK_HEADING && piece->level > first->level;
    return !owned->is_label && !phrase_matches(reader->numbered, owned->text);
}

/* A phase with no check box of its own is done when all the boxes under it are ticked. */
static void mark_done_if_all_ticked(PlanPhase *phase)
{
    bool has_open = false, has_ticked = false;
    LIST_EACH (piece, phase->pieces) {
        has_open |= (*piece)->box == BOX_OPEN;
        has_ticked |= (*piece)->box == BOX_TICKED;
    }
    phase->done |= has_ticked && !has_open;
}

void phases_read(const PhaseReader *reader, SubPlanPieceList owned_pieces, SubPlan *sub_plan)
{
    Arena *arena = reader->arena;
    bool has_marked_phases = false;
    LIST_EACH (owned, owned_pieces)
        has_marked_phases = has_marked_phases || is_phase(reader, owned, true);
    PlanPhase *phase = NULL;
    LIST_EACH (owned, owned_pieces) {
        if (phase && !continues_phase(reader, owned, phase->pieces.items[0]))
            phase = NULL;
        if (phase && !phase->pieces.items[0]->box && is_fact(reader, owned->text))
            phase->done |= phrase_matches(reader->done_mark, owned->text);
        if (!phase && is_phase(reader, owned, has_marked_phases)) {
            phase = LIST_PUSH(arena, &sub_plan->phases);
            *phase = phase_of(reader, owned);
            phase->done |= owned->is_done && owned->piece->box != BOX_OPEN;
        }
        set_if_unset(phase ? &phase->model : &sub_plan->model,
                     phrase_find(reader->model, owned->text, 1, arena));
        if (phase)
            *LIST_PUSH(arena, &phase->pieces) = owned->piece;
    }
    LIST_EACH (each, sub_plan->phases)
        mark_done_if_all_ticked(each);
}
