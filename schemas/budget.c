#include "schemas/budget.h"

#include "base/error.h"

#define MAX_AMOUNT 1e15
#define NUMBER "(\\d+(?:\\.\\d+)?|\\.\\d+)"

/* Returns the pattern's groups, from index 1, or NULL if it does not match. An unmatched group is empty. */
static GStrv match_groups(const char *pattern, const char *text)
{
    GStrv parts = g_regex_split_simple(pattern, text, G_REGEX_CASELESS, 0);
    if (g_strv_length(parts) > 1)
        return parts;
    g_strfreev(parts);
    return NULL;
}

bool budget_parse(const char *text, Budget *budget, GError **error)
{
    static const struct {
        const char *name;
        double size;
    } UNITS[] = {{"tok", 1}, {"ktok", 1e3}, {"mtok", 1e6}, {"gtok", 1e9}, {"usd", MICRO_USD_PER_USD}};
    g_auto(GStrv) parts = match_groups("^\\s*" NUMBER "\\s*(usd|[kmg]?tok)(?:ens?)?\\s*$", text);
    for (size_t i = 0; parts && i < G_N_ELEMENTS(UNITS); i++) {
        double amount = g_ascii_strtod(parts[1], NULL) * UNITS[i].size + 0.5;
        if (g_ascii_strcasecmp(parts[2], UNITS[i].name) != 0 || amount < 1 || amount > MAX_AMOUNT)
            continue;
        *budget = (Budget){g_str_equal(UNITS[i].name, "usd"), (int64_t)amount};
        return true;
    }
    return fail(error, ERROR_INVALID, "'%.80s' is not a budget, such as 500ktok, 2Mtok or 5usd", text);
}

bool budget_is_used_up(const Allowance *allowance)
{
    Budget budget;
    return allowance->granted && budget_parse(allowance->granted, &budget, NULL) &&
           allowance->spent >= budget.amount;
}

char *money_format(int64_t micro_usd)
{
    double usd = (double)micro_usd / MICRO_USD_PER_USD;
    g_autofree char *number = g_malloc(G_ASCII_DTOSTR_BUF_SIZE);
    return g_strconcat(g_ascii_formatd(number, G_ASCII_DTOSTR_BUF_SIZE, usd < 1 ? "%.4f" : "%.2f", usd),
                       "usd", NULL);
}

bool price_parse(const char *text, Price *price, GError **error)
{
    g_auto(GStrv) parts = text ? match_groups("^" NUMBER "/" NUMBER "(?:/" NUMBER ")?$", text) : NULL;
    if (!parts)
        return fail(error, ERROR_INVALID,
                    "'%.80s' is not a price; give the dollars for a million tokens as INPUT/OUTPUT or "
                    "INPUT/OUTPUT/CACHED, such as 1.25/10/0.125",
                    text ? text : "");
    *price = (Price){g_ascii_strtod(parts[1], NULL), g_ascii_strtod(parts[2], NULL),
                     g_ascii_strtod(parts[3] && *parts[3] ? parts[3] : parts[1], NULL)};
    return true;
}

static bool find_named_price(const TeamSpec *team, const char *name, Price *price)
{
    LIST_EACH (pair, team->prices)
        if (name && g_ascii_strcasecmp(pair->name, name) == 0)
            return price_parse(pair->value, price, NULL);
    return false;
}

bool price_find(const TeamSpec *team, const MemberSpec *member, Price *price)
{
    return find_named_price(team, member->model, price) || find_named_price(team, member->agent, price);
}

bool budget_check_team(const TeamSpec *team, GError **error)
{
    LIST_EACH (pair, team->prices)
        if (!price_parse(pair->value, &(Price){0}, error))
            return false;
    return !team->budget || budget_parse(team->budget, &(Budget){0}, error);
}

bool budget_check_countable(const TeamSpec *team, const char *text, const MemberSpec *member, GError **error)
{
    Budget budget = {0};
    if (text && !budget_parse(text, &budget, error))
        return false;
    LIST_EACH (fallback, member->fallback) {
        MemberSpec on_fallback = member_on_fallback(member, fallback);
        if (!budget_check_countable(team, text, &on_fallback, error))
            return false;
    }
    const char *agent = member->agent;
    return !budget.is_money || !member->costless || price_find(team, member, &(Price){0}) ||
           fail(error, ERROR_INVALID,
                "%s: %s does not report its cost, so a budget of %s cannot be kept; give the budget in "
                "tokens, or make the team with `--price %s=INPUT/OUTPUT`",
                member->name, agent, text, member->model ? member->model : agent);
}

bool budget_check_individual(const TeamSpec *team, const char *text, const MemberSpec *member, GError **error)
{
    if (text && !agent_converses(member->agent))
        return fail(error, ERROR_INVALID,
                    "%s: a %s agent does not report what it uses, so it takes no budget", member->name,
                    member->agent);
    return budget_check_countable(team, text, member, error);
}

bool budget_check_member(const TeamSpec *team, const MemberSpec *member, GError **error)
{
    return budget_check_individual(team, member->budget, member, error) &&
           budget_check_countable(team, team->budget, member, error);
}
