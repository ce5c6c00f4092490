/* cmocka, and what most unit tests say with it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"

/* cmocka has a macro of the same name. */
#undef fail
#include <cmocka.h>

/* Each test gets an arena. */
#define TEST(name)                                                                                           \
    static void name##_body(Arena *arena);                                                                   \
    static void name(G_GNUC_UNUSED void **state)                                                             \
    {                                                                                                        \
        g_autoptr(Arena) arena = arena_new();                                                                \
        name##_body(arena);                                                                                  \
    }                                                                                                        \
    static void name##_body(G_GNUC_UNUSED Arena *arena)

#define assert_made(made, expected) assert_string_equal(arena_take(arena, made), expected)

/* Frees the error, so that it can be used again. */
static inline void assert_error(GError **error, ErrorCode code, const char *words)
{
    g_assert(*error);
    assert_string_equal(strstr((*error)->message, words) ? words : (*error)->message, words);
    assert_string_equal(error_code_name(error_code(*error)), error_code_name(code));
    assert_true(g_utf8_validate((*error)->message, -1, NULL));
    g_clear_error(error);
}

static inline const char *repeated(Arena *arena, const char *piece, size_t times)
{
    char *text = arena_alloc(arena, strlen(piece) * times + 1);
    for (char *end = text; times--;)
        end = g_stpcpy(end, piece);
    return text;
}
