/*
 * A plan of the file system as a confined program sees it: what holds for a path holds for all below it,
 * until a deeper rule says otherwise. Rules are kept by real path, and a later one replaces an earlier one.
 */
#pragma once

#include <stdbool.h>

#include "base/arena_paths.h"

typedef enum {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_PRIVATE, /* empty, writable and thrown away */
    ACCESS_EMPTY,   /* empty and read-only, but for what is revealed there */
    ACCESS_HIDDEN,  /* the same, and nothing there is revealed */
    ACCESS_DEVICES, /* a /dev of its own */
    ACCESS_PROCESSES,
    ACCESS_LINK, /* a symbolic link, made again in a place that is empty */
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
/* For a path that does not exist, what holds where it would be made. */
Access mount_table_access(const MountTable *table, const char *path);
/* Makes it read-only if it is writable. Never uncovers anything. */
void mount_table_protect(MountTable *table, const char *path);
/* Makes it readable by this name if it lies in a private or empty place. Never uncovers what is hidden. */
void mount_table_reveal(MountTable *table, const char *path);
/* Shows another file in its place, read-only; with NULL, the file itself. */
void mount_table_replace(MountTable *table, const char *path, const char *source);
/* Whether a link on the way to it lies in the workspace, or in another place that an agent may write. */
bool mount_table_has_agents_link(const MountTable *table, const char *workspace, const char *path);
/* Whether an agent may have written `real`, or chosen that `path` leads there. */
bool mount_table_agent_controls(const MountTable *table, const char *workspace, const char *path,
                                const char *real);
/*
 * A link cannot be mounted on, so this protects the folder of each writable link on the way to the path.
 * It fails if that folder is one that was made writable by name.
 */
bool mount_table_protect_links(MountTable *table, const char *path, GError **error);

/* The mounts that make the table, parents first. None of them can be moved aside from within. */
MountList mount_table_mounts(MountTable *table);
