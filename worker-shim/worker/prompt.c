#include "worker-shim/worker/prompt.h"

#include <inttypes.h>

#include "base/paths.h"
#include "base/template.h"
#include "base/text.h"
#include "base/text_list.h"
#include "schemas/session_files.h"
#include "schemas/severity.h"

#define QUOTE_MARK "> "

typedef struct {
    Arena *arena;
    GString *text;
    GError *error;
} Draft;

/* Appends a template as a paragraph. Names and values alternate, up to a NULL name. */
static void add(Draft *draft, const char *name, const char *const *pairs)
{
    g_autofree char *path = data_path(arena_printf(draft->arena, "prompts/%s.md", name));
    g_autofree char *template = NULL;
    if (draft->error || !g_file_get_contents(path, &template, NULL, &draft->error))
        return;
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *pairs; pairs += 2)
        g_hash_table_insert(values, (void *)pairs[0], (void *)(pairs[1] ? pairs[1] : ""));
    g_autofree char *text = template_render(template, values, &draft->error);
    if (text)
        g_string_append_printf(draft->text, "%s%s\n", draft->text->len ? "\n" : "", g_strchomp(text));
}

#define ADD(draft, name, ...) add(draft, name, (const char *[]){__VA_ARGS__, NULL})

static void add_plain(Draft *draft, const char *name)
{
    add(draft, name, (const char *[]){NULL});
}

static const char *quoted(Draft *draft, const char *text)
{
    return text_is_empty(text) ? "" : g_strchomp(arena_take(draft->arena, text_quote(text, QUOTE_MARK)));
}

static const char *one_line(Draft *draft, const char *text)
{
    return arena_take(draft->arena, text_for_line(text ? text : ""));
}

static const char *number(Draft *draft, int64_t value)
{
    return arena_printf(draft->arena, "%" PRId64, value);
}

static const char *list_teammates(Draft *draft, PairList teammates)
{
    g_autoptr(GString) list = g_string_new("lead");
    LIST_EACH (teammate, teammates) {
        g_string_append_printf(list, ", %s", teammate->name);
        if (teammate->value)
            g_string_append_printf(list, " (%s)", teammate->value);
    }
    return arena_text(draft->arena, list->str);
}

static bool converses(const PromptFacts *facts)
{
    return agent_converses(facts->assignment->member->spec.agent);
}

static const char *access_of(const PromptFacts *facts)
{
    return facts->turn->may_write ? "writable" : "read-only";
}

static void add_briefing(Draft *draft, const PromptFacts *facts)
{
    const Assignment *assignment = facts->assignment;
    const MemberSpec *spec = &assignment->member->spec;
    ADD(draft, converses(facts) ? "briefing-mcp" : "briefing", "name", spec->name, "role",
        spec->role ? spec->role : "worker", "team", assignment->team->spec.name, "teammates",
        list_teammates(draft, assignment->teammates), "directory", one_line(draft, facts->workspace),
        "access", access_of(facts));
    if (facts->has_own_network)
        add_plain(draft, "network");
    if (!text_is_empty(facts->charter->goal))
        ADD(draft, "goal", "goal", quoted(draft, facts->charter->goal));
    if (!text_is_empty(spec->prompt))
        ADD(draft, "instructions", "instructions", spec->prompt);
    if (!assignment->team->spec.session)
        return;
    add_plain(draft, "session");
    add_plain(draft, "compact");
}

static void add_focus(Draft *draft, const Recall *recall)
{
    if (recall->focus)
        ADD(draft, "focus", "focus", quoted(draft, recall->focus));
}

static void add_inheritance(Draft *draft, const PromptFacts *facts)
{
    const Recall *recall = &facts->recall;
    if (recall->relay_note)
        ADD(draft, "relay-note", "note", quoted(draft, recall->relay_note));
    if (recall->takes_over)
        add_plain(draft, "take-over");
    if (recall->own_note)
        ADD(draft, "own-note", "path", facts->assignment->member->upkeep.last_note, "note",
            quoted(draft, recall->own_note));
    if (recall->summary)
        ADD(draft, "summary", "summary", quoted(draft, recall->summary));
}

