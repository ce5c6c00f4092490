#include "lead/console/labels.h"

#include <inttypes.h>

#include "schemas/budget.h"

enum {
    WARNING_PERCENT = 70,
    FULL_PERCENT = 90,
    THOUSAND = 1000,
    MILLION = 1000000,
};

const char *label_spend(Maybe micro_usd, Maybe tokens, Arena *arena)
{
    if (micro_usd.set)
        return arena_printf(arena, "$%.2f", (double)micro_usd.value / MICRO_USD_PER_USD);
    if (!tokens.set)
        return NULL;
    if (tokens.value >= MILLION)
        return arena_printf(arena, "%.1fM tok", (double)tokens.value / MILLION);
    bool many = tokens.value >= THOUSAND;
    return arena_printf(arena, "%" PRId64 "%s tok", tokens.value / (many ? THOUSAND : 1), many ? "k" : "");
}

const char *label_context(const Member *member, Style *style, Arena *arena)
{
    int64_t percent = member->context_percent.value;
    *style = percent >= FULL_PERCENT ? STYLE_BAD : percent >= WARNING_PERCENT ? STYLE_WARNING : STYLE_PLAIN;
    return member->context_percent.set ? arena_printf(arena, "%" PRId64 "%%", percent) : NULL;
}

const char *label_note(const Member *member, Arena *arena)
{
    if (member->waiting_for)
        return arena_printf(arena, "waits for %s", member->waiting_for);
    if (member->spec.merges && !member->claim.task && !member->reason)
        return "built in: merges, and runs the gates";
    return member->claim.task && member->claim.phase == PHASE_WAIT ? "needs approval" : member->reason;
}

const char *label_number(int64_t number, Arena *arena)
{
    return number ? arena_printf(arena, "%" PRId64, number) : NULL;
}

void label_put(Pen *pen, Style style, const char *text)
{
    if (!text)
        return;
    pen_put(pen, STYLE_FAINT, paint_symbol(" · ", " - "));
    pen_line(pen, style, text);
}
