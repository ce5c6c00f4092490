/*
 * The part of HTTP/1 that a proxy must parse. A head is never passed on as it came, but written anew, so that
 * the next server cannot interpret it differently. Results live in the arena.
 */
#pragma once

#include "schemas/network.h"

enum {
    HTTP_CHUNKED = -1,
};

typedef struct {
    bool is_tunnel;
    HostPort target; /* with a port */
    const char *method, *authority, *path, *version;
    const char *fields; /* the fields to pass on, each with its line end */
    int64_t body_size;  /* or HTTP_CHUNKED */
} HttpRequest;

/* How many of these bytes make up a head, with its empty line. 0 if it is not complete. */
size_t http_head_size(const char *bytes, size_t size);
/* Takes CONNECT, and any method with an http:// URL. */
bool http_request_parse(const char *head, size_t size, HttpRequest *request, Arena *arena);
/* Writes the head for the server if `proxy_fields` is NULL, or else for the next proxy, with those fields. */
const char *http_request_write(const HttpRequest *request, const char *proxy_fields, Arena *arena);

/* Returns the status code, or 0 if the text is not the head of a response. */
int http_response_status(const char *head);
/* Rewrites a response's head to say that the connection closes after it. */
const char *http_response_closing(const char *head, Arena *arena);
/* A whole response of our own. Its status line has the message too, as many tools show nothing else. */
const char *http_response_new(int status, const char *message, Arena *arena);

/* Parses the line that begins a chunk. Returns -1 if it is malformed. */
int64_t http_chunk_size(const char *line);
