/* Tokens. The input is tried as a token, and as the content and the body of one whose check is right. */
#include "client/token.h"
#include "tests/fuzz/fuzz.h"

#define PREFIX "sqb1."

static void read_token(const char *text, Arena *arena)
{
    for (int kind = 1; kind < GUEST_TYPE.count; kind++) {
        Token token, again;
        GError *error = NULL;
        if (!is_taken(token_read(text, kind, &token, arena, &error), &error))
            continue;
        const char *formatted = arena_take(arena, token_format(&token));
        token_read(formatted, kind, &again, arena, &error);
        g_assert_no_error(error);
        g_assert_cmpstr(arena_take(arena, token_format(&again)), ==, formatted);
    }
}

static void read_sealed(const char *body, Arena *arena)
{
    g_autofree char *check = g_compute_checksum_for_string(G_CHECKSUM_SHA256, body, -1);
    read_token(arena_printf(arena, PREFIX "%s.%.8s", body, check), arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    const char *text = arena_copy(arena, data, size);
    /* Without the prefix, the text would be taken for the name of a file. */
    read_token(arena_printf(arena, PREFIX "%s", text), arena);
    read_sealed(text, arena);
    g_autofree char *body = g_strdelimit(g_strdelimit(g_base64_encode(data, size), "+", '-'), "/", '_');
    body[strcspn(body, "=")] = '\0';
    read_sealed(body, arena);
    return 0;
}
