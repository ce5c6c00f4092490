#include "broker/rules/sessions/conversation.h"

#include "base/clock.h"
#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/scratchpad.h"
#include "broker/rules/members/member.h"
#include "broker/rules/sessions/notes.h"
#include "schemas/names.h"
#include "schemas/session_files.h"

#define DEFAULT_RELAY_AFTER (2 * HOUR)

enum {
    DEFAULT_COMPACT_EVERY = 5,
    DEFAULT_RELAY_ABOVE_PERCENT = 70,
    /* These numbers, in tokens, estimate how full the context is for an agent that does not report it. */
    WINDOW_TOKENS = 200000,
    BASE_TOKENS = 20000,
    TOKENS_PER_TASK = 20000,
    TOKENS_FREED_BY_COMPACTION = 40000,
    PERCENT = 100,
    NOTE_BYTES = 32768,
};

static bool reports_context(const Member *member)
{
    return member->context_percent.set && !member->conversation.context_estimated;
}

static void estimate_context(Context *ctx, Member *member)
{
    if (!ctx->team->spec.session || agent_is_shell(member->spec.agent) || reports_context(member))
        return;
    member->context_percent =
        some(MIN((BASE_TOKENS + member->conversation.carried) * PERCENT / WINDOW_TOKENS, PERCENT));
    member->conversation.context_estimated = true;
}

static void note_work_began(Context *ctx, Member *member)
{
    if (!member->conversation.working_since)
        /* The time is at least 1, because 0 means that the member has not worked yet. */
        member->conversation.working_since = MAX(ctx->command->clock, 1);
}

static void mark_relay_due(Context *ctx, Member *member, const char *why)
{
    if (member->conversation.relay_due)
        return;
    member->conversation.relay_due = why;
    member->conversation.relay_mark = ctx->team->scratchpad;
}

/*
 * This is called only when the member has work, because an idle agent costs nothing however old its
 * conversation is.
 */
static void consider_relay(Context *ctx, Member *member)
{
    const SessionTerms *terms = &ctx->team->spec.terms;
    int64_t since = member->conversation.working_since, percent = member->context_percent.value;
    int64_t relay_after = terms->relay_after ? terms->relay_after : DEFAULT_RELAY_AFTER;
    if (!ctx->team->spec.session || ctx->team->state != TEAM_RUNNING || !since ||
        agent_is_shell(member->spec.agent))
        return;
    if (percent > (terms->relay_above ? terms->relay_above : DEFAULT_RELAY_ABOVE_PERCENT))
        mark_relay_due(ctx, member,
                       arena_printf(ctx->arena, "its context is at %s%" PRId64 " %%",
                                    member->conversation.context_estimated ? "~" : "", percent));
    else if (ctx->command->clock - since >= relay_after)
        mark_relay_due(
            ctx, member,
            arena_printf(ctx->arena, "it has worked for %s", context_format_duration(ctx, relay_after)));
}

void conversation_on_claim(Context *ctx, Member *member)
{
    consider_relay(ctx, member);
    note_work_began(ctx, member);
    member_changed(ctx, member);
}

void conversation_on_task_end(Context *ctx, Member *member)
{
    int64_t compact_every = ctx->team->spec.terms.compact_every;
    member->conversation.carried += TOKENS_PER_TASK;
    member->compacts_asked +=
        ++member->conversation.served % (compact_every ? compact_every : DEFAULT_COMPACT_EVERY) == 0;
    estimate_context(ctx, member);
    consider_relay(ctx, member);
    member_changed(ctx, member);
}

static void count_compaction(Context *ctx, Member *member)
{
    member->compactions++;
    member->conversation.carried = MAX(member->conversation.carried - TOKENS_FREED_BY_COMPACTION, 0);
    member_event(ctx, member, EVENT_MEMBER_COMPACTED, NULL);
    estimate_context(ctx, member);
}

void conversation_on_usage(Context *ctx, Member *member, const UsageReport *usage)
{
    if (usage->context_percent.set) {
        member->context_percent = usage->context_percent;
        member->conversation.context_estimated = false;
    }
    if (usage->compacted)
        count_compaction(ctx, member);
}

static const char *clip_note(Context *ctx, const char *note)
{
    const char *text = arena_take(ctx->arena, text_clip(note ? note : "", NOTE_BYTES)), *end = text;
    bool in_word = false;
    for (int words = 0; *end; end = g_utf8_next_char(end)) {
        bool is_blank = g_unichar_isspace(g_utf8_get_char(end));
        if (!is_blank && !in_word && ++words > RELAY_NOTE_WORDS)
            break;
        in_word = !is_blank;
    }
    const char *kept = g_strstrip(arena_take(ctx->arena, g_strndup(text, (size_t)(end - text))));
    return *kept ? arena_printf(ctx->arena, "%s\n", kept) : NULL;
}

static bool save_note(Context *ctx, const Member *member, const char *path, const char *note)
{
    const char *text = clip_note(ctx, note);
    return text && scratchpad_write(ctx, path, text, member->spec.name, NULL);
}

