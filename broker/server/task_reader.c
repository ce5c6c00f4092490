#include "broker/server/task_reader.h"

#include "base/error.h"
#include "broker/rules/apply.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"
#include "schemas/codec/msgpack_split.h"

enum {
    /* What the reading of a task and of this many bytes cost, in the units of a slice's budget. */
    WORK_PER_TASK = 4,
    BYTES_PER_WORK = 256,
    /* Tasks get a join if their edges would otherwise be more than this share of a slice's budget. */
    JOIN_SHARE = 64,
};

typedef enum {
    READING,
    SEARCHING,
    LINKING,
    DONE
} Stage;
typedef enum {
    UNSEEN,
    ON_PATH,
    SEARCHED
} Mark;

/* An Edge in four bytes, as a request may have ten million. */
typedef struct {
    unsigned target : 29, exists : 1, kind : 2;
} PackedEdge;

/* Consecutive tasks that have the same blockers. A group's tasks and edges end where the next group's begin.
 */
typedef struct {
    guint first_task, first_edge;
    guint next_edge; /* for the search */
    Mark mark;
} Group;

struct TaskReader {
    Arena *arena;
    Stage stage;
    int64_t budget, work;
    Op op;
    Rehearse rehearsal; /* has an `op` if the request is only rehearsed */
    Bytes input, sampled_body;

    Split tasks, blockers;
    bool has_begun, is_in_task;
    Bytes last_blockers; /* the items of the last group's list, as they were sent */
    size_t last_blocker_count;
    int64_t highest_existing_blocker;

    GArray *groups, *edges, *group_of_task;
    GArray *path;      /* the groups that the search has entered and not left */
    guint group, item; /* how far the search or the linking has come */

    GHashTable *kinds; /* one GBytes for each sample */
    NewTaskList samples;
};

/* Returns the request that adds the tasks, which is the command's own unless that is a rehearsal. */
static Op unwrap(const Command *command, Rehearse *rehearsal, Bytes *body, Arena *arena)
{
    Op op = op_named(command->request.op);
    *body = command->request.body;
    if (op != OP_REHEARSE || !msgpack_decode(&REHEARSE_TYPE, *body, rehearsal, arena, NULL))
        return op;
    *body = rehearsal->body;
    return op_named(rehearsal->op);
}

bool task_reader_is_needed(const Command *command)
{
    uint64_t budget = (uint64_t)command_budget(command);
    /* Each element takes at least a byte, so most requests need no closer look. */
    if (command->request.body.size <= budget)
        return false;
    g_autoptr(Arena) arena = arena_new();
    Bytes body;
    Op op = unwrap(command, &(Rehearse){0}, &body, arena);
    return (op == OP_TASK_ADD || op == OP_TEAM_CREATE || op == OP_TEAM_RESUME) &&
           (body.size > budget * BYTES_PER_WORK || !msgpack_measure(body, budget));
}

TaskReader *task_reader_new(const Command *command)
{
    Arena *arena = arena_new();
    TaskReader *reader = ARENA_NEW(arena, TaskReader);
    *reader = (TaskReader){
        .arena = arena,
        .budget = command_budget(command),
        .tasks = {.name = "tasks", .others = g_byte_array_new()},
        .blockers = {.name = "blockers", .others = g_byte_array_new()},
        .groups = g_array_new(FALSE, FALSE, sizeof(Group)),
        .edges = g_array_new(FALSE, FALSE, sizeof(PackedEdge)),
        .group_of_task = g_array_new(FALSE, FALSE, sizeof(guint)),
        .path = g_array_new(FALSE, FALSE, sizeof(guint)),
        .kinds = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
    };
    reader->op = unwrap(command, &reader->rehearsal, &reader->input, arena);
    return reader;
}

void task_reader_free(TaskReader *reader)
{
    g_byte_array_unref(reader->tasks.others);
    g_byte_array_unref(reader->blockers.others);
    g_array_unref(reader->groups);
    g_array_unref(reader->edges);
    g_array_unref(reader->group_of_task);
    g_array_unref(reader->path);
    g_hash_table_unref(reader->kinds);
    arena_free(reader->arena);
}

static bool fail_malformed(GError **error)
{
    return fail(error, ERROR_INVALID, "it is not one whole MessagePack map, with each key given once");
}

static Group *group_at(const TaskReader *reader, guint index)
{
    return &g_array_index(reader->groups, Group, index);
}

static void add_group(TaskReader *reader)
{
    Group group = {reader->group_of_task->len, reader->edges->len, reader->edges->len, UNSEEN};
    g_array_append_val(reader->groups, group);
}

