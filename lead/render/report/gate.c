#include "lead/render/report/gate.h"

#include "lead/render/listing.h"

GateStanding gate_standing(const GateResult *gate, Arena *arena)
{
    GateStanding standing = {STYLE_WARNING, "unconfirmed", "for lack of a writing task that passed it"};
    if (gate->merged == GATE_STATUS_FAILED)
        standing = (GateStanding){STYLE_BAD, "failed", "on the merged result"};
    else if (gate->merged)
        standing = (GateStanding){STYLE_GOOD, "passed", "on the merged result"};
    else if (gate->passed)
        standing = (GateStanding){
            STYLE_GOOD, "passed",
            arena_printf(arena, "in %s", arena_take(arena, count_describe(gate->passed, "writing task")))};
    if (gate->fails_on_base)
        standing.detail = arena_printf(arena, "%s; it fails on the base commit", standing.detail);
    return standing;
}
