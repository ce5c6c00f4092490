#include "tests/sim/trace.h"

#include <stdio.h>

#include "broker/rules/core/tables.h"
#include "schemas/codec/json.h"

void trace_note(const World *world, const char *note)
{
    if (world->traces)
        printf("%" PRId64 ": %s\n", world->step, note);
}

/* A message's sending has no row, and a run of receipts is shown by its first. */
static void trace_events(const Change *change, const TeamRecords *team, Arena *arena)
{
    const TeamRecords *before = team_in(change->before, team->team.id);
    Key events = KEY(team->team.id, TABLE_EVENTS);
    SCAN_EACH (scan, change->store,
               scan_after(events, key_with_number(events, before ? before->team.events : 0))) {
        EventRow row;
        store_get(change->store, scan.key, &EVENT_ROW_TYPE, &row, arena);
        Event event = row.event;
        event.message = row.messages.len ? row.messages.items[0] : event.message;
        printf("      team %" PRId64 " %s member=%s task=%" PRId64 " message=%" PRId64 " %s\n", team->team.id,
               enum_name(&EVENT_KIND_TYPE, event.type), event.member ? event.member : "", event.task,
               event.message, event.text ? event.text : "");
    }
}

void trace_change(const Change *change)
{
    const Call *call = change->packet->call;
    if (!change->world->traces || !OPS[call->op].writes)
        return;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(json_t) request = json_encode(OPS[call->op].request, call->request);
    const Member *member = change_worker(change, NULL);
    const char *caller = call->actor ? enum_name(&CALLER_TYPE, call->actor->kind) : "broker";
    printf("%" PRId64 ": %s%s %s %s\n", change->world->step, member ? member->spec.name : caller,
           call->verdict ? " repeats" : "", OPS[call->op].name,
           arena_take(arena, json_print(request, false)));
    if (change->applied->reply.code)
        printf("      %s: %s\n", change->applied->reply.code, change->applied->reply.message);
    if (!change->after)
        return;
    LIST_EACH (team, change->after->teams)
        trace_events(change, team, arena);
}
