#include "lead/cli/flags.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/user_input.h"
#include "schemas/codec/fields.h"

const OptionGroup TEAM_OPTIONS = {.title = "The team", .record = &TEAM_SETTINGS_TYPE};
const OptionGroup GRANT_OPTIONS = {.title = "The sandbox, besides what the team has", .record = &GRANTS_TYPE};
const OptionGroup MEMBER_OPTIONS = {
    .title = "Agents",
    .record = &MEMBER_SETTINGS_TYPE,
    .omitted = (const char *const[]){"argv", NULL},
};
const OptionGroup MODEL_OPTIONS = {.title = "Models", .record = &MODEL_SETTINGS_TYPE};
const OptionGroup TRUST_OPTIONS = {.title = "The repository", .record = &TRUST_SETTINGS_TYPE};

typedef LIST_OF(Option) OptionList;

static const char *flag_name(const Field *field, Arena *arena)
{
    return g_strdelimit(arena_text(arena, field->name), "_", '-');
}

static bool is_flag(const OptionGroup *group, const Field *field)
{
    return !group->omitted || !g_strv_contains(group->omitted, field->name);
}

static const char *value_placeholder(const Field *field, Arena *arena)
{
    switch (field->kind) {
    case KIND_BOOL:
    case KIND_MAYBE_BOOL:
        return NULL;
    case KIND_INT:
    case KIND_MAYBE_INT:
        return "N";
    case KIND_ID:
        return "ID";
    case KIND_NAME:
        return "NAME";
    case KIND_DURATION:
        return "DURATION";
    case KIND_RECORD: {
        const Field *parts = field->record->fields;
        return arena_take(arena,
                          g_ascii_strup(arena_printf(arena, "%s=%s", parts[0].name, parts[1].name), -1));
    }
    default:
        return arena_take(arena, g_ascii_strup(field->name, -1));
    }
}

static void add_unless_listed(OptionList *list, Option option, Arena *arena)
{
    LIST_EACH (known, *list)
        if (g_str_equal(known->name, option.name))
            return;
    *LIST_PUSH(arena, list) = option;
}

static void add_group(OptionList *list, const OptionGroup *group, Arena *arena)
{
    for (const Option *option = group->options; option && option->name; option++)
        add_unless_listed(list, *option, arena);
    for (size_t i = 0; group->record && i < group->record->count; i++) {
        const Field *field = &group->record->fields[i];
        if (is_flag(group, field))
            add_unless_listed(
                list, (Option){flag_name(field, arena), value_placeholder(field, arena), field->doc, 0},
                arena);
    }
}

const Option *group_options(const OptionGroup *group, Arena *arena)
{
    OptionList list = {0};
    add_group(&list, group, arena);
    *LIST_PUSH(arena, &list) = (Option){0};
    return list.items;
}

const Option *command_options(const Command *command, Arena *arena)
{
    OptionList list = {0};
    for (const OptionGroup *const *group = command->groups; *group; group++)
        add_group(&list, *group, arena);
    add_group(&list, &COMMON_OPTIONS, arena);
    *LIST_PUSH(arena, &list) = (Option){0};
    return list.items;
}

bool flag_is_set(const Invocation *cli, const char *name)
{
    return option_is_set(&cli->arguments, name);
}

const char *flag_text(const Invocation *cli, const char *name)
{
    return option_text(&cli->arguments, name);
}

TextList flag_list(const Invocation *cli, const char *name)
{
    TextList values = option_texts(&cli->arguments, name), items = {0};
    LIST_EACH (value, values)
        user_split(*value, &items, cli->arena);
    return items;
}

static bool fail_naming_flag(const char *name, GError **error)
{
    g_prefix_error(error, "--%s: ", name);
    return false;
}

bool id_parse(const char *text, int64_t *id, GError **error)
{
    return field_parse(&(Field){.kind = KIND_ID}, text, id, NULL, error);
}

bool flag_hosts(const Invocation *cli, TextList *selector, GError **error)
{
    *selector = user_list(option_texts(&cli->arguments, "hosts"), cli->arena);
    return selector->len || !flag_is_set(cli, "hosts") ||
           fail(error, ERROR_INVALID, "--hosts is empty; give a selector, such as all or role=web");
}

