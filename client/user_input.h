/* Files, paths and lists as a user gives them. Results live in the arena. */
#pragma once

#include "schemas/descriptors.h"

/* Reads a whole file or pipe, and adds a terminating NUL. Fails as soon as it has read more than `limit`. */
bool user_file_read(const char *path, size_t limit, Bytes *content, Arena *arena, GError **error);
/* Like user_file_read, but `-` means standard input. */
bool user_file_or_input(const char *path, size_t limit, Bytes *content, Arena *arena, GError **error);

/* Converts UTF-16 with a byte order mark, which PowerShell writes. Other text is returned unchanged. */
Bytes user_text_as_utf8(Bytes text, Arena *arena);

/* Expands a leading `~`, and makes the path absolute from `directory`. */
const char *user_path(const char *path, const char *directory, Arena *arena);

/* The items of texts like "a, b", without the blanks around them and without empty ones. */
TextList user_list(TextList texts, Arena *arena);
/* The words of a text, quoted as in a shell. Nothing is expanded. */
bool user_words(const char *text, TextList *words, Arena *arena, GError **error);

/* Adds the items of `A,B`. A comma between braces, as in `*.{c,h}`, does not separate. */
void user_split(const char *value, TextList *items, Arena *arena);
