/* Turns what an agent or a user wrote about a change into a commit's subject and message. */
#pragma once

#include "base/arena.h"

/* The first sentence of the text's first line that says something, within 72 characters. NULL if there is
 * none. */
const char *commit_subject_from(const char *text, Arena *arena);
/* That subject, with the paragraph that follows it as the body. NULL if there is no subject. */
const char *commit_message_from(const char *text, Arena *arena);
