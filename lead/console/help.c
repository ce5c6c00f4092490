/* The page that `?` opens. */
#include "lead/console/state.h"

static const Binding MOVES[] = {
    {.label = "Down Up j k", .help = "Choose a row, or scroll the text that is open"},
    {.label = "Space b g G", .help = "A page on or back, the first or last; also PgDn, PgUp, Home, End"},
    {.label = "] [", .help = "Scroll the pane beside or under the list"},
    {.label = "J K", .help = "Choose a member and write to it; also Shift+Down, Shift+Up"},
    {.label = NULL},
};

static const Binding IN_LINE[] = {
    {.label = "Enter", .help = "Send it; when it is empty, open or close the transcript"},
    {.label = "Tab", .help = "Leave it, so that letters are keys again"},
    {.label = "Esc", .help = "Interrupt the member, if it works; else leave the line"},
    {.label = "Ctrl+U", .help = "Erase it; Ctrl+A, E, K and W work as in a shell too"},
    {.label = NULL},
};

static void add_keys(Document *help, const char *title, const Binding *bindings)
{
    document_gap(help);
    document_add(help, "", STYLE_STRONG, title);
    for (; bindings->label; bindings++)
        document_fact(help, bindings->label, STYLE_PLAIN, bindings->help);
}

void help_open(Console *console)
{
    Document *help = console->help = document_new(false);
    const TabKind *first = console->tabs[console->current].kind;
    add_keys(help, first->title, first->bindings);
    add_keys(help, "Everywhere", GLOBAL_BINDINGS);
    add_keys(help, "Moving", MOVES);
    add_keys(help, "In the input line", IN_LINE);
    for (const Tab *tab = console->tabs; tab < console->tabs + TAB_COUNT; tab++)
        if (tab->kind != first)
            add_keys(help, tab->kind->title, tab->kind->bindings);
}
