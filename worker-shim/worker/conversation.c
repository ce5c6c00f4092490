#include "worker-shim/worker/conversation.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "schemas/budget.h"
#include "schemas/codec/json_file.h"
#include "schemas/names.h"
#include "worker-shim/agents/home.h"
#include "worker-shim/code/worktree_record.h"
#include "worker-shim/sandbox/new_settings.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/worker/confinement.h"
#include "worker-shim/worker/delivery.h"
#include "worker-shim/worker/permission.h"
#include "worker-shim/worker/question.h"
#include "worker-shim/worker/turn.h"
#include "worker-shim/worker/worktree_watch.h"

#define DEFAULT_START_TIMEOUT (5 * MINUTE)

enum {
    /* After so many crashes in a row, the conversation itself may be the cause. */
    CRASHES_BEFORE_FRESH_START = 2,
    PERCENT = 100,
};

static char *conversation_path(const Shim *shim)
{
    return g_build_filename(shim->folder, WORKER_CONVERSATION, NULL);
}

/*
 * A hash of what the briefing depends on. If it changes, or the member is renewed, the conversation is not
 * resumed.
 */
static char *briefing_hash(const Shim *shim)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    g_autofree char *inputs =
        g_strdup_printf("%s\n%" PRId64 "\n%s\n%s\n%s", shim_agent(shim), shim->worker.renewals_seen,
                        shim->workspace, spec->role ? spec->role : "", spec->prompt ? spec->prompt : "");
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, inputs, -1);
}

static void save_conversation(const Shim *shim)
{
    const Conversation *conversation = &shim->conversation;
    g_autofree char *path = conversation_path(shim), *identity = briefing_hash(shim);
    SavedConversation saved = {conversation->id, identity, conversation->micro_usd};
    g_autoptr(GError) error = NULL;
    if (conversation->briefed && !json_file_save(&SAVED_CONVERSATION_TYPE, path, &saved, &error))
        g_warning("a successor will not resume this conversation: %s", error->message);
}

static void load_conversation(Shim *shim)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *path = conversation_path(shim), *identity = briefing_hash(shim);
    SavedConversation saved;
    if (!json_file_load(&SAVED_CONVERSATION_TYPE, path, &saved, arena, NULL) ||
        !g_str_equal(saved.identity, identity) ||
        shim_member(shim)->restarts.failures >= CRASHES_BEFORE_FRESH_START)
        return;
    conversation_clear(&shim->conversation);
    shim->conversation = (Conversation){g_strdup(saved.id), .briefed = true, .micro_usd = saved.micro_usd};
}

void conversation_clear(Conversation *conversation)
{
    g_free(conversation->id);
    g_free(conversation->refusal);
    g_free(conversation->veto);
    arena_free(conversation->to_repeat_arena);
    g_clear_pointer(&conversation->unread, g_hash_table_destroy);
    *conversation = (Conversation){0};
}

void conversation_forget(Shim *shim)
{
    g_autofree char *path = conversation_path(shim);
    tree_remove(path, NULL);
    conversation_clear(&shim->conversation);
}

void conversation_note_briefed(Shim *shim)
{
    shim->conversation.lost_briefing = false;
    if (shim->conversation.briefed)
        return;
    shim->conversation.briefed = true;
    save_conversation(shim);
}

static void on_ready(void *data, const char *id)
{
    Shim *shim = data;
    if (id && g_strcmp0(id, shim->conversation.id) != 0) {
        conversation_forget(shim);
        shim->conversation.id = g_strdup(id);
    }
    shim_feed(shim, (Input){.kind = INPUT_AGENT_READY});
}

