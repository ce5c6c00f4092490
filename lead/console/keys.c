/* Where a key goes: to a question, the help, the input line, the tab, or the console as a whole. */
#include "base/clock.h"
#include "client/broker_start.h"
#include "lead/console/state.h"

enum {
    WORD_LETTERS = 3,
    WORD_PAUSE_MS = 1000,
};

static Tab *current(Console *console)
{
    return &console->tabs[console->current];
}

static void search_list(Console *console, const char *text)
{
    Tab *tab = current(console);
    g_free(tab->sought);
    tab->sought = *text ? g_strdup(text) : NULL;
    tab->cursor.row = 0;
    tab->kind->sift(console);
}

static void on_search(Console *console, G_GNUC_UNUSED const char *about, const char *text)
{
    Document *document = console_document(console);
    if (!console->zoomed || !document) {
        search_list(console, text);
        return;
    }
    const char *sought = *text ? text : console->drafts[DRAFT_SEARCH] ? console->drafts[DRAFT_SEARCH] : "";
    if (!document_find(document, sought))
        console_tell(console, STYLE_WARNING, "Nothing here has '%s'.", sought);
    char *kept = g_strdup(sought);
    g_free(console->drafts[DRAFT_SEARCH]);
    console->drafts[DRAFT_SEARCH] = kept;
}

static void search(Console *console)
{
    prompt_open(console, &(Prompt){.label = "Search: ",
                                   .placeholder = console->zoomed ? "nothing finds the next match"
                                                                  : "a name, a state or some words",
                                   .may_be_blank = true,
                                   .answered = on_search});
}

static void go_back(Console *console)
{
    if (console->zoomed)
        console->zoomed = false;
    else if (current(console)->sought)
        search_list(console, "");
    else
        console_show(console, TAB_MEMBERS);
}

static void escape(Console *console)
{
    bool ends_search = current(console)->sought && !console->zoomed;
    if (console->current != TAB_MEMBERS || ends_search || !members_escape(console))
        go_back(console);
}

static void quit(Console *console)
{
    if (console->zoomed)
        console->zoomed = false;
    else
        terminal_quit(console->terminal);
}

static void zoom(Console *console)
{
    console->zoomed = !console->zoomed;
}

static void next_tab(Console *console)
{
    console_show(console, (console->current + 1) % TAB_COUNT);
}

static void toggle_tasks(Console *console)
{
    console_show(console, console->current == TAB_TASKS ? TAB_MEMBERS : TAB_TASKS);
}

static void show_teams(Console *console)
{
    console_show(console, TAB_TEAMS);
}

static void toggle_delegate(Console *console)
{
    console->delegates = !console->delegates;
    console_tell(console, STYLE_WARNING, "%s",
                 console->delegates ? "Delegate mode: what you write to a member becomes its task."
                                    : "What you write to a member is a message again.");
}

static void start_broker(Console *console)
{
    const char *home = client_credentials(console->client)->home;
    if (home && !broker_is_running(home))
        broker_start_detached(home);
    catalog_refresh(console->teams);
}

const Binding GLOBAL_BINDINGS[] = {
    {{PRESS_ENTER, 'o'}, "Enter o", NULL, "Open the row on the whole screen, and close it again", zoom},
    {{PRESS_LEFT, 'h'}, "Left h", NULL, "Go back, or end a search", go_back},
    {{PRESS_ESCAPE}, "Esc", NULL, "Interrupt the member that is shown, if it works; else go back", escape},
    {{PRESS_TAB}, "Tab 1-5", NULL, "Go to the next tab, or to that one", next_tab},
    {{CONTROL('t'), 't'}, "Ctrl+T t", NULL, "Show the tasks, and go back", toggle_tasks},
    {{'a'}, "a", NULL, "Read the next approval", approvals_read_next},
    {{'T'}, "T", NULL, "Switch teams", show_teams},
    {{'/'}, "/", "search", "Search the list, or the text that is open", search},
    {{'+'}, "+", "task", "Add a task", compose_task},
    {{'s'}, "s", "spawn", "Add a member", compose_member},
    {{'*'}, "*", NULL, "Write to all members", compose_broadcast},
    {{PRESS_SHIFT_TAB, 'd'},
     "Shift+Tab d",
     NULL,
     "Delegate mode: the input line makes tasks",
     toggle_delegate},
    {{'R'}, "R", NULL, "Start a broker that was stopped; read the teams again", start_broker},
    {{'?'}, "?", NULL, "Show this help", help_open},
    {{'q'}, "q Ctrl+C", NULL, "Quit; the team goes on", quit},
    {{0}, NULL, NULL, NULL, NULL},
};

