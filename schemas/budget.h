/* Budgets, as in `2Mtok` or `5usd`, and the prices that turn tokens into money. */
#pragma once

#include "schemas/protocol.h"

#define MICRO_USD_PER_USD 1e6

typedef struct {
    bool is_money;
    int64_t amount; /* tokens, or millionths of a dollar */
} Budget;

bool budget_parse(const char *text, Budget *budget, GError **error);
bool budget_is_used_up(const Allowance *allowance);
/* Returns a text such as `0.0123usd`. The caller frees it with g_free. */
char *money_format(int64_t micro_usd);

/* Dollars for a million tokens, which is also millionths of a dollar for one. */
typedef struct {
    double input, output, cached;
} Price;

/* Reads INPUT/OUTPUT or INPUT/OUTPUT/CACHED. */
bool price_parse(const char *text, Price *price, GError **error);
/* Finds the team's price for the member's model, or else for its agent. Returns false if there is none. */
bool price_find(const TeamSpec *team, const MemberSpec *member, Price *price);

/*
 * The broker makes the following checks. The lead makes them too, so that a mistake shows before the
 * proposal.
 */
bool budget_check_team(const TeamSpec *team, GError **error);
/*
 * Checks that a budget, which may be NULL, is well formed. If it is in money, the member's cost must be
 * known.
 */
bool budget_check_countable(const TeamSpec *team, const char *text, const MemberSpec *member, GError **error);
/* Like budget_check_countable, for a budget of this member alone. The agent must also report its usage. */
bool budget_check_individual(const TeamSpec *team, const char *text, const MemberSpec *member,
                             GError **error);
/* Checks the member against both its own budget and the team's. */
bool budget_check_member(const TeamSpec *team, const MemberSpec *member, GError **error);
