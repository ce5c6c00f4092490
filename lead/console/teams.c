/* The tab of teams, for switching between them. */
#include "lead/console/internal.h"

static const GridColumn COLUMNS[] = {
    {"TEAM", .max_width = 48},
    {.title = "STATE"},
    {"MEMBERS", .right = true, .min_area_width = 70},
    {"DONE", .right = true},
    {"APPROVALS", .right = true},
    {.title = "DIRECTORY"},
    {0},
};

/* Live teams come before archived ones, and newer teams before older ones. */
static int compare_teams(const void *first, const void *second)
{
    const Team *one = &(*(const TeamView *const *)first)->team,
               *other = &(*(const TeamView *const *)second)->team;
    int order = (one->state == TEAM_ARCHIVED) - (other->state == TEAM_ARCHIVED);
    return order ? order : (other->id > one->id) - (other->id < one->id);
}

static void filter_rows(Console *console)
{
    Tab *tab = &console->tabs[TAB_TEAMS];
    g_ptr_array_set_size(tab->shown, 0);
    LIST_EACH (view, console->directory->teams)
        if (!tab->query || text_matches_query(view->team.spec.name, tab->query) ||
            text_matches_query(view->charter.directory, tab->query) ||
            text_matches_query(view->charter.goal, tab->query))
            g_ptr_array_add(tab->shown, view);
    g_ptr_array_sort(tab->shown, compare_teams);
    tab->cursor.row = tab_find_selected(tab, 0);
}

static void fill_rows(Console *console, Grid *grid, int64_t first, int64_t end)
{
    grid->columns = COLUMNS;
    for (int64_t row = first; row < end; row++) {
        const TeamView *view = console->tabs[TAB_TEAMS].shown->pdata[row];
        const Team *team = &view->team;
        bool is_shown = console->team && console->team->view.team.id == team->id;
        Style style;
        const char *standing = team_standing(team, &style);
        grid_add(grid, is_shown ? STYLE_STRONG : STYLE_PLAIN, team->spec.name);
        grid_add(grid, style, standing);
        grid_add(grid, STYLE_PLAIN, label_number(team->members, grid->arena));
        grid_add(
            grid, STYLE_PLAIN,
            arena_printf(grid->arena, "%" PRId64 "/%" PRId64, team->counts.completed, team->counts.tasks));
        grid_add(grid, STYLE_WARNING, label_number(team->open_approvals, grid->arena));
        grid_end_row(grid, STYLE_PLAIN, view->charter.directory, view->charter.goal);
    }
}

static void switch_team(Console *console)
{
    const TeamView *view = tab_item(&console->tabs[TAB_TEAMS]);
    if (view)
        console_select_team(console, view);
}

void teams_draw_welcome(Area area)
{
    static const char *const STEPS[][2] = {
        {"n", "Make an empty team here"},
        {"lead run audit", "Check this machine's health with a squad"},
        {"lead launch GOAL", "Have a squad chosen for what you want"},
        {"lead blueprint list", "See which squads are ready to run"},
    };
    const int width = 64, label_width = 22, height = G_N_ELEMENTS(STEPS) + 4;
    area_take_top(&area, (area.height - height) / 2);
    area_take_left(&area, (area.width - width) / 2);
    Pen title = pen_at(area_take_top(&area, 2), 0), last = pen_at(area, G_N_ELEMENTS(STEPS) + 1);
    pen_put(&title, STYLE_STRONG, "There is no team yet.");
    for (size_t i = 0; i < G_N_ELEMENTS(STEPS); i++) {
        Pen pen = pen_at(area, (int)i), label = pen_take(&pen, label_width);
        pen_put(&label, STYLE_ACTIVE, STEPS[i][0]);
        pen_put(&pen, STYLE_PLAIN, STEPS[i][1]);
    }
    pen_put(&last, STYLE_FAINT, "A team that is made in this directory appears here by itself.");
}

const TabKind TEAMS_TAB = {
    .title = "Teams",
    .if_empty = "There is no team. n makes one.",
    .bindings =
        (const Binding[]){
            {{PRESS_ENTER, 'o'}, "Enter", "switch", "Switch to the team", switch_team},
            {{'n'}, "n", "new team", "Make an empty team in this directory", compose_team},
            {.label = NULL},
        },
    .id_offset = offsetof(TeamView, team.id),
    .fill_rows = fill_rows,
    .filter_rows = filter_rows,
};