static void start_new_conversation(Member *member)
{
    member->renewals++;
    if (reports_context(member))
        member->context_percent = some(0);
}

static void compact_with_summary(Context *ctx, Member *member, const char *summary)
{
    const char *path = arena_printf(ctx->arena, SUMMARY_PATTERN, member->spec.name);
    bool saved = save_note(ctx, member, path, summary);
    /* If no summary could be saved, the agent keeps its conversation. */
    if (!saved && agent_converses(member->spec.agent))
        return;
    member->conversation.summarised |= saved;
    start_new_conversation(member);
    count_compaction(ctx, member);
}

/* The relay happens even without a note, because the conversation may be too full to write one. */
static void finish_relay(Context *ctx, Member *member, const char *note)
{
    const char *name = member->spec.name, *path = arena_printf(ctx->arena, RELAY_NOTE_PATTERN, name);
    StateFile own_note;
    /* If the agent wrote its note to the scratchpad after the relay became due, that note is used. */
    if (scratchpad_read(ctx, path, &own_note) && own_note.revision > member->conversation.relay_mark &&
        name_equal(own_note.by, name))
        note = own_note.content;
    if (save_note(ctx, member, path, note))
        member->conversation.summarised = false;
    else
        session_notes_error(ctx, name, 0,
                            "it wrote no relay note, so its successor starts from what there was");
    member->relays++;
    member_event(ctx, member, EVENT_MEMBER_RELAYED, member->conversation.relay_due);
    member->conversation.relay_due = NULL;
    member->conversation.carried = member->conversation.working_since = 0;
    start_new_conversation(member);
    estimate_context(ctx, member);
}

void conversation_on_turn_end(Context *ctx, Member *member, const TurnEnd *end)
{
    if (end->upkeep == UPKEEP_SUMMARISED) {
        compact_with_summary(ctx, member, end->end.result);
    } else if (end->upkeep == UPKEEP_DROPPED) {
        member->conversation.relay_due = NULL;
    } else if (!end->upkeep) {
        note_work_began(ctx, member);
        estimate_context(ctx, member);
        consider_relay(ctx, member);
    } else if (member->conversation.relay_due) {
        finish_relay(ctx, member, end->end.result);
    }
}

/*
 * A relay that was due happens now. Otherwise an agent that crashes when asked for its note would use up its
 * task's attempts.
 */
void conversation_on_shim_lost(Context *ctx, Member *member, bool meant_to)
{
    if (member->conversation.relay_due && !meant_to)
        finish_relay(ctx, member, NULL);
    member->conversation.relay_due = NULL;
}

static const char *why_not_relayable(G_GNUC_UNUSED Context *ctx, const Member *member)
{
    if (agent_is_shell(member->spec.agent))
        return "it has no agent";
    if (member->lifecycle != LIFE_RUNNING || member_is_leaving(member))
        return "its agent is not running";
    return member->conversation.working_since || member->claim.task ? NULL : "its agent has had no turn yet";
}

static const char *why_not_compactable(Context *ctx, const Member *member)
{
    if (!ctx->team->spec.session && (member->cannot_compact || !agent_converses(member->spec.agent)))
        return "outside a session, its kind of agent cannot be asked to";
    return why_not_relayable(ctx, member);
}

static void ask_to_relay(Context *ctx, Member *member)
{
    mark_relay_due(ctx, member, "the lead asked for it");
}

static void ask_to_compact(G_GNUC_UNUSED Context *ctx, Member *member)
{
    member->compacts_asked++;
}

typedef struct {
    const char *verb;
    const char *(*why_not)(Context *ctx, const Member *member);
    void (*ask)(Context *ctx, Member *member);
} MemberAction;

static bool ask_members(Context *ctx, MemberAction action, const char *name, MemberPage *asked,
                        GError **error)
{
    const Member *named = name ? member_find(ctx, name, error) : NULL;
    if (name && !named)
        return false;
    if (named && action.why_not(ctx, named))
        return fail(error, ERROR_CONFLICT, "%s cannot %s: %s", named->spec.name, action.verb,
                    action.why_not(ctx, named));
    for (int64_t id = named ? named->id : 1; id <= (named ? named->id : ctx->team->members); id++) {
        Member *member = member_get(ctx, id);
        if (action.why_not(ctx, member))
            continue;
        action.ask(ctx, member);
        member_changed(ctx, member);
        *LIST_PUSH(ctx->arena, &asked->members) = *member;
        asked->members.items[asked->members.len - 1].spec.prompt = NULL;
    }
    return asked->members.len ||
           fail(error, ERROR_CONFLICT, "no running member has a conversation that it could %s", action.verb);
}

HANDLER(member_compact, MemberCompact, MemberPage)
{
    return ask_members(ctx, (MemberAction){"compact", why_not_compactable, ask_to_compact}, request->name,
                       reply, error);
}

HANDLER(member_relay, MemberRelay, MemberPage)
{
    return ask_members(ctx, (MemberAction){"relay", why_not_relayable, ask_to_relay}, request->name, reply,
                       error);
}
