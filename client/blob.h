/* Moving a team's blobs, chunk by chunk. These block. */
#pragma once

#include "client/client.h"

/* Returns the blob's hash, or NULL. An upload that was cut goes on where it stopped. */
char *blob_upload(Client *client, const char *path, GError **error);
bool blob_download(Client *client, const char *hash, int fd, GError **error);
