/* Uploads and downloads a team's blobs in chunks. These functions block. */
#pragma once

#include "client/client.h"

/* Returns the blob's hash, or NULL on failure. An interrupted upload resumes where it stopped. */
char *blob_upload(Client *client, const char *path, GError **error);
bool blob_download(Client *client, const char *hash, int fd, GError **error);

/* Uploads a file of any size as several blobs. Blobs that the broker already has are not sent again. */
bool blob_upload_parts(Client *client, const char *path, TextList *blobs, Arena *arena, GError **error);
/* Resumes after the bytes that the file already has. If those turn out to be damaged, the file is removed. */
bool blob_download_parts(Client *client, TextList blobs, const char *path, GError **error);
