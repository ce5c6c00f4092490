#include "lead/roles/payers.h"

#include "base/text.h"
#include "client/user_input.h"
#include "lead/builtin.h"
#include "lead/host_finder.h"
#include "schemas/names.h"

#define SIGNS_FILE "launch/payment.yaml"

static const char *const PAYMENT_WORDS[] = {
    [PAYMENT_LOGIN] = "your login",
    [PAYMENT_API_KEY] = "an API key",
    [PAYMENT_CLOUD] = "your cloud account",
    [PAYMENT_UNKNOWN] = "another account",
};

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

static void judge_here(Payer *payer, Arena *arena)
{
    PaymentSigns known = {0};
    if (!builtin_decode(&PAYMENT_SIGNS_TYPE, SIGNS_FILE, &known, arena, NULL))
        known.signs.len = 0;
    g_autoptr(GString) found = g_string_new(NULL);
    bool is_mixed = false;
    LIST_EACH (sign, known.signs) {
        const char *where = sign->agent == payer->agent ? find_sign(sign, arena) : NULL;
        if (!where)
            continue;
        is_mixed |= found->len && payer->by != sign->by;
        payer->by = is_mixed ? PAYMENT_UNKNOWN : sign->by;
        g_string_append_printf(found, "%s%s (%s)", found->len ? " or " : "", PAYMENT_WORDS[sign->by], where);
        if (sign->wins)
            break;
    }
    payer->detail = found->len
                        ? arena_printf(arena, "%s%s", found->str, is_mixed ? ", as its settings say" : "")
                        : "not known; no login file or API key was found";
}

static Payer payer_on(const char *host, const MemberSpec *member, Arena *arena)
{
    Payer payer = {host, member->agent, PAYMENT_UNKNOWN, NULL};
    if (!agent_program(member->agent))
        payer.detail = "not known; that is up to the program";
    else if (!name_equal(host, LOCAL_HOST))
        payer.detail = "not known from here; a host uses its own login or key, and gets none of yours";
    else
        judge_here(&payer, arena);
    return payer;
}

static TextList hosts_of(Invocation *lead, const MemberSpec *member)
{
    HostFinder finder = host_finder(lead, true);
    TextList hosts = {0};
    return hosts_resolve(&finder, member->hosts, &hosts, lead->arena, NULL) ? hosts : member->hosts;
}

PayerList payers_find(Invocation *lead, MemberSpecList members)
{
    g_autoptr(GHashTable) selectors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    PayerList payers = {0};
    LIST_EACH (member, members) {
        if (!member->agent || member->agent == AGENT_SHELL)
            continue;
        GString *selector = g_string_new(enum_name(&AGENT_KIND_TYPE, member->agent));
        LIST_EACH (term, member->hosts)
            g_string_append_printf(selector, ",%s", *term);
        if (!g_hash_table_add(selectors, g_string_free(selector, FALSE)))
            continue;
        TextList hosts = hosts_of(lead, member);
        LIST_EACH (host, hosts)
            if (g_hash_table_add(places, g_strdup_printf("%d %s", member->agent, *host)))
                *LIST_PUSH(lead->arena, &payers) = payer_on(*host, member, lead->arena);
    }
    return payers;
}
