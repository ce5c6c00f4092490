/* The tab of members, grouped by host, with the selected member's transcript. */
#include <string.h>

#include "lead/console/internal.h"

static const GridColumn COLUMNS[] = {
    {"HOST", .max_width = 20},
    {"MEMBER", .max_width = 24},
    {.title = "STATE"},
    {"AGENT", .max_width = 18, .min_area_width = 100},
    {"DONE", .right = true, .min_area_width = 100},
    {"CTX", .right = true, .min_area_width = 60},
    {"SPEND", .right = true, .min_area_width = 60},
    {.title = "TASK"},
    {0},
};

const Member *members_selected(const Console *console)
{
    return tab_item(&console->tabs[TAB_MEMBERS]);
}

const Member *members_recipient(const Console *console)
{
    const Member *member = members_selected(console);
    return member && !member->spec.merges ? member : NULL;
}

bool members_select(Console *console, const char *name)
{
    Tab *tab = &console->tabs[TAB_MEMBERS];
    for (guint row = 0; name && row < tab->shown->len; row++)
        if (g_str_equal(((const Member *)tab->shown->pdata[row])->spec.name, name)) {
            console_show(console, TAB_MEMBERS);
            tab_select(console, TAB_MEMBERS, row);
            return true;
        }
    return false;
}

/* Members that have no host yet follow the others, and the merger comes last. */
static int compare_by_host(const void *first, const void *second)
{
    const Member *one = *(const Member *const *)first, *other = *(const Member *const *)second;
    if (one->spec.merges != other->spec.merges)
        return one->spec.merges - other->spec.merges;
    int order = one->host && other->host ? strverscmp(one->host, other->host) : !one->host - !other->host;
    return order ? order : (int)(one->id - other->id);
}

static bool member_matches(const Member *member, const char *query)
{
    return text_matches_query(member->spec.name, query) || text_matches_query(member->host, query) ||
           text_matches_query(member->spec.role, query) || text_matches_query(member->spec.model, query) ||
           text_matches_query(enum_name(&MEMBER_STATE_TYPE, member->state), query);
}

static void filter_rows(Console *console)
{
    Tab *tab = &console->tabs[TAB_MEMBERS];
    g_ptr_array_set_size(tab->shown, 0);
    LIST_EACH (member, console->team->members) {
        /* The member that is being written to stays listed, so that the text cannot go to another one. */
        if (!tab->query || member_matches(member, tab->query) ||
            (console->is_writing && member->id == tab->selected))
            g_ptr_array_add(tab->shown, member);
    }
    g_ptr_array_sort(tab->shown, compare_by_host);
    tab_select(console, TAB_MEMBERS, tab_find_selected(tab, 0));
}

static const char *describe_current_task(Console *console, const Member *member, Arena *arena)
{
    const Task *task = row_cache_get(console->team->tasks, member->claim.task);
    const char *doing = !task ? "" : task->spec.active_form ? task->spec.active_form : task->spec.subject;
    return member->claim.task ? arena_printf(arena, "#%" PRId64 " %s", member->claim.task, doing) : NULL;
}

static void fill_rows(Console *console, Grid *grid, int64_t first, int64_t end)
{
    const Member *above = NULL;
    grid->columns = COLUMNS;
    for (int64_t row = first; row < end; row++) {
        const Member *member = console->tabs[TAB_MEMBERS].shown->pdata[row];
        const MemberSpec *spec = &member->spec;
        bool begins_host = !above || g_strcmp0(above->host, member->host) != 0;
        Style style;
        const char *context = label_context(member, &style, grid->arena);
        grid_add(grid, STYLE_PLAIN, !begins_host ? NULL : member->host ? member->host : "-");
        grid_add(grid, STYLE_STRONG, spec->name);
        grid_add(grid, member_style(member), enum_name(&MEMBER_STATE_TYPE, member->state));
        grid_add(grid, STYLE_FAINT, spec->model ? spec->model : spec->agent);
        grid_add(grid, STYLE_PLAIN, label_number(member->tasks_done, grid->arena));
        grid_add(grid, style, context);
        grid_add(grid, STYLE_PLAIN, label_spend(member->micro_usd, member->tokens, grid->arena));
        grid_end_row(grid, STYLE_PLAIN, describe_current_task(console, member, grid->arena),
                     label_note(member, grid->arena));
        above = member;
    }
}

static const char *update_detail(Console *console, Arena *arena)
{
    Tab *tab = &console->tabs[TAB_MEMBERS];
    const TeamModel *team = console->team;
    const Member *member = members_selected(console);
    if (!member)
        return NULL;
    const MemberSpec *spec = &member->spec;
    if (tab->detail_id != member->id) {
        g_clear_pointer(&console->details.transcript, transcript_free);
        console->details.transcript =
            transcript_follow(team->client, team->view.team.id, spec->name, console->terminal);
        tab->detail_id = member->id;
    }
    const char *note = label_note(member, arena);
    const char *role = g_strcmp0(spec->role, spec->name) != 0 ? spec->role : NULL;
    return arena_printf(arena, "%s%s%s: %s%s%s", spec->name, role ? ", " : "", role ? role : "",
                        enum_name(&MEMBER_STATE_TYPE, member->state), note ? ", " : "", note ? note : "");
}

static void interrupt(Console *console)
{
    const Member *member = members_selected(console);
    if (member)
        console_act(console, (Action){.job.interrupt = member->spec.name});
}

bool members_interrupt_if_working(Console *console)
{
    const Member *member = members_selected(console);
    bool has_turn = member && member->scheduling.roster == ROSTER_WORKING;
    if (has_turn)
        interrupt(console);
    return has_turn;
}

static void show_diff(Console *console)
{
    const Member *member = members_selected(console);
    if (member)
        diffs_open(console, member->spec.name, 0);
}

static void toggle_prompts(Console *console)
{
    if (console->details.transcript)
        transcript_toggle_prompts(console->details.transcript);
}

static void on_shut_down(Console *console, const Prompt *prompt, G_GNUC_UNUSED const char *answer)
{
    console_notify(console, STYLE_FAINT, "Asking %s to exit...", prompt->target);
    console_act(console, (Action){.job.shut_down = prompt->target});
}

static void shut_down(Console *console)
{
    const Member *member = members_recipient(console);
    if (!member)
        return;
    g_autofree char *label = g_strdup_printf("Shut %s down? ", member->spec.name);
    prompt_open(console,
                &(Prompt){label, .target = member->spec.name, .yes_or_no = true, .answered = on_shut_down});
}

static bool key_applies(const Console *console, int key)
{
    if (key == 'v')
        return members_selected(console) && members_selected(console)->spec.worktree;
    return key != 'm' || members_recipient(console);
}

const TabKind MEMBERS_TAB = {
    .title = "Members",
    .if_empty = "No members. s adds one.",
    .bindings =
        (const Binding[]){
            {{'m'}, "m", "write", "Write to the member", compose_begin},
            {{0}, "Enter", "transcript", "Open its transcript on the whole screen", NULL},
            {{'i'}, "i", "interrupt", "Interrupt its turn; also Esc", interrupt},
            {{'v'}, "v", "changes", "View its changes to the code", show_diff},
            {{CONTROL('o'), 'p'}, "Ctrl+O p", NULL, "Show prompts whole, or summarized", toggle_prompts},
            {{'x'}, "x", NULL, "Ask it to shut down", shut_down},
            {.label = NULL},
        },
    .id_offset = offsetof(Member, id),
    .fill_rows = fill_rows,
    .update_detail = update_detail,
    .filter_rows = filter_rows,
    .key_applies = key_applies,
};
