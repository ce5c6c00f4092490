#include "lead/plans/aama.h"

#include <string.h>

#include "base/text.h"
#include "lead/plans/phrases.h"

enum {
    TITLE_BYTES = 200,
};

static const char *const STATUS_NAMES[] = {"PENDING", "ACTIVE",  "IN_PROGRESS", "COMPLETE",
                                           "BLOCKED", "SKIPPED", "DEFERRED",    "UNKNOWN"};

/* In STATUS_PATTERN and FIELD_NAME, a group's number minus one is its StepStatus or StepFieldKind. */
#define STATUS_PATTERN                                                                                       \
    "^" ORNAMENT "(?:(pending|todo|not started)|(active)|(in[_ -]?progress)|(completed?|done)|(blocked)|"    \
    "(skipped)|(deferred))(?![\\p{L}\\p{N}])"
#define FIELD_NAME                                                                                           \
    "(?:(status)|(dependenc(?:y|ies)|depends[ _-]on)|(complexity)|(gate)|"                                   \
    "(acceptance(?:[ _-]criteri(?:a|on))?)|(results?[ _-]?log)|(model)|(files|paths))"                       \
    "[*_]*+\\s*+:"
#define FIELD_PATTERN                                                                                        \
    "^[*_\\s\\p{So}\\x{fe0f}]*+" FIELD_NAME "(?:[*_]{1,2}(?=\\s|$)|(?<=:)\\*\\*(?![^*]*+\\*\\*))?\\s*+"
/* Matches the end of a field's value when several fields share a line. */
#define FIELD_END "[|·•]|(?:[,;] ?|\\s(?=\\*\\*))(?=[*_]{0,2}" FIELD_NAME ")"
#define CRITERIA_LABEL "^" ORNAMENT "acceptance[ _-]criteri(?:a|on)(?: \\([^)]*+\\))?[*_:\\s]*+$"

typedef struct {
    TasksFile *tasks;
    Arena *arena;
    GRegex *heading, *field, *field_end, *any_field, *status, *criteria, *done, *unnumbered, *remarks,
        *status_field;
    Step *milestone, *step; /* `step` gets the pieces, and may be the milestone */
    StepField *open_field;  /* the field that the next piece may continue */
    bool in_criteria;       /* after a heading or label that only says "Acceptance Criteria" */
} Reader;

const char *step_status_name(StepStatus status)
{
    return STATUS_NAMES[status];
}

bool step_is_done(const Step *step)
{
    return step->status == STEP_COMPLETE || step->status == STEP_SKIPPED;
}

int step_line(const Step *step)
{
    return step->pieces.items[0]->line;
}

const char *step_number(const char *written, Arena *arena)
{
    char *number = arena_text(arena, written), *end = number;
    for (const char *at = written; *at; at++)
        if (*at != '0' || !g_ascii_isdigit(at[1]) || (end > number && end[-1] != '.'))
            *end++ = g_ascii_tolower(*at);
    *end = '\0';
    return number;
}

static int heading_level(const Step *step)
{
    return step->pieces.items[0]->level;
}

static Step *add_step(Reader *reader, const Piece *heading, const char *number, const char *title,
                      bool is_milestone)
{
    Arena *arena = reader->arena;
    Step *step = ARENA_NEW(arena, Step);
    step->title = arena_take(arena, text_clip(title, TITLE_BYTES));
    step->number = number;
    for (size_t i = 0; i < STEP_FIELD_COUNT; i++)
        step->fields[i].value = "";
    /* The heading decides the status, unless a Status field follows. */
    step->status = phrase_matches(reader->done, heading->text) ? STEP_COMPLETE : STEP_PENDING;
    if (is_milestone)
        reader->milestone = *LIST_PUSH(arena, &reader->tasks->milestones) = step;
    else if ((step->milestone = reader->milestone))
        *LIST_PUSH(arena, &reader->milestone->steps) = step;
    return step;
}