/* Blockers that repeat the last task's, byte for byte, are skipped without being decoded. */
static bool begin_task(TaskReader *reader, GError **error)
{
    if (!split_begin(&reader->blockers, &reader->input))
        return fail_malformed(error);
    Bytes *input = &reader->input, last = reader->last_blockers;
    if (reader->groups->len && reader->blockers.items_left == reader->last_blocker_count &&
        last.size <= input->size && memcmp(last.data, input->data, last.size) == 0) {
        *input = (Bytes){(const char *)input->data + last.size, input->size - last.size};
        reader->blockers.items_left = 0;
        reader->work += (int64_t)(last.size / BYTES_PER_WORK);
    } else {
        add_group(reader);
        reader->last_blockers = (Bytes){input->data, 0};
        reader->last_blocker_count = reader->blockers.items_left;
    }
    reader->is_in_task = true;
    return true;
}

static bool read_blocker(TaskReader *reader, Arena *arena, GError **error)
{
    Bytes value;
    Edge edge;
    if (!split_take(&reader->input, &value))
        return fail_malformed(error);
    if (!msgpack_decode(&EDGE_TYPE, value, &edge, arena, error) || !record_check(&EDGE_TYPE, &edge, error)) {
        g_prefix_error(error, "blockers: ");
        return false;
    }
    reader->blockers.items_left--;
    reader->last_blockers.size += value.size;
    reader->highest_existing_blocker = MAX(reader->highest_existing_blocker, edge.task);
    /* A larger target is refused later, as no team has such a task and no request such an index. */
    PackedEdge packed = {(unsigned)MIN(edge.task ? edge.task : edge.index, LIMIT_TEAM_TASKS), edge.task != 0,
                         edge.kind};
    g_array_append_val(reader->edges, packed);
    return true;
}

/*
 * Keeps the task as a sample, unless an earlier task differs from it only in fields that task_check_alone
 * checks, or that need no check. A field that is not named here always makes a new sample.
 */
static void keep_if_new_kind(TaskReader *reader, const TaskSpec *spec)
{
    TaskSpec sample = *spec;
    sample.description = sample.metadata = sample.active_form = sample.routing = sample.saves = NULL;
    sample.paths = (TextList){0};
    sample.priority = sample.timeout = 0;
    TaskSpec kind = sample;
    kind.key = kind.subject = NULL;
    /* Only the members of a new team are matched with the roles. */
    kind.role = reader->op == OP_TEAM_CREATE ? spec->role : NULL;
    kind.command = spec->command ? "" : NULL;
    kind.check = spec->check ? "" : NULL;
    kind.env = (PairList){&(Pair){0}, MIN(spec->env.len, 1), 1};
    GByteArray *bytes = g_byte_array_new();
    msgpack_encode(&TASK_SPEC_TYPE, &kind, bytes);
    if (!g_hash_table_add(reader->kinds, g_byte_array_free_to_bytes(bytes)))
        return;
    record_detach(&TASK_SPEC_TYPE, &sample, reader->arena);
    LIST_PUSH(reader->arena, &reader->samples)->spec = sample;
}

static bool end_task(TaskReader *reader, StagedPart *part, Arena *arena, GError **error)
{
    if (!split_end(&reader->blockers, &reader->input))
        return fail_malformed(error);
    Bytes fields = {reader->blockers.others->data, reader->blockers.others->len};
    NewTask *task = LIST_PUSH(arena, &part->tasks);
    if (!msgpack_decode(&NEW_TASK_TYPE, fields, task, arena, error))
        return false;
    keep_if_new_kind(reader, &task->spec);
    guint group = reader->groups->len - 1;
    g_array_append_val(reader->group_of_task, group);
    reader->work += WORK_PER_TASK + (int64_t)(2 * fields.size / BYTES_PER_WORK);
    reader->tasks.items_left--;
    reader->is_in_task = false;
    return true;
}

static bool begin_request(TaskReader *reader, GError **error)
{
    reader->has_begun = true;
    if (!split_begin(&reader->tasks, &reader->input))
        return fail_malformed(error);
    return reader->tasks.items_left <= LIMIT_TEAM_TASKS ||
           fail(error, ERROR_LIMIT, "tasks: %zu items is over the limit of %d", reader->tasks.items_left,
                (int)LIMIT_TEAM_TASKS);
}

