#include "worker-shim/worker/delivery.h"

#include "schemas/codec/fields.h"
#include "schemas/names.h"
#include "worker-shim/worker/confinement.h"
#include "worker-shim/worker/conversation.h"
#include "worker-shim/worker/scratchpad.h"

void delivery_report(Shim *shim, MessageList messages, bool begins_turn)
{
    WorkerReport report = {.activity = begins_turn ? ACTIVITY_BUSY : ACTIVITY_UNSET,
                           .peer_turn = messages.len > 0};
    LIST_EACH (message, messages)
        report.peer_turn &= !name_is_lead(message->from);
    /*
     * Mid-turn messages are reported too, because two agents can answer each other for ever within one turn.
     */
    if (begins_turn || (report.peer_turn && shim->turn.has_sent))
        client_send_retrying(shim->client, OP_WORKER_REPORT, &report, NULL, NULL);
    shim->turn.has_sent = false;
}

static bool is_briefed(const Conversation *conversation)
{
    return conversation->briefed && !conversation->lost_briefing;
}

static Delivery begin_delivery(Shim *shim, MailSelection which)
{
    TurnRecord *record = &shim->turn;
    bool takes_mail = which == TAKE_ALL || !purpose_is_upkeep(shim->worker.turn.purpose);
    Delivery delivery = {++shim->last_ticket,
                         takes_mail ? inbox_take(shim->inbox, which, record->arena) : (MessageList){0},
                         .is_prompt = which == TAKE_FOR_TURN,
                         .briefs = which == TAKE_FOR_TURN && !is_briefed(&shim->conversation),
                         .is_fetched = which == TAKE_ALL};
    *LIST_PUSH(record->arena, &record->deliveries) = delivery;
    record->has_asked &= !delivery.messages.len;
    shim_feed_mail(shim);
    return delivery;
}

/* Leaves out the messages that the conversation holds already, and sets `last_unread` to the last of those.
 */
static MessageList messages_new_to_agent(Shim *shim, MessageList messages, int64_t *last_unread)
{
    GHashTable *in_conversation = shim->conversation.unread;
    MessageList new_messages = {0};
    *last_unread = 0;
    LIST_EACH (message, messages) {
        if (in_conversation && g_hash_table_contains(in_conversation, &message->id))
            *last_unread = message->id;
        else
            *LIST_PUSH(shim->turn.arena, &new_messages) = *message;
    }
    return new_messages;
}

void delivery_prompt(Shim *shim, Nudge nudge)
{
    const Turn *turn = &shim->worker.turn;
    Conversation *conversation = &shim->conversation;
    Delivery delivery = begin_delivery(shim, TAKE_FOR_TURN);
    int64_t last_unread;
    MessageList new_messages = messages_new_to_agent(shim, delivery.messages, &last_unread);
    delivery_report(shim, new_messages, !nudge);
    g_autofree char *veto = g_steal_pointer(&shim->idle_veto),
                    *refusal = g_steal_pointer(&conversation->refusal),
                    *task_veto = g_steal_pointer(&conversation->veto);
    /* Only a nudge needs the veto, since a turn's first prompt has it as the task's feedback. */
    if (task_veto && nudge) {
        g_autofree char *other_refusals = refusal;
        refusal = g_strjoin("\n", task_veto, other_refusals, NULL);
    }
    PromptFacts facts = {shim->assignment,
                         &shim->charter,
                         shim_directory(shim, shim->turn.arena),
                         turn,
                         new_messages,
                         veto,
                         .setup_failure = shim->worktree.setup_failure,
                         .has_own_network = shim_confinement(shim, false).proxy != NULL,
                         .excerpt = scratchpad_excerpt(shim, shim->turn.arena),
                         .is_briefed = !delivery.briefs,
                         .knows_task = conversation->known_fence == turn->claim.fence,
                         .was_taken_over = conversation->was_taken_over,
                         .nudge = nudge,
                         .refusal = refusal,
                         .repeated = conversation->to_repeat,
                         .last_unread = last_unread};
    g_autoptr(GError) error = NULL;
    const char *prompt = prompt_compose(&facts, shim->turn.arena, &error);
    if (prompt)
        transcript_begin_turn(shim->transcript, turn->claim.task, prompt);
    if (!prompt || !shim_adapter(shim)->prompt(shim->agent, NULL, prompt, delivery.ticket, &error))
        shim_fail(shim, error->message);
}

void delivery_steer(Shim *shim)
{
    if (!shim->turn.is_running)
        return;
    Delivery delivery = begin_delivery(shim, TAKE_FOR_STEERING);
    if (!delivery.messages.len)
        return;
    g_autoptr(GError) error = NULL;
    int64_t last_unread;
    MessageList new_messages = messages_new_to_agent(shim, delivery.messages, &last_unread);
    const char *text = prompt_compose_mid_turn(new_messages, last_unread, shim->turn.arena, &error);
    if (!text) {
        shim_fail(shim, error->message);
        return;
    }
    delivery_report(shim, new_messages, false);
    transcript_begin_turn(shim->transcript, shim->worker.turn.claim.task, text);
    shim_adapter(shim)->steer(shim->agent, text, delivery.ticket);
}

