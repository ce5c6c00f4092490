/* The table of what /api/NAME does. Each route is a request to the broker, a tool or an operation. */
#pragma once

#include "client/tools/tools.h"
#include "lead/core/lead.h"

typedef struct {
    const char *name;
    bool changes; /* it needs POST, and a read-only console refuses it */
    /*
     * A route with `serve` runs in a child process. The server sends any other route's request to the broker
     * itself, as `op`.
     */
    json_t *(*serve)(Lead *lead, const void *request, GError **error);
    const RecordType *request;
    Op op;
} Route;

const Route *route_find(const char *name, GError **error);
/* The request lives in the arena. Returns NULL on failure. */
void *route_decode(const Route *route, const json_t *arguments, Arena *arena, GError **error);

/* The child process, `lead web --one-call`. It reads a WebJob, and returns its answer; see child_call.h. */
json_t *route_serve_job(Lead *lead);