static bool obey(Console *console, const Binding *bindings, int key)
{
    for (; bindings->label; bindings++)
        if (bindings->keys[0] == key || bindings->keys[1] == key) {
            bindings->act(console);
            return true;
        }
    return false;
}

static int without_letters(int key)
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
    Tab *tab = current(console);
    if (!cursor_move(&tab->cursor, key, tab->kind->rows(console)))
        return false;
    if (tab->kind->moved)
        tab->kind->moved(console);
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
        return console->zoomed ? scroll_document(console, key) : move_cursor(console, key);
    if (console->current != TAB_MEMBERS)
        console_show(console, TAB_MEMBERS);
    move_cursor(console, key == PRESS_SHIFT_UP ? PRESS_UP : PRESS_DOWN);
    compose_begin(console);
    return true;
}

static void press_in_line(Console *console, const Press *press)
{
    int key = press->key;
    if (key == PRESS_TAB || (key == CONTROL('c') && !*input_text(console->line)))
        console->writing = false;
    else if (key == CONTROL('c'))
        input_set(console->line, "");
    else if (key == PRESS_ESCAPE)
        console->writing = members_escape(console);
    else if (key == PRESS_ENTER && !input_is_blank(console->line))
        compose_submit(console);
    else if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
        scroll_document(console, key);
    else if (!input_edit(console->line, press) && !navigate(console, key) &&
             !obey(console, MEMBERS_TAB.bindings, key))
        obey(console, GLOBAL_BINDINGS, key);
}

/* A key that is held down, as to scroll, counts once. Going to a tab, or to the end, is no slip. */
static void note_letter(Console *console, int key)
{
    Spell *spell = &console->spell;
    int64_t now = clock_monotonic();
    bool is_prose = key >= ' ' && key <= '~' && !g_ascii_isdigit(key) && key != 'G';
    bool is_letter = is_prose && !console->writing && !console->prompt.answered;
    int before = now - spell->at < WORD_PAUSE_MS ? spell->letters : 0;
    *spell = (Spell){is_letter ? before + (key != spell->last) : 0, key, now};
}

bool keys_spell_a_word(const Console *console)
{
    return console->spell.letters >= WORD_LETTERS;
}

void keys_press(void *data, const Press *press)
{
    Console *console = data;
    int key = without_letters(press->key);
    note_letter(console, press->key);
    document_clear(console->notice, false);
    if (console->prompt.answered) {
        prompt_press(console, press);
    } else if (console->writing) {
        press_in_line(console, press);
    } else if (key == CONTROL('c')) {
        terminal_quit(console->terminal);
    } else if (console->help) {
        if (!document_scroll(console->help, key))
            g_clear_pointer(&console->help, document_free);
    } else if (key >= '1' && key < '1' + TAB_COUNT) {
        console_show(console, (TabId)(key - '1'));
    } else if (key == PRESS_PASTE) {
        compose_begin(console);
        if (console->writing)
            input_edit(console->line, press);
    } else if (!obey(console, current(console)->kind->bindings, key) && !navigate(console, key)) {
        obey(console, GLOBAL_BINDINGS, key);
    }
}
