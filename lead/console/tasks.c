/* The tab of tasks, with the selected task's details, blockers and dependents. */
#include "base/text.h"
#include "lead/console/internal.h"

enum {
    NAMED_BLOCKERS = 6,
    /* Rows that are fetched beyond the screen, so that scrolling shows no gap. */
    PREFETCH_ROWS = 30,
    ROWS_ABOVE_RUNNING = 2,
};

static const GridColumn COLUMNS[] = {
    {"ID", .right = true},      {.title = "STATUS"},
    {"OWNER", .max_width = 24}, {"TOOK", .right = true, .min_area_width = 90},
    {.title = "SUBJECT"},       {0},
};

static bool task_matches(const void *item, const char *query)
{
    const Task *task = item;
    Style style;
    gint64 id;
    if (g_ascii_string_to_signed(query + (*query == '#'), 10, 1, G_MAXINT64, &id, NULL) &&
        id == task->identity.id)
        return true;
    return text_matches_query(task->spec.subject, query) || text_matches_query(task->owner, query) ||
           text_matches_query(task_standing(task, &style), query) || text_matches_query(task->host, query);
}

static int64_t count_rows(const Console *console)
{
    return row_cache_count(console->team->tasks);
}

static int64_t selected_id(const Console *console)
{
    return row_cache_id(console->team->tasks, console->tabs[TAB_TASKS].cursor.row);
}

static void filter_rows(Console *console)
{
    row_cache_search(console->team->tasks, console->tabs[TAB_TASKS].query, task_matches);
}

int64_t tasks_most_relevant(const Console *console)
{
    const TeamModel *team = console->team;
    int64_t first = 0;
    LIST_EACH (member, team->members)
        if (member->claim.task && (!first || member->claim.task < first))
            first = member->claim.task;
    return first || !team->approvals.len ? first : team->approvals.items[0].task;
}

static const char *waiting_reason(const Task *task, Arena *arena)
{
    if (task->status == TASK_FAILED || task->stuck)
        return task->stuck ? task->stuck : task->end.error;
    if (task->end.verdict && task->end.verdict != VERDICT_APPROVE)
        return enum_name(&VERDICT_TYPE, task->end.verdict);
    if (task->status != TASK_PENDING || !task->blocked_by.len)
        return NULL;
    GString *text = g_string_new("waits for");
    for (size_t i = 0; i < MIN(task->blocked_by.len, NAMED_BLOCKERS); i++)
        g_string_append_printf(text, " #%" PRId64, task->blocked_by.items[i]);
    if (task->blocked_by.len > NAMED_BLOCKERS)
        g_string_append_printf(text, " and %zu more", task->blocked_by.len - NAMED_BLOCKERS);
    return arena_take(arena, g_string_free(text, FALSE));
}

/* A running task shows no time, because a ticking clock would keep an idle console redrawing. */
static const char *time_taken(const Task *task, Arena *arena)
{
    bool is_known = task->started_at && task->ended_at && task_has_ended(task);
    return is_known ? arena_take(arena, span_describe(task->ended_at - task->started_at)) : NULL;
}

static void add_row(Console *console, Grid *grid, int64_t id)
{
    const Task *task = row_cache_get(console->team->tasks, id);
    grid_add(grid, STYLE_PLAIN, label_number(id, grid->arena));
    if (!task) {
        grid_end_row(grid, STYLE_PLAIN, NULL, NULL);
        return;
    }
    Style style;
    const char *standing = task_standing(task, &style);
    bool needs_approval = approvals_of_task(console, id);
    grid_add(grid, needs_approval ? STYLE_WARNING : style, standing);
    grid_add(grid, STYLE_PLAIN, task->owner);
    grid_add(grid, STYLE_FAINT, time_taken(task, grid->arena));
    grid_end_row(grid, STYLE_PLAIN, task->spec.subject,
                 needs_approval ? "waits for you" : waiting_reason(task, grid->arena));
}

static void fill_rows(Console *console, Grid *grid, int64_t first, int64_t end)
{
    RowCache *tasks = console->team->tasks;
    grid->columns = COLUMNS;
    for (int64_t row = first - PREFETCH_ROWS; row < end + PREFETCH_ROWS; row++) {
        if (row >= first && row < end)
            add_row(console, grid, row_cache_id(tasks, row));
        else
            row_cache_get(tasks, row_cache_id(tasks, row));
    }
}

void tasks_draw_overview(Console *console, Area area, Arena *arena)
{
    const TaskCounts *counts = &console->team->view.team.counts;
    int64_t running = tasks_most_relevant(console);
    Cursor cursor = {.row = -1, .top = (running ? running - 1 : counts->completed) - ROWS_ABOVE_RUNNING};
    Grid grid = {.columns = COLUMNS, .arena = arena};
    paint_rule(area_take_top(&area, 1), "Tasks", arena_take(arena, task_counts_describe(counts)));
    int64_t end = cursor_scroll(&cursor, area, counts->tasks);
    for (int64_t row = cursor.top; row < end; row++)
        add_row(console, &grid, row + 1);
    grid_draw(&grid, area, &cursor);
}

static void add_neighbours(Document *document, const char *label, NeighbourList list, bool more)
{
    LIST_EACH (neighbour, list) {
        const Task *task = neighbour->task;
        Style style;
        const char *standing = task_standing(task, &style);
        g_autofree char *line =
            g_strdup_printf("#%" PRId64 " %s (%s%s)", task->identity.id, task->spec.subject, standing,
                            neighbour->kind == EDGE_AFTER_END ? "; any end will do" : "");
        document_add_field(document, neighbour == list.items ? label : "", style, line);
    }
    document_add_field(document, "", STYLE_FAINT, more ? "and more" : NULL);
}