static void on_working(void *data, int64_t tools, bool may_have_written)
{
    Shim *shim = data;
    if (shim->worktree.name && shim->worker.tools_running && may_have_written) {
        g_autofree char *marker_path = g_build_filename(shim->folder, WORKER_WROTE_DURING_CHECKS, NULL);
        g_file_set_contents_full(marker_path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    }
    if (shim->worktree.watch && may_have_written)
        worktree_watch_note_write(shim->worktree.watch);
    delivery_on_working(shim, tools);
    shim_feed(shim, (Input){.kind = INPUT_AGENT_WORKING, .number = tools});
}

/* A task's model that has no price takes the price of the member's model, so that a budget still holds. */
static bool find_price(const Shim *shim, Price *price)
{
    const TeamSpec *team = &shim->assignment->team->spec;
    MemberSpec effective_spec = shim_member(shim)->spec;
    effective_spec.agent = shim_agent(shim);
    effective_spec.model = g_quark_to_string(shim->worker.agent_model);
    return price_find(team, &effective_spec, price) ||
           (effective_spec.costless && price_find(team, &shim_member(shim)->spec, price));
}

/* A price that the user gave wins over the agent's own figure. */
static bool add_cost(Shim *shim, const Usage *usage)
{
    Conversation *conversation = &shim->conversation;
    Price price;
    if (usage->micro_usd.value) {
        conversation->micro_usd += usage->micro_usd.value;
        save_conversation(shim);
    }
    bool priced = find_price(shim, &price);
    conversation->unreported_cost += priced ? price.input * (double)usage->input +
                                                  price.cached * (double)usage->cached +
                                                  price.output * (double)usage->output
                                            : (double)usage->micro_usd.value;
    return priced || usage->micro_usd.set;
}

/* The broker's totals only rise, so a downward correction is subtracted from later reports. */
static void on_usage(void *data, const Usage *usage)
{
    Shim *shim = data;
    Conversation *conversation = &shim->conversation;
    conversation->unreported_tokens += usage->input + usage->cached + usage->output;
    UsageReport report = {.tokens = MAX(conversation->unreported_tokens, 0), .compacted = usage->compacted};
    if (add_cost(shim, usage))
        report.micro_usd = some((int64_t)CLAMP(conversation->unreported_cost, 0, G_MAXINT32));
    if (usage->context && usage->window)
        report.context_percent = some(MIN(usage->context * PERCENT / usage->window, PERCENT));
    shim->has_counted_tokens |= report.tokens > 0;
    shim->has_counted_cost |= usage->micro_usd.set || (report.micro_usd.set && report.tokens);
    conversation->unreported_tokens -= report.tokens;
    conversation->unreported_cost -= (double)report.micro_usd.value;
    client_send_retrying(shim->client, OP_USAGE_REPORT, &report, NULL, NULL);
    if (!usage->compacted)
        return;
    transcript_note(shim->transcript, "The agent has compacted its conversation.");
    /* The summary may have lost the agent's briefing, its task and its messages, so they are sent again. */
    g_clear_pointer(&conversation->unread, g_hash_table_destroy);
    conversation->lost_briefing = true;
    conversation->known_fence = 0;
    /* A lead agent decides plans in this very turn, and only its briefing says how. */
    if (shim_member(shim)->spec.leads)
        delivery_brief_again(shim);
}

void conversation_check_budgets(Shim *shim)
{
    const char *budgets[] = {shim_member(shim)->spec.budget, shim->assignment->team->spec.budget};
    for (size_t i = 0; i < G_N_ELEMENTS(budgets) && !shim->has_warned_of_budget; i++) {
        Budget budget;
        if (!budgets[i] || !budget_parse(budgets[i], &budget, NULL) ||
            (budget.is_money ? shim->has_counted_cost : shim->has_counted_tokens))
            continue;
        const char *advice = shim->has_counted_tokens
                                 ? "give the budget in tokens, or give the team a --price"
                             : shim->has_counted_cost ? "give the budget in usd"
                                                      : "limit the run with --timeout instead";
        g_autofree char *notice =
            g_strdup_printf("its agent has reported no %s, so the budget of %s does not limit it; %s",
                            budget.is_money ? "cost" : "tokens", budgets[i], advice);
        shim_notify_lead(shim, notice);
        shim->has_warned_of_budget = true;
    }
}

/* What the agent says to its user goes to the lead. */
static void on_told_user(void *data, const char *text)
{
    Shim *shim = data;
    g_autofree char *clipped = text_clip(text, LIMIT_TEXT_BYTES);
    shim->turn.has_sent = true;
    client_send_retrying(shim->client, OP_MESSAGE_SEND, &(MessageSend){.to = LEAD_NAME, .text = clipped},
                         NULL, NULL);
}

static void release_agent(Shim *shim)
{
    shim_adapter(shim)->stop(g_steal_pointer(&shim->agent));
    shim_feed(shim, (Input){.kind = INPUT_AGENT_GONE});
}

/*
 * A reported time-out fails the member. Unless the user has set the limit, the first one is an ordinary
 * failed start, because an agent that downloads itself may get further with the next. A frozen agent has not
 * had its full time.
 */
static void on_timed_out(void *data)
{
    const Shim *shim = data;
    bool is_last_try = shim->assignment->team->spec.start_timeout || shim_member(shim)->restarts.failures;
    if (is_last_try && !shim->worker.frozen_at)
        client_send_retrying(shim->client, OP_WORKER_REPORT, &(WorkerReport){.timed_out = true}, NULL, NULL);
}

static void on_exited(void *data, const char *why)
{
    Shim *shim = data;
    bool was_resuming =
        shim->worker.agent == AGENT_STATE_STARTING && shim->conversation.briefed && !shim->leaving;
    if (was_resuming) {
        g_autofree char *note =
            g_strconcat("The agent starts afresh, as it could not resume its conversation: ", why, NULL);
        transcript_note(shim->transcript, note);
        conversation_forget(shim);
    }
    if (was_resuming || shim->worker.agent == AGENT_STATE_STOPPING)
        release_agent(shim);
    else
        shim_fail(shim, why);
}

/*
 * A first start has nothing to lose, so it is soon tried again. A later start may have a conversation to
 * lose. A container's processes are not our descendants, so we cannot see whether they work.
 */
static int64_t idle_timeout(const Member *member)
{
    if (member->spec.runtime == RUNTIME_CONTAINER)
        return 3 * MINUTE;
    return member->ran || member->restarts.failures ? 2 * MINUTE : 45 * SECOND;
}

AgentProfile conversation_profile(const Shim *shim, bool may_write, char **environment)
{
    int64_t start_timeout = shim->assignment->team->spec.start_timeout;
    const MemberSpec *spec = &shim_member(shim)->spec;
    AgentProfile profile = {
        .spec = spec,
        .model = g_quark_to_string(shim->worker.agent_model),
        .confinement = shim_confinement(shim, may_write),
        .project = !shim->worktree.name ? shim->workspace
                   : shim->host_policy  ? NULL
                                        : shim->charter.code->root,
        .environment = environment,
        .conversation = shim->conversation.briefed ? shim->conversation.id : NULL,
        .micro_usd = shim->conversation.micro_usd,
        .start_timeout = start_timeout ? start_timeout : DEFAULT_START_TIMEOUT,
        .idle_timeout = start_timeout ? 0 : idle_timeout(shim_member(shim)),
        .stall = shim->assignment->team->spec.stall,
    };
    shim_add_agent_grants(shim, &profile);
    return profile;
}

void conversation_start_agent(Shim *shim)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) environment = shim_environment(shim, 0, NULL);
    if (!agent_check(shim_member(shim)->spec.agent, &error)) {
        shim_fail(shim, error->message);
        return;
    }
    const AgentDescriptor *agent = agent_find(shim_agent(shim));
    shim->worker.steers = agent && agent->steers;
    if (shim->worker.is_persistent && !shim->conversation.id)
        load_conversation(shim);
    /* A fallback agent must not get the previous agent's settings and conversations, even from an earlier
     * shim. */
    bool replaces_other_agent =
        shim->worker.agent_is_new || (shim_member(shim)->switching.handover_due && !shim->conversation.id);
    g_autofree char *home = g_build_filename(shim->folder, WORKER_STATE, AGENT_FOLDER, NULL);
    if (replaces_other_agent && !tree_remove(home, &error)) {
        shim_fail(shim, error->message);
        return;
    }
    if (shim_writes_in_place(shim))
        new_settings_reserve(shim->workspace);
    AgentProfile profile = conversation_profile(shim, shim->worker.agent_writes, environment);
    AgentListener listener = {on_ready,
                              turn_on_output,
                              on_working,
                              delivery_on_kept,
                              delivery_on_answered,
                              on_usage,
                              permission_on_asked,
                              questions_on_asked,
                              on_told_user,
                              turn_on_ended,
                              on_timed_out,
                              on_exited,
                              shim};
    shim->agent = shim_adapter(shim)->start(shim->children, &profile, &listener, &error);
    if (!shim->agent)
        shim_fail(shim, error->message);
}

void conversation_stop_agent(Shim *shim)
{
    if (shim_adapter(shim)->close)
        shim_adapter(shim)->close(shim->agent);
    else
        release_agent(shim);
}
