/* The tasks, and the chosen one's place in the graph. */
#include "base/text.h"
#include "lead/console/state.h"

enum {
    NAMED_BLOCKERS = 6,
    /* Rows that are fetched beyond the screen, so that scrolling shows no gap. */
    SPARE_ROWS = 30,
    ROWS_BEFORE_THE_RUNNING = 2,
};

static const Heading HEADINGS[] = {
    {"ID", .right = true}, {.title = "STATUS"},
    {"OWNER", .most = 24}, {"TOOK", .right = true, .needs = 90},
    {.title = "SUBJECT"},  {0},
};

bool task_matches(const void *item, const char *sought)
{
    const Task *task = item;
    Style style;
    gint64 id;
    if (g_ascii_string_to_signed(sought + (*sought == '#'), 10, 1, G_MAXINT64, &id, NULL) &&
        id == task->identity.id)
        return true;
    return text_mentions(task->spec.subject, sought) || text_mentions(task->owner, sought) ||
           text_mentions(task_standing(task, &style), sought) || text_mentions(task->host, sought);
}

static int64_t count_rows(const Console *console)
{
    return ledger_rows(console->board->tasks);
}

static int64_t chosen_id(const Console *console)
{
    return ledger_id(console->board->tasks, console->tabs[TAB_TASKS].cursor.row);
}

static void sift(Console *console)
{
    ledger_search(console->board->tasks, console->tabs[TAB_TASKS].sought);
}

int64_t tasks_foremost(const Console *console)
{
    const Catalog *approvals = console->board->approvals;
    int64_t running = members_first_task(console);
    return running || !catalog_count(approvals) ? running
                                                : ((const Approval *)catalog_item(approvals, 0))->task;
}

static const char *obstacle(const Task *task, Arena *arena)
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

/* Only once it has ended: a running clock would have the screen redrawn while nothing happens. */
static const char *time_taken(const Task *task, Arena *arena)
{
    bool is_known = task->started_at && task->ended_at && task_has_ended(task);
    return is_known ? arena_take(arena, span_describe(task->ended_at - task->started_at)) : NULL;
}

static void add_row(Console *console, Grid *grid, int64_t id)
{
    const Task *task = ledger_item(console->board->tasks, id);
    grid_add(grid, STYLE_PLAIN, figure_number(id, grid->arena));
    if (!task) {
        grid_end_row(grid, STYLE_PLAIN, NULL, NULL);
        return;
    }
    Style style;
    const char *standing = task_standing(task, &style);
    bool asks = approvals_of_task(console, id);
    grid_add(grid, asks ? STYLE_WARNING : style, standing);
    grid_add(grid, STYLE_PLAIN, task->owner);
    grid_add(grid, STYLE_FAINT, time_taken(task, grid->arena));
    grid_end_row(grid, STYLE_PLAIN, task->spec.subject, asks ? "waits for you" : obstacle(task, grid->arena));
}

static void fill(Console *console, Grid *grid, int64_t first, int64_t end)
{
    Ledger *tasks = console->board->tasks;
    grid->headings = HEADINGS;
    for (int64_t row = first - SPARE_ROWS; row < end + SPARE_ROWS; row++) {
        if (row >= first && row < end)
            add_row(console, grid, ledger_id(tasks, row));
        else
            ledger_item(tasks, ledger_id(tasks, row));
    }
}

void tasks_glance(Console *console, Area area, Arena *arena)
{
    const TaskCounts *counts = &console->board->view.team.counts;
    int64_t running = tasks_foremost(console);
    Cursor cursor = {.row = -1, .top = (running ? running - 1 : counts->completed) - ROWS_BEFORE_THE_RUNNING};
    Grid grid = {.headings = HEADINGS, .arena = arena};
    paint_rule(area_take_top(&area, 1), "Tasks", arena_take(arena, task_counts_describe(counts)));
    int64_t end = cursor_frame(&cursor, area, counts->tasks);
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
        document_fact(document, neighbour == list.items ? label : "", style, line);
    }
    document_fact(document, "", STYLE_FAINT, more ? "and more" : NULL);
}

