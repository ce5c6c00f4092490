#include "client/payment.h"

#include "base/text.h"
#include "client/user_input.h"

enum {
    DETAIL_BYTES = 500,
};

static const char *describe_payment(Payment by, const char *whose, Arena *arena)
{
    if (by == PAYMENT_LOGIN || by == PAYMENT_CLOUD)
        return arena_printf(arena, "%s %s", whose, by == PAYMENT_LOGIN ? "login" : "cloud account");
    return by == PAYMENT_API_KEY ? "an API key" : "another account";
}

static void add_from_file(const AgentDescriptor *agent, const PaymentSign *sign, AccountList *accounts,
                          Arena *arena)
{
    const char *display_path = arena_printf(arena, "%s/%s", agent_state_folder(agent, arena),
                                            sign->holding ? agent->login_file : agent->state_config);
    const char *path = user_path(display_path, "/", arena);
    g_autoptr(Arena) secret_arena = arena_new();
    g_autoptr(GRegex) regex =
        g_regex_new(sign->holding ? sign->holding : sign->setting, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    Bytes text;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !user_file_read(path, LIMIT_FILE_BYTES, &text, secret_arena, NULL))
        return;
    for (g_regex_match(regex, text.data, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        char *provider = g_match_info_fetch(match, 1);
        *LIST_PUSH(arena, accounts) =
            (Account){sign->by, display_path, provider ? arena_take(arena, provider) : NULL, sign->method};
        if (!provider)
            return;
    }
}

AccountList payment_accounts(const AgentDescriptor *agent, Arena *arena)
{
    AccountList accounts = {0};
    LIST_EACH (sign, agent->login_signs) {
        size_t previous_count = accounts.len;
        if (sign->variable && text_is_on(g_getenv(sign->variable)))
            *LIST_PUSH(arena, &accounts) = (Account){sign->by, sign->variable, .method = sign->method};
        else if (sign->holding ? agent->logins.len : sign->setting && agent->configs.len)
            add_from_file(agent, sign, &accounts, arena);
        if (sign->wins && accounts.len > previous_count)
            return accounts;
    }
    LIST_EACH (secrets, agent->secrets)
        LIST_EACH (variable, secrets->variables)
            if (secrets->provider && text_is_on(g_getenv(*variable)))
                *LIST_PUSH(arena, &accounts) =
                    (Account){PAYMENT_API_KEY, *variable, .provider = secrets->provider};
    return accounts;
}

Payer payment_describe(const AgentDescriptor *agent, const char *whose, Arena *arena)
{
    Payer payer = {.agent = agent->name,
                   .by = PAYMENT_UNKNOWN,
                   .detail = "not known; no login file or API key was found"};
    g_autoptr(GString) detail_text = g_string_new(NULL);
    bool is_mixed = false;
    AccountList accounts = payment_accounts(agent, arena);
    LIST_EACH (account, accounts) {
        is_mixed |= detail_text->len && payer.by != account->by;
        payer.by = is_mixed ? PAYMENT_UNKNOWN : account->by;
        g_string_append_printf(detail_text, "%s%s%s%s (%s)", detail_text->len ? " or " : "",
                               describe_payment(account->by, whose, arena), account->provider ? " for " : "",
                               account->provider ? account->provider : "", account->where);
    }
    if (accounts.len && agent->opencode_config)
        g_string_append_printf(detail_text, "%s, unless its model or settings name another",
                               accounts.len > 1 ? ": the first" : "");
    else if (is_mixed)
        g_string_append(detail_text, ", as its settings say");
    if (detail_text->len)
        payer.detail = arena_take(
            arena, text_clip(arena_take(arena, g_utf8_make_valid(detail_text->str, -1)), DETAIL_BYTES));
    return payer;
}
