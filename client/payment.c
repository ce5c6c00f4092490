#include "client/payment.h"

#include "base/text.h"
#include "client/builtin.h"
#include "client/user_input.h"

#define SIGNS_FILE "launch/payment.yaml"

enum {
    DETAIL_BYTES = 500,
};

static const char *payment_words(Payment by, const char *whose, Arena *arena)
{
    if (by == PAYMENT_LOGIN || by == PAYMENT_CLOUD)
        return arena_printf(arena, "%s %s", whose, by == PAYMENT_LOGIN ? "login" : "cloud account");
    return by == PAYMENT_API_KEY ? "an API key" : "another account";
}

/* The variable or file that shows it, or NULL. */
static const char *find_sign(const PaymentSign *sign, Arena *arena)
{
    const char *value = sign->variable ? g_getenv(sign->variable) : NULL;
    if (!sign->file)
        return text_is_empty(value) || g_str_equal(value, "0") ? NULL : sign->variable;
    const char *shown = arena_printf(arena, "%s/%s", text_is_empty(value) ? sign->folder : value, sign->file);
    const char *path = user_path(shown, "/", arena);
    g_autoptr(Arena) secrets = arena_new();
    Bytes text;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        (sign->holding && (!user_file_read(path, LIMIT_FILE_BYTES, &text, secrets, NULL) ||
                           !g_regex_match_simple(sign->holding, text.data, G_REGEX_RAW, 0))))
        return NULL;
    return arena_take(arena, g_utf8_make_valid(shown, -1));
}

PaymentSigns payment_signs(Arena *arena)
{
    PaymentSigns known = {0};
    return builtin_decode(&PAYMENT_SIGNS_TYPE, SIGNS_FILE, &known, arena, NULL) ? known : (PaymentSigns){0};
}

Payer payment_judge(const PaymentSigns *known, AgentKind agent, const char *whose, Arena *arena)
{
    Payer payer = {
        .agent = agent, .by = PAYMENT_UNKNOWN, .detail = "not known; no login file or API key was found"};
    g_autoptr(GString) found = g_string_new(NULL);
    bool is_mixed = false;
    LIST_EACH (sign, known->signs) {
        const char *where = sign->agent == agent ? find_sign(sign, arena) : NULL;
        if (!where)
            continue;
        is_mixed |= found->len && payer.by != sign->by;
        payer.by = is_mixed ? PAYMENT_UNKNOWN : sign->by;
        g_string_append_printf(found, "%s%s (%s)", found->len ? " or " : "",
                               payment_words(sign->by, whose, arena), where);
        if (sign->wins)
            break;
    }
    if (is_mixed)
        g_string_append(found, ", as its settings say");
    if (found->len)
        payer.detail = arena_take(arena, text_clip(found->str, DETAIL_BYTES));
    return payer;
}
