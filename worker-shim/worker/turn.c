#include "worker-shim/worker/turn.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "schemas/codec/fields.h"
#include "worker-shim/sandbox/new_settings.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/worker/authors.h"
#include "worker-shim/worker/confinement.h"
#include "worker-shim/worker/conversation.h"
#include "worker-shim/worker/delivery.h"
#include "worker-shim/worker/permission.h"
#include "worker-shim/worker/question.h"
#include "worker-shim/worker/scratchpad.h"
#include "worker-shim/worker/step.h"
#include "worker-shim/worker/tool_server.h"

/* If a check's last line starts with this prefix, the rest of the line says where its next run continues. */
#define CURSOR_PREFIX "squadbus-cursor: "

enum {
    MAX_UNANSWERED_TURNS = 3,
};

void turn_record_clear(TurnRecord *record)
{
    g_clear_pointer(&record->capture, capture_free);
    g_clear_pointer(&record->errors, capture_free);
    arena_free(record->arena);
    *record = (TurnRecord){0};
}

void turn_on_output(void *data, const char *bytes, size_t size, bool is_answer)
{
    Shim *shim = data;
    transcript_output(shim->transcript, bytes, size);
    Capture *capture = is_answer ? shim->turn.capture : shim->turn.errors;
    if (capture)
        capture_add(capture, bytes, size);
    shim_feed(shim, (Input){.kind = INPUT_SIGN_OF_LIFE});
}

static const char *copy_list(const char *list, Arena *arena)
{
    return *list ? arena_take(arena, g_utf8_make_valid(list, -1)) : NULL;
}

/* A joined host's log tells its administrator what ran there, and for whom. */
static void log_task(const Shim *shim, const char *verb, const char *what)
{
    const Assignment *assignment = shim->assignment;
    if (shim->host_policy && !shim->host_policy->shared && shim->worker.turn.claim.task)
        log_line("task %" PRId64 " of team %s, for %s, %s: %s", shim->worker.turn.claim.task,
                 assignment->team->spec.name, shim->turn.actor ? shim->turn.actor : "a lead", verb, what);
}

static void record_program_outcome(Shim *shim, const TurnReport *report)
{
    TurnRecord *record = &shim->turn;
    TurnEnd *end = &record->end;
    bool exited = WIFEXITED(report->status);
    end->end.daemons = copy_list(report->kept->daemons, record->arena);
    end->end.background = copy_list(report->kept->background, record->arena);
    if (record->task.command && !record->task.check)
        log_task(shim, "has ended", report->end);
    if (exited && !shim->worker.turn.cut)
        end->end.exit_code = some(WEXITSTATUS(report->status));
    /* The assignment alone could be out of date, and still count a question whose answer the agent has. */
    if (report->status == 0 && record->has_asked && shim_member(shim)->questions && !record->task.command) {
        end->outcome = TURN_AWAITING;
        return;
    }
    if (report->status == 0 || (exited && record->task.check)) {
        end->outcome = shim->worker.turn.purpose == PURPOSE_PLAN ? TURN_PLANNED : TURN_COMPLETED;
        return;
    }
    end->outcome = exited ? TURN_FAILED : TURN_LOST;
    Confinement confinement = shim_confinement(shim, shim->worker.turn.may_write);
    const char *sandbox_hint =
        record->task.command && exited
            ? sandbox_explain(&confinement, record->task.command,
                              arena_take(record->arena, capture_text(record->capture, NULL)), record->arena)
            : NULL;
    /* The error ends without a full stop, because a summary appends the command's last output. */
    end->end.error = sandbox_hint ? arena_printf(record->arena, "%s. %.*s", report->end,
                                                 (int)strlen(sandbox_hint) - 1, sandbox_hint)
                                  : arena_text(record->arena, report->end);
}

