#include "schemas/codec/yaml_tree.h"

#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "schemas/types.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

typedef struct {
    const char *file, *text;
    size_t size;
    Arena *arena;
    Node *root;
    int depth;
    Node **tails[LIMIT_FILE_DEPTH + 1]; /* where the next node goes, at each level */
} Builder;

static int line_of(yaml_mark_t mark)
{
    return (int)mark.line + 1;
}

/* No-break spaces and code fences come with text that is copied from a web page or a chat. */
static const char *syntax_advice(const Builder *builder)
{
    if (g_strstr_len(builder->text, (gssize)builder->size, "\u00a0"))
        return "the file has no-break spaces (U+00A0), which YAML does not take for spaces";
    if (builder->size && builder->text[0] == '`')
        return "remove the ``` lines around it";
    return "indent with spaces, and quote text that holds ': ' or begins with punctuation";
}

static bool refuse_syntax(const Builder *builder, const yaml_parser_t *parser, GError **error)
{
    int line = line_of(parser->problem_mark);
    if (parser->error == YAML_READER_ERROR) {
        line = 1;
        for (size_t i = 0; i < parser->problem_offset; i++)
            line += builder->text[i] == '\n';
        return fail(error, ERROR_INVALID, "%s:%d: %s; save the file as UTF-8 text", builder->file, line,
                    parser->problem);
    }
    const char *context = parser->context ? arena_printf(builder->arena, " %s from line %d", parser->context,
                                                         line_of(parser->context_mark))
                                          : "";
    return fail(error, ERROR_INVALID, "%s:%d: not valid YAML: %s%s; %s", builder->file, line, parser->problem,
                context, syntax_advice(builder));
}

static Node *add_node(Builder *builder, NodeKind kind, const yaml_event_t *event)
{
    Node *node = ARENA_NEW(builder->arena, Node);
    *node = (Node){.kind = kind, .line = line_of(event->start_mark)};
    g_assert(builder->tails[builder->depth]);
    *builder->tails[builder->depth] = node;
    builder->tails[builder->depth] = &node->next;
    return node;
}

/* Ignoring an anchor or tag would change the text. For example, `! test -e x` would lose its negation. */
static bool refuse_anchor_or_tag(const void *anchor, const void *tag, GError **error)
{
    return (!anchor && !tag) ||
           fail(error, ERROR_INVALID,
                "anchors, aliases and tags are not supported; quote text that begins with '&', '*' or '!'");
}

static bool add_scalar(Builder *builder, const yaml_event_t *event, GError **error)
{
    static const char *const NULLS[] = {"", "~", "null", "Null", "NULL", NULL};
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) != event->data.scalar.length)
        return fail(error, ERROR_INVALID, "text cannot hold a NUL character");
    bool is_null = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && g_strv_contains(NULLS, text);
    add_node(builder, is_null ? NODE_NULL : NODE_TEXT, event)->text = arena_text(builder->arena, text);
    return refuse_anchor_or_tag(event->data.scalar.anchor, event->data.scalar.tag, error);
}

static bool open_node(Builder *builder, NodeKind kind, const yaml_event_t *event, GError **error)
{
    if (builder->depth == LIMIT_FILE_DEPTH)
        return fail(error, ERROR_LIMIT, "it is nested deeper than the limit of %d", (int)LIMIT_FILE_DEPTH);
    Node *node = add_node(builder, kind, event);
    builder->tails[++builder->depth] = &node->children;
    return true;
}

static bool handle_event(Builder *builder, const yaml_event_t *event, GError **error)
{
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        return !builder->root ||
               fail(error, ERROR_INVALID, "a second document begins; a file holds only one");
    case YAML_ALIAS_EVENT:
        return refuse_anchor_or_tag(event->data.alias.anchor, NULL, error);
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, event, error);
    case YAML_SEQUENCE_START_EVENT:
        return refuse_anchor_or_tag(event->data.sequence_start.anchor, event->data.sequence_start.tag,
                                    error) &&
               open_node(builder, NODE_LIST, event, error);
    case YAML_MAPPING_START_EVENT:
        return refuse_anchor_or_tag(event->data.mapping_start.anchor, event->data.mapping_start.tag, error) &&
               open_node(builder, NODE_MAP, event, error);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        builder->depth--;
        return true;
    default:
        return true;
    }
}

static bool build_tree(Builder *builder, yaml_parser_t *parser, GError **error)
{
    for (;;) {
        g_auto(yaml_event_t) event = {0};
        if (!yaml_parser_parse(parser, &event))
            return refuse_syntax(builder, parser, error);
        if (event.type == YAML_STREAM_END_EVENT)
            return true;
        if (!handle_event(builder, &event, error)) {
            g_prefix_error(error, "%s:%d: ", builder->file, line_of(event.start_mark));
            return false;
        }
    }
}

const Node *yaml_tree_read(const char *file, const char *text, size_t size, Arena *arena, GError **error)
{
    static const Node EMPTY = {.kind = NODE_NULL, .line = 1};
    if (size > LIMIT_FILE_BYTES) {
        error_set(error, ERROR_LIMIT, "%s is over the limit of %d MiB", file, (int)(LIMIT_FILE_BYTES >> 20));
        return NULL;
    }
    g_auto(yaml_parser_t) parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    Builder builder = {.file = file, .text = text, .size = size, .arena = arena, .tails = {&builder.root}};
    if (!build_tree(&builder, &parser, error))
        return NULL;
    return builder.root ? builder.root : &EMPTY;
}
