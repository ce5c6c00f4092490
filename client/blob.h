/* Moving a team's blobs, chunk by chunk. These block. */
#pragma once

#include "client/client.h"

/* Returns the blob's hash, or NULL. An upload that was cut goes on where it stopped. */
char *blob_upload(Client *client, const char *path, GError **error);
bool blob_download(Client *client, const char *hash, int fd, GError **error);

/* A file of any size, as one blob for each piece. What the broker has already is not sent again. */
bool pieces_upload(Client *client, const char *path, TextList *blobs, Arena *arena, GError **error);
/* Goes on from what the file has. One that turns out damaged is removed. */
bool pieces_download(Client *client, TextList blobs, const char *path, GError **error);
