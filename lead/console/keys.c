/* Routes each key to the prompt, the help page, the input line, the current tab or the global bindings. */
#include "base/clock.h"
#include "client/broker_start.h"
#include "lead/console/internal.h"

enum {
    WORD_LETTERS = 3,
    WORD_PAUSE_MS = 1000,
};

static Tab *current_tab(Console *console)
{
    return &console->tabs[console->current];
}

static void search_list(Console *console, const char *text)
{
    Tab *tab = current_tab(console);
    g_free(tab->query);
    tab->query = *text ? g_strdup(text) : NULL;
    tab->cursor.row = 0;
    tab->kind->filter_rows(console);
}

static void on_search(Console *console, G_GNUC_UNUSED const Prompt *prompt, const char *text)
{
    Document *document = console_document(console);
    if (!console->is_zoomed || !document) {
        search_list(console, text);
        return;
    }
    const char *query = *text ? text : console->unsent[INPUT_SEARCH] ? console->unsent[INPUT_SEARCH] : "";
    if (!document_find(document, query))
        console_notify(console, STYLE_WARNING, "This text does not contain '%s'.", query);
    char *kept = g_strdup(query);
    g_free(console->unsent[INPUT_SEARCH]);
    console->unsent[INPUT_SEARCH] = kept;
}

static void open_search(Console *console)
{
    prompt_open(console, &(Prompt){.label = "Search: ",
                                   .placeholder = console->is_zoomed ? "leave it empty to find the next match"
                                                                     : "a name, a state or some words",
                                   .may_be_blank = true,
                                   .answered = on_search});
}

static void go_back(Console *console)
{
    if (console->is_zoomed)
        console->is_zoomed = false;
    else if (current_tab(console)->query)
        search_list(console, "");
    else
        console_show(console, TAB_MEMBERS);
}

static void interrupt_or_go_back(Console *console)
{
    bool ends_search = current_tab(console)->query && !console->is_zoomed;
    if (console->current != TAB_MEMBERS || ends_search || !members_interrupt_if_working(console))
        go_back(console);
}

static void quit(Console *console)
{
    if (console->is_zoomed)
        console->is_zoomed = false;
    else
        terminal_quit(console->terminal);
}

static void toggle_zoom(Console *console)
{
    console->is_zoomed = !console->is_zoomed;
}

static void next_tab(Console *console)
{
    TabId tab = (console->current + 1) % TAB_COUNT;
    while (!console_has_tab(console, tab))
        tab = (tab + 1) % TAB_COUNT;
    console_show(console, tab);
}

static void toggle_tasks(Console *console)
{
    console_show(console, console->current == TAB_TASKS ? TAB_MEMBERS : TAB_TASKS);
}

static void show_teams(Console *console)
{
    console_show(console, TAB_TEAMS);
}

static void show_team_diff(Console *console)
{
    diffs_open(console, NULL, 0);
}

static void toggle_delegate(Console *console)
{
    console->in_delegate_mode = !console->in_delegate_mode;
    console_notify(console, STYLE_WARNING, "%s",
                   console->in_delegate_mode ? "Delegate mode: what you write to a member becomes its task."
                                             : "What you write to a member is a message again.");
}

static void start_broker(Console *console)
{
    const char *home = client_credentials(console->client)->home;
    if (home && !broker_is_running(home))
        broker_start_detached(home);
    team_directory_refresh(console->directory);
}

static const Binding MOVEMENT_HELP[] = {
    {.label = "Down Up j k", .help = "Choose a row, or scroll the text that is open"},
    {.label = "Space b g G", .help = "A page on or back, the first or last; also PgDn, PgUp, Home, End"},
    {.label = "] [", .help = "Scroll the pane beside or under the list"},
    {.label = "J K", .help = "Choose a member and write to it; also Shift+Down, Shift+Up"},
    {.label = NULL},
};

static const Binding INPUT_LINE_HELP[] = {
    {.label = "Enter", .help = "Send it; when it is empty, open or close the transcript"},
    {.label = "Tab", .help = "Leave it, so that letters are keys again"},
    {.label = "Esc", .help = "Interrupt the member, if it works; else leave the line"},
    {.label = "Ctrl+U", .help = "Erase it; Ctrl+A, E, K and W work as in a shell too"},
    {.label = NULL},
};

static void add_keys(Document *help, const char *title, const Binding *bindings)
{
    document_add_gap(help);
    document_add(help, "", STYLE_STRONG, title);
    for (; bindings->label; bindings++)
        document_add_field(help, bindings->label, STYLE_PLAIN, bindings->help);
}

static void open_help(Console *console)
{
    Document *help = console_open_page(console, "Keys");
    const TabKind *first = console->tabs[console->current].kind;
    add_keys(help, first->title, first->bindings);
    add_keys(help, "Everywhere", GLOBAL_BINDINGS);
    add_keys(help, "Moving", MOVEMENT_HELP);
    add_keys(help, "In the input line", INPUT_LINE_HELP);
    for (const Tab *tab = console->tabs; tab < console->tabs + TAB_COUNT; tab++)
        if (tab->kind != first)
            add_keys(help, tab->kind->title, tab->kind->bindings);
}