bool flag_ids(const Invocation *cli, const char *name, IntList *ids, GError **error)
{
    TextList items = flag_list(cli, name);
    LIST_EACH (item, items)
        if (!id_parse(*item, LIST_PUSH(cli->arena, ids), error))
            return fail_naming_flag(name, error);
    return true;
}

bool flag_duration(const Invocation *cli, const char *name, int64_t *duration, GError **error)
{
    const char *text = flag_text(cli, name);
    if (!text)
        return true;
    if (!duration_parse(text, duration, error))
        return fail_naming_flag(name, error);
    return *duration > 0 || fail(error, ERROR_INVALID, "--%s: it must be at least 1ms", name);
}

bool flag_choice(const Invocation *cli, const char *name, const EnumType *type, int *choice, GError **error)
{
    const char *text = flag_text(cli, name);
    return !text || enum_parse(type, text, choice, error) || fail_naming_flag(name, error);
}

static bool parse_value(const Field *field, const char *text, void *record, Arena *arena, GError **error)
{
    void *slot = field_slot(field, record, arena);
    if (field->kind != KIND_RECORD)
        return field_parse(field, text, slot, arena, error);
    const Field *parts = field->record->fields;
    g_auto(GStrv) halves = g_strsplit(text, "=", 2);
    if (g_strv_length(halves) != 2)
        return fail(error, ERROR_INVALID, "'%.80s' is not %s", text, value_placeholder(field, arena));
    return field_parse(&parts[0], halves[0], field_at(&parts[0], slot), arena, error) &&
           field_parse(&parts[1], halves[1], field_at(&parts[1], slot), arena, error);
}

bool flag_field(const Invocation *cli, const char *name, const RecordType *type, const char *field_name,
                void *record, GError **error)
{
    if (!flag_is_set(cli, name))
        return true;
    Field field = *field_find(type, field_name, NULL);
    TextList values = option_texts(&cli->arguments, name);
    if (!values.len)
        *LIST_PUSH(cli->arena, &values) = "true";
    LIST_EACH (value, values)
        if (!parse_value(&field, *value, record, cli->arena, error))
            return fail_naming_flag(name, error);
    /* A zero looks like an absent field, so field_check would not check its range. */
    if (field.min > 0 && field_is_absent(&field, record))
        return fail(error, ERROR_INVALID, "--%s: it must be at least %d%s", name, (int)field.min,
                    field.kind == KIND_DURATION ? "ms" : "");
    field.name = arena_printf(cli->arena, "--%s", name);
    return field_check(&field, record, error);
}

bool flag_settings(Invocation *cli, SettingsLayer *flags, GError **error)
{
    return settings_read_flags(&cli->arguments, flags, cli->arena, error) &&
           text_or_input(cli, &flags->values.member.prompt, LIMIT_TEXT_BYTES, error);
}

bool text_or_input(Invocation *cli, const char **text, size_t limit, GError **error)
{
    if (g_strcmp0(*text, "-") != 0)
        return true;
    if (cli->has_read_input)
        return fail(error, ERROR_INVALID, "only one text can be `-`, since there is one standard input");
    cli->has_read_input = true;

    size_t capacity = strlen(BOM) + limit + 1;
    g_autofree char *input = g_malloc(capacity + 1);
    size_t size = fread(input, 1, capacity, stdin);
    if (ferror(stdin))
        return fail_errno(error, ERROR_INVALID, "cannot read standard input");
    input[size] = '\0';
    size_t bom_size = text_bom_size(input, size);
    if (size - bom_size > limit) {
        g_autofree char *limit_text = g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS);
        return fail(error, ERROR_LIMIT, "standard input is over the limit of %zu bytes (%s)", limit,
                    limit_text);
    }
    const char *end;
    if (!g_utf8_validate_len(input, size, &end))
        return fail(error, ERROR_INVALID,
                    "standard input is not UTF-8 text (see byte %td); convert it with iconv",
                    end - input + 1);
    *text = arena_text(cli->arena, input + bom_size);
    return true;
}
