#include "schemas/codec/yaml_write.h"

#include <inttypes.h>
#include <yaml.h>

#include "base/clock.h"
#include "schemas/codec/fields.h"

enum {
    UNLIMITED_WIDTH = -1,
};

typedef struct {
    yaml_emitter_t emitter;
    bool failed;
} Writer;

static int append(void *text, unsigned char *bytes, size_t size)
{
    g_string_append_len(text, (const char *)bytes, (gssize)size);
    return 1;
}

/* `is_initialized` is what the event's initializer returned. */
static void emit(Writer *writer, yaml_event_t *event, int is_initialized)
{
    if (is_initialized && writer->failed)
        yaml_event_delete(event);
    else if (!is_initialized || !yaml_emitter_emit(&writer->emitter, event))
        writer->failed = true;
}

static void write_text(Writer *writer, const char *text)
{
    bool looks_null = !*text || g_str_equal(text, "~") || !g_ascii_strcasecmp(text, "null");
    yaml_scalar_style_t style = strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                                : looks_null       ? YAML_SINGLE_QUOTED_SCALAR_STYLE
                                                   : YAML_ANY_SCALAR_STYLE;
    yaml_event_t event;
    emit(writer, &event,
         yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1, style));
}

static void begin_map(Writer *writer)
{
    yaml_event_t event;
    emit(writer, &event,
         yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
}

static void end_map(Writer *writer)
{
    yaml_event_t event;
    emit(writer, &event, yaml_mapping_end_event_initialize(&event));
}

static char *format_scalar(const Field *field, const void *value)
{
    switch (field->kind) {
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_JSON:
        return g_strdup(*(const char *const *)value);
    case KIND_BOOL:
        return g_strdup(*(const bool *)value ? "true" : "false");
    case KIND_MAYBE_BOOL:
        return g_strdup(((const Maybe *)value)->value ? "true" : "false");
    case KIND_MAYBE_INT:
        return g_strdup_printf("%" PRId64, ((const Maybe *)value)->value);
    case KIND_ENUM:
        return g_strdup(enum_name(field->choices, *(const int *)value));
    case KIND_DURATION:
        return duration_format(*(const int64_t *)value);
    default:
        return g_strdup_printf("%" PRId64, *(const int64_t *)value);
    }
}

static void write_field(Writer *writer, const Field *field, const void *record);

static void write_record(Writer *writer, const RecordType *type, size_t first_field, const void *record)
{
    begin_map(writer);
    for (const Field *field = type->fields + first_field; field < type->fields + type->count; field++) {
        if (field_is_absent(field, record))
            continue;
        write_text(writer, field->name);
        write_field(writer, field, record);
    }
    end_map(writer);
}

static void write_value(Writer *writer, const Field *field, const void *value)
{
    if (field->kind == KIND_RECORD) {
        write_record(writer, field->record, 0, value);
        return;
    }
    g_autofree char *text = format_scalar(field, value);
    write_text(writer, text ? text : "");
}

static void write_keyed(Writer *writer, const Field *field, const AnyList *list)
{
    const RecordType *type = field->record;
    begin_map(writer);
    for (size_t i = 0; i < list->len; i++) {
        const void *item = field_item(field, list, i);
        write_field(writer, &type->fields[0], item);
        if (record_is_pair(type))
            write_field(writer, &type->fields[1], item);
        else
            write_record(writer, type, 1, item);
    }
    end_map(writer);
}

static void write_field(Writer *writer, const Field *field, const void *record)
{
    const void *at = field_at(field, record);
    if (!field->list) {
        write_value(writer, field, field->kind == KIND_RECORD ? *(const void *const *)at : at);
        return;
    }
    AnyList list = field_list(field, record);
    if (field->keyed) {
        write_keyed(writer, field, &list);
        return;
    }
    yaml_event_t event;
    emit(writer, &event,
         yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE));
    for (size_t i = 0; i < list.len; i++)
        write_value(writer, field, field_item(field, &list, i));
    emit(writer, &event, yaml_sequence_end_event_initialize(&event));
}

char *yaml_encode(const RecordType *type, const void *record)
{
    Writer writer = {0};
    if (!yaml_emitter_initialize(&writer.emitter))
        return NULL;
    GString *text = g_string_new(NULL);
    yaml_emitter_set_output(&writer.emitter, append, text);
    yaml_emitter_set_unicode(&writer.emitter, 1);
    yaml_emitter_set_width(&writer.emitter, UNLIMITED_WIDTH);
    yaml_event_t event;
    emit(&writer, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    emit(&writer, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
    write_record(&writer, type, 0, record);
    emit(&writer, &event, yaml_document_end_event_initialize(&event, 1));
    emit(&writer, &event, yaml_stream_end_event_initialize(&event));
    yaml_emitter_delete(&writer.emitter);
    return g_string_free(text, writer.failed);
}
