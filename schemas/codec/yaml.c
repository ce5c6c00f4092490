#include "schemas/codec/yaml.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/yaml_tree.h"

typedef struct {
    const void *value;
    int line;
} ValueLine;

struct Source {
    const char *file;
    ValueLine *places; /* sorted by address */
    size_t count;
};

typedef struct {
    Arena *arena;
    GHashTable *lines; /* maps each decoded value's address to its line */
    int line;          /* the line being read, which an error names */
} Decoder;

static bool decode_record(Decoder *decoder, const RecordType *type, const Node *node, void *record,
                          GError **error);

static bool refuse_shape(const Node *node, const char *wanted, GError **error)
{
    static const char *const SHAPES[] = {
        [NODE_NULL] = "empty", [NODE_TEXT] = "text", [NODE_LIST] = "a list", [NODE_MAP] = "keys and values"};
    return fail(error, ERROR_INVALID, "it must be %s, not %s", wanted, SHAPES[node->kind]);
}

static void note_line(Decoder *decoder, const void *value, const Node *node)
{
    g_hash_table_insert(decoder->lines, (void *)value, GINT_TO_POINTER(node->line));
}

static bool decode_value(Decoder *decoder, const Field *field, const Node *node, void *slot, GError **error)
{
    decoder->line = node->line;
    note_line(decoder, slot, node);
    if (field->kind == KIND_RECORD)
        return decode_record(decoder, field->record, node, slot, error);
    if (node->kind == NODE_TEXT)
        return field_read(field, node->text, slot, decoder->arena, error);
    return refuse_shape(
        node, field_is_text(field) ? "text (in quotes, if it begins with '[' or '{')" : "one value", error);
}

/* Allocates all the items at once, so that the addresses in `decoder->lines` stay valid. */
static void reserve_items(Decoder *decoder, const Field *field, const Node *node, void *record)
{
    AnyList list = {0};
    for (const Node *child = node->children; child; child = child->next)
        list.capacity++;
    list.capacity /= field->keyed ? 2 : 1;
    list.items = arena_alloc(decoder->arena, list.capacity * field_item_size(field));
    memcpy(field_at(field, record), &list, sizeof list);
}

static bool check_key(Decoder *decoder, const Node *key, GError **error)
{
    decoder->line = key->line;
    return key->text ||
           fail(error, ERROR_INVALID, "a key must be text; quote a value that begins with '{{' or '['");
}

static bool refuse_repeated(const char *key, int first_line, GError **error)
{
    return fail(error, ERROR_INVALID, "'%.80s' is given twice, first on line %d", key, first_line);
}

static bool decode_field(Decoder *decoder, const Field *field, const Node *node, void *record,
                         GError **error);

static bool decode_entry(Decoder *decoder, const RecordType *type, const Node *key, void *item,
                         GError **error)
{
    const Field *name = &type->fields[0];
    RecordType rest = {type->name, type->size, type->count - 1, .fields = type->fields + 1};
    if (!field_read(name, key->text, field_at(name, item), decoder->arena, error))
        return false;
    note_line(decoder, item, key);
    if (record_is_pair(type) ? decode_field(decoder, rest.fields, key->next, item, error)
                             : decode_record(decoder, &rest, key->next, item, error))
        return true;
    g_prefix_error(error, "%.80s: ", key->text);
    return false;
}

static bool decode_keyed(Decoder *decoder, const Field *field, const Node *node, void *record, GError **error)
{
    if (node->kind != NODE_MAP)
        return refuse_shape(node, "names with their values, as in `name: value`", error);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    reserve_items(decoder, field, node, record);
    for (const Node *key = node->children; key; key = key->next->next) {
        if (!check_key(decoder, key, error))
            return false;
        const Node *first = g_hash_table_lookup(seen, key->text);
        if (first)
            return refuse_repeated(key->text, first->line, error);
        g_hash_table_insert(seen, (void *)key->text, (void *)key);
        if (!decode_entry(decoder, field->record, key, field_slot(field, record, decoder->arena), error))
            return false;
    }
    return true;
}

