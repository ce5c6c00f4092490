/*
 * The file system as a confined program will see it. A rule for a path holds for everything below it, unless
 * a deeper rule says otherwise. Rules are kept by real path, and a later rule replaces an earlier one.
 */
#pragma once

#include <stdbool.h>

#include "base/arena_paths.h"

typedef enum {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_PRIVATE, /* empty, writable and thrown away */
    ACCESS_EMPTY,   /* empty and read-only, but for what is revealed there */
    ACCESS_HIDDEN,  /* empty and read-only, and nothing there can be revealed */
    ACCESS_DEVICES, /* a /dev of its own */
    ACCESS_PROCESSES,
    ACCESS_LINK, /* a symbolic link, recreated in a place that is empty */
} Access;

typedef struct {
    const char *path;
    Access access;
    const char *source; /* what is seen there, if not the path itself */
} Mount;
typedef LIST_OF(Mount) MountList;

typedef struct MountTable MountTable;

/* Starts with everything read-only. Paths that it returns live in the arena. */
MountTable *mount_table_new(Arena *arena);
void mount_table_free(MountTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountTable, mount_table_free)

/* Paths are absolute and may lead through links. One that does not exist gets no rule. */
void mount_table_set(MountTable *table, const char *path, Access access);
/* The access to a path. For a missing path, it is the access to the nearest folder above that exists. */
Access mount_table_access(const MountTable *table, const char *path);
/* Makes the path read-only if it is writable. It never uncovers anything. */
void mount_table_protect(MountTable *table, const char *path);
/* Makes the path readable by this name if it lies in a private or empty place. Hidden paths stay hidden. */
void mount_table_reveal(MountTable *table, const char *path);
/* Shows `source` read-only at the path. If `source` is NULL, the original file is shown. */
void mount_table_replace(MountTable *table, const char *path, const char *source);
/*
 * Whether a link on the way to the path lies in the workspace, or in another place that an agent may write.
 */
bool mount_table_has_writable_link(const MountTable *table, const char *workspace, const char *path);
/* Whether an agent may have written `real`, or chosen that `path` leads there. */
bool mount_table_agent_controls(const MountTable *table, const char *workspace, const char *path,
                                const char *real);
/*
 * A link cannot be mounted on, so this protects the folder of each writable link on the way to the path.
 * It fails if that folder is one that was made writable by name.
 */
bool mount_table_protect_links(MountTable *table, const char *path, GError **error);

/* The table's mounts, parents first. The confined program cannot move any of them aside. */
MountList mount_table_mounts(MountTable *table);
