/* What a lead does about audits. */
#include "tests/sim/chance.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

AuditTerms any_audit_terms(World *world)
{
    return (AuditTerms){.schedule = percent(world, 70) ? "cron" : NULL,
                        .alert_on = percent(world, 50) ? ALERT_ON_CHANGE : ALERT_ON_UNSET,
                        .awaits_report = percent(world, 50)};
}

void audits_manage(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    if (percent(world, 40))
        ask(actor, team->team.id, OP_AUDIT_ACKNOWLEDGE, &(AuditAcknowledge){0}, NULL);
    else if (percent(world, 40))
        ask(actor, 0, OP_AUDIT_SILENCE,
            &(AuditSilence){"disk", "*", .duration = percent(world, 70) ? between(world, 1, 3000) : 0}, NULL);
    else if (percent(world, 50))
        ask(actor, 0, OP_LIST_CHECKS, &(ListChecks){0}, NULL);
    else
        ask(actor, 0, OP_LIST_HISTORY, &(ListHistory){.limit = between(world, 1, 5)}, NULL);
}
