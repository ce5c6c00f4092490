/*
 * The files of a repository that can run commands: all of `.squadbus/`, and its agents' project settings.
 * They are read once, so that what is used is what was hashed.
 */
#pragma once

#include "schemas/types.h"

#define REPOSITORY_FOLDER ".squadbus"

typedef struct Repository Repository;

typedef struct {
    const char *path;   /* relative to the repository's root */
    const char *digest; /* covers its kind, its link target, and its content or its entries' names */
    bool is_folder;
    Bytes content; /* `data` is NULL unless it is a file, or links to one */
} RepositoryFile;

typedef LIST_OF(RepositoryFile) RepositoryFileList;

/*
 * The repository's root is the nearest folder, from `directory` upwards, that has `.squadbus` or `.git`, or
 * else `directory` itself. The result lives in the arena.
 */
Repository *repository_find(const char *directory, Arena *arena);
const char *repository_root(const Repository *repository);
const char *repository_path(const Repository *repository, const char *path);

/*
 * The top of the git worktree that contains the folder. NULL outside git, and in a repository that holds the
 * user's home, as one of dotfiles does: its folders are no parts of one project.
 */
const char *repository_top(const char *directory, Arena *arena);
/*
 * The top of the main worktree of the git repository that contains the folder. Outside git, the folder
 * itself.
 */
const char *repository_main_worktree(const char *directory, Arena *arena);

/*
 * The path of each name in the top folder and in each folder down to `prefix`, which is a Codebase's prefix.
 */
TextList repository_paths_down_to(const char *prefix, const char *const *names, Arena *arena);

/* These two check for existence and read nothing. A dangling link counts as existing. */
bool repository_has(const Repository *repository, const char *path);
bool repository_has_agent_settings(const Repository *repository);

/* Reads all the files on the first call, and returns the same contents afterwards. */
bool repository_files(Repository *repository, RepositoryFileList *files, GError **error);
/* The content of one of those files. */
bool repository_read(Repository *repository, const char *path, Bytes *content, GError **error);
