#include "lead/compose/blueprint/overrides.h"

#include <string.h>

#include "client/user_input.h"
#include "schemas/codec/fields.h"
#include "schemas/protocol.h"

MemberSettings override_with_flags(const MemberSettings *written, MemberSettings flags, Arena *arena)
{
    if (agent_is_shell(written->agent))
        return member_settings_over((MemberSettings){.hosts = flags.hosts}, written);
    if (written->role)
        flags.role = NULL;
    if (written->prompt && flags.prompt)
        flags.prompt = arena_printf(arena, "%s\n\n%s", written->prompt, flags.prompt);
    return member_settings_over(flags, written);
}

bool override_names_agent(const MemberSettings *flags)
{
    return flags->agent ? !agent_is_shell(flags->agent) : flags->argv.len > 0;
}

const Field *override_find_field(const char *key, GError **error)
{
    const RecordType *member_type = &BLUEPRINT_MEMBER_TYPE;
    RecordType without_name = {member_type->name, member_type->size, member_type->count - 1,
                               .fields = member_type->fields + 1};
    g_autofree char *name = g_strdelimit(g_ascii_strdown(key, -1), "-", '_');
    return field_find(&without_name, name, error);
}

bool override_field(BlueprintMember *member, const Field *field, const char *text, Arena *arena,
                    GError **error)
{
    if (field_at(field, member) == &member->settings.argv)
        return user_words(text, &member->settings.argv, arena, error);
    if (field->list)
        memset(field_at(field, member), 0, sizeof(AnyList));
    return field_read(field, text, field_slot(field, member, arena), arena, error);
}
