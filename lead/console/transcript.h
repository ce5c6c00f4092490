/* The latest part of a member's transcript, as it grows. */
#pragma once

#include "client/client.h"
#include "lead/console/document.h"
#include "lead/console/terminal.h"

typedef struct Transcript Transcript;

/* Opens a connection of its own, with the credentials of `base_client`. */
Transcript *transcript_follow(const Client *base_client, int64_t team, const char *member,
                              Terminal *terminal);
void transcript_free(Transcript *transcript);

Document *transcript_document(const Transcript *transcript);
/* Switches between whole prompts and their summaries. */
void transcript_toggle_prompts(Transcript *transcript);
void transcript_draw(Transcript *transcript, Area area);
