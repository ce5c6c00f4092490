/* Requests that change nothing in the store. The rules only admit them; the server does what they ask. */
#include "broker/rules/handlers.h"

HANDLER(ping, Ping, Nothing)
{
    return true;
}

HANDLER(broker_status, BrokerStatus, BrokerReport)
{
    return true;
}

HANDLER(broker_listen, BrokerListen, BrokerReport)
{
    return true;
}

HANDLER(broker_stop, BrokerStop, Nothing)
{
    return true;
}

static bool check_hash(const char *hash, GError **error)
{
    return blob_name_is_valid(hash) ||
           fail(error, ERROR_INVALID, "a blob is named by its SHA-256, in lower-case hex");
}

HANDLER(blob_put, BlobPut, BlobChunk)
{
    /* Output that was cut at the limit has a mark after it. */
    if (request->size > LIMIT_OUTPUT_BYTES + LIMIT_LINE_BYTES)
        return fail(error, ERROR_LIMIT, "a blob is limited to %d MiB", (int)(LIMIT_OUTPUT_BYTES >> 20));
    return check_hash(request->hash, error);
}

HANDLER(blob_get, BlobGet, BlobChunk)
{
    if (ctx->self && !ctx->self->spec.worktree)
        return fail(error, ERROR_FORBIDDEN, "only a member with a worktree downloads blobs");
    return check_hash(request->hash, error);
}
