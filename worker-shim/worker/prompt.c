#include "worker-shim/worker/prompt.h"

#include <inttypes.h>

#include "base/paths.h"
#include "base/template.h"
#include "base/text.h"
#include "base/text_list.h"
#include "schemas/session_files.h"
#include "schemas/severity.h"
#include "worker-shim/worker/inbox.h"

#define QUOTE_MARK "> "

typedef struct {
    Arena *arena;
    GString *text;
    GError *error;
} PromptText;

/* Appends a template as a paragraph. Names and values alternate, up to a NULL name. */
static void add_template(PromptText *prompt, const char *name, const char *const *pairs)
{
    g_autofree char *path = data_path(arena_printf(prompt->arena, "prompts/%s.md", name));
    g_autofree char *template = NULL;
    if (prompt->error || !g_file_get_contents(path, &template, NULL, &prompt->error))
        return;
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *pairs; pairs += 2)
        g_hash_table_insert(values, (void *)pairs[0], (void *)(pairs[1] ? pairs[1] : ""));
    g_autofree char *text = template_render(template, values, &prompt->error);
    if (text)
        g_string_append_printf(prompt->text, "%s%s\n", prompt->text->len ? "\n" : "", g_strchomp(text));
}

#define ADD(prompt, name, ...) add_template(prompt, name, (const char *[]){__VA_ARGS__, NULL})

static void add_plain(PromptText *prompt, const char *name)
{
    add_template(prompt, name, (const char *[]){NULL});
}

static const char *quoted(PromptText *prompt, const char *text)
{
    return text_is_empty(text) ? "" : g_strchomp(arena_take(prompt->arena, text_quote(text, QUOTE_MARK)));
}

static const char *one_line(PromptText *prompt, const char *text)
{
    return arena_take(prompt->arena, text_for_line(text ? text : ""));
}

static const char *number_text(PromptText *prompt, int64_t value)
{
    return arena_printf(prompt->arena, "%" PRId64, value);
}

static const char *list_teammates(PromptText *prompt, PairList teammates)
{
    g_autoptr(GString) list = g_string_new("lead");
    LIST_EACH (teammate, teammates) {
        g_string_append_printf(list, ", %s", teammate->name);
        if (teammate->value)
            g_string_append_printf(list, " (%s)", teammate->value);
    }
    return arena_text(prompt->arena, list->str);
}

static bool is_persistent(const PromptFacts *facts)
{
    return agent_converses(facts->assignment->member->spec.agent);
}

static const char *access_name(const PromptFacts *facts)
{
    return facts->turn->may_write ? "writable" : "read-only";
}

static void add_briefing(PromptText *prompt, const PromptFacts *facts)
{
    const Assignment *assignment = facts->assignment;
    const MemberSpec *spec = &assignment->member->spec;
    ADD(prompt, is_persistent(facts) ? "briefing-mcp" : "briefing", "name", spec->name, "role",
        spec->role ? spec->role : "worker", "team", assignment->team->spec.name, "teammates",
        list_teammates(prompt, assignment->teammates), "directory", one_line(prompt, facts->workspace),
        "access", access_name(facts));
    if (spec->isolated)
        add_plain(prompt, "isolated");
    if (facts->has_own_network)
        add_plain(prompt, "network");
    if (!text_is_empty(facts->charter->goal))
        ADD(prompt, "goal", "goal", quoted(prompt, facts->charter->goal));
    if (!text_is_empty(spec->prompt))
        ADD(prompt, "instructions", "instructions", spec->prompt);
    if (!assignment->team->spec.session)
        return;
    add_plain(prompt, "session");
    add_plain(prompt, "compact");
}

static void add_focus(PromptText *prompt, const ScratchpadExcerpt *excerpt)
{
    if (excerpt->focus)
        ADD(prompt, "focus", "focus", quoted(prompt, excerpt->focus));
}

