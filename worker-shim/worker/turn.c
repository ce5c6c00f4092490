#include "worker-shim/worker/turn.h"

#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"
#include "worker-shim/worker/prompt.h"
#include "worker-shim/worker/step.h"

/* A check's last line, which says where its next run should go on from. */
#define CURSOR_PREFIX "squadbus-cursor: "

void turn_record_clear(TurnRecord *record)
{
    g_clear_pointer(&record->capture, capture_free);
    arena_free(record->arena);
    *record = (TurnRecord){0};
}

static void on_ready(void *data)
{
    shim_feed(data, (Input){.kind = INPUT_AGENT_READY});
}

static void on_output(void *data, const char *bytes, size_t size, bool is_answer)
{
    Shim *shim = data;
    transcript_output(shim->transcript, bytes, size);
    if (is_answer && shim->turn.capture)
        capture_add(shim->turn.capture, bytes, size);
    shim_feed(shim, (Input){.kind = INPUT_SIGN_OF_LIFE});
}

static void judge(Shim *shim, const TurnReport *report)
{
    TurnRecord *record = &shim->turn;
    TurnEnd *end = &record->end;
    bool exited = WIFEXITED(report->status);
    if (exited && !shim->worker.turn.cut)
        end->end.exit_code = some(WEXITSTATUS(report->status));
    if (report->status == 0 || (exited && record->task.check)) {
        end->outcome = shim->worker.turn.purpose == PURPOSE_PLAN ? TURN_PLANNED : TURN_COMPLETED;
        return;
    }
    end->outcome = exited ? TURN_FAILED : TURN_LOST;
    end->end.error = arena_text(record->arena, report->end);
}

static void on_turn_ended(void *data, const TurnReport *report)
{
    Shim *shim = data;
    TurnRecord *record = &shim->turn;
    judge(shim, report);
    record->whole_output = record->capture ? capture_finish(record->capture) : NULL;
    shim_feed(shim, (Input){.kind = INPUT_TURN_ENDED,
                            .needs_upload = record->whole_output != NULL,
                            .needs_checks = record->capture && record->end.outcome == TURN_COMPLETED &&
                                            shim_has_checks(shim, HOOK_TASK_COMPLETED, &record->task)});
}

static void on_agent_exited(void *data, const char *why)
{
    shim_fail(data, why);
}

static AgentProfile profile_of(const Shim *shim, bool may_write, char **environment)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    return (AgentProfile){
        .spec = spec,
        .confinement = {.container = spec->container,
                        .sandbox = spec->sandbox,
                        .workspace = shim->workspace,
                        .may_write = may_write,
                        .writable = shim->charter.writable,
                        .folder = shim->folder},
        .environment = environment,
    };
}

void turn_start_agent(Shim *shim)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) environment = shim_environment(shim, 0, NULL);
    const MemberSpec *spec = &shim_member(shim)->spec;
    AgentProfile profile = profile_of(shim, !spec->read_only && !spec->plan, environment);
    AgentListener listener = {on_ready, on_output, on_turn_ended, on_agent_exited, shim};
    shim->agent = adapter_for(spec->agent)->start(shim->children, &profile, &listener, &error);
    if (!shim->agent)
        shim_fail(shim, error->message);
}

static char **turn_environment(const Shim *shim)
{
    static const char *const NAMES[] = {
        [PURPOSE_TASK] = "task",
        [PURPOSE_PLAN] = "plan",
        [PURPOSE_MESSAGE] = "message",
        [PURPOSE_KEEP_WORKING] = "message",
    };
    const Assignment *assignment = shim->assignment;
    char **environment = shim_environment(shim, assignment->member->claim.task,
                                          assignment->task ? &assignment->task->spec : NULL);
    if (assignment->task && assignment->task->spec.check)
        environment = g_environ_setenv(environment, "SQUADBUS_CURSOR",
                                       assignment->cursor ? assignment->cursor : "", TRUE);
    return g_environ_setenv(environment, "SQUADBUS_TURN", NAMES[shim->worker.turn.purpose], TRUE);
}

