/* What libFuzzer, or replay.c, calls in a target, and the checks that several targets make. */
#pragma once

#include "schemas/codec/fields.h"
#include "schemas/codec/json.h"
#include "schemas/codec/msgpack.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A GLib function that was given what it must not be only logs that. */
__attribute__((constructor)) static void make_criticals_fatal(void)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
}

/* Input must be either accepted, or refused with a message that can be shown. */
static inline bool is_taken(bool taken, GError **error)
{
    g_assert(taken == !*error);
    if (*error) {
        g_assert(*(*error)->message);
        g_autoptr(json_t) shown = json_encode_error(*error);
        g_assert(shown);
    }
    g_clear_error(error);
    return taken;
}

/* The record must print as JSON, and be unchanged after it is encoded and decoded. */
static inline void assert_travels(const RecordType *type, const void *record, Arena *arena)
{
    Bytes sent = msgpack_encode_in(type, record, arena);
    void *received = arena_alloc(arena, type->size);
    GError *error = NULL;
    msgpack_decode(type, sent, received, arena, &error);
    g_assert_no_error(error);
    Bytes again = msgpack_encode_in(type, received, arena);
    g_assert_cmpmem(sent.data, sent.size, again.data, again.size);
    g_autoptr(json_t) shown = json_encode(type, record);
    g_assert(shown);
}