static bool has_status_field(const Reader *reader, const Piece *const *heading)
{
    PieceList pieces = reader->tasks->markdown.pieces;
    for (const Piece *const *piece = heading + 1;
         piece < pieces.items + pieces.len && (*piece)->kind != BLOCK_HEADING; piece++) {
        const char *value = phrase_find(reader->status_field, (*piece)->text, 1, reader->arena);
        if (value)
            return phrase_matches(reader->status, value);
    }
    return false;
}

/* A heading with no number is a step if it says so, or if it has a status. number_steps gives it a number. */
static Step *begin_unnumbered_step(Reader *reader, const Piece *const *heading)
{
    int level = (*heading)->level;
    if (!reader->step || level <= heading_level(reader->milestone) ||
        (reader->step->milestone && level > heading_level(reader->step)))
        return NULL;
    const char *title = phrase_find(reader->unnumbered, (*heading)->text, 1, reader->arena);
    if (!title && (phrase_matches(reader->remarks, (*heading)->text) || !has_status_field(reader, heading)))
        return NULL;
    return add_step(reader, *heading, NULL, title ? title : (*heading)->text, false);
}

/* Returns NULL if the heading names neither a milestone nor a step. */
static Step *begin_step(Reader *reader, const Piece *const *place)
{
    Arena *arena = reader->arena;
    const Piece *heading = *place;
    const char *word = phrase_find(reader->heading, heading->text, 1, arena);
    if (!word)
        return begin_unnumbered_step(reader, place);
    const char *number = step_number(phrase_find(reader->heading, heading->text, 2, arena), arena);
    bool is_dotted = strchr(number, '.'),
         is_under_milestone = reader->milestone && heading->level > heading_level(reader->milestone);
    bool is_milestone =
        g_ascii_tolower(*word) == 'm' ? word[1] || !is_dotted : !is_dotted && !is_under_milestone;
    if (!*word && !(is_dotted && is_under_milestone))
        return begin_unnumbered_step(reader, place);
    number =
        is_milestone || is_dotted ? number : arena_printf(arena, "%s.%s", reader->milestone->number, number);
    return add_step(reader, heading, number, phrase_find(reader->heading, heading->text, 3, arena),
                    is_milestone);
}

/* Beside numbered steps, a suffix keeps a step's place apart from their numbers. */
static void number_steps(const Step *milestone, Arena *arena)
{
    bool is_mixed = false;
    LIST_EACH (step, milestone->steps)
        is_mixed |= (*step)->number != NULL;
    LIST_EACH (step, milestone->steps)
        if (!(*step)->number)
            (*step)->number = arena_printf(arena, "%s.%td%s", milestone->number,
                                           step - milestone->steps.items + 1, is_mixed ? "u" : "");
}

static void read_status(const Reader *reader, Step *step)
{
    const StepField *field = &step->fields[STEP_STATUS];
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0, end = (int)strlen(field->value);
    step->status = end ? STEP_UNKNOWN : STEP_PENDING;
    if (g_regex_match(reader->status, field->value, 0, &match)) {
        int group = g_match_info_get_match_count(match) - 1;
        step->status = (StepStatus)(group - 1);
        g_match_info_fetch_pos(match, group, &start, &end);
    }
    step->status_offset = field->offset + (size_t)start;
    step->status_size = (size_t)(end - start);
}

/* Returns where the value ends, or NULL if it fills the line. `*rest` is set to the text that follows. */
static const char *end_of_value(const Reader *reader, const char *value, const char **rest)
{
    g_autoptr(GMatchInfo) match = NULL;
    int start, end;
    *rest = NULL;
    if (!g_regex_match(reader->field_end, value, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, &start, &end))
        return NULL;
    *rest = value + end;
    return value + start;
}

