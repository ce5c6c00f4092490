#include "client/token.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "client/user_input.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

#define TOKEN_PREFIX "sqb1."

enum {
    CHECKSUM_CHARS = 8,
    TOKEN_FILE_BYTES = 65536,
};

const char *token_command(Guest kind)
{
    static const char *const COMMANDS[] = {
        [GUEST_HOST] = "worker-shim host --join",
        [GUEST_LEAD] = "lead join",
        [GUEST_WORKER] = "worker-shim run --join",
    };
    return COMMANDS[kind];
}

void token_conceal(char **argv)
{
    for (; *argv; argv++) {
        char *token = strstr(*argv, TOKEN_PREFIX);
        if (token)
            memset(token, '*', strlen(token));
    }
}

static char *compute_checksum(const char *body, size_t size)
{
    char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, body, (gssize)size);
    checksum[CHECKSUM_CHARS] = '\0';
    return checksum;
}

/* Uses the URL-safe alphabet of base64, which needs no quoting in a shell, a URL or YAML. */
char *token_format(const Token *token)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    msgpack_encode(&TOKEN_TYPE, token, packed);
    g_autofree char *body = g_base64_encode(packed->data, packed->len);
    g_strdelimit(g_strdelimit(body, "+", '-'), "/", '_');
    body[strcspn(body, "=")] = '\0';
    g_autofree char *checksum = compute_checksum(body, strlen(body));
    return g_strconcat(TOKEN_PREFIX, body, ".", checksum, NULL);
}

static bool decode_token(const char *text, Token *token, Arena *arena)
{
    const char *body = text + strlen(TOKEN_PREFIX), *end = strchr(body, '.');
    g_autofree char *checksum = end ? compute_checksum(body, (size_t)(end - body)) : NULL;
    if (!checksum || end == body || !g_str_equal(checksum, end + 1))
        return false;
    int size = (int)(end - body);
    char *padded = arena_printf(arena, "%.*s%.*s", size, body, (4 - size % 4) % 4, "===");
    gsize packed_size;
    g_base64_decode_inplace(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &packed_size);
    return msgpack_decode(&TOKEN_TYPE, (Bytes){padded, packed_size}, token, arena, NULL) &&
           record_check(&TOKEN_TYPE, token, NULL) && (token->credentials.home || token->credentials.address);
}

/* A terminal or an email may have wrapped the token, and an editor may have added a byte order mark. */
static const char *without_spaces(const char *text, Arena *arena)
{
    g_auto(GStrv) pieces = g_strsplit_set(text + text_bom_size(text, SIZE_MAX), " \t\r\n", -1);
    return arena_take(arena, g_strjoinv("", pieces));
}

bool token_read(const char *given, Guest kind, Token *token, Arena *arena, GError **error)
{
    const char *text = without_spaces(given, arena);
    if (!g_str_has_prefix(text, TOKEN_PREFIX) &&
        (strchr(given, '/') || g_str_equal(given, "-") || g_file_test(given, G_FILE_TEST_EXISTS))) {
        Bytes content;
        if (!user_file_or_input(given, TOKEN_FILE_BYTES, &content, arena, error))
            return false;
        text = without_spaces(content.data, arena);
    }
    if (!g_str_has_prefix(text, TOKEN_PREFIX) || !decode_token(text, token, arena))
        return fail(error, ERROR_INVALID,
                    "the token is mangled: it is cut short, changed, or not a token; copy it again");
    return token->kind == kind || fail(error, ERROR_INVALID, "this token is for a %s: use it with `%s`",
                                       enum_name(&GUEST_TYPE, token->kind), token_command(token->kind));
}
