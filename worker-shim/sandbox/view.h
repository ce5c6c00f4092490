/*
 * A plan of the file system as a confined program sees it: what holds for a path holds for all below it,
 * until a deeper rule says otherwise. Rules are kept by real path, and a later one replaces an earlier one.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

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

typedef struct View View;

/* Starts with everything read-only. Paths that it returns live in the arena. */
View *view_new(Arena *arena);
void view_free(View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

/* Paths are absolute and may lead through links. One that does not exist gets no rule. */
void view_set(View *view, const char *path, Access access);
/* For a path that does not exist, what holds where it would be made. */
Access view_access(const View *view, const char *path);
/* Makes it read-only if it is writable. Never uncovers anything. */
void view_protect(View *view, const char *path);
/* Makes it readable by this name if it lies in a private or empty place. Never uncovers what is hidden. */
void view_reveal(View *view, const char *path);
/* Shows another file in its place, read-only; with NULL, the file itself. */
void view_replace(View *view, const char *path, const char *source);
/* Whether a link on the way to it lies in the workspace, or in another place that an agent may write. */
bool view_has_agents_link(const View *view, const char *workspace, const char *path);
/*
 * A link cannot be mounted on, so this protects the folder of each writable link on the way to the path.
 * It fails if that folder is one that was made writable by name.
 */
bool view_protect_links(View *view, const char *path, GError **error);

/* The mounts that make the view, parents first. None of them can be moved aside from within. */
MountList view_mounts(View *view);

/* NULL if it does not exist. */
const char *path_resolve(Arena *arena, const char *path);
/* Where each link on the way to the path really is. */
TextList path_links(Arena *arena, const char *path);
const char *path_parent(Arena *arena, const char *path);
/* Whether it is the folder or lies below it, going by the names alone. */
bool path_is_within(const char *path, const char *folder);