static void add_handover(Draft *draft, const EarlierWork *handover)
{
    add_plain(draft, "handover");
    LIST_EACH (message, handover->messages)
        ADD(draft, "handover-message", "from", message->from, "to", message->to, "text",
            quoted(draft, message->text));
    if (handover->notes.len)
        ADD(draft, "handover-notes", "paths", one_line(draft, text_list_join(draft->arena, handover->notes)));
    if (handover->transcript)
        ADD(draft, "handover-transcript", "transcript", quoted(draft, handover->transcript));
}

static void add_upkeep(Draft *draft, const PromptFacts *facts)
{
    bool relays = facts->turn->purpose == PURPOSE_RELAY;
    add_focus(draft, &facts->recall);
    ADD(draft, relays ? "write-relay-note" : "write-summary", "words", number(draft, RELAY_NOTE_WORDS));
    if (!relays)
        add_plain(draft, "compact");
}

static const char *standing_of(const Task *task)
{
    if (task->spec.check)
        return enum_name(&SEVERITY_TYPE, task_severity(task));
    return task->stuck ? "stuck" : enum_name(&TASK_STATUS_TYPE, task->status);
}

static void add_blocker(Draft *draft, const Task *blocker, const Assignment *assignment)
{
    const TaskResult *end = &blocker->end;
    g_autoptr(GString) said = g_string_new(end->result);
    const char *trouble = blocker->stuck ? blocker->stuck : end->error;
    if (trouble)
        g_string_append_printf(said, "\nError: %s", trouble);
    if (end->verdict)
        g_string_append_printf(said, "\nVerdict: %s", enum_name(&VERDICT_TYPE, end->verdict));
    LIST_EACH (finding, end->findings)
        g_string_append_printf(said, "\n- %s, %s:%" PRId64 ": %s", enum_name(&RANK_TYPE, finding->severity),
                               finding->file ? finding->file : "", finding->line.value, finding->text);
    ADD(draft, "blocker", "id", number(draft, blocker->identity.id), "subject",
        one_line(draft, blocker->spec.subject), "status", standing_of(blocker), "result",
        quoted(draft, said->str));
    if (!assignment->member->spec.worktree || !blocker->commit || !blocker->since)
        return;
    /* A resolution starts from a commit with conflict markers, which is in no history. */
    if (blocker->spec.duty == DUTY_RESOLVE)
        ADD(draft, "blocker-resolution", "commit", blocker->commit);
    else
        ADD(draft, "blocker-commits", "since", blocker->since, "commit", blocker->commit);
    if (blocker->unplanned && assignment->task->spec.review)
        add_plain(draft, "blocker-unplanned");
}

static void add_worktree(Draft *draft, const PromptFacts *facts)
{
    ADD(draft, "worktree", "base", facts->charter->code->base);
    if (facts->turn->may_write && !facts->assignment->task->spec.discards)
        add_plain(draft, "worktree-writing");
    if (facts->setup_trouble)
        ADD(draft, "setup-failed", "trouble", quoted(draft, facts->setup_trouble));
}

static void add_task(Draft *draft, const PromptFacts *facts)
{
    const Assignment *assignment = facts->assignment;
    const Task *task = assignment->task;
    bool planning = facts->turn->purpose == PURPOSE_PLAN;
    add_focus(draft, &facts->recall);
    /* Only the lead's own words stand unquoted. */
    ADD(draft, "task", "id", number(draft, task->identity.id), "subject", one_line(draft, task->spec.subject),
        "description",
        task->creator || task->spec.duty ? quoted(draft, task->spec.description) : task->spec.description);
    if (facts->recall.domain_note)
        ADD(draft, "last-note", "domain", task->spec.domain, "path", facts->recall.domain_note);
    if (assignment->team->spec.session && !planning)
        add_plain(draft, "task-note");
    if (task->spec.duty)
        add_plain(draft, task->spec.duty == DUTY_JUDGE ? "judge" : "resolve");
    if (task->spec.review || task->spec.duty == DUTY_JUDGE)
        ADD(draft, "verdict", "id", number(draft, task->identity.id));
    if (assignment->member->spec.worktree)
        add_worktree(draft, facts);
    if (task->spec.paths.len)
        ADD(draft, "paths", "paths", one_line(draft, text_list_join(draft->arena, task->spec.paths)));
    LIST_EACH (blocker, assignment->blockers)
        if (blocker->spec.duty != DUTY_BASELINE || blocker->end.error)
            add_blocker(draft, blocker, assignment);
    if (assignment->plan)
        ADD(draft, planning ? "earlier-plan" : "approved-plan", "plan", quoted(draft, assignment->plan));
}

