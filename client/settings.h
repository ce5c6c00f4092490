/*
 * Each setting comes from the first of these that gives it: a flag, a SQUADBUS_* variable, the repository's
 * config file, the user's config file. Keyed lists are merged key by key. schemas/settings.toml declares the
 * settings.
 */
#pragma once

#include "base/options.h"
#include "client/trust.h"

/* One source of settings. A value that it gives may be false or empty, and still hides the sources below. */
typedef struct {
    Settings values;
    LIST_OF(const Field *) given;
    const char *directory; /* where its relative paths start; NULL if it may have none */
} SettingsLayer;

typedef struct {
    Settings all;
    Settings flags; /* the command line alone */
} Preferences;

/* The path of a file or folder in the user's configuration folder. */
const char *settings_user_path(const char *name, Arena *arena);

bool settings_read_flags(const Arguments *arguments, SettingsLayer *flags, Arena *arena, GError **error);
/*
 * `flags` is NULL if there is no command line. The repository's file needs trust, and the `trust`
 * setting grants it for the rest of the command.
 */
bool settings_load(const SettingsLayer *flags, Trust *trust, Preferences *preferences, Arena *arena,
                   GError **error);

/*
 * If the field is one of the `sandbox_` lists, checks it and converts it to the form that the broker takes:
 * hosts and variables are split at commas, and paths are made absolute. With no `directory`, a relative path
 * is an error.
 */
bool sandbox_list_read(const Field *field, void *record, const char *directory, Arena *arena, GError **error);
/* Applies sandbox_list_read to every field of a record. */
bool sandbox_lists_read(const RecordType *type, void *record, const char *directory, Arena *arena,
                        GError **error);

/* Fills in what the request leaves unset, and adds the hooks, the gates and the sandbox's lists. */
void settings_apply_to_team(const TeamSettings *settings, TeamCreate *request, Arena *arena);
/* Returns `upper`, with its unset fields taken from `lower`. */
MemberSettings member_settings_over(MemberSettings upper, const MemberSettings *lower);
/*
 * Adds the defaults that suit the member's agent. A member with a program and no agent gets the `command`
 * agent.
 */
MemberSettings member_settings_complete(MemberSettings member, const MemberSettings *defaults);
/* Refuses settings that the member's agent cannot use, and a `command` agent with no program. */
bool member_settings_check(const MemberSettings *settings, GError **error);
MemberSpec member_settings_spec(const char *name, const MemberSettings *settings, Arena *arena);
/* Reads items like `codex` and `gemini=pro`. */
FallbackList fallbacks_read(TextList texts, Arena *arena);
