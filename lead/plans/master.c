/* Finding a master plan's sections, and the sub-plans that each of their pieces belongs to. */
#include <string.h>

#include "base/text.h"
#include "lead/plans/master_reader.h"

#define ID "(?:sp|sub-?plan)[-_ ]?([0-9]{1,9}[a-z]?)(?![\\p{L}\\p{N}])"

enum {
    MAX_OWNERS = 32, /* of one piece */
    DEEPEST_HEADING = 6,
    TITLE_BYTES = 200,
};

/* A sub-plan whose id the file has mentioned. It joins the plan only if a section lists it. */
typedef struct {
    SubPlan sub_plan;
    SubPlanPieceList schedule; /* its pieces of the section of phases */
    bool is_listed;            /* in the inventory, the files or the phases */
} MentionedSubPlan;

/* What a heading implies for all the pieces under it. */
typedef struct {
    SubPlanList owners;
    bool has_fixed_owner; /* so other ids under the heading are only mentions */
    bool is_done;
    const char *wave;
} Heading;

typedef struct {
    MasterPlan *plan;
    Arena *arena;
    GRegex *lettered, *leading_id, *next_id, *any_id, *tag, *rest, *wave, *shared;
    PhaseReader *phases;
    GHashTable *mentioned_by_id; /* each MentionedSubPlan, by its id */
    char section;                /* its letter; 0 outside any */
    /* This state applies to the pieces that follow. */
    Heading headings[DEEPEST_HEADING + 1]; /* by level; one that is left out repeats the one above */
    SubPlanList label_owners, item_owners;
    const Piece *item;
} Reader;