/* Short fields may share a line. If a field is given twice, the first one counts. */
static bool read_fields(Reader *reader, const Piece *line)
{
    bool found = false;
    const char *text = line->text;
    for (int count = 0; text && count < STEP_FIELD_COUNT; count++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(reader->field, text, 0, &match)) {
            /* After a field of another name, a comma may be part of a sentence. */
            const char *stop = end_of_value(reader, text, &text);
            if (!found && stop && (strchr(",;", *stop) || !phrase_matches(reader->any_field, line->text)))
                break;
            continue;
        }
        int kind = g_match_info_get_match_count(match) - 2, end;
        g_match_info_fetch_pos(match, 0, NULL, &end);
        const char *value = text + end;
        text = NULL;
        const char *stop =
            kind == STEP_CRITERIA || kind == STEP_RESULT_LOG ? NULL : end_of_value(reader, value, &text);
        StepField *field = &reader->step->fields[kind];
        found = true;
        reader->open_field = field->pieces.len ? NULL : field;
        if (!reader->open_field)
            continue;
        *LIST_PUSH(reader->arena, &field->pieces) = line;
        field->value = stop ? g_strchomp(arena_copy(reader->arena, value, (size_t)(stop - value))) : value;
        field->offset = line->offset + (size_t)(value - line->text);
        if (kind == STEP_STATUS)
            read_status(reader, reader->step);
    }
    return found;
}

static bool continues_field(const Reader *reader, const Piece *piece)
{
    const Piece *first = reader->open_field->pieces.items[0];
    if (piece->depth > first->depth)
        return first->depth || (!*reader->open_field->value && !phrase_matches(reader->field, piece->text));
    return piece->depth == first->depth && piece->kind == BLOCK_LINE && !piece->opens_paragraph &&
           !phrase_matches(reader->any_field, piece->text);
}

static bool read_piece(Reader *reader, const Piece *const *place, GError **error)
{
    const Piece *piece = *place;
    Step *new_step = piece->kind == BLOCK_HEADING ? begin_step(reader, place) : NULL;
    if (new_step && !reader->milestone)
        return markdown_refuse(&reader->tasks->markdown, piece->line, error,
                               "this step is in no milestone; put `## Milestone 1: Title` above it");
    if (new_step ||
        (reader->step && piece->kind == BLOCK_HEADING && piece->level <= heading_level(reader->step)))
        reader->step = new_step                                          ? new_step
                       : piece->level > heading_level(reader->milestone) ? reader->milestone
                                                                         : NULL;
    if (!reader->step)
        return true;
    *LIST_PUSH(reader->arena, &reader->step->pieces) = piece;
    bool is_field = false;
    if (reader->open_field && piece->kind != BLOCK_HEADING && continues_field(reader, piece))
        *LIST_PUSH(reader->arena, &reader->open_field->pieces) = piece;
    else if (piece->kind != BLOCK_LINE || !(is_field = read_fields(reader, piece)))
        reader->open_field = NULL;
    if (phrase_matches(reader->criteria, piece->text))
        reader->in_criteria = true;
    else if (is_field || piece->kind == BLOCK_HEADING)
        reader->in_criteria = false;
    else if (reader->in_criteria)
        *LIST_PUSH(reader->arena, &reader->step->criteria) = piece;
    return true;
}

