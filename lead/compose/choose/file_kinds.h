/* Classifying files by their paths, with the tables of the user's files.yaml or the built-in one. */
#pragma once

#include "schemas/types.h"

typedef struct FileKinds FileKinds;

/* The error for an invalid pattern gives its line. */
FileKinds *file_kinds_load(Arena *arena, GError **error);
void file_kinds_free(FileKinds *kinds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileKinds, file_kinds_free)

/* FILE_UNSET if no pattern fits. */
FileKind file_kind_of(const FileKinds *kinds, const char *path);
/* This holds whatever the file's kind is: frontend/vite.config.ts is configuration, and also frontend. */
bool file_is_frontend(const FileKinds *kinds, const char *path);
/* NULL if no known language uses the path's extension. */
const Language *file_language(const FileKinds *kinds, const char *path);
/* One of a language's `imports`, compiled. */
const GRegex *file_kinds_regex(const FileKinds *kinds, const char *const *pattern);
/* Whether a word that names no existing file looks like the name of a new one. */
bool word_names_new_file(const FileKinds *kinds, const char *word);