const Binding GLOBAL_BINDINGS[] = {
    {{PRESS_ENTER, 'o'},
     "Enter o",
     NULL,
     "Open the row on the whole screen, and close it again",
     toggle_zoom},
    {{PRESS_LEFT, 'h'}, "Left h", NULL, "Go back, or end a search", go_back},
    {{PRESS_ESCAPE},
     "Esc",
     NULL,
     "Interrupt the member that is shown, if it works; else go back",
     interrupt_or_go_back},
    {{PRESS_TAB}, "Tab 1-6", NULL, "Go to the next tab, or to that one", next_tab},
    {{CONTROL('t'), 't'}, "Ctrl+T t", NULL, "Show the tasks, and go back", toggle_tasks},
    {{'a'}, "a", NULL, "Read the next approval", approvals_read_next},
    {{'V'}, "V", NULL, "View the team's changes to the code", show_team_diff},
    {{'T'}, "T", NULL, "Switch teams", show_teams},
    {{'/'}, "/", "search", "Search the list, or the text that is open", open_search},
    {{'+'}, "+", "task", "Add a task", compose_task},
    {{'s'}, "s", "spawn", "Add a member", compose_member},
    {{'*'}, "*", NULL, "Write to all members", compose_broadcast},
    {{PRESS_SHIFT_TAB, 'd'},
     "Shift+Tab d",
     NULL,
     "Delegate mode: the input line makes tasks",
     toggle_delegate},
    {{'R'}, "R", NULL, "Start a broker that was stopped; read the teams again", start_broker},
    {{'?'}, "?", NULL, "Show this help", open_help},
    {{'q'}, "q Ctrl+C", NULL, "Quit; the team goes on", quit},
    {{0}, NULL, NULL, NULL, NULL},
};

static bool run_binding(Console *console, const Binding *bindings, int key)
{
    for (; bindings->label; bindings++)
        if (bindings->keys[0] == key || bindings->keys[1] == key) {
            bindings->act(console);
            return true;
        }
    return false;
}

static int translate_letter(int key)
{
    static const int PAIRS[][2] = {{'k', PRESS_UP},       {'j', PRESS_DOWN},      {'g', PRESS_HOME},
                                   {'G', PRESS_END},      {'b', PRESS_PAGE_UP},   {' ', PRESS_PAGE_DOWN},
                                   {'K', PRESS_SHIFT_UP}, {'J', PRESS_SHIFT_DOWN}};
    for (size_t i = 0; i < G_N_ELEMENTS(PAIRS); i++)
        if (PAIRS[i][0] == key)
            return PAIRS[i][1];
    return key;
}

static bool move_cursor(Console *console, int key)
{
    Tab *tab = current_tab(console);
    if (!cursor_move(&tab->cursor, key, tab_rows(console, console->current)))
        return false;
    tab_select(console, console->current, tab->cursor.row);
    return true;
}

static bool scroll_document(Console *console, int key)
{
    Document *document = console_document(console);
    return document && document_scroll(document, key);
}

static bool navigate(Console *console, int key)
{
    if (key == '[' || key == ']')
        return scroll_document(console, key == '[' ? PRESS_PAGE_UP : PRESS_PAGE_DOWN);
    if (key != PRESS_SHIFT_UP && key != PRESS_SHIFT_DOWN)
        return console->is_zoomed ? scroll_document(console, key) : move_cursor(console, key);
    if (console->current != TAB_MEMBERS)
        console_show(console, TAB_MEMBERS);
    move_cursor(console, key == PRESS_SHIFT_UP ? PRESS_UP : PRESS_DOWN);
    compose_begin(console);
    return true;
}

static void handle_input_line_key(Console *console, const KeyPress *press)
{
    int key = press->key;
    if (key == PRESS_TAB || (key == CONTROL('c') && !*input_text(console->line)))
        console->is_writing = false;
    else if (key == CONTROL('c'))
        input_set(console->line, "");
    else if (key == PRESS_ESCAPE)
        console->is_writing = members_interrupt_if_working(console);
    else if (key == PRESS_ENTER && !input_is_blank(console->line))
        compose_submit(console);
    else if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
        scroll_document(console, key);
    else if (!input_edit(console->line, press) && !navigate(console, key) &&
             !run_binding(console, MEMBERS_TAB.bindings, key))
        run_binding(console, GLOBAL_BINDINGS, key);
}

/* A key that is held down to scroll counts once. Digits and `G` are deliberate, so they reset the count. */
static void count_typed_key(Console *console, int key)
{
    TypedKeys *typed_keys = &console->typed_keys;
    int64_t now = clock_monotonic();
    bool is_text = key >= ' ' && key <= '~' && !g_ascii_isdigit(key) && key != 'G';
    bool is_letter = is_text && !console->is_writing && !console->prompt.answered;
    int earlier_letters = now - typed_keys->at < WORD_PAUSE_MS ? typed_keys->letters : 0;
    *typed_keys = (TypedKeys){is_letter ? earlier_letters + (key != typed_keys->last) : 0, key, now};
}

bool keys_look_like_a_word(const Console *console)
{
    return console->typed_keys.letters >= WORD_LETTERS;
}

void keys_press(void *data, const KeyPress *press)
{
    Console *console = data;
    int key = translate_letter(press->key);
    count_typed_key(console, press->key);
    document_clear(console->notice, false);
    if (console->prompt.answered) {
        prompt_press(console, press);
    } else if (console->is_writing) {
        handle_input_line_key(console, press);
    } else if (key == CONTROL('c')) {
        terminal_quit(console->terminal);
    } else if (console->page) {
        if (!document_scroll(console->page, key))
            g_clear_pointer(&console->page, document_free);
    } else if (key >= '1' && key < '1' + TAB_COUNT) {
        console_show(console, (TabId)(key - '1'));
    } else if (key == PRESS_PASTE) {
        compose_begin(console);
        if (console->is_writing)
            input_edit(console->line, press);
    } else if (!run_binding(console, current_tab(console)->kind->bindings, key) && !navigate(console, key)) {
        run_binding(console, GLOBAL_BINDINGS, key);
    }
}
