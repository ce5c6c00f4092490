#include "schemas/codec/json_schema.h"

static json_t *describe_choices(const EnumType *type)
{
    json_t *names = json_array();
    for (int i = 1; i < type->count; i++)
        json_array_append_new(names, json_string(type->names[i]));
    return json_pack("{s:s,s:o}", "type", "string", "enum", names);
}

static json_t *describe_integer(const Field *field)
{
    json_t *schema = json_pack("{s:s,s:I}", "type", "integer", "minimum", (json_int_t)field->min);
    if (field->max)
        json_object_set_new(schema, "maximum", json_integer(field->max));
    return schema;
}

static json_t *describe_value(const Field *field)
{
    switch (field->kind) {
    case KIND_RECORD:
        return json_schema_of(field->record);
    case KIND_ENUM:
        return describe_choices(field->choices);
    case KIND_INT:
    case KIND_MAYBE_INT:
        return describe_integer(field);
    case KIND_BOOL:
    case KIND_MAYBE_BOOL:
        return json_pack("{s:s}", "type", "boolean");
    case KIND_JSON:
        return json_pack("{s:[{s:s},{s:s}]}", "anyOf", "type", "string", "type", "object");
    default:
        return json_pack("{s:s}", "type", "string");
    }
}

static json_t *describe_field(const Field *field)
{
    json_t *schema;
    if (field->keyed)
        schema = json_pack("{s:s}", "type", "object");
    else if (field->list)
        schema = json_pack("{s:s,s:o}", "type", "array", "items", describe_value(field));
    else
        schema = describe_value(field);
    json_object_set_new(schema, "description", json_string(field->doc));
    return schema;
}

json_t *json_schema_of(const RecordType *type)
{
    json_t *properties = json_object(), *required = json_array();
    for (size_t i = 0; i < type->count; i++) {
        const Field *field = &type->fields[i];
        json_object_set_new(properties, field->name, describe_field(field));
        if (field->required)
            json_array_append_new(required, json_string(field->name));
    }
    return json_pack("{s:s,s:o,s:o,s:b}", "type", "object", "properties", properties, "required", required,
                     "additionalProperties", false);
}