static void add_task_details(Document *document, const TaskSurvey *survey, Arena *arena)
{
    const Task *task = survey->task;
    Style style;
    const char *standing = task_standing(task, &style), *took = time_taken(task, arena);
    document_add(document, "", STYLE_STRONG, arena_take(arena, text_for_line(task->spec.subject)));
    document_add_field(document, "Status", style,
                       took ? arena_printf(arena, "%s after %s", standing, took) : standing);
    document_add_field(document, "Because", STYLE_PLAIN, task->stuck);
    add_neighbours(document, "Waits for", survey->blockers, survey->more_blockers);
    add_neighbours(document, "Blocks", survey->dependents, survey->more_dependents);
    document_add_field(document, "Owner", STYLE_PLAIN,
                       task->owner && task->host ? arena_printf(arena, "%s on %s", task->owner, task->host)
                                                 : task->owner);
    document_add_field(document, "Role", STYLE_PLAIN, task->spec.role);
    document_add_field(document, "Duty", STYLE_PLAIN, enum_name(&DUTY_TYPE, task->spec.duty));
    document_add_field(document, "Follows up", STYLE_PLAIN, label_number(task->parent, arena));
    LIST_EACH (path, task->spec.paths)
        document_add_field(document, path == task->spec.paths.items ? "Paths" : "", STYLE_PLAIN, *path);
    document_add_field(document, "Attempts", STYLE_PLAIN,
                       task->attempts > 1 ? label_number(task->attempts, arena) : NULL);
    document_add_field(document, "Verdict", STYLE_PLAIN, enum_name(&VERDICT_TYPE, task->end.verdict));
    LIST_EACH (finding, task->end.findings)
        document_add_field(document, enum_name(&RANK_TYPE, finding->severity), STYLE_PLAIN,
                           finding->file ? arena_printf(arena, "%s: %s", finding->file, finding->text)
                                         : finding->text);
    document_add_section(document, "Error", task->end.error);
    document_add_section(document, "Result", task->end.result);
    document_add_section(document, "Description", task->spec.description);
    document_add_section(document, "Command", task->spec.command);
}

static void on_task_details(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Console *console = data;
    const TaskSurvey *survey = reply;
    Document *document = console->tabs[TAB_TASKS].document;
    g_autoptr(Arena) arena = arena_new();
    console->details.task_call = 0;
    if (!survey)
        return;
    console->details.blocker = survey->blockers.len ? survey->blockers.items[0].task->identity.id : 0;
    document_clear(document, true);
    add_task_details(document, survey, arena);
    terminal_redraw(console->terminal);
}

static const char *update_detail(Console *console, Arena *arena)
{
    Tab *tab = &console->tabs[TAB_TASKS];
    Client *client = console->team->client;
    int64_t id = selected_id(console);
    if (!id)
        return NULL;
    if (id != tab->detail_id) {
        client_forget(client, console->details.task_call);
        document_clear(tab->document, false);
        console->details.blocker = 0;
    }
    if (id != tab->detail_id || (!console->details.task_is_current && !console->details.task_call)) {
        console->details.task_call =
            client_send(client, OP_TASK_NEIGHBOURS, &(TaskNeighbours){id}, on_task_details, console);
        console->details.task_is_current = true;
    }
    tab->detail_id = id;
    return arena_printf(arena, "Task %" PRId64, id);
}

static void go_to_blocker(Console *console)
{
    Tab *tab = &console->tabs[TAB_TASKS];
    if (!console->details.blocker)
        return;
    g_clear_pointer(&tab->query, g_free);
    filter_rows(console);
    tab->cursor.row = console->details.blocker - 1;
}

static void go_to_owner(Console *console)
{
    const Task *task = row_cache_get(console->team->tasks, selected_id(console));
    if (task && members_select(console, task->owner))
        compose_begin(console);
}

static void show_diff(Console *console)
{
    if (selected_id(console))
        diffs_open(console, NULL, selected_id(console));
}

static void set_status(Console *console, int64_t task, TaskStatus status)
{
    console_act(console, (Action){.job.update_task = &(TaskUpdate){.task = task, .status = status}});
}

static void retry(Console *console)
{
    if (selected_id(console))
        set_status(console, selected_id(console), TASK_PENDING);
}

static void on_cancel(Console *console, const Prompt *prompt, G_GNUC_UNUSED const char *answer)
{
    set_status(console, prompt->id, TASK_CANCELLED);
}

static void cancel(Console *console)
{
    int64_t id = selected_id(console);
    g_autofree char *label = g_strdup_printf("Cancel task %" PRId64 "? ", id);
    if (id)
        prompt_open(console, &(Prompt){label, .id = id, .yes_or_no = true, .answered = on_cancel});
}

const TabKind TASKS_TAB = {
    .title = "Tasks",
    .if_empty = "No tasks. + adds one.",
    .bindings =
        (const Binding[]){
            {{'w'}, "w", "blocker", "Go to the task that it waits for", go_to_blocker},
            {{'m'}, "m", NULL, "Write to its owner", go_to_owner},
            {{'v'}, "v", NULL, "View its changes to the code", show_diff},
            {{'r'}, "r", "retry", "Run it again", retry},
            {{'x'}, "x", "cancel", "Cancel it", cancel},
            {.label = NULL},
        },
    .rows = count_rows,
    .fill_rows = fill_rows,
    .update_detail = update_detail,
    .filter_rows = filter_rows,
};
