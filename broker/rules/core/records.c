#include "broker/rules/core/records.h"
#include "base/suggest.h"
#include "broker/rules/core/walk.h"
#include "schemas/names.h"

Team *team_get(Context *ctx, int64_t id)
{
    Team *team = record_load(ctx, SHORT_KEY(NO_TEAM, TABLE_TEAMS, id), &TEAM_TYPE, ABSENT_IS_DAMAGE);
    const MailCounters *counters = mail_counters(ctx, id);
    team->events = MAX(team->events, counters->events);
    team->messages = MAX(team->messages, counters->messages);
    team->notes.chronicled = MAX(team->notes.chronicled, counters->chronicled);
    return team;
}

void team_enter(Context *ctx, int64_t id)
{
    if (ctx->team && ctx->team->id == id)
        return;
    if (ctx->team)
        team_settle(ctx);
    ctx->team = team_get(ctx, id);
    ctx->pending = (PendingWork){0};
    slice_begin(ctx);
    unfinished_take_up(ctx);
}

Key team_name_key(Context *ctx, const char *name)
{
    return key_with_hash(KEY(NO_TEAM, TABLE_TEAM_NAMES), context_fold_name(ctx, name));
}

TeamView team_view(Context *ctx, const Team *team)
{
    const Mailbox *lead_mailbox = record_ensure(ctx, KEY(team->id, TABLE_MAILBOXES, LEAD_ID), &MAILBOX_TYPE);
    Charter charter = *(Charter *)record_need(ctx, KEY(team->id, TABLE_CHARTER), &CHARTER_TYPE);
    /* The notify command often holds a webhook's secret, which a worker's host does not need. */
    charter.notify = ctx->self ? NULL : charter.notify;
    charter.reserves = ctx->self ? (MemberSpecList){0} : charter.reserves;
    /* A view names an owner only if that is someone else, whose paths and commands the caller must not use.
     */
    Team shown = *team;
    shown.owner = g_strcmp0(team->owner, caller_person_key(ctx)) == 0 ? NULL : team->owner;
    return (TeamView){
        .team = shown,
        .charter = charter,
        .host_key = host_get(ctx, team->host)->key,
        .host_is_near = host_is_near(ctx, host_get(ctx, team->host)),
        .unread = lead_mailbox->unread,
    };
}

bool broker_check_member_limit(Context *ctx, int64_t more_members, GError **error)
{
    return root_get(ctx)->live_members + more_members <= LIMIT_BROKER_WORKERS ||
           fail(error, ERROR_LIMIT, "a broker is limited to %d workers in all its live teams",
                (int)LIMIT_BROKER_WORKERS);
}

Member *deputy_of_team(Context *ctx)
{
    Member *member = ctx->team->deputy ? member_get(ctx, ctx->team->deputy) : NULL;
    return member && member->spec.leads && !member_has_ended(member) ? member : NULL;
}

bool host_is_near(Context *ctx, const Host *host)
{
    return host->state != HOST_REVOKED && g_strcmp0(host->lead_key, ctx->caller.key) == 0;
}

/* No valid name is cut short, so a longer text cannot match a name that it begins with. */
Key member_name_key(int64_t team, const char *name)
{
    g_autofree char *folded = name_fold(name);
    Key prefix = KEY(team, TABLE_MEMBER_NAMES);
    return key_with_text(prefix, folded, strnlen(folded, KEY_CAPACITY - prefix.size));
}

Member *member_find(Context *ctx, const char *name, GError **error)
{
    int64_t found = store_get_number(ctx->store, member_name_key(ctx->team->id, name));
    if (found)
        return member_get(ctx, found);
    Suggestion nearest = {.typed = name};
    for (int64_t id = 1; id <= ctx->team->members; id++)
        suggestion_consider(&nearest, member_get(ctx, id)->spec.name);
    error_set(error, ERROR_NOT_FOUND, "team %s has no member named '%.80s'%s", ctx->team->spec.name, name,
              arena_take(ctx->arena, suggestion_phrase(&nearest)));
    return NULL;
}

void member_event(Context *ctx, const Member *member, EventKind kind, const char *text)
{
    event_add(ctx, (Event){.type = kind, .member = member->spec.name, .text = text});
}
