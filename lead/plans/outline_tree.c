#include "lead/plans/outline_tree.h"

#include <string.h>

#include "lead/plans/phrases.h"

typedef struct {
    const PlanReader *reader;
    const Markdown *markdown;
    GRegex *asides, *done_sections, *mark, *status, *status_column, *dropped, *box, *number, *numbered,
        *bare_id;
    const Piece *title;
    const TableHead *head;
    const char *columns; /* of `head` */
} Builder;

static void set_state(const Builder *builder, OutlineNode *node, const char *status)
{
    PlanState state = plan_reader_state(builder->reader, status);
    if (state) {
        node->state = state;
        node->status = status;
    }
}

/* Unlike a remark in a title, a field or a column is surely meant as a status. */
static void set_declared_state(const Builder *builder, OutlineNode *node, const char *status)
{
    set_state(builder, node, status);
    if (!node->state && status && !phrase_is_nothing(status))
        node->unknown_status = status;
}

static Box box_of(const char *written)
{
    gunichar mark = g_unichar_tolower(g_utf8_get_char(written + 1));
    return g_utf8_strchr("x✓✔✅", -1, mark) ? BOX_TICKED : BOX_OPEN;
}

/* A row reads as a heading would: `| 2 | Export |` under `Phase` becomes "Phase 2: Export". */
static void read_row(Builder *builder, OutlineNode *node)
{
    Arena *arena = builder->reader->arena;
    const Piece *row = node->piece;
    if (builder->head != row->head) {
        GString *columns = g_string_new(NULL);
        LIST_EACH (cell, row->head->cells)
            g_string_append_printf(columns, "%s|", cell->text);
        builder->head = row->head;
        builder->columns = arena_take(arena, g_string_free(columns, FALSE));
    }
    const Cell *status = NULL;
    for (size_t i = MIN(row->cells.len, row->head->cells.len); i--;)
        status = phrase_matches(builder->status_column, row->head->cells.items[i].text) ? &row->cells.items[i]
                                                                                        : status;
    node->above = builder->columns;
    node->text = row->cells.items[0].text;
    if (row->head->cells.len > 1 && row->cells.len > 1 && phrase_matches(builder->bare_id, node->text)) {
        const Cell *named =
            ROW_CELL(row, "title", "name", "focus", "goal", "scope", "description", "content", "topic");
        const Cell *next = &row->cells.items[status == &row->cells.items[1] && row->cells.len > 2 ? 2 : 1];
        const char *kind = row->head->cells.items[0].text;
        bool has_kind = g_ascii_isalpha(*kind) && strlen(kind) > strlen("no.") && !strchr(kind, ' ');
        bool needs_kind = has_kind && (g_ascii_isdigit(*node->text) || !node->text[1]);
        node->text = arena_printf(arena, "%s%s%s: %s", needs_kind ? kind : "", needs_kind ? " " : "",
                                  node->text, (named && has_kind ? named : next)->text);
    }
    const char *box = phrase_find(builder->box, node->text, 0, arena);
    if (box)
        node->box = box_of(box);
    if (status)
        set_declared_state(builder, node, status->text);
    else
        set_state(builder, node, phrase_find(builder->mark, node->text, 1, arena));
}

/* cmark knows only `[ ]` and `[x]`. People also write `[-]` for work in hand, and Kiro `[ ]*` for optional
 * work.
 */
static void read_item(const Builder *builder, OutlineNode *node)
{
    Arena *arena = builder->reader->arena;
    const Piece *piece = node->piece;
    const char *box = piece->box ? NULL : phrase_find(builder->box, piece->text, 0, arena);
    if (box) {
        node->box = box_of(box);
        node->text += strlen(box) + strspn(node->text + strlen(box), " ");
    }
    const char *line = markdown_line(builder->markdown, piece->line).data;
    g_autofree char *marker = g_strndup(line, (size_t)(builder->markdown->text.data + piece->offset - line));
    const char *number = node->box ? NULL : phrase_find(builder->number, marker, 1, arena);
    node->form = node->box ? "box" : "item";
    node->text = number ? arena_printf(arena, "%s. %s", number, node->text) : node->text;
    set_state(builder, node, phrase_find(builder->mark, node->text, 1, arena));
    node->is_optional = box && g_str_has_suffix(box, "*");
    if (node->is_optional && node->box == BOX_OPEN) {
        node->state = PLAN_STATE_POSTPONED;
        node->status = "optional";
    }
    /* A box overrules a tick in the text, but not a line through it or a word such as "skipped". */
    if (node->box == BOX_TICKED)
        node->state = PLAN_STATE_DONE;
    else if (node->box && (!node->state || (node->state == PLAN_STATE_DONE &&
                                            !phrase_matches(builder->dropped, node->status))))
        node->state = PLAN_STATE_OPEN;
}

static void read_heading(const Builder *builder, OutlineNode *node)
{
    const char *text = node->text;
    node->form = "heading";
    node->is_aside |= phrase_matches(builder->asides, text);
    set_state(builder, node,
              phrase_matches(builder->done_sections, text)
                  ? "done"
                  : phrase_find(builder->mark, text, 1, builder->reader->arena));
}

