#include "worker-shim/worker/question.h"

#include "worker-shim/worker/permission.h"

#define NO_ANSWER_YET                                                                                        \
    "The lead has your question, and has not answered yet. Do not ask again, and do not complete the task. " \
    "Do any work that does not depend on the answer, and then end your turn. The task stays yours, and the " \
    "answer will be brought to you."

#define NOT_ASKED "The lead was not asked: "
#define NOT_ALLOWED "your role may not ask questions. Decide yourself, and say what you assumed."

typedef struct {
    Shim *shim;
    Arena *arena;
    QuestionRequest request;
    size_t sent_count; /* how many of the questions the broker has taken or refused */
    int64_t call;      /* the pending request for the next question */
    guint timer;
    MessageList replies; /* taken from the inbox */
} QuestionWait;

static void end_wait(QuestionWait *wait, bool may_answer)
{
    Shim *shim = wait->shim;
    const QuestionRequest *request = &wait->request;
    g_clear_handle_id(&wait->timer, g_source_remove);
    client_forget(shim->client, wait->call);
    g_queue_remove(&shim->question_waits, wait);
    LIST_EACH (question, request->questions) {
        question->answer = may_answer ? question->answer : NULL;
        if (!question->answer && !question->advice) {
            question->advice = NO_ANSWER_YET;
            shim->turn.has_asked = true;
        }
    }
    if (request->settled(request->data, request->id, request->questions) && may_answer)
        inbox_receipt(shim->inbox, wait->replies, RECEIPT_READ);
    else
        inbox_put_back(shim->inbox, wait->replies);
    arena_free(wait->arena);
}

static void finish_wait(QuestionWait *wait)
{
    Shim *shim = wait->shim;
    end_wait(wait, true);
    report_waiting_for_lead(shim);
    shim_feed_mail(shim);
}

static gboolean on_timeout(void *wait)
{
    finish_wait(wait);
    return G_SOURCE_REMOVE;
}

static void take_replies(QuestionWait *wait)
{
    LIST_EACH (question, wait->request.questions) {
        const Message *reply =
            question->id ? inbox_take_reply(wait->shim->inbox, question->id, wait->arena) : NULL;
        if (!reply)
            continue;
        *LIST_PUSH(wait->arena, &wait->replies) = *reply;
        *(reply->type == MAIL_MESSAGE ? &question->answer : &question->advice) = reply->text;
    }
}

static bool is_wait_over(const QuestionWait *wait)
{
    if (wait->sent_count < wait->request.questions.len)
        return false;
    LIST_EACH (question, wait->request.questions)
        if (!question->answer && !question->advice)
            return !wait->shim->turn.is_running || inbox_summary(wait->shim->inbox).for_steering;
    return true;
}

void questions_on_mail(Shim *shim)
{
    for (GList *at = shim->question_waits.head; at; at = at->next)
        take_replies(at->data);
    /*
     * The waits are collected before any is finished, because finishing one lets the state machine take the
     * other mail.
     */
    g_autoptr(GPtrArray) ended_waits = g_ptr_array_new();
    for (GList *at = shim->question_waits.head; at; at = at->next)
        if (is_wait_over(at->data))
            g_ptr_array_add(ended_waits, at->data);
    for (guint i = 0; i < ended_waits->len; i++)
        finish_wait(ended_waits->pdata[i]);
}

static void send_next_question(QuestionWait *wait);

static void on_question_opened(void *data, const void *reply, const GError *error)
{
    QuestionWait *wait = data;
    AgentQuestion *question = &wait->request.questions.items[wait->sent_count++];
    wait->call = 0;
    if (reply)
        question->id = ((const Approval *)reply)->id;
    else
        question->advice = arena_printf(wait->arena, NOT_ASKED "%s", error->message);
    if (wait->sent_count < wait->request.questions.len) {
        send_next_question(wait);
        return;
    }
    Shim *shim = wait->shim;
    report_waiting_for_lead(shim);
    questions_on_mail(shim);
}

static QuestionAsk request_for(const Shim *shim, const AgentQuestion *question)
{
    return (QuestionAsk){
        .fence = shim->worker.turn.fence, .question = question->text, .options = question->options};
}

static void send_next_question(QuestionWait *wait)
{
    QuestionAsk request = request_for(wait->shim, &wait->request.questions.items[wait->sent_count]);
    wait->call =
        client_send_retrying(wait->shim->client, OP_QUESTION_ASK, &request, on_question_opened, wait);
}

void questions_ask(Shim *shim, QuestionRequest request)
{
    g_assert(request.questions.len);
    Arena *arena = arena_new();
    QuestionWait *wait = ARENA_NEW(arena, QuestionWait);
    *wait = (QuestionWait){.shim = shim, .arena = arena, .request = request};
    wait->request.questions = (AgentQuestionList){0};
    LIST_EACH (given, request.questions) {
        AgentQuestion *copy = LIST_PUSH(arena, &wait->request.questions);
        *copy = (AgentQuestion){.text = arena_text(arena, given->text)};
        LIST_EACH (option, given->options)
            *LIST_PUSH(arena, &copy->options) = arena_text(arena, *option);
    }
    if (request.timeout)
        wait->timer = g_timeout_add((guint)request.timeout, on_timeout, wait);
    g_queue_push_tail(&shim->question_waits, wait);
    send_next_question(wait);
}

static bool tell_agent(void *data, int64_t id, AgentQuestionList questions)
{
    const Shim *shim = data;
    return shim->turn.is_running && shim_adapter(shim)->answer_questions(shim->agent, id, questions);
}

static void note_refusal(Shim *shim, const char *cause)
{
    g_free(shim->conversation.refusal);
    shim->conversation.refusal = g_strconcat(NOT_ASKED, cause, NULL);
}

static void on_question_opened_without_wait(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    Shim *shim = data;
    if (error)
        note_refusal(shim, error->message);
    else
        shim->turn.has_asked |= shim->turn.is_running;
}

/* An `id` of 0 means that the agent does not wait for the answers. */
void questions_on_asked(void *data, int64_t id, AgentQuestionList questions)
{
    Shim *shim = data;
    if (!questions.len ||
        tool_is_excluded(shim_member(shim)->spec.exclude_tools, TOOLS[TOOL_ASK_LEAD].name)) {
        LIST_EACH (question, questions)
            question->advice = NOT_ASKED NOT_ALLOWED;
        if (id)
            tell_agent(shim, id, questions);
        else
            note_refusal(shim, NOT_ALLOWED);
    } else if (id) {
        questions_ask(
            shim, (QuestionRequest){.questions = questions, .settled = tell_agent, .data = shim, .id = id});
    } else {
        LIST_EACH (question, questions) {
            QuestionAsk request = request_for(shim, question);
            client_send_retrying(shim->client, OP_QUESTION_ASK, &request, on_question_opened_without_wait,
                                 shim);
        }
    }
}

void questions_drop(Shim *shim)
{
    while (shim->question_waits.head)
        end_wait(shim->question_waits.head->data, false);
}
