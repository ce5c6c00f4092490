/*
 * A command's flags and arguments as typed values. A flag that was not given leaves its value as it is, and
 * an error begins with the flag's name.
 */
#pragma once

#include "client/settings.h"
#include "lead/cli/invocation.h"

/* The fields of TeamSettings, Grants, MemberSettings, ModelSettings and TrustSettings, as flags. */
extern const OptionGroup TEAM_OPTIONS, GRANT_OPTIONS, MEMBER_OPTIONS, MODEL_OPTIONS, TRUST_OPTIONS;

/*
 * These return all options of a group or a command, including those made from records. The last element is
 * zeroed.
 */
const Option *group_options(const OptionGroup *group, Arena *arena);
const Option *command_options(const Command *command, Arena *arena);

bool flag_is_set(const Invocation *cli, const char *name);
/* The last value given, or NULL. */
const char *flag_text(const Invocation *cli, const char *name);
/* The items of `--name A,B --name C`. A comma between braces, as in `*.{c,h}`, does not separate. */
TextList flag_list(const Invocation *cli, const char *name);
/* Reads --hosts. An empty value is refused, because an unset shell variable must not select the default. */
bool flag_hosts(const Invocation *cli, TextList *selector, GError **error);
bool flag_ids(const Invocation *cli, const char *name, IntList *ids, GError **error);
bool flag_choice(const Invocation *cli, const char *name, const EnumType *type, int *choice, GError **error);
/* Refuses 0, which could mean "at once" or "never". */
bool flag_duration(const Invocation *cli, const char *name, int64_t *duration, GError **error);

/*
 * Reads and checks a flag as the named field of a record. Each value is one item of a list, and `A=B` fills
 * the first two fields of an item that is a record.
 */
bool flag_field(const Invocation *cli, const char *name, const RecordType *type, const char *field_name,
                void *record, GError **error);

/* Reads all the flags that are settings. A --prompt of `-` is read from standard input. */
bool flag_settings(Invocation *cli, SettingsLayer *flags, GError **error);

bool id_parse(const char *text, int64_t *id, GError **error);
/* If `*text` is "-", replaces it with standard input, which must be UTF-8 of at most `limit` bytes. */
bool text_or_input(Invocation *cli, const char **text, size_t limit, GError **error);
