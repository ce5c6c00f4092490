/*
 * Each request has one handler. It is called after the caller's rights, the team and the request's limits
 * have been checked. If the handler fails, all its changes are undone.
 */
#pragma once

#include "broker/rules/core/records.h"

#define DECLARE_HANDLER(op, name, RequestType, ReplyType)                                                    \
    bool handle_##name(Context *ctx, const RequestType *request, __typeof__(ReplyType) *reply,               \
                       GError **error);
EACH_OP(DECLARE_HANDLER)
#undef DECLARE_HANDLER

/* Begins a handler's definition. The parameters are marked as unused because few handlers need all four. */
#define HANDLER(name, RequestType, ReplyType)                                                                \
    bool handle_##name(G_GNUC_UNUSED Context *ctx, G_GNUC_UNUSED const RequestType *request,                 \
                       G_GNUC_UNUSED __typeof__(ReplyType) *reply, G_GNUC_UNUSED GError **error)