static TurnEnding record_provider_error(Shim *shim, const TurnReport *report)
{
    TurnRecord *record = &shim->turn;
    TurnEnd *end = &record->end;
    const char *cause = arena_text(record->arena, report->end);
    const char *agent = shim_agent(shim);
    end->outcome = report->provider_error == PROVIDER_ERROR_OTHER ? TURN_LOST : TURN_POSTPONED;
    end->end.error = arena_printf(record->arena, "%s's request failed: %s", agent, cause);
    if (report->provider_error == PROVIDER_ERROR_RATE_LIMIT) {
        end->rate_limit = cause;
        end->retry_after = MIN(report->retry_after, LONGEST_DURATION);
        end->limits_model = !report->scope.whole_account;
        end->model = g_quark_to_string(shim->worker.agent_model);
        end->model_family = report->scope.family;
        return ENDING_LIMITED;
    }
    end->no_credit = report->provider_error == PROVIDER_ERROR_NO_CREDIT ? cause : NULL;
    if (report->provider_error != PROVIDER_ERROR_OTHER)
        end->locked_out =
            arena_printf(record->arena, "%s was refused: %s. On its host, %s; then spawn it again", agent,
                         cause, agent_find(agent)->login_advice);
    else if (!shim->worker.turn.claim.task)
        shim_notify_lead(shim, end->end.error);
    return ENDING_FAILED;
}

/* A persistent agent settles its task with a tool. Its final answer is used only as a plan. */
static TurnEnding record_conversation_outcome(Shim *shim, const TurnReport *report)
{
    TurnRecord *record = &shim->turn;
    TurnEnd *end = &record->end;
    if (*report->answer || !end->end.result)
        end->end.result = arena_take(record->arena, text_clip(report->answer, LIMIT_TEXT_BYTES));
    if (report->provider_error)
        return record_provider_error(shim, report);
    bool planned =
        shim->worker.turn.purpose == PURPOSE_PLAN && *report->answer && !shim->worker.turn.asking_status;
    end->outcome = record->has_asked || shim_member(shim)->questions ? TURN_AWAITING
                   : planned                                         ? TURN_PLANNED
                                                                     : TURN_POSTPONED;
    return end->outcome == TURN_POSTPONED ? ENDING_OPEN : ENDING_DONE;
}

/* The same messages would start the same failing turn for ever. So the member stops, and the messages bounce.
 */
static TurnEnding give_up_on_mail(Shim *shim, const TurnReport *report)
{
    shim->turn.end.locked_out = arena_printf(
        shim->turn.arena, "no model answered its messages in %d turns: %s. Fix that; then spawn it again",
        MAX_UNANSWERED_TURNS, report->provider_error ? report->end : "the agent gave no cause");
    /* The provider may be refusing the conversation itself. */
    conversation_forget(shim);
    return ENDING_FAILED;
}

static void end_conversation_turn(Shim *shim, const TurnReport *report)
{
    const Turn *turn = &shim->worker.turn;
    permissions_drop(shim);
    bool has_other_cause = turn->cut || turn->asking_status ||
                           (report->provider_error && report->provider_error != PROVIDER_ERROR_OTHER);
    /*
     * The task is repeated after a failed turn, which Gemini CLI forgets, unless the agent is known to have
     * kept the prompt.
     */
    const Delivery *prompt = shim->turn.deliveries.len ? shim->turn.deliveries.items : NULL;
    if (report->provider_error && !(prompt && prompt->is_kept && !prompt->is_read))
        shim->conversation.known_fence = 0;
    if (!has_other_cause && !report->provider_error && !purpose_is_upkeep(turn->purpose))
        conversation_check_budgets(shim);
    bool left_mail_unanswered = delivery_requeue_unread(shim, report->forgotten) && !has_other_cause;
    TurnEnding ending = record_conversation_outcome(shim, report);
    if (left_mail_unanswered && ++shim->conversation.unanswered_turns >= MAX_UNANSWERED_TURNS)
        ending = give_up_on_mail(shim, report);
    MailSummary mail = inbox_summary(shim->inbox);
    shim_feed(shim, (Input){.kind = INPUT_TURN_ENDED, .ending = ending, .mail = mail});
}

