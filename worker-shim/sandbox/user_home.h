/* The user's home in a sandbox: empty, but for toolchains and for settings without their credentials. */
#pragma once

#include "client/secrets.h"
#include "worker-shim/sandbox/mount_table.h"

typedef struct {
    MountTable *table;
    const char *workspace; /* its real path */
    HomeRules rules;
    TextList homes; /* $HOME, and the account's if that is another */
    Arena *arena;
} UserHome;

/* Empties it in the table, before any other rule is set. */
bool user_home_begin(UserHome *home, MountTable *table, const char *workspace, Arena *arena, GError **error);
/* The places that hold credentials. */
TextList user_home_secrets(const UserHome *home);

/* The paths that places of the rules stand for. */
TextList user_home_places(const UserHome *home, TextList places);
/* NULL if it is not there, or if an agent may have chosen what it holds. */
const char *user_home_resolve(const UserHome *home, const char *path);
/* Whether it lies in a place that the sandbox empties, and is not shown yet. */
bool user_home_covers(const UserHome *home, const char *path);

/* NULL if it is no file. */
const char *user_home_read(const UserHome *home, const char *path);
/* The first group of each match, as an absolute path. A relative one starts from `folder`. */
TextList user_home_find_paths(const UserHome *home, const char *pattern, const char *text,
                              const char *folder);

/* Makes it readable, unless an agent may have chosen where the path leads. */
void user_home_show(const UserHome *home, const char *path);
/* The same for a program or a script, with what it was installed with. */
void user_home_show_program(const UserHome *home, const char *path);
/* The same for each that an agent's settings name: hooks, MCP servers, and instructions to import. */
void user_home_show_named_programs(const UserHome *home, const char *text);
/* The same for those that a short script names, if the path is one. It may be NULL. */
void user_home_show_wrapper(const UserHome *home, const char *path);
/* The same for an agent's own settings, with what they link to and the programs that they name. */
void user_home_show_agent_settings(const UserHome *home, const char *path);
/* The same for what the PATH and other variables lead to. */
void user_home_show_tools(const UserHome *home, char **environment);

/* The settings of git and the package managers, and of the agent's program, which may be NULL. */
bool user_home_show_settings(const UserHome *home, const Secrets *secrets, const char *agent,
                             char **environment, GError **error);
/* Takes the credentials out of the folders that are shown by now, as one may be a project or hold settings.
 */
bool user_home_clean_folders(const UserHome *home, const Secrets *secrets, char **environment,
                             GError **error);
