#include "lead/compose/roles/role_file.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "client/user_input.h"
#include "lead/compose/roles/role_tools.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/yaml_tree.h"
#include "schemas/names.h"

#define FENCE "---"
/* A key at the margin begins an entry, which lasts until the next. */
#define ENTRY "^[\"']?([A-Za-z][\\w-]*)[\"']?[ \\t]*:[ \\t]*(.*)$"

/* What may come before the front matter, such as a licence. Joined files have a BOM after it. */
#define PREAMBLE "^(?:[\\s\\x{feff}]++|<!--.*?-->)*+"
/* What someone may have meant as front matter, in YAML or TOML. */
#define LOOSE_FENCE "^\\W*(?:---|\\+\\+\\+)[-+\\s]*(?:#.*|ya?ml|toml)?$"
#define LOOSE_ENTRY "^\\s*[\"']?([A-Za-z][\\w-]*)[\"']?\\s*[:=]"

typedef struct {
    Role *role;
    bool foreign;
    char **lines;
    size_t at; /* the line that is being read, counted from 0 */
    Arena *arena;
    bool has_entry;
} Reader;

static bool is_fence(const char *line)
{
    return g_regex_match_simple("^" FENCE "\\s*$", line, 0, 0);
}

static bool is_blank(const char *line)
{
    return !line[strspn(line, " \t")];
}

/* `disallowedTools`, `Read-Only` and `read_only` are all spellings of a field's name. */
static const Field *find_field(const char *key, GError **error)
{
    g_autoptr(GRegex) word_breaks = g_regex_new("(?<=[a-z])(?=[A-Z])|-", 0, 0, NULL);
    g_autofree char *joined = g_regex_replace_literal(word_breaks, key, -1, 0, "_", 0, NULL);
    g_autofree char *name = g_ascii_strdown(joined, -1);
    return field_find(&ROLE_HEADER_TYPE, name, error);
}

static bool read_value(Reader *reader, const Field *field, const Node *value, GError **error)
{
    if (value->kind == NODE_NULL)
        return true;
    if (value->kind == NODE_TEXT)
        return field_read(field, g_strstrip(arena_text(reader->arena, value->text)),
                          field_slot(field, &reader->role->header, reader->arena), reader->arena, error);
    if (value->kind != NODE_LIST || !field->list)
        return fail(error, ERROR_INVALID, "it must be %s", field->list ? "a list of names" : "one value");
    for (const Node *item = value->children; item; item = item->next)
        if (!read_value(reader, field, item, error))
            return false;
    return true;
}

/* Agent files are often not quite YAML: a description holds `: `, or a glob begins with `*`. */
static const Node *parse_value(const char *entry, const char *rest_of_line, Arena *arena)
{
    const Node *tree = yaml_tree_read("", entry, strlen(entry), arena, NULL);
    if (tree && tree->kind == NODE_MAP)
        return tree->children->next;
    Node *plain = ARENA_NEW(arena, Node);
    *plain = (Node){.kind = NODE_TEXT, .text = rest_of_line};
    return plain;
}

static bool read_entry(Reader *reader, const GMatchInfo *match, const char *entry, GError **error)
{
    static const Node NO_TOOLS_NODE = {.kind = NODE_TEXT, .text = NO_TOOLS};
    g_autofree char *key = g_match_info_fetch(match, 1), *rest = g_match_info_fetch(match, 2);
    const Field *field = find_field(key, reader->foreign ? NULL : error);
    if (!field)
        return reader->foreign;
    reader->has_entry = true;
    const Node *value = parse_value(entry, rest, reader->arena);
    bool is_invalid_list = value->text == rest && (!*rest || *rest == '[') && field->list;
    if (!field_is_absent(field, &reader->role->header))
        return fail(error, ERROR_INVALID, "'%s' is given twice", key);
    if (is_invalid_list)
        return fail(error, ERROR_INVALID, "%s: this is not a YAML list; quote an item that begins with `*`",
                    key);
    const void *at = field_at(field, &reader->role->header);
    const RoleHeader *header = &reader->role->header;
    /*
     * Copilot's files may give a title as the name, and a list or an editor's label as the model. Such values
     * are ignored.
     */
    if (reader->foreign && (at == &header->name || at == &header->model) &&
        (value->kind != NODE_TEXT ||
         (at == &header->name ? !name_check(value->text, NULL) : strchr(value->text, ' ') != NULL)))
        return true;
    if (at == &header->tools && value->kind == NODE_LIST && !value->children)
        value = &NO_TOOLS_NODE;
    if (read_value(reader, field, value, error))
        return true;
    g_prefix_error(error, "%s: ", key);
    return false;
}

