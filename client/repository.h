/*
 * The files of a repository that can run commands: all of `.squadbus/`, and its agents' project settings.
 * They are read once, so that what is used is what was hashed.
 */
#pragma once

#include "schemas/types.h"

#define REPOSITORY_FOLDER ".squadbus"

typedef struct Repository Repository;

typedef struct {
    const char *path;   /* from the root */
    const char *digest; /* of its kind, where it links to, and its content or its entries' names */
    bool is_folder;
    Bytes content; /* `data` is NULL unless it is a file, or links to one */
} RepositoryFile;

typedef LIST_OF(RepositoryFile) RepositoryFileList;

/*
 * Its root is the nearest folder, from `directory` up, that has `.squadbus` or `.git`; else `directory`.
 * It lives in the arena.
 */
Repository *repository_find(const char *directory, Arena *arena);
const char *repository_root(const Repository *repository);
const char *repository_path(const Repository *repository, const char *path);

/* The top of the git checkout that has the folder, or of that one's main worktree; else the folder itself. */
const char *repository_main_worktree(const char *directory, Arena *arena);

/* Each of the names, in the top folder and in each folder down to `prefix`, which is as in a Codebase. */
TextList repository_paths_down_to(const char *prefix, const char *const *names, Arena *arena);

/* These two only look. A link counts even if it leads nowhere. */
bool repository_has(const Repository *repository, const char *path);
bool repository_has_agent_settings(const Repository *repository);

/* Reads them all on the first call. */
bool repository_files(Repository *repository, RepositoryFileList *files, GError **error);
/* One file of that reading. */
bool repository_read(Repository *repository, const char *path, Bytes *content, GError **error);