static void add_claim(Draft *draft, const PromptFacts *facts)
{
    const Task *task = facts->assignment->task;
    const char *id = number(draft, task->identity.id);
    bool planning = facts->turn->purpose == PURPOSE_PLAN;
    /* A long limit is tried hundreds of times, and each try stays in the conversation. */
    if (facts->knows_task && facts->turn->is_retry && !facts->nudge) {
        add_plain(draft, "go-on");
        return;
    }
    if (!facts->knows_task)
        add_task(draft, facts);
    if (task->feedback && (!facts->nudge || !facts->knows_task))
        ADD(draft, "feedback", "feedback", quoted(draft, task->feedback));
    if (facts->nudge == NUDGE_REMIND)
        ADD(draft, "remind", "id", id, "duty", planning ? "given a plan" : "settled it with TaskUpdate");
    else
        ADD(draft,
            planning           ? "make-plan"
            : converses(facts) ? "settle-task"
                               : "do-task",
            "id", id, "access", access_of(facts));
}

static void add_messages(Draft *draft, MessageList messages)
{
    LIST_EACH (message, messages) {
        ADD(draft, "message", "id", number(draft, message->id), "from", message->from, "type",
            enum_name(&MESSAGE_KIND_TYPE, message->type), "text", quoted(draft, message->text));
        if (message->type == MAIL_SHUTDOWN_REQUEST)
            ADD(draft, "shutdown", "id", number(draft, message->request_id));
    }
}

static const char *finish(Draft *draft, GError **error)
{
    if (!draft->error)
        return arena_take(draft->arena, g_utf8_make_valid(draft->text->str, -1));
    g_propagate_error(error, draft->error);
    return NULL;
}

static void add_unanswered(Draft *draft, int64_t last)
{
    if (last)
        ADD(draft, "unanswered", "last", number(draft, last));
}

const char *prompt_compose(const PromptFacts *facts, Arena *arena, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Draft draft = {arena, text, NULL};
    Purpose purpose = facts->turn->purpose;
    if (!facts->is_briefed)
        add_briefing(&draft, facts);
    if (!facts->is_briefed && facts->assignment->handover)
        add_handover(&draft, facts->assignment->handover);
    if (!facts->nudge)
        add_inheritance(&draft, facts);
    if (facts->forgotten.len)
        ADD(&draft, "forgotten", "last", number(&draft, facts->forgotten.items[facts->forgotten.len - 1].id));
    add_messages(&draft, facts->forgotten);
    add_unanswered(&draft, facts->unanswered);
    if (facts->refusal)
        ADD(&draft, "refusal", "refusal", quoted(&draft, facts->refusal));
    if (facts->nudge == NUDGE_ASK_STATUS)
        add_plain(&draft, "ask-status");
    add_messages(&draft, facts->messages);
    if (facts->turn->claim.task && facts->assignment->task)
        add_claim(&draft, facts);
    else if (purpose == PURPOSE_RELAY || purpose == PURPOSE_SUMMARISE)
        add_upkeep(&draft, facts);
    else if (purpose == PURPOSE_KEEP_WORKING && !facts->nudge)
        ADD(&draft, "keep-working", "feedback", quoted(&draft, facts->veto));
    else if (facts->messages.len || !facts->nudge)
        add_plain(&draft, purpose == PURPOSE_GO_ON ? "go-on" : "read-messages");
    return finish(&draft, error);
}

const char *prompt_compose_briefing(const PromptFacts *facts, Arena *arena, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Draft draft = {arena, text, NULL};
    add_briefing(&draft, facts);
    add_plain(&draft, "briefed-again");
    return finish(&draft, error);
}

const char *prompt_compose_advice(const Recall *recall, Arena *arena, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Draft draft = {arena, text, NULL};
    add_plain(&draft, "compact");
    add_focus(&draft, recall);
    return finish(&draft, error);
}

const char *prompt_compose_mid_turn(MessageList messages, int64_t unanswered, Arena *arena, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Draft draft = {arena, text, NULL};
    add_unanswered(&draft, unanswered);
    add_messages(&draft, messages);
    if (messages.len && messages.items[messages.len - 1].type != MAIL_SHUTDOWN_REQUEST)
        add_plain(&draft, "mid-turn");
    return finish(&draft, error);
}