/* A program's turn is followed by the checks of its work or, if it is a test that failed, by the step
 * `authors`. */
static bool needs_step(const Shim *shim)
{
    const TurnRecord *record = &shim->turn;
    if (record->end.outcome == TURN_FAILED)
        return authors_wanted_for_failure(shim);
    return record->end.outcome == TURN_COMPLETED && shim_has_checks(shim, HOOK_TASK_COMPLETED, &record->task);
}

void turn_on_ended(void *data, const TurnReport *report)
{
    Shim *shim = data;
    TurnRecord *record = &shim->turn;
    record->is_running = false;
    questions_drop(shim);
    if (shim->worker.is_persistent) {
        end_conversation_turn(shim, report);
        return;
    }
    delivery_requeue_unread(shim, false);
    record_program_outcome(shim, report);
    record->output_file = record->capture ? capture_finish(record->capture) : NULL;
    record->errors_file = record->errors ? capture_finish(record->errors) : NULL;
    shim_feed(shim, (Input){.kind = INPUT_TURN_ENDED,
                            .mail = inbox_summary(shim->inbox),
                            .needs_upload = record->output_file || record->errors_file,
                            .needs_checks = record->capture && needs_step(shim)});
}

static char **turn_environment(const Shim *shim)
{
    static const char *const PURPOSE_NAMES[] = {
        [PURPOSE_TASK] = "task",        [PURPOSE_PLAN] = "plan",
        [PURPOSE_MESSAGE] = "message",  [PURPOSE_KEEP_WORKING] = "message",
        [PURPOSE_CONTINUE] = "message", [PURPOSE_SUMMARISE] = "compact",
        [PURPOSE_RELAY] = "relay",
    };
    const Assignment *assignment = shim->assignment;
    int64_t task = purpose_is_upkeep(shim->worker.turn.purpose) ? 0 : assignment->member->claim.task;
    char **environment = shim_environment(shim, task, assignment->task ? &assignment->task->spec : NULL);
    if (assignment->task && assignment->task->spec.check)
        environment = g_environ_setenv(environment, "SQUADBUS_CURSOR",
                                       assignment->cursor ? assignment->cursor : "", TRUE);
    return g_environ_setenv(environment, "SQUADBUS_TURN", PURPOSE_NAMES[shim->worker.turn.purpose], TRUE);
}

static void run_program(Shim *shim)
{
    const Turn *turn = &shim->worker.turn;
    TurnRecord *record = &shim->turn;
    bool is_direct = turn->claim.task && shim->assignment->task->spec.direct;
    if (turn->claim.task || purpose_is_upkeep(turn->purpose))
        record->capture = capture_new(arena_printf(record->arena, "%s/output", shim->folder), is_direct);
    if (is_direct)
        record->errors = capture_new(arena_printf(record->arena, "%s/errors", shim->folder), true);
    if (turn->claim.task) {
        record->task = shim->assignment->task->spec;
        record_detach(&TASK_SPEC_TYPE, &record->task, record->arena);
    } else if (purpose_is_upkeep(turn->purpose)) {
        delivery_report(shim, (MessageList){0}, true);
    } else if (turn->purpose == PURPOSE_MESSAGE) {
        record->messages = inbox_take(shim->inbox, TAKE_FOR_TURN, record->arena);
        delivery_report(shim, record->messages, true);
        shim_feed_mail(shim);
    }

    g_autoptr(GError) error = NULL;
    g_autofree char *veto = g_steal_pointer(&shim->idle_veto);
    PromptFacts facts = {shim->assignment,
                         &shim->charter,
                         shim_directory(shim, shim->turn.arena),
                         turn,
                         record->messages,
                         .veto = veto,
                         .setup_failure = shim->worktree.setup_failure,
                         .has_own_network = shim_confinement(shim, false).proxy != NULL,

                         .excerpt = record->task.command ? (ScratchpadExcerpt){0}
                                                         : scratchpad_excerpt(shim, record->arena)};
    const char *prompt =
        record->task.command ? record->task.command : prompt_compose(&facts, record->arena, &error);
    g_auto(GStrv) environment = turn_environment(shim);
    AgentProfile profile = conversation_profile(shim, turn->may_write, environment);
    profile.task = &record->task;
    if (prompt)
        transcript_begin_turn(shim->transcript, turn->claim.task,
                              record->task.check ? record->task.subject : prompt);
    if (!prompt || !shim_adapter(shim)->prompt(shim->agent, &profile, prompt, 0, &error))
        shim_fail(shim, error->message);
}