static bool decode_field(Decoder *decoder, const Field *field, const Node *node, void *record, GError **error)
{
    if (node->kind == NODE_NULL)
        return true;
    note_line(decoder, field_at(field, record), node);
    if (field->keyed)
        return decode_keyed(decoder, field, node, record, error);
    if (!field->list || node->kind != NODE_LIST)
        return decode_value(decoder, field, node, field_slot(field, record, decoder->arena), error);
    reserve_items(decoder, field, node, record);
    for (const Node *item = node->children; item; item = item->next)
        if (!decode_value(decoder, field, item, field_slot(field, record, decoder->arena), error))
            return false;
    return true;
}

static bool has_field_under(const RecordType *type, const char *prefix)
{
    for (size_t i = 0; i < type->count; i++)
        if (g_str_has_prefix(type->fields[i].name, prefix))
            return true;
    return false;
}

/* For each field, `lines` holds the line on which its key was seen, or 0. */
static bool decode_keys(Decoder *decoder, const RecordType *type, const char *prefix, const Node *node,
                        void *record, int *lines, GError **error)
{
    for (const Node *key = node->children; key; key = key->next->next) {
        if (!check_key(decoder, key, error))
            return false;
        g_autofree char *normalized = g_strdelimit(g_ascii_strdown(key->text, -1), "-.", '_');
        g_autofree char *name = g_strconcat(prefix, normalized, NULL), *group = g_strconcat(name, "_", NULL);
        if (key->next->kind == NODE_MAP && has_field_under(type, group)) {
            if (!decode_keys(decoder, type, group, key->next, record, lines, error))
                return false;
            continue;
        }
        const Field *field = field_find(type, name, error);
        if (!field)
            return false;
        if (lines[field - type->fields])
            return refuse_repeated(field->name, lines[field - type->fields], error);
        lines[field - type->fields] = key->line;
        if (!decode_field(decoder, field, key->next, record, error)) {
            g_prefix_error(error, "%s: ", field->name);
            return false;
        }
    }
    return true;
}

static bool decode_record(Decoder *decoder, const RecordType *type, const Node *node, void *record,
                          GError **error)
{
    int line = decoder->line;
    if (node->kind != NODE_MAP && node->kind != NODE_NULL)
        return refuse_shape(node, "keys and values, as in `key: value`", error);
    g_autofree int *lines = g_new0(int, type->count);
    if (!decode_keys(decoder, type, "", node, record, lines, error))
        return false;
    for (size_t i = 0; i < type->count; i++) {
        decoder->line = lines[i] ? lines[i] : line;
        if (!field_check(&type->fields[i], record, error))
            return false;
    }
    return true;
}

static int compare_places(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const ValueLine *)a)->value,
              second = (uintptr_t)((const ValueLine *)b)->value;
    return (first > second) - (first < second);
}

static const Source *make_source(const char *file, GHashTable *lines, Arena *arena)
{
    Source *source = ARENA_NEW(arena, Source);
    source->file = arena_text(arena, file);
    source->places = arena_alloc(arena, g_hash_table_size(lines) * sizeof(ValueLine));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, lines);
    for (void *value, *line; g_hash_table_iter_next(&iter, &value, &line);)
        source->places[source->count++] = (ValueLine){value, GPOINTER_TO_INT(line)};
    qsort(source->places, source->count, sizeof(ValueLine), compare_places);
    return source;
}

const Source *yaml_decode(const RecordType *type, const char *file, Bytes text, void *record, Arena *arena,
                          GError **error)
{
    g_autoptr(Arena) nodes = arena_new();
    const Node *root = yaml_tree_read(file, text.data, text.size, nodes, error);
    if (!root)
        return NULL;
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    Decoder decoder = {arena, lines, root->line};
    if (decode_record(&decoder, type, root, memset(record, 0, type->size), error))
        return make_source(file, lines, arena);
    g_prefix_error(error, "%s:%d: ", file, decoder.line);
    return NULL;
}

int source_line(const Source *source, const void *value)
{
    const ValueLine *place = bsearch(&(ValueLine){.value = value}, source->places, source->count,
                                     sizeof(ValueLine), compare_places);
    return place ? place->line : 0;
}

bool source_prefix_error(const Source *source, const void *value, const void *owner, GError **error)
{
    int line = source_line(source, value);
    g_prefix_error(error, "%s:%d: ", source->file, line ? line : MAX(source_line(source, owner), 1));
    return false;
}
