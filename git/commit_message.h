/* Turns what an agent or a user wrote about a change into a commit's subject and message. */
#pragma once

#include "base/arena.h"

/* The text's first sentence that says something, within 72 characters. NULL if there is none. */
const char *commit_subject_from(const char *text, Arena *arena);
/* That subject, with the paragraph that follows it as the body. NULL if there is no subject. */
const char *commit_message_from(const char *text, Arena *arena);

/* Turns "Fixes #1" into "Fixes issue #1", for which no forge closes the issue. */
char *without_closing_words(const char *text, Arena *arena);
/* Removes the asterisks around bold text. */
char *without_bold(const char *markdown, Arena *arena);