static void add_predecessor_notes(PromptText *prompt, const PromptFacts *facts)
{
    const ScratchpadExcerpt *excerpt = &facts->excerpt;
    if (excerpt->relay_note)
        ADD(prompt, "relay-note", "note", quoted(prompt, excerpt->relay_note));
    if (excerpt->takes_over)
        add_plain(prompt, "take-over");
    if (excerpt->last_task_note)
        ADD(prompt, "own-note", "path", facts->assignment->member->conversation.last_note, "note",
            quoted(prompt, excerpt->last_task_note));
    if (excerpt->summary)
        ADD(prompt, "summary", "summary", quoted(prompt, excerpt->summary));
}

static void add_handover(PromptText *prompt, const EarlierWork *handover)
{
    add_plain(prompt, "handover");
    LIST_EACH (message, handover->messages)
        ADD(prompt, "handover-message", "from", message->from, "to", message->to, "text",
            quoted(prompt, message->text));
    if (handover->notes.len)
        ADD(prompt, "handover-notes", "paths",
            one_line(prompt, text_list_join(prompt->arena, handover->notes)));
    if (handover->transcript)
        ADD(prompt, "handover-transcript", "transcript", quoted(prompt, handover->transcript));
}

static void ask_for_note_or_summary(PromptText *prompt, const PromptFacts *facts)
{
    bool is_relay = facts->turn->purpose == PURPOSE_RELAY;
    add_focus(prompt, &facts->excerpt);
    ADD(prompt, is_relay ? "write-relay-note" : "write-summary", "words",
        number_text(prompt, RELAY_NOTE_WORDS));
    if (!is_relay)
        add_plain(prompt, "compact");
}

static const char *status_name(const Task *task)
{
    if (task->spec.check)
        return enum_name(&SEVERITY_TYPE, task_severity(task));
    return task->stuck ? "stuck" : enum_name(&TASK_STATUS_TYPE, task->status);
}

static void add_blocker(PromptText *prompt, const Task *blocker, const Assignment *assignment)
{
    if (blocker->spec.competes) {
        ADD(prompt, "entry", "id", number_text(prompt, blocker->identity.id));
        return;
    }
    const TaskResult *end = &blocker->end;
    g_autoptr(GString) result_text = g_string_new(end->result);
    const char *failure = blocker->stuck ? blocker->stuck : end->error;
    if (failure)
        g_string_append_printf(result_text, "\nError: %s", failure);
    if (end->verdict)
        g_string_append_printf(result_text, "\nVerdict: %s", enum_name(&VERDICT_TYPE, end->verdict));
    LIST_EACH (finding, end->findings)
        g_string_append_printf(result_text, "\n- %s, %s:%" PRId64 ": %s",
                               enum_name(&RANK_TYPE, finding->severity), finding->file ? finding->file : "",
                               finding->line.value, finding->text);
    ADD(prompt, "blocker", "id", number_text(prompt, blocker->identity.id), "subject",
        one_line(prompt, blocker->spec.subject), "status", status_name(blocker), "result",
        quoted(prompt, result_text->str));
    if (blocker->spec.description)
        ADD(prompt, "blocker-fix", "remarks", quoted(prompt, blocker->spec.description));
    if (!assignment->member->spec.worktree || !blocker->commit || !blocker->since)
        return;
    /*
     * A resolution has no useful diff: it starts from a commit with conflict markers, which is in no history.
     */
    if (blocker->spec.duty == DUTY_RESOLVE)
        ADD(prompt, "blocker-resolution", "commit", blocker->commit);
    else
        ADD(prompt, "blocker-commits", "since", blocker->since, "commit", blocker->commit);
    if (blocker->code.unplanned && assignment->task->spec.review)
        add_plain(prompt, "blocker-unplanned");
}

static void add_answers(PromptText *prompt, ApprovalList answers)
{
    if (answers.len)
        add_plain(prompt, "answers");
    LIST_EACH (answer, answers)
        ADD(prompt, "answers-item", "from", answer->from, "question", quoted(prompt, answer->text), "answer",
            quoted(prompt, answer->feedback));
}

