/* The latest part of a member's transcript, as it grows. */
#pragma once

#include "client/client.h"
#include "lead/console/document.h"
#include "lead/console/terminal.h"

typedef struct Transcript Transcript;

/* It has a connection of its own. */
Transcript *transcript_follow(const Client *like, int64_t team, const char *member, Terminal *terminal);
void transcript_free(Transcript *transcript);

Document *transcript_document(const Transcript *transcript);
/* Prompts are cut down to their headings and the start of what they quote, or else whole. */
void transcript_toggle_prompts(Transcript *transcript);
void transcript_draw(Transcript *transcript, Area area);
