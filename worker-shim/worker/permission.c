#include "worker-shim/worker/permission.h"

#include <string.h>

#include "base/arena_paths.h"
#include "base/text.h"
#include "schemas/globs.h"
#include "worker-shim/worker/confinement.h"
#include "worker-shim/worker/read_only_command.h"

enum {
    MAX_TOOL_NAME_BYTES = 200,
    MAX_SYMLINKS = 40,
};

typedef struct {
    Shim *shim;
    Arena *arena;
    GList queue_link;
    int64_t id, call;
    PermissionAsk question;
    TextList edits; /* the files to be edited within the workspace, relative to it */
    bool needs_lead, awaits_lead;
} ToolQuery;

void report_waiting_for_lead(Shim *shim)
{
    int64_t count = shim->question_waits.length;
    for (GList *at = shim->permissions.head; at; at = at->next)
        count += ((ToolQuery *)at->data)->awaits_lead;
    shim_feed(shim, (Input){.kind = INPUT_ASKING_LEAD, .number = count});
}

static void set_awaits_lead(ToolQuery *query, bool awaits_lead)
{
    query->awaits_lead = awaits_lead;
    report_waiting_for_lead(query->shim);
}

static void query_free(ToolQuery *query)
{
    g_queue_unlink(&query->shim->permissions, &query->queue_link);
    arena_free(query->arena);
}

static void answer_query(ToolQuery *query, const char *refusal)
{
    Shim *shim = query->shim;
    g_autofree char *message =
        refusal ? g_strdup_printf("squadbus refused %s: %s", query->question.tool, refusal) : NULL;
    int64_t id = query->id;
    query_free(query);
    if (message)
        transcript_note(shim->transcript, message);
    if (shim_adapter(shim)->answer(shim->agent, id, message))
        return;
    g_free(shim->conversation.refusal);
    shim->conversation.refusal = g_steal_pointer(&message);
}

static void check_locks(ToolQuery *query);

static void on_approval(void *data, const void *reply, const GError *error)
{
    ToolQuery *query = data;
    const Approval *approval = reply;
    if (approval && approval->state == APPROVAL_OPEN) {
        query->call = client_send_retrying(query->shim->client, OP_PERMISSION_WAIT,
                                           &(PermissionWait){approval->id}, on_approval, query);
        set_awaits_lead(query, true);
        return;
    }
    set_awaits_lead(query, false);
    query->needs_lead = false;
    if (!approval)
        answer_query(query, error->message);
    else if (approval->state == APPROVAL_APPROVED)
        check_locks(query); /* Locks may have been taken while the lead decided. */
    else
        answer_query(query, arena_printf(query->arena, "the lead said no. %s",
                                         approval->feedback ? approval->feedback : ""));
}

static void ask_or_allow(ToolQuery *query)
{
    if (query->needs_lead)
        query->call =
            client_send(query->shim->client, OP_PERMISSION_ASK, &query->question, on_approval, query);
    else
        answer_query(query, NULL);
}

static const char *refusal_by_lock(const ToolQuery *query, LockList locks)
{
    LIST_EACH (lock, locks)
        LIST_EACH (path, query->edits)
            if (lock->member != shim_member(query->shim)->id && glob_covers(lock->path, *path))
                return arena_printf(query->arena,
                                    "%s is locked by %s. Ask them with SendMessage, or leave it alone.",
                                    arena_take(query->arena, text_for_line(*path)), lock->owner);
    return NULL;
}

static void on_locks(void *data, const void *reply, const GError *error)
{
    const char *refusal = reply ? refusal_by_lock(data, ((const LockPage *)reply)->locks) : error->message;
    if (refusal)
        answer_query(data, refusal);
    else
        ask_or_allow(data);
}

static void check_locks(ToolQuery *query)
{
    if (query->edits.len)
        query->call =
            client_send_retrying(query->shim->client, OP_LIST_LOCKS, &(ListLocks){0}, on_locks, query);
    else
        ask_or_allow(query);
}

/* Returns the real path that a write would change. The file, its folders and the targets of links need not
 * exist. */
