#include "lead/plans/aama_log.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text_list.h"
#include "lead/plans/aama_edit.h"
#include "lead/plans/importers.h"
#include "lead/plans/phrases.h"
#include "lead/plans/revise.h"
#include "schemas/codec/json_file.h"

enum {
    MAX_REMARKS = 50, /* the limit on one step's facts, and on its decisions */
};

bool aama_log_load_cursor(AamaLog *aama_log, GError **error)
{
    g_autoptr(GError) cause = NULL;
    aama_log->cursor = (WriteBackCursor){0};
    return json_file_load(&WRITE_BACK_CURSOR_TYPE, aama_log->cursor_path, &aama_log->cursor, aama_log->arena,
                          &cause) ||
           error_code(cause) == ERROR_NOT_FOUND ||
           fail(error, error_code(cause), "%s%s", cause->message,
                error_code(cause) == ERROR_INVALID ? "; it can be removed" : "");
}

bool aama_log_save_cursor(const AamaLog *aama_log, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(aama_log->cursor_path);
    return folder_make(folder, error) &&
           json_file_save(&WRITE_BACK_CURSOR_TYPE, aama_log->cursor_path, &aama_log->cursor, error);
}

const char *aama_log_name(const AamaLog *aama_log, const PlanPart *part)
{
    return arena_printf(aama_log->arena, "%s %s", part == aama_log->origin->milestone ? "Milestone" : "Step",
                        part->id);
}

static const char *format_time(int64_t at, Arena *arena)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(at / SECOND);
    return arena_take(arena, g_date_time_format(time, "%F %R"));
}

static const char *describe_source(const AamaLog *aama_log, const StepResult *result)
{
    GString *source = g_string_new(NULL);
    g_string_printf(source, "(team %s", aama_log->team);
    if (result->task)
        g_string_append_printf(source, ", task %" PRId64, result->task);
    if (result->commit)
        g_string_append_printf(source, ", commit %.12s", result->commit);
    return arena_take(aama_log->arena, g_string_free(g_string_append_c(source, ')'), FALSE));
}

typedef struct {
    const char *summary;
    TextList facts, decisions;
} Remarks;

static Remarks parse_remarks(const char *report, Arena *arena)
{
    g_autoptr(GRegex) labelled =
        phrase_new("^(?:[0-9]{1,3}[.)])?[-+*_`\\s]*+(fact|decision)[*_`]*+:(?:[*_]++|`(?= ))?(.*)");
    g_auto(GStrv) lines = g_strsplit(report ? report : "", "\n", -1);
    g_autoptr(GString) summary = g_string_new(NULL);
    Remarks remarks = {0};
    for (char **line = lines; *line; line++) {
        const char *label = phrase_find(labelled, *line, 1, arena);
        const char *remark = phrase_find(labelled, *line, 2, arena);
        TextList *list = label && g_ascii_tolower(*label) == 'f' ? &remarks.facts : &remarks.decisions;
        if (!label)
            g_string_append_printf(summary, "%s\n", *line);
        else if (list->len < MAX_REMARKS && !phrase_is_nothing(remark))
            *LIST_PUSH(arena, list) = log_words(remark, arena);
    }
    remarks.summary = log_words(summary->str, arena);
    return remarks;
}

typedef struct {
    const char *lines;
    bool is_block;
} Addition;

static bool apply_addition(void *data, Span text, Span *revised, Arena *arena, G_GNUC_UNUSED GError **error)
{
    const Addition *addition = data;
    *revised = log_append(text, addition->lines, addition->is_block, arena);
    return true;
}

static bool append_to_file(const AamaLog *aama_log, const char *ending, const char *lines, bool is_block,
                           GError **error)
{
    Addition addition = {lines, is_block};
    return file_revise(aama_file(aama_log->origin->folder, ending, aama_log->arena), apply_addition,
                       &addition, error);
}

static const char *format_bullets(const char *name, TextList texts, Arena *arena)
{
    GString *list = g_string_new(NULL);
    LIST_EACH (text, texts)
        g_string_append_printf(list, "%s- %s: %s", list->len ? "\n" : "", name, *text);
    return arena_take(arena, g_string_free(list, FALSE));
}