static void take_messages(Shim *shim)
{
    TurnRecord *record = &shim->turn;
    WorkerReport report = {.activity = ACTIVITY_BUSY, .peer_turn = true};
    record->messages = inbox_take(shim->inbox, TAKE_FOR_TURN, record->arena);
    LIST_EACH (message, record->messages)
        report.peer_turn &= !name_is_lead(message->from);
    client_insist(shim->client, OP_WORKER_REPORT, &report, NULL, NULL);
    shim_feed_mail(shim);
}

void turn_begin(Shim *shim)
{
    const Turn *turn = &shim->worker.turn;
    TurnRecord *record = &shim->turn;
    turn_record_clear(record);
    record->arena = arena_new();
    record->end = (TurnEnd){.fence = turn->claim.fence, .step = turn->claim.step};
    if (turn->claim.task) {
        record->task = shim->assignment->task->spec;
        record_detach(&TASK_SPEC_TYPE, &record->task, record->arena);
        record->capture = capture_new(arena_printf(record->arena, "%s/output", shim->folder));
    } else if (turn->purpose == PURPOSE_MESSAGE) {
        take_messages(shim);
    }

    g_autoptr(GError) error = NULL;
    g_autofree char *veto = g_steal_pointer(&shim->idle_veto);
    PromptFacts facts = {shim->assignment, &shim->charter, shim->workspace, turn, record->messages, veto};
    const char *prompt =
        record->task.command ? record->task.command : prompt_compose(&facts, record->arena, &error);
    g_auto(GStrv) environment = turn_environment(shim);
    AgentProfile profile = profile_of(shim, turn->may_write, environment);
    if (prompt)
        transcript_begin_turn(shim->transcript, turn->claim.task,
                              record->task.check ? record->task.subject : prompt);
    if (!prompt || !adapter_for(profile.spec->agent)->prompt(shim->agent, &profile, prompt, &error))
        shim_fail(shim, error->message);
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
    *(result == STEP_PASSED ? &record->end.end.output : &record->output_lost) =
        arena_text(record->arena, output);
    end_step(shim, false);
}

void turn_upload(Shim *shim)
{
    shim->step = step_start_upload(shim, shim->turn.whole_output, on_uploaded, shim);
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

void turn_run_checks(Shim *shim)
{
    shim->step = step_start_checks(shim, HOOK_TASK_COMPLETED, shim->worker.turn.claim.task, &shim->turn.task,
                                   on_checked, shim);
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
    shim->step = step_start_checks(shim, HOOK_TEAMMATE_IDLE, 0, NULL, on_idle_checked, shim);
}

/* Takes the cursor's line off the result. */
static const char *take_cursor(char *result)
{
    size_t size = strlen(result);
    size -= size && result[size - 1] == '\n';
    const char *newline = memrchr(result, '\n', size);
    char *line = result + (newline ? newline + 1 - result : 0);
    if (!g_str_has_prefix(line, CURSOR_PREFIX) || strlen(line) > LIMIT_LINE_BYTES)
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

void turn_report_end(Shim *shim)
{
    const Turn *turn = &shim->worker.turn;
    TurnRecord *record = &shim->turn;
    TurnEnd *end = &record->end;
    if (record->capture) {
        char *result = arena_take(record->arena, capture_text(record->capture, record->output_lost));
        end->cursor = record->task.check ? take_cursor(result) : NULL;
        end->end.result = result;
    }
    const char *failure = turn->cut ? describe_cut(turn, record->arena) : NULL;
    if (!failure && end->outcome == TURN_PLANNED && !turn->settled && !*g_strstrip((char *)end->end.result))
        failure = "the agent gave no plan";
    if (failure) {
        end->outcome = TURN_FAILED;
        end->end.error = failure;
    }
    if (end->end.error)
        transcript_note(shim->transcript, end->end.error);
    end->linger = shim->worker.lingering;
    transcript_flush(shim->transcript);
    inbox_receipt(shim->inbox, record->messages, RECEIPT_READ);
    shim_report(shim, OP_TURN_END, end);
    turn_record_clear(record);
}
