/* Files and folders that only their owner may read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* `g_auto(Descriptor) fd = open(...)` closes the file at the end of the block. */
typedef int Descriptor;
void descriptor_close(Descriptor fd);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, descriptor_close, -1)

/* Whether the folder has an entry with this name. A broken symbolic link counts. */
bool folder_has(const char *folder, const char *name);
bool folder_make(const char *path, GError **error);
/* Makes the creation, renaming or removal of the folder's entries durable. */
bool folder_sync(const char *path, GError **error);
/* Removes a file or a whole tree, following no link. A path that does not exist is not an error. */
bool tree_remove(const char *path, GError **error);

/* Replaces the file in one step, and syncs it. */
bool file_save(const char *path, const char *text, GError **error);
/* Copies an open file, with its mode, to a new one, and makes the folders on the way. */
bool file_copy(int source, const char *path, GError **error);
/*
 * Opens a regular file below a folder that an agent can write, following no link. Returns -1 if there is no
 * such file.
 */
int file_open_below(const char *folder, const char *path);
/*
 * Appends `size` bytes from the source's current offset. On failure errno is set, or is 0 if the source was
 * too short.
 */
bool copy_all(int to, int from, off_t size);
/* Returns false, with errno set, on failure. */
bool write_all(int fd, const void *data, size_t size);
/* Returns a file in memory that holds the data, positioned at its start, or -1 with errno set. */
int memory_file(const void *data, size_t size);

/*
 * Returns the descriptor that holds the lock, or -1. The error is ERROR_CONFLICT if the lock is already held.
 */
int file_lock(const char *path, GError **error);
bool file_is_locked(const char *path);
/* Like file_lock, but waits until the lock is free. */
int file_lock_waiting(const char *path, GError **error);

/* Returns a short path to a file in an open folder, because a socket's path may have only 107 bytes. */
char *short_path(int folder_fd, const char *name);
/* Returns a Unix socket that listens at, or is connected to, a path of any length, or -1 on failure. */
int socket_open(const char *path, bool listening, GError **error);