static void compact(Shim *shim)
{
    g_autoptr(GError) error = NULL;
    ScratchpadExcerpt excerpt = scratchpad_excerpt(shim, shim->turn.arena);
    const char *advice =
        shim->assignment->team->spec.session ? prompt_compose_advice(&excerpt, shim->turn.arena, &error) : "";
    if (!advice) {
        shim_fail(shim, error->message);
        return;
    }
    delivery_report(shim, (MessageList){0}, true);
    transcript_begin_turn(shim->transcript, 0, "Compact the conversation.");
    shim_adapter(shim)->compact(shim->agent, advice);
}

void turn_begin(Shim *shim)
{
    const Claim *claim = &shim->worker.turn.claim;
    turn_record_clear(&shim->turn);
    shim->turn = (TurnRecord){
        .arena = arena_new(), .end = {.fence = claim->fence, .step = claim->step}, .is_running = true};
    if (claim->task) {
        const Task *task = shim->assignment->task;
        shim->turn.actor = task->actor ? arena_text(shim->turn.arena, task->actor) : NULL;
        log_task(shim,
                 task->spec.check     ? arena_printf(shim->turn.arena, "checks %s", task->spec.check)
                 : task->spec.command ? "runs"
                                      : "goes to an agent",
                 task->spec.command ? task->spec.command : task->spec.subject);
    }
    g_autoptr(GError) error = NULL;
    /* A host that was killed may have left the note of an earlier turn. */
    turn_set_aside_new_settings(shim);
    if (shim->worker.turn.may_write && shim_writes_in_place(shim) &&
        !new_settings_note_missing(shim->folder, shim->workspace, &error))
        shim_fail(shim, error->message);
    else if (shim->worker.turn.purpose == PURPOSE_COMPACT)
        compact(shim);
    else if (shim->worker.is_persistent)
        delivery_prompt(shim, NUDGE_NONE);
    else
        run_program(shim);
}

void turn_remind(Shim *shim)
{
    shim->turn.is_running = true;
    delivery_prompt(shim, NUDGE_REMIND);
}

void turn_ask_status(Shim *shim)
{
    shim->turn.is_running = true;
    delivery_prompt(shim, NUDGE_ASK_STATUS);
}

static void end_step(Shim *shim, bool vetoed)
{
    shim->step = NULL;
    shim_feed(shim, (Input){.kind = INPUT_STEP_ENDED, .vetoed = vetoed});
}

static void on_uploaded(void *data, StepResult result, const char *output)
{
    Shim *shim = data;
    TurnRecord *record = &shim->turn;
    const char **blob = record->output_file ? &record->end.end.output : &record->end.end.errors_output;
    *(result == STEP_PASSED ? blob : &record->upload_error) = arena_text(record->arena, output);
    *(record->output_file ? &record->output_file : &record->errors_file) = NULL;
    if (record->errors_file && result == STEP_PASSED)
        turn_upload(shim);
    else
        end_step(shim, false);
}

void turn_upload(Shim *shim)
{
    const TurnRecord *record = &shim->turn;
    shim->step = step_start_upload(shim, record->output_file ? record->output_file : record->errors_file,
                                   on_uploaded, shim);
}

