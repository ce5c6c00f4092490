/* The HTML report's task graph: a drawing, or for a large one a table of its stages. */
#include "lead/render/report/html.h"
#include "lead/render/width.h"

enum {
    TASKS_DRAWN = 100,
    EDGES_DRAWN = 400,
    STAGE_ROWS = 20,
    NODE_WIDTH = 156,
    NODE_HEIGHT = 61,
    STAGE_GAP = 32,
    ROW_GAP = 16,
    MAX_HORIZONTAL_STAGES = 6,
    MARGIN = 2,
    LABEL_COLUMNS = 20,
};

/* A task's stage is one more than that of its latest blocker. */
typedef struct {
    size_t stage, row;
    size_t blockers_seen;
} Place;

/*
 * Sets each task's stage, and returns the number of stages. It does not recurse, as a chain can be a million
 * tasks long.
 */
static size_t find_stages(const HtmlReport *html, Place *places)
{
    size_t stages = 0, depth = 0;
    g_autofree size_t *path = g_new(size_t, html->outlines.len + 1);
    for (size_t start = 0; start < html->outlines.len; start++) {
        for (path[depth++] = start; depth;) {
            Place *place = &places[path[depth - 1]];
            IntList blockers = html->outlines.items[path[depth - 1]].blockers;
            if (place->blockers_seen == blockers.len) {
                stages = MAX(stages, place->stage + 1);
                depth--;
                continue;
            }
            const Outline *blocker = html_outline(html, blockers.items[place->blockers_seen]);
            size_t index = blocker ? (size_t)(blocker - html->outlines.items) : 0;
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

/* Stages go from left to right, or downwards if there are many. */
typedef struct {
    bool downwards;
    int length, breadth; /* of a node, along the stages and across them */
} Orientation;

typedef struct {
    int along, across;
} Point;

static Point corner_of(const Orientation *orientation, const Place *place)
{
    return (Point){MARGIN + (int)place->stage * (orientation->length + STAGE_GAP),
                   MARGIN + (int)place->row * (orientation->breadth + ROW_GAP)};
}

static int x_of(const Orientation *orientation, Point point)
{
    return orientation->downwards ? point.across : point.along;
}

static int y_of(const Orientation *orientation, Point point)
{
    return orientation->downwards ? point.along : point.across;
}

static void add_point(GString *path, const char *command, const Orientation *orientation, Point point)
{
    g_string_append_printf(path, "%s%d %d", command, x_of(orientation, point), y_of(orientation, point));
}

/* Adds a curve across the gap to the next stage. */
static void add_bend(GString *path, const Orientation *orientation, Point from, int across)
{
    add_point(path, "C", orientation, (Point){from.along + STAGE_GAP / 2, from.across});
    add_point(path, " ", orientation, (Point){from.along + STAGE_GAP / 2, across});
    add_point(path, " ", orientation, (Point){from.along + STAGE_GAP, across});
}

/* An edge that skips a stage runs between two rows, so that it does not seem to touch the tasks there. */
static void put_edge(Page *page, const Orientation *orientation, const Place *from, const Place *to)
{
    Point start = corner_of(orientation, from), end = corner_of(orientation, to);
    Point at = {start.along + orientation->length, start.across + orientation->breadth / 2};
    g_autoptr(GString) path = g_string_new(NULL);
    add_point(path, "M", orientation, at);
    if (to->stage > from->stage + 1) {
        int gutter = start.across + orientation->breadth + ROW_GAP / 2;
        add_bend(path, orientation, at, gutter);
        at = (Point){end.along - STAGE_GAP, gutter};
        add_point(path, "L", orientation, at);
    }
    add_bend(path, orientation, at, end.across + orientation->breadth / 2);
    PAGE_PUT(page, "edge", "path", path->str);
}

static bool waits_for(const Outline *task, int64_t blocker)
{
    LIST_EACH (id, task->blockers)
        if (*id == blocker)
            return true;
    return false;
}

/* Sets `is_indirect[a][b]` if task a waits for task b through some other task. Such an edge is not drawn. */
static void find_indirect_blockers(const HtmlReport *html, const Place *places, size_t stages,
                                   bool (*is_indirect)[TASKS_DRAWN])
{
    const Outline *tasks = html->outlines.items;
    for (size_t stage = 0; stage < stages; stage++) {
        for (size_t a = 0; a < html->outlines.len; a++) {
            for (size_t i = 0; places[a].stage == stage && i < tasks[a].blockers.len; i++) {
                const Outline *between = html_outline(html, tasks[a].blockers.items[i]);
                for (size_t b = 0; between && b < html->outlines.len; b++)
                    is_indirect[a][b] |= is_indirect[between - tasks][b] || waits_for(between, tasks[b].id);
            }
        }
    }
}

static void put_drawing(const HtmlReport *html, Place *places, size_t stages)
{
    Page *page = html->page;
    g_autofree size_t *heights = g_new0(size_t, stages);
    bool is_indirect[TASKS_DRAWN][TASKS_DRAWN] = {0};
    find_indirect_blockers(html, places, stages, is_indirect);
    Place corner = {.stage = stages};
    for (size_t i = 0; i < html->outlines.len; i++) {
        places[i].row = heights[places[i].stage]++;
        corner.row = MAX(corner.row, places[i].row + 1);
    }
    Orientation orientation = stages > MAX_HORIZONTAL_STAGES && stages > corner.row
                                  ? (Orientation){true, NODE_HEIGHT, NODE_WIDTH}
                                  : (Orientation){false, NODE_WIDTH, NODE_HEIGHT};
    Point size = corner_of(&orientation, &corner);
    size.along += MARGIN - STAGE_GAP;
    PAGE_PUT(page, "graph", "width", page_number(page, x_of(&orientation, size)), "height",
             page_number(page, y_of(&orientation, size)));
    LIST_EACH (task, html->outlines) {
        const Place *place = &places[task - html->outlines.items];
        LIST_EACH (id, task->blockers) {
            const Outline *blocker = html_outline(html, *id);
            if (blocker && !is_indirect[task - html->outlines.items][blocker - html->outlines.items])
                put_edge(page, &orientation, &places[blocker - html->outlines.items], place);
        }
        size_t first_line = text_first_line(task->subject, LABEL_COLUMNS);
        PAGE_PUT(page, "node", "task", page_number(page, task->id), "tone", page_css_class(task->style), "x",
                 page_number(page, x_of(&orientation, corner_of(&orientation, place))), "y",
                 page_number(page, y_of(&orientation, corner_of(&orientation, place))), "width",
                 page_number(page, NODE_WIDTH), "height", page_number(page, NODE_HEIGHT), "subject",
                 task->subject, "label", page_adopt_text(page, g_strndup(task->subject, first_line)), "more",
                 page_adopt_text(page, text_fit(task->subject + first_line, LABEL_COLUMNS)), "standing",
                 task->standing);
    }
    PAGE_PUT(page, "graph-end");
}

static void put_stage_table(const HtmlReport *html, const Place *places, size_t stages)
{
    static const struct {
        const char *title;
        Style style;
    } COLUMNS[] = {
        {"Completed", STYLE_GOOD}, {"Failed", STYLE_BAD},    {"Stuck or doubtful", STYLE_WARNING},
        {"Running", STYLE_ACTIVE}, {"Not run", STYLE_FAINT},
    };
    Page *page = html->page;
    size_t stages_per_row = MAX((stages + STAGE_ROWS - 1) / STAGE_ROWS, 1);
    int64_t counts[STAGE_ROWS][STYLE_BAD + 1] = {0};
    for (size_t i = 0; i < html->outlines.len; i++)
        counts[places[i].stage / stages_per_row][html->outlines.items[i].style]++;

    PAGE_PUT(page, "note", "text",
             "The graph is too large to draw. Each task of a stage waits for one of the stage before, and "
             "links to its blockers in the list below.");
    PAGE_PUT(page, "table", "kind", "");
    PAGE_PUT(page, "table-title", "kind", "", "text", "Stage");
    for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++)
        PAGE_PUT(page, "table-title", "kind", "figure", "text", COLUMNS[i].title);
    for (size_t first = 0; first < stages; first += stages_per_row) {
        size_t last = MIN(first + stages_per_row, stages);
        PAGE_PUT(page, "table-row");
        PAGE_PUT(page, "table-cell", "kind", "", "text",
                 last > first + 1 ? page_text(page, "%zu to %zu", first + 1, last)
                                  : page_text(page, "%zu", last));
        for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++) {
            int64_t count = counts[first / stages_per_row][COLUMNS[i].style];
            PAGE_PUT(page, "table-cell", "kind",
                     page_text(page, "figure %s", page_css_class(COLUMNS[i].style)), "text",
                     count ? page_number(page, count) : "");
        }
    }
    PAGE_PUT(page, "table-end");
}

bool html_graph(HtmlReport *html, G_GNUC_UNUSED GError **error)
{
    g_autofree Place *places = g_new0(Place, html->outlines.len);
    size_t stages = find_stages(html, places);
    if (html->outlines.len <= TASKS_DRAWN && html->edges <= EDGES_DRAWN)
        put_drawing(html, places, stages);
    else
        put_stage_table(html, places, stages);
    return true;
}