/* A member that cannot write has no gates of its own, but it plans or reviews work that must pass them. */
static void add_gates(PromptText *prompt, const PromptFacts *facts)
{
    g_autoptr(GString) gates = g_string_new(NULL);
    LIST_EACH (gate, facts->charter->gates)
        g_string_append_printf(gates, "%s%s", gates->len ? "\n\n" : "", quoted(prompt, *gate));
    if (gates->len)
        ADD(prompt, facts->assignment->member->spec.read_only ? "gates-read-only" : "gates", "gates",
            gates->str);
}

static void add_worktree(PromptText *prompt, const PromptFacts *facts)
{
    const Task *task = facts->assignment->task;
    if (task->spec.picks_one)
        ADD(prompt, "pick-winner", "id", number_text(prompt, task->identity.id));
    else
        ADD(prompt, "worktree", "base", facts->charter->code->base);
    if (facts->turn->may_write && !task->spec.discards) {
        add_plain(prompt, "worktree-writing");
        add_plain(prompt, "commit-message");
    }
    if (!text_is_empty(facts->charter->setup))
        ADD(prompt, "setup", "setup", quoted(prompt, facts->charter->setup));
    if (facts->setup_failure)
        ADD(prompt, "setup-failed", "failure", quoted(prompt, facts->setup_failure));
}

static void add_task(PromptText *prompt, const PromptFacts *facts)
{
    const Assignment *assignment = facts->assignment;
    const Task *task = assignment->task;
    bool planning = facts->turn->purpose == PURPOSE_PLAN;
    add_focus(prompt, &facts->excerpt);
    /* The description is quoted unless the lead wrote it. */
    ADD(prompt, "task", "id", number_text(prompt, task->identity.id), "subject",
        one_line(prompt, task->spec.subject), "description",
        task->creator || task->spec.duty ? quoted(prompt, task->spec.description) : task->spec.description);
    if (task->fix.remarks)
        add_plain(prompt, "fix");
    if (facts->excerpt.domain_note)
        ADD(prompt, "last-note", "domain", task->spec.domain, "path", facts->excerpt.domain_note);
    if (assignment->team->spec.session && !planning)
        add_plain(prompt, "task-note");
    if (task->spec.duty)
        add_plain(prompt, task->spec.duty == DUTY_JUDGE ? "judge" : "resolve");
    if (task->spec.review || task->spec.duty == DUTY_JUDGE)
        ADD(prompt, "verdict", "id", number_text(prompt, task->identity.id));
    if (assignment->member->spec.worktree)
        add_worktree(prompt, facts);
    if (task->spec.paths.len)
        ADD(prompt, "paths", "paths", one_line(prompt, text_list_join(prompt->arena, task->spec.paths)));
    add_gates(prompt, facts);
    LIST_EACH (blocker, assignment->blockers)
        if ((blocker->spec.duty != DUTY_BASELINE && blocker->spec.duty != DUTY_MERGE) || blocker->end.error)
            add_blocker(prompt, blocker, assignment);
    add_answers(prompt, assignment->answers);
    if (assignment->plan)
        ADD(prompt, planning ? "earlier-plan" : "approved-plan", "plan", quoted(prompt, assignment->plan));
}

static void ask_to_work_on_task(PromptText *prompt, const PromptFacts *facts)
{
    const Task *task = facts->assignment->task;
    const char *id = number_text(prompt, task->identity.id);
    bool planning = facts->turn->purpose == PURPOSE_PLAN;
    /*
     * A retry gets a short prompt, as a long limit causes hundreds of retries and each prompt stays in the
     * conversation.
     */
    if (facts->knows_task && facts->turn->is_retry && !facts->nudge) {
        add_plain(prompt, "go-on");
        return;
    }
    if (!facts->knows_task)
        add_task(prompt, facts);
    if (task->feedback && (!facts->nudge || !facts->knows_task))
        ADD(prompt, "feedback", "feedback", quoted(prompt, task->feedback));
    if (facts->nudge == NUDGE_REMIND)
        ADD(prompt, "remind", "id", id, "duty",
            planning ? "given a plan" : "called TaskUpdate with the status `completed` or `failed`");
    else
        ADD(prompt,
            planning               ? "make-plan"
            : is_persistent(facts) ? "settle-task"
                                   : "do-task",
            "id", id, "access", access_name(facts));
}

