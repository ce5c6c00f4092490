#include "lead/plans/markdown.h"

#include <cmark-gfm-core-extensions.h>
#include <string.h>

#include "base/text.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_node, cmark_node_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_parser, cmark_parser_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_iter, cmark_iter_free)

Span markdown_line(const Markdown *markdown, int line)
{
    line = CLAMP(line, 1, markdown->lines);
    const char *start = markdown->text.data + markdown->starts[line - 1];
    size_t size = markdown->starts[line] - markdown->starts[line - 1];
    while (size && (start[size - 1] == '\n' || start[size - 1] == '\r'))
        size--;
    return (Span){start, size};
}

static bool ends_line(Span text, size_t at)
{
    return text.data[at] == '\n' ||
           (text.data[at] == '\r' && (at + 1 == text.size || text.data[at + 1] != '\n'));
}

const char *line_end_of(Span text)
{
    for (size_t at = 0; at < text.size; at++)
        if (ends_line(text, at))
            return text.data[at] == '\r' ? "\r" : at && text.data[at - 1] == '\r' ? "\r\n" : "\n";
    return "\n";
}

static void index_lines(Markdown *markdown)
{
    Span text = markdown->text;
    markdown->lines = 1;
    for (size_t at = 0; at + 1 < text.size; at++)
        markdown->lines += ends_line(text, at);
    uint32_t *start = arena_alloc(markdown->arena, ((size_t)markdown->lines + 1) * sizeof *start);
    markdown->starts = start;
    *start++ = (uint32_t)text_bom_size(text.data, text.size);
    for (size_t at = 0; at + 1 < text.size; at++)
        if (ends_line(text, at))
            *start++ = (uint32_t)at + 1;
    *start = (uint32_t)text.size;
}

static Piece *add_piece(Markdown *markdown, BlockKind kind, int line, int last, int depth)
{
    Piece *piece = ARENA_NEW(markdown->arena, Piece);
    line = CLAMP(line, 1, markdown->lines);
    *piece = (Piece){kind, line, CLAMP(last, line, markdown->lines), .depth = depth, .text = ""};
    *LIST_PUSH(markdown->arena, &markdown->pieces) = piece;
    return piece;
}

static Cell read_inlines(cmark_node *parent, Arena *arena)
{
    Cell cell = {0};
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(cmark_iter) walk = cmark_iter_new(parent);
    while (cmark_iter_next(walk) != CMARK_EVENT_DONE) {
        cmark_node *node = cmark_iter_get_node(walk);
        cmark_node_type type = cmark_node_get_type(node);
        if (type == CMARK_NODE_CODE)
            *LIST_PUSH(arena, &cell.codes) = arena_text(arena, cmark_node_get_literal(node));
        if (type == CMARK_NODE_CODE || type == CMARK_NODE_TEXT)
            g_string_append(text, cmark_node_get_literal(node));
        else if (type == CMARK_NODE_SOFTBREAK || type == CMARK_NODE_HTML_INLINE)
            g_string_append_c(text, ' ');
    }
    cell.text = g_strstrip(arena_text(arena, text->str));
    return cell;
}

/* Adds each code span of the paragraph to the piece of the line that it is on. */
static void assign_code_spans(Markdown *markdown, cmark_node *paragraph, size_t first)
{
    PieceList pieces = markdown->pieces;
    g_autoptr(cmark_iter) walk = cmark_iter_new(paragraph);
    for (size_t at = first; at < pieces.len && cmark_iter_next(walk) != CMARK_EVENT_DONE;) {
        cmark_node *node = cmark_iter_get_node(walk);
        cmark_node_type type = cmark_node_get_type(node);
        if (type == CMARK_NODE_CODE)
            *LIST_PUSH(markdown->arena, &((Piece *)pieces.items[at])->codes) =
                arena_text(markdown->arena, cmark_node_get_literal(node));
        at += type == CMARK_NODE_SOFTBREAK || type == CMARK_NODE_LINEBREAK;
    }
}

/*
 * Returns the size of the line up to any HTML comment. `*in_open_comment` carries a comment over to the next
 * line.
 */
static size_t size_before_comment(Span line, bool *in_open_comment)
{
    const char *start = *in_open_comment ? line.data : memmem(line.data, line.size, "<!--", strlen("<!--"));
    if (!start || (!*in_open_comment && memchr(line.data, '`', (size_t)(start - line.data))))
        return line.size;
    size_t size = (size_t)(start - line.data);
    *in_open_comment = !memmem(start, line.size - size, "-->", strlen("-->"));
    return size;
}