bool aama_parse(const char *file, Bytes text, TasksFile *tasks, Arena *arena, GError **error)
{
    *tasks = (TasksFile){0};
    if (!markdown_read(file, text, &tasks->markdown, arena, error))
        return false;
    g_autoptr(GRegex) heading = phrase_new(
        "^" ORNAMENT "(milestone|(?:sub[ _-]?)?(?:step|task)|m|)[\\s#-]*+m?" STEP_NUMBER SEPARATOR "(.*)");
    g_autoptr(GRegex) field = phrase_new(FIELD_PATTERN);
    g_autoptr(GRegex) any_field = phrase_new("^[*_]*+\\p{L}[\\w -]{0,30}+[*_]*+:");
    g_autoptr(GRegex) status = phrase_new(STATUS_PATTERN);
    g_autoptr(GRegex) field_end = phrase_new(FIELD_END);
    g_autoptr(GRegex) criteria = phrase_new(CRITERIA_LABEL);
    g_autoptr(GRegex) done = phrase_new(DONE_MARK);
    g_autoptr(GRegex) unnumbered =
        phrase_new("^" ORNAMENT "(?:sub[ _-]?)?(?:step|task)\\s*+(?:[:—–]|- )\\s*+(.*)");
    g_autoptr(GRegex) remarks = phrase_new(
        "^" ORNAMENT "(?:acceptance|notes?|results?|summary|gate|status|details)\\b[\\w ]{0,9}\\W*$");
    g_autoptr(GRegex) status_field = phrase_new("^[*_]*+status[*_]*+ ?:(.*)");
    Reader reader = {tasks,  arena,    heading, field,      field_end, any_field,
                     status, criteria, done,    unnumbered, remarks,   .status_field = status_field};
    LIST_EACH (piece, tasks->markdown.pieces)
        if (!read_piece(&reader, piece, error))
            return false;
    LIST_EACH (milestone, tasks->milestones)
        number_steps(*milestone, arena);
    return tasks->milestones.len ||
           markdown_refuse(&tasks->markdown, tasks->markdown.lines, error,
                           "there is no milestone; add a heading such as `## Milestone 1: Title`");
}

const Step *aama_active(const TasksFile *tasks, GError **error)
{
    const Step *active = NULL, *first_open = NULL;
    LIST_EACH (each, tasks->milestones) {
        const Step *milestone = *each;
        if (active && milestone->status == STEP_ACTIVE && active->status == STEP_ACTIVE) {
            (void)markdown_refuse(&tasks->markdown, step_line(milestone), error,
                                  "milestones %s and %s are both ACTIVE; set one to PENDING", active->number,
                                  milestone->number);
            return NULL;
        }
        if (milestone->status == STEP_ACTIVE || (!active && milestone->status == STEP_IN_PROGRESS))
            active = milestone;
        first_open = first_open || step_is_done(milestone) ? first_open : milestone;
    }
    if (!active && first_open)
        (void)markdown_refuse(&tasks->markdown, step_line(first_open), error,
                              "no milestone is ACTIVE; to begin milestone %s, give it `Status: ACTIVE`",
                              first_open->number);
    else if (!active)
        (void)markdown_refuse(&tasks->markdown, tasks->markdown.lines, error,
                              "no milestone is ACTIVE, as all are complete; add one");
    return active;
}

const Step *aama_find(const TasksFile *tasks, const char *number, bool is_milestone)
{
    LIST_EACH (milestone, tasks->milestones) {
        if (is_milestone && g_str_equal((*milestone)->number, number))
            return *milestone;
        LIST_EACH (step, (*milestone)->steps)
            if (!is_milestone && g_str_equal((*step)->number, number))
                return *step;
    }
    return NULL;
}

const char *step_field_text(const StepField *field, Arena *arena)
{
    GString *text = g_string_new(field->value);
    for (size_t i = 1; i < field->pieces.len; i++)
        g_string_append_printf(text, "\n%s", field->pieces.items[i]->text);
    return arena_take(arena, g_strstrip(g_string_free(text, FALSE)));
}

const char *step_digest(const TasksFile *tasks, const Step *step)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    LIST_EACH (piece, step->pieces) {
        for (int number = (*piece)->line; number <= (*piece)->last; number++) {
            Span line = markdown_line(&tasks->markdown, number);
            for (size_t at = 0; at < line.size; at++)
                if (!g_ascii_isspace(line.data[at]))
                    g_checksum_update(sum, (const guchar *)line.data + at, 1);
        }
    }
    return arena_text(tasks->markdown.arena, g_checksum_get_string(sum));
}