void delivery_brief_again(Shim *shim)
{
    const Turn *turn = &shim->worker.turn;
    if (!shim->worker.steers || !shim->turn.is_running || turn->cut || turn->purpose != PURPOSE_MESSAGE)
        return;
    PromptFacts facts = {shim->assignment, &shim->charter, shim_directory(shim, shim->turn.arena), turn,
                         .has_own_network = shim_confinement(shim, false).proxy != NULL};
    /* If this fails, so does the next prompt, which has the briefing too and reports the failure. */
    const char *text = prompt_compose_briefing(&facts, shim->turn.arena, NULL);
    if (!text)
        return;
    transcript_begin_turn(shim->transcript, 0, text);
    shim_adapter(shim)->steer(shim->agent, text, 0);
}

void delivery_on_kept(void *data, int64_t ticket)
{
    Shim *shim = data;
    Conversation *conversation = &shim->conversation;
    if (!conversation->unread)
        conversation->unread = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    LIST_EACH (delivery, shim->turn.deliveries) {
        if (delivery->ticket != ticket || delivery->is_kept)
            continue;
        delivery->is_kept = true;
        LIST_EACH (message, delivery->messages)
            g_hash_table_add(conversation->unread, g_memdup2(&message->id, sizeof message->id));
        if (delivery->is_prompt && shim->worker.turn.claim.task)
            conversation->known_fence = shim->worker.turn.claim.fence;
        conversation->was_taken_over &= !delivery->is_prompt;
        if (delivery->is_prompt)
            conversation_note_briefed(shim);
    }
}

static void mark_read(Shim *shim, Delivery *delivery)
{
    Conversation *conversation = &shim->conversation;
    inbox_receipt(shim->inbox, delivery->messages, RECEIPT_READ);
    delivery->is_read = true;
    conversation->unanswered_turns = 0;
    LIST_EACH (message, delivery->messages)
        if (conversation->unread)
            g_hash_table_remove(conversation->unread, &message->id);
}

void delivery_on_answered(void *data)
{
    Shim *shim = data;
    LIST_EACH (delivery, shim->turn.deliveries)
        if (delivery->is_kept && !delivery->is_read)
            mark_read(shim, delivery);
}

Delivery delivery_fetch(Shim *shim)
{
    /* A model that asks again without having fetched the last page gets those messages from their start. */
    LIST_EACH (delivery, shim->turn.deliveries) {
        if (!delivery->is_fetched || delivery->is_sent)
            continue;
        inbox_put_back(shim->inbox, delivery->messages);
        delivery->messages.len = 0;
    }
    return begin_delivery(shim, TAKE_ALL);
}

void delivery_on_sent(void *data, int64_t ticket)
{
    Shim *shim = data;
    LIST_EACH (delivery, shim->turn.deliveries) {
        if (delivery->ticket != ticket)
            continue;
        delivery->is_sent = true;
        /*
         * A one-shot agent does not tell us when its model has read something, so sending counts as reading.
         */
        if (!shim->worker.is_persistent)
            mark_read(shim, delivery);
    }
}

void delivery_on_working(Shim *shim, int64_t tools)
{
    int64_t tools_before = shim->worker.turn.agent_tools;
    /*
     * When all tools have ended, the agent's next request to its model holds the fetched messages. When
     * another tool begins, the model has answered that request.
     */
    LIST_EACH (delivery, shim->turn.deliveries) {
        if (delivery->is_sent && tools_before && !tools)
            delivery->is_kept = true;
        else if (delivery->is_sent && delivery->is_kept && !delivery->is_read && tools)
            mark_read(shim, delivery);
    }
}

void delivery_on_completing(Shim *shim)
{
    inbox_receipt(shim->inbox, shim->turn.messages, RECEIPT_READ);
    /* Messages that were steered in mid-turn stay unread, as they may not have reached the model yet. */
    LIST_EACH (delivery, shim->turn.deliveries) {
        if (!(delivery->is_prompt || delivery->is_sent) || delivery->is_read)
            continue;
        delivery_on_kept(shim, delivery->ticket);
        mark_read(shim, delivery);
    }
}

bool delivery_has_unread(const Shim *shim)
{
    LIST_EACH (delivery, shim->turn.deliveries)
        if (!delivery->is_read && !delivery->is_sent && delivery->messages.len)
            return true;
    return false;
}

static void keep_to_repeat(Conversation *conversation, const Delivery *delivery)
{
    conversation->known_fence = 0;
    conversation->lost_briefing |= delivery->briefs;
    if (!conversation->to_repeat_arena)
        conversation->to_repeat_arena = arena_new();
    LIST_EACH (message, delivery->messages) {
        Message *copy = LIST_PUSH(conversation->to_repeat_arena, &conversation->to_repeat);
        *copy = *message;
        record_detach(&MESSAGE_TYPE, copy, conversation->to_repeat_arena);
    }
}

static void clear_to_repeat(Conversation *conversation)
{
    g_clear_pointer(&conversation->to_repeat_arena, arena_free);
    conversation->to_repeat = (MessageList){0};
}

bool delivery_requeue_unread(Shim *shim, bool forgotten)
{
    DeliveryList *deliveries = &shim->turn.deliveries;
    bool prompt_unread = false;
    for (; deliveries->len; deliveries->len--) {
        const Delivery *last = &deliveries->items[deliveries->len - 1];
        if (!last->is_read)
            inbox_put_back(shim->inbox, last->messages);
        else if (forgotten)
            keep_to_repeat(&shim->conversation, last);
        else if (last->is_prompt)
            clear_to_repeat(&shim->conversation);
        prompt_unread |= last->is_prompt && !last->is_read && last->messages.len;
    }
    return prompt_unread;
}
