/* The HTML report's task graph: a drawing, or for a large one a table of its stages. */
#include "lead/report/html.h"

enum {
    TASKS_DRAWN = 100,
    EDGES_DRAWN = 400,
    STAGE_ROWS = 20,
    NODE_WIDTH = 156,
    NODE_HEIGHT = 61,
    COLUMN_GAP = 36,
    ROW_GAP = 16,
    MARGIN = 2,
    LABEL_COLUMNS = 20,
};

/* A task's stage is one more than that of its latest blocker. */
typedef struct {
    size_t stage, row;
    size_t blockers_seen;
} Place;

/* Without recursion, as a chain can be a million tasks long. Returns the number of stages. */
static size_t find_stages(const Sheet *sheet, Place *places)
{
    size_t stages = 0, depth = 0;
    g_autofree size_t *path = g_new(size_t, sheet->outlines.len + 1);
    for (size_t start = 0; start < sheet->outlines.len; start++) {
        for (path[depth++] = start; depth;) {
            Place *place = &places[path[depth - 1]];
            IntList blockers = sheet->outlines.items[path[depth - 1]].blockers;
            if (place->blockers_seen == blockers.len) {
                stages = MAX(stages, place->stage + 1);
                depth--;
                continue;
            }
            const Outline *blocker = sheet_outline(sheet, blockers.items[place->blockers_seen]);
            size_t index = blocker ? (size_t)(blocker - sheet->outlines.items) : 0;
            if (blocker && places[index].blockers_seen < blocker->blockers.len) {
                path[depth++] = index;
                continue;
            }
            place->stage = blocker ? MAX(place->stage, places[index].stage + 1) : place->stage;
            place->blockers_seen++;
        }
    }
    return stages;
}

static int left_of(const Place *place)
{
    return MARGIN + (int)place->stage * (NODE_WIDTH + COLUMN_GAP);
}

static int top_of(const Place *place)
{
    return MARGIN + (int)place->row * (NODE_HEIGHT + ROW_GAP);
}

static void add_bend(GString *path, int x, int from_y, int to_y)
{
    int middle = x + COLUMN_GAP / 2;
    g_string_append_printf(path, "C%d %d %d %d %d %d", middle, from_y, middle, to_y, x + COLUMN_GAP, to_y);
}

/* One that skips a stage runs between two rows, so that it does not seem to touch the tasks there. */
static void put_edge(Page *page, const Place *from, const Place *to)
{
    int x = left_of(from) + NODE_WIDTH, y = top_of(from) + NODE_HEIGHT / 2;
    g_autoptr(GString) path = g_string_new(NULL);
    g_string_printf(path, "M%d %d", x, y);
    if (to->stage > from->stage + 1) {
        int gutter = top_of(from) + NODE_HEIGHT + ROW_GAP / 2;
        add_bend(path, x, y, gutter);
        x = left_of(to) - COLUMN_GAP;
        y = gutter;
        g_string_append_printf(path, "H%d", x);
    }
    add_bend(path, x, y, top_of(to) + NODE_HEIGHT / 2);
    PAGE_PUT(page, "edge", "path", path->str);
}

static void draw(const Sheet *sheet, Place *places, size_t stages)
{
    Page *page = sheet->page;
    g_autofree size_t *heights = g_new0(size_t, stages);
    Place corner = {.stage = stages};
    for (size_t i = 0; i < sheet->outlines.len; i++) {
        places[i].row = heights[places[i].stage]++;
        corner.row = MAX(corner.row, places[i].row + 1);
    }
    PAGE_PUT(page, "graph", "width", page_number(page, left_of(&corner) - COLUMN_GAP + MARGIN), "height",
             page_number(page, top_of(&corner)));
    LIST_EACH (task, sheet->outlines) {
        const Place *place = &places[task - sheet->outlines.items];
        LIST_EACH (id, task->blockers) {
            const Outline *blocker = sheet_outline(sheet, *id);
            if (blocker)
                put_edge(page, &places[blocker - sheet->outlines.items], place);
        }
        size_t first_line = text_first_line(task->subject, LABEL_COLUMNS);
        PAGE_PUT(page, "node", "task", page_number(page, task->id), "tone", page_tone(task->style), "x",
                 page_number(page, left_of(place)), "y", page_number(page, top_of(place)), "width",
                 page_number(page, NODE_WIDTH), "height", page_number(page, NODE_HEIGHT), "subject",
                 task->subject, "label", page_take(page, g_strndup(task->subject, first_line)), "more",
                 page_take(page, text_fit(task->subject + first_line, LABEL_COLUMNS)), "standing",
                 task->standing);
    }
    PAGE_PUT(page, "graph-end");
}

static void tabulate(const Sheet *sheet, const Place *places, size_t stages)
{
    static const struct {
        const char *title;
        Style style;
    } COLUMNS[] = {
        {"Completed", STYLE_GOOD}, {"Failed", STYLE_BAD},    {"Stuck or doubtful", STYLE_WARNING},
        {"Running", STYLE_ACTIVE}, {"Not run", STYLE_FAINT},
    };
    Page *page = sheet->page;
    size_t band = MAX((stages + STAGE_ROWS - 1) / STAGE_ROWS, 1);
    int64_t counts[STAGE_ROWS][STYLE_BAD + 1] = {0};
    for (size_t i = 0; i < sheet->outlines.len; i++)
        counts[places[i].stage / band][sheet->outlines.items[i].style]++;

    PAGE_PUT(page, "note", "text",
             "The graph is too large to draw. Each task of a stage waits for one of the stage before, and "
             "links to its blockers in the list below.");
    PAGE_PUT(page, "table", "kind", "");
    PAGE_PUT(page, "table-title", "kind", "", "text", "Stage");
    for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++)
        PAGE_PUT(page, "table-title", "kind", "figure", "text", COLUMNS[i].title);
    for (size_t first = 0; first < stages; first += band) {
        size_t last = MIN(first + band, stages);
        PAGE_PUT(page, "table-row");
        PAGE_PUT(page, "table-cell", "kind", "", "text",
                 last > first + 1 ? page_text(page, "%zu to %zu", first + 1, last)
                                  : page_text(page, "%zu", last));
        for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++) {
            int64_t count = counts[first / band][COLUMNS[i].style];
            PAGE_PUT(page, "table-cell", "kind", page_text(page, "figure %s", page_tone(COLUMNS[i].style)),
                     "text", count ? page_number(page, count) : "");
        }
    }
    PAGE_PUT(page, "table-end");
}

bool html_graph(Sheet *sheet, G_GNUC_UNUSED GError **error)
{
    g_autofree Place *places = g_new0(Place, sheet->outlines.len);
    size_t stages = find_stages(sheet, places);
    if (sheet->outlines.len <= TASKS_DRAWN && sheet->edges <= EDGES_DRAWN)
        draw(sheet, places, stages);
    else
        tabulate(sheet, places, stages);
    return true;
}