static void reader_clear(Reader *reader)
{
    GRegex *patterns[] = {reader->lettered, reader->leading_id, reader->next_id, reader->any_id,
                          reader->rest,     reader->wave,       reader->tag,     reader->shared};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        g_regex_unref(patterns[i]);
    phase_reader_free(reader->phases);
    g_hash_table_unref(reader->mentioned_by_id);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static bool lists_sub_plans(char section)
{
    return section == SECTION_INVENTORY || section == SECTION_FILES || section == SECTION_PHASES;
}

const char *sub_plan_id(const char *text, Arena *arena)
{
    static const char *const PREFIXES[] = {"sub-plan", "subplan", "sp"};
    for (size_t i = 0; i < G_N_ELEMENTS(PREFIXES); i++)
        if (!g_ascii_strncasecmp(text, PREFIXES[i], strlen(PREFIXES[i])))
            text += strlen(PREFIXES[i]);
    text += strspn(text, "-_ ");
    while (*text == '0' && g_ascii_isdigit(text[1]))
        text++;
    int size = (int)strspn(text, G_CSET_DIGITS);
    if (!size)
        return NULL;
    size += g_ascii_isalpha(text[size]);
    char *id = arena_printf(arena, "sp%.*s", size, text);
    id[strlen(id) - 1] = g_ascii_tolower(id[strlen(id) - 1]);
    return id;
}

static void add_owner(Reader *reader, const char *number, SubPlanList *owners)
{
    const char *id = sub_plan_id(number, reader->arena);
    MentionedSubPlan *mentioned = g_hash_table_lookup(reader->mentioned_by_id, id);
    if (!mentioned) {
        mentioned = ARENA_NEW(reader->arena, MentionedSubPlan);
        mentioned->sub_plan.id = id;
        g_hash_table_insert(reader->mentioned_by_id, (void *)id, mentioned);
    }
    LIST_EACH (owner, *owners)
        if (*owner == &mentioned->sub_plan)
            return;
    *LIST_PUSH(reader->arena, owners) = &mentioned->sub_plan;
}

/* Reads the ids that the text begins with, and advances `*text` past them. */
static SubPlanList consume_leading_ids(Reader *reader, const char **text)
{
    SubPlanList owners = {0};
    for (int count = 0; count < MAX_OWNERS; count++) {
        g_autoptr(GMatchInfo) match = NULL;
        int end;
        if (!g_regex_match(count ? reader->next_id : reader->leading_id, *text, 0, &match))
            break;
        g_autofree char *number = g_match_info_fetch(match, 1);
        add_owner(reader, number, &owners);
        g_match_info_fetch_pos(match, 0, NULL, &end);
        *text += end;
    }
    if (owners.len)
        *text = phrase_find(reader->rest, *text, 1, reader->arena);
    return owners;
}

/* Reads the ids that start at the pattern's first group. */
static SubPlanList find_ids(Reader *reader, const GRegex *pattern, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    int start;
    if (!g_regex_match(pattern, text, 0, &match) || !g_match_info_fetch_pos(match, 1, &start, NULL))
        return (SubPlanList){0};
    text += start;
    return consume_leading_ids(reader, &text);
}

/* Finds ids in brackets, as in "Orders API (sp1, sp2)", or else anywhere, as in "Files of sp1". */
static SubPlanList find_tag(Reader *reader, const char *text)
{
    SubPlanList tagged = find_ids(reader, reader->tag, text);
    return tagged.len ? tagged : find_ids(reader, reader->any_id, text);
}

static const Heading *heading_above(const Reader *reader)
{
    return &reader->headings[DEEPEST_HEADING];
}

static void set_owner_title(Reader *reader, SubPlanList owners, const char *title)
{
    title = phrase_strip_marks(title, reader->arena);
    if (owners.len == 1 && *title && !owners.items[0]->title)
        owners.items[0]->title = arena_take(reader->arena, text_clip(title, TITLE_BYTES));
}

static bool names_phase(const SubPlanPiece *owned)
{
    return !g_ascii_strncasecmp(owned->text, "phase ", strlen("phase "));
}

static SubPlanList owners_of_heading(Reader *reader, SubPlanPiece *owned)
{
    const Piece *piece = owned->piece;
    Heading heading = reader->headings[piece->level - 1];
    const char *wave = phrase_find(reader->wave, piece->text, 1, reader->arena);
    owned->is_done = heading.is_done;
    heading.wave = wave ? wave : heading.wave;
    heading.is_done |= is_marked_done(reader->phases, piece->text);
    if (!heading.has_fixed_owner) {
        SubPlanList heading_owners = consume_leading_ids(reader, &owned->text);
        bool begins_with_id = heading_owners.len;
        heading_owners = begins_with_id ? heading_owners : find_tag(reader, piece->text);
        heading.has_fixed_owner =
            heading_owners.len == 1 && (begins_with_id || (!wave && !names_phase(owned)));
        heading.owners = heading_owners.len ? heading_owners : heading.owners;
        owned->is_label = heading_owners.len && !names_phase(owned);
        if (owned->is_label && !wave && lists_sub_plans(reader->section))
            set_owner_title(reader, heading_owners, owned->text);
    }
    for (int level = piece->level; level <= DEEPEST_HEADING; level++)
        reader->headings[level] = heading;
    reader->label_owners = (SubPlanList){0};
    return heading.owners;
}

static const Cell *owner_cell(const Piece *row)
{
    return ROW_CELL(row, "sub-plan", "sub-plans", "subplan", "subplans", "sub plan", "sp");
}

static SubPlanList inherited_owners(const Reader *reader)
{
    return reader->label_owners.len ? reader->label_owners : heading_above(reader)->owners;
}

static SubPlanList owners_of_row(Reader *reader, const Piece *row)
{
    const Cell *named = owner_cell(row);
    const Cell *needs = ROW_CELL(row, "depends", "dependencies", "after", "requires", "blocked");
    SubPlanList owners = {0};
    if (named && g_ascii_isdigit(*named->text) && strlen(named->text) < strlen("1000"))
        add_owner(reader, named->text, &owners);
    LIST_EACH (cell, row->cells) {
        const char *text = cell->text;
        if (owners.len || (named ? cell != named : cell == needs))
            continue;
        SubPlanList found = consume_leading_ids(reader, &text);
        /* In any other cell, an id with more text after it may be part of a path or a sentence. */
        if (named || !*text || (cell == row->cells.items && !heading_above(reader)->has_fixed_owner))
            owners = found;
    }
    return owners.len ? owners : inherited_owners(reader);
}

static SubPlanList owners_of_line(Reader *reader, SubPlanPiece *owned, const Piece *next)
{
    const Piece *line = owned->piece;
    if (heading_above(reader)->has_fixed_owner)
        return heading_above(reader)->owners;
    if (reader->item)
        return reader->item_owners;
    SubPlanList owners = consume_leading_ids(reader, &owned->text);
    bool begins_with_id = owners.len;
    if (!begins_with_id && !line->depth && phrase_matches(reader->shared, line->text))
        reader->label_owners = (SubPlanList){0};
    if (!begins_with_id)
        owners = inherited_owners(reader).len ? find_ids(reader, reader->tag, line->text)
                                              : find_tag(reader, line->text);
    if (!owners.len)
        return inherited_owners(reader);
    if (line->opens_item) {
        reader->item = line;
        reader->item_owners = owners;
        owned->is_label = begins_with_id && next && next->opens_item && next->depth > line->depth &&
                          !line->box && !names_phase(owned);
    } else if (begins_with_id) {
        reader->label_owners = owners;
        owned->is_label = true;
    }
    if (owned->is_label && !line->codes.len && reader->section == SECTION_PHASES)
        set_owner_title(reader, owners, owned->text);
    return owners;
}

static void add_paths(Reader *reader, const SubPlanPiece *owned, SubPlan *sub_plan)
{
    const Piece *piece = owned->piece;
    const Cell *column = piece->head ? ROW_CELL(piece, "path", "paths", "file", "files") : NULL;
    TextList paths = {0};
    LIST_EACH (cell, piece->cells)
        if (column ? cell == column : cell->codes.len || strpbrk(cell->text, "/."))
            phrase_add_paths(cell->text, cell->codes, &paths, reader->arena);
    if (piece->kind == BLOCK_LINE && (piece->codes.len || !owned->is_label || strchr(owned->text, '/')) &&
        !is_fact(reader->phases, owned->text))
        phrase_add_paths(owned->text, piece->codes, &paths, reader->arena);
    for (int line = piece->line; piece->kind == BLOCK_VERBATIM && line <= piece->last; line++) {
        Span text = markdown_line(&reader->plan->markdown, line);
        char *listed = g_strstrip(arena_copy(reader->arena, text.data, text.size));
        if (strpbrk(listed, "/.") && *listed != '<')
            phrase_add_paths(listed, (TextList){0}, &paths, reader->arena);
    }
    LIST_EACH (path, paths)
        *LIST_PUSH(reader->arena, &sub_plan->paths) = (Mention){*path, piece->line};
}

static void add_to_sub_plan(Reader *reader, const SubPlanPiece *owned, SubPlan *sub_plan)
{
    MentionedSubPlan *mentioned = (MentionedSubPlan *)sub_plan;
    char section = reader->section;
    sub_plan->wave = sub_plan->wave ? sub_plan->wave : heading_above(reader)->wave;
    facts_read(reader->phases, owned, sub_plan);
    if (!lists_sub_plans(section))
        return;
    if (!mentioned->is_listed)
        *LIST_PUSH(reader->arena, &reader->plan->sub_plans) = sub_plan;
    mentioned->is_listed = true;
    PieceList *pieces = section == SECTION_INVENTORY ? &sub_plan->inventory
                        : section == SECTION_FILES   ? &sub_plan->files
                                                     : &sub_plan->schedule;
    *LIST_PUSH(reader->arena, pieces) = owned->piece;
    if (section == SECTION_FILES)
        add_paths(reader, owned, sub_plan);
    if (section == SECTION_PHASES)
        *LIST_PUSH(reader->arena, &mentioned->schedule) = *owned;
}

static void read_piece(Reader *reader, const Piece *piece, const Piece *next)
{
    SubPlanPiece owned = {piece, piece->text, .is_done = heading_above(reader)->is_done};
    if (reader->item && !piece_is_within(piece, reader->item))
        reader->item = NULL;
    SubPlanList owners = piece->kind == BLOCK_HEADING ? owners_of_heading(reader, &owned)
                         : piece->kind == BLOCK_ROW   ? owners_of_row(reader, piece)
                                                      : owners_of_line(reader, &owned, next);
    if (!owners.len && reader->section == SECTION_PHASES && !reader->plan->stray_line &&
        (piece->box == BOX_OPEN || (piece->head && owner_cell(piece))))
        reader->plan->stray_line = piece->line;
    LIST_EACH (owner, owners)
        add_to_sub_plan(reader, &owned, *owner);
}

static char section_letter(const Reader *reader, const Piece *piece)
{
    const char *letter =
        piece->kind == BLOCK_HEADING ? phrase_find(reader->lettered, piece->text, 1, reader->arena) : NULL;
    return g_ascii_toupper(*(letter ? letter : ""));
}

/*
 * Returns the heading level with the most section letters, since deeper headings and the title may be
 * lettered too.
 */
static int section_level(const Reader *reader)
{
    unsigned letters[DEEPEST_HEADING + 1] = {0};
    LIST_EACH (piece, reader->plan->markdown.pieces) {
        char letter = section_letter(reader, *piece);
        if (letter == SECTION_VISION || lists_sub_plans(letter))
            letters[(*piece)->level] |= 1U << (letter - 'A');
    }
    int best = 1;
    for (int level = 1; level <= DEEPEST_HEADING; level++)
        best = __builtin_popcount(letters[level]) > __builtin_popcount(letters[best]) ? level : best;
    return best;
}

static void read_sections(Reader *reader)
{
    MasterPlan *plan = reader->plan;
    PieceList pieces = plan->markdown.pieces;
    int level = section_level(reader);
    for (size_t i = 0; i < pieces.len; i++) {
        const Piece *piece = pieces.items[i];
        /* A sub-plan's heading can be at the level of the sections, and does not then begin a section. */
        if (piece->kind == BLOCK_HEADING && piece->level <= level &&
            !(reader->section && reader->section != SECTION_VISION &&
              phrase_matches(reader->leading_id, piece->text))) {
            reader->section = section_letter(reader, piece);
            memset(reader->headings, 0, sizeof reader->headings);
            reader->label_owners = (SubPlanList){0};
            reader->item = NULL;
            if (!g_ascii_isupper(reader->section) && !plan->title)
                plan->title = arena_take(reader->arena, text_clip(piece->text, TITLE_BYTES));
        } else if (reader->section == SECTION_VISION) {
            *LIST_PUSH(reader->arena, &plan->vision) = piece;
        } else if (reader->section) {
            read_piece(reader, piece, i + 1 < pieces.len ? pieces.items[i + 1] : NULL);
        }
    }
}

static bool finish_sub_plan(Reader *reader, SubPlan *sub_plan, GError **error)
{
    phases_read(reader->phases, ((MentionedSubPlan *)sub_plan)->schedule, sub_plan);
    const Piece *row = sub_plan->inventory.len ? sub_plan->inventory.items[0] : NULL;
    const Cell *title = row && row->head ? ROW_CELL(row, "title", "name", "artifact") : NULL;
    if (title)
        set_owner_title(reader, (SubPlanList){&sub_plan, 1, 1}, title->text);
    LIST_EACH (need, sub_plan->needs) {
        const char *id = sub_plan_id(need->text, reader->arena);
        const MentionedSubPlan *needed = id ? g_hash_table_lookup(reader->mentioned_by_id, id) : NULL;
        if (!needed || !needed->is_listed)
            return markdown_refuse(&reader->plan->markdown, need->line, error,
                                   "%s depends on '%s', which is not a sub-plan of this plan", sub_plan->id,
                                   arena_take(reader->arena, text_clip(need->text, TITLE_BYTES)));
        need->text = id;
    }
    return true;
}

bool master_parse(const char *file, Bytes text, MasterPlan *plan, Arena *arena, GError **error)
{
    *plan = (MasterPlan){0};
    if (!markdown_read(file, text, &plan->markdown, arena, error))
        return false;
    g_auto(Reader) reader = {
        .plan = plan,
        .arena = arena,
        .lettered = phrase_new("^" ORNAMENT "(?|(?:section|part)\\s++([a-z])\\b(?!\\.[0-9])|"
                               "([a-z])(?:\\s*+[.:)\\]](?![0-9])|\\s*+[—–]|\\s++-|$)|"
                               "([a-z])\\s++(?:vision|inventory|(?:critical )?files|phases)$)"),
        .leading_id = phrase_new("^[\\s*_\\[(]*+`?" ID "(?![/]|[._-]\\w)"),
        .next_id = phrase_new("^[\\s*_`]*+(?:[,/&+]|and)[\\s*_`]*+" ID),
        .any_id = phrase_new("\\b(?:after|before|depends on|blocked "
                             "by|needs|requires)[\\s:*_`]++(?=sp|sub)[^()]*+(*SKIP)(*FAIL)|"
                             "(?<![\\w/.-])(" ID ")(?![/]|[._-]\\w)"),
        .tag = phrase_new("[(\\[][*_`]*+(" ID ")[*_` ]*+(?:[)\\],;&+]|/ ?sp|and )"),
        .shared = phrase_new("^" ORNAMENT "(?:shared|common|all sub-?plans)\\b"),
        .rest = phrase_new("^[*_`\\])]*+\\s*+(?:[:.—–-]++[*_]*+\\s)?(.*)"),
        .wave = phrase_new("^" ORNAMENT "wave\\s++([0-9]{1,9}|[a-z]\\b)"),
        .phases = phase_reader_new(arena),
        .mentioned_by_id = g_hash_table_new(g_str_hash, g_str_equal),
    };
    read_sections(&reader);
    bool is_scheduled = false;
    LIST_EACH (sub_plan, plan->sub_plans)
        is_scheduled |= ((MentionedSubPlan *)*sub_plan)->schedule.len > 0;
    plan->sub_plans.len = is_scheduled ? plan->sub_plans.len : 0;
    LIST_EACH (sub_plan, plan->sub_plans)
        if (!finish_sub_plan(&reader, *sub_plan, error))
            return false;
    return true;
}
