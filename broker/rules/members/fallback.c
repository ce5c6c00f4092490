#include "broker/rules/members/fallback.h"

#include "base/text.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/placement.h"
#include "broker/rules/members/rate_limit.h"
#include "schemas/tiers.h"

enum {
    MAX_FALLBACKS = 8,
    MAX_SWITCHES_KEPT = 64,
    /* The most rows of each table that a hand-over reads. */
    MAX_ROWS = 2000,
    MAX_NOTES = 50,
    TRANSCRIPT_BYTES = 16384,
    MESSAGES_BYTES = 65536,
};

bool fallback_check_spec(const MemberSpec *spec, GError **error)
{
    if (spec->fallback.len && !agent_converses(spec->agent))
        return fail(error, ERROR_INVALID, "%s: a %s agent reports no limits, so it takes no fallback",
                    spec->name, spec->agent);
    if (spec->fallback.len > MAX_FALLBACKS)
        return fail(error, ERROR_LIMIT, "%s: a member has at most %d fallbacks", spec->name, MAX_FALLBACKS);
    LIST_EACH (fallback, spec->fallback)
        if (agent_is_shell(fallback->agent) || agent_needs_argv(fallback->agent))
            return fail(error, ERROR_INVALID, "%s: `%s` names no program, so it cannot be a fallback",
                        spec->name, fallback->agent);
    return true;
}

/* A model that a task names belongs to the member's first agent, so only its tier carries over. */
static const char *model_after_switch(Context *ctx, const MemberSpec *spec, const char *first_agent,
                                      const TaskSpec *task)
{
    PairList tiers = team_charter(ctx)->tiers;
    Tier tier = tier_of_model(tiers, first_agent, task->model, ctx->arena);
    /* A fallback to the same agent exists only to change the model, so the fallback's model is used. */
    const char *model =
        tier && !agent_is(spec->agent, first_agent) ? tier_model(tiers, spec->agent, tier, ctx->arena) : NULL;
    return model ? model : spec->model;
}

const char *member_task_model(Context *ctx, const Member *member, const TaskSpec *task)
{
    if (!task->model)
        return member->spec.model;
    return member->switching.first_agent
               ? model_after_switch(ctx, &member->spec, member->switching.first_agent, task)
               : task_model(team_charter(ctx)->tiers, &member->spec, task, ctx->arena);
}

const char *member_next_model(Context *ctx, const Member *member)
{
    return member->claim.task ? member_task_model(ctx, member, &task_get(ctx, member->claim.task)->spec)
                              : member->spec.model;
}

/* Returns a copy of the member as it would be on this fallback. */
static Member member_after_switch(Context *ctx, const Member *member, const Fallback *fallback)
{
    Member after = *member;
    after.spec = member_on_fallback(&member->spec, fallback);
    after.switching.first_agent =
        member->switching.first_agent ? member->switching.first_agent : member->spec.agent;
    LIST_EACH (other, member->spec.fallback)
        if (other != fallback)
            *LIST_PUSH(ctx->arena, &after.spec.fallback) = *other;
    return after;
}

static const char *why_cannot_switch(Context *ctx, const Member *after)
{
    const char *refusal = NULL;
    if (after->host_id)
        refusal = host_refusal(ctx, host_get(ctx, after->host_id), after);
    else
        best_host_for(ctx, after, &refusal);
    const RateLimit *limit = rate_limit_for(ctx, after);
    if (refusal || !limit || !limit->lasts)
        return refusal;
    return arena_printf(ctx->arena, "%s has a limit too", after->spec.agent);
}

static void record_switch(Context *ctx, Member *after, const Member *before, const char *cause)
{
    SwitchList earlier = before->switching.switches;
    after->switching.switches = (SwitchList){0};
    /* The oldest switch is dropped if the list is full. */
    for (size_t i = earlier.len >= MAX_SWITCHES_KEPT; i < earlier.len; i++)
        *LIST_PUSH(ctx->arena, &after->switching.switches) = earlier.items[i];
    *LIST_PUSH(ctx->arena, &after->switching.switches) = (Switch){.from = before->spec.agent,
                                                                  .to = after->spec.agent,
                                                                  .task = before->claim.task,
                                                                  .at = ctx->command->now};
    const char *model = member_next_model(ctx, after);
    const char *text = arena_printf(ctx->arena, "from %s to %s%s%s, because of %s", before->spec.agent,
                                    after->spec.agent, model ? " with " : "", model ? model : "", cause);
    event_add(ctx, (Event){.type = EVENT_MEMBER_FELL_BACK,
                           .member = after->spec.name,
                           .task = after->claim.task,
                           .text = text});
    mail_notify_lead(ctx, arena_printf(ctx->arena, "%s falls back %s", after->spec.name, text));
}