static bool is_under(const Piece *piece, const Piece *parent)
{
    if (parent->kind == BLOCK_HEADING)
        return piece->kind != BLOCK_HEADING || piece->level > parent->level;
    return piece_is_within(piece, parent);
}

/* The only heading of level 1 names the whole file, even if it says "Phase 2". */
static const Piece *find_title(const Markdown *markdown)
{
    const Piece *title = NULL;
    LIST_EACH (piece, markdown->pieces)
        if ((*piece)->level == 1) {
            if (title)
                return NULL;
            title = *piece;
        }
    return title;
}

static void read_node(Builder *builder, OutlineNode *node, OutlineNode *parent)
{
    Arena *arena = builder->reader->arena;
    const Piece *piece = node->piece;
    if (parent) {
        bool is_heading = parent->piece->kind == BLOCK_HEADING;
        node->heading = is_heading && parent->piece != builder->title ? parent : parent->heading;
        node->above = is_heading ? parent->text : parent->above;
        node->is_aside = parent->is_aside;
    }
    if (piece->kind == BLOCK_HEADING && piece != builder->title) {
        read_heading(builder, node);
        node->above = node->heading ? node->above : "";
    } else if (piece->head && piece->cells.len) {
        node->form = "row";
        read_row(builder, node);
    } else if (piece->opens_item ||
               (piece->kind == BLOCK_LINE && !piece->depth && phrase_matches(builder->box, piece->text))) {
        read_item(builder, node);
    } else if (piece->kind == BLOCK_LINE && !piece->depth) {
        /* To Markdown, a list that follows text at once must begin with 1. */
        node->form = phrase_matches(builder->numbered, node->text) ? "item" : "line";
        set_state(builder, node, phrase_find(builder->mark, node->text, 1, arena));
    }
    /* A document's own status says nothing of its steps. */
    if (parent && !parent->state && parent->piece != builder->title && piece->kind == BLOCK_LINE)
        set_declared_state(builder, parent, phrase_find(builder->status, piece->text, 1, arena));
}

OutlineTree outline_tree_make(const PlanReader *reader, const Markdown *markdown)
{
    const PlanDialects *dialects = &reader->dialects;
    g_autoptr(GRegex) asides = phrase_new(dialects->asides),
                      done_sections = phrase_new(dialects->done_sections), mark = phrase_new(dialects->mark),
                      status = phrase_new(dialects->status),
                      status_column = phrase_new(dialects->status_column);
    g_autoptr(GRegex) box = phrase_new("^\\[[ x~/>✓✔✅🔄⏳🚧-]?\\](?:\\\\?\\*(?=\\s))?(?![(\\[:])");
    g_autoptr(GRegex) dropped = phrase_new(dialects->dropped);
    g_autoptr(GRegex) number = phrase_new("([0-9]++)[.)]\\s*+$");
    g_autoptr(GRegex) numbered = phrase_new("^[0-9]{1,3}\\. ");
    g_autoptr(GRegex) bare_id = phrase_new("^(?:[a-z-]{0,9} ?[0-9][0-9a-z.-]{0,8}|[a-z])$");
    Builder builder = {reader,
                       markdown,
                       asides,
                       done_sections,
                       mark,
                       status,
                       status_column,
                       dropped,
                       box,
                       number,
                       numbered,
                       bare_id,
                       .title = find_title(markdown)};
    size_t count = markdown->pieces.len;
    OutlineTree tree = {arena_alloc(reader->arena, (count + 1) * sizeof(OutlineNode)), count, count};
    g_autoptr(GPtrArray) parents = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const Piece *piece = markdown->pieces.items[i];
        OutlineNode *node = &tree.items[i], *parent = NULL;
        *node = (OutlineNode){piece, "", piece->text, "", .end = node + 1, .box = piece->box};
        while (parents->len && !is_under(piece, (parent = parents->pdata[parents->len - 1])->piece))
            g_ptr_array_remove_index(parents, parents->len - 1);
        read_node(&builder, node, parents->len ? parent : NULL);
        for (guint depth = 0; depth < parents->len; depth++)
            ((OutlineNode *)parents->pdata[depth])->end = node + 1;
        if (piece->kind == BLOCK_HEADING || piece->opens_item)
            g_ptr_array_add(parents, node);
    }
    return tree;
}

const char *outline_node_text(const Markdown *markdown, const OutlineNode *node)
{
    const Piece *piece = node->piece;
    return piece->kind == BLOCK_VERBATIM ? markdown_excerpt(markdown, (PieceList){&piece, 1, 1}) : node->text;
}

size_t outline_node_lines(const OutlineNode *node)
{
    return (size_t)MAX(node->piece->last - node->piece->line, 0) + 1;
}

bool outline_node_is_under(const OutlineNode *node, const GRegex *heading)
{
    for (const OutlineNode *above = node->heading; above; above = above->heading)
        if (phrase_matches(heading, above->text))
            return true;
    return false;
}
