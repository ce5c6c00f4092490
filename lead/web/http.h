/*
 * An HTTP server on the main loop, over libmicrohttpd. It enforces the limits of size, number and time, and
 * lets a request be answered later or as a stream. It knows nothing of squadbus's routes or tokens.
 */
#pragma once

#include "schemas/codec/json.h"

typedef struct Http Http;

/* One request and its answer. It stays valid until it is answered or `abandoned` is called. */
typedef struct {
    const char *method, *path;
    GString *body;
    /* Called if the client leaves before the answer or during a stream, or if the server closes. */
    void (*abandoned)(void *data);
    void *data;
} Exchange;

typedef struct {
    int socket;             /* already listening; the server closes it */
    const char *cert, *key; /* PEM texts that outlive the server, or NULL for plain HTTP */
    /* Called when the headers have arrived. If it answers, the body is never read. */
    void (*screen)(void *data, Exchange *exchange);
    /* Called when the whole request has arrived. */
    void (*serve)(void *data, Exchange *exchange);
    void *data;
} HttpOptions;

Http *http_new(const HttpOptions *options, GError **error);
void http_free(Http *http);

/* These three return NULL if the request has none of that name. */
const char *exchange_header(const Exchange *exchange, const char *name);
const char *exchange_cookie(const Exchange *exchange, const char *name);
const char *exchange_parameter(const Exchange *exchange, const char *name);
/* All the parameters of the address, as an object of texts. */
json_t *exchange_parameters(const Exchange *exchange);

/* Answers with a copy of `text`. `headers` alternates names and values until a NULL name, and may be NULL. */
void exchange_answer(Exchange *exchange, unsigned status, const char *type, const char *text,
                     const char *const *headers);
/* Answers with the error as JSON. If `status` is 0, the error's code decides the status. */
void exchange_fail(Exchange *exchange, unsigned status, const GError *error);
/* Sends part of an event stream, which the first call begins. The stream ends only by being abandoned. */
void exchange_stream(Exchange *exchange, const char *text);