static bool log_decisions(const AamaLog *aama_log, const char *about, TextList decisions, int64_t at,
                          GError **error)
{
    Arena *arena = aama_log->arena;
    return append_to_file(
        aama_log, "context-log.md",
        arena_printf(arena, "## %s\n%s", format_time(at, arena), format_bullets(about, decisions, arena)),
        true, error);
}

bool aama_log_decision(const AamaLog *aama_log, const char *about, const char *decision, int64_t at,
                       GError **error)
{
    decision = log_words(decision, aama_log->arena);
    return log_decisions(aama_log, about, (TextList){&decision, 1, 1}, at, error);
}

bool aama_log_append(const AamaLog *aama_log, const StepResult *result, GError **error)
{
    Arena *arena = aama_log->arena;
    const char *name = aama_log_name(aama_log, result->part);
    Remarks remarks = parse_remarks(result->status == STEP_COMPLETE ? result->report : NULL, arena);
    return (!remarks.facts.len || append_to_file(aama_log, "reference.md",
                                                 format_bullets(name, remarks.facts, arena), false, error)) &&
           (!remarks.decisions.len || log_decisions(aama_log, name, remarks.decisions, result->at, error)) &&
           append_to_file(aama_log, "provenance.log",
                          arena_printf(arena, "[%s] %s %s %s", format_time(result->at, arena), name,
                                       result->ending, describe_source(aama_log, result)),
                          false, error);
}

typedef struct {
    AamaLog *aama_log;
    const StepResult *result;
    const char *path, *entry;
    bool overrule;
    int held_at;
} Change;

static bool is_untouched(const Change *change, const TasksFile *tasks, const Step *step)
{
    LIST_EACH (child, step->steps)
        if (!step_is_done(*child))
            return false;
    const char *digest = step_digest(tasks, step);
    return text_list_has(change->aama_log->cursor.written, digest) ||
           !g_strcmp0(change->result->part->digest, digest);
}

static bool find_step(const Change *change, Span text, TasksFile *tasks, const Step **step, Arena *arena,
                      GError **error)
{
    const PlanPart *part = change->result->part;
    if (!aama_parse(change->path, (Bytes){text.data, text.size}, tasks, arena, error))
        return false;
    *step = aama_find(tasks, part->id, part == change->aama_log->origin->milestone);
    return true;
}

static bool change_step(void *data, Span text, Span *revised, Arena *arena, GError **error)
{
    Change *change = data;
    AamaLog *aama_log = change->aama_log;
    StepStatus status = change->result->awaits_merge ? STEP_IN_PROGRESS : change->result->status;
    TasksFile tasks;
    const Step *step;
    if (!find_step(change, text, &tasks, &step, arena, error))
        return false;
    change->held_at = step ? 0 : HELD_GONE;
    if (!step || aama_is_settled(step, status, change->entry))
        return true;
    if (!change->overrule && !is_untouched(change, &tasks, step)) {
        change->held_at = step->status == status ? 0 : step_line(step);
        return true;
    }
    Span settled =
        aama_settle(&tasks, step, status,
                    aama_is_settled(step, step->status, change->entry) ? NULL : change->entry, arena);
    if (!settled.data) {
        change->held_at = HELD_UNFIT;
        return true;
    }
    *revised = settled;
    if (status == STEP_COMPLETE)
        return true;
    /*
     * A retry or the merge may settle the step again. The cursor is saved first, so that after a crash this
     * write is not taken for the user's.
     */
    if (!find_step(change, *revised, &tasks, &step, arena, error))
        return false;
    if (step)
        *LIST_PUSH(aama_log->arena, &aama_log->cursor.written) =
            arena_text(aama_log->arena, step_digest(&tasks, step));
    return aama_log_save_cursor(aama_log, error);
}

bool aama_log_settle(AamaLog *aama_log, const StepResult *result, bool overrule, int *held_at, GError **error)
{
    Arena *arena = aama_log->arena;
    Change change = {aama_log, result, aama_file(aama_log->origin->folder, "tasks.md", arena),
                     .overrule = overrule};
    if (result->report) {
        const char *summary = parse_remarks(result->report, arena).summary;
        change.entry =
            arena_printf(arena, "%s %s", *summary ? summary : "Done.", describe_source(aama_log, result));
    }
    bool is_done = result->status == STEP_UNKNOWN || file_revise(change.path, change_step, &change, error);
    *held_at = change.held_at;
    return is_done;
}
