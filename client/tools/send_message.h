/*
 * Translates the SendMessage tool, which has two forms of arguments and stands for five different requests.
 */
#pragma once

#include "client/tools/tools.h"

/* Sets the call's op, and returns a new zeroed request for the caller to fill in. */
#define TOOL_REQUEST(call, arena, op_, Type)                                                                 \
    ((call)->op = (op_), (Type *)((call)->request = ARENA_NEW(arena, Type)))

bool translate_send_message(ToolCall *call, Arena *arena, GError **error);
/* Returns the sent message with its text, or for a broadcast an array of such messages. */
json_t *format_sent_message(const MessageSend *request, const MessagePage *reply);