static const char *resolve_write_path(Arena *arena, const Confinement *confinement, const char *path,
                                      int *links_left)
{
    if (!path[1])
        return path;
    const char *folder = resolve_write_path(arena, confinement, path_parent(arena, path), links_left);
    const char *canonical = arena_take(arena, g_canonicalize_filename(strrchr(path, '/') + 1, folder));
    if (g_strcmp0(canonical, confinement->shown_at) == 0)
        return confinement->checkout;
    const char *target = *links_left ? arena_take(arena, g_file_read_link(canonical, NULL)) : NULL;
    *links_left -= target != NULL;
    return target ? resolve_write_path(arena, confinement,
                                       arena_take(arena, g_canonicalize_filename(target, folder)), links_left)
                  : canonical;
}

static TextList edits_in_workspace(const Shim *shim, TextList paths, Arena *arena)
{
    TextList inside = {0};
    Confinement confinement = shim_confinement(shim, false);
    const char *workspace = resolve_write_path(arena, &confinement, shim->workspace, &(int){MAX_SYMLINKS});
    LIST_EACH (path, paths) {
        const char *canonical = arena_take(arena, g_canonicalize_filename(*path, workspace));
        const char *real = resolve_write_path(arena, &confinement, canonical, &(int){MAX_SYMLINKS});
        const char *relative = path_is_within(real, workspace) ? real + strlen(workspace) : NULL;
        if (relative)
            *LIST_PUSH(arena, &inside) = relative + (*relative == '/');
    }
    return inside;
}

static const char *refusal_by_rule(const ToolQuery *query, const ToolUse *use)
{
    const Shim *shim = query->shim;
    const MemberSpec *spec = &shim_member(shim)->spec;
    const Turn *turn = &shim->worker.turn;
    if (!shim->turn.is_running || turn->cut)
        return "your turn has ended.";
    if (use->is_only_reader && tool_is_excluded(spec->exclude_tools, use->tool) &&
        !tool_is_excluded(spec->exclude_tools, READ_TOOL))
        return command_only_reads(use->detail)
                   ? NULL
                   : "your role may use the shell only to read, with " READING_COMMANDS ".";
    if (tool_is_excluded(spec->exclude_tools, use->tool) ||
        (use->edits.len && tool_is_excluded(spec->exclude_tools, EDIT_TOOL)))
        return "your role may not use this tool.";
    /*
     * The sandbox stays writable until the turn ends, so this rule must stop writes after the task is
     * settled.
     */
    if (spec->plan && turn->may_write && turn->settled &&
        (query->edits.len || g_str_equal(use->tool, SHELL_TOOL)))
        return "your plan was approved only until its task ended; end your turn.";
    if (query->edits.len && !turn->may_write)
        return spec->read_only ? "your role does not change files."
                               : "you may write only under an approved plan.";
    return NULL;
}

void permission_on_asked(void *data, int64_t id, const ToolUse *use)
{
    Shim *shim = data;
    const MemberSpec *spec = &shim_member(shim)->spec;
    Arena *arena = arena_new();
    ToolQuery *query = ARENA_NEW(arena, ToolQuery);
    *query = (ToolQuery){
        .shim = shim,
        .arena = arena,
        .queue_link.data = query,
        .id = id,
        .question = {.fence = shim->worker.turn.fence,
                     .tool = arena_take(arena, text_clip(use->tool, MAX_TOOL_NAME_BYTES)),
                     .detail = arena_text(arena, use->detail),
                     .is_exact = g_str_equal(use->tool, SHELL_TOOL)},
        .edits = edits_in_workspace(shim, use->edits, arena),
        .needs_lead = use->asks && (spec->sandbox == SANDBOX_NONE || spec->permissions == PERMISSIONS_ASK),
    };
    /* A standing approval of edits within the workspace must not cover edits outside it. */
    query->question.is_exact |= query->edits.len < use->edits.len;
    g_queue_push_tail_link(&shim->permissions, &query->queue_link);
    const char *refusal = refusal_by_rule(query, use);
    if (refusal)
        answer_query(query, refusal);
    else
        check_locks(query);
}

void permissions_drop(Shim *shim)
{
    while (shim->permissions.head) {
        ToolQuery *query = shim->permissions.head->data;
        client_forget(shim->client, query->call);
        query_free(query);
    }
}