static void add_lines(Markdown *markdown, cmark_node *node, int first, int last, int depth)
{
    cmark_node *parent = cmark_node_parent(node);
    bool opens_item = cmark_node_get_type(parent) == CMARK_NODE_ITEM && !cmark_node_previous(node);
    bool in_comment = false;
    size_t before = markdown->pieces.len;
    for (int number = first; number <= last; number++) {
        Span line = markdown_line(markdown, number);
        size_t skip = number == first ? (size_t)MAX(cmark_node_get_start_column(node) - 1, 0) : 0;
        skip = MIN(skip, line.size);
        while (skip < line.size && (strchr(" \t>", line.data[skip]) || (line.data[skip] & 0xc0) == 0x80))
            skip++;
        Span content = {line.data + skip, line.size - skip};
        Piece *piece = add_piece(markdown, BLOCK_LINE, number, number, depth);
        piece->offset = (size_t)(content.data - markdown->text.data);
        piece->text =
            g_strchomp(arena_copy(markdown->arena, content.data, size_before_comment(content, &in_comment)));
        piece->opens_paragraph = number == first;
        piece->opens_item = opens_item && number == first;
        /* The item's own flag is not used, because any later `[x]` on the line sets it. */
        const char *box = memchr(line.data, '[', skip);
        if (piece->opens_item && box && g_str_equal(cmark_node_get_type_string(parent), "tasklist"))
            piece->box = box[1] == ' ' ? BOX_OPEN : BOX_TICKED;
    }
    assign_code_spans(markdown, node, before);
}

static void add_heading(Markdown *markdown, cmark_node *node, int depth)
{
    int first = cmark_node_get_start_line(node), last = first;
    for (cmark_node *child = cmark_node_first_child(node); child; child = cmark_node_next(child))
        last += cmark_node_get_type(child) == CMARK_NODE_SOFTBREAK ||
                cmark_node_get_type(child) == CMARK_NODE_LINEBREAK;
    Span line = markdown_line(markdown, first);
    bool is_underlined = !memchr(line.data, '#', MIN(line.size, strlen("   #")));
    /* Fields with a rule right under them are a heading to Markdown, but not to their author. */
    if (cmark_node_get_type(cmark_node_parent(node)) != CMARK_NODE_DOCUMENT ||
        (is_underlined && (last > first || (line.size && *line.data == '*')))) {
        add_lines(markdown, node, first, last, depth);
        return;
    }
    Piece *piece = add_piece(markdown, BLOCK_HEADING, first, first + is_underlined, 0);
    piece->level = cmark_node_get_heading_level(node);
    piece->text = read_inlines(node, markdown->arena).text;
}

static CellList read_cells(cmark_node *row, Arena *arena)
{
    CellList cells = {0};
    for (cmark_node *cell = cmark_node_first_child(row); cell; cell = cmark_node_next(cell))
        *LIST_PUSH(arena, &cells) = read_inlines(cell, arena);
    return cells;
}

static void add_table(Markdown *markdown, cmark_node *table, int depth)
{
    cmark_node *titles = cmark_node_first_child(table), *row = titles ? cmark_node_next(titles) : NULL;
    if (!row)
        return;
    TableHead *head = ARENA_NEW(markdown->arena, TableHead);
    *head = (TableHead){cmark_node_get_start_line(row) - 2, read_cells(titles, markdown->arena)};
    /* When a paragraph runs into a table, cmark gives the paragraph's position to the table instead. */
    if (cmark_node_previous(table) && cmark_node_get_start_line(table) < head->line)
        add_lines(markdown, cmark_node_previous(table), cmark_node_get_start_line(table), head->line - 1,
                  depth);
    for (; row; row = cmark_node_next(row)) {
        int line = cmark_node_get_start_line(row);
        Piece *piece = add_piece(markdown, BLOCK_ROW, line, line, depth);
        piece->head = head;
        piece->cells = read_cells(row, markdown->arena);
    }
}

/* An unclosed fence hides the rest of the file, whose work would then seem to be done. */
static bool check_fence(const Markdown *markdown, cmark_node *node, GError **error)
{
    int length, offset, first = cmark_node_get_start_line(node), last = first;
    char mark;
    const char *text = cmark_node_get_literal(node);
    if (cmark_node_get_type(cmark_node_parent(node)) != CMARK_NODE_DOCUMENT ||
        !cmark_node_get_fenced(node, &length, &offset, &mark) || !strstr(text, "\n##"))
        return true;
    for (; *text; text++)
        last += *text == '\n';
    return last < markdown->lines ||
           markdown_refuse(markdown, first, error,
                           "this code fence is not closed, and hides the headings below it");
}

static bool opens_with(const char *html, const char *pattern)
{
    return g_regex_match_simple(pattern, html, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_ANCHORED, 0);
}