bool fallback_switch(Context *ctx, Member *member, const char *cause, const char **obstacle)
{
    if (member_is_leaving(member) || ctx->team->state == TEAM_STOPPING || ctx->team->state == TEAM_ARCHIVED)
        return false;
    LIST_EACH (fallback, member->spec.fallback) {
        Member after = member_after_switch(ctx, member, fallback);
        if ((*obstacle = why_cannot_switch(ctx, &after)))
            continue;
        record_switch(ctx, &after, member, cause);
        after.switching.switch_renewal = ++after.renewals;
        after.switching.handover_due = true;
        /* The new conversation is empty, so it needs no relay. */
        after.context_percent = (Maybe){0};
        after.conversation.relay_due = NULL;
        after.conversation.carried = after.conversation.working_since = 0;
        *member = after;
        ctx->pending.review_lanes = true;
        return true;
    }
    return false;
}

/*
 * The end of the member's output. Prompts are left out, because the new agent is told the task and the
 * messages again.
 */
static const char *transcript_tail(Context *ctx, const Member *member)
{
    int64_t last = store_get_number(ctx->store, TEAM_KEY(ctx, TABLE_TRANSCRIPT_ENDS, member->id));
    TextList pieces = {0};
    size_t size = 0;
    for (int64_t seq = last; seq > MAX(last - MAX_ROWS, 0) && size < TRANSCRIPT_BYTES; seq--) {
        Entry entry;
        record_read(ctx, TEAM_KEY(ctx, TABLE_TRANSCRIPTS, member->id, seq), &ENTRY_TYPE, &entry);
        if (entry.type != ENTRY_OUTPUT || !entry.text)
            continue;
        *LIST_PUSH(ctx->arena, &pieces) = entry.text;
        size += strlen(entry.text);
    }
    char *text = arena_alloc(ctx->arena, size + 1), *end = text;
    while (pieces.len)
        end = g_stpcpy(end, pieces.items[--pieces.len]);
    return size ? text_tail(text, TRANSCRIPT_BYTES) : NULL;
}

/*
 * The latest messages that the member sent or read. Unread ones are left out, because they are still in its
 * inbox.
 */
static MessageList recent_messages(Context *ctx, const Member *member)
{
    MessageList newest_first = {0}, messages = {0};
    size_t bytes_left = MESSAGES_BYTES;
    for (int64_t id = ctx->team->messages; bytes_left && id > MAX(ctx->team->messages - MAX_ROWS, 0); id--) {
        const Message *message = message_get(ctx, id);
        bool was_read = message->recipient == member->id && message->state == RECEIPT_READ;
        if ((!was_read && message->sender != member->id) || !message->text ||
            (message->type != MAIL_MESSAGE && message->type != MAIL_BROADCAST))
            continue;
        Message *kept = LIST_PUSH(ctx->arena, &newest_first);
        *kept = *message;
        kept->text = arena_take(ctx->arena, text_clip(message->text, MESSAGES_BYTES));
        bytes_left -= MIN(bytes_left, strlen(kept->text));
    }
    while (newest_first.len)
        *LIST_PUSH(ctx->arena, &messages) = newest_first.items[--newest_first.len];
    return messages;
}

static TextList notes_written_by(Context *ctx, const Member *member)
{
    TextList paths = {0};
    Scan scan = scan_all(TEAM_KEY(ctx, TABLE_FILES));
    for (int rows = 0; rows < MAX_ROWS && paths.len < MAX_NOTES && scan_next(ctx->store, &scan); rows++) {
        StateFile file;
        record_read(ctx, scan.key, &STATE_FILE_TYPE, &file);
        if (g_strcmp0(file.by, member->spec.name) == 0)
            *LIST_PUSH(ctx->arena, &paths) = file.path;
    }
    return paths;
}

const EarlierWork *fallback_handover(Context *ctx, const Member *member)
{
    EarlierWork *handover = ARENA_NEW(ctx->arena, EarlierWork);
    *handover = (EarlierWork){.transcript = transcript_tail(ctx, member),
                              .messages = recent_messages(ctx, member),
                              .notes = notes_written_by(ctx, member)};
    return handover->transcript || handover->messages.len || handover->notes.len ? handover : NULL;
}
