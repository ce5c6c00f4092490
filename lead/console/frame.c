/* Draws the whole screen: the team's summary, the tabs, warning banners, the panes and the footer. */
#include "base/text.h"
#include "lead/console/internal.h"
#include "schemas/budget.h"

enum {
    SIDE_BY_SIDE_COLUMNS = 150,
    LIST_PERCENT = 54,
    BAR_COLUMNS = 12,
    OVERVIEW_ROWS = 6,
    NOTICE_ROWS = 4,
    HINT_GAP = 2,
    SUMMARY_BYTES = 400,
};

static void draw_progress(Pen *pen, const TaskCounts *counts, int columns)
{
    const struct {
        int64_t count;
        Style style;
        const char *symbol;
    } parts[] = {
        {counts->completed, STYLE_GOOD, paint_symbol("━", "#")},
        {counts->failed, STYLE_BAD, paint_symbol("━", "x")},
        {counts->in_progress, STYLE_ACTIVE, paint_symbol("╍", "+")},
    };
    Pen bar = pen_take(pen, columns);
    int start = bar.x;
    int64_t sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        sum += parts[i].count;
        Pen part = pen_take(&bar, start + (int)(sum * columns / counts->tasks) - bar.x);
        pen_fill(&part, parts[i].style, parts[i].symbol);
    }
    pen_fill(&bar, STYLE_FAINT, paint_symbol("─", "."));
    pen_putf(pen, STYLE_PLAIN, " %" PRId64 "/%" PRId64 " done", counts->completed, counts->tasks);
}

static const char *total_spend(const TeamModel *team, Arena *arena)
{
    Maybe money = {0}, tokens = {0};
    LIST_EACH (member, team->members) {
        money = member->micro_usd.set ? some(money.value + member->micro_usd.value) : money;
        tokens = member->tokens.set ? some(tokens.value + member->tokens.value) : tokens;
    }
    Budget budget;
    if (!team->view.team.spec.budget || !budget_parse(team->view.team.spec.budget, &budget, NULL))
        return label_spend(money, tokens, arena);
    return arena_printf(arena, "%s of %s",
                        label_spend((Maybe){budget.is_money, money.value}, some(tokens.value), arena),
                        label_spend((Maybe){budget.is_money, budget.amount}, some(budget.amount), arena));
}

static void put_count(Pen *pen, Style style, int64_t count, const char *what, Arena *arena)
{
    label_put(pen, style, count ? arena_printf(arena, "%" PRId64 " %s", count, what) : NULL);
}

static void draw_team(const Console *console, Pen pen, Arena *arena)
{
    const TeamView *view = console->team ? &console->team->view : NULL;
    int width = pen.end;
    Pen name = pen;
    name.inverse = true;
    name.end = width / 3;
    pen_put(&name, STYLE_STRONG, " ");
    pen_line(&name, STYLE_STRONG, view ? view->team.spec.name : "squadbus");
    pen_put(&name, STYLE_STRONG, " ");
    if (!view)
        return;
    const TaskCounts *counts = &view->team.counts;
    Style style;
    const char *standing = team_standing(&view->team, &style);
    pen_take(&pen, name.x);
    pen_putf(&pen, style, view->team.state == TEAM_ARCHIVED ? " archived, %s" : " %s", standing);
    if (counts->tasks) {
        pen_take(&pen, 2);
        draw_progress(&pen, counts, MAX(BAR_COLUMNS, width / 8));
    }
    put_count(&pen, STYLE_BAD, counts->failed, "failed", arena);
    put_count(&pen, STYLE_WARNING, counts->stuck, "stuck", arena);
    label_put(&pen, STYLE_PLAIN, total_spend(console->team, arena));
    if (pen.end - pen.x > width / 4)
        label_put(&pen, STYLE_FAINT, view->charter.goal);
}

static void draw_tabs(const Console *console, Pen pen)
{
    const TeamView *view = console->team ? &console->team->view : NULL;
    const int64_t badges[TAB_COUNT] = {[TAB_MESSAGES] = view ? view->unread : 0,
                                       [TAB_APPROVALS] = view ? view->team.open_approvals : 0,
                                       [TAB_BACKLOG] = backlog_count_needs(console)};
    if (console->in_delegate_mode) {
        Pen mode = pen_take_end(&pen, paint_width(" delegate "));
        mode.inverse = true;
        pen_put(&mode, STYLE_WARNING, " delegate ");
    }
    for (TabId id = 0; id < TAB_COUNT; id++) {
        if (!console_has_tab(console, id))
            continue;
        pen.inverse = id == console->current;
        pen_putf(&pen, pen.inverse ? STYLE_ACTIVE : STYLE_FAINT, " %d ", id + 1);
        pen_put(&pen, pen.inverse ? STYLE_ACTIVE : STYLE_PLAIN, console->tabs[id].kind->title);
        if (badges[id])
            pen_putf(&pen, pen.inverse ? STYLE_ACTIVE : STYLE_WARNING, " (%" PRId64 ")", badges[id]);
        pen_put(&pen, STYLE_ACTIVE, " ");
    }
}