static void add_survey(Document *document, const TaskSurvey *survey, Arena *arena)
{
    const Task *task = survey->task;
    Style style;
    const char *standing = task_standing(task, &style), *took = time_taken(task, arena);
    document_add(document, "", STYLE_STRONG, arena_take(arena, text_for_line(task->spec.subject)));
    document_fact(document, "Status", style,
                  took ? arena_printf(arena, "%s after %s", standing, took) : standing);
    document_fact(document, "Because", STYLE_PLAIN, task->stuck);
    add_neighbours(document, "Waits for", survey->blockers, survey->more_blockers);
    add_neighbours(document, "Blocks", survey->dependents, survey->more_dependents);
    document_fact(document, "Owner", STYLE_PLAIN,
                  task->owner && task->host ? arena_printf(arena, "%s on %s", task->owner, task->host)
                                            : task->owner);
    document_fact(document, "Role", STYLE_PLAIN, task->spec.role);
    document_fact(document, "Duty", STYLE_PLAIN, enum_name(&DUTY_TYPE, task->spec.duty));
    document_fact(document, "Follows up", STYLE_PLAIN, figure_number(task->parent, arena));
    LIST_EACH (path, task->spec.paths)
        document_fact(document, path == task->spec.paths.items ? "Paths" : "", STYLE_PLAIN, *path);
    document_fact(document, "Attempts", STYLE_PLAIN,
                  task->attempts > 1 ? figure_number(task->attempts, arena) : NULL);
    document_fact(document, "Verdict", STYLE_PLAIN, enum_name(&VERDICT_TYPE, task->end.verdict));
    LIST_EACH (finding, task->end.findings)
        document_fact(document, enum_name(&RANK_TYPE, finding->severity), STYLE_PLAIN,
                      finding->file ? arena_printf(arena, "%s: %s", finding->file, finding->text)
                                    : finding->text);
    document_section(document, "Error", task->end.error);
    document_section(document, "Result", task->end.result);
    document_section(document, "Description", task->spec.description);
    document_section(document, "Command", task->spec.command);
}

static void on_surveyed(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Console *console = data;
    const TaskSurvey *survey = reply;
    Document *document = console->tabs[TAB_TASKS].document;
    g_autoptr(Arena) arena = arena_new();
    console->board->survey = 0;
    if (!survey)
        return;
    console->board->blocker = survey->blockers.len ? survey->blockers.items[0].task->identity.id : 0;
    document_clear(document, true);
    add_survey(document, survey, arena);
    terminal_touch(console->terminal);
}

static const char *describe(Console *console, Arena *arena)
{
    Tab *tab = &console->tabs[TAB_TASKS];
    Board *board = console->board;
    int64_t id = chosen_id(console);
    if (!id)
        return NULL;
    if (id != tab->described) {
        client_forget(board->client, board->survey);
        document_clear(tab->document, false);
        board->blocker = 0;
    }
    if (id != tab->described || (!board->is_surveyed && !board->survey)) {
        board->survey =
            client_send(board->client, OP_TASK_NEIGHBOURS, &(TaskNeighbours){id}, on_surveyed, console);
        board->is_surveyed = true;
    }
    tab->described = id;
    return arena_printf(arena, "Task %" PRId64, id);
}

static void go_to_blocker(Console *console)
{
    Tab *tab = &console->tabs[TAB_TASKS];
    if (!console->board->blocker)
        return;
    g_clear_pointer(&tab->sought, g_free);
    sift(console);
    tab->cursor.row = console->board->blocker - 1;
}

static void go_to_owner(Console *console)
{
    const Task *task = ledger_item(console->board->tasks, chosen_id(console));
    if (task && members_choose(console, task->owner))
        compose_begin(console);
}

static void retry(Console *console)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, chosen_id(console));
    if (chosen_id(console))
        console_do(console, (Errand){.words = (const char *[]){"task", "retry", id, NULL}});
}

static void on_cancel(Console *console, const char *id, G_GNUC_UNUSED const char *answer)
{
    console_do(console, (Errand){.words = (const char *[]){"task", "cancel", id, NULL}});
}

static void cancel(Console *console)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, chosen_id(console));
    g_autofree char *label = g_strdup_printf("Cancel task %s? ", id);
    if (chosen_id(console))
        prompt_open(console, &(Prompt){label, .about = id, .yes_or_no = true, .answered = on_cancel});
}

const TabKind TASKS_TAB = {
    .title = "Tasks",
    .if_empty = "No tasks. + adds one.",
    .bindings =
        (const Binding[]){
            {{'w'}, "w", "blocker", "Go to the task that it waits for", go_to_blocker},
            {{'m'}, "m", NULL, "Write to its owner", go_to_owner},
            {{'r'}, "r", "retry", "Run it again", retry},
            {{'x'}, "x", "cancel", "Cancel it", cancel},
            {.label = NULL},
        },
    .rows = count_rows,
    .fill = fill,
    .describe = describe,
    .sift = sift,
};
