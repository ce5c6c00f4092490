/* Sends and receives JSON documents over a socket, one to a line, on the main loop without blocking. */
#pragma once

#include "schemas/codec/json.h"

typedef struct JsonLines JsonLines;

typedef struct {
    void (*received)(void *data, json_t *message);
    /* Called for a line that is not JSON. If the line was too long to keep, `line` is empty. */
    void (*garbled)(void *data, const char *line, const GError *error);
    /* This is the last callback, and the only one that may free the stream. */
    void (*closed)(void *data);
    void *data;
    /* An agent is read even while output to it waits, and invalid characters in its JSON are replaced. */
    bool is_agent;
} JsonLinesListener;

/*
 * Takes over the descriptor, which is a connected socket or STDIN_FILENO. With STDIN_FILENO, messages go to
 * standard output, and sending blocks.
 */
JsonLines *json_lines_new(int fd, const JsonLinesListener *listener);
void json_lines_free(JsonLines *lines);

/* Takes over the message. */
void json_lines_send(JsonLines *lines, json_t *message);
