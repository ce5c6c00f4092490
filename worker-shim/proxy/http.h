/*
 * The little of HTTP/1 that a proxy must read. A head is never passed on as it came, but written anew, so
 * that the next server cannot read it in another way than we did. Results live in the arena.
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
    const char *fields; /* those to pass on, each with its line end */
    int64_t body_size;  /* or HTTP_CHUNKED */
} HttpRequest;

/* How many of these bytes make up a head, with its empty line. 0 if it is not complete. */
size_t http_head_size(const char *bytes, size_t size);
/* Takes CONNECT, and any method with an http:// URL. */
bool http_request_parse(const char *head, size_t size, HttpRequest *request, Arena *arena);
/* For the server itself if `proxy_fields` is NULL. Else for the next proxy, with those fields added. */
const char *http_request_write(const HttpRequest *request, const char *proxy_fields, Arena *arena);

/* 0 if it is not the head of a response. */
int http_response_status(const char *head);
/* The same head, saying that the connection ends with this response. */
const char *http_response_closing(const char *head, Arena *arena);
/* A whole response of our own. Its status line has the message too, as many tools show nothing else. */
const char *http_response_new(int status, const char *message, Arena *arena);

/* From the line that begins a chunk. -1 if it is no such line. */
int64_t http_chunk_size(const char *line);