static void add_messages(PromptText *prompt, MessageList messages)
{
    LIST_EACH (message, messages) {
        if (message_answers_question(message))
            ADD(prompt, "answer", "id", number_text(prompt, message->id), "question",
                quoted(prompt, message->summary), "answer", quoted(prompt, message->text));
        else
            ADD(prompt, "message", "id", number_text(prompt, message->id), "from", message->from, "type",
                enum_name(&MESSAGE_KIND_TYPE, message->type), "text", quoted(prompt, message->text));
        if (message->type == MAIL_SHUTDOWN_REQUEST)
            ADD(prompt, "shutdown", "id", number_text(prompt, message->request_id));
    }
}

static const char *finish_prompt(PromptText *prompt, GError **error)
{
    g_autoptr(GString) text = prompt->text;
    if (!prompt->error)
        return arena_take(prompt->arena, g_utf8_make_valid(text->str, -1));
    g_propagate_error(error, prompt->error);
    return NULL;
}

static void add_unread_reminder(PromptText *prompt, int64_t last)
{
    if (last)
        ADD(prompt, "unread-messages", "last", number_text(prompt, last));
}

const char *prompt_compose(const PromptFacts *facts, Arena *arena, GError **error)
{
    PromptText prompt = {arena, g_string_new(NULL), NULL};
    Purpose purpose = facts->turn->purpose;
    if (!facts->is_briefed)
        add_briefing(&prompt, facts);
    if (!facts->is_briefed && facts->assignment->handover)
        add_handover(&prompt, facts->assignment->handover);
    if (!facts->nudge)
        add_predecessor_notes(&prompt, facts);
    if (facts->repeated.len)
        ADD(&prompt, "repeated-messages", "last",
            number_text(&prompt, facts->repeated.items[facts->repeated.len - 1].id));
    add_messages(&prompt, facts->repeated);
    add_unread_reminder(&prompt, facts->last_unread);
    if (facts->was_taken_over)
        add_plain(&prompt, "handed-back");
    if (facts->refusal)
        ADD(&prompt, "refusal", "refusal", quoted(&prompt, facts->refusal));
    if (facts->nudge == NUDGE_ASK_STATUS)
        add_plain(&prompt, "ask-status");
    add_messages(&prompt, facts->messages);
    if (facts->turn->claim.task && facts->assignment->task)
        ask_to_work_on_task(&prompt, facts);
    else if (purpose == PURPOSE_RELAY || purpose == PURPOSE_SUMMARISE)
        ask_for_note_or_summary(&prompt, facts);
    else if (purpose == PURPOSE_KEEP_WORKING && !facts->nudge)
        ADD(&prompt, "keep-working", "feedback", quoted(&prompt, facts->veto));
    else if (facts->messages.len || !facts->nudge)
        add_plain(&prompt, purpose == PURPOSE_CONTINUE ? "go-on" : "read-messages");
    return finish_prompt(&prompt, error);
}

const char *prompt_compose_briefing(const PromptFacts *facts, Arena *arena, GError **error)
{
    PromptText prompt = {arena, g_string_new(NULL), NULL};
    add_briefing(&prompt, facts);
    add_plain(&prompt, "briefed-again");
    return finish_prompt(&prompt, error);
}

const char *prompt_compose_advice(const ScratchpadExcerpt *excerpt, Arena *arena, GError **error)
{
    PromptText prompt = {arena, g_string_new(NULL), NULL};
    add_plain(&prompt, "compact");
    add_focus(&prompt, excerpt);
    return finish_prompt(&prompt, error);
}

const char *prompt_compose_mid_turn(MessageList messages, int64_t last_unread, Arena *arena, GError **error)
{
    PromptText prompt = {arena, g_string_new(NULL), NULL};
    add_unread_reminder(&prompt, last_unread);
    add_messages(&prompt, messages);
    if (messages.len && messages.items[messages.len - 1].type != MAIL_SHUTDOWN_REQUEST)
        add_plain(&prompt, "mid-turn");
    return finish_prompt(&prompt, error);
}
