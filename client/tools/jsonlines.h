/* JSON documents over a socket, one to a line, on the main loop. It never blocks. */
#pragma once

#include "schemas/codec/json.h"

typedef struct JsonLines JsonLines;

typedef struct {
    void (*received)(void *data, json_t *message);
    /* A line that is not JSON, or is too long to keep, in which case `line` is empty. */
    void (*garbled)(void *data, const char *line, const GError *error);
    /* The last call, and the only one in which the stream may be freed. */
    void (*closed)(void *data);
    void *data;
    /* The peer is an agent. It is read even while it does not read, and what jansson refuses is mended. */
    bool is_agent;
} JsonLinesListener;

/* Takes over the descriptor, which is a connected socket; or STDIN_FILENO, and then sending blocks on
 * standard output. */
JsonLines *json_lines_new(int fd, const JsonLinesListener *listener);
void json_lines_free(JsonLines *lines);

/* Takes over the message. */
void json_lines_send(JsonLines *lines, json_t *message);