static void draw_banner(Area *area, Style style, const char *text, const char *action)
{
    Pen pen = pen_at(area_take_top(area, 1), 0);
    pen.inverse = true;
    Pen background = pen, end = pen_take_end(&pen, paint_width(action) + 2);
    pen_fill(&background, style, " ");
    pen_put(&pen, style, " ");
    pen_line(&pen, style, text);
    pen_putf(&end, style, " %s", action);
}

static void draw_banners(Console *console, Area *area, Arena *arena)
{
    const TeamModel *team = console->team;
    size_t open_approvals = team ? team->approvals.len : 0;
    bool is_local = client_credentials(console->client)->home != NULL;
    if (console->has_tried_to_connect && client_connection_error(console->client))
        draw_banner(area, STYLE_BAD, "The broker does not answer: reconnecting...",
                    is_local ? "Press R to start it" : "");
    else if (team && console->details.lacks_host)
        draw_banner(area, STYLE_BAD, "The team's local host is not running.", "`lead attach` starts it");
    if (!open_approvals || (console->current == TAB_APPROVALS && !console->page))
        return;
    const Approval *first = team->approvals.items;
    g_autofree char *summary = text_clip(first->text, SUMMARY_BYTES);
    const char *more = open_approvals > 1 ? arena_printf(arena, ", and %zu more", open_approvals - 1) : "";
    draw_banner(
        area, STYLE_WARNING,
        arena_printf(arena, "Waiting for you: %s%s: %s", approval_caption(first, arena), more, summary),
        console->is_writing ? "To read: Tab, then a" : "To read: a");
}

static void put_hint(Pen *pen, const char *label, const char *hint)
{
    if (paint_width(label) + paint_width(hint) + HINT_GAP + 1 > pen->end - pen->x)
        return;
    pen_putf(pen, STYLE_ACTIVE, " %s", label);
    pen_putf(pen, STYLE_FAINT, " %s ", hint);
}

static void put_bindings(Pen *pen, const Console *console, const Binding *bindings)
{
    const TabKind *kind = console->tabs[console->current].kind;
    bool all_apply = bindings != kind->bindings || !kind->key_applies;
    for (; bindings->label; bindings++)
        if (bindings->hint && (all_apply || kind->key_applies(console, bindings->keys[0])))
            put_hint(pen, bindings->label, bindings->hint);
}

static void draw_hints(const Console *console, Pen pen)
{
    if (console->prompt.answered) {
        put_hint(&pen, console->prompt.yes_or_no ? "y" : "Enter", "confirm");
        put_hint(&pen, "Esc", "cancel");
    } else if (console->is_writing) {
        put_hint(&pen, "Enter",
                 !input_is_blank(console->line) ? "send"
                 : console->is_zoomed           ? "back"
                                                : "transcript");
        put_hint(&pen, "Tab", "leave the line");
        put_hint(&pen, "Esc", "interrupt");
        put_hint(&pen, "Shift+Tab", console->in_delegate_mode ? "messages" : "delegate");
    } else if (console->page) {
        put_hint(&pen, "j k", "scroll");
        put_hint(&pen, "q", "back");
    } else {
        Pen end = pen_take_end(&pen, paint_width(" ? help  q quit "));
        put_hint(&end, "?", "help");
        put_hint(&end, "q", console->is_zoomed ? "back" : "quit");
        const TabKind *kind = console->tabs[console->current].kind;
        if (tab_rows(console, console->current))
            put_bindings(&pen, console, kind->bindings);
        if (console->team)
            put_bindings(&pen, console, GLOBAL_BINDINGS);
    }
}

static void draw_footer(Console *console, Area *area)
{
    draw_hints(console, pen_at(area_take_bottom(area, 1), 0));
    if (console->prompt.answered)
        prompt_draw(console, pen_at(area_take_bottom(area, 1), 0));
    else if (console->current == TAB_MEMBERS && members_recipient(console) && !console->page)
        compose_draw(console, pen_at(area_take_bottom(area, 1), 0));
    int rows = MIN(document_height(console->notice, area->width), NOTICE_ROWS);
    if (rows)
        document_draw(console->notice, area_take_bottom(area, rows));
    else
        paint_rule(area_take_bottom(area, 1), NULL, NULL);
}