static void on_checked(void *data, StepResult result, const char *output)
{
    Shim *shim = data;
    TurnRecord *record = &shim->turn;
    if (result != STEP_PASSED) {
        record->end.outcome = result == STEP_REFUSED ? TURN_VETOED : TURN_FAILED;
        record->end.end.error = arena_text(record->arena, output);
    } else if (*output) {
        transcript_note(shim->transcript, output);
    }
    end_step(shim, false);
}

static void on_authors_found(void *data, StepResult result, const char *output)
{
    Shim *shim = data;
    authors_read(shim, result, output, &shim->turn.end.end, shim->turn.arena);
    end_step(shim, false);
}

void turn_run_checks(Shim *shim)
{
    TurnRecord *record = &shim->turn;
    g_autofree char *report = record->capture ? capture_text(record->capture, NULL) : NULL;
    if (record->end.outcome == TURN_FAILED) {
        shim->step = authors_start(shim, &(TaskResult){.result = report}, on_authors_found, shim);
        return;
    }
    shim->step = step_start_checks(shim, HOOK_TASK_COMPLETED, shim->worker.turn.claim.task, &record->task,
                                   report ? report : record->end.end.result, on_checked, shim);
}

static void on_idle_checked(void *data, StepResult result, const char *output)
{
    Shim *shim = data;
    if (*output)
        transcript_note(shim->transcript, output);
    if (result == STEP_REFUSED)
        shim->idle_veto = g_strdup(output);
    end_step(shim, result == STEP_REFUSED);
}

void turn_run_idle_hooks(Shim *shim)
{
    shim->step = step_start_checks(shim, HOOK_TEAMMATE_IDLE, 0, NULL, NULL, on_idle_checked, shim);
}

/* Takes the cursor's line off the result. */
static const char *take_cursor(char *result)
{
    size_t size = strlen(result);
    size -= size && result[size - 1] == '\n';
    const char *newline = memrchr(result, '\n', size);
    char *line = result + (newline ? newline + 1 - result : 0);
    if (!g_str_has_prefix(line, CURSOR_PREFIX) || strlen(line) > LIMIT_COMMAND_BYTES)
        return NULL;
    result[size] = *line = '\0';
    return line + strlen(CURSOR_PREFIX);
}

static const char *describe_cut(const Turn *turn, Arena *arena)
{
    if (turn->cut == CUT_TIMED_OUT)
        return arena_printf(arena, "timed out after %s", arena_take(arena, duration_format(turn->timeout)));
    return turn->cut == CUT_INTERRUPTED ? "the lead interrupted it" : "the task was taken from this worker";
}

/* The end of a long result makes room for the line, as a result has a limit. */
static const char *mention_daemons(const char *result, const char *daemons, Arena *arena)
{
    const char *kept = arena_take(arena, text_clip(result, LIMIT_TEXT_BYTES - LIMIT_LINE_BYTES));
    return arena_printf(arena, "%s%s[squadbus: left running: %s]\n", kept,
                        !*kept || g_str_has_suffix(kept, "\n") ? "" : "\n", daemons);
}

/* Returns why the attempt has failed, or NULL. */
static const char *finalize_program_turn(const Turn *turn, TurnRecord *record)
{
    TurnEnd *end = &record->end;
    if (record->capture) {
        char *result = arena_take(record->arena, capture_text(record->capture, record->upload_error));
        end->cursor = record->task.check ? take_cursor(result) : NULL;
        end->end.result = end->end.daemons && !record->task.direct
                              ? mention_daemons(result, end->end.daemons, record->arena)
                              : result;
    }
    if (record->errors)
        end->end.errors = arena_take(record->arena, capture_text(record->errors, record->upload_error));
    if (turn->cut)
        return describe_cut(turn, record->arena);
    /* The output of `lead exec` may be a backup, so a part of it must not pass for the whole. */
    const char *loss = record->errors ? capture_loss(record->capture) : NULL;
    loss = record->errors && !loss && !end->end.output ? record->upload_error : loss;
    if (loss)
        return arena_printf(record->arena, "the output is incomplete: %s", loss);
    bool no_plan = end->outcome == TURN_PLANNED && !turn->settled && !*g_strstrip((char *)end->end.result);
    return no_plan ? "the agent gave no plan" : NULL;
}