/* Reads the front matter, starting at its opening fence and stopping after its closing fence. */
static bool read_header(Reader *reader, GError **error)
{
    g_autoptr(GRegex) start = g_regex_new(ENTRY, 0, 0, NULL);
    char **lines = reader->lines;
    size_t opening = reader->at++;
    while (lines[reader->at] && !is_fence(lines[reader->at])) {
        g_autoptr(GMatchInfo) match = NULL;
        const char *line = lines[reader->at];
        size_t end = reader->at + 1;
        if (g_regex_match(start, line, 0, &match)) {
            g_autoptr(GString) entry = g_string_new(line);
            for (; lines[end] && !is_fence(lines[end]) && !g_regex_match(start, lines[end], 0, NULL); end++)
                g_string_append_printf(entry, "\n%s", lines[end]);
            if (!read_entry(reader, match, entry->str, error))
                return false;
        } else if (!is_blank(line) && line[strspn(line, " \t")] != '#') {
            return fail(error, ERROR_INVALID, "write `key: value`, at the start of the line");
        }
        reader->at = end;
    }
    bool is_closed = lines[reader->at] != NULL;
    reader->at = is_closed ? reader->at + 1 : opening;
    return is_closed || fail(error, ERROR_INVALID, "the front matter needs a line of `" FENCE "` at its end");
}

static bool sets_field(const char *line)
{
    g_autoptr(GRegex) entry = g_regex_new(LOOSE_ENTRY, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *key = g_regex_match(entry, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return key && find_field(key, NULL);
}

/* Misplaced front matter would be read as part of the prompt, and the limits in it would be lost. */
static bool check_no_stray_header(Reader *reader, GError **error)
{
    g_autoptr(GRegex) fence = g_regex_new(LOOSE_FENCE, 0, 0, NULL),
                      entry = g_regex_new(LOOSE_ENTRY, 0, 0, NULL);
    bool in_example = false, in_block = false;
    size_t opening = 0;
    for (size_t at = reader->at; reader->lines[at]; at++) {
        const char *line = reader->lines[at], *text = line + strspn(line, " \t");
        in_example ^= g_str_has_prefix(text, "```") || g_str_has_prefix(text, "~~~");
        if (!in_example && g_regex_match(fence, line, 0, NULL)) {
            in_block = true;
            opening = at;
        } else if (in_block && sets_field(line)) {
            reader->at = opening;
            return fail(error, ERROR_INVALID,
                        "this looks like front matter; put it first, as YAML between two lines of `" FENCE
                        "`, or put an example in a code block");
        } else {
            in_block &=
                !in_example && (text != line || strchr("#-", *text) || g_regex_match(entry, line, 0, NULL));
        }
    }
    return true;
}

/* Moves to the first fence, if only a preamble comes before it. */
static bool find_header(Reader *reader)
{
    g_autoptr(GRegex) preamble =
        g_regex_new(PREAMBLE FENCE "$", G_REGEX_DOTALL | G_REGEX_MULTILINE, G_REGEX_MATCH_ANCHORED, NULL);
    g_autofree char *text = g_strjoinv("\n", reader->lines);
    g_autoptr(GMatchInfo) match = NULL;
    int end;
    if (!g_regex_match(preamble, text, 0, &match) || !g_match_info_fetch_pos(match, 0, NULL, &end))
        return false;
    for (int i = 0; i < end; i++)
        reader->at += text[i] == '\n';
    return true;
}

bool role_decode(Role *role, Bytes content, bool foreign, Arena *arena, GError **error)
{
    content = user_text_as_utf8(content, arena);
    if (!g_utf8_validate_len(content.data, content.size, NULL))
        return fail(error, ERROR_INVALID, "%s is not UTF-8 text; save it as UTF-8", role->path);
    const char *text = arena_copy(arena, content.data, content.size);
    g_auto(GStrv) lines = g_regex_split_simple("\r\n?|\n", text + text_bom_size(text, SIZE_MAX), 0, 0);
    for (char **line = lines; *line; line++)
        g_strchomp(*line);
    Reader reader = {role, foreign, lines, .arena = arena};
    if ((find_header(&reader) && !read_header(&reader, error)) ||
        (!reader.has_entry && !check_no_stray_header(&reader, error))) {
        g_prefix_error(error, "%s:%zu: ", role->path, reader.at + 1);
        return false;
    }
    role->prompt = g_strstrip(arena_take(arena, g_strjoinv("\n", lines + reader.at)));
    role_tools_translate(&role->header, arena);
    if (role->header.model && !g_ascii_strcasecmp(role->header.model, "inherit"))
        role->header.model = NULL;
    return true;
}
