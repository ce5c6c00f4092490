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

/* Empties the home in the table. Call it before other rules for the home are set. */
bool user_home_begin(UserHome *home, MountTable *table, const char *workspace, Arena *arena, GError **error);
/* The places that hold credentials. */
TextList user_home_secrets(const UserHome *home);

/* Expands places of data/sandbox/home.yaml, such as ~/.cargo or $CARGO_HOME, to paths. */
TextList user_home_places(const UserHome *home, TextList places);
/* The real path, or NULL if the path does not exist or an agent may have chosen what it holds. */
const char *user_home_resolve(const UserHome *home, const char *path);
/* Whether the path lies in a place that the sandbox empties, and is not shown yet. */
bool user_home_hides(const UserHome *home, const char *path);

/* A file's text, or NULL if the path is not a regular file. */
const char *user_home_read(const UserHome *home, const char *path);
/* The first group of each match, as an absolute path. A relative one starts from `folder`. */
TextList user_home_find_paths(const UserHome *home, const char *pattern, const char *text,
                              const char *folder);

/*
 * Makes a path readable, unless an agent may have chosen where it leads. The functions below make the same
 * exception.
 */
void user_home_show(const UserHome *home, const char *path);
/* Shows a program or a script, and the installation that it belongs to. */
void user_home_show_program(const UserHome *home, const char *path);
/* Shows each program that the text names: an agent's hooks, MCP servers and imported instructions. */
void user_home_show_named_programs(const UserHome *home, const char *text);
/* If the path is a short script, shows the programs that it names. The path may be NULL. */
void user_home_show_wrapper(const UserHome *home, const char *path);
/* Shows an agent's own settings, what they link to, and the programs that they name. */
void user_home_show_agent_settings(const UserHome *home, const char *path);
/* Shows the toolchains that PATH and other variables lead to. */
void user_home_show_tools(const UserHome *home, char **environment);

/* Shows the settings of git, the package managers and the agent, without credentials. `agent` may be NULL. */
bool user_home_show_settings(const UserHome *home, const Secrets *secrets, const char *agent,
                             char **environment, GError **error);
/*
 * Removes the credentials from the folders that are shown so far, as one may be a project or hold settings.
 */
bool user_home_clean_folders(const UserHome *home, const Secrets *secrets, char **environment,
                             GError **error);