static bool end_request(TaskReader *reader, GError **error)
{
    const RecordType *type = OPS[reader->op].request;
    void *request = arena_alloc(reader->arena, type->size);
    if (!split_end(&reader->tasks, &reader->input) || reader->input.size)
        return fail_malformed(error);
    Bytes fields = {reader->tasks.others->data, reader->tasks.others->len};
    if (!msgpack_decode(type, fields, request, reader->arena, error))
        return false;
    if (reader->highest_existing_blocker)
        LIST_PUSH(reader->arena, &reader->samples.items->blockers)->task = reader->highest_existing_blocker;
    *(NewTaskList *)field_at(field_find(type, reader->tasks.name, NULL), request) = reader->samples;
    reader->sampled_body = reader->rehearsal.body = msgpack_encode_in(type, request, reader->arena);
    if (reader->rehearsal.op)
        reader->sampled_body = msgpack_encode_in(&REHEARSE_TYPE, &reader->rehearsal, reader->arena);
    /* This empty group marks the end of the last one. */
    add_group(reader);
    reader->stage = SEARCHING;
    return true;
}

static bool read_next(TaskReader *reader, StagedPart *part, Arena *arena, GError **error)
{
    if (!reader->has_begun)
        return begin_request(reader, error);
    if (!reader->tasks.items_left)
        return end_request(reader, error);
    bool is_valid = !reader->is_in_task           ? begin_task(reader, error)
                    : reader->blockers.items_left ? read_blocker(reader, arena, error)
                                                  : end_task(reader, part, arena, error);
    if (!is_valid)
        g_prefix_error(error, "tasks: ");
    return is_valid;
}

static bool enter_group(TaskReader *reader, guint index, GError **error)
{
    Group *group = group_at(reader, index);
    if (group->mark == ON_PATH)
        return fail(error, ERROR_INVALID, "the tasks wait for each other in a cycle");
    if (group->mark == UNSEEN) {
        group->mark = ON_PATH;
        g_array_append_val(reader->path, index);
    }
    return true;
}

/* Takes one step of a depth-first search for a cycle. The tasks have one only if their groups do. */
static bool search_next(TaskReader *reader, GError **error)
{
    if (!reader->path->len && reader->group + 1 < reader->groups->len)
        return enter_group(reader, reader->group++, error);
    if (!reader->path->len) {
        reader->group = 0;
        reader->stage = LINKING;
        return true;
    }
    Group *group = group_at(reader, g_array_index(reader->path, guint, reader->path->len - 1));
    if (group->next_edge == group[1].first_edge) {
        group->mark = SEARCHED;
        g_array_set_size(reader->path, reader->path->len - 1);
        return true;
    }
    PackedEdge edge = g_array_index(reader->edges, PackedEdge, group->next_edge++);
    if (edge.exists)
        return true;
    if (edge.target >= reader->group_of_task->len)
        return fail(error, ERROR_INVALID, "a task waits for one that is not in the request");
    return enter_group(reader, g_array_index(reader->group_of_task, guint, edge.target), error);
}

static Edge edge_at(const TaskReader *reader, guint index)
{
    PackedEdge edge = g_array_index(reader->edges, PackedEdge, index);
    return (Edge){(EdgeKind)edge.kind, edge.exists ? edge.target : 0, edge.exists ? 0 : edge.target};
}

/* Adds the current group's next edge to the part, or moves on to the next group. */
static void link_next(TaskReader *reader, StagedPart *part, Arena *arena)
{
    if (reader->group + 1 == reader->groups->len) {
        reader->stage = DONE;
        return;
    }
    const Group *group = group_at(reader, reader->group);
    int64_t tasks = group[1].first_task - group->first_task, edges = group[1].first_edge - group->first_edge;
    bool has_join = tasks > 1 && tasks * edges > reader->budget / JOIN_SHARE;
    int64_t item = reader->item++, join = FIRST_JOIN + (int64_t)group->first_task;
    if (item == (has_join ? tasks + edges : tasks * edges)) {
        reader->group++;
        reader->item = 0;
    } else if (has_join && item >= edges) {
        *LIST_PUSH(arena, &part->edges) = (StagedEdge){{.index = join}, group->first_task + item - edges};
    } else {
        *LIST_PUSH(arena, &part->edges) =
            (StagedEdge){edge_at(reader, group->first_edge + (guint)(item % edges)),
                         has_join ? join : group->first_task + item / edges};
    }
}

bool task_reader_next(TaskReader *reader, StagedPart *part, Arena *arena, GError **error)
{
    *part = (StagedPart){0};
    for (reader->work = 0; reader->work < reader->budget && reader->stage != DONE; reader->work++) {
        if (reader->stage == LINKING)
            link_next(reader, part, arena);
        else if (!(reader->stage == READING ? read_next(reader, part, arena, error)
                                            : search_next(reader, error)))
            return false;
    }
    return true;
}

bool task_reader_is_done(const TaskReader *reader)
{
    return reader->stage == DONE;
}

Bytes task_reader_sampled_body(const TaskReader *reader)
{
    return reader->sampled_body;
}

int64_t task_reader_count(const TaskReader *reader)
{
    return reader->group_of_task->len;
}