/* How many lines come before the first that looks like a heading and is in no code fence, or -1. */
static int lines_before_heading(const char *text)
{
    bool in_fence = false;
    for (int count = 0; *text; count++) {
        const char *start = text + MIN(strspn(text, " "), strlen("   "));
        size_t marks = strspn(start, "#");
        in_fence ^= g_str_has_prefix(start, "```") || g_str_has_prefix(start, "~~~");
        if (!in_fence && marks && marks <= strlen("######") && g_ascii_isspace(start[marks]))
            return count;
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return -1;
}

/* An HTML block lasts until the next empty line, or the end of a `<pre>`, and hides any heading inside it. */
static bool check_html(const Markdown *markdown, cmark_node *node, GError **error)
{
    const char *text = cmark_node_get_literal(node);
    int first = cmark_node_get_start_line(node), before = lines_before_heading(text);
    if (cmark_node_get_type(cmark_node_parent(node)) != CMARK_NODE_DOCUMENT || before < 0 ||
        opens_with(text, " *<!--"))
        return true;
    if (!opens_with(text, " *<(pre|script|style)[\\s>]"))
        return markdown_refuse(markdown, first, error,
                               "this HTML hides the heading on line %d; put an empty line before that",
                               first + before);
    return g_regex_match_simple("</(pre|script|style)>", text, G_REGEX_RAW | G_REGEX_CASELESS, 0) ||
           markdown_refuse(markdown, first, error,
                           "this HTML is not closed, and hides the headings below it");
}

static void add_verbatim(Markdown *markdown, cmark_node *node, int depth)
{
    const char *text = cmark_node_get_literal(node);
    int first = cmark_node_get_start_line(node), last = first - 1;
    if (cmark_node_get_type(node) == CMARK_NODE_CODE_BLOCK)
        last = cmark_node_get_end_line(node);
    else if (g_str_has_prefix(text + strspn(text, " \t"), "<!--"))
        return;
    else
        for (; *text; text++)
            last += *text == '\n';
    add_piece(markdown, BLOCK_VERBATIM, first, last, depth);
}

static bool add_blocks(Markdown *markdown, cmark_node *parent, int depth, int nesting, GError **error)
{
    if (!markdown_check_depth(markdown, cmark_node_get_start_line(parent), nesting, error))
        return false;
    for (cmark_node *node = cmark_node_first_child(parent); node; node = cmark_node_next(node)) {
        cmark_node_type type = cmark_node_get_type(node);
        if (type == CMARK_NODE_CODE_BLOCK && !check_fence(markdown, node, error))
            return false;
        if (type == CMARK_NODE_HTML_BLOCK && !check_html(markdown, node, error))
            return false;
        if (type == CMARK_NODE_HEADING)
            add_heading(markdown, node, depth);
        else if (type == CMARK_NODE_PARAGRAPH && cmark_node_get_start_line(node))
            add_lines(markdown, node, cmark_node_get_start_line(node), cmark_node_get_end_line(node), depth);
        else if (type == CMARK_NODE_CODE_BLOCK || type == CMARK_NODE_HTML_BLOCK)
            add_verbatim(markdown, node, depth);
        else if (g_str_equal(cmark_node_get_type_string(node), "table"))
            add_table(markdown, node, depth);
        else if (type != CMARK_NODE_PARAGRAPH &&
                 !add_blocks(markdown, node, depth + (type == CMARK_NODE_ITEM),
                             nesting + (type == CMARK_NODE_ITEM || type == CMARK_NODE_BLOCK_QUOTE), error))
            return false;
    }
    return true;
}

bool markdown_read(const char *file, Bytes text, Markdown *markdown, Arena *arena, GError **error)
{
    *markdown = (Markdown){.file = file, .text = {text.data, text.size}, .arena = arena};
    if (!markdown_check_size(markdown, error))
        return false;
    index_lines(markdown);
    if (!markdown_check_lines(markdown, error))
        return false;
    cmark_gfm_core_extensions_ensure_registered();
    g_autoptr(cmark_parser) parser = cmark_parser_new(CMARK_OPT_DEFAULT);
    cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension("table"));
    cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension("tasklist"));
    cmark_parser_feed(parser, markdown->text.data + markdown->starts[0], text.size - markdown->starts[0]);
    g_autoptr(cmark_node) document = cmark_parser_finish(parser);
    return add_blocks(markdown, document, 0, 0, error);
}

static void copy_lines(const Markdown *markdown, int first, int last, GString *out, int *previous)
{
    if (out->len && first > *previous + 1)
        g_string_append_c(out, '\n');
    for (int number = first; number <= last; number++) {
        Span line = markdown_line(markdown, number);
        g_string_append_c(g_string_append_len(out, line.data, (gssize)line.size), '\n');
    }
    *previous = last;
}

const char *markdown_excerpt(const Markdown *markdown, PieceList pieces)
{
    GString *out = g_string_new(NULL);
    const TableHead *head = NULL;
    int previous = 0;
    LIST_EACH (each, pieces) {
        const Piece *piece = *each;
        if (piece->head && piece->head != head)
            copy_lines(markdown, piece->head->line, piece->head->line + 1, out, &previous);
        /* A gap would end the table. */
        previous = piece->head ? piece->line : previous;
        copy_lines(markdown, piece->line, piece->last, out, &previous);
        head = piece->head;
    }
    return arena_take(markdown->arena, g_strchomp(g_string_free(out, FALSE)));
}

bool piece_is_within(const Piece *piece, const Piece *item)
{
    return item->depth && (piece->depth > item->depth || (piece->depth == item->depth && !piece->opens_item));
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