/* An interrupted agent keeps its task, because the lead's next message is likely to be about that task. */
static const char *finalize_conversation_turn(Shim *shim)
{
    const Turn *turn = &shim->worker.turn;
    TurnRecord *record = &shim->turn;
    TurnEnd *end = &record->end;
    if (turn->cut == CUT_TIMED_OUT || turn->cut == CUT_REVOKED)
        return describe_cut(turn, record->arena);
    if (turn->cut) {
        end->outcome = cut_is_pause(turn->cut) ? TURN_POSTPONED : TURN_AWAITING;
        transcript_note(shim->transcript, turn->cut == CUT_BUDGET   ? "Paused: a budget is used up."
                                          : cut_is_pause(turn->cut) ? "Paused."
                                                                    : "Interrupted.");
    }
    if (!turn->ignored_reminder)
        return NULL;
    if (turn->purpose == PURPOSE_PLAN)
        return "the agent gave no plan, even after a reminder";
    return arena_printf(record->arena,
                        "the agent left the task open, even after a reminder%s. It last said: %s",
                        tool_server_has_clients(shim->tools)
                            ? ""
                            : ", and has not connected to the MCP server of the team's tools",
                        arena_take(record->arena, text_clip(end->end.result, LIMIT_LINE_BYTES)));
}

/* A relay that a limit or a lost claim has cut short is still due. */
static void finalize_upkeep_turn(Shim *shim)
{
    const Turn *turn = &shim->worker.turn;
    TurnEnd *end = &shim->turn.end;
    if (turn->purpose == PURPOSE_RELAY && turn->cut == CUT_INTERRUPTED)
        end->upkeep = UPKEEP_DROPPED;
    if (turn->cut || end->rate_limit || end->locked_out)
        return;
    if (end->end.error && turn->purpose == PURPOSE_RELAY)
        end->end.result = NULL;
    if (turn->purpose == PURPOSE_RELAY)
        end->upkeep = UPKEEP_RELAYED;
    else if (turn->purpose == PURPOSE_SUMMARISE && !end->end.error)
        end->upkeep = UPKEEP_SUMMARISED;
}

void turn_set_aside_new_settings(const Shim *shim)
{
    if (!shim->assignment || !shim_writes_in_place(shim))
        return;
    g_autoptr(Arena) arena = arena_new();
    TextList notices = new_settings_set_aside(shim->folder, arena);
    LIST_EACH (notice, notices)
        shim_notify_lead(shim, *notice);
}

void turn_report_end(Shim *shim)
{
    TurnRecord *record = &shim->turn;
    TurnEnd *end = &record->end;
    turn_set_aside_new_settings(shim);
    const char *failure = shim->worker.is_persistent ? finalize_conversation_turn(shim)
                                                     : finalize_program_turn(&shim->worker.turn, record);
    if (failure) {
        end->outcome = TURN_FAILED;
        end->end.error = failure;
    }
    if (purpose_is_upkeep(shim->worker.turn.purpose))
        finalize_upkeep_turn(shim);
    if (end->end.error)
        transcript_note(shim->transcript, end->end.error);
    end->linger = shim->worker.idle_hooks_due;
    end->renewals = some(shim->worker.renewals_seen);
    transcript_flush(shim->transcript);
    inbox_receipt(shim->inbox, record->messages, RECEIPT_READ);
    shim_report(shim, OP_TURN_END, end);
    turn_record_clear(record);
}
