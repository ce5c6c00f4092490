/* SendMessage, which in its two forms stands for five different requests. */
#pragma once

#include "client/tools/tools.h"

/* Makes the call a request of this op, and gives its zeroed fields to fill in. */
#define TOOL_REQUEST(call, arena, op_, Type)                                                                 \
    ((call)->op = (op_), (Type *)((call)->request = ARENA_NEW(arena, Type)))

bool translate_send_message(ToolCall *call, Arena *arena, GError **error);
/* The message with its text, or for a broadcast an array of them. */
json_t *present_sent(const MessageSend *request, const MessagePage *reply);
