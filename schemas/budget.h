/* Budgets, as in `2Mtok` or `5usd`, and the prices that turn tokens into money. */
#pragma once

#include "schemas/protocol.h"

#define MICRO_USD 1e6

typedef struct {
    bool is_money;
    int64_t amount; /* tokens, or millionths of a dollar */
} Budget;

bool budget_parse(const char *text, Budget *budget, GError **error);
/* As in `0.0123usd`. The caller frees it with g_free. */
char *money_format(int64_t micro_usd);

/* Dollars for a million tokens, which is also millionths of a dollar for one. */
typedef struct {
    double input, output, cached;
} Price;

static inline bool agent_reports_cost(AgentKind kind)
{
    return kind != AGENT_CODEX && kind != AGENT_GEMINI;
}

/* Reads INPUT/OUTPUT or INPUT/OUTPUT/CACHED. */
bool price_parse(const char *text, Price *price, GError **error);
/* The team's price for the member's model, or else for its agent. False if there is none. */
bool price_find(const TeamSpec *team, const MemberSpec *member, Price *price);