static bool is_searching(const Console *console)
{
    return console->team &&
           ((console->current == TAB_TASKS && row_cache_is_searching(console->team->tasks)) ||
            (console->current == TAB_MESSAGES && row_cache_is_searching(console->team->messages)));
}

static void draw_list(Console *console, Area area, Arena *arena)
{
    Tab *tab = &console->tabs[console->current];
    int64_t rows = tab_rows(console, console->current);
    const char *title = tab->query ? arena_printf(arena, "%s with '%s'%s", tab->kind->title, tab->query,
                                                  is_searching(console) ? ", searching..." : "")
                        : tab->kind->summarise ? tab->kind->summarise(console, arena)
                                               : tab->kind->title;
    const char *position_label = arena_printf(arena, "%" PRId64 " of %" PRId64, tab->cursor.row + 1, rows);
    paint_rule(area_take_top(&area, 1), title, rows && tab->cursor.row >= 0 ? position_label : NULL);
    Grid grid = {.arena = arena};
    int64_t end = cursor_scroll(&tab->cursor, area, rows);
    tab->kind->fill_rows(console, &grid, tab->cursor.top, end);
    Pen pen = pen_at(area, 1);
    pen_take(&pen, 2);
    if (rows)
        grid_draw(&grid, area, &tab->cursor);
    else if (tab->query)
        pen_line(&pen, STYLE_FAINT, is_searching(console) ? NULL : "Nothing matches. Esc ends the search.");
    else if (!console->team || console->team->has_members)
        pen_line(&pen, STYLE_FAINT, tab->kind->if_empty);
}

static Area pane_interior(Area pane)
{
    return (Area){pane.x + 1, pane.y + 1, pane.width - 2, MAX(pane.height - 1, 0)};
}

static void draw_document_rule(const Document *document, Area pane, const char *title)
{
    g_autofree char *remark = document_scroll_hint(document);
    paint_rule(pane, title, remark);
}

static void draw_detail(Console *console, Area pane, const char *title)
{
    if (console->current == TAB_MEMBERS)
        transcript_draw(console->details.transcript, pane_interior(pane));
    else
        document_draw(console_document(console), pane_interior(pane));
    draw_document_rule(console_document(console), pane, title);
}

static void draw_panes(Console *console, Area area, Arena *arena)
{
    Tab *tab = &console->tabs[console->current];
    int64_t rows = tab_rows(console, console->current);
    const char *title = tab->kind->update_detail ? tab->kind->update_detail(console, arena) : NULL;
    if (!title || console->is_zoomed) {
        console->is_zoomed = title != NULL;
        if (title)
            draw_detail(console, area, title);
        else
            draw_list(console, area, arena);
        return;
    }
    bool is_wide = area.width >= SIDE_BY_SIDE_COLUMNS;
    int needed = (int)MIN(rows, area.height) + 2;
    Area list = is_wide ? area_take_left(&area, area.width * LIST_PERCENT / 100)
                        : area_take_top(&area, MIN(needed, area.height * 3 / 5));
    if (is_wide)
        paint_vertical_rule(area_take_left(&area, 1));
    int64_t tasks = console->current == TAB_MEMBERS ? console->team->view.team.counts.tasks : 0;
    int overview_rows = is_wide ? MAX(list.height - needed - 1, list.height / 3) : area.height * 2 / 5;
    if (tasks && overview_rows >= OVERVIEW_ROWS)
        tasks_draw_overview(console,
                            is_wide ? area_take_bottom(&list, overview_rows)
                                    : area_take_top(&area, (int)MIN(overview_rows, tasks + 2)),
                            arena);
    draw_list(console, list, arena);
    draw_detail(console, area, title);
}

void frame_draw(void *data, Area screen)
{
    Console *console = data;
    g_autoptr(Arena) arena = arena_new();
    if (console->team && console->team->error)
        console_select_team(console, NULL);
    draw_team(console, pen_at(area_take_top(&screen, 1), 0), arena);
    if (console->team || backlog_has_items(console))
        draw_tabs(console, pen_at(area_take_top(&screen, 1), 0));
    draw_banners(console, &screen, arena);
    draw_footer(console, &screen);
    if (console->page) {
        document_draw(console->page, pane_interior(screen));
        draw_document_rule(console->page, screen, console->page_title);
    } else if (console->team || console->directory->teams.len || console->current == TAB_BACKLOG) {
        draw_panes(console, screen, arena);
    } else if (console->directory->is_loaded) {
        teams_draw_welcome(screen);
    }
    if (console->team) {
        row_cache_end_frame(console->team->tasks);
        row_cache_end_frame(console->team->messages);
    }
}
