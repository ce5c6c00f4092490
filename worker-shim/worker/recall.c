#include "worker-shim/worker/recall.h"

#include "base/text.h"
#include "schemas/names.h"
#include "schemas/session_files.h"
#include "worker-shim/sandbox/sandbox.h"

enum {
    MOST_BYTES = 32768,
};

/* NULL if it is missing or blank. */
static const char *read_note(const Shim *shim, const char *name, Arena *arena)
{
    g_autofree char *path = g_build_filename(shim->folder, WORKER_SCRATCHPAD, name, NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !*g_strstrip(text))
        return NULL;
    return arena_take(arena, text_clip(text, MOST_BYTES));
}

static const char *domain_note(const Assignment *assignment)
{
    LIST_EACH (note, assignment->team->last_notes)
        if (assignment->task && name_equal(note->name, assignment->task->spec.domain))
            return note->value;
    return NULL;
}

Recall recall_gather(const Shim *shim, Arena *arena)
{
    const Member *member = shim_member(shim);
    const Upkeep *upkeep = &member->upkeep;
    bool in_session = shim->assignment->team->spec.session;
    Recall recall = {.focus = in_session ? read_note(shim, FOCUS_FILE, arena) : NULL,
                     .domain_note = domain_note(shim->assignment)};
    /* A `command` agent is never briefed for good. After a crash, a resumed conversation may lack its end. */
    bool is_fresh = !shim->conversation.briefed, has_crashed = member->failures > 0;
    if ((!is_fresh && !has_crashed) || (!in_session && !member->relays))
        return recall;
    recall.relay_note = read_note(shim, arena_printf(arena, RELAY_NOTE_PATTERN, member->spec.name), arena);
    if (upkeep->summarised)
        recall.summary = read_note(shim, arena_printf(arena, SUMMARY_PATTERN, member->spec.name), arena);
    bool lost_work = member->relays || (shim->worker.converses && upkeep->served && !recall.summary);
    recall.takes_over = in_session && !recall.relay_note && (has_crashed || lost_work);
    if (recall.takes_over && upkeep->last_note)
        recall.own_note = read_note(shim, upkeep->last_note, arena);
    return recall;
}
