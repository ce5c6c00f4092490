#include "lead/compose/blueprint/import.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/suggest.h"
#include "base/text.h"
#include "client/user_input.h"
#include "lead/compose/blueprint/graph.h"
#include "lead/compose/blueprint/terms.h"
#include "schemas/codec/json.h"
#include "schemas/globs.h"
#include "schemas/names.h"
#include "schemas/protocol.h"

typedef struct {
    MemberList members;
    GHashTable *names; /* from folded names to members */
    NewTaskList tasks;
    GraphNodeList nodes;
    IntList lines; /* the line number of each node */
    Arena *arena;
} Import;

static bool check_owner(const Import *import, const char *owner, bool has_command, GError **error)
{
    g_autofree char *folded = name_fold(owner);
    const Member *found = g_hash_table_lookup(import->names, folded);
    if (found)
        return (agent_is_shell(found->spec.agent)) == has_command ||
               fail(error, ERROR_INVALID, "owner: %s takes only tasks %s a command", owner,
                    has_command ? "without" : "with");
    Suggestion nearest = {.typed = owner};
    LIST_EACH (member, import->members)
        suggestion_consider(&nearest, member->spec.name);
    g_autofree char *hint = suggestion_phrase(&nearest);
    return fail(error, ERROR_NOT_FOUND, "owner: the team has no member '%s'%s", owner,
                nearest.best ? hint : "; `lead spawn` adds one");
}

static bool read_task(Import *import, const char *line, GError **error)
{
    if (*line != '{' || !g_str_has_suffix(line, "}"))
        return fail(
            error, ERROR_INVALID,
            "each line must be one whole JSON object, like {\"subject\": \"Build\"}; `jq -c` writes them so");
    if (import->tasks.len == LIMIT_TEAM_TASKS)
        return fail(error, ERROR_LIMIT, "it is over the limit of %d tasks", (int)LIMIT_TEAM_TASKS);
    g_autoptr(json_t) json = json_parse(line, strlen(line), error);
    ImportedTask task;
    if (!json || !json_decode(&IMPORTED_TASK_TYPE, json, &task, import->arena, error) ||
        (task.owner && !check_owner(import, task.owner, task.terms.command != NULL, error)))
        return false;
    if (task.terms.command && !*task.terms.command)
        return fail(error, ERROR_INVALID, "command: it is empty");
    LIST_EACH (path, task.terms.paths)
        if (!glob_check(*path, error))
            return false;

    const TaskLinks *links = (void *)arena_copy(import->arena, &task.links, sizeof task.links);
    *LIST_PUSH(import->arena, &import->nodes) = (GraphNode){links, import->tasks.len, 1};
    TaskSpec *spec = &LIST_PUSH(import->arena, &import->tasks)->spec;
    *spec = task_spec_of(links, &task.terms, import->arena);
    spec->subject = task.subject;
    spec->description = task.description;
    spec->assignee = task.owner;
    spec->timeout = task.timeout;
    spec->metadata = task.metadata;
    return true;
}

static bool read_line(Import *import, const char *start, size_t size, int64_t number, GError **error)
{
    if (!g_utf8_validate_len(start, size, NULL))
        return fail(error, ERROR_INVALID, "this is not UTF-8 text; save the file as UTF-8");
    g_autofree char *copy = g_strndup(start, size);
    /* Files that were joined with `cat` may have a byte order mark at the start of any line. */
    const char *line = g_strstrip(copy + text_bom_size(copy, SIZE_MAX));
    if (!*line)
        return true;
    *LIST_PUSH(import->arena, &import->lines) = number;
    return read_task(import, line, error);
}

static bool prefix_error_with_line(const char *file, int64_t line, GError **error)
{
    g_prefix_error(error, "%s:%" PRId64 ": ", file, line);
    return false;
}

bool import_read(const char *file, Bytes text, MemberList members, NewTaskList *tasks, Arena *arena,
                 GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (member, members)
        g_hash_table_insert(names, name_fold(member->spec.name), member);
    Import import = {.members = members, .names = names, .arena = arena};
    text = user_text_as_utf8(text, arena);
    const char *content = text.data;
    /* A file with no line feed may use the old Mac line ending. */
    char line_end = memchr(content, '\n', text.size) ? '\n' : '\r';
    int64_t number = 1;
    for (size_t at = 0; at < text.size; number++) {
        const char *end = memchr(content + at, line_end, text.size - at);
        size_t size = end ? (size_t)(end - content) - at : text.size - at;
        if (!read_line(&import, content + at, size, number, error))
            return prefix_error_with_line(file, number, error);
        at += size + 1;
    }
    if (!import.lines.len)
        return fail(error, ERROR_INVALID, "%s holds no task", file);
    GraphFault fault;
    *tasks = import.tasks;
    return graph_link(import.nodes, import.tasks, &fault, arena, error) ||
           prefix_error_with_line(file, import.lines.items[fault.node], error);
}
