/* What a worker was told and what it said, sent to the broker in batches. */
#pragma once

#include "client/client.h"

typedef struct Transcript Transcript;

Transcript *transcript_new(Client *client);
void transcript_free(Transcript *transcript);

/* `task` is 0 if the turn is not for a task. */
void transcript_begin_turn(Transcript *transcript, int64_t task, const char *prompt);
/* A turn's output beyond LIMIT_TEXT_BYTES is left out. */
void transcript_output(Transcript *transcript, const char *bytes, size_t size);
void transcript_note(Transcript *transcript, const char *text);
void transcript_flush(Transcript *transcript);
